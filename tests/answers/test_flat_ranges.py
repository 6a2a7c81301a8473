"""A flat prior covers the values that the likelihood allows, however the likelihood is written."""

from math import gamma, log, pi, sqrt

import pytest
from answers.asking import answer_to

from symbayes.errors import ModelError

RAYLEIGH = "x[i] ~ density((x[i]/s^2) exp(-x[i]^2/(2 s^2))) on (0, oo) for i in 1..2; x = [1, 2]"
NORMAL = "x[i] ~ density(exp(-x[i]^2/(2 s^2))/(s sqrt(2 pi))) on (-oo, oo) for i in 1..4"
POWER = "x ~ density(t x^(t - 1)) on (0, 1); x = 0.5"
EACH = "t[j] ~ Flat() for j in 1..2"
SCALED = "y[j] ~ Binomial(2, t[j]/m[j]) for j in 1..2; m = [1, 10]; y = [1, 1]"
GENOTYPES = "y ~ Multinomial(10, [t^2, 2 t (1 - t), (1 - t)^2]); y = [3, 5, 2]"


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        # The square of s is InverseGamma(2, 5/2) in the first, and InverseGamma(3/2, 3) next.
        (f"s ~ Jeffreys(); {RAYLEIGH}", "E(s)", sqrt(2.5) * gamma(1.5)),
        (f"s ~ Flat(); {NORMAL}; x = [1, 2, -1, 0]", "E(s)", sqrt(12 / pi)),
        (f"t ~ Flat(); {POWER}", "E(t)", 2 / log(2)),
        ("t ~ Jeffreys(); k ~ mass((1 - t)^k t) on 0..oo; k = 4", "E(t)", 1 / 5.5),
        ("t ~ Flat(); x ~ density((1 + t x)/2) on (-1, 1); x = 0.6", "E(t)", 0.2),
        (f"t ~ Flat(); {GENOTYPES}", "E(t)", 12 / 22),
        (f"t ~ Jeffreys(); {GENOTYPES}", "E(t)", 11.5 / 21),
        ("t ~ Flat(); y ~ Categorical([t, 1 - t]); y = 1", "E(t)", 2 / 3),
        ("t ~ Flat(); k ~ mass(choose(2, k) t^k (1 - t)^(2 - k)) on 0..2; k = 2", "E(t)", 3 / 4),
        (f"{EACH}; {SCALED}", "E(t[2])", 5),
        ("t ~ Flat(); y[i] ~ Poisson(-i t) for i in 1..2; y = [1, 2]", "E(t)", -4 / 3),
        ("t ~ Flat(); y ~ MvNormal([0, 0], precision=-t eye(2)); y = [1, 1]", "E(t)", -2),
        (f"{EACH}; x ~ Poisson(t[1]); y ~ Poisson(t[2]); x = 3; y = 5", "E(t[2] - t[1])", 2),
        # Where the probabilities are valid, they are Dirichlet(4, 2, 3).
        (
            "p, q ~ kernel(1{p + q < 1}) on (0, 1), (0, 1); "
            "y ~ Multinomial(6, [p, q, 1 - p - q]); y = [3, 1, 2]",
            "E(p)",
            4 / 9,
        ),
    ],
)
def test_the_range_comes_from_the_likelihood(model, question, expected):
    answer = answer_to(model, question)
    assert answer.method == "exact" and float(answer.quantity.value) == pytest.approx(expected)


def test_a_demand_on_one_component_leaves_the_others_alone():
    model = f"{EACH}; y ~ Binomial(2, t[1]); z ~ Poisson(t[2]); y = 1; z = 5"
    assert float(answer_to(model, "E(t[2])").quantity.value) == pytest.approx(6)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("t ~ Uniform(0, 1); y ~ Multinomial(4, [t, 2 t, 1 - 3 t]); y = [1, 1, 2]", "allows"),
        ("t ~ Uniform(0, 1); y ~ Categorical([t, t, 1 - t]); y = 1", "sum to 1"),
        ("t[j] ~ Beta(1, 1) for j in 1..2; y ~ Multinomial(3, t); y = [1, 2]", "sum to 1"),
        ("t ~ Flat(); x ~ density(1 + t sin(2 pi x)) on (0, 1); x = 0.2", "its range"),
        ("t ~ kernel(t) on (-1, 2); x ~ Normal(t, 1); x = 1", "negative"),
        ("t ~ Uniform(0, 1.05); x ~ density(1 + t (2 x - 1)) on (0, 1); x = 0.5", "negative"),
        (
            "t ~ Uniform(0, 1); x[i] ~ density(t exp(-i t x[i])) on (0, oo) for i in 1..2; "
            "x = [1, 1]",
            "integrates",
        ),
        (
            "t[j] ~ Uniform(0, j) for j in 1..2; y[i] ~ Bernoulli(t[i]) for i in 1..2; y = [1, 0]",
            "at most 1",
        ),
        ("t ~ Beta(1, 1); y ~ Categorical([t/2, (1 - t)/2, 0.4]); y = 1", "sum to 1"),
        ("1/t ~ Normal(0, 1); y ~ Poisson(t); y = 2", "not positive"),
        ("t ~ Bernoulli(0.5); m[i] ~ Normal(i, 1) for i in 1..2; y ~ N(m[t], 1); y = 1", "entry 0"),
    ],
)
def test_a_model_that_is_no_law_for_some_values_is_refused(model, cause):
    with pytest.raises(ModelError, match=cause):
        answer_to(model, "E(t)")
