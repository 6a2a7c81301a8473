"""How much a conjugate prior weighs against the data."""

from dataclasses import replace

from sympy import Add, Expr, Float, Mul, S, Symbol

from symbayes.algebra.indexed import Element, Mean, Total, names_in, total, uses
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.support import Interval
from symbayes.algebra.tidy import has_minus_sign, is_zero, length, tidy
from symbayes.answers.answer import WeightedAverage
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.posterior.cluster import cluster_of
from symbayes.answers.questions.conjugacy import parameter_in, statistics_in, with_children_seen
from symbayes.answers.result import Result
from symbayes.answers.routines import answers
from symbayes.engine.collecting.collect import collect
from symbayes.engine.information import require_drawn
from symbayes.engine.steps import Derivation, Note, Purpose
from symbayes.engine.summaries.parts import without_empty_parts
from symbayes.errors import NoAnswerError
from symbayes.families.arrays.dirichlet import Dirichlet
from symbayes.families.base import Distribution, Family
from symbayes.families.mixture import Mixture
from symbayes.model.questions import Ask, Kind


def _counting(
    prior: Distribution, posterior: Distribution, data: tuple[Symbol, ...]
) -> tuple[Expr, Expr] | None:
    """The prior's value of the parameter that counts observations, and what the data add to it."""
    if not isinstance(posterior, Family) or not isinstance(prior, type(posterior)):
        return None
    for key in ("precision", "concentration", *posterior.readings[0]):
        before, after = getattr(prior, key, None), getattr(posterior, key, None)
        if before is None or is_matrix(before) or before.is_Piecewise:
            continue
        gain = after - before
        gain = tidy(gain) if uses(gain, *data) else gain
        if gain != 0 and not statistics_in(gain, list(data)) and not is_zero(gain):
            return before, gain
    return None


@answers(Kind.PRIOR_SAMPLE_SIZE)
def prior_sample_size(conditioned: ConditionedProblem, target: Expr) -> Result[Expr]:
    theta = parameter_in(conditioned, target)
    require_drawn(conditioned.context.problem, [theta])
    local = with_children_seen(conditioned.context, theta, censoring=False)
    cluster = cluster_of(local, theta)
    laws = [law for o in cluster.observations for law in local.problem.laws_of(o.variable)]
    link = cluster.chain.links[0] if cluster.chain.links else None
    stated, facts = cluster.unknowns[0].prior, local.facts.afresh()
    if link and isinstance(stated, Mixture) and isinstance(after := link.law.distribution, Mixture):
        # With the other weights at 0, it is its one component.
        pairs = zip(stated.components, after.components, strict=False)
        stated = without_empty_parts(stated, facts)
        own = next((new for old, new in pairs if old is stated), after)
        link = replace(link, law=replace(link.law, distribution=own))
    prior = _as_member(stated, link.law.distribution, theta, local) if link else None
    if link and isinstance(prior, Dirichlet) and isinstance(link.law.distribution, Dirichlet):
        # Each observation adds one to one of the concentrations.
        return cluster.grounds.untold().giving(prior.concentration).unchecked()
    counting = (
        link
        and prior
        and _counting(prior, link.law.distribution, tuple(each.variable for each in laws))
    )
    if not counting:
        raise NoAnswerError(
            "The prior is not conjugate, so it is worth no fixed number of observations."
        )
    size = Add(*(total(law.distribution.parameters.get("n", S.One), law.plates) for law in laws))
    opening = Note(
        "In the update, {0} observations add {1} to the prior's {2}.", size, *counting[::-1]
    )
    working = Derivation(Purpose.SUMMARY, Ask.of(Kind.PRIOR_SAMPLE_SIZE, target), opening=opening)
    found = cluster.grounds.giving(tidy(counting[0] * size / counting[1]))
    return found.resting_on(facts.relied_on).telling(working).unchecked()


def _as_member(
    prior: Distribution, posterior: Distribution, theta: Symbol, conditioned: ConditionedProblem
) -> Distribution | None:
    """The prior as a member of the posterior's family, as Uniform(0, 1) is Beta(1, 1)."""
    if isinstance(prior, type(posterior)) or not isinstance(posterior, Family):
        return prior
    if not isinstance(prior.support, Interval) or prior.support != posterior.support:
        return None
    kernel = collect([prior.density(theta)], theta, prior.support, conditioned.facts.afresh())
    match = type(posterior).recognise(kernel) if kernel else None
    return match.distribution if match else None


def weighted_average(conditioned: ConditionedProblem, target: Expr) -> WeightedAverage | None:
    """The posterior mean as a compromise between the data and the prior, where it is one."""
    if target not in conditioned.groups or len(conditioned.groups[target]) > 1:
        return None
    cluster = cluster_of(conditioned, target)
    if not cluster.chain.links or not cluster.observations or cluster.unknowns[0].plates:
        return None
    prior, posterior = cluster.unknowns[0].prior, cluster.chain.links[0].law.distribution
    data = tuple(observation.variable for observation in cluster.observations)
    counting = _counting(prior, posterior, data)
    if counting is None or posterior.mean is None or posterior.mean.has(S.Infinity, S.NaN):
        return None
    below = (
        part for part in Mul.make_args(posterior.mean) if has_minus_sign(part.as_base_exp()[1])
    )
    if any(uses(part, *data) for part in below):
        return None
    before, gain = counting
    estimate = tidy((posterior.mean * (before + gain) - before * prior.mean) / gain)
    if (
        not names_in(estimate).isdisjoint(prior.names)
        or length(estimate) > 10
        or estimate.has(Float)  # The prior's rounded numbers would not cancel.
        or not uses(estimate, *data)
        or estimate.as_coeff_Add()[0] != 0  # What is left of a prior that was given in numbers.
    ):
        return None
    for each in estimate.atoms(Total):
        is_a_mean = isinstance(each.body, Element) and estimate == each / each.plate.size
        estimate = Mean(*each.args) if is_a_mean else estimate
    return WeightedAverage(estimate, prior.mean, gain / (before + gain))
