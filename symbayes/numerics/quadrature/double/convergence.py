"""Whether a double integral converges: along each axis, and along the ridge that joins the peaks.

The inner integrals follow the ridge wherever it leads, so their own tails are the test of it.
"""

from functools import reduce

import numpy as np
from sympy import Expr, Rational, oo

from symbayes.algebra.indexed import uses
from symbayes.errors import NoAnswerError, OutOfReachError
from symbayes.numerics.floats import compile_values
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.double.plane import Plane
from symbayes.numerics.quadrature.double.sweep import Survey
from symbayes.numerics.quadrature.features import POLE, magnitude_of
from symbayes.numerics.quadrature.single.integrand import Factor, Integrand
from symbayes.numerics.quadrature.single.integrate import (
    DivergenceError,
    convergent_tails,
    with_features,
)
from symbayes.numerics.quadrature.single.landmarks import Landmarks
from symbayes.numerics.quadrature.single.tails import PAST_THE_CONSTANTS

_FURTHEST_SLICE = 21
"""An inner integral that fails beyond this outer coordinate is put down to rounding."""
_POLE_SEARCH = np.linspace(-24, 24, 16)
"""Coordinates of a coarse grid, on which a pole's formula may change its sign."""
_MOST_CELLS_SEARCHED = 5_000_000
"""Its points times the rows of data."""
_NEXT_SLICE = 1e-4 * np.sqrt(2)
"""Relative. It is irrational, so that the second slice is at no special value."""
_OFF_ZERO = 1e-30
_OFF_A_LOOK = 1e-3
"""In the coordinate, for the same reason."""
_FURTHEST_NEEDED = 290
"""A tail is never asked to go further than this, just inside the last look."""
_GONE = 60
"""A tail this far below the top, in logs, need not have passed the constants."""
_LEVEL = 1e-10
"""A slope that falls less is level,"""
_LEVEL_DOUBT = 1e-7
"""if it is known this well."""
_RISING = 1e-3
"""The least slope that shows divergence by itself."""
_ZOOM = np.array([0, *(side * k / 8 for k in range(1, 9) for side in (-1, 1))])
"""Steps of a search for a zero. Of equal values, the one nearest to the centre comes first."""
_HALVINGS = 55
"""They use up the digits of a float."""
_RADII = np.array([1e-6, 1e-8])
"""Beside the size of a pole's place: too small for smooth factors to change, but many floats."""
_COMPASS = np.array([(a, b) for a in (-1, 0, 0.7) for b in (-0.6, 0, 1) if a or b])
_CLEAR_FALL = 0.02
"""In logs, from the one radius to the other."""


class UndecidedError(NoAnswerError):
    """The tails show neither that the integral converges nor that it diverges."""


def convergent_survey(plane: Plane) -> Survey:
    """The outer line. It raises `DivergenceError` or `UndecidedError` unless it converges."""
    survey = plane.outer_survey()
    if not plane.assured:
        _TailTest(plane, survey).run()
    if not survey.sound[0]:
        raise OutOfReachError("The integrand is too narrow or too noisy for floating point.")
    return survey


def divergence_along(plane: Plane, axis: int, value: float) -> DivergenceError | None:
    """The one-dimensional test of tails, along an axis with the other variable held."""
    (name, on), (other, held) = plane.axes[axis], plane.axes[1 - axis]
    # As a decimal, it is the very number that a datum was typed as.
    exact = int(value) if held.discrete else Rational(repr(float(value)))
    env = plane.env.with_values({other: exact})
    integrand = Integrand([Factor(layer.expr, name, env, on) for layer in plane.layers])
    marks = Landmarks.of(on, env)
    if marks.empty or not 0 < abs(integrand.constant) < np.inf:
        return None
    try:
        convergent_tails(integrand, reduce(with_features, integrand.factors, marks))
    except DivergenceError as divergence:
        return divergence
    except NoAnswerError:
        return None
    return None


def _nearest_to_zero(plane: Plane, formula: Expr) -> tuple[Floats, Floats]:
    """The point at which the formula is least in size, and its coordinates."""
    function, line = compile_values(formula, plane.env, plane.variables), plane.outer_line
    centre, rows = np.zeros(2), np.arange(len(_ZOOM))[:, None]
    for reach in _POLE_SEARCH[-1] / 2.0 ** np.arange(_HALVINGS):
        across, along = centre[:, None] + reach * _ZOOM
        x = line.value(line.whole(0, line.position(0, across)))
        lines = plane.lines(1, x)
        y = lines.value(lines.whole(rows, lines.position(rows, along)))
        sizes = np.abs(function(x.repeat(len(_ZOOM)), y.ravel()))
        i, j = np.unravel_index(np.fmin(sizes, np.inf).argmin(), y.shape)
        centre = np.array([across[i], along[j]])
    return np.array([x[i], y[i, j]]), centre


