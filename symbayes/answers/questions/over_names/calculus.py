"""Derivatives, integrals and limits of a formula, which may hold questions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sympy import Add, Basic, Eq, Expr, Ge, Gt, Le, Lt, Ne, S, Tuple, oo

from symbayes.algebra.breaks import breaks_in
from symbayes.algebra.calculus import Slope, derivative, gradient
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Role, Special
from symbayes.algebra.growth import Growth, T, UnknownGrowthError
from symbayes.algebra.indexed import Integral, Reduction, names_in, substitute, uses
from symbayes.algebra.matrices import is_matrix, put_in
from symbayes.algebra.simplest import simplest
from symbayes.algebra.support import Interval, Support
from symbayes.answers.context import Context
from symbayes.answers.given import everything_observed
from symbayes.answers.questions.limits import growth_of_totals
from symbayes.answers.questions.over_names.equation_steps import tell, told_by, with_formulas
from symbayes.answers.questions.over_names.posed import Posed, WorkOut
from symbayes.answers.result import Check, Result, estimates_in
from symbayes.answers.routines import answers
from symbayes.answers.selfcheck import verify
from symbayes.engine.as_written import as_written, in_turn, with_signs_held
from symbayes.engine.integral_steps import MOST_TERMS_TOLD, Axis, IntegralSteps
from symbayes.engine.integrate import integrate
from symbayes.engine.narrate import Chainer
from symbayes.engine.solving.domains import where_real
from symbayes.engine.steps import Note, Rule, Told
from symbayes.engine.summaries.expectation import NOT_FINITE, integrals_of
from symbayes.engine.summaries.limits import FAR, far_limit, on_the_way
from symbayes.errors import NoAnswerError
from symbayes.model.questions import Ask, Kind, asks_in
from symbayes.model.unrolling import throughout

_FROM_ABOVE = Note("from above")


@answers(Kind.DERIVATIVE)
def slope(ask: Ask, context: Context, work_out: WorkOut) -> Result[Basic]:
    posed, subject = Posed(ask, context, work_out), ask.binding.ranges[0].subject
    (name,), point = posed.names, ask.operands[1]
    # The answer keeps the conditions on the name, since it is a formula in that name.
    formula = work_out(posed.body, posed.context).map(context.namer.spelt_out)
    if any(isinstance(test, Eq) and uses(test, name) for test in formula.conditions):
        raise NoAnswerError(f"The formula holds only at single values of {name}.")
    if formula.value in NOT_FINITE:
        raise NoAnswerError("The formula has no finite value, so it has no derivative.")

    def of(part: Basic) -> Basic:
        if isinstance(part, Tuple):
            return Tuple(*map(of, part))
        return gradient(part, subject) if is_matrix(subject) else derivative(part, name)

    raw = of(formula.value)
    put = {} if point == subject else {name: point}
    tests = (*formula.conditions, *_off_its_corners(formula.value, posed), *_within_ranges(posed))
    conditions = tuple(put_in(test, put) for test in tests)
    found = replace(formula.giving(put_in(simplest(raw), put)), conditions=conditions).unchecked()
    return told_by(found, posed, _tell_slope, formula, raw, found.value)


def _off_its_corners(formula: Basic, posed: Posed) -> Iterator[Basic]:
    """There is no derivative where one piece of a formula gives way to another."""
    facts = posed.facts(inside=False)
    for test, plates in breaks_in(formula):
        gap = test.lhs - test.rhs
        if uses(gap, *posed.names) and not (facts.holds(gap > 0) or facts.holds(gap < 0)):
            yield throughout(Ne(*test.args, evaluate=False), plates)


def _within_ranges(posed: Posed) -> Iterator[Basic]:
    """A distribution function is level outside its range, where its density's formula goes on."""
    facts = posed.facts(inside=False)
    for call in posed.body.atoms(Special):
        if call.role in (Role.CDF, Role.TAIL) and uses(x := call.args[-1], *posed.names):
            tests = [x > 0, x < 1][: len(call.ends)]
            yield from (test for test in tests if not facts.holds(test))


