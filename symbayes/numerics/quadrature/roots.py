"""Searches along a line: where a function crosses zero, reaches a level, or is highest.

Those named `narrowed_*` take many brackets at once, in floats, on a grid that shrinks each round.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from symbayes.errors import NoAnswerError, OutOfReachError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.panels import NOISE_MARGIN
from symbayes.numerics.search import bracket

_MOST_STEPS = 1000
"""At a pole only each fourth step halves the bracket, which may have to reach 60 digits."""
_GOLDEN_SECTION = 0.382
_GRID_POINTS = 17
"""Across a bracket, at each round: a call costs far more than a point does."""
_QUANTILE_TOLERANCE = 1e-13
"""A little above the rounding of a distribution function in floats."""
_RUNGS = 2.0 ** np.arange(-20, 2.5, 0.5)
"""Distances from a top, in widths of its bracket. The climb from a dip to a twin peak covers the
second half of the way there, and so holds two of them."""
_CLEAR, _PARABOLIC = 50, 0.1
"""A parabola's fall doubles at each rung. Falls so many times their doubt show that this well."""


def crossing(
    function: Callable[[Any], Any], low: Any, high: Any, tolerance: Any, relative: float = 0.0
) -> tuple[Any, Any]:
    """A narrow bracket of a change of sign. The ends may be floats or mpmath numbers.

    False position, with Anderson and Björck's damping and a halving whenever it stalls.
    """
    old, new = low, high
    at_old, at_new = function(old), function(new)
    widths = [math.inf] * 3
    for _ in range(_MOST_STEPS):
        if at_old == 0 or at_new == 0:
            root = old if at_old == 0 else new
            return root, root
        width, margin = abs(new - old), tolerance + relative * max(abs(new), abs(old))
        if width <= 2 * margin:
            break
        share = at_new / (at_new - at_old)
        if not 0 <= share <= 1 or 2 * width > widths[-3]:
            share = 0.5
        widths.append(width)
        point = new + (old - new) * min(max(share, margin / width), 1 - margin / width)
        if point in (old, new):
            break
        value = function(point)
        if (value > 0) != (at_new > 0):
            old, at_old = new, at_new
        else:
            damping = 1 - value / at_new
            at_old *= damping if damping > 0 else 0.5
        new, at_new = point, value
    else:
        raise OutOfReachError("The search for a root did not come to an end.")
    return min(old, new), max(old, new)


def summit(function: Callable[[Any], Any], low: Any, start: Any, high: Any, tolerance: Any) -> Any:
    """The highest point of a function that rises and then falls, kinks and jumps allowed.

    Brent's search: the vertex of a parabola where that helps, and a golden section otherwise.
    """
    best = second = third = start
    at_best = at_second = at_third = function(best)
    step = earlier = high - low
    for _ in range(_MOST_STEPS):
        if max(best - low, high - best) <= 2 * tolerance:
            break
        near, far = (best - second) * (at_best - at_third), (best - third) * (at_best - at_second)
        shift = ((best - second) * near - (best - third) * far) / (2 * (far - near) or math.nan)
        longer = low - best if best - low > high - best else high - best
        if not (abs(shift) < abs(earlier) / 2 and low < best + shift < high):
            step, shift = longer, longer * _GOLDEN_SECTION
        earlier, step = step, shift
        if abs(shift) < tolerance or min(best + shift - low, high - best - shift) < tolerance:
            shift = tolerance if longer > 0 else -tolerance
        point = best + shift
        value = function(point)
        if value > at_best:
            low, high = (best, high) if shift > 0 else (low, best)
            third, second, best = second, best, point
            at_third, at_second, at_best = at_second, at_best, value
            continue
        low, high = (low, point) if shift > 0 else (point, high)
        if value >= at_second or second == best:
            third, second, at_third, at_second = second, point, at_second, value
        elif value >= at_third or third in (best, second):
            third, at_third = point, value
    else:
        raise OutOfReachError("The search for a highest point did not come to an end.")
    return best


def peaks_beside(
    top: float,
    error: float,
    width: float,
    rough: Callable[[Floats], tuple[Floats, Floats]],
    precise: Callable[[float], Any] | None = None,
) -> Iterator[Floats]:
    """Left, middle and right of each other peak or level stretch that a top's bracket may hold.

    `summit` takes the function to fall all the way from its top, and this tests that. `rough`
    gives heights and their noise, or nan outside the range. `precise` decides where they can't.
    """
    steps = width * _RUNGS
    steps = steps[steps > NOISE_MARGIN * (error + np.spacing(abs(top)))]
    for places in (top - steps, top + steps) if len(steps) else ():
        heights, noise = rough(places)
        gains, doubts = np.diff(heights), NOISE_MARGIN * (noise[1:] + noise[:-1])
        rises = gains > doubts
        # A top that is a parabola for as far in as floats can see needs no more digits.
        clear = gains[gains < -_CLEAR * doubts][:3]
        is_round = len(clear) == 3 and np.allclose(clear[1:] / clear[:-1], 2, atol=_PARABOLIC)
        if precise is not None:
            height = cache(precise)
            for k in np.flatnonzero(rises if is_round else np.isfinite(gains) & (gains >= -doubts)):
                rises[k] = height(places[k + 1]) >= height(places[k])
        turns = np.flatnonzero(rises[:-1] & ~rises[1:] & ~np.isnan(gains[1:]))
        yield from (np.sort(places[k : k + 3]) for k in turns)


def narrowed_to_changes(
    function: Callable[[Floats], Floats], low: Floats, high: Floats, above: Any, rounds: int
) -> tuple[Floats, Floats]:
    """The ends of each bracket's first change of sign, and the values there, as two columns each.

    The function takes a row of points for each bracket. `above` says which are positive at `low`.
    A round gains a factor of 16.
    """
    rows = np.arange(len(low))[:, None]
    for _ in range(rounds):
        grid = np.linspace(low, high, _GRID_POINTS, axis=1)
        values = function(grid)
        sides = ((values > 0) != above[:, None])[:, 1:].argmax(axis=1)[:, None] + [0, 1]
        low, high = grid[rows, sides].T
    return grid[rows, sides], values[rows, sides]


def narrowed_to_tops(
    function: Callable[[Floats], Floats], low: Floats, high: Floats, rounds: int
) -> Floats:
    """The highest point within each bracket, in the same way. A round gains a factor of 8."""
    rows = np.arange(len(low))
    for _ in range(rounds):
        grid = np.linspace(low, high, _GRID_POINTS, axis=1)
        best = function(grid)[:, 1:-1].argmax(axis=1)
        low, high = grid[rows, best], grid[rows, best + 2]
    return (low + high) / 2


def first_reaching(
    cdf: Callable[[float], float], level: float, start: float = 0.0, scale: float = 1.0
) -> float:
    """The least point at which a continuous rising function reaches the level, in few calls."""

    @cache
    def excess(point: float) -> float:
        if math.isnan(found := cdf(point) - level):
            raise NoAnswerError(f"The distribution function is undefined at {point:.6g}.")
        # A stretch that sits exactly at the level counts as above it.
        return found or math.ulp(level) / 4

    low, high = bracket(lambda point: excess(point) > 0, start, scale)
    return crossing(excess, low, high, scale * _QUANTILE_TOLERANCE**2, _QUANTILE_TOLERANCE)[1]
