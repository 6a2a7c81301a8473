"""Where a density is highest: its mode, and its highest-density regions."""

from typing import Any

import numpy as np

from symbayes.errors import NoAnswerError
from symbayes.numerics.floats_scope import Floats
from symbayes.numerics.quadrature.estimate import Estimate, Real, checked, exactly, mp, shown
from symbayes.numerics.quadrature.integrand import Integrand
from symbayes.numerics.quadrature.roots import crossing, summit
from symbayes.numerics.quadrature.table import Table

MOST_TERMS_IN_REGION = 2_000_000
_MOST_RIVALS = 30
_TIE = 1e-25
_ROWS_IN_FLOATS = 200

Span = tuple[Estimate, Estimate]


def mode_of(table: Table, integrand: Integrand, periodic: bool) -> Estimate:
    tails = table.integral.tails
    poles = sorted(
        {value for (value, _, outward), tail in tails.items() if tail.rising and not outward}
    )
    if poles:
        return _only([exactly(pole) for pole in poles], table, periodic)
    found = [_summit(table, integrand, *bracket) for bracket in _brackets(table)]
    highest = max(height for _, height, _ in found)
    tie = _TIE if integrand.rows <= _ROWS_IN_FLOATS else 1e-14 * integrand.rows
    # At a kink the height is known only as well as the place.
    best = [(x, flat) for x, height, flat in found if height >= highest - max(tie, 1e-11)]
    if any(flat for _, flat in best):
        raise NoAnswerError("There is no single mode: neighbouring values are equally likely.")
    return _only([x for x, _ in best], table, periodic)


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
        if padded[left:right].max() <= logs[peak]:
            spans.append(tuple(table.value(places[k]) for k in (left, peak + 1, right)))
        covered[left + 1 : right] = True
    if len(spans) > _MOST_RIVALS:
        raise NoAnswerError("There is no clear mode: the density has many peaks of like height.")
    # A spike can be the mode while holding too little mass to have nodes of its own.
    for site in table.integral.marks.sites:
        if site.width is not None and not any(low <= site.value <= high for low, _, high in spans):
            ends = (table.integral.marks.lower, table.integral.marks.upper)
            spans.append(
                (
                    max(site.value - 2 * site.width, ends[0]),
                    site.value,
                    min(site.value + 2 * site.width, ends[1]),
                )
            )
    return spans


def _summit(
    table: Table, integrand: Integrand, low: Real, start: Real, high: Real
) -> tuple[Estimate, Real, bool]:
    """The highest point between two, its log density, and whether the top is flat."""

    def height(x: Real) -> Real:
        return integrand.precise(x, 60)[0]

    if table.arms.discrete:
        return _whole_summit(height, mp().ceil(low), start, mp().floor(high))
    width = high - low
    if integrand.rows > _ROWS_IN_FLOATS:
        precision = width * 1e-9
    else:
        precision = min(width, max(abs(low), abs(high))) * 1e-14
    x = summit(height, low, start, high, precision)
    top = height(x)
    beside = [x + step for step in (-width / 1000, width / 1000) if low < x + step < high]
    flat = any(abs(height(other) - top) < 1e-40 for other in beside)
    for site in table.integral.marks.sites:
        if site.width is None and abs(site.value - x) <= 4 * precision:
            return exactly(site.value), top, flat
    if integrand.rows > _ROWS_IN_FLOATS:
        return _vertex(height, x, width, 1e-15 * integrand.rows), top, flat
    return Estimate(x if abs(x) > 4 * precision else mp().zero, 4 * precision), top, flat


def _vertex(height: Any, x: Real, width: Real, noise: float) -> Estimate:
    """Where heights are rounded, parabolas over wider steps find the top better than a search."""
    top, vertices = height(x), []
    for step in (width / 16, width / 8):
        left, right = top - height(x - step), top - height(x + step)
        vertices.append(
            (step * (left - right) / (2 * (left + right)), step * noise / (left + right))
        )
    (near, rounding), (far, _) = vertices
    if abs(far - 4 * near) > width * 1e-4:
        return checked(x, width * 1e-7, max(abs(x), width))
    return checked(
        x + (4 * near - far) / 3, abs(far - near) / 30 + 2 * abs(rounding), max(abs(x), width)
    )


def _whole_summit(height: Any, low: Real, start: Real, high: Real) -> tuple[Estimate, Real, bool]:
    first, last = low, high
    while last > first:
        middle = mp().floor((first + last) / 2)
        rises = height(middle + 1) > height(middle) + _TIE or (
            middle < start - 0.5 and height(middle) == -mp().inf
        )
        first, last = (middle + 1, last) if rises else (first, middle)
    top = height(first)
    return exactly(first), top, first < high and abs(height(first + 1) - top) <= _TIE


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
