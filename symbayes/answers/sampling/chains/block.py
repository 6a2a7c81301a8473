"""The step for continuous unknowns whose conditionals have no name."""

from collections.abc import Callable, Mapping
from math import prod

import numpy as np
from sympy import Expr, Symbol

from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.answers.sampling.chains.annealing import SHARPNESS, softened, with_sharpness
from symbayes.answers.sampling.chains.slices import COLUMNS, WIDTH_IN_JUMPS, adapted, slice_step
from symbayes.answers.sampling.chains.steps import Step, Values
from symbayes.answers.sampling.coordinates import Coordinates
from symbayes.answers.sampling.direct.generators import Rng
from symbayes.numerics.floats.scope import Floats

Density = Callable[[Floats], Floats]
"""The log density at points of shape (chain, column, coordinate)."""

_DF = 8
_GOOD_RATE, _USELESS_RATE = 0.6, 0.05


class Block(Step):
    """Slice steps on the unknowns' joint kernel, along one axis at a time.

    The axes are learnt so that the coordinates along them are uncorrelated. A Student t fitted to
    the same draws proposes leaps, and where most chains take one, a sweep slices only one axis.
    """

    def __init__(
        self, coordinates: Mapping[Symbol, Coordinates], kernel: Expr, compiler: BatchCompiler
    ) -> None:
        self.coordinates, self.logs = coordinates, compiler.logs(kernel)
        self.others = [name for name in compiler.inputs(kernel) if name not in coordinates]
        self.cuts = np.cumsum([0, *(prod(each.shape) for each in coordinates.values())]).tolist()
        self.size = self.cuts[-1]
        self.work = 4 * self.size
        self.axes, self.centre = np.eye(self.size), np.zeros(self.size)
        self.widths = [np.full(1, WIDTH_IN_JUMPS)] * self.size
        self.seen: list[Floats] = []
        self.window, self.leap_rate = 15, 0.0
        if (
            SHARPNESS not in compiler.names
            and (soft := softened(kernel, [*coordinates])) is not None
        ):
            self.annealing = Block(coordinates, soft, with_sharpness(compiler))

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

        def density(points: Floats) -> Floats:
            values, slopes = self._values(points.reshape(-1, self.size))
            return (self.logs(others | values) + slopes).reshape(points.shape[:2])

        few = self.leap_rate > _GOOD_RATE
        for place in [int(rng.integers(self.size))] if few else range(self.size):
            position = self._sliced(rng, position, place, density, learning)
        if self.size > 1 and (learning or self.leap_rate > _USELESS_RATE):
            position, moved = self._leapt(rng, position, density)
            if learning:
                self.leap_rate += (moved - self.leap_rate) / 10
                self._learn(position)
        state.update(self._values(position)[0])

    def _sliced(
        self, rng: Rng, position: Floats, place: int, density: Density, learning: bool
    ) -> Floats:
        axis, here = self.axes[place], np.zeros(len(position))

        def along(offsets: Floats) -> Floats:
            return density(position[:, None] + offsets[..., None] * axis)

        jump = slice_step(rng, here, self.widths[place], along, here == 0)
        if learning:
            self.widths[place] = adapted(self.widths[place], jump)
        return position + jump[:, None] * axis

    def _leapt(self, rng: Rng, position: Floats, density: Density) -> tuple[Floats, float]:
        """Several Metropolis steps with independent proposals, and the share of chains moved."""
        chains = np.arange(len(position))
        white = rng.standard_normal((len(chains), COLUMNS, self.size))
        white *= np.sqrt(_DF / rng.chisquare(_DF, (len(chains), COLUMNS, 1)))
        white[:, 0] = np.linalg.solve(self.axes.T, (position - self.centre).T).T
        points = self.centre + white @ self.axes
        points[:, 0] = position
        weights = density(points) + (_DF + self.size) / 2 * np.log1p((white**2).sum(-1) / _DF)
        chosen = np.zeros_like(chains)
        for column, slack in enumerate(rng.standard_exponential((COLUMNS - 1, len(chains))), 1):
            chosen[weights[:, column] + slack > weights[chains, chosen]] = column
        return points[chains, chosen], float((chosen > 0).mean())

    def _learn(self, position: Floats) -> None:
        """Whiten by the spread within chains in a window. Each window is longer than the last."""
        self.seen.append(position)
        if len(self.seen) < self.window:
            return
        seen, self.seen, self.window = np.array(self.seen), [], self.window * 3 // 2
        gaps = (seen - seen.mean(axis=0)).reshape(-1, self.size)
        along = np.linalg.solve(self.axes.T, gaps.T)
        spread = along @ along.T / len(gaps)
        if np.isfinite(spread).all() and (spread.diagonal() > 0).all():
            spread += np.diag(spread.diagonal()) * self.size / len(gaps)
            self.axes = np.linalg.cholesky(spread).T @ self.axes
            self.centre = np.median(seen.mean(axis=0), axis=0)
            self.widths = [np.full(1, WIDTH_IN_JUMPS)] * self.size
