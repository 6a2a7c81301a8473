"""Matrices of numbers: exact fractions while the work is small, and long decimals after that."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property
from operator import mul
from typing import Any

from symbayes.numerics.precise.arithmetic import Arithmetic, Number, bits, decimal_context, is_exact

Rows = Sequence[Sequence[Any]]

_MOST_EXACT_WORK = 3000
_MOST_ENTRY_BITS = 600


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
    def transposed(self) -> "Dense":
        return Dense(list(zip(*self.rows, strict=True)), self.noise)


class Linear:
    """Operations on dense matrices, at the precision of one pass."""

    def __init__(self, ar: Arithmetic) -> None:
        self.ar = ar
        self._factors: dict[int, tuple[Dense, Factor]] = {}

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

    def _factor(self, matrix: Dense) -> "Factor":
        if id(matrix) not in self._factors:
            with self._alike(matrix.shape[0] ** 3, matrix) as (rows,):
                noise = max(Decimal(matrix.noise), Decimal(1).scaleb(-self.ar.digits * 3 // 4))
                self._factors[id(matrix)] = matrix, Factor(rows, noise)
        factor = self._factors[id(matrix)][1]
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

    def determinant(self, matrix: Dense) -> Number:
        factor = self._factor(matrix)
        if factor.singular:
            return 0
        pivots = (self.number(row[k]) for k, row in enumerate(factor.packed.rows))
        return self.ar.multiply((factor.sign, *pivots))

    def positive_definite(self, matrix: Dense) -> bool:
        size = matrix.shape[0]
        if matrix.shape[1] != size:
            return False
        with self._alike(size**3, matrix) as (rows,):
            # A matrix that came through floats is symmetric only to their precision.
            slack = Decimal("1e-12") if Dense(rows).rounded else Fraction(1, 10**12)
            symmetric = all(
                (rows[i][j] - rows[j][i]) ** 2 <= slack**2 * abs(rows[i][i] * rows[j][j])
                for i in range(size)
                for j in range(i)
            )
            noise = max(Decimal(matrix.noise), Decimal(1).scaleb(-self.ar.digits * 3 // 4))
            factor = Factor(rows, noise, exchange=False)
            pivots = (row[k] for k, row in enumerate(factor.packed.rows))
            return symmetric and not factor.singular and all(pivot > 0 for pivot in pivots)


class Factor:
    """The LU factors of a square matrix, packed into one, by Doolittle's method."""

    def __init__(self, source: Rows, noise: Decimal, exchange: bool = True) -> None:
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
    forward: list[Any] = []
    for row, value in zip(packed, column, strict=True):
        forward.append(value - sum(map(mul, row, forward)))
    backward: list[Any] = []
    for k in reversed(range(len(packed))):
        backward.append((forward[k] - sum(map(mul, reversed(packed[k]), backward))) / packed[k][k])
    return backward[::-1]
