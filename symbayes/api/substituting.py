"""A problem with values, or other expressions, in place of its symbols."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from symbayes.algebra.exchange import from_user
from symbayes.algebra.indexed import names_in, substitute
from symbayes.algebra.matrices import without_shape
from symbayes.algebra.support import equal
from symbayes.api.asking import Asker
from symbayes.api.assumptions import passed_on, require_allowed
from symbayes.api.outgoing import originals_in
from symbayes.api.renaming import all_names, with_formulas
from symbayes.errors import ModelError
from symbayes.model.instances import instance
from symbayes.model.problem import Problem, Value
from symbayes.model.questions import Ask
from symbayes.model.spelling import suggestion
from symbayes.model.structure import validated
from symbayes.model.values import as_value, lengths


def substituted(asker: Asker, question: Ask, values: Mapping[Any, Any]) -> tuple[Asker, Ask]:
    problem = asker.problem
    known = all_names(problem) | names_in(question)
    numbers, formulas = {}, {}
    for key, value in values.items():
        name = without_shape(asker.incoming(key))
        if name not in known:
            hint = suggestion(name, known - asker.made_up) if name.is_Symbol else ""
            raise ModelError(f"The model has no name {name}.", hint.strip())
        if name in problem.definitions:
            raise ModelError(
                f"{name} is defined by a formula, so it has no value of its own.",
                "Give values to the names in that formula.",
            )
        if not (isinstance(value, sp.Expr) and value.free_symbols):
            numbers[name] = as_value(value, name)
            require_allowed(name, numbers[name])
        elif name in problem.variables:
            raise ModelError(
                f"{name} is not a constant, so no expression can take its place.",
                "Substitute in the result instead, as in `post.mean.subs(...)`.",
            )
        elif name in problem.used_up:
            raise ModelError(
                f"The model is built from the value of {name}, so it can't be an expression.",
                "Give it a number.",
            )
        else:
            formulas[name] = asker.incoming(value)
            require_allowed(name, formulas[name])
    for name in [name for name in numbers if name in problem.unknowns]:
        value = numbers.pop(name)
        question = _given(question, name, value, problem)
        for size, length in zip(problem.shapes.get(name, ()), lengths(value), strict=False):
            if size.is_Symbol and size not in problem.values and isinstance(length, int):
                numbers.setdefault(size, sp.Integer(length))
    changed = with_formulas(instance(problem, numbers), formulas)
    inherited = [each for name, formula in formulas.items() for each in passed_on(name, formula)]
    changed = validated(replace(changed, assumptions=(*changed.assumptions, *inherited)))
    there = replace(asker.about(changed, originals_in(values.values())), general=asker.solver)
    return there, substitute(question, formulas)


def _given(question: Ask, unknown: sp.Symbol, value: Value, problem: Problem) -> Ask:
    """A value for an unknown goes after the bar, in place of what stood there for it."""
    if unknown in map(without_shape, question.operands):
        raise ModelError(
            f"This is the law of {unknown}, so {unknown} can't be given a value.",
            "Use `pdf` for its density there, or `conditional` for the law of another unknown.",
        )

    def is_about_it(item: sp.Basic) -> bool:
        return bool(without_shape(item.lhs if isinstance(item, sp.Eq) else item) == unknown)

    law = problem.laws_of(unknown)[0]
    stated = equal(unknown if law.indices else law.subject, from_user(value))
    given = [stated, *(item for item in question.given if not is_about_it(item))]
    return Ask.of(question.kind, *question.operands, given=given, scope=question.scope)
