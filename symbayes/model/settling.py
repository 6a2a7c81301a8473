"""Writing the sizes that were chosen, and the symmetry of covariances, into a problem's arrays."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from sympy import Add, Basic, Expr, Symbol

from symbayes.algebra.matrices import (
    Array,
    Inverse,
    Transposed,
    name_of,
    scalar_and_word,
    transpose,
)
from symbayes.algebra.support import PositiveDefinite
from symbayes.model.conformity import families_in
from symbayes.model.problem import Problem


def settled(problem: Problem, chosen: Mapping[Expr, Expr]) -> Problem:
    """`chosen` has the expression for each open size."""
    symmetric = symmetric_names(problem)
    return rewritten(problem, lambda expression: _settled(expression, chosen, symmetric))


def symmetric_names(problem: Problem) -> set[Symbol]:
    """The matrices that are drawn from a Wishart kind, or serve as a covariance or the like."""
    names = set()
    for law in problem.laws:
        if isinstance(law.distribution.support, PositiveDefinite):
            names.add(law.variable)
        for family in families_in(law.distribution):
            for keyword, argument in family.given.items():
                if family.ranks.get(keyword) == 2:
                    names.update(_lone_matrices(argument))
    return names


def _lone_matrices(matrix: Expr) -> list[Symbol]:
    """The names that stand alone in a term, but for a scalar or an inverse."""
    words = [scalar_and_word(term)[1] for term in Add.make_args(matrix)]
    letters = [word[0] for word in words if len(word) == 1]
    names = []
    for letter in letters:
        if isinstance(letter, Inverse):
            names += _lone_matrices(letter.args[0])
        elif isinstance(letter, Array) and Transposed(letter) not in letters:
            names.append(name_of(letter))
    return names


def _settled(node: Basic, chosen: Mapping[Expr, Expr], symmetric: set[Symbol]) -> Basic:
    if not node.args:
        return chosen.get(node, node) if node.is_Symbol else node
    args = tuple(_settled(arg, chosen, symmetric) for arg in node.args)
    if isinstance(node, Array) and name_of(node) in symmetric and node.args[2] != 1:
        return Array(args[0], args[1], args[2], True)
    if isinstance(node, Transposed):
        return transpose(args[0])
    if args == node.args:
        return node
    return node.func(*args, evaluate=False) if node.is_Equality else node.func(*args)


def rewritten(problem: Problem, rewrite: Callable[[Basic], Basic]) -> Problem:
    """The problem with each of its formulas rewritten."""
    laws = (
        replace(
            a, distribution=a.distribution.mapped(rewrite), cancelled=(*map(rewrite, a.cancelled),)
        )
        for a in problem.laws
    )
    return replace(
        problem,
        laws=tuple(laws),
        events=tuple(replace(e, condition=rewrite(e.condition)) for e in problem.events),
        summaries=tuple(
            replace(s, statistic=rewrite(s.statistic), value=rewrite(s.value))
            for s in problem.summaries
        ),
        definitions={name: rewrite(formula) for name, formula in problem.definitions.items()},
        assumptions=tuple(map(rewrite, problem.assumptions)),
    )
