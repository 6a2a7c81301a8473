"""Which functions a problem's module has, what they are called, and what their docs say."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from sympy import Basic, Dummy, Expr, Symbol

from symbayes.algebra.indexed import names_in, ordered
from symbayes.algebra.matrices import name_of, without_shape
from symbayes.answers.answer import Answer
from symbayes.answers.posterior.blocks import gibbs_targets
from symbayes.engine.eliminate import Unknown
from symbayes.errors import UnsupportedError
from symbayes.export.calls import Crossing, Logarithm
from symbayes.export.names import Names, in_words
from symbayes.export.tasks.answering import Answering
from symbayes.export.tasks.collapsed import collapsed_sweep, is_collapsed
from symbayes.export.tasks.subjects import Subject
from symbayes.export.tasks.sweeps import gibbs_sweep
from symbayes.export.tasks.task import POSTERIOR, Task
from symbayes.export.tasks.variational import Factors, needs_a_fit
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint, NormalCompound, Part
from symbayes.model.problem import Find
from symbayes.model.questions import APPROXIMATIONS, LAW_KINDS, Ask, Kind, Scope, is_variational

_LONGEST_FORMULA, _LONGEST_NAME = 320, 32
_WORDS = {
    Kind.MEAN: "mean", Kind.VARIANCE: "variance", Kind.SD: "sd", Kind.COVARIANCE: "covariance",
    Kind.PROBABILITY: "probability", Kind.LAW: "distribution",
}  # fmt: skip


class Wording(NamedTuple):
    """How formulas and laws are written in documentation. A law with no name gives None."""

    formula: Callable[[Basic], str]
    law: Callable[[Distribution], str | None]


class Contents:
    """`left_out` has a sentence for each thing that has no formula.

    `sample` names the function that draws. With None there are no draws and no densities.
    The `extra` questions are answered if they can be, and are then among the `optional` tasks.
    """

    def __init__(
        self,
        answering: Answering,
        names: Names,
        wording: Wording,
        sample: str | None,
        extra: Sequence[Find] = (),
    ) -> None:
        self.answering, self.inputs, self.wording = answering, answering.inputs, wording
        self.tasks: list[Task] = []
        self.left_out: list[str] = []
        self._names, self._sample = names, sample and names.fresh(sample)
        self._logpdf, self._kernel = names.fresh("logpdf"), names.fresh("log_kernel")
        finds = answering.problem.finds
        chosen = {find: names.fresh(find.name) for find in finds if find.name}
        self._factors: Factors | None = None
        methods = (is_collapsed(f.question) or is_variational(f.question) for f in finds)
        self._main = None if sample and finds and all(methods) else self._posterior()
        for find in finds:
            with self._attempt(f"`find {wording.formula(find.question)}`"):
                self._find(find, chosen.get(find))
        if sample and self._main and len(self._swept) > 1 and self._wants_conditionals():
            self._gibbs()
        asked = len(self.tasks)
        for find in extra:
            with suppress(UnsupportedError):
                self._find(find, None)
        self.optional = [task.name for task in self.tasks[asked:]]

    @contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except UnsupportedError as error:
            self.left_out.append(f"{what} is left out. {error.message}")

    @property
    def model(self) -> list[str]:
        problem, show = self.answering.problem, self.wording.formula
        lines = [
            self._drawn(Part(law.subject, law.distribution, law.plates)) for law in problem.laws
        ]
        lines += [f" {show(name)} = {show(value)}" for name, value in problem.definitions.items()]
        lines += [f" observed: {show(event.condition)}" for event in problem.events]
        return lines + [f" assumed: {show(each)}" for each in problem.assumptions]

    def _drawn(self, part: Part, label: str | None = None) -> str:
        show = self.wording.formula
        law, label = self.wording.law(part.distribution), label or show(part.subject)
        if law is None:
            named = name_of(part.subject).is_Symbol
            shown = part.subject if named else Dummy("value")
            kind = "density" if part.distribution.normalised else "kernel"
            law = f"{kind}({show(part.distribution.density(shown))})"
        ranges = [f"{show(i)} in {show(lower)}..{show(upper)}" for i, lower, upper in part.plates]
        return _short(f" {label} ~ {law}" + (" for " + ", ".join(ranges)) * bool(ranges))

    def _described(self, answer: Answer, subject: Subject) -> tuple[str, ...]:
        question = self.wording.formula(answer.question)
        if not isinstance(subject.whole, Joint):
            (part,) = subject.parts
            target = answer.question.operands[0]
            return (self._drawn(replace(part, subject=target), question),)
        if law := self.wording.law(subject.whole):
            return (_short(f" {question} ~ {law}"),)
        return tuple(map(self._drawn, subject.parts))

    def _posterior(self) -> Answer:
        problem = self.answering.problem
        names = self.inputs.parameters
        whole = [
            problem.laws_of(n)[0].subject if not problem.laws_of(n)[0].plates else n for n in names
        ]
        asked = (f.question for f in problem.finds if isinstance(f.question, Ask))
        plain = (q for q in asked if q == Ask.of(Kind.LAW, *q.operands) and q.operands)
        listed = next((q for q in plain if self._wholes(q) == set(names)), None)
        answer = self.answering.answer(listed or Ask.of(Kind.LAW, *whole))
        with self._attempt("The posterior"):
            subject = self.answering.subject(answer)
            if listed is None and isinstance(
                getattr(subject.whole, "family", None), NormalCompound
            ):
                subject = replace(subject, order=subject.order[::-1])
            doc = ("The parameters of the posterior.", *self._described(answer, subject))
            with self._attempt(f"`{POSTERIOR}`"):
                self.tasks.append(subject.parameters_task(POSTERIOR, doc, "Posterior"))
            self._density(self._logpdf, self._kernel, "the posterior", subject, doc[1:])
            if self._sample:
                with self._attempt(f"`{self._sample}`"):
                    summary = ("Independent draws from the posterior.",)
                    self.tasks.append(subject.sample_task(self._sample, summary, "Draws"))
        return answer

    def _wholes(self, question: Ask) -> set[Expr]:
        targets = map(self.answering.problem.written_out, question.operands)
        return set(map(without_shape, targets))

    def _density(
        self, name: str, kernel: str, what: str, subject: Subject, formulas: tuple[str, ...]
    ) -> None:
        doc = [f"The log density of {what}: minus infinity outside its support."]
        if name != kernel and self._sample and (whole := subject.with_total()) is not subject:
            self.tasks.append(whole.density_task(name, tuple(doc), logged=True))
        if not subject.normalised:
            name, doc = kernel, [f"The log density of {what}, up to a constant.", *formulas]
        if len(subject.order) > 1:
            doc.append(f"`value` holds {', '.join(map(self.wording.formula, subject.order))}.")
        if not self.answering.has_density(subject.whole):
            self.left_out.append(f"`{name}` is left out. Its covariance is singular.")
        elif self._sample:
            self.tasks.append(subject.density_task(name, tuple(doc), logged=True))

    def _find(self, find: Find, chosen: str | None) -> None:
        question = find.question
        kind = question.kind if isinstance(question, Ask) else None
        gibbs = self._sample and len(self._swept) > 1 and chosen is None
        if kind is Kind.CONDITIONALS and not self._sample:
            raise UnsupportedError("A conditional depends on the value of an unknown.")
        if is_collapsed(question):
            name = chosen or self._names.fresh("collapsed_sweep")
            self.tasks.append(collapsed_sweep(name, question, self.answering, self.wording.formula))
        if kind is Kind.CONDITIONALS or (gibbs and kind is Kind.LAW and self._is_full(question)):
            return
        if is_variational(question) and needs_a_fit(question, self.answering):
            self._of_the_fit(question, chosen)
            return
        answer = self.answering.answer(question)
        text = self.wording.formula(answer.question)
        if kind in LAW_KINDS:
            if chosen or not self._main or answer.question != self._main.question:
                self._law(answer, chosen, text)
            return
        answer = self.answering.as_formula(answer)
        formula = answer.quantity.formula
        doc = (
            f"{text}.",
            *(
                []
                if formula is None or formula.has(Crossing)
                else [_short(f" {self.wording.formula(formula)}")]
            ),
        )
        task = self.answering.formula_task("", doc, answer)
        name = chosen or self._names.fresh(self._stem(question))
        task = replace(task, name=name)
        self.tasks.append(task)
        if kind is Kind.EVIDENCE:
            doc = (f"The log of {text}, which is finite where that underflows.",)
            name = self._names.fresh(f"log_{task.name}")
            self.tasks.append(replace(task, name=name, doc=doc, result=Logarithm(task.result)))

    def _of_the_fit(self, question: Expr, chosen: str | None) -> None:
        if not self._sample:
            raise UnsupportedError("The mean-field factors are found by iteration.")
        if self._factors is None:
            self._factors = Factors(self.answering, self.wording.formula)
            with self._attempt("`variational_sweep`"):
                name = self._names.fresh("variational_sweep")
                self.tasks.append(self._factors.sweep(name, self._drawn))
            with self._attempt("`elbo`"):
                self.tasks.append(self._factors.elbo(self._names.fresh("elbo")))
        if task := self._factors.summary(question):
            self.tasks.append(replace(task, name=chosen or self._names.fresh(self._stem(question))))

    def _wants_conditionals(self) -> bool:
        """Where the unknowns are independent, these would only repeat the posterior."""
        for find in self.answering.problem.finds:
            kind = find.question.kind if isinstance(find.question, Ask) else None
            if kind is Kind.CONDITIONALS or (kind is Kind.LAW and self._is_full(find.question)):
                return True
        return not self.answering.are_independent(self.inputs.parameters)

    def _is_full(self, question: Ask) -> bool:
        """Whether a question asks for a full conditional, which the module has in any case."""
        asked = set(map(name_of, question.operands))
        others = set(self._swept) - asked
        rest = question.scope is Scope.REST or set(map(name_of, question.given)) >= others
        rest &= question.scope not in APPROXIMATIONS
        return len(asked) == 1 and len(others) == len(self._swept) - 1 and rest

    def _law(self, answer: Answer, chosen: str | None, text: str) -> Subject:
        subject = self.answering.subject(answer, "distribution's")
        stem = self._stem(answer.find.question)
        formulas = self._described(answer, subject)
        if subject.parameters():
            name = chosen or self._names.fresh(stem)
            doc = (f"The parameters of {text}.", *formulas)
            record = self._names.fresh(name.title().replace("_", ""))
            self.tasks.append(subject.parameters_task(name, doc, record))
            stem = name
        if subject.is_coupled:
            return subject  # The product of its entries' conditionals is no density.
        ending = "logpdf" if subject.normalised else "log_kernel"
        name = self._names.fresh(f"{(chosen or stem).replace('distribution_', '')}_{ending}")
        self._density(name, name, text, subject, formulas)
        return subject

    def _stem(self, question: Expr) -> str:
        """`E(p)` is mean_p. Questions that would share a name are spelt in full."""
        brief = self._name(question, in_full=False)
        others = (f.question for f in self.answering.problem.finds if not f.name)
        is_shared = any(q != question and self._name(q, in_full=False) == brief for q in others)
        return self._name(question, in_full=is_shared)

    def _name(self, ask: Expr, in_full: bool) -> str:
        """In brief, `P(p < c)` is probability_p, but `P(p < q)` is probability_p_below_q."""
        if not isinstance(ask, Ask):
            return "answer"
        problem = self.answering.problem
        named = [*problem.variables, *problem.definitions]
        all_count = ask.kind in (Kind.LAW, Kind.COVARIANCE) or ask.kind.form.takes_several
        targets = ask.operands if all_count or in_full else ask.operands[:1]
        if ask.kind in (Kind.PROBABILITY, Kind.BAYES_FACTOR) and not in_full:
            about = tuple(name for name in ordered(names_in(targets[0])) if name in named)
            targets = targets if about[1:] else about
        if ask.scope is Scope.REST and ask.kind is Kind.LAW:
            return f"conditional_{name_of(targets[0]).name}"
        is_usual = set(ask.given) == set(problem.observed) or ask.scope is Scope.REST
        words, given = (
            [in_words(self.wording.formula(part)) for part in parts]
            for parts in (targets, () if is_usual else ask.given)
        )
        words += ["given", *given] if given else []
        words = words if len("_".join(words)) <= _LONGEST_NAME else []
        scope = [ask.scope.value] * (ask.scope is Scope.PRIOR or ask.scope in APPROXIMATIONS)
        return "_".join([*scope, _WORDS.get(ask.kind, ask.kind.value), *words])

    @cached_property
    def _auxiliary(self) -> list[Symbol]:
        """Unknowns that no datum depends on, where only they give each conditional a family."""
        whole, parameters = self.answering, self.inputs.parameters
        others = [name for name in whole.problem.unknowns if name not in parameters]
        asks = (f.question for f in whole.problem.finds if isinstance(f.question, Ask))
        if not (others and any(a.kind is Kind.CONDITIONALS or a.scope is Scope.REST for a in asks)):
            return []

        def are_named(own: Answering) -> bool:
            return all(_is_named(_conditional(own, name)) for name in own.problem.unknowns)

        return others if not are_named(whole.without_futures) and are_named(whole) else []

    @property
    def _swept(self) -> list[Symbol]:
        """An auxiliary variable is drawn first, and so needs no starting value."""
        return [*self._auxiliary, *self.inputs.parameters]

    def _gibbs(self) -> None:
        own, subjects = self.answering if self._auxiliary else self.answering.without_futures, []
        for variable in self._swept:
            with self._attempt(f"The conditional of {self.wording.formula(variable)}"):
                answer = _conditional(own, variable)
                subjects.append(self._law(answer, None, self.wording.formula(answer.question)))
        with self._attempt("`gibbs_sweep`"):
            if not all(own.has_density(law.distribution) for law in own.problem.laws):
                raise UnsupportedError("A singular covariance would keep it from mixing.")
            if len(subjects) < len(self._swept):
                raise UnsupportedError("It needs one conditional for each unknown.")
            sweep = gibbs_sweep(
                self._names.fresh("gibbs_sweep"), self._swept, subjects, own.problem
            )
            self.tasks.append(replace(sweep, auxiliary=tuple(self._auxiliary)))


def _conditional(answering: Answering, name: Symbol) -> Answer:
    problem = answering.problem
    unknown = Unknown.of(problem.laws_of(name), problem.shapes.get(name, ()))
    for target in gibbs_targets(unknown, problem):
        if _is_named(answer := answering.answer(Ask.of(Kind.LAW, target, scope=Scope.REST))):
            break
    return answer


def _is_named(answer: Answer) -> bool:
    return answer.distribution is not None and answer.distribution.normalised


def _short(line: str) -> str:
    return line if len(line) <= _LONGEST_FORMULA else line[:_LONGEST_FORMULA] + " ..."
