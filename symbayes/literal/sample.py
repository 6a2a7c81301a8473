"""The unknowns under one condition, as points weighted by the product of the model's laws."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np
from sympy import Add, Basic, Expr, S, Symbol, Tuple, cos, exp, sin, tan

from symbayes.algebra.indexed import Element, Total, names_in, uses
from symbayes.algebra.matrices import Definite
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import Interval
from symbayes.errors import NoAnswerError
from symbayes.families.base import VALUE
from symbayes.families.mixture import Mixture
from symbayes.families.written import Jeffreys, Written
from symbayes.literal.bars import Condition, over_its_plates
from symbayes.literal.coordinates import Coordinates, coordinates_of
from symbayes.literal.proposal import Proposal
from symbayes.literal.run import COPIES, Frame, Numbers, State, require_values, with_masses
from symbayes.model.problem import Law, Problem
from symbayes.numerics.density import joint_formula
from symbayes.numerics.floats import compile_log

MOST_COORDINATES = 16
"""With more, the weights are too uneven to tell anything."""
_MOST_COMBINATIONS = (1500, 6000)
"""Of enumerated choices: inside another question, and otherwise."""
_MOST_FITS = 30
_EVEN_ENOUGH = 0.4
"""The share of effective points at which the proposal is left as it is."""
_FEWEST_EFFECTIVE = 6
_MOST_NOISE = 1e-3
"""Rounding error in the log of a weight, past which floats have lost the point."""
_NEGLIGIBLE = 1e-4
_LEAST_VARIANCE_RATIO = 1e-4
"""A mixture's component that is narrower than this beside another may lie between the points."""


@dataclass(frozen=True, eq=False)
class Sample:
    """`frame` has a row for each point. The arrays have the axes (row, point)."""

    frame: Frame
    variables: list[Symbol]
    """Those whose laws are in the product."""
    logs: Numbers
    """The logs of weights that sum to 1."""
    log_mass: Numbers
    """For each row, the log of the integral of the laws' product."""
    at_edge: Numbers
    exact: bool
    discrete: bool
    tails_seen: bool
    """Whether the points follow every tail. They don't where one unknown sets another's scale."""

    @property
    def weights(self) -> Numbers:
        return np.exp(self.logs)


