"""Where a double integral's panels must be narrow, so that no peak or ridge lies between nodes.

The plane is cut into boxes until interval arithmetic shows that each is negligible or resolved.
Boxes are in the coordinates of the lines, and are always halved, so their ends are round numbers.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from symbayes.errors import OutOfReachError
from symbayes.numerics.floats import compile_bounds
from symbayes.numerics.floats.bounds import stray_of
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.floats.spans import SAMPLES
from symbayes.numerics.quadrature.double.lines import Lines, ranks_on
from symbayes.numerics.quadrature.features import magnitude_of
from symbayes.numerics.quadrature.panels import is_clear

if TYPE_CHECKING:
    from symbayes.numerics.quadrature.double.plane import Plane

_NEGLIGIBLE = np.log(1e-9)
"""A box's share of the whole. Hundreds of such boxes stay within the error that is accepted."""
_MOST_BOXES = 150_000
"""A limit on effort, past which there is no answer."""
_MOST_WORK = 4e6
"""Boxes times rows of data."""
_LEAD = 10.0
"""Boxes this near, in logs, to the most that any may hide go first: they may dwarf all the rest."""
_AT_ONCE = (60, 4000)
"""The fewest and the most boxes that are halved in one round."""
_BOXES_IN_A_PANEL = 32
"""Every point is then within a box of a node, so a peak shows in the panel's estimate of error."""
_USUAL_PANEL = 4.0
"""In the coordinate: a panel that the first looks would give anyway."""
_NARROWEST = 1e-11
"""In the coordinate. A narrower box has too few floats in it."""
_WIDE = 0.01
"""Noise in a wider box is that of a far tail, and not of a peak."""
_SHARES = np.linspace(0, 1, SAMPLES)
_PAST_THE_CONSTANTS = 12
"""The boxes reach this far, in logs, past the formula's constants,"""
_LEAST_REACH = 32
"""and to a coordinate between these two."""
_MOST_REACH = 256
_MUCH_MORE = 2
"""In logs, of what one axis of a box may hide beside the other."""


class TooFineError(OutOfReachError):
    """In either order of integration."""

    def __init__(self, *_: object) -> None:
        """Unpickling passes the message."""
        super().__init__(
            "The integrand may have peaks or ridges too narrow to follow in two dimensions."
        )


