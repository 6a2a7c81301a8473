"""The mode of a density in one variable, once its integral has been taken.

The nodes of the integral show the peaks that may be highest, and each is climbed. A tie or a flat
top leaves no single mode, and is refused.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from symbayes.errors import TieError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.estimate import (
    DIGITS,
    Estimate,
    Real,
    checked,
    exactly,
    mp,
    real,
    shown,
)
from symbayes.numerics.quadrature.panels import NOISE_MARGIN
from symbayes.numerics.quadrature.roots import peaks_beside, summit
from symbayes.numerics.quadrature.single.integrand import ROWS_IN_FLOATS, Integrand
from symbayes.numerics.quadrature.single.table import Table

_MOST_RIVALS = 30
"""Each is climbed in high precision."""
_TIE = 1e-25
"""Logs of heights that are this close are equal."""
_CLEAR_LEAD = 0.02
"""In the log of the height."""
_SAME_PLACE = 1e-45
"""Relative. It is what is sure of a place that is known to 60 digits."""
_CONTENDING = 2
"""A peak whose nodes are this far below the highest, in logs, can't be the mode."""
_CLEARLY_LOWER = 1e-5
"""A peak's bracket ends at the first nodes that are this much lower, besides noise."""
_SOUND = 1e-6
"""The most noise with which floats may rule a peak out,"""
_RESOLVED = 1e-9
"""and the least width, beside its place, that they can follow."""
_PLACE_IN_FLOATS = 1e-13
"""How closely a top is placed, as a share of its bracket: in floats,"""
_PLACE = 1e-14
"""in high precision,"""
_PLACE_IF_ROUNDED = 1e-10
"""and as a start for parabolas."""
_STEPS_ACROSS = 1000
"""A top's falls are measured this fraction of its bracket away."""
_FLAT = 1e-40
"""A fall this small is rounding."""
_DOUBLINGS = np.arange(-32, 12)
"""The steps from a top over many rows, as powers of 2 times its bracket."""
_CLIFF = 1000
"""A top is flat if two doublings take its fall from noise to so many times that,"""
_PLATEAU = 20
"""or if it is level across this fraction of its bracket."""
_PARABOLIC = 0.02
"""A parabola's fall at twice the step is 4 times as much, to within this."""
_NOISES = 10
"""The multiple of a peak's noise that `_CLEARLY_LOWER` is increased by."""

Bracket = tuple[Real, Real, Real]


class Summit(NamedTuple):
    place: Estimate
    height: Real
    doubt: Real
    """In the height. At a kink it is known only as well as the place."""
    flat: bool


def mode_of(table: Table, integrand: Integrand, periodic: bool) -> Estimate:
    tails = table.integral.tails
    poles = sorted(
        {value for (value, _, outward), tail in tails.items() if tail.rising and not outward}
    )
    if poles:
        return _only([exactly(pole) for pole in poles], table, periodic)
    brackets = _brackets(table)
    if len(brackets) > 1 and integrand.rows <= ROWS_IN_FLOATS and not table.arms.discrete:
        brackets = _contenders(integrand, brackets)
    found = [_summit(table, integrand, *bracket) for bracket in brackets]
    highest = max(found, key=lambda peak: peak.height)
    if not (table.arms.discrete or highest.flat):
        low, _, high = brackets[found.index(highest)]
        nearby = _beside(table, integrand, highest.place, float(high - low))
        found += [_summit(table, integrand, *bracket) for bracket in nearby]
        highest = max(found, key=lambda peak: peak.height)
    best = [p for p in found if p.height >= highest.height - _TIE - p.doubt - highest.doubt]
    if any(peak.flat for peak in best):
        modes = (
            _level_counts(integrand, best, table.integral.marks.upper)
            if table.arms.discrete
            else []
        )
        raise TieError("There is no single mode: neighbouring values are equally likely.", modes)
    return _only([peak.place for peak in best], table, periodic)


