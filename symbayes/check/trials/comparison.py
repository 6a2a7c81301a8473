"""A link at one test point, with its unknowns moved about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

from sympy import Basic, Expr, Rational, S, Symbol, Tuple, oo

from symbayes.algebra.breaks import breaks_in, unreality
from symbayes.algebra.constraints import Constraint
from symbayes.algebra.functions import When
from symbayes.algebra.indexed import Integral, Product, Total, names_in, ordered, uses
from symbayes.algebra.matrices import name_of
from symbayes.check.links import Link, is_meant
from symbayes.check.points.cases import TestPoint
from symbayes.check.points.measures import DIGITS, Agreement, Measure, compare
from symbayes.check.points.moves import Perturbation
from symbayes.check.points.scanning import Scanner, gaps_of
from symbayes.check.supports import outruns_the_prior
from symbayes.check.trials.outside import BEYOND_THE_ENDS, Outside
from symbayes.check.truths.truths import Effort, Truths
from symbayes.model.demands import parameters_of
from symbayes.model.gaps import has_masses
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope, asks_in
from symbayes.numerics.density import joint_formula, satisfied

_MOST_MOVED = 4
_SMALL_STEP = Rational(1, 100)


class Seen(Enum):
    """What one point shows."""

    SAME = auto()
    DIFFERENT = auto()
    TOO_ROUGH = auto()
    NO_TRUTH = auto()
    """The true value is infinite or undefined, and the claimed one is not."""
    UNDEFINED = auto()
    """A side divides by zero, or the like."""
    IMPOSSIBLE = auto()
    NOTHING = auto()


_SEEN = {
    Agreement.SAME: Seen.SAME,
    Agreement.DIFFERENT: Seen.DIFFERENT,
    Agreement.TOO_ROUGH: Seen.TOO_ROUGH,
}


@dataclass(frozen=True)
class Sight:
    """With two points, each measure is the side's value at the second over that at the first."""

    seen: Seen
    test_points: tuple[TestPoint, ...] = ()
    measures: tuple[Measure, ...] = ()
    points: int = 1
    digits: int = DIGITS
    broken: Constraint | None = None


