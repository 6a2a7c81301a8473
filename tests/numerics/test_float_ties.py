"""Comparisons and steps in floats, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

from symbayes.algebra.functions import Expit, Indicator, When, choose
from symbayes.algebra.indexed import Element, Largest, Mean, Plate, Product, Total
from symbayes.algebra.matrices import Array, Entries
from symbayes.algebra.support import NATURALS
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_values
from symbayes.numerics.quadrature import NumericLaw

i, j, k, s, t, x = sp.symbols("i j k s t x")
TENTH = sp.Rational(1, 10)
THREE = Plate(i, sp.S.One, sp.S(3))
NOTHING = Environment({})


def at(expr, doubting=False, **values):
    """j, k and x are discrete; s and t are continuous."""
    names = [*map(sp.Symbol, values)]
    function = compile_values(expr, NOTHING, names, discrete=[j, k, x], doubting=doubting)
    return function(*values.values()).tolist()


@pytest.mark.parametrize(
    "expr",
    [
        k / 10 <= 3 * TENTH,
        k / 10 > 3 * TENTH,
        sp.Eq(k / 10 - 7 * TENTH, 0),
        sp.Ne(k / 49, 1),
        sp.Abs(k / 10 - 3 * TENTH) <= TENTH,
        (k / 10 - 3 * TENTH) ** 2 <= TENTH**2,
        k / (k + 7) >= 3 * TENTH,
        sp.sqrt(k / 100) < 7 * TENTH,
        sp.Max(k / 10, TENTH) <= 6 * TENTH,
        When(k > 2, k / 10, 1) <= 3 * TENTH,
        sp.floor(k / 49),
        sp.ceiling(k / 10 - 3 * TENTH),
        sp.sign(k / 10 - 3 * TENTH),
        sp.Eq(sp.frac(k / 49), 0),
        sp.Mod(k / 10, 3 * TENTH) < TENTH,
    ],
    ids=str,
)
@pytest.mark.parametrize("doubting", [False, True])
def test_a_formula_in_a_count_keeps_its_boundary(expr, doubting):
    counts = [*range(13), 48, 49, 50, 98, 124]
    exact = [expr.subs(k, count) for count in counts]
    expected = [
        float(Indicator(each) if isinstance(each, sp.logic.boolalg.BooleanAtom) else each)
        for each in exact
    ]
    assert at(expr, doubting, k=counts) == expected


def test_values_that_come_from_logs_keep_their_boundary():
    assert at(sp.log(k) / sp.log(5) <= 3, k=[124, 125, 126]) == [1, 1, 0]
    counts = np.arange(2, 60)
    assert all(at(sp.Eq(choose(k, 2), j), k=counts, j=counts * (counts - 1) / 2))
    rows = np.random.default_rng(0).integers(1, 9, (50, 3))
    assert all(at(sp.Eq(Product(Element(x, i), *THREE), j), x=rows, j=rows.prod(axis=1)))


def test_decimal_values_add_up_exactly():
    rows = np.indices((8, 8, 8)).reshape(3, -1).T
    expected = [float(Fraction(int(row.sum()), 30) <= Fraction(3, 10)) for row in rows]
    assert at(Mean(Element(x, i), *THREE) <= 3 * TENTH, x=rows / 10) == expected


def test_a_range_may_end_at_a_quotient():
    assert at(Total(i, i, 1, k / 49), k=[48, 49, 98]) == [0, 1, 3]


def test_numbers_that_differ_are_not_taken_as_tied():
    assert at(k + j <= 10**15, k=[1e15, 1e15], j=[0, 1]) == [1, 0]
    assert at(k / 10 <= 10**13, k=[1e14, 1e14 + 1]) == [1, 0]
    assert at((k - 10**12) ** 2 <= 25 * TENTH, k=[1e12 + 1, 1e12 + 2]) == [1, 0]
    assert at(k * TENTH**300 > 0, k=[0, 1]) == [0, 1]
    assert at(k * (1 - t) > 0, k=[1, 0], t=[1 - 2.0**-53, 0.5]) == [1, 0]
    assert at(3 * t > 3, t=[1 + 2.0**-52]) == [1]


def test_a_tie_counts_where_the_continuous_part_has_no_say():
    assert at(sp.Max(k / 10, t) <= 3 * TENTH, k=[3, 3], t=[0.1, 0.4]) == [1, 0]
    assert at(k / 10 + j * t <= 3 * TENTH, k=[3, 3], j=[0, 1], t=[0.1, 0.1]) == [1, 0]


@pytest.mark.parametrize(
    ("condition", "values", "in_doubt"),
    [
        (Expit(s) ** 2 > Expit(t), {"s": [60], "t": [50]}, True),
        (t * Expit(t + 1) > t * Expit(t), {"t": [50]}, True),
        (2 * sp.exp(s) > sp.exp(t), {"s": [900], "t": [800]}, True),
        (s * t > 0, {"s": [1e-200], "t": [1e-200]}, True),
        (s + t > 1, {"s": [1.0], "t": [1e-30]}, True),
        (1 - 2**-k < 1, {"k": [80]}, True),
        (k * sp.exp(-k) > 0, {"k": [800]}, True),
        (Expit(s) > Expit(t), {"s": [6], "t": [5]}, False),
        (sp.Max(s, t) > t, {"s": [0.1], "t": [0.7]}, False),
        (sp.Abs(t) + t > 0, {"t": [-0.7]}, False),
        (k * t > 0, {"k": [0], "t": [0.7]}, False),
        (Largest(Element(t, i) / 3, *THREE) > Element(t, 1) / 3, {"t": [[0.7, 0.1, 0.2]]}, False),
    ],
    ids=str,
)
def test_only_ties_that_rounding_made_are_in_doubt(condition, values, in_doubt):
    assert (at(condition, True, **values) != at(condition, **values)) == in_doubt


def test_whole_vectors_and_matrices_are_compared():
    vector, square = Entries(sp.Tuple(1), sp.Tuple(2)), Entries(sp.Tuple(1, 2), sp.Tuple(3, 4))
    assert at(sp.Ne(Array(x, 2), vector, evaluate=False), x=[[1, 2], [1, 3], [2, 1]]) == [0, 1, 1]
    matrices = [[[1, 2], [3, 4]], [[1, 3], [2, 4]]]
    assert at(sp.Eq(Array(x, 2, 2), square, evaluate=False), x=matrices) == [1, 0]


def test_a_sum_keeps_the_terms_on_a_boundary_and_those_that_floats_lose():
    law = NumericLaw(sp.Rational(99, 100) ** k, k, NATURALS, NOTHING)
    assert float(law.probability(k / 10 <= 3 * TENTH).value) == pytest.approx(1 - 0.99**4)
    below = sp.Lt(Expit(k), 1 - sp.exp(-60), evaluate=False)
    assert float(law.probability(below).value) == pytest.approx(1 - 0.99**60)
