"""The cases, steps and faint parts of a link's formulas that the usual test points miss."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, combinations

import sympy as sp
from sympy import And, Basic, Eq, Expr, Ge, Gt, Le, Lt, Ne, Not, Or, Symbol, Tuple

from symbayes.algebra.breaks import breaks_in, edges_in, parts_of, roots_of
from symbayes.algebra.conditions import Condition, whole_subject
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import (
    Element,
    Largest,
    Smallest,
    Total,
    names_in,
    ordered,
    over,
    uses,
)
from symbayes.algebra.matrices import Definite, name_of
from symbayes.algebra.simplest import with_equal_sums_alike
from symbayes.algebra.support import Counts, conjuncts
from symbayes.check.links import STEPS, moves_in_steps
from symbayes.check.points.cases import TestPoint
from symbayes.check.points.faint import Faint, faint_parts, parts_in
from symbayes.check.points.measures import NO_VALUE
from symbayes.check.points.scanning import Axis, Gap, Scanner, Signs, gaps_of
from symbayes.check.trials.placing import MOST_ROWS, Placer
from symbayes.engine.summaries.expectation import NOT_FINITE
from symbayes.families.written import Written
from symbayes.model.demands import parameters_of
from symbayes.model.questions import Ask, asks_in
from symbayes.numerics.points.draw import Span
from symbayes.numerics.points.moves import part_of

_MOST_SOUGHT = 40
"""Points that are sought for one link. Each takes a search of its own, which may fail."""
_MOST_TRIES = 2
"""A piece in which the model allowed no point this often is not sought again by that name."""
_SPARE_BASES = 3
"""Further points to start from while a comparison has never changed: data of 0s stay 0s."""
_BESIDE_A_JUMP = sp.Rational(1, 10**6)
"""Two step functions are taken to jump at one place if they agree this near it on both sides."""


class Pieces:
    """`seen` are the test points at which the link has been tested. It grows as the search goes on.

    `truths` are the sides with their questions answered. A part counts as missed while it stays
    below `least` of the whole. `finite_if` are the conditions under which the moments exist.
    """

    def __init__(
        self,
        placer: Placer,
        truths: Sequence[Expr],
        seen: list[TestPoint],
        least: Expr,
        finite_if: Sequence[Basic] = (),
    ) -> None:
        link, cases = placer.link, placer.cases
        self.link, self.cases, self.levels = link, cases, placer.levels
        self.placer, self.seen, self.least = placer, seen, least
        written = link.law is None or isinstance(link.law, Written)
        typed = Tuple(*link.sides) if link.law is None or written else Tuple(*link.law.expressions)
        self._typed = typed.xreplace({ask: sp.Dummy() for ask in asks_in(typed)})
        self._formulas = Tuple(*link.sides, *truths)
        self._edges = [*self._steps(self._typed)]
        self._stated = [*breaks_in(self._typed), *self._edges]
        cases_of_truths = (case for truth in truths for case in truth.atoms(When))
        endless = (c.args[0] for c in cases_of_truths if set(c.args[1:]) & {*NOT_FINITE})
        tests = (part for test in (*finite_if, *endless) for part in conjuncts(test))
        self._stated += [Condition(test) for test in tests if test.is_Relational]
        self._of_laws = [
            Condition(test, plates).under(law.plates)
            for law in cases.model.laws
            for test, plates in breaks_in(Tuple(*law.distribution.expressions))
        ]
        turns = breaks_in(Tuple(*truths)) if truths else self._of_laws
        self._of_truths = [*turns, *self._steps_in_constants(truths)]
        self.is_stepwise = moves_in_steps(link, cases.model)
        """Whether the truth is flat between jumps, so that a point says little of any other."""
        self.has_own_steps = self._typed.has(*STEPS)
        self.in_steps = not truths and self.is_stepwise
        """Whether the truth jumps at places that no formula gives."""
        self.faint = self._faint()
        self.found: list[TestPoint] = []

    def _faint(self) -> list[Faint]:
        parts = chain.from_iterable(map(parts_in, self._formulas))
        return faint_parts(parts, self.seen, self.least)

    def _steps(self, formula: Basic) -> Iterator[Condition]:
        """For each floor or ceiling, the steps on either side of those at the first test point."""
        steps = formula.has(sp.floor, sp.ceiling)
        for node, plates in parts_of(formula) if steps else ():
            if isinstance(node, sp.floor | sp.ceiling) and self.seen[0].env.knows(
                top := over(Largest, node, plates)
            ):
                found = self.seen[0].measure(top)
                if found.finite:
                    foot = int(found.numbers[0]) - isinstance(node, sp.ceiling)
                    for edge in (foot, foot + 1):
                        yield Condition(Gt(node.args[0], edge, evaluate=False)).under(plates)

    def _steps_in_constants(self, truths: Sequence[Expr]) -> Iterator[Condition]:
        """Those of the model's own floors and ceilings, unless the truths are seen to lack them."""
        model = self.cases.model
        laws = Tuple(*(part for law in model.laws for part in law.distribution.expressions))
        for node in sorted(laws.atoms(sp.floor, sp.ceiling), key=str):
            if not uses(node, *model.variables) and (not truths or Tuple(*truths).has(node)):
                yield from self._steps(node)

    def _beside_jumps(self, facts: Facts) -> Iterator[Condition]:
        """Thin strips on both sides of the claim's jumps, and the ways to fall below 0."""
        for test, plates in self._edges if self.in_steps else ():
            for side in (-_BESIDE_A_JUMP, _BESIDE_A_JUMP):
                yield Condition(Gt(test.lhs, test.rhs + side, evaluate=False), plates)
            if not facts.holds(test.lhs >= 0):
                parts = sorted(test.lhs.atoms(Total) | names_in(test.lhs), key=str)
                counts = (
                    p for p in parts if facts.is_integer(p) and p not in self.cases.model.shapes
                )
                yield from (
                    Condition(Gt(p, 0, evaluate=False), plates) for p in (test.lhs, *counts)
                )

    def jumps_seen(self, test_points: Sequence[TestPoint], facts: Facts) -> bool:
        """Whether the points lie close beside a jump on both sides, or no real number is free."""
        if self._is_whole(facts):
            return True
        gaps = (test.lhs - test.rhs for test, plates in self._edges if not plates)
        strips = (
            Gt(gap * (side - gap), 0) for gap in gaps for side in (-_BESIDE_A_JUMP, _BESIDE_A_JUMP)
        )
        met = [any(map(_holding(strip), test_points)) for strip in strips]
        return any(met[::2]) and any(met[1::2])

    def _is_whole(self, facts: Facts) -> bool:
        model = self.cases.model
        constants = self.placer.free - {
            *model.unknowns,
            *model.indices,
            *self.cases.sizes(model.shapes),
        }
        return all(map(facts.is_integer, constants))

    def is_on_a_jump(self, test_point: TestPoint, facts: Facts) -> bool:
        """Two values tie there, or the law is a single point. Books leave both cases out."""
        ties = (Eq(sp.floor(test.lhs), test.lhs) for test, plates in self._edges if not plates)
        return (
            self.in_steps
            and not self._is_whole(facts)
            and any(_holding(t)(test_point) for t in ties)
        )

    def _gaps(self, facts: Facts) -> list[Gap]:
        """What the claim, the truth and the model's laws turn on, if it can change."""
        breaks = [*self._stated, *edges_in(self._typed), *breaks_in(self._formulas)]
        breaks += [*self._of_laws, *self._of_truths, *self._crossings()]
        tests = [
            condition
            for condition in dict.fromkeys(breaks)
            if self._can_change(condition)
            and whole_subject(condition.test) is None
            and facts.holds(condition.test) is None
        ]
        shows = (faint.part.shows(self.least) for faint in self.faint)
        tests += filter(self._can_change, chain(shows, self._beside_jumps(facts)))
        return [*dict.fromkeys(gap for condition in tests for gap in gaps_of(condition))]

    def _crossings(self) -> Iterator[Condition]:
        """Where one bound on a density's subject passes another, as the data's may the prior's."""
        bounds = [c for c in breaks_in(self._formulas) if not isinstance(c.test, Eq | Ne)]
        for item in self.link.moving or self.cases.model.unknowns:
            roots = dict.fromkeys(r for c in bounds for r in roots_of(c, item, name_of(item)))
            yield from (Condition(Gt(*pair, evaluate=False)) for pair in combinations(roots, 2))

    def _can_change(self, condition: Condition) -> bool:
        test = condition.indicator
        return uses(test, *self.placer.free) and not test.has(Ask) and self.seen[0].env.knows(test)

    def further(self, facts: Facts, bases: Sequence[TestPoint]) -> Iterator[TestPoint]:
        """Points at which the comparisons come out in a new way. Each starts a search in turn."""
        if not (gaps := self._gaps(facts)):
            return
        scanner, tries = Scanner(gaps), Counter[tuple[Signs, Symbol]]()
        met = set(map(scanner.signs, self.seen))
        waiting = [
            *{scanner.signs(test_point): test_point for test_point in reversed(bases)}.values()
        ][::-1]
        spare = [test_point for test_point in bases if test_point not in waiting][:_SPARE_BASES]
        names = names_in(Tuple(*(gap.formula for gap in gaps))) & self.placer.free
        while waiting or (spare and any(len(set(each)) == 1 for each in zip(*met, strict=True))):
            base = (waiting or spare).pop(0)
            for axis in self._axes(base, gaps, names, facts):
                for values in scanner.along(base, axis):
                    signs = scanner.signs(base, values)
                    if signs in met or tries[signs, axis.name] >= _MOST_TRIES:
                        continue
                    if tries.total() >= _MOST_SOUGHT:
                        return
                    tries[signs, axis.name] += 1
                    wanted = {name: base.drawn[name] for name in ordered(names)} | values
                    for test_point in self.placer.through(wanted, [axis.name]):
                        found = scanner.signs(test_point)
                        if found not in met and not self.is_on_a_jump(test_point, facts):
                            met.add(found)
                            waiting.append(test_point)
                            self.found.append(test_point)
                            yield test_point

    def _axes(
        self, test_point: TestPoint, gaps: Sequence[Gap], names: frozenset[Symbol], facts: Facts
    ) -> Iterator[Axis]:
        shapes, plates = self.cases.model.shapes, {p.index: p for p in self.link.plates}
        elements = sorted(Tuple(*(gap.formula for gap in gaps)).atoms(Element), key=str)
        for name in self.cases.in_order(names):
            value, whole = test_point.drawn[name], facts.is_integer(name)
            span = self.placer.span(name, facts)
            if name in self.cases.sizes(shapes):
                span = Span(0, self.placer.largest_size)
            if name in plates:
                yield self._index_axis(test_point, name)
            elif name in self.levels.names and not self.levels.is_stated(name):
                yield Axis(name, (), self.levels.is_whole(name), self.levels.span_of(name))
            elif isinstance(value, Expr):
                sized = (n for n in ordered(names) if shapes.get(n, ())[:1] == (name,))
                yield Axis(name, (), whole, span, tuple(sized))
            else:
                own = (e.indices for e in elements if e.base == name)
                known = (at for at in own if all(map(test_point.env.knows, at)))
                cells = [tuple(int(test_point.env.quick(k)) for k in at) for at in known]
                for cell in dict.fromkeys([*cells, (1,) * len(shapes.get(name, ())), ()]):
                    if part_of(value, cell) is not None:
                        yield Axis(name, cell, whole, span)

    def _index_axis(self, test_point: TestPoint, index: Symbol) -> Axis:
        """An index goes through the rows that there are, and on to those that there might be."""
        _, lower, upper = next(plate for plate in self.link.plates if plate.index == index)
        if lower.is_infinite or upper.is_infinite:
            return Axis(index, whole=True)
        first, last = (int(test_point.env.quick(end)) for end in (lower, upper))
        rows = (*range(first, min(last, first + MOST_ROWS)), last)
        span = Span(
            first - 1, self.placer.largest_size if uses(upper, *self.placer.free) else last + 1
        )
        return Axis(index, whole=True, span=span, stops=rows)

    def missed(self, facts: Facts, items: Sequence[Expr]) -> Basic | None:
        """A case of the claim or of the true formula, in which no point lies though one might.

        Each case of an item that is moved has been tried, if its ends can be solved for. Those of
        a threshold are left to the far trial.
        """
        levels = self.levels
        solved = [*items, *(name for name in levels.confined if name not in levels.narrowed)]
        later = [] if levels.far else [name for name in levels.narrowed if name in levels.confined]
        switches = (
            Condition(test).under(plates)
            for node, plates in parts_of(self._typed)
            if isinstance(test := _condition_of(node), And | Or | Not)
        )
        # The truth's other tests only say where it has a value, or where a support ends.
        moved = [*map(name_of, items), *levels.names]
        tests = (c for c in self._of_truths if not c.test.has(Definite, *STEPS))
        # What the model demands of its parameters holds at every point.
        demands = parameters_of(*self.cases.model.laws)
        demanded = {condition.test for demand in demands for condition in demand.conditions}
        true = (c for c in tests if not (uses(c.test, *moved) or c.test in demanded))
        for condition in filter(self._can_change, dict.fromkeys([*self._stated, *switches, *true])):
            test, plates = condition
            turns = (Condition(c.test, plates) for c in breaks_in(test))
            if all(any(roots_of(c, item, name_of(item)) for item in solved) for c in turns):
                continue
            if uses(test, *later) or self._is_a_divisor(test) or self._is_a_total(test):
                continue
            for case, kind, value in ((test, Largest, 1), (Not(test), Smallest, 0)):
                reached = Eq(over(kind, Indicator(test), plates), value, evaluate=False)
                if not any(map(_holding(reached), self.seen)) and not is_empty(case, facts):
                    return case
        return None

    def _is_a_total(self, test: Basic) -> bool:
        """Whether it says only that a multinomial's counts add up to its trials, as all do."""
        if not isinstance(test, Eq | Ne):
            return False
        return any(
            isinstance(counts := law.distribution.support, Counts)
            and isinstance(total, Total)
            and total.args[0] == Element(law.variable, total.plate.index)
            and (*total.plate.ends, trials) == (1, counts.size, counts.trials)
            for law in self.cases.model.laws
            for total, trials in (test.args, test.args[::-1])
        )

    def _is_a_divisor(self, test: Basic) -> bool:
        """Whether it says only that what both sides divide by isn't 0. There they say nothing."""
        if not (isinstance(test, Ne) and test.rhs == 0):
            return False
        sides = (with_equal_sums_alike(side, [test]) for side in self.link.sides)
        return all(
            any(p.base == test.lhs and p.exp.is_negative for p in side.atoms(sp.Pow))
            and not side.has(When, Indicator)
            for side in sides
        )

    def still_faint(self) -> list[Faint]:
        """The parts that are not 0, and yet have shown at no point."""
        parts = (faint.part for faint in self.faint)
        return [faint for faint in faint_parts(parts, self.seen, self.least) if faint.ratio]

    def is_typed(self, faint: Faint) -> bool:
        typed = (self._typed, *self.link.sides) if self.link.law is None else (self._typed,)
        return not faint.part.is_a_number and any(faint.part in parts_in(side) for side in typed)


