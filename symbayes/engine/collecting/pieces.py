"""Taking a factor apart into the pieces that its plates repeat."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.indexed import (
    Plates,
    Product,
    Total,
    apart_from,
    indices_of,
    names_in,
    split_factors,
    uses,
)


class Piece(NamedTuple):
    """base^power, multiplied over the plates. The base of an exponential is e."""

    base: Expr
    power: Expr
    plates: Plates


def pieces(factors: Iterable[Expr], name: Symbol, plates: Plates = ()) -> Iterator[Piece]:
    """Open each product that uses the name, and each sum in an exponent."""
    for factor in factors:
        base, power = factor.as_base_exp()
        if not uses(factor, name):
            yield Piece(factor, S.One, plates)
        elif factor.is_Mul:
            yield from pieces(factor.args, name, plates)
        elif not uses(base, name):
            yield from (Piece(base, term, inner) for term, inner in terms(power, name, plates))
        elif isinstance(base, Product) and not uses(base.plate.ends, name):
            body, plate = apart_from(base, names_in(power).union(indices_of(plates)))
            for inner in pieces([body], name, (*plates, plate)):
                yield inner._replace(power=inner.power * power)
        else:
            yield Piece(base, power, plates)


def terms(exponent: Expr, name: Symbol, plates: Plates = ()) -> Iterator[tuple[Expr, Plates]]:
    """The terms of a sum, each with the plates over which it is summed."""
    outside, inside = split_factors(exponent, name)
    if inside.is_Add:
        for term in inside.args:
            yield from terms(outside * term, name, plates)
    elif isinstance(inside, Total) and not uses(inside.plate.ends, name):
        body, plate = apart_from(inside, names_in(outside).union(indices_of(plates)))
        for term, inner in terms(body, name, (*plates, plate)):
            yield outside * term, inner
    else:
        yield exponent, plates
