"""Running an index over its plate, whose bounds may differ from one cell to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np
from sympy import Basic, Expr

from symbayes.algebra.indexed import Plate, Reduction, uses
from symbayes.errors import OutOfReachError
from symbayes.numerics.floats.scope import Closure, Floats, Frame, Scope

_MOST_FIXED_CELLS = 2**22
_CELLS_AT_ONCE = 2**20
_FEWEST_ROWS_COMPARED = 32
_ROWS_SAMPLED = 5000
_LONGEST_COMPUTED_RANGE = 2**20
"""A range that depends on an input and is longer than this gives nan."""


@dataclass(frozen=True, slots=True)
class Part:
    """A stretch of an index's values. The bounds are None if they hold all of it everywhere."""

    frame: Frame
    index: Floats
    bounds: tuple[Any, Any] | None

    @property
    def mask(self) -> Any:
        if self.bounds is None:
            return None
        lower, upper = self.bounds
        return (self.index >= lower[..., None]) & (self.index <= upper[..., None])

    def reduce(self, operation: np.ufunc, identity: float, values: Any, rank: int = 0) -> Any:
        """Combine values along the index. `rank` is 2 if they are matrices."""
        extra = (..., *[None] * rank)
        if self.bounds is not None:
            if operation is np.add and not rank and self._shared_by_many_bounds(values):
                return self._running_total(values)
            values = np.where(self.mask[extra], values, identity)
        elif np.ndim(values) == 0 or values.shape[-1 - rank] != self.index.size:
            values = values + np.zeros_like(self.index)[extra]
        return operation.reduce(values, axis=-1 - rank, initial=identity)

    def _shared_by_many_bounds(self, values: Any) -> bool:
        assert self.bounds is not None
        many = max(bound.size for bound in self.bounds) > 8
        shared = many and np.shape(values) == self.index.shape
        # Differences of running totals keep their digits only if the terms are of like size.
        return shared and values.size > 0 and bool(np.abs(values).sum() < 1e6 * _least_size(values))

    def _running_total(self, values: Floats) -> Floats:
        assert self.bounds is not None
        (lower, upper), size = self.bounds, self.index.size
        totals = np.concatenate([[0.0], np.cumsum(values, axis=None)])
        start = np.clip(lower - self.index.flat[0], 0, size)
        stop = np.clip(upper + 1 - self.index.flat[0], start, size)
        return totals[stop.astype(np.intp)] - totals[start.astype(np.intp)]


def _least_size(values: Floats) -> float:
    return float(np.abs(values).min(where=values != 0, initial=np.inf))


def _like_rows(inner: Scope, body: Expr) -> tuple[Any, Floats] | None:
    """The first of each set of rows on which the body is the same, and each set's size."""
    leaves: list[Expr] = []

    def gather(node: Basic) -> bool:
        if not uses(node, inner.indices[-1]):
            return True
        if isinstance(node, Expr) and (isinstance(node, Reduction) or not node.is_commutative):
            return False
        if isinstance(node, Expr) and inner.is_fixed(node):
            leaves.append(node)
            return True
        return all(map(gather, inner.grouped(node) if node.is_Add else node.args))

    if inner.folding or not gather(body) or not leaves:
        return None
    columns = [inner.folded(methodcaller("value", leaf)) for leaf in dict.fromkeys(leaves)]
    keys = np.concatenate(np.broadcast_arrays(np.asarray(inner.fixed[-1]), *columns)[1:])
    # A sample tells cheaply whether it is worth sorting them all.
    for part in (keys[:, :_ROWS_SAMPLED], keys):
        order = np.lexsort(part)
        starts = np.flatnonzero(np.diff(part[:, order], prepend=np.nan).any(axis=0))
        if len(starts) > 0.75 * len(order):
            return None
    return order[starts], np.diff(starts, append=len(order)).astype(float)


