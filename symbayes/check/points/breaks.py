"""Where a formula changes its form, or stops being real."""

from collections.abc import Iterator
from functools import lru_cache

import sympy as sp
from sympy import Basic, Expr, Symbol

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import (
    Integral,
    Largest,
    Plate,
    Reduction,
    Smallest,
    over,
    substitute,
    uses,
)
from symbayes.algebra.inversion import invert
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.nodes import Factors
from symbayes.numerics.conditions import Condition

_MOST_BREAKS = 300
_SOUGHT = Symbol("#sought")


def _nodes(
    node: Basic, plates: tuple[Plate, ...] = ()
) -> Iterator[tuple[Basic, tuple[Plate, ...]]]:
    """Every part, with the sums and products that it stands in. Integrals stay shut."""
    yield node, plates
    if isinstance(node, Reduction):
        if not isinstance(node, Integral) and not sp.Tuple(*node.args[2:]).has(sp.oo, -sp.oo):
            yield from _nodes(node.body, (*plates, node.plate))
    else:
        for arg in node.args:
            yield from _nodes(arg, plates)


@lru_cache(maxsize=2048)
def breaks_in(expression: Basic) -> tuple[Condition, ...]:
    """The comparisons on which the formula turns."""
    if not expression.has(Indicator, When, sp.Piecewise, sp.Max, sp.Min, sp.Abs):
        return ()
    found = []
    for node, plates in _nodes(expression):
        tests = [node] if node.is_Relational else []
        if isinstance(node, sp.Max | sp.Min):
            tests = [sp.Gt(node.args[0], other, evaluate=False) for other in node.args[1:]]
        elif isinstance(node, sp.Abs):
            tests = [sp.Gt(node.args[0], 0, evaluate=False)]
        scalar = (test for test in tests if not any(map(is_matrix, test.args)))
        found += [Condition(test).under(plates) for test in scalar]
    return tuple(dict.fromkeys(found))[:_MOST_BREAKS]


@lru_cache(maxsize=4096)
def roots_of(condition: Condition, item: Expr, name: Symbol) -> tuple[Expr, ...]:
    """The values of a variable, or of its element `item`, at which the comparison turns."""
    gap = substitute(condition.test.lhs - condition.test.rhs, {item: _SOUGHT})
    if not uses(gap, _SOUGHT) or uses(gap, name) or gap.has(sp.floor):
        return ()
    if (root := invert(gap, _SOUGHT, sp.S.Zero)) is None:
        return ()
    return tuple(dict.fromkeys(over(kind, root, condition.plates) for kind in (Smallest, Largest)))


@lru_cache(maxsize=512)
def unreality(expression: Basic) -> Expr:
    """A count that is positive where a root or a logarithm is taken of a negative number."""
    counts = []
    for node, plates in _nodes(expression):
        is_root = node.is_Pow and not node.exp.is_Integer
        if (is_root or isinstance(node, sp.log)) and not is_matrix(node.args[0]):
            tests = [sp.Lt(node.args[0], 0, evaluate=False)]
            if is_root:
                tests.append(sp.Ne(sp.floor(node.exp, evaluate=False), node.exp, evaluate=False))
            counts.append(over(Largest, Factors(*map(Indicator, tests)), plates))
    return sp.Add(*counts)
