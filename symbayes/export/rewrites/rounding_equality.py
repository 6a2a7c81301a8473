"""Thresholds that are met exactly on paper, such as 100 × 0.29 = 29, are met in floats too.

A step in a formula would turn the last bit of its argument into a different answer. So two sides
that differ by no more than their rounding count as equal.
"""

from functools import cache

import sympy as sp
from sympy import Add, Basic, Eq, Expr, Ge, Le, Min, Mul, Ne, Rational, S
from sympy.logic.boolalg import BooleanFunction

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Element, Reduction
from symbayes.algebra.matrices import Array
from symbayes.algebra.tidy import has_minus_sign
from symbayes.export.calls import call, remade

_ROUNDING = Rational(1, 10**15)
"""Of a few operations on decimals, as a share of their terms."""
_LARGEST = 10**290
"""Keeps the slack finite where a side is not."""


def with_ties(formula: Basic, facts: Facts) -> Basic:
    def slack(gap: Expr, against: Expr = S.Zero) -> Expr | None:
        """How far rounding may move a sum of these terms. Whole numbers have none."""
        terms = [t for t in (*Add.make_args(gap), *Add.make_args(against)) if not is_whole(t)]
        lone = len(terms) < 2 and all(map(_is_exact, terms))
        if lone or any(t.is_infinite or t.has(Reduction, Array) for t in terms):
            return None
        return _ROUNDING * Min(Add(*map(_size, terms)), _LARGEST, evaluate=False)

    def is_whole(term: Expr) -> bool:
        rounded = isinstance(term.as_coeff_Mul()[1], sp.floor | sp.ceiling)
        return (rounded and term.as_coeff_Mul()[0].is_Integer) or facts.is_integer(term)

    def decided(test: Basic) -> Basic:
        if isinstance(test, BooleanFunction):
            return test.func(*map(decided, test.args))
        if not test.is_Relational:
            return test
        # A term on both sides would only round the others away, as in 1 - c >= 1.
        shared = Add(*set(Add.make_args(test.lhs)).intersection(Add.make_args(test.rhs)))
        if shared.is_Rational and shared != 0:
            test = test.func(test.lhs - shared, test.rhs - shared, evaluate=False)
        sides = test.args if isinstance(test, Eq | Ne) else (test.lts, test.gts)
        low, high = map(visit, sides)
        if _needs_no_slack(*sides) or (room := slack(*sides)) is None:
            return visit(test)
        gap = call("subtract", high, low)
        if isinstance(test, Eq | Ne):
            return (Le if isinstance(test, Eq) else sp.Gt)(call("abs", gap), room, evaluate=False)
        if isinstance(test, Le | Ge):
            return Ge(gap, -room, evaluate=False)
        return sp.Gt(gap, room, evaluate=False)

    @cache
    def visit(node: Basic) -> Basic:
        if isinstance(node, When | Indicator):
            return node.func(decided(node.args[0]), *map(visit, node.args[1:]))
        args = tuple(map(visit, node.args))
        if isinstance(node, sp.floor | sp.ceiling) and (room := slack(*node.args)) is not None:
            op = "add" if isinstance(node, sp.floor) else "subtract"
            return call(type(node).__name__, call(op, *args, room))
        return node if args == node.args else remade(node, args)

    return visit(formula)


def _is_exact(term: Expr) -> bool:
    """Whether it is a name or a number, or that times a power of two."""
    number, rest = term.as_coeff_Mul(rational=True)
    binary = (abs(number.p) * number.q).bit_count() == 1
    return not term.args or (binary and (not rest.args or isinstance(rest, Element)))


def _needs_no_slack(*sides: Expr) -> bool:
    """Equal decimals are equal floats, and rounding keeps the sign of a product."""
    terms = [term for side in sides for term in Add.make_args(side)]
    one_sign = S.Zero in sides and len({has_minus_sign(term) for term in terms if term != 0}) < 2
    return one_sign or all(map(_is_exact, sides))


def _size(term: Expr) -> Expr:
    """Its value if nothing in it cancelled."""
    if term.is_Add or term.is_Mul:
        return (Add if term.is_Add else Mul)(*map(_size, term.args))
    return abs(term) if term.is_Number else call("abs", term)