def _tell_slope(posed: Posed, formula: Result[Expr], raw: Basic, value: Basic) -> Iterator[Told]:
    chainer, subject = Chainer(posed.ask), posed.ask.binding.ranges[0].subject
    if posed.ask.operands[1] == subject and not estimates_in(value):
        if posed.body.has(Ask):
            chainer.add(_FROM_ABOVE, True, Slope(formula.value, subject))
        is_sum = raw.is_Add and not is_matrix(raw)
        chainer.add(Rule.DIFFERENTIATE, True, with_signs_held(raw) if is_sum else raw)
        chainer.add(Rule.SIMPLIFY, True, value)
    yield from formula.derivations
    yield tell(posed, chainer)


@answers(Kind.INTEGRAL)
def integral(ask: Ask, context: Context, work_out: WorkOut) -> Result[Basic]:
    posed = Posed(ask, context, work_out)
    (domain,), facts = posed.region.domains, posed.facts()
    posed.require_valid_throughout()
    formula, name = posed.formula(posed.body), domain.name
    if not isinstance(formula.value, Expr) or is_matrix(formula.value):
        raise NoAnswerError("Only a number can be integrated. Ask about single entries.")
    support: Support = domain.space or Interval(domain.lower, domain.upper)
    terms = None
    if domain.space:
        outcome = integrate([formula.value], domain.subject, support, facts)
        if outcome.integral is None:
            raise NoAnswerError(f"The integrand is no known kernel in the vector {name}.")
        terms = [(S.One, formula.value, outcome.integral)]
    elif isinstance(support, Interval) and domain.lower != oo and domain.upper != -oo:
        ends = posed.facts(replace(posed.region, domains=()))
        ends.relied_on = facts.relied_on
        if ends.require(Le(*support.expressions)):
            terms = facts.attempt(integrals_of, formula.value, name, support, facts)
    if terms is None:
        left = formula.giving(Integral(formula.value, name, domain.lower, domain.upper))
        return left.unchecked()
    value = simplest(Add(*(factor * part for factor, _, part in terms)))
    found = formula.giving(value).resting_on(facts.relied_on).unchecked()
    return told_by(found, posed, _tell_integral, formula, support, terms, found)


def _tell_integral(
    posed: Posed,
    formula: Result[Expr],
    support: Support,
    terms: list[tuple[Expr, Expr, Expr]],
    found: Result[Expr],
) -> Iterator[Told]:
    (domain,), chainer = posed.region.domains, Chainer(posed.ask)
    plate, facts = (
        (domain.name, domain.lower, domain.upper),
        posed.facts().assuming(found.conditions),
    )
    if posed.body.has(Ask):
        chainer.add(_FROM_ABOVE, True, Integral(as_written(formula.value), *plate))
    axes, worked = [Axis(domain.subject, support)], None
    if len(terms) == 1 and found.value not in NOT_FINITE:
        worked = IntegralSteps(chainer, facts, posed.namer).work([formula.value], axes)
    if worked is None and 1 < len(terms) <= MOST_TERMS_TOLD:
        apart = [factor * Integral(part, *plate) for factor, part, _ in terms]
        chainer.add(Note("term by term"), True, in_turn(apart))
        chainer.add(Note("integrate"), True, in_turn([c * part for c, _, part in terms]))
    chainer.add(Rule.SIMPLIFY if chainer.steps else Note("integrate"), True, found.value)
    yield from formula.derivations
    yield tell(posed, chainer)


