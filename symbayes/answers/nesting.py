"""A formula in questions, with each replaced by its answer: questions inside questions too.

An answer is a formula in the names that surround its question, valid under its conditions. So a
value after a bar is put into the answer at once, and no other term sees it.

The modules for the rarer questions are imported where those arise, to keep start-up short.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sympy import Basic, Eq, Expr, Ge, Mul, Symbol, Tuple, log

from symbayes.algebra.indexed import (
    Element,
    Integral,
    Reduction,
    apart_from,
    names_in,
    ordered,
    uses,
)
from symbayes.algebra.logarithms import log_of_weight
from symbayes.algebra.matrices import Entry, Stack, is_matrix, without_shape
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import Interval, equal
from symbayes.answers.arrays import with_answers
from symbayes.answers.cases import NoFormulaError, averaged_over_names, with_names_set
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.conditioning import entries_exist, under_its_bar
from symbayes.answers.context import Context
from symbayes.answers.defined import (
    is_almost_sure,
    require_answer_defined,
    require_body_defined,
    require_defined,
    require_value,
    with_exponents,
)
from symbayes.answers.evident import evident_in
from symbayes.answers.given import (
    given_in,
    with_values_in,
)
from symbayes.answers.numbers import with_errors_carried
from symbayes.answers.possible import unproved
from symbayes.answers.questions.lookup import routine_for
from symbayes.answers.result import Result, combined, estimates_in
from symbayes.errors import NoAnswerError, SelfCheckError
from symbayes.model.bars import assignment_in, is_function_of_several, names_after_bar
from symbayes.model.conformity import guards_of
from symbayes.model.gaps import Gap, cancelled, gaps_in, own_gaps
from symbayes.model.questions import (
    APPROXIMATIONS,
    LAW_KINDS,
    Ask,
    Kind,
    Scope,
    asks_in,
    is_variational,
)
from symbayes.model.unrolling import can_unroll, joined, terms_of, throughout

MOST_TERMS = 500
"""Of a sum or a list whose questions are answered one by one."""


@dataclass(frozen=True)
class Place:
    """Where a formula stands: in a problem, and perhaps inside a question about it."""

    context: Context
    outer: ConditionedProblem | None = None
    around: frozenset[Symbol] = frozenset()
    """For the formula of argmin(…) and its kin, the names that questions around that average."""
    guards: tuple[Basic, ...] | None = None
    """The cases that it stands in, if it must still be shown to have a value there."""

    def in_argument(self, node: Basic, position: int) -> "Place":
        if self.guards is None:
            return self
        return replace(self, guards=(*self.guards, *guards_of(node, position)))

    @property
    def averaged(self) -> frozenset[Symbol]:
        return frozenset(self.outer.unknowns if self.outer else ())


def worked_out(node: Basic, place: Place) -> Result[Basic]:
    """`node` has no definitions left in it."""
    if isinstance(node, Ask):
        if node.kind in LAW_KINDS or routine_for(node.kind) is None:
            raise NoAnswerError(
                f"`{node.kind}` gives a distribution, which is no part of a formula."
            )
        found = _inner(node, place) if place.outer else answered(node, place.context, place.around)
        if found.general or not is_variational(node):
            return found
        from symbayes.answers.questions.variational import without_open_fit

        return without_open_fit(found)
    if not node.has(Ask):
        return Result(cancelled(node)).resting_on(_having_a_value(node, place))
    if isinstance(node, Reduction):
        return _over_an_index(node, place)
    parts = [worked_out(arg, place.in_argument(node, k)) for k, arg in enumerate(node.args)]
    conditions = _having_a_value(node, place)
    inside = node.args[0] if isinstance(node, log) else None
    if isinstance(inside, Ask) and inside.kind is Kind.EVIDENCE:
        as_a_sum = partial(_log_of_product, place.context, parts[0].conditions)
        return parts[0].map(as_a_sum).resting_on(conditions)
    build = Mul if isinstance(node, Factors) else lambda *args: with_answers(node, args)
    conditions += entries_exist(node, place.context) if isinstance(node, Entry) else []
    return combined(build, parts).resting_on(conditions)


def _having_a_value(node: Basic, place: Place) -> list[Basic]:
    """What a step of arithmetic needs, before its result cancels. Raises if the values fail it."""
    if place.guards is None or node.is_Atom:
        return []
    problem, plain = place.context.problem, replace(place, guards=None)
    node = with_exponents(node, problem)
    gaps = [Gap(node, *own) for own in own_gaps(node)] if node.has(Ask) else gaps_in(node, problem)
    return [
        condition
        for gap in gaps
        for condition in require_value(
            gap._replace(guards=(*place.guards, *gap.guards)),
            place.context,
            lambda part: worked_out(part, plain).value,
        )
    ]


def _log_of_product(context: Context, conditions: Collection[Basic], product: Expr) -> Expr:
    """An evidence is a long product, and its log is read term by term."""
    facts = context.ranges.facts.sharing_names(context.namer.formulas).assuming(conditions)
    return log_of_weight(product, facts)


def answered(ask: Ask, context: Context, averaged: Collection[Symbol] = ()) -> Result[Any]:
    """A law or a formula. `averaged` are the names that questions around it average over."""
    if (key := (ask, frozenset(averaged))) not in context.results:
        bar = _bar_worked_out(ask, context, averaged)
        work = partial(_by_its_route, context=context, averaged=averaged)
        found = with_errors_carried(work, bar.value, context.env, context.namer)
        context.results[key] = found.after(bar)
    return context.results[key]


def _by_its_route(ask: Ask, context: Context, averaged: Collection[Symbol]) -> Result[Any]:
    if ask.kind.form.binds:
        return _over_names(ask, context, frozenset(averaged))
    return under_its_bar(ask, context, averaged, answered, _once_conditioned)


def _over_names(ask: Ask, context: Context, averaged: frozenset[Symbol]) -> Result[Any]:
    """The routine gets the question itself, and the means to work its formula out."""
    from symbayes.answers.questions.over_names.posed import Posed

    if ask.binding.ranges[1:] and ask.operands[1:]:
        whole = answered(ask.asking(ask.kind, ask.binding), context, averaged)
        return whole.map(lambda values: values[int(ask.operands[1]) - 1])
    routine = routine_for(ask.kind)
    assert routine is not None

    def work_out(node: Basic, at: Context) -> Result[Basic]:
        return worked_out(node, Place(at, around=averaged))

    posed = Posed(ask, context, work_out)
    provisos = require_body_defined(posed)
    found = routine(ask, context, work_out).map(cancelled)
    _require_none_of(context.problem.indices - names_in(ask), found.value)
    return found.resting_on([*provisos, *require_answer_defined(posed, found.value)])


def _once_conditioned(ask: Ask, conditioned: ConditionedProblem) -> Result[Any]:
    if ask.kind.form.of_model:
        return _by_its_routine(ask, conditioned)
    if ask.scope in APPROXIMATIONS:
        from symbayes.answers.approximate import approximately

        inner = {each: _within(each, conditioned) for each in asks_in(ask.args[1])}
        operands = ask.args[1].xreplace({each: found.value for each, found in inner.items()})
        plain = ask.with_parts(operands.args, ask.given)
        provisos = require_defined((), conditioned, partial(_if_a_formula, conditioned))
        found = approximately(plain, conditioned, _once_conditioned)
        return found.after(*inner.values()).resting_on(provisos)
    provisos = require_defined(ask.operands, conditioned, partial(_if_a_formula, conditioned))
    if ask.kind is Kind.BAYES_FACTOR and not uses(ask.args[1], *conditioned.context.problem.data):
        before = conditioned.without_data()
        provisos += require_defined(ask.operands, before, partial(_if_a_formula, before))
    plain = ask.with_parts([*map(cancelled, ask.operands)], ask.given)
    found = _by_its_routine(plain, conditioned).resting_on(provisos)
    _require_averaged_out(plain, found.value, conditioned)
    return found


def _require_averaged_out(ask: Ask, value: Any, conditioned: ConditionedProblem) -> None:
    """A summary is a function of what it is given. No values are needed to see that it isn't."""
    if ask.kind is Kind.DENSITY or ask.scope is Scope.REST or not isinstance(value, Expr):
        return
    is_a_point = ask.kind.form.at is not None
    own = names_in(Tuple(*ask.given, *ask.operands[1:] * is_a_point))
    _require_none_of(frozenset(conditioned.unknowns) - own, value)


