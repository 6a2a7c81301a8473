"""Logs of special functions on arrays, right where the functions themselves overflow or vanish."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from symbayes.numerics.floats.scope import Signed

_UNDERFLOWS = 1e-280
_FRACTION_DEPTH = 40


def any_of(flags: Any) -> bool:
    return bool(np.count_nonzero(flags))


def signed_log(values: Any) -> Signed:
    negative = values < 0
    if any_of(negative):
        return np.log(np.abs(values)), np.where(negative, -1.0, 1.0)
    return np.log(values), None


def from_log(signed: Signed) -> Any:
    logs, signs = signed
    return np.exp(logs) if signs is None else signs * np.exp(logs)


def times(first: Any, second: Any) -> Any:
    """The product of two signs."""
    return second if first is None else first if second is None else first * second


def log_add(first: Signed, second: Signed) -> Signed:
    (a, sign_a), (b, sign_b) = first, second
    if sign_a is None and sign_b is None:
        return np.logaddexp(a, b), None
    sign_a, sign_b = (1.0 if sign is None else sign for sign in (sign_a, sign_b))
    larger = np.maximum(a, b)
    gap = np.where(larger == -np.inf, -np.inf, -np.abs(a - b))
    less = np.where(gap > -0.7, np.log(-np.expm1(gap)), np.log1p(-np.exp(gap)))
    logs = np.where(sign_a * sign_b < 0, larger + less, np.logaddexp(a, b))
    signs = np.where(a >= b, sign_a, sign_b) * np.abs(sign_a * sign_b)
    return logs, None if not any_of(signs != 1) else signs


def log_gamma(x: Any) -> Signed:
    if any_of(x < 0):
        signs = special.gammasgn(x)
        return special.gammaln(x), np.where(np.isnan(signs), 1.0, signs)
    return special.gammaln(x), None


def _stirling_remainder(x: Any) -> Any:
    """log Γ(x) less Stirling's formula, for x of 20 or more."""
    w = 1 / (x * x)
    return (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w * (1 / 1680 - w / 1188)))) / x


def _gammaln_less(x: Any, less: Any) -> Any:
    return special.gammaln(x) - less


def log_reduced_gamma(a: Any, c: Any) -> Signed:
    """log Γ(a + c), less Stirling's formula for log Γ(a) where a is large."""
    large = a > 300
    if not any_of(large):
        return log_gamma(a + c)
    both = a + c
    logs = (both - 0.5) * np.log1p(c / a) + c * (np.log(a) - 1) + _stirling_remainder(both)
    stirling = np.where(large, (a - 0.5) * np.log(a) - a + np.log(2 * np.pi) / 2, 0.0)
    signs = log_gamma(both)[1] if any_of(both < 0) else None
    return _mended(logs, ~large | (both < a / 2), _gammaln_less, both, stirling), signs


def _betaln(a: Any, b: Any) -> Any:
    """SciPy's subtracts large log gammas, and loses digits if one argument is much the larger."""
    small, large = np.minimum(a, b), np.maximum(a, b)
    lopsided = (large > 300) & (small > 0) & (large < np.inf)
    if not any_of(lopsided):
        return special.betaln(a, b)
    both = small + large
    ratio = small - small * np.log(both) + (large - 0.5) * np.log1p(-small / both)
    logs = special.gammaln(small) + ratio + (_stirling_remainder(large) - _stirling_remainder(both))
    return _mended(logs, ~lopsided, special.betaln, a, b)


def log_beta(a: Any, b: Any) -> Signed:
    if any_of(np.minimum(a, b) < 0):
        return special.betaln(a, b), times(
            times(log_gamma(a)[1], log_gamma(b)[1]), log_gamma(a + b)[1]
        )
    return _betaln(a, b), None


def log_binomial(n: Any, k: Any) -> Signed:
    logs = -np.log1p(n) - _betaln(n - k + 1, k + 1)
    unusual = (np.minimum(k, n - k) <= -1) | (n <= -1)
    if not any_of(unusual):
        return logs, None
    whole = k == np.rint(k)
    # For a whole k, (n choose k) is (-1)^k (k - n - 1 choose k).
    reflected = whole & (k >= 0) & (n < 0)
    vanishes = whole & ((k < 0) | ((n >= 0) & (n == np.rint(n))))
    other, signs = signed_log(special.binom(n, k))
    other = np.where(reflected, -np.log(k - n) - special.betaln(-n, k + 1), other)
    signs = np.where(reflected, 1 - 2 * (k % 2), 1.0 if signs is None else signs)
    logs = np.where(unusual, np.where(vanishes, -np.inf, other), logs)
    return logs, np.where(unusual, signs, 1.0)


def log_multigamma(size: Any, a: Any) -> Signed:
    terms = (np.where(j < size, special.gammaln(a - j / 2), 0.0) for j in range(int(np.max(size))))
    logs = size * (size - 1) / 4 * np.log(np.pi) + sum(terms)
    return np.where(a > (size - 1) / 2, logs, np.nan), None


def _mended(logs: Any, broken: Any, formula: Callable[..., Any], *arguments: Any) -> Any:
    if not any_of(broken):
        return logs
    logs = np.array(logs, dtype=float)
    logs[broken] = formula(*(np.broadcast_to(a, logs.shape)[broken] for a in arguments))
    return logs


