"""Each unknown as a function of real coordinates and of enumerated choices.

A law's own mean and variance only say where to look. The weights come from its density alone, so a
wrong formula for a moment costs accuracy, and causes no bias.
"""

from abc import ABC, abstractmethod
from functools import reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np
from sympy import Expr, S, Symbol, oo

from symbayes.algebra.indexed import indices_of, uses
from symbayes.algebra.matrices import column
from symbayes.algebra.support import Counts, Interval, Lattice, Points, PositiveDefinite, Simplex
from symbayes.errors import NoAnswerError
from symbayes.literal.run import Formula, Frame, Numbers, State

_MOST_ATOMS = 300
"""A table's density has a term for each value, so the work grows with the square of this."""
_MOST_COUNTS = 64
"""A longer range of whole numbers is simulated, as a real number rounded down."""
_NEAR_AN_END = 1e-12
"""A value so close to an end, beside that end's size, is losing its digits."""
_LARGEST_LOG = 600
"""Floats end at about e^709."""
_WIDEST_LOG_SCALE = 3.0


class Placed(NamedTuple):
    values: Numbers
    log_jacobian: Any
    at_edge: Any = False
    """Where floats can barely tell the value from an end of its support."""


class Coordinates(ABC):
    """`reals` coordinates, and one choice among `choices[k]` options for each k."""

    reals = 0
    choices: tuple[int, ...] = ()
    unbounded = False
    """Whether a coordinate is the value itself, and not its log, so that tails lie further out."""

    @abstractmethod
    def placed(self, reals: Numbers, chosen: Numbers, state: State) -> Placed:
        """Each array has one row for each point. `state` has the parents' values."""


def coordinates_of(
    name: Symbol,
    frame: Frame,
    varying: list[Symbol],
    forward: bool,
    room: int,
    most: int | None = None,
) -> Coordinates:
    """`room` is the number of combinations of choices that may still be enumerated.

    `most` is a bound that the condition puts on a count.
    """
    law = frame.problem.laws_of(name)[0]
    shape = tuple(map(frame.whole_number, frame.problem.shapes.get(name, ())))
    if 0 in shape:
        raise NoAnswerError("An unknown with no entries is not simulated.")
    support = law.distribution.support
    if isinstance(support, Simplex):
        return _Shares(shape)
    if isinstance(support, PositiveDefinite):
        return _Factor(shape)
    if isinstance(support, Counts):
        trials = Formula(support.trials, frame, varying, law.plates)
        return _Tally(shape, trials, room)
    cells = _Cells(name, shape, frame, varying)
    if isinstance(support, Points):
        return _Listed(shape, cells.atoms(), room)
    if not isinstance(support, Interval):
        return _Line(shape, cells, Interval(-oo, oo), forward, room)
    if most is not None and support.upper == oo:
        support = Interval(support.lower, S(most), discrete=True)
    line = _Line(shape, cells, support, forward, room)
    if all(support.discrete and atom.is_Integer for atom in law.distribution.atoms):
        return line
    if support.discrete:
        raise NoAnswerError("Point masses between counts are not simulated.")
    return _SpikeOrSlab(line, cells.atoms())


class _Cells:
    """Formulas of a variable's law, at each of its entries."""

    def __init__(
        self, name: Symbol, shape: tuple[int, ...], frame: Frame, varying: list[Symbol]
    ) -> None:
        self.law, *others = frame.problem.laws_of(name)
        self.frame, self.varying, self.shape = frame, varying, shape
        plates = self.law.plates
        self.regular = (
            not others
            and name not in self.law.names
            and self.law.indices == indices_of(plates)
            and all(plate.lower == 1 for plate in plates)
        )
        support = self.law.distribution.support
        alike = all(other.distribution.support == support for other in others)
        moves = any(uses(end, name, *self.law.indices) for end in support.expressions)
        if not self.regular and (moves or not alike):
            raise NoAnswerError("The entries of a variable have supports of different kinds.")

    def formula(self, expression: Expr) -> "_PerCell":
        plates = self.law.plates if self.regular else ()
        return _PerCell(Formula(expression, self.frame, self.varying, plates), len(self.shape))

    def atoms(self) -> Numbers:
        if isinstance(support := self.law.distribution.support, Lattice):
            return np.array(support.floats)
        atoms = column(self.law.distribution.atoms)
        if len(atoms.args) > _MOST_ATOMS or uses(atoms, *self.varying, *self.law.indices):
            raise NoAnswerError("The point masses are too many, or they move.")
        return np.unique(Formula(atoms, self.frame, [])({}))


