"""Verdicts as a document: each claim as it was read, with the wrong line marked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sympy import Expr

from symbayes.algebra.support import conjuncts
from symbayes.answers.answer import Answer
from symbayes.answers.solver import with_its_data
from symbayes.check.verdicts import Grade, Mark, Outcome, Report, Verdict
from symbayes.errors import NoAnswerError
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture
from symbayes.model.claims import ChainClaim, LawClaim, Side
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask
from symbayes.numerics.environment import Environment
from symbayes.render.compose.chains import SIGNS
from symbayes.render.compose.remarks import with_number_last
from symbayes.render.compose.stages import (
    best_box,
    formula_stage,
    is_readable,
    law_line,
    one_line,
    qualified,
    unseen,
    value_stages,
)
from symbayes.render.document import (
    Block,
    Display,
    Document,
    Heading,
    Line,
    Listing,
    Rank,
    Spans,
    Table,
    Tone,
    sentence,
    series,
)
from symbayes.render.formula import boxes as bx
from symbayes.render.formula import typesetter
from symbayes.render.formula.boxes import Box
from symbayes.render.formula.conditions import ranges
from symbayes.render.formula.laws import has_name
from symbayes.render.formula.numbers import exact_decimal
from symbayes.render.formula.printer import Printer

_TONES = {Outcome.RIGHT: Tone.GOOD, Outcome.WRONG: Tone.BAD, Outcome.UNDECIDED: Tone.PLAIN}
_LONGEST_QUOTE, _LONGEST_CELL = 200, 40


def report_document(report: Report, name: str | None = None) -> Document:
    """With the name of its file, a report is one of several."""
    printer, title = typesetter(report.problem), name or report.problem.title
    blocks: list[Block] = (
        [Heading((title,), Rank.EXERCISE if name else Rank.TITLE)] if title else []
    )
    blocks += drafts_document(report)
    for verdict in report.verdicts:
        own = printer if verdict.problem is None else typesetter(verdict.problem)
        blocks += _verdict(own, verdict, report.place(verdict.line))
    if report.passed_over:
        blocks += [Heading(("Passed over",)), _passed_over(report)]
    return [*blocks, *summary_document(report)]


def summary_document(report: Report) -> Document:
    marks = [_marks(typesetter(report.problem), report.marks)] if report.marks else []
    return [Heading(("Summary",)), sentence(_tally(report)), *marks]


def drafts_document(report: Report) -> Document:
    blocks: list[Block] = []
    for draft in report.drafts:
        blocks.append(Heading(("The model of lines {} to {}, as drafted".format(*draft.lines),)))
        blocks.append(Listing(tuple(draft.text.splitlines())))
    remedy = "To correct a draft, save it as a .bayes file and give it with --model."
    return [*blocks, sentence(remedy, tone=Tone.ASIDE)] if blocks else []


def _passed_over(report: Report) -> Table:
    rows = (
        ((str(p.line),), (_quote(p.source, _LONGEST_CELL),), (p.reason,))
        for p in report.passed_over
    )
    return Table((("Line",), ("Formula",), ("Why",)), tuple(rows))


def _quote(source: str, longest: int) -> str:
    text = " ".join(source.split())
    return text[:longest] + "…" * (len(text) > longest)


def verdict_document(verdict: Verdict, problem: Problem | None = None) -> Document:
    return [*_verdict(typesetter(problem), verdict, f"Line {verdict.line}")]


def _verdict(printer: Printer, verdict: Verdict, place: str) -> Iterator[Block]:
    yield Heading((f"{place}: {verdict.outcome.value}",))
    if lines := lines_read(printer, verdict):
        yield Display(lines)
    else:
        yield sentence(_quote(verdict.claim.source, _LONGEST_QUOTE))
    yield sentence(verdict.message, tone=_TONES[verdict.outcome])
    if verdict.definitions:
        places = (
            part
            for name, line in verdict.definitions.items()
            for part in (", ", printer(name), f" (line {line})")
        )
        yield sentence("It uses ", *list(places)[1:], ".", tone=Tone.ASIDE)
    yield from right_answer(printer, verdict)


def right_answer(printer: Printer, verdict: Verdict) -> Iterator[Block]:
    if verdict.answer and (right := answer_line(printer, verdict.answer)):
        yield sentence("The right answer is")
        yield Display((right,))


def lines_read(printer: Printer, verdict: Verdict) -> tuple[Line, ...]:
    """The claim as it was read. There are no lines for one that wasn't."""
    claim, wrong = verdict.claim, verdict.outcome is Outcome.WRONG
    provided = [*map(printer, claim.provided)]
    if isinstance(claim, LawClaim):
        line = law_line(printer, _in_full(printer, claim.subject), claim.distribution, claim.plates)
        return (replace(line, right=qualified(line.right, *provided), marked=wrong),)
    if not isinstance(claim, ChainClaim):
        return ()
    first, *others = (_side(printer, side) for side in claim.sides)
    running = ranges(printer, claim.plates) if claim.plates else None
    others[-1] = qualified(others[-1], *provided, running)
    return tuple(
        Line(first if step == 1 else None, SIGNS[relation], box, (), wrong and step == verdict.step)
        for step, (relation, box) in enumerate(zip(claim.relations, others, strict=True), start=1)
    )