def _require_none_of(names: frozenset[Symbol], value: Basic) -> None:
    if left := ordered(names_in(value) & names):
        raise SelfCheckError(
            f"The answer still has {left[0]} in it, so it is withheld. Please report this problem."
        )


def _if_a_formula(outer: ConditionedProblem, node: Basic) -> Basic | None:
    with suppress(NoFormulaError):
        return _within(node, outer).value
    return None


def _by_its_routine(ask: Ask, conditioned: ConditionedProblem) -> Result[Any]:
    routine = routine_for(ask.kind)
    assert routine is not None
    try:
        operands = worked_out(Tuple(*ask.operands), Place(conditioned.context, conditioned))
    except NoFormulaError as reason:
        return averaged_over_names(ask, conditioned, reason, _within, answered)
    # An inner formula may be harder to average than the inner question itself.
    has_integral = operands.value.has(Integral) and ask.args[1].has(Ask)
    if has_integral and (by_cases := _over_inner_names(ask, conditioned)):
        return by_cases
    try:
        found = with_errors_carried(
            lambda each: _for_each_entry(routine(conditioned, *each.args), each.args, conditioned),
            operands.value,
            conditioned.env,
            conditioned.namer,
        )
    except NoAnswerError as failure:
        tried = has_integral or isinstance(failure, SelfCheckError)
        if not tried and (by_cases := _over_inner_names(ask, conditioned)):
            return by_cases
        raise
    return found.after(operands.unchecked() if ask.args[1].has(Ask) else operands)


