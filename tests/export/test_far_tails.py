"""A frozen SciPy law is right in its far tails and its expectations, or raises an error."""

import pickle

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")


def prior(text):
    return sb.parse(f"x ~ {text}").find("prior x").to_scipy()


def close(value):
    return pytest.approx(value, rel=1e-6, abs=0)


def test_a_tail_that_scipy_takes_as_one_less_the_rest():
    masses = stats.betabinom.pmf(range(51), 50, 3, 999)
    counts = prior("BetaBinomial(50, 3, 999)")
    assert counts.sf([1, 20]) == close([masses[2:].sum(), masses[21:].sum()])
    assert counts.logcdf(20) == close(-masses[21:].sum())
    assert counts.isf(1.001 * masses[21:].sum()) == 20
    assert prior("BetaBinomial(50, 3, 999) on 1..50").sf(20) == close(
        masses[21:].sum() / masses[1:].sum()
    )


def test_the_log_of_a_tail_that_underflows():
    right = mpmath.log(mpmath.gammainc(3.5, 2000, regularized=True))
    assert prior("Gamma(3.5, rate=2)").logsf(1000) == close(float(right))
    assert prior("Beta(600, 1)").logcdf(0.01) == close(600 * np.log(0.01))


def test_a_series_that_scipy_stops_too_soon():
    right = special.softmax(stats.poisson.logpmf(range(1980000, 2030000), 2e6))[29841:].sum()
    assert prior("Poisson(2000000)").sf(2009840) == close(right)


def test_a_log_density_that_scipy_loses_is_an_error():
    assert prior("Laplace(0, 1)").logpdf([-600, np.inf]) == close([-600 - np.log(2), -np.inf])
    for law, point in (("Laplace(0, 1)", 800), ("StudentT(3, loc=0, scale=1)", 1e200)):
        with pytest.raises(ValueError, match="six digits"):
            prior(law).logpdf(point)


def test_far_quantiles():
    assert prior("HalfNormal(1)").ppf(1e-30) == close(1e-30 * (np.pi / 2) ** 0.5)
    assert prior("BetaPrime(1, 2)").isf(1e-40) == close(1e20)
    assert prior("Geometric(0.5, counts=failures)").isf(1.5 * 0.5**101) == 100


@pytest.mark.parametrize(
    ("law", "mean", "variance"),
    [
        ("Normal(1000, sd=0.01)", 1000, 1e-4),
        ("Gamma(0.01, rate=1)", 0.01, 0.01),
        ("StudentT(3, loc=5, scale=1)", 5, 3),
        ("Poisson(100000)", 1e5, 1e5),
        ("0.5 Normal(10, sd=0.01) + 0.5 Normal(1010, sd=0.01)", 510, 250000.0001),
    ],
)
def test_an_expectation_finds_the_mass(law, mean, variance):
    frozen = prior(law)
    assert (frozen.expect(), frozen.expect(lambda x: (x - mean) ** 2)) == close((mean, variance))


def test_an_expectation_between_bounds():
    assert prior("Exponential(rate=2)").expect(lb=30, conditional=True) == close(30.5)
    assert prior("Binomial(4, 0.5)").expect(lb=3) == close(1)


def test_a_mean_that_does_not_exist_or_lies_beyond_floats_is_an_error():
    with pytest.raises(ValueError, match="six digits"):
        prior("HalfCauchy(1)").expect()
    with pytest.raises(ValueError, match="six digits"):
        prior("Pareto(shape=2.01, scale=1) on (2, oo)").var()


def test_a_plain_family_keeps_its_name_and_can_be_pickled():
    frozen = pickle.loads(pickle.dumps(prior("Beta(2, 3)")))
    assert (frozen.dist.name, frozen.args, frozen.mean()) == ("beta", (2, 3), 0.4)
