"""Highest-density regions of one variable, read off a finished integral.

For a density, a threshold is lowered until the set above it holds the level. For a count, the
likeliest values are taken one by one.
"""

from typing import Any, Protocol

import numpy as np

from symbayes.errors import NoAnswerError, OutOfReachError, TieError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.estimate import (
    ACCEPTED_ERROR,
    Estimate,
    Real,
    checked,
    exactly,
    mp,
)
from symbayes.numerics.quadrature.panels import LARGEST_TERM, NOISE_MARGIN
from symbayes.numerics.quadrature.roots import crossing, narrowed_to_changes, narrowed_to_tops
from symbayes.numerics.quadrature.single.integrand import Integrand
from symbayes.numerics.quadrature.single.table import Table

MOST_TERMS_IN_REGION = 2_000_000
"""They are all worked out and sorted."""
_ABOVE_THE_TOP = 1e-9
"""A threshold this much over the highest log leaves an empty region."""
_THRESHOLD_DIGITS = (1e-14, 4e-16)
"""The tolerance of the threshold, absolute and relative: all that floats hold."""
_JUMP_IN_MASS = 1e-7
"""If the mass jumps by this much at the threshold, the density is flat there."""
_STEP = 1e-5
"""In the threshold, for the slope of the mass."""
_LEAST_SLOPE = 1e-12
"""It keeps the doubt finite."""
_ROUNDING = 1e-14
"""Relative, of an end or of a term."""
_INTO_A_CAP = np.array([1e-13, 1e-9, 1e-6, 1e-3, 0.1, 0.5])
"""A cap has no nodes, so it is looked at these shares of its mass from either end."""
_UNDERFLOW = 1e3
"""This far below the top, in logs, a turn holds no mass that a float could show."""
_JUMP = 1e-6
"""In the log, across a bracket that has been narrowed down."""
_CAP = 1e-4
"""In the log. A cap is taken as a power, whose height at a corner was seen to be off by 6e-6."""
_ON_AN_EDGE = 1e-12
"""A place this near the edge of a cell is on it."""
_NEARLY_AS_LIKELY = 0.1
"""In logs. Nodes this far below the threshold are kept in range, to be safe."""
_WHOLE_WITHIN = 1e-6
"""A value that is read off a table may miss a whole number by this."""
_ROUNDS_TO_A_TURN = 4
"""A top's height errs by the square of the error in its place."""
_ROUNDS_TO_AN_END = 5
"""They give six digits, and a straight line between the last two points doubles that."""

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

    low, high = crossing(
        excess, finite.min() - 1, finite.max() + _ABOVE_THE_TOP, *_THRESHOLD_DIGITS
    )
    if not -_JUMP_IN_MASS < excess(high) <= excess(low) < _JUMP_IN_MASS:
        raise TieError("The density is flat where the region ends, so many regions would do.")
    # The error of the table, as a change in the threshold.
    slope = (excess(low - _STEP) - excess(low + _STEP)) / (2 * _STEP)
    doubt = high - low + 2 * table.error * (1 + 1 / max(slope, _LEAST_SLOPE))
    inner, edges, outer = (_edges(table, places, logs, low + shift) for shift in (doubt, 0, -doubt))
    # Where cells meet at a corner, the error of their caps would split a piece that ends there.
    nearby = (len(_edges(table, places, logs, low + shift)) for shift in (_CAP, -_CAP))
    is_split = len(edges) > 1 and len(edges) > max(nearby)
    if is_split or not inner.shape == edges.shape == outer.shape:
        raise NoAnswerError("The region's pieces are about to meet or vanish at this level.")
    trios = np.stack([inner, edges, outer], axis=-1)
    return [_span([[*map(table.value, end)] for end in ends], limit) for ends in trios]


def _span(ends: list[list[Real]], limit: float) -> Span:
    """From each end's place at a threshold a little high, at the right one, and a little low."""
    width = ends[1][1] - ends[0][1]
    start, stop = (
        checked(x, abs(outer - inner) + _ROUNDING * width, max(abs(x), width), limit)
        for inner, x, outer in ends
    )
    return start, stop


def _outline(table: Cells) -> tuple[Floats, Floats]:
    """Places between which the log density is monotone, with its values there."""
    places, caps = table.node_places(), table.caps
    places = np.union1d(
        places, (caps[:, None] + np.concatenate([_INTO_A_CAP, 1 - _INTO_A_CAP])).ravel()
    )
    logs = table.log_density(places)
    turns = np.flatnonzero(
        (np.diff(logs)[:-1] * np.diff(logs)[1:] < 0) & (logs[1:-1] > logs.max() - _UNDERFLOW)
    )
    signs = np.sign(logs[turns + 1] - logs[turns])[:, None]
    brackets = places[turns], places[turns + 2]
    tops = narrowed_to_tops(
        lambda grid: signs * table.log_density(grid), *brackets, _ROUNDS_TO_A_TURN
    )
    places = np.union1d(places, tops)
    return places, table.log_density(places)


def _edges(table: Cells, places: Floats, logs: Floats, threshold: float) -> Floats:
    """The places at which the density rises above a threshold and falls below it, in pairs."""
    above = logs > threshold
    changes = np.flatnonzero(above[1:] != above[:-1])
    brackets = places[changes], places[changes + 1], above[changes]
    ends, gaps = narrowed_to_changes(
        lambda grid: table.log_density(grid) - threshold, *brackets, _ROUNDS_TO_AN_END
    )
    (low, high), (at_low, at_high) = ends.T, gaps.T
    inner = low + (high - low) * np.clip(np.nan_to_num(at_low / (at_low - at_high), nan=0.5), 0, 1)
    # A jump lies on the edge between two cells.
    edge = np.rint(inner)
    jumps = (low <= edge) & (edge <= high) & ~(np.abs(at_low - at_high) < _JUMP)
    inner = np.where(jumps | (np.abs(inner - edge) < _ON_AN_EDGE), edge, inner)
    first, last = [0.0] * int(above[0]), [float(len(table))] * int(above[-1])
    return np.concatenate([first, inner, last]).reshape(-1, 2)


def highest_terms(table: Table, integrand: Integrand, level: float) -> list[Span]:
    """The fewest whole numbers that hold the level, with any that tie with the last of them."""
    first, last = _range_holding(table, (1 + level) / 2)
    if not last - first < MOST_TERMS_IN_REGION or max(abs(first), abs(last)) > LARGEST_TERM:
        raise OutOfReachError(
            f"The region is spread over more than {MOST_TERMS_IN_REGION:,} values."
        )
    values = np.arange(float(first), float(last) + 1)
    heights, _, noise = integrand.floats(values, exact=True)
    masses = np.exp(heights - heights.max())
    masses *= table.between(first - 0.5, last + 0.5) / masses.sum()
    ranked = np.sort(masses)[::-1]
    least = ranked[np.searchsorted(np.cumsum(ranked[:-1]), level - 2 * table.error)]
    slack = NOISE_MARGIN * noise[masses == least].max() + _ROUNDING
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
    likely = np.flatnonzero(logs >= threshold - _NEARLY_AS_LIKELY)
    first, last = table.value(padded[likely[0]]), table.value(padded[likely[-1] + 2])
    return mp().ceil(first - _WHOLE_WITHIN), mp().floor(last + _WHOLE_WITHIN)
