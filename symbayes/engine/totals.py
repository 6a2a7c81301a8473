"""A plate of independent draws, where all that matters is their total or one extreme."""

from typing import NamedTuple

from sympy import Basic, Expr, Symbol

from symbayes.algebra.constraints import Range
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import CDFS, Alias, Phi
from symbayes.algebra.indexed import (
    Element,
    Largest,
    Mean,
    Reduction,
    Smallest,
    Total,
    substitute,
    uses,
)
from symbayes.algebra.support import Interval
from symbayes.families.base import VALUE, Distribution
from symbayes.families.continuous.normal import Normal
from symbayes.families.written import Written
from symbayes.model.problem import Law


class Statistic(NamedTuple):
    """A law for a stand-in, and what to put for each reduction that the stand-in replaces."""

    law: Law
    replacements: dict[Basic, Expr]


def statistic_of(law: Law, users: Basic, facts: Facts) -> Statistic | None:
    """The one statistic of a plated law through which alone the users depend on it."""
    if len(law.plates) != 1 or law.indices != (law.plates[0].index,) or law.variable in law.names:
        return None
    (plate,) = law.plates
    whole = [node for node in users.atoms(Reduction) if _runs_over(node, law)]
    kinds = {Total if isinstance(node, Mean) else type(node) for node in whole}
    if len(kinds) != 1 or uses(substitute(users, dict.fromkeys(whole, Symbol("#"))), law.variable):
        return None
    kind = kinds.pop()
    found = law.distribution.summed(plate) if kind is Total else _extreme(kind, law)
    if found is None or not (facts.holds(plate.size >= 1) or _allows_no_draws(found)):
        return None
    if isinstance(found, Normal) and all(isinstance(node, Mean) for node in whole):
        name = Alias(Mean(law.subject, *plate))
        found = Normal(mean=found.mean / plate.size, var=found.var / plate.size**2)
        return Statistic(Law(name, found), dict.fromkeys(whole, name))
    name = Alias(kind(law.subject, *plate))
    shares = {node: name / plate.size if isinstance(node, Mean) else name for node in whole}
    return Statistic(Law(name, found), shares)


def _allows_no_draws(total: Distribution) -> bool:
    """Whether a total of no draws, which is 0, is a member of the family too."""
    return total.support.discrete and all(c.range is not Range.POSITIVE for c in total.constraints)


def _runs_over(node: Reduction, law: Law) -> bool:
    each = Element(law.variable, node.plate.index)
    return bool(node.body == each and node.plate.ends == law.plates[0].ends)


def _extreme(kind: type, law: Law) -> Distribution | None:
    """One of n draws is at the point, and the others are all on one side of it."""
    each, (plate,) = law.distribution, law.plates
    support, alike = each.support, plate.index not in each.names
    smooth = isinstance(support, Interval) and not (support.discrete or support.periodic)
    if kind not in (Largest, Smallest) or not (alike and smooth and each.normalised) or each.atoms:
        return None
    side = each.cdf(VALUE) if kind is Largest else each.tail(VALUE)
    # Quadrature on a power of an incomplete gamma or beta function is far slower than sampling.
    if side is None or side.has(*set(CDFS) - {Phi}):
        return None
    return Written(plate.size * each.density(VALUE) * side ** (plate.size - 1), support)
