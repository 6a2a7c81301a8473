"""Choosing a Gibbs sampler for unknowns that elimination and quadrature can't finish."""

from collections.abc import Sequence
from itertools import takewhile
from math import prod

from sympy import Expr, Mul, Symbol, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import uses
from symbayes.algebra.support import REALS, PositiveDefinite, Vectors
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.posterior.cluster import Cluster
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.answers.sampling.chains.annealing import summed_out
from symbayes.answers.sampling.chains.block import Block
from symbayes.answers.sampling.chains.conditionals import continuous_coordinates, steps_for
from symbayes.answers.sampling.chains.gibbs import Gibbs
from symbayes.answers.sampling.chains.starts import Start
from symbayes.answers.sampling.chains.steps import Step, Together
from symbayes.answers.sampling.direct.ancestral import variable_drawer
from symbayes.answers.sampling.direct.laws import direct_drawer
from symbayes.engine.eliminate import Unknown
from symbayes.engine.factors import law_factor
from symbayes.model.problem import Law
from symbayes.numerics.floats.shapes import peaked_sums

_MOST_ANNEALED = 30
"""Each coordinate takes a slice step of its own on the whole density."""


def gibbs_for(cluster: Cluster, compiler: BatchCompiler) -> Gibbs:
    """The eliminated unknowns are left out of the chains where that is cheap.

    Otherwise the locations among them, which tend to be strongly correlated, are drawn together.
    """
    if collapsed := _collapsed(cluster, compiler):
        return collapsed
    laws = list(takewhile(_is_location, (link.law for link in cluster.chain.links)))[::-1]
    quick = all(direct_drawer(law.distribution, compiler.over(law.plates)) for law in laws)
    return full_gibbs(
        cluster.conditioned, cluster.names, compiler, laws if quick and len(laws) > 1 else ()
    )


def _is_location(law: Law) -> bool:
    return law.distribution.support == REALS or isinstance(law.distribution.support, Vectors)


def full_gibbs(
    conditioned: ConditionedProblem,
    names: Sequence[Symbol],
    compiler: BatchCompiler,
    together: Sequence[Law] = (),
) -> Gibbs:
    """Each unknown from its full conditional, except those that `together` gives a joint law."""
    unknowns, facts = [*map(conditioned.unknown, names)], conditioned.facts.afresh()
    evidence = [observation.factor for observation in conditioned.observations_of(names)]
    priors = [law_factor(law, facts) for unknown in unknowns for law in unknown.laws]
    starts = [Start(unknown, facts, compiler, from_prior=True) for unknown in unknowns]
    drawers = {law.variable: variable_drawer([law], compiler) for law in together}
    steps = steps_for(unknowns, evidence, facts, compiler, skipped=drawers)
    steps = [Together(drawers), *steps] if drawers else steps
    joint = Mul(*evidence, *priors)
    return Gibbs(
        starts, steps, compiler.logs(joint), *_labels_annealed(joint, unknowns, facts, compiler)
    )


def _labels_annealed(
    joint: Expr, unknowns: Sequence[Unknown], facts: Facts, compiler: BatchCompiler
) -> tuple[Step | None, list[Symbol]]:
    """Given its labels a mixture has one mode, so the others show only without them."""
    labels, coordinates = [], {}
    for unknown in unknowns:
        if found := continuous_coordinates(unknown, facts, compiler):
            coordinates[unknown.name] = found
        elif (summed := summed_out(joint, unknown, compiler)) is not None:
            joint = summed
            labels.append(unknown.name)
    mixed = Tuple(*peaked_sums(joint, [*coordinates])) if labels else Tuple()
    coordinates = {name: each for name, each in coordinates.items() if uses(mixed, name)}
    if not 0 < sum(prod(each.shape) for each in coordinates.values()) <= _MOST_ANNEALED:
        return None, []
    return Block(coordinates, joint, compiler).annealing, labels


def _collapsed(cluster: Cluster, compiler: BatchCompiler) -> Gibbs | None:
    """Slice steps on what elimination leaves, if that is only continuous scalars and vectors.

    An indexed unknown or a matrix is cheaper given the others, since it then moves all at once.
    """
    facts, coordinates, starts = cluster.conditioned.facts.afresh(), {}, []
    for name, unknown in cluster.chain.rest.items():
        found = continuous_coordinates(unknown, facts, compiler)
        if not found or unknown.plates or isinstance(unknown.prior.support, PositiveDefinite):
            return None
        coordinates[name] = found
        orphan = all(law.names.isdisjoint(cluster.names) for law in unknown.laws)
        starts.append(Start(unknown, facts, compiler, from_prior=orphan))
    kernel = cluster.region.kernel * cluster.region.indicator
    return Gibbs(starts, [Block(coordinates, kernel, compiler)], compiler.logs(kernel))
