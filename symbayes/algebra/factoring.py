"""Factoring a rational function in a time that doesn't depend on luck.

SymPy's `factor` evaluates a polynomial at random points. With ten letters, about one call in two
thousand picks badly and runs for minutes. Common divisors find nearly all factors without that.
"""

from collections.abc import Iterator
from functools import lru_cache

from sympy import QQ, ZZ, Expr, Mul, Rational, Symbol, together
from sympy.polys.polyerrors import HeuristicGCDFailed
from sympy.polys.rings import PolyElement, PolyRing

from symbayes.algebra.indexed import names_in, ordered

MOST_LETTERS_SEARCHED = 4
"""In more letters, a polynomial that common divisors don't split is left whole."""


def factor(expression: Expr) -> Expr:
    """For sums, products and whole powers of symbols and fractions."""
    powers = []
    for part in Mul.make_args(together(expression)):
        base, exponent = part.as_base_exp()
        try:
            powers += [each**exponent for each in _factors(base)] if base.is_Add else [part]
        except HeuristicGCDFailed:
            powers.append(part)
    return Mul(*powers)


@lru_cache(maxsize=256)
def _rings(letters: tuple[Symbol, ...]) -> tuple[PolyRing, PolyRing]:
    return PolyRing(letters, QQ), PolyRing(letters, ZZ)


def _factors(polynomial: Expr) -> list[Expr]:
    """A number, and factors with whole coefficients of which the first is positive."""
    fractions, integers = _rings(tuple(ordered(names_in(polynomial))))
    denominator, cleared = fractions.from_expr(polynomial).clear_denoms()
    if not (whole := cleared.set_ring(integers)):
        return [Rational(0)]
    parts = [part if part.LC > 0 else -part for part in _split(whole.primitive()[1])]
    number = Rational(int(whole.LC), int(denominator)) / Mul(*(int(part.LC) for part in parts))
    return [number, *(part.as_expr() for part in parts)]


def _split(polynomial: PolyElement) -> Iterator[PolyElement]:
    degrees = polynomial.degrees()
    places = sorted((k for k, degree in enumerate(degrees) if degree > 0), key=degrees.__getitem__)
    if len(polynomial) == 1:
        yield from (polynomial.ring.gens[k] for k in places for _ in range(degrees[k]))
        return
    for place in places:
        if not (divisor := _content(polynomial, place)).is_ground:
            break
        if degrees[place] == 1:
            yield polynomial
            return
    else:
        divisor = polynomial.gcd(polynomial.diff(polynomial.ring.gens[places[0]]))
    if divisor.is_ground:
        yield from _searched(polynomial, places)
    else:
        yield from _split(divisor)
        yield from _split(polynomial.exquo(divisor))


def _content(polynomial: PolyElement, place: int) -> PolyElement:
    """The largest factor that is free of one letter."""
    powers = sorted({monomial[place] for monomial in polynomial})
    divisor, *others = sorted((polynomial.coeff_wrt(place, power) for power in powers), key=len)
    for other in others:
        if not divisor.is_ground:
            divisor = divisor.gcd(other)
    return divisor.primitive()[1]


def _searched(polynomial: PolyElement, places: list[int]) -> list[PolyElement]:
    if len(places) > MOST_LETTERS_SEARCHED:
        return [polynomial]
    ring = polynomial.ring
    narrow = _rings(tuple(ring.symbols[place] for place in sorted(places)))[1]
    found = polynomial.set_ring(narrow).factor_list()[1]
    return [part.set_ring(ring) for part, count in found for _ in range(count)]
