"""What all the questions about one problem share, and the problems that their bars make of it."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from threading import RLock
from typing import TYPE_CHECKING, Any

from sympy import Basic, Expr, Ne, Symbol, Tuple

from symbayes.algebra.indexed import Element, names_in, ordered, uses
from symbayes.answers.bars import Bar, Stage, following, sizes_of
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.evident import evident_in
from symbayes.answers.given import Given, everything_observed, given_in
from symbayes.answers.negativity import require_nonnegative, require_valid_as_data
from symbayes.answers.oracle import ValueOracle
from symbayes.answers.possible import impossible_values, require_possible, unproved
from symbayes.answers.result import Result
from symbayes.engine.jeffreys import jeffreys_prior
from symbayes.engine.matching_steps import tell_matching
from symbayes.engine.naming import Namer
from symbayes.engine.narrate import density_of
from symbayes.engine.ranges import find_ranges, support_facts
from symbayes.engine.steps import Told, Working
from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.families.base import Family
from symbayes.families.written import Jeffreys
from symbayes.model.bars import exact_value, in_stages, instance_for_bar, with_sizes
from symbayes.model.gaps import cancelled
from symbayes.model.indices import bounds_on_entries
from symbayes.model.instances import same, without_values
from symbayes.model.problem import Law, Problem, Summary, Value
from symbayes.model.questions import APPROXIMATIONS, Ask, Kind, Scope
from symbayes.numerics.environment import Environment, Refill
from symbayes.numerics.validate import validate

if TYPE_CHECKING:
    from symbayes.answers.posterior.cluster import Cluster


class Context:
    """`problem` has every prior in full: flat ones cut to size, and Jeffreys's derived."""

    def __init__(
        self,
        stated: Problem,
        env: Environment,
        self_check: bool = True,
        refills: tuple[Refill, ...] = (),
        namer: Namer | None = None,
    ) -> None:
        self.stated, self.env, self.self_check, self._refills = stated, env, self_check, refills
        self.namer = namer or Namer(
            stated.names
            | _first_entries(stated)
            | names_in(Tuple(*(find.question for find in stated.finds)))
        )
        self.turn = RLock()
        """Threads take turns, because questions share their working and its names."""
        self.ranges = find_ranges(stated, ValueOracle(stated, env))
        self.preludes: dict[Symbol, list[Told]] = {}
        """For a variable, the derivations that lead to its law."""
        laws = tuple(map(self._in_full, self.ranges.problem.laws))
        self.problem = replace(self.ranges.problem, laws=laws)
        self.perhaps_cut: set[Symbol] = set()
        """Data whose parameters the priors may make invalid. Only the posterior is then sure."""
        self.results: dict[Hashable, Result[Any]] = {}
        self._conditioned: dict[Given, ConditionedProblem] = {}
        self._essential: dict[tuple[Basic, ...], tuple[Basic, ...]] = {}
        self._bars: dict[Hashable, Bar] = {}
        self._instances: dict[Hashable, Context] = {}

    def _in_full(self, law: Law) -> Law:
        prior = law.distribution
        if isinstance(prior, Jeffreys):
            law, working = jeffreys_prior(self.ranges, law)
            self.preludes[law.variable] = [*working]
            if prior.is_joint:  # Its range may have been cut to suit the others'.
                self.ranges = replace(self.ranges, facts=support_facts(law, self.ranges.facts))
        elif isinstance(prior, Family) and (usual := prior.restated()) is not prior:
            subject = density_of([law.subject], ())
            self.preludes[law.variable] = [Working(tell_matching, subject, prior, usual)]
        return law

    def _environment(self, problem: Problem) -> Environment:
        env = Environment.of(problem)
        for refill in self._refills:
            env = env.refilled(refill)
        return env

    def refilled(self, refill: Refill) -> "Context":
        """The same problem with other guesses at the missing statistics."""
        statistics = Tuple(*(summary.statistic for summary in self.stated.summaries))
        kept = (e.base for e in statistics.atoms(Element) if self.ranges.facts.holds(e >= 0))
        refill = refill._replace(nonnegative=frozenset(kept))
        return Context(self.stated, self.env.refilled(refill), False, (*self._refills, refill))

    def for_problem(self, problem: Problem) -> "Context":
        return Context(problem, self.env, self.self_check, self._refills, self.namer)

    def assuming(self, conditions: Sequence[Basic]) -> "Context":
        """The same problem, with these `assume` lines too."""
        problem = replace(self.stated, assumptions=(*self.stated.assumptions, *conditions))
        key = Tuple(*conditions)
        return self._instances.get(key) or self._instance(key, problem, self.self_check)

    def observing(self, data: Collection[Symbol]) -> "Context":
        """The same problem, with just these variables as its data."""
        if (key := ("observing", frozenset(data))) not in self._instances:
            problem = without_values(self.stated, set(self.stated.data).difference(data))
            events = tuple(event for event in problem.events if event.variable in data)
            exact = set(data).difference(event.variable for event in events)
            observed = tuple(name for name in problem.variables if name in exact)
            try:
                problem = replace(problem, observed=observed, events=events)
                self._instance(key, problem, self.self_check)
            except SymbayesError as error:
                raise NoAnswerError(f"These can't be the model's data. {error.cause}") from error
        return self._instances[key]

    def _instance(self, key: Hashable, problem: Problem, self_check: bool) -> "Context":
        env = self._environment(problem)
        self._instances[key] = Context(problem, env, self_check, self._refills, self.namer)
        self._instances[key].perhaps_cut |= self.perhaps_cut
        return self._instances[key]

    @property
    def unchecked(self) -> "Context":
        if not self.self_check:
            return self
        return self._instances.get(None) or self._instance(None, self.stated, False)

    def without_values(self, names: Collection[Symbol]) -> "Context":
        """The same problem, with these names as symbols."""
        has_value = (n for n in names if n in self.stated.values or n in self.stated.observed)
        if not (key := frozenset(has_value)):
            return self
        if used_up := ordered(key & self.stated.used_up):
            raise NoAnswerError(f"The model is built from the value of {used_up[0]}.")
        problem = without_values(self.stated, key)
        return self._instances.get(key) or self._instance(key, problem, self.self_check)

    def with_values(self, values: Mapping[Symbol, Value], hidden: frozenset[Symbol]) -> "Context":
        """The problem as it would be with these values in its file, and without the hidden data."""
        if not values:
            return self
        if (key := (tuple(values.items()), hidden)) not in self._instances:
            try:
                problem = instance_for_bar(self.stated, values, hidden)
                require_nonnegative(self._instance(key, problem, self.self_check))
            except SymbayesError as error:
                self._instances.pop(key, None)
                raise impossible_values(error) from error
        return self._instances[key]

    def with_summaries(self, summaries: Sequence[Summary], data: Collection[Symbol]) -> "Context":
        """The problem with these in place of the data. The caller must look at what it guesses."""
        problem = without_values(self.stated, data)
        problem = replace(problem, summaries=(*problem.summaries, *summaries))
        validate(problem, env := Environment.of(problem))
        return Context(problem, env, self.self_check, namer=self.namer)

    @property
    def guessed(self) -> list[Expr]:
        return list(dict.fromkeys(s for env in self._environments() for s in env.guessed))

    def _environments(self) -> Iterator[Environment]:
        yield from (self.env, *(conditioned.env for conditioned in self._conditioned.values()))
        for context in self._instances.values():
            yield from context._environments()

    def clusters(self) -> "list[Cluster]":
        """Those that have been derived so far."""
        return [
            c for conditioned in self._conditioned.values() for c in conditioned.clusters.values()
        ]

    @cached_property
    def least_sizes(self) -> list[Basic]:
        """A law that uses `x[5]` needs n ≥ 5."""
        parts = (part for law in self.stated.laws for part in law.distribution.expressions)
        bounds = dict.fromkeys(bounds_on_entries(Tuple(*parts), self.problem))
        return unproved((b for b in bounds if b.rhs.is_Integer and b.rhs > 1), self.ranges.facts)

    @cached_property
    def labels(self) -> dict[Basic, Symbol]:
        """For a formula, the name that a definition gives it."""
        return {
            cancelled(self.problem.written_out(name)): name
            for name in reversed([*self.problem.definitions])
        }

    def open_conditions(self, conditions: Iterable[Basic], env: Environment) -> tuple[Basic, ...]:
        """Those that the values don't settle."""
        return self.essential(c for c in conditions if not env.knows(c))

    def essential(self, conditions: Iterable[Basic]) -> tuple[Basic, ...]:
        """Those that don't follow from the others."""
        if (key := tuple(conditions)) not in self._essential:
            kept, facts = list(key), self.conditioned(everything_observed(self.problem)).model_facts
            for condition in reversed(kept[:12] if len(kept) > 1 else []):
                others = [c for c in kept if c != condition]
                # 1/c > 0 doesn't stand for c ≠ 0, since floats take 1/0 for a positive number.
                is_divisor = isinstance(condition, Ne) and evident_in(Tuple(*others), [condition])
                if not is_divisor and facts.assuming(others).holds(condition):
                    kept.remove(condition)
            self._essential[key] = tuple(kept)
        return self._essential[key]

    def conditioned_by(self, ask: Ask) -> ConditionedProblem:
        if ask.scope in APPROXIMATIONS:
            raise NoAnswerError("This is done for the posterior itself, and no approximation.")
        return self.bar_of(ask).conditioned

    def bar_of(self, ask: Ask, averaged: Collection[Symbol] = ()) -> Bar:
        # Apart from `rest`, equations and censored names, a bar means the same wherever it stands.
        plain = ask.scope is not Scope.REST and not any(item.is_Equality for item in ask.given)
        plain &= not any(event.variable in averaged for event in self.problem.events)
        plain &= not self._unseen_children
        key = (ask.scope, ask.given) if plain else (ask, frozenset(averaged))
        if key not in self._bars:
            bar = self.with_priors_for(ask, averaged).bar(given_in(ask, self.problem, averaged))
            require_possible(ask, bar.conditioned)
            if ask.scope is not Scope.REST:
                require_valid_as_data(bar.conditioned)
            self._bars[key] = bar
        return self._bars[key]

    @cached_property
    def _unseen_children(self) -> frozenset[Symbol]:
        """The variables that would change a Jeffreys prior by being observed."""
        problem = self.stated
        own = {law.variable for law in problem.laws if isinstance(law.distribution, Jeffreys)}
        children = {law.variable for law in problem.laws if law.names & own} - own
        is_open = problem.informing is None and len(children) > 1
        return frozenset(children.difference(problem.data) if is_open else ())

    def with_priors_for(self, ask: Ask, averaged: Collection[Symbol] = ()) -> "Context":
        """What stands after a bar informs a Jeffreys prior, as it would in the file.

        Densities and full conditionals are of one joint law, so they keep the file's prior.
        """
        keeps = ask.scope is Scope.REST or ask.kind is Kind.DENSITY or ask.kind.form.of_parameters
        if keeps or not self._unseen_children:
            return self
        given = given_in(ask, self.problem, averaged)
        named = self._unseen_children & {*given.variables, *(e.variable for e in given.events)}
        return self._informed_by(named) if named else self

    @property
    def with_priors_fixed(self) -> "Context":
        """For an inner question that is averaged over its bar, which needs one joint law."""
        return self._informed_by(frozenset()) if self._unseen_children else self

    def _informed_by(self, names: frozenset[Symbol]) -> "Context":
        if (key := (Jeffreys, names)) not in self._instances:
            try:
                self._instance(key, replace(self.stated, informing=names), self.self_check)
            except SymbayesError as error:
                raise NoAnswerError(error.cause) from error
        return self._instances[key]

    def bar(self, given: Given) -> Bar:
        """Constants and data get their values as in a file. Those of unknowns are a condition."""
        context, stages, numbers = self, [], dict[Symbol, Value]()
        hidden = frozenset(self.problem.observed) - given.variables
        assignments = with_sizes(dict(given.assignments), self.stated, self.stated.values)
        for stage in in_stages(assignments):
            before, env = context, context.env.with_values(numbers)
            found = {name: exact_value(formula, env.exact) for name, formula in stage.items()}
            known = {name: value for name, value in found.items() if value is not None}
            changed = {n: v for n, v in known.items() if not same(before.stated.values.get(n), v)}
            numbers |= changed
            in_file = {n: v for n, v in changed.items() if not self._is_unobserved(n)}
            left_open = {name: formula for name, formula in stage.items() if name not in known}
            context = before.without_values({*left_open, *sizes_of(left_open, before.stated)})
            context = context.with_values(in_file, hidden)
            formulas = {name: formula for name, formula in stage.items() if names_in(formula)}
            formulas |= sizes_of(formulas, before.stated)
            numbers_set = {name: value for name, value in known.items() if name not in formulas}
            followed = following(stage.keys(), before.stated, context.stated)
            followed = {name: value for name, value in followed.items() if name not in formulas}
            parts = (part for s in context.stated.summaries for part in (s.statistic, s.value))
            moved = uses(Tuple(*parts), *stage, *followed)
            stages.append(
                Stage(
                    followed | numbers_set,
                    formulas,
                    (context.stated, context.env) if moved else None,
                )
            )
        values_set = tuple((name, numbers[name]) for name in ordered(numbers))
        return Bar(
            context.conditioned(replace(given, values=values_set)), tuple(stages), self.ranges.facts
        )

    def _is_unobserved(self, name: Symbol) -> bool:
        return name in self.problem.variables and name not in self.problem.observed

    def conditioned(self, given: Given) -> ConditionedProblem:
        if given.left_out:
            raise NoAnswerError(f"This is not done with {given.left_out[0]} after the bar.")
        if unseen := ordered(
            self.perhaps_cut - given.variables - {e.variable for e in given.events}
        ):
            raise NoAnswerError(
                f"The priors could not be shown to keep the parameters of {unseen[0]} valid, so "
                "what they mean without it is in doubt. Write one joint prior that keeps to them."
            )
        if given not in self._conditioned:
            problem, observed = given.applied(self.problem), everything_observed(self.problem)
            unchanged = problem.values.keys() == self.problem.values.keys() and not given.values
            alike = unchanged and problem.summaries == self.problem.summaries
            env = self.env if alike else self._environment(problem)
            whole = given == observed
            self._conditioned[given] = ConditionedProblem(self, problem, env, given, whole)
        return self._conditioned[given]


def _first_entries(problem: Problem) -> frozenset[Symbol]:
    """A solution can't bring in w₁ beside a list w, whose first entry is set in the same way."""
    lists = (name for name, shape in problem.shapes.items() if shape and name.is_Symbol)
    return frozenset(Symbol(f"{name}_{digit}") for name in lists for digit in "123456789")
