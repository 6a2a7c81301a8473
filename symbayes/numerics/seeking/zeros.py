"""The points at which some functions all vanish, sought over the whole of a range.

In one name every change of sign is bracketed, and every close approach to 0 is looked into. In
several, the searches start from many points. Unless that finds several zeros, the search is made
again with every place at which `cells` can't rule one out.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from math import inf
from typing import Any

import numpy as np

from symbayes.errors import NoAnswerError, OutOfReachError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.roots import crossing, narrowed_to_tops, summit
from symbayes.numerics.seeking.cells import near_other_zeros, require_bounds
from symbayes.numerics.seeking.ends import approaches
from symbayes.numerics.seeking.landscape import (
    MP,
    Axis,
    Found,
    Landscape,
    as_found,
    coordinates_of,
    marks_in,
    newton,
    placed,
    scanned,
    starts,
)

MOST_NAMES = 4
_MOST_BRACKETS = 200
_ENOUGH = 4
"""Zeros, past which nobody asks how many more there are."""
_PLACE, _PLACE_IF_COSTLY = 1e-25, 1e-11
_LEFT_OVER = 1e-6
"""A function that keeps this share of its size in a narrow bracket has a jump or a pole there."""
_TOUCHES = 1e-9
"""A turning point this close to 0, beside its neighbours in the scan, is looked at precisely."""
_STEP = MP.mpf(10) ** -18
_ZERO = Found(0, 0)


def zeros(landscapes: Sequence[Landscape], axes: Sequence[Axis]) -> list[list[Found]]:
    """There are as many functions as names, which are real. Of many zeros, a few are given."""
    if axes[1:] and (axes[MOST_NAMES:] or any(landscape.costly for landscape in landscapes)):
        raise OutOfReachError(
            f"Equations are solved numerically together only if they have formulas, in at "
            f"most {MOST_NAMES} names."
        )

    require_bounds(landscapes, axes)

    def search(cells: Floats) -> list[list[Found]]:
        if axes[1:]:
            if len(cells) > _MOST_BRACKETS:
                raise OutOfReachError("The equations all but hold in too many places to try each.")
            return _in_space(landscapes, axes, cells.mean(axis=1))
        points, values = scanned(landscapes[0], axes[0], cells.ravel())
        if not np.any(has_value := ~np.isnan(values)):
            raise NoAnswerError("The equation has no value anywhere in the range.")
        points, values = points[has_value], values[has_value]
        found = [*islice(_on_a_line(landscapes[0], points, values), _ENOUGH)]
        if not (found[1:] or len(cells)):
            _require_none_further_out(landscapes[0], axes[0], points[[0, -1]])
        return [[zero] for zero in found]

    with np.errstate(all="ignore"):
        found = search(np.empty((0, 1, len(axes))))
        if found[1:] or not len(cells := near_other_zeros(found, landscapes, axes)):
            return found
        return search(cells)


def _require_none_further_out(landscape: Landscape, axis: Axis, outermost: Floats) -> None:
    for last, approach in zip(outermost, approaches(landscape, [axis], [0]), strict=True):
        values = [landscape.precise(last), *approach.values]
        if any(each.exceeds(_ZERO) for each in values) and any(map(_ZERO.exceeds, values)):
            raise OutOfReachError(
                f"The two sides seem to cross as {axis.name} → {approach.place}, further out than "
                "the search goes. Give a shorter range, or change the units."
            )


def _on_a_line(landscape: Landscape, points: Floats, values: Floats) -> Iterator[Found]:
    touching: list[Found] = []
    if not landscape.costly:
        points, values, touching = _with_turns(landscape, points, values)
    signs = np.sign(values)
    changes = np.flatnonzero(signs[:-1] != signs[1:])
    if not np.any(signs):
        changes = np.array([len(signs) // 3, len(signs) // 2])
    if len(changes) > _MOST_BRACKETS:
        raise OutOfReachError("The two sides cross too often, or are too close to tell apart.")
    # Floats may have a sign wrong, so the neighbours on both sides are looked at too.
    near = np.unique(np.clip(np.add.outer(changes, [-1, 0, 1, 2]), 0, len(points) - 1))
    sure = [(points[k], landscape.precise(points[k])) for k in near]
    sure = [(x, at) for x, at in sure if not MP.isnan(at.value)]
    if landscape.costly:
        sure = [(x, at) for x, at in sure if abs(at.value) > at.error or not at.error]
    exact = [x for x, at in sure if at.value == 0]
    yield from (Found(MP.mpf(x), 0) for x in exact)
    yield from (zero for zero in touching if all(abs(zero.value - x) > zero.error for x in exact))
    for (low, below), (high, above) in pairwise(sure):
        if below.value * above.value < 0:
            yield from _bracketed(landscape, low, high, below.value, above.value)


def _bracketed(
    landscape: Landscape, low: Any, high: Any, below: Any, above: Any
) -> Iterator[Found]:
    margin = max(abs(low), abs(high)) * (_PLACE_IF_COSTLY if landscape.costly else _PLACE)
    ends = crossing(lambda x: landscape.precise(x).value, MP.mpf(low), MP.mpf(high), margin)
    left, size = landscape.precise(ends[0]), min(max(abs(below), abs(above)), 1e300)
    if abs(left.value) <= _LEFT_OVER * size + left.error:
        doubt = left.error * (high - low) / float(abs(above - below)) if left.error else 0
        yield Found(ends[0], 2 * margin + 4 * doubt)


def _with_turns(
    landscape: Landscape, points: Floats, values: Floats
) -> tuple[Floats, Floats, list[Found]]:
    """Between two points of the scan, the function may dip across 0 and back, or just touch it."""
    sizes, signs = np.abs(values), np.sign(values)
    same = (signs[:-2] == signs[2:]) & (signs[1:-1] != -signs[2:])
    dips = 1 + np.flatnonzero(same & (sizes[1:-1] < sizes[:-2]) & (sizes[1:-1] <= sizes[2:]))
    if not len(dips):
        return points, values, []

    def towards_zero(grid: Floats) -> Floats:
        at = landscape.rough(grid.ravel()).reshape(grid.shape)
        return np.fmax(-signs[dips - 1, None] * at, -inf)

    turns = narrowed_to_tops(towards_zero, points[dips - 1], points[dips + 1], 10)
    at, around = landscape.rough(turns), np.minimum(sizes[dips - 1], sizes[dips + 1])
    touching = []
    for place in np.flatnonzero(np.abs(at) < _TOUCHES * around)[:_MOST_BRACKETS]:
        k, side = dips[place], signs[dips[place] - 1]
        low, start, high = map(MP.mpf, (points[k - 1], turns[place], points[k + 1]))
        margin = 1e-17 * max(abs(low), abs(high))
        turn = summit(lambda x, s=side: -s * landscape.precise(x).value, low, start, high, margin)  # type: ignore[misc]
        at[place] = float(landscape.precise(turn).value)
        if abs(at[place]) < abs(landscape.precise(turn + 1000 * margin).value) / 100:
            touching.append(Found(turn, 1000 * float(margin)))
            at[place] = np.nan
    crossed = at * signs[dips - 1] < 0
    points, values = np.append(points, turns[crossed]), np.append(values, at[crossed])
    order = np.argsort(points)
    return points[order], values[order], touching


def _in_space(
    landscapes: Sequence[Landscape], axes: Sequence[Axis], missed: Floats
) -> list[list[Found]]:
    from scipy.optimize import least_squares

    def gaps(coordinates: Floats) -> Floats:
        columns = [axis.at(u) for axis, u in zip(axes, coordinates.T, strict=True)]
        # So that a far point's huge gap doesn't stall the search.
        return np.arcsinh(np.stack([each.rough(*columns) for each in landscapes], 1))

    def precise(u: Any) -> Any:
        return MP.matrix([each.precise(*placed(axes, u)).value for each in landscapes])

    def system(u: Any) -> tuple[Any, Any]:
        here, count = precise(u), len(axes)
        moves = (MP.matrix([_STEP * int(j == k) for j in range(count)]) for k in range(count))
        return here, MP.matrix([list((precise(u + move) - here) / _STEP) for move in moves]).T

    found: list[Any] = []
    likely = starts(lambda u: -np.abs(gaps(u)).sum(1), marks_in(landscapes, axes))
    for start in (*likely, *coordinates_of(axes, missed)):
        end = least_squares(
            lambda u: np.nan_to_num(gaps(u[None])[0], nan=1e3, posinf=1e3, neginf=-1e3),
            start,
            method="lm",
            max_nfev=300,
        )
        is_new = all(MP.norm(MP.matrix(end.x.tolist()) - seen) > _LEFT_OVER for seen in found)
        if np.abs(end.fun).max() < _LEFT_OVER and is_new and (root := newton(system, end.x)):
            found += [root[0]] if all(MP.norm(root[0] - seen) > _TOUCHES for seen in found) else []
        if len(found) >= _ENOUGH:
            break
    return [as_found(axes, root) for root in found]
