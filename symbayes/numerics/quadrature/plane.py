"""A double integral or sum in floats: along the inner variable, for each value of the outer.

Each inner line finds its own peak and width, so a ridge or a funnel costs no more than a round hill.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sympy import Expr, Float, Mul, S, Symbol, oo

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import split_factors, uses
from symbayes.algebra.support import Interval
from symbayes.errors import NoAnswerError
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_log, compile_values, shaken
from symbayes.numerics.floats_rewrite import prepared
from symbayes.numerics.floats_scope import Floats
from symbayes.numerics.quadrature.estimate import Real, mp, real
from symbayes.numerics.quadrature.features import (
    HINT,
    POLE,
    FeatureFinder,
    affine,
    continues_smoothly,
    is_bounded,
    magnitude_of,
)
from symbayes.numerics.quadrature.integrand import (
    MOST_FLOAT_CELLS,
    Factor,
    Integrand,
)
from symbayes.numerics.quadrature.integrate import DivergenceError, convergent_tails, with_features
from symbayes.numerics.quadrature.landmarks import Landmarks
from symbayes.numerics.quadrature.lines import Lines
from symbayes.numerics.quadrature.panels import SIZE, Layout, Panels, Sample
from symbayes.numerics.quadrature.sweep import Survey, Sweep, Switch, term_positions

Axis = tuple[Symbol, Interval]

MOST_POINTS = 12_000_000
_MOST_OUTER_PANELS = 400
_MOST_INNER_PANELS = 150
_WHOLE_LINE = np.linspace(-300, 300, 60_001)
_FURTHEST_SLICE = 21
_POLE_SEARCH = np.linspace(-24, 24, 16)
_MOST_CELLS_SEARCHED = 5_000_000
_MOST_SWITCHES = 12
_MOST_HINTS = 12
_SPOT_CHECKS = np.array([0, SIZE // 2, SIZE - 1])


class UndecidedError(NoAnswerError):
    """The tails show neither that the integral converges nor that it diverges."""


class Layer:
    """A factor of the integrand in both variables, as a constant times the part that varies."""

    def __init__(self, expr: Expr, axes: Sequence[Axis], env: Environment) -> None:
        variables, whole = [name for name, _ in axes], [name for name, on in axes if on.discrete]
        constant, self.expr = split_factors(prepared(expr, env, variables), *variables)
        self.constant = real(env.precise(constant))
        self.floats = compile_log(self.expr, env, variables, shaky=True, whole=whole)


@dataclass(frozen=True)
class Grid:
    """A finished integral. `rows` gives the inner line of each of the outer panels' nodes."""

    outer: Sweep
    inner: Sweep
    rows: Any
    values: Floats
    """The outer variable on each inner line."""
    constant: Real

    def _scaled(self, sums: Floats) -> Real:
        return self.constant * mp().exp(float(self.outer.top[0])) * float(sums[0])

    @property
    def total(self) -> Real:
        return self._scaled(self.outer.total)

    @property
    def size(self) -> Real:
        return abs(self._scaled(self.outer.size))

    @property
    def error(self) -> Real:
        return abs(self._scaled(self.outer.error))


