"""Finds the highest point on each of many lines at once, in floats.

It gives the mode of a marginal law.
"""

from typing import Any, NamedTuple

import numpy as np

from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.double.lines import (
    GRID,
    Lines,
    Outline,
    Probe,
    heights_at,
    ranks_on,
)
from symbayes.numerics.quadrature.panels import NOISE_MARGIN

_STEPS = np.linspace(0, 1, 9)
_MOST_ROUNDS = 28
"""Each narrows a bracket fourfold, and so many use up the digits of a float."""
_RIVALS = 3
"""The highest peaks of a line, which are all climbed."""
_TWIN, _LEVEL = 1e-5, 1e-4
"""Two looks this close in place and in height may be ordered by rounding alone."""
_APART_RELATIVE = 1e-7
"""Two tops are different places if they are this far apart, besides their errors."""
_APART = 1e-9
_TIE = 1e-10
"""They tie if their logs are this close, besides their doubt."""
_DOUBT_MARGIN = 8
"""Twice the usual margin for noise, as two heights are compared."""
_PLACED = 1e-11
"""In the coordinate. A top with a smaller error needs no more rounds."""
_PARABOLIC = 0.1
"""A parabola's fall at twice the step is 4 times as much, to within this."""
_MOSTLY_LEVEL = 5
"""With so many of the steps level with the top, a closer look would show only noise."""
_TOWARDS_A_BOUND = 5
"""A top beyond this coordinate may lie at the bound itself."""
_AT_A_BOUND = np.array([[0.0, 22.0, 26.0]])
"""Coordinates at which that is tested: the middle, and two that are all but at the bound."""
_SAME_HEIGHT = 1e-11
"""They must be this near the top in height, besides a doubt of at most the next."""
_MOST_DOUBT = 1e-6
_UNBOUNDED = 28
"""A top that runs past this coordinate and reaches no bound is a pole."""


class Summits(NamedTuple):
    value: Floats
    error: Floats
    """inf where another point is as high, or the height has no bound."""
    height: Floats
    noise: Floats


def summits(lines: Lines, probe: Probe, starts: Floats) -> Summits:
    """`starts` are coordinates to look at on every line, beside the usual ones."""
    everyone = np.arange(len(lines))
    grid = np.concatenate([GRID, starts]) + np.zeros((len(lines), 1))
    outline = Outline.of(lines, probe, grid, weighted=False).known()
    rows, columns, _ = outline.peaks()
    order = np.lexsort((-outline.heights[rows, columns], rows))
    rows, columns = rows[order], columns[order]
    rank = ranks_on(rows)
    rows, columns, rank = (a[rank < _RIVALS] for a in (rows, columns, rank))
    found = np.full((4, len(lines), _RIVALS), np.nan)
    found[:, rows, rank] = _climbed(lines, probe, rows, *_brackets(outline, rows, columns))
    values, errors, heights, _ = found
    best = np.nan_to_num(heights, nan=-np.inf, neginf=-np.inf).argmax(axis=1)
    value, error, height, doubt = (column[everyone, best] for column in found)
    apart = (
        np.abs(values - value[:, None])
        > NOISE_MARGIN * (errors + error[:, None]) + _APART_RELATIVE * np.abs(values) + _APART
    )
    tied = (apart & (heights >= (height - _TIE - _DOUBT_MARGIN * doubt)[:, None])).any(axis=1)
    return Summits(
        value,
        np.where(tied, np.inf, error),
        np.where(np.isnan(height), -np.inf, height),
        np.nan_to_num(doubt),
    )


def _brackets(outline: Outline, rows: Any, columns: Any) -> tuple[Floats, Floats]:
    """The nearest looks on each side, passing over any that are all but the same point."""
    low, high = outline.around(rows, columns)
    places, own = outline.coordinates[rows], outline.coordinates[rows, columns]
    drop = outline.heights[rows, columns][:, None] - outline.heights[rows]
    lower = (drop > _LEVEL) | (np.abs(places - own[:, None]) > _TWIN)
    below = np.fmax.reduce(np.where(lower & (places < own[:, None]), places, np.nan), axis=1)
    above = np.fmin.reduce(np.where(lower & (places > own[:, None]), places, np.nan), axis=1)
    return np.fmin(low, below), np.fmax(high, above)


