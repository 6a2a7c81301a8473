"""A sum, a list or an extreme over an index, written out term by term."""

from collections.abc import Callable, Mapping, Sequence

from sympy import Add, Expr, Integer, Max, Min, Mul, S

from symbayes.algebra.indexed import Largest, Mean, Product, Reduction, Smallest, Total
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
