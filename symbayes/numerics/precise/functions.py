"""Each scalar function, on real numbers. A value that isn't real is nan."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cmp_to_key
from typing import Any

import sympy as sp
from mpmath.libmp import NoConvergence

from symbayes.algebra import functions as fn
from symbayes.errors import LimitError, UnsupportedError
from symbayes.numerics.precise import incomplete
from symbayes.numerics.precise.arithmetic import Arithmetic, Number, is_exact, is_finite, is_nan
from symbayes.numerics.precise.incomplete import Sides

_LARGEST_EXACT_FACTORIAL = 400
_HIGHEST_DIMENSION = 10_000
_MOST_TAYLOR_DIGITS = 150
_MOST_BESSEL_NODES = 100_000


def apply(ar: Arithmetic, function: type, arguments: list[Number]) -> Number:
    """The function of this SymPy class."""
    if any(map(is_nan, arguments)):
        return ar.nan
    if function in _OWN:
        return _OWN[function](ar, *arguments)
    name = function.__name__
    undefined = issubclass(function, sp.core.function.AppliedUndef)
    if undefined or not issubclass(function, sp.Function) or not hasattr(ar.mp, name.lower()):
        raise UnsupportedError(f"{name} can't be worked out as a number.")
    return _by_mpmath(ar, name.lower(), *arguments)


def _by_mpmath(ar: Arithmetic, name: str, *arguments: Number) -> Number:
    try:
        result = ar.mp.convert(getattr(ar.mp, name)(*map(ar.real, arguments)))
    except (ValueError, ZeroDivisionError):
        return ar.nan
    except NoConvergence as error:
        raise LimitError(f"The arguments of {name} are too large for it.") from error
    return ar.nan if result.imag else result.real


def _at_pole(ar: Arithmetic, x: Number) -> bool:
    return x <= 0 and ar.whole(x) is not None


def gamma(ar: Arithmetic, x: Number) -> Number:
    if type(x) is int and 0 < x <= _LARGEST_EXACT_FACTORIAL:
        return math.factorial(x - 1)
    if _at_pole(ar, x) or (x > 0 and ar.mp.mag(ar.real(x)) > 4000):
        return ar.inf
    if ar.digits > _MOST_TAYLOR_DIGITS and 0 < x < ar.digits:
        # Stirling's series needs no table, and mpmath's for small arguments is slow to build.
        x = ar.real(x)
        return ar.mp.gamma(x + ar.digits) / ar.mp.fprod(x + k for k in range(ar.digits))
    return _by_mpmath(ar, "gamma", x)


def _log_gamma(ar: Arithmetic, x: Number) -> Number:
    if is_exact(x) and x in (1, 2):
        return 0
    direct = x <= 0 or (ar.digits > _MOST_TAYLOR_DIGITS and x < ar.digits)
    return ar.log(gamma(ar, x)) if direct else _by_mpmath(ar, "loggamma", x)


def _binomial(ar: Arithmetic, n: Number, k: Number) -> Number:
    if type(k) is int and k < 0:
        return 0
    if type(n) is int and type(k) is int and n >= 0:
        if k > n or min(k, n - k) * n.bit_length() <= 3 * _LARGEST_EXACT_FACTORIAL * 10:
            return ar.settled(math.comb(n, k))
    elif type(k) is int and k <= 100 and is_exact(n):
        return ar.multiply(Fraction(n - j, j + 1) for j in range(k))
    return _by_mpmath(ar, "binomial", n, k)


def _beta(ar: Arithmetic, a: Number, b: Number) -> Number:
    return ar.divide(ar.multiply((gamma(ar, a), gamma(ar, b))), gamma(ar, ar.add((a, b))))


def _multi_gamma(ar: Arithmetic, size: Number, a: Number) -> Number:
    if (d := ar.whole(size)) is None or not 0 <= d <= _HIGHEST_DIMENSION:
        return ar.nan
    gammas = [gamma(ar, ar.subtract(a, ar.divide(j, 2))) for j in range(d)]
    return ar.multiply((ar.power(+ar.mp.pi, ar.divide(d * (d - 1), 4)), *gammas))


def _bessel_k(ar: Arithmetic, order: Number, x: Number) -> Number:
    """½ ∫ exp(order t - x cosh t) dt by the trapezoid rule. mpmath's hangs at large orders."""
    if not (x > 0 and is_finite(x) and is_finite(order)):
        return ar.inf if x == 0 else 0 if x == ar.inf else ar.nan
    fine = Arithmetic(ar.digits + 20)
    mp, order, x = fine.mp, fine.real(order), fine.real(x)
    depth, peak = 2.4 * ar.digits + 10, mp.asinh(order / x)
    step = min(3 / mp.sqrt(depth * mp.hypot(order, x)), 5 / mp.mpf(depth))
    top, total = order * peak - x * mp.cosh(peak), mp.one
    for side in (-step, step):
        for k in range(1, _MOST_BESSEL_NODES + 1):
            fall = order * (peak + k * side) - x * mp.cosh(peak + k * side) - top
            if fall < -depth:
                break
            total += mp.exp(fall)
        else:
            raise LimitError("The arguments of besselk are too extreme for it.")
    return +ar.real(total * step / 2 * mp.exp(top))


