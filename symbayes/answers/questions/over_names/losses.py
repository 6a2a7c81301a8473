"""argmin and argmax. An expected loss is taken apart first, as a lecturer would.

Its mean is linear, so the decision comes outside and the answer is a formula in moments. A loss
that is straight on both sides of its target gives a quantile. Neither needs the law in closed form.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sympy import (
    Abs,
    Add,
    Basic,
    Dummy,
    Expr,
    Ge,
    Gt,
    Le,
    Max,
    Min,
    Mul,
    Rational,
    S,
    Symbol,
    exp,
    log,
)

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Reduction, names_in, ordered, split_factors, substitute, uses
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.logarithms import log_as_sum
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.simplest import simplest
from symbayes.algebra.tidy import factored, is_zero, multiplied_out
from symbayes.answers.context import Context
from symbayes.answers.numbers import has_number, number_of
from symbayes.answers.possible import unproved
from symbayes.answers.posterior.telling import laws_among, retold
from symbayes.answers.questions.over_names import optimum_steps as steps
from symbayes.answers.questions.over_names import searches
from symbayes.answers.questions.over_names.equation_steps import told_by
from symbayes.answers.questions.over_names.equations import zeros_of
from symbayes.answers.questions.over_names.optima import (
    Objective,
    Optimum,
    best_on,
    in_closed_form,
    optimum_of,
)
from symbayes.answers.questions.over_names.posed import Posed, WorkOut
from symbayes.answers.result import Method, Result, at_centres, combined, estimates_in
from symbayes.answers.routines import answers
from symbayes.engine.branches import cases_of
from symbayes.engine.solving.roots import with_plain_logs
from symbayes.engine.summaries.expectation import NOT_FINITE
from symbayes.errors import NoAnswerError
from symbayes.model.questions import APPROXIMATIONS, Ask, Kind, asks_in
from symbayes.numerics.wording import describe

_DENSITIES = ("evidence", "likelihood", "density", "pdf")
_CHOICES = (Abs, Max, Min, When, Indicator)
_JUST_PAST = Rational(1, 10**6)
"""The share of a quantile by which one looks past it, to see whether the law has mass there."""


@answers(Kind.ARGMIN)
@answers(Kind.ARGMAX)
def best(ask: Ask, context: Context, work_out: WorkOut) -> Result[Basic]:
    posed, sense = Posed(ask, context, work_out), 1 if ask.kind is Kind.ARGMAX else -1
    if posed.is_outside_the_model and all(domain.is_real for domain in posed.region.domains):
        for route in (_in_moments, _at_a_corner):
            if (found := route(posed, sense)) is not None:
                return found.unchecked()
    body = posed.body
    if isinstance(body, log) and _is_density(body.args[0]):
        body = body.args[0]
    if (formula := posed.formula_if_any(body)) is None:
        return _one_by_one(posed, sense)
    if not isinstance(formula.value, Expr) or is_matrix(formula.value):
        raise NoAnswerError(f"{ask.kind} needs one number, but its formula gives a list.")
    around = posed.facts(replace(posed.region, domains=()))
    objective = Objective.of(formula.value, posed.region, around, sense, _is_density(body))
    optimum = optimum_of(objective, posed.env, posed.namer)
    posed.require_allowed(optimum.value.values)
    found = optimum.map(lambda each: each.answer).after(formula).unchecked()
    found = told_by(found, posed, steps.tell_formula, body, formula, objective, optimum.value)
    return _beside_the_prior(posed, optimum.value, found)


def _is_density(body: Basic) -> bool:
    return all(isinstance(f, Ask) and f.kind.value in _DENSITIES for f in Mul.make_args(body))


def _beside_the_prior(posed: Posed, optimum: Optimum, found: Result[Basic]) -> Result[Basic]:
    for domain, value in zip(posed.region.domains, optimum.values, strict=True):
        is_unknown = domain.name in posed.context.problem.unknowns and domain.is_real
        for law in posed.context.problem.laws_of(domain.name) if is_unknown else ():
            inside = law.distribution.support.contains(at_centres(value))
            if posed.env.knows(inside) and not posed.env.holds(inside):
                return found.saying(
                    f"The prior of {domain.name} leaves this value out. To keep to a range, write "
                    f"it after the name: `for {domain.name} in [0, 1]`."
                )
    return found


def _one_by_one(posed: Posed, sense: int) -> Result[Basic]:
    domains = posed.region.domains
    if any(is_matrix(domain.subject) for domain in domains):
        posed.formula(posed.body)  # It says why there is none.
    each = searches.OneByOne(posed, posed.body, domains)
    optimum = Optimum(
        tuple(best_on(each.landscape(sense), domains, posed.env, sense, each.searching))
    )
    found = each.grounds.giving(optimum.answer)
    found = replace(found, method=Method.NUMERIC) if estimates_in(found.value) else found
    return told_by(found, posed, steps.tell_one_by_one, each, sense, optimum)


def _losses_in(posed: Posed) -> list[Ask] | None:
    """The means that depend on the decision, if no other question does."""
    asks = [ask for ask in asks_in(posed.body) if uses(ask, *posed.names)]
    sums = [node for node in posed.body.atoms(Reduction) if node.body.has(Ask)]
    if any(uses(ask, node.plate.index) for node in sums for ask in asks):
        return None  # Each term has a mean of its own.
    for ask in asks:
        inner = (each for each in asks_in(ask.args[1]) if uses(each, *posed.names))
        if ask.kind is not Kind.MEAN or uses(ask.args[2], *posed.names) or any(inner):
            return None
        if is_matrix(ask.operands[0]) or ask.args[2].has(Ask) or ask.scope in APPROXIMATIONS:
            return None
    return asks or None


def _facts_in(posed: Posed, ask: Ask) -> tuple[Facts, Sequence[Symbol]]:
    """And the names that must stay inside the mean. A bar's values hold only there."""
    conditioned = posed.context.conditioned_by(ask)
    inside = [*conditioned.unknowns]
    if not all(item.is_Symbol for item in ask.given):
        inside += ordered(names_in(ask.operands[0]) - {*posed.names, *inside})
    return posed.region.facts(conditioned.facts.afresh()), inside


