"""Variances that keep their digits in floats, or else say that they have lost them."""

import sympy as sp
from sympy import Add, Expr, S

from symbayes.algebra.functions import When
from symbayes.algebra.matrices import is_matrix
from symbayes.export.calls import Scatter, call
from symbayes.export.tasks.requirements import Requirement
from symbayes.families.base import Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Combination, Mixture


def centred_variance(law: Distribution) -> Expr | None:
    """The variance, where a formula is known that doesn't subtract the square of the mean."""
    if isinstance(law, Discrete):
        return Scatter(law.probabilities, law.values, (0,) * len(law.values))
    if not isinstance(law, Mixture):
        return law.variance
    centre, spreads = law.mean, {id(part): centred_variance(part) for part in law.components}
    if centre is None or None in spreads.values():
        return None
    if isinstance(law, Combination) or is_matrix(centre) or centre.has(When, S.Infinity, S.NaN):
        return law.average(lambda part: spreads[id(part)] + (part.mean - centre) ** 2)
    means = tuple(part.mean for part in law.components)
    return Scatter(law.probabilities, means, tuple(spreads[id(part)] for part in law.components))


def keeps_digits(difference: Expr) -> list[Requirement]:
    """That a variance, written as a difference, is not lost in rounding."""
    terms = Add.make_args(difference)
    if is_matrix(difference) or len({term.could_extract_minus_sign() for term in terms}) < 2:
        return []
    size = Add(*(call("abs", term) for term in terms))
    lost = sp.Lt(call("abs", difference), size / 10**6, evaluate=False)
    message = "the variance is too small beside the mean to compute in floats"
    return [Requirement((sp.Not(lost, evaluate=False),), message)]