class _PerCell(NamedTuple):
    formula: Formula
    rank: int

    def __call__(self, state: State) -> Numbers:
        values = self.formula(state)
        return values.reshape((*values.shape, *[1] * self.rank)[: 1 + self.rank])


class _Line(Coordinates):
    """Numbers in an interval: by their logs on a half-line, and their log odds between two ends."""

    def __init__(
        self, shape: tuple[int, ...], cells: _Cells, support: Interval, forward: bool, room: int
    ) -> None:
        self.shape, self.whole = shape, support.discrete
        ends = support.lower, support.upper + int(support.discrete)
        self.lower, self.upper = (None if e.is_infinite else cells.formula(e) for e in ends)
        self.unbounded = self.lower is None and self.upper is None
        self.moments: list[_PerCell] = []
        if self.whole and self.lower and self.upper and not uses(S(ends), *cells.varying):
            count = int((self.upper({}) - self.lower({})).max())
            if 0 < count <= _MOST_COUNTS and count ** prod(shape) <= room:
                self.choices = (count,) * prod(shape)
                return
        self.reals = prod(shape)
        law = cells.law.distribution
        scalar = len(cells.law.indices) == len(shape)
        if cells.regular and scalar and (forward or law.names.isdisjoint(cells.varying)):
            moments = law.mean, law.variance
            self.moments = [cells.formula(m) for m in moments] if None not in moments else []

    def placed(self, reals: Numbers, chosen: Numbers, state: State) -> Placed:
        lower, upper = (end and end(state) for end in (self.lower, self.upper))
        if self.choices:
            return Placed(np.asarray(lower) + chosen.reshape(-1, *self.shape), 0.0)
        centre, scale = self._guess(lower, upper, state)
        t = centre + scale * reals.reshape(-1, *self.shape)
        values, log_slope, gap = _stretched(t, lower, upper)
        # A step that is lost in rounding would have its parent's density wherever it went.
        log_slope = np.where(scale > _NEAR_AN_END * np.abs(centre), log_slope, np.nan)
        at_edge = (gap < _NEAR_AN_END * np.abs(values)) | (np.abs(np.log(gap)) > _LARGEST_LOG)
        return Placed(
            np.floor(values) if self.whole else values,
            _by_point(log_slope + np.log(scale)).sum(1),
            not self.whole and _by_point(at_edge).any(1),
        )

    def _guess(self, lower: Any, upper: Any, state: State) -> tuple[Any, Any]:
        """The coordinate's mean and standard deviation, by the delta method."""
        if not self.moments:
            return 0.0, 1.0
        mean, variance = (moment(state) for moment in self.moments)
        mean, sd = mean + self.whole / 2, np.sqrt(variance + self.whole / 4)
        gaps = [(mean - lower, 1)] if lower is not None else []
        gaps += [(upper - mean, -1 if gaps else 1)] if upper is not None else []
        if gaps:
            mean = reduce(np.add, (sign * np.log(gap) for gap, sign in gaps))
            sd = np.minimum(sd * sum(1 / gap for gap, _ in gaps), _WIDEST_LOG_SCALE)
        usable = np.isfinite(mean) & np.isfinite(sd) & (sd > 0)
        return np.where(np.isfinite(mean), mean, 0.0), np.where(usable, sd, 1.0)


def _stretched(t: Numbers, lower: Any, upper: Any) -> tuple[Numbers, Numbers, Numbers]:
    """The value, the log of its slope in t, and its distance from the nearer end."""
    if lower is None and upper is None:
        return t, np.zeros_like(t), 1 + np.abs(t)
    if lower is None or upper is None:
        gap = np.exp(t)
        return upper - gap if lower is None else lower + gap, t, gap
    log_share = -np.logaddexp(0, np.abs(t))
    gap = (upper - lower) * np.exp(log_share)
    log_slope = np.log(upper - lower) + 2 * log_share + np.abs(t)
    return np.where(t < 0, lower + gap, upper - gap), log_slope, gap


def _by_point(cells: Numbers) -> Numbers:
    return cells.reshape(len(cells), -1)


