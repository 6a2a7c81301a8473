"""Coordinate ascent: the mean-field updates in floats, repeated until they change nothing.

The ELBO may have several peaks, so many starts are followed at once, along a leading axis. Some
are random. The others are the best fit with one unknown relabelled or reflected, which finds the
copies that a symmetry makes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sympy import Expr, Float, Rational, S, Symbol, Tuple

from symbayes.algebra.indexed import Plates, names_in, ordered
from symbayes.algebra.matrices import is_matrix, name_of, shape_of
from symbayes.algebra.support import Interval, PositiveDefinite, Simplex
from symbayes.engine.coupling import periods_of
from symbayes.engine.mean_field.factors import Factor
from symbayes.engine.mean_field.independent import values_of
from symbayes.engine.mean_field.updates import MeanField
from symbayes.errors import OutOfReachError
from symbayes.model.problem import Value
from symbayes.model.questions import Ask
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_values
from symbayes.numerics.floats.scope import widened

Numbers = NDArray[Any]
State = dict[Symbol, Numbers]
"""Each parameter and each moment, with a leading axis for the starts."""
Formula = Callable[[State], Numbers]

_MOST_STARTS, _FEWEST_STARTS = 16, 4
_CELLS_AT_ONCE = 200_000
"""Numbers in one sweep of all the starts. Larger data get fewer starts."""
BUDGET = 6e8
"""Numbers that one search may compute: some seconds."""
_CELLS_OF_A_CALL = 4_000
"""What calling a compiled formula costs, however small its arrays are."""
_HELD_SWEEPS = 3
"""A start holds one unknown at a point for so many sweeps, while the others adapt to it."""
_SCALES = (1.0, 3.0, 0.3, 6.0)
"""Of a start's random values, in turn. A positive one is the exponential of such a value."""
_SETTLED = 1e-14
"""A relative change in one sweep that is little more than rounding."""
_STALLED, _PATIENCE = 1e-9, 12
"""A change that has stopped falling for so many sweeps is rounding too, if it is below this."""
_SURE_DECAY = 8
"""Steps that shrink by ρ add up to 1/(1 - ρ) of one, and take that many sweeps to shrink by e. On
the way to settling they have shrunk by at least so many factors of e."""
_STRETCH = 40
"""Sweeps over which the rate of convergence is measured, after as many to let fast changes die."""
_TOO_FINE = 1e-12
"""The rate of smaller changes is lost in their rounding."""
_SAME = 1e-6
"""Two fits that differ by less, relatively, are one."""
_ROUNDING = 1e-15
"""Relative: a few roundings of a float."""
_MOST_LISTED = 200
"""More numbers than this stay in an array, as long data do."""
_DIGITS = 30
"""To which arithmetic on a fitted number is carried, so that it loses no more."""


@dataclass(frozen=True)
class FixedPoint:
    values: State
    nearby: State
    """Values that are about as far from these as the true fixed point may be."""
    elbo: float


class Search(NamedTuple):
    points: list[FixedPoint]
    """Those that differ, with the highest ELBO first."""
    starts: int
    unsettled: int
    """How many starts were still moving when the budget ran out."""


class _End(NamedTuple):
    """Where one start ended."""

    values: State
    gain: float
    """The most that all further steps add up to, in units of the next."""
    elbo: float


class _Block(NamedTuple):
    factor: Factor
    update: Callable[[State], State]
    moments: dict[Symbol, Formula]
    turns: list[Numbers | None]
    """The components that are updated together, in turn. None is all of them."""