class _TailTest:
    def __init__(self, plane: Plane, survey: Survey) -> None:
        self.plane, self.survey, line = plane, survey, plane.outer_line
        self.coordinates, self.heights, _ = (column[0] for column in survey.looks)
        self.values = line.value(line.whole(0, line.position(0, self.coordinates)))

    def run(self) -> None:
        coordinates, heights = self.coordinates, self.heights
        peak = np.nanargmax(heights) if np.isfinite(heights).any() else None
        centre = 0 if peak is None else coordinates[peak]
        # An inner integral that could not be found may be one that diverges.
        unknown = np.flatnonzero(np.isnan(heights) & (np.abs(coordinates) <= _FURTHEST_SLICE))
        self._slices(1, self.values[unknown[np.argsort(np.abs(coordinates[unknown]))[:1]]])
        for side in (-1, 1):
            beyond = unknown[(coordinates[unknown] - centre) * side > 0][::side]
            self._slices(1, self.values[beyond[:2]])
        if peak is not None:
            self._poles(self.values[peak])
        for side in (-1, 1):
            nothing = peak is None and self.survey.sound[0]
            if not (nothing or self.plane.outer_line.closed[side > 0]):
                self._end(side)
        for zero, plates, kind in self.plane.features:
            if kind == POLE and not plates and all(uses(zero, v) for v in self.plane.variables):
                self._point_pole(zero)

    def _slices(self, axis: int, values: Floats) -> None:
        """Divergence on two neighbouring slices is not the accident of one."""
        if axis == 0 and self.plane.linked:
            return
        whole = self.plane.axes[1 - axis][1].discrete
        for value in values:
            nearby = value if whole else value * (1 + _NEXT_SLICE) + _OFF_ZERO
            if (found := divergence_along(self.plane, axis, value)) and divergence_along(
                self.plane, axis, nearby
            ):
                raise found

    def _likely(self, x: float) -> Floats:
        """Two values of the inner variable that are likely at this value of the outer."""
        survey = self.plane.inner_survey(np.array([x]))
        lines, (coordinates, heights, _) = survey.lines, survey.outline
        best = np.argsort(-np.nan_to_num(heights[0], nan=-np.inf))[:2]
        values = lines.value(lines.whole(0, lines.position(0, coordinates[0, best] + _OFF_A_LOOK)))
        return values[np.isfinite(values)]

    def _poles(self, x: float) -> None:
        """Where a pole may cross the plane, test a slice that would meet it."""
        plane = self.plane
        outer = plane.outer_line.value(plane.outer_line.position(0, _POLE_SEARCH))
        lines = plane.lines(1, outer)
        inner = lines.value(lines.position(np.arange(len(outer))[:, None], _POLE_SEARCH))
        crossed = [False, False]
        for zero, plates, _ in (feature for feature in plane.features if feature.kind == POLE):
            function = compile_values(zero, plane.env, plane.variables, plates)
            if function.cells * inner.size > _MOST_CELLS_SEARCHED:
                continue
            values = function(outer.repeat(inner.shape[1]), inner.ravel()).reshape(*inner.shape, -1)
            for axis in (0, 1):
                crossed[axis] |= bool(((values > 0).any(axis) & (values < 0).any(axis)).any())
        if crossed[1]:
            self._slices(1, np.array([x]))
        if crossed[0]:
            self._slices(0, self._likely(x))

    def _point_pole(self, zero: Expr) -> None:
        """No slice meets a pole at one point, as of 1/(x² + y²), so small circles are put round it.

        The integrand must grow more slowly than their areas shrink.
        """
        plane = self.plane
        point, coordinates = _nearest_to_zero(plane, zero)
        real = np.array([not on.discrete for _, on in plane.axes])
        at_an_end = real & (np.abs(coordinates) > _POLE_SEARCH[-1])
        if np.all(at_an_end | ~real):
            return  # The tails have been followed into a corner.
        for axis in map(int, np.flatnonzero(at_an_end)):
            lines = plane.lines(axis, point[:1])
            point[axis] = (lines.upper if coordinates[axis] > 0 else lines.lower)[0]
        radii = (np.abs(point[real]).max() or _OFF_ZERO) * _RADII
        x, y = (point + radii[:, None, None] * _COMPASS * real).reshape(-1, 2).T
        inside = np.ones(len(x), bool)
        for axis, at in enumerate((x, y)):
            lines = plane.lines(axis, x)
            inside &= ~real[axis] | ((lines.lower < at) & (at < lines.upper))
        logs = np.where(inside, plane.at(x, y)[0], np.nan).reshape(len(radii), -1)
        wide, narrow = logs + real.sum() * np.log(radii)[:, None]
        if np.any(narrow - wide > -_CLEAR_FALL):
            place = ", ".join(f"{n} = {v:.6g}" for n, v in zip(plane.variables, point, strict=True))
            raise UndecidedError(f"The integral may diverge at the point {place}.")

    def _end(self, side: int) -> None:
        plane, survey = self.plane, self.survey
        (depths,), ((first, early, late),), (noise,) = survey.far(side)
        far_enough = depths[3] > min(
            magnitude_of(plane.expr, plane.variables, plane.env) + PAST_THE_CONSTANTS,
            _FURTHEST_NEEDED,
        )
        outermost = self.heights[side * self.coordinates >= depths[3]]
        gone = not (outermost > survey.looks.top[0] - _GONE).any()
        # A slope that heads for zero ever faster may yet pass it.
        turning = (late - early) * late < 0 and abs(late - early) > abs(early - first) + noise
        if survey.falls(side)[0] and not turning and (far_enough or gone):
            return
        if len(known := np.flatnonzero(np.isfinite(self.heights))):
            central = known[np.abs(self.coordinates[known]).argmin()]
            self._slices(0, self._likely(self.values[central]))
        name, on = plane.axes[0]
        end = on.expressions[side > 0]
        where = f"as {name} " + {oo: "grows", -oo: "goes to -∞"}.get(end, f"goes to {end}")
        doubt = 2 * abs(late - early) + noise
        level = late > -_LEVEL and doubt < _LEVEL_DOUBT
        if far_enough and not turning and (late > max(doubt, _RISING) or late > early > 0 or level):
            raise DivergenceError({1}, f"along a ridge it doesn't fall away {where}")
        raise UndecidedError(f"It can't be decided whether the integral converges {where}.")