def _uniform_expansion(order: Any, x: Any, side: int) -> Any:
    """Debye's series for log I (side 1) or log K (side -1), for a large order or argument."""
    root = np.hypot(order, x)
    square = (order / root) ** 2
    first = (3 - 5 * square) / 24
    second = (81 - 462 * square + 385 * square**2) / 1152
    third = (30375 - 369603 * square + 765765 * square**2 - 425425 * square**3) / 414720
    series = (first + (second + third * side / root) * side / root) * side / root
    exponent = root + special.xlogy(order, x / (order + root))
    constant = -np.log(2 * np.pi) if side > 0 else np.log(np.pi / 2)
    return side * exponent + (constant - np.log(root)) / 2 + np.log1p(series)


def _far_bessel_i(order: Any, x: Any) -> Any:
    power = special.xlogy(order, x / 2) - special.gammaln(order + 1)
    small, series = x * x < 4 * order, 1.0
    for m in range(20, 0, -1):
        series = 1 + series * x * x / (4 * m * (order + m))
    return np.where(small, power + np.log(series), _uniform_expansion(order, x, 1))


def _far_bessel_k(order: Any, x: Any) -> Any:
    near_zero = special.gammaln(order) + order * np.log(2 / x) - np.log(2)
    correction = np.where(order > 2, np.log1p(-x * x / (4 * (order - 1))), 0.0)
    return np.where(x * x < 1e-4 * order, near_zero + correction, _uniform_expansion(order, x, -1))


def log_bessel_i(order: Any, x: Any) -> Signed:
    logs, signs = signed_log(special.ive(order, x))
    broken = ~(logs > np.log(_UNDERFLOWS)) & (x > 0) & (order >= 0)
    return _mended(logs + np.abs(x), broken, _far_bessel_i, order, x), signs


def log_bessel_k(order: Any, x: Any) -> Signed:
    logs = np.log(special.kve(order, x)) - x
    return _mended(logs, ~np.isfinite(logs) & (x > 0), _far_bessel_k, np.abs(order), x), None


def _log_gamma_height(a: Any, x: Any) -> Any:
    """The log of x^a exp(-x) / Γ(a)."""
    excess = (x - a) / a
    centred = a * (np.log1p(excess) - excess) + np.log(a / (2 * np.pi)) / 2 - _stirling_remainder(a)
    near = (a > 100) & (np.abs(excess) < 0.5)
    return np.where(near, centred, a * np.log(x) - x - special.gammaln(a))


def _far_gamma_cdf(a: Any, x: Any) -> Any:
    fraction = a + 2 * _FRACTION_DEPTH
    for m in range(_FRACTION_DEPTH, 0, -1):
        fraction = a + 2 * m - 2 - (a + m - 1) * x / (a + 2 * m - 1 + m * x / fraction)
    return _log_gamma_height(a, x) - np.log(fraction)


def _far_gamma_tail(a: Any, x: Any) -> Any:
    fraction = x - a + 2 * _FRACTION_DEPTH + 1
    for m in range(_FRACTION_DEPTH, 0, -1):
        fraction = x - a + 2 * m - 1 + m * (a - m) / fraction
    return _log_gamma_height(a, x) - np.log(fraction)


def _far_beta_cdf(a: Any, b: Any, x: Any) -> Any:
    fraction = 1.0
    for m in range(_FRACTION_DEPTH, 0, -1):
        even = m * (b - m) / (a + 2 * m - 1) * x / (a + 2 * m)
        odd = -(a + m - 1) / (a + 2 * m - 2) * (a + b + m - 1) / (a + 2 * m - 1) * x
        fraction = 1 + odd / (1 + even / fraction)
    powers = a * np.log(x) + b * np.log1p(-x)
    return powers - np.log(a) - special.betaln(a, b) - np.log(fraction)


def log_gamma_cdf(a: Any, x: Any) -> Signed:
    share = special.gammainc(a, x)
    # SciPy's series is cut short for a large shape, from about 4.5 deviations below the mean.
    broken = ((share < _UNDERFLOWS) | ((share < 1e-5) & (a > 1e4))) & (x > 0)
    return _mended(np.log(share), broken, _far_gamma_cdf, a, x), None


def _from_gamma_cdf(a: Any, x: Any) -> Any:
    return np.log1p(-np.exp(log_gamma_cdf(a, x)[0]))


def log_gamma_tail(a: Any, x: Any) -> Signed:
    share = special.gammaincc(a, x)
    broken = (share < _UNDERFLOWS) & (x < np.inf) & (x > a + 1)
    logs = _mended(np.log(share), broken, _far_gamma_tail, a, x)
    return _mended(logs, (share > 0.999) & (a > 1e4), _from_gamma_cdf, a, x), None


def log_beta_cdf(a: Any, b: Any, x: Any) -> Signed:
    share = special.betainc(a, b, x)
    return _mended(np.log(share), (share < _UNDERFLOWS) & (x > 0), _far_beta_cdf, a, b, x), None


def log_student_cdf(df: Any, t: Any) -> Signed:
    def far(df: Any, t: Any) -> Any:
        leading = df / 2 * np.log(df) - df * np.log(-t) - np.log(df) - special.betaln(df / 2, 0.5)
        return np.where(
            t < -1e100, leading, _far_beta_cdf(df / 2, 0.5, df / (df + t * t)) - np.log(2)
        )

    share = special.stdtr(df, t)
    return _mended(np.log(share), share < _UNDERFLOWS, far, df, t), None
