"""Chances and rates at 0 or 1, and conditions that a formula must not lose.

Expected values are worked out by hand, with the constants put in first.
"""

import math

import pytest
from answers.asking import answer_to

import symbayes as sb

SWITCHED = "z ~ Bernoulli(w)\ny ~ Poisson(z r)"
PAIR = "x ~ Binomial(n, p)\ny ~ Binomial(n, p)"
COINS = "; x ~ Binomial(2, p); y ~ Binomial(2, p)"


@pytest.mark.parametrize(
    ("model", "question", "good", "expected", "bad"),
    [
        (SWITCHED, "E(z | y > 0)", {"w": 0.5, "r": 2}, 1, {"w": 0}),
        (SWITCHED, "E(z | y > 0)", {"w": 0.5, "r": 2}, 1, {"r": 0}),
        (PAIR, "E(x | x + y = 0)", {"n": 2, "p": 0.5}, 0, {"p": 1}),
        (PAIR, "E(y | x > 0)", {"n": 2, "p": 0.5}, 1, {"p": 0}),
        (PAIR, "E(x | x + y = 2)", {"n": 2, "p": 0.5}, 1, {"p": 0}),
    ],
)
def test_a_condition_that_the_constants_rule_out(model, question, good, expected, bad):
    function = sb.parse(model).lambdify(f"prior {question}")
    assert function(**good) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"impossible|probability 0"):
        function(**good | bad)
    with pytest.raises(sb.NoAnswerError):
        sb.parse(model, **good | bad).find(f"prior {question}")


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        ("p ~ Discrete({0: 0.5, 1: 0.5})" + COINS, "E(p | x + y = 4)", 1),
        ("p ~ Bernoulli(0.3)" + COINS, "E(p | x + y = 4)", 1),
        ("p ~ Discrete(0..1 by 0.5)" + COINS, "prior P(x = y)", (2 + 6 / 16) / 3),
        (
            "r ~ Gamma(2, rate=1); z[i] ~ Bernoulli(0.5) for i in 1..n; "
            "y[i] ~ Poisson(z[i] r) for i in 1..n; y = [0, 2]",
            "P(z[1] = 1 | rest, r = 1)",
            1 / (1 + math.e),
        ),
        (
            "mu ~ N(0, 1); theta[j] ~ N(mu, 1) for j in 1..2; y ~ N(theta, 1); y = [1, 3]",
            "E(theta[1])",
            1,
        ),
        (
            "p ~ Beta(2, 3); x[i] ~ Bernoulli(p) for i in 1..n; n = 10; sum(x) = 7",
            "Cov(p, x[1])",
            0,
        ),
    ],
)
def test_answers_whose_general_formula_has_a_gap(model, question, expected):
    assert float(answer_to(model, question).quantity.value) == pytest.approx(expected)


def test_a_censoring_time_stays_in_the_support_beside_another_condition():
    answer = answer_to("r ~ Gamma(a, rate=1); y ~ Exponential(rate=r); observe y > c", "E(y)")
    assert {str(condition) for condition in answer.conditions} == {"c >= 0", "a > 1"}


def test_a_negative_constant_makes_a_sum_alternate():
    problem = sb.parse("k ~ Geometric(1/2, counts=failures)\nfind prior E(c^k)", c=-2)
    with pytest.raises(sb.NoAnswerError):
        problem.find("prior E(c^k)")