def _in_moments(posed: Posed, sense: int) -> Result[Basic] | None:
    opened, signs = {}, dict[Ask, int]()
    for ask in _losses_in(posed) or ():
        facts, unknowns = _facts_in(posed, ask)
        if (terms := _separated(ask.operands[0], posed.names, unknowns, facts)) is None:
            return None
        means = {h: S.One if h == 1 else ask.asking(Kind.MEAN, h) for h in terms}
        opened[ask] = Add(*(factor * means[h] for h, factor in terms.items()))
        # A square that vanishes at one point still has a positive mean.
        signs |= {m: _proved_sign(h, facts) for h, m in means.items() if h != 1}
    if not opened:
        return None
    in_means = posed.body.xreplace(opened)
    try:
        moments = {ask: posed.formula(ask) for ask in asks_in(in_means)}
    except NoAnswerError:
        return None
    if any(found.value in NOT_FINITE for found in moments.values()):
        _require_a_mean(posed, moments)
        return None
    stand_ins = {ask: Dummy() for ask in moments}
    known = [Gt(sign * stand_ins[ask], 0) for ask, sign in signs.items() if sign and ask in moments]
    around = posed.facts(replace(posed.region, domains=())).assuming(known)
    try:
        objective = Objective.of(in_means.xreplace(stand_ins), posed.region, around, sense, False)
        optimum = in_closed_form(objective, posed.env)
    except NoAnswerError:
        return None
    if optimum is None:
        return None
    values = {stand_ins[ask]: found.value for ask, found in moments.items()}
    tests = [c.xreplace(values) for c in (*optimum.conditions, *known)]
    tests = [t.func(simplest(t.lhs - t.rhs), 0) if t.is_Relational else t for t in tests]
    if any(posed.facts().decide(at_centres(test)) is False for test in tests):
        return None
    own = tests[: len(optimum.conditions)]
    found = combined(lambda *_: optimum.value.answer.xreplace(values), [*moments.values()])
    found = found.map(lambda answer: with_plain_logs(answer, posed.facts()))
    found = found.resting_on(unproved((t for t in own if not estimates_in(t)), posed.facts()))
    back = {stand_in: ask for ask, stand_in in stand_ins.items()}
    return told_by(found, posed, steps.tell_moments, objective, optimum.value, back, moments)


def _proved_sign(formula: Expr, facts: Facts) -> int:
    return next((sign for sign in (1, -1) if facts.holds(Ge(sign * formula, 0))), 0)


def _require_a_mean(posed: Posed, moments: dict[Ask, Result[Expr]]) -> None:
    """The terms may be infinite while their sum is not, which the whole formula will show."""
    if (whole := posed.formula_if_any(posed.body)) is None or whole.value in NOT_FINITE:
        wild = next(ask for ask, found in moments.items() if found.value in NOT_FINITE)
        raise _no_finite_mean(wild.operands[0])


def _no_finite_mean(part: Expr) -> NoAnswerError:
    return NoAnswerError(f"The loss has no finite mean, since {describe(part)} has none.")


