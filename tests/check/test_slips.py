"""Each wrong claim is the textbook's answer with one known slip."""

from functools import cache

import pytest

from symbayes.check import Judge
from symbayes.notation import read_claim, read_problem

pytestmark = pytest.mark.usefixtures("without_self_check", "few_points")

COUNTS = "t ~ Gamma(a, rate=b)\nx[i] ~ Poisson(t) for i in 1..n\nobserve x\nlife = 1/t"
COIN = "p ~ Beta(a, b)\nx ~ Binomial(n, p)\nobserve x"
FLIPS = "p ~ Beta(1, 1)\nx[i] ~ Bernoulli(p) for i in 1..n\nobserve x"
SHIFT = "mu ~ Normal(0, 1)\nx ~ Normal(mu, 1)\nobserve x"
MEAN = "mu ~ Flat()\nx[i] ~ Normal(mu, var=v) for i in 1..n\nobserve x"
PRECISION = "tau ~ Gamma(2, rate=1)\nx ~ Normal(0, precision=tau)\nx = 2"
MIXTURE = "p ~ 1/3 Beta(1, 2) + 2/3 Beta(3, 1)\nx ~ Bernoulli(p)\nx = 1"
BOUND = "t ~ Pareto(shape=a, scale=c)\nx ~ Uniform(0, t)\nobserve x"


@cache
def judge_of(model):
    problem = read_problem(model)
    return problem, Judge(problem)


@pytest.mark.parametrize(
    ("model", "claim", "slip"),
    [
        (COUNTS, "t | x ~ Gamma(a + sum(x), scale=b + n)", "rate for scale"),
        (COUNTS, "t | x ~ Gamma(a + sum(x), rate=b + 1)", "lost n"),
        (COUNTS, "t | x ~ Gamma(a, rate=b)", "prior alone"),
        (COUNTS, "t | x ~ Gamma(sum(x) + 1, rate=n)", "likelihood alone"),
        (COUNTS, "t | x ~ Gamma(a + mean(x), rate=b + n)", "mean for sum"),
        (COUNTS, "t | x propto t^(a + sum(x)) exp(-(b + n) t)", "off by one"),
        (COUNTS, "life | x propto life^(1 - a - sum(x)) exp(-(b + n)/life)", "Jacobian"),
        (COUNTS, "E(t | x) = a/b", "prior alone"),
        (COIN, "p | x ~ Beta(b + n - x, a + x)", "swapped"),
        (COIN, "p | x ~ Beta(a + x - 1, b + n - x - 1)", "off by one"),
        (COIN, r"$\pi(p|x) = p^{a+x-1} (1-p)^{b+n-x-1}$", "= for ∝"),
        (COIN, r"$\pi(p) = B(a, b) p^{a-1} (1-p)^{b-1}$", "upside down"),
        (COIN, "p | x ~ Beta(a + x, b + n)", "trials for failures"),
        (FLIPS, "p | x propto p^sum(x) (1 - p)^n", "trials for failures"),
        (SHIFT, "mu | x propto exp(-(2 mu^2 - mu x + x^2)/2)", "cross term"),
        (MEAN, "mu | x propto exp(-(n mu^2 - mu sum(x))/(2 v))", "cross term"),
        (COIN, "E(p | x) = (x + 7)/(n + 9)", None),
        (MEAN, "mu | x ~ Normal(mean(x), var=n/v)", "precision for variance"),
        (MEAN, "mu | x ~ Normal(mean(x), sd=v/n)", "variance for standard deviation"),
        (MEAN, "mu | x ~ Normal(sum(x), var=v/n)", "sum for mean"),
        (MEAN, "mu | x ~ Normal(mean(x), var=v)", "lost n"),
        (MEAN, "SD(mu | x) = v/n", "variance for sd"),
        (PRECISION, "tau | x ~ Gamma(2, rate=3)", "dropped factor"),
        (MIXTURE, "p | x ~ 1/3 Beta(2, 2) + 2/3 Beta(4, 1)", "weights not updated"),
        (BOUND, "t | x ~ Pareto(shape=a + 1, scale=c)", "support"),
    ],
)
def test_the_slip_is_named(model, claim, slip):
    problem, judge = judge_of(model)
    verdict = judge.judged(problem, read_claim(problem, claim))[0]
    assert verdict.outcome == "wrong"
    assert (verdict.slip and verdict.slip.name) == slip
