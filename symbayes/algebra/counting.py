"""Ranges that may be empty. `total` and `product` take a range to have `size` terms."""

from sympy import Basic, Expr, Ge, Le, Max, S, ceiling, floor

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Plate, Plates, Product, Reduction, Total, indices_of, uses
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.nodes import rebuilt
from symbayes.algebra.quick import compared
from symbayes.algebra.support import equal


def counted(node: Basic, facts: Facts, plates: Plates = ()) -> Basic:
    """The same formula, in which each sum and product has as many terms as its range's size.

    So one from 3 to k ends at max(k, 2), unless k ≥ 2 is known, and is gone if k < 3 is.
    """
    if not node.has(Total, Product):
        return node
    if not isinstance(node, Reduction):
        args = tuple(counted(arg, facts, plates) for arg in node.args)
        return node if args == node.args else rebuilt(node, args)
    plate = node.plate
    if isinstance(node, Total | Product) and not plate.ends.has(S.Infinity, S.NegativeInfinity):
        plate = _with_whole_ends(plate, facts)
        if not (enough := _is_in_order(plate, facts, plates)):
            if enough is False and not is_matrix(node):
                return S.Zero if isinstance(node, Total) else S.One
            plate = plate._replace(upper=Max(plate.upper, plate.lower - 1, evaluate=False))
    body = counted(node.body, facts, (*plates, plate))
    return node if (body, plate) == (node.body, node.plate) else node.func(body, *plate)


def _is_in_order(plate: Plate, facts: Facts, plates: Plates) -> bool | None:
    """Whether the range has a size of 0 or more, wherever the outer indices are."""
    test = compared(Ge, plate.size, 0)
    if facts.holds(test):
        return True
    if uses(test, *indices_of(plates)):
        bounds = [compared(kind, p.index, end) for p in plates for kind, end in _ends(p)]
        return facts.assuming(bounds).holds(test)
    return facts.decide(test)


def _ends(plate: Plate) -> tuple[tuple[type, Expr], ...]:
    return (Ge, plate.lower), (Le, plate.upper)


def _with_whole_ends(plate: Plate, facts: Facts) -> Plate:
    def is_whole(end: Expr) -> bool:
        if facts.is_integer(end):
            return True
        if any(not part.is_Integer for part in end.atoms() if part.is_Number):
            return False
        known = facts.oracle and facts.is_constant(end)
        return not (known and facts.oracle and facts.oracle.truth(equal(floor(end), end)) is False)

    index, lower, upper = plate
    lower = lower if is_whole(lower) else ceiling(lower)
    return Plate(index, lower, upper if is_whole(upper) else floor(upper))
