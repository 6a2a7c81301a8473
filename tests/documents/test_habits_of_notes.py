r"""What notes leave unsaid or write loosely: supports, constants, dots, and chains of displays.

In `‹right¦spoilt›` the right forms are the textbook's.
"""

import re

import pytest
from documents.marked import COIN, COUNTS, NORMAL, checked, outcomes

from symbayes.documents.marking import PartMarker

BOUND = "t ~ Pareto(shape=a, scale=b); x[i] ~ Uniform(0, t) for i in 1..n; observe x"
SHARES = "a: vector(K); t ~ Dirichlet(a); z[i] ~ Categorical(t) for i in 1..n; observe z"
GROUPS = "m ~ Flat(); t[j] ~ N(m, 1) for j in 1..J; y[j] ~ N(t[j], 1) for j in 1..J; observe y"
BATCHES = "P ~ Beta(a, b); x[i] ~ Binomial(m, P) for i in 1..n; observe x"

LINES = {
    "a support in the next formula": (
        BOUND,
        r"$p(t|x) \propto t^{-n-a-1}$ for $t > ‹\max(b, \max_i x_i)¦b›$",
    ),
    "the data's density without its support": (BOUND, r"$p(x|t) = 1/t^{n‹¦ + 1›}$"),
    "a formula in braces": (COUNTS, r"$\{ E(k_i|r) = ‹r¦2r›, r > 0 \}$"),
    "a bar outside the brackets": (
        COIN,
        r"$f(p) \mid x \propto p^{\alpha + x - 1} (1-p)^{\beta + n ‹-¦+› x - 1}$",
    ),
    "a list in angles": (
        COIN,
        r"$E(p | \langle x, n \rangle) = (\alpha + ‹x¦n›)/(\alpha + \beta + n)$",
    ),
    "a list in braces": (GROUPS, r"$p(m | \{t_j\}) \propto \exp(-\sum_j (t_j - m)^2/‹2¦4›)$"),
    "a labelled unknown": (COIN, r"$p_{north} | x \sim Beta(\alpha + x, \beta + n ‹- x¦›)$"),
    "an index for one of many": (COIN, r"$p | x_i \sim Beta(\alpha + x_i, \beta + n_i ‹- x_i¦›)$"),
    "a chance called P": (BATCHES, r"$p(x|P) \propto \prod_i P^{x_i} (1 - P)^{m ‹-¦+› x_i}$"),
    "a dot for the formula before": (
        COUNTS,
        r"Take $$r^{u} e^{-r}$$ and its logarithm $$\log(\cdot) = u \log r ‹-¦+› r$$",
    ),
    "equal factors around dots": (
        COUNTS,
        r"$p(k|r) \propto (r^{k_1} \cdot r^{k_2} \cdots r^{k_n})(e^{-r} \cdots e^{-r}) ‹¦r›$",
    ),
    "steps left out": (COUNTS, r"$E(r|k) = \dots = (u + \sum k_i)/(v + ‹n¦1›)$"),
    "a log posterior without its constant": (
        COUNTS,
        r"$\log p(r|k) = (u + \sum k_i - 1) \log r - (v ‹+¦-› n) r$",
    ),
    "a constant dropped in words": (
        NORMAL,
        r"Up to a constant, $\log p(x|\mu) = -\sum (x_i - \mu)^2/(‹2¦›\sigma^2)$",
    ),
    "a name for the kernel": (COIN, r"$p(x|p) \propto f(p) = p^x (1-p)^{n‹-¦+›x}$"),
    "a density that is only recalled": (
        COIN,
        r"A gamma density is $f(w) = \frac{d^c}{\Gamma(c)} w^{c ‹- 1¦›} e^{-dw}$",
    ),
    "a density at a vector of counts": (
        SHARES,
        r"Let $c_k = \sum_i 1\{z_i = k\}$. $p(t, z) = \frac{B(a+c)}{B(a)} Dir(t | a ‹+ c¦›)$",
    ),
    "a name for the sample": (
        COUNTS,
        r"Let $K = (K_1, \dots, K_n)$. $E(r|K) = (u + \sum k_i)/(v + ‹n¦1›)$",
    ),
}


@pytest.mark.parametrize("name", LINES)
def test_only_the_right_form_is_right(name):
    model, text = LINES[name]
    right, spoilt = (re.sub("‹(.*?)¦(.*?)›", rf"\{group}", text) for group in (1, 2))
    assert outcomes(model, right) == "right"
    assert outcomes(model, spoilt) in ("wrong", "undecided")


def test_a_posterior_needs_its_support():
    assert outcomes(BOUND, r"$p(t|x) \propto t^{-n-a-1}$") == "wrong"


def test_each_display_of_a_chain_is_marked_up_to_the_slip():
    rows = [r"p(r|k) \propto p(k|r) p(r)", r"\propto r^{\sum k_i} e^{-nr} r^{u-1} e^{-vr}"]
    rows += [r"\propto r^{\sum k_i + u - 1} e^{-(n - v) r}", r"= r^{\sum k_i + u - 1} e^{vr - nr}"]
    verdicts = checked(COUNTS, "\n".join(f"$${row}$$" for row in rows)).verdicts
    assert [(v.line, v.outcome) for v in verdicts] == [(1, "right"), (2, "right"), (3, "wrong")]


def test_a_mistyped_sample_variance_spoils_nothing():
    text = (
        r"Let $s^2 = \frac{1}{n-1} \sum (x_i - \bar x)$. Then "
        r"$\sum (x_i - \mu)^2 = (n-1) s^2 + n (\bar x - \mu)^2$."
    )
    assert outcomes(NORMAL, text) == "right"


def test_a_fault_in_one_formula_spares_the_others(monkeypatch):
    def faulty(self, statement, place):
        return [None][place - 1] if place < 2 else 1 / 0

    monkeypatch.delenv("SYMBAYES_DEBUG", raising=False)
    monkeypatch.setattr(PartMarker, "_as_an_estimate", faulty)
    assert outcomes(COUNTS, r"$E(k_i|r) = r$, " * 3) == "right right undecided"


@pytest.mark.parametrize(
    ("text", "model"),
    [
        (
            r"$x_n \sim Po(\lambda)$, $\lambda|x \sim Ga(a + \sum_{n=1}^N x_n, b + N)$",
            "lambda ~ Gamma(a, rate=b); x[i] ~ Poisson(lambda) for i in 1..N; observe x",
        ),
        (
            r"$y^{(i)} \sim N(\mu, \sigma^2)$, so $p(\mu, \sigma^2|y) \propto \sigma^{-n-2} "
            r"\exp(-\sum_{i=1}^n (y^{(i)} - \mu)^2/(2\sigma^2))$",
            "mu ~ Flat(); sigma^2 ~ kernel(1/sigma^2) on (0, oo); "
            "y[i] ~ Normal(mu, var=sigma^2) for i in 1..n; observe y",
        ),
        (
            r"$y \sim Bin(n, \theta)$, $p(\theta|y) \propto \theta^{y+a-1} (1-\theta)^{n-y+b-1}$",
            "theta ~ Beta(a, b); y ~ Binomial(n, theta); observe y",
        ),
    ],
)
def test_drafts_fill_in_what_goes_without_saying(text, model):
    report = checked(None, text)
    assert [draft.text.strip().split("\n") for draft in report.drafts] == [model.split("; ")]
    assert report.outcome == "right"
