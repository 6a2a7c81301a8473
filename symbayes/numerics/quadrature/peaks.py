"""Where a density is highest: its mode, and its highest-density regions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symbayes.errors import NoAnswerError
from symbayes.numerics.floats_scope import Floats
from symbayes.numerics.quadrature.estimate import Estimate, Real, checked, exactly, mp, real, shown
from symbayes.numerics.quadrature.integrand import Integrand
from symbayes.numerics.quadrature.roots import crossing, summit
from symbayes.numerics.quadrature.table import Table

MOST_TERMS_IN_REGION = 2_000_000
_MOST_RIVALS = 30
_TIE = 1e-25
_ROWS_IN_FLOATS = 200

Span = tuple[Estimate, Estimate]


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
    found = [_summit(table, integrand, *bracket) for bracket in _brackets(table)]
    highest = max(found, key=lambda peak: peak.height)
    best = [p for p in found if p.height >= highest.height - _TIE - p.doubt - highest.doubt]
    if any(peak.flat for peak in best):
        raise NoAnswerError("There is no single mode: neighbouring values are equally likely.")
    return _only([peak.place for peak in best], table, periodic)


def _only(modes: list[Estimate], table: Table, periodic: bool) -> Estimate:
    marks = table.integral.marks
    distinct = [modes[0]]
    for mode in modes[1:]:
        gaps = [abs(mode.value - other.value) for other in distinct]
        if periodic:
            gaps += [abs(gap - (marks.upper - marks.lower)) for gap in gaps]
        if min(gaps) > 4 * (mode.error + distinct[0].error) + 1e-45 * abs(mode.value):
            distinct.append(mode)
    if len(distinct) > 1:
        places = " and ".join(shown(mode.value) for mode in distinct[:3])
        raise NoAnswerError(f"There is no single mode: the density is equally high at {places}.")
    return distinct[0]


def _brackets(table: Table) -> list[tuple[Real, Real, Real]]:
    """Left, middle and right for each peak that might be the highest."""
    places, logs, noise = table.nodes()
    padded = np.concatenate([[-np.inf], logs, [-np.inf]])
    places = np.concatenate([[0.0], places, [len(table)]])
    peaks = np.flatnonzero((logs >= padded[:-2]) & (logs >= padded[2:]) & (logs > logs.max() - 2))
    covered, spans = np.zeros(len(padded), dtype=bool), []
    for peak in peaks[np.argsort(-logs[peaks], kind="stable")]:
        if covered[peak + 1]:
            continue
        lower = np.flatnonzero(padded < logs[peak] - 1e-5 - 10 * min(noise[peak], 1))
        after = np.searchsorted(lower, peak + 1)
        left, right = lower[after - 1], lower[after]
        if not covered[left + 1 : right].any():
            spans.append(tuple(table.value(places[k]) for k in (left, peak + 1, right)))
        covered[left + 1 : right] = True
    if len(spans) > _MOST_RIVALS:
        raise NoAnswerError("There is no clear mode: the density has many peaks of like height.")
    # A spike can be the mode while holding too little mass to have nodes of its own.
    marks = table.integral.marks
    for site in (site for site in marks.sites if site.width is not None):
        low, high = site.value - 2 * site.width, site.value + 2 * site.width
        if not any(low <= start <= high for _, start, _ in spans):
            spans.append((max(low, marks.lower), site.value, min(high, marks.upper)))
    return spans


def _summit(table: Table, integrand: Integrand, low: Real, start: Real, high: Real) -> Summit:
    """The highest point between two."""

    def height(x: Real) -> Real:
        return integrand.precise(x, 60)[0]

    if table.arms.discrete:
        return _whole_summit(height, mp().ceil(low), start, mp().floor(high))
    if integrand.rows > _ROWS_IN_FLOATS:
        found = _rounded_summit(integrand, float(low), float(start), float(high))
    else:
        precision = min(high - low, max(abs(low), abs(high))) * 1e-14
        x = summit(height, low, start, high, precision)
        top, step = height(x), (high - low) / 1000
        beside = [other for other in (x - step, x + step) if low < other < high]
        falls = [fall for other in beside if (fall := top - height(other)) < mp().inf]
        place = Estimate(x if abs(x) > 4 * precision else mp().zero, 4 * precision)
        found = Summit(
            place,
            top,
            4 * precision * max(falls, default=1) / step,
            any(abs(fall) < 1e-40 for fall in falls),
        )
    for site in table.integral.marks.sites:
        if site.width is None and abs(site.value - found.place.value) <= found.place.error:
            return found._replace(place=exactly(site.value))
    return found


def _rounded_summit(integrand: Integrand, low: float, start: float, high: float) -> Summit:
    """Over many rows heights are rounded, and parabolas find a smooth top better than a search."""

    def height(x: float) -> float:
        return float(integrand.floats(np.array([x]))[0][0])

    width = high - low
    x = summit(height, low, start, high, max(width * 1e-10, 4 * np.spacing(abs(start))))
    steps = width * 2.0 ** np.arange(-32, 12)
    logs, _, noise = integrand.floats(x + np.concatenate([[0], -steps, steps]))
    left, right = (logs[0] - logs[1:]).reshape(2, -1)
    doubt = 2 * float(np.median(noise))
    falls = np.minimum(left, right)
    last = int(np.flatnonzero((falls <= doubt) & (steps <= width)).max(initial=0))
    # A smooth top or a kink leaves the level gradually; a flat top does so at once.
    flat = falls[last] <= doubt and (falls[last + 2] > 1000 * doubt or steps[last] > width / 20)
    flat = flat and steps[last] > 1e-9 * abs(x)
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
    errors = np.abs(np.diff(better)) + (4 * steps * noise / (left + right))[:-2]
    parabolic = np.abs((left + right)[1:-1] / (left + right)[:-2] - 4) < 0.02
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


def highest_region(table: Table, level: float) -> list[Span]:
    """The set where the density is above a threshold, which is lowered until it holds the level."""
    places, logs = _outline(table)
    finite = logs[np.isfinite(logs)]

    def excess(threshold: float) -> float:
        return float(np.diff(table.below(_edges(table, places, logs, threshold))).sum()) - level

    low, high = crossing(excess, finite.min() - 1, finite.max() + 1e-9, 1e-14, 4e-16)
    if not -1e-7 < excess(high) <= excess(low) < 1e-7:
        raise NoAnswerError("The density is flat where the region ends, so many regions would do.")
    # The error of the table, as a change in the threshold.
    slope = (excess(low - 1e-5) - excess(low + 1e-5)) / 2e-5
    doubt = high - low + 2 * table.error * (1 + 1 / max(slope, 1e-12))
    inner, edges, outer = (_edges(table, places, logs, low + shift) for shift in (doubt, 0, -doubt))
    if not inner.shape == edges.shape == outer.shape:
        raise NoAnswerError("The region's pieces are about to meet or vanish at this level.")
    spans = []
    for trio in np.stack([inner, edges, outer], axis=-1):
        (a, start, b), (c, stop, d) = ([table.value(place) for place in end] for end in trio)
        errors = [abs(b - a) + 1e-14 * (stop - start), abs(d - c) + 1e-14 * (stop - start)]
        ends = (
            checked(x, e, max(abs(x), stop - start))
            for x, e in zip((start, stop), errors, strict=True)
        )
        spans.append(tuple(ends))
    return spans  # type: ignore[return-value]


def _outline(table: Table) -> tuple[Floats, Floats]:
    """Places between which the log density is monotone, with its values there."""
    places = table.nodes()[0]
    caps = np.flatnonzero(np.isinf(table.low) | np.isinf(table.high))
    shares = np.array([1e-13, 1e-9, 1e-6, 1e-3, 0.1, 0.5])
    places = np.union1d(places, (caps[:, None] + np.concatenate([shares, 1 - shares])).ravel())
    logs = table.log_density(places)
    turns = np.flatnonzero(
        (np.diff(logs)[:-1] * np.diff(logs)[1:] < 0) & (logs[1:-1] > logs.max() - 1e3)
    )
    low, high, rows = places[turns], places[turns + 2], np.arange(len(turns))
    signs = np.sign(logs[turns + 1] - logs[turns])[:, None]
    for _ in range(4):
        grid = np.linspace(low, high, 17, axis=1)
        best = (signs * table.log_density(grid))[:, 1:-1].argmax(axis=1)
        low, high = grid[rows, best], grid[rows, best + 2]
    places = np.union1d(places, (low + high) / 2)
    return places, table.log_density(places)


def _edges(table: Table, places: Floats, logs: Floats, threshold: float) -> Floats:
    """The places at which the density rises above a threshold and falls below it, in pairs."""
    above = logs > threshold
    changes = np.flatnonzero(above[1:] != above[:-1])
    low, high = places[changes], places[changes + 1]
    at_low, at_high = logs[changes] - threshold, logs[changes + 1] - threshold
    rows = np.arange(len(changes))
    for _ in range(4):
        grid = np.linspace(low, high, 33, axis=1)
        gaps = table.log_density(grid) - threshold
        first = ((gaps > 0) != above[changes, None])[:, 1:].argmax(axis=1)
        low, high = grid[rows, first], grid[rows, first + 1]
        at_low, at_high = gaps[rows, first], gaps[rows, first + 1]
    inner = low + (high - low) * np.clip(np.nan_to_num(at_low / (at_low - at_high), nan=0.5), 0, 1)
    # A jump lies on the edge between two cells.
    edge = np.rint(inner)
    inner = np.where(
        (np.abs(inner - edge) < 1e-12)
        | ((low <= edge) & (edge <= high) & ~(np.abs(at_low - at_high) < 1e-6)),
        edge,
        inner,
    )
    return np.concatenate(
        [[0.0] * int(above[0]), inner, [float(len(table))] * int(above[-1])]
    ).reshape(-1, 2)


def highest_terms(table: Table, integrand: Integrand, level: float) -> list[Span]:
    """The fewest whole numbers that hold the level, with any that tie with the last of them."""
    places, logs, _ = table.nodes()
    shares = np.diff(
        table.below(np.concatenate([[0], (places[1:] + places[:-1]) / 2, [len(table)]]))
    )
    order = np.argsort(-logs)
    enough = min(np.searchsorted(np.cumsum(shares[order]), (1 + level) / 2), len(order) - 1)
    likely = np.flatnonzero(logs >= logs[order[enough]] - 0.1)
    padded = np.concatenate([[0], places, [len(table)]])
    first, last = table.value(padded[likely[0]]), table.value(padded[likely[-1] + 2])
    first, last = mp().ceil(first - 1e-6), mp().floor(last + 1e-6)
    if not last - first < MOST_TERMS_IN_REGION or max(abs(first), abs(last)) > 2**50:
        raise NoAnswerError(f"The region is spread over more than {MOST_TERMS_IN_REGION:,} values.")
    values = np.arange(float(first), float(last) + 1)
    heights, _, noise = integrand.floats(values, exact=True)
    masses = np.exp(heights - heights.max())
    share = np.diff(
        table.below(np.array([table.place_of(first - 0.5), table.place_of(last + 0.5)]))
    )
    masses *= share / masses.sum()
    ranked = np.sort(masses)[::-1]
    least = ranked[
        min(np.searchsorted(np.cumsum(ranked), level - 2 * table.error), len(ranked) - 1)
    ]
    slack = 4 * noise[masses == least].max() + 1e-14
    inside = np.concatenate([[False], masses >= least * (1 - slack), [False]])
    edges = np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2)
    return [(exactly(values[start]), exactly(values[stop - 1])) for start, stop in edges]
