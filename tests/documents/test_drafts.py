"""Documents that are given no model."""

import pytest
from documents.marked import checked, outcomes

from symbayes.notation import read_problem

POSTERIOR = r"$\theta|y \sim Ga(a + \sum y_i, b + n)$"


@pytest.mark.parametrize(
    ("text", "model"),
    [
        (
            rf"$Y_1, \dots, Y_n \sim Po(\theta)$, $\theta \sim Ga(a, b)$, {POSTERIOR}",
            "theta ~ Gamma(a, rate=b); y[i] ~ Poisson(theta) for i in 1..n; observe y",
        ),
        (
            rf"The counts are Poisson, and so {POSTERIOR}",
            "theta ~ Gamma(a, rate=b); y[i] ~ Poisson(theta) for i in 1..n; observe y",
        ),
        (
            r"$y \sim Exp(\theta)$, $\theta \sim Ga(a, b)$, $\theta|y \sim Ga(a+1, b/(1+by))$",
            "theta ~ Gamma(a, scale=b); y ~ Exponential(rate=theta); observe y",
        ),
        (
            r"Take a Beta$(c, d)$ prior. $p(y|q) \propto q^{3}(1-q)^{8}$, $q|y \sim Be(c+3, d+8)$",
            "q ~ Beta(c, d); y ~ Binomial(11, q); y = 3",
        ),
        (
            r"$x \sim Bin(n, p)$. Jeffreys's prior is $\pi(p) \propto p^{-1/2}(1-p)^{-1/2}$",
            "p ~ Jeffreys(); x ~ Binomial(n, p); observe x",
        ),
        (
            r"$y_{ij} \sim Po(\mu_j)$, $\mu_j \sim Exp(\tau)$, $\tau \sim Ga(a, b)$, "
            r"$\tau|\mu \sim Ga(a + m, b + \sum_{j=1}^m \mu_j)$",
            "mu[j] ~ Exponential(rate=tau) for j in 1..m; tau ~ Gamma(a, rate=b); "
            "y[i, j] ~ Poisson(mu[j]) for i in 1..n, j in 1..m; observe y",
        ),
    ],
)
def test_the_model_is_drafted_and_can_be_saved(text, model):
    report = checked(None, text)
    (draft,) = report.drafts
    assert read_problem(draft.text).variables == read_problem(model.replace("; ", "\n")).variables
    assert draft.text.splitlines() == model.split("; ") and report.outcome == "right"


def test_a_regression_gets_its_shapes():
    text = r"""$y \sim N(X\beta, \sigma^2 I)$, $\beta \sim N(0, \Sigma)$,
    $V = (\Sigma^{-1} + X^T X/\sigma^2)^{-1}$ and $\beta|y \sim N(V X^T y‹›, V)$"""
    assert outcomes(None, text.replace("‹›", r"/\sigma^2")) == "right right right right"
    assert outcomes(None, text.replace("‹›", "")) == "right right right wrong"


def test_each_exercise_has_its_own_model():
    first = rf"$y_i \sim Po(\theta)$, $\theta \sim Ga(a, b)$, {POSTERIOR}"
    second = rf"$y_i \sim Exp(\theta)$, $\theta \sim Ga(a, b)$, {POSTERIOR}"
    report = checked(None, f"# Counts\n{first}\n\n# Waits\n{second}")
    assert [draft.lines for draft in report.drafts] == [(1, 2), (4, 5)]
    assert [verdict.outcome for verdict in report.verdicts] == ["right"] * 5 + ["wrong"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"$$\sum_i (z_i - c)^2 = \sum_i z_i^2 - 2cn\bar z + nc^2$$", "right"),
        (r"$$\sum_i (z_i - c)^2 = \sum_i z_i^2 + 2cn\bar z + nc^2$$", "wrong"),
        (r"$$p(\phi|y) \propto p(y|\phi) p(\phi)$$", "right"),
        (r"$$p(\phi|y) \propto \phi^y e^{-\phi^2}$$", "undecided"),
        (r"$$p(\phi|y) \propto \phi^y \phi^2 \propto \phi^{2y}$$", "wrong"),
    ],
)
def test_algebra_is_judged_where_no_model_is_stated(text, expected):
    assert outcomes(None, text) == expected


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("", "right"),
        (", with mean 8,", "undecided"),
        (", with mean 1/2,", "right"),
        (", with shape 2 and scale 4,", "undecided"),
        (", where 4 is the scale,", "undecided"),
        (r", with density $p(\lambda) \propto \lambda e^{-\lambda/4}$,", "undecided"),
        (" (shape and scale)", "undecided"),
        (r", truncated to $\lambda > 1$,", "undecided"),
        (r" on $(1, \infty)$", "undecided"),
    ],
)
def test_words_that_change_a_stated_prior_leave_it_open(words, verdict):
    text = rf"Let $\lambda \sim Ga(2, 4)${words} and $X | \lambda \sim Po(\lambda)$."
    text += r" We observe $X = 2$. So $E(\lambda | X) = 0.8$."
    assert outcomes(None, text).split()[-1] == verdict


def test_a_prior_in_the_prose_goes_to_the_letter_after_it():
    text = r"$y \sim N(\mu, v)$ and $p(\mu, v|y)$, with a Gamma(2, 3) prior on $v$."
    (draft,) = checked(None, text).drafts
    assert "v ~ Gamma(2" in draft.text and "mu ~ Gamma" not in draft.text


