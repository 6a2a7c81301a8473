"""What has become of each statement of an exercise."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sympy import Basic, Tuple

from symbayes.algebra.indexed import uses
from symbayes.check import Outcome, PassedOver
from symbayes.check.readings import Reading
from symbayes.documents.settings import (
    Changes,
    Judged,
)
from symbayes.documents.statements import Statement
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Scope, asks_in


@dataclass
class Entry:
    """What has become of one statement."""

    statement: Statement
    place: int
    judged: list[Judged] = field(default_factory=list)
    passed_over: str | None = None
    changes: Changes = field(default_factory=Changes)
    """Those that were in force at it."""
    provided: tuple[Basic, ...] = ()
    is_implied: bool = False
    is_final: bool = False
    """Whether it is about one setting only, and not to be tried in others."""

    @property
    def at_fault(self) -> Judged:
        """Its first claim that is not right, or else its first."""
        return min(self.judged, key=lambda judged: judged.verdict.outcome is Outcome.RIGHT)

    @property
    def is_right(self) -> bool:
        return bool(self.judged) and all(j.verdict.outcome is Outcome.RIGHT for j in self.judged)


def passed(statement: Statement, reason: str) -> PassedOver:
    return PassedOver(statement.line, statement.text, reason, statement.at)


def are_right(found: Sequence[Judged]) -> bool:
    return all(judged.verdict.outcome is Outcome.RIGHT for judged in found)


def asks_of(judged: Judged) -> list[Ask]:
    return asks_in(Tuple(*judged.reading.sides)) if judged.reading else []


def is_written_out(reading: Reading) -> bool:
    """Whether it ends in a family or a formula, and not in other densities."""
    return bool(reading.steps[-1].links[0].law) or not reading.sides[-1].has(Ask)


def is_a_posterior(judged: Judged, problem: Problem) -> bool:
    """Whether it writes out something that is given the data. Bayes' rule doesn't."""
    if judged.reading is None or not (asks := asks_in(judged.reading.sides[0])):
        return False
    is_given = asks[0].scope is not Scope.PRIOR or uses(asks[0].args[2], *problem.data)
    return is_written_out(judged.reading) and is_given and not asks[0].kind.form.of_model