def sample_of(
    condition: Condition,
    wanted: Collection[Symbol],
    asked: bool = False,
    nested: bool = False,
    drawn_on: bool = False,
) -> Sample:
    """The unknowns that bear on the wanted variables, which have points themselves if `asked`.

    `nested` says that each point will be costly, and `drawn_on` that more is drawn at each point,
    so that one point for each combination of choices is too few.
    """
    target = _Target(condition, wanted, asked)
    frame, size = condition.frame, sum(each.reals for each in target.coordinates.values())
    inner = frame.rows > COPIES
    level = frame.run.level
    count = (96 * 2**level if nested or inner else 256 * 5**level) * (1 + min(size // 2, 3))
    count = max(count // target.combinations, count // 4) if size or drawn_on else 1
    unbounded = [each.unbounded for each in target.coordinates.values() for _ in range(each.reals)]
    proposal = Proposal.standard(frame.rows, unbounded)
    if size:
        proposal = _adapted(proposal, target, (48 if inner else 96) * (1 + size // 2))
    sample = target.weighted(proposal, count)[0]
    sample = replace(sample, exact=False, tails_seen=False) if drawn_on else sample
    frame.run.exact &= sample.exact
    frame.run.rough |= bool(size) and target.may_hide_a_peak
    effective = 1 / (sample.weights**2).sum(1)
    unsound = ~(effective >= (_FEWEST_EFFECTIVE if size else 0.5))
    unsound |= (sample.weights * sample.at_edge).sum(1) > _NEGLIGIBLE
    if unsound.mean() > (0.5 if inner else 0):
        raise NoAnswerError("No points were found that carry the weight evenly.")
    frame.run.rough |= bool(unsound.any())
    return sample


def _adapted(proposal: Proposal, target: "_Target", count: int) -> Proposal:
    """Refit until the weights are even, or have stopped improving."""
    record, stalled = 0.0, 0
    for _ in range(_MOST_FITS):
        sample, points = target.weighted(proposal, count)
        logs = np.logaddexp.reduce(sample.logs.reshape(len(points), -1, count), 1)
        logs = np.where(np.isnan(logs), -np.inf, logs)
        shares = np.nan_to_num(1 / np.exp(2 * logs).sum(1), posinf=0) / count
        share = float(np.quantile(shares, 0.1))
        stalled = stalled + 1 if share < 1.2 * record and share * count > _FEWEST_EFFECTIVE else 0
        if share > _EVEN_ENOUGH or stalled > 2:
            break
        proposal = proposal.where(shares > _EVEN_ENOUGH, proposal.fitted(points, logs, count // 6))
        record = max(record, share)
    return proposal


class _Target:
    """The product of the laws that matter, as a function of the unknowns' coordinates."""

    def __init__(self, condition: Condition, wanted: Collection[Symbol], asked: bool) -> None:
        self.frame = frame = condition.frame
        problem = frame.problem
        own, tests = _bearing_on(condition, wanted)
        self.variables = own
        # A censored observation that nothing else uses enters by its probability.
        used = set(wanted if asked else ()).union(*map(names_in, tests))
        used = used.union(*(law.names for name in own for law in problem.laws_of(name)))
        censored = [e for e in condition.censored if e.variable in own]
        summed = {event.variable for event in censored} - used
        tests += [over_its_plates(e.condition, problem) for e in censored if e.variable in used]
        events = tuple(event for event in censored if event.variable in summed)
        laws = tuple(law for law in problem.laws if law.variable in own)
        if any(isinstance(law.distribution, Jeffreys) for law in laws):
            raise NoAnswerError("Jeffreys's prior has to be derived.")
        density = joint_formula(replace(problem, laws=laws, events=events), frame.env)
        density = density.xreplace(dict.fromkeys(density.atoms(Definite), S.One))
        unknowns = [name for name in own if name not in condition.known and name not in summed]
        self.inputs = [*frame.given, *unknowns]
        self.density = self._compiled(Factors(*tests, density))
        seen = {*condition.known, *(e.variable for e in censored)}.union(*map(names_in, tests))
        seen &= set(own)
        self.coordinates: dict[Symbol, Coordinates] = {}
        room = _MOST_COMBINATIONS[frame.rows <= COPIES]
        self.tails_seen, most = True, _bounds_by_totals(condition)
        for name in unknowns:
            own_law = problem.laws_of(name)[0]
            follows = own_law.names.isdisjoint(unknowns) or seen.isdisjoint(
                problem.descendants(name)
            )
            self.tails_seen &= not unknowns[1:] or (follows and own_law.distribution.normalised)
            # Weak data leave a child close to its law, and strong data don't: try both in turn.
            forward = seen.isdisjoint(problem.descendants(name)) or frame.run.level % 2 == 1
            self.coordinates[name] = coordinates_of(
                name, frame, self.inputs, forward, room, most.get(name)
            )
            room = max(room // prod(self.coordinates[name].choices), 1)
            if sum(each.reals for each in self.coordinates.values()) > MOST_COORDINATES:
                raise NoAnswerError("There are too many unknowns to simulate.")
        ranges = [range(count) for each in self.coordinates.values() for count in each.choices]
        self.chosen = np.array([*product(*ranges)], float)
        self.combinations = len(self.chosen)
        self.may_hide_a_peak = any(_may_hide_a_peak(law, frame, unknowns) for law in laws)
        own_laws = (law for law in laws if law.variable in unknowns)
        self.discrete = all(law.distribution.support.discrete for law in own_laws)

    def _compiled(self, formula: Expr) -> Callable[[State, int], tuple[Numbers, Numbers]]:
        """The log of the formula, and its rounding error."""
        frame = self.frame
        require_values(formula, frame, self.inputs)
        inputs = [name for name in self.inputs if name in names_in(formula)]
        counts = with_masses(frame.problem, inputs)
        function = compile_log(formula, frame.env, inputs, perturbable=True, discrete=counts)

        def evaluated(state: State, count: int) -> tuple[Numbers, Numbers]:
            frame.run.spend(count * (function.cells + len(inputs)))
            values = [state[name] for name in inputs]
            logs, signs = function(*values)
            return np.where(signs < 0, np.nan, logs), function.noise(logs, *values)

        return evaluated

    def weighted(self, proposal: Proposal, count: int) -> tuple[Sample, Numbers]:
        """Each of the proposal's points with each combination of choices, and those points."""
        frame, rows = self.frame, self.frame.rows
        grid = (rows, self.combinations, count)
        frame.run.spend(prod(grid))
        points, log_density = proposal.points(count, frame.run.random)

        def flat(array: Numbers) -> Numbers:
            return np.broadcast_to(array, (*grid, array.shape[-1])).reshape(prod(grid), -1)

        reals = flat(points[:, None]) if points.size else np.zeros((prod(grid), 0))
        chosen = flat(self.chosen[:, None]) if self.chosen.size else np.zeros((prod(grid), 0))
        inner = replace(frame, drawn={}).taken(np.repeat(np.arange(rows), prod(grid[1:])))
        logs, at_edge = -flat(log_density[:, None, :, None])[:, 0], np.zeros(prod(grid), bool)
        for name, each in self.coordinates.items():
            own, reals = np.split(reals, [each.reals], 1)
            choices, chosen = np.split(chosen, [len(each.choices)], 1)
            placed = each.placed(own, choices, inner.given | inner.drawn)
            inner.drawn[name], logs = placed.values, logs + placed.log_jacobian
            at_edge |= placed.at_edge
        density, noise = self.density(inner.given | inner.drawn, prod(grid))
        logs = logs + density
        if points.size:
            # At a point mass at 1, 1 - p is exactly 0, and has not lost its digits.
            for name, values in inner.drawn.items():
                if frame.problem.laws_of(name)[0].distribution.atoms:
                    noise = np.where((values == 1).reshape(prod(grid), -1).any(1), 0, noise)
            at_edge |= noise > _MOST_NOISE / 100
            logs = np.where(noise < _MOST_NOISE, logs, -np.inf)
        logs = np.where(np.isfinite(logs), logs, -np.inf).reshape(rows, -1)
        top = logs.max(1, keepdims=True)
        total = top + np.log(np.exp(logs - top).sum(1, keepdims=True))
        log_mass = np.where(top > -np.inf, total, -np.inf)[:, 0] - np.log(count)
        kind = at_edge.reshape(rows, -1), not points.size, self.discrete, self.tails_seen
        return Sample(inner, self.variables, logs - total, log_mass, *kind), points


def _bounds_by_totals(condition: Condition) -> dict[Symbol, int]:
    """No count exceeds a total of counts that is given, so it can be enumerated."""
    frame, found = condition.frame, dict[Symbol, int]()
    for event in (each for each in condition.events if each.is_Equality):
        terms = Add.make_args(event.lhs)
        laws = [law for law in frame.problem.laws if any(_is_all_of(t, law) for t in terms)]
        supports = (law.distribution.support for law in laws)
        if len(laws) != len(terms) or not all(
            isinstance(each, Interval) and each.discrete and each.lower in (0, 1)
            for each in supports
        ):
            continue
        if event.rhs in frame.given or event.rhs.is_Integer:
            most = int(np.max(frame.given.get(event.rhs, event.rhs)))
            found |= {law.variable: most for law in laws}
    return found


def _is_all_of(term: Expr, law: Law) -> bool:
    """Whether it is the law's one draw, or the sum of all its draws."""
    if not isinstance(term, Total):
        return bool(term == law.variable)
    is_whole = [plate.ends for plate in law.plates] == [term.plate.ends]
    return is_whole and term.body == Element(law.variable, term.plate.index)


def _may_hide_a_peak(law: Law, frame: Frame, unknowns: list[Symbol]) -> bool:
    """Whether it has a wave, or a narrow part beside a wide one. Even weights then show little."""
    own = law.distribution
    waves = Tuple(*own.expressions).atoms(sin, cos, tan)
    if any(uses(wave, VALUE, *unknowns) for wave in waves):
        return True
    if not isinstance(own, Mixture) or own.support.discrete:
        return isinstance(own, Written) and _has_a_sum_of_peaks(own.formula)
    spreads = [part.variance for part in own.components if not part.atoms]
    if not spreads[1:]:
        return False
    if None in spreads or not frame.env.knows(Tuple(*spreads)):
        return True
    sizes = frame.env.precise(Tuple(*spreads), 5)
    return not min(sizes) > _LEAST_VARIANCE_RATIO * max(sizes)


def _has_a_sum_of_peaks(formula: Expr) -> bool:
    return any(part.has(exp) for part in formula.atoms(Add))


def _bearing_on(
    condition: Condition, wanted: Collection[Symbol]
) -> tuple[list[Symbol], list[Expr]]:
    """The variables whose laws, and the events that, are tied to the wanted variables.

    All else is a constant factor, or integrates to 1.
    """
    problem, known = condition.frame.problem, condition.known
    tests = [over_its_plates(event, problem) for event in condition.events]
    stated = {*wanted, *known, *(event.variable for event in condition.censored)}
    present = _with_ancestors(stated.union(*map(names_in, tests)), problem)
    ties: dict[Basic, set[Symbol]] = {test: set(names_in(test)) for test in tests}
    for name in present:
        ties[name] = {name}.union(*(law.names for law in problem.laws_of(name)))
    reached, found = set(wanted), {name for name in wanted if name in present}
    while True:
        reached = reached.union(*(ties[item] for item in found)) & (present - known)
        if not (more := {item for item in ties if not reached.isdisjoint(ties[item])} - found):
            return [n for n in problem.variables if n in found], [t for t in tests if t in found]
        found |= more


def _with_ancestors(names: set[Symbol], problem: Problem) -> set[Symbol]:
    """A joint prior is one law for each of its unknowns, and they stand or fall together."""
    lines = {law.line for law in problem.laws if not law.distribution.normalised}
    joint = [law for law in problem.laws if isinstance(law.distribution, Written)]
    joint = [law for law in joint if law.line in lines and law.variable not in problem.data]
    while True:
        more = names.union(*(law.names for name in names for law in problem.laws_of(name)))
        more |= {law.variable for law in joint if law.names & names & set(problem.variables)}
        if more == names:
            return names.intersection(problem.variables)
        names = more
