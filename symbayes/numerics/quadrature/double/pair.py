"""Summaries, by quadrature, of two variables whose joint density is known up to a constant.

This is what answers for a posterior with two unknowns left after all that the algebra can remove.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from sympy import Basic, Expr, S, Symbol

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import uses
from symbayes.errors import NoAnswerError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.double.convergence import UndecidedError, convergent_survey
from symbayes.numerics.quadrature.double.grid import ACCEPTED_ERROR, Grid
from symbayes.numerics.quadrature.double.marginal import Marginal
from symbayes.numerics.quadrature.double.mesh import TooFineError
from symbayes.numerics.quadrature.double.plane import Axis, Layer, Plane
from symbayes.numerics.quadrature.estimate import (
    NEGATIVE_SHARE,
    Estimate,
    Real,
    checked,
    exactly,
    mp,
    quietly,
)
from symbayes.numerics.quadrature.single.integrate import DivergenceError
from symbayes.numerics.quadrature.single.law import impossible, improper, infinite_cases

if TYPE_CHECKING:
    from symbayes.numerics.environment import Environment

_ACCEPTED_FOR_EVENTS = 1e-3
"""The relative error of a probability, whose region may have corners that panels can't follow."""
_GOOD = 1e-7
"""A mean with a smaller relative error on the kernel's own nodes needs no new ones."""

Part = TypeVar("Part")


def _accurate(grid: Grid) -> Grid:
    checked(grid.total, grid.error, grid.size, ACCEPTED_ERROR)
    return grid


def _infinite_parts(kernel: Plane, g: Expr, signs: tuple[int, ...]) -> Real:
    """inf or -inf for each sign on which g has no finite mean, added together."""
    infinite = mp().zero
    for sign in signs:
        try:
            convergent_survey(kernel.times(Indicator(sign * g > 0) * g))
        except DivergenceError:
            infinite += sign * mp().inf
    return infinite