def _separated(
    loss: Expr, names: Sequence[Symbol], unknowns: Sequence[Symbol], facts: Facts
) -> dict[Expr, Expr] | None:
    """The loss as a sum: each function of the unknowns, with its factor in the decision."""
    mixed = (each for each in loss.atoms(log) if uses(each, *names) and uses(each, *unknowns))
    loss = loss.xreplace({each: log_as_sum(each.args[0], facts) for each in mixed})
    terms: dict[Expr, Expr] = {}
    for term in Add.make_args(multiplied_out(loss)):
        outside, inside = split_factors(term, *unknowns)
        kept = []
        for factor in Mul.make_args(inside):
            if isinstance(factor, exp):
                parts = Add.make_args(multiplied_out(factor.exp))
                outside *= exp(Add(*(part for part in parts if not uses(part, *unknowns))))
                factor = exp(Add(*(part for part in parts if uses(part, *unknowns))))
            kept.append(factor)
        constant, inside = split_factors(factored(Mul(*kept)), *unknowns)
        outside *= constant
        if uses(inside, *names):
            return None
        terms[inside] = terms.get(inside, S.Zero) + outside
    return terms


def _at_a_corner(posed: Posed, sense: int) -> Result[Basic] | None:
    (name, *others), ask = posed.names, posed.body
    if others or _losses_in(posed) != [ask]:
        return None
    facts, unknowns = _facts_in(posed, ask)
    if (corner := _corner_of(ask.operands[0], name, facts)) is None:
        return None
    target, below, above = corner
    gains = (sense * below, -sense * above)
    if not all(facts.sign(gain, strictly=True) > 0 or facts.require(Gt(gain, 0)) for gain in gains):
        return None
    mean, whole = partial(ask.asking, Kind.MEAN), (below - above) * target
    size = posed.formula(mean(simplest(whole)))
    if size.value in NOT_FINITE:
        raise _no_finite_mean(split_factors(simplest(whole), *unknowns)[1])
    grounds = retold(size, laws_among, size.derivations).resting_on(facts.relied_on)
    if uses(below, *unknowns) or uses(above, *unknowns):
        slope = mean(above * Indicator(Le(target, name))) + mean(
            below * Indicator(Gt(target, name))
        )
        zeros = zeros_of(posed, slope)
        if len(zeros.value) != 1:
            return None
        found = zeros.giving(zeros.value[0]).untold().after(grounds)
        return told_by(found, posed, steps.tell_corner, sense, corner, slope, grounds, None)
    level = simplest(sense * below / (sense * below - sense * above))
    point = ask.asking(
        *((Kind.MEDIAN, target) if level == S.Half else (Kind.QUANTILE, target, level))
    )
    found = posed.formula(point)
    if not all(map(facts.require, posed.region.domains[0].bounds_on(at_centres(found.value)))):
        return None
    _require_one_quantile(posed, ask, target, level, found)
    # The mean was only needed to be finite, however it was found.
    found = found.after(replace(grounds, method=Method.EXACT, general=True))
    found = found.resting_on(facts.relied_on)
    return told_by(found, posed, steps.tell_corner, sense, corner, level, found, point)


def _corner_of(loss: Expr, name: Symbol, facts: Facts) -> tuple[Expr, Expr, Expr] | None:
    """Where a continuous loss bends, and its slopes below and above that if it is straight."""
    target, sides = None, [loss, loss]
    for side in (0, 1):
        while choices := [c for c in sides[side].atoms(*_CHOICES) if uses(c, name)]:
            node = min(choices, key=lambda choice: (len(str(choice)), str(choice)))
            test, then, otherwise = cases_of(node, name)
            is_order = test.is_Relational and hasattr(test, "gts")
            line = slope_and_offset(test.gts - test.lts, name, name) if is_order else None
            if not (line and (rises := facts.sign(line[0], strictly=True))):
                return None
            place = simplest(-line[1] / line[0])
            if target not in (None, place) or facts.is_constant(target := place):
                return None
            sides[side] = substitute(
                sides[side], {node: then if (rises > 0) == side else otherwise}
            )
    if target is None or not is_zero(substitute(sides[0] - sides[1], {name: target})):
        return None
    lines = [slope_and_offset(side, name, name) for side in sides]
    return None if lines[0] is None or lines[1] is None else (target, lines[0][0], lines[1][0])


def _require_one_quantile(
    posed: Posed, ask: Ask, target: Expr, level: Expr, found: Result[Expr]
) -> None:
    """Where the distribution function rests at the level, a whole stretch is equally good."""
    env, namer, problem = posed.env, posed.namer, posed.context.problem
    laws = [law.distribution for name in names_in(target) for law in problem.laws_of(name)]
    may_rest = any(law.support.discrete or law.atoms or law.name == "Mixture" for law in laws)
    if not (may_rest and has_number(found.value + level, env, namer)):
        return
    place = Rational(str(number_of(found.value, env, namer)[0]))
    past = ask.asking(Kind.PROBABILITY, Le(target, place + _JUST_PAST * (abs(place) or 1)))
    excess, error = number_of(posed.formula(past).value - level, env, namer)
    if excess <= error + 1e-20:
        raise NoAnswerError(
            f"A whole stretch of {posed.names[0]} from {float(place):.6g} upwards is equally good, "
            "so there is no single answer."
        )
