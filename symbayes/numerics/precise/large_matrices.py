"""Matrices too large to leave NumPy.

A design matrix or a response stays a block as it was given. Residuals and fitted values are
combinations of blocks with small, precise coefficients, so that any product of two of them comes
from the blocks' cross-products. Those are worked out once, to about 21 digits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from symbayes.numerics.precise.arithmetic import Number, decimal_context
from symbayes.numerics.precise.columns import centred
from symbayes.numerics.precise.linear import MOST_DENSE_ENTRIES, Dense, Linear, identity
from symbayes.numerics.precise.store import Same

_WIDEST_BLOCK = 120
_CHUNK = 2048
_HIGH_BITS = 20
"""Products of two such numbers add up exactly in a float, over a chunk of rows."""
_CROSS_NOISE = 1e-20
_FLOAT_NOISE = 1e-14
_CROSS_DIGITS = 80


class Centring(NamedTuple):
    """Each column is centre + unit (value - shift), and `reach` bounds |value - shift|."""

    values: Any
    shifts: Any
    reach: Any
    centres: list[Decimal]
    units: list[Decimal]


class Block:
    """A two-dimensional array of floats."""

    def __init__(self, values: Any) -> None:
        self.values = values
        self.crossed: dict[Block, Dense] = {}

    @cached_property
    def about_centre(self) -> Centring:
        values = self.values
        if values.shape[1] == 1 and np.isfinite(values).all():
            centre, unit, offsets, _ = centred(values[:, 0])
            centres, units = ([Decimal(x.numerator) / x.denominator] for x in (centre, unit))
            return Centring(offsets[:, None], np.zeros(1), np.abs(offsets).max(), centres, units)
        low, high = values.min(axis=0), values.max(axis=0)
        # Within a factor of two of the shift, subtraction is exact.
        far = (high > 0) & (high <= 2 * low) | (low < 0) & (2 * high <= low)
        shifts = np.where(far, low, 0.0)
        reach = np.maximum(high - shifts, shifts - low)
        return Centring(values, shifts, reach, [*map(Decimal, shifts)], [Decimal(1)] * len(shifts))

    def pieces(self) -> Iterator[tuple[Any, Any]]:
        """Chunks of shifted rows with a column of ones, as short leading parts and the rest."""
        values, shifts, reach, _, _ = self.about_centre
        lever = np.ldexp(1.5, np.frexp(np.append(reach, 1))[1] + 52 - _HIGH_BITS)
        for start in range(0, len(values), _CHUNK):
            rows = values[start : start + _CHUNK]
            low = np.empty((len(rows), rows.shape[1] + 1))
            np.subtract(rows, shifts, out=low[:, :-1])
            low[:, -1] = 1
            high = low + lever
            high -= lever
            low -= high
            yield high, low

    def cross(self, other: "Block") -> Dense:
        """This block, transposed, times the other."""
        if self in other.crossed:
            return other.crossed[self].transposed
        if other not in self.crossed:
            with localcontext(decimal_context(_CROSS_DIGITS)), np.errstate(all="ignore"):
                self.crossed[other] = Dense(self._uncentred(other), _CROSS_NOISE)
        return self.crossed[other]

    def _centred_cross(self, other: "Block") -> list[list[Decimal]]:
        total, small = np.zeros((2, self.values.shape[1] + 1, other.values.shape[1] + 1))
        others = other.pieces()
        for high, low in self.pieces():
            if other is self:
                exact, mixed = high.T @ high, (high + low / 2).T @ low
                small += mixed + mixed.T
            else:
                other_high, other_low = next(others)
                exact = high.T @ other_high
                small += high.T @ other_low + low.T @ (other_high + other_low)
            # Knuth's two-sum keeps what the addition rounds away.
            before, total = total, total + exact
            taken = total - before
            small += (before - (total - taken)) + (exact - taken)
        pairs = zip(total.tolist(), small.tolist(), strict=True)
        return [[Decimal(a) + Decimal(b) for a, b in zip(*rows, strict=True)] for rows in pairs]

    def _uncentred(self, other: "Block") -> list[list[Decimal]]:
        sums = self._centred_cross(other)
        right = list(zip(other.about_centre.centres, other.about_centre.units, strict=True))
        rows = [[c * row[-1] + u * row[k] for k, (c, u) in enumerate(right)] for row in sums]
        left = zip(rows, self.about_centre.centres, self.about_centre.units, strict=False)
        return [[c * a + u * b for a, b in zip(rows[-1], row, strict=True)] for row, c, u in left]


@dataclass(frozen=True)
class Tall:
    """Σ block × coefficients, or its transpose. Coefficients of None are the identity."""

    terms: tuple[tuple[Block, Dense | None], ...]
    flipped: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        block, coefficients = self.terms[0]
        rows, columns = block.values.shape
        columns = columns if coefficients is None else coefficients.shape[1]
        return (columns, rows) if self.flipped else (rows, columns)

    @property
    def transposed(self) -> "Tall":
        return replace(self, flipped=not self.flipped)

    @property
    def narrow(self) -> bool:
        return all(block.values.shape[1] <= _WIDEST_BLOCK for block, _ in self.terms)

    @cached_property
    def values(self) -> Any:
        parts = [b.values if c is None else b.values @ _floats(c) for b, c in self.terms]
        total = reduce(np.add, parts)
        return total.T if self.flipped else total


Large = Tall | Dense


def _floats(matrix: Large) -> Any:
    return matrix.values if isinstance(matrix, Tall) else np.array(matrix.rows, dtype=float)


class Bulk:
    """Operations in which some matrix is a `Tall`."""

    def __init__(self, linear: Linear, kept: dict[Any, Any]) -> None:
        self.linear, self.ar, self.kept = linear, linear.ar, kept

    def of(self, array: Any) -> Tall:
        """A given array; a flat one is a column."""
        if (key := ("block", Same(array))) not in self.kept:
            self.kept[key] = Block(np.asarray(array, dtype=float).reshape(len(array), -1))
        return Tall(((self.kept[key], None),))

    def ones(self, size: int) -> Tall:
        return Tall(((self.kept.setdefault(("ones", size), Block(np.ones((size, 1)))), None),))

    def identity(self, size: int) -> Tall:
        return self.wrapped(np.eye(size))

    def wrapped(self, values: Any) -> Tall:
        if values.shape[0] < values.shape[1]:
            return self.wrapped(values.T).transposed
        return Tall(((Block(values), None),))

    def dense(self, matrix: Tall) -> Dense:
        rows = matrix.values.tolist()
        return Dense([[Decimal(repr(entry)) for entry in row] for row in rows], _FLOAT_NOISE)

    def entry(self, matrix: Tall, row: int, column: int) -> Number:
        return self.ar.real(self.ar.read(matrix.values[row, column]))

    def extremes(self, matrix: Tall) -> list[Number]:
        return [self.ar.read(matrix.values.min()), self.ar.read(matrix.values.max())]

    def _coefficients(self, block: Block, coefficients: Dense | None) -> Dense:
        return coefficients or identity(block.values.shape[1])

    def scaled(self, scale: Number, matrix: Tall) -> Tall:
        if not matrix.narrow:
            return self.wrapped(float(scale) * matrix.values)
        terms = ((block, self._coefficients(block, c)) for block, c in matrix.terms)
        scaled = ((block, self.linear.scaled(c, [scale] * c.shape[0])) for block, c in terms)
        return replace(matrix, terms=tuple(scaled))

    def sum(self, left: Large, right: Large) -> Tall:
        first, second = (
            m if isinstance(m, Tall) else self.wrapped(_floats(m)) for m in (left, right)
        )
        if first.flipped != second.flipped or not (first.narrow and second.narrow):
            return self.wrapped(first.values + second.values)
        terms = dict(first.terms)
        for block, coefficients in second.terms:
            if block in terms:
                pair = (self._coefficients(block, c) for c in (terms[block], coefficients))
                coefficients = self.linear.sum(*pair)
            terms[block] = coefficients
        return replace(first, terms=tuple(terms.items()))

    def product(self, left: Large, right: Large) -> Large:
        if isinstance(left, Dense) and isinstance(right, Tall):
            return self.product(right.transposed, left.transposed).transposed
        if isinstance(left, Tall) and left.narrow and right.shape[1] <= _WIDEST_BLOCK:
            if left.flipped:
                tall = right if isinstance(right, Tall) else self.wrapped(_floats(right))
                if tall.narrow and not tall.flipped:
                    return self._cross(left, tall)
            elif isinstance(right, Dense):
                terms = ((b, self.linear.product(c, right) if c else right) for b, c in left.terms)
                return Tall(tuple(terms))
        return self._result(_floats(left) @ _floats(right))

    def _cross(self, left: Tall, right: Tall) -> Dense:
        parts = []
        for block, before in left.terms:
            for other, after in right.terms:
                part = block.cross(other)
                part = self.linear.product(part, after) if after else part
                parts.append(self.linear.product(before.transposed, part) if before else part)
        return reduce(self.linear.sum, parts)

    def _result(self, values: Any) -> Large:
        matrix = self.wrapped(values)
        small = values.size <= MOST_DENSE_ENTRIES and max(values.shape) <= _WIDEST_BLOCK
        return self.dense(matrix) if small else matrix

    def weighted(self, weights: Large, matrix: Large) -> Tall:
        return self.wrapped(_floats(weights) * _floats(matrix))

    def reciprocals(self, vector: Tall) -> Tall:
        return self.wrapped(1 / np.where(vector.values == 0, np.nan, vector.values))

    def solve(self, matrix: Large, right: Large) -> Large:
        try:
            return self._result(np.linalg.solve(_floats(matrix), _floats(right)))
        except np.linalg.LinAlgError:
            return self._result(np.full(right.shape, np.nan))

    def determinant(self, matrix: Tall) -> Number:
        return self._signed(*np.linalg.slogdet(matrix.values))

    def entries_product(self, vector: Tall) -> Number:
        with np.errstate(divide="ignore"):
            return self._signed(np.sign(vector.values).prod(), np.log(abs(vector.values)).sum())

    def _signed(self, sign: float, logarithm: float) -> Number:
        return self.ar.multiply((self.ar.read(sign), self.ar.exp(self.ar.read(logarithm))))

    def positive_definite(self, matrix: Tall) -> bool:
        values = matrix.values
        if values.shape[0] != values.shape[1] or not np.allclose(values, values.T, 1e-12, 0):
            return False
        try:
            return bool(np.isfinite(np.linalg.cholesky(values)).all())
        except np.linalg.LinAlgError:
            return False
