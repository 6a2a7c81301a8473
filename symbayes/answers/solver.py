"""From a problem's questions to its answers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from threading import RLock

from sympy import Expr, Symbol

from symbayes.algebra.indexed import Largest, Smallest, names_in
from symbayes.algebra.matrices import Array
from symbayes.answers.context import Context
from symbayes.answers.given import given_in
from symbayes.answers.negativity import require_nonnegative
from symbayes.answers.quantities import agree, quantity_of, with_parameters
from symbayes.answers.questions.laws import law_asked
from symbayes.answers.questions.prior_weight import weighted_average
from symbayes.answers.questions.values import worked_out
from symbayes.answers.results import Answer, Method, Quantity, Solution
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.eliminate import Unknown
from symbayes.errors import DataError, ImproperError, NoAnswerError, SelfCheckError, SymbayesError
from symbayes.model.asking import Examiner
from symbayes.model.instances import instance
from symbayes.model.problem import Find, Problem
from symbayes.model.questions import LAW_KINDS, Ask, Kind, Scope, asks_in
from symbayes.numerics.environment import Environment, Refill
from symbayes.numerics.validate import check_under_flat_priors, describe, validate

_DEFAULT = Find(Ask.of(Kind.LAW))


def solve(problem: Problem, self_check: bool = True) -> Solution:
    """Answer each `find`. A fault in the model or its data is raised, and stops them all."""
    solver = Solver(problem, self_check)
    finds = problem.finds or (_DEFAULT,) * (not problem.claims)
    solver.validate()
    if finds == (_DEFAULT,):
        Examiner(problem).check(_DEFAULT.question)
    return Solution(problem, tuple(map(solver.answer, finds)))


class Solver:
    """Answers any number of questions about one problem, and shares the work among them."""

    def __init__(self, problem: Problem, self_check: bool = True) -> None:
        self.problem, self.self_check = problem, self_check
        self.rows = [Solver(instance(problem, row), self_check) for row in problem.rows]
        self._turn = RLock()

    @cached_property
    def context(self) -> Context:
        env = Environment.of(self.problem)
        if self.rows:
            return Context(self.problem, env, self.self_check)
        validate(self.problem, env)
        context = Context(self.problem, env, self.self_check)
        check_under_flat_priors(context.ranges.problem, env)
        require_nonnegative(context)
        return context

    def validate(self) -> None:
        """Raise the first fault that the values show, in any row."""
        for solver in self.rows or [self]:
            _ = solver.context

    def answer(self, find: Find) -> Answer:
        """Threads take turns, because questions share their working and its names."""
        with self._turn:
            return self._answer(find)

    def _answer(self, find: Find) -> Answer:
        if self.rows:
            return self._by_rows(find)
        try:
            answer = _attempted(self.context, find)
        except (DataError, ImproperError):
            self._require_summaries(find, None)
            raise
        return self._require_summaries(find, answer) or answer

    def _by_rows(self, find: Find) -> Answer:
        rows = tuple(solver.answer(find) for solver in self.rows)
        try:
            general = _attempted(self.context, find)
        except SymbayesError:
            general = None
        worst = _weakest(rows)
        if general is None or general.method is Method.NONE:
            general = Answer(find, rows[0].question, worst.method)
        message = worst.message if worst.method is Method.NONE else general.message
        checked = all(row.checked for row in rows)
        general = replace(general, withheld=any(row.withheld for row in rows), message=message)
        return replace(general, method=worst.method, rows=rows, checked=checked)

    def _require_summaries(self, find: Find, answer: Answer | None) -> Answer | None:
        """Refuse an answer that changes with a statistic that the summaries leave open."""
        guessed = self.context.guessed
        refills = (Refill(), Refill(side=1), Refill(side=-1)) if guessed else ()
        if not any(self._depends_on(refill, find, answer) for refill in refills):
            return None
        culprits = (s for s in guessed if self._depends_on(Refill(s), find, answer))
        extremes = (s for s in guessed if isinstance(s, Largest | Smallest))
        missing = next(chain(culprits, extremes), guessed[0])
        cause = f"The summaries don't determine {describe(missing)}, which this answer needs."
        remedy = f"Add `{describe(missing)} = …` or an equivalent summary, or give the data."
        if any(ask.kind is Kind.EVIDENCE for ask in asks_in(find.question)):
            question = answer.question if answer else find.question
            return Answer(find, question, Method.NONE, message=f"{cause} {remedy}")
        raise DataError(cause, remedy, self.problem.summaries[0].line)

    def _depends_on(self, refill: Refill, find: Find, answer: Answer | None) -> bool:
        try:
            other = _attempted(self.context.refilled(refill), find)
        except (DataError, ImproperError):
            return answer is not None
        # Far out, numeric work may fail, which shows nothing.
        if refill.side and other.method is Method.NONE:
            return False
        return answer is None or not agree(answer, other)


def _weakest(answers: Sequence[Answer]) -> Answer:
    return max(answers, key=lambda answer: list(Method).index(answer.method))


def _attempted(context: Context, find: Find) -> Answer:
    question = find.question
    try:
        question = _in_full(context, question)
        return _answered(context, find, question)
    except NoAnswerError as reason:
        withheld = isinstance(reason, SelfCheckError)
        return Answer(find, question, Method.NONE, withheld=withheld, message=str(reason))
    except SymbayesError as error:
        raise error.at(find.line) from None


def _in_full(context: Context, question: Expr) -> Expr:
    """The question with its whole condition after each bar."""

    def in_full(ask: Ask) -> Ask:
        if (
            ask.kind in (Kind.CONDITIONALS, Kind.EVIDENCE) and not ask.given
        ) or ask.scope is Scope.REST:
            return ask
        if ask.kind in (Kind.CONJUGATE_PRIOR, Kind.SUFFICIENT, Kind.PRIOR_SAMPLE_SIZE):
            return ask
        setting = context.setting_of(ask)
        stated = given_in(Ask.of(ask.kind, given=ask.given, scope=Scope.PRIOR), context.problem)
        already = set(stated.bar(context.problem))
        given = [*ask.given, *(item for item in setting.bar if item not in already)]
        operands = ask.operands
        if ask.kind is Kind.LAW and not operands:
            unknowns = [name for name in context.problem.unknowns if name in setting.unknowns]
            laws = (context.problem.laws_of(name)[0] for name in unknowns)
            operands = tuple(law.variable if law.indices else law.subject for law in laws)
        return Ask.of(ask.kind, *operands, given=given, scope=ask.scope)

    return question.xreplace({ask: in_full(ask) for ask in asks_in(question)})


def _answered(context: Context, find: Find, question: Expr) -> Answer:
    kind = question.kind if isinstance(question, Ask) else None
    if kind is Kind.CONDITIONALS:
        return _conditionals(context, find, question)
    trail, written = Trail(), context.problem.written_out(question)
    answer = Answer(find, question, Method.EXACT)
    if kind in LAW_KINDS:
        setting = context.setting_of(written)
        law = law_asked(setting, written, question.operands, trail)
        answer = with_parameters(answer, law, setting, trail)
    else:
        formula, env = worked_out(context, written, trail)
        asks = asks_in(written) or [Ask.of(Kind.LAW)]
        setting = context.setting_of(asks[0])
        answer = replace(answer, quantity=quantity_of(formula, env, context, trail))
    if kind is Kind.LAW and len(written.operands) == 1:
        answer = replace(answer, average=weighted_average(setting, written.operands[0]))
    return replace(
        answer,
        method=trail.method,
        derivations=tuple(dict.fromkeys(trail.derivations)),
        named_values=_named_values(written, setting, trail),
        conditions=setting.open_conditions(trail.conditions),
        formula_conditions=setting.essential(trail.conditions),
        checked=trail.checked and context.self_check,
        message=trail.message,
    )


def _named_values(question: Expr, setting: Setting, trail: Trail) -> dict[Symbol, Quantity]:
    """The value of each abbreviation, unless the question's terms give it different ones."""
    context, env = setting.context, setting.env
    bars = {context.setting_of(ask).given.values for ask in asks_in(question)}
    disputed = {name for bar in bars for name, _ in bar} if len(bars) > 1 else set()
    names = {name: formula for d in trail.derivations for name, formula in d.names.items()}
    used = {name: names_in(context.namer.spelt_out(formula)) for name, formula in names.items()}
    return {
        name: quantity_of(formula, env, context, Trail())
        for name, formula in names.items()
        if not used[name].isdisjoint(env.values) and used[name].isdisjoint(disputed)
    }


def _conditionals(context: Context, find: Find, question: Ask) -> Answer:
    setting = context.setting_of(Ask.of(Kind.LAW))

    def conditional(unknown: Unknown) -> Answer:
        """Component by component or, where the model uses the vector whole, as one block."""
        subjects = [unknown.law(unknown.prior).subject]
        subjects += [Array(unknown.name, plate.upper) for plate in unknown.plates[:1]]
        finds = (Find(Ask.of(Kind.LAW, s, scope=Scope.REST), find.line) for s in subjects)
        answers = []
        for each in finds:
            answers.append(_attempted(context, each))
            if answers[-1].method is not Method.NONE:
                return answers[-1]
        return answers[0]

    parts = tuple(conditional(setting.unknown(name)) for name in context.problem.unknowns)
    worst = _weakest(parts)
    checked = all(part.checked for part in parts)
    return Answer(find, question, worst.method, parts=parts, checked=checked, message=worst.message)
