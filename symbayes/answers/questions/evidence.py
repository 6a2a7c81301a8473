"""The marginal likelihood: the mass of the joint density, over that of the prior."""

from sympy import Expr, Mul

from symbayes.algebra.functions import Alias
from symbayes.algebra.powers import merged_powers
from symbayes.answers.posterior.cluster import cluster_of
from symbayes.answers.posterior.region import MOST_DIMENSIONS
from symbayes.answers.posterior.telling import told
from symbayes.answers.questions.moments import asked
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.factors import law_factor
from symbayes.engine.narrate import Chainer, in_order, integral_over
from symbayes.engine.steps import Purpose, Rule
from symbayes.errors import NoAnswerError
from symbayes.model.questions import Ask, Kind


def evidence(setting: Setting, trail: Trail) -> Expr:
    before, quiet = setting.without_data(), Trail()
    updated = _updated(setting)
    in_prior = [name for name in before.groups if _needs_mass(name, before, updated)]
    try:
        prior = _mass(before, in_prior, quiet)
    except NoAnswerError as error:
        raise NoAnswerError(f"There is no evidence without a proper prior. {error}") from error
    result = _mass(setting, updated, trail) / prior
    quiet.derivations = []
    trail.follow(quiet)
    result = merged_powers(result, setting.facts.afresh())
    if functions := [name for name in setting.problem.data if isinstance(name, Alias)]:
        trail.message = f"This is the density of {functions[0]}, to which the law is given."
    if not trail.estimates:
        _tell(setting, result, prior == 1, trail)
    return result


def _needs_mass(name: Expr, before: Setting, updated: list[Expr]) -> bool:
    """Whether the prior of its cluster bears on the data, and might not have mass 1."""
    group = before.groups[name]
    laws = (law for each in group for law in before.problem.laws_of(each))
    normalised = all(law.distribution.normalised for law in laws)
    return bool(before.observations_of(group)) or (name in updated and not normalised)


def _updated(setting: Setting) -> list[Expr]:
    return [name for name, group in setting.groups.items() if setting.observations_of(group)]


def _mass(setting: Setting, names: list[Expr], trail: Trail) -> Expr:
    """The integral of the joint density over the clusters of these unknowns."""
    trail.follow(setting.trail)
    constants = [o.factor for o in setting.observations if setting.facts.is_constant(o.factor)]
    result = Mul(*constants)
    for group in dict.fromkeys(setting.groups[name] for name in names):
        cluster = cluster_of(setting, group[0])
        cluster.require_mass()
        trail.follow(cluster.trail)
        result *= cluster.chain.weight
        if cluster.by_component or cluster.region.dimensions > MOST_DIMENSIONS:
            raise NoAnswerError(
                "The integral has no closed form, and too many dimensions for quadrature."
            )
        if cluster.chain.rest:
            result *= trail.estimate(*cluster.region.mass)
    return result


def _tell(setting: Setting, result: Expr, normalised: bool, trail: Trail) -> None:
    subject = Ask.of(Kind.EVIDENCE) if setting.all_data else asked(setting, Kind.EVIDENCE)
    chainer = Chainer(subject)
    groups = list(dict.fromkeys(setting.groups.values()))
    unknown = setting.unknown(groups[0][0]) if groups else None
    links = cluster_of(setting, groups[0][0]).chain.links if groups else ()
    if (
        unknown
        and normalised
        and len(setting.groups) == 1
        and not (unknown.plates or unknown.has_branches)
    ):
        (law,) = unknown.laws
        factors = [
            *(o.factor for o in setting.observations),
            law_factor(law, setting.facts.afresh()),
        ]
        chainer.add(
            Rule.AVERAGE_OVER,
            True,
            integral_over(in_order(factors), law.subject, unknown.support(setting.facts)),
            law.subject,
        )
    for link in links[-1:]:
        chainer.add(Rule.INTEGRATE_OUT, True, result, link.law.subject, using=link.law.distribution)
    trail.derivations.append(told(setting, Purpose.EVIDENCE, subject, chainer))
