"""A question that binds names, made ready: the values that they may take, and its formula."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from sympy import Basic, Eq, Expr, Ne, Not, Rational, S, Symbol, Tuple

from symbayes.algebra.conditions import Condition, whole_subject
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import When
from symbayes.algebra.indexed import Mean, Reduction, Total, names_in, substitute, uses
from symbayes.algebra.matrices import is_matrix, shape_of
from symbayes.algebra.support import Interval, Points, Space, Vectors, conjuncts
from symbayes.algebra.tidy import is_zero
from symbayes.answers.context import Context
from symbayes.answers.given import given_in
from symbayes.answers.oracle import ValueOracle
from symbayes.answers.possible import unproved
from symbayes.answers.result import Result, at_centres, combined
from symbayes.engine.ranges import find_ranges
from symbayes.engine.solving.domains import Domain, Region, where_real
from symbayes.errors import DataError, ImproperError, ModelError, NoAnswerError, SelfCheckError
from symbayes.model.bars import with_unknowns_set
from symbayes.model.demands import InSupport, demands_of
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind
from symbayes.numerics.validate_written import written_in
from symbayes.numerics.wording import describe

WorkOut = Callable[[Basic, Context], Result[Basic]]
"""Answers the questions in a formula."""

_INTERVALS = ("()", "[]", "(]", "[)")
_MOST_CUTS = 3
"""Conditions on the names by which a formula is taken in pieces. Each doubles the work."""


class Posed:
    def __init__(self, ask: Ask, around: Context, work_out: WorkOut) -> None:
        self.ask, self.around, self.work_out = ask, around, work_out
        self.body, self.names = ask.binding.body, [each.name for each in ask.binding.ranges]
        self._as_reals = [r.name for r in ask.binding.ranges if r.brackets in _INTERVALS]
        """An interval that is written makes a real number even of a count, as books do with n."""
        self.namer, stated = around.namer, around.stated
        # Data whose number varies can't keep their values, though their summaries can.
        sized = (n for n, shape in stated.shapes.items() if uses(Tuple(*shape), *self.names))
        self.freed = {*self.names, *(name for name in sized if name in stated.values)}
        self.context = around.without_values(self.freed - stated.used_up)
        self.env = self.context.env

    @cached_property
    def _as_constants(self) -> Problem:
        """An unknown that varies takes any value that its data allow, whatever its prior."""
        problem = self.context.problem
        laws = (
            law for law in problem.laws if law.variable not in set(self.names) - {*problem.data}
        )
        if self.ask.kind is not Kind.INTEGRAL:
            return replace(problem, laws=tuple(laws))
        # An integral runs over the range that is written, whatever the model demands.
        apart = (law for law in laws if law.names.isdisjoint(self.names))
        assumed = (test for test in problem.assumptions if not uses(test, *self.names))
        kept = tuple(law for law in apart if law.variable not in self.names)
        observed = tuple(name for name in problem.observed if name in {w.variable for w in kept})
        return replace(problem, laws=kept, observed=observed, assumptions=tuple(assumed), events=())

    @cached_property
    def _around(self) -> Facts:
        problem, oracle = self._as_constants, ValueOracle(self.context.problem, self.env)
        parts = ((each.laws, each.assumptions) for each in (problem, self.context.problem))
        is_same = len({tuple(map(len, part)) for part in parts}) == 1
        facts = (self.context.ranges if is_same else find_ranges(problem, oracle)).facts
        return facts.consulting(oracle, set(problem.variables) - set(problem.observed))

    def facts(self, region: Region | None = None, inside: bool = True) -> Facts:
        """What holds inside the region, with nothing relied on yet but what its ends rest on."""
        facts = (region or self.region).facts(self._around.afresh(), inside)
        facts.relied_on += self._around.relied_on
        return facts

    def narrowed(self, region: Region, conditions: Sequence[Condition]) -> Region:
        return region.where(conditions, self._around)

    @cached_property
    def region(self) -> Region:
        written = Region(tuple(map(self._started, map(Domain.written, self.ask.binding.ranges))))
        if self.ask.kind is Kind.INTEGRAL:
            return written
        for each in self.ask.binding.ranges:
            if used := [name for name in self.names if uses(Tuple(*each.args[1:3]), name)]:
                raise NoAnswerError(
                    f"The range of {each.name} uses {used[0]}, which varies too. Give it a fixed "
                    "range, and put the condition in the formula."
                )
        demands = (
            each
            for each in self._demands()
            if not (self._is_random(each) or whole_subject(each.test) in self._as_reals)
        )
        region = self.narrowed(written, [*demands])
        real = self.narrowed(region, [*where_real(self.body)])
        real.require_values(self._around.afresh())
        return replace(real, others=region.others)

    def _started(self, domain: Domain) -> Domain:
        name, problem, facts = domain.name, self.context.problem, self._around
        support = next((law.distribution.support for law in problem.laws_of(name)), None)
        if is_matrix(domain.subject):
            is_vector = shape_of(domain.subject)[1] == 1
            plain = Vectors(shape_of(domain.subject)[0]) if is_vector else None
            return replace(domain, space=support if isinstance(support, Space) else plain)
        if self.ask.kind is Kind.INTEGRAL:
            return domain
        if isinstance(support, Points) and domain == Domain(name):
            return replace(domain, points=support.values)
        if isinstance(support, Interval) and domain == Domain(name) and self.is_in_a_formula:
            for side, end in zip((1, -1), support.expressions, strict=True):
                domain = domain if end.is_infinite else domain.bounded(end, side, True, facts)
        counts = self.context.ranges.facts.is_integer(name) or name in problem.structural
        counts &= name not in self._as_reals
        counts |= domain == Domain(name) and self._only_guesses_a_count(name)
        domain = replace(domain, whole=domain.whole or counts or self.ask.kind is Kind.SMALLEST)
        # As for s in a variance s², which is taken to be positive.
        if facts.holds(name > 0):
            return domain.bounded(S.Zero, 1, False, facts)
        from_zero = self.ask.kind is Kind.SMALLEST and domain.lower.is_infinite
        return (
            domain.bounded(S.Zero, 1, True, facts)
            if from_zero or facts.holds(name >= 0)
            else domain
        )

    def _only_guesses_a_count(self, name: Symbol) -> bool:
        """As d does in 1{N != d}, where a fraction is no better than a count that can't occur."""
        is_count = self.context.ranges.facts.is_integer
        guesses = {
            test: S.true
            for test in self.body.atoms(Eq, Ne)
            if name in test.args and is_count(test.lhs + test.rhs - name)
        }
        is_decision = self.ask.kind in (Kind.ARGMIN, Kind.ARGMAX) and self.is_outside_the_model
        return is_decision and bool(guesses) and not uses(self.body.xreplace(guesses), name)

    def _demands(self) -> Iterator[Condition]:
        """Data that no question is conditional on demand nothing."""
        problem = self._as_constants
        asks = [ask for ask in self.body.atoms(Ask) if not ask.kind.form.binds]
        used = frozenset(self.names).union(*(given_in(ask, problem).variables for ask in asks))
        for demand in demands_of(problem, layout=False) if asks or self._is_in_a_law else ():
            if not isinstance(demand, InSupport) or demand.law.variable in used:
                yield from demand.conditions
        if not asks:
            yield from (Condition(part) for test in problem.assumptions for part in conjuncts(test))

    @property
    def is_in_a_formula(self) -> bool:
        """A density that is written out doesn't say which values of a name keep it one."""
        laws = (law for law in self.context.problem.laws if law.variable not in self.names)
        return any(law.names & {*self.names} and [*written_in(law.distribution)] for law in laws)

    def require_allowed(self, values: Sequence[Expr]) -> None:
        """That values found for constants leave each written density a density."""
        stated, parts = self.around.stated, at_centres(Tuple(*values))
        is_plain = all(d.is_real and d.name not in stated.unknowns for d in self.region.domains)
        if self.is_in_a_formula and is_plain and self.env.knows(parts):
            numbers = (Rational(str(float(number))) for number in self.env.precise(parts))
            if self.at(S.One, dict(zip(self.names, numbers, strict=True))) is None:
                raise NoAnswerError(
                    f"The model doesn't allow the {self.names[0]} that the formula leads to. "
                    f"Give {self.names[0]} a range."
                )

    def require_valid_throughout(self) -> None:
        """That the model has a meaning all over the range of an integral."""
        asks = [ask for ask in self.body.atoms(Ask) if not ask.kind.form.binds]
        facts, problem = self.facts(), self.context.problem
        # These are 0 where the data can't occur, and their formulas say so.
        has_its_support = all(ask.kind in (Kind.LIKELIHOOD, Kind.DENSITY) for ask in asks)
        for demand in demands_of(problem, layout=False) if asks else ():
            if isinstance(demand, InSupport) and has_its_support:
                continue
            for test, _ in demand.conditions:
                is_own = uses(test, *self.names) and not uses(
                    test, *{*problem.unknowns} - {*self.names}
                )
                if is_own and not facts.holds(test):
                    raise NoAnswerError(
                        f"The model needs {describe(test)}, which may fail in the integral's range."
                    )

    @property
    def _is_in_a_law(self) -> bool:
        return any(law.names & {*self.names} for law in self.context.problem.laws)

    def _is_random(self, condition: Condition) -> bool:
        """A demand that holds an unknown is a bound only if the unknown cancels, as in t r > 0."""
        if self._around.is_constant(condition.indicator):
            return any(uses(plate.ends, *self.names) for plate in condition.plates)
        facts = self._around.with_unknowns(self.names)
        return all(Domain(name).narrowed(condition, facts) is None for name in self.names)

    @property
    def is_outside_the_model(self) -> bool:
        """Whether the names are decisions, on which no law depends."""
        problem = self.context.problem
        parts = [e.condition for e in problem.events] + [s.value for s in problem.summaries]
        own = {*problem.variables, *problem.used_up, *names_in(Tuple(*parts))}
        return not self._is_in_a_law and own.isdisjoint(self.names)

    def formula(self, node: Basic, in_part: bool = False) -> Result[Expr]:
        """One that holds all over the region. It is nan where the model has no answer.

        With `in_part` it is so too where no formula was found, and its message says so.
        """
        if self.freed & self.around.stated.used_up:
            raise NoAnswerError(f"The model is built from the value of {self.names[0]}.")
        if not node.has(Ask):
            return Result(node)
        found = self._in_pieces(node, (), in_part)
        found = found.map(self.namer.spelt_out).map(_without_idle_cases)
        value = self._with_summaries(found.value)
        return found if value == found.value else found.giving(value).picked()

    def formula_if_any(self, node: Basic) -> Result[Expr] | None:
        try:
            return self.formula(node)
        except SelfCheckError:
            raise
        except NoAnswerError:
            return None

    def _in_pieces(self, node: Basic, cuts: tuple[Basic, ...], in_part: bool) -> Result[Expr]:
        facts = self.facts(inside=False).assuming(cuts)
        facts = facts.assuming(each.test for each in self.region.others)
        found = self.work_out(node, self._assuming(cuts))
        own = [condition for condition in found.conditions if uses(condition, *self.names)]
        found = replace(found, conditions=tuple(c for c in found.conditions if c not in own))
        # What the formula does at a closed end follows by continuity.
        if not (tests := unproved(unproved(own, facts), self.facts().assuming(cuts))):
            return found
        if len(cuts) >= _MOST_CUTS or tests[0] in cuts or not tests[0].is_Relational:
            raise NoAnswerError(f"No formula was found that holds for every {self.names[0]}.")
        inside = self._in_pieces(node, (*cuts, tests[0]), in_part)
        try:
            outside = self._in_pieces(node, (*cuts, Not(tests[0])), in_part).untold()
        except (ImproperError, DataError, ModelError):
            outside = Result(S.NaN)
        except NoAnswerError as reason:
            outside = Result(S.NaN)
            if not isinstance(reason.__cause__, ImproperError):
                if not in_part or isinstance(reason, SelfCheckError):
                    raise
                outside = outside.saying(
                    "In part of the range a side has no formula, so no solution was sought there."
                )
        return combined(lambda *cases: When(tests[0], *cases), [inside, outside])

    def _assuming(self, cuts: Sequence[Basic]) -> Context:
        context, problem = self.context, self.context.stated
        constants = (d for d in self.region.domains if d.name not in problem.variables)
        bounds = [test for domain in constants for test in domain.bounds_on(domain.name)]
        if not (new := (*unproved(bounds, context.ranges.facts), *cuts)):
            return context
        return context.assuming(new)

    def _with_summaries(self, formula: Expr) -> Expr:
        """A mean that the file gives keeps its value as the number of data varies."""
        values = {}
        for summary in self.context.problem.summaries:
            given = summary.statistic
            if not (isinstance(given, Total | Mean) and uses(given.plate.ends, *self.names)):
                continue
            mean = summary.value / (given.plate.size if isinstance(given, Total) else 1)
            for node in formula.atoms(Total, Mean):
                if _in_index(node, given.plate.index) == given.args:
                    values[node] = mean * (node.plate.size if isinstance(node, Total) else 1)
        return formula.xreplace(values)

    def at(self, node: Basic, values: Mapping[Symbol, Expr]) -> Result[Expr] | None:
        """The formula with these values in the file, or None if the model doesn't allow them."""
        stated = self.around.stated
        unknowns = {name: value for name, value in values.items() if name in stated.unknowns}
        others = {name: value for name, value in values.items() if name not in unknowns}
        in_file = {name: value for name, value in others.items() if name in stated.names}
        node = substitute(with_unknowns_set(node, unknowns), others)
        try:
            context = self.context.unchecked.with_values(in_file, frozenset())
        except NoAnswerError:
            return None
        with suppress(ImproperError, DataError, ModelError):
            found = self.work_out(node, context)
            if all(context.env.holds(c) for c in found.conditions if context.env.knows(c)):
                return replace(found, under=(context.env,))
        return None


def _without_idle_cases(formula: Basic) -> Basic:
    """A probability may come as a choice between two ways of writing it."""

    def is_idle(node: Basic) -> bool:
        return isinstance(node, When) and is_zero(node.args[1] - node.args[2])

    return formula.replace(is_idle, lambda node: node.args[1]) if formula.has(When) else formula


def _in_index(node: Reduction, index: Symbol) -> tuple[Basic, ...]:
    return substitute(node.body, {node.plate.index: index}), index, *node.plate.ends
