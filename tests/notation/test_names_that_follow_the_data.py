"""A name that is worked out from the data, or that a spelling reads, follows a new value."""

import pytest
from scipy import stats

import symbayes as sb
from symbayes.errors import AmbiguityError

TOSSES = "x <- c(1, 0, 1); n <- length(x); y <- sum(x); p ~ dbeta(1, 1); y ~ dbinom(n, p)"
SAMPLE = "x <- c(1, 0, 1); n <- length(x); m <- sum(x)/n; mu ~ N(0, 1); x[i] ~ N(mu, 1)"
LOOP = "r ~ dgamma(2, 3); for (i in 1:n) x[i] ~ dpois(r); x <- c(4, 2, 0, 6); n <- length(x)"
GAP = "mu ~ N(0, 1); x_1, ..., x_n ~ N(mu, 1); n = 4, xbar = 2; d = mu - xbar"
TEST = "prevalence = 0.01; sensitivity = 0.95; specificity = 0.9"


@pytest.mark.parametrize(
    ("model", "question", "values", "expected"),
    [
        (TOSSES, "E(p)", {}, 3 / 5),
        (TOSSES, "E(p)", {"x": [1, 0, 0, 0, 0, 0]}, 2 / 8),
        (TOSSES, "E(p | x = [1, 0, 0, 0, 0, 0])", {}, 2 / 8),
        (SAMPLE, "P(mu > m)", {"x": [1] * 5}, stats.norm.sf(1, 5 / 6, 6**-0.5)),
        (SAMPLE + "; s <- sd(x)", "E(s mu)", {"x": [1, 2, 6]}, 7**0.5 * 9 / 4),
        (LOOP, "E(r)", {"x": [5, 5, 1]}, 13 / 6),
        (GAP, "E(d | x = [1, 1, 1, 9])", {}, 12 / 5 - 3),
        (TEST, "P(disease | positive) - prevalence", {"prevalence": 0.2}, 19 / 27 - 0.2),
    ],
)
def test_a_new_value_reaches_each_name(model, question, values, expected):
    text = model.replace("; ", "\n")
    assert float(sb.parse(text, **values).find(question)) == pytest.approx(expected)
    assert sb.parse(text).lambdify(question)(**values) == pytest.approx(expected)


def test_a_label_in_a_family_is_not_also_a_name():
    with pytest.raises(AmbiguityError, match="only label"):
        sb.parse("mu ~ N(0, τ² = 4)\nx ~ N(mu, τ²)\nx = 2")


def test_a_formula_takes_a_length_by_its_name():
    mean = sb.parse(TOSSES.replace("; ", "\n")).lambdify("E(p)")
    assert mean(n=6, y=1) == pytest.approx(2 / 8)
