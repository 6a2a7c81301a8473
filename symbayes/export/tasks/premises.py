"""The checks that generated code makes for one question, besides those on the model's arguments.

A formula takes for granted that the question's condition holds, that a censored range has room in
it, and that the data can occur.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product

from sympy import Basic, Expr, Function, Ge, Gt, Le, Lt, Mul, S, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Reduction, names_in, uses
from symbayes.algebra.left_out import others_in
from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import conjuncts
from symbayes.answers.bars import Bar
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.context import Context
from symbayes.answers.given_totals import in_other_variables
from symbayes.answers.possible import stated_facts
from symbayes.answers.posterior.network import clusters_in_doubt
from symbayes.engine.eliminate import eliminate
from symbayes.errors import NoAnswerError, UnsupportedError
from symbayes.export.tasks.inputs import Inputs
from symbayes.export.tasks.requirements import Requirement, condition_possible, data_possible
from symbayes.model.demands import InSupport
from symbayes.model.problem import Problem
from symbayes.model.questions import FUNCTIONS_OF_PARAMETERS, Ask, Kind, Scope, asks_in

_AT_A_LEVEL = (Kind.QUANTILE, Kind.INTERVAL, Kind.HDI)


class Premises:
    def __init__(self, context: Context, inputs: Inputs) -> None:
        self.context, self.inputs = context, inputs
        self._tests: dict[tuple[ConditionedProblem, tuple[Symbol, ...]], list[Basic]] = {}

    def of(self, question: Basic) -> Iterator[Requirement]:
        """A test may use data that the answer doesn't, which the caller must then pass."""
        problem = self.context.problem
        for ask in _summaries_in(written := problem.written_out(question), problem):
            if ask.args[2].has(Ask):
                raise UnsupportedError("Code can't have a question after a bar.")
            for level in ask.operands[1:] if ask.kind in _AT_A_LEVEL else ():
                if names_in(level) and not level.has(Ask):
                    words = "a level must lie strictly between 0 and 1"
                    yield _for_each_term(Requirement((level > 0, level < 1), words), ask, written)
            if others_in(ask.given):
                if not all(isinstance(item, Expr) for item in ask.given):
                    raise UnsupportedError(
                        "Code can't have a value beside an item that is left out."
                    )
                continue
            bar = self.context.bar_of(ask)
            for test in filter(names_in, map(bar.outside, _stated(ask, bar.conditioned))):
                if uses(test, *(names_in(ask) - names_in(written))):
                    raise UnsupportedError("Code can't have a condition on a sum's index in a bar.")
                plates = self.inputs.plates_for(test)
                yield Requirement((test,), "the question is for the case {}", (test,), plates)
            for test in filter(names_in, map(bar.outside, self._possible(ask, bar.conditioned))):
                yield _for_each_term(data_possible(test), ask, written)
            for test in filter(names_in, self._data_occur(ask, bar)):
                yield _for_each_term(data_possible(test), ask, written)
            for test in filter(names_in, map(bar.outside, self._occurs(ask, bar.conditioned))):
                yield _for_each_term(condition_possible(test), ask, written)
            for test in filter(names_in, self._total_occurs(ask)):
                yield _for_each_term(condition_possible(test), ask, written)

    def _total_occurs(self, ask: Ask) -> list[Basic]:
        """The probability of `x + y = 2` is found with x + y as a variable, as the answer is."""
        other = next(in_other_variables(ask, self.context), None)
        if other is None or not other.has_value:
            return []
        try:
            bar = other.context.bar_of(other.ask)
            return [*map(bar.outside, self._possible(other.ask, bar.conditioned))]
        except NoAnswerError:
            return []

    def _occurs(self, ask: Ask, conditioned: ConditionedProblem) -> Iterator[Basic]:
        """An event on a variable with no unknown parent has its probability as a factor."""
        if ask.kind.form.of_model or ask.kind in (Kind.EVIDENCE, *FUNCTIONS_OF_PARAMETERS):
            return
        asked = {event.variable for event in conditioned.given.events}
        for each in conditioned.observations:
            if each.variable in asked and not conditioned.unknowns_in(each.factor):
                yield from conjuncts(self.inputs.vanishing.excluded(each.factor))

    def _data_occur(self, ask: Ask, bar: Bar) -> Iterator[Basic]:
        """Data whose parameters the bar fixes are in no cluster: p = 1 allows no failure."""
        if ask.kind.form.of_model or ask.kind in (Kind.EVIDENCE, *FUNCTIONS_OF_PARAMETERS):
            return
        conditioned, problem = bar.conditioned, self.context.problem
        fixed = [name for name, _ in conditioned.given.assignments if name in problem.unknowns]
        for each in conditioned.observations:
            is_fixed = uses(each.factor, *fixed) and not conditioned.unknowns_in(each.factor)
            if is_fixed and each.variable in problem.data:
                yield from conjuncts(self.inputs.vanishing.excluded(bar.outside(each.factor)))

    def _possible(self, ask: Ask, conditioned: ConditionedProblem) -> Iterator[Basic]:
        if (
            ask.kind.form.of_model
            or ask.kind in (Kind.LIMIT, Kind.ASYMPTOTIC)
            or ask.scope is Scope.REST
        ):
            return
        needed = (*conditioned.unknowns_in(Tuple(*ask.operands)), *clusters_in_doubt(conditioned))
        roots = frozenset().union(*map(conditioned.roots_of, needed))
        for group in dict.fromkeys(group for n, group in conditioned.groups.items() if n in roots):
            if (conditioned, group) not in self._tests:
                weight = _weight(conditioned, group)
                tests = [*conjuncts(self.inputs.vanishing.excluded(weight))]
                if self.inputs.unnamed:
                    tests.append(_not_negative(weight, self.inputs.facts))
                self._tests[conditioned, group] = tests
            yield from self._tests[conditioned, group]


