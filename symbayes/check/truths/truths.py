"""The true value of each question in a claim, as a formula that holds at a test point."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from sympy import Basic, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.functions import Alias, Indicator
from symbayes.algebra.indexed import (
    Largest,
    Mean,
    Over,
    Product,
    Reduction,
    Smallest,
    Total,
    fresh_index,
    names_in,
    substitute,
    uses,
)
from symbayes.algebra.matrices import is_matrix
from symbayes.answers.answer import Answer
from symbayes.answers.arrays import with_answers_in
from symbayes.answers.bars import sizes_of
from symbayes.answers.given import given_in
from symbayes.answers.questions.likelihoods import with_flat_priors
from symbayes.answers.questions.variational import AT_ONE_OF_SEVERAL
from symbayes.answers.result import Method, estimates_in
from symbayes.answers.solver import Solver
from symbayes.check.laws import density_of, law_question, targets_of
from symbayes.check.points.cases import TestPoint
from symbayes.check.points.measures import estimate
from symbayes.check.truths.densities import Densities, summed_out
from symbayes.errors import (
    DataError,
    ImproperConditionalError,
    ImproperError,
    LimitError,
    ModelError,
    NoAnswerError,
    OutOfReachError,
    SelfCheckError,
    SymbayesError,
    bare,
)
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint
from symbayes.model.demands import stated_conditions
from symbayes.model.gaps import gaps_in
from symbayes.model.instances import instance
from symbayes.model.problem import Find, Problem, Value
from symbayes.model.questions import (
    APPROXIMATIONS,
    FUNCTIONS_OF_PARAMETERS,
    LAW_KINDS,
    Ask,
    Kind,
    asks_in,
)
from symbayes.numerics.wording import describe

ERRORS_ALLOWED = 5
"""A computed value is taken to lie within this many of its stated errors."""
_LEAST_ERROR = 1e-13
_CONDITIONAL = (Kind.MEAN, Kind.VARIANCE, Kind.SD, Kind.COVARIANCE, Kind.MODE, Kind.VALUE_AT_LIMIT)
"""The questions whose formulas may need more than a proper law."""
_WITHHELD = "The true value failed its own independent check, so it was not used."


class RefusedPointError(NoAnswerError):
    """The model doesn't allow a test point's values, so no claim is about them."""


class OutOfSolvesError(OutOfReachError):
    """A comparison has solved the problem at as many points as it may."""


@dataclass
class Effort:
    """How one comparison may come by its truths."""

    solves: int
    """How many more test points may be solved one by one."""
    afresh: bool = False
    """Whether to solve at the point's own values, and trust no general formula."""
    last: TestPoint | None = None

    def spend(self, test_point: TestPoint) -> None:
        if test_point is not self.last:
            if self.solves <= 0:
                raise OutOfSolvesError("The true value takes too long to find at more points.")
            self.solves, self.last = self.solves - 1, test_point


