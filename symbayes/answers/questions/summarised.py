"""A marginal law made ready for a summary: shown to be proper, and in numbers."""

from dataclasses import replace
from typing import Any

from mpmath import nstr
from sympy import Basic, Expr, S, Tuple

from symbayes.algebra.support import Interval, Points
from symbayes.answers.posterior.marginals import Marginal, marginal_of
from symbayes.answers.posterior.network import network_of
from symbayes.answers.posterior.region import MOST_DIMENSIONS, Region
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.summaries.parts import without_empty_parts
from symbayes.families.base import VALUE, Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture


def law_for(setting: Setting, target: Expr, trail: Trail) -> Marginal:
    marginal = marginal_of(setting, target)
    if not marginal.proper:
        network_of(setting, target).require_proper()
    if marginal.distribution is not None or marginal.region is not None:
        trail.follow(marginal.trail)
    return marginal


def is_of_one_kind(law: Distribution) -> bool:
    """Whether it has no point masses, or else only masses on whole numbers."""
    return all(law.support.discrete and atom.is_Integer for atom in law.atoms)


def as_table(setting: Setting, law: Distribution | None) -> Distribution | None:
    """A law of point masses alone as one list, with those merged that the values make equal."""
    if law is None or not isinstance(law.support, Points):
        return law
    points, masses = zip(*_point_masses(law), strict=True)
    if not setting.env.knows(setting.namer.spelt_out(Tuple(*points))):
        return Discrete(points, masses)
    firsts: dict[str, Expr] = {}
    places = value_of(setting, Tuple(*points))
    merged = (firsts.setdefault(nstr(at, 25), p) for at, p in zip(places, points, strict=True))
    return Discrete([*merged], masses)


def _point_masses(law: Distribution) -> list[tuple[Expr, Expr]]:
    if isinstance(law, Mixture):
        shares = zip(law.components, law.probabilities, strict=True)
        return [(at, share * mass) for part, share in shares for at, mass in _point_masses(part)]
    if isinstance(law, Discrete):
        return [*zip(law.values, law.probabilities, strict=True)]
    return [(atom, law.density(atom)) for atom in law.atoms]


def with_mass(setting: Setting, marginal: Marginal, trail: Trail) -> Marginal:
    """The marginal without point masses that the data rule out, which would spoil its density."""
    law, facts = marginal.distribution, setting.facts.afresh()
    if not (isinstance(law, Mixture) and law.atoms):
        return marginal
    law = without_empty_parts(law, facts)
    trail.rest_on(facts.relied_on)
    return replace(marginal, distribution=law)


def numeric_law(setting: Setting, marginal: Marginal) -> Any:
    """The marginal as the numeric routines hold it, or None if they can't."""
    region, law = marginal.region, marginal.distribution
    if (
        region is None
        and law is not None
        and isinstance(law.support, Interval)
        and is_of_one_kind(law)
    ):
        if law not in setting.regions:
            setting.regions[law] = Region(law.density(VALUE), {VALUE: law.support}, setting)
        return setting.regions[law].law
    if region is None or region.dimensions > MOST_DIMENSIONS:
        return None
    return region.marginal(marginal.symbol)


def value_of(setting: Setting, expression: Basic) -> Any:
    expression = setting.namer.spelt_out(expression)
    Region(S.One, {}, setting).require_values(expression)
    return setting.env.precise(expression)
