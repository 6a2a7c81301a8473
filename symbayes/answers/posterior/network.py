"""The part of the posterior that a question needs, as conditional laws with children first."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sympy import Basic, Expr, Mul, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Alias, Indicator
from symbayes.algebra.grouping import linked
from symbayes.algebra.indexed import Element, elements_of, indices_of, names_in, substitute, uses
from symbayes.algebra.matrices import without_shape
from symbayes.algebra.support import equal
from symbayes.answers.conditioned import ConditionedProblem, Observation
from symbayes.answers.parameter_validity import valid_parameters
from symbayes.answers.posterior.cluster import Cluster, cluster_of
from symbayes.answers.posterior.region import Region, axis_of
from symbayes.answers.result import NO_GROUNDS, Grounds
from symbayes.engine.components import distinct_occurrences, with_stand_in
from symbayes.engine.eliminate import Unknown
from symbayes.engine.factors import law_factor, widest_support
from symbayes.engine.narrate import density_of
from symbayes.engine.ranges import support_facts
from symbayes.engine.steps import Derivation, Note, Purpose
from symbayes.engine.totals import Statistic, statistic_of
from symbayes.errors import DataError, ImproperError, NoAnswerError
from symbayes.families.base import Family
from symbayes.model.gaps import has_masses
from symbayes.model.problem import Law
from symbayes.numerics.environment import SIGN_DIGITS, Environment


@dataclass
class Network:
    """`expression` is the question's, with a stand-in symbol for each single component in it.

    `unsolved` are the clusters whose remaining unknowns it depends on.
    """

    conditioned: ConditionedProblem
    expression: Basic
    facts: Facts
    laws: list[Law] = field(default_factory=list)
    unsolved: list[Cluster] = field(default_factory=list)
    meanings: dict[Symbol, Expr] = field(default_factory=dict)
    grounds: Grounds = NO_GROUNDS
    proper: bool = True
    through_marginals: bool = False

    def follow(self, grounds: Grounds) -> None:
        self.grounds = grounds.after(self.grounds)

    def add(self, law: Law) -> None:
        """Take in a law, if anything so far uses its variable."""
        users = Tuple(
            self.expression, *(e for each in self.laws for e in each.distribution.expressions)
        )
        if law.variable not in names_in(users):
            return
        if statistic := statistic_of(law, users, self.facts):
            self._add_statistic(statistic)
            return
        places = law.plates and distinct_occurrences(users, law.variable, len(law.indices))
        if law.plates and not places and self._put_in_labels(users, law.variable):
            self.add(law)
            return
        inner = {index for other in self.laws for index in indices_of(other.plates)}
        if not places or any(names_in(Tuple(*place)) & inner for place in places):
            self.laws.append(law)
            return
        for place in places:
            self._add_component(law, place)

    def _put_in_labels(self, users: Basic, name: Symbol) -> bool:
        """Only the values of g tell whether t[g[1]] and t[g[2]] are one component or two."""
        entries = sorted(elements_of(users, name), key=str)
        env = self.conditioned.env
        indices = (index for entry in entries for index in entry.indices if names_in(index))
        labels = {index: env.exact(index) for index in indices if env.knows(index)}
        labels = {index: label for index, label in labels.items() if label and label.is_Integer}
        moved = {e: Element(name, *(labels.get(i, i) for i in e.indices)) for e in entries}
        if substitute(users, moved) == users:
            return False
        self._rewrite(lambda expression: substitute(expression, moved))
        self.grounds = self.grounds.resting_on(map(equal, labels, labels.values()))
        return True

    def _rewrite(self, rewrite: Callable[[Basic], Basic]) -> None:
        self.expression = rewrite(self.expression)
        self.laws = [
            replace(each, distribution=each.distribution.mapped(rewrite)) for each in self.laws
        ]

    def _add_statistic(self, statistic: Statistic) -> None:
        self._rewrite(lambda expression: substitute(expression, statistic.replacements))
        law, conditioned = statistic.law, self.conditioned
        self.add_stand_in(law, law.variable.meaning)
        parents = conditioned.unknowns_in(
            conditioned.namer.spelt_out(Tuple(*law.distribution.expressions))
        )
        subject = density_of([law.variable], [*parents, *conditioned.bar])
        told = Derivation(Purpose.STATISTIC, subject, (), law.distribution)
        if statistic.term is not None:
            told = replace(told, opening=Note("Each term {0} has the law {1}.", *statistic.term))
        self.grounds = (
            self.grounds.resting_on(self.facts.relied_on)
            .telling(conditioned.statistics.setdefault(law, told))
            .unchecked()
        )

    def _add_component(self, law: Law, place: tuple[Expr, ...]) -> None:
        stand_in = Alias(Element(law.variable, *place))
        self._rewrite(lambda expression: with_stand_in(expression, law.variable, place, stand_in))
        single = law.distribution.substituted(dict(zip(law.indices, place, strict=True)))
        self.add_stand_in(Law(stand_in, single), stand_in.meaning)
        # In t[k], a random k is now a parent of the component, so its law must come later.
        parents = self.needed_for(Tuple(*place))[0]
        self.laws = [each for each in self.laws if each not in parents] + parents

    def add_stand_in(self, law: Law, meaning: Expr) -> None:
        self.laws.append(law)
        self.meanings[law.variable] = meaning
        self.facts = support_facts(law, self.facts.with_unknowns([law.variable]))

    def needed_for(self, expression: Basic, start: int = 0) -> tuple[list[Law], list[Cluster]]:
        """The laws from `start` on, and the clusters, on which an expression depends."""
        needed, laws = set(names_in(expression)), []
        for law in self.laws[start:]:
            if law.variable in needed:
                laws.append(law)
                needed |= law.names
        return laws, [c for c in self.unsolved if not needed.isdisjoint(c.chain.rest)]

    def region(self, expression: Basic, start: int = 0) -> Region:
        laws, clusters = self.needed_for(expression, start)
        if not laws and len(clusters) == 1:
            return clusters[0].region
        key = (*laws, *clusters)
        if key not in self.conditioned.regions:
            axes = {
                name: axis for cluster in clusters for name, axis in cluster.region.axes.items()
            }
            for law in reversed(laws):
                support = widest_support(law.distribution, self.facts)
                axes[law.variable] = axis_of(Unknown.of([law]), support)
            kernels = [cluster.chain.kernel for cluster in clusters]
            kernel = Mul(*kernels, *(law_factor(law, self.facts) for law in laws))
            self.conditioned.regions[key] = Region(kernel, axes, self.conditioned)
        return self.conditioned.regions[key]

    def require_proper(self) -> None:
        if not self.proper:
            raise NoAnswerError(
                "The prior is improper, and the posterior could not be shown to have finite mass. "
                "Use a proper prior, or give values to every name."
            )


def network_of(
    conditioned: ConditionedProblem, expression: Basic, last: Sequence[Symbol] = ()
) -> Network:
    network = Network(conditioned, expression, conditioned.facts.afresh())
    include(network, conditioned.unknowns_in(expression), last)
    return network


def include(network: Network, names: Sequence[Symbol], last: Sequence[Symbol] = ()) -> None:
    """Add what the model and the clusters' chains say of these unknowns."""
    conditioned = network.conditioned
    network.follow(conditioned.grounds)
    roots = conditioned.parents_first(frozenset().union(*map(conditioned.roots_of, names)))
    for name in reversed(roots):
        network.follow(valid_parameters(conditioned, name))
        if name not in conditioned.groups:
            network.add(conditioned.forward_law(name))
            network.grounds = network.grounds.telling(*conditioned.context.preludes.get(name, ()))
    for group in dict.fromkeys(
        conditioned.groups[name] for name in roots if name in conditioned.groups
    ):
        cluster = cluster_of(conditioned, group[0], [name for name in last if name in group])
        network.proper &= cluster.require_mass()
        network.follow(cluster.grounds)
        network.facts = network.facts.assuming(cluster.grounds.conditions)
        for law in cluster.laws:
            network.add(law)
        if cluster.chain.rest:
            network.unsolved.append(cluster)


