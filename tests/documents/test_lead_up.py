"""Words before a formula's own sentence, and answers that follow a claim."""

import pytest
from documents.marked import COIN, TOSSES, checked, outcomes

import symbayes as sb

SET_UP = "Let $x | p \\sim Bin(n, p)$ and $p \\sim Be(a, b)$.\n\n"
ONE_MORE = "\n\nThe posterior is $p | x \\sim Be(a + x + 1, b + n - x)$."
SHIFT = "mu ~ N(0, 1); y ~ N(mu, 1); y = 2; find mu"
ENDS = "p ~ Beta(2, 3); x ~ Bin(10, p); x = 7; find interval(p, 0.95); find quantile(p, 0.975)"
KERNEL = r"So $\pi(p | x) \propto p^8 (1 - p)^5$"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (f"(b) One more trial is a success.{ONE_MORE}", "undecided"),
        (f"The coin lands heads once again.{ONE_MORE}", "undecided"),
        (f"(b) Find the posterior distribution.{ONE_MORE}", "wrong"),
        ("(b) Redo this with a flat prior.\n\nSo $p | x \\sim Be(a + x, b + n - x)$.", "undecided"),
        ("(b) Plot the posterior.\n\nSo $p | x \\sim Be(a + x, b + n - x)$.", "right"),
    ],
)
def test_earlier_words_may_change_the_model(text, verdict):
    assert outcomes(None, SET_UP + text).split()[-1] == verdict


def test_an_equation_that_is_posed_is_no_false_identity():
    text = r"Let $y_i | r \sim Po(r)$. Setting the derivative to zero, $$\frac{\sum y_i}{r} = n$$"
    assert "wrong" not in outcomes(None, text)


