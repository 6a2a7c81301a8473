"""The equations after a bar that give a name a value. Any other is an event."""

from collections.abc import Callable, Collection, Iterator, Mapping

from sympy import Basic, Dummy, Eq, Expr, S, Symbol, Tuple

from symbayes.algebra.indexed import Element, Reduction, names_in, ordered, uses
from symbayes.algebra.inversion import invert
from symbayes.algebra.matrices import Array, Entries, is_matrix, put_in, shape_of, without_shape
from symbayes.algebra.support import conjuncts, equal
from symbayes.errors import NoAnswerError, SymbayesError
from symbayes.model.instances import instance, without_values
from symbayes.model.problem import Problem, Value
from symbayes.model.questions import Ask, Scope, asks_in


def assignment_in(
    equation: Eq, ask: Ask, problem: Problem, averaged: Collection[Symbol] = ()
) -> tuple[Symbol, Expr] | None:
    """The name that the equation sets, and the formula for its value.

    The formula may use constants, running indices, questions, what an outer question averages
    over, and data. For a variable's value, those must be data that the question is conditional on.
    """
    for left, right in (equation.args, equation.args[::-1]):
        name, used = without_shape(left), names_outside_questions(right)
        if not isinstance(right, Expr) or (left is not equation.lhs and names_in(right) and used):
            continue
        random = used.intersection(problem.variables).difference(averaged)
        if name in problem.variables:
            # The data's old value is at hand for `x = n - x`. An unknown has none.
            if random <= _implied_data(ask, problem) and (
                name not in used or name in problem.observed
            ):
                return name, right
        elif name.is_Symbol:
            if not random or (random <= set(problem.observed) and _matters(name, ask, problem)):
                return name, right
        elif not random and (constant := _only_constant(left, problem)) is not None:
            solved = invert(left, constant, right)
            if solved is not None and (solved.is_real or names_in(solved)):
                return constant, solved
    left, right = equation.args
    if without_shape(right) in problem.variables and not uses(left, *problem.variables):
        return without_shape(right), left
    return None


def names_outside_questions(node: Basic) -> frozenset[Symbol]:
    return names_in(node.xreplace(dict.fromkeys(asks_in(node), S.Pi)))


def names_after_bar(ask: Ask) -> frozenset[Symbol]:
    """Those of which an inner question is a function: bare ones, and those in a value."""
    found = frozenset[Symbol]()
    if ask.kind.form.binds:
        inner = found.union(*map(names_after_bar, asks_in(ask.binding))) - ask.binding.bound
        return inner | names_outside_questions(ask.args[1])
    for item in (part for whole in ask.given for part in conjuncts(whole)):
        if isinstance(item, Expr):
            found |= names_in(item)
        elif item.is_Equality and without_shape(item.lhs).is_Symbol:
            found |= names_outside_questions(item.rhs).union(*map(names_after_bar, asks_in(item)))
    return found


def in_stages(assignments: dict[Symbol, Expr]) -> Iterator[dict[Symbol, Expr]]:
    """Numbers first, each formula after the other names that it uses, and questions last."""
    left = dict(assignments)
    while left:
        plain = {name: formula for name, formula in left.items() if not formula.has(Ask)} or left
        stage = {name: formula for name, formula in plain.items() if not names_in(formula)} or {
            name: formula
            for name, formula in plain.items()
            if names_outside_questions(formula).isdisjoint(left.keys() - {name})
        }
        stage = stage or {name: formula for name, formula in left.items() if name not in plain}
        if not stage:
            raise NoAnswerError("The values after the bar are given in terms of one another.")
        yield stage
        left = {name: formula for name, formula in left.items() if name not in stage}


def with_sizes(
    assignments: Mapping[Symbol, Expr], problem: Problem, valued: Collection[Symbol]
) -> dict[Symbol, Expr]:
    """As in a file, a list for an unknown gives its size a value, unless that is `valued`."""
    found = dict(assignments)
    for name, formula in assignments.items():
        lengths = shape_of(formula) if name in problem.unknowns and is_matrix(formula) else ()
        for size, length in zip(problem.shapes.get(name, ()), lengths, strict=False):
            left = ordered(names_in(size).difference(valued, found))
            if not left or names_in(length):
                continue
            is_plain = not (left[1:] or size.has(Element) or left[0] in problem.unknowns)
            if not is_plain or (value := invert(size, left[0], length)) is None:
                raise NoAnswerError(f"The list for {name} needs a value for {left[0]} beside it.")
            found[left[0]] = value
    return found


def instance_for_bar(
    problem: Problem, values: Mapping[Symbol, Value], hidden: Collection[Symbol]
) -> Problem:
    """Data that the question isn't conditional on need not fit the new sizes."""
    try:
        return instance(problem, values)
    except SymbayesError:
        if not hidden or not problem.used_up.isdisjoint(hidden):
            raise
        return instance(without_values(problem, hidden), values)


def _implied_data(ask: Ask, problem: Problem) -> set[Symbol]:
    """The data that the question is conditional on, whatever its equations turn out to be."""
    named = {without_shape(item) for item in ask.given}
    named |= {without_shape(item.lhs) for item in ask.given if isinstance(item, Eq)}
    everything = ask.scope is not Scope.PRIOR and named.isdisjoint(problem.data)
    return {name for name in problem.observed if everything or name in named}


def _matters(constant: Symbol, ask: Ask, problem: Problem) -> bool:
    in_laws = constant in problem.used_up or any(constant in law.names for law in problem.laws)
    return in_laws or uses(Tuple(*ask.operands, *problem.definitions.values()), constant)


def _only_constant(function: Expr, problem: Problem) -> Symbol | None:
    (name, *others) = names_in(function) or [None]
    return None if others or name in problem.variables or function.has(Element, Ask) else name


def exact_value(formula: Expr, worked_out: Callable[[Basic], Basic | None]) -> Value | None:
    """The formula as a number or as nested tuples, if `worked_out` leaves no name in it."""
    found = worked_out(formula) if names_in(formula) or is_matrix(formula) else formula
    found = formula if isinstance(formula, Entries) and not names_in(formula) else found
    if found is None or names_in(found):
        return None
    if not is_matrix(found):
        return found
    if not (isinstance(found, Entries) and found.args):
        return None
    rows = tuple(tuple(row) for row in found.args)
    return tuple(row[0] for row in rows) if shape_of(found)[1] == 1 else rows


def is_function_of_several(item: Basic, problem: Problem) -> bool:
    """Whether it is a number made of several draws, such as a + b or sum(x)."""
    if not isinstance(item, Expr) or item.is_Atom or is_matrix(item):
        return False
    variables = names_outside_questions(item).intersection(problem.variables)
    return len(variables) > 1 or any(uses(each, *variables) for each in item.atoms(Reduction))


def with_unknowns_set(node: Basic, values: Mapping[Symbol, Expr]) -> Basic:
    """A formula at values of some unknowns, which go after the bar of each question on them."""

    def set_in(ask: Ask) -> Ask:
        if ask.kind.form.binds:
            return ask.within(set_in)
        own = {n: v for n, v in values.items() if uses(ask, n)}
        kept = (item for item in ask.given if without_shape(item) not in own)
        shaped = {a.name: a for a in ask.atoms(Array)}
        equations = (equal(shaped.get(name, name), value) for name, value in own.items())
        return ask.with_parts(ask.operands, [*kept, *equations])

    hidden = {ask: Dummy() for ask in asks_in(node)} if values else {}
    plain = put_in(node.xreplace(hidden), values)
    return plain.xreplace({stand_in: set_in(ask) for ask, stand_in in hidden.items()})
