"""Which of a document's formulas are the student's answers, and so earn or lose marks."""

import re
from collections.abc import Iterator

from symbayes.check import Verdict
from symbayes.check.readings import Reading
from symbayes.documents.entries import Entry, asks_of, is_a_posterior
from symbayes.documents.laws import letters_in
from symbayes.documents.marking import PartMarker
from symbayes.documents.parts import is_in_a_question
from symbayes.documents.prose import families_named_in, words_of
from symbayes.documents.settings import Judged
from symbayes.model.claims import ChainClaim, Relation
from symbayes.model.conformity import families_in
from symbayes.model.questions import Kind

_CONCLUSION = 200
"""Characters after a kernel in which its author says what it is the kernel of."""
_ARGUMENTS = re.compile(r"\b(?:shape|rate|scale|parameters?|with)\b[^.]{0,20}\$")


def answers_of(marker: PartMarker) -> Iterator[tuple[Verdict, Reading | None]]:
    """Those about the exercise's own model."""
    entries = [entry for entry in marker.entries if entry.judged]
    for entry in (entry for entry in entries if _is_offered(entry, marker)):
        for judged in (j for j in entry.judged if j.setting.judge is marker.model.judge):
            is_struck_out = any("struck out" in note for note in judged.verdict.notes)
            if not (is_struck_out or _has_an_unread_conclusion(entry, judged, marker)):
                yield judged.verdict, judged.reading


def _is_offered(entry: Entry, marker: PartMarker) -> bool:
    """Not if it is only asked, is about another case, or has letters that are never defined."""
    statement = entry.statement
    letters = (letter.name for letter in letters_in(statement.sides[-1]))
    return not (
        statement.prose.is_asked
        or is_in_a_question(marker.judge.source.text, statement.at)
        or statement.prose.sentence.may_change_the_model
        or not marker.judge.author.placeholders.isdisjoint(letters)
    )


def _has_an_unread_conclusion(entry: Entry, judged: Judged, marker: PartMarker) -> bool:
    """A kernel is only working where words go on to name another family, or its arguments."""
    claim, asks = judged.verdict.claim, asks_of(judged)
    is_a_kernel = isinstance(claim, ChainClaim) and Relation.PROPORTIONAL in claim.relations
    if not (is_a_kernel and entry.is_right and is_a_posterior(judged, marker.problem)):
        return False
    end = entry.statement.formula.whole[1]
    sequel = marker.judge.source.text[end : end + _CONCLUSION]
    truth = marker.judge.tester.truths.general(asks[0].asking(Kind.LAW, *asks[0].operands))
    law = truth.distribution if truth else None
    own = {type(family) for family in families_in(law)} if law else set()
    named = {*families_named_in(words_of(re.sub(r"\$[^$]*\$", "", sequel)))}
    return bool(own) and (
        bool(named and named.isdisjoint(own)) or _ARGUMENTS.search(sequel) is not None
    )
