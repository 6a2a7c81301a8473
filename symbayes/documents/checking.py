"""A whole document: its exercises, each against the model that it is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from symbayes.check import Draft, Marker, Outcome, Report
from symbayes.documents import triage
from symbayes.documents.choosing import marked_by_draft
from symbayes.documents.consequences import settle_wrong_claims
from symbayes.documents.credit import answers_of
from symbayes.documents.displays import by_display
from symbayes.documents.entries import passed
from symbayes.documents.evidence import ask_for_evidence
from symbayes.documents.judging import Context
from symbayes.documents.laws import laws_stated_by, without_error_terms
from symbayes.documents.marking import PartMarker
from symbayes.documents.matching import Author
from symbayes.documents.parts import Part, parts_of
from symbayes.documents.prose import families_named_in
from symbayes.documents.settings import Model, Models
from symbayes.documents.shorthands import with_usual_indices, without_shorthands
from symbayes.documents.sources import Document, document_of
from symbayes.documents.statements import Statement, statements_in
from symbayes.families.joint import NormalCompound
from symbayes.model.conformity import families_in
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask
from symbayes.notation.formulas.vocabulary import Vocabulary
from symbayes.notation.latex import Lookup


@dataclass(frozen=True)
class DocumentReport(Report):
    document: Document = field(kw_only=True)


class DocumentChecker:
    """Checks any number of documents. What it works out for one serves all the others."""

    def __init__(self, marker: Marker | None = None, explain: bool = True) -> None:
        self.marker, self.models = marker, Models(explain)

    def check(self, text: str, kind: str, reveal: bool = True) -> DocumentReport:
        """`kind` is one of the values of `KINDS`."""
        document, marker = document_of(text, kind), self.marker
        problem = marker.exercise if marker else Problem(())
        lookup = Author().teach(Lookup(Vocabulary.of(problem)))
        statements = without_error_terms(without_shorthands(statements_in(document, lookup)))
        parts = parts_of(document, statements if marker else with_usual_indices(statements))
        context = Context(document.source, self.models, reveal)
        markers = _against(marker, parts, context) if marker else _by_drafts(parts, context)
        for model, group in groupby(markers, key=lambda each: each.model):
            ask_for_evidence([e for each in group for e in each.entries], None if marker else model)
        for each in markers:
            settle_wrong_claims(each.entries, is_drafted=marker is None)
        entries = [e for each in markers for e in each.entries if e.judged or not e.is_implied]
        answers = (answer for each in markers for answer in answers_of(each))
        return DocumentReport(
            problem,
            tuple(
                verdict
                for entry in entries
                for judged in entry.judged
                for verdict in by_display(entry.statement, judged, document.source)
            ),
            marker.marks(answers, prose=True) if marker else (),
            tuple(passed(e.statement, e.passed_over) for e in entries if e.passed_over),
            tuple(_drafts(markers)),
            document.cells,
            document=document,
        )


def _against(marker: Marker, parts: Sequence[Part], context: Context) -> list[PartMarker]:
    markers, model = list[PartMarker](), Model((), marker.exercise, marker.judge)
    for part in parts:
        markers.append(PartMarker(part, model, context, _lent(markers[-1]) if markers else ()))
        markers[-1].read()
    closeness = [_closeness(each) for each in markers]
    for each, own in zip(markers, closeness, strict=True):
        if own < max(closeness) and _is_about_another(each, own):
            for entry in each.entries:
                entry.judged, entry.passed_over = [], triage.OTHER_EXERCISE
        each.finish()
    return markers


def _by_drafts(parts: Sequence[Part], context: Context) -> list[PartMarker]:
    markers: list[PartMarker] = []
    for part in parts:
        earlier, last = (_lent(markers[-1]), markers[-1].model) if markers else ((), None)
        markers.append(marked_by_draft(part, context, earlier, last))
    return markers


def _drafts(markers: Sequence[PartMarker]) -> Iterator[Draft]:
    """Exercises in a row that share a model have one draft."""
    for text, group in groupby(markers, key=lambda marker: marker.model.text):
        lines = [line for marker in group for line in marker.part.lines]
        yield from [Draft(text, (lines[0], lines[-1]))] if text else []


def _lent(marker: PartMarker) -> list[Statement]:
    """The statements whose definitions a later exercise may still use."""
    last = marker.judge.definitions.in_force(len(marker.statements))
    return [marker.statements[place] for place in sorted({each.place for each in last})]


def _closeness(marker: PartMarker) -> int:
    """2 if it gives a right result in the model's own letters, 1 if in others, and else 0."""
    is_shown = any(
        j.verdict.outcome is Outcome.RIGHT and j.verdict.matched not in ("prior", "model")
        and isinstance(j.reading.sides[0], Ask) and not j.reading.sides[-1].has(Ask)
        for entry in marker.entries
        for j in entry.judged
        if j.reading
    )  # fmt: skip
    return is_shown * (1 + (not marker.judge.author.renamed))


def _is_about_another(marker: PartMarker, closeness: int) -> bool:
    """Whether anything but its wrong verdicts shows that an exercise has another model."""
    own = {type(f) for law in marker.problem.laws for f in families_in(law.distribution)}
    stated = [
        law.family
        for s in marker.part.statements
        for law in laws_stated_by(s)
        if not s.prose.derives
    ]
    named = {*families_named_in(marker.part.words), *filter(None, stated)}
    named = {family for family in named if not issubclass(family, NormalCompound)}
    verdicts = [j for entry in marker.entries for j in entry.judged]
    is_unread = sum(j.reading is None for j in verdicts) * 2 > len(verdicts)
    has_changes = bool(
        marker.assumed.changes.laws or marker.assumed.changes.values or marker.judge.author.renamed
    )
    return bool(closeness or has_changes or is_unread or named - own)
