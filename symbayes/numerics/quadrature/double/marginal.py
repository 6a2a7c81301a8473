"""The marginal law of the outer variable of a finished double integral.

Probabilities, quantiles and regions are read off the running total of the outer panels.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sympy import Basic, S

from symbayes.errors import NoAnswerError, OutOfReachError, TieError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.double.climb import summits
from symbayes.numerics.quadrature.double.convergence import divergence_along
from symbayes.numerics.quadrature.double.grid import ACCEPTED_ERROR, Grid
from symbayes.numerics.quadrature.double.plane import Plane
from symbayes.numerics.quadrature.double.sweep import Sweep
from symbayes.numerics.quadrature.estimate import (
    Estimate,
    Real,
    checked,
    exactly,
    mp,
    quietly,
    real,
)
from symbayes.numerics.quadrature.features import roots_of_lines
from symbayes.numerics.quadrature.panels import ERROR_TERMS, NOISE_MARGIN, TO_SERIES, series_at
from symbayes.numerics.quadrature.roots import first_reaching, peaks_beside
from symbayes.numerics.quadrature.single.regions import Span, highest_region

_ACCEPTED_FOR_PLACES = 1e-4
"""The relative error of a quantile, a mode or a region's end, which magnify that of the total."""
_MODE_STARTS = 4
"""The search for a mode starts from one node in so many."""
_NEAR_A_MODE = 0.05
"""In interquartile ranges. The search's own starts tell apart peaks that are further off."""
_MOST_POLES = 12
"""Places at which a deviation vanishes with the inner variable. Each costs a test of tails."""
_NEAR_AN_END = np.array([1e-10, 1e-14])
"""Relative distances, which floats still resolve. From an end at 0 they are shares of the next."""
_NEAR_ZERO = 1e-40
_RISING = 1e-3
"""A bounded density's log changes by less than this between them."""
_HEIGHT_ERROR = 10
"""A height between nodes is known so many times less well than the area under it."""
_SMOOTH_LOGS = 1e-6
"""A series for a panel's logs is used if its error is below this."""


class Marginal:
    """The law of one variable of a pair. Probabilities have an absolute error near 1e-8."""

    def __init__(self, plane: Plane, grid: Grid, error: Real) -> None:
        self._plane, self._sweep, self._line = plane, grid.outer, plane.outer_line
        self._error = float(error)

    def _number(self, value: Any) -> float:
        return float(self._plane.env.precise(value) if isinstance(value, Basic) else value)

    def _below(self, coordinate: float) -> float:
        sweep, panels = self._sweep, self._sweep.panels
        (left, _, _, rise), (right, _, _, fall) = sweep.caps[:, :, 0]
        if coordinate < panels.low[0]:
            return float(
                left and left * np.exp(rise * (coordinate - panels.low[0])) / sweep.total[0]
            )
        if coordinate > panels.high[-1]:
            return 1 - float(
                right and right * np.exp(fall * (panels.high[-1] - coordinate)) / sweep.total[0]
            )
        panel = np.searchsorted(panels.low, [coordinate], side="right") - 1
        return float(sweep.below(panel, np.array([coordinate]))[0])

    @quietly
    def cdf(self, x: Any) -> Estimate:
        line, point = self._line, self._number(x)
        position = np.floor(point) + 1 if line.discrete else point
        if not line.lower[0] < position < line.upper[0] + line.discrete:
            return exactly(int(position > line.lower[0]))
        share = self._below(float(line.coordinate(0, position)))
        return Estimate(real(min(max(share, 0), 1)), real(2 * self._error))

    @quietly
    def pdf(self, x: Any) -> Estimate:
        line, point = self._line, self._number(x)
        if not line.lower[0] <= point <= line.upper[0] or (line.discrete and point % 1):
            return exactly(0)
        (logarithm,), _, (noise,) = self._plane.afresh().inner_sweep(np.array([point])).sample
        density = mp().exp(float(logarithm - self._sweep.top[0])) / float(self._sweep.total[0])
        return checked(density, density * float(noise + self._error), limit=3 * ACCEPTED_ERROR)

    def _reaching(self, level: float) -> float:
        panels = self._sweep.panels
        if not 0 < level < 1:
            raise OutOfReachError("That level is too far out in the tail.")
        coordinate = first_reaching(
            self._below, level, panels.low[0], panels.high[-1] - panels.low[0]
        )
        return float(self._line.position(0, coordinate))

    @property
    def _interquartile_range(self) -> float:
        return self._reaching(0.75) - self._reaching(0.25)

    @quietly
    def quantile(self, level: Any) -> Estimate:
        share = self._number(level)
        low, value, high = (self._reaching(share + k * self._error) for k in (-1, 0, 1))
        if self._line.discrete:
            first, last = np.ceil(low) - 1, np.ceil(high) - 1
            return checked(first, 0 if last - first <= 1 else last - first, limit=ACCEPTED_ERROR)
        scale = max(abs(value), self._interquartile_range)
        return checked(value, max(high - value, value - low), scale, _ACCEPTED_FOR_PLACES)

    @quietly
    def mode(self) -> Estimate:
        starts, plane = self._sweep.panels.nodes[:, ::_MODE_STARTS].ravel(), self._plane.afresh()
        (x,), (error,), _, _ = summits(self._line, plane.marginal, starts)
        spread = self._interquartile_range
        twins = peaks_beside(x, error, _NEAR_A_MODE * spread, self._log_density)
        if not error < np.inf or (not self._line.discrete and [*twins]):
            raise TieError("There is no single mode.")
        for pole in (pole for pole in self._poles() if abs(pole - x) > error):
            raise NoAnswerError(
                f"The density is infinite at {plane.variables[0]} = {pole:.6g}, so its peak at "
                f"{x:.6g} is only a local mode."
            )
        return checked(x, error, max(abs(x), spread), _ACCEPTED_FOR_PLACES)

    def _log_density(self, x: Floats) -> tuple[Floats, Floats]:
        """Up to a constant, and its noise."""
        inside = (self._line.lower < x) & (x < self._line.upper)
        logs, noise = np.full((2, len(x)), np.nan)
        if inside.any():
            logs[inside], _, noise[inside] = self._plane.afresh().inner_sweep(x[inside]).sample
        return logs, noise + self._error

    def _poles(self) -> Iterator[float]:
        """One may hold too little mass to be seen, as a horseshoe's does given a large datum."""
        (low,), (high,) = self._line.lower, self._line.upper
        if self._line.discrete:
            return
        plane, (outer, inner) = self._plane, self._plane.variables
        places = roots_of_lines(plane.expr, outer, plane.env, {inner: S.Zero}, _MOST_POLES)
        for place in np.union1d(places, [0]):
            if low < place < high and divergence_along(plane, 1, place):
                yield place
        for end, side in ((low, 1), (high, -1)):
            if np.isfinite(end):
                gaps = (abs(end) or _NEAR_ZERO) * _NEAR_AN_END
                (far, near), noise = self._log_density(end + side * gaps)
                if near - far > _RISING + NOISE_MARGIN * noise.sum():
                    yield end

    @quietly
    def hdi(self, level: Any) -> list[Span]:
        """The highest-density region, as intervals from left to right."""
        if self._line.discrete:
            raise NoAnswerError(
                "A count's highest-density region is found only if it is the one unknown left."
            )
        cells = _Cells(self._sweep, _HEIGHT_ERROR * self._error)
        return highest_region(cells, self._number(level), _ACCEPTED_FOR_PLACES)


