"""A question that is conditional on a total, or on another function of several variables.

The function becomes a variable of the model in place of one of those: given a, the total a + b has
the law of b, shifted by a. The question is then an ordinary one about that model.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from sympy import Add, Basic, Eq, Expr, Gt, S, Symbol, Tuple

from symbayes.algebra.functions import Alias
from symbayes.algebra.indexed import (
    Element,
    Mean,
    Product,
    Total,
    indices_of,
    names_in,
    subscripted,
    substitute,
    total,
    uses,
)
from symbayes.algebra.matrices import Array, stacked
from symbayes.algebra.nodes import Fraction
from symbayes.algebra.support import Interval, conjuncts
from symbayes.answers.bars import with_formulas_mapped
from symbayes.answers.context import Context
from symbayes.answers.given import Given
from symbayes.answers.result import Check, Result, estimates_in
from symbayes.answers.routines import Answered
from symbayes.answers.selfcheck import verify
from symbayes.engine.as_written import in_order
from symbayes.engine.change import change_of
from symbayes.engine.components import with_stand_in
from symbayes.engine.narrate import Chainer, density_of
from symbayes.engine.steps import Derivation, Note, Purpose, Step
from symbayes.errors import NoAnswerError, SelfCheckError, SymbayesError
from symbayes.families.arrays.multinomial import Multinomial, arrangements
from symbayes.families.base import Distribution
from symbayes.families.counts.poisson import Poisson
from symbayes.model.bars import is_function_of_several
from symbayes.model.problem import Law, Problem
from symbayes.model.questions import Ask, Kind, Scope
from symbayes.numerics.environment import Environment


class Restated(NamedTuple):
    """The same model in other variables, and what to put for the old ones."""

    problem: Problem
    replacements: dict[Basic, Expr]
    note: Note
    conditions: tuple[Basic, ...] = ()
    steps: tuple[Step, ...] = ()
    is_checked: bool = False
    """Whether the new laws were seen to have the same product as the old."""


class InOtherVariables(NamedTuple):
    """The question in a model in which `name`, which stands for `function`, is a variable."""

    ask: Ask
    context: Context
    restated: Restated
    name: Symbol
    function: Expr
    has_value: bool


def given_a_function(ask: Ask, context: Context, answer: Answered) -> Result[Any] | None:
    """None if the bar has no such function, or if this way leads to no answer."""
    for asked, own, restated, name, function, has_value in in_other_variables(ask, context):
        try:
            result = answer(asked, own, ())
        except SelfCheckError:
            raise
        except (NoAnswerError, SymbayesError):
            continue
        parts = (
            result.value.expressions if isinstance(result.value, Distribution) else [result.value]
        )
        if estimates_in(Tuple(*parts)) and has_value and _is_discrete(name, own.problem):
            return None  # As an event, it may still be summed exactly.
        result = with_formulas_mapped(result, partial(_put_back, name, function))
        subject = restated.steps[0].before if restated.steps else name
        opening = Derivation(Purpose.SUMMARY, subject, restated.steps, opening=restated.note)
        result = result.after(Result(None, restated.conditions, (opening,)))
        return result.checked_by(Check.IDENTITY, restated.is_checked)
    return None


def _put_back(name: Symbol, function: Expr, formula: Basic) -> Basic:
    return substitute(formula, {name: function})


def in_other_variables(ask: Ask, context: Context) -> Iterator[InOtherVariables]:
    """Each way to make the function after the bar a variable of the model."""
    problem = context.problem
    items = [part for whole in ask.given for part in conjuncts(whole)]
    sides = {item: item.args if item.is_Equality else (item, None) for item in items}
    found = [item for item in items if is_function_of_several(sides[item][0], problem)]
    is_plain = ask.scope in (Scope.DATA, Scope.PRIOR)
    if len(found) != 1 or not is_plain or ask.args[1].has(Ask) or ask.args[2].has(Ask):
        return
    function, value = sides[found[0]]
    others = Tuple(*(item for item in items if item != found[0]))
    if ask.kind.form.of_model or ask.kind in (Kind.EVIDENCE, Kind.BAYES_FACTOR):
        return
    if uses(others, *problem.used_up) or (value is not None and uses(value, *problem.variables)):
        return
    if isinstance(function, Mean):
        function, value = Total(*function.args), value and value * function.plate.size
    name = context.labels.get(function) or Alias(function)
    names_data = uses(function, *problem.data)
    for restated in _restatements(function, name, ask.args[1], others, context):
        operands = substitute(ask.args[1], restated.replacements)
        given = [name if value is None else Eq(name, value, evaluate=False), *others]
        scope = Scope.PRIOR if names_data else ask.scope
        try:
            env = Environment.of(restated.problem)
            own = Context(restated.problem, env, context.self_check, namer=context.namer)
        except (NoAnswerError, SymbayesError):
            continue
        asked = Ask.of(ask.kind, *operands, given=given, scope=scope)
        yield InOtherVariables(asked, own, restated, name, function, value is not None)


def _is_discrete(name: Symbol, problem: Problem) -> bool:
    return bool(problem.laws_of(name)[0].distribution.support.discrete)


def _restatements(
    function: Expr, name: Symbol, operands: Tuple, others: Tuple, context: Context
) -> Iterator[Restated]:
    """The variable that gives way is, if possible, one that isn't asked about."""
    problem = context.problem
    variables = [each for each in problem.variables if uses(function, each)]
    if any(
        event.variable in variables or uses(event.condition, *variables) for event in problem.events
    ):
        return
    if isinstance(function, Total):
        if restated := _for_a_plate(function, name, operands, others, context):
            yield restated
        if restated := _as_multinomial(function, name, operands, others, context):
            yield restated
        return
    if any(problem.shapes.get(each) for each in variables):
        return
    for old in sorted(variables, key=lambda each: (uses(operands, each), -variables.index(each))):
        (law,) = problem.laws_of(old)
        if uses(others, old) or not problem.descendants(old).isdisjoint(variables):
            continue
        if (moved := _moved(law, function, name, context)) is not None:
            changed = _with_laws(problem, old, [Law(name, moved[0])], {old: moved[1]}, variables)
            is_count = law.distribution.support.discrete
            note = Note(
                "Take {0} as a variable in place of {1}. Given the others, its "
                + ("probability is" if is_count else "density is the Jacobian times")
                + " that of {2}.",
                name, old, Eq(old, moved[1], evaluate=False),
            )  # fmt: skip
            yield Restated(changed, {old: moved[1]}, note)


