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
    ],
)
def test_what_a_draft_has_made_up_refutes_nothing(text):
    assert "wrong" not in outcomes(None, text)