class _Index(Coordinates):
    """Whole numbers from 0 up to `count`: enumerated if there is room, and else simulated."""

    def __init__(self, cells: int, count: int, room: int) -> None:
        self.count = count
        if count**cells <= room:
            self.choices = (count,) * cells
        else:
            self.reals = cells

    def placed(self, reals: Numbers, chosen: Numbers, state: State) -> Placed:
        if not self.reals:
            return Placed(chosen, 0.0)
        values, log_slope, _ = _stretched(reals, 0.0, float(self.count))
        return Placed(np.clip(np.nan_to_num(values) // 1, 0, self.count - 1), log_slope.sum(1))


class _Listed(_Index):
    def __init__(self, shape: tuple[int, ...], atoms: Numbers, room: int) -> None:
        super().__init__(prod(shape), len(atoms), room)
        self.shape, self.atoms = shape, atoms

    def placed(self, reals: Numbers, chosen: Numbers, state: State) -> Placed:
        index = super().placed(reals, chosen, state)
        return index._replace(values=self.atoms[index.values.astype(int)].reshape(-1, *self.shape))


class _Tally(_Index):
    """Counts with a fixed total. The last is what the others leave."""

    def __init__(self, shape: tuple[int, ...], trials: Formula, room: int) -> None:
        if trials.inputs:
            raise NoAnswerError("A random number of trials is not simulated.")
        self.shape, self.trials = shape, trials({})[..., None]
        super().__init__(prod(shape[:-1]) * (shape[-1] - 1), int(self.trials.max()) + 1, room)

    def placed(self, reals: Numbers, chosen: Numbers, state: State) -> Placed:
        index = super().placed(reals, chosen, state)
        first = index.values.reshape(len(index.values), *self.shape[:-1], -1)
        last = self.trials - first.sum(-1, keepdims=True)
        return index._replace(values=np.concatenate([first, last], -1))


class _SpikeOrSlab(Coordinates):
    """A choice among the point masses and the density. At a point mass the coordinate is idle."""

    def __init__(self, slab: _Line, atoms: Numbers) -> None:
        if slab.shape:
            raise NoAnswerError("Point masses beside a density are simulated for one number only.")
        self.slab, self.atoms = slab, np.append(atoms, np.nan)
        self.reals, self.choices, self.unbounded = 1, (len(self.atoms),), slab.unbounded

    def placed(self, reals: Numbers, chosen: Numbers, state: State) -> Placed:
        slab, atom = self.slab.placed(reals, chosen, state), self.atoms[chosen[:, 0].astype(int)]
        idle = -(reals[:, 0] ** 2 + np.log(2 * np.pi)) / 2
        on_slab = np.isnan(atom)
        # A far value of the slab may round to a point mass, whose density it must not take.
        own = np.where(np.isin(slab.values, self.atoms), -np.inf, slab.log_jacobian)
        return Placed(
            np.where(on_slab, slab.values, atom),
            np.where(on_slab, own, idle),
            on_slab & slab.at_edge,
        )


class _Shares(Coordinates):
    """Probabilities that sum to 1, by their log ratios to the last."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.reals = shape, prod(shape[:-1]) * (shape[-1] - 1)

    def placed(self, reals: Numbers, chosen: Numbers, state: State) -> Placed:
        logs = reals.reshape(len(reals), *self.shape[:-1], -1)
        logs = np.concatenate([logs, np.zeros((*logs.shape[:-1], 1))], -1)
        logs -= np.logaddexp.reduce(logs, -1, keepdims=True)
        at_edge = _by_point(logs < -_LARGEST_LOG).any(1)
        return Placed(np.exp(logs), _by_point(logs).sum(1), at_edge)


class _Factor(Coordinates):
    """A positive definite matrix, by its Cholesky factor with the logs of its diagonal."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        if len(shape) > 2:
            raise NoAnswerError("A list of random matrices is not simulated.")
        self.size = shape[0]
        self.reals = self.size * (self.size + 1) // 2

    def placed(self, reals: Numbers, chosen: Numbers, state: State) -> Placed:
        size, logs = self.size, reals[:, : self.size]
        lower = np.exp(logs)[:, None] * np.eye(size)
        rows, columns = np.tril_indices(size, -1)
        lower[:, rows, columns] = reals[:, size:]
        log_jacobian = size * np.log(2) + logs @ (size + 1 - np.arange(size))
        return Placed(lower @ lower.transpose(0, 2, 1), log_jacobian)
