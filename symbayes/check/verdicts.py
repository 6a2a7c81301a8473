"""What a check finds: verdicts on claims, and marks for an exercise's questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from sympy import Symbol

from symbayes.answers.answer import Answer
from symbayes.families.base import Family
from symbayes.model.claims import Claim
from symbayes.model.problem import Find, Problem, Value


class Outcome(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNDECIDED = "undecided"


class Grade(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNDECIDED = "undecided"
    UNANSWERED = "unanswered"


@dataclass(frozen=True)
class Slip:
    """A mistake that explains a claim: with it undone, the claim holds."""

    name: str
    hint: str


@dataclass(frozen=True)
class Counterexample:
    """Allowed values, and both sides there: numbers, lists of them, or None if kept back.

    With `moved`, each side is the factor by which it changes as those values replace the first.
    """

    values: Mapping[Symbol, Value]
    left: Any = None
    right: Any = None
    moved: Mapping[Symbol, Value] = field(default_factory=dict)
    families: tuple[Family, ...] = ()
    """The true law and the claimed one at these values, if both are named."""


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    """What was read."""
    outcome: Outcome
    reason: str
    line: int
    """The line of the failing link, if there is one, or else the claim's first line."""
    step: int | None = None
    """In a chain, the link at fault, counted from 1."""
    proved: bool = False
    counterexample: Counterexample | None = None
    slip: Slip | None = None
    matched: str | None = None
    """What a statement with no bar was taken to be about: prior, posterior or model."""
    definitions: Mapping[Symbol, int] = field(default_factory=dict)
    """The definitions that the claim uses, each with its line."""
    answer: Answer | None = None
    """The right answer to what a wrong claim is about, unless it is kept back."""

    @property
    def message(self) -> str:
        """The whole verdict in plain words."""
        return f"{self.reason} {self.slip.hint}" if self.slip else self.reason


@dataclass(frozen=True)
class Mark:
    find: Find
    grade: Grade
    line: int | None = None
    """Where the answer that was marked stands."""


@dataclass(frozen=True)
class Report:
    problem: Problem
    verdicts: tuple[Verdict, ...]
    marks: tuple[Mark, ...] = ()

    @property
    def outcome(self) -> Outcome:
        """Right only if there are claims, and all are right."""
        found = {verdict.outcome for verdict in self.verdicts}
        if Outcome.WRONG in found or any(mark.grade is Grade.WRONG for mark in self.marks):
            return Outcome.WRONG
        return Outcome.RIGHT if found == {Outcome.RIGHT} else Outcome.UNDECIDED

    @property
    def first_wrong_line(self) -> int | None:
        return min((v.line for v in self.verdicts if v.outcome is Outcome.WRONG), default=None)