def _over_inner_names(ask: Ask, conditioned: ConditionedProblem) -> Result[Any] | None:
    for inner in asks_in(ask.args[1])[:1]:
        if names := names_after_bar(inner).intersection(conditioned.unknowns):
            with suppress(NoAnswerError):
                no_formula = NoFormulaError(inner, names)
                return averaged_over_names(ask, conditioned, no_formula, _within, answered)
    return None


def _within(node: Basic, outer: ConditionedProblem) -> Result[Basic]:
    return worked_out(node, Place(outer.context, outer))


def _for_each_entry(
    found: Result[Any], operands: tuple[Basic, ...], conditioned: ConditionedProblem
) -> Result[Any]:
    """An indexed unknown that is asked about whole has one answer for each of its entries."""
    if not (operands and conditioned.unknown_is_plated(whole := without_shape(operands[0]))):
        return found
    (plate, *inner), value = conditioned.unknown(whole).plates, found.value
    if not isinstance(value, Expr) or inner or is_matrix(value) or not uses(value, plate.index):
        return found
    conditions = tuple(throughout(condition, [plate]) for condition in found.conditions)
    return replace(found, value=Stack(value, *plate), conditions=conditions)


def _bar_worked_out(ask: Ask, context: Context, averaged: Collection[Symbol]) -> Result[Ask]:
    """The question with those after its bar answered. They see its other values."""
    if not ask.args[2].has(Ask):
        return Result(ask)
    stated = given_in(ask, context.problem, averaged)
    others = tuple(pair for pair in stated.assignments if not pair[1].has(Ask))
    conditioned = context.bar(replace(stated, events=(), assignments=others)).conditioned
    items = []
    for item in ask.given:
        try:
            found = worked_out(item, Place(conditioned.context, conditioned, guards=()))
        except NoFormulaError as reason:
            raise NoAnswerError(str(reason)) from None
        if isinstance(item, Eq) and item.has(Ask) and assignment_in(item, ask, context.problem):
            # A value that is worked out from the data is a number, and no event on those data.
            name = without_shape(item.lhs)
            data = names_in(found.value.rhs).intersection(context.problem.data)
            if name in data or (data and ask.scope is Scope.PRIOR):
                held = _held(found.giving(found.value.rhs), data, conditioned.context)
                found = held.map(partial(equal, item.lhs))
        items.append(found)
    return combined(lambda *given: ask.with_parts(ask.operands, given), items).unchecked()


def _inner(ask: Ask, place: Place) -> Result[Basic]:
    """A function of the names after its bar, whatever values the file gives them."""
    outer, context = place.outer, place.context
    assert outer is not None
    problem = context.problem
    unobserved = set(problem.variables).difference(problem.observed)
    set_outside = {name: value for name, value in outer.given.values if name in unobserved}
    ask = with_names_set(ask, set_outside)
    open_names = names_after_bar(ask) & place.averaged
    plain = [item for item in ask.given if not is_function_of_several(item, problem)]
    given = given_in(ask.with_parts(ask.operands, plain), problem, open_names)
    implied = ask.scope is not Scope.PRIOR and not uses(Tuple(*ask.given), *problem.data)
    if (
        implied
        and not ask.kind.form.binds
        and (unnamed := ordered(set(set_outside) - given.variables))
    ):
        raise NoAnswerError(
            f"It isn't clear whether an inner question is conditional on {unnamed[0]}. Put after "
            "its own bar the names that it is conditional on."
        )
    try:
        own_context = context.with_priors_fixed if open_names else context
        found = answered(ask, own_context.without_values(open_names), open_names)
    except NoAnswerError as reason:
        if not open_names:
            raise
        raise NoFormulaError(ask, open_names) from reason
    found = _held(found, place.averaged - open_names, context)
    if not open_names:
        return found
    facts = outer.facts.afresh()
    own = [condition for condition in found.conditions if uses(condition, *open_names)]
    # The average finds the root of a negative number for itself.
    roots = [c for c in own if isinstance(c, Ge) and isinstance(found.value, Basic)]
    roots = evident_in(found.value, roots) if roots else roots
    if not all(c in roots or is_almost_sure(c, outer) or facts.decide(c) for c in own):
        raise NoFormulaError(ask, open_names)
    others = tuple(condition for condition in found.conditions if condition not in own)
    return replace(found, conditions=others).resting_on(facts.relied_on)


