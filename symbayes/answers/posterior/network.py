"""The part of the posterior that a question needs, as conditional laws with children first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from sympy import Basic, Expr, Mul, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Alias
from symbayes.algebra.indexed import Element, indices_of, names_in, substitute
from symbayes.answers.lawful import require_a_law
from symbayes.answers.posterior.cluster import Cluster, cluster_of
from symbayes.answers.posterior.region import Region, axis_of
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.components import distinct_occurrences, with_stand_in
from symbayes.engine.eliminate import Unknown
from symbayes.engine.factors import law_factor, widest_support
from symbayes.engine.narrate import density_of
from symbayes.engine.ranges import support_facts
from symbayes.engine.steps import Derivation, Purpose
from symbayes.engine.totals import Statistic, statistic_of
from symbayes.errors import NoAnswerError
from symbayes.model.problem import Law


@dataclass
class Network:
    """`expression` is the question's, with a stand-in symbol for each single component in it.

    `unsolved` are the clusters whose remaining unknowns it depends on.
    """

    setting: Setting
    expression: Basic
    facts: Facts
    laws: list[Law] = field(default_factory=list)
    unsolved: list[Cluster] = field(default_factory=list)
    meanings: dict[Symbol, Expr] = field(default_factory=dict)
    trail: Trail = field(default_factory=Trail)
    proper: bool = True
    through_marginals: bool = False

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
        inner = {index for other in self.laws for index in indices_of(other.plates)}
        if not places or any(names_in(Tuple(*place)) & inner for place in places):
            self.laws.append(law)
            return
        for place in places:
            self._add_component(law, place)

    def _rewrite(self, rewrite: Callable[[Basic], Basic]) -> None:
        self.expression = rewrite(self.expression)
        self.laws = [
            replace(each, distribution=each.distribution.mapped(rewrite)) for each in self.laws
        ]

    def _add_statistic(self, statistic: Statistic) -> None:
        self._rewrite(lambda expression: substitute(expression, statistic.replacements))
        law, setting = statistic.law, self.setting
        self.add_stand_in(law, law.variable.meaning)
        parents = setting.unknowns_in(setting.namer.spelt_out(Tuple(*law.distribution.expressions)))
        subject = density_of([law.variable], [*parents, *setting.bar])
        told = Derivation(Purpose.STATISTIC, subject, (), law.distribution)
        self.trail.derivations.append(setting.statistics.setdefault(law, told))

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
        if key not in self.setting.regions:
            axes = {
                name: axis for cluster in clusters for name, axis in cluster.region.axes.items()
            }
            for law in reversed(laws):
                support = widest_support(law.distribution, self.facts)
                axes[law.variable] = axis_of(Unknown.of([law]), support)
            kernels = [cluster.chain.kernel for cluster in clusters]
            kernel = Mul(*kernels, *(law_factor(law, self.facts) for law in laws))
            self.setting.regions[key] = Region(kernel, axes, self.setting)
        return self.setting.regions[key]

    def require_proper(self) -> None:
        if not self.proper:
            raise NoAnswerError(
                "The prior is improper, and the posterior could not be shown to have finite mass. "
                "Use a proper prior, or give values to every name."
            )


def network_of(setting: Setting, expression: Basic, last: Sequence[Symbol] = ()) -> Network:
    network = Network(setting, expression, setting.facts.afresh())
    include(network, setting.unknowns_in(expression), last)
    return network


def include(network: Network, names: Sequence[Symbol], last: Sequence[Symbol] = ()) -> None:
    """Add what the model and the clusters' chains say of these unknowns."""
    setting = network.setting
    network.trail.follow(setting.trail)
    roots = setting.parents_first(frozenset().union(*map(setting.roots_of, names)))
    for name in reversed(roots):
        require_a_law(setting, name)
        if name not in setting.groups:
            network.add(setting.forward_law(name))
            network.trail.derivations += setting.context.preludes.get(name, ())
    for group in dict.fromkeys(setting.groups[name] for name in roots if name in setting.groups):
        cluster = cluster_of(setting, group[0], [name for name in last if name in group])
        network.proper &= cluster.require_mass()
        network.trail.follow(cluster.trail)
        network.facts = network.facts.assuming(cluster.trail.conditions)
        for law in cluster.laws:
            network.add(law)
        if cluster.chain.rest:
            network.unsolved.append(cluster)


def independent_groups(setting: Setting, names: Sequence[Symbol]) -> list[list[Symbol]]:
    """The names, sorted into groups that are independent of one another."""
    groups: list[tuple[frozenset[Symbol], list[Symbol]]] = []
    for name in names:
        roots, members = setting.roots_of(name), [name]
        for other in [group for group in groups if not roots.isdisjoint(group[0])]:
            groups.remove(other)
            roots, members = roots | other[0], other[1] + members
        groups.append((roots, members))
    return [members for _, members in groups]
