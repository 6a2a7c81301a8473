"""A sum, a list or an extreme over an index, written out term by term."""

from collections.abc import Callable, Mapping, Sequence

from sympy import Add, Basic, Expr, Ge, Gt, Integer, Le, Lt, Max, Min, Mul, S

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import (
    Largest,
    Mean,
    Plate,
    Product,
    Reduction,
    Smallest,
    Total,
    indices_of,
    over,
    uses,
)
from symbayes.algebra.matrices import Stack, at_index, column

_JOINED: Mapping[type, Callable[[Sequence[Expr]], Expr]] = {
    Total: lambda terms: Add(*terms),
    Product: lambda terms: Mul(*terms),
    Mean: lambda terms: Add(*terms) / len(terms) if terms else S.NaN,
    Largest: lambda terms: Max(*terms, evaluate=False) if terms else S.NaN,
    Smallest: lambda terms: Min(*terms, evaluate=False) if terms else S.NaN,
    Stack: lambda terms: column(terms) if terms else S.NaN,
}


def can_unroll(node: Reduction) -> bool:
    """An integral has no terms."""
    return type(node) in _JOINED


def terms_of(node: Reduction, first: int, last: int) -> list[Expr]:
    return [at_index(node.body, node.plate.index, Integer(k)) for k in range(first, last + 1)]


def joined(node: Reduction, terms: Sequence[Expr]) -> Expr:
    """The terms, combined as the node combines its own."""
    return _JOINED[type(node)](terms)


def throughout(condition: Basic, plates: Sequence[Plate]) -> Basic:
    """That a condition holds for every value of the plates' indices."""
    if not uses(condition, *indices_of(plates)):
        return condition
    if isinstance(condition, Gt | Ge | Lt | Le):
        order = Gt if isinstance(condition, Gt | Lt) else Ge
        return order(over(Smallest, condition.gts - condition.lts, plates), 0)
    return Gt(over(Product, Indicator(condition), plates), 0)
