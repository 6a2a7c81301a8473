"""Formulas in the unknowns, compiled for a batch of draws and a grid of plates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from sympy import And, Basic, Expr, Integer, Mul, Pow, S, Symbol

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Element, Plate, names_in, substitute, uses
from symbayes.algebra.matrices import is_matrix
from symbayes.errors import LimitError, UnsupportedError
from symbayes.families.base import VALUE
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_log, compile_values
from symbayes.numerics.floats.scope import Floats

State = Mapping[Symbol, Floats]
"""The values of some unknowns. The first axis of each runs over draws or chains."""
Formula = Callable[[State], Floats]
Drawer = Callable[[np.random.Generator, State, int], Floats]
"""Makes this many draws, one for each row of the state. An undefined draw is nan."""

MOST_NUMBERS = 50_000_000
_NUMBERS_AT_ONCE = 2**21
_POINTS, _COLUMN = Symbol("#points"), Symbol("#column")


@dataclass(frozen=True)
class BatchCompiler:
    """`names` are those that a state may hold. Results have a batch axis, then the plates'."""

    env: Environment
    names: tuple[Symbol, ...] = ()
    plates: tuple[Plate, ...] = ()
    discrete: frozenset[Symbol] = frozenset()
    """The names that have point masses."""

    def over(self, plates: Sequence[Plate]) -> "BatchCompiler":
        if any(self.inputs(end) for plate in plates for end in plate[1:]):
            raise UnsupportedError("A range whose length is unknown can't be sampled.")
        return replace(self, plates=tuple(plates))

    def over_arrays(self, plates: Sequence[Plate]) -> "BatchCompiler":
        """Over the same plates from 1, so that cells stand where an array's entries do."""
        return self.over([plate._replace(lower=S.One) for plate in plates])

    def inputs(self, expression: Basic) -> list[Symbol]:
        used = names_in(expression)
        return [name for name in self.names if name in used]

    @cached_property
    def used(self) -> Any:
        """False in the cells that ragged plates leave out."""
        return self.fixed(S.One) == 1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.used.shape

    def fixed(self, expression: Basic) -> Floats:
        return compile_values(expression, self.env, [], self.plates)()[0]

    def whole(self, size: Expr) -> int:
        return int(self.env.precise(size))

    def values(self, expression: Basic, doubting: bool = False) -> Formula:
        inputs, masked = self.inputs(expression), _masked(expression)
        compiled = compile_values(masked, self.env, inputs, self.plates, self.discrete, doubting)
        return _bound(compiled, inputs)

    def vector(self, expression: Expr) -> Formula:
        """A column's entries on the last axis. A scalar stands for each of them."""
        values = self.values(expression)
        last = 0 if is_matrix(expression) else None
        return lambda state: values(state)[..., last]

    def logs(self, expression: Expr) -> Formula:
        """The log of a density or a weight: -inf unless it is positive and finite."""
        inputs = self.inputs(expression)
        compiled = compile_log(
            _masked(expression), self.env, inputs, self.plates, discrete=self.discrete
        )

        def run(*arrays: Floats) -> Floats:
            logs, signs = compiled(*arrays)
            return np.where((signs > 0) & (logs < np.inf), logs, -np.inf)

        return _bound(run, inputs)

    def of_draws(self, formula: Expr) -> Callable[[State, Floats], Floats]:
        """A formula in `VALUE`, at one value for each cell."""
        values = self._with_points(self.plates).values(self._at_points(formula))
        return lambda state, points: values({**state, _POINTS: points})

    def logs_at(self, kernel: Expr, columns: int) -> Callable[[State, Floats], Floats]:
        """The log of a kernel in `VALUE`, at this many points for each cell, on a last axis."""
        wider = self._with_points((*self.plates, Plate(_COLUMN, S.One, Integer(columns))))
        logs = wider.logs(self._at_points(kernel, _COLUMN))
        return lambda state, points: logs({**state, _POINTS: points})

    def logs_over(self, kernel: Expr, first: int, last: int) -> Formula:
        """The log of a kernel in `VALUE` at each of a range of whole numbers, on a last axis."""
        wider = self.over((*self.plates, Plate(_COLUMN, Integer(first), Integer(last))))
        return wider.logs(substitute(kernel, {VALUE: _COLUMN}))

    def varies(self, expression: Basic) -> bool:
        return uses(expression, *self.names, *(plate.index for plate in self.plates))

    def _with_points(self, plates: Sequence[Plate]) -> "BatchCompiler":
        return replace(self, names=(*self.names, _POINTS), plates=tuple(plates))

    def _at_points(self, formula: Expr, *more: Symbol) -> Expr:
        indices = [plate.index for plate in self.plates]
        places = [i - int(np.nanmin(self.fixed(i), initial=2**53)) + 1 for i in indices]
        point = Element(_POINTS, *places, *more) if places or more else _POINTS
        return substitute(formula, {VALUE: point})

    def in_batches(self, drawer: Drawer, numbers: int) -> Drawer:
        """The drawer, given a few rows at a time, where each cell takes this many numbers."""
        step = max(1, _NUMBERS_AT_ONCE // max(1, numbers * prod(self.shape)))

        def draw(rng: np.random.Generator, state: State, count: int) -> Floats:
            if count <= step:
                return drawer(rng, state, count)
            parts = []
            for start in range(0, count, step):
                rows = {k: v[start : start + step] if len(v) > 1 else v for k, v in state.items()}
                parts.append(drawer(rng, rows, min(step, count - start)))
            return np.concatenate(parts)

        return draw


def _masked(expression: Basic) -> Basic:
    """A power that an indicator switches off is 1, even where its base is past an array's end."""

    def switched(base: Expr, power: Expr) -> Expr:
        switches = [factor for factor in Mul.make_args(power) if isinstance(factor, Indicator)]
        if not switches or not base.has(Element):
            return base**power
        return When(And(*(switch.condition for switch in switches)), base**power, S.One)

    return expression.replace(Pow, switched) if expression.has(Indicator) else expression


def _bound(function: Callable[..., Floats], inputs: Sequence[Symbol]) -> Formula:
    if not inputs:
        constant = function()
        return lambda state: constant
    return lambda state: function(*[state[name] for name in inputs])


def require_room(count: int, numbers_each: int) -> None:
    if count * numbers_each > MOST_NUMBERS:
        raise LimitError(
            f"{count:,} draws of {numbers_each:,} numbers each pass the limit of "
            f"{MOST_NUMBERS:,} numbers.",
            "Ask for fewer draws.",
        )


def pick(rng: np.random.Generator, logs: Floats, shape: tuple[int, ...]) -> tuple[Any, Any]:
    """A place on the last axis for each cell, by its log weight, and where there was any weight."""
    totals = np.exp(logs - logs.max(axis=-1, keepdims=True)).cumsum(axis=-1)
    level = (1 - rng.random((*shape, 1))) * totals[..., -1:]
    return (totals < level).sum(axis=-1), totals[..., -1] > 0


def taken(options: Floats, places: Any) -> Floats:
    """Each cell's entry at its own place on the last axis."""
    return np.take_along_axis(options, places[..., None], axis=-1)[..., 0]
