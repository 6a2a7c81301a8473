"""A marginal law made ready for a summary: shown to be proper, and in numbers."""

from typing import Any

from sympy import Basic, Expr, S

from symbayes.algebra.support import Interval, Points
from symbayes.answers.posterior.marginals import Marginal, marginal_of
from symbayes.answers.posterior.network import network_of
from symbayes.answers.posterior.region import MOST_DIMENSIONS, Region
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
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


def as_table(law: Distribution | None) -> Distribution | None:
    """A mixture of point masses alone as one list of them."""
    if isinstance(law, Mixture) and isinstance(law.support, Points):
        return Discrete(law.atoms, [*map(law.density, law.atoms)])
    return law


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
