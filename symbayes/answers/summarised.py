"""A marginal law made ready for a summary: shown to be proper, and in numbers."""

from typing import Any

from sympy import Basic, Expr, S

from symbayes.algebra.support import Interval
from symbayes.answers.marginals import Marginal, marginal_of
from symbayes.answers.network import network_of
from symbayes.answers.region import MOST_DIMENSIONS, Region
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.families.base import VALUE


def law_for(setting: Setting, target: Expr, trail: Trail) -> Marginal:
    marginal = marginal_of(setting, target)
    if not marginal.proper:
        network_of(setting, target).require_proper()
    if marginal.distribution is not None or marginal.region is not None:
        trail.follow(marginal.trail)
    return marginal


def numeric_law(setting: Setting, marginal: Marginal) -> Any:
    """The marginal as the numeric routines hold it, or None if they can't."""
    region, law = marginal.region, marginal.distribution
    if region is None and law is not None and isinstance(law.support, Interval) and not law.atoms:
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
