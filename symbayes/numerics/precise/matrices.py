"""Sums and products of matrix values, with no inverse formed and no identity built."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from symbayes.errors import LimitError, ModelError
from symbayes.numerics.precise.arithmetic import Arithmetic, Number, is_finite
from symbayes.numerics.precise.linear import MOST_DENSE_ENTRIES, Dense, Linear, identity

if TYPE_CHECKING:
    from symbayes.numerics.precise.large_matrices import Bulk

Matrix = Any
"""A `Dense`, `Scaled`, `Inverted` or `Diagonal`, or one of NumPy's, wrapped as a `Tall`."""

MOST_ENTRIES = 50_000_000


@dataclass(frozen=True)
class Scaled:
    """A multiple of the identity."""

    scale: Number
    shape: tuple[int, int]


@dataclass(frozen=True)
class Diagonal:
    vector: Matrix

    @property
    def shape(self) -> tuple[int, int]:
        return (self.vector.shape[0],) * 2


@dataclass(frozen=True)
class Inverted:
    """An inverse, left as it is until it can be solved with."""

    matrix: Matrix

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape


def rests_on_floats(value: Any) -> bool:
    if isinstance(value, Inverted):
        return rests_on_floats(value.matrix)
    return bool(value.noise) if isinstance(value, Dense) else hasattr(value, "terms")


