"""A formula's value on every row of its plates at once, in doubles.

It is nan wherever the values don't settle it. A condition is 1, 0 or nan.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from sympy import Basic, Symbol

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.errors import LimitError
from symbayes.model.evaluation import length_of
from symbayes.model.problem import Value

_MOST_ROWS = 50_000_000
"""A column of this many doubles takes 400 MB."""
_DECIMALS = 9
"""Doubles that agree to this many decimals tie, as 0.29 × 100 and 29 do when worked exactly."""


def _tied(column: Any) -> Any:
    return np.round(column, _DECIMALS)


def _unless_nan(column: Any, result: Any) -> Any:
    return np.where(np.isnan(column), np.nan, result)


def _relation(order: Callable[[Any, int], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: _unless_nan(left - right, order(_tied(left - right), 0))


def _all(*truths: Any) -> Any:
    return np.where(reduce(np.fmin, truths) == 0, 0, reduce(np.minimum, truths))


_OPERATIONS: Mapping[type, Callable[..., Any]] = {
    sp.Add: lambda *terms: sum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Pow: np.power,
    sp.exp: np.exp,
    sp.log: np.log,
    sp.Abs: np.abs,
    sp.floor: lambda x: np.floor(_tied(x)),
    sp.ceiling: lambda x: np.ceil(_tied(x)),
    sp.Max: lambda *each: reduce(np.maximum, each),
    sp.Min: lambda *each: reduce(np.minimum, each),
    sp.Eq: _relation(np.equal),
    sp.Ne: _relation(np.not_equal),
    sp.Gt: _relation(np.greater),
    sp.Ge: _relation(np.greater_equal),
    sp.Lt: _relation(np.less),
    sp.Le: _relation(np.less_equal),
    sp.Not: lambda truth: 1 - truth,
    sp.And: _all,
    sp.Or: lambda *truths: 1 - _all(*(1 - truth for truth in truths)),
    fn.Indicator: lambda truth: truth,
    fn.When: lambda truth, then, otherwise: _unless_nan(truth, np.where(truth, then, otherwise)),
}
_REDUCTIONS: Mapping[type, tuple[np.ufunc, float]] = {
    ix.Total: (np.add, 0),
    ix.Mean: (np.add, 0),
    ix.Product: (np.multiply, 1),
    ix.Largest: (np.maximum, -np.inf),
    ix.Smallest: (np.minimum, np.inf),
}


@dataclass(frozen=True)
class Rows:
    """`columns` has the value of each index on each of `count` rows."""

    values: Mapping[Symbol, Value]
    count: int = 1
    columns: Mapping[Basic, Any] = field(default_factory=dict)

    def within(self, plates: Sequence[ix.Plate], formula: Basic) -> "Rows":
        """The rows of the plates that bear on a formula. Of a range 1..n, the first is certain."""
        bearing = list[ix.Plate]()
        for plate in reversed(plates):
            if any(ix.uses(part, plate.index) for part in (formula, *(p.ends for p in bearing))):
                bearing.insert(0, plate)
        rows = self
        for plate in bearing:
            sizes = np.nan_to_num(rows.column(plate.size), nan=plate.lower == 1, posinf=1)
            rows = rows._expanded(plate, sizes)[0]
        return rows

    def at(self, part: Basic, value: float) -> "Rows":
        return replace(self, columns={**self.columns, part: np.full(self.count, value)})

    def column(self, formula: Basic) -> Any:
        with np.errstate(all="ignore"):
            return np.broadcast_to(_tied(self._value(formula)), self.count)

    def _expanded(self, plate: ix.Plate, sizes: Any) -> tuple["Rows", Any]:
        """Each row once for each value of the index, and which row each new one came from."""
        if (sizes := np.maximum(sizes, 0)).sum() > _MOST_ROWS:
            raise LimitError(
                f"An index would have to be tested on more than {_MOST_ROWS:,} rows.",
                "Work it out beforehand, and give it as a value or a column.",
            )
        sizes = sizes.astype(int)
        outer = np.repeat(np.arange(self.count), sizes)
        starts = self.column(plate.lower) - (np.cumsum(sizes) - sizes)
        columns = {name: column[outer] for name, column in self.columns.items()}
        columns[plate.index] = starts[outer] + np.arange(len(outer))
        return Rows(self.values, len(outer), columns), outer

    def _value(self, node: Basic) -> Any:
        if node in self.columns:
            return self.columns[node]
        if not node.args:
            return np.float64(_double(self.values.get(node, node)))
        if isinstance(node, ix.Element):
            places = [self.column(index) for index in node.indices]
            return _entries(self.values.get(node.base), places)
        if isinstance(node, ix.Reduction):
            return self._reduced(node) if type(node) in _REDUCTIONS else np.nan
        if type(node) in _OPERATIONS:
            return _OPERATIONS[type(node)](*map(self._value, node.args))
        return self._case_by_case(node) if isinstance(node, sp.Function) else np.nan

    def _reduced(self, node: ix.Reduction) -> Any:
        if self.count > 1 and not any(map(node.has, self.columns.keys() - {node.plate.index})):
            return Rows(self.values)._reduced(node)
        operation, empty = _REDUCTIONS[type(node)]
        sizes = self.column(node.plate.size)
        sizes = np.where(np.isfinite(sizes), sizes, np.nan)
        inner, outer = self._expanded(node.plate, np.nan_to_num(sizes))
        result = _unless_nan(sizes, empty)
        operation.at(result, outer, inner._value(node.body))
        return result / sizes if isinstance(node, ix.Mean) else result

    def _case_by_case(self, node: Basic) -> Any:
        arguments = np.column_stack([self.column(arg) for arg in node.args])
        cases, places = np.unique(np.nan_to_num(arguments), axis=0, return_inverse=True)
        found = np.array([_double(node.func(*map(sp.Float, case))) for case in cases])
        return _unless_nan(arguments.sum(axis=1), found[places.ravel()])


def _double(value: Value) -> float:
    if value is sp.true or value is sp.false:
        return float(bool(value))
    is_real = isinstance(value, sp.Expr) and value.is_number and value.is_extended_real
    return float(value) if is_real else math.nan


def _entries(value: Value, places: list[Any]) -> Any:
    """The entries at these places, counted from 1. Rows may differ in length."""
    found = np.full(len(places[0]), np.nan)
    if not length_of(value) or (table := _padded(value)).ndim != len(places):
        return found
    pairs = zip(places, table.shape, strict=True)
    inside = reduce(np.logical_and, ((k >= 1) & (k <= size) & (k % 1 == 0) for k, size in pairs))
    found[inside] = table[tuple(place[inside].astype(int) - 1 for place in places)]
    return found


def _padded(value: Value) -> Any:
    """A list as an array, with nan after the end of each short row."""
    if not isinstance(value, tuple) or not length_of(value[0]):
        return np.asarray(value, dtype=float)
    rows = [_padded(row) for row in value]
    table = np.full((len(rows), *np.max([row.shape for row in rows], axis=0)), np.nan)
    for slot, row in zip(table, rows, strict=True):
        slot[tuple(map(slice, row.shape))] = row
    return table
