import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

from symbayes.errors import DataError, UnsupportedError
from symbayes.export import to_scipy
from symbayes.families.base import VALUE
from symbayes.notation import read_problem
from symbayes.numerics.density import density_at
from symbayes.numerics.environment import Environment

SPREAD = "[[2, 1], [1, 3]]"
FAMILIES = {
    1: """Bernoulli(0.3); BetaBinomial(7, 2, 3); BetaNegativeBinomial(2, 5, 3); Binomial(7, 0.3);
    Categorical([0.2, 0.8]); Discrete({1: 0.3, 2.5: 0.7}); DiscreteUniform(1, 4); Poisson(2);
    Geometric(0.3, counts=trials); Geometric(0.3, counts=failures)""",
    3: """NegativeBinomial(2, 0.3, counts=trials); NegativeBinomial(2.5, 0.3, counts=failures);
    Hypergeometric(population=12, successes=5, draws=6); Poisson(2) on 1..5""",
    0.75: """Beta(2, 3); BetaPrime(2, 3, 4); Cauchy(1, 2); ChiSquared(3); Exponential(rate=2);
    Gamma(2, rate=3); GeneralizedInverseGaussian(2, 3, 4); HalfCauchy(2); HalfNormal(2);
    InverseGamma(2, 3); InverseGaussian(2, 3); Laplace(1, 2); LogNormal(1, var=2); Logistic(1, 2);
    Lomax(shape=2, scale=3); Normal(1, precision=3); Pareto(shape=2, scale=0.5); Rayleigh(2);
    ScaledInvChiSquared(3, 2); StudentT(3, 1, scale2=2); Uniform(0.5, 3); VonMises(1, 2);
    Weibull(shape=2, scale=3); Normal(1, sd=2) on (0, oo); Gamma(2, rate=3) on (0.5, 2)""",
    (0.25, 0.75): f"""Dirichlet([2, 3]); MvNormal([1, 2], precision={SPREAD});
    MvStudentT(3, [1, 2], {SPREAD})""",
    (1, 3): "Multinomial(4, [0.2, 0.8]); DirichletMultinomial(4, [2, 3])",
    ((3, 1), (1, 2)): f"Wishart(4, {SPREAD}); InverseWishart(4, {SPREAD})",
}
POINTS = [(text.strip(), point) for point, texts in FAMILIES.items() for text in texts.split(";")]


def law(text):
    problem = read_problem(f"x ~ {text}")
    return problem.laws[0].distribution, Environment.of(problem)


def exact(point):
    return tuple(map(exact, point)) if isinstance(point, tuple) else sp.Rational(point)


@pytest.mark.parametrize(("text", "point"), POINTS)
def test_scipy_has_the_same_density(text, point):
    own, env = law(text)
    frozen = to_scipy(own, env)
    found = (frozen.pmf if own.support.discrete else frozen.pdf)(np.array(point))
    right = density_at(own, VALUE, env.with_values({VALUE: exact(point)}))
    assert right > 0
    assert found == pytest.approx(float(right), rel=1e-11)


def test_a_mixture_has_a_frozen_distributions_methods():
    frozen = to_scipy(*law("1/4 Normal(0, 1) + 3/4 Gamma(2, rate=1)"))
    assert frozen.cdf(1) == pytest.approx(stats.norm.cdf(1) / 4 + 0.75 * stats.gamma.cdf(1, 2))
    assert (frozen.mean(), frozen.var()) == pytest.approx((1.5, 2.5))
    assert frozen.cdf(frozen.ppf([0.01, 0.6])) == pytest.approx([0.01, 0.6])
    assert frozen.sf(frozen.interval(0.9)[1]) == pytest.approx(0.05)
    assert frozen.rvs(4000, random_state=0).mean() == pytest.approx(1.5, abs=0.1)
    counts = to_scipy(*law("1/2 Poisson(1) + 1/2 Poisson(9)"))
    assert (counts.mean(), counts.ppf(0.3)) == (5, 1)


def test_a_truncation_has_them_too():
    frozen = to_scipy(*law("Gamma(2, rate=1) on (50, oo)"))
    mean = integrate.quad(lambda x: x**2 * np.exp(50 - x) / 51, 50, 120)[0]
    assert frozen.mean() == pytest.approx(mean, rel=1e-9)
    assert frozen.sf(frozen.median()) == pytest.approx(0.5)
    assert frozen.rvs(100, random_state=0).min() > 50
    assert to_scipy(*law("Cauchy(0, 1) on (0, oo)")).mean() == np.inf
    assert to_scipy(*law("Poisson(2) on 1..oo")).mean() == pytest.approx(2 / -np.expm1(-2))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("Beta(a, 2)", DataError, "needs a value for a"),
        ("density(3 x^2 / 2) on (-1, 1)", UnsupportedError, "SciPy has no"),
        ("1/2 Discrete({0: 1}) + 1/2 Normal(0, 1)", UnsupportedError, "point masses"),
    ],
)
def test_refusals(text, error, message):
    with pytest.raises(error, match=message):
        to_scipy(*law(text))