class Plane:
    """The product of some layers. Where one is zero, later ones don't matter.

    If it is `assured` that the integral converges, the tails are not tested.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        outer: Axis,
        inner: Axis,
        env: Environment,
        assured: bool = False,
    ) -> None:
        self.assured = assured
        self.layers, self.axes, self.env = layers, (outer, inner), env
        self.variables = (outer[0], inner[0])
        self.expr = Mul(*(layer.expr for layer in layers))
        self.constant = mp().fprod(layer.constant for layer in layers)
        self._bounds = [
            [compile_values(end, env, [outer[0]]) for end in on.expressions] for _, on in self.axes
        ]
        positive = tuple(name for name, on in self.axes if on.lower.is_nonnegative)
        self._features = FeatureFinder(self.variables, env, positive).features(
            *(layer.expr for layer in layers)
        )
        self._cells = max(layer.floats.cells for layer in layers)
        self._points = 0

    def times(self, g: Expr) -> "Plane":
        """With one more layer. This plane's own integral must converge."""
        return Plane(
            [*self.layers, Layer(g, self.axes, self.env)],
            *self.axes,
            self.env,
            is_bounded(g, self.variables),
        )

    @property
    def linked(self) -> bool:
        """Whether the inner bounds depend on the outer variable."""
        return any(uses(end, self.variables[0]) for end in self.axes[1][1].expressions)

    def turned(self, assured: bool = False) -> "Plane":
        """The same integral in the other order."""
        outer, (name, on) = self.axes
        expr = self.expr * Float(self.constant, 40)
        if self.linked:
            line = self.outer_line
            bounds = self.lines(1, line.value(line.whole(0, line.position(0, _WHOLE_LINE))))
            ends = map(_as_bound, (np.nanmin(bounds.lower), np.nanmax(bounds.upper)))
            expr, on = expr * Indicator(on.contains(name)), Interval(*ends, on.discrete)
        layer = Layer(expr, self.axes[::-1], self.env)
        return Plane([layer], (name, on), outer, self.env, assured)

    def require_convergence(self) -> None:
        """Raise `DivergenceError` or `UndecidedError` unless the integral converges."""
        if not self.assured:
            _ = self.survey

    def lines(self, axis: int, x: Floats) -> Lines:
        on = self.axes[axis][1]
        lower, upper = (bound(x) for bound in self._bounds[axis])
        if on.discrete:
            lower, upper = np.ceil(lower), np.floor(upper)
        return Lines(
            lower, upper, (on.lower != -oo, on.upper != oo), on.discrete, self._smooth[axis]
        )

    @cached_property
    def outer_line(self) -> Lines:
        return self.lines(0, np.zeros(1))

    @cached_property
    def _smooth(self) -> tuple[bool, bool]:
        (x, _), (y, on) = self.axes
        linked = self.linked or any(
            kind != HINT and uses(zero, x) and uses(zero, y) for zero, _, kind in self._features
        )
        return continues_smoothly(self.expr, x) and not (
            linked and on.discrete
        ), continues_smoothly(self.expr, y)

    @cached_property
    def _switches(self) -> tuple[list[Switch], list[Any]]:
        """Functions whose zeros are breaks: of the outer variable alone, and of both."""
        zeros = [zero for zero, plates, kind in self._features if kind != HINT and not plates]
        own = [
            (uses(zero, self.variables[1]), compile_values(zero, self.env, self.variables))
            for zero in zeros[:_MOST_SWITCHES]
        ]
        value = self.outer_line.value
        outer: list[Switch] = [
            (lambda _, positions, f=f: f(value(positions), [0.0]))  # type: ignore[misc]
            for both, f in own
            if not both
        ]
        return outer, [f for both, f in own if both]

    @cached_property
    def _hints(self) -> list[Floats]:
        """For each variable, places where some term that has no other is centred."""
        hints = []
        for name, other in (self.variables, self.variables[::-1]):
            found = [np.empty(0)]
            for zero, plates, _ in FeatureFinder((name,), self.env).features(self.expr):
                if not uses(zero, other) and (line := affine(zero, name)):
                    found.append(compile_values(-line[1] / line[0], self.env, [], plates)().ravel())
            places = np.unique(np.concatenate(found))
            places = places[np.isfinite(places)]
            hints.append(places[:: 1 + len(places) // _MOST_HINTS])
        return hints

    def at(self, x: Floats, y: Floats, spots: Any = slice(None), first: int = 0) -> Sample:
        """The layers from the first on. The noise is measured at the spots only."""
        self._points += len(y)
        if self._points > MOST_POINTS or self._points * self._cells > MOST_FLOAT_CELLS:
            raise NoAnswerError("Quadrature in two dimensions would take too long here.")
        moved = [
            np.where(on.discrete & (v == np.rint(v)), v, shaken(v, copy))[spots]
            for copy, (v, (_, on)) in enumerate(zip((x, y), self.axes, strict=True))
        ]
        found = np.zeros_like(y), np.ones_like(y), np.zeros_like(moved[0])
        for layer in self.layers[first:]:
            logs, signs = layer.floats(x, y)
            found = _product(found, (logs, signs, layer.floats.noise(logs[spots], *moved)), spots)
        return found

    def _at_nodes(self, x: Floats, lines: Lines, layout: Layout, first: int = 0) -> Sample:
        y = lines.value(term_positions(lines, layout))
        spots = (SIZE * np.arange(len(layout))[:, None] + _SPOT_CHECKS).ravel()
        logs, signs, noise = self.at(x[layout.line].repeat(SIZE), y.ravel(), spots, first)
        # Noise changes by powers of the variables, so it is spread geometrically.
        known = np.log(np.clip(noise, 1e-17, 1e3)).reshape(-1, 3)
        known[:, [0, 2]] = np.minimum(
            known[:, [0, 2]], known[:, [1]] + 2 + (layout.high - layout.low)[:, None]
        )
        return logs.reshape(y.shape), signs.reshape(y.shape), np.exp(known @ _SPREAD)

    def inner_survey(self, x: Floats) -> Survey:
        lines = self.lines(1, x)
        switches: list[Switch] = [
            (lambda rows, positions, f=f: f(x[rows], lines.value(positions)))  # type: ignore[misc]
            for f in self._switches[1]
        ]
        return Survey.of(
            lines, lambda rows, at: self.at(x[rows], lines.value(at)), switches, self._hints[1]
        )

    def inner_sweep(self, x: Floats) -> Sweep:
        return self._swept(x, self.inner_survey(x))

    def _swept(self, x: Floats, survey: Survey) -> Sweep:
        return survey.integrated(
            lambda layout: self._at_nodes(x, survey.lines, layout), _MOST_INNER_PANELS * len(x)
        )

    def marginal(self, _: Any, positions: Floats) -> Sample:
        """The inner integrals. One that rounding blurs is guessed at, to guide the search."""
        x = self.outer_line.value(positions)
        survey = self.inner_survey(x)
        logs, signs, noise = self._swept(x, survey).sample
        blurred = np.isnan(logs) & (survey.outline.top < -1e12)
        logs = np.where(blurred & np.isfinite(survey.outline.top), survey.outline.top, logs)
        return logs, signs, np.where(blurred, -5e-10 * logs, noise)

    @cached_property
    def survey(self) -> Survey:
        """The outer line, once its tails have shown that the integral converges."""
        survey = Survey.of(self.outer_line, self.marginal, self._switches[0], self._hints[0])
        if self.assured:
            survey = replace(survey, assured=True)
        else:
            self._test_tails(survey)
        if not survey.sound[0]:
            raise NoAnswerError("The integrand is too narrow or too noisy for floating point.")
        return survey

    def _test_tails(self, survey: Survey) -> None:
        coordinates, heights = survey.looks.coordinates[0], survey.looks.heights[0]
        values = self.outer_line.value(
            self.outer_line.whole(0, self.outer_line.position(0, coordinates))
        )
        unknown = np.flatnonzero(np.isnan(heights) & (np.abs(coordinates) <= _FURTHEST_SLICE))
        centre = coordinates[np.nanargmax(heights)] if np.isfinite(heights).any() else 0
        for side in (-1, 1):
            beyond = unknown[(coordinates[unknown] - centre) * side > 0][::side]
            self._test_slices(1, values[beyond[:2]])
        if np.isfinite(heights).any():
            self._test_poles(values[np.nanargmax(heights)])
        for side in (-1, 1):
            self._test_end(survey, side, values)

    def _slice_diverges(self, axis: int, value: float) -> DivergenceError | None:
        """The one-dimensional test of tails, along an axis with the other variable held."""
        (name, on), (other, held) = self.axes[axis], self.axes[1 - axis]
        env = self.env.with_values({other: int(value) if held.discrete else Float(value)})
        factors = [Factor(layer.expr, name, env, on.discrete) for layer in self.layers]
        marks = Landmarks.of(on, env)
        try:
            if marks.empty or not 0 < abs((integrand := Integrand(factors)).constant) < mp().inf:
                return None
            for factor in factors:
                marks = with_features(marks, factor)
            convergent_tails(integrand, marks)
        except DivergenceError as divergence:
            return divergence
        except NoAnswerError:
            return None
        return None

    def _test_slices(self, axis: int, values: Floats) -> None:
        """Divergence on two neighbouring slices is not the accident of one."""
        held = self.axes[1 - axis][1]
        if axis == 0 and self.linked:
            return
        for value in values:
            nearby = value if held.discrete else value * (1 + 1e-4 * np.sqrt(2)) + 1e-30
            if (found := self._slice_diverges(axis, value)) and self._slice_diverges(axis, nearby):
                raise found

    def _typical(self, x: float) -> Floats:
        """Two values of the inner variable that are likely at this value of the outer."""
        survey = self.inner_survey(np.array([x]))
        likely = np.argsort(-np.nan_to_num(survey.outline.heights[0], nan=-np.inf))[:2]
        lines = survey.lines
        return lines.value(
            lines.whole(0, lines.position(0, survey.outline.coordinates[0, likely] + 1e-3))
        )

    def _test_poles(self, x: float) -> None:
        """Where a pole may cross the plane, test a slice that would meet it."""
        outer = self.outer_line.value(self.outer_line.position(0, _POLE_SEARCH))
        lines = self.lines(1, outer)
        inner = lines.value(lines.position(np.arange(len(outer))[:, None], _POLE_SEARCH))
        crossed = [False, False]
        for zero, plates, _ in (feature for feature in self._features if feature.kind == POLE):
            function = compile_values(zero, self.env, self.variables, plates)
            if function.cells * inner.size > _MOST_CELLS_SEARCHED:
                continue
            values = function(outer.repeat(inner.shape[1]), inner.ravel()).reshape(*inner.shape, -1)
            for axis in (0, 1):
                crossed[axis] |= bool(((values > 0).any(axis) & (values < 0).any(axis)).any())
        for axis in (1, 0):
            if crossed[axis]:
                self._test_slices(axis, np.array([x]) if axis else self._typical(x))

    def _test_end(self, survey: Survey, side: int, values: Floats) -> None:
        if self.outer_line.closed[side > 0] or _is_zero(survey):
            return
        (depths,), ((first, early, late),), (noise,) = survey.far(side)
        coordinates, heights, _ = (column[0] for column in survey.looks)
        far_enough = depths[3] > min(magnitude_of(self.expr, self.variables, self.env) + 8, 290)
        gone = not (heights[side * coordinates >= depths[3]] > survey.looks.top[0] - 60).any()
        # A slope that heads for zero ever faster may yet pass it.
        turning = (late - early) * late < 0 and abs(late - early) > abs(early - first) + noise
        if survey.falls(side)[0] and not turning and (far_enough or gone):
            return
        if len(known := np.flatnonzero(np.isfinite(heights))):
            self._test_slices(0, self._typical(values[known[np.abs(coordinates[known]).argmin()]]))
        name, on = self.axes[0]
        end = on.expressions[side > 0]
        where = (
            f"as {name} grows" if end == oo else f"as {name} goes to {'-∞' if end == -oo else end}"
        )
        doubt = 2 * abs(late - early) + noise
        level = late > -1e-10 and doubt < 1e-7
        if far_enough and not turning and (late > max(doubt, 1e-3) or late > early > 0 or level):
            raise DivergenceError({1}, f"along a ridge it doesn't fall away {where}")
        raise UndecidedError(f"It can't be decided whether the integral converges {where}.")

    def integrated(self) -> Grid:
        line, sweeps, nodes = self.outer_line, list[Sweep](), list[Floats]()

        def sample(layout: Layout) -> Sample:
            nodes.append(line.value(term_positions(line, layout)).ravel())
            distinct, back = np.unique(nodes[-1], return_inverse=True)
            nodes[-1] = distinct
            sweeps.append(self.inner_sweep(distinct))
            logs, signs, noise = (part[back].reshape(-1, SIZE) for part in sweeps[-1].sample)
            return logs, signs, noise

        outer = self.survey.integrated(sample, _MOST_OUTER_PANELS)
        values, starts = np.concatenate(nodes), np.cumsum([0, *map(len, nodes)])
        order = np.argsort(values)
        rows = order[np.searchsorted(values[order], line.value(term_positions(line, outer.panels)))]
        panels = Panels.joined(
            [
                replace(s.unordered, line=s.unordered.line + k)
                for s, k in zip(sweeps, starts, strict=False)
            ]
        )
        inner = Sweep(
            self.lines(1, values),
            panels[np.isin(panels.line, rows)],
            np.concatenate([s.sound for s in sweeps]),
        )
        return Grid(outer, inner, rows, values, self.constant)

    def on_grid(self, grid: Grid) -> Grid:
        """The integral on the nodes of another, whose integrand lacks only the last layer."""
        lines, panels = grid.inner.lines, grid.inner.panels
        last = self._at_nodes(grid.values, lines, panels, len(self.layers) - 1)
        sample = _product((panels.logs, panels.signs, panels.noise), last, slice(None))
        inner = Sweep(lines, Panels.summed(lines, panels, sample), grid.inner.sound)
        logs, signs, noise = (part[grid.rows] for part in inner.sample)
        outer = Panels.summed(grid.outer.lines, grid.outer.panels, (logs, signs, noise))
        return Grid(
            replace(grid.outer, unordered=outer), inner, grid.rows, grid.values, self.constant
        )


_ALONG = (1 - np.cos(np.linspace(0, np.pi, SIZE))) / 2
_SPREAD = np.stack([np.interp(_ALONG, [0, 0.5, 1], unit) for unit in np.eye(3)])


def _is_zero(survey: Survey) -> bool:
    return bool(survey.outline.top[0] == -np.inf and survey.sound[0])


def _as_bound(end: float) -> Expr:
    if abs(end) > 1e100:
        return oo if end > 0 else -oo
    return Float(end) if abs(end) > 1e-100 else S.Zero


def _product(first: Sample, second: Sample, spots: Any) -> Sample:
    alive = first[0] != -np.inf
    noise = np.where(alive[spots], first[2] + second[2], first[2])
    noise[(second[0][spots] == -np.inf) & (second[2] == 0)] = 0
    return (
        np.where(alive, first[0] + second[0], -np.inf),
        np.where(alive, first[1] * second[1], 0),
        noise,
    )
