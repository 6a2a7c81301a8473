"""From a problem's questions to its answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from threading import RLock
from typing import Any

from sympy import Basic, Expr, Tuple

from symbayes.algebra.indexed import Element, Largest, Smallest, names_in, ordered, substitute
from symbayes.algebra.left_out import others_in
from symbayes.algebra.simplest import simplest
from symbayes.answers.answer import Answer, Solution
from symbayes.answers.context import Context
from symbayes.answers.given import given_in
from symbayes.answers.negativity import require_nonnegative
from symbayes.answers.nesting import Place, answered, worked_out
from symbayes.answers.posterior.blocks import gibbs_targets
from symbayes.answers.quantities import agree, with_result
from symbayes.answers.questions.prior_weight import weighted_average
from symbayes.answers.result import Check, Method, Result, weakest
from symbayes.answers.reuse import (
    differs_in_values,
    evaluated,
    is_plain_question,
    is_reusable,
    needs_of,
)
from symbayes.answers.selfcheck.coverage import checks_of, of_the_steps
from symbayes.engine.eliminate import Unknown
from symbayes.errors import (
    DataError,
    EdgeError,
    ImproperError,
    NoAnswerError,
    SelfCheckError,
    SymbayesError,
    bare,
)
from symbayes.model.approximations import factor_questions
from symbayes.model.asking import Examiner
from symbayes.model.bars import is_function_of_several
from symbayes.model.gaps import cancelled
from symbayes.model.instances import row_instance
from symbayes.model.positions import on_line
from symbayes.model.problem import Find, Problem
from symbayes.model.questions import APPROXIMATIONS, LAW_KINDS, Ask, Kind, Scope, asks_in
from symbayes.model.settling import rewritten
from symbayes.numerics.environment import Environment, Refill
from symbayes.numerics.validate import check_under_flat_priors, describe, validate
from symbayes.progress import tracked

_DEFAULT = Find(Ask.of(Kind.LAW))


def solve(problem: Problem, self_check: bool = True) -> Solution:
    """Answer each `find`. A fault in the model or its data is raised, and stops them all."""
    solver = Solver(problem, self_check)
    finds = problem.finds or (_DEFAULT,) * (not problem.claims)
    solver.validate()
    if finds == (_DEFAULT,):
        Examiner(problem).check(_DEFAULT.question)
    return Solution(problem, tuple(map(solver.answer, tracked(finds, "question"))))


class Solver:
    """Answers any number of questions about one problem, and shares the work among them.

    `general` has the same problem with other values or none. Its formulas serve where they may.
    """

    def __init__(
        self, problem: Problem, self_check: bool = True, general: "Solver | None" = None
    ) -> None:
        self.problem, self.self_check = problem, self_check
        self._general: Solver | None = None
        self._turn: RLock = RLock()
        self.rows = [Solver(row_instance(problem, row), self_check, self) for row in problem.rows]
        self._formulas: dict[Expr, tuple[Answer, Result[Any]] | None] = {}
        self._confirmed: set[Basic] = set()
        """Questions, each with a formula that was seen to answer it. The rows share them."""
        for row in self.rows:
            row._confirmed = self._confirmed
        general = general and (general._general or general)
        if general and not self.rows and differs_in_values(general.problem, problem):
            self._general, self._turn = general, general._turn

    @cached_property
    def env(self) -> Environment:
        return Environment.of(self.problem)

    @cached_property
    def _valid_env(self) -> Environment:
        """The values, once each law is known to allow them."""
        if not self.rows:
            validate(self.problem, self.env)
        return self.env

    @cached_property
    def context(self) -> Context:
        context = Context(self.problem, self._valid_env, self.self_check)
        context.turn = self._turn
        if not self.rows:
            check_under_flat_priors(context.ranges.problem, self.env)
            require_nonnegative(context)
        return context

    @cached_property
    def _lawful_env(self) -> Environment:
        """The values, once the priors are known to keep every parameter valid under them."""
        env, needs = self._valid_env, self._general._needs if self._general else None
        met = needs is not None and all(env.knows(need) and env.holds(need) for need in needs)
        return env if met else self.context.env

    @cached_property
    def _needs(self) -> tuple[Basic, ...] | None:
        try:
            return needs_of(self.context)
        except SymbayesError:
            return None

    def validate(self) -> None:
        """Raise the first fault that the values show, in any row."""
        for solver in tracked(self.rows or [self], "row"):
            _ = solver._lawful_env
        for solver in self.rows[1:]:
            for find in (find for find in self.problem.finds if find.question.has(Element)):
                with on_line(find.line):
                    Examiner(solver.problem).check_entries(find.question)

    def answer(self, find: Find) -> Answer:
        with self._turn:
            return self._answer(find)

    def _answer(self, find: Find) -> Answer:
        if self.rows:
            return self._by_rows(find)
        if parts := _parts_of(find.question, self.problem):
            return _in_parts(find, find.question, [self._answer(Find(p, find.line)) for p in parts])
        if known := self.by_general_formula(find):
            return known
        try:
            answer, found = _attempted(self.context, find)
        except (DataError, ImproperError):
            self._require_summaries(find, None)
            raise
        if isinstance(answer.reason, EdgeError):
            return self._with_numbers_written_in(find) or answer
        return self._require_summaries(find, answer) or self._checked(answer, found)

    def _with_numbers_written_in(self, find: Find) -> Answer | None:
        """The answer from laws that have the constants' values in them, and so no 0 log 0."""
        problem = self.problem
        asks = problem.written_out(find.question).atoms(Ask)
        # A question may be about a constant, or give it another value.
        kept = names_in(Tuple(*asks)).union(problem.variables, problem.structural, problem.used_up)
        used = frozenset().union(*(law.names for law in problem.laws)) - kept
        numbers = {n: v for n in ordered(used) if isinstance(v := problem.values.get(n), Expr)}
        if not numbers:
            return None
        plain = rewritten(problem, lambda formula: substitute(formula, numbers))
        try:
            answer = Solver(plain, self.self_check).answer(find)
        except SymbayesError:
            return None
        if answer.method is Method.NONE:
            return None
        quantity = answer.quantity
        exact = (
            quantity.formula
            if quantity.exact is None and quantity.value is None
            else quantity.exact
        )
        return replace(answer, general=False, quantity=replace(quantity, formula=None, exact=exact))

    def by_general_formula(self, find: Find, told: bool = True) -> Answer | None:
        """The answer, if it needs no derivation of its own. Unless `told`, it has no steps."""
        with self._turn:
            return self._general._at(find, self._lawful_env, told) if self._general else None

    def _at(self, find: Find, env: Environment, told: bool) -> Answer | None:
        """The answer at other values, if this problem's formula holds there."""
        if find.question not in self._formulas:
            self._formulas[find.question] = self._formula_for(find)
        if (known := self._formulas[find.question]) is None:
            return None
        answer, found = replace(known[0], find=find), known[1] if told else known[1].untold()
        return evaluated(answer, found, self.context, env)

    def _formula_for(self, find: Find) -> tuple[Answer, Result[Any]] | None:
        if not is_plain_question(find.question):
            return None
        try:
            answer, found = _attempted(self.context, find)
        except SymbayesError:
            return None
        if found is None or not is_reusable(answer, found):
            return None
        answer = self._checked(answer, found)
        return (answer, found) if answer.checked or not self.self_check else None

    def _checked(self, answer: Answer, found: Result[Any] | None) -> Answer:
        # An integral that is kept is the question's definition. Its closed steps have been checked.
        if found is None or not self.self_check or self.problem.keeps_integrals:
            return answer
        question = self.problem.written_out(answer.question)
        try:
            checks = checks_of(self.context, question, found, self._confirmed)
        except SelfCheckError as reason:
            return _no_answer(answer.find, answer.question, reason)
        return replace(answer, checked_by=checks)

    def _by_rows(self, find: Find) -> Answer:
        rows = tuple(solver.answer(find) for solver in tracked(self.rows, "row"))
        general = None
        if all(row.problem.laws == self.problem.laws for row in self.rows):
            with suppress(SymbayesError):
                general = _attempted(self.context, find)[0]
        worst = _weakest(rows)
        withheld = any(row.withheld for row in rows)
        if general is None or general.method is Method.NONE or withheld:
            general = Answer(find, rows[0].question, worst.method)
        message = worst.message if worst.method is Method.NONE else general.message
        general = replace(general, withheld=withheld, message=message)
        return replace(general, method=worst.method, rows=rows, checked_by=_shared_checks(rows))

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
        if any(ask.kind in (Kind.EVIDENCE, Kind.LIKELIHOOD) for ask in asks_in(find.question)):
            question = answer.question if answer else find.question
            return Answer(find, question, Method.NONE, message=f"{cause} {remedy}")
        raise DataError(cause, remedy, self.problem.summaries[0].line)

    def _depends_on(self, refill: Refill, find: Find, answer: Answer | None) -> bool:
        try:
            other = _attempted(self.context.refilled(refill), find)[0]
        except (DataError, ImproperError):
            return answer is not None
        # Far out, numeric work may fail, which shows nothing.
        if refill.side and other.method is Method.NONE:
            return False
        return answer is None or not agree(answer, other)


