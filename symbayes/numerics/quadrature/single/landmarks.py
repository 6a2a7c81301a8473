"""Finds the places that an integral in one variable must heed: its ends, jumps, bends and poles.

Each feature of the formula is solved for the variable, or else its zeros are searched for. A place
becomes a site, from which panels are laid outward, or only a hint of where to look for a peak.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from sympy import Expr, Integer, Mul, Rational, S, Symbol

from symbayes.algebra.calculus import derivative
from symbayes.algebra.indexed import substitute
from symbayes.algebra.inversion import invert
from symbayes.algebra.support import Interval
from symbayes.errors import NoAnswerError, OutOfReachError, SymbayesError
from symbayes.numerics.floats import compile_log, compile_values
from symbayes.numerics.floats.logs import guards_of
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.precise.arithmetic import context
from symbayes.numerics.quadrature.estimate import DIGITS, FLOAT_DIGITS, GUARD_DIGITS, Real, mp, real
from symbayes.numerics.quadrature.features import (
    HINT,
    KINK,
    POLE,
    Feature,
    FeatureFinder,
    affine,
    continues_smoothly,
)
from symbayes.numerics.quadrature.roots import crossing, narrowed_to_tops
from symbayes.numerics.quadrature.single.log_coordinates import Site

if TYPE_CHECKING:
    from symbayes.numerics.environment import Environment

MOST_POLES = 200
"""Each is a site, with a test of convergence on both sides."""
_MOST_KINKS_AS_SITES = 16
"""More are left to the splitting of panels, which costs nothing where there is no mass."""
_MOST_HINTS = 64
"""Each is a point of the scan and the edge of a panel."""
_MOST_CELLS_SEARCHED = 2_000_000
"""Points times rows of data, in the search for zeros."""
_POLE_DIGITS = 330
"""The test of convergence comes within exp(-700) of a pole, which takes some 300 digits."""
_SIGN_DIGITS = 30
"""For confirming a change of sign that floats have shown."""
_MOST_MIRAGES = 6
"""Changes of sign that prove to be rounding, before the search ends."""
_FLOAT_GAP = 1e-13
"""Nearer than this to a number, relatively, a grid of floats has no points to search."""
_ONE_SITE = 1e-50
"""Nearer than this, two sites differ only by the rounding of their values."""
_DISTANCES = np.exp(
    np.concatenate([np.arange(-120, -30, 5), np.arange(-30, 30, 0.25), np.arange(30, 300, 5)])
)
"""From each origin of the search: close steps at usual sizes, and wide ones beyond."""
_ROUNDING = 1e-12
"""Relative, of a root that was worked out in floats."""
_MOST_KINKS_SEARCHED = 4 * _MOST_KINKS_AS_SITES
_MOST_ORIGINS = 8
"""Sites, and as many hints, around which zeros are searched for."""
_FEWEST_POINTS = 40
"""If the rows of data leave room for fewer, there is no search."""
_DOUBLE_ROOT_DENOMINATOR = 10**4
"""A zero with no change of sign is found to few digits, and is first tried as a short fraction."""
_BESIDE_A_DIP = 1e-4
"""Relative. It is well beyond the error of a dip's place."""
_ROOT_DENOMINATOR = 10**7
"""Any other is tried as a fraction with up to this denominator, to have all its digits."""
_SAME_ROOT = 1e10
"""It is that fraction if their cross product is within so many tolerances."""
_CLEAR_DIP = 0.9
"""A point is a dip if its size is below this share of a neighbour's."""
_ROUNDS_TO_A_DIP = 10
"""They give nine digits, which is all that floats can tell of a smooth bottom."""


