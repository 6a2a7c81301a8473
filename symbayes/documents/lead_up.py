"""The prose that leads up to a formula, since the model was last seen to be in force.

"(b) One more trial is run" changes what the next posterior is about, though that posterior's own
sentence is plain. So it is only as sure as all the sentences back to the last right result.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from symbayes.algebra.indexed import uses
from symbayes.documents.definitions import is_range
from symbayes.documents.entries import Entry, asks_of, is_a_posterior, is_written_out
from symbayes.documents.judging import PartJudge
from symbayes.documents.laws import StatedLaw, laws_stated_by, letters_in, subjects_of
from symbayes.documents.prose import SENTENCE_END, describes_a_prior, words_of
from symbayes.documents.sentences import FORMULA, is_an_instruction
from symbayes.documents.statements import Statement
from symbayes.model.claims import ChainClaim
from symbayes.model.problem import Problem
from symbayes.model.questions import Kind, Scope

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
_NEARBY = 600
"""Characters before a formula in which words may name its family or pose it: a paragraph."""
_MOST_EARLIER = 100
"""Statements that are looked back on, so that the work grows only as their number does."""


class LeadUp:
    def __init__(self, entries: Sequence[Entry], judge: PartJudge) -> None:
        self.entries, self.problem, self.text = entries, judge.problem, judge.source.text
        self._parameters = {name.name for name in judge.parameters}
        self._judge = judge
        self._is_drafted = judge.model.text is not None
        self._formulas = sorted({statement.formula.whole for statement in judge.statements})
        first = next((e.statement.at for e in entries if e.judged), len(self.text))
        last = entries[-1].statement.at if entries else first
        self._parts = [found.start() for found in _LATER_PART.finditer(self.text, first, last)]

    def before(self, entry: Entry) -> Sequence[Entry]:
        end = bisect_left(self.entries, entry.place, key=lambda each: each.place)
        return self.entries[max(end - _MOST_EARLIER, 0) : end]

    def words_before(self, entry: Entry, since: Entry | None = None) -> str:
        start = max((since or entry).statement.at - _NEARBY, 0)
        return words_of(self.text[start : entry.statement.at])

    def is_plain(self, entry: Entry, is_result: bool) -> bool:
        """With a given model, working is held only to the prose of a later part.

        Between the lines of one derivation, words only comment.
        """
        part = self._part_of(entry)
        earlier = [e for e in self.before(entry) if e.statement.at > (part or -1)]
        on_the_data = [e for e in earlier if _rests_on_the_data(e, self.problem)]
        while on_the_data and _is_working(on_the_data[-1]):
            if (entry := on_the_data.pop()).is_right:
                return True
            is_result = False
        if part is None and not (is_result or self._is_drafted):
            return True
        anchors = (e for e in (on_the_data if part else earlier) if e.is_right)
        start = max((e.statement.formula.whole[1] for e in anchors), default=part)
        return start is None or all(map(is_an_instruction, self._sentences(start, entry)))

    def has_narrowed_the_model(self, entry: Entry) -> bool:
        """Whether a formula such as a = b or τ → ∞, which no test heeds, has come just before."""
        return any(s.prose.sets_a_case and self._ties_constants(s) for s in self._earlier(entry))

    def has_bounded_an_unknown(self, entry: Entry) -> bool:
        """Whether a condition such as θ > x has come just before, and may be its support."""
        nearby = (s for s in self._earlier(entry) if s.has_relation and not s.chain.links)
        names = (self._judge.lookup(x.name) for s in nearby for x in letters_in(s.chain.pieces))
        return any(name in self.problem.unknowns for name in names)

    def has_asked_for_the_posterior(self, entry: Entry) -> bool:
        """Whether the posterior, and not the prior, is what the words last spoke of."""
        return re.findall("prior|posterior", self.words_before(entry))[-1:] == ["posterior"]

    def _earlier(self, entry: Entry) -> list[Statement]:
        start = max(self._part_of(entry) or 0, entry.statement.at - _NEARBY)
        earlier = self._judge.statements[max(entry.place - _MOST_EARLIER, 0) : entry.place]
        return [statement for statement in earlier if statement.at >= start]

    def _ties_constants(self, statement: Statement) -> bool:
        sides, pieces = statement.sides, statement.chain.pieces
        is_a_limit = any(piece.is_sign("->") for piece in pieces)
        is_a_tie = statement.chain.links == ["="] and all(any(letters_in(side)) for side in sides)
        names = [self._judge.lookup(letter.name) for letter in letters_in(pieces)]
        is_no_definition = self._judge.definitions.claim_in(statement) is statement
        is_of_the_model = is_no_definition and all(names) and not any(subjects_of(statement))
        return is_a_limit or (is_a_tie and is_of_the_model and not is_range(statement))

    def has_left_the_model(self, entry: Entry) -> bool:
        """Whether its part opens as "redo this with a flat prior" does, or a new prior has come."""
        start = self._part_of(entry)
        opening = [] if start is None else self._sentences(start, entry)[:2]
        is_announced = any(_CHANGE.search(each) or describes_a_prior(each) for each in opening)
        return is_announced or self._follows_another_prior(entry)

    def _follows_another_prior(self, entry: Entry) -> bool:
        """Whether an unknown has got another law since the first model had its posterior."""
        laws: list[StatedLaw] = []
        for each in reversed(self.before(entry)):
            if each.is_right and is_a_posterior(each.judged[0], self.problem):
                priors = (law for law in laws if law.family and not law.given)
                return any(law.variable.name in self._parameters for law in priors)
            laws += [] if each.is_right or each.is_implied else laws_stated_by(each.statement)
        return False

    def _part_of(self, entry: Entry) -> int | None:
        place = bisect_right(self._parts, entry.statement.at)
        return self._parts[place - 1] if place else None

    def _sentences(self, start: int, entry: Entry) -> list[str]:
        """Those that end before its own."""
        end, pieces = entry.statement.formula.whole[0], []
        at = start = max(start, end - _REACH)
        inside = slice(*(bisect_right(self._formulas, (edge, 0)) for edge in (start, end)))
        for first, last in self._formulas[inside]:
            pieces += [words_of(self.text[at:first]), FORMULA]
            at = last
        words = " ".join([*pieces, words_of(self.text[at:end]), FORMULA])
        return [" ".join(each.split()) for each in SENTENCE_END.split(words)[:-1] if each.strip()]


def _rests_on_the_data(entry: Entry, problem: Problem) -> bool:
    """Whether it writes out a likelihood or something given the data. Bayes' rule doesn't."""
    return any(
        ask.scope is not Scope.PRIOR or uses(ask, *problem.data)
        for judged in entry.judged
        if judged.reading and is_written_out(judged.reading)
        for ask in asks_of(judged)[:1]
    )


def _is_working(entry: Entry) -> bool:
    """Whether it is a density or a likelihood that is written out, and no named result."""
    claim, asks = entry.judged[0].verdict.claim, asks_of(entry.judged[0])
    return isinstance(claim, ChainClaim) and any(
        a.kind in (Kind.DENSITY, Kind.LIKELIHOOD) for a in asks[:1]
    )