class Truths:
    def __init__(self, problem: Problem) -> None:
        solver = Solver(problem)
        solver.validate()
        self._rows_share_laws = all(row.problem.laws == problem.laws for row in solver.rows)
        self._problem = replace(problem, rows=(), finds=(), claims=())
        solver = Solver(self._problem) if problem.rows else solver
        self._solvers: dict[Hashable, Solver] = {(): solver}
        self._answers: dict[Hashable, Answer | Exception] = {}
        self._formulas: dict[Hashable, Expr | NoAnswerError] = {}
        self.with_several_fits: dict[TestPoint, None] = {}
        """The points at which an answer was taken at one of several mean-field fixed points."""
        self._flat: dict[tuple[Symbol, ...], Problem] = {}
        self._context = context = solver.context
        self.model = replace(context.problem, rows=problem.rows)
        self.densities = Densities(context)
        self.proper = all(law.distribution.normalised for law in self.model.laws)
        self._indices = frozenset(p.index for law in problem.laws for p in law.plates)

    def resolved(
        self,
        side: Expr,
        test_point: TestPoint,
        effort: Effort,
        moving: frozenset[Symbol] = frozenset(),
    ) -> Expr:
        """The side with its questions answered, but for a factor free of the `moving` names."""
        if not side.has(Ask):
            return side
        if not self._rows_share_laws:
            raise NoAnswerError("The rows of `vary` are different models. Check each by itself.")
        factors = [factor.as_base_exp() for factor in Mul.make_args(side)]
        inner = Tuple(
            *(Tuple(b, e) for b, e in factors if not (isinstance(b, Ask) and e.is_Number))
        )
        truths = {}
        for ask in _questions_in(side):
            if not isinstance(ask, Ask):
                truths[ask] = self._quantity(ask, test_point, effort, side)
                continue
            loose = bool(moving) and not inner.has(ask)
            truths[ask] = self._truth(
                ask, test_point, effort, moving if loose else frozenset(), side
            )
        self._require_value(side, truths, test_point)
        return with_answers_in(side, truths)

    def _require_value(self, side: Expr, truths: dict[Expr, Expr], test_point: TestPoint) -> None:
        """Arithmetic on summaries may cancel a division by 0, or the root of a negative number."""
        if any(ask.kind is Kind.DENSITY or ask.kind in LAW_KINDS for ask in asks_in(side)):
            return
        for gap in (gap for gap in gaps_in(side, self.model) if gap.test is not S.false):
            subject = with_answers_in(gap.test.lhs, truths)
            if gap.guards or gap.plates or is_matrix(subject) or not isinstance(subject, Expr):
                continue
            there = Indicator(gap.test.func(subject, gap.test.rhs, evaluate=False))
            if test_point.env.knows(there) and not test_point.measure(there).zero:
                reason = f"{describe(gap.part)} has no value, since {describe(gap.test)}."
                raise RefusedPointError(reason)

    def _truth(
        self, ask: Ask, test_point: TestPoint, effort: Effort, moving: frozenset[Symbol], side: Expr
    ) -> Expr:
        if ask.kind in LAW_KINDS:
            return self._of_law(ask, test_point, effort, False)
        if ask.kind is not Kind.DENSITY:
            return self._quantity(ask, test_point, effort, side)
        found = self._density(ask, test_point, effort, moving)
        if all(isinstance(item, Expr) for item in ask.given):
            return found
        # A density from the model's own laws doesn't yet have the values after the bar in it.
        given = given_in(ask, self.model)
        if self.model.used_up.intersection(dict(given.assignments)) and not self.model.worked_out:
            raise NoAnswerError("A value after the bar makes another model of it.")
        return self._context.bar(replace(given, left_out=())).outside(found)

    def formula(self, ask: Ask) -> Expr:
        """The answer for all values at once, as a derivative needs it."""
        if ask.kind is Kind.DENSITY and all(isinstance(item, Expr) for item in ask.given):
            with suppress(NoAnswerError):
                return self._stated(self.densities.own, ask)
        answer = self.general(law_question(ask))
        if answer is not None and ask.kind is Kind.DENSITY:
            if answer.general and answer.distribution is not None:
                return self._normalised(answer.distribution, targets_of(ask, self.model), False)
        elif answer and answer.method is Method.EXACT and answer.quantity.formula is not None:
            return answer.quantity.formula
        raise NoAnswerError("The true value has no formula to work with.")

    def kernel(self, ask: Ask) -> Expr:
        return self._stated(self.densities.kernel, ask)

    def set_by(self, ask: Ask) -> dict[Symbol, Value]:
        """The numbers after a question's bar, with the sizes and the data that follow from them."""
        if all(isinstance(item, Expr) for item in ask.given) or ask.args[2].has(Ask):
            return {}
        try:
            stages = self._context.bar(given_in(ask, self.model)).stages
        except NoAnswerError:
            return {}
        return {name: value for stage in stages for name, value in stage.values.items()}

    def formulas_in(self, ask: Ask) -> list[tuple[Symbol, Expr]]:
        """What a question's bar sets, as written, unless by a question or a running index."""
        try:
            formulas = dict(given_in(ask, self.model).assignments)
            pairs = (formulas | sizes_of(formulas, self.model)).items()
        except NoAnswerError:
            return []
        known = self.model.names - self._indices
        return [(n, f) for n, f in pairs if not f.has(Ask) and names_in(f) <= known - {n}]

    def _density(
        self, ask: Ask, test_point: TestPoint, effort: Effort, moving: frozenset[Symbol]
    ) -> Expr:
        with suppress(NoAnswerError):
            return self._stated(self.densities.own, ask)
        given = given_in(ask, self.model)
        loose = bool(moving) and given.variables.isdisjoint(moving)
        if loose and not uses(Tuple(*targets_of(ask, self.model), *given.left_out), *moving):
            return S.One
        failures = []
        for route in self._routes(ask, test_point, effort, loose):
            try:
                return route()
            except OutOfSolvesError:
                raise
            except NoAnswerError as failure:
                failures.append(failure)
        # That the kernel is not to be had from the laws alone tells the user nothing.
        telling = failures[1] if loose else failures[0]
        raise next((f for f in failures if isinstance(f, SelfCheckError)), telling)

    def _routes(
        self, ask: Ask, test_point: TestPoint, effort: Effort, loose: bool
    ) -> Iterator[Callable[[], Expr]]:
        """Ways to a density, the surest first."""
        if loose:
            yield partial(self.kernel, ask)
        about_data = uses(Tuple(*ask.operands), *self.model.data)
        by_law = partial(self._of_law, law_question(ask), test_point, effort, loose)
        if not about_data:
            yield by_law
        if ask.scope in APPROXIMATIONS:
            return
        # The evidence normalises a prior that is given up to a constant, and π(θ) doesn't.
        for by_quadrature in (not self.proper, self.proper):
            yield partial(self._quotient, ask, test_point, effort, by_quadrature)
        if about_data:
            yield by_law

    def _quotient(
        self, ask: Ask, test_point: TestPoint, effort: Effort, by_quadrature: bool
    ) -> Expr:
        return self.resolved(self.densities.quotient(ask, by_quadrature), test_point, effort)

    def _stated(self, method: Callable[[Ask], Expr], ask: Ask) -> Expr:
        if ask.scope in APPROXIMATIONS:
            raise NoAnswerError("The model doesn't state an approximation.")
        if (key := (method, ask)) not in self._formulas:
            try:
                self._formulas[key] = method(ask)
            except NoAnswerError as reason:
                self._formulas[key] = reason
        if isinstance(found := self._formulas[key], NoAnswerError):
            raise NoAnswerError(str(found))
        return found

    def _of_law(self, ask: Ask, test_point: TestPoint, effort: Effort, loose: bool) -> Expr:
        return self._normalised(
            self.law(ask, test_point, effort), targets_of(ask, self.model), loose
        )

    def _normalised(self, law: Distribution, targets: tuple[Expr, ...], loose: bool) -> Expr:
        density = density_of(law, targets)
        if not (law.normalised or loose):
            if isinstance(law, Joint):
                raise NoAnswerError("The density's constant has no closed form.")
            value = fresh_index(law.names | self.model.names, "tus")
            density /= summed_out(law.density(value), value, law.support)
        labels = (name for name in density.atoms(Alias) if name not in self.model.variables)
        return substitute(density, {label: label.meaning for label in labels})

    def law(self, ask: Ask, test_point: TestPoint, effort: Effort) -> Distribution:
        def is_general(answer: Answer) -> bool:
            law = answer.distribution
            exact = answer.method is Method.EXACT or not (law and law.normalised)
            return law is not None and answer.general and exact

        law = self._answer_for(ask, test_point, effort, is_general).distribution
        if law is None:
            raise NoAnswerError("The distribution has no closed form.")
        computed = estimates_in(Tuple(*law.expressions))
        numbers = {e: estimate(e.value, ERRORS_ALLOWED * e.error, e.name) for e in computed}
        return law.substituted(numbers) if numbers else law

    def _quantity(self, ask: Expr, test_point: TestPoint, effort: Effort, side: Expr) -> Expr:
        answer = self._answer_for(ask, test_point, effort, _has_formula)
        if _has_formula(answer):
            return answer.quantity.formula
        bound = (node.plate.index for node in side.atoms(Reduction) if node.body.has(ask))
        if (value := answer.quantity.value) is None or uses(ask, *bound):
            raise NoAnswerError("The true value has no closed form, and could not be computed.")
        if answer.method is Method.EXACT and isinstance(answer.quantity.exact, Expr):
            return answer.quantity.exact
        size = abs(value) if hasattr(value, "_mpf_") and abs(value) < 1e300 else 0
        error = max(ERRORS_ALLOWED * (answer.quantity.error or 0), _LEAST_ERROR * float(size))
        return estimate(value, error, f"{len(str(ask))}{value}")

    def _answer_for(
        self, ask: Expr, test_point: TestPoint, effort: Effort, is_general: Callable[[Answer], bool]
    ) -> Answer:
        general = None if effort.afresh else self.general(ask)
        if general and is_general(general) and self._applies(general, test_point):
            return general
        return self.at(ask, test_point, effort)

    def general(self, ask: Expr) -> Answer | None:
        """The answer to the file's own problem, if it has one."""
        found = self._answer((), ask, lambda: self._problem)
        return found if isinstance(found, Answer) and found.method is not Method.NONE else None

    def has_formula(self, ask: Ask) -> bool:
        return (answer := self.general(ask)) is not None and _has_formula(answer)

    def finite_if(self, sides: Basic) -> Iterator[Basic]:
        """What the formulas for moments, modes and limits rest on, beyond what their laws do."""
        for ask in (a for a in asks_in(sides) if a.kind in _CONDITIONAL or self._has_ends(a)):
            if (found := self.general(ask)) is not None and found.formula_conditions:
                names = [name for name in self.model.unknowns if uses(ask.args[1], name)]
                laws = (self.general(ask.asking(Kind.LAW, name)) for name in names)
                proper_if = {test for law in laws if law for test in law.formula_conditions}
                yield from (test for test in found.formula_conditions if test not in proper_if)

    def _has_ends(self, ask: Ask) -> bool:
        """Whether a name varies over a range, at whose end an optimum or a solution may stop."""
        ranges = ask.binding.ranges if ask.kind.form.binds else ()
        return any(
            each.name in self.model.names or each != Over.of(each.subject) for each in ranges
        )

    def _applies(self, answer: Answer, test_point: TestPoint) -> bool:
        tests = [c.indicator for c in stated_conditions(self.model, answer.formula_conditions)]
        return all(
            test_point.env.knows(test) and not test_point.measure(test).zero for test in tests
        )

    def at(self, ask: Expr, test_point: TestPoint, effort: Effort) -> Answer:
        """The answer with the point's own values for the constants, the data and what is given."""
        given = frozenset().union(*(given_in(each, self.model).variables for each in asks_in(ask)))
        hidden = {*self.model.unknowns, *(event.variable for event in self.model.events)} - given
        if isinstance(ask, Ask) and ask.kind in FUNCTIONS_OF_PARAMETERS and self.has_formula(ask):
            # They stay symbols, as the model may refuse values at which a likelihood is defined.
            hidden |= names_in(ask.args[1]).intersection(self.model.unknowns)
        drawn = {name: value for name, value in test_point.drawn.items() if name not in hidden}
        sizes = (size for shape in self.model.shapes.values() for size in shape)
        own = self.model.names.union(self.model.shapes, *map(names_in, sizes))
        places = {
            name: drawn.pop(name)
            for name in list(drawn)
            if name in self._indices or (name not in own and uses(ask, name))
        }
        if drawn or places:
            effort.spend(test_point)

        problem = partial(instance, self._problem, drawn)
        found = self._answer(tuple(drawn.items()), substitute(ask, places), problem)
        if isinstance(found, ImproperError):
            raise ImproperError(found.cause)
        if isinstance(found, LimitError):
            raise OutOfReachError(found.message)
        if isinstance(found, DataError | ModelError):
            raise RefusedPointError(found.message)
        if isinstance(found, Exception):
            raise NoAnswerError(found.message if isinstance(found, SymbayesError) else str(found))
        if found.method is Method.NONE:
            reason = found.reason or NoAnswerError(found.message)
            raise SelfCheckError(_WITHHELD) if found.withheld else bare(reason)
        if found.message == AT_ONE_OF_SEVERAL:
            self.with_several_fits[test_point] = None
        if found.method is Method.SAMPLED:
            effort.solves = min(effort.solves, 1) - 1
        return found

    def given(self, ask: Ask) -> frozenset[Symbol]:
        """The variables after the bar, or all of them if the solver can't take that condition."""
        try:
            return given_in(ask, self.model).variables
        except NoAnswerError:
            return frozenset(self.model.variables)

    def with_flat_priors(self, names: tuple[Symbol, ...]) -> Problem:
        """The model in which these range over all that the data's laws allow."""
        if names not in self._flat:
            try:
                self._flat[names] = with_flat_priors(self._context, names).problem
            except (NoAnswerError, SymbayesError):
                self._flat[names] = self.model
        return self._flat[names]

    def require_proper(self, ask: Ask, test_point: TestPoint) -> None:
        """Raise an error where there is no law to make a claim about."""
        try:
            self.at(law_question(ask), test_point, Effort(1))
        except ImproperConditionalError as error:
            raise ImproperError(str(error)) from error
        except RefusedPointError:
            raise
        except NoAnswerError:
            pass

    def _answer(
        self, values: Hashable, ask: Expr, problem: Callable[[], Problem]
    ) -> Answer | Exception:
        if (key := (values, ask)) not in self._answers:
            try:
                if values not in self._solvers:
                    self._solvers[values] = Solver(problem())
                self._answers[key] = self._solvers[values].answer(Find(ask))
            except (SymbayesError, NoAnswerError) as error:
                self._answers[key] = error
        return self._answers[key]


def _has_formula(answer: Answer) -> bool:
    return answer.method is Method.EXACT and answer.quantity.formula is not None


def _questions_in(node: Basic) -> list[Expr]:
    """The outermost. A sum of summaries is one, since its terms may have no common formula."""
    if isinstance(node, Ask):
        return [node]
    asks = asks_in(node) if isinstance(node, Total | Mean | Product | Largest | Smallest) else []
    if asks and not any(ask.kind is Kind.DENSITY or ask.kind in LAW_KINDS for ask in asks):
        return [node]
    return list(dict.fromkeys(found for arg in node.args for found in _questions_in(arg)))
