"""Sums and extremes over plates, simplified with the help of what is known."""

from collections.abc import Sequence

from sympy import Add, And, Eq, Expr, Ge, Gt, Le, Lt, Mul, ceiling, exp, floor, log

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Alias, Indicator
from symbayes.algebra.indexed import (
    Element,
    Largest,
    Plate,
    Smallest,
    split_factors,
    substitute,
    total,
    uses,
)
from symbayes.algebra.inversion import one_to_one
from symbayes.algebra.linear import slope_and_offset


def narrowed_total(body: Expr, plates: Sequence[Plate], facts: Facts) -> Expr:
    """A sum in which an indicator on the index shortens the range: Σ y[i] 1{i ≤ k}."""
    if not body.has(Indicator):
        return total(body, plates)
    for plate in reversed(plates):
        body = Add(*(_narrowed(term, plate, facts) for term in Add.make_args(body)))
    return body


def _narrowed(term: Expr, plate: Plate, facts: Facts) -> Expr:
    index, lower, upper = plate
    for factor in Mul.make_args(term):
        relation = factor.condition if isinstance(factor, Indicator) else None
        if isinstance(relation, Eq) and index in relation.args:
            (at,) = set(relation.args) - {index}
            if not uses(at, index) and facts.holds(And(Ge(at, lower), Le(at, upper))):
                return substitute(term / factor, {index: at})
        if not isinstance(relation, Lt | Le | Gt | Ge):
            continue
        gap = relation.gts - relation.lts - isinstance(relation, Lt | Gt) * 1
        line = slope_and_offset(gap, index, index)
        if line is None or line[0] not in (1, -1) or not facts.is_integer(line[1]):
            continue
        low, high = (-line[1], upper) if line[0] == 1 else (lower, line[1])
        inside = (Ge(low, lower), Le(high, upper), Le(low, high + 1))
        if all(facts.holds(condition) for condition in inside):
            return _narrowed(term / factor, Plate(index, low, high), facts)
    return total(term, [plate])


def extreme_over(largest: bool, body: Expr, plates: Sequence[Plate], facts: Facts) -> Expr:
    """The largest or smallest value, with shifts and scales taken outside."""
    for plate in reversed(plates):
        body = _extreme(largest, body, plate, facts)
    return body


def _extreme(largest: bool, body: Expr, plate: Plate, facts: Facts) -> Expr:
    if not uses(body, plate.index):
        return body
    varying = Add(*(term for term in Add.make_args(body) if uses(term, plate.index)))
    scale, core = split_factors(varying, plate.index)
    sign = facts.sign(scale)
    if not sign:
        scale, core, sign = 1, varying, 1
    return body - varying + scale * _extreme_of_core(largest == (sign > 0), core, plate, facts)


def _extreme_of_core(largest: bool, core: Expr, plate: Plate, facts: Facts) -> Expr:
    """A monotone function goes outside, so that the data enter by their own largest or smallest."""
    if isinstance(core, ceiling | floor | log | exp):
        return core.func(_extreme(largest, core.args[0], plate, facts))
    if core.is_Pow and core.exp.is_Number and facts.holds(core.base >= 0):
        return _extreme(largest == core.exp.is_positive, core.base, plate, facts) ** core.exp
    running = [element for element in core.atoms(Element) if uses(element, plate.index)]
    if len(running) == 1 and core != running[0] and facts.holds(running[0] >= 0):
        x = Alias(running[0])
        outer = substitute(core, {running[0]: x})
        varies = uses(outer, plate.index)
        if not varies and (function := one_to_one(outer, x, facts.assuming([x >= 0]))):
            inner = _extreme(largest == function.increasing, running[0], plate, facts)
            return substitute(outer, {x: inner})
    return (Largest if largest else Smallest)(core, *plate)
