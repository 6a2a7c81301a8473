"""Highest-density regions."""

from typing import Any, Protocol

import numpy as np

from symbayes.errors import NoAnswerError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.estimate import (
    ACCEPTED_ERROR,
    Estimate,
    Real,
    checked,
    exactly,
    mp,
)
from symbayes.numerics.quadrature.roots import crossing
from symbayes.numerics.quadrature.single.integrand import Integrand
from symbayes.numerics.quadrature.single.table import Table

MOST_TERMS_IN_REGION = 2_000_000

Span = tuple[Estimate, Estimate]


class Cells(Protocol):
    """A density as a row of cells. A place is a cell's number plus a share of the way across it."""

    error: float
    caps: Any
    """The numbers of the cells that reach to an end."""

    def __len__(self) -> int: ...

    def node_places(self) -> Floats: ...

    def below(self, place: Any) -> Any: ...

    def log_density(self, place: Any) -> Floats: ...

    def value(self, place: float) -> Real: ...


def highest_region(table: Cells, level: float, limit: float = ACCEPTED_ERROR) -> list[Span]:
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
    trios = np.stack([inner, edges, outer], axis=-1)
    return [_span([[*map(table.value, end)] for end in ends], limit) for ends in trios]


def _span(ends: list[list[Real]], limit: float) -> Span:
    """From each end's place at a threshold a little high, at the right one, and a little low."""
    width = ends[1][1] - ends[0][1]
    start, stop = (
        checked(x, abs(outer - inner) + 1e-14 * width, max(abs(x), width), limit)
        for inner, x, outer in ends
    )
    return start, stop


def _outline(table: Cells) -> tuple[Floats, Floats]:
    """Places between which the log density is monotone, with its values there."""
    places, caps = table.node_places(), table.caps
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


def _edges(table: Cells, places: Floats, logs: Floats, threshold: float) -> Floats:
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
    jumps = (low <= edge) & (edge <= high) & ~(np.abs(at_low - at_high) < 1e-6)
    inner = np.where(jumps | (np.abs(inner - edge) < 1e-12), edge, inner)
    ends = [0.0] * int(above[0]), [float(len(table))] * int(above[-1])
    return np.concatenate([ends[0], inner, ends[1]]).reshape(-1, 2)


def highest_terms(table: Table, integrand: Integrand, level: float) -> list[Span]:
    """The fewest whole numbers that hold the level, with any that tie with the last of them."""
    first, last = _range_holding(table, (1 + level) / 2)
    if not last - first < MOST_TERMS_IN_REGION or max(abs(first), abs(last)) > 2**50:
        raise NoAnswerError(f"The region is spread over more than {MOST_TERMS_IN_REGION:,} values.")
    values = np.arange(float(first), float(last) + 1)
    heights, _, noise = integrand.floats(values, exact=True)
    masses = np.exp(heights - heights.max())
    masses *= table.between(first - 0.5, last + 0.5) / masses.sum()
    ranked = np.sort(masses)[::-1]
    least = ranked[np.searchsorted(np.cumsum(ranked[:-1]), level - 2 * table.error)]
    slack = 4 * noise[masses == least].max() + 1e-14
    inside = np.concatenate([[False], masses >= least * (1 - slack), [False]])
    edges = np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2)
    return [(exactly(values[start]), exactly(values[stop - 1])) for start, stop in edges]


def _range_holding(table: Table, level: float) -> tuple[Real, Real]:
    """The first and last of the likeliest whole numbers that hold about this much mass."""
    places, logs, _ = table.nodes()
    padded = np.concatenate([[0], places, [len(table)]])
    shares = np.diff(table.below((places[1:] + places[:-1]) / 2), prepend=0, append=1)
    order = np.argsort(-logs)
    threshold = logs[order[np.searchsorted(np.cumsum(shares[order[:-1]]), level)]]
    likely = np.flatnonzero(logs >= threshold - 0.1)
    first, last = table.value(padded[likely[0]]), table.value(padded[likely[-1] + 2])
    return mp().ceil(first - 1e-6), mp().floor(last + 1e-6)
