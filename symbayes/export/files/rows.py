"""A problem as a table sees it: one row for each observation."""

from dataclasses import replace

from sympy import S, Symbol

from symbayes.algebra.indexed import Element, Plate, fresh, fresh_index, names_in, ordered, uses
from symbayes.errors import UnsupportedError
from symbayes.export.tasks.inputs import Inputs
from symbayes.model.problem import Find, Problem
from symbayes.model.questions import Ask


def by_rows(problem: Problem) -> Problem:
    """The problem without its data. If they are single numbers, each row has a set of them, with
    the constants that only the likelihood has: x of n trials becomes x[i] of n[i]."""
    inputs = Inputs(problem)
    laws = [law for law in inputs.data_laws if law.variable in problem.observed]
    if not laws:
        raise UnsupportedError("A query needs observed values, to read from its table.")
    if any(len(problem.shapes.get(law.variable, ())) != bool(law.plates) for law in laws):
        raise UnsupportedError(
            "SQL has no vectors: an observation must be one number in each column.",
            "Export to Python or R.",
        )
    if not any(law.plates for law in laws):
        return _repeated(problem, inputs)
    if len({law.plates[0].size for law in laws if law.plates}) > 1 or not inputs.sample_sizes:
        raise UnsupportedError(
            "A query reads one table of any length, so the data need one size, and it a name.",
            "Write `for i in 1..n` for all the data, or export to Python or R.",
        )
    return _without(problem, {*inputs.rows, *problem.observed, *inputs.sample_sizes})


def about_one_row(problem: Problem) -> list[Find]:
    """The questions that use a number which each row has for itself, once rows are pooled."""
    inputs = Inputs(problem)
    single = [] if inputs.rows else _columns(problem, inputs)

    def without_bare_names(ask: Ask) -> Ask:
        given = [item for item in ask.given if item not in single]
        return Ask.of(ask.kind, *ask.operands, given=given)

    def uses_a_value(find: Find) -> bool:
        question = problem.written_out(find.question)
        return uses(question.replace(lambda e: isinstance(e, Ask), without_bare_names), *single)

    return [find for find in problem.finds if uses_a_value(find)]


def _without(problem: Problem, names: set[Symbol]) -> Problem:
    values = {name: value for name, value in problem.values.items() if name not in names}
    return replace(problem, values=values, summaries=(), rows=())


def _columns(problem: Problem, inputs: Inputs) -> list[Symbol]:
    """The data, and the constants that only their laws use."""
    others = [law.names for law in problem.laws if law.variable not in problem.observed]
    others += [names_in(assumption) for assumption in problem.assumptions]
    elsewhere = frozenset().union(*others).difference(problem.observed)
    return ordered(n for n in inputs.must_be_passed - elsewhere if n not in problem.shapes)


def _repeated(problem: Problem, inputs: Inputs) -> Problem:
    if any(
        not law.names.isdisjoint(problem.observed)
        for law in problem.laws
        if law.variable in problem.unknowns
    ):
        raise UnsupportedError("An unknown's law depends on the data, so rows can't be pooled.")
    columns = _columns(problem, inputs)
    plate = Plate(fresh_index(problem.names, "ijk"), S.One, fresh("used_rows", problem.names))
    cells = {name: Element(name, plate.index) for name in columns}
    laws = tuple(
        replace(
            law,
            distribution=law.distribution.substituted(cells),
            indices=(plate.index,),
            plates=(plate,),
        )
        if law.variable in problem.observed
        else law
        for law in problem.laws
    )
    shapes = {**problem.shapes, **dict.fromkeys(columns, (plate.upper,))}
    return _without(replace(problem, laws=laws, shapes=shapes), set(columns))
