"""A narrow peak, dip or event is found, or else there is no answer."""

import numpy as np
import pytest
import sympy as sp
from scipy import optimize
from sympy import Rational, exp, log, oo

from symbayes.algebra.functions import Indicator, Phi
from symbayes.algebra.indexed import Element, Product, Total
from symbayes.algebra.support import REALS, Interval
from symbayes.errors import NoAnswerError
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_bounds, compile_log
from symbayes.numerics.quadrature import NumericLaw, NumericPair, integral

a, b, i, t, y = sp.symbols("a b i t y")
NOTHING = Environment({})
HUNDRED = Interval(sp.S.Zero, sp.S(100))
MISS = t + 5 * log(1 + t) - Rational(617, 10)
ROOT = optimize.brentq(lambda v: v + 5 * np.log1p(v) - 61.7, 0, 100, xtol=1e-14)
SLOPE = 1 + 5 / (1 + ROOT)
pytestmark = pytest.mark.filterwarnings("error")


def normal(gap, width):
    return exp(-(gap**2) / (2 * width**2)) / (width * sp.sqrt(2 * sp.pi))


def tenth_to(power):
    return Rational(1, 10**power)


SHAPES = {
    "normal": lambda w: normal(MISS, w),
    "logistic": lambda w: exp(-MISS / w) / (1 + exp(-MISS / w)) ** 2 / w,
    "window": lambda w: Indicator(w**2 > MISS**2) / (2 * w),
    "parabola": lambda w: sp.Max(0, 1 - MISS**2 / w**2) * 3 / (4 * w),
    "steps": lambda w: (Phi((MISS + w) / w) - Phi((MISS - w) / w)) / (2 * w),
}


@pytest.mark.parametrize(("shape", "power"), [*((shape, 7) for shape in SHAPES), ("normal", 12)])
def test_a_peak_under_a_broad_term(shape, power):
    law = NumericLaw(SHAPES[shape](tenth_to(power)) + Rational(1, 100), t, HUNDRED, NOTHING)
    assert float(law.expect(t).value) == pytest.approx((ROOT + 50 * SLOPE) / (1 + SLOPE), rel=1e-8)


def test_a_dip_and_a_low_bump():
    for height in (-1, tenth_to(3)):
        found = integral(1 + height * exp(-(MISS**2) * 10**4), t, HUNDRED, NOTHING).value
        assert float(found - 100) == pytest.approx(height * np.sqrt(np.pi) / 100 / SLOPE, rel=1e-4)


def test_what_floats_cannot_tell_is_found_or_refused():
    flat, width = NumericLaw(1 + 0 * t, t, HUNDRED, NOTHING), tenth_to(20)
    found = flat.probability(sp.Abs(MISS) < width).value
    assert float(found) == pytest.approx(2e-22 / SLOPE, rel=1e-8, abs=0)
    with pytest.raises(NoAnswerError, match="too narrow"):
        flat.probability(width**2 > MISS**2)


def test_rows_that_agree_outweigh_those_that_do_not():
    rows = Product(normal(MISS - Element(y, i), tenth_to(6)) + Rational(1, 1000), i, 1, 5)
    data = Environment({y: tuple(map(sp.S, (-40, 0, 0, 25, 0)))})
    assert float(NumericLaw(rows, t, HUNDRED, data).expect(t).value) == pytest.approx(ROOT)


def test_a_peak_far_out_in_a_tail():
    kernel = normal(t, 1) * (normal(t**3 + t - 130, tenth_to(6)) + tenth_to(30))
    assert float(NumericLaw(kernel, t, REALS, NOTHING).expect(t).value) == pytest.approx(5)


def test_a_few_terms_among_a_billion():
    bump = normal(t + sp.sqrt(t) - 617 * 10**6, 2)
    span = Interval(sp.S.One, sp.S(10**9), discrete=True)
    assert float(integral(bump + tenth_to(9), t, span, NOTHING).value) == pytest.approx(
        1 + 1 / (1 + 0.5 / np.sqrt(617e6)), rel=1e-8
    )


def test_a_series_that_rises_again():
    terms = 2**-t + normal(t + sp.sqrt(t) - 10100, 2)
    found = NOTHING.precise(Total(terms, t, 0, oo))
    assert float(found) == pytest.approx(2 + 1 / 1.005, rel=1e-8)


def test_a_spot_in_a_plane():
    spot = normal(a + b - 60, tenth_to(4)) * normal(a - b - 3, tenth_to(4))
    pair = NumericPair(2 * spot + tenth_to(4), (a, HUNDRED), (b, HUNDRED), NOTHING)
    assert float(pair.expect(a).value) == pytest.approx((31.5 + 50) / 2, rel=1e-6)


def test_each_root_of_a_link_has_its_peak():
    kernel = normal((a - 50) * (a - 51) * (a - 53), tenth_to(3)) * normal(b - a, 1)
    pair = NumericPair(kernel, (a, HUNDRED), (b, HUNDRED), NOTHING)
    assert float(pair.mass) == pytest.approx(1 / 3 + 1 / 2 + 1 / 6, rel=1e-5)


def test_a_peak_under_a_term_that_falls_with_it():
    common = sp.gamma(t + 1) * exp(-t)
    peaked = common * normal(MISS, tenth_to(7)) + common * exp(-t / 10**9) / 100
    found = integral(peaked / common, t, HUNDRED, NOTHING).value
    assert float(found) == pytest.approx(1 / SLOPE + 1 - 5e-8, rel=1e-8)


def test_a_ridge_too_fine_to_follow_is_refused():
    ridge = normal(a + b - 60, tenth_to(7)) + tenth_to(2)
    with pytest.raises(NoAnswerError, match="too narrow"):
        NumericPair(ridge, (a, HUNDRED), (b, HUNDRED), NOTHING)


@pytest.mark.parametrize(
    "formula",
    [
        *(shape(tenth_to(1)) + tenth_to(2) for shape in SHAPES.values()),
        t**40 * exp(-t) / sp.gamma(t + 1),
        (2 + sp.sin(3 * t)) / (1 + (t - 40) ** 2),
        sp.tan(t) - sp.floor(t / 7),
        exp(-((t**3 - 120 * t**2 + 4800 * t - 64000) ** 2)),
    ],
    ids=str,
)
def test_bounds_hold_at_points_between_the_samples(formula):
    rng = np.random.default_rng(0)
    low, width = rng.uniform(35, 45, (300, 1)), 10 ** rng.uniform(-3, 1, (300, 1))
    found = compile_bounds(formula, NOTHING, [t], 1)((low + width * np.linspace(0, 1, 5)).ravel())
    points = low + width * rng.random((300, 200))
    logs = compile_log(formula, NOTHING, [t])(points.ravel())[0].reshape(points.shape)
    slack = 1e-6 * (1 + np.abs(logs))
    assert (logs - slack <= found.high[:, None]).all()
    assert (logs + slack >= found.low[:, None]).all()
