import numpy as np
import pytest

from symbayes.errors import DataError, ModelError
from symbayes.notation import read_problem
from symbayes.numerics.environment import Environment
from symbayes.numerics.validate import validate

RATE = "t ~ Gamma(2, rate=1)"
COUNTS = f"{RATE}; x[i] ~ Poisson(t) for i in 1..n"
NORMAL = f"{RATE}; x[i] ~ Normal(0, var=t) for i in 1..n"
TIMES = f"{RATE}; x[i] ~ Exponential(rate=t) for i in 1..n"
COINS = "p ~ Beta(1, 1); x[i] ~ Bernoulli(p) for i in 1..n"
VECTORS = "m ~ MvNormal([0, 0], cov=S); x[i] ~ MvNormal(m, cov=S) for i in 1..n"
SQUARES = "sum(x[i]^2 for i in 1..n)"


def checked(text, **values):
    problem = read_problem(text.replace("; ", "\n"), values=values)
    return validate(problem, Environment.of(problem))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("m ~ Normal(a, var=v); x ~ Normal(m, 1); v = -9; observe x", "line 3: .*positive.*v = -9"),
        ("m ~ Uniform(a, b); x ~ Normal(m, 1); a = 3; b = 2; observe x", "a = 3"),
        (f"{RATE}; x[i] ~ Poisson(t w[i]) for i in 1..n; w = [1, -2]; observe x", r"w\[2\] = -2"),
        (f"{VECTORS}; S = [[1, 2], [2, 1]]; observe x", "positive definite, but S"),
        ("p ~ Dirichlet([1, 0]); x ~ Categorical(p); x = 1", r"positive, but it is \[1, 0\]"),
        (f"{RATE}; x ~ Poisson(a t); assume a > 2; a = 1; x = 1", "assumes a > 2, but a = 1"),
        (f"{RATE}; x ~ density(exp(-t x)) on (0, oo); x = 1", "integrates to 1/t, not"),
        (f"{RATE}; x ~ density(exp(-t x^2)) on (-oo, oo); x = 1", r"sqrt\(pi\)/sqrt\(t\)"),
        (f"{RATE}; x ~ density(x^t) on (0, 1); x = 1/2", r"integrates to 0\.\d+ when t = "),
        ("p ~ Beta(1, 1); k ~ mass(p (1 - p)^k) on 1..oo; k = 1", "sums to"),
        ("p ~ density(1/p) on (0, 1); k ~ Bernoulli(p); k = 1", "no finite number"),
        ("p ~ density(4 p - 1) on (0, 1); k ~ Bernoulli(p); k = 1", "negative"),
    ],
)
def test_impossible_models(text, words):
    with pytest.raises(ModelError, match=words):
        checked(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{COUNTS}; x = [3, 2.5, 1.5]", r"line 3: .*x\[2\] = 2.5: it must be a whole number"),
        ("p ~ Beta(2, 5); x ~ Binomial(n, p); n = 10; x = 11", "x = 11.*at most n = 10"),
        ("p ~ Dirichlet([1, 1]); x ~ Multinomial(5, p); x = [1, 2]", "sum to 5"),
        (f"{RATE}; x[i] ~ LogNormal(0, var=t) for i in 1..n; x = [2, 0]", r"x\[2\] = 0"),
        (f"{RATE}; y ~ Poisson(t); observe y < 0", "no probability"),
        (f"{NORMAL}; n = 5; mean(x) = 3; {SQUARES} = 40", "at least 45"),
        (f"{NORMAL}; n = 5; mean(x) = 3; sample_sd(x) = -1", "No data"),
        (f"{NORMAL}; n = 5; sample_var(x) = -1", "No data"),
        (f"{NORMAL}; n = 5; mean(x) = 3; sum(x) = 16", "contradicts"),
        (f"{NORMAL}; x = [1, 2]; mean(x) = 2", "contradicts the data, which give 1.5"),
        (f"{TIMES}; n = 5; mean(x) = -1", "at least 0"),
        (f"{TIMES}; n = 5; mean(x) = 3; max(x) = 2", "No data"),
        (f"{TIMES}; n = 5; sum(x) = 3; max(x) = 4", "No data"),
        (f"{TIMES}; n = 2; mean(x) = 3; prod(x) = 10", "No data"),
        (f"{COUNTS}; n = 3; mean(x) = 1.5", "whole numbers"),
        (f"{COUNTS}; n = 3; sum(x) = 4; {SQUARES} = 7", "even"),
        (f"{COINS}; n = 10; sum(x) = 11", "at most 1"),
        (f"{VECTORS}; n = 4; mean(x) = [1, 2]; sample_cov(x) = [[1, 3], [3, 1]]", "semi-definite"),
    ],
)
def test_impossible_data(text, words):
    with pytest.raises(DataError, match=words):
        checked(text)


@pytest.mark.parametrize(
    "text",
    [
        f"{TIMES}; x = [0, 2]",
        f"{NORMAL}; x = [1, 2, 2]; mean(x) = 1.67",
        f"{NORMAL}; n = 3; mean(x) = 1.67; sum(x) = 5",
        f"{NORMAL}; n = 5; mean(x) = 3; {SQUARES} = 45",
        f"{NORMAL}; n = 5; sample_sd(x) = 2",
        f"{COINS}; n = 10; sum(x) = 10",
        f"{COINS}; n = 10; mean(x) = 0.3; sample_sd(x) = 0.483",
        f"{VECTORS}; n = 4; mean(x) = [1, 2]; sample_cov(x) = [[1, 1], [1, 1]]",
        "t ~ Uniform(0, 5); x ~ Uniform(0, t); x = 7.5",
        f"{RATE}; x ~ density(t / (x + t)^2) on (0, oo); x = 1",
        "p ~ density(a (a + 1) p^(a - 1) (1 - p)) on (0, 1); k ~ Bernoulli(p); k = 1",
        f"{RATE}; x[i] ~ density(t w[i] exp(-t w[i] x[i])) on (0, oo) for i in 1..n; observe x",
    ],
)
def test_what_is_possible_passes(text):
    assert checked(text) is None


def test_large_data_name_the_position():
    counts = np.ones(100_000)
    counts[[76_542, 90_000]] = 0.5
    with pytest.raises(DataError, match=r"x\[76543\] = 0.5"):
        checked(COUNTS, x=counts)
