"""Python data as values."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sympy import Rational as R

from symbayes.errors import DataError
from symbayes.model.values import as_value, lengths


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pl.Series])
def test_short_data_are_exact_and_long_data_are_doubles(kind):
    assert as_value(kind([0.1, 2.0])) == (R(1, 10), 2)
    long = as_value(kind(list(range(3000))))
    assert isinstance(long, np.ndarray) and long.dtype == float and long[-1] == 2999


def test_numbers_of_each_kind():
    numbers = [True, np.int32(2), Fraction(1, 3), Decimal("0.25"), np.float64(0.5)]
    assert as_value(numbers) == (1, 2, R(1, 3), R(1, 4), R(1, 2))


def test_rows_may_differ_in_length():
    assert lengths(as_value([[1, 2, 3], np.array([4])])) == [2, (3, 1)]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([1, None], "Entry 2 of y is missing"),
        (np.array([[1, 2], [np.nan, 4]]), "Entry 2, 1 of y is missing"),
        (pd.Series([1, None], dtype="Int64"), "Entry 2 of y is missing"),
        (pl.Series([1, 2, None]), "Entry 3 of y is missing"),
        (np.ma.array([1, 2], mask=[0, 1]), "Entry 2 of y is missing"),
        (np.append(np.ones(3000), np.nan), "Entry 3001 of y is missing"),
        ([1.0] * 3000 + [None], "Entry 3001 of y is missing"),
        ([1, float("inf")], "not a finite number"),
        (["1"], "not a finite number"),
        ([1, [2]], "mixed"),
        ([], "empty"),
    ],
    ids=lambda argument: argument if isinstance(argument, str) else "",
)
def test_bad_data_are_refused_by_position(data, words):
    with pytest.raises(DataError, match=words):
        as_value(data, "y")
