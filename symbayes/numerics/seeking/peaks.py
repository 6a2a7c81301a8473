"""The highest point of a function over a whole range. A peak that is only local is never given.

In one name the range is scanned, and every peak is climbed and compared with the others and with
the ends. In several, the climbs start from many points. Floats propose, and high precision decides.
Where `cells` then finds a higher point, the search is made again with that among its points.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations, pairwise
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from symbayes.errors import NoAnswerError, OutOfReachError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.roots import narrowed_to_tops, peaks_beside, summit
from symbayes.numerics.seeking.cells import higher_than, require_bounds
from symbayes.numerics.seeking.ends import Approach, approaches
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

MOST_NAMES = 12
"""Each of Newton's steps takes twice the square of this many precise values."""
_MOST_WITH_SEVERAL_PEAKS = 3
"""In more names, the starting points are too sparse to be sure of the highest of several peaks."""
_MOST_COMPARED = 60
"""Peaks of the scan that are looked at precisely."""
_MOST_LISTED, _MOST_LISTED_IF_COSTLY = 200_000, 500
_MOST_SEARCHES = 4
"""`cells` goes on to the highest point itself, so a second search is nearly always the last."""
_FLOAT_NOISE = 1e-9
"""The share of a height that floats may have wrong, after some cancellation."""
_TIE = 1e-14
"""The share of a height by which two peaks must differ. At a corner, no more digits are sure."""
_PLACE, _PLACE_IF_COSTLY = 1e-16, 1e-7
_BLUNTEST = 1e-3
"""A top that is level over this share of its distance from 0 is a stretch, and no point."""
_UNIT_IF_COSTLY = 1.0
"""The least such distance. A parabola falls past the error of an integral in 1e-5 of its width."""
_JUMP = 1e-6
"""A fall by this share of the height, within the rounding of the place, is a jump or a pole."""
_CLIFF = 1e20
"""A top is a stretch if one tenfold step takes its fall from rounding to so many times that."""
_NEAR_A_POLE = 2.0 ** np.array([24, 18, 12])
"""Distances at even steps of their log, in the spacing of floats, and well clear of rounding."""
_LEAST_RISE, _STEADY = 1e-3, 0.05
"""A log rises by the same amount at each such step, to within this share. Smooth terms don't."""
_FEW_MARKS = 8
"""Of each of several names. One that suits a scale must suit all of its rows, or else any will."""


class NotAttainedError(NoAnswerError):
    """The function is highest only in a limit: towards `place`, if that is known."""

    def __init__(self, place: float | None = None, is_jump: bool = False) -> None:
        self.place, self.is_jump = place, is_jump
        super().__init__("The highest value is not reached at any one point inside the range.")


class SeveralError(NoAnswerError):
    def __init__(self, *points: Sequence[Any]) -> None:
        self.points = points
        super().__init__("Several points are equally high.")


class _Peak(NamedTuple):
    height: Found
    place: Any
    low: float
    high: float
    end: float | None = None
    """The end of the range that it stands for, if the function rises all the way there."""


def highest(landscape: Landscape, axes: Sequence[Axis]) -> list[Found]:
    """Raises `NotAttainedError`, `SeveralError`, or another `NoAnswerError` if in doubt."""
    with np.errstate(all="ignore"):
        if all(axis.whole for axis in axes):
            count = prod(axis.upper - axis.lower + 1 for axis in axes)
            if count <= (_MOST_LISTED_IF_COSTLY if landscape.costly else _MOST_LISTED):
                ranges = (np.arange(axis.lower, axis.upper + 1.0) for axis in axes)
                return _of_listed(landscape, [c.ravel() for c in np.meshgrid(*ranges)])
        if axes[1:] and (landscape.costly or axes[MOST_NAMES:] or any(a.whole for a in axes)):
            raise OutOfReachError(
                f"A search in several names needs a formula, in at most {MOST_NAMES} names that "
                "are either all real or all in short ranges of whole numbers."
            )
        require_bounds([landscape], axes)
        missed = np.empty((0, len(axes)))
        for _ in range(_MOST_SEARCHES):
            try:
                if axes[1:]:
                    best = _in_space(landscape, axes, missed)
                else:
                    best = [_on_a_line(landscape, axes[0], missed[:, 0])]
            except (NotAttainedError, SeveralError):
                if (higher := _above_the_scan(landscape, axes, missed)) is None:
                    raise
            else:
                height = landscape.precise(*(each.value for each in best))
                if (higher := higher_than(height, landscape, axes)) is None:
                    _require_no_pole(landscape, axes, np.array([float(x.value) for x in best]))
                    _require_none_further_out(landscape, axes, [x.value for x in best], height)
                    return best
            missed = np.vstack([missed, higher[:1] if axes[1:] else higher])
        raise OutOfReachError("The highest peak is too narrow or too rough to be climbed.")