class Loop:
    """A plate, compiled. `inner` is the scope of its body.

    Given the body, it may run over one of each set of like rows, with `counts` of them.
    """

    def __init__(self, scope: Scope, plate: Plate, body: Expr | None = None) -> None:
        self._shape = (1,) * (1 + scope.depth) + (-1,)
        self._ends = [scope.unperturbed().position(end) for end in plate[1:]]
        self._bounded = scope.is_fixed(plate.lower) and scope.is_fixed(plate.upper)
        self.fixed: tuple[Floats, tuple[Any, Any] | None] | None = None
        size = 1
        if self._bounded:
            first, stop, bounds, failed = scope.folded(lambda _: self._range)
            size = max(1, stop - first)
            if failed is None and scope.cells * size <= _MOST_FIXED_CELLS:
                self.fixed = self._index(first, stop), bounds
        self.counts: Floats | None = None
        if body is not None and not scope.depth and self.fixed and size >= _FEWEST_ROWS_COMPARED:
            scope.job.rows, cells = max(scope.job.rows, size), scope.job.cells
            like = _like_rows(scope.inside(plate.index, self.fixed[0], size), body)
            if like is not None:
                self.fixed, self.counts = (self.fixed[0][..., like[0]], None), like[1]
                size, scope.job.cells = len(self.counts), cells
        self.inner: Any = scope.inside(plate.index, self.fixed and self.fixed[0], size)

    def _index(self, first: int, stop: int) -> Floats:
        return np.arange(first, stop, dtype=float).reshape(*self._shape[:-1], max(0, stop - first))

    def _range(self, frame: Frame) -> tuple[int, int, tuple[Any, Any] | None, Any]:
        """The least value, one past the greatest, the bounds if they vary, and where they fail."""
        lower, upper = np.ceil(self._ends[0](frame)), np.floor(self._ends[1](frame))
        longest = 2**53 if self._bounded else _LONGEST_COMPUTED_RANGE
        failed = ~((upper - lower < longest) & (np.abs(lower) < longest))
        lower, upper = np.broadcast_arrays(lower, upper)
        filled = ~failed & (upper >= lower)
        first = int(lower[filled].min()) if filled.any() else 1
        stop = int(upper[filled].max()) + 1 if filled.any() else 1
        even = (lower == first).all() and (upper == stop - 1).all()
        bounds = (
            None if even else (np.where(filled, lower, stop), np.where(filled, upper, first - 1))
        )
        return first, stop, bounds, failed if failed.any() else None

    def whole(self, frame: Frame) -> Part:
        if self.fixed is not None:
            return Part([*frame, self.fixed[0]], *self.fixed)
        first, stop, bounds, failed = self._range(frame)
        if failed is not None:
            raise OutOfReachError("A range is too long to be worked out in floating point.")
        index = self._index(first, stop)
        return Part([*frame, index], index, bounds)

    def parts(self, frame: Frame) -> tuple[Iterator[Part], Any]:
        """The range in stretches that fit in memory, and where it has no valid bounds, or None."""
        if self.fixed is not None:
            return iter([self.whole(frame)]), None
        first, stop, bounds, failed = self._range(frame)
        arrays = [array for array in frame[1:] if array is not None]
        outer = self.inner.job.inputs
        batch = max((len(array) for array in arrays), default=1)
        cells = batch * np.prod([1, *(i.size for i in frame[1 + len(outer) :] if i is not None)])
        step = max(1, _CELLS_AT_ONCE // max(1, int(cells)))
        indices = (
            self._index(start, min(stop, start + step))
            for start in range(first, max(stop, first + 1), step)
        )
        return (Part([*frame, index], index, bounds) for index in indices), failed

    def reduction(
        self, body: Closure, operation: np.ufunc, identity: float, rank: int = 0
    ) -> Closure:
        if self.fixed is not None:
            index, bounds = self.fixed

            def at_once(frame: Frame) -> Any:
                part = Part([*frame, index], index, bounds)
                return part.reduce(operation, identity, body(part.frame), rank)

            return at_once

        def in_parts(frame: Frame) -> Any:
            parts, failed = self.parts(frame)
            result: Any = identity
            for part in parts:
                result = operation(result, part.reduce(operation, identity, body(part.frame), rank))
            if failed is None:
                return result
            return np.where(np.asarray(failed)[(..., *[None] * rank)], np.nan, result)

        return in_parts