def _for_each_term(requirement: Requirement, ask: Ask, formula: Basic) -> Requirement:
    """A question inside a sum or a maximum makes its demand at every value of the index."""
    around = (each.plate for each in formula.atoms(Reduction) if each.body.has(ask))
    plates = sorted({plate for plate in around if plate.index in requirement.names}, key=str)
    return replace(requirement, plates=(*plates, *requirement.plates))


def _summaries_in(formula: Basic, problem: Problem) -> Iterator[Ask]:
    """Those inside an optimum too, unless it varies the model or their bars."""
    for ask in asks_in(formula):
        if not ask.kind.form.binds:
            yield ask
        elif ask.binding.bound.isdisjoint(problem.names):
            inner = _summaries_in(ask.binding, problem)
            yield from (each for each in inner if not uses(each.args[2], *ask.binding.bound))


def _stated(ask: Ask, conditioned: ConditionedProblem) -> Iterator[Basic]:
    """What the conditions say of known values. The formula takes that for granted."""
    yield from stated_facts(ask, conditioned)
    events, problem = conditioned.given.events, conditioned.problem
    parts = (part for event in events for part in conjuncts(event.condition))
    bounds = [part for part in parts if isinstance(part, Ge | Gt | Le | Lt)]
    supports = (InSupport(law) for event in events for law in problem.laws_of(event.variable)[:1])
    ends = [c.test for each in supports for c in each.conditions if isinstance(c.test, Ge | Le)]
    for below, above in (*permutations(bounds, 2), *product(bounds, ends), *product(ends, bounds)):
        if below.gts == above.lts and not conditioned.unknowns_in(Tuple(below.lts, above.gts)):
            laws = conditioned.problem.laws_of(name_of(below.gts))
            may_meet = all(
                law.distribution.support.discrete or law.distribution.atoms for law in laws
            )
            closed = may_meet and all(isinstance(bound, Ge | Le) for bound in (below, above))
            yield (Le if closed else Lt)(below.lts, above.gts)


def _not_negative(weight: Expr, facts: Facts) -> Basic:
    """A likelihood that is written out may have a constant factor, as t³, that takes any sign."""
    powers = (factor.as_base_exp() for factor in Mul.make_args(weight))
    odd = [
        base for base, exponent in powers if exponent.is_odd and not base.has(Function, Reduction)
    ]
    signed = [base for base in odd if facts.sign(base) != 1]
    return Ge(Mul(*signed), 0)


def _weight(conditioned: ConditionedProblem, group: tuple[Symbol, ...]) -> Expr:
    """The factor that cancels between the joint density of a cluster and its integral."""
    factors = [observation.factor for observation in conditioned.observations_of(group)]
    if not factors:
        return S.One
    chain = next((c.chain for c in conditioned.clusters.values() if c.names == group), None)
    unknowns = [*map(conditioned.unknown, group)]
    return (chain or eliminate(unknowns, factors, conditioned.facts.afresh())).weight