def _floor(ar: Arithmetic, x: Number) -> Number:
    if is_exact(x):
        return math.floor(x)
    if (whole := ar.whole(x)) is not None:
        return whole
    return int(ar.mp.floor(x)) if is_finite(x) and ar.mp.mag(x) < ar.mp.prec else x


def _modulo(ar: Arithmetic, x: Number, period: Number) -> Number:
    return ar.subtract(x, ar.multiply((period, _floor(ar, ar.divide(x, period)))))


def largest(ar: Arithmetic, *values: Number) -> Number:
    if any(map(is_nan, values)):
        return ar.nan
    return max(values, key=cmp_to_key(lambda a, b: ar.compare(a, b) or 0), default=-ar.inf)


def smallest(ar: Arithmetic, *values: Number) -> Number:
    return -largest(ar, *(-value for value in values))


def _upper_gamma(ar: Arithmetic, a: Number, x: Number) -> Number:
    if a <= 0:
        return _by_mpmath(ar, "gammainc", a, x)
    return ar.multiply((gamma(ar, a), incomplete.gamma_sides(ar, a, x).above))


def _expit_sides(ar: Arithmetic, x: Number) -> Sides:
    return Sides(*(ar.divide(1, 1 + ar.exp(power)) for power in (-x, x)))


def _gamma_tail_sides(ar: Arithmetic, a: Number, x: Number) -> Sides:
    below, above, _ = incomplete.gamma_sides(ar, a, x)
    return Sides(above, below)


SIDES: dict[type, Callable[..., Sides]] = {
    fn.Phi: incomplete.normal_sides,
    fn.Expit: _expit_sides,
    fn.BetaCdf: lambda ar, a, b, x: incomplete.beta_sides(ar, a, b, x, ar.subtract(1, x)),
    fn.GammaCdf: incomplete.gamma_sides,
    fn.GammaTail: _gamma_tail_sides,
    fn.StudentCdf: incomplete.student_sides,
}
"""Functions that are probabilities, each with its complement."""

_OWN: dict[Any, Callable[..., Number]] = {
    sp.exp: Arithmetic.exp,
    sp.Pow: Arithmetic.power,
    sp.log: lambda ar, x, *base: ar.divide(ar.log(x), ar.log(*base)) if base else ar.log(x),
    sp.gamma: gamma,
    sp.loggamma: _log_gamma,
    sp.factorial: lambda ar, x: gamma(ar, x + 1),
    sp.binomial: _binomial,
    sp.beta: _beta,
    sp.besselk: _bessel_k,
    sp.Abs: lambda ar, x: abs(x),
    sp.sign: lambda ar, x: (x > 0) - (x < 0),
    sp.re: lambda ar, x: x,
    sp.im: lambda ar, x: 0,
    sp.Max: largest,
    sp.Min: smallest,
    sp.floor: _floor,
    sp.ceiling: lambda ar, x: -_floor(ar, -x),
    sp.Mod: _modulo,
    sp.KroneckerDelta: lambda ar, a, b: int(ar.compare(a, b) == 0),
    sp.lowergamma: lambda ar, a, x: ar.multiply((gamma(ar, a), SIDES[fn.GammaCdf](ar, a, x)[0])),
    sp.uppergamma: _upper_gamma,
    fn.Logit: lambda ar, p: ar.log(ar.divide(p, ar.subtract(1, p))),
    fn.MultiGamma: _multi_gamma,
    fn.PhiInverse: incomplete.normal_quantile,
    fn.BetaQuantile: incomplete.beta_quantile,
    fn.GammaQuantile: incomplete.gamma_quantile,
    fn.StudentQuantile: incomplete.student_quantile,
}
