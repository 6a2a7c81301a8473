"""A frozen SciPy law's moments, entropy and draws are right, or raise an error."""

from fractions import Fraction
from math import comb, inf, nan, prod

import mpmath
import numpy as np
import pytest
from scipy import integrate, special, stats

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")
SPREAD = [[2, 1], [1, 3]]


def prior(text):
    return sb.parse(f"x ~ {text}").find("prior x").to_scipy()


def close(value):
    return pytest.approx(value, rel=1e-6, abs=0, nan_ok=True)


def rising(a, k):
    return prod(range(a, a + k))


def test_whole_shapes_do_not_overflow():
    top = [comb(100, k) * rising(2001, k) * rising(3001, 100 - k) for k in range(101)]

    def mean(function):
        return Fraction(sum(function(k) * weight for k, weight in enumerate(top)), sum(top))

    centre = mean(lambda k: k)
    kurtosis = mean(lambda k: (k - centre) ** 4) / mean(lambda k: (k - centre) ** 2) ** 2 - 3
    frozen = prior("BetaBinomial(100, 2001, 3001)")
    assert frozen.stats("k") == close(float(kurtosis))
    assert frozen.moment(4) == close(float(mean(lambda k: k**4)))


@pytest.mark.parametrize(
    ("law", "order", "moment"),
    [
        ("Beta(4, 99998)", 5, rising(4, 5) / rising(100002, 5)),
        ("Beta(0.5, 0.5)", 3, 5 / 16),
        ("Pareto(shape=4, scale=3)", 3, 108),
        ("Pareto(shape=4, scale=3)", 5, inf),
        ("InverseGamma(3.5, 2)", 4, inf),
        ("Lomax(shape=3, scale=4)", 3, inf),
        ("StudentT(7, loc=0, scale=1)", 6, 7**3),
        ("StudentT(7, loc=1, scale=1)", 7, nan),
        ("StudentT(7, loc=1, scale=1)", 8, inf),
        ("StudentT(1, loc=0, scale=1)", 1, nan),
        ("StudentT(3, loc=0, scale=1) on (-oo, 0)", 3, -inf),
        ("F(3, 8)", 4, inf),
        ("BetaPrime(2, 3, 1)", 3, inf),
        ("BetaNegativeBinomial(2, 3, 3)", 3, inf),
        ("1/2 Gamma(2, rate=1) + 1/2 Lomax(shape=3, scale=1)", 4, inf),
        ("Geometric(0.5, counts=failures) on 1..oo", 3, 26),
    ],
)
def test_moments(law, order, moment):
    assert prior(law).moment(order) == close(moment)


def test_the_shape_of_a_narrow_law_or_a_heavy_tail():
    assert prior("Gamma(100000000, rate=7)").stats("s") == close(2e-4)
    assert prior("InverseGamma(3, 2)").stats("mvsk") == close((1, 1, inf, inf))
    far = prior("Discrete({1000000000: 0.25, 1000000001: 0.75})")
    assert far.stats("vsk") == close(stats.bernoulli.stats(0.75, moments="vsk"))


def test_the_mean_of_mass_that_floats_cannot_place():
    spike = prior("Gamma(0.001, rate=1)")
    assert spike.expect() == close(0.001)


def test_draws_that_scipy_loses_are_an_error():
    for law in ("InverseGaussian(1000000, 0.000001)", "Dirichlet([0.001, 0.001, 0.001])"):
        with pytest.raises(ValueError, match=r"sampler fails|Generator"):
            prior(law).rvs(100, random_state=0)


def test_an_angle_lies_on_the_turn_about_its_mode():
    def area(function, start=-np.pi):
        weighted = lambda t: function(t) * np.exp(60 * (np.cos(t) - 1))  # noqa: E731
        return integrate.quad(weighted, start, np.pi, epsabs=0)[0] / (2 * np.pi * special.i0e(60))

    frozen = prior("VonMises(3, 60)")
    assert frozen.sf([3.1, 4]) == close([area(np.ones_like, 0.1), area(np.ones_like, 1)])
    assert (frozen.mean(), frozen.var()) == close((3, area(np.square)))
    assert frozen.pdf(3.1 - 2 * np.pi) == close(stats.vonmises.pdf(0.1, 60))
    assert frozen.rvs(200, random_state=0).min() > 2
    assert prior("VonMises(3, 100000000)").var() == close(1e-8)


def test_the_entropy_of_an_inverse_wishart():
    """Inverting a matrix of size 2 stretches volume by its determinant to the power -3."""
    inverse = stats.wishart(9, np.linalg.inv(SPREAD))
    log_determinant = float(mpmath.psi(0, 4.5) + mpmath.psi(0, 4) + mpmath.log(4 / 5))
    right = inverse.entropy() - 3 * log_determinant
    assert prior(f"InverseWishart(9, {SPREAD})").entropy() == close(right)


def test_array_laws_refuse_what_scipy_has_only_roughly():
    pair = prior(f"MvNormal([0, 0], cov={SPREAD})")
    assert pair.cdf([0, 0]) == close(1 / 4 + np.arcsin(6**-0.5) / (2 * np.pi))
    for function in (pair.logcdf, prior(f"MvStudentT(3, [0, 0], {SPREAD})").cdf):
        with pytest.raises(ValueError, match="six digits"):
            function([-20, -20])
    with pytest.raises(sb.SymbayesError, match="no accurate"):
        prior("Dirichlet([300000000000, 700000000000])")
