"""The gamma function and those made from it, exact at small whole numbers."""

import math
from fractions import Fraction

from symbayes.numerics.precise.arithmetic import Arithmetic, Number, is_exact

_LARGEST_EXACT_FACTORIAL = 400
_MOST_BINOMIAL_BITS = 12_000
_HIGHEST_DIMENSION = 10_000
_MOST_TAYLOR_DIGITS = 150


def _at_pole(ar: Arithmetic, x: Number) -> bool:
    return x <= 0 and ar.whole(x) is not None


def gamma(ar: Arithmetic, x: Number) -> Number:
    if type(x) is int and 0 < x <= _LARGEST_EXACT_FACTORIAL:
        return math.factorial(x - 1)
    if _at_pole(ar, x) or (x > 0 and ar.mp.mag(ar.real(x)) > 4000):
        return ar.inf
    if ar.digits > _MOST_TAYLOR_DIGITS and abs(x) < ar.digits:
        # Stirling's series needs no table, and mpmath's for small arguments is slow to build.
        x = ar.real(x)
        steps = ar.digits - int(x)
        return ar.mp.gamma(x + steps) / ar.mp.fprod(x + k for k in range(steps))
    return ar.by_mpmath("gamma", x)


def gamma_or_none(ar: Arithmetic, x: Number) -> Number:
    """At a negative whole number it tends to both infinities, and only 1/Γ has a value."""
    return ar.nan if x < 0 and _at_pole(ar, x) else gamma(ar, x)


def log_gamma(ar: Arithmetic, x: Number) -> Number:
    if is_exact(x) and x in (1, 2):
        return 0
    direct = x <= 0 or (ar.digits > _MOST_TAYLOR_DIGITS and x < ar.digits)
    return ar.log(gamma(ar, x)) if direct else ar.by_mpmath("loggamma", x)


def binomial(ar: Arithmetic, n: Number, k: Number) -> Number:
    if type(k) is int and k < 0:
        return 0
    if type(n) is int and type(k) is int and n >= 0:
        if k > n or min(k, n - k) * n.bit_length() <= _MOST_BINOMIAL_BITS:
            return ar.settled(math.comb(n, k))
    elif type(k) is int and k <= 100 and is_exact(n):
        return ar.multiply(Fraction(n - j, j + 1) for j in range(k))
    if ar.digits > _MOST_TAYLOR_DIGITS and 0 <= ar.real(k) <= ar.real(n) < ar.digits:
        below = (gamma(ar, k + 1), gamma(ar, ar.add((n, -k, 1))))
        return ar.divide(gamma(ar, n + 1), ar.multiply(below))
    return ar.by_mpmath("binomial", n, k)


def beta(ar: Arithmetic, a: Number, b: Number) -> Number:
    return ar.divide(ar.multiply((gamma(ar, a), gamma(ar, b))), gamma(ar, ar.add((a, b))))


def multi_gamma(ar: Arithmetic, size: Number, a: Number) -> Number:
    if (d := ar.whole(size)) is None or not 0 <= d <= _HIGHEST_DIMENSION:
        return ar.nan
    gammas = [gamma(ar, ar.subtract(a, ar.divide(j, 2))) for j in range(d)]
    return ar.multiply((ar.power(+ar.mp.pi, ar.divide(d * (d - 1), 4)), *gammas))