@dataclass(frozen=True)
class Landmarks:
    lower: Real
    upper: Real
    """For a sum, the ends are half a step outside its first and last terms."""
    discrete: bool
    sites: tuple[Site, ...]
    hints: Floats = field(default_factory=lambda: np.empty(0))
    """Where a narrow peak might be."""
    kinks: Floats = field(default_factory=lambda: np.empty(0))
    """Breakpoints that are too many to be sites."""
    edges: Floats = field(default_factory=lambda: np.empty(0))
    """Points about a narrow feature that panels have missed. None of them is ever dropped."""

    @classmethod
    def of(cls, support: Interval, env: Environment) -> Landmarks:
        ends = [Site(real(env.precise(end, DIGITS)), end, pole=True) for end in support.expressions]
        if support.discrete:
            ends = [Site(mp().ceil(ends[0].value) - 0.5), Site(mp().floor(ends[1].value) + 0.5)]
        finite = tuple(end for end in ends if mp().isfinite(end.value))
        return cls(ends[0].value, ends[1].value, support.discrete, finite)

    @property
    def empty(self) -> bool:
        return not self.lower < self.upper

    def with_sites(self, sites: Sequence[Site]) -> Landmarks:
        inside = [site for site in sites if self.lower <= site.value <= self.upper]
        merged: list[Site] = []
        for site in sorted([*self.sites, *inside], key=lambda site: site.value):
            if merged and site.value - merged[-1].value <= _ONE_SITE * abs(site.value):
                merged[-1] = max(merged[-1], site, key=lambda s: (s.pole, s.formula is not None))
            else:
                merged.append(site)
        return replace(self, sites=tuple(merged))

    def with_hints(self, hints: Any) -> Landmarks:
        hints = self.inside(np.concatenate([self.hints, hints]))
        if len(hints) > _MOST_HINTS:
            hints = hints[np.linspace(0, len(hints) - 1, _MOST_HINTS).astype(int)]
        return replace(self, hints=hints)

    def inside(self, points: Floats) -> Floats:
        return np.unique(points[(points > float(self.lower)) & (points < float(self.upper))])

    def with_features_of(self, expr: Expr, variable: Symbol, env: Environment) -> Landmarks:
        positive = (variable,) if self.lower >= 0 else ()
        marks = self
        guards = Mul(*guards_of(expr)[0])
        for feature in FeatureFinder((variable,), env, positive).features(expr):
            marks = _Locator(feature, variable, env, marks, guards).marked()
        return marks


