"""Searches for highest points and for zeros, against calculus done by hand."""

import pytest
from sympy import Abs, Rational, S, exp, log, sin, symbols

from symbayes.errors import NoAnswerError
from symbayes.numerics.environment import Environment
from symbayes.numerics.seeking import (
    Axis,
    Costly,
    NotAttainedError,
    SeveralError,
    highest,
    of_formula,
    zeros,
)

x, y = symbols("x y")
NOTHING = Environment({})
REAL, POSITIVE = Axis(x), Axis(x, 0)


def top(formula, *axes):
    return [float(each.value) for each in highest(of_formula(formula, NOTHING, axes), axes)]


def roots(formulas, *axes):
    found = zeros([of_formula(formula, NOTHING, axes) for formula in formulas], axes)
    return sorted(float(each.value) for point in found for each in point)


@pytest.mark.parametrize(
    ("formula", "axes", "expected"),
    [
        (3 * log(x) - 2 * x, [POSITIVE], [1.5]),
        (3 * log(x) - x / 10**14, [POSITIVE], [3e14]),
        (-Abs(x - Rational(7, 3)), [REAL], [7 / 3]),
        (-(x**2), [REAL], [0]),
        (x, [Axis(x, 0, 2, (True, True))], [2]),
        (exp(-(x**2)) + 2 * exp(-(10**8) * (x - 1234) ** 2), [REAL], [1234]),
        (-((x - Rational(1234567, 10)) ** 2), [Axis(x, 0, whole=True)], [123457]),
        (5 * log(y) - y * (2 + (x - 300) ** 2), [REAL, Axis(y, 0)], [300, 2.5]),
    ],
)  # fmt: skip
def test_the_highest_point_is_found(formula, axes, expected):
    assert top(formula, *axes) == pytest.approx(expected, rel=1e-12, abs=1e-14)


@pytest.mark.parametrize(
    ("formula", "axes", "error"),
    [
        (x**3 - 3 * x, [REAL], NotAttainedError),
        (-1 / x, [POSITIVE], NotAttainedError),
        (1 / (x - Rational(1, 3)) ** 2, [REAL], NotAttainedError),
        (-((x**2 - 1) ** 2), [REAL], SeveralError),
        (-Abs(x - 1) - Abs(x - 2), [REAL], SeveralError),
        (sin(x), [REAL], NoAnswerError),
        (-(x**2) - 1 / y, [REAL, Axis(y, 0)], NotAttainedError),
        (-((x - y) ** 2), [REAL, Axis(y)], NoAnswerError),
        (-((x**2 - 1) ** 2) - y**2, [REAL, Axis(y)], SeveralError),
    ],
)
def test_a_peak_that_is_local_or_shared_is_not_given(formula, axes, error):
    with pytest.raises(error):
        top(formula, *axes)


@pytest.mark.parametrize(
    ("formulas", "axes", "expected"),
    [
        ([x * exp(x) - 1], [REAL], [0.5671432904097838]),
        ([1 / (x - Rational(1, 3))], [REAL], []),
        ([(x - Rational(1, 3)) ** 2 * exp(x)], [REAL], [1 / 3]),
        ([exp(x) * (x**2 - 2 * x + 1 - S(10) ** -8)], [REAL], [0.9999, 1.0001]),
        ([x * y - 6, log(x) - log(y) - log(Rational(2, 3))], [POSITIVE, Axis(y, 0)], [2, 3]),
    ],
)
def test_every_zero_is_found_and_no_pole(formulas, axes, expected):
    assert roots(formulas, *axes) == pytest.approx(expected, rel=1e-12)


def test_a_smooth_top_at_zero_is_no_stretch_where_each_value_is_an_integral():
    landscape = Costly(lambda u: (-1 - float(log(1 + u**2 / 9)), 1e-11))
    (top,) = highest(landscape, [REAL])
    assert abs(top.value) <= top.error < 1e-3
