"""Each scalar function, on real numbers. A value that isn't real is nan."""

import math
from collections.abc import Callable
from functools import cmp_to_key, partial
from typing import Any

import sympy as sp

from symbayes.algebra import functions as fn
from symbayes.errors import LimitError, UnsupportedError
from symbayes.numerics.precise import gammas, incomplete
from symbayes.numerics.precise.arithmetic import Arithmetic, Number, is_exact, is_finite, is_nan
from symbayes.numerics.precise.bessel import bessel_i, bessel_k
from symbayes.numerics.precise.incomplete import Sides

_MOST_BITS_CANCELLED = 20_000
"""A series that loses more would take seconds."""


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
    return ar.by_mpmath(name.lower(), *arguments)


def _wave(name: str, ar: Arithmetic, x: Number) -> Number:
    """At a zero, as sin(π) is, all that is left is the rounding of the angle."""
    value = ar.by_mpmath(name, x)
    if is_exact(x) or not (x and is_finite(x)):
        return value
    lost = ar.mp.mag(x) - ar.mp.mag(value)
    ar.strained |= lost > ar.trusted_bits // 3
    return ar.vanished(0) if lost > ar.trusted_bits else value


def _levelling(name: str, ar: Arithmetic, x: Number) -> Number:
    value = ar.by_mpmath(name, x)
    if abs(x) > 1 and is_finite(x):
        left = ar.by_mpmath(name, 2 * x) - value
        ar.absorbed += ar.mp.mag(left) < ar.mp.mag(value) - ar.trusted_bits
    return value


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


def _lower_gamma(ar: Arithmetic, a: Number, x: Number) -> Number:
    return ar.multiply((gammas.gamma(ar, a), incomplete.gamma_sides(ar, a, x).below))


def _upper_gamma(ar: Arithmetic, a: Number, x: Number) -> Number:
    if a <= 0:
        return ar.by_mpmath("gammainc", a, x)
    return ar.multiply((gammas.gamma(ar, a), incomplete.gamma_sides(ar, a, x).above))


def _beta_mgf(ar: Arithmetic, a: Number, b: Number, t: Number) -> Number:
    return ar.by_mpmath("hyp1f1", a, ar.add((a, b)), t) if a > 0 and b > 0 else ar.nan


def _polya_gamma_density(ar: Arithmetic, b: Number, x: Number) -> Number:
    if not (b > 0 and x > 0 and is_finite(x)):
        return 0 if b > 0 and x >= 0 else ar.nan
    # The terms stay below 4^b, and their sum falls like exp(-π² x/2).
    cancelled = int(8 * x + 2 * b) + 30
    if cancelled > _MOST_BITS_CANCELLED:
        raise LimitError("The arguments of a Pólya-Gamma density are too large for it.")
    mp, wanted = ar.mp, ar.mp.prec + 10
    with mp.extraprec(cancelled):
        b, x = ar.real(b), ar.real(x)
        total, coefficient, n = mp.zero, mp.one, 0
        while True:
            term = coefficient * (2 * n + b) * mp.exp(-((2 * n + b) ** 2) / (8 * x))
            total += term
            if n > b and mp.mag(term) < mp.mag(total) - wanted:
                break
            coefficient, n = -coefficient * (n + b) / (n + 1), n + 1
        found = total * 2 ** (b - 1) / mp.sqrt(2 * mp.pi * x**3)
    return +found


def _expit_sides(ar: Arithmetic, x: Number) -> Sides:
    return Sides(*(ar.divide(1, 1 + ar.exp(power)) for power in (-x, x)))


def _gamma_tail_sides(ar: Arithmetic, a: Number, x: Number) -> Sides:
    below, above, _ = incomplete.gamma_sides(ar, a, x)
    return Sides(above, below)


SIDES: dict[type, Callable[..., Sides]] = {
    fn.Phi: incomplete.normal_sides,
    fn.Expit: _expit_sides,
    fn.BetaCdf: incomplete.beta_sides,
    fn.GammaCdf: incomplete.gamma_sides,
    fn.GammaTail: _gamma_tail_sides,
    fn.StudentCdf: incomplete.student_sides,
}
"""Functions that are probabilities, each with its complement. `BetaCdf` takes 1 - x too."""

QUANTILES: dict[type, Callable[..., Number]] = {
    fn.PhiInverse: incomplete.normal_quantile,
    fn.BetaQuantile: incomplete.beta_quantile,
    fn.GammaQuantile: incomplete.gamma_quantile,
    fn.StudentQuantile: incomplete.student_quantile,
}
"""Their last argument is a level."""

_OWN: dict[Any, Callable[..., Number]] = {
    sp.exp: Arithmetic.exp,
    sp.Pow: Arithmetic.power,
    sp.log: lambda ar, x, *base: ar.divide(ar.log(x), ar.log(*base)) if base else ar.log(x),
    sp.gamma: gammas.gamma_or_none,
    sp.loggamma: gammas.log_gamma,
    sp.factorial: lambda ar, x: gammas.gamma_or_none(ar, x + 1),
    sp.binomial: gammas.binomial,
    sp.beta: gammas.beta,
    sp.besseli: bessel_i,
    sp.besselk: bessel_k,
    **{kind: partial(_wave, kind.__name__) for kind in (sp.sin, sp.cos, sp.tan)},
    **{f: partial(_levelling, f.__name__) for f in (sp.tanh, sp.coth, sp.atan, sp.erf, sp.erfc)},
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
    sp.lowergamma: _lower_gamma,
    sp.uppergamma: _upper_gamma,
    fn.Logit: lambda ar, p: ar.log(ar.divide(p, ar.subtract(1, p))),
    fn.BetaMgf: _beta_mgf,
    fn.PolyaGammaDensity: _polya_gamma_density,
    fn.MultiGamma: gammas.multi_gamma,
    **QUANTILES,
}
