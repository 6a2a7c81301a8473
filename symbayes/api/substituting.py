"""A problem with values, or other expressions, in place of its symbols."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from symbayes.algebra.indexed import Plate, names_in, substitute
from symbayes.algebra.matrices import without_shape
from symbayes.api.asking import Asker
from symbayes.api.outgoing import originals_in
from symbayes.errors import ModelError
from symbayes.model.problem import Law, Problem
from symbayes.model.questions import Ask
from symbayes.model.spelling import suggestion
from symbayes.model.structure import validated
from symbayes.model.values import as_value

Formulas = Mapping[sp.Basic, sp.Basic]


def substituted(asker: Asker, question: Ask, values: Mapping[Any, Any]) -> tuple[Asker, Ask]:
    problem = asker.problem
    known = _all_names(problem) | names_in(question)
    numbers, formulas = {}, {}
    for key, value in values.items():
        name = without_shape(asker.incoming(key))
        if name not in known:
            raise ModelError(f"The model has no name {name}.", suggestion(name, known).strip())
        if not (isinstance(value, sp.Expr) and value.free_symbols):
            numbers[name] = as_value(value, name)
        elif name in problem.variables or name in problem.definitions:
            raise ModelError(
                f"{name} is not a constant, so no expression can take its place.",
                "Substitute in the result instead, as in `post.mean.subs(...)`.",
            )
        else:
            formulas[name] = asker.incoming(value)
    changed = validated(_with_formulas(problem.with_values(numbers), formulas))
    return asker.about(changed, originals_in(values.values())), substitute(question, formulas)


def _all_names(problem: Problem) -> frozenset[sp.Symbol]:
    conditions = [*problem.assumptions, *(event.condition for event in problem.events)]
    sizes = [size for shape in problem.shapes.values() for size in shape]
    others = [*problem.definitions.values(), *conditions, *sizes]
    return problem.names.union(*map(names_in, others), *problem.rows)


def _with_formulas(problem: Problem, formulas: Formulas) -> Problem:
    def put(expression: sp.Basic) -> Any:
        return substitute(expression, formulas)

    def in_law(law: Law) -> Law:
        plates = tuple(Plate(*map(put, plate)) for plate in law.plates)
        return replace(law, distribution=law.distribution.mapped(put), plates=plates)

    return replace(
        problem,
        laws=tuple(map(in_law, problem.laws)),
        events=tuple(replace(event, condition=put(event.condition)) for event in problem.events),
        summaries=tuple(replace(each, statistic=put(each.statistic)) for each in problem.summaries),
        definitions={name: put(formula) for name, formula in problem.definitions.items()},
        assumptions=tuple(map(put, problem.assumptions)),
        shapes={name: tuple(map(put, shape)) for name, shape in problem.shapes.items()},
        values={name: value for name, value in problem.values.items() if name not in formulas},
    )
