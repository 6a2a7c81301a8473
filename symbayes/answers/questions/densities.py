"""A density or a mass at one point."""

from sympy import Expr

from symbayes.algebra.functions import Alias, Indicator
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.support import Interval, equal
from symbayes.answers.posterior.network import network_of
from symbayes.answers.questions.averages import expectation
from symbayes.answers.questions.summarised import (
    is_of_one_kind,
    law_for,
    numeric_law,
    value_of,
    with_mass,
)
from symbayes.answers.selfcheck.verify import meant
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.change import change_of
from symbayes.errors import NoAnswerError
from symbayes.numerics.density import guarded_density


def density(setting: Setting, target: Expr, point: Expr, trail: Trail) -> Expr:
    marginal = with_mass(setting, law_for(setting, target, trail), trail)
    law, facts = marginal.distribution, setting.facts.afresh()
    if law is not None and law.normalised:
        found = facts.resolve(
            guarded_density(law, point).multiplied()
            if is_matrix(point) or (law.support.discrete and is_of_one_kind(law))
            else law.density_anywhere(point),
            by_values=True,
        )
        trail.rest_on(facts.relied_on)
        return found
    if marginal.region is not None and (numeric := numeric_law(setting, marginal)) is not None:
        return trail.estimate(*numeric.pdf(value_of(setting, point)))
    if setting.facts.is_integer(target):
        return expectation(setting, Indicator(equal(target, point)), trail)[0]
    return _averaged_density(setting, target, point, trail)


def _averaged_density(setting: Setting, target: Expr, point: Expr, trail: Trail) -> Expr:
    """The mean of the density given the other unknowns."""
    network = network_of(setting, target)
    laws = network.needed_for(network.expression)[0]
    law, support = (laws[0], laws[0].distribution.support) if laws else (None, None)
    if law is not None and not law.plates and not law.distribution.atoms:
        given = law.distribution if network.expression in (law.subject, law.variable) else None
        if given is None and isinstance(support, Interval):
            change = change_of(
                law.variable, Alias(target), network.expression, support, network.facts
            )
            given = change and change.pushed(law.distribution)
        if given is not None:
            g = meant(given.density_anywhere(point), network.meanings)
            trail.follow(network.trail)
            return expectation(setting, g, trail)[0]
    raise NoAnswerError("No closed form was found for the density.")