@answers(Kind.VALUE_AT_LIMIT)
def limit(ask: Ask, context: Context, work_out: WorkOut) -> Result[Basic]:
    posed, destination = Posed(ask, context, work_out), ask.operands[1]
    (name,), (domain,) = posed.names, posed.region.domains
    formula = work_out(posed.body, posed.context).map(context.namer.spelt_out)
    facts = posed.facts(replace(posed.region, domains=()))
    if destination.is_infinite:
        positions = [FAR if destination == oo else -FAR]
    else:
        sides = (s for s, end in ((1, domain.upper), (-1, domain.lower)) if end != destination)
        positions = [destination + side / FAR for side in sides]
    if domain.whole and not destination.is_infinite:
        raise NoAnswerError(f"{name} is a whole number. For its value, write `| {name} = …`.")
    if not (positions := [at for at in positions if _stays_real(posed, at, facts)]):
        raise NoAnswerError(f"The formula has no real value as {name} → {destination}.")
    conditioned = posed.context.conditioned(everything_observed(posed.context.problem))
    has_data = uses(formula.value, *posed.context.problem.observed) and posed.body.has(Ask)
    limits, ran = [], []
    for position in positions:
        counts = growth_of_totals(conditioned, name, position) if has_data else {}
        own = (test for test in formula.conditions if uses(test, name))
        bounds = (*own, *(test for test in domain.bounds_on(name) if not uses(test, *counts)))
        if not all(_holds_in_the_end(on_the_way(t, name, position, counts), facts) for t in bounds):
            raise NoAnswerError(f"No formula was found that holds as {name} → {destination}.")
        moving = on_the_way(formula.value, name, position, counts)
        limits.append(found := _limit_of(moving, facts))
        if found is None:
            raise NoAnswerError(f"The limit as {name} → {destination} was not found.")
        is_finite = isinstance(found, Expr) and not found.has(oo, -oo) and not estimates_in(moving)
        ran.append(is_finite and _is_seen(posed, moving, found, formula, facts))
    if len(set(limits)) > 1:
        raise NoAnswerError(f"The limits from the two sides of {name} = {destination} differ.")
    conditions = tuple(test for test in formula.conditions if not uses(test, name))
    result = replace(formula.giving(limits[0]), conditions=conditions).resting_on(facts.relied_on)
    result = result.checked_by(Check.IDENTITY, all(ran))
    return told_by(result, posed, _tell_limit, formula, result.value)


def _stays_real(posed: Posed, position: Expr, facts: Facts) -> bool:
    """False if a root or a log ends up being of a negative number, on this way to the limit."""
    (name,) = posed.names
    for test, plates in where_real(posed.body):
        if plates or test.has(Ask, Reduction) or not uses(test, name):
            continue
        with suppress(UnknownGrowthError):
            inside = substitute(on_the_way(test.lhs, name, position, {}), {FAR: T})
            leading = Growth(facts).leading(inside).coefficient
            if facts.decide(Lt(leading, 0)):
                return False
            facts.require(Gt(leading, 0))
    return True


def _is_seen(posed: Posed, moving: Expr, found: Expr, formula: Result[Expr], facts: Facts) -> bool:
    """A formula may near its limit too slowly for that to be seen, as 1/log n does."""
    conditioned = posed.context.conditioned(everything_observed(posed.context.problem))
    conditions = [c for c in (*formula.conditions, *facts.relied_on) if not uses(c, *posed.names)]
    with suppress(NoAnswerError):
        return verify.tends_to(moving, FAR, found, conditioned, conditions)
    return False


def _holds_in_the_end(test: Basic, facts: Facts) -> bool:
    if not names_in(test) & {FAR}:
        return bool(facts.require(test))
    if not isinstance(test, Ge | Gt | Le | Lt):
        return False
    with suppress(UnknownGrowthError):
        return Growth(facts).ends_above(substitute(test.gts - test.lts, {FAR: T}))
    return False


def _limit_of(moving: Basic, facts: Facts) -> Basic | None:
    if isinstance(moving, Tuple):
        parts = [_limit_of(part, facts) for part in moving]
        return None if None in parts else Tuple(*parts)
    if (found := facts.attempt(far_limit, moving, facts)) is not None and not found.has(
        S.NaN, S.ComplexInfinity
    ):
        return found
    if is_matrix(moving):
        return None
    with suppress(UnknownGrowthError):
        return simplest(Growth(facts.assuming([T > 1])).limit(substitute(moving, {FAR: T})))
    return None


def _tell_limit(posed: Posed, formula: Result[Expr], value: Basic) -> Iterator[Told]:
    chainer = Chainer(posed.ask)
    if asks_in(posed.body) and isinstance(formula.value, Expr):
        chainer.add(_FROM_ABOVE, True, with_formulas(posed.ask, simplest(formula.value)))
    chainer.add(Note("only the leading terms count"), True, value)
    yield from formula.derivations
    yield tell(posed, chainer)