def _condition_of(node: Basic) -> Basic:
    """Where a case applies, or a product of indicators is 1."""
    if isinstance(node, When):
        return node.args[0]
    factors = node.args if node.is_Mul else [node]
    return And(*(factor.condition for factor in factors if isinstance(factor, Indicator)))


def _holding(test: Basic) -> Callable[[TestPoint], bool]:
    def holds(test_point: TestPoint) -> bool:
        try:
            return test_point.env.holds(test)
        except NO_VALUE:
            return False

    return holds


def is_empty(case: Basic, facts: Facts) -> bool:
    """Whether the case is shown never to arise, but for a boundary of continuous values."""
    case = case.to_nnf(False) if isinstance(case, Not) else case
    if isinstance(case, Or):
        return all(is_empty(part, facts) for part in case.args)
    if isinstance(case, Ne) and case.lhs == sp.floor(case.rhs):
        return facts.is_integer(case.rhs)
    if case.is_Relational and any(side.is_infinite for side in case.args):
        return case.func(*(side if side.is_infinite else 0 for side in case.args)) is sp.false
    parts = [_without_boundary(part, facts) for part in conjuncts(case)]
    return any(
        facts.assuming([*parts[:k], *parts[k + 1 :]]).holds(part) is False
        for k, part in enumerate(parts)
    )


def _without_boundary(test: Basic, facts: Facts) -> Basic:
    if isinstance(test, Ge | Le) and not facts.is_integer(test.lhs - test.rhs):
        return (Gt if isinstance(test, Ge) else Lt)(*test.args, evaluate=False)
    return test