@dataclass(frozen=True)
class _Locator:
    """Finds the zeros of one feature, and adds them to the landmarks."""

    feature: Feature
    variable: Symbol
    env: Environment
    marks: Landmarks
    guards: Expr

    @property
    def pole(self) -> bool:
        return self.feature.kind == POLE and not self.marks.discrete

    def marked(self) -> Landmarks:
        zero, plates, kind = self.feature
        if (line := affine(zero, self.variable)) is None:
            return self._with([*self._searched(), *self._beyond_the_grid()])
        root = -line[1] / line[0]
        if plates:
            return self._over_rows(root)
        if kind == HINT:
            return self.marks.with_hints([float(self.env.precise(root, FLOAT_DIGITS))])
        return self._with([self._site(root)])

    def _site(self, formula: Expr) -> Site:
        return Site(real(self.env.precise(formula, DIGITS)), formula, self.pole)

    def _with(self, sites: list[Site]) -> Landmarks:
        sites = [site for site in sites if mp().isfinite(site.value)]
        if self.marks.discrete:
            sides = [(mp().ceil(s.value) - 0.5, mp().floor(s.value) + 0.5) for s in sites]
            sites = [Site(value) for pair in sides for value in pair]
        return self.marks.with_sites(sites)

    def _over_rows(self, root: Expr) -> Landmarks:
        roots = compile_values(root, self.env, [], self.feature.plates)()[0]
        marks = self.marks.with_hints(roots.ravel())
        if self.feature.kind == HINT:
            return marks
        values, rows = np.unique(roots, return_index=True)
        slack = 0.5 if marks.discrete else _ROUNDING * np.abs(values)
        kept = (values + slack >= float(marks.lower)) & (values - slack <= float(marks.upper))
        if kept.sum() > _MOST_KINKS_AS_SITES and self.guards != 1:
            alive = compile_log(self.guards, self.env, [self.variable])
            step = _ROUNDING * np.abs(values) + marks.discrete
            kept &= (alive(values - step)[1] != 0) | (alive(values + step)[1] != 0)
        if kept.sum() > MOST_POLES and self.pole:
            raise NoAnswerError(f"The integrand may be infinite at more than {MOST_POLES} points.")
        if kept.sum() > _MOST_KINKS_AS_SITES and not self.pole:
            marks = replace(marks, kinks=marks.inside(np.concatenate([marks.kinks, values[kept]])))
            kept[np.flatnonzero(kept)[1:-1]] = False
        sites = [self._site(self._in_row(root, row, roots.shape)) for row in rows[kept]]
        return replace(self, marks=marks)._with(sites)

    def _in_row(self, expr: Expr, row: int, shape: tuple[int, ...]) -> Expr:
        plates, places = self.feature.plates, np.unravel_index(row, shape)
        indices = [
            compile_values(plate.index, self.env, [], plates)()[0][places] for plate in plates
        ]
        return substitute(
            expr, {p.index: Integer(int(k)) for p, k in zip(plates, indices, strict=True)}
        )

    def _searched(self) -> Iterator[Site]:
        """Zeros that have no formula, from the changes of sign on a grid."""
        zero, plates, _ = self.feature
        function = compile_values(zero, self.env, [self.variable], plates)
        grid = self._grid(_MOST_CELLS_SEARCHED // function.cells)
        if len(grid) < 2:
            return
        bottoms = grid[:0] if plates else _bottoms(function, grid)
        grid = np.union1d(grid, bottoms)
        values = function(grid)
        columns = values.reshape(len(grid), -1)
        changing = np.flatnonzero((columns > 0).any(axis=0) & (columns < 0).any(axis=0))
        brackets = [
            (row, *pair)
            for row in changing[: MOST_POLES + 1]
            for pair in _changes(grid, columns[:, row])
        ]
        if len(brackets) > (MOST_POLES if self.pole else _MOST_KINKS_SEARCHED):
            # Bisection finds jumps and bends by itself, but nothing can be said of poles.
            if self.pole:
                raise NoAnswerError("The integrand may be infinite at too many points.")
            return
        # Far out, rounding can change the sign at every step. The search ends where that begins.
        mirages = 0
        for row, low, high in sorted(brackets, key=lambda bracket: abs(bracket[1])):
            own = self._in_row(zero, row, values.shape[1:]) if plates else zero
            if self._value(own, low, _SIGN_DIGITS) * self._value(own, high, _SIGN_DIGITS) <= 0:
                yield from self._root(own, low, high)
            elif (mirages := mirages + 1) == _MOST_MIRAGES:
                break
        for point in bottoms:
            guess = Fraction(point).limit_denominator(_DOUBLE_ROOT_DENOMINATOR)
            yield from [*self._simple_root(zero, guess)] or self._double_root(zero, point)

    def _double_root(self, zero: Expr, bottom: float) -> Iterator[Site]:
        """One that is no short fraction is found as a zero of the slope."""
        ends = sorted(bottom * (1 + side * _BESIDE_A_DIP) for side in (-1, 1))
        least, beside = (abs(self._value(zero, x, _SIGN_DIGITS)) for x in (bottom, ends[0]))
        if self.pole and least < _BESIDE_A_DIP * beside:
            for site in self._root(derivative(zero, self.variable), *ends):
                if abs(self._value(zero, site.value, DIGITS)) < _ONE_SITE * beside:
                    yield site

    def _beyond_the_grid(self) -> Iterator[Site]:
        """A zero such as that of log(x) + 600. Under a vague prior, much mass lies past it."""
        zero, plates, kind = self.feature
        formula = None if plates or kind != KINK else invert(zero, self.variable, S.Zero)
        try:
            if formula is None or not mp().isfinite((site := self._site(formula)).value):
                return
        except (NoAnswerError, SymbayesError):
            return
        if not _DISTANCES[0] < abs(site.value) < _DISTANCES[-1] and site.value != 0:
            yield site
        for end in self.marks.sites[:1] + self.marks.sites[-1:]:
            gap = abs(site.value - end.value)
            if end.formula is None or not gap < _FLOAT_GAP * abs(end.value):
                continue
            if gap > _ONE_SITE * abs(end.value):
                yield site
            elif self.env.precise(formula - end.formula, FLOAT_DIGITS) != 0:
                raise OutOfReachError(
                    "A bound lies too near an end of the range to be told from it."
                )

    def _grid(self, most: int) -> Floats:
        marks = self.marks
        origins = [
            0.0,
            *(float(site.value) for site in marks.sites[:_MOST_ORIGINS]),
            *marks.hints[:_MOST_ORIGINS],
        ]
        steps = np.concatenate([-_DISTANCES, [0.0], _DISTANCES])
        spread = [origin + steps for origin in dict.fromkeys(origins)]
        grid = marks.inside(np.concatenate([*spread, marks.hints]))
        if marks.discrete and not continues_smoothly(self.feature.zero, self.env, self.variable):
            return grid[:0]
        return grid[:: 1 + len(grid) // most] if most >= _FEWEST_POINTS else grid[:0]

    def _value(self, zero: Expr, x: Any, digits: int) -> Real:
        value = self.env.with_values({self.variable: x}).quick(zero, digits)
        return context(digits + GUARD_DIGITS).make_mpf(value._mpf_)

    def _root(self, zero: Expr, low: float, high: float) -> Iterator[Site]:
        digits = _POLE_DIGITS if self.pole else DIGITS
        ends = [context(digits + GUARD_DIGITS).mpf(float(end)) for end in (low, high)]
        if not self._value(zero, ends[0], digits) * self._value(zero, ends[1], digits) <= 0:
            return
        tolerance = max(map(abs, ends)) * mp().mpf(10) ** (GUARD_DIGITS // 2 - digits)
        root, _ = crossing(lambda x: self._value(zero, x, digits), ends[0], ends[1], tolerance)
        near = Fraction(float(root)).limit_denominator(_ROOT_DENOMINATOR)
        if abs(root * near.denominator - near.numerator) <= _SAME_ROOT * tolerance:
            yield self._site(Rational(near.numerator, near.denominator))
        else:
            yield Site(real(root), None, self.pole)

    def _simple_root(self, zero: Expr, guess: Fraction) -> Iterator[Site]:
        if self._value(zero, guess, DIGITS) == 0:
            yield self._site(Rational(guess.numerator, guess.denominator))


def _changes(grid: Floats, values: Floats) -> list[tuple[float, float]]:
    signed = (values > 0) | (values < 0)
    grid, signs = grid[signed], np.sign(values[signed])
    return [(grid[k], grid[k + 1]) for k in np.flatnonzero(signs[1:] != signs[:-1])]


def _dips(values: Floats) -> Any:
    """Which inner points are clearly nearer to zero than their neighbours, with the same sign."""
    sizes, same = np.abs(values), values[:-2] * values[2:] > 0
    lower = (sizes[1:-1] <= sizes[:-2]) & (sizes[1:-1] < sizes[2:])
    return same & lower & (sizes[1:-1] < _CLEAR_DIP * np.maximum(sizes[:-2], sizes[2:]))


def _bottoms(function: Any, grid: Floats) -> Floats:
    """The bottom of each dip, where there may be a double zero or two close together."""
    dips = np.flatnonzero(_dips(function(grid)))[:_MOST_KINKS_AS_SITES]
    if not len(dips):
        return grid[:0]
    signs = np.sign(function(grid[dips]))[:, None]

    def nearness(points: Floats) -> Floats:
        return -signs * function(points.ravel()).reshape(points.shape)

    return narrowed_to_tops(nearness, grid[dips], grid[dips + 2], _ROUNDS_TO_A_DIP)