def _in_full(printer: Printer, side: Expr) -> Expr:
    """In mathematics, only the data after its bar tell a posterior from a prior."""
    with suppress(NoAnswerError):
        return side if printer.plain else with_its_data(printer.problem, side)
    return side


def _side(printer: Printer, side: Side) -> Box:
    """A rounded decimal keeps its last zeros, which say how exact it is."""
    number: Expr = side.expression
    places = -(side.last_digit or 0)
    if not (number.is_Rational and 0 < places < 40 and (digits := exact_decimal(number, places))):
        return printer(_in_full(printer, number))
    whole, _, fraction = digits.partition(".")
    box = bx.literal(f"{whole}.{fraction.ljust(places, '0')}")
    return bx.negated(box) if number < 0 else box


def answer_line(printer: Printer, answer: Answer) -> Line | None:
    """With the conditions under which it holds, and not at all if they can't be shown."""
    conditions = dict.fromkeys(part for each in answer.conditions for part in conjuncts(each))
    line = _bare_answer(printer, answer) if all(map(is_readable, conditions)) else None
    provided = (printer(with_number_last(each)) for each in conditions)
    return line and replace(line, right=qualified(line.right, *provided))


def _bare_answer(printer: Printer, answer: Answer) -> Line | None:
    law = answer.distribution
    if law is None:
        stages = unseen(
            formula_stage(printer, answer.quantity.formula) + value_stages(printer, answer.quantity)
        )
        return one_line(printer(answer.question), stages) if stages else None
    if not (isinstance(answer.question, Ask) and all(map(is_readable, law.expressions))):
        return None
    if isinstance(law, Mixture | Discrete):
        env = Environment.of(printer.problem)
        law = law.mapped(lambda part: env.exact(part) or part)
    known = {
        key: q for key, q in answer.parameters.items() if q.value is not None and has_name(law)
    }
    values = {key: box for key, q in known.items() if (box := best_box(printer, q)) is not None}
    return law_line(printer, answer.question, law, values=values)


def _tally(report: Report) -> str:
    verdicts, passed = report.verdicts, len(report.passed_over)
    counts = ((sum(v.outcome is outcome for v in verdicts), outcome) for outcome in Outcome)
    parts = "".join(
        map(str, series(f"{count} {outcome.value}" for count, outcome in counts if count))
    )
    said = [
        f"{len(verdicts)} claim{'s' * (len(verdicts) > 1)}: {parts}."
        if verdicts
        else "No claim was found."
    ]
    if carried := sum(verdict.follows_from is not None for verdict in verdicts):
        said.append(f"An earlier slip explains {carried} of the wrong ones.")
    if passed:
        said.append(f"{passed} other formula{'s were' if passed > 1 else ' was'} passed over.")
    return " ".join(said)


def _marks(printer: Printer, marks: Sequence[Mark]) -> Table:
    def row(mark: Mark) -> tuple[Spans, ...]:
        line = "" if mark.grade is Grade.UNANSWERED else str(mark.line)
        return (printer(mark.find.question),), (mark.grade.value,), (line,)

    return Table((("Question",), ("Mark",), ("Line",)), tuple(map(row, marks)))
