"""Mixtures and tables, as the values of the constants leave them."""

from sympy import S

from symbayes.algebra.facts import Facts
from symbayes.algebra.support import equal
from symbayes.families.base import Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture


def without_empty_parts(law: Distribution, facts: Facts) -> Distribution:
    """The law without the components and points that have no weight."""
    if not isinstance(law, Mixture | Discrete):
        return law
    kept = [
        place
        for place, weight in enumerate(law.weights)
        if not facts.attempt(lambda zero: facts.decide(zero) or None, equal(weight, S.Zero))
    ]
    weights = [law.weights[place] for place in kept]
    if isinstance(law, Discrete):
        whole = len(kept) in (0, len(law.values))
        return law if whole else Discrete([law.values[place] for place in kept], weights)
    parts = tuple(without_empty_parts(law.components[place], facts) for place in kept)
    if parts in ((), law.components):
        return law
    return type(law)(parts, weights) if parts[1:] else parts[0]
