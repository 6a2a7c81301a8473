"""Claims, as they were read. Definitions stay in them by name."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sympy import Basic, Expr

from symbayes.algebra.indexed import Plate
from symbayes.families.base import Distribution
from symbayes.model.questions import Ask


class Relation(StrEnum):
    EQUAL = "="
    PROPORTIONAL = "∝"
    APPROXIMATE = "≈"
    LESS = "<"
    AT_MOST = "≤"
    GREATER = ">"
    AT_LEAST = "≥"
    DIFFERENT = "≠"

    @property
    def is_inequality(self) -> bool:
        return self not in (Relation.EQUAL, Relation.PROPORTIONAL, Relation.APPROXIMATE)


class Numeral(NamedTuple):
    """A number that was typed in a side, and so may have been rounded."""

    value: Expr
    last_digit: int
    moved: Expr
    """The whole side, with this number larger by half a unit in its last digit."""


@dataclass(frozen=True)
class Side:
    """One member of a chain. A trailing support is a factor `Indicator` of the expression."""

    expression: Expr
    line: int
    last_digit: int | None = None
    """For a lone decimal, the power of ten of its last digit: -3 for 0.415."""
    other_readings: tuple[Expr, ...] = ()
    """The same side with each other extent that an open-ended product could have."""
    place: int = field(default=0, compare=False)
    """How many sides were typed before it."""
    numerals: tuple[Numeral, ...] = field(default=(), compare=False)
    """All its numbers, if it has a decimal and asks no question."""


@dataclass(frozen=True)
class UnreadSide:
    """A member of a chain that was left out, so that its neighbours could be compared."""

    line: int
    place: int
    reason: str
    is_in_words: bool = False


@dataclass(frozen=True)
class Interpretation:
    """What had to be supposed in order to read a claim."""

    notes: tuple[str, ...] = ()
    """Each supposition, in words."""
    is_guess: bool = False
    """Whether the author may well have meant something else, so that a failure shows nothing."""
    is_last_resort: bool = False
    """Whether it is so unlikely that it counts only where it holds."""
    about: str | None = None
    """Either "prior" or "posterior", if the words that lead to the claim say which it is about."""


@dataclass(frozen=True, kw_only=True)
class Claim:
    line: int
    source: str
    plates: tuple[Plate, ...] = ()
    provided: tuple[Basic, ...] = ()
    """Trailing conditions that are no support, such as `n > 2`: the claim is for these alone."""
    interpretation: Interpretation = Interpretation()
    alternatives: tuple["Claim", ...] = ()
    """The same text as it might also be read. The claim is wrong only if these are too."""


@dataclass(frozen=True, kw_only=True)
class ChainClaim(Claim):
    """Sides joined by relations. `p | x propto ...` is a chain that starts with a density."""

    sides: tuple[Side, ...]
    relations: tuple[Relation, ...]
    unread: tuple[UnreadSide, ...] = ()
    is_exponentiated: bool = False
    """Whether its sides are exponentials, as they are made where ∝ follows a logarithm."""
    is_of_a_likelihood: bool = False
    """Whether it starts with L(θ), and not with a density of the data."""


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
    is_in_words: bool = False
