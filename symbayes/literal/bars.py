"""What a question is conditional on, read straight from the manual's rules."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from sympy import Basic, Eq, Expr, S, Symbol, Tuple

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Element, Product, names_in, over, uses
from symbayes.algebra.inversion import invert
from symbayes.algebra.left_out import Others
from symbayes.algebra.matrices import without_shape
from symbayes.algebra.support import conjuncts, equal
from symbayes.errors import NoAnswerError
from symbayes.literal.run import Frame, Numbers, with_masses
from symbayes.model.bars import (
    assignment_in,
    exact_value,
    in_stages,
    instance_for_bar,
    is_function_of_several,
    names_after_bar,
    with_sizes,
)
from symbayes.model.problem import Event, Problem, Value
from symbayes.model.questions import Ask, Scope, asks_in
from symbayes.numerics.environment import Environment

Evaluate = Callable[[Basic, Frame], Numbers]
_MOST_ENTRIES_HELD = 6
"""All their values are enumerated, of which the bar keeps only a few."""


@dataclass(frozen=True, eq=False)
class Condition:
    """The `known` variables have their values in the frame."""

    frame: Frame
    known: frozenset[Symbol]
    censored: tuple[Event, ...]
    events: tuple[Basic, ...]

    def without_data(self, data: tuple[Symbol, ...]) -> "Condition":
        events = tuple(event for event in self.events if not uses(event, *data))
        return Condition(self.frame, self.known.difference(data), (), events)


def condition_of(ask: Ask, frame: Frame, data: tuple[Symbol, ...], evaluate: Evaluate) -> Condition:
    """`data` are the variables that the file observes. `evaluate` gives a value for each row."""
    problem = frame.problem
    named, formulas, events = set[Symbol](), dict[Symbol, Expr](), list[Basic]()
    in_part = list[Others]()
    own = {event.condition for event in problem.events}
    averaged = names_after_bar(ask).intersection(frame.drawn)
    for item in (p for w in ask.given for p in ((w,) if w in own else conjuncts(w))):
        pair = item.is_Equality and (
            assignment_in(item, ask, problem, averaged) or _through_a_function(item, problem)
        )
        if pair:
            formulas[pair[0]] = pair[1]
        elif isinstance(item, Others):
            in_part.append(item)
        elif is_function_of_several(item, problem):
            # With whole numbers, to be given it is to know that it has its value.
            variables = [name for name in problem.variables if uses(item, name)]
            if with_masses(problem, variables) != variables:
                raise NoAnswerError("A function of continuous variables is not held fixed here.")
            stand_in = Symbol(f"#{item}")
            frame = replace(frame, given=frame.given | {stand_in: evaluate(item, frame)})
            events.append(equal(item, stand_in))
        elif isinstance(item, Expr):
            named.add(_whole(item, problem))
        elif item in own:
            named.update(event.variable for event in problem.events if event.condition == item)
        else:
            events.append(item)
    if ask.scope is Scope.REST:
        if Tuple(*ask.operands).has(Element):
            raise NoAnswerError("The other entries of a variable are not held fixed here.")
        named |= set(problem.variables) - names_in(Tuple(*ask.operands))
    in_part = [item for item in in_part if item.base not in named]
    named |= {*formulas, *(item.base for item in in_part)}
    # In `mu > x` the datum is only a bound, and the other data still count.
    on_data = (names_in(e) for e in events if not uses(e, *set(problem.variables) - set(data)))
    if ask.scope is not Scope.PRIOR and named.union(*on_data).isdisjoint(data):
        named |= set(data)
    drawn = {name: frame.drawn[name] for name in averaged}
    frame = replace(frame, given=frame.given | drawn, drawn={})
    # A seeded point has given every size a value, which a list after the bar overrules.
    for stage in in_stages(with_sizes(formulas, problem, data)):
        frame = _with_values(frame, stage, set(problem.observed) - named, evaluate)
    events += (event for item in in_part for event in _other_entries(item, frame, averaged))
    named -= {item.base for item in in_part}
    for inner in asks_in(Tuple(*events)):
        if not names_after_bar(inner).intersection(problem.variables) <= named:
            raise NoAnswerError("An event on an inner question's names is not simulated.")
        stand_in = Symbol(f"#{inner}")
        frame = replace(frame, given=frame.given | {stand_in: evaluate(inner, frame)})
        events = [event.xreplace({inner: stand_in}) for event in events]
        frame.run.rough = True  # A draw may tie with the inner value, which is not exact.
    problem = frame.problem
    if not problem.used_up.isdisjoint(frame.given):
        raise NoAnswerError("The model would have to be read again for each draw.")
    unvalued = named - {*formulas, *frame.given, *problem.values}
    cuts = tuple(event for event in problem.events if event.variable in unvalued)
    known = named.intersection(problem.variables) - {event.variable for event in cuts}
    hidden = set(problem.variables) - known
    env = _environment(problem, hidden | set(frame.given))
    given = {name: value for name, value in frame.given.items() if name not in hidden}
    return Condition(replace(frame, env=env, given=given), frozenset(known), cuts, tuple(events))


def _other_entries(item: Others, frame: Frame, averaged: Collection[Symbol]) -> list[Basic]:
    """With whole numbers, to be given z[-i] is to know that each other entry has its value."""
    problem, name = frame.problem, item.base
    is_fixed = name in problem.values and name not in {*frame.given, *averaged}
    place = tuple(problem.values.get(index, index) for index in item.indices)
    if not (is_fixed and with_masses(problem, [name]) and all(i.is_Integer for i in place)):
        raise NoAnswerError("The other entries of a variable are not held fixed here.")
    entries = [*islice(_entries(problem.values[name]), _MOST_ENTRIES_HELD + 1)]
    if len(entries) > _MOST_ENTRIES_HELD:
        raise NoAnswerError("There are too many entries to enumerate.")
    return [equal(Element(name, *at), v) for at, v in entries if at[: len(place)] != place]


def _entries(value: Value) -> Iterator[tuple[tuple[int, ...], Value]]:
    if not isinstance(value, tuple | np.ndarray):
        yield (), value
        return
    for place, part in enumerate(value, 1):
        yield from (((place, *at), entry) for at, entry in _entries(part))


def _through_a_function(equation: Eq, problem: Problem) -> tuple[Symbol, Expr] | None:
    """`sigma = 2` sets σ². As an event on a continuous variable it would have no mass."""
    (name, *others) = names_in(equation) or [None]
    laws = problem.laws_of(name)
    if others or not laws or problem.shapes.get(name) or with_masses(problem, [name]):
        return None
    value = invert(equation.lhs - equation.rhs, name, S.Zero)
    return None if value is None else (name, value)


def _with_values(
    frame: Frame, formulas: dict[Symbol, Expr], hidden: set[Symbol], evaluate: Evaluate
) -> Frame:
    """A value that is the same in every row goes into the problem, as if written in its file."""
    fixed: dict[Symbol, Value] = {}
    given = {name: value for name, value in frame.given.items() if name not in formulas}
    for name, formula in formulas.items():
        if formula.has(Ask) or uses(formula, *frame.given):
            given[name] = evaluate(formula, frame)
        elif (value := exact_value(formula, Environment.of(frame.problem).exact)) is not None:
            fixed[name] = value
        else:
            raise NoAnswerError(f"{name} has no value.")
    problem = instance_for_bar(frame.problem, fixed, hidden) if fixed else frame.problem
    return replace(frame, problem=problem, env=_environment(problem, set(given)), given=given)


def _environment(problem: Problem, hidden: set[Symbol]) -> Environment:
    values = {name: value for name, value in problem.values.items() if name not in hidden}
    data = hidden.intersection(problem.variables)
    summaries = tuple(s for s in problem.summaries if not uses(s.statistic, *data))
    env = Environment.of(replace(problem, values=values, summaries=summaries))
    # With other guesses at what the summaries leave open, an answer that rests on a guess differs.
    return env.refilled() if summaries else env


def _whole(item: Expr, problem: Problem) -> Symbol:
    """The variable that a name or a one-to-one function of it gives."""
    variables = [name for name in names_in(without_shape(item)) if name in problem.variables]
    (name, *others) = variables or [item]
    if others or any(index.is_Number for part in item.atoms(Element) for index in part.indices):
        raise NoAnswerError("Only a whole variable can be given.")
    return name


def over_its_plates(event: Basic, problem: Problem) -> Expr:
    """The indicator of an event. One on `y[i]` holds for every i."""
    free = names_in(event).difference(problem.values)
    laws = (law for name in problem.variables if name in free for law in problem.laws_of(name))
    plates = {plate.index: plate for law in laws for plate in law.plates if plate.index in free}
    return over(Product, Indicator(event), [*plates.values()])


def distinct(condition: Condition) -> tuple[Condition, Numbers]:
    """The condition with each row once, and the place among them of each row that it had."""
    frame = condition.frame
    columns = [values.reshape(frame.rows, -1) for values in (frame.copies, *frame.given.values())]
    table = np.nan_to_num(np.concatenate(columns, 1))
    _, firsts, places = np.unique(table, return_index=True, return_inverse=True, axis=0)
    return replace(condition, frame=frame.taken(firsts)), places.ravel()
