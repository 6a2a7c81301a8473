"""What a question is conditional on, read straight from the manual's rules."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sympy import Basic, Eq, Expr, Symbol, Tuple

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Element, Product, names_in, over, uses
from symbayes.algebra.matrices import is_matrix, without_shape
from symbayes.algebra.support import conjuncts
from symbayes.errors import NoAnswerError
from symbayes.literal.run import Frame, Numbers, State
from symbayes.model.bars import assignment_in, exact_value
from symbayes.model.instances import instance
from symbayes.model.problem import Event, Problem, Value
from symbayes.model.questions import Ask, Scope, asks_in
from symbayes.numerics.environment import Environment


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


def condition_of(
    ask: Ask, frame: Frame, data: tuple[Symbol, ...], evaluate: Callable[[Basic, Frame], Numbers]
) -> Condition:
    """`data` are the variables that the file observes. `evaluate` gives a value for each row."""
    problem = frame.problem
    named, events = set[Symbol](), list[Basic]()
    fixed: dict[Symbol, Value] = {}
    varying: State = {}
    own = {event.condition for event in problem.events}
    for item in (p for w in ask.given for p in ((w,) if w in own else conjuncts(w))):
        if isinstance(item, Eq) and (pair := assignment_in(item, ask, problem, frame.drawn)):
            name, formula = pair
            named.add(name)
            if formula.has(Ask) or uses(formula, *frame.given, *frame.drawn):
                values = evaluate(formula, frame)
                varying[name] = values[..., 0] if is_matrix(formula) else values
            elif (value := exact_value(formula, frame.env.exact)) is not None:
                fixed[name] = value
            else:
                raise NoAnswerError(f"{name} has no value.")
        elif isinstance(item, Expr):
            named.add(_whole(item, problem))
        elif item in own:
            named.update(event.variable for event in problem.events if event.condition == item)
        else:
            for inner in asks_in(item):
                stand_in = Symbol(f"#{len(varying)}{inner}")
                varying[stand_in], item = evaluate(inner, frame), item.xreplace({inner: stand_in})
                frame.run.rough = True  # A draw may tie with the inner value, which is not exact.
            events.append(item)
    if ask.scope is Scope.REST:
        if Tuple(*ask.operands).has(Element):
            raise NoAnswerError("The other entries of a variable are not held fixed here.")
        named |= set(problem.variables) - names_in(Tuple(*ask.operands))
    varying |= {
        name: frame.drawn[name] for name in named - {*fixed, *varying} if name in frame.drawn
    }
    # In `mu > x` the datum is only a bound, and the other data still count.
    on_data = (names_in(e) for e in events if not uses(e, *set(problem.variables) - set(data)))
    if ask.scope is not Scope.PRIOR and named.union(*on_data).isdisjoint(data):
        named |= set(data)
    if not problem.used_up.isdisjoint(varying):
        raise NoAnswerError("The model would have to be read again for each draw.")
    problem = instance(problem, fixed) if fixed else problem
    given = {name: value for name, value in frame.given.items() if name not in fixed} | varying
    censored = tuple(e for e in problem.events if e.variable in named - {*fixed, *given})
    known = named.intersection(problem.variables) - {event.variable for event in censored}
    hidden = set(problem.variables) - known
    env = _environment(problem, hidden | set(given))
    given = {name: value for name, value in given.items() if name not in hidden}
    inner_frame = Frame(frame.run, problem, env, frame.copies, given)
    return Condition(inner_frame, frozenset(known), censored, tuple(events))


def _environment(problem: Problem, hidden: set[Symbol]) -> Environment:
    values = {name: value for name, value in problem.values.items() if name not in hidden}
    data = hidden.intersection(problem.variables)
    summaries = tuple(s for s in problem.summaries if not uses(s.statistic, *data))
    return Environment.of(replace(problem, values=values, summaries=summaries))


def _whole(item: Expr, problem: Problem) -> Symbol:
    """The variable that a name or a one-to-one function of it gives."""
    (name, *others) = names_in(without_shape(item)).intersection(problem.variables) or [item]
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
