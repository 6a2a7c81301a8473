"""What a parameter must satisfy for its family to make sense."""

from dataclasses import dataclass
from enum import Enum

from sympy import Basic, Expr, Ge, Gt, Le

from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.quick import compared


class Range(Enum):
    """Each value completes the sentence "it must be ...". A vector's entries must each be so."""

    POSITIVE = "positive"
    NONNEGATIVE = "zero or more"
    PROBABILITY = "between 0 and 1"
    COUNT = "a whole number, zero or more"
    INTEGER = "a whole number"
    SIMPLEX = "probabilities that sum to 1"
    POSITIVE_DEFINITE = "symmetric and positive definite"


@dataclass(frozen=True)
class Constraint:
    """`expression` must lie in `range`. `role` names it for messages, as in "the variance"."""

    expression: Expr
    range: Range
    role: str

    @property
    def inequalities(self) -> list[Basic]:
        """The part of the constraint that bounds a scalar."""
        value = self.expression
        if is_matrix(value) or self.range is Range.INTEGER:
            return []
        if self.range is Range.POSITIVE:
            return [compared(Gt, value, 0)]
        at_most = [compared(Le, value, 1)] if self.range is Range.PROBABILITY else []
        return [compared(Ge, value, 0), *at_most]


def positive(**parameters: Expr) -> list[Constraint]:
    return within(Range.POSITIVE, **parameters)


def within(allowed: Range, **parameters: Expr) -> list[Constraint]:
    return [
        Constraint(value, allowed, "the " + role.replace("_", " "))
        for role, value in parameters.items()
    ]