def _moved(
    law: Law, function: Expr, name: Symbol, context: Context
) -> tuple[Distribution, Expr] | None:
    """The law of the function given its other variables, and the law's variable in terms of it."""
    own, facts = law.distribution, context.ranges.facts.afresh()
    if not isinstance(own.support, Interval) or own.atoms or not own.normalised:
        return None
    entries = [each for each in function.atoms(Alias) if isinstance(each.meaning, Element)]
    facts = facts.with_integers(entries if own.support.discrete else [])
    change = change_of(law.variable, name, function, own.support, facts)
    return None if change is None or facts.relied_on else (change.pushed(own), change.backward)


def _for_a_plate(
    function: Total, name: Symbol, operands: Tuple, others: Tuple, context: Context
) -> Restated | None:
    """The total is that of the entries which are asked about, plus that of the rest."""
    problem, draw = context.problem, function.body
    if not isinstance(draw, Element) or draw.indices != (function.plate.index,):
        return None
    law, *more = problem.laws_of(draw.base) or [None]
    if law is None or more or len(law.plates) != 1 or law.plates[0].ends != function.plate.ends:
        return None
    (plate,), x, each = law.plates, law.variable, law.distribution
    entries = substitute(operands, {function: name}).atoms(Element)
    asked = sorted((entry for entry in entries if entry.base == x), key=str)
    replacements = {function: name} | {entry: Alias(entry) for entry in asked}
    places = [entry.indices[0] for entry in asked]
    if problem.descendants(x) or x in law.names or uses(others, x):
        return None
    if uses(substitute(operands, replacements), x) or not all(p.is_Integer for p in places):
        return None
    # Where the draws differ in law, the rest must be a range.
    if plate.index in each.names and {*places} != {plate.lower + k for k in range(len(places))}:
        return None
    rest = plate._replace(lower=plate.lower + len(places))
    if (summed := each.summed(rest)) is None:
        return None
    conditions = [] if summed.support.discrete and not asked else [Gt(rest.size, 0)]
    if uses(Tuple(*conditions), *problem.variables):
        return None
    laws = [Law(Alias(e), each.substituted({plate.index: e.indices[0]})) for e in asked]
    note = Note("The draws are independent, so {0} has the law {1}.", name, summed)
    if asked:
        left, named = Symbol("#rest"), Add(*map(Alias, asked))
        if (moved := _moved(Law(left, summed), left + named, name, context)) is None:
            return None
        note = Note("The other draws add up to {0}, which has the law {1}.", name - named, summed)
        summed = moved[0]
    changed = _with_laws(problem, x, [*laws, Law(name, summed)], {}, [x])
    return Restated(changed, replacements, note, tuple(c for c in conditions if c is not S.true))


