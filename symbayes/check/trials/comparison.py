"""A link at one test point, with its unknowns moved about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from sympy import Expr, Rational, S, Symbol, Tuple, oo

from symbayes.algebra.constraints import Constraint
from symbayes.algebra.functions import When
from symbayes.algebra.indexed import Integral, names_in, ordered, uses
from symbayes.algebra.matrices import name_of
from symbayes.check.links import Link, is_meant
from symbayes.check.points.breaks import breaks_in, unreality
from symbayes.check.points.cases import Spot
from symbayes.check.points.measures import DIGITS, Agreement, Measure, compare
from symbayes.check.points.moves import Mover
from symbayes.check.truths.truths import Effort, Truths
from symbayes.model.questions import Ask, Kind, Scope, asks_in
from symbayes.numerics.density import satisfied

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
    """With two spots, each measure is the side's value at the second over that at the first."""

    seen: Seen
    spots: tuple[Spot, ...] = ()
    measures: tuple[Measure, ...] = ()
    points: int = 1
    digits: int = DIGITS
    broken: Constraint | None = None


class Comparison:
    """`wide` tries more values of the unknowns."""

    def __init__(
        self, link: Link, case: Spot, truths: Truths, effort: Effort, wide: bool = False
    ) -> None:
        self.link, self.case, self.truths, self.effort, self.wide = link, case, truths, effort, wide
        self.mover = Mover(truths.model)
        self._moving = frozenset(map(name_of, link.moving))
        self._asks = asks_in(Tuple(*link.sides))
        self.sides = self._resolved(case)
        self.looked_at: Sequence[Spot] = ()

    def _resolved(self, spot: Spot) -> tuple[Expr, Expr]:
        left, right = (
            self.truths.resolved(side, spot, self.effort, self._moving) for side in self.link.sides
        )
        return left, right

    def sides_at(self, spot: Spot) -> tuple[Expr, Expr]:
        return self._resolved(spot) if self._is_restless else self.sides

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
    def items(self) -> Sequence[Expr]:
        """What is moved. Under =, that matters only where a support may be at stake."""
        if self.link.moving:
            return self.link.moving
        if not (self._is_density or any(map(breaks_in, self.link.sides))):
            return ()
        used = names_in(Tuple(*self.sides))
        return [name for name in self.truths.model.unknowns if name in used][-_MOST_MOVED:]

    @cached_property
    def costly(self) -> bool:
        return any(side.has(Integral) for side in self.sides)

    def spots(self, count: int | None = None) -> list[Spot]:
        """The case, and the same with one item at another value."""
        mover, found = self.mover, [self.case]
        count = count or (4 if self.wide and not self.costly else 2 if self.link.moving else 1)
        for item in self.items:
            moved = mover.spread(self.case, item, count)
            whole = mover.is_whole(name_of(item))
            moved = moved + mover.between_breaks(self.case, item, self.sides, whole)
            if item in self.truths.model.shapes:
                # New values for a whole array seldom all stay where the data allow them.
                moved.append(mover.nudged(self.case, [item], self.sides, _SMALL_STEP))
            if self.link.law is not None:
                moved += mover.spread(self.case, item, 3, outside=True)
                found += [spot for spot in moved if self._is_on_the_branch(spot)]
            else:
                names = [*map(name_of, self.items)]
                found += [spot for spot in moved if mover.allows(spot, names)]
        if len(self.items) > 1:
            found += self._all_moved()
        return [spot for spot in dict.fromkeys(found) if is_meant(self.link, spot)]

    def _is_on_the_branch(self, spot: Spot) -> bool:
        """Of a positive s, the point s = -1 says nothing about the law of s²."""
        tests = self.truths.densities.branch_tests(self.link.targets)
        return all(spot.env.holds(test) for test in tests if spot.env.knows(test))

    def _all_moved(self) -> Iterator[Spot]:
        """Moves of one item at a time would miss a factor that ties two of them."""
        spot = self.case
        for item in self.items:
            spot = next(iter(self.mover.spread(spot, item, 1)), spot)
        if self.mover.allows(spot, map(name_of, self.items)):
            yield spot

    def look(self) -> Sight:
        if (sight := self._parameters()) is not None:
            return sight
        spots = self.looked_at = self.spots()
        sight = self.look_at(spots)
        if sight.seen is Seen.DIFFERENT and self._is_vacuous(spots):
            return Sight(Seen.NOTHING)
        if sight.seen is Seen.DIFFERENT and any(map(breaks_in, self.sides)):
            nudged = (self.mover.nudged(spot, self.items, self.sides) for spot in spots)
            again = self.look_at(list(nudged))
            on_boundary = again.seen is not Seen.DIFFERENT or not self._persists(sight)
            return again if on_boundary else sight
        return sight

    def _is_vacuous(self, spots: Sequence[Spot]) -> bool:
        """Whether what is given seems to be impossible, so that there is no density to compare."""
        left = self.link.left
        if not (isinstance(left, Ask) and left.kind is Kind.DENSITY and self.link.moving):
            return False
        return all(spot.measure(self.sides_at(spot)[0]).zero for spot in spots)

    def _persists(self, sight: Sight) -> bool:
        nudged = [self.mover.nudged(spot, self.items, self.sides) for spot in sight.spots]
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

    def look_at(self, spots: Sequence[Spot], precise: bool = False) -> Sight:
        """The first difference, if it is still there at full precision."""
        sights = []
        for sight in self._sights(spots, precise):
            if sight.seen is Seen.DIFFERENT:
                if precise:
                    return sight
                if (sight := self.look_at(sight.spots, True)).seen is Seen.DIFFERENT:
                    return sight
            sights.append(sight)
        for seen in (Seen.TOO_ROUGH, Seen.SAME, Seen.NO_TRUTH, Seen.UNDEFINED):
            if alike := [sight for sight in sights if sight.seen is seen]:
                digits = min(sight.digits for sight in alike)
                return Sight(seen, alike[0].spots, alike[0].measures, len(alike), digits)
        return Sight(Seen.NOTHING)

    def fits(self, spots: Sequence[Spot]) -> bool:
        """A quick test, which may miss an agreement that only more digits would show."""
        return all(sight.seen is not Seen.DIFFERENT for sight in self._sights(spots, False))

    def _sights(self, spots: Sequence[Spot], precise: bool) -> Iterator[Sight]:
        first: tuple[Spot, list[Measure]] | None = None
        zeros, ratios = 0, 0
        for spot in spots:
            sides = self.sides_at(spot)
            left, right = pair = self._measured(spot, sides, precise)
            if not (left.finite and right.finite):
                yield Sight(self._without_value(spot, sides, pair), (spot,), (left, right))
            elif left.zero and right.zero and (self.link.moving or self._is_density):
                zeros += 1
            elif not self.link.moving or left.zero or right.zero or len(left.numbers) > 1:
                yield self._compared((spot,), left, right)
            elif first is None:
                first = spot, pair
            else:
                ratios += 1
                factors = (new.over(old) for new, old in zip(pair, first[1], strict=True))
                yield self._compared((first[0], spot), *factors)
        if first and zeros and not ratios and all(map(self.mover.is_whole, self._moving)):
            yield Sight(Seen.SAME, (first[0],))

    def _measured(self, spot: Spot, sides: Sequence[Expr], precise: bool) -> list[Measure]:
        """Beside a point mass, a mere density counts for nothing."""
        pair = [spot.measure(side, precise) for side in sides]
        for item in self.link.moving:
            massed = [self.mover.at_atom(spot, item, side) for side in sides]
            if sum(massed) == 1 and not pair[massed.index(True)].zero:
                pair[massed.index(False)] = spot.measure(S.Zero)
        return pair

    def _compared(self, spots: tuple[Spot, ...], left: Measure, right: Measure) -> Sight:
        seen = _SEEN[compare(left, right, last_digit=self.link.last_digit)]
        return Sight(seen, spots, (left, right), digits=min(left.digits, right.digits))

    def _without_value(self, spot: Spot, sides: Sequence[Expr], pair: list[Measure]) -> Seen:
        """What it shows that a side is infinite or undefined."""
        if self.link.law is not None:
            return Seen.NOTHING
        typed = [side for side in self.link.sides if not side.has(Ask)]
        if any(side.has(S.NaN) or side in (oo, -oo) or _has_infinite_case(side) for side in typed):
            return _SEEN[compare(*pair)]
        if not (pair[0].finite or pair[1].finite):
            return Seen.NOTHING
        place = 0 if pair[1].finite else 1
        if not (asks := asks_in(self.link.sides[place])):
            unreal = pair[place].undefined and not spot.measure(unreality(sides[place])).zero
            return Seen.DIFFERENT if unreal else Seen.UNDEFINED
        return Seen.NOTHING if any(ask.kind is Kind.DENSITY for ask in asks) else Seen.NO_TRUTH

    @property
    def names(self) -> list[Symbol]:
        """The names on which the sides depend."""
        return ordered(names_in(Tuple(*self.sides)))


def _has_infinite_case(side: Expr) -> bool:
    return any(branch in (oo, -oo) for case in side.atoms(When) for branch in case.args[1:])
