"""Checking claims from Python."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from symbayes import check as checking
from symbayes import notation
from symbayes.api.asking import Asker
from symbayes.api.distributions import Distribution
from symbayes.api.shown import Shown
from symbayes.model.claims import ChainClaim, Claim, LawClaim, Relation, Side
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind
from symbayes.render.compose.verdicts import report_document, verdict_document
from symbayes.render.document import Document


class Verdict(Shown):
    """True only if the claim is right. `outcome` is "right", "wrong" or "undecided"."""

    def __init__(self, verdict: checking.Verdict, problem: Problem) -> None:
        self._verdict, self._problem = verdict, problem
        self.outcome, self.message = verdict.outcome.value, verdict.message
        self.line, self.step = verdict.line, verdict.step
        self.counterexample = verdict.counterexample

    def _document(self, steps: str) -> Document:
        return verdict_document(self._verdict, self._problem)

    def __bool__(self) -> bool:
        return self.outcome == "right"

    def __repr__(self) -> str:
        return f"<{self.outcome}: {self.message}>"


class Report(Shown):
    """A verdict for each claim of a file. True only if all of them are right."""

    def __init__(self, report: checking.Report) -> None:
        self._report = report
        self.verdicts = tuple(Verdict(verdict, report.problem) for verdict in report.verdicts)
        self.outcome = report.outcome.value

    def _document(self, steps: str) -> Document:
        return report_document(self._report)

    def __bool__(self) -> bool:
        return self.outcome == "right"

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self.verdicts)

    def __len__(self) -> int:
        return len(self.verdicts)

    def __getitem__(self, place: int) -> Verdict:
        return self.verdicts[place]


def judged(problem: Problem, claim: Claim, reveal: bool = True) -> Verdict:
    return Verdict(checking.check_claim(problem, claim, reveal), problem)


def claim_about(asker: Asker, subject: Ask, claimed: Any) -> Claim:
    """Text is any claim. A distribution is the subject's law, and an expression is its kernel."""
    if isinstance(claimed, str):
        return notation.read_claim(asker.problem, claimed)
    if isinstance(claimed, Distribution):
        law = claimed._law.mapped(asker.incoming)
        return LawClaim(line=1, source=repr(claimed), subject=subject, distribution=law)
    return chain(
        subject.asking(Kind.DENSITY, *subject.operands),
        Relation.PROPORTIONAL,
        asker.incoming(claimed),
    )


def chain(question: sp.Expr, relation: Relation, claimed: sp.Expr) -> Claim:
    sides = (Side(question, 1), Side(claimed, 1))
    return ChainClaim(line=1, source=str(claimed), sides=sides, relations=(relation,))
