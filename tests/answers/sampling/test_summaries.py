"""Sampled answers at boundaries, at the limits of floats, and on what few draws show."""

from pathlib import Path

import pytest
from scipy import stats

from symbayes.answers.result import Method
from symbayes.answers.solver import solve
from symbayes.notation import read_problem

ORDERED = "P(t[1] > t[2] and t[2] > t[3] and t[3] > t[4])"
FOUR = "t[j] ~ {} for j in 1..4"
CASES = {
    "x ~ Multinomial(10, [0.2, 0.3, 0.5])": {
        "P((x[1] + x[2])/10 <= 0.3)": stats.binom.cdf(3, 10, 0.5),
        "P(x != [2, 3, 5])": 1 - stats.multinomial.pmf([2, 3, 5], 10, [0.2, 0.3, 0.5]),
    },
    FOUR.format("Discrete([0.1, 0.2, 0.3])"): {"P(sum(t) = 0.7)": 16 / 81},
    FOUR.format("0.5 Discrete([0.1]) + 0.5 Normal(0, 1)"): {"P(mean(t) = 0.1)": 1 / 16},
    FOUR.format("Uniform(0, 1)"): {
        "P(t[1] = max(t))": 1 / 4,
        "E(floor(2 max(t)) t[1])": 1 / 2 - 1 / 64,
        "E(max(sum(t) - 3.9, 0))": 0.1**5 / 120,
        "E(cases(10^7 if sum(t) < 0.1, t[1] otherwise))": 0.5 + 1000 / 24,
    },
    FOUR.format("Gamma(0.001, rate=0.001)"): {
        "P(max(t) > 1)": 1 - stats.gamma.cdf(0.001, 0.001) ** 4,
        ORDERED: None,
        "median(min(t))": None,
        "P(log(min(t)) < -1000)": None,
    },
    FOUR.format("Beta(0.01, 0.01)"): {ORDERED: None},
    "p ~ Dirichlet([1, 2, 3])": {"P(sum(p) < 1)": None},
    "p ~ Dirichlet([0.01, 0.01, 0.01])": {"P(max(p) < 1)": None},
    # The distribution function at 3 is 0.6297.
    "k[j] ~ Poisson(2) for j in 1..3": {"quantile(max(k), 0.63)": 4},
}


@pytest.mark.parametrize("model", CASES)
def test_an_answer_is_within_its_error_or_is_refused_for_rounding(model):
    text = "\nfind ".join([model, *CASES[model]])
    answers = solve(read_problem(text, Path())).answers
    for answer, truth in zip(answers, CASES[model].values(), strict=True):
        if truth is None:
            assert answer.method is Method.NONE and "rounding would decide" in answer.message
        else:
            assert answer.method is Method.SAMPLED
            assert abs(answer.quantity.value - truth) < 3.5 * answer.quantity.error