def _held(found: Result[Basic], names: Collection[Symbol], context: Context) -> Result[Basic]:
    """Data that a question uses without naming them keep their values, and are not averaged."""
    held = names_in(Tuple(found.value, *found.conditions)).intersection(names)
    if not held:
        return found
    if missing := ordered(held.difference(context.env.values)):
        raise NoAnswerError(
            f"An inner question uses {missing[0]}, which the outer one leaves open. To average "
            f"over {missing[0]}, put it after the inner question's bar."
        )
    sizes = names_in(Tuple(*(s for name in held for s in context.problem.shapes.get(name, ()))))
    values = {n: context.env.values[n] for n in (*held, *sizes) if n in context.env.values}
    conditions = tuple(with_values_in(condition, values) for condition in found.conditions)
    return replace(found, value=with_values_in(found.value, values), conditions=conditions).picked()


def _over_an_index(node: Reduction, place: Place) -> Result[Basic]:
    """By one formula for all the terms where that holds for each, and else term by term."""
    context = place.context
    constants = context.problem.names.difference(context.problem.unknowns)
    if isinstance(node, Integral) and node.body.has(Ask) and node.plate.index in constants:
        raise NoAnswerError(
            f"An integral of questions over {node.plate.index} can't stand here. Ask for it by "
            "itself, with no unknown outside its questions."
        )
    # In `sum(P(y = k) for k in 0..1)`, k is not the model's constant of that name.
    # Nor is i, in `sum(E(r | x[i] > 1) for i in 1..n)`, the model's letter for every entry.
    events = (i for ask in node.body.atoms(Ask) for i in ask.given if not isinstance(i, Expr))
    own = node.plate.index in context.problem.indices and not uses(Tuple(*events), node.plate.index)
    body, plate = apart_from(node, () if own else context.problem.names)
    ends = worked_out(plate.ends, place)
    plate = plate._replace(lower=ends.value[0], upper=ends.value[1])
    node = node.func(body, *plate)
    env = place.outer.env if place.outer else context.env
    span = [env.precise(end) for end in plate.ends] if env.knows(plate.ends) else None
    listable = span is not None and can_unroll(node) and span[1] - span[0] < MOST_TERMS
    in_a_bar = any(uses(ask.args[2], plate.index) for ask in body.atoms(Ask))
    if not (listable and in_a_bar):
        try:
            return _for_all_terms(node, place).after(ends)
        except NoAnswerError:
            if not listable:
                raise
    assert span is not None
    first, last = map(int, span)
    terms = [worked_out(term, place) for term in terms_of(node, first, last)]
    # The terms' workings differ only in a value, so the first stands for them all.
    terms[1:] = [term.untold() for term in terms[1:]]
    fixed = (equal(end, at) for end, at in zip(plate.ends, (first, last), strict=True))
    found = combined(lambda *each: joined(node, each), terms).after(ends)
    return found.resting_on(filter(names_in, fixed))


def _for_all_terms(node: Reduction, place: Place) -> Result[Basic]:
    plate = node.plate
    # A question that carries the model's own index too is left to `require_one_reading`.
    is_own = plate.index in place.context.problem.indices
    asks = (ask for ask in node.body.atoms(Ask) if not (is_own and uses(ask.args[1], plate.index)))
    bare = (item for ask in asks for item in ask.given if isinstance(item, Element))
    if uses(Tuple(*bare), plate.index):
        raise NoAnswerError("A question can be conditional on a whole list, but not on one entry.")
    found = worked_out(node.body, place)
    facts = place.context.ranges.facts
    if can_unroll(node):
        facts = facts.with_integers([plate.index]).assuming(
            Interval(*plate.ends).bounds_on(plate.index)
        )
    own = unproved((c for c in found.conditions if uses(c, plate.index)), facts)
    others = [condition for condition in found.conditions if not uses(condition, plate.index)]
    others += entries_exist(node, place.context)
    conditions = (*dict.fromkeys(others), *(throughout(condition, [plate]) for condition in own))
    env = place.context.env
    if not all(env.holds(c) for c in conditions if c not in found.conditions and env.knows(c)):
        raise NoAnswerError("The formula for one term doesn't hold for all of them.")
    if uses(node.body, plate.index) and (estimates_in(found.value) or not found.general):
        raise NoAnswerError("The terms have no formula in their index.")
    return replace(found, value=node.func(found.value, *plate), conditions=conditions)