def _weakest(answers: Sequence[Answer]) -> Answer:
    method = weakest(answer.method for answer in answers)
    return next(answer for answer in answers if answer.method is method)


def _shared_checks(answers: Sequence[Answer]) -> frozenset[Check]:
    checks = [answer.checked_by for answer in answers]
    return frozenset().union(*checks) if all(checks) else frozenset()


def _no_answer(find: Find, question: Expr, reason: NoAnswerError) -> Answer:
    withheld = isinstance(reason, SelfCheckError) and not isinstance(reason, EdgeError)
    return Answer(
        find, question, Method.NONE, reason=bare(reason), withheld=withheld, message=str(reason)
    )


def _attempted(context: Context, find: Find) -> tuple[Answer, Result[Any] | None]:
    """The answer, and the result that it was made from if that is still to be checked."""
    question = find.question
    try:
        question = with_its_data(context.problem, question)
        kind = question.kind if isinstance(question, Ask) else None
        if kind is Kind.CONDITIONALS and question.operands:
            raise NoAnswerError("Collapsed conditionals are found for the posterior itself.")
        if kind is Kind.CONDITIONALS and question.scope not in APPROXIMATIONS:
            return _conditionals(context, find, question), None
        written = context.problem.written_out(question)
        found = (
            answered(written, context)
            if kind in LAW_KINDS
            or kind is Kind.ELBO
            or (kind and question.scope is Scope.VARIATIONAL)
            else worked_out(written, Place(context, guards=()))
        )
        found, average = found if kind in LAW_KINDS else found.map(simplest), None
        if (
            kind in (Kind.LAW, Kind.MEAN)
            and len(written.operands) == 1
            and not Tuple(*written.args).has(Ask)
            and written.scope not in APPROXIMATIONS
            and not others_in(written.given)
            and not any(
                is_function_of_several(part, context.problem)
                for item in written.given
                for part in (item.args if item.is_Equality else [item])
            )
        ):
            average = partial(
                weighted_average, context.conditioned_by(written), cancelled(written.operands[0])
            )
        unvalued = Answer(find, question, Method.EXACT)
        return with_result(unvalued, found, context, context.env, average), found
    except NoAnswerError as reason:
        return _no_answer(find, question, reason), None
    except SymbayesError as error:
        raise error.at(find.line) from None


