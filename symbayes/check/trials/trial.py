"""A link over all the test points of one tier."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from sympy import Eq, Expr, Rational, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Element, Integral, indices_of, uses
from symbayes.algebra.matrices import Array
from symbayes.check.laws import law_question
from symbayes.check.links import Finding, Link, State, is_meant, written_names
from symbayes.check.points.cases import MOST_CASES, Cases, TestPoint, Tier
from symbayes.check.points.measures import NO_VALUE, Agreement, compare, is_wobble
from symbayes.check.proofs import proof_of
from symbayes.check.trials.comparison import Comparison, Seen, Sight, has_a_series
from symbayes.check.trials.doubts import Doubts
from symbayes.check.trials.fixed_points import about_the_fit
from symbayes.check.trials.landmark_points import LandmarkPoints
from symbayes.check.trials.levels import Levels
from symbayes.check.trials.pieces import Pieces
from symbayes.check.trials.placing import Placer
from symbayes.check.trials.rounding import fits_rounded
from symbayes.check.trials.ties import is_on_a_step, with_no_mode
from symbayes.check.truths.truths import Effort, OutOfSolvesError, RefusedPointError, Truths
from symbayes.check.verdicts import Counterexample
from symbayes.engine.eliminate import in_range
from symbayes.errors import (
    ImproperError,
    LimitError,
    NoAnswerError,
    OutOfReachError,
    SymbayesError,
    TieError,
    UnsupportedError,
)
from symbayes.families.base import Family
from symbayes.families.written import Written
from symbayes.model.problem import Value
from symbayes.model.questions import Ask, Kind, Scope, asks_in
from symbayes.numerics.environment import ROUGH_DIGITS, MissingNameError
from symbayes.numerics.wording import describe

CASES_WITH_MOVES, _COSTLY_CASES = 8, 4
_WIDE_CASES = 2
_FEWEST_CASES = 3
_MOST_SOLVES, _MOST_SOLVES_AT_JUMPS = 6, 24
_MOST_LANDMARKS = 60
"""Points where the model's numbers lead, for one link. Each may take a quadrature."""
_MOST_SHOWN = 4
"""Entries of a list in a message."""
_MOST_ROWS_SOLVED = 50
"""Rows for which a truth with no formula is worked out, where each row must be tested."""


