"""The draft under which an exercise's own formulas hold best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product

from symbayes.check import Outcome
from symbayes.documents.drafts.conventions import contradicted
from symbayes.documents.drafts.proposals import Proposer
from symbayes.documents.drafts.sketch import Forms, Sketch, Writer
from symbayes.documents.drafts.stated import Stated
from symbayes.documents.drafts.survey import Survey
from symbayes.documents.judging import Context
from symbayes.documents.marking import PartMarker
from symbayes.documents.parts import Part
from symbayes.documents.settings import Model
from symbayes.documents.statements import Statement
from symbayes.errors import SymbayesError
from symbayes.families.base import Family
from symbayes.model.questions import Ask

_MOST_CONVENTIONS = 6
"""Combinations that are tried, such as a gamma's scale with a normal's precision."""
_MOST_RETRIED = 3
"""Claims that are tried under another convention, before the whole exercise is."""
_TWO_WAYS = "The exercise takes a family's arguments in two ways, and this holds in one of them."


def marked_by_draft(
    part: Part, context: Context, earlier: Sequence[Statement], last: Model | None
) -> PartMarker:
    """One author keeps one convention, so the one with the most right claims is theirs.

    An exercise that states no model may go on with the `last`.
    """
    mark = partial(_marked, part, context, earlier)
    stated = Stated(part.statements, Survey(part.statements, context.source))
    usual = Writer(stated, part.statements)
    first = _model(part, context, usual)
    conventions = [*islice(_other_conventions(usual), _MOST_CONVENTIONS)]
    writers = (Writer(stated, part.statements, forms) for forms in conventions)
    others = filter(None, (_model(part, context, writer) for writer in writers))
    if first and first.goes_against_the_words:
        first = next((each for each in others if not each.goes_against_the_words), first)
    best = mark(first or context.models.empty(part.statements, context.source))
    if last is not None and best.model.judge.unstated:
        best = max(best, mark(last), key=_score)
    rivals = [best]
    while (failed := _failed(best)) and (model := next(others, None)):
        if any(_holds(part, context, model, [statement]) for statement in failed):
            rivals.append(mark(model))
            best = max(rivals, key=_score)
    for rival in rivals:
        _doubt_a_change_of_convention(best, rival)
    return best


def _doubt_a_change_of_convention(best: PartMarker, rival: PartMarker) -> None:
    """If each draft bears out a formula that the other refutes, either formula may be the slip."""
    ours, theirs = (_held(marker) for marker in (best, rival))
    disputed = [e for e in best.entries if e.judged and (e.place in ours) != (e.place in theirs)]
    if any(entry.place in theirs for entry in disputed):
        for entry in disputed:
            entry.judged = [j._replace(verdict=j.verdict.in_doubt(_TWO_WAYS)) for j in entry.judged]


def _held(marker: PartMarker) -> set[int]:
    return {entry.place for entry in marker.entries if entry.is_right}


def _marked(part: Part, context: Context, earlier: Sequence[Statement], model: Model) -> PartMarker:
    marker = PartMarker(part, model, context, earlier)
    marker.read()
    marker.finish()
    return marker


def _model(part: Part, context: Context, writer: Writer) -> Model | None:
    def holds(sketch: Sketch, evidence: Sequence[Statement]) -> bool:
        if (model := _read(sketch, context)) is None or not evidence:
            return model is not None
        return _holds(part, context, model, evidence)

    try:
        sketch = Proposer(writer, part.words, holds).sketch()
    except SymbayesError:
        return None
    for each in _with_less(sketch):
        if model := _read(each, context):
            unfit = contradicted(writer.stated, model.problem, part.words)
            model = _read(replace(each, unstated=each.unstated | unfit), context)
            return model and model._replace(goes_against_the_words=bool(unfit))
    return None


def _holds(part: Part, context: Context, model: Model, evidence: Sequence[Statement]) -> bool:
    marker = PartMarker(part._replace(statements=[*evidence]), model, context, part.statements)
    marker.judge.explain = False
    marker.read()
    marker.finish()
    return all(entry.is_right for entry in marker.entries)


def _read(sketch: Sketch, context: Context) -> Model | None:
    unstated = frozenset(sketch.subjects[name].partition("[")[0] for name in sketch.unstated)
    unsized = sketch.unsized | sketch.with_two_sizes_in_one_letter
    model = context.models.of_text(sketch.text, unstated)
    return model and model._replace(unsized=unsized)


def _with_less(sketch: Sketch) -> Iterator[Sketch]:
    """The sketch and then, in case one line spoils it, the same without each prior in turn."""
    yield sketch
    for name, law in sketch.laws.items():
        if name not in sketch.data:
            flat = "Flat()" + "".join(law.rpartition(" for ")[1:]) * (" for " in law)
            yield replace(
                sketch, laws={**sketch.laws, name: flat}, unstated=sketch.unstated | {name}
            )


def _other_conventions(writer: Writer) -> Iterator[Forms]:
    def options(family: type[Family]) -> list[tuple[str, ...]]:
        words = [word for each in family.options.values() for word in each]
        forms = [form for form in family.readings if len(form) == len(family.readings[0])]
        return [(*forms[0], word) for word in words] or [f for f in forms if f != ("mean",)]

    families = [*writer.ambiguous]
    chosen = product(*map(options, families))
    return (dict(zip(families, forms, strict=True)) for forms in islice(chosen, 1, None))


def _outcomes(marker: PartMarker) -> list[Outcome]:
    return [judged.verdict.outcome for entry in marker.entries for judged in entry.judged]


def _score(marker: PartMarker) -> int:
    return _outcomes(marker).count(Outcome.RIGHT)


def _failed(marker: PartMarker) -> list[Statement]:
    """A few statements that were tested against the model and didn't hold, the wrong ones first."""
    failed = [entry for entry in marker.entries if entry.judged and not entry.is_right]
    failed.sort(key=lambda entry: entry.at_fault.verdict.outcome is not Outcome.WRONG)
    readings = ((entry, entry.at_fault.reading) for entry in failed)
    return [e.statement for e, read in readings if read and read.sides[0].has(Ask)][:_MOST_RETRIED]
