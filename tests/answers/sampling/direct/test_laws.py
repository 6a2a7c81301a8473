"""Draws from each kind of distribution, against SciPy or a known formula."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from sympy import Rational as R

from symbayes.algebra.indexed import Element, Plate
from symbayes.algebra.matrices import Entries, column
from symbayes.algebra.support import NATURALS, POSITIVE, REALS, Interval
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.answers.sampling.direct.laws import drawer_of
from symbayes.families.base import VALUE
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Combination, Mixture
from symbayes.families.registry import family_named
from symbayes.families.transformed import Transformed
from symbayes.families.truncated import truncated
from symbayes.families.written import Written
from symbayes.numerics.environment import Environment

COUNT = 3000
a, i, shift = sp.symbols("a i shift")


def law(name, *positional, **keywords):
    return family_named(name)(*positional, **keywords)


def cut(base, lower, upper):
    return truncated(base, Interval(sp.S(lower), sp.S(upper)))


def drawn(distribution, count=COUNT):
    with np.errstate(all="ignore"):
        return drawer_of(distribution, BatchCompiler(Environment({})))(
            np.random.default_rng(1), {}, count
        )


def assert_follows(values, cdf):
    """The Dvoretzky-Kiefer-Wolfowitz bound, which holds for point masses too."""
    points = np.quantile(values, np.linspace(0.01, 0.99, 50), method="inverted_cdf")
    below = (values[:, None] <= points).mean(axis=0)
    assert np.abs(below - cdf(points)).max() < 2.2 / np.sqrt(len(values))


def beyond(base, low):
    return lambda x: -np.expm1(base.logsf(x) - base.logsf(low))


SCALARS = [
    (law("Normal", 1, precision=4), stats.norm(1, 0.5).cdf),
    (law("Gamma", 3, scale=2), stats.gamma(3, scale=2).cdf),
    (law("ChiSquared", 5), stats.chi2(5).cdf),
    (law("InverseGamma", 3, 2), stats.invgamma(3, scale=2).cdf),
    (law("Beta", 2, 5), stats.beta(2, 5).cdf),
    (law("StudentT", 3, 1, scale2=4), stats.t(3, 1, 2).cdf),
    (law("InverseGaussian", 2, 3), stats.invgauss(2 / 3, scale=3).cdf),
    (law("Bernoulli", R(1, 3)), stats.bernoulli(1 / 3).cdf),
    (law("Binomial", 9, R(1, 3)), stats.binom(9, 1 / 3).cdf),
    (law("Poisson", 4), stats.poisson(4).cdf),
    (law("Poisson", 10**20), stats.norm(1e20, 1e10).cdf),
    (law("BetaBinomial", 9, 2, 3), stats.betabinom(9, 2, 3).cdf),
    (law("NegativeBinomial", 3, R(1, 4), counts="trials"), stats.nbinom(3, 0.25, 3).cdf),
    (law("Geometric", R(1, 4), counts="failures"), stats.geom(0.25, -1).cdf),
    (law("Weibull", shape=2, scale=3), stats.weibull_min(2, scale=3).cdf),
    (law("Laplace", 1, 2), stats.laplace(1, 2).cdf),
    (law("DiscreteUniform", 2, 6), stats.randint(2, 7).cdf),
    (law("Hypergeometric", population=20, successes=7, draws=5), stats.hypergeom(20, 7, 5).cdf),
    (law("GeneralizedInverseGaussian", 1, 2, 2), stats.geninvgauss(1, 2).cdf),
    (law("Categorical", column([R(1, 4), R(3, 4)])), stats.bernoulli(0.75, 1).cdf),
    (cut(law("Normal", 0, 1), 40, sp.oo), beyond(stats.norm, 40)),
    (cut(law("Normal", 0, 1), -51, -50), stats.truncnorm(-51, -50).cdf),
    (cut(law("Gamma", 2, rate=1), 1, sp.oo), beyond(stats.gamma(2), 1)),
    (cut(law("Gamma", 2, rate=1), 2000, sp.oo), lambda x: 1 - (1 + x) / 2001 * np.exp(2000 - x)),
    (cut(law("Poisson", 2), 30, sp.oo), beyond(stats.poisson(2), 29)),
    (Discrete([1, 5], [1, 3]), lambda x: np.where(x < 5, 0.25, 1)),
    (
        Mixture([Discrete([0]), law("Normal", 2, 1)], [1, 3]),
        lambda x: (x >= 0) / 4 + 0.75 * stats.norm(2).cdf(x),
    ),
    (
        Combination([law("Exponential", rate=1), law("Exponential", rate=2)], [2, -1]),
        lambda x: np.expm1(-x) ** 2,
    ),
    (
        Transformed(law("Normal", 0, 1), sp.exp(VALUE), sp.log(VALUE), POSITIVE, True),
        stats.lognorm(1).cdf,
    ),
]


@pytest.mark.parametrize(("distribution", "cdf"), SCALARS, ids=lambda x: type(x).__name__)
def test_a_scalar_law(distribution, cdf):
    assert_follows(drawn(distribution), cdf)


@pytest.mark.parametrize(
    ("kernel", "support", "standard", "cdf"),
    [
        (sp.exp(-((1000 * (VALUE - a)) ** 2) / 2), REALS, lambda x, a: 1000 * (x - a), stats.norm),
        (1 / (1 + (VALUE - a) ** 2), REALS, lambda x, a: x - a, stats.cauchy),
        (sp.exp(-a * VALUE) / sp.sqrt(VALUE), POSITIVE, lambda x, a: x * a, stats.gamma(0.5)),
        (VALUE, Interval(sp.S.Zero, a), lambda x, a: x / a, stats.beta(2, 1)),
        (a * 3**VALUE / sp.factorial(VALUE), NATURALS, lambda x, a: x, stats.poisson(3)),
    ],
)
def test_a_kernel_that_varies_with_the_draw_and_over_a_plate(kernel, support, standard, cdf):
    rng, offsets = np.random.default_rng(2), np.array([0.0, 50, 700])
    env = Environment({shift: (sp.S(-1), *map(sp.S, offsets))})
    varying = Written(kernel, support, False).substituted({a: a + Element(shift, i)})
    compiler = BatchCompiler(env, (a,), (Plate(i, sp.S(2), sp.S(4)),))
    given = rng.uniform(1, 9, 500)
    with np.errstate(all="ignore"):
        values = drawer_of(varying, compiler)(rng, {a: given}, len(given))
    assert_follows(standard(values, given[:, None] + offsets).ravel(), cdf.cdf)


SPREAD = np.array([[2.0, 1], [1, 3]])
MATRIX, VECTOR = Entries(sp.Tuple(2, 1), sp.Tuple(1, 3)), column([sp.S(1), sp.S(3)])
WAY = np.array([1.0, -2])
ALONG, INVERSE = WAY @ SPREAD @ WAY, WAY @ np.linalg.solve(SPREAD, WAY)


@pytest.mark.parametrize(
    ("distribution", "along"),
    [
        (law("MvNormal", VECTOR, cov=MATRIX), stats.norm(-5, ALONG**0.5)),
        (law("MvNormal", VECTOR, precision=MATRIX), stats.norm(-5, INVERSE**0.5)),
        (law("MvStudentT", 3, VECTOR, MATRIX), stats.t(3, -5, ALONG**0.5)),
        (law("Wishart", 4, MATRIX), stats.chi2(4, scale=ALONG)),
        (law("InverseWishart", 4, MATRIX), stats.invgamma(1.5, scale=ALONG / 2)),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_projection_of_a_vector_or_matrix(distribution, along):
    projected = drawn(distribution) @ WAY
    assert_follows(projected @ WAY if projected.ndim == 2 else projected, along.cdf)


@pytest.mark.parametrize(
    ("distribution", "first", "total"),
    [
        (law("Dirichlet", VECTOR), stats.beta(1, 3), 1),
        (law("Multinomial", 9, column([R(1, 4), R(3, 4)])), stats.binom(9, 0.25), 9),
        (law("DirichletMultinomial", 9, VECTOR), stats.betabinom(9, 1, 3), 9),
    ],
    ids=lambda x: type(x).__name__,
)
def test_shares_and_counts(distribution, first, total):
    values = drawn(distribution)
    assert_follows(values[:, 0], first.cdf)
    assert values.sum(axis=1) == pytest.approx(total)


def test_tiny_shapes_stay_inside_the_support():
    assert (drawn(law("Gamma", R(1, 1000), rate=1)) > 0).all()
    assert drawn(law("Dirichlet", column([R(1, 1000)] * 2))).sum(axis=1) == pytest.approx(1)


def test_an_impossible_parameter_gives_undefined_draws():
    assert np.isnan(drawn(law("Poisson", -1))).all()