class Comparison:
    """`wide` tries more values of the unknowns."""

    def __init__(
        self, link: Link, case: TestPoint, truths: Truths, effort: Effort, wide: bool = False
    ) -> None:
        self.link, self.case, self.truths, self.effort, self.wide = link, case, truths, effort, wide
        self.perturbation = Perturbation(truths.model)
        self._moving = frozenset(map(name_of, link.moving))
        self._asks = asks_in(Tuple(*link.sides))
        self.sides = self._resolved(case)
        self.outside = Outside(link, case, truths, effort)
        self.looked_at: Sequence[TestPoint] = ()

    def _resolved(self, test_point: TestPoint) -> tuple[Expr, Expr]:
        left, right = (
            self.truths.resolved(side, test_point, self.effort, self._moving)
            for side in self.link.sides
        )
        return left, right

    def sides_at(self, test_point: TestPoint) -> tuple[Expr, Expr]:
        left, right = self._resolved(test_point) if self._is_restless else self.sides
        # Outside its support the density is 0, whatever an earlier side left unsaid.
        return S.Zero if self.outside.holds(test_point) else left, right

    @cached_property
    def _is_restless(self) -> bool:
        """Whether a question is conditional on something that moves."""
        names = [*map(name_of, self.items)]
        return any(
            uses(Tuple(*ask.given), *names) or (ask.scope is Scope.REST and len(names) > 1)
            for ask in self._asks
        )

    @cached_property
    def _is_density(self) -> bool:
        return any(ask.kind is Kind.DENSITY for ask in self._asks) or self.link.law is not None

    @cached_property
    def _unbounded(self) -> list[Ask]:
        """The questions, with the chain's first, if the prior's support bounds none of them."""
        asks = [*self._asks, *filter(None, [self.link.opening])]
        return asks if all(outruns_the_prior(ask, self.truths.model) for ask in asks) else []

    def _has_a_value(self, test_point: TestPoint, name: Symbol) -> bool:
        """Beyond the prior: a fitted normal always has, and a likelihood where its laws do."""
        if not all(uses(ask.args[1], name) for ask in self._unbounded):
            return False
        if all(ask.kind is Kind.DENSITY for ask in self._unbounded):
            return True
        if not all(map(self.truths.has_formula, self._asks)):
            return False
        flat = self.truths.with_flat_priors((name,))
        demands = (d for law in flat.laws if name in law.names for d in parameters_of(law))
        tests = [c.under(d.law.plates).indicator for d in demands for c in d.conditions]
        tests.append(joint_formula(Problem(flat.laws), test_point.env, [name]))
        return all(test_point.env.knows(t) and not test_point.measure(t).zero for t in tests)

    @cached_property
    def items(self) -> Sequence[Expr]:
        """What is moved. Under =, that matters only where a support may be at stake."""
        if self.link.moving:
            return self.link.moving
        if not (self._is_density or self._unbounded or any(map(breaks_in, self.link.sides))):
            return ()
        used = names_in(Tuple(*self.sides))
        return [name for name in self.truths.model.unknowns if name in used][-_MOST_MOVED:]

    @cached_property
    def costly(self) -> bool:
        return any(side.has(Integral) for side in self.sides)

    def test_points(self, count: int | None = None) -> list[TestPoint]:
        """The case, and the same with one item at another value."""
        perturbation, found = self.perturbation, [self.case]
        count = count or (4 if self.wide and not self.costly else 2 if self.link.moving else 1)
        for item in self.items:
            moved = perturbation.spread(self.case, item, count)
            whole = perturbation.is_whole(name_of(item))
            moved = moved + perturbation.between_breaks(self.case, item, self.sides, whole)
            if item in self.truths.model.shapes:
                # New values for a whole array seldom all stay where the data allow them.
                moved.append(perturbation.nudged(self.case, [item], self.sides, _SMALL_STEP))
            if self.link.law is not None:
                moved += perturbation.spread(self.case, item, BEYOND_THE_ENDS, outside=True)
                found += [test_point for test_point in moved if self._is_on_the_branch(test_point)]
            else:
                names = [*map(name_of, self.items)]
                found += [
                    test_point for test_point in moved if perturbation.allows(test_point, names)
                ]
                if self._unbounded:
                    moved += perturbation.spread(self.case, item, BEYOND_THE_ENDS, outside=True)
                    found += [each for each in moved if self._has_a_value(each, name_of(item))]
        if len(self.items) > 1:
            found += self._all_moved()
        found += self.outside.points(self.sides[1])
        return [
            test_point for test_point in dict.fromkeys(found) if is_meant(self.link, test_point)
        ]

    def _is_on_the_branch(self, test_point: TestPoint) -> bool:
        """Of a positive s, the point s = -1 says nothing about the law of s²."""
        env = test_point.env
        return all(env.holds(test) for test in self._branch_tests if env.knows(test))

    @cached_property
    def _branch_tests(self) -> list[Basic]:
        return [*self.truths.densities.branch_tests(self.link.targets)]

    def _all_moved(self) -> Iterator[TestPoint]:
        """Moves of one item at a time would miss a factor that ties two of them."""
        test_point = self.case
        for item in self.items:
            test_point = next(iter(self.perturbation.spread(test_point, item, 1)), test_point)
        if self.perturbation.allows(test_point, map(name_of, self.items)):
            yield test_point

    def look(self) -> Sight:
        if (sight := self._parameters()) is not None:
            return sight
        test_points = self.looked_at = self.test_points()
        sight = self.look_at(test_points)
        if sight.seen is Seen.DIFFERENT and (
            self._is_vacuous(test_points) or any(map(self._spoils_a_law, sight.test_points))
        ):
            return Sight(Seen.NOTHING)
        if sight.seen is Seen.DIFFERENT and any(map(breaks_in, self.sides)):
            nudged = (
                self.perturbation.nudged(test_point, self._on_no_edge, self.sides)
                for test_point in test_points
            )
            again = self.look_at(list(nudged))
            on_boundary = again.seen is not Seen.DIFFERENT or not self._persists(sight)
            return again if on_boundary and not self._is_in_a_thin_piece(sight) else sight
        return sight

    def _is_in_a_thin_piece(self, sight: Sight) -> bool:
        """Whether a nudge crosses a boundary, where it was meant only to step off one."""
        breaks = (condition for side in self.sides for condition in breaks_in(side))
        gaps = [gap for condition in breaks for gap in gaps_of(condition)]
        for test_point in sight.test_points:
            scanner = Scanner([gap for gap in gaps if test_point.env.knows(gap.formula)])
            nudged = self.perturbation.nudged(test_point, self._on_no_edge, self.sides)
            signs = zip(scanner.signs(test_point), scanner.signs(nudged), strict=True)
            if any({*pair} == {-1, 1} for pair in signs):
                return True
        return False

    @cached_property
    def _on_no_edge(self) -> list[Expr]:
        """A density may have any value at one point, so these are moved off the ends of pieces."""
        model = self.truths.model
        asked = (ask.operands for ask in self._asks if ask.kind is Kind.PDF)
        places = (
            place
            for target, place in asked
            if place.is_Symbol and place in self.case.drawn and place not in model.names
            if not has_masses(law for law in model.laws if uses(target, law.variable))
        )
        return [*self.items, *places]

    def _spoils_a_law(self, test_point: TestPoint) -> bool:
        """Whether a move that the priors allow brings into play a constant that no law allows."""
        model, names = self.truths.model, [*map(name_of, self.items)]
        if test_point is self.case or not self.perturbation.allows(test_point, names):
            return False
        laws = (law for law in model.laws if uses(Tuple(*names), *law.names))
        demands = (
            d for law in laws for d in parameters_of(law) if d.constraint.expression.has(When)
        )
        tests = (c.under(d.law.plates).indicator for d in demands for c in d.conditions)
        return any(test_point.env.knows(test) and test_point.measure(test).zero for test in tests)

    def _is_vacuous(self, test_points: Sequence[TestPoint]) -> bool:
        """Whether what is given seems to be impossible, so that there is no density to compare."""
        left = self.link.left
        if not (isinstance(left, Ask) and left.kind is Kind.DENSITY and self.link.moving):
            return False
        return all(
            test_point.measure(self.sides_at(test_point)[0]).zero for test_point in test_points
        )

    def _persists(self, sight: Sight) -> bool:
        nudged = [
            self.perturbation.nudged(test_point, self._on_no_edge, self.sides)
            for test_point in sight.test_points
        ]
        return self.look_at(nudged).seen is Seen.DIFFERENT

    def _parameters(self) -> Sight | None:
        for constraint in self.link.law.constraints if self.link.law else ():
            value = constraint.expression
            if uses(value, *self._moving) or value.has(Ask) or satisfied(constraint, self.case.env):
                continue
            found = self.case.measure(value)
            real = found.finite or not self.case.measure(unreality(value)).zero
            seen = Seen.IMPOSSIBLE if real else Seen.UNDEFINED
            return Sight(seen, (self.case,), (found,), broken=constraint)
        return None

    def look_at(self, test_points: Sequence[TestPoint], precise: bool = False) -> Sight:
        """The first difference, if it is still there at full precision."""
        sights = []
        for sight in self.sights(test_points, precise):
            if sight.seen is Seen.DIFFERENT:
                if precise:
                    return sight
                if (sight := self.look_at(sight.test_points, True)).seen is Seen.DIFFERENT:
                    return sight
            sights.append(sight)
        if sights and sights[0].seen is Seen.NO_TRUTH:
            return sights[0]  # Agreement after a move doesn't make up for the point itself.
        for seen in (Seen.TOO_ROUGH, Seen.SAME, Seen.NO_TRUTH, Seen.UNDEFINED):
            if alike := [sight for sight in sights if sight.seen is seen]:
                digits = min(sight.digits for sight in alike)
                return Sight(seen, alike[0].test_points, alike[0].measures, len(alike), digits)
        return Sight(Seen.NOTHING)

    def sights(self, test_points: Sequence[TestPoint], precise: bool = False) -> Iterator[Sight]:
        """Unless `precise`, they may miss an agreement that only more digits would show."""
        first: tuple[TestPoint, list[Measure]] | None = None
        zeros, ratios = 0, 0
        for test_point in test_points:
            sides = self.sides_at(test_point)
            left, right = pair = self._measured(test_point, sides, precise)
            if not (left.finite and right.finite):
                yield Sight(
                    self._without_value(test_point, sides, pair), (test_point,), (left, right)
                )
            elif left.zero and right.zero and (self.link.moving or self._is_density):
                zeros += 1
            elif (
                not self.link.moving
                or left.zero
                or right.zero
                or left.numbers[1:]
                or right.numbers[1:]
            ):
                yield self._compared((test_point,), left, right)
            elif first is None:
                first = test_point, pair
            else:
                ratios += 1
                factors = (new.over(old) for new, old in zip(pair, first[1], strict=True))
                yield self._compared((first[0], test_point), *factors)
        if first and zeros and not ratios and all(map(self.perturbation.is_whole, self._moving)):
            yield Sight(Seen.SAME, (first[0],))

    def _measured(
        self, test_point: TestPoint, sides: Sequence[Expr], precise: bool
    ) -> list[Measure]:
        """Beside a point mass, a mere density counts for nothing."""
        pair = [test_point.measure(side, precise) for side in sides]
        for item in self.link.moving:
            massed = [self.perturbation.at_atom(test_point, item, side) for side in sides]
            if sum(massed) == 1 and not pair[massed.index(True)].zero:
                pair[massed.index(False)] = test_point.measure(S.Zero)
        return pair

    def _compared(self, test_points: tuple[TestPoint, ...], left: Measure, right: Measure) -> Sight:
        slack = self._slack(test_points[0], len(left.numbers))
        seen = _SEEN[compare(left, right, last_digit=self.link.last_digit, slack=slack)]
        return Sight(seen, test_points, (left, right), digits=min(left.digits, right.digits))

    def _slack(self, test_point: TestPoint, count: int) -> list[Any]:
        """For each of so many entries, how far the rounding of the link's decimals may move it."""
        moves = () if self.link.moving else self.link.slack
        pairs = ([test_point.measure(side) for side in move] for move in moves)
        shifts = [
            [abs(new - old) for old, new in zip(side.numbers, moved.numbers, strict=True)]
            for side, moved in pairs
            if side.finite and moved.finite and len(side.numbers) == count
        ]
        return [*map(sum, zip(*shifts, strict=True))]

    def _without_value(
        self, test_point: TestPoint, sides: Sequence[Expr], pair: list[Measure]
    ) -> Seen:
        """What it shows that a side is infinite or undefined."""
        if self.link.law is not None:
            return Seen.NOTHING
        typed = [side for side in self.link.sides if not side.has(Ask)]
        if any(side.has(S.NaN) or side in (oo, -oo) or _has_infinite_case(side) for side in typed):
            return _SEEN[compare(*pair)]
        if not (pair[0].finite or pair[1].finite):
            # A formula that isn't real over a whole region doesn't say that a mean is infinite.
            is_unreal = any(not test_point.measure(unreality(side)).zero for side in typed)
            is_summary = len(typed) == 1 and not self._is_density
            return Seen.NO_TRUTH if is_summary and is_unreal else Seen.NOTHING
        place = 0 if pair[1].finite else 1
        if has_a_series(self.link.sides[place]):
            return Seen.NO_TRUTH
        if not (asks := asks_in(self.link.sides[place])):
            unreal = pair[place].undefined and not test_point.measure(unreality(sides[place])).zero
            return Seen.DIFFERENT if unreal else Seen.UNDEFINED
        return Seen.NOTHING if any(ask.kind is Kind.DENSITY for ask in asks) else Seen.NO_TRUTH

    @property
    def names(self) -> list[Symbol]:
        """The names on which the sides depend."""
        return ordered(names_in(Tuple(*self.sides)))


def has_a_series(side: Expr) -> bool:
    """Where an endless sum has no value it diverges, which is more than to divide by zero."""
    return any(Tuple(*each.plate.ends).has(oo, -oo) for each in side.atoms(Total, Product))


def _has_infinite_case(side: Expr) -> bool:
    return any(branch in (oo, -oo) for case in side.atoms(When) for branch in case.args[1:])