class _Cells:
    """A sweep's one line as the `Cells` of a region: a cap, the panels, and another cap."""

    def __init__(self, sweep: Sweep, error: float) -> None:
        self.error, self._sweep, panels = error, sweep, sweep.panels
        self.caps = np.array([0, len(panels) + 1])
        self._masses, self._rates = sweep.caps[:, 0, 0] / sweep.total[0], sweep.caps[:, 3, 0]
        self._rates = np.where(self._masses > 0, self._rates, 1)
        log_unit = sweep.top[0] + np.log(sweep.total[0])
        self._values = np.nan_to_num(panels.values(log_unit)) @ TO_SERIES
        # Where the mass is too small to have been resolved, its logs are still smooth.
        self._logs = (panels.logs - log_unit) @ TO_SERIES
        self._by_logs = np.abs(self._logs[:, -ERROR_TERMS:]).sum(axis=1) < _SMOOTH_LOGS

    def __len__(self) -> int:
        return len(self._sweep.panels) + 2

    def _located(self, place: Any) -> tuple[Any, Floats, Floats]:
        """The nearest panel, the share of the way across it, and the coordinate."""
        panels, (rise, fall) = self._sweep.panels, self._rates
        panel = np.clip(np.floor(place) - 1, 0, len(panels) - 1).astype(int)
        share = np.clip(place - 1 - panel, 0, 1)
        before, after = np.log(np.minimum([place, len(self) - place], 1))
        inside = panels.low[panel] + share * (panels.high - panels.low)[panel]
        return panel, share, inside + before / rise - after / fall

    def _in_caps(self, place: Any, left: Any, inside: Any, right: Any) -> Any:
        return np.where(place < 1, left, np.where(place > len(self) - 1, right, inside))

    def node_places(self) -> Floats:
        panels = self._sweep.panels
        shares = (panels.nodes - panels.low[:, None]) / (panels.high - panels.low)[:, None]
        return (shares + np.arange(1, len(panels) + 1)[:, None]).ravel()

    def below(self, place: Any) -> Any:
        (panel, _, coordinate), (left, right) = self._located(place), self._masses
        inside = self._sweep.below(panel, coordinate)
        return self._in_caps(place, left * place, inside, 1 - right * (len(self) - place))

    def log_density(self, place: Any) -> Floats:
        (panel, share, coordinate), (left, right) = self._located(place), self._masses * self._rates
        slope = self._sweep.lines.log_slope(0, coordinate)
        plain = series_at(self._values[panel], share)
        heights = self._in_caps(place, left * place, plain, right * (len(self) - place))
        logs = np.log(np.maximum(heights, 0)) - slope
        by_logs = np.where(self._by_logs[panel], series_at(self._logs[panel], share), logs)
        return self._in_caps(place, logs, by_logs, logs)

    def value(self, place: float) -> Real:
        return real(self._sweep.lines.position(0, self._located(np.float64(place))[2]))