MEAN = r"Let $x | \mu \sim N(\mu, 1)$ and $\mu \sim N(0, 4)$"
TRIES = r"Let $p \sim Be(a, b)$ and $x | p \sim Geom(p)$"
SAMPLE = r"Let $y_1, \dots, y_n | r \sim Po(r)$ and $r \sim Ga(a, b)$."


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (rf"{MEAN} with variance 4. So $E(\mu | x) = x/5$.", "wrong"),
        (rf"{MEAN} with standard deviation 2. So $E(\mu | x) = 4x/5$.", "right"),
        (rf"{MEAN}. The second argument is the precision. So $E(\mu | x) = x/5$.", "right"),
        (rf"{MEAN}. The second argument is the precision. So $E(\mu | x) = 4x/5$.", "undecided"),
        (rf"{TRIES}, $x = 1, 2, \dots$. So $p | x \sim Be(a + 1, b + x - 1)$.", "right"),
        (rf"{TRIES}, $x = 1, 2, \dots$. So $p | x \sim Be(a + 1, b + x)$.", "undecided"),
        (rf"{TRIES} with $P(x | p) = (1 - p) p^x$. So $p | x \sim Be(a + x, b + 1)$.", "undecided"),
        (rf"{SAMPLE} So $r | y \sim Ga(a + y, b + 1)$.", "undecided"),
        (rf"{SAMPLE} The information of the sample is $I(r) = 1/r$.", "undecided"),
        (rf"{SAMPLE} Given the data, $r \sim Ga(a, b)$.", "wrong"),
        (r"So $\frac{3}{5} \times 100 = 60\%$.", "right"),
        (r"So $100 \times \frac{3}{5} = 60\%$.", "undecided"),
        (
            r"Let $y|m \sim N(m, s^2)$, $m \sim N(0, 1)$. So $m|y \sim N(y/(1+s^2), 1 + 1/s^2)$.",
            "undecided",
        ),
        (
            r"Let $y|m \sim N(m, 1/t)$, $m \sim N(0, 1)$. So $m|y \sim N(t y/(1+t), 1 + t)$.",
            "wrong",
        ),
        (
            r"Let $r \sim Ga(a, b)$, $t|r \sim Exp(r)$. It outlasts $t$. So $$L(r) = e^{-r t}$$",
            "undecided",
        ),
        (r"So $\log 8 = 3$.", "undecided"),
    ],
)
def test_a_draft_keeps_to_what_the_exercise_says(text, verdict):
    assert outcomes(None, text).split()[-1] == verdict


COIN = r"Let $y | p \sim Bin(n, p)$ and $p \sim Be(a, b)$."
SEVEN = r"Let $y | p \sim Bin(10, p)$ and $p \sim Be(1, 1)$"
NEXT = r"Let $y | m \sim N(m, 1)$, $m \sim N(0, 1)$ and $\tilde y | m \sim N(m, 1)$."


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (rf"{COIN} Let $a = b$. Then $p | y \sim Be(a + y, a + n - y)$.", "undecided"),
        (rf"{COIN} With $a \to 0$, we get $p | y \sim Be(y, b + n - y)$.", "undecided"),
        (rf"{COIN} The marginal mean is $E(y) = n p$.", "undecided"),
        (rf"{SEVEN}, where $p < 0.5$. We see $y = 7$. So $p | y \sim Be(8, 4)$.", "undecided"),
        (rf"{SEVEN}, where $0 < p < 1$. We see $y = 7$. So $p | y \sim Be(8, 4)$.", "right"),
        (rf"{SEVEN}. We see $y = 7$. So $P(z_6 = 1 | y) = 4/5 = 0.8$.", "undecided"),
        (rf"{SEVEN}, $y = 0$. Take absolute loss. The Bayes estimate is $1/12$.", "undecided"),
        (f"{SEVEN}, $y = 7$.\n\n(a) Find the posterior mean.\n\nSo $E(p) = 0.5$.", "undecided"),
        (rf"{SEVEN}, $y = 7$. Find the posterior. So $p \sim Be(1, 1)$.", "undecided"),
        (rf"{SEVEN}, $y = 7$. Find the posterior. We have $p \sim Be(1, 1)$.", "right"),
        (
            r"Let $x|t \sim U(0, t)$, $t \sim Ga(2, 1)$. So for $t > x$, $$p(t|x) = e^{x - t}$$",
            "undecided",
        ),
        (
            r"Let $y_i|r \sim Po(r)$ for $i = 1, \dots, n$, and $r \sim Ga(a, b)$. "
            r"So $r|y \sim Ga(a + \sum y_i, b + 1)$.",
            "wrong",
        ),
        (
            rf"{TRIES}, the tosses up to the first head. So $p|x \sim Be(a + 1, b + x)$.",
            "undecided",
        ),
        (rf"{TRIES}, the total number tested. So $p|x \sim Be(a + 1, b + x)$.", "undecided"),
        (rf"{SEVEN}. We know that $p > 1/2$, and $y = 7$. So $p|y \sim Be(8, 4)$.", "undecided"),
        (rf"{COIN} Then $602/2,005 = 0.300$.", "undecided"),
        (
            rf"We use the shape-scale form. {SAMPLE} So $E(r|y) = (a + \sum y_i)/(b + n)$.",
            "wrong",
        ),
        (rf"{NEXT} So $Var(\tilde y | y) = 1$.", "undecided"),
        (rf"{SAMPLE} So $I_n(r) = 1/r$.", "wrong"),
        (rf"{SAMPLE} So $I_1(r) = 1/r$.", "right"),
    ],
)
def test_no_reading_goes_against_what_was_said(text, verdict):
    assert outcomes(None, text).split()[-1] == verdict
