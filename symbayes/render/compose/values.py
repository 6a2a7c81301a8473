"""An answer with the file's values put in: a summary's last lines, or a law's parameters."""

from collections.abc import Iterator
from dataclasses import replace

from symbayes.answers.answer import Answer
from symbayes.answers.result import Method
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.families.mixture import Mixture
from symbayes.model.questions import Ask, Scope
from symbayes.render.compose import stages as st
from symbayes.render.compose.chains import part_question
from symbayes.render.compose.tables import mixture_table, parameter_boxes
from symbayes.render.document import Block, Display, Line, Spans, sentence, series
from symbayes.render.formula import boxes as bx
from symbayes.render.formula.laws import has_name
from symbayes.render.formula.linear import as_text, size
from symbayes.render.formula.numbers import rounded_box
from symbayes.render.formula.printer import Printer

_LONGEST_SHARED_LINE = 44
_PLAIN_FRACTION = 4


def how_found(answer: Answer) -> Spans:
    if answer.method not in (Method.NUMERIC, Method.SAMPLED):
        return ()
    way = "by simulation" if answer.method is Method.SAMPLED else "numerically"
    error = answer.quantity.error
    return (f"{way}, error about ", rounded_box(error, 1)) if error else (way,)


def summary_lines(printer: Printer, answer: Answer, lines: list[Line]) -> list[Line]:
    """The lines that lead to a summary's formula, carried on to its value."""
    quantity, left = answer.quantity, printer(answer.question)
    lines = [*(replace(line, left=left) for line in lines[:1]), *lines[1:]]
    values = [] if answer.rows else st.answer_stages(printer, answer)
    values = st.unseen(values, left, *(line.right for line in lines))
    if not values:
        return lines
    how = how_found(answer)
    length = sum(size(box) for box in (*(line.right for line in lines), *(b for _, b in values)))
    if len(lines) == 1 and not how and length <= _LONGEST_SHARED_LINE:
        return [st.one_line(left, [(lines[0].sign, lines[0].right), *values], lines[0].remark)]
    if not how and lines and lines[-1].remark and quantity.exact != quantity.formula:
        how = ("put in the values",)
    return [*lines, st.one_line(None if lines else left, values, how)]


def law_values(
    printer: Printer, answer: Answer, about: Ask, law: Distribution, shown: list[Line]
) -> list[Block]:
    """Nothing, if the values change none of the lines that are shown already.

    A full conditional that depends on other unknowns is a formula, and is left as one.
    """
    if isinstance(law, Mixture):
        table = mixture_table(printer, answer, law)
        return [sentence("With the values given, the components are:"), table] if table else []
    if about.scope is Scope.REST and any(q.value is None for q in answer.parameters.values()):
        return []
    known = {as_text(line.right) for line in shown}
    lines = [
        line for line in _lines(printer, answer, about, law) if as_text(line.right) not in known
    ]
    return [sentence("With the values given,"), Display(tuple(lines))] if lines else []


def _lines(printer: Printer, answer: Answer, about: Ask, law: Distribution) -> Iterator[Line]:
    if has_name(law):
        yield st.law_line(printer, about, law, values=parameter_boxes(printer, answer))
    if isinstance(law, Joint) and len(answer.parts) == len(law.parts):
        for place, (part, found) in enumerate(zip(law.parts, answer.parts, strict=True)):
            question, values = part_question(about, law, place), parameter_boxes(printer, found)
            yield st.law_line(printer, question, part.distribution, part.plates, values)


def parameter_decimals(printer: Printer, answer: Answer) -> list[Block]:
    """The parameters that were shown as awkward fractions, to a few decimals."""
    stages = (st.value_stages(printer, quantity) for quantity in answer.parameters.values())
    found = [
        bx.row(each[0][1], *each[1])
        for each in stages
        if [sign for sign, _ in each] == [bx.EQUALS, bx.ABOUT]
        and _PLAIN_FRACTION < size(each[0][1]) <= st.LONGEST_PARAMETER
    ]
    wanted = found and not isinstance(answer.distribution, Mixture)
    return [sentence("where ", *series(dict.fromkeys(found)), ".")] if wanted else []
