"""Marks for an exercise's questions, from the claims that answer them."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum, auto
from itertools import permutations
from typing import NamedTuple

from sympy import Basic, Eq, Expr, Not, S, Symbol, Tuple, expand_mul

from symbayes.algebra.indexed import Element, Integral, names_in, uses
from symbayes.algebra.matrices import without_shape
from symbayes.algebra.support import Interval
from symbayes.answers.collapsed.questions import collapsed_conditionals
from symbayes.answers.given import given_in
from symbayes.check.judge import Judge
from symbayes.check.laws import law_question, targets_of
from symbayes.check.links import Link
from symbayes.check.readings import Reading, Step
from symbayes.check.verdicts import Grade, Mark, Outcome, Report, Verdict
from symbayes.engine.eliminate import in_range
from symbayes.errors import NoAnswerError
from symbayes.model.approximations import factor_questions
from symbayes.model.claims import Relation
from symbayes.model.problem import Find, Problem
from symbayes.model.questions import APPROXIMATIONS, LAW_KINDS, Ask, Kind, Scope, asks_in

_WORST_FIRST = (Grade.WRONG, Grade.UNDECIDED, Grade.UNANSWERED, Grade.RIGHT)
_MOST_FACTORS = 4


class Form(IntEnum):
    """How plainly a claim answers. Only the plainest answers to a question are marked."""

    GUESSED = auto()
    """A wrong statement with no bar, which may have been meant as the prior."""
    WORKING = auto()
    FINAL = auto()


class Attempt(NamedTuple):
    question: Hashable
    form: Form
    grade: Grade
    line: int


class Marker:
    """Marks answers to one exercise. What it works out for one serves all the others."""

    def __init__(self, exercise: Problem, explain: bool = True) -> None:
        self.exercise, self.judge = exercise, Judge(exercise, explain)
        self.finds = exercise.finds or (Find(Ask.of(Kind.LAW)),)
        self._wanted = [
            [[*map(self._key, questions)] for questions in self._ways(find)] for find in self.finds
        ]

    def mark(self, answer: Problem, reveal: bool = True) -> Report:
        """`answer` is what `read_answer` made of a `.bayes` file."""
        judged = [self.judge.judged(answer, claim, reveal) for claim in answer.claims]
        return Report(answer, tuple(verdict for verdict, _ in judged), self.marks(judged))

    def marks(
        self, judged: Iterable[tuple[Verdict, Reading | None]], prose: bool = False
    ) -> tuple[Mark, ...]:
        """An undecided claim loses no mark if it is in `prose` or rests on a guess."""
        attempts = [
            attempt._replace(grade=Grade.UNDECIDED)
            if (prose or verdict.claim.interpretation.is_guess)
            and (verdict.outcome, attempt.grade) == (Outcome.UNDECIDED, Grade.WRONG)
            else attempt
            for verdict, read in judged
            if read
            for attempt in self._attempts(verdict, read)
        ]
        pairs = zip(self.finds, self._wanted, strict=True)
        return tuple(_mark(find, wanted, attempts) for find, wanted in pairs)

    def _ways(self, find: Find) -> Iterator[list[Expr]]:
        """Each set of questions that together answer this one."""
        model, question = self.judge.tester.model, self.exercise.written_out(find.question)
        kind = question.kind if isinstance(question, Ask) else None
        if kind is Kind.CONDITIONALS and question.operands:
            yield [*collapsed_conditionals(question, model)]
            return
        if kind is Kind.CONDITIONALS:
            yield [Ask.of(Kind.LAW, name, scope=Scope.REST) for name in model.unknowns]
            return
        if factors := factor_questions(question, model):
            yield [*factors]
            return
        yield [question]
        targets = targets_of(question, model) if kind is Kind.LAW else ()
        for order in permutations(targets) if 1 < len(targets) <= _MOST_FACTORS else ():
            yield [
                Ask.of(Kind.LAW, target, given=[*question.given, *order[:k]], scope=question.scope)
                for k, target in enumerate(order)
            ]

    def _key(self, question: Basic) -> Hashable:
        """The same for any two ways to put one question."""
        names = {ask: Symbol(str(self._meaning(ask))) for ask in asks_in(question)}
        return question.xreplace(names)

    def _meaning(self, ask: Ask) -> object:
        ask, model = law_question(ask), self.judge.tester.model
        if ask.kind.form.binds:
            # A letter that only varies may be any, and a loss may be multiplied out.
            own = [each.name for each in ask.binding.ranges if each.name not in model.variables]
            binding = ask.binding.xreplace({n: Symbol(f"varied {k}") for k, n in enumerate(own)})
            means = (each for each in asks_in(binding) if each.kind is Kind.MEAN)
            binding = binding.xreplace(
                {m: m.asking(m.kind, expand_mul(*m.operands)) for m in means}
            )
            return ask.kind, self._key(binding), ask.operands[1:]
        operands = [*map(_whole, targets_of(ask, model) if ask.kind is Kind.LAW else ask.operands)]
        if ask.kind is Kind.LAW and set(operands) == set(model.data) and not ask.given:
            return self._meaning(Ask.of(Kind.EVIDENCE))
        if ask.kind is Kind.MEDIAN:
            return self._meaning(ask.asking(Kind.QUANTILE, *ask.operands, S.Half))
        condition: object = ask.given
        with suppress(NoAnswerError):
            given = given_in(ask, model)
            names = self._relevant(given.variables - names_in(Tuple(*operands)), Tuple(*operands))
            condition = sorted(map(str, names)), given.values, [e.condition for e in given.events]
            condition = condition, sorted(str(each.base) for each in given.left_out)
        condition = (ask.scope, condition) if ask.scope in APPROXIMATIONS else condition
        if ask.kind is Kind.LAW:
            return ask.kind, sorted(map(str, operands)), condition
        values = {name: v for name, v in model.values.items() if isinstance(v, Expr)}
        shown = [_plainly(operand, values, model) for operand in operands]
        return ask.kind, shown, condition

    def _relevant(self, given: frozenset[Symbol], subject: Basic) -> frozenset[Symbol]:
        """Given the subject's parents, children and their other parents, nothing else counts."""
        model = self.judge.tester.model
        own = names_in(subject).intersection(model.variables)
        laws = [law for law in model.laws if law.variable in own or own & law.names]
        near = frozenset(law.variable for law in laws).union(*(law.names for law in laws))
        near = near.intersection(model.variables) - own
        return near if own and near <= given else given

    def _attempts(self, verdict: Verdict, reading: Reading) -> Iterator[Attempt]:
        grade, first = Grade(verdict.outcome.value), reading.steps[0].links[0]
        guessed = verdict.matched is not None and verdict.outcome is not Outcome.RIGHT
        if grade is Grade.RIGHT and any(map(self._needs_its_condition, reading.steps)):
            grade = Grade.UNDECIDED
        if first.law is not None:
            form = Form.GUESSED if guessed else Form.FINAL
            yield Attempt(self._key(first.left), form, grade, verdict.claim.line)
            return
        sides = reading.sides
        worked = [k for k, side in enumerate(sides) if not side.has(Ask, Integral)]
        asked = [(place, side) for place, side in enumerate(sides) if worked and side.has(Ask)]
        laws = [(place, law) for place, side in asked if (law := self._mass_function(side, first))]
        laws += [(place, ask) for place, side in asked if (ask := self._likelihood(side))]
        for place, side in (*asked, *laws):
            is_law = isinstance(side, Ask) and law_question(side).kind in LAW_KINDS
            form = Form.GUESSED if guessed else Form.WORKING if is_law else Form.FINAL
            key = self._key(side)
            last = max((k for k in worked if _are_equated(reading, place, k)), default=None)
            if last is None or not any(key in way for ways in self._wanted for way in ways):
                continue
            while last - 1 > place and sides[last].is_Rational and sides[last] == sides[last - 1]:
                last -= 1  # The 0.6 of 12/20 = 0.6 is exact, and no rounding of the true value.
            is_right = verdict.outcome is Outcome.RIGHT
            final = grade if is_right else self._directly(reading, place, last)
            yield Attempt(key, form, final, reading.steps[max(last - 1, 0)].line)

    def _needs_its_condition(self, step: Step) -> bool:
        """Whether it is wrong without a trailing condition, so that it answers only in part."""
        links = tuple(replace(link, provided=()) for link in step.links)
        whole = replace(step, links=links)
        return links != step.links and self.judge.outcome(whole, prose=True) is Outcome.WRONG

    def _likelihood(self, side: Expr) -> Ask | None:
        """A formula for the density of all the data, given unknowns, is their likelihood."""
        model = self.judge.tester.model
        if not (isinstance(side, Ask) and side.kind is Kind.DENSITY and side.given):
            return None
        is_of_the_data = {*map(without_shape, side.operands)} == {*model.data}
        is_asked = is_of_the_data and {*side.given} <= {*model.unknowns}
        return Ask.about_parameters(Kind.LIKELIHOOD, *side.given) if is_asked else None

    def _mass_function(self, side: Expr, link: Link) -> Ask | None:
        """P(y = k), for any k that y can be, gives the law of y."""
        if not (isinstance(side, Ask) and side.kind is Kind.PROBABILITY):
            return None
        model, (event,) = self.judge.tester.model, side.operands
        for name, level in permutations(event.args) if isinstance(event, Eq) else ():
            if name in model.unknowns and level.is_Symbol and level not in model.names:
                support = model.laws_of(name)[0].distribution.support
                cuts = [p for p in link.plates if Interval(*p[1:], discrete=True) != support]
                tests = [test for test in (*in_range(cuts), *link.provided) if uses(test, level)]
                left_out = (Not(test.xreplace({level: name})) for test in tests)
                if support.discrete and all(self._is_impossible(side, each) for each in left_out):
                    return side.asking(Kind.LAW, name)
        return None

    def _is_impossible(self, question: Ask, event: Basic) -> bool:
        """Whether the event has no probability, given what the question is given."""
        link = Link(question.asking(Kind.PROBABILITY, event), S.Zero)
        return self.judge.outcome(Step(Relation.EQUAL, (link,), line=0)) is Outcome.RIGHT

    def _directly(self, reading: Reading, asked: int, final: int) -> Grade:
        """The grade of a chain's last formula as an answer, whatever went wrong on the way."""
        steps = reading.steps[min(asked, final) : max(asked, final)]
        relations = {step.relation for step in steps}
        relation = (
            Relation.PROPORTIONAL if Relation.PROPORTIONAL in relations else steps[-1].relation
        )
        moving = next((s.links[0].moving for s in steps if s.links[0].moving), ())
        question, last = reading.sides[asked], steps[-1] if final > asked else steps[0]
        plates = max((step.links[0].plates for step in steps), key=len)
        decimal = last.links[0].last_digit if not names_in(reading.sides[final]) else None
        links = (
            replace(
                link,
                left=question,
                right=link.sides[final > asked],
                moving=moving,
                plates=plates,
                last_digit=decimal,
            )
            for link in last.links
        )
        fault = steps[0].fault or steps[-1].fault
        step = Step(relation, tuple(dict.fromkeys(links)), last.line, fault=fault)
        return Grade(self.judge.outcome(step).value)