def _require_none_further_out(
    landscape: Landscape, axes: Sequence[Axis], best: Sequence[Any], height: Found
) -> None:
    """Towards an end at which the best itself lies, the values differ from it only by rounding."""
    level = Found(height.value, height.error + _FLOAT_NOISE * float(abs(height.value)))
    for approach in approaches(landscape, axes, best):
        if approach.end not in best and any(each.exceeds(level) for each in approach.values):
            raise _beyond_the_search(approach, axes)


def _beyond_the_search(approach: Approach, axes: Sequence[Axis]) -> NoAnswerError:
    """The function is highest somewhere on this approach, or in its limit."""
    if any(inner.exceeds(outer) for inner, outer in pairwise(approach.values)):
        return OutOfReachError(
            f"There is a better value further towards {approach.place} than the search goes. "
            "Give a shorter range, or change the units."
        )
    return NotAttainedError(None if axes[1:] else approach.end)


def _require_no_pole(landscape: Landscape, axes: Sequence[Axis], best: Floats) -> None:
    """A log density may rise like -log s, and pass the best only nearer to s = 0 than any search.

    If s is a scale, the deviations that it divides must be 0 too. So at an end of its range the
    other names are put at landmarks, one at a time and all together.
    """
    if landscape.costly:
        return
    marks = [np.append(landscape.landmarks(axis, others=0), 0) for axis in axes]
    marks = [each[:: -1 - len(each) // _FEW_MARKS] for each in marks] if axes[1:] else marks
    moved = [best]
    for k, mark in ((k, mark) for k, each in enumerate(marks) for mark in each if axes[1:]):
        allowed = np.array([axis.allows(mark) for axis in axes])
        moved += [
            np.where(allowed & which, mark, best) for which in (True, np.eye(len(axes))[k] > 0)
        ]
    for k, axis in ((k, axis) for k, axis in enumerate(axes) if not axis.whole):
        ends = [end for end in (axis.lower, axis.upper) if abs(end) < inf]
        places = np.repeat([*ends, *marks[k]], [len(moved)] * len(ends) + [1] * len(marks[k]))
        gaps = np.spacing(np.where(places == 0, best[k], places))[:, None] * _NEAR_A_POLE
        near = np.concatenate([places[:, None] + gaps, places[:, None] - gaps])
        probes = np.array((moved * len(ends) + [best] * len(marks[k])) * 2).repeat(3, axis=0)
        probes[:, k] = near.ravel()
        probes = probes[axis.allows(near).all(axis=1).repeat(3)]
        first, second = np.diff(landscape.rough(*probes.T).reshape(-1, 3)).T
        if np.any(steady := (first > _LEAST_RISE) & (np.abs(second / first - 1) < _STEADY)):
            raise NotAttainedError(None if axes[1:] else probes[2::3, 0][steady][0], is_jump=True)


def _above_the_scan(landscape: Landscape, axes: Sequence[Axis], missed: Floats) -> Floats | None:
    """What seems level, or highest at an end, may have a narrow peak too."""
    if axes[1:] or len(missed) or not landscape.may_hide:
        return None
    top = np.nanmax(scanned(landscape, axes[0], missed[:, 0])[1])
    with suppress(OutOfReachError):
        return higher_than(Found(top, 0), landscape, axes) if top < inf else None
    return None


def _defined(values: Floats) -> Floats:
    values = np.where(np.isnan(values), -inf, values)
    if not np.any(values > -inf):
        raise NoAnswerError("The formula has no finite value anywhere in the range.")
    return values


def _ties(first: Found, second: Found, share: float = _TIE) -> bool:
    gap = abs(first.value - second.value) if first.value != second.value else 0
    return bool(gap <= share * abs(first.value) + first.error + second.error and gap < inf)


def _of_listed(landscape: Landscape, columns: Sequence[Floats]) -> list[Found]:
    values = landscape.rough(*columns)
    for place in () if landscape.costly else np.flatnonzero(np.isnan(values))[:_MOST_COMPARED]:
        values[place] = landscape.precise(*(column[place] for column in columns)).value
    values = _defined(values)
    top = values.max()
    near = np.flatnonzero((values == top) | (values >= top - _FLOAT_NOISE * abs(top)))
    points = [[int(column[place]) for column in columns] for place in near[:_MOST_COMPARED]]
    ranked = sorted(((landscape.precise(*point), point) for point in points), reverse=True)
    if ranked[1:] and _ties(ranked[0][0], ranked[1][0], 0):
        raise SeveralError(*sorted(point for _, point in ranked[:2]))
    if len(near) > _MOST_COMPARED:
        raise OutOfReachError("Too many values are all but equal to the best for it to be found.")
    return [Found(value, 0) for value in ranked[0][1]]


def _on_a_line(landscape: Landscape, axis: Axis, missed: Floats) -> Found:
    points, values = scanned(landscape, axis, missed)
    peaks = _contenders(landscape, axis, points, _defined(values))
    peaks = sorted((_climbed(landscape, axis, peak) for peak in peaks), reverse=True)
    if not peaks:
        raise NoAnswerError("The formula has no finite value anywhere in the range.")
    best, *others = (peak for peak in peaks if _ties(peaks[0].height, peak.height))
    if (far := next((p for p in (best, *others) if p.end is not None), None)) is not None:
        way = next(each for each in approaches(landscape, [axis], [0]) if each.end == far.end)
        raise _beyond_the_search(way._replace(values=[far.height, *way.values]), [axis])
    if others and not axis.whole and all(_rises_towards(landscape, p, best) for p in others):
        # Where the scan's points crowd, the rounding of floats breaks one top into many.
        low, high = min(p.low for p in (best, *others)), max(p.high for p in (best, *others))
        best, others = _climbed(landscape, axis, best._replace(low=low, high=high)), []
    if rival := next((p for p in others if not best.low < p.place < best.high), None):
        raise SeveralError(*sorted([[best.place], [rival.place]]))
    if axis.whole:
        near = np.array([best.place - 1, best.place, best.place + 1], float)
        return _of_listed(landscape, [near[axis.allows(near)]])[0]
    error = _sharpness(landscape, axis, best)
    for other in () if landscape.costly else _beside(landscape, axis, best, error):
        if _ties(best.height, other.height):
            raise SeveralError(*sorted([[best.place], [other.place]]))
        if other.height > best.height:
            best, error = other, _sharpness(landscape, axis, other)
    return Found(best.place, error)


def _beside(landscape: Landscape, axis: Axis, peak: _Peak, error: float) -> list[_Peak]:
    """The scan doesn't tell apart two peaks that are close together."""

    def rough(x: Floats) -> tuple[Floats, Floats]:
        values = np.where(axis.allows(x), landscape.rough(x), np.nan)
        return values, (np.fmin(landscape.rounding(x), 1) + _TIE) * np.abs(values)

    brackets = peaks_beside(
        float(peak.place), error, peak.high - peak.low, rough, lambda x: landscape.precise(x).value
    )
    return [
        _climbed(landscape, axis, _Peak(peak.height, x, low, high)) for low, x, high in brackets
    ]


def _rises_towards(landscape: Landscape, peak: _Peak, best: _Peak) -> bool:
    """Whether it is only a point on the slope up to the best."""
    nearer = landscape.precise(peak.place + _BLUNTEST * (best.place - peak.place))
    return bool(nearer.value - peak.height.value > nearer.error + peak.height.error)


def _contenders(landscape: Landscape, axis: Axis, points: Floats, values: Floats) -> list[_Peak]:
    """The peaks of the scan that may be the highest, each with its precise height."""
    padded = np.concatenate([[-inf], values, [-inf]])
    firsts = np.flatnonzero(padded[1:-1] != padded[:-2])
    lasts = np.append(firsts[1:], len(values)) - 1
    is_top = (values[firsts] > padded[firsts]) & (values[lasts] > padded[lasts + 2])
    firsts, lasts = firsts[is_top], lasts[is_top]
    low, high = points[np.maximum(firsts - 1, 0)], points[np.minimum(lasts + 1, len(points) - 1)]
    at_end = (firsts == 0) | (lasts == len(points) - 1)
    places = np.where(firsts == 0, points[0], np.where(at_end, points[-1], points[firsts]))
    heights = values[firsts]
    if landscape.costly:
        rise = heights - values[values > -inf].min()
        if np.sum(rise > _JUMP * np.abs(heights)) > 1:
            raise OutOfReachError(
                "It has no formula and more than one turning point, so the best is not sure."
            )
    elif not axis.whole:
        tops = narrowed_to_tops(
            lambda grid: np.fmax(landscape.rough(grid.ravel()), -inf).reshape(grid.shape),
            *(low, high, 10),
        )
        better = (refined := landscape.rough(tops)) > heights
        places, heights = np.where(better & ~at_end, tops, places), np.fmax(heights, refined)
    # Beside a height near 0, noise is judged by how far the peak stands above its neighbours.
    reliefs = np.nan_to_num(heights - np.maximum(padded[firsts], padded[lasts + 2]), posinf=0)
    found, best = list[_Peak](), -inf
    for k in np.lexsort((-heights, ~at_end)):
        if not at_end[k] and heights[k] < best - _FLOAT_NOISE * (abs(best) + reliefs[k]):
            continue
        if len(found) >= _MOST_COMPARED:
            if max(found).end is not None:
                break
            raise OutOfReachError("There are too many all but equal peaks to tell the highest.")
        end = (axis.lower if firsts[k] == 0 else axis.upper) if at_end[k] else None
        height = landscape.precise(places[k])
        if not MP.isnan(height.value):
            is_open = end is not None and not axis.allows(end)
            found.append(_Peak(height, places[k], low[k], high[k], end if is_open else None))
            best = max(best, float(height.value))
    return found


def _climbed(landscape: Landscape, axis: Axis, peak: _Peak) -> _Peak:
    if peak.end is not None:
        return peak

    def height(x: Any) -> Any:
        value = landscape.precise(x).value
        return MP.ninf if MP.isnan(value) else value

    if axis.whole:
        count = _whole_summit(height, int(peak.low), int(peak.high))
        return peak._replace(height=landscape.precise(count), place=count)
    scale = max(abs(peak.low), abs(peak.high))
    tolerance = scale * (_PLACE_IF_COSTLY if landscape.costly else _PLACE)
    place = summit(height, MP.mpf(peak.low), MP.mpf(peak.place), MP.mpf(peak.high), tolerance)
    top, sides = landscape.precise(place), (place - 4 * tolerance, place + 4 * tolerance)
    doubt = min((abs(top.value - height(x)) for x in sides if axis.allows(x)), default=0)
    error = top.error + (0 if landscape.costly or not doubt < inf else float(doubt))
    return peak._replace(height=Found(top.value, error), place=place)


def _whole_summit(height: Callable[[int], Any], low: int, high: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if height(middle + 1) > height(middle) else (low, middle)
    return low


def _sharpness(landscape: Landscape, axis: Axis, peak: _Peak) -> float:
    """The least distance at which the function is seen to be lower on both sides."""
    top, scale = peak.height, float(max(abs(peak.place), (peak.high - peak.low) / 2))
    step = 10 * scale * (_PLACE_IF_COSTLY if landscape.costly else _PLACE)
    error = landscape.precise(peak.place).error
    outer = [float(landscape.precise(end).value) for end in (peak.low, peak.high)]
    size = abs(top.value) + max((abs(each) for each in outer if abs(each) < inf), default=0)
    level = list[int]()
    # Around 0 a coarse scan's points crowd closer than the digits of an integral can tell apart.
    while step < _BLUNTEST * max(scale, _UNIT_IF_COSTLY * landscape.costly):
        sides = [side for side in (-1, 1) if axis.allows(peak.place + side * step)]
        falls = [top.value - landscape.precise(peak.place + side * step).value for side in sides]
        if any(
            side in level and fall > _CLIFF * error for side, fall in zip(sides, falls, strict=True)
        ):
            break
        level = [side for side, fall in zip(sides, falls, strict=True) if abs(fall) <= 4 * error]
        if not all(fall < _JUMP * size + 1e6 * step / scale * size for fall in falls):
            raise NotAttainedError(float(peak.place), is_jump=True)
        if all(fall > 4 * error for fall in falls):
            return step
        step *= 10
    raise SeveralError()


_SAME_PLACE = 1e-3
"""Climbs that end this close together, in coordinates, have found one peak."""
_STEP, _PRECISE_STEP = 1e-6, MP.mpf(10) ** -12


def _in_space(landscape: Landscape, axes: Sequence[Axis], missed: Floats) -> list[Found]:
    from scipy.optimize import minimize

    def height(coordinates: Floats) -> Floats:
        return landscape.rough(*(a.at(u) for a, u in zip(axes, coordinates.T, strict=True)))

    steps = _STEP * np.eye(len(axes))

    def depth(u: Floats) -> tuple[float, Floats]:
        values = -height(np.vstack([u, u + steps, u - steps]))
        ahead, behind = np.split(values[1:], 2)
        if not np.all(np.isfinite(values)):
            return inf, np.zeros(len(u))
        return values[0], (ahead - behind) / (2 * _STEP)

    ends = []
    for start in (*starts(height, marks_in([landscape], axes)), *coordinates_of(axes, missed)):
        end = minimize(depth, start, jac=True, options={"gtol": 1e-9, "maxiter": 300}).x
        # Far out, floats may show a height that is only rounding.
        ends += [(landscape.precise(*placed(axes, u)).value, tuple(u)) for u in (start, end)]
    ends = sorted((end for end in ends if not MP.isnan(end[0])), reverse=True)
    if not ends:
        raise NoAnswerError("The formula has no finite value anywhere in the range.")
    top, peaks, lower_peaks = ends[0][0], list[Any](), 0
    size = abs(top) + next((top - v for v, _ in ends[len(ends) * 3 // 4 :] if v > -inf), 0)
    for value, place in ends:
        if any(np.abs(np.subtract(place, seen)).max() < _SAME_PLACE for _, _, seen in peaks):
            continue
        is_rival = value >= top - _JUMP * size
        if not is_rival and (len(axes) <= _MOST_WITH_SEVERAL_PEAKS or not _is_level(depth, place)):
            continue
        if (peak := _polished(landscape, axes, np.array(place))) is None:
            if not peaks:
                raise NotAttainedError()
        elif all(MP.norm(peak - other) > _STEP for _, other, _ in peaks):
            peaks.append((landscape.precise(*placed(axes, peak)), peak, place))
            lower_peaks += not is_rival
    peaks.sort(key=lambda peak: peak[0], reverse=True)
    if peaks[1:] and peaks[0][0].value - peaks[1][0].value <= _TIE**2 * size:
        raise SeveralError(*(placed(axes, peak) for _, peak, _ in peaks[:2]))
    if lower_peaks:
        raise OutOfReachError("There are several peaks, in too many names to be sure of the best.")
    return as_found(axes, peaks[0][1])


def _is_level(depth: Callable[[Floats], tuple[float, Floats]], place: Sequence[float]) -> bool:
    value, slopes = depth(np.array(place))
    return bool(np.abs(slopes).max() < _SAME_PLACE * (1 + abs(value)))


def _polished(landscape: Landscape, axes: Sequence[Axis], start: Floats) -> Any:
    """The coordinates of the nearby point that is level, if the function falls on all sides."""
    count, h = len(axes), _PRECISE_STEP
    moves = [MP.matrix([h * int(j == k) for j in range(count)]) for k in range(count)]

    def f(u: Any) -> Any:
        return landscape.precise(*placed(axes, u)).value

    def system(u: Any) -> tuple[Any, Any]:
        centre, ahead, behind = f(u), [f(u + m) for m in moves], [f(u - m) for m in moves]
        bends = [a - 2 * centre + b for a, b in zip(ahead, behind, strict=True)]
        curvature = MP.diag(bends)
        for j, k in combinations(range(count), 2):
            both = f(u + moves[j] + moves[k]) - 2 * centre + f(u - moves[j] - moves[k])
            curvature[j, k] = curvature[k, j] = (both - bends[j] - bends[k]) / 2
        return (MP.matrix(ahead) - MP.matrix(behind)) / (2 * h), curvature / h**2

    if (found := newton(system, start)) is None:
        return None
    bends, directions = np.linalg.eigh(-np.array(found[1].tolist(), float))
    # Climbs that end close together count as one, so a blunt top must be a parabola that far.
    top, step = f(found[0]), _SAME_PLACE * MP.matrix(directions[:, 0].tolist())
    fall = top - min(f(found[0] + step), f(found[0] - step))
    may_have_a_twin = bends[0] * _SAME_PLACE**2 < fall < _JUMP * (1 + abs(top))
    return found[0] if bends[0] > _TIE * bends[-1] > 0 and not may_have_a_twin else None