class NumericPair:
    """The law proportional to a kernel in two variables. The second's bounds may use the first.

    Errors are as for `NumericLaw`, but six digits will do, and three for a probability.
    """

    @quietly
    def __init__(self, kernel: Expr, first: Axis, second: Axis, env: Environment) -> None:
        self.env, self.variables = env, (first[0], second[0])
        self._plane = Plane([Layer(S(kernel), (first, second), env)], first, second, env)
        names = f"{first[0]} and {second[0]}"
        try:
            self._grid = self._in_either_order()
        except DivergenceError as divergence:
            raise improper(names, divergence) from None
        if self._grid.size == 0:
            raise impossible(names)
        if not self._grid.total > self._grid.size * (1 - NEGATIVE_SHARE):
            raise NoAnswerError(f"The density of {names} is negative at some of their values.")
        self.mass, self.mass_error = checked(
            self._grid.total, self._grid.error, limit=ACCEPTED_ERROR
        )

    def _in_either_order(self) -> Grid:
        """What is a narrow ridge or a slow tail one way round is often plain the other way."""
        try:
            return _accurate(Grid.of(self._plane))
        except NoAnswerError as failure:
            if self._plane.linked or isinstance(failure, TooFineError):
                raise
            self._plane = self._plane.turned()
            try:
                return _accurate(Grid.of(self._plane))
            except NoAnswerError:
                raise failure from None

    @quietly
    def expect(self, g: Expr) -> Estimate:
        """The error is small beside E|g|, which cancellation may make the larger."""
        g = S(g)
        if not uses(g, *self.variables):
            return exactly(self.env.precise(g))
        for case in dict.fromkeys(infinite_cases(g)):
            if Grid.of(self._plane.times(Indicator(case))).size > 0:
                return self._not_finite(g, case)
            g = When(case, 0, g)
        try:
            return self._mean_of(g, self._plane, self._grid)
        except NoAnswerError as failure:
            if self._plane.linked or isinstance(failure, TooFineError):
                raise
        return self._mean_of(g, *self._other_order)

    def _mean_of(self, g: Expr, kernel: Plane, grid: Grid) -> Estimate:
        plane = kernel.times(g)
        try:
            survey = None if plane.assured else convergent_survey(plane)
        except (DivergenceError, UndecidedError):
            if (infinite := _infinite_parts(kernel, g, (1, -1))) != 0:
                return exactly(infinite)
            raise NoAnswerError("It can't be decided whether this mean exists.") from None
        if plane.is_plain_multiple:
            reused = grid.reused(plane)
            if reused.error < max(_GOOD, 3 * self.mass_error / self.mass) * reused.size:
                return self._ratio(reused, ACCEPTED_ERROR)
        return self._ratio(Grid.of(plane, survey), ACCEPTED_ERROR)

    def _ratio(self, grid: Grid, limit: float) -> Estimate:
        value = grid.total / self.mass
        error = (grid.error + abs(value) * self.mass_error) / self.mass
        return checked(value, error, grid.size / self.mass, limit)

    def _not_finite(self, g: Expr, case: Basic) -> Estimate:
        plane = self._plane.times(When(case, g, 0))
        x, y = self._nodes()
        logs, signs, _ = plane.at(x, y, first=1)
        values = (np.where(np.isnan(logs), np.nan, signs * np.inf))[~(logs < np.inf)]
        if not len(values):
            raise NoAnswerError("It can't be decided whether this mean exists.")
        if np.isnan(infinite := values.sum()):
            return exactly(infinite)
        rest = g
        for other in infinite_cases(g):
            rest = When(other, 0, rest)
        return exactly(infinite + _infinite_parts(self._plane, rest, (-int(np.sign(infinite)),)))

    def _nodes(self) -> tuple[Floats, Floats]:
        """The points of the grid at which the density is not zero."""
        inner = self._grid.inner
        rows, columns = np.nonzero(inner.panels.logs > -np.inf)
        lines = inner.panels.line[rows]
        y = inner.lines.value(inner.lines.whole(lines, inner.panels.positions[rows, columns]))
        x = self._grid.values[lines]
        return np.rint(x) if self._plane.outer_line.discrete else x, y

    @quietly
    def probability(self, condition: Basic) -> Estimate:
        if not uses(condition, *self.variables):
            return exactly(int(self.env.holds(condition)))
        grid = Grid.of(self._plane.times(Indicator(condition)))
        value, error = self._ratio(grid, _ACCEPTED_FOR_EVENTS)
        return Estimate(min(value, mp().one), error)

    @quietly
    def marginal(self, variable: Symbol) -> Marginal:
        if variable == self._plane.variables[0]:
            return Marginal(self._plane, self._grid, self.mass_error / self.mass)
        plane, grid = self._other_order
        return Marginal(plane, grid, (abs(grid.total - self.mass) + grid.error) / self.mass)

    @cached_property
    def _other_order(self) -> tuple[Plane, Grid]:
        plane = self._plane.turned(assured=True)
        grid = _accurate(Grid.of(plane))
        checked(self.mass, abs(grid.total - self.mass), limit=2 * ACCEPTED_ERROR)
        return plane, grid

    def _as_given(self, outer: Part, inner: Part) -> tuple[Part, Part]:
        return (outer, inner) if self._plane.variables == self.variables else (inner, outer)

    @quietly
    def draw(self, rng: np.random.Generator, size: int) -> tuple[Floats, Floats]:
        """Independent draws, good for summaries to about three digits."""
        return self._as_given(*self._drawn(rng, size))

    def _drawn(self, rng: np.random.Generator, size: int) -> tuple[Floats, Floats]:
        """The inner variable's quantiles are interpolated between the lines of the grid."""
        grid, line = self._grid, self._plane.outer_line
        along = grid.outer.inverse(np.zeros(size, dtype=int), rng.uniform(size=size))
        x = line.value(line.whole(0, line.position(0, along)))
        rows = np.unique(grid.rows)
        rows = rows[grid.inner.size[rows] > 0]
        rows = rows[np.argsort(grid.values[rows])]
        place = np.interp(x, grid.values[rows], np.arange(len(rows)))
        left, shares = place.astype(int), rng.uniform(size=size)
        ends = rows[left], rows[np.minimum(left + 1, len(rows) - 1)]
        low, high = np.split(grid.inner.inverse(np.concatenate(ends), np.tile(shares, 2)), 2)
        lines, each = self._plane.lines(1, x), np.arange(size)
        if not any(lines.finite):
            # On the whole line a ridge is straight in the variable, not in its coordinate.
            low, high = np.sinh(low), np.sinh(high)
            return x, lines.value(lines.whole(each, low + (high - low) * (place - left)))
        return x, lines.value(
            lines.whole(each, lines.position(each, low + (high - low) * (place - left)))
        )