def _are_equated(reading: Reading, first: int, second: int) -> bool:
    """Whether no inequality parts two sides of a chain. A bound is no answer."""
    between = reading.steps[min(first, second) : max(first, second)]
    return not any(step.relation.is_inequality for step in between)


def _whole(operand: Basic) -> Basic:
    """A variable, however it is written: whole, or by an element with a running index."""
    item = without_shape(operand)
    running = isinstance(item, Element) and all(index.is_Symbol for index in item.indices)
    return item.base if running else item


def _plainly(operand: Basic, values: dict[Symbol, Expr], model: Problem) -> str:
    """With constants as their values, and a comparison the one way round."""
    operand = operand.xreplace({n: v for n, v in values.items() if n not in model.variables})
    if operand.is_Relational:
        operand = operand if uses(operand.lhs, *model.variables) else operand.reversed
        laws = [law for law in model.laws if uses(operand, law.variable)]
        if not any(law.distribution.support.discrete or law.distribution.atoms for law in laws):
            return str(operand).replace("<=", "<").replace(">=", ">")
    # The root of 1/θ is one over the root of θ only if SymPy knows its sign.
    positive = (
        law.variable
        for law in model.laws
        if isinstance(support := law.distribution.support, Interval)
        and support.lower.is_nonnegative
    )
    scalars = (name for name in positive if name not in model.shapes)
    return str(operand.xreplace({name: Symbol(name.name, positive=True) for name in scalars}))


def _mark(find: Find, ways: list[list[Hashable]], attempts: list[Attempt]) -> Mark:
    """By the first way in which the question is answered in full, or else in part and wrongly."""
    found = [[mark for key in way for mark in _marks(find, key, attempts)] for way in ways]
    whole = (marks for marks in found if all(mark.grade is not Grade.UNANSWERED for mark in marks))
    marks = next(whole, [mark for marks in found for mark in marks])
    return min(reversed(marks), key=lambda mark: _WORST_FIRST.index(mark.grade))


def _marks(find: Find, question: Hashable, attempts: list[Attempt]) -> list[Mark]:
    own = [attempt for attempt in attempts if attempt.question == question]
    plainest = [attempt for attempt in own if attempt.form == max(a.form for a in own)]
    return [Mark(find, a.grade, a.line) for a in plainest] or [Mark(find, Grade.UNANSWERED)]
