"""Supports and indices that depend on an unknown. The values are by direct integration."""

from math import log

import pytest
from answers.asking import answer_to

CENSORED = "t ~ {}; u ~ Uniform(0, t); observe u > 2"
CUT = "t ~ Uniform(0, 3); x ~ (0.5 Uniform(0, 1) + 0.5 Uniform(0, 4)) on (t, oo); x = 2.5"
PAIRS = (
    "r ~ Uniform(-1, 1); y[i] ~ MvNormal([0, 0], cov=[[1, r], [r, 1]]) for i in 1..2; "
    "y = [[1, 0.5], [-1, 0.2]]"
)
PICKED = "t[j] ~ Normal(j, 1) for j in 1..3; k ~ Categorical([0.2, 0.3, 0.5]); z ~ Normal(t[k], 1)"


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (CENSORED.format("Uniform(1, 5)"), "E(t)", 4.5 / (3 - 2 * log(2.5))),
        (CENSORED.format("Pareto(shape=3, scale=1)"), "evidence()", 1 / 32),
        ("t ~ Uniform(0, 3); u ~ Pareto(shape=2, scale=t); observe u < 1.5", "E(t)", 9 / 16),
        ("n ~ DiscreteUniform(1, 6); u ~ Binomial(n, 0.5); observe u >= 3", "E(n)", 258 / 51),
        (CUT, "evidence()", (log(8 / 3) / 5 + log(2)) / 3),
        ("p ~ (0.5 Uniform(0, 0.3) + 0.5 Beta(2, 2)) on (c, 1); c = 0.5", "prior E(p)", 11 / 16),
        # The density of q is -log(1 - q), so the mean of q is 3/4 and that of its square 11/18.
        ("p ~ Uniform(0, 1); q ~ Uniform(p, 1); y ~ Bernoulli(q); y = 1", "E(q)", 22 / 27),
        # By SciPy's quad over the correlation.
        (PAIRS, "E(r)", 0.10726332369),
        (PICKED, "prior Var(t[k])", 1.61),
        (PICKED, "prior Var(z)", 2.61),
    ],
)
def test_the_value_minds_the_unknown(model, question, expected):
    assert float(answer_to(model, question).quantity.value) == pytest.approx(expected, 1e-8)
