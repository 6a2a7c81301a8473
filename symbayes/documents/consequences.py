"""The wrong claims of an exercise, taken together: which carry an earlier slip on, and which stand.

A mistake is told once. And two claims that agree with each other were both read as they were
meant, if one of them was.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sympy import Expr

from symbayes.algebra.matrices import name_of
from symbayes.check import Outcome
from symbayes.check.links import Link
from symbayes.check.readings import Step
from symbayes.documents.entries import Entry
from symbayes.documents.settings import Judged
from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.model.claims import Relation
from symbayes.model.questions import Ask, Kind

_FAR = "It fails as it was read, but no small slip explains that, so it may have been misread."
_MOST_EARLIER = 3
"""Wrong claims that each is compared with, so that the work grows only as their number does."""
_SUMMARIES = {Kind.MEAN: "mean", Kind.VARIANCE: "variance", Kind.MODE: "mode"}


def settle_wrong_claims(entries: Sequence[Entry], is_drafted: bool) -> None:
    """A claim stays wrong only if it, or another with the same mistake, is surely so."""
    places = [
        (entry, k)
        for entry in entries
        for k, judged in enumerate(entry.judged)
        if judged.verdict.outcome is Outcome.WRONG
    ]
    wrong, first = [entry.judged[k] for entry, k in places], list[int]()
    for number in range(len(wrong)):
        earlier = range(number - 1, max(number - _MOST_EARLIER, 0) - 1, -1)
        causes = (first[k] for k in earlier if _is_shown(_follows, wrong[number], wrong[k]))
        first.append(next(causes, number))
    sure: set[int] = set()
    # The last claims with a mistake are the plainest, and so the quickest to be sure of.
    for (entry, k), mistake in zip(reversed(places), reversed(first), strict=True):
        verdict, _, setting = entry.judged[k]
        may_differ = is_drafted or not entry.statement.prose.sentence.is_plain
        if mistake not in sure and _is_shown(setting.judge.is_surely_wrong, verdict, may_differ):
            sure.add(mistake)
    for number, (entry, k) in enumerate(places):
        verdict, mistake = wrong[number].verdict, first[number]
        if mistake not in sure:
            verdict = verdict.in_doubt(f"{_FAR} {verdict.reason}")
        elif mistake != number:
            verdict = replace(verdict, follows_from=wrong[mistake].verdict.line, slip=None)
        entry.judged[k] = wrong[number]._replace(verdict=verdict)


def _is_shown(test: Callable[..., bool], *claims: object) -> bool:
    """These tests try formulas that nobody wrote. A fault in one must not cost the document."""
    try:
        return test(*claims)
    except (SymbayesError, NoAnswerError):
        return False
    except Exception:
        if os.environ.get("SYMBAYES_DEBUG"):
            raise
        return False


def _follows(judged: Judged, before: Judged) -> bool:
    verdict, reading, setting = judged
    if reading is None or verdict.step not in (None, 1) or before.setting is not setting:
        return False
    step, question = reading.steps[0], reading.sides[0]
    for left in _in_place_of(question, before) if isinstance(question, Ask) else ():
        links = tuple(_from(left, link) for link in step.links)
        if setting.judge.outcome(replace(step, links=links)) is Outcome.RIGHT:
            return True
    return False


def _from(left: Expr, link: Link) -> Link:
    return replace(link, left=left, law=None, rounded=())


def _in_place_of(question: Ask, before: Judged) -> Iterator[Expr]:
    """What the earlier claim, had it been right, would have made of the question."""
    if before.reading is None or not isinstance(subject := before.reading.sides[0], Ask):
        return
    last: Step = before.reading.steps[-1]
    about, among = ({*map(name_of, ask.operands)} for ask in (question, subject))
    if (
        question.kind is subject.kind
        and about <= among
        and last.relation is not Relation.APPROXIMATE
    ):
        yield from (link.right for link in last.links if not link.right.has(Ask))
    elif (
        question.kind in _SUMMARIES and question.operands == subject.operands and last.links[0].law
    ):
        yield from filter(None, [getattr(last.links[0].law, _SUMMARIES[question.kind])])