@pytest.mark.parametrize(
    ("model", "text", "marks"),
    [
        (TOSSES, f"{KERNEL}, which is $Beta(9, 6)$.", "right unanswered"),
        (TOSSES, f"{KERNEL}, which is $Beta(8, 5)$.", "undecided unanswered"),
        (TOSSES, f"{KERNEL}, a beta with parameters $8$ and $5$.", "undecided unanswered"),
        (TOSSES, "$E(p | x) = 9/15$, which is $0.7$.", "unanswered undecided"),
        (TOSSES, r"So $p | x \sim Beta(c, d)$.", "unanswered unanswered"),
        (COIN, r"So $p | x \sim Beta(c, d)$, where $c$ is $x$.", "undecided unanswered"),
        (TOSSES, r"$E(p | x) = \frac{9}{15}$ = 0.65", "unanswered wrong"),
        (TOSSES, "$E(p | x) = 9/15$, which is 0.65.", "unanswered undecided"),
        (TOSSES, "Is $E(p | x) = 0.6$?", "unanswered unanswered"),
        (TOSSES, "(Hint: you get $E(p | x) = 0.6$.)", "unanswered unanswered"),
        (TOSSES, "**Question.** Get $E(p | x) = 0.6$.\n\n**Answer.** No.", "unanswered unanswered"),
        (TOSSES, "**Question.** Get the mean.\n\n**Answer.** $E(p | x) = 0.6$", "unanswered right"),
        (TOSSES, r"$p | x \sim Beta(\beta = 6, \alpha = 9)$", "right unanswered"),
        (SHIFT, r"$\mu | y \sim N(1, \sigma_n^2 = 1/2)$", "right"),
        (SHIFT, r"$\mu | y \sim N(1, \sigma^2 = 2)$", "wrong"),
        (SHIFT, r"$\mu | y \sim N(1, s^2)$, where $s = 1/2$.", "wrong"),
        (SHIFT, r"$\mu | y \sim N(1, 2)$ (mean, variance).", "unanswered"),
        (
            ENDS,
            "The prior 95% credible interval for $p$ is $(0.351, 0.823)$.",
            "unanswered unanswered",
        ),
        (ENDS, "The 97.5% quantile of the prior is $0.823$.", "unanswered unanswered"),
        (
            ENDS,
            "The 97.5% quantile of the posterior predictive is $0.823$.",
            "unanswered unanswered",
        ),
        (ENDS, "The 97.5% quantile of the posterior is $0.823$.", "unanswered right"),
        (TOSSES, f"{KERNEL}, a beta with parameters 8 and 5.", "undecided unanswered"),
        (TOSSES, r"$$E(p | x) = 9/15$$ $$\boxed{0.7}$$", "unanswered undecided"),
        (TOSSES, "$E(p | x) = 9/15$\n\n**Answer:** 0.7", "unanswered undecided"),
        (TOSSES, "$E(p | x) = 9/15$\n\n**Answer:** 0.6", "unanswered right"),
        (TOSSES, "I could not show that $E(p | x) = 0.6$.", "unanswered unanswered"),
        (TOSSES, r"$E(p | x) = \cancel{0.6}$", "unanswered unanswered"),
        (
            TOSSES,
            r"\newcommand{\hide}[1]{} \hide{$E(p|x) = 0.7$} $E(p|x) = 0.6$",
            "unanswered right",
        ),
        (TOSSES, r"\def\v{0.6} $E(p|x) = \v$ \def\v{0.4}", "unanswered right"),
        (TOSSES, r"$\pi(p|x) = 18018 p^8 (1-p)^5$ for $0 < p < 1/2$.", "undecided unanswered"),
        (TOSSES, "The posterior mean is $0.6$. Or maybe $0.7$.", "unanswered undecided"),
        (TOSSES, "- [ ] $E(p|x) = 0.6$\n- [x] $1 + 1 = 2$", "unanswered unanswered"),
        (TOSSES, r"With $H_1: p > 0.5$, $p | x, H_1 \sim Beta(9, 6)$.", "unanswered unanswered"),
        (
            f"{TOSSES}; find bayes_factor(p > 0.5)",
            r"The Bayes factor in favour of $p < 0.5$ is $8.18$.",
            "unanswered unanswered unanswered",
        ),
        (TOSSES, r"$E(p|x) = 60\text{\%}$", "unanswered right"),
        (TOSSES, r"$E(p|x) = 0.6\text{ %}$", "unanswered wrong"),
        (TOSSES, r"$\pi(p|x) \propto p^8 (1-p)^5 \Rightarrow Be(8, 5)$", "undecided unanswered"),
        (TOSSES, r"$E(p|x) = 9/15 \to 0.75$", "unanswered undecided"),
        (TOSSES, f"{KERNEL}, which is a beta distribution.", "right unanswered"),
        (TOSSES, f"{KERNEL}. So the posterior is binomial.", "unanswered unanswered"),
        (TOSSES, rf"{KERNEL}, a beta with $\alpha = 8$ and $\beta = 6$.", "unanswered unanswered"),
        (TOSSES, "$$E(p|x) = 9/15$$ which simplifies to $$2/5$$", "unanswered undecided"),
        (TOSSES, "$E(p|x) = 0.6$.\n\n**Final answer: 0.7**", "unanswered undecided"),
        (TOSSES, "$E(p|x) = 9/15$, i.e. 65%.", "unanswered undecided"),
        (TOSSES, "$E(p|x) = 9/15$, i.e. 60%.", "unanswered right"),
        (TOSSES, r"$p|x \sim Be(9, 6)$ truncated to $p > 1/2$.", "unanswered unanswered"),
        (TOSSES, "## Prior mean\n\n$E(p) = 0.6$", "unanswered unanswered"),
        (TOSSES, "~~First try.\nSo $E(p | x) = 0.7$.~~\n\n$E(p | x) = 0.6$", "unanswered right"),
        (TOSSES, "<del>$E(p | x) = 0.6$</del> $1 + 1 = 2$", "unanswered unanswered"),
    ],
)
def test_a_mark_is_for_the_whole_answer(model, text, marks):
    assert " ".join(mark.grade.value for mark in checked(model, text).marks) == marks


def test_a_support_at_the_end_of_a_chain_is_for_each_side():
    model = "t ~ Exponential(rate=1); x ~ Uniform(0, t); observe x"
    text = r"$$p(t | x) \propto \frac{1}{t} e^{-t} = \frac{e^{-t}}{t}, \quad t > x.$$"
    assert outcomes(model, text) == "right"


def test_the_first_posterior_is_open_after_another_prior():
    first = r"So $p | x \sim Be(9, 6)$."
    second = r"It is $Be(8, 4)$, since $p \sim Be(1, 1)$. So $E(p | x) = 0.6$."
    assert outcomes(TOSSES, f"{first}\n\n{second}").split()[-1] == "undecided"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("The posterior mean is $8/12 = 0.667$.", "right"),
        ("The posterior mode is $8/12 = 0.667$.", "undecided"),
        (r"$\hat p_{MAP} = 7/10 = 0.7$.", "right"),
        (r"$\hat p_{MAP} = 8/12 = 0.667$.", "undecided"),
        ("Find the posterior variance.\n\n$3/2 = 1.5$", "undecided"),
        (r"The posterior is proportional to $p^8 (1-p)^3 (1-p) = p^8 (1-p)^4$.", "undecided"),
    ],
)
def test_sound_arithmetic_is_not_yet_the_quantity_that_is_named(text, verdict):
    set_up = r"Let $x | p \sim Bin(10, p)$ and $p \sim Be(1, 1)$. We observe $x = 7$."
    assert outcomes(None, f"{set_up}\n\n{text}").split()[-1] == verdict


