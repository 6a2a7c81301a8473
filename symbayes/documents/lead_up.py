"""The prose that leads up to a formula, since the model was last seen to be in force.

"(b) One more trial is run" changes what the next posterior is about, though that posterior's own
sentence is plain. So it is only as sure as all the sentences back to the last right result.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence

from symbayes.algebra.indexed import uses
from symbayes.documents.entries import Entry, asks_of, is_a_posterior
from symbayes.documents.laws import laws_stated_by
from symbayes.documents.matching import parameters_of
from symbayes.documents.prose import SENTENCE_END, describes_a_prior, words_of
from symbayes.documents.sentences import FORMULA, is_an_instruction
from symbayes.documents.statements import Statement
from symbayes.model.claims import ChainClaim
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope

_LATER_PART = re.compile(
    r"^[ \t]*(?:#+ *|\*\*|\\(?:(?:sub)*section|paragraph|textbf)\*?\{)?(?:(?:Part|Question) )?"
    r"(?:\(?(?:\d*[b-h]|ii+|iv)\)|(?:[b-h]|[2-9])\.(?!\d)|\\item\b)",
    re.MULTILINE,
)
_CHANGE = re.compile(
    r"\b(?:instead|re-?do|repeat|one more|(?:an)?other (?:prior|\w+ is|sample|observation|trial)"
    r"|additional|extra|further \w+s|(?:new|different|second) (?:prior|data|sample|study))\b"
)
_REACH = 3000
"""Characters that are read before a formula: about the working of one part."""


class LeadUp:
    def __init__(
        self, entries: Sequence[Entry], statements: Sequence[Statement], text: str
    ) -> None:
        self.entries, self.text = entries, text
        self._formulas = sorted({statement.formula.whole for statement in statements})
        first = next((e.statement.at for e in entries if e.judged), len(text))
        last = entries[-1].statement.at if entries else first
        self._parts = [found.start() for found in _LATER_PART.finditer(text, first, last)]

    def is_plain(self, entry: Entry, problem: Problem, is_result: bool, is_drafted: bool) -> bool:
        """With a given model, working is held only to the prose of a later part.

        Between the lines of one derivation, words only comment.
        """
        part = self._part_of(entry)
        earlier = [
            e for e in self.entries if e.place < entry.place and e.statement.at > (part or -1)
        ]
        on_the_data = [e for e in earlier if _rests_on_the_data(e, problem)]
        while on_the_data and _is_working(on_the_data[-1]):
            if (entry := on_the_data.pop()).is_right:
                return True
            is_result = False
        if part is None and not (is_result or is_drafted):
            return True
        anchors = (e for e in (on_the_data if part else earlier) if e.is_right)
        start = max((e.statement.formula.whole[1] for e in anchors), default=part)
        return start is None or all(map(is_an_instruction, self._sentences(start, entry)))

    def announces_a_change(self, entry: Entry) -> bool:
        """Whether its part opens with words such as "redo this with a flat prior"."""
        start = self._part_of(entry)
        sentences = [] if start is None else self._sentences(start, entry)
        return any(_CHANGE.search(each) or describes_a_prior(each) for each in sentences[:2])

    def follows_another_prior(self, entry: Entry, problem: Problem) -> bool:
        """Whether an unknown has got another law since the first model had its posterior."""
        earlier = [e for e in self.entries if e.place < entry.place]
        done = [e.place for e in earlier if e.is_right and is_a_posterior(e.judged[0], problem)]
        since = (
            e for e in earlier if done and e.place > done[-1] and not (e.is_right or e.is_implied)
        )
        laws = (law for each in since for law in laws_stated_by(each.statement))
        names = {name.name for name in parameters_of(problem)}
        return any(law.family and not law.given and law.variable.name in names for law in laws)

    def _part_of(self, entry: Entry) -> int | None:
        place = bisect_right(self._parts, entry.statement.at)
        return self._parts[place - 1] if place else None

    def _sentences(self, start: int, entry: Entry) -> list[str]:
        """Those that end before its own."""
        end, pieces = entry.statement.formula.whole[0], []
        at = start = max(start, end - _REACH)
        for first, last in self._formulas[bisect_right(self._formulas, (start, 0)) :]:
            if first >= end:
                break
            pieces += [words_of(self.text[at:first]), FORMULA]
            at = last
        words = " ".join([*pieces, words_of(self.text[at:end]), FORMULA])
        return [" ".join(each.split()) for each in SENTENCE_END.split(words)[:-1] if each.strip()]


def _rests_on_the_data(entry: Entry, problem: Problem) -> bool:
    """Whether it writes out a likelihood or something given the data. Bayes' rule doesn't."""
    return any(
        ask.scope is not Scope.PRIOR or uses(ask, *problem.data)
        for judged in entry.judged
        if judged.reading
        and (judged.reading.steps[-1].links[0].law or not judged.reading.sides[-1].has(Ask))
        for ask in asks_of(judged)[:1]
    )


def _is_working(entry: Entry) -> bool:
    """Whether it is a density or a likelihood that is written out, and no named result."""
    claim, asks = entry.judged[0].verdict.claim, asks_of(entry.judged[0])
    return isinstance(claim, ChainClaim) and any(
        a.kind in (Kind.DENSITY, Kind.LIKELIHOOD) for a in asks[:1]
    )