class Ascent:
    def __init__(self, field: MeanField, env: Environment, budget: float = BUDGET) -> None:
        self.field, self.env, self.random = field, env, np.random.default_rng(0)
        self._names = frozenset([*field.moments, *field.updates, *(f.name for f in field.factors)])
        self._cells = self._calls = 0
        self.blocks = [*map(self._block, field.factors)]
        self._cost = self._cells, self._calls
        self.elbo = self._compiled(field.elbo)
        self._left = budget

    def _compiled(self, formula: Expr, plates: Plates = ()) -> Formula:
        inputs = ordered(names_in(formula) & self._names)
        function = compile_values(formula, self.env, inputs, plates)
        self._cells, self._calls = self._cells + function.cells, self._calls + 1
        is_vector = is_matrix(formula) and shape_of(formula)[1] == 1

        def at(state: State) -> Numbers:
            found = function(*(state[name] for name in inputs))
            found = found[..., 0] if is_vector else found
            count = max(map(len, state.values()), default=1)
            return np.broadcast_to(found, (count, *found.shape[1:]))

        return at

    def _block(self, factor: Factor) -> _Block:
        field, plates, before = self.field, factor.unknown.plates, (self._cells, self._calls)
        own = [symbol for symbol in field.means if field.moments[symbol].variable == factor.name]
        moments = {symbol: self._compiled(field.means[symbol].formula, plates) for symbol in own}
        if factor.log_weights is not None and is_matrix(factor.log_weights):
            logs, (chances,) = self._compiled(factor.log_weights, plates), factor.updates
            formulas: dict[Symbol, Formula] = {chances: lambda state: _normalised(logs(state))}
        else:
            formulas = {name: self._compiled(f, plates) for name, f in factor.updates.items()}
        turns = [*_turns(factor, own, self._grid(factor).shape)]
        self._cells += (self._cells - before[0]) * (len(turns) - 1)
        self._calls += (self._calls - before[1]) * (len(turns) - 1)
        return _Block(factor, lambda s: {n: f(s) for n, f in formulas.items()}, moments, turns)

    def _grid(self, factor: Factor) -> Numbers:
        """0 for each component, and NaN in the unused cells of ragged rows."""
        return compile_values(S.Zero, self.env, [], factor.unknown.plates)()[0]

    def with_parameters(self, state: State, block: _Block, parameters: State) -> State:
        state = state | parameters
        return state | {symbol: moment(state) for symbol, moment in block.moments.items()}

    def updated(self, state: State, block: _Block) -> State:
        for turn in block.turns:
            fresh = self.with_parameters({}, block, block.update(state))
            state = state | (fresh if turn is None else _where(turn[None], fresh, state))
        return state

    def swept(self, state: State, held: Numbers | None = None) -> State:
        """`held` has, for each start, the place of a factor that stays as it is."""
        self._left -= self._cost[0] * _count(state) + self._cost[1] * _CELLS_OF_A_CALL
        with np.errstate(all="ignore"):
            for place, block in enumerate(self.blocks):
                fresh = self.updated(state, block)
                state = fresh if held is None else _where(held != place, fresh, state)
        return state

    def started(self, points: State, held: Numbers) -> State:
        """Each factor begins as a point mass, so the first updates are full conditionals."""
        state = {}
        for symbol in self.field.means:
            moment = self.field.moments[symbol]
            law = self.field.factor_of(moment.variable).law
            at_point = self._compiled(moment.of(law.subject), law.plates)(points)
            if moment.is_variance and is_matrix(law.subject):
                at_point = at_point[..., None] * at_point[..., None, :]
            state[symbol] = 0 * at_point if moment.is_variance else at_point
        for _ in range(_HELD_SWEEPS):
            state = self.swept(state, held)
        return self.swept(state)

    def at_random(self, count: int) -> State:
        points = {factor.name: self._points(factor, count) for factor in self.field.factors}
        return self.started(points, np.arange(count) % len(self.blocks))

    def _points(self, factor: Factor, count: int) -> Numbers:
        law, grid, random = factor.law, self._grid(factor), self.random
        on, own = (
            law.distribution.support,
            shape_of(law.subject)[:1] if is_matrix(law.subject) else (),
        )
        shape = (count, *grid.shape, *(int(self.env.precise(size)) for size in own))
        scales = np.take(_SCALES, np.arange(count) // len(self.blocks), mode="wrap")
        noise = random.normal(size=shape) * widened(scales, len(shape))
        noise += widened(grid[None], len(shape))
        if isinstance(on, Simplex):
            return _normalised(noise)
        if isinstance(on, PositiveDefinite):
            return np.exp(noise)[..., None] * np.eye(shape[-1])
        if not isinstance(on, Interval) or on.expressions == (S.NegativeInfinity, S.Infinity):
            # A mixture's means must start among the data, to share them out.
            among = random.choice(self._data, shape) + noise * np.std(self._data) / max(_SCALES)
            return np.where(widened(random.random(count) < 0.5, len(shape)), among, noise)
        low, high = (self._compiled(end, law.plates)({}) for end in on.expressions)
        with np.errstate(all="ignore"):
            between = low + (high + on.discrete - low) * random.random(shape) + 0 * noise
            beyond = np.where(np.isfinite(low), low + np.exp(noise), high - np.exp(noise))
        inside = np.where(np.isfinite(between), between, beyond)
        return np.floor(inside) if on.discrete else inside

    @property
    def _data(self) -> Numbers:
        labels = (label for label, _ in self.field.joint.densities if isinstance(label, Ask))
        names = (name for label in labels for name in label.operands)
        values = (self.env.values[name] for name in names if name in self.env.values)
        return np.concatenate([[0.0], *map(_flat, values)])

    def _mirrored(self, best: State) -> State | None:
        """Starts at the best fit, with one unknown's labels shifted or its signs changed."""
        centres, moved = {}, list[tuple[int, Numbers]]()
        for place, factor in enumerate(self.field.factors):
            if (on := values_of(factor.unknown)) is not None:
                chances = best[next(iter(factor.updates))]
                count = chances.shape[-1] if on.lower == 1 else 2
                value = np.argmax(chances, -1) if on.lower == 1 else np.round(chances)
                value = value + self._grid(factor)
                centres[factor.name] = value + int(on.lower)
                moved.append((place, (value + 1) % count + int(on.lower)))
            elif factor.best is factor.family and "mean" in factor.parameters:
                centres[factor.name] = best[name_of(factor.parameters["mean"])]
                moved.append((place, -centres[factor.name]))
            else:
                centres[factor.name] = self._points(factor, 1)
        if not moved or not self.blocks[1:]:
            return None
        points = {
            f.name: np.concatenate([v if at == k else centres[f.name] for at, v in moved])
            for k, f in enumerate(self.field.factors)
        }
        return self.started(points, np.array([place for place, _ in moved]))

    def _changes(self, old: State, new: State) -> Numbers:
        """For each start, the largest change of a parameter, beside that parameter's scale."""
        largest = np.zeros(max(_count(old), _count(new)))
        for factor in self.field.factors:
            names = dict(zip(factor.parameters, factor.updates, strict=True))
            for key, name in names.items():
                scale = np.abs(new[name])
                if factor.is_label:
                    scale = np.ones(1)
                elif key == "mean" and "var" in names:
                    scale = scale + np.sqrt(new[names["var"]])
                elif key == "mean" and "cov" in names:
                    scale = scale + np.sqrt(np.diagonal(new[names["cov"]], 0, -2, -1))
                elif key == "mean":
                    scale = scale + 1
                elif factor.family.ranks.get(key) == 2:
                    roots = np.sqrt(np.diagonal(scale, 0, -2, -1))
                    scale = roots[..., None] * roots[..., None, :]
                with np.errstate(all="ignore"):
                    gaps = (np.abs(new[name] - old[name]) / scale).reshape(len(largest), -1)
                largest = np.fmax(largest, np.fmax.reduce(gaps, axis=1, initial=0))
        return largest

    def _converged(self, state: State) -> Iterator[_End | None]:
        """Where each start ends. One that breaks down gives nothing, and one still moving None."""
        least, idle = np.full(_count(state), np.inf), np.zeros(_count(state))
        slowness, mark, sweeps = np.zeros(_count(state)), (state, state), 0
        while len(least) and self._left > 0:
            before, state, sweeps = state, self.swept(state), sweeps + 1
            change = self._changes(before, state)
            least, idle = np.minimum(least, change), np.where(change < least, 0, idle + 1)
            done = (change < _SETTLED) | ((change < _STALLED) & (idle >= _PATIENCE))
            for place in np.flatnonzero(done):
                if np.isfinite(elbo := float(self.elbo(last := _taken(state, [place]))[0])):
                    yield _End(last, 1 + sweeps / _SURE_DECAY + slowness[place], elbo)
            if sweeps % (2 * _STRETCH) == _STRETCH:
                mark = before, state
            elif sweeps % (2 * _STRETCH) == 0:
                state, lengths = self._leapt(*mark, state, change)
                slowness = np.maximum(slowness, _STRETCH * lengths)
                least = np.where(lengths > 0, np.inf, least)
            if done.any():
                state, mark = _taken(state, ~done), (_taken(mark[0], ~done), _taken(mark[1], ~done))
                least, idle, slowness = least[~done], idle[~done], slowness[~done]
        yield from [None] * len(least)

    def _leapt(
        self, older: State, old: State, state: State, change: Numbers
    ) -> tuple[State, Numbers]:
        """Aitken's extrapolation to where slow steps lead, unless it lowers the ELBO.

        With it comes its length for each start, in stretches like that since the old state.
        """
        with np.errstate(all="ignore"):
            # The two steps are measured on one scale.
            back = {name: state[name] - (old[name] - older[name]) for name in self.field.updates}
            ratio = change / self._changes(back, state)
            lengths = np.where((ratio < 1) & (change > _TOO_FINE), ratio / (1 - ratio), 0)
            ahead = {
                name: state[name] + widened(lengths, old[name].ndim) * (state[name] - old[name])
                for name in self.field.updates
            }
            for block in self.blocks:
                ahead = self.with_parameters(ahead, block, {})
            ahead, here = self.swept(ahead), self.elbo(state)
            is_better = (lengths > 0) & (self.elbo(ahead) >= here - _SETTLED * np.abs(here))
        return _where(is_better, ahead, state), np.where(is_better, lengths, 0)

    def _fixed_point(self, state: State, gain: float, elbo: float) -> FixedPoint:
        """The error comes from one more step, with each number moved as if it had been rounded."""
        shaken = {name: self._shaken(each) for name, each in state.items()}
        further, values, nearby = self._with_shaken_data.swept(shaken), {}, {}
        for factor in self.field.factors:
            for key, name in zip(factor.parameters, factor.updates, strict=True):
                pair = state[name], state[name] + gain * (self._shaken(further[name]) - state[name])
                if factor.family.ranks.get(key) == 2:
                    pair = (
                        (pair[0] + pair[0].swapaxes(-1, -2)) / 2,
                        (pair[1] + pair[1].swapaxes(-1, -2)) / 2,
                    )
                values[name], nearby[name] = pair
        return FixedPoint(values, nearby, elbo)

    def _shaken(self, value: Value) -> Value:
        """Whole numbers are exact in floats, and may be sizes or labels."""
        if isinstance(value, tuple):
            return tuple(map(self._shaken, value))
        if isinstance(value, Expr):
            return value if value.is_Integer else value * Rational(1 + self._signs(()) * _ROUNDING)
        return np.where(
            value % 1 == 0, value, value * (1 + self._signs(np.shape(value)) * _ROUNDING)
        )

    def _signs(self, shape: tuple[int, ...]) -> Any:
        return 2 * self.random.integers(0, 2, shape) - 1

    @cached_property
    def _with_shaken_data(self) -> "Ascent":
        used = ordered(names_in(self.field.elbo).intersection(self.env.values))
        moved = {name: self._shaken(self.env.values[name]) for name in used}
        return Ascent(self.field, self.env.with_values(moved))

    def search(self) -> Search:
        count = int(np.clip(_CELLS_AT_ONCE // max(self._cost[0], 1), _FEWEST_STARTS, _MOST_STARTS))
        ends = [*self._converged(self.at_random(count))]
        if not (reached := [end for end in ends if end is not None]):
            raise OutOfReachError(
                "The mean-field updates did not converge. They are slow where unknowns depend "
                "strongly on one another: centre the covariates, or make their weights one vector."
            )
        if (mirrored := self._mirrored(max(reached, key=lambda end: end.elbo).values)) is not None:
            ends += self._converged(mirrored)
        points: list[_End] = []
        for end in sorted((end for end in ends if end is not None), key=lambda end: -end.elbo):
            if all(self._changes(end.values, other.values)[0] > _SAME for other in points):
                points.append(end)
        fixed = [self._fixed_point(*end) for end in points]
        return Search(fixed, len(ends), sum(end is None for end in ends))


def _turns(
    factor: Factor, own: Sequence[Symbol], sizes: tuple[int, ...]
) -> Iterator[Numbers | None]:
    """Components whose updates use one another must take turns, or the ELBO could fall."""
    periods = periods_of(Tuple(*factor.updates.values()), own, factor.unknown.plates)
    strides = [min(period or size, size) for period, size in zip(periods, sizes, strict=True)]
    if max(strides, default=1) <= 1:
        yield None
        return
    places = [p + bool(period) for p, period in zip(np.indices(sizes), periods, strict=True)]
    for turn in product(*map(range, strides)):
        yield np.all([p % s == t for p, s, t in zip(places, strides, turn, strict=True)], axis=0)


def _normalised(logs: Numbers) -> Numbers:
    weights = np.exp(logs - logs.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def _count(state: State) -> int:
    return max(map(len, state.values()))


def _where(chosen: Numbers, new: State, old: State) -> State:
    return {
        name: np.where(widened(chosen, each.ndim), each, old.get(name, np.nan))
        for name, each in new.items()
    }


def _taken(state: State, starts: Numbers | list[Any]) -> State:
    return {name: each[starts] for name, each in state.items()}


def _flat(value: Value) -> Numbers:
    if isinstance(value, tuple):
        return np.concatenate([np.empty(0), *map(_flat, value)])
    return np.ravel(np.asarray(value, dtype=float))


def as_values(state: State, names: Sequence[Symbol]) -> dict[Symbol, Value]:
    """Those of the first start, as an environment holds them."""
    return {name: _as_value(state[name][0]) for name in names}


def _as_value(array: Numbers) -> Value:
    if not array.ndim:
        return Float(float(array), _DIGITS)
    if array.size > _MOST_LISTED and not np.isnan(array).any():
        return np.array(array)
    return tuple(_as_value(row) for row in array if not np.isnan(row).all())