@dataclass(frozen=True)
class Mesh:
    """The boxes that hold mass. Each array has a row for each, and a column for each axis."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, plane: "Plane") -> "Mesh":
        return _Search(plane).mesh()

    def _panels(self, axis: int) -> Floats:
        """The ends of the panel about each box, or nan if any usual panel will do."""
        width = _BOXES_IN_A_PANEL * (self.high - self.low)[:, axis]
        start = np.where(width < _USUAL_PANEL, np.floor(self.low[:, axis] / width) * width, np.nan)
        return np.column_stack([start, start + width])

    def outer_edges(self) -> Floats:
        edges, narrow = self._panels(0), ~np.isnan(self._panels(0)[:, 0])
        ends = self.low[narrow, 0].min(initial=np.inf), self.high[narrow, 0].max(initial=-np.inf)
        return np.unique(np.clip(edges[narrow], *ends))[None]

    def inner_edges(self, start: Floats, end: Floats) -> Floats:
        """For lines that stand for these stretches of the outer coordinate. Rows end in nan."""
        if not len(self.low):
            return np.empty((len(start), 0))
        order = np.argsort(start)
        first = np.searchsorted(end[order], self.low[:, 0])
        stop = np.searchsorted(start[order], self.high[:, 0], "right")
        counts = np.maximum(stop - first, 0)
        boxes = np.arange(len(counts)).repeat(counts)
        lines = order[np.arange(len(boxes)) - (counts.cumsum() - counts - first)[boxes]]
        panels = self._panels(1)[boxes]
        narrow = ~np.isnan(panels[:, 0])
        lines, boxes, panels = lines[narrow], boxes[narrow], panels[narrow]
        lowest, highest = np.full((2, len(start)), np.nan)
        np.fmin.at(lowest, lines, self.low[boxes, 1])
        np.fmax.at(highest, lines, self.high[boxes, 1])
        panels = np.clip(panels, lowest[lines, None], highest[lines, None])
        # Complex numbers sort by their real part, and then by the other.
        pairs = np.unique(lines[:, None] + 1j * panels)
        lines, places = pairs.real, pairs.imag
        rank = ranks_on(lines)
        edges = np.full((len(start), rank.max(initial=-1) + 1), np.nan)
        edges[lines.astype(int), rank] = places
        return edges


class _Search:
    def __init__(self, plane: "Plane") -> None:
        self.plane, self.count, self.whole = plane.afresh(), 0, -np.inf
        self.along, self.bounds = (
            compile_bounds(plane.expr, plane.env, plane.variables, sides) for sides in (1, 2)
        )

    def mesh(self) -> Mesh:
        """A box is its low ends, its high ends, and the logs of what it may hide and does hold."""
        magnitude = magnitude_of(self.plane.expr, self.plane.variables, self.plane.env)
        steps = 2.0 ** np.arange(
            np.ceil(np.log2(min(max(magnitude + _PAST_THE_CONSTANTS, _LEAST_REACH), _MOST_REACH)))
            + 1
        )
        edges = np.concatenate([-steps[::-1], [0], steps])
        low, high = (np.dstack(np.meshgrid(e, e)).reshape(-1, 2) for e in (edges[:-1], edges[1:]))
        pending, finished = np.empty((0, 6)), []
        while len(low):
            pending = np.concatenate([pending, self._judged(low, high)])
            hiding = pending[:, 4] > self.whole + _NEGLIGIBLE
            finished.append(pending[~hiding])
            pending = pending[hiding][np.argsort(-pending[hiding, 4], kind="stable")]
            low = low[:0]
            while len(pending) and not len(low):
                leading = np.count_nonzero(pending[:, 4] >= pending[0, 4] - _LEAD)
                chosen, pending = np.split(pending, [np.clip(leading, *_AT_ONCE)])
                low, high = self._halved(chosen[:, :2], chosen[:, 2:4])
        boxes = np.concatenate(finished)
        boxes = boxes[boxes[:, 5] > self.whole + _NEGLIGIBLE]
        return Mesh(boxes[:, :2], boxes[:, 2:4])

    def _samples(self, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
        """Both variables on a grid in each box, and the log of the Jacobian there."""
        outer, inner = (low[:, k, None] + (high - low)[:, k, None] * _SHARES for k in (0, 1))
        x, across = _along(self.plane.outer_line, np.zeros((len(low), 1), dtype=int), outer)
        rows = np.arange(x.size)[:, None]
        y, along = _along(self.plane.lines(1, x.ravel()), rows, inner.repeat(SAMPLES, axis=0))
        areas = (across.reshape(-1, 1) + along).reshape(len(low), SAMPLES**2)
        return x.repeat(SAMPLES), y.ravel(), areas

    def _judged(self, low: Floats, high: Floats) -> Floats:
        self.count += len(low)
        if self.count > _MOST_BOXES or self.count * self.bounds.cells > _MOST_WORK:
            raise TooFineError
        x, y, areas = self._samples(low, high)
        logs, size = self.bounds(x, y), np.log(high - low).sum(axis=1)
        largest, least = np.fmax.reduce(areas, axis=1) + size, np.fmin.reduce(areas, axis=1) + size
        sure = logs.low + least
        self.whole = np.logaddexp.reduce(sure[sure < np.inf], initial=-np.inf).clip(self.whole)
        return np.column_stack([low, high, stray_of(logs) + largest, logs.high + largest])

    def _halved(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Along the one axis that hides much more than the other, or else along both."""
        x, y, areas = (part.reshape(-1, SAMPLES, SAMPLES) for part in self._samples(low, high))
        middles = (np.s_[:, :, SAMPLES // 2], np.s_[:, SAMPLES // 2])
        along = np.column_stack([stray_of(self.along(x[m].ravel(), y[m].ravel())) for m in middles])
        x, y, areas = (part.diagonal(0, 1, 2) for part in (x, y, areas))
        clear = self._are_clear(x, y, areas, high - low)
        low, high, cut = low[clear], high[clear], ~(along < along[:, ::-1] - _MUCH_MORE)[clear]
        if (cut & (high - low < _NARROWEST)).any():
            raise TooFineError
        for axis in (0, 1):
            chosen = cut[:, axis]
            upper, middle = low[chosen], (low + high)[chosen, axis] / 2
            upper[:, axis] = middle
            low, high = np.concatenate([low, upper]), np.concatenate([high, high[chosen]])
            high[np.flatnonzero(chosen), axis] = middle
            cut = np.concatenate([cut, cut[chosen]])
        return low, high

    def _are_clear(self, x: Floats, y: Floats, areas: Floats, widths: Floats) -> Any:
        """Where floats have lost their digits throughout a box, bounds in floats tell nothing."""
        logs, _, noise = self.plane.at(x.ravel(), y.ravel())
        depths = self.whole - logs - areas.ravel()
        held = (logs < np.inf).reshape(-1, SAMPLES)
        clear = is_clear(logs, noise, depths).reshape(held.shape).any(axis=1)
        if (~clear & (widths.min(axis=1) < _WIDE)).any():
            raise TooFineError
        # Where floats begin to overflow need not be found exactly.
        return clear & (held.all(axis=1) | (widths.max(axis=1) > 1))


def _along(lines: Lines, rows: Any, coordinates: Floats) -> tuple[Floats, Floats]:
    """The variable at rows of coordinates, and the log of its slope: -inf beyond the last term."""
    positions = lines.position(rows, coordinates)
    slopes = lines.log_slope(rows, coordinates) + np.zeros_like(positions)
    if not lines.discrete:
        return positions, slopes
    first, last = positions[:, :1], positions[:, -1:]
    outside = (last < lines.lower[rows]) | (first > lines.upper[rows] + 1)
    terms = lines.whole(rows, np.where(last - first < 1, (first + last) / 2, positions))
    between = (last - first > 4 * SAMPLES) & lines.smooth
    positions = np.where(between, np.clip(positions, terms[:, :1], terms[:, -1:]), terms)
    return lines.value(positions), np.where(outside, -np.inf, slopes)
