"""A problem under one condition, and how its unknowns fall into independent clusters.

An unknown that no datum descends from keeps its own law, given its parents: it is *forward*.
The others are updated, each cluster by itself.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

from sympy import And, Basic, Expr, Mul, Or, S, Symbol, Tuple

from symbayes.algebra.functions import Alias, Indicator, When
from symbayes.algebra.indexed import Plate, Product, indices_of, names_in, over, substitute, uses
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.support import Interval
from symbayes.algebra.tidy import clutter
from symbayes.answers.given import Given
from symbayes.answers.oracle import ValueOracle
from symbayes.answers.result import Grounds, Result
from symbayes.engine.collecting.restrict import not_empty
from symbayes.engine.eliminate import Unknown
from symbayes.engine.factors import law_factor
from symbayes.engine.narrate import density_of
from symbayes.engine.steps import Derivation
from symbayes.engine.summaries.probability import censored
from symbayes.errors import DataError, NoAnswerError
from symbayes.families.base import VALUE, Distribution, Family
from symbayes.families.truncated import Truncated
from symbayes.families.written import Written
from symbayes.model.conformity import families_in
from symbayes.model.problem import Event, Law, Problem, part_and_condition
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.numerics.environment import Environment

if TYPE_CHECKING:
    from symbayes.answers.context import Context
    from symbayes.answers.posterior.cluster import Cluster
    from symbayes.answers.posterior.marginal_law import Marginal
    from symbayes.answers.posterior.region import Region


@dataclass(frozen=True)
class Observation:
    """One factor of the likelihood: by name, by formula, and the variable it comes from."""

    variable: Symbol
    label: Expr
    factor: Expr
    law: Law | None = None
    event: Event | None = None
    """Set where the factor is just the indicator of an event on unknowns."""


class ConditionedProblem:
    def __init__(
        self,
        context: "Context",
        problem: Problem,
        env: Environment,
        given: Given,
        all_data: bool,
    ) -> None:
        self.context, self.problem, self.env = context, problem, env
        self.given, self.bar, self.all_data = given, given.bar(context.problem), all_data
        self.namer = context.namer
        self.unknowns = tuple(name for name in problem.variables if name not in problem.observed)
        self._places = {name: place for place, name in enumerate(self.unknowns)}
        facts = context.ranges.facts.consulting(ValueOracle(problem, env), self.unknowns)
        self.facts = facts.sharing_names(self.namer.formulas)
        for law in (law for name in problem.observed for law in problem.laws_of(name)):
            support = law.distribution.support
            if (
                isinstance(support, Interval)
                and not context.ranges.facts.is_constant(bounds := support.contains(law.subject))
                and self.facts.is_constant(bounds)
            ):
                self.facts = self.facts.assuming([bounds], law.plates)
        self.model_facts = self.facts
        """What the model itself says, without the conditions that its observations rest on."""
        self._censored: dict[Symbol, Law] = {}
        self.observations = [*self._exact(), *self._events()]
        relied_on = [*context.ranges.facts.relied_on, *self.facts.relied_on]
        self.grounds: Grounds = Result(None, under=(env,)).resting_on(relied_on)
        self.facts = self.facts.assuming(self.facts.relied_on)
        self.clusters: dict[tuple[Symbol, tuple[Symbol, ...]], Cluster] = {}
        self.marginals: dict[Expr, Marginal] = {}
        self.valid_parameters: dict[Symbol, Grounds] = {}
        self.statistics: dict[Law, Derivation] = {}
        self.averages: dict[Hashable, tuple[Result[Expr], list[Any]]] = {}
        self.alternatives: dict[Symbol, Any] = {}
        self.gain_forms: dict[frozenset[Symbol], Any] = {}
        self.regions: dict[Hashable, Region] = {}
        self.numeric_laws: dict[Hashable, Any] = {}
        self.approximations: dict[Hashable, Result[Any]] = {}
        self.approximation: Scope | None = None
        """Set where this problem stands in for a posterior."""

    @contextmanager
    def assuming(self, conditions: Iterable[Basic]) -> Iterator[None]:
        """Know more for a while, about a symbol that nothing cached can involve."""
        before, self.facts = self.facts, self.facts.assuming(conditions)
        try:
            yield
        finally:
            self.facts = before

    @property
    def asked_events(self) -> list[Event]:
        """The events that the question adds to the file's."""
        return [event for event in self.given.events if event not in self.context.problem.events]

    def without_data(self) -> "ConditionedProblem":
        """The same condition on the other unknowns, before any data are seen."""
        data = self.context.problem.data
        others = frozenset(self.problem.observed) - set(data)
        events = tuple(e for e in self.given.events if names_in(e.condition).isdisjoint(data))
        asked = set(self.asked_events) - set(events)
        if any(
            self.unknowns_in(e.condition) != [e.variable] or e.variable not in data for e in asked
        ):
            raise NoAnswerError("A condition that ties the data to an unknown has no prior.")
        values = tuple(item for item in self.problem.values.items() if item[0] in others)
        return self.context.conditioned(Given(others, values, events))

    def unknown_is_plated(self, part: Basic) -> bool:
        return part in self._places and bool(self.unknown(part).plates)

    def unknowns_in(self, expression: Basic) -> list[Symbol]:
        return self.parents_first(names_in(expression))

    def parents_first(self, names: Iterable[Symbol]) -> list[Symbol]:
        """The unknowns among the names."""
        return sorted(filter(self._places.__contains__, names), key=self._places.__getitem__)

    def parents(self, law: Law) -> list[Symbol]:
        """The unknowns of the whole problem on which the law's variable depends."""
        used = frozenset().union(*(own.names for own in self.problem.laws_of(law.variable)))
        unknowns = self.context.problem.unknowns
        found = [name for name in used - {law.variable} if name in unknowns]
        return sorted(found, key=unknowns.index) if found[1:] else found

    def _exact(self) -> Iterable[Observation]:
        guards = self.context.ranges.guards
        for name in self.problem.observed:
            for law in self.problem.laws_of(name):
                factor = law_factor(law, self.facts)
                for guard in guards.get(name, ()):
                    factor *= guard
                yield Observation(name, density_of([name], self.parents(law)), factor, law)

    def _events(self) -> Iterable[Observation]:
        problem = self.problem
        for name in dict.fromkeys(event.variable for event in problem.events):
            events = [event for event in problem.events if event.variable == name]
            law = problem.laws_of(name)[0]
            alone = len(problem.laws_of(name)) == 1 and not any(
                name in each.names for each in problem.laws
            )
            alone &= not any(uses(e.condition, name) for e in problem.events if e not in events)
            alone &= all({*self._plates_of(event)} <= {*law.plates} for event in events)
            collapse = (
                self._in_parts
                if any(part_and_condition(e.condition) for e in events)
                else self._collapsed
            )
            if alone and law.distribution.normalised and (found := collapse(law, events)):
                yield found
                continue
            for event in events:
                indicator = over(Product, Indicator(event.condition), self._plates_of(event))
                yield Observation(name, indicator, indicator, event=event)

    def _plates_of(self, event: Event) -> list[Plate]:
        """An event on `y[i]` holds for every i, whichever of its variables carries the index."""
        free, plates = names_in(event.condition), dict[Symbol, Plate]()
        for name in (event.variable, *(n for n in self.problem.variables if n in free)):
            own = self.problem.laws_of(name)[0].plates
            if not free.isdisjoint(set(indices_of(own)).difference(plates)):
                plates |= {plate.index: plate for plate in own if plate.index not in plates}
        return [*plates.values()]

    def _collapsed(self, law: Law, events: list[Event]) -> Observation | None:
        """A censored observation enters by its probability, and keeps a truncated law."""
        found = self._probability(law, And(*(event.condition for event in events)))
        if found is None:
            return None
        self._censored[law.variable] = replace(law, distribution=found[2])
        label, factor = (over(Product, part, law.plates) for part in found[:2])
        return Observation(law.variable, label, factor, law)

    def _probability(self, law: Law, condition: Basic) -> tuple[Ask, Expr, Distribution] | None:
        """That of one draw's event, by name and by formula, and the draw's law given the event."""
        others = set(self.unknowns_in(condition)) - {law.variable}
        x = Alias(law.subject) if law.indices else law.subject
        local = substitute(condition, {law.subject: x})
        if others or not x.is_Symbol or law.variable in names_in(local) - {x}:
            return None
        facts = self.facts.with_unknowns([x])
        found = facts.attempt(censored, local, x, law.distribution, law.plates, facts)
        label = Ask.of(Kind.PROBABILITY, condition, given=self.parents(law), scope=Scope.PRIOR)
        return found and (label, *found)

    def _in_parts(self, law: Law, events: list[Event]) -> Observation | None:
        """Each part of a list that is censored is a plate of its own, if no two overlap."""
        conditions: dict[Plate, Basic] = {}
        for event in events:
            part, own = part_and_condition(event.condition) or (law.plates[0], event.condition)
            conditions[part] = And(conditions.get(part, True), own)
        whole, facts = law.plates[0], self.facts
        apart = [Or(a.upper < b.lower, b.upper < a.lower) for a, b in combinations(conditions, 2)]
        within = [
            And(whole.lower <= p.lower, p.size >= 0, p.upper <= whole.upper) for p in conditions
        ]
        if not all(map(facts.require, [*apart, *within])):
            return None
        labels, factors, density = list[Expr](), list[Expr](), law.distribution.density(VALUE)
        for part, condition in conditions.items():
            if (found := self._probability(replace(law, plates=(part,)), condition)) is None:
                return None
            left = found[2].support
            is_empty = (
                isinstance(left, Interval) and facts.afresh().decide(not_empty(left)) is False
            )
            if found[1] == 0 or is_empty:
                raise DataError(
                    f"The model can't give what is observed of {law.variable}.",
                    "Check the observations against one another, and against its law.",
                    events[0].line,
                )
            for kept, each in zip((labels, factors), found[:2], strict=True):
                only = substitute(each, {part.index: part.lower})
                kept.append(only if part.size == 1 else Product(each, *part))
            cut = Indicator(substitute(condition, {law.subject: VALUE})) / found[1]
            density *= When(Interval(part.lower, part.upper, True).contains(part.index), cut, S.One)
        self._censored[law.variable] = replace(
            law, distribution=Written(density, law.distribution.support)
        )
        return Observation(law.variable, Mul(*labels), Mul(*factors), law)

    def unknown(self, name: Symbol) -> Unknown:
        return Unknown.of(self.problem.laws_of(name), self.problem.shapes.get(name, ()))

    def forward_law(self, name: Symbol) -> Law:
        return self._censored.get(name) or self.problem.laws_of(name)[0]

    @cached_property
    def groups(self) -> dict[Symbol, tuple[Symbol, ...]]:
        """For each unknown that is not forward, its cluster's unknowns, parents first."""
        ties = [set(self.unknowns_in(o.factor)) for o in self.observations]
        core = set().union(*ties)
        for name in reversed(self.unknowns):
            laws = self.problem.laws_of(name)
            plain = len(laws) == 1 and name not in laws[0].names
            plain &= self.given.depth <= len(laws[0].indices)  # Else one draw's entries are tied.
            if name in core or not (plain and laws[0].distribution.normalised):
                tie = {name}.union(*(law.names for law in laws)) & self.facts.unknowns
                core |= tie
                ties.append(tie)
        merged: dict[Symbol, set[Symbol]] = {}
        for tie in ties:
            together = tie.union(*(merged.get(name, ()) for name in tie))
            merged.update(dict.fromkeys(together, together))
        return {name: tuple(self.parents_first(merged[name])) for name in self.parents_first(core)}

    def observations_of(self, names: Collection[Symbol]) -> list[Observation]:
        places = {place for name in names for place in self._observations_by_name.get(name, ())}
        return [self.observations[place] for place in sorted(places)]

    @cached_property
    def _observations_by_name(self) -> dict[Symbol, list[int]]:
        places: dict[Symbol, list[int]] = {}
        for place, observation in enumerate(self.observations):
            for name in names_in(observation.factor):
                places.setdefault(name, []).append(place)
        return places

    def roots_of(self, name: Symbol) -> frozenset[Symbol]:
        """The unknowns on which this one depends under the condition, itself among them."""
        if name in self.groups:
            return frozenset(self.groups[name])
        parents = self.forward_law(name).names & self.facts.unknowns
        return frozenset([name]).union(*map(self.roots_of, parents))

    def roots_in(self, expression: Basic) -> frozenset[Symbol]:
        """The roots of all its unknowns."""
        return frozenset().union(*map(self.roots_of, self.unknowns_in(expression)))

    def styled(self, law: Distribution, before: Distribution | None = None) -> Distribution:
        """A result in its prior's keywords, or else in those that the file uses for its family."""
        if isinstance(law, Truncated):
            before = before.base if isinstance(before, Truncated) else before
            return Truncated(self.styled(law.base, before), law.lower, law.upper)
        if not isinstance(law, Family) or type(before) is type(law) or law.name is None:
            return law
        used = (f for each in self.problem.laws for f in families_in(each.distribution))
        like = next((list(f.given) for f in used if type(f) is type(law)), None)
        keywords = like or self.problem.conventions.get(law.name)
        if keywords or not law.square_means:
            return law.restated(list(keywords or law.given))
        return min(
            law.restated(law.readings[0]), law, key=lambda form: clutter(Tuple(*form.expressions))
        )

    @cached_property
    def subscript(self) -> str:
        """For the names of updated parameters: the sample size, or 1 after one observation."""
        laws = [
            law
            for name in self.problem.data
            if name not in self.context.problem.unknowns
            for law in self.problem.laws_of(name)
        ]
        sizes = list(dict.fromkeys(law.plates[0].upper for law in laws if law.plates))
        if len(sizes) == 1 and sizes[0].is_Symbol and len(sizes[0].name) == 1:
            return str(sizes[0].name)
        whole = len(sizes) == 1 or any(is_matrix(law.subject) for law in laws)
        return "n" if whole else "1"
