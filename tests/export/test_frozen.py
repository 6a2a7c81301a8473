import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

import symbayes as sb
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


def test_the_point_where_two_pieces_meet_is_counted_once():
    model = "t ~ Pareto(shape=2, scale=3)\nx ~ Uniform(0, t)\nx = 6.431\nz ~ Uniform(0, t)"
    # The posterior is Pareto(3, 6.431), so the density of z is E(1/t) up to there, and then falls.
    found = sb.parse(model).find("z").to_scipy().pdf([6.43, 6.431, 2 * 6.431])
    assert found == pytest.approx(0.75 / 6.431 * np.array([1, 1, 1 / 16]))
    steps = to_scipy(*law("1/2 Uniform(0.1, 0.3) + 1/2 Uniform(0.3, 0.4)"))
    assert steps.pdf([0.1, 0.3, 0.4]) == pytest.approx([2.5, 5, 5])


def test_a_quantile_of_counts_is_found_where_scipy_has_nan_between_them():
    urn, reference = (
        "Hypergeometric(population=12, successes=5, draws=6)",
        stats.hypergeom(12, 5, 6),
    )
    mixture = to_scipy(*law(f"1/2 Discrete({{0: 1}}) + 1/2 {urn}"))
    assert mixture.ppf([0.4, 0.7, 0.9]).tolist() == [0, *reference.ppf([0.4, 0.8])]
    assert to_scipy(*law(f"{urn} on 2..4")).ppf([0.3, 0.5, 0.9]).tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("text", "mean", "variance"),
    [
        ("Pareto(shape=2.1, scale=1) on (2, oo)", *stats.pareto.stats(2.1, scale=2)),
        ("StudentT(3, 0, scale=1) on (-oo, 0)", -(12**0.5) / np.pi, 3 - 12 / np.pi**2),
        ("(1/2 Cauchy(0, 1) + 1/2 Normal(0, 1)) on (-oo, 0)", -np.inf, np.inf),
        # The whole law has mean 4, second moment 100, and 35/143 of its mass at 0.
        ("BetaNegativeBinomial(2, 2.5, 3) on 1..oo", 143 / 27, 3575 / 27 - (143 / 27) ** 2),
        ("Geometric(0.5, counts=failures) on 100..oo", 101, 2),
        ("Binomial(4, 0.5) on 1..3", 2, 4 / 7),
    ],
)
def test_the_moments_of_a_truncation_however_heavy_its_tail(text, mean, variance):
    assert to_scipy(*law(text)).stats() == pytest.approx((mean, variance), rel=1e-9)


def test_a_truncation_has_a_frozen_distributions_methods():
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
