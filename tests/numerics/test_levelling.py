"""A comparison that the working precision can't decide is decided by its form, or refused."""

import numpy as np
import pytest
import sympy as sp
from sympy import Eq, Gt, Lt, exp

from symbayes.algebra.functions import Expit, GammaCdf, Indicator, Phi
from symbayes.algebra.indexed import Element, Total
from symbayes.errors import NoAnswerError
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_values

i, k, y = sp.symbols("i k y")
AT_70 = Environment({k: sp.S(70)})
BELOW_ONE = [Phi(k), Expit(100 * k), sp.tanh(k**2), sp.erf(k), 1 - exp(-(k**2)), GammaCdf(2, k**2)]


@pytest.mark.parametrize("value", BELOW_ONE, ids=str)
def test_what_levels_off_stays_below_its_limit(value):
    assert AT_70.holds(Lt(value, 1, evaluate=False))
    assert not AT_70.holds(Eq(value, 1, evaluate=False))
    assert AT_70.precise(sp.floor(10 * value)) == 9
    in_floats = compile_values(Lt(value, 1, evaluate=False), Environment({}), [k])
    assert in_floats([1.0, 70.0]).tolist() == [1, 1]


@pytest.mark.parametrize(
    "test",
    [
        Lt(Phi(k) * Phi(k + 1), 1),
        Lt(sp.cos(exp(-(k**2))), 1, evaluate=False),
        Gt(sp.sqrt(k + exp(-(k**2))), sp.sqrt(k), evaluate=False),
        Gt(exp(-exp(k**2)), 0, evaluate=False),
    ],
    ids=str,
)
def test_a_difference_that_was_absorbed_is_not_taken_for_zero(test):
    with pytest.raises(NoAnswerError):
        AT_70.holds(test)


def test_it_may_be_taken_for_zero_where_that_makes_no_difference():
    assert AT_70.precise(5 + sp.Abs(Phi(k) * Phi(k + 1) - 1)) == 5
    with pytest.raises(NoAnswerError):
        AT_70.precise(Phi(k) * Phi(k + 1) - 1)


def test_a_true_zero_is_still_zero_beside_an_absorbed_term():
    zero = Eq(sp.log(k), sp.log(k / 10) + sp.log(10), evaluate=False)
    assert AT_70.precise(Indicator(zero) * Phi(k)) == 1
    assert AT_70.precise(Indicator(Eq(sp.sin(sp.pi * k), 0, evaluate=False))) == 1


def test_a_long_column_is_compared_as_soundly():
    rows, row = Environment({y: np.linspace(60, 80, 1000)}), Element(y, i)
    assert rows.precise(Total(Indicator(Phi(row) < 1), i, 1, 1000)) == 1000
    with pytest.raises(NoAnswerError):
        rows.precise(Total(Indicator(row * Phi(row) < row), i, 1, 1000))