def _beside(table: Table, integrand: Integrand, top: Estimate, width: float) -> list[Bracket]:
    """The nodes don't tell apart two peaks that are close together."""
    marks = table.integral.marks

    def rough(x: Floats) -> tuple[Floats, Floats]:
        inside = (float(marks.lower) < x) & (x < float(marks.upper))
        logs, _, noise = integrand.floats(np.where(inside, x, float(top.value)))
        return np.where(inside, logs, np.nan), noise

    def precise(x: float) -> Real:
        return integrand.precise(real(x), DIGITS)[0]

    decider = precise if integrand.rows <= ROWS_IN_FLOATS else None
    found = peaks_beside(float(top.value), float(top.error), width, rough, decider)
    return [(real(low), real(middle), real(high)) for low, middle, high in found]


def _level_counts(integrand: Integrand, peaks: list[Summit], last: Real) -> list[tuple[Real, int]]:
    """The whole numbers at the tops, or none if a top is level for more than two of them."""
    modes = []
    for peak in peaks:
        first = peak.place.value
        if (
            peak.flat
            and first + 2 <= last
            and not integrand.precise(first + 2, DIGITS)[0] < peak.height - _TIE
        ):
            return []
        modes += [(first + step, 0) for step in range(1 + peak.flat)]
    return modes


def _only(modes: list[Estimate], table: Table, periodic: bool) -> Estimate:
    marks = table.integral.marks
    distinct = [modes[0]]
    for mode in modes[1:]:
        gaps = [abs(mode.value - other.value) for other in distinct]
        if periodic:
            gaps += [abs(gap - (marks.upper - marks.lower)) for gap in gaps]
        if min(gaps) > NOISE_MARGIN * (mode.error + distinct[0].error) + _SAME_PLACE * abs(
            mode.value
        ):
            distinct.append(mode)
    if len(distinct) > 1:
        places = " and ".join(shown(mode.value) for mode in distinct[:3])
        raise TieError(
            f"There is no single mode: the density is equally high at {places}.",
            [(mode.value, mode.error) for mode in distinct],
        )
    return distinct[0]


def _brackets(table: Table) -> list[Bracket]:
    """Left, middle and right for each peak that might be the highest."""
    places, logs, noise = table.nodes()
    padded = np.concatenate([[-np.inf], logs, [-np.inf]])
    places = np.concatenate([[0.0], places, [len(table)]])
    peaks = np.flatnonzero(
        (logs >= padded[:-2]) & (logs >= padded[2:]) & (logs > logs.max() - _CONTENDING)
    )
    covered, spans = np.zeros(len(padded), dtype=bool), []
    for peak in peaks[np.argsort(-logs[peaks], kind="stable")]:
        if covered[peak + 1]:
            continue
        lower = np.flatnonzero(padded < logs[peak] - _CLEARLY_LOWER - _NOISES * min(noise[peak], 1))
        after = np.searchsorted(lower, peak + 1)
        left, right = lower[after - 1], lower[after]
        if not covered[left + 1 : right].any():
            spans.append(tuple(table.value(places[k]) for k in (left, peak + 1, right)))
        covered[left + 1 : right] = True
    if len(spans) > _MOST_RIVALS:
        raise TieError("There is no clear mode: the density has many peaks of like height.")
    # A spike can be the mode while holding too little mass to have nodes of its own.
    marks = table.integral.marks
    for site in marks.sites:
        if site.width is None:
            continue
        low, high = site.value - 2 * site.width, site.value + 2 * site.width
        if not any(low <= start <= high for _, start, _ in spans):
            spans.append((max(low, marks.lower), site.value, min(high, marks.upper)))
    return spans


def _contenders(integrand: Integrand, brackets: list[Bracket]) -> list[Bracket]:
    """Those not clearly beaten in floats, since a search with more digits is slow."""
    tops = np.array([_top_in_floats(integrand, *map(float, bracket)) for bracket in brackets])
    beaten = tops < np.fmax.reduce(tops) - _CLEAR_LEAD
    return [bracket for bracket, lost in zip(brackets, beaten, strict=True) if not lost]


def _top_in_floats(integrand: Integrand, low: float, start: float, high: float) -> float:
    """A peak's height, or nan if floats can't be trusted with it."""
    noise = integrand.floats(np.array([start]))[2][0]
    if not (noise < _SOUND and _RESOLVED * abs(start) < high - low < np.inf):
        return np.nan
    precision = max((high - low) * _PLACE_IN_FLOATS, 4 * float(np.spacing(abs(start))))
    top = _height(integrand, summit(partial(_height, integrand), low, start, high, precision))
    return top if np.isfinite(top) else np.nan