def with_its_data(problem: Problem, question: Expr) -> Expr:
    """The question with the data that it is conditional on after each bar."""

    def in_full(ask: Ask) -> Ask:
        if ask.kind.form.binds:
            return ask.within(in_full)
        whole = ask.kind in (Kind.CONDITIONALS, Kind.EVIDENCE, Kind.ELBO) and not ask.given
        if whole or ask.scope is Scope.REST or ask.kind.form.of_model:
            return ask
        if any(is_function_of_several(problem.written_out(item), problem) for item in ask.given):
            return ask
        given = given_in(ask, problem)
        stated = given_in(Ask.of(ask.kind, given=ask.given, scope=Scope.PRIOR), problem)
        already = {*stated.bar(problem), *dict(given.assignments)}
        implied = [item for item in given.bar(problem) if item not in already]
        operands = ask.operands
        if ask.kind is Kind.LAW and not operands:
            unknowns = [name for name in problem.unknowns if name not in given.variables]
            laws = (problem.laws_of(name)[0] for name in unknowns)
            operands = tuple(law.variable if law.indices else law.subject for law in laws)
        elif ask.scope is Scope.DATA and not ask.given:
            # Only here is it sure that an inner question has the data of the file.
            inner = (each for each in asks_in(ask.args[1]) if each.scope is Scope.DATA)
            operands = ask.args[1].xreplace({each: in_full(each) for each in inner}).args
        return ask.with_parts(operands, [*ask.given, *implied])

    return question.xreplace({ask: in_full(ask) for ask in asks_in(question)})


def _conditionals(context: Context, find: Find, question: Ask) -> Answer:
    conditioned = context.conditioned_by(Ask.of(Kind.LAW))

    def conditional(unknown: Unknown) -> Answer:
        """The first of its ways that has a named law, or else the first that has any."""
        answers = []
        for target in gibbs_targets(unknown, context.problem):
            each = Find(Ask.of(Kind.LAW, target, scope=Scope.REST), find.line)
            answer, found = _attempted(context, each)
            if found is not None and context.self_check:
                answer = replace(answer, checked_by=of_the_steps(found))
            answers.append(answer)
            if answer.distribution is not None and answer.distribution.normalised:
                return answer
        return next((a for a in reversed(answers) if a.distribution is not None), answers[-1])

    parts = [conditional(conditioned.unknown(name)) for name in context.problem.unknowns]
    return _in_parts(find, question, parts)


def _parts_of(question: Expr, problem: Problem) -> list[Ask]:
    """The questions that stand for one about every unknown's factor or collapsed conditional."""
    if isinstance(question, Ask) and question.kind is Kind.CONDITIONALS and question.operands:
        from symbayes.answers.collapsed.questions import collapsed_conditionals

        return collapsed_conditionals(question, problem)
    return factor_questions(question, problem)


def _in_parts(find: Find, question: Ask, parts: Sequence[Answer]) -> Answer:
    worst = _weakest(parts)
    whole = Answer(find, question, worst.method, parts=(*parts,), message=worst.message)
    return replace(whole, checked_by=_shared_checks(parts))
