"""The integrand of a double integral, and its inner integral at each value of the outer variable.

Each inner line finds its own peak and width, so ridges and funnels need no special care.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from sympy import Expr, Float, Mul, S, Symbol, oo

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import split_factors, uses
from symbayes.algebra.support import Interval
from symbayes.errors import OutOfReachError
from symbayes.numerics.floats import ValueFunction, compile_log, compile_values, perturbed
from symbayes.numerics.floats.rewrite import prepared
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.floats.shapes import may_hide
from symbayes.numerics.quadrature.double.lines import RELATIVE_NOISE, Lines
from symbayes.numerics.quadrature.double.mesh import Mesh
from symbayes.numerics.quadrature.double.sweep import Survey, Sweep, Switch, term_positions
from symbayes.numerics.quadrature.estimate import mp, real
from symbayes.numerics.quadrature.features import (
    HINT,
    FeatureFinder,
    affine,
    continues_smoothly,
    is_bounded,
)
from symbayes.numerics.quadrature.panels import NO_DIGITS, SIZE, Layout, Sample
from symbayes.numerics.quadrature.single.integrand import MOST_FLOAT_CELLS

if TYPE_CHECKING:
    from symbayes.numerics.environment import Environment

Axis = tuple[Symbol, Interval]

MOST_POINTS = 12_000_000
"""A limit on effort for one integral, past which there is no answer."""
_MOST_INNER_PANELS = 150
"""For a line, on average."""
_MOST_SWITCHES = 12
"""Breaks that are located on every line. Any others are left to the splitting of panels."""
_MOST_HINTS = 12
"""Each is one more look on every line."""
_MOST_KINKS = 300
"""Each is one more panel on every line."""
_WHOLE_LINE = np.linspace(-300, 300, 60_001)
"""Outer coordinates, over which the widest inner bounds are found."""
_SPOT_CHECKS = np.array([0, SIZE // 2, SIZE - 1])
"""The nodes of a panel at which noise is measured. `_SPREAD` interpolates it to the rest."""
_ALONG = (1 - np.cos(np.linspace(0, np.pi, SIZE))) / 2
_SPREAD = np.stack([np.interp(_ALONG, [0, 0.5, 1], unit) for unit in np.eye(3)])
_LEAST_NOISE = 1e-17
"""It keeps the log of the noise finite."""
_BLURRED = 1e12
"""A line whose logs are this far below 0 has lost the digits that its integral needs."""
_ENDLESS = 1e100
"""An inner bound that gets this large has no limit, and one that gets to its inverse is 0."""
_CONSTANT_DIGITS = 40


class Layer:
    """A factor of the integrand in both variables, as a constant times the part that varies."""

    def __init__(self, expr: Expr, axes: Sequence[Axis], env: Environment) -> None:
        variables, whole = [name for name, _ in axes], [name for name, on in axes if on.discrete]
        constant, self.expr = split_factors(prepared(expr, env, variables), *variables)
        self.constant = real(env.precise(constant))
        self.floats = compile_log(self.expr, env, variables, perturbable=True, discrete=whole)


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
        self.features = FeatureFinder(self.variables, env, positive).features(
            *(layer.expr for layer in layers)
        )
        self._cells = max(layer.floats.cells for layer in layers)
        self._points = 0
        self._kernel: Plane | None = None
        """One whose mesh will serve for this."""

    def times(self, g: Expr) -> Plane:
        """With one more layer. This plane's own integral must converge."""
        layer = Layer(g, self.axes, self.env)
        plane = Plane([*self.layers, layer], *self.axes, self.env, is_bounded(g, self.variables))
        if not (g.has(Indicator, When) or may_hide(layer.expr, self.variables)):
            plane._kernel = self
        return plane

    @property
    def is_plain_multiple(self) -> bool:
        """Whether the last layer adds no feature of its own, so that the same nodes may serve."""
        return self._kernel is not None

    @cached_property
    def mesh(self) -> Mesh:
        if self._kernel is not None:
            return self._kernel.mesh
        hiding = may_hide(self.expr, self.variables)
        return Mesh.of(self) if hiding else Mesh(np.empty((0, 2)), np.empty((0, 2)))

    @property
    def linked(self) -> bool:
        """Whether the inner bounds depend on the outer variable."""
        return any(uses(end, self.variables[0]) for end in self.axes[1][1].expressions)

    def turned(self, assured: bool = False) -> Plane:
        """The same integral in the other order."""
        outer, (name, on) = self.axes
        expr = self.expr * Float(self.constant, _CONSTANT_DIGITS)
        if self.linked:
            line = self.outer_line
            bounds = self.lines(1, line.value(line.whole(0, line.position(0, _WHOLE_LINE))))
            lower, upper = _as_bound(np.nanmin(bounds.lower)), _as_bound(np.nanmax(bounds.upper))
            expr, on = expr * Indicator(on.contains(name)), Interval(lower, upper, on.discrete)
        layer = Layer(expr, self.axes[::-1], self.env)
        return Plane([layer], (name, on), outer, self.env, assured)

    def afresh(self) -> Plane:
        """The same plane, with a new allowance of work."""
        plane = copy(self)
        plane._points = 0
        return plane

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
        breaks = (zero for zero, _, kind in self.features if kind != HINT)
        # A sum whose range moves with x is a staircase in x.
        stepped = on.discrete and (self.linked or any(uses(z, x) and uses(z, y) for z in breaks))
        in_x, in_y = (continues_smoothly(self.expr, self.env, name) for name in (x, y))
        return in_x and not stepped, in_y

    @cached_property
    def _switches(self) -> list[tuple[bool, ValueFunction]]:
        """Functions whose zeros are breaks, and whether each uses the inner variable."""
        zeros = [zero for zero, plates, kind in self.features if kind != HINT and not plates]
        return [
            (uses(zero, self.variables[1]), compile_values(zero, self.env, self.variables))
            for zero in zeros[:_MOST_SWITCHES]
        ]

    @cached_property
    def _fixed_places(self) -> list[tuple[Floats, Floats]]:
        """For each variable, its hints and its kinks at the data, where the other has no say."""
        places = []
        for name, other in (self.variables, self.variables[::-1]):
            hints, kinks = [], []
            for zero, plates, kind in FeatureFinder((name,), self.env).features(self.expr):
                if not uses(zero, other) and (line := affine(zero, name)):
                    hints.append(compile_values(-line[1] / line[0], self.env, [], plates)().ravel())
                    kinks += hints[-1:] if plates and kind != HINT else []
            places.append((_thinned(hints, _MOST_HINTS), _thinned(kinks, _MOST_KINKS)))
        return places

    def at(self, x: Floats, y: Floats, spots: Any = slice(None), first: int = 0) -> Sample:
        """The layers from the first on. The noise is measured at the spots only."""
        self._points += len(y)
        if self._points > MOST_POINTS or self._points * self._cells > MOST_FLOAT_CELLS:
            raise OutOfReachError("Quadrature in two dimensions would take too long here.")
        moved = [
            np.where(on.discrete & (v == np.rint(v)), v, perturbed(v, copy))[spots]
            for copy, (v, (_, on)) in enumerate(zip((x, y), self.axes, strict=True))
        ]
        found = np.zeros_like(y), np.ones_like(y), np.zeros_like(moved[0])
        for layer in self.layers[first:]:
            logs, signs = layer.floats(x, y)
            found = product_of(found, (logs, signs, layer.floats.noise(logs[spots], *moved)), spots)
        return found

    def at_nodes(self, x: Floats, lines: Lines, layout: Layout, first: int = 0) -> Sample:
        y = lines.value(term_positions(lines, layout))
        spots = (SIZE * np.arange(len(layout))[:, None] + _SPOT_CHECKS).ravel()
        logs, signs, noise = self.at(x[layout.line].repeat(SIZE), y.ravel(), spots, first)
        # Noise changes by powers of the variables, so it is spread geometrically.
        known = np.log(np.clip(noise, _LEAST_NOISE, NO_DIGITS)).reshape(-1, 3)
        known[:, [0, 2]] = np.minimum(
            known[:, [0, 2]], known[:, [1]] + 2 + (layout.high - layout.low)[:, None]
        )
        return logs.reshape(y.shape), signs.reshape(y.shape), np.exp(known @ _SPREAD)

    def inner_survey(self, x: Floats) -> Survey:
        lines = self.lines(1, x)
        switches = [_along_inner(f, lines, x) for both, f in self._switches if both]

        def probe(rows: Any, positions: Floats) -> Sample:
            return self.at(x[rows], lines.value(positions))

        line = self.outer_line
        stretch = (line.coordinate(0, x + line.discrete * side) for side in (0, 1))
        return Survey.of(
            lines, probe, switches, *self._fixed_places[1], self.mesh.inner_edges(*stretch)
        )

    def inner_sweep(self, x: Floats) -> Sweep:
        return self._swept(x, self.inner_survey(x))

    def _swept(self, x: Floats, survey: Survey) -> Sweep:
        return survey.integrated(
            lambda layout: self.at_nodes(x, survey.lines, layout), _MOST_INNER_PANELS * len(x)
        )

    def marginal(self, _: Any, positions: Floats) -> Sample:
        """The inner integrals. One that rounding blurs is guessed at, to guide the search."""
        x = self.outer_line.value(positions)
        survey = self.inner_survey(x)
        logs, signs, noise = self._swept(x, survey).sample
        blurred = np.isnan(logs) & (survey.outline.top < -_BLURRED)
        logs = np.where(blurred & np.isfinite(survey.outline.top), survey.outline.top, logs)
        return logs, signs, np.where(blurred, -RELATIVE_NOISE / 2 * logs, noise)

    def outer_survey(self) -> Survey:
        line = self.outer_line
        switches = [_along_outer(f, line) for both, f in self._switches if not both]
        survey = Survey.of(
            line, self.marginal, switches, *self._fixed_places[0], self.mesh.outer_edges()
        )
        return replace(survey, assured=self.assured)


def _along_outer(function: ValueFunction, line: Lines) -> Switch:
    return lambda _, positions: function(line.value(positions), [0.0])


def _along_inner(function: ValueFunction, lines: Lines, x: Floats) -> Switch:
    return lambda rows, positions: function(x[rows], lines.value(positions))


def _thinned(found: list[Floats], most: int) -> Floats:
    places = np.unique(np.concatenate([np.empty(0), *found]))
    places = places[np.isfinite(places)]
    return places[:: 1 + len(places) // most]


def _as_bound(end: float) -> Expr:
    if abs(end) > _ENDLESS:
        return oo if end > 0 else -oo
    return Float(end) if abs(end) > 1 / _ENDLESS else S.Zero


def product_of(first: Sample, second: Sample, spots: Any) -> Sample:
    alive = first[0] != -np.inf
    noise = np.where(alive[spots], first[2] + second[2], first[2])
    noise[(second[0][spots] == -np.inf) & (second[2] == 0)] = 0
    return (
        np.where(alive, first[0] + second[0], -np.inf),
        np.where(alive, first[1] * second[1], 0),
        noise,
    )