class Trial:
    """`careful` solves afresh at a counterexample, and doubts what no point has tested.

    `far` lets the levels go further. `every_row` leaves out no value of an index in the first case.
    """

    def __init__(
        self,
        link: Link,
        tier: Tier,
        cases: Cases,
        truths: Truths,
        careful: bool = True,
        far: bool = False,
        every_row: bool = False,
    ) -> None:
        self.levels = Levels(link, cases, far)
        self.link, self.tier, self.cases, self.truths = link, tier, cases, truths
        self.careful, self.every_row, self.effort = careful, every_row, Effort(_MOST_SOLVES)
        self._sights: list[Sight] = []
        self._agreeing: set[TestPoint] = set()
        self._passed_over: set[TestPoint] = set()
        self._tried: list[TestPoint] = []
        self._met: dict[Hashable, Seen] = {}
        self._confirming: list[Comparison] = []
        self._covered: list[TestPoint] = []
        """Where the link has been seen to hold, or to say nothing."""
        self._reasons: list[str] = []
        self._obstacles: list[str] = []
        """The reasons that are not cost or the range of floats. The claim may be at fault."""
        self._bar: str | None = None
        """Why the link can't be called right. The search goes on, as it may yet be wrong."""
        self._improper: list[TestPoint] = []
        self._names: list[Symbol] = []
        self._rounded = self._in_doubt = self._exhausted = False
        self._is_solved = False
        """Whether a truth that confirms the link had to be solved for at its point."""
        asks = asks_in(Tuple(*link.sides))
        self._given = frozenset().union(*(truths.given(ask) for ask in asks))
        self._most = MOST_CASES

    def run(self) -> Finding:
        for number, case in enumerate(self.cases.of(self.tier)):
            if (failure := self._visit(case, self._test_points(case, number))) is not None:
                return failure
            counted = number + 1 - len(self._passed_over - self._agreeing)
            if self._exhausted or counted >= self._most:
                break
        usual = self._conclusion()
        finding = self._in_every_piece(usual.digits) if usual.holds else usual
        return _unsure(self._bar) if finding.holds and self._bar else finding

    def _test_points(self, case: TestPoint, number: int) -> Iterator[TestPoint]:
        every = self.every_row and number == 0
        places = case.along(self.link.plates, every)
        self.effort.solves += min(len(places), _MOST_ROWS_SOLVED) if every else 0
        for place in places:
            yield from self.levels.filled(place, number)

    def _visit(self, case: TestPoint, test_points: Iterable[TestPoint]) -> Finding | None:
        self._tried.append(case)
        reasons = len(self._reasons)
        try:
            for test_point in test_points:
                try:
                    if (failure := self._try(case, test_point)) is not None:
                        return failure
                except ImproperError:
                    self._covered.append(test_point)
                    raise
                except TieError as tie:
                    if sight := with_no_mode(self.link, test_point, self.truths, tie):
                        return self._failure(sight)
                    if not is_on_a_step(self.link, test_point):
                        self._bar = self._bar or self._met_at(test_point, str(tie))
                    self._reasons.append(str(tie))
                    break
        except OutOfSolvesError as error:
            self._reasons.append(str(error))
            self._exhausted = True
        except ImproperError:
            self._improper.append(case)
        except MissingNameError as missing:
            self._reasons.append(f"No allowed value was found for {missing.name}.")
        except NoAnswerError as error:
            self._reasons.append(str(error))
            if not isinstance(error, OutOfReachError | RefusedPointError):
                self._obstacles.append(str(error))
        except (LimitError, UnsupportedError) as error:
            self._reasons.append(error.message)
            if isinstance(error, UnsupportedError):
                self._obstacles.append(error.message)
        if self._reasons[reasons:] and any(map(has_a_series, self.link.sides)):
            self._bar = self._bar or self._met_at(case, self._reasons[-1])
        self._in_doubt |= self.every_row and len(self._tried) == 1 and len(self._reasons) > reasons
        return None

    def _in_every_piece(self, digits: int) -> Finding:
        """Go on to where a formula changes its form, or a part that was too small shows."""
        first, facts = self._confirming[0], self._facts()
        is_general = self.effort.last is None and not any(map(is_wobble, first.names))
        truths = first.sides if is_general else ()
        bases = [comparison.case for comparison in self._confirming]
        seen = [*bases, *self._covered]
        self._covered, least = seen, Rational(1, 10 ** (digits * 2 // 3))
        finite_if = [*self.truths.finite_if(Tuple(*self.link.sides))]
        placer = Placer(self.link, self.cases, self.tier, self.levels, seen[0])
        pieces = Pieces(placer, truths, seen, least, finite_if)
        marks = LandmarkPoints(placer, facts, partial(pieces.is_on_a_jump, facts=facts))
        self.effort.solves += _MOST_SOLVES_AT_JUMPS if pieces.in_steps else _MOST_SOLVES
        at_ends = (self.cases.through(self.tier, at) for at in first.outside.at_the_ends())
        for test_point in chain(filter(None, at_ends), pieces.further(facts, bases)):
            if (failure := self._visit(test_point, [test_point])) is not None:
                return failure
        finding = self._conclusion()
        is_rounded = self._rounded or self.link.has_decimals
        # The formulas say where to look only if the truth has one, and all its digits are compared.
        is_rough = digits <= ROUGH_DIGITS and not Tuple(*self.link.sides).has(Integral)
        is_blind = self._is_solved or is_rough or is_rounded
        if finding.holds and is_blind and not (is_rounded and self._is_fixed):
            finding = self._at_landmarks(marks, bases)
        if finding.holds and pieces.is_stepwise and self.careful:
            finding = self._on_every_step(pieces, marks, finding)
        if not (finding.holds and self.careful):
            return finding
        doubt = Doubts(pieces, self._confirming, facts, digits).first(self._is_fixed, is_rounded)
        return finding if doubt is None else replace(doubt, points=finding.points, digits=digits)

    def _on_every_step(self, pieces: Pieces, marks: LandmarkPoints, finding: Finding) -> Finding:
        """A truth that is flat at every point so far may yet jump, so samples can't confirm it."""
        if proof_of(self.link, self.truths) is not None:
            return finding
        base, shown = self._confirming[0].case, self._given.union(self._names)
        every = marks.every_point(base, shown)
        extremes = islice(marks.at_extremes(base, shown), _MOST_LANDMARKS)
        for test_point in extremes if every is None else every:
            self.effort.solves = _MOST_SOLVES
            if (failure := self._visit(test_point, [test_point])) is not None:
                return failure
            if self.effort.solves <= 0:
                break
        if every is not None and all(test_point in self._covered for test_point in every):
            return finding
        if pieces.has_own_steps and self._has_jumped:
            return finding
        reason = "The true value moves in steps, and may jump where no test point lies."
        return Finding(State.UNREACHED, reason, points=finding.points, digits=finding.digits)

    @property
    def _has_jumped(self) -> bool:
        """Whether the sides have agreed on more than one value."""
        values = (each.case.measure(each.sides[1]).shown for each in self._confirming)
        return len(set(map(str, values))) > 1

    def _at_landmarks(self, marks: LandmarkPoints, bases: Sequence[TestPoint]) -> Finding:
        """A place that the model names must be tested. If another can't be, the finding says so."""
        shown, left = self._given.union(self._names), _MOST_LANDMARKS
        self._obstacles.clear()
        untested = dict[bool, TestPoint]()  # The first that is named, and the first that isn't.
        height = partial(self._density_at, bases[0], untested)
        for test_point, is_named in marks.at_landmarks(bases, shown, height):
            self.effort.solves, before = _MOST_SOLVES, len(self._sights)
            if left and (failure := self._visit(test_point, [test_point])) is not None:
                return failure
            if self._obstacles:
                self._bar = self._bar or self._met_at(test_point, self._obstacles[0])
            if left and test_point not in self._agreeing and test_point not in self._improper:
                self._tried.pop()
            seen = [sight.seen for sight in self._sights[before:]]
            if Seen.TOO_ROUGH in seen:
                del self._sights[before:]
            if test_point not in self._covered and Seen.UNDEFINED not in seen:
                untested.setdefault(is_named, test_point)
            if not left and True in untested:
                break
            # A truth that had to be sampled has used up all the effort.
            left = max(left - 1, 0) if self.effort.solves > 0 else 0
        if not ((finding := self._conclusion()).holds and untested):
            return finding
        place = self._place(untested[max(untested)])
        if True in untested:
            return _unsure(f"It could not be tested at {place}, where the model's numbers lead.")
        note = f"the model could be worked out closely enough, which it couldn't at {place}"
        return replace(finding, reach=(*finding.reach, note))

    def _place(self, test_point: TestPoint) -> str:
        drawn, hidden = test_point.drawn, {*self.truths.model.unknowns} - self._given
        names = self.cases.in_order(n for n in drawn if n in self._names or n not in hidden)
        return ", ".join(f"{name} = {_briefly(drawn[name])}" for name in names)

    def _met_at(self, test_point: TestPoint, reason: str) -> str:
        place = self._place(test_point)
        return f"It could not be tested at {place}. {reason}" if place else reason

    def _density_at(
        self, base: TestPoint, untested: dict[bool, TestPoint], values: Mapping[Symbol, Value]
    ) -> Any:
        question, there = Ask.of(Kind.DENSITY, *values, scope=Scope.PRIOR), base.moved(values)
        try:
            found = there.measure(self.truths.resolved(question, there, Effort(_MOST_SOLVES)))
        except (*NO_VALUE, SymbayesError):
            untested.setdefault(False, there)
            return None
        return found.numbers[0] if found.finite else None

    def _facts(self) -> Facts:
        """What holds at every point that the tier could have."""
        first, link = self._confirming[0].case, self.link
        numbers = ((k, v) for k, v in first.env.values.items() if isinstance(v, Expr))
        kept = first.env.values.keys() - first.drawn.keys() | dict(self.tier.pinned).keys()
        known = [Eq(name, value, evaluate=False) for name, value in numbers if name in kept]
        known += [*self.tier.also, *link.where, *in_range(link.plates)]
        for name in () if self.levels.far else self.levels.unrelated:
            known += [name > 0, name < 1]
        return self.truths.densities.facts.assuming(known).with_integers(indices_of(link.plates))

    def _try(self, case: TestPoint, test_point: TestPoint) -> Finding | None:
        if not (is_meant(self.link, test_point) and self.levels.are_meant(test_point)):
            self._passed_over.add(case)
            self._covered.append(test_point)
            return None
        wide = len(self._tried) <= _WIDE_CASES
        comparison = Comparison(self.link, test_point, self.truths, self.effort, wide)
        is_solved = self.effort.last is test_point
        self._note(comparison)
        values = (test_point.drawn.get(name) for name in self._names)
        if (key := (comparison.sides, *values)) in self._met:
            if self._met[key] is Seen.SAME:
                self._agreeing.add(case)
                self._covered.append(test_point)
            return None
        sight = self._look(comparison)
        if self.careful and sight.seen in (Seen.DIFFERENT, Seen.IMPOSSIBLE, Seen.NO_TRUTH):
            sight = self._confirmed(sight)
        if sight.seen in (Seen.DIFFERENT, Seen.IMPOSSIBLE):
            return self._failure(sight)
        self._sights.append(sight)
        self._met[key] = sight.seen
        if sight.seen is Seen.SAME:
            self._agreeing.add(case)
            self._confirming.append(comparison)
            self._is_solved |= is_solved
        if sight.seen in (Seen.SAME, Seen.NOTHING):
            self._covered += [test_point, *comparison.looked_at]
        return None

    def _note(self, comparison: Comparison) -> None:
        """Learn from the sides how many points are worth trying."""
        model, link = self.truths.model, self.link
        self._names = [name for name in comparison.names if not is_wobble(name)]
        is_one_law = all(
            n in model.unknowns and n not in self._given for n in comparison.case.drawn
        )
        if is_one_law and link.rounded:
            self._most = _WIDE_CASES  # Further cases would repeat the same fit.
        elif comparison.items:
            self._most = _COSTLY_CASES if comparison.costly else CASES_WITH_MOVES
        elif comparison.costly:
            self._most = _COSTLY_CASES
        elif is_one_law:
            self._most = self._most if uses(Tuple(*comparison.sides), *model.unknowns) else 1

    def _look(self, comparison: Comparison) -> Sight:
        sight = comparison.look()
        if sight.seen in (Seen.DIFFERENT, Seen.IMPOSSIBLE) and self.link.rounded:
            if not fits_rounded(comparison):
                return sight
            self._rounded = True
            return Sight(Seen.SAME, points=len(comparison.test_points()))
        if sight.seen is Seen.SAME and self._may_lose_mass:
            strict = replace(self.link, moving=())
            whole = Comparison(strict, comparison.case, self.truths, comparison.effort)
            if (height := whole.look_at(sight.test_points[:1])).seen is not Seen.SAME:
                return height
        return sight

    @property
    def _may_lose_mass(self) -> bool:
        """Whether a claimed law could have the right shape at every point, and the wrong mass."""
        law = self.link.law
        if law is None or not law.normalised:
            return False
        plain = all(isinstance(t, Symbol | Element | Array) for t in self.link.targets)
        return isinstance(law, Written) or not plain or self.link.left.kind is not Kind.DENSITY

    def _confirmed(self, sight: Sight) -> Sight:
        """A fault in the claim is seen again, with truths that are solved for at its very point."""
        test_point = sight.test_points[0]
        # Data on the edge of what is possible leave no law, whatever arguments are claimed for it.
        is_doubtful = not self.truths.proper or sight.seen is Seen.IMPOSSIBLE
        if is_doubtful and self.link.law is not None:
            self.truths.require_proper(self.link.left, test_point)
        elif not self.truths.proper and self._may_be_about_the_posterior:
            self.truths.require_proper(Ask.of(Kind.LAW), test_point)
        if sight.seen is Seen.IMPOSSIBLE:
            return sight
        # A difference that can't be seen again proves nothing, but it does rule out "right".
        try:
            return self._whatever_the_fills(sight.test_points)
        except NoAnswerError:
            self._in_doubt |= sight.seen is Seen.DIFFERENT
            raise

    @property
    def _may_be_about_the_posterior(self) -> bool:
        """A link whose questions are all about the data's own law is not."""
        data, asks = self.truths.model.data, asks_in(Tuple(*self.link.sides))
        are_of_data = [ask.kind is Kind.DENSITY and uses(ask.args[1], *data) for ask in asks]
        is_sampling = bool(asks) and all(are_of_data) and all(ask.given for ask in asks)
        return not (is_sampling or set(data).isdisjoint(self._names))

    def _whatever_the_fills(self, test_points: Sequence[TestPoint]) -> Sight:
        sight = self._afresh(test_points)
        if sight.seen is Seen.DIFFERENT and test_points[0].env.guessed:
            other = self._afresh(
                [
                    TestPoint(test_point.env.refilled(), test_point.drawn, test_point.frozen)
                    for test_point in test_points
                ]
            )
            if other.seen is not Seen.DIFFERENT or not _same_gap(sight, other):
                raise NoAnswerError("The summaries don't determine this. Give the data themselves.")
        return sight

    def _afresh(self, test_points: Sequence[TestPoint]) -> Sight:
        effort = Effort(len(test_points) + 1, afresh=True)
        sight = Comparison(self.link, test_points[0], self.truths, effort).look_at(
            test_points, precise=True
        )
        if sight.seen is Seen.NOTHING and self._may_lose_mass:
            strict = Comparison(replace(self.link, moving=()), test_points[0], self.truths, effort)
            return strict.look_at(test_points, precise=True)
        return sight

    def _failure(self, sight: Sight) -> Finding:
        first, last = sight.test_points[0], sight.test_points[-1]
        names = {*self._names, *written_names(Tuple(*self.link.sides))}
        if self.effort.last is not None:
            names |= first.drawn.keys() - set(self.truths.model.unknowns)
        values = {n: first.drawn[n] for n in self.cases.in_order(names.intersection(first.drawn))}
        moved = {name: v for name, v in last.drawn.items() if first.drawn.get(name) != v}
        shown = [each.shown for each in sight.measures]
        if sight.broken is not None:
            reason = f"{sight.broken.role} must be {sight.broken.range.value}"
            example = Counterexample(values, None, shown[0])
            return Finding(State.IMPOSSIBLE, reason, example, sight.test_points)
        example = Counterexample(values, shown[0], shown[1], moved, self._families(first))
        return Finding(State.DIFFERS, "", example, sight.test_points)

    def _families(self, test_point: TestPoint) -> tuple[Family, ...]:
        """The true law beside the claimed one, in the same keywords and with numbers put in."""
        claimed = self.link.law
        if not (self.careful and isinstance(claimed, Family)) or "quantiles" in claimed.given:
            return ()
        try:
            true = self.truths.law(law_question(self.link.left), test_point, Effort(1))
        except (NoAnswerError, SymbayesError):
            return ()
        if not isinstance(true, Family):
            return ()
        true = true.restated(list(claimed.given)) if type(true) is type(claimed) else true
        formulas = (*true.expressions, *claimed.expressions)
        numbers = {
            f: test_point.measure(f)
            for f in formulas
            if f.is_commutative and not f.has(Ask) and test_point.env.knows(f)
        }
        if not all(f in numbers and numbers[f].finite for f in formulas):
            return ()
        return tuple(law.mapped(lambda f: numbers[f].expression) for law in (true, claimed))

    def _conclusion(self) -> Finding:
        seen = {sight.seen: sight for sight in reversed(self._sights)}
        agreeing = [sight for sight in self._sights if sight.seen is Seen.SAME]
        # A fit is in floats, so a point far out in a factor's tail has too few digits to count.
        has_enough = about_the_fit(self.link) and len(self._agreeing) >= _FEWEST_CASES
        if Seen.TOO_ROUGH in seen and not has_enough:
            digits = seen[Seen.TOO_ROUGH].digits
            return _unsure(f"The true value is known to about {digits} digits, too few to tell.")
        if Seen.NO_TRUTH in seen:
            failure = self._failure(seen[Seen.NO_TRUTH])
            return replace(failure, state=State.PARTLY) if agreeing else failure
        needed = min(_FEWEST_CASES, len(self._tried) - len(self._improper))
        if agreeing and not self._in_doubt and (len(self._agreeing) >= needed or self._is_fixed):
            points = sum(sight.points for sight in agreeing)
            digits = min(sight.digits for sight in agreeing)
            found = Finding(State.HOLDS, points=points, digits=digits, rounded=self._rounded)
            return replace(found, reach=self.levels.reach)
        if self._improper and len(self._improper) == len(self._tried):
            return Finding(State.IMPOSSIBLE, "the posterior is improper")
        if set(seen) == {Seen.UNDEFINED} and not self._reasons:
            return self._failure(seen[Seen.UNDEFINED])
        return _unsure(next(iter(self._reasons), "Too few points were found at which to test it."))

    @property
    def _is_fixed(self) -> bool:
        """Whether the file's values leave nothing open but the unknowns."""
        case = self._tried[0]
        is_set = all(name in case.env.values for name in self.levels.names)
        return is_set and all(name in self.truths.model.unknowns for name in case.drawn)


def _briefly(value: Value) -> str:
    if not isinstance(value, tuple):
        return describe(value)
    shown = [*map(_briefly, value[:_MOST_SHOWN]), *["…"] * (len(value) > _MOST_SHOWN)]
    return f"[{', '.join(shown)}]"


def _unsure(reason: str) -> Finding:
    return Finding(State.UNSURE, reason)


def _same_gap(first: Sight, second: Sight) -> bool:
    """Whether two counterexamples are out by the same factor."""
    measures = (*first.measures, *second.measures)
    if all(m.finite and not m.zero and len(m.numbers) == 1 for m in measures):
        gaps = (left.over(right) for left, right in (first.measures, second.measures))
        return compare(*gaps) is Agreement.SAME
    pairs = zip(first.measures, second.measures, strict=True)
    return all(compare(old, new) is Agreement.SAME for old, new in pairs)
