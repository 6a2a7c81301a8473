"""The updates that make up one sweep of a Gibbs sampler. Each leaves the posterior as it is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
from sympy import Expr, Symbol

from symbayes.algebra.support import Interval
from symbayes.answers.sampling.coordinates import Coordinates, Line
from symbayes.answers.sampling.generators import Rng
from symbayes.answers.sampling.sheet import Drawer, Formula, Sheet
from symbayes.answers.sampling.slices import COLUMNS, WIDTH_IN_JUMPS, adapted, slice_step
from symbayes.numerics.floats_scope import Floats

Values = dict[Symbol, Floats]


class Step(ABC):
    work = 1
    """About how many formulas one update evaluates."""

    @abstractmethod
    def update(self, rng: Rng, state: Values, learning: bool) -> None:
        """Replace some of the state's arrays. While `learning` it may tune itself."""


class Draw(Step):
    """From a full conditional. Each of `blocks` marks components that don't involve each other."""

    def __init__(self, name: Symbol, drawer: Drawer, blocks: Sequence[np.ndarray]) -> None:
        self.name, self.drawer, self.blocks, self.work = name, drawer, blocks, len(blocks)

    def update(self, rng: Rng, state: Values, learning: bool) -> None:
        for block in self.blocks:
            old = state[self.name]
            new = self.drawer(rng, state, len(old))
            state[self.name] = np.where(_widened(block, old), new, old)


class Slice(Step):
    """A slice step for each component, on its own conditional's kernel in `VALUE`."""

    def __init__(
        self,
        name: Symbol,
        kernel: Expr,
        support: Interval,
        sheet: Sheet,
        blocks: Sequence[np.ndarray],
    ) -> None:
        self.name, self.blocks, self.discrete = name, blocks, support.discrete
        self.logs_at, self.work = sheet.logs_at(kernel, COLUMNS), 4 * len(blocks)
        self.ends = [sheet.values(end) for end in support.expressions]
        self.width = np.full(sheet.shape, WIDTH_IN_JUMPS)

    def update(self, rng: Rng, state: Values, learning: bool) -> None:
        for block in self.blocks:
            self._update(rng, state, learning, block)

    def _update(self, rng: Rng, state: Values, learning: bool, block: np.ndarray) -> None:
        line = Line(self.ends[0](state)[..., None], self.ends[1](state)[..., None], self.discrete)

        def logs_at(points: Floats) -> Floats:
            values, slopes = line.value(points)
            return self.logs_at(state, values) + slopes

        old = state[self.name]
        start = line.position((old + rng.random(old.shape) if self.discrete else old)[..., None])
        start = np.where(np.isfinite(start), start, 0)[..., 0]  # Only a starting value is outside.
        end = slice_step(rng, start, self.width, logs_at, block)
        state[self.name] = np.where(block, line.value(end[..., None])[0][..., 0], old)
        if learning:
            self.width = adapted(self.width, end - start)


class Block(Step):
    """Slice steps for several continuous unknowns on their joint kernel, one axis at a time.

    The axes are learnt so that the coordinates along them are uncorrelated.
    """

    def __init__(
        self, coordinates: Mapping[Symbol, Coordinates], kernel: Expr, sheet: Sheet
    ) -> None:
        self.coordinates, self.logs = coordinates, sheet.logs(kernel)
        self.others = [name for name in sheet.inputs(kernel) if name not in coordinates]
        sizes = [prod(each.shape) for each in coordinates.values()]
        self.cuts, self.work = np.cumsum([0, *sizes]).tolist(), 4 * sum(sizes)
        self.axes = np.eye(sum(sizes))
        self.widths = np.full((sum(sizes), 1), WIDTH_IN_JUMPS)
        self.seen: list[Floats] = []
        self.window = 15

    def _values(self, positions: Floats) -> tuple[Values, Floats]:
        values, slopes = {}, np.zeros(len(positions))
        for place, (name, each) in enumerate(self.coordinates.items()):
            own = positions[:, self.cuts[place] : self.cuts[place + 1]]
            values[name], terms = each.value(own.reshape(len(own), *each.shape))
            slopes += terms.reshape(len(own), -1).sum(axis=1)
        return values, slopes

    def update(self, rng: Rng, state: Values, learning: bool) -> None:
        parts = [each.position(state[name]) for name, each in self.coordinates.items()]
        position = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
        position = np.where(np.isfinite(position), position, 0)
        others = {name: state[name].repeat(COLUMNS, axis=0) for name in self.others}
        here, widths = np.zeros(len(position)), self.widths * np.ones(len(position))

        def logs_at(offsets: Floats) -> Floats:
            points = position[:, None] + offsets[..., None] * axis
            values, slopes = self._values(points.reshape(-1, len(axis)))
            return (self.logs(others | values) + slopes).reshape(offsets.shape)

        for axis, width in zip(self.axes, widths, strict=True):
            jump = slice_step(rng, here, width, logs_at, here == 0)
            position = position + jump[:, None] * axis
            if learning:
                width[:] = adapted(width, jump)
        state.update(self._values(position)[0])
        self.widths = widths
        if learning:
            self._learn(position)

    def _learn(self, position: Floats) -> None:
        """Whiten by the spread within chains in a window. Each window is longer than the last."""
        self.seen.append(position)
        if len(self.seen) < self.window or self.seen[0].shape[1] == 1:
            self.seen = self.seen if self.seen[0].shape[1] > 1 else []
            return
        seen, self.seen, self.window = np.array(self.seen), [], self.window * 3 // 2
        gaps = (seen - seen.mean(axis=0)).reshape(-1, seen.shape[-1])
        along = np.linalg.solve(self.axes.T, gaps.T)
        spread = along @ along.T / len(gaps)
        if np.isfinite(spread).all() and (spread.diagonal() > 0).all():
            spread += np.diag(spread.diagonal()) * len(spread) / len(gaps)
            self.axes = np.linalg.cholesky(spread).T @ self.axes
            self.widths = np.full_like(self.widths, WIDTH_IN_JUMPS)


class FromPrior(Step):
    """Metropolis, one component at a time, with the prior as the proposal.

    It needs nothing of the support, so it serves for point masses and for tied whole numbers.
    """

    def __init__(self, name: Symbol, prior: Drawer, likelihood: Formula, cells: np.ndarray) -> None:
        self.name, self.prior, self.likelihood = name, prior, likelihood
        self.places = [tuple(place) for place in np.argwhere(cells)]
        self.work = 1 + len(self.places)

    def update(self, rng: Rng, state: Values, learning: bool) -> None:
        chains = len(state[self.name])
        proposals, logs = self.prior(rng, state, chains), self.likelihood(state)
        for place in self.places:
            moved = state[self.name].copy()
            moved[:, *place] = proposals[:, *place]
            new = self.likelihood({**state, self.name: moved})
            accepted = new - logs > -rng.standard_exponential(chains)
            logs = np.where(accepted, new, logs)
            state[self.name] = np.where(_widened(accepted, moved, 0), moved, state[self.name])


def _widened(mask: np.ndarray, array: Floats, skipped: int = 1) -> np.ndarray:
    """The mask, with an axis for each of the array's that comes after its own."""
    return mask.reshape(mask.shape + (1,) * (array.ndim - skipped - mask.ndim))