def require_data_possible(conditioned: ConditionedProblem) -> None:
    """The values after a bar must leave the data possible, also those that no answer would use."""
    problem, names = conditioned.problem, [name for name, _ in conditioned.given.values]
    data = conditioned.context.problem.data
    seen = (each for each in conditioned.observations if each.variable in data)
    # With an environment of its own, what it guesses of summarised data is no part of the answer.
    env = Environment.of(problem) if names else conditioned.env
    for each in (each for each in seen if uses(each.factor, *names)):
        with suppress(NoAnswerError, ImproperError):
            if unknowns := conditioned.unknowns_in(each.factor):
                cluster_of(conditioned, unknowns[0]).require_mass()
            elif _rules_out(each.factor, env, bool(problem.summaries)):
                raise DataError(f"They can't give what was observed of {each.variable}.")


def mass_elsewhere(
    conditioned: ConditionedProblem, firsts: Sequence[Symbol], operands: Basic
) -> list[Basic]:
    """These clusters need a finite, positive mass, even if they aren't asked about.

    The result is what they ask of constants.
    """
    needed = conditioned.roots_in(operands)
    conditions = list[Basic]()
    for name in (name for name in dict.fromkeys(firsts) if name not in needed):
        try:
            cluster = cluster_of(conditioned, name)
        except NoAnswerError:
            continue
        cluster.require_existence()
        factors = Mul.make_args(cluster.chain.weight)
        conditions += cluster.grounds.conditions
        conditions += (each.condition for each in factors if isinstance(each, Indicator))
    return conditions


