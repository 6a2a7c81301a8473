"""One answer after another, each with the derivations that have not been shown yet."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Basic, Symbol, Tuple

from symbayes.answers.results import Answer, Method, WeightedAverage
from symbayes.engine.steps import Derivation
from symbayes.families.base import Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.joint import Joint
from symbayes.families.mixture import Mixture
from symbayes.model.questions import Ask, Kind
from symbayes.render.compose import chains, stages, tables, wording
from symbayes.render.compose.chains import Detail
from symbayes.render.document import Block, Display, Heading, Line, Spans, Tone, sentence, series
from symbayes.render.formula import boxes as bx
from symbayes.render.formula.boxes import Box
from symbayes.render.formula.laws import has_name, law_box, mixture_box
from symbayes.render.formula.linear import as_text, size
from symbayes.render.formula.numbers import rounded_box
from symbayes.render.formula.printer import Printer

_LONGEST_HEADING = 40


class Narrator:
    """Remembers what it has shown, so that nothing is derived or explained twice."""

    def __init__(self, printer: Printer, detail: Detail) -> None:
        self.printer, self.detail = printer, detail
        self.derived: set[Derivation] = set()
        self.defined: set[tuple[Symbol, Basic]] = set()
        self.said: set[str] = set()

    def answer(self, answer: Answer, label: str = "") -> Iterator[Block]:
        title = wording.question_phrase(self.printer, answer.question)
        if any(not isinstance(span, str) and size(span) > _LONGEST_HEADING for span in title):
            title = ("the next quantity",)
        if isinstance(answer.question, Ask) and answer.question.kind is Kind.CONDITIONALS:
            yield from self._conditionals(answer, _heading(title, label))
            return
        fresh = [d for d in dict.fromkeys(answer.derivations) if d not in self.derived]
        self.derived.update(fresh)
        own = fresh[-1] if fresh and self._is_about(fresh[-1], answer) else None
        if label or (own and not own.steps) or len(fresh) == bool(own):
            yield _heading(title, label)
        for derivation in fresh:
            phrase = (
                title if derivation is own else wording.derivation_phrase(self.printer, derivation)
            )
            if len(fresh) > bool(own) and (derivation.steps or derivation.conclusion):
                yield _heading(phrase)
            if derivation is not own or derivation.conclusion is not None:
                yield from self._derivation(derivation, answer)
        if not own and fresh:
            yield _heading(title)
        if answer.distribution is not None and isinstance(answer.question, Ask):
            if own and own.conclusion is None:
                yield from self._derivation(own, answer)
            yield from self._law(answer, answer.question, answer.distribution, own)
        else:
            yield from self._quantity(answer, own if own and own.conclusion is None else None)
        yield from self._notes(answer)

    def _is_about(self, derivation: Derivation, answer: Answer) -> bool:
        subject = derivation.subject
        if isinstance(subject, Ask) and subject.kind is Kind.DENSITY:
            subject = subject.asking(Kind.LAW, *subject.operands)
        same = as_text(self.printer(subject)) == as_text(self.printer(answer.question))
        return same and derivation.part is None

    def _names(self, derivation: Derivation, answer: Answer) -> list[Line]:
        new = {n: f for n, f in derivation.names.items() if (n, f) not in self.defined}
        self.defined.update(new.items())
        return chains.name_lines(self.printer, replace(derivation, names=new), answer.named_values)

    def _derivation(self, derivation: Derivation, answer: Answer) -> Iterator[Block]:
        printer = self.printer
        if lines := chains.chain_lines(printer, derivation, self.detail):
            yield Display(tuple(lines))
        if self.detail is Detail.FULL:
            yield from chains.dropped_factors(printer, derivation)
        yield from chains.conclusion(printer, derivation, self._names(derivation, answer))
        yield from self._glosses(Tuple(*(step.after for step in derivation.steps)))
        law, about = derivation.conclusion, derivation.subject
        wanted = self.detail is Detail.FULL and derivation.steps and derivation.part is None
        if (
            wanted
            and law
            and isinstance(about, Ask)
            and has_name(law)
            and law.parameters
            and not isinstance(law, Discrete)
        ):
            yield from (
                sentence("Its density is"),
                Display((stages.density_line(printer, about, law),)),
            )

    def _quantity(self, answer: Answer, own: Derivation | None) -> Iterator[Block]:
        printer, quantity = self.printer, answer.quantity
        lines = chains.chain_lines(printer, own, self.detail) if own else []
        left = printer(answer.question)
        seen = [left, *(line.right for line in lines)]
        formula = (
            [] if lines else stages.unseen(stages.formula_stage(printer, quantity.formula), left)
        )
        values = stages.unseen(
            stages.value_stages(printer, quantity), *seen, *(b for _, b in formula)
        )
        if (
            len(lines) == 1
            and values
            and size(lines[0].right) + sum(size(b) for _, b in values) < 40
        ):
            lines = [stages.one_line(lines[0].left, [(lines[0].sign, lines[0].right), *values])]
        elif formula or values:
            lines.append(stages.one_line(None if lines else left, formula + values))
        if lines:
            yield Display(tuple(lines))
        if own:
            yield from chains.conclusion(printer, own, self._names(own, answer))
        shown = [step.after for step in own.steps] if own else [quantity.formula]
        yield from self._glosses(Tuple(*(part for part in shown if part is not None)))

    def _law(
        self, answer: Answer, about: Ask, law: Distribution, own: Derivation | None
    ) -> Iterator[Block]:
        printer = self.printer
        concluded = own is not None and own.conclusion is not None
        if isinstance(law, Discrete) and not answer.rows:
            yield from tables.discrete_table(printer, answer, about, law)
            return
        general = chains.law_lines(printer, about, law)
        valued = self._with_values(answer, about, law)
        if not concluded and not (own and own.steps and not law.normalised):
            yield Display(tuple(general))
        known = {as_text(line.right) for line in general}
        if valued := [line for line in valued if as_text(line.right) not in known]:
            yield from (sentence("With the values given,"), Display(tuple(valued)))
        if not (own and own.names):
            yield from self._decimals(answer)

    def _with_values(self, answer: Answer, about: Ask, law: Distribution) -> list[Line]:
        printer = self.printer
        lines = []
        if isinstance(law, Mixture):
            weights = answer.parameters.get("weights")
            parts = [p for p in answer.parts if p.distribution and has_name(p.distribution)]
            if weights is None or weights.value is None or len(parts) != len(law.components):
                return []
            boxes = [self._valued_box(part) for part in parts]
            return [
                Line(
                    printer(about),
                    bx.FOLLOWS,
                    mixture_box([*map(rounded_box, weights.value)], boxes),
                )
            ]
        if has_name(law):
            lines.append(
                stages.law_line(printer, about, law, values=tables.parameter_boxes(printer, answer))
            )
        if isinstance(law, Joint) and len(answer.parts) == len(law.parts):
            for place, (part, found) in enumerate(zip(law.parts, answer.parts, strict=True)):
                question = chains.part_question(about, law, place)
                values = tables.parameter_boxes(printer, found)
                lines.append(
                    stages.law_line(printer, question, part.distribution, part.plates, values)
                )
        return lines

    def _valued_box(self, answer: Answer) -> Box:
        assert answer.distribution is not None
        return law_box(
            self.printer, answer.distribution, tables.parameter_boxes(self.printer, answer)
        )

    def _decimals(self, answer: Answer) -> Iterator[Block]:
        """The parameters that were shown as fractions, to a few decimals."""
        exact = tables.parameter_boxes(self.printer, answer)
        found = []
        for key, quantity in answer.parameters.items():
            last = stages.value_stages(self.printer, quantity)[-1:]
            if (
                last
                and last[0][0] is bx.ABOUT
                and last[0][1] != exact[key]
                and size(exact[key]) <= 16
            ):
                found.append(bx.row(exact[key], *last[0]))
        if found and not isinstance(answer.distribution, Mixture):
            yield sentence("where ", *series(dict.fromkeys(found)), ".")

    def _conditionals(self, answer: Answer, heading: Heading) -> Iterator[Block]:
        for part in answer.parts if self.detail is not Detail.BRIEF else ():
            yield from self.answer(part)
        lines = [
            line
            for part in answer.parts
            if part.distribution is not None and isinstance(part.question, Ask)
            for line in chains.law_lines(self.printer, part.question, part.distribution)
        ]
        yield heading
        if lines:
            yield Display(tuple(lines))
        if answer.message:
            yield sentence(answer.message)

    def _glosses(self, shown: Basic) -> Iterator[Block]:
        new = [gloss for gloss in wording.glosses(shown) if str(gloss[-1]) not in self.said]
        self.said.update(str(gloss[-1]) for gloss in new)
        if new:
            spans = [span for gloss in new for span in (", and ", *gloss)]
            yield sentence("Here ", *spans[1:], ".")

    def _notes(self, answer: Answer) -> Iterator[Block]:
        printer = self.printer
        if answer.method is Method.NONE:
            yield sentence(f"No answer. {answer.message or ''}".strip(), tone=Tone.BAD)
            return
        if answer.conditions:
            yield sentence("This holds ", *chains.provided(printer, answer.conditions), ".")
        if answer.average and self._is_new(_average(printer, answer.average)):
            yield sentence(*_average(printer, answer.average))
        if isinstance(answer.question, Ask) and answer.question.kind is Kind.PRIOR_SAMPLE_SIZE:
            yield sentence("The prior carries as much weight as this many observations.")
        if answer.message and self._is_new((answer.message,)):
            yield sentence(answer.message)
        if caveats := _caveats(answer):
            yield sentence(*caveats, tone=Tone.ASIDE)

    def _is_new(self, spans: Spans) -> bool:
        text = "".join(span if isinstance(span, str) else as_text(span) for span in spans)
        known = text in self.said
        self.said.add(text)
        return not known


def _heading(phrase: Spans, label: str = "") -> Heading:
    return Heading(((f"({label}) ",) if label else ()) + wording.capitalised(phrase))


def _average(printer: Printer, average: WeightedAverage) -> Spans:
    estimate, prior, weight = map(printer, (average.estimate, average.prior_mean, average.weight))
    lead = "The posterior mean is a weighted average of "
    return lead, estimate, " and the prior mean ", prior, ", with weight ", weight, " on the data."


def _caveats(answer: Answer) -> Spans:
    spans: Spans = ()
    if answer.method is not Method.EXACT and answer.distribution is None:
        spans = ("Found by simulation" if answer.method is Method.SAMPLED else "Found numerically",)
        if error := answer.quantity.error:
            spans += (", with an error of about ", rounded_box(error, 1))
        spans += (". ",)
    if not answer.checked and answer.method is Method.EXACT:
        spans += ("No independent numerical check of this result could be run.",)
    return spans
