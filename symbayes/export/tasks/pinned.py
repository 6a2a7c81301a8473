"""Values that a question sets after its bar, as in `E(p | x = 7)`. They are no arguments."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sympy import Basic, Dummy, Expr, Symbol

from symbayes.algebra.indexed import names_in, ordered, substitute, uses
from symbayes.answers.given import given_in
from symbayes.errors import UnsupportedError
from symbayes.export.tasks.inputs import Inputs
from symbayes.export.tasks.requirements import Requirement
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, asks_in


def values_after_bars(
    question: Basic, problem: Problem, used: frozenset[Symbol]
) -> dict[Symbol, Expr]:
    """`used` are the names in the answer. Each must have one meaning throughout it."""
    # A value that repeats the file's own is set all the same.
    bare, question = replace(problem, values={}), problem.written_out(question)
    asks = (ask for ask in asks_in(question) if not all(isinstance(g, Expr) for g in ask.given))
    each = {ask: dict(given_in(ask, bare).values) for ask in asks}
    found = {}
    for name in ordered({name for values in each.values() for name in values}):
        setting = {ask: values[name] for ask, values in each.items() if name in values}
        first, *others = setting.values()
        rest = question.xreplace({ask: Dummy() for ask in setting})
        elsewhere = uses(rest, name) or (rest.has(Ask) and name not in problem.unknowns)
        if isinstance(first, Expr) and not elsewhere and all(other == first for other in others):
            found[name] = first
        elif name in used:
            raise UnsupportedError(
                f"In code, a bar can set {name} only to one number, in every term of a question."
            )
    return found


def still_possible(values: Mapping[Symbol, Expr], inputs: Inputs) -> Iterator[Requirement]:
    """What the values demand of the constants: x = 7 needs at least 7 trials."""
    for law in (law for law in inputs.problem.laws if law.variable in values):
        for needed in inputs.in_support(law.distribution.support, law.subject, law.plates):
            tests = (substitute(test, values) for test in needed.tests)
            if still_open := tuple(filter(names_in, tests)):
                yield replace(needed, tests=still_open)
