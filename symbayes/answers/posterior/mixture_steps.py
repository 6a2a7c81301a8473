"""The working of a mixture's update: each weight is a prior weight times an evidence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, S, Symbol, Tuple, powsimp

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import substitute, uses
from symbayes.algebra.nodes import Factors, Fraction, as_arithmetic
from symbayes.algebra.powers import merged_powers
from symbayes.algebra.tidy import length
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.posterior.telling import facts_under, told
from symbayes.engine.as_written import as_written, in_order, in_turn, written_density
from symbayes.engine.factors import widest_support
from symbayes.engine.integral_steps import MOST_TERMS_TOLD, Axis, IntegralSteps, normaliser
from symbayes.engine.integrate import Outcome
from symbayes.engine.narrate import Chainer, integral_over, support_indicator
from symbayes.engine.steps import Derivation, Note, Purpose, Rule
from symbayes.families.base import Distribution, Family
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Combination, Mixture, Shares

if TYPE_CHECKING:
    from symbayes.answers.posterior.cluster import Cluster

MOST_COMPONENTS_TOLD = 4


class Case(NamedTuple):
    """One of the prior's alternatives: its weight and law, and its evidence by name."""

    weight: Expr
    law: Distribution
    evidence: Expr
    working: Derivation


def evidence_spellings(conditioned: ConditionedProblem, labels: Sequence[object]) -> list[str]:
    """One letter for all the evidences, if one is free."""
    namer = conditioned.namer
    sets = ([f"{letter}_{label}" for label in labels] for letter in "mZLE")
    return next((each for each in sets if all(map(namer.is_free, each))), ["m"] * len(labels))


def components_of(cluster: "Cluster") -> list[Case] | None:
    """For the one unknown of a cluster, whose prior is a short mixture."""
    conditioned, (unknown, *others) = cluster.conditioned, cluster.unknowns
    prior, links = unknown.prior, cluster.chain.links
    outcome = links[0].outcome if links else None
    if others or unknown.plates or not isinstance(prior, Mixture) or isinstance(prior, Combination):
        return None
    parts = outcome.parts if outcome and cluster.observations else ()
    if not 0 < len(parts) == len(prior.components) <= MOST_COMPONENTS_TOLD:
        return None
    if not all(isinstance(law, Family) or len(law.atoms) == 1 for law in prior.components):
        return None
    facts = facts_under(conditioned, cluster.grounds.conditions)
    likelihood = [as_written(observation.factor) for observation in cluster.observations]
    # A point mass that comes first is a null hypothesis, which books number 0.
    first = 0 if len(parts) == 2 and isinstance(prior.components[0], Discrete) else 1
    spellings = evidence_spellings(conditioned, range(first, first + len(parts)))
    cases = []
    for place, (weight, law) in enumerate(zip(prior.probabilities, prior.components, strict=True)):
        chainer, x = Chainer(S.Zero), unknown.name
        steps = IntegralSteps(chainer, facts, conditioned.namer)
        if isinstance(law, Discrete):
            point = law.values[0] if law.values[0].is_Integer else Factors(law.values[0])
            at = {1 - x: Factors(1 - law.values[0])} if law.values[0].is_Number else {}
            value = in_order([substitute(factor, {**at, x: point}) for factor in likelihood])
            chainer.add(Note("the likelihood there"), True, value)
            if length(merged := powsimp(as_arithmetic(value), combine="exp")) < length(value):
                chainer.add(Rule.COLLECT, True, value := merged)
            opening = Note("Under the point mass at {0}, the evidence is", law.values[0])
        else:
            factors = [*likelihood, written_density(law, x, facts)]
            axis = Axis(x, widest_support(law, facts), law, str(place + first))
            chainer.add(Rule.WRITE_OUT, True, integral_over(in_order(factors), x, axis.support))
            value = steps.work(factors, [axis])
            opening = Note("Under the component {0}, the evidence is", law)
        if value is None or not facts.is_constant(value):
            return None
        name = conditioned.namer.unused([spellings[place]])
        working = defining(conditioned, name, chainer, opening)
        cases.append(Case(weight, law, name, working))
    return cases


def defining(
    conditioned: ConditionedProblem,
    name: Symbol,
    chainer: Chainer,
    opening: Note,
) -> Derivation:
    """The chain as the definition of a new name."""
    chainer.steps[0] = replace(chainer.steps[0], before=name)
    found = told(conditioned, Purpose.SUMMARY, name, chainer, opening=opening)
    return replace(found, names={**found.names, name: as_arithmetic(chainer.last)})


def weighted(cases: Sequence[Case]) -> list[Expr]:
    return [in_order([case.weight, case.evidence]) for case in cases]


def tell_mixture(cluster: "Cluster", subject: Expr, purpose: Purpose) -> Derivation | None:
    conditioned, law = cluster.conditioned, cluster.laws[0].distribution if cluster.laws else None
    if not isinstance(law, Mixture) or not (cases := cluster.components):
        return None
    if len(cases) != len(law.components):
        return None
    shares, names = _as_shares(conditioned, law, weighted(cases))
    because = Note(
        "By Bayes' rule each component is updated by itself, to the kernel found above, and its "
        "new weight is proportional to its prior weight times its evidence. So"
    )
    lemmas, conditions = [case.working for case in cases], cluster.grounds.conditions
    found = told(conditioned, purpose, subject, Chainer(subject), shares, conditions, lemmas=lemmas)
    return replace(found, because=because, names={**found.names, **names})


class Weighed(NamedTuple):
    law: Mixture
    because: Note
    names: dict[Symbol, Expr]


def tell_terms(
    conditioned: ConditionedProblem, chainer: Chainer, outcome: Outcome, law: Mixture, facts: Facts
) -> Weighed | None:
    """A kernel that is a sum of kernels, as a censored count or a bound in two places gives."""
    kernels = [part.kernel for part in outcome.parts if part.kernel]
    plain = outcome.kernel and not isinstance(law, Combination)
    if not (plain and 1 < len(kernels) == len(law.components) <= MOST_TERMS_TOLD):
        return None
    if not all(map(facts.is_constant, law.weights)):
        return None
    weights = [merged_powers(kernel.weight, facts) for kernel in kernels]
    cuts = [
        support_indicator(k, part.factors) for k, part in zip(kernels, outcome.parts, strict=True)
    ]
    terms = [w * k.expression * cut for w, k, cut in zip(weights, kernels, cuts, strict=True)]
    chainer.add(Note("take it term by term"), False, in_turn(terms))
    masses = [
        in_order([w, normaliser(part, facts)])
        for w, part in zip(weights, outcome.parts, strict=True)
    ]
    because = Note(
        "Each term is a multiple of a standard density, and its weight is proportional to its "
        "integral. So"
    )
    shares, names = _as_shares(conditioned, law, masses)
    return Weighed(shares, because, names)


def _as_shares(
    conditioned: ConditionedProblem, law: Mixture, masses: list[Expr]
) -> tuple[Mixture, dict[Symbol, Expr]]:
    """The engine's names for the weights serve for the probabilities, which are in proportion."""
    namer, shares = conditioned.namer, list(law.weights)
    are_named = all(weight in namer.formulas for weight in shares)
    if len({*shares}) < len(shares) or not are_named or uses(Tuple(*masses), *shares):
        shares = [namer.unused([f"w_{k}", f"q_{k}"]) for k in range(1, len(shares) + 1)]
    total = in_turn(masses)
    names = {share: Fraction(mass, total) for share, mass in zip(shares, masses, strict=True)}
    return Shares(law.components, shares), names
