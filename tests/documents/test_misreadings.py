"""Formulas that could be read as something that their authors did not mean."""

import pytest
from documents.marked import BOTH, COIN, COUNTS, outcomes

FLAT = "p ~ Beta(1, 1); x ~ Binomial(n, p); observe x"
CUT = "p ~ Beta(a, b); x ~ Normal(p, var=1); observe x"
JEFFREYS = "t ~ Jeffreys(); y ~ Poisson(t); observe y"
SUMS = r"$$U = p^{1-k}, k=0,1$$ $$\sum_{i=1}^n y_i = \sum_{k=1}^n y_k$$"


@pytest.mark.parametrize(
    ("model", "text", "expected"),
    [
        # With one unknown the mean-field fit is the posterior, Gamma(u + Σk, v + n).
        (COUNTS, r"$E_q[r] = (u + \sum k_i)/(v + n)$", "right"),
        (COUNTS, r"$E_q[r] = u/v$, $E_q[r|k] = u/v$, $E_{-j}[r] = u/v$", "undecided " * 3),
        (COUNTS, r"$q(r) = Ga(u, v)$", "undecided"),
        (BOTH, r"$q(\mu, v) = p(\mu, v|x)$", "undecided"),
        ("q ~ Beta(a, b); x ~ Binomial(n, q); observe x", r"$E_q[q] = a/(a + b)$", "right"),
        # Labelled densities are not all the model's one.
        (COUNTS, r"$p(r) = 0.3 p_1(r) + 0.7 p_2(r)$, $p(k|M_1) = p(k|M_2)$", "undecided " * 2),
        (COUNTS, r"$\pi_1(r|k) \propto p(k|r) \pi_0(r)$", "right"),
        # A posterior doesn't say what the prior's letters are.
        (COIN, r"$p|d \sim Be(a + x, b + n - x)$, $p(p|x) \propto p^{a+x-1} (1-p)^{b+n-x-1}$",
         "right right"),
        (COIN, r"$p|d \sim Be(a + 2x, b + n - x)$", "undecided"),
        # A family's general facts, in the data's letter.
        (COIN, r"If $x \sim Be(3, 5)$", "undecided"),
        (COIN, r"For a beta law, $E(X) = \alpha/(\alpha + \beta)$", "undecided"),
        (COIN, r"$E(x) = n\beta/(\alpha + \beta)$", "wrong"),
        # Other priors.
        (CUT, r"With a flat prior, $E(p|x) = x$", "right"),
        (JEFFREYS, r"$$p(t) \propto 1$$", "undecided"),
        (COIN, r"The prior is $\pi(p) = (1/4, 3/4)$, and $E(x|p) = p^2$", "undecided wrong"),
        # A number in brackets above an unknown counts draws, or is a power.
        (COIN, r"$p^{(2)} \sim Be(\alpha + x, \beta + n - x)$", "right"),
        (COUNTS, r"$E(k_i^2|r) = r + r^{(2)}$", "right"),
        # The words give a law to something other than the formula before them.
        (COIN, r"The conditional law of $x$ given $p$ is $Bin(n, p)$.", ""),
        (COUNTS, r"The envelope for the posterior is $Ga(u, 2v)$.", "undecided"),
        (COIN, r"The marginal likelihood of $p$ is $Be(x + 1, n - x + 1)$.", "undecided"),
        # A letter of the truth is missing: a slip, unless the words may have set a case.
        (COIN, r"So $E(p|x) = x/n$", "wrong"),
        (COIN, r"For large $n$, $E(p|x) = x/n$", "undecided"),
        (COIN, "## Uniform prior\n\nWe count. $p|x \\sim Be(x + 1, n - x + 1)$", "undecided"),
        (COIN, r"Is $E(p|x) = x/n$?", "undecided"),
        # Numbers from elsewhere in the document.
        (COIN, r"Draw $m = 1000$. Next, $p|x \sim Be(\alpha + x, \beta + m - x)$", "undecided"),
        (COIN, r"$p(p|x, n) = \mathcal{n} p(x|p) p(p)$", "undecided"),
        (None, r"$6/21 \approx 0.28$, $6/21 \approx 0.27$", "undecided wrong"),
        # Nothing has been tested.
        (None, r"$$p(\theta) = 0.6 Beta(2, 18) + 0.4 Beta(6, 14)$$", "undecided"),
        (COIN, r"We see $X = x$.", ""),
        (COUNTS, r"$p(r) = 0.3 f_{B_1}(r) + 0.7 f_{B_2}(r)$", "undecided"),
        (COIN, r"$$\frac{x}{\alpha + n} = \frac{2x}{2n} = \frac{x}{n}$$", "undecided"),
        (COIN, r"Here $c = x + 1$. Recall that $c = x + 1$.", ""),
        # A multinomial's counts can't fail to add up.
        ("a: vector(J); t ~ Dirichlet(a); y ~ Multinomial(n, t); observe y",
         r"$p(y|t) \propto \prod_{j=1}^J t_j^{y_j}$", "right"),
        # Nothing is claimed.
        (FLAT, r"$$n + 3$$", ""),
        (COUNTS, r"Try $c = 1$, then $c = 2$, and again $c = 1$.", ""),
        # An index whose letter has a definition that can't be read.
        (None, SUMS, "right"),
    ],
)  # fmt: skip
def test_no_verdict_rests_on_a_misreading(model, text, expected):
    assert outcomes(model, text) == expected.strip()


@pytest.mark.parametrize(
    "text",
    [
        r"$Y \sim Bin(n, t)$, $t \sim Be(a, b)$. As Bernoulli draws, "
        r"$t|y_{1:n} \sim Be(a + \sum_i y_i, b + n - \sum_i y_i)$",
        r"$x_i \sim Po(\theta)$, so $\hat\theta_{MLE} = \bar x = (1 + 2 + 0 + 1)/4 = 1$ and "
        r"$p(x|\theta) \propto \prod_{i=1}^4 \theta^{x_i} e^{-\theta}$",
        r"$x_{ij} \sim N(0, v)$, $j = 1, 2$, $v \sim IG(a, b)$, "
        r"$v|x \sim IG(a + n, b + \sum_{i=1}^n (x_{i1}^2 + x_{i2}^2)/2)$",
        r"$p(\pi|D) \propto p(D|\pi) p(\pi)$, "
        r"$Beta(\pi; a, b) \propto \pi^{a-1} (1-\pi)^{b-1}$",
        r"$$p(t|y) \propto t^y (1-t)^{n-y}$$ Later, $t \sim Be(a, b)$ and $y \sim Bin(n, t)$.",
    ],
)
def test_what_a_draft_has_made_up_refutes_nothing(text):
    assert "wrong" not in outcomes(None, text)
