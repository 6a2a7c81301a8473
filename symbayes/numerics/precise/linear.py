"""Matrices of numbers: exact fractions while the work is small, and long decimals after that."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property
from operator import mul
from typing import Any

from symbayes.numerics.precise.arithmetic import Arithmetic, Number, bits, decimal_context, is_exact

Rows = Sequence[Sequence[Any]]

DIGITS_PAST_FLOATS = 40
"""A pass with more digits than this adds nothing to a matrix that came from floats."""
_MOST_EXACT_WORK = 3000
_MOST_ENTRY_BITS = 600

MOST_DENSE_ENTRIES = 15_000
"""A larger matrix stays in NumPy, since each precise entry costs microseconds in Python."""


@dataclass(frozen=True)
class Dense:
    """Rows of exact numbers, or rows of decimals. `noise` is the relative error of its source."""

    rows: Rows
    noise: float = 0.0

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0]) if self.rows else 1

    @property
    def rounded(self) -> bool:
        return bool(self.rows) and isinstance(self.rows[0][0], Decimal)

    @cached_property
    def short(self) -> bool:
        entries = (entry for row in self.rows for entry in row)
        return not self.rounded and all(bits(entry) <= _MOST_ENTRY_BITS for entry in entries)

    @cached_property
    def notes(self) -> dict[Any, Any]:
        """Costly facts about this matrix, each under its name and its precision."""
        return {}

    @cached_property
    def transposed(self) -> "Dense":
        return Dense(list(zip(*self.rows, strict=True)), self.noise)


def identity(size: int) -> Dense:
    return Dense([[int(i == j) for j in range(size)] for i in range(size)])


class Linear:
    """Operations on dense matrices, at the precision of one pass."""

    def __init__(self, ar: Arithmetic) -> None:
        self.ar = ar

    def _noted(self, matrix: Dense, name: str, find: Callable[[], Any]) -> Any:
        """What `find` gives, found once. More digits add nothing to a matrix from floats."""
        key = name, min(self.ar.digits, DIGITS_PAST_FLOATS) if matrix.noise else self.ar.digits
        if key not in matrix.notes:
            matrix.notes[key] = find()
        return matrix.notes[key]

    @contextmanager
    def _alike(self, work: int, *matrices: Dense) -> Iterator[list[Rows]]:
        """The matrices' rows, all in one kind of number."""
        with localcontext(decimal_context(self.ar.digits)):
            if work <= _MOST_EXACT_WORK and all(matrix.short for matrix in matrices):
                yield [matrix.rows for matrix in matrices]
            else:
                yield [m.rows if m.rounded else self._decimals(m.rows) for m in matrices]

    def _decimals(self, rows: Rows) -> Rows:
        return [[self.ar.decimal(entry) for entry in row] for row in rows]

    def dense(self, rows: Rows) -> Dense:
        if all(is_exact(entry) for row in rows for entry in row):
            return Dense(rows)
        with localcontext(decimal_context(self.ar.digits)):
            return Dense(self._decimals(rows))

    def number(self, entry: Any) -> Number:
        return self.ar.read(entry) if isinstance(entry, Decimal) else self.ar.settled(entry)

    def numbers(self, matrix: Dense) -> list[list[Number]]:
        return [[self.number(entry) for entry in row] for row in matrix.rows]

    def undefined(self, shape: tuple[int, int]) -> Dense:
        return Dense([[Decimal("nan")] * shape[1]] * shape[0])

    def sum(self, left: Dense, right: Dense) -> Dense:
        noise, cancelled = max(left.noise, right.noise), self.ar.cancelled
        with self._alike(left.shape[0] * left.shape[1], left, right) as (first, second):
            pairs = zip(first, second, strict=True)
            rows = [[self._entry_sum(*pair) for pair in zip(*two, strict=True)] for two in pairs]
        if noise:
            # More working digits can't bring back what the source never had.
            self.ar.cancelled = cancelled
        return Dense(rows, noise)

    def _entry_sum(self, left: Any, right: Any) -> Any:
        total = left + right
        rounded = isinstance(total, Decimal) and left
        if rounded and (not total or left.adjusted() - total.adjusted() > self.ar.digits * 3 // 4):
            self.ar.cancelled |= total.is_finite()
            return total * 0
        return total

    def scaled(self, matrix: Dense, scalars: Sequence[Number]) -> Dense:
        """Each row times its own scalar."""
        column = self.dense([scalars])
        with self._alike(matrix.shape[0] * matrix.shape[1], matrix, column) as (rows, (factors,)):
            pairs = zip(rows, factors, strict=True)
            return Dense([[factor * entry for entry in row] for row, factor in pairs], matrix.noise)

    def product(self, left: Dense, right: Dense) -> Dense:
        work = left.shape[0] * left.shape[1] * right.shape[1]
        with self._alike(work, left, right.transposed) as (rows, columns):
            result = [[sum(map(mul, row, column)) for column in columns] for row in rows]
        return Dense(result, max(left.noise, right.noise))

    def _factored(self, matrix: Dense, exchange: bool) -> "Factor":
        with self._alike(matrix.shape[0] ** 3, matrix) as (rows,):
            noise = max(Decimal(matrix.noise), Decimal(1).scaleb(-self.ar.digits * 3 // 4))
            return Factor(rows, noise, exchange)

    def _factor(self, matrix: Dense) -> "Factor":
        factor = self._noted(matrix, "factor", lambda: self._factored(matrix, exchange=True))
        self.ar.cancelled |= factor.singular and factor.packed.rounded and not matrix.noise
        return factor

    def solve(self, matrix: Dense, right: Dense) -> Dense:
        factor = self._factor(matrix)
        if factor.singular:
            return self.undefined(right.shape)
        work = matrix.shape[0] ** 2 * right.shape[1]
        with self._alike(work, factor.packed, right.transposed) as (packed, columns):
            solved = [_substituted(packed, [c[k] for k in factor.order]) for c in columns]
        return Dense(solved, max(matrix.noise, right.noise)).transposed

    def inverse(self, matrix: Dense) -> Dense:
        if self._factor(matrix).singular:
            return self.undefined(matrix.shape)
        return self._noted(matrix, "inverse", lambda: self.solve(matrix, identity(matrix.shape[0])))

    def determinant(self, matrix: Dense) -> Number:
        factor = self._factor(matrix)
        if factor.singular:
            return 0
        pivots = (self.number(row[k]) for k, row in enumerate(factor.packed.rows))
        return self.ar.multiply((factor.sign, *pivots))

    def positive_definite(self, matrix: Dense) -> bool:
        return self._noted(
            matrix, "definite", lambda: self._symmetric(matrix) and self._positive_pivots(matrix)
        )

    def _symmetric(self, matrix: Dense) -> bool:
        size = matrix.shape[0]
        with self._alike(size**3, matrix) as (rows,):
            # A matrix that came through floats is symmetric only to their precision.
            slack = Decimal("1e-12") if Dense(rows).rounded else Fraction(1, 10**12)
            return matrix.shape[1] == size and all(
                (rows[i][j] - rows[j][i]) ** 2 <= slack**2 * abs(rows[i][i] * rows[j][j])
                for i in range(size)
                for j in range(i)
            )

    def _positive_pivots(self, matrix: Dense) -> bool:
        factor = self._factored(matrix, exchange=False)
        with localcontext(decimal_context(self.ar.digits)):
            pivots = (row[k] for k, row in enumerate(factor.packed.rows))
            positive = not factor.singular and all(pivot > 0 for pivot in pivots)
        if positive:
            # Such a matrix is solved just as well with no exchange of rows.
            self._noted(matrix, "factor", lambda: factor)
        return positive


class Factor:
    """The LU factors of a square matrix, packed into one, by Doolittle's method."""

    def __init__(self, source: Rows, noise: Decimal, exchange: bool) -> None:
        rounded = Dense(source).rounded
        rows = [list(row) if rounded else list(map(Fraction, row)) for row in source]
        self.packed, self.order = Dense(rows), list(range(len(rows)))
        self.sign, self.singular = 1, False
        for k in range(len(rows)):
            self._reduce_column(rows, k, noise if rounded else None)
            best = max(range(k, len(rows)), key=lambda i: abs(rows[i][k])) if exchange else k
            if best != k:
                rows[k], rows[best], self.sign = rows[best], rows[k], -self.sign
                self.order[k], self.order[best] = self.order[best], self.order[k]
            if not rows[k][k]:
                self.singular = True
                return
            for row in rows[k + 1 :]:
                row[k] /= rows[k][k]

    @staticmethod
    def _reduce_column(rows: list[list[Any]], k: int, noise: Decimal | None) -> None:
        column: list[Any] = []
        for i, row in enumerate(rows):
            before = row[k]
            row[k] -= sum(map(mul, row, column))
            if i < k:
                column.append(row[k])
            elif noise and abs(row[k]) < noise * abs(before):
                row[k] *= 0


def _substituted(packed: Rows, column: list[Any]) -> list[Any]:
    # Leading zeros stay zero, which saves a third of the work of an inverse.
    start = next((k for k, value in enumerate(column) if value), 0)
    forward: list[Any] = []
    for row, value in zip(packed[start:], column[start:], strict=True):
        forward.append(value - sum(map(mul, row[start:], forward)))
    forward = column[:start] + forward
    backward: list[Any] = []
    for k in reversed(range(len(packed))):
        backward.append((forward[k] - sum(map(mul, reversed(packed[k]), backward))) / packed[k][k])
    return backward[::-1]


def is_matrix_value(value: Any) -> bool:
    return hasattr(value, "shape")
