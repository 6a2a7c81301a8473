import math

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sympy import Rational as R
from sympy import besselk, binomial, sqrt

from symbayes.algebra import functions as fn
from symbayes.errors import LimitError
from symbayes.numerics.environment import Environment

precise = Environment({}).precise
mp = mpmath.MPContext()
mp.dps = 60

shapes = st.integers(-20, 90).map(lambda power: R(f"{10 ** (power / 10):.3g}"))
levels = st.sampled_from([R(1, 10**42), R(1, 10**6), R(1, 40), R(1, 2), R(7, 10), R(999, 1000)])
quickly = settings(max_examples=8, derandomize=True, deadline=None, database=None)


def agrees(found, expected, digits=27):
    return abs(mp.mpf(found) - expected) <= abs(expected) / mp.mpf(10) ** digits


@quickly
@given(shapes, shapes, levels)
def test_beta_agrees_with_scipy(a, b, level):
    x = special.betaincinv(float(a), float(b), float(level))
    if 1e-250 < x < 1 - 1e-6:
        expected = special.betainc(float(a), float(b), x)
        assert agrees(precise(fn.BetaCdf(a, b, R(x)), 12), expected, 7)
        assert agrees(precise(fn.BetaQuantile(a, b, R(expected)), 12), x, 7)


@quickly
@given(shapes.filter(lambda a: a < 1e5), levels)
def test_gamma_agrees_with_scipy(a, level):
    x = special.gammaincinv(float(a), float(level))
    if x > 1e-250:
        assert agrees(precise(fn.GammaQuantile(a, level), 12), x, 9)
        assert agrees(precise(fn.GammaCdf(a, R(x)), 12), special.gammainc(float(a), x), 9)
        assert agrees(precise(fn.GammaTail(a, R(x)), 12), special.gammaincc(float(a), x), 9)


@quickly
@given(shapes.filter(lambda df: df > 0.5), levels.filter(lambda level: level != R(1, 2)))
def test_student_agrees_with_scipy(df, level):
    t = precise(fn.StudentQuantile(df, level), 15)
    assert agrees(special.stdtr(float(df), float(t)), mp.mpf(level), 9)
    assert agrees(precise(fn.StudentCdf(df, R(float(t))), 15), mp.mpf(level), 9)


def test_a_billion_trials_against_quadrature():
    a, b, x = 446_000_001, 554_000_001, mp.mpf("0.44599")
    constant = mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b)
    cuts = [x - mp.mpf(k) / 20_000 for k in range(6, -1, -1)]
    area = mp.quad(lambda p: mp.exp((a - 1) * mp.ln(p) + (b - 1) * mp.ln(1 - p) + constant), cuts)
    assert agrees(precise(fn.BetaCdf(a, b, R("0.44599"))), area)
    cuts = [a + 30_000 + 60_000 * k for k in range(7)]
    area = mp.quad(lambda t: mp.exp((a - 1) * mp.ln(t) - t - mp.loggamma(a)), cuts)
    assert agrees(precise(fn.GammaTail(a, cuts[0])), area)


def test_the_centre_of_huge_shapes():
    assert agrees(precise(fn.BetaCdf(10**30, 10**30, R(1, 2))), 0.5)
    assert agrees(precise(fn.BetaQuantile(10**15, 10**15, R(1, 2))), 0.5)
    # Ramanujan: P(n, n) = 1/2 + 1/(3 √(2πn)) + O(n^(-3/2)).
    assert agrees(precise(fn.GammaCdf(10**20, 10**20)), 0.5 + 1 / (3 * mp.sqrt(2e20 * mp.pi)))


@pytest.mark.parametrize("order", [0, R(-7, 3), 60])
@pytest.mark.parametrize("x", [R(1, 10**6), 5, 190, 300, 10**80])
def test_bessel_k_agrees_with_mpmath(order, x):
    assert agrees(precise(besselk(order, x)), mp.besselk(mp.convert(order), mp.convert(x)))


def test_bessel_k_near_zero_to_many_digits():
    # K₂(x) = 2/x² - 1/2 + O(x² log x).
    found = precise(besselk(2, R(1, 10**40)), 160)
    assert abs(found - 2 * 10**80 + 0.5) < 1e-70


def test_bessel_k_of_a_large_order_keeps_its_recurrence():
    below, middle, above = (precise(besselk(order, 5000)) for order in (4999, 5000, 5001))
    assert agrees(above, below + 2 * middle)


def test_far_tails_against_closed_forms():
    tiny, level = R(1, 10**400), mp.mpf(10) ** -400
    assert agrees(precise(fn.BetaQuantile(5, 1, tiny)), mp.mpf(10) ** -80)
    assert agrees(precise(1 - fn.BetaCdf(1, 400, R(9, 10))), level)
    assert agrees(precise(fn.GammaQuantile(1, 1 - tiny)), -mp.ln(level))
    assert agrees(precise(1 - fn.GammaCdf(2, 1000)), 1001 * mp.exp(-1000))
    assert agrees(precise(fn.StudentQuantile(1, tiny)), -1 / (mp.pi * level))
    assert agrees(mp.ncdf(precise(fn.PhiInverse(tiny))), level, 25)
    assert agrees(precise(fn.GammaQuantile(R(1, 1000), R(1, 2))), 5.2442064082779784e-302, 11)


def test_ends_and_impossible_parameters():
    assert [precise(fn.BetaCdf(2, 3, x)) for x in (-1, 0, 1, 2)] == [0, 0, 1, 1]
    assert [precise(fn.BetaCdf(*shapes, R(1, 2))) for shapes in ((0, 3), (3, 0))] == [1, 0]
    assert precise(fn.GammaQuantile(2, 1)) == math.inf
    assert math.isnan(precise(fn.BetaCdf(-1, 3, R(1, 2))))
    assert math.isnan(precise(fn.GammaQuantile(2, 2)))


def test_work_is_bounded(monkeypatch):
    monkeypatch.setattr("symbayes.numerics.precise.incomplete.MOST_FRACTION_STEPS", 10)
    with pytest.raises(LimitError):
        precise(fn.BetaCdf(3000, 4000, R(3, 7)))


@pytest.mark.parametrize("digits", [30, 160])
@pytest.mark.parametrize("shapes", [(R(7, 2), sqrt(2)), (sqrt(7), R(3, 2))])
def test_exact_and_rounded_arguments_mix(shapes, digits):
    a, b = map(float, shapes)
    for found, expected in [
        (fn.BetaCdf(*shapes, R(1, 3)), special.betainc(a, b, 1 / 3)),
        (fn.GammaCdf(*shapes), special.gammainc(a, b)),
        (besselk(*shapes, evaluate=False), special.kv(a, b)),
        (binomial(*shapes, evaluate=False), special.binom(a, b)),
    ]:
        assert agrees(Environment({}).quick(found, digits), expected, 12)


@pytest.mark.parametrize("t", [2, 6])
def test_a_t_with_endless_freedom_has_a_normal_tail_to_many_digits(t):
    assert abs(mp.mpf(precise(fn.StudentCdf(R(10) ** 200, -t), 55)._mpf_) / mp.ncdf(-t) - 1) < 1e-54