def clusters_perhaps_improper(conditioned: ConditionedProblem) -> list[Symbol]:
    """The first unknown of each cluster of the posterior that has a prior up to a constant.

    A question that leaves data out, as `a | x` does, leaves out the clusters that have only those.
    """
    problem, data = conditioned.problem, set(conditioned.context.problem.data)
    has_all = bool(data) and data <= set(problem.data)
    return [
        group[0]
        for name, group in conditioned.groups.items()
        if not all(law.distribution.normalised for law in problem.laws_of(name))
        if has_all or any(each.variable in data for each in conditioned.observations_of(group))
    ]


def clusters_in_doubt(conditioned: ConditionedProblem) -> list[Symbol]:
    """The first unknown of each cluster whose form doesn't show that its data can occur."""
    doubtful = (each for each in conditioned.observations if _may_be_impossible(each, conditioned))
    names = (name for each in doubtful for name in conditioned.unknowns_in(each.factor)[:1])
    return [*dict.fromkeys(conditioned.groups[name][0] for name in names)]


def _may_be_impossible(observation: Observation, conditioned: ConditionedProblem) -> bool:
    """A named family has a positive density all over a fixed support, but at a parameter's end."""
    law = observation.law
    if law is None or law.variable not in conditioned.problem.observed:
        return True
    own = law.distribution
    if not isinstance(own, Family) or conditioned.unknowns_in(Tuple(*own.support.expressions)):
        return True
    moving = (value for value in own.given.values() if conditioned.unknowns_in(value))
    names = [without_shape(value.base if isinstance(value, Element) else value) for value in moving]
    is_inside = all(
        name in conditioned.unknowns and not has_masses(conditioned.problem.laws_of(name))
        for name in names
    )
    return own.support.discrete and not is_inside


def _rules_out(factor: Expr, env: Environment, summarised: bool) -> bool:
    """A bound on summarised data may be broken by a guess at them, which shows nothing."""
    is_sure = env.knows(factor) and not (summarised and factor.has(Indicator))
    return is_sure and env.precise(factor, SIGN_DIGITS) == 0


def independent_groups(
    conditioned: ConditionedProblem, names: Sequence[Symbol]
) -> list[list[Symbol]]:
    """The names, sorted into groups that are independent of one another."""
    return linked(names, conditioned.roots_of)