def _climbed(lines: Lines, probe: Probe, rows: Any, low: Floats, high: Floats) -> Floats:
    """Zoom in, and keep the round that is surest of where the top is."""
    kept = np.full((4, len(rows)), np.inf)
    active = np.arange(len(rows))
    for _ in range(_MOST_ROUNDS):
        if not len(active):
            break
        grid = low[active, None] + (high - low)[active, None] * _STEPS
        heights, noise = heights_at(lines, probe, rows[active], grid)
        found, finished = _top_of(grid, heights, np.median(noise, axis=1), lines.discrete)
        surer = (found[1] < kept[1, active]) | (kept[1, active] == np.inf) | lines.discrete
        kept[:, active[surer]] = found[:, surer]
        best, step = grid[np.arange(len(active)), heights.argmax(axis=1)], grid[:, 1] - grid[:, 0]
        low[active], high[active] = best - step, best + step
        active = active[~finished & (kept[1, active] > _PLACED)]
    return np.stack([*_as_values(lines, probe, rows, *kept), *kept[2:]])


def _top_of(grid: Floats, heights: Floats, noise: Floats, discrete: bool) -> tuple[Floats, Any]:
    """Each row's top (place, error, height, doubt), and whether a closer look would be in vain.

    A smooth top is placed by two parabolas; any other, by how many points are level with it.
    """
    best, each, step = heights.argmax(axis=1), np.arange(len(grid)), grid[:, 1] - grid[:, 0]
    own, padded = heights[each, best], np.pad(heights, ((0, 0), (2, 2)), constant_values=np.nan)
    far_left, left, right, far_right = (own - padded[each, best + k] for k in (0, 1, 3, 4))
    bend, far_bend = left + right, far_left + far_right
    near, far = (left - right) / bend / 2, (far_left - far_right) / far_bend
    smooth = (np.abs(far_bend / bend - 4) < _PARABOLIC) & (not discrete)
    level = (own[:, None] - heights <= NOISE_MARGIN * noise[:, None]).sum(axis=1)
    flat = (level == len(_STEPS)) & (step > 0) & (not discrete)
    error = np.where(
        smooth, np.abs(far - near) + NOISE_MARGIN * noise / bend, np.where(flat, np.inf, level)
    )
    shift, gain, doubt = np.where(
        smooth, [(4 * near - far) / 3, bend / 2 * near**2, bend * np.abs(far - near)], 0
    )
    found = np.stack([grid[each, best] + step * shift, step * error, own + gain, noise + doubt])
    return found, (level >= _MOSTLY_LEVEL) | (smooth & (doubt <= noise))


def _as_values(
    lines: Lines, probe: Probe, rows: Any, centre: Floats, error: Floats, top: Floats, doubt: Floats
) -> tuple[Floats, Floats]:
    position = lines.whole(rows, lines.position(rows, centre))
    if lines.discrete:
        beside = lines.whole(rows[:, None], position[:, None] + [-1, 1])
        heights = probe(rows.repeat(2), beside.ravel())[0].reshape(-1, 2)
        tied = (heights >= (top - _DOUBT_MARGIN * doubt)[:, None]) & (beside != position[:, None])
        return lines.value(position), np.where(tied.any(axis=1), np.inf, 0)
    error = error * np.exp(lines.log_slope(rows, centre))
    # A density that is as high at a bound as anywhere has its top there, unless it is flat.
    for side, bound in ((-1, lines.lower[rows]), (1, lines.upper[rows])):
        if len(ended := np.flatnonzero((side * centre > _TOWARDS_A_BOUND) & np.isfinite(bound))):
            grid = side * _AT_A_BOUND.repeat(len(ended), axis=0)
            middle, near, nearer = heights_at(lines, probe, rows[ended], grid)[0].T - top[ended]
            slack = _SAME_HEIGHT + _DOUBT_MARGIN * np.minimum(doubt[ended], _MOST_DOUBT)
            reached = (np.abs(nearer) < slack + np.abs(near - nearer)) & (np.abs(near) < _LEVEL)
            position[ended[reached]] = bound[ended[reached]]
            error[ended[reached]] = np.where(middle < -slack, 0, np.inf)[reached]
            error[ended[~reached & (side * centre[ended] > _UNBOUNDED)]] = np.inf
    return position, error
