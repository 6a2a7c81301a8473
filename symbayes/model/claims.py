"""Claims, as they were read. Definitions stay in them by name."""

from dataclasses import dataclass
from enum import StrEnum

from sympy import Basic, Expr

from symbayes.algebra.indexed import Plate
from symbayes.families.base import Distribution
from symbayes.model.questions import Ask


class Relation(StrEnum):
    EQUAL = "="
    PROPORTIONAL = "∝"
    APPROXIMATE = "≈"


@dataclass(frozen=True)
class Side:
    """One member of a chain. A trailing support is a factor `Indicator` of the expression."""

    expression: Expr
    line: int
    last_digit: int | None = None
    """For a lone decimal, the power of ten of its last digit: -3 for 0.415."""
    other_readings: tuple[Expr, ...] = ()
    """The same side with each other extent that an open-ended product could have."""


@dataclass(frozen=True, kw_only=True)
class Claim:
    line: int
    source: str
    plates: tuple[Plate, ...] = ()
    provided: tuple[Basic, ...] = ()
    """Trailing conditions that are no support, such as `n > 2`: the claim is for these alone."""


@dataclass(frozen=True, kw_only=True)
class ChainClaim(Claim):
    """Sides joined by relations. `p | x propto ...` is a chain that starts with a density."""

    sides: tuple[Side, ...]
    relations: tuple[Relation, ...]


@dataclass(frozen=True, kw_only=True)
class LawClaim(Claim):
    """`subject ~ distribution`. A joint family's parts are in `Joint`."""

    subject: Ask
    distribution: Distribution
    last_digits: tuple[tuple[str, int], ...] = ()
    """For each keyword whose whole argument is a decimal, the power of ten of its last digit."""


@dataclass(frozen=True, kw_only=True)
class ImpossibleClaim(Claim):
    """A claim that can be read but names no distribution, such as weights that sum to 2."""

    reason: str


@dataclass(frozen=True, kw_only=True)
class UnreadClaim(Claim):
    """A claim that can't be read, or has two readings."""

    reason: str
    column: int | None = None