RATE = "r ~ Gamma(3, rate=2); x[i] ~ Poisson(r) for i in 1..n; x = [4, 2, 5, 3]; find r"
BOUND = "t ~ Pareto(shape=3, scale=2); x[i] ~ Uniform(0, t) for i in 1..n; x = [1, 5, 3]; find t"
SCREEN = "P(D) = 0.01; P(T | D) = 0.95; P(T | not D) = 0.05; find P(D | T)"
COUNTS = r"Let $y_i | r \sim Po(r)$, $i = 1, \dots, n$, and $r \sim Ga(a, b)$. "


@pytest.mark.parametrize(
    ("model", "text", "verdict"),
    [
        (RATE, r"$r | x \sim Ga(17, 6)$, with shape 17 and scale 6.", "undecided"),
        (RATE, r"$r | x \sim Ga(17, 6)$, with shape 17 and rate 6.", "right"),
        (RATE, r"$r | x \sim Ga(17, 6)$ with mean 102.", "undecided"),
        (RATE, r"The prior is $Ga(3, 2)$. So $r | x \sim Ga(17, 1/6)$.", "wrong"),
        (BOUND, r"$t | x \sim \text{Pareto}(5, 6)$ (shape, scale).", "undecided"),
        (BOUND, r"$t | x \sim \text{Pareto}(5, 6)$ (scale, shape).", "right"),
        (SHIFT, r"So $P(\mu < 0 | y) = P(Z < -1.41) = 0.0793$.", "undecided"),  # It is 0.07865.
        (SHIFT, r"So $P(\mu < 0 | y) = P(Z < -1.41) = 0.9207$.", "wrong"),
        (SCREEN, r"$$P(D | T) = \frac{P(T | D) P(D)}{P(T)}$$", "right"),
        (SCREEN, r"$$P(D | T) = \frac{P(T | D) P(D)}{P(T | D^c)}$$", "undecided"),
        (SCREEN, r"$$P(D | T) = \frac{0.0095}{0.059} \times 100 = 16.1\%$$", "right"),
        (SCREEN, r"$$P(D | T) = 0.95 \times 100 = 95\%$$", "wrong"),
        (SCREEN, r"$$P(D | T) = 0.161\ (16.1\%)$$", "right"),
        (TOSSES, r"$E(p | x) = 60$~\%.", "undecided"),
        (TOSSES, r"$Var(p | x) = 0.015$<sup>2</sup>", "undecided"),
        (None, COUNTS + r"So $\tilde y | y \sim NB(a + n\bar y, \frac{1}{b+n+1})$.", "undecided"),
        (None, COUNTS + r"So $\tilde y | y \sim NB(a + n\bar y, \frac{b+n}{b+n+1})$.", "right"),
    ],
)
def test_a_reading_fits_what_is_said_beside_it(model, text, verdict):
    assert outcomes(model, text).split()[-1] == verdict


@pytest.mark.parametrize(
    "text",
    [
        r"Let $x | r \sim Po(r)$ and $r \sim Ga(4, 1)$. In 6 hours we see $x = 30$ calls. "
        r"So $r | x \sim Ga(34, 2)$.",
        r"Let $y_1 | \theta_1 \sim Bin(20, \theta_1)$ and $y_2 | \theta_2 \sim Bin(30, \theta_2)$. "
        r"Now $\theta_2 | y \sim Be(5, 5)$.",
        SET_UP
        + r"Let $\phi = \log\frac{p}{1-p}$. Then $f(\phi | x) \propto p^{a+x-1}(1-p)^{b+n-x-1}$.",
    ],
)
def test_a_draft_makes_no_false_posterior_right(text):
    assert outcomes(None, text).split()[-1] != "right"


def test_an_exact_decimal_is_not_marked_as_a_rounding():
    model = "p ~ Beta(1, 1); x ~ Binomial(20, p); x = 12; find E(p)"
    (mark,) = checked(model, "$E(p | x) = 12/20 = 0.6$").marks  # The mean is 13/22 = 0.59.
    assert mark.grade.value == "wrong"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("P(D | T) = P(T | D) P(D)/(P(T | D) P(D) + P(T | not D) P(not D))", "right"),
        ("P(D and T) = P(T | D) P(D)", "right"),
        ("P(D | T) = P(T | D) P(D)", "wrong"),
    ],
)
def test_bayes_rule_holds_after_the_event_is_observed(claim, verdict):
    model = "P(D) = 0.02\nP(T | D) = 0.9\nP(T | not D) = 0.05\nobserve T"
    assert sb.parse(model).check_claim(claim).outcome == verdict
