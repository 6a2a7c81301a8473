"""Each support as the image of unconstrained real coordinates, with the Jacobian's log."""

from typing import Any, Protocol

import numpy as np
from scipy.special import expit, log_expit, log_softmax

from symbayes.algebra.support import Interval, PositiveDefinite, Simplex, Support, Vectors
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.numerics.floats.scope import Floats


class Coordinates(Protocol):
    @property
    def shape(self) -> tuple[int, ...]:
        """Of the coordinates of one draw, plates included."""

    def value(self, position: Floats) -> tuple[Floats, Floats]:
        """The value, and terms that add up to the log of the Jacobian."""

    def position(self, value: Floats) -> Floats: ...


class Line:
    """Intervals, one for each cell: by log where one end is finite, by logit where both are.

    A whole number k stands for all of [k, k + 1).
    """

    def __init__(self, lower: Floats, upper: Floats, discrete: bool = False) -> None:
        self.lower, self.upper = np.broadcast_arrays(lower, upper + discrete)
        self.discrete, self.shape = discrete, self.lower.shape
        below, above = np.isfinite(self.lower), np.isfinite(self.upper)
        self.both, self.free = below & above, ~below & ~above
        self._end, self._side = np.where(below, self.lower, self.upper), np.where(below, 1.0, -1.0)
        self._any_both, self._any_free = bool(self.both.any()), bool(self.free.any())
        self._all_free = bool(self.free.all())

    def value(self, position: Floats) -> tuple[Floats, Floats]:
        value, slope = position, np.zeros_like(position)
        if not self._all_free:
            value, slope = self._end + self._side * np.exp(position), position
            if self._any_both:
                width = self.upper - self.lower
                inside = np.log(width) + log_expit(position) + log_expit(-position)
                value = np.where(self.both, self.lower + width * expit(position), value)
                slope = np.where(self.both, inside, slope)
            if self._any_free:
                value, slope = np.where(self.free, position, value), np.where(self.free, 0, slope)
        return (np.minimum(np.floor(value), self.upper - 1) if self.discrete else value), slope

    def position(self, value: Floats) -> Floats:
        if self._all_free:
            return value
        position = np.log(self._side * (value - self._end))
        if self._any_both:
            position = np.where(self.both, position - np.log(self.upper - value), position)
        return np.where(self.free, value, position) if self._any_free else position


class _Shares:
    """A simplex, by the logs of its entries over the last one."""

    def __init__(self, plates: tuple[int, ...], size: int) -> None:
        self.shape = (*plates, size - 1)

    def value(self, position: Floats) -> tuple[Floats, Floats]:
        padded = np.concatenate([position, np.zeros((*position.shape[:-1], 1))], axis=-1)
        logs = log_softmax(padded, axis=-1)
        return np.exp(logs), logs

    def position(self, value: Floats) -> Floats:
        return np.log(value[..., :-1] / value[..., -1:])


class _Factor:
    """A positive definite matrix, by its Cholesky factor with logs on the diagonal."""

    def __init__(self, plates: tuple[int, ...], size: int) -> None:
        self._size, (self._rows, self._columns) = size, np.tril_indices(size)
        self._diagonal = self._rows == self._columns
        self.shape = (*plates, len(self._rows))

    def value(self, position: Floats) -> tuple[Floats, Floats]:
        factor = np.zeros((*position.shape[:-1], self._size, self._size))
        entries = np.where(self._diagonal, np.exp(position), position)
        factor[..., self._rows, self._columns] = entries
        return factor @ factor.mT, position * self._diagonal * (self._size + 1 - self._rows)

    def position(self, value: Floats) -> Floats:
        entries = np.linalg.cholesky(value)[..., self._rows, self._columns]
        return np.where(self._diagonal, np.log(entries), entries)


def coordinates_of(support: Support | None, compiler: BatchCompiler) -> Coordinates | None:
    """For a support whose bounds are free of the unknowns. None for a list of values or counts."""
    if isinstance(support, Interval):
        return Line(compiler.fixed(support.lower), compiler.fixed(support.upper), support.discrete)
    if isinstance(support, Vectors):
        everywhere: Any = np.full((*compiler.shape, compiler.whole(support.size)), np.inf)
        return Line(-everywhere, everywhere)
    if isinstance(support, Simplex | PositiveDefinite):
        kind = _Shares if isinstance(support, Simplex) else _Factor
        return kind(compiler.shape, compiler.whole(support.size))
    return None
