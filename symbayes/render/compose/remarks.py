"""What is said around an answer: what it rests on, how to read it, and how it was checked."""

from collections.abc import Iterator

from sympy import Basic, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Smallest, names_in
from symbayes.algebra.matrices import Trace
from symbayes.algebra.simplest import simplest
from symbayes.algebra.support import conjuncts, equal
from symbayes.algebra.tidy import factored, length
from symbayes.answers.answer import Answer, WeightedAverage
from symbayes.answers.result import Method
from symbayes.engine.as_written import in_order, in_turn
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.render.compose import chains
from symbayes.render.compose.glossary import Glossary
from symbayes.render.compose.stages import plainest_stage, unseen
from symbayes.render.document import Block, Display, Line, Spans, Tone, sentence, series
from symbayes.render.formula import boxes as bx
from symbayes.render.formula.linear import as_text, size
from symbayes.render.formula.numbers import rounded_box
from symbayes.render.formula.printer import Printer

_LONGEST_IN_A_PHRASE = 40


def how_found(answer: Answer) -> Spans:
    words = {Method.NUMERIC: ("numerically",), Method.SAMPLED: ("by simulation",)}
    return words.get(answer.method, ())


class Remarks:
    """Nothing is said twice. What a student has no use for is a diagnostic."""

    def __init__(self, printer: Printer, glossary: Glossary) -> None:
        self.printer, self.glossary = printer, glossary
        self._said: set[str] = set()

    def on(self, answer: Answer) -> Iterator[Block]:
        if answer.method is Method.NONE:
            yield sentence(f"No answer. {answer.message or ''}".strip(), tone=Tone.BAD)
            return
        yield from self._conditions(answer)
        question = answer.question if isinstance(answer.question, Ask) else None
        is_conditional = question is not None and question.scope is Scope.REST
        if question and not is_conditional and (average := answer.account.average):
            yield from self._average(answer, question, average)
        if question is not None and (remark := question.kind.form.remark):
            yield sentence(remark)
        if answer.message:
            yield from self._once((answer.message,))
        if (how := how_found(answer)) and answer.rows and answer.distribution is None:
            yield sentence("The values in the table are found ", *how, ".")
        if how and answer.distribution is None and (error := answer.quantity.error):
            yield sentence("The error is about ", rounded_box(error, 1), ".", tone=Tone.DIAGNOSTIC)
        if not answer.checked and answer.method is Method.EXACT:
            yield sentence(
                "No independent check of this result could be run.", tone=Tone.DIAGNOSTIC
            )

    def suppositions(self, answer: Answer) -> list[Block]:
        """The steps are in the file's letters, so the reader must hear of a bar's other values."""
        question, problem = answer.question, self.printer.problem
        if not (isinstance(question, Ask) and answer.derivations):
            return []
        stated = names_in(Tuple(*problem.values, *(s.statistic for s in problem.summaries)))
        equations = []
        for item in (part for whole in question.given for part in conjuncts(whole)):
            if not (item.is_Equality and names_in(item.lhs) and names_in(item.lhs) <= stated):
                continue
            found = answer.account.value_of(item.lhs) if names_in(item.rhs) else None
            value = item.rhs if found is None or found.exact is None else found.exact
            if not names_in(value) and value != problem.values.get(item.lhs):
                equations.append(self.printer(equal(item.lhs, value)))
        words = ("For this question, suppose that ", *series(equations), ".")
        return [sentence(*words)] if equations else []

    def _conditions(self, answer: Answer) -> Iterator[Block]:
        problem = self.printer.problem
        each = [part for condition in answer.conditions for part in conjuncts(condition)]
        sure = [condition for condition in each if _is_almost_sure(problem, condition)]
        if needed := self._new([condition for condition in each if condition not in sure]):
            yield sentence("This holds provided that ", *needed, ".")
        if needed := self._new(sure):
            yield sentence("This holds provided that ", *needed, ".", tone=Tone.DIAGNOSTIC)
        met = [c for c in answer.formula_conditions if c not in answer.conditions]
        met = [c for c in met if chains.is_worth_showing(self.printer, c, _LONGEST_IN_A_PHRASE)]
        if answer.distribution is None and (needed := self._new(met)):
            yield sentence("The formula needs ", *needed, ", as is so here.", tone=Tone.DIAGNOSTIC)

    def _new(self, conditions: list[Basic]) -> Spans:
        boxes = (self.printer(with_number_last(self.glossary.short(each))) for each in conditions)
        return series(box for box in boxes if self._is_new((box,)))

    def _average(self, answer: Answer, question: Ask, average: WeightedAverage) -> Iterator[Block]:
        """In full after the mean itself, and else in a sentence after the law."""
        printer, finds = self.printer, self.printer.problem.finds
        estimate, prior = printer(average.estimate), printer(average.prior_mean)
        forms = self.glossary.short(average.weight), average.weight, factored(average.weight)
        weight = min(forms, key=lambda form: size(printer(form)))
        words: Spans = (
            " is a weighted average of the estimate ",
            estimate,
            " and the prior mean ",
            prior,
        )
        if question.kind is Kind.MEAN and self._is_new(words):
            rest = min(
                self.glossary.short(simplest(1 - average.weight)),
                simplest(1 - average.weight),
                key=length,
            )
            terms = [in_order([weight, average.estimate]), in_order([rest, average.prior_mean])]
            parts = (average.estimate, average.prior_mean, weight, rest)
            values = {} if answer.rows else {part: answer.account.value_of(part) for part in parts}
            found = {
                part: plainest_stage(printer, value)
                for part, value in values.items()
                if value and value.value is not None
            }
            numbers = {part: box for part, (sign, box) in found.items() if sign is bx.EQUALS}
            valued = printer.putting_in(numbers) if numbers.keys() == {*parts} else printer
            if valued is not printer:
                words = (words[0], bx.row(estimate, *found[average.estimate]), *words[2:])
            yield sentence("This", *words, ":")
            yield Display((Line(printer(question), bx.EQUALS, valued(in_turn(terms))),))
        elif not any(_asks_for_its_mean(find.question, question) for find in finds):
            value = None if answer.rows else answer.account.value_of(average.weight)
            stages = [plainest_stage(printer, value)] if value and value.value is not None else []
            box = printer(weight)
            share = bx.row(box, *(part for stage in unseen(stages, box) for part in stage))
            yield from self._once(
                ("The posterior mean", *words, ", with weight ", share, " on the former.")
            )

    def _once(self, spans: Spans) -> list[Block]:
        return [sentence(*spans)] if self._is_new(spans) else []

    def _is_new(self, spans: Spans) -> bool:
        text = "".join(span if isinstance(span, str) else as_text(span) for span in spans)
        known = text in self._said
        self._said.add(text)
        return not known


def _asks_for_its_mean(other: Basic, question: Ask) -> bool:
    if not (isinstance(other, Ask) and other.kind is Kind.MEAN):
        return False
    is_alike = other.scope is not Scope.PRIOR and {*other.given} <= {*question.given}
    return is_alike and other.operands == question.operands


def with_number_last(condition: Basic) -> Basic:
    """a - 1 > 0 as a > 1."""
    if not (condition.is_Relational and condition.rhs == 0 and condition.lhs.is_Add):
        return condition
    number, rest = condition.lhs.as_coeff_Add()
    return condition.func(rest, -number, evaluate=False) if number < 0 else condition


def _is_almost_sure(problem: Problem, condition: Basic) -> bool:
    """Whether it only says that continuous data don't fit exactly, or don't lie on their bound."""
    laws = (law for name in names_in(condition) & {*problem.data} for law in problem.laws_of(name))
    if not (condition.is_Relational and condition.rel_op == ">" and condition.rhs == 0):
        return False
    size = condition.lhs
    continuous = any(not law.distribution.support.discrete for law in laws)
    return continuous and (size.has(Trace, Smallest) or bool(Facts().holds(size >= 0)))