def _as_multinomial(
    function: Total, name: Symbol, operands: Tuple, others: Tuple, context: Context
) -> Restated | None:
    """Poisson counts share out their total. They may be one row of a table of counts."""
    problem, draw, (k, lower, size) = context.problem, function.body, function.plate
    if not isinstance(draw, Element) or draw.indices[-1] != k or lower != 1:
        return None
    (law, *more), row = problem.laws_of(x := draw.base) or [None], draw.indices[:-1]
    if law is None or more or not isinstance(law.distribution, Poisson):
        return None
    is_whole = law.indices == indices_of(law.plates) and len(law.indices) == len(draw.indices)
    if not is_whole or x in law.names or problem.descendants(x) or uses(Tuple(others, *row), x, k):
        return None
    places = dict(zip(law.indices, draw.indices, strict=True))
    if substitute(law.plates[-1].ends, places) != function.plate.ends:
        return None
    each, counts = law.distribution.substituted(places), Alias(Element(x, *row)) if row else x
    rates = total(each.mean, [function.plate])
    shares = Multinomial(name, stacked(each.mean, function.plate) / rates)
    replacements: dict[Basic, Expr] = {function: name}
    for part in operands.atoms(Element):
        replacements[part] = with_stand_in(part, x, row, counts) if row else part
    if uses(substitute(operands, replacements), x) and row:
        return None
    replacements |= {x: Array(x, size)} if x in operands.args else {}
    changed = _with_laws(problem, x, [Law(name, Poisson(rates)), Law(counts, shares)], {}, [x])
    changed = replace(changed, shapes={**changed.shapes, counts: (size,)})
    whole = Array(subscripted(x, row), size)
    chainer = Chainer(density_of([whole], [name]))
    masses = Product(each.density(draw), *function.plate), Poisson(rates).density(name)
    chainer.add(Note("conditional probability"), True, Fraction(*masses))
    powers = Product(Fraction(each.mean, rates) ** draw, *function.plate)
    coefficient = arrangements(name, draw, function.plate)
    chainer.add(Note("the exponentials cancel"), True, in_order([coefficient, powers]))
    words = "The counts are independent, so {0} has the law {1}. For counts with that total,"
    product = substitute(masses[1] * shares.density(whole), {name: function})
    before = context.conditioned(Given(frozenset()))
    ran = verify.same_in_model(masses[0], product, before, {}, ())
    note = Note(words, name, Poisson(rates))
    return Restated(changed, replacements, note, (), tuple(chainer.steps), ran)


def _with_laws(
    problem: Problem, old: Symbol, new: list[Law], put: dict[Basic, Expr], hidden: list[Symbol]
) -> Problem:
    """The new laws come after all but the old variable's descendants. Of `hidden`, none is seen."""
    later = problem.descendants(old)
    before = [law for law in problem.laws if law.variable not in {old, *later}]
    after = [
        replace(law, distribution=law.distribution.substituted(put))
        for law in problem.laws
        if law.variable in later
    ]
    return replace(
        problem,
        laws=(*before, *new, *after),
        observed=tuple(name for name in problem.observed if name not in hidden),
        values={name: value for name, value in problem.values.items() if name not in hidden},
        shapes={name: shape for name, shape in problem.shapes.items() if name != old},
        summaries=tuple(s for s in problem.summaries if not uses(s.statistic, *hidden)),
        assumptions=tuple(c for c in problem.assumptions if names_in(c).isdisjoint(hidden)),
        definitions={},
        origin=None,
    )
