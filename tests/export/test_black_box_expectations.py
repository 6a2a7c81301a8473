"""`expect` of a frozen law finds a function's bands, bumps and poles, or raises an error."""

import math

import numpy as np
import pytest
from scipy import special, stats

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")


def prior(text):
    return sb.parse(f"x ~ {text}").find("prior x").to_scipy()


def close(value):
    return pytest.approx(value, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("law", "scipys", "low", "high"),
    [
        ("Beta(481, 521)", stats.beta(481, 521), 0.499, 0.501),
        ("Beta(481, 521)", stats.beta(481, 521), 0.58, 0.581),
        ("Gamma(6, rate=3)", stats.gamma(6, scale=1 / 3), 4, 4.1),
        ("Gamma(6, rate=3)", stats.gamma(6, scale=1 / 3), 15, 15.01),
        ("Cauchy(0, 1)", stats.cauchy(), 0.3, 0.3002),
        ("Normal(0, 1) on (1, 3)", stats.truncnorm(1, 3), 2, 2.001),
    ],
)
def test_a_band_has_its_probability(law, scipys, low, high):
    found = prior(law).expect(lambda z: float(low < z < high))
    assert found == close(scipys.sf(low) - scipys.sf(high))


def bump(z):
    return np.exp(-(((z - 0.3) / 0.001) ** 2) / 2) / (0.001 * math.sqrt(2 * math.pi))


def test_a_bump_alone_or_on_a_slope():
    law, height = prior("Normal(1.5, var=0.5)"), stats.norm.pdf(0.3, 1.5, math.sqrt(0.500001))
    assert law.expect(lambda z: bump(z)) == close(height)
    assert law.expect(lambda z: z + bump(z)) == close(1.5 + height)


def test_a_band_in_one_component():
    law = prior("0.5 Normal(0, 1) + 0.5 Normal(1000, 1)")
    assert law.expect(lambda z: (z > 1) & (z < 1.01)) == close(np.ptp(special.ndtr([1, 1.01])) / 2)


def dip(z):
    z -= 0.3
    return 1 - 1e6 * np.exp(-((z / 1e-7) ** 2) / 2)


@pytest.mark.parametrize(
    ("function", "area"),
    [
        (dip, 0.1 * math.sqrt(2 * math.pi)),
        (lambda z: -1e6 if 0.3 < z < 0.3000001 else 1, 0.1000001),
        (lambda z: np.where((z > 0.3) & (z < 0.3000001), -1e6, 1), 0.1000001),
        (lambda z: 1 - 1e6 * max(0, 1 - abs(z - 0.3) / 1e-7), 0.1),
    ],
)
@pytest.mark.parametrize(
    ("law", "height"),
    [
        ("Normal(0, 1)", stats.norm.pdf(0.3)),
        ("Gamma(2, rate=1) on (0, 1)", stats.gamma.pdf(0.3, 2) / stats.gamma.cdf(1, 2)),
        ("0.25 Uniform(0, 1) + 0.75 Uniform(2, 3)", 0.25),
    ],
)
def test_a_dip_between_the_points_of_the_scan_is_found_from_the_formula(
    law, height, function, area
):
    assert prior(law).expect(function) == close(1 - height * area)


def test_the_formula_is_taken_over_the_range_given():
    law, mass = prior("Normal(0, 1)"), np.ptp(special.ndtr([0, 1]))
    area = mass - stats.norm.pdf(0.3) * 0.1 * math.sqrt(2 * math.pi)
    assert law.expect(dip, lb=0, ub=1) == close(area)
    assert law.expect(dip, lb=0, ub=1, conditional=True) == close(area / mass)
    assert law.expect(dip, lb=1, ub=1) == 0


def halved_until_small(z):
    while z > 1:
        z = z / 2
    return z


@pytest.mark.parametrize("law", ["Uniform(1, 2)", "Poisson(3)"])
@pytest.mark.parametrize(
    "function",
    [halved_until_small, math.exp, lambda z: z if isinstance(z, float | np.ndarray) else 0],
)
def test_a_function_with_no_formula_is_refused(law, function):
    with pytest.raises(ValueError, match="formula can't be learnt"):
        prior(law).expect(function)


def test_any_function_is_summed_over_every_value():
    spike = 1 + 1e200 * stats.binom.pmf(900, 1000, 0.5)
    assert prior("Binomial(1000, 0.5)").expect(lambda k: 1 + 1e200 * (int(k) == 900)) == close(
        spike
    )
    odd = stats.poisson.pmf([1, 3], 3).sum() / stats.poisson.pmf([1, 2, 3], 3).sum()
    assert prior("Poisson(3)").expect(lambda k: k % 2, 0.5, 3.5, conditional=True) == close(odd)


def test_terms_that_rise_again_are_not_lost():
    spike = 1 + 1e250 * stats.poisson.pmf(190, 3)
    assert prior("Poisson(3)").expect(lambda k: 1e250 if k == 190 else 1) == close(spike)
    with pytest.raises(ValueError, match="six digits"):
        prior("Geometric(0.5, counts=failures)").expect(lambda k: 1 + 3.0 ** (k - 200))


@pytest.mark.parametrize("function", [lambda z: 1 / z**2, lambda z: 1 / z, lambda z: (z - 7) ** -2])
def test_a_pole_is_an_error_however_far_out(function):
    with pytest.raises(ValueError, match="six digits"):
        prior("Normal(7, var=0.5)").expect(function)


def test_what_is_integrable_is_no_pole():
    normal = prior("Normal(0, 1)")
    assert normal.expect(lambda z: np.log(abs(z))) == close(-(np.euler_gamma + math.log(2)) / 2)
    assert normal.expect(lambda z: max(z, 0)) == close(stats.norm.pdf(0))
    assert normal.expect(lambda z: 1) == close(1)
    assert prior("Gamma(1.5, rate=1)").expect(lambda z: 1 / z) == close(2)
    assert prior("Beta(2, 1)").expect(lambda z: np.log1p(-z)) == close(-1.5)


def test_overflow_in_a_sum_is_not_divergence():
    model = "l ~ Gamma(6, rate=3)\nk ~ Poisson(l)"
    counts = sb.parse(model).find("prior k").to_scipy()
    # The generating function is (3 / (4 - s))^6, for s below 4.
    assert counts.expect(lambda k: 3.6**k) == close(7.5**6)
    assert counts.expect(lambda k: 3.99**k) == close(300**6)
    with pytest.raises(ValueError, match="six digits"):
        counts.expect(lambda k: 5.0**k)


@pytest.mark.parametrize("law", ["Poisson(2)", "Binomial(1000, 0.9)"])
def test_a_pole_of_a_sum_is_an_error(law):
    with pytest.raises(ValueError, match="six digits"):
        prior(law).expect(lambda k: 1 / k)
