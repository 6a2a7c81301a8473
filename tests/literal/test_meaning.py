"""The literal meaning, beside values by hand and from SciPy."""

from math import exp, inf, nan, pi, sqrt

import numpy as np
import pytest
from scipy import stats

from symbayes.errors import NoAnswerError
from symbayes.literal import meaning
from symbayes.notation import read_problem

COIN = "p ~ Beta(2, 3); x ~ Binomial(10, p); z ~ Binomial(4, p); x = 3"
URN = "p ~ Discrete([0.25, 0.75]); x ~ Bernoulli(p); z ~ Bernoulli(p); x = 1"
FAR = "m ~ Flat(); y[i] ~ Normal(m, 1) for i in 1..n; y = [1000001, 1000003]"
SPIKE = "p ~ 0.5 Discrete({0.5: 1}) + 0.5 Beta(1, 1); x ~ Binomial(2, p); x = 2"
CENSORED = "r ~ Gamma(2, rate=1); t ~ Exponential(rate=r); observe t > 3"
SHARES = "p ~ Dirichlet([1, 1, 1]); y ~ Multinomial(3, p); y = [2, 1, 0]"


def bounds_of(model, question):
    problem = read_problem("\n".join([*model.split("; "), f"find {question}"]))
    return meaning(problem, problem.finds[0].question)


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (COIN, "E(p)", 1 / 3),
        (COIN, "SD(p | x = 7)", stats.beta.std(9, 6)),
        (COIN, "interval(p, 0.9)", stats.beta.interval(0.9, 5, 10)),
        (COIN, "pdf(z, 2)", stats.betabinom.pmf(2, 4, 5, 10)),
        (COIN, "evidence()", stats.betabinom.pmf(3, 10, 2, 3)),
        (COIN, "prior E(E(p | x))", 0.4),
        (COIN, "prior Var(E(p | x))", stats.betabinom.var(10, 2, 3) / 15**2),
        (COIN, "[E(p | z = k) for k in 0..1]", [5 / 19, 6 / 19]),
        (URN, "bayes_factor(p > 0.5)", 3),
        (URN, "Var(E(p | z))", 5 / 8 * 0.7**2 + 3 / 8 * 0.5**2 - (5 / 8) ** 2),
        (FAR, "Var(m)", 0.5),
        (FAR, "pdf(m | y = [0], 0)", 1 / sqrt(2 * pi)),
        (SPIKE, "P(p = 0.5)", 3 / 7),
        (CENSORED, "E(r)", 0.5),
        (CENSORED, "median(t)", 4 * sqrt(2) - 1),
        (SHARES, "E(p)", [3 / 6, 2 / 6, 1 / 6]),
        ("k ~ Poisson(2)", "P(k = 0)", exp(-2)),
        ("t ~ Pareto(shape=1/2, scale=1)", "E(t)", inf),
        ("z ~ Cauchy(0, 1)", "E(z)", nan),
    ],
)
def test_the_true_value_is_confirmed_and_another_is_not(model, question, expected):
    bounds, value = bounds_of(model, question), np.array(expected, float)
    assert bounds.confirm(value, 0)
    assert not bounds.confirm(np.where(np.isfinite(value), 1.5 * value, -10), 0)


def test_enumeration_is_exact():
    bounds = bounds_of(URN, "E(p)")
    assert bounds.exact
    assert bounds.refute(np.array(5 / 8 + 1e-7), 0)


@pytest.mark.parametrize(
    ("model", "question", "truth"),
    [
        # A pole, and a peak, that no point falls on.
        ("m ~ Normal(9, 1)", "E(1/m^2)", inf),
        ("t ~ Uniform(0, 9); x ~ 0.9 Normal(t, sd=1e-8) + 0.1 Uniform(0, 9); x = 2", "E(t)", 2.25),
    ],
)
def test_what_the_points_can_miss_refutes_nothing(model, question, truth):
    assert not bounds_of(model, question).refute(np.array(truth), 0)


def test_work_past_the_budget_ends_in_no_bounds():
    with pytest.raises(NoAnswerError):
        bounds_of("t[j] ~ Normal(0, 1) for j in 1..40", "E(sum(t))")
