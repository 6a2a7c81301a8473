"""Checking claims from Python, and an assertion for users' own test suites."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from inspect import signature
from math import floor, log10
from typing import Any

import sympy as sp

from symbayes import check as checking
from symbayes import notation
from symbayes.algebra.exchange import from_user
from symbayes.api.asking import Asker
from symbayes.api.distributions import Distribution
from symbayes.api.shown import Shown
from symbayes.errors import ModelError
from symbayes.families.base import Family
from symbayes.model.claims import ChainClaim, Claim, LawClaim, Relation, Side
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind
from symbayes.numerics.points import model_points
from symbayes.render.compose.verdicts import report_document, verdict_document
from symbayes.render.document import Document

TRIALS = 6
FLOAT_DIGITS = 9
"""What a user's floating-point code returns is compared to this many digits."""


class Verdict(Shown):
    """True only if the claim is right. `outcome` is "right", "wrong" or "undecided"."""

    def __init__(self, verdict: checking.Verdict, problem: Problem) -> None:
        self._verdict, self._problem = verdict, problem
        self.outcome, self.message = verdict.outcome.value, verdict.message
        self.line, self.step, self.counterexample = (
            verdict.line,
            verdict.step,
            verdict.counterexample,
        )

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


def trials_of(asker: Asker, subject: Ask, update: Callable[..., Any]) -> Iterator[Verdict]:
    """A verdict on what the function returns, for each of several sets of constants and data."""
    import numpy as np

    problem = asker.problem
    arguments = {
        name: asker.incoming(name.removesuffix("_")) for name in signature(update).parameters
    }
    if strangers := [name for name, symbol in arguments.items() if symbol not in problem.names]:
        raise ModelError(
            f"The model has no name {strangers[0]!r}.",
            "Name the function's arguments as the model does.",
        )
    answer = asker.answer(subject)
    sizes = {size for name in arguments.values() for size in problem.shapes.get(name, ())}
    kept = {k: v for k, v in problem.values.items() if k not in {*arguments.values(), *sizes}}
    for point in model_points(problem, kept, TRIALS, also=answer.formula_conditions):
        values = {name: value for name, value in point.items() if name not in problem.unknowns}
        floats = {
            name: np.array(values[symbol], dtype=float)[()] for name, symbol in arguments.items()
        }
        law = _member(update(**floats), answer.distribution)
        digits = tuple((k, _last_digit(v)) for k, v in law.given.items() if v.is_Number)
        claim = LawClaim(
            line=1, source=repr(law), subject=subject, distribution=law, last_digits=digits
        )
        verdict = judged(replace(problem, values=values), claim)
        passed = ", ".join(f"{name}={value.tolist()}" for name, value in floats.items())
        verdict.message += f" The function was given {passed}."
        yield verdict


def _member(result: Any, like: Any) -> Family:
    """A distribution, or the parameters of the true one's family, by keyword or in its order."""
    if isinstance(result, Distribution) and isinstance(result._law, Family):
        return result._law
    if not isinstance(like, Family):
        raise ModelError("Only an update within a named family can be tried as a function.")
    keywords = result if isinstance(result, Mapping) else dict(zip(like.given, result, strict=True))
    return type(like)(**{key: from_user(value) for key, value in keywords.items()}, **like.chosen)


def _last_digit(number: sp.Expr) -> int:
    return floor(log10(abs(number) or 1)) - FLOAT_DIGITS