class Matrices:
    """Operations on every kind of matrix. `kept` outlives the pass, and holds what is costly."""

    def __init__(self, ar: Arithmetic, kept: dict[Any, Any]) -> None:
        self.ar, self.kept, self.linear = ar, kept, Linear(ar)

    @cached_property
    def bulk(self) -> "Bulk":
        from symbayes.numerics.precise.large_matrices import Bulk

        return Bulk(self.linear, self.kept)

    def column(self, entries: Sequence[Number]) -> Dense:
        return self.linear.dense([[entry] for entry in entries])

    def built(self, matrix: Matrix) -> Matrix:
        """The matrix with all its entries, as a `Dense` or a `Tall`."""
        if not isinstance(matrix, Scaled | Diagonal | Inverted):
            return matrix
        size = matrix.shape[0]
        _require_room(size, size)
        if size * size > MOST_DENSE_ENTRIES:
            return self._pair(matrix, self.bulk.identity(size))
        if isinstance(matrix, Inverted) and isinstance(matrix.matrix, Dense):
            return self.linear.inverse(matrix.matrix)
        return self._pair(matrix, identity(size))

    def numbers(self, matrix: Matrix) -> list[list[Number]]:
        matrix = self.built(matrix)
        return self.linear.numbers(matrix if isinstance(matrix, Dense) else self.bulk.dense(matrix))

    def entry(self, matrix: Matrix, row: int, column: int) -> Number:
        if not (0 <= row < matrix.shape[0] and 0 <= column < matrix.shape[1]):
            return self.ar.nan
        if isinstance(matrix, Scaled):
            return matrix.scale if row == column else 0
        if isinstance(matrix, Diagonal):
            return self.entry(matrix.vector, row, 0) if row == column else 0
        if isinstance(matrix, Inverted):
            unit = self.column([int(k == column) for k in range(matrix.shape[0])])
            return self.entry(self._pair(matrix, unit), row, 0)
        if isinstance(matrix, Dense):
            return self.linear.number(matrix.rows[row][column])
        return self.bulk.entry(matrix, row, column)

    def transpose(self, matrix: Matrix) -> Matrix:
        if isinstance(matrix, Inverted):
            return Inverted(self.transpose(matrix.matrix))
        return matrix if isinstance(matrix, Scaled | Diagonal) else matrix.transposed

    def inverse(self, matrix: Matrix) -> Matrix:
        _require_agreement(matrix.shape[0] == matrix.shape[1], matrix, matrix)
        if isinstance(matrix, Scaled):
            scale = self.ar.power(matrix.scale, -1) if matrix.scale else self.ar.nan
            return Scaled(scale, matrix.shape)
        if isinstance(matrix, Diagonal):
            if not isinstance(matrix.vector, Dense):
                return Diagonal(self.bulk.reciprocals(matrix.vector))
            entries = [row[0] for row in self.numbers(matrix.vector)]
            return Diagonal(self.column([self.ar.power(e or self.ar.nan, -1) for e in entries]))
        return matrix.matrix if isinstance(matrix, Inverted) else Inverted(matrix)

    def scaled(self, scale: Number, matrix: Matrix) -> Matrix:
        if type(scale) is int and scale == 1:
            return matrix
        if isinstance(matrix, Scaled):
            return Scaled(self.ar.multiply((scale, matrix.scale)), matrix.shape)
        if isinstance(matrix, Diagonal):
            return Diagonal(self.scaled(scale, matrix.vector))
        matrix = self.built(matrix)
        if isinstance(matrix, Dense):
            return self.linear.scaled(matrix, [scale] * matrix.shape[0])
        return self.bulk.scaled(scale, matrix)

    def sum(self, left: Matrix, right: Matrix) -> Matrix:
        _require_agreement(left.shape == right.shape, left, right)
        if isinstance(left, Scaled) and isinstance(right, Scaled):
            return Scaled(self.ar.add((left.scale, right.scale)), left.shape)
        if isinstance(left, Scaled | Diagonal) and isinstance(right, Scaled | Diagonal):
            return Diagonal(self.sum(self._diagonal(left), self._diagonal(right)))
        left, right = self.built(left), self.built(right)
        if isinstance(left, Dense) and isinstance(right, Dense):
            return self.linear.sum(left, right)
        return self.bulk.sum(left, right)

    def _diagonal(self, matrix: Scaled | Diagonal) -> Matrix:
        if isinstance(matrix, Diagonal):
            return matrix.vector
        return self.constant(matrix.scale, matrix.shape[0])

    def constant(self, value: Number, size: int) -> Matrix:
        """The vector with one value throughout."""
        _require_room(size, 1)
        ones = self.bulk.ones(size) if size > MOST_DENSE_ENTRIES else Dense([[1]] * size)
        return self.scaled(value, ones)

    def product(self, word: Sequence[Matrix]) -> Matrix:
        """Neighbours are joined in the order that keeps each result smallest."""
        word = list(word)
        while len(word) > 1:
            k = min(reversed(range(len(word) - 1)), key=lambda k: _cost(word[k], word[k + 1]))
            word[k : k + 2] = [self._pair(word[k], word[k + 1])]
        return word[0]

    def _pair(self, left: Matrix, right: Matrix) -> Matrix:
        _require_agreement(left.shape[1] == right.shape[0], left, right)
        if isinstance(left, Scaled):
            return self.scaled(left.scale, right)
        if isinstance(right, Scaled):
            return self.scaled(right.scale, left)
        if isinstance(right, Inverted | Diagonal) and not isinstance(left, Inverted | Diagonal):
            return self._pair(self.transpose(right), left.transposed).transposed
        right = self.built(right)
        _require_room(left.shape[0], right.shape[1])
        inner: Matrix = left.matrix if isinstance(left, Inverted) else getattr(left, "vector", left)
        small = isinstance(inner, Dense) and isinstance(right, Dense)
        if isinstance(left, Inverted):
            return (self.linear if small else self.bulk).solve(inner, right)
        if isinstance(left, Diagonal):
            if small:
                return self.linear.scaled(right, [row[0] for row in self.numbers(inner)])
            return self.bulk.weighted(inner, right)
        small = small and left.shape[0] * right.shape[1] <= MOST_DENSE_ENTRIES
        return (self.linear if small else self.bulk).product(left, right)

    def trace(self, word: Sequence[Matrix]) -> Number:
        start = min(range(len(word)), key=lambda k: word[k].shape[0])
        matrix = self.product([*word[start:], *word[:start]])
        if isinstance(matrix, Scaled):
            return self.ar.multiply((matrix.scale, matrix.shape[0]))
        if isinstance(matrix, Diagonal):
            ones = self.constant(1, matrix.shape[0])
            return self.trace([ones.transposed, matrix.vector])
        matrix = self.built(matrix)
        return self.ar.add(self.entry(matrix, k, k) for k in range(matrix.shape[0]))

    def determinant(self, matrix: Matrix) -> Number:
        _require_agreement(matrix.shape[0] == matrix.shape[1], matrix, matrix)
        if isinstance(matrix, Scaled):
            return self.ar.power(matrix.scale, matrix.shape[0])
        if isinstance(matrix, Inverted):
            return self.ar.power(self.determinant(matrix.matrix) or self.ar.nan, -1)
        if isinstance(matrix, Diagonal):
            if isinstance(matrix.vector, Dense):
                return self.ar.multiply(row[0] for row in self.numbers(matrix.vector))
            return self.bulk.entries_product(matrix.vector)
        return (self.linear if isinstance(matrix, Dense) else self.bulk).determinant(matrix)

    def positive_definite(self, matrix: Matrix) -> bool:
        if isinstance(matrix, Scaled):
            return bool(matrix.scale > 0) and is_finite(matrix.scale)
        if isinstance(matrix, Inverted):
            return self.positive_definite(matrix.matrix)
        if isinstance(matrix, Diagonal):
            return all(entry > 0 for entry in self.extremes(matrix.vector))
        return (self.linear if isinstance(matrix, Dense) else self.bulk).positive_definite(matrix)

    def extremes(self, matrix: Matrix) -> list[Number]:
        """All the entries or, of a large matrix, the least and the greatest."""
        matrix = self.built(matrix)
        if isinstance(matrix, Dense):
            return [entry for row in self.numbers(matrix) for entry in row]
        return self.bulk.extremes(matrix)


def _cost(left: Matrix, right: Matrix) -> int:
    if isinstance(left, Scaled) or isinstance(right, Scaled):
        other = right if isinstance(left, Scaled) else left
        return other.shape[0] * other.shape[1] if isinstance(other, Inverted) else 0
    return left.shape[0] * right.shape[1]


def _require_agreement(agree: bool, left: Matrix, right: Matrix) -> None:
    if not agree:
        shapes = " and ".join(dict.fromkeys("{}×{}".format(*m.shape) for m in (left, right)))
        raise ModelError(f"A matrix formula doesn't fit the shapes {shapes}.", "Check the sizes.")


def _require_room(rows: int, columns: int) -> None:
    if rows * columns > MOST_ENTRIES:
        raise LimitError(
            f"The answer needs a {rows}×{columns} matrix; the limit is {MOST_ENTRIES:,} entries.",
            "State the model with independent observations, or with fewer of them.",
        )