def _height(integrand: Integrand, x: float) -> float:
    return float(sum(factor.floats(np.array([x]))[0][0] for factor in integrand.factors))


def _summit(table: Table, integrand: Integrand, low: Real, start: Real, high: Real) -> Summit:
    """The highest point between two."""

    def height(x: Real) -> Real:
        return integrand.precise(x, DIGITS)[0]

    if table.arms.discrete:
        return _whole_summit(height, mp().ceil(low), start, mp().floor(high))
    if integrand.rows > ROWS_IN_FLOATS:
        found = _rounded_summit(integrand, float(low), float(start), float(high))
    else:
        precision = min(high - low, max(abs(low), abs(high))) * _PLACE
        x = summit(height, low, start, high, precision)
        top, step = height(x), (high - low) / _STEPS_ACROSS
        beside = [other for other in (x - step, x + step) if low < other < high]
        falls = [fall for other in beside if (fall := top - height(other)) < mp().inf]
        place = Estimate(x if abs(x) > 4 * precision else mp().zero, 4 * precision)
        found = Summit(
            place,
            top,
            4 * precision * max(falls, default=1) / step,
            any(abs(fall) < _FLAT for fall in falls),
        )
    for site in table.integral.marks.sites:
        if site.width is None and abs(site.value - found.place.value) <= found.place.error:
            return found._replace(place=exactly(site.value))
    return found


def _rounded_summit(integrand: Integrand, low: float, start: float, high: float) -> Summit:
    """Over many rows heights are rounded, and parabolas find a smooth top better than a search."""
    height, width = partial(_height, integrand), high - low
    x = summit(height, low, start, high, max(width * _PLACE_IF_ROUNDED, 4 * np.spacing(abs(start))))
    steps = width * 2.0**_DOUBLINGS
    logs, _, noise = integrand.floats(x + np.concatenate([[0], -steps, steps]))
    left, right = (logs[0] - logs[1:]).reshape(2, -1)
    doubt = 2 * float(np.median(noise))
    falls = np.minimum(left, right)
    last = int(np.flatnonzero((falls <= doubt) & (steps <= width)).max(initial=0))
    # A smooth top or a kink leaves the level gradually; a flat top does so at once.
    flat = falls[last] <= doubt and (
        falls[last + 2] > _CLIFF * doubt or steps[last] > width / _PLATEAU
    )
    flat = flat and steps[last] > _RESOLVED * abs(x)
    shift, error = _vertex(steps, left, right, doubt, 2 * steps[last])
    scale = max(abs(x), steps[left + right < 1].max(initial=width))
    error += 8 * np.spacing(abs(x))
    place = Estimate(real(x), real(error)) if flat else checked(x + shift, error, scale)
    return Summit(place, real(logs[0]), real(doubt), bool(flat))


def _vertex(
    steps: Floats, left: Floats, right: Floats, noise: float, error: float
) -> tuple[float, float]:
    """The best shift and error that parabolas through the falls at doubling steps can offer."""
    vertices = steps * (left - right) / (2 * (left + right))
    better = (4 * vertices[:-1] - vertices[1:]) / 3
    errors = np.abs(np.diff(better)) + (NOISE_MARGIN * steps * noise / (left + right))[:-2]
    parabolic = np.abs((left + right)[1:-1] / (left + right)[:-2] - 4) < _PARABOLIC
    errors[~(parabolic & (errors > 0) & (np.abs(better[:-1]) <= error))] = np.inf
    return (better[errors.argmin()], errors.min()) if errors.min() < error else (0.0, error)


def _whole_summit(height: Callable[[Real], Real], low: Real, start: Real, high: Real) -> Summit:
    first, last = low, high
    while last > first:
        middle = mp().floor((first + last) / 2)
        rises = height(middle + 1) > height(middle) + _TIE or (
            middle < start - 0.5 and height(middle) == -mp().inf
        )
        first, last = (middle + 1, last) if rises else (first, middle)
    top = height(first)
    flat = first < high and abs(height(first + 1) - top) <= _TIE
    return Summit(exactly(first), top, mp().zero, flat)
