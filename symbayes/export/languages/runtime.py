"""The helpers of generated Python. Each is copied, as it stands, into a module that uses it."""
# The lines are as short as generated code has them.
# fmt: off

from typing import Any

import numpy as np
from scipy import special


def _require(holds: Any, message: str) -> None:
    if not np.all(holds):
        raise ValueError(message)


def _numbers(name: str, value: Any, ndim: int | None = None) -> Any:
    if value is None:
        raise TypeError(f"{name} must be given")
    _require(not np.ma.is_masked(value), f"{name} must have no masked values")
    array = np.asarray(value, dtype=float)
    if ndim is not None and array.ndim != ndim:
        wanted = f"a {ndim}-dimensional array" if ndim else "a single number"
        raise ValueError(f"{name} must be {wanted}, but has shape {array.shape}")
    _require(np.isfinite(array), f"{name} must be finite, with no value missing")
    return array[()]


def _points(name: str, value: Any, ndim: int = 0) -> Any:
    array = np.asarray(value, dtype=float)
    _require(array.ndim >= ndim, f"{name} has too few dimensions")
    _require(not np.isnan(array).any(), f"{name} must not be NaN")
    return array[()]


def _size(name: str, given: Any, array: str, length: int) -> Any:
    if given is not None and given != length:
        raise ValueError(f"{name} is {given:g}, but {array} has {length} entries")
    return np.float64(length)


def _agrees(given: Any, stored: Any) -> bool:
    return given is None or np.array_equal(given, stored)


def _computed(value: Any, error: Any = None, undefined: Any = False) -> Any:
    """A result, unless rounding has spoilt it, or it is NaN and yet has a value."""
    lost = np.isnan(value)
    if error is not None:
        lost = lost | (error > 1e-6 * np.minimum(np.abs(value), 1e300))
        lost = lost | (np.isnan(error) & (value == np.inf))
    if np.any(lost):
        _require(~lost | undefined, "floats can't give this result to six digits")
    return np.asarray(value)[()]


def _share(part: Any, whole: Any) -> Any:
    """A quotient that is 0 where there is nothing to share."""
    return part / np.where(whole == 0, np.inf, whole)


def _span(first: Any, last: Any) -> Any:
    """The whole numbers from the least first to the greatest last."""
    start, stop = np.min(first), np.max(last) + 1
    _require(stop - start <= 10**8, "a sum has more than 100,000,000 terms")
    return np.arange(start, max(start, stop), dtype=float)


def _gather(array: Any, *places: Any) -> Any:
    """The entries at places counted from 1, and NaN for a place that isn't there."""
    pairs = list(zip(places, array.shape[-len(places) :], strict=True))
    indices = [np.clip(place, 1, size).astype(int) - 1 for place, size in pairs]
    inside = True
    for index, place in zip(indices, places, strict=True):
        inside = inside & (index + 1 == place)
    return np.where(inside, array[(..., *indices)], np.nan)


def _tally(groups: Any, weights: Any, size: Any) -> Any:
    """The sum of the weights in each of the groups from 1 to size."""
    kept = (groups >= 1) & (groups <= size) & (groups == np.floor(groups))
    return np.bincount(groups[kept].astype(int) - 1, weights[kept], int(size))


def _vector(*entries: Any) -> Any:
    return np.stack(np.broadcast_arrays(*entries), axis=-1, dtype=float)


def _solve(matrix: Any, right: Any) -> Any:
    scale = np.sqrt(np.abs(np.linalg.diagonal(matrix)))
    scale = np.where(scale > 0, scale, 1)
    condition = np.linalg.cond(matrix / scale[..., None] / scale[..., None, :])
    _require(condition < 1e10, "a matrix is singular, or too nearly so for floats")
    return np.linalg.solve(matrix, right)


def _inverse(matrix: Any) -> Any:
    return _solve(matrix, np.eye(matrix.shape[-1]))


def _log_det(matrix: Any) -> Any:
    sign, size = np.linalg.slogdet(matrix)
    return size + np.log(sign)


def _definite(matrix: Any) -> Any:
    """By more than rounding could make of a singular matrix."""
    scale = np.sqrt(np.linalg.diagonal(matrix))
    unit = matrix / scale[..., None] / scale[..., None, :]
    symmetric = np.all(np.abs(unit - unit.mT) < 1e-6, axis=(-2, -1))
    return symmetric & (np.linalg.eigvalsh(np.nan_to_num(unit))[..., 0] > 1e-14)


def _peak(*logs: Any) -> Any:
    """What to take from logs so that the largest of their exponentials is 1."""
    largest = np.maximum.reduce(np.broadcast_arrays(*logs))
    return np.clip(largest, -1e300, 1e300)


def _log_ratio(top: Any, bottom: Any, gap: Any) -> Any:
    """log(top / bottom), where gap is top - bottom with all its digits."""
    return np.where(top < bottom / 2, np.log(top / bottom), np.log1p(gap / bottom))[()]


def _stirling_error(x: Any) -> Any:
    """What log gamma(x) has beyond Stirling's formula."""
    r = 1 / x**2
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / x
    direct = special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
    return np.where(x > 15, series, direct)


def _log_rising(a: Any, k: Any) -> Any:
    """log gamma(a + k) - log gamma(a), without subtracting two huge numbers."""
    b = np.add(a, k, dtype=float)
    if np.all(np.minimum(a, b) < 1000):
        return special.gammaln(b) - special.gammaln(a)
    errors = _stirling_error(b) - _stirling_error(np.float64(a))
    series = (a - 0.5) * _log_ratio(b, a, k) + k * (np.log(b) - 1) + errors
    direct = special.gammaln(b) - special.gammaln(a)
    return np.where(np.minimum(a, b) > 15, series, direct)[()]


def _within(inside: Any, log_density: Any) -> Any:
    if np.all(inside) and np.shape(inside) == np.shape(log_density):
        return log_density
    return np.where(inside, log_density, -np.inf)[()]


def _log_fall(ratio: Any, shape: Any) -> Any:
    """How a gamma's log density at ratio times its mean differs from that at the mean.

    Near the mean both terms are small, however large the shape. An array of ratios is
    overwritten.
    """
    fall = np.log(ratio)
    fall *= shape - 1
    if np.any(shape == 1):
        fall = np.where(shape == 1, 0, fall)
    ratio -= 1
    ratio *= shape
    fall -= ratio
    return fall


def _log_beta_density(x: Any, a: Any, b: Any) -> Any:
    a, b, total = np.float64(a), np.float64(b), np.float64(a + b)
    errors = _stirling_error(total) - _stirling_error(a) - _stirling_error(b)
    result = _log_fall(x * (total / a), a)
    result += _log_fall((1 - x) * (total / b), b)
    result += np.log(total / a * total / b * total / (2 * np.pi)) / 2 + errors
    return result[()]


def _log_gamma_density(x: Any, shape: Any, rate: Any = 1) -> Any:
    shape = np.float64(shape)
    result = _log_fall(x * (rate / shape), shape)
    result += np.log(rate / np.sqrt(2 * np.pi * shape)) - _stirling_error(shape)
    return result[()]


def _beta_cdf_near_one(a: Any, b: Any, x: Any, rest: Any) -> Any:
    """The rest is 1 - x with all its digits."""
    probability = special.betainc(a, b, x)
    if not np.any(rest < 1e-4):
        return probability
    return np.where(rest < 1e-4, special.betaincc(b, a, rest), probability)[()]


def _log_beta_cdf(a: Any, b: Any, x: Any) -> Any:
    """Where the probability underflows, a continued fraction takes over."""
    probability = special.betainc(a, b, x)
    far = (probability < 1e-250) & (x > 0)
    if not np.any(far):
        return np.log(probability)
    rest = 1.0
    for k in range(60, 0, -1):
        even = k * (b - k) * x / ((a + 2 * k - 1) * (a + 2 * k))
        odd = (a + k - 1) * (a + b + k - 1) * x / ((a + 2 * k - 2) * (a + 2 * k - 1))
        rest = 1 - odd / (1 + even / rest)
    tail = _log_beta_density(x, a, b) + np.log(x * (1 - x) / (a * rest))
    return np.where(far, tail, np.log(probability))[()]


def _log_gamma_cdf(shape: Any, x: Any) -> Any:
    """Far below the mean, SciPy's series stops too soon for a large shape."""
    probability = special.gammainc(shape, x)
    far = (x > 0) & ((x < shape - 4 * np.sqrt(shape)) | (probability < 1e-250))
    if not np.any(far):
        return np.log(probability)
    rest = 0.0
    for k in range(100, 0, -1):
        rest = k * x / (shape - x + k + rest)
    tail = _log_gamma_density(x, shape) + np.log(x / (shape - x + rest))
    return np.where(far, tail, np.log(probability))[()]


def _log_gamma_tail(shape: Any, x: Any) -> Any:
    """Where the probability underflows, a continued fraction takes over."""
    probability = special.gammaincc(shape, x)
    result = np.log(probability)
    if np.any(x < shape):
        result = np.where(
            x < shape, np.log(-np.expm1(_log_gamma_cdf(shape, x))), result
        )
        result = np.where(probability < 0.5, np.log(probability), result)[()]
    far = (probability < 1e-250) & (x > shape + 1) & (x < np.inf)
    if not np.any(far):
        return result
    rest = 0.0
    for k in range(60, 0, -1):
        rest = k * (shape - k) / (x - shape + 2 * k + 1 + rest)
    tail = _log_gamma_density(x, shape) + np.log(x / (x - shape + 1 + rest))
    return np.where(far, tail, result)[()]


def _gamma_quantile(shape: Any, level: Any) -> Any:
    """SciPy's quantile, mended by Newton's method far below the mean."""
    x = special.gammaincinv(shape, level)
    far = (shape > 1000) & (level > 0) & (level < 1e-4)
    for _ in range(4 if np.any(far) else 0):
        below = _log_gamma_cdf(shape, x)
        step = (below - np.log(level)) * np.exp(below - _log_gamma_density(x, shape))
        x = np.where(far, x - step, x)[()]
    return x


def _far_root(rising: Any, level: Any, largest: float) -> Any:
    """Where a log probability reaches its level, for levels too low for floats."""
    if not np.any(np.abs(level) > 500):
        return np.nan * level
    low, high = np.log([5e-324, largest])
    for _ in range(64):
        middle = (low + high) / 2
        early = rising(np.exp(middle)) < level
        low, high = np.where(early, middle, low), np.where(early, high, middle)
    return np.exp(high) + 0 * np.sign(level)


def _far_beta_quantile(a: Any, b: Any, log_level: Any) -> Any:
    root = _far_root(lambda x: _log_beta_cdf(a, b, x), log_level, 1)
    return np.where(log_level == -np.inf, 0, root)


def _far_gamma_quantile(shape: Any, log_level: Any, side: int) -> Any:
    """From below for side 1, and from above for -1."""
    log_tail = _log_gamma_cdf if side > 0 else _log_gamma_tail
    root = _far_root(lambda x: side * log_tail(shape, x), side * log_level, 1e300)
    return np.where(log_level == -np.inf, 0 if side > 0 else np.inf, root)


def _debye(order: Any, x: Any, sign: int) -> Any:
    """The log of a scaled Bessel function, I for sign 1 or K for -1, far from 0."""
    r = np.hypot(order, x)
    t = (order / r) ** 2
    third = (30375 - 369603 * t + 765765 * t**2 - 425425 * t**3) / 414720
    second = (81 - 462 * t + 385 * t**2) / 1152 + third * sign / r
    series = ((3 - 5 * t) / 24 + second * sign / r) * sign / r
    exponent = order**2 / (r + x) - order * np.arcsinh(order / x) - np.log(np.pi) / 2
    return sign * exponent - np.log(2 * r) / 2 + np.log1p(series)


def _log_bessel(order: Any, x: Any, sign: int) -> Any:
    """The log of I(x) exp(-x) for sign 1, or of K(x) exp(x) for -1.

    Beyond the range of floats, either the order or x is large, or x is so small
    that the first term of the power series is all of it.
    """
    direct = np.log((special.ive if sign > 0 else special.kve)(order, x))
    power = special.xlogy(order, x / 2) - special.gammaln(order + (sign > 0))
    first = sign * (power - x) - np.log(2) * (sign < 0)
    far = np.where(np.hypot(order, x) > 50, _debye(order, x, sign), first)
    return np.where(np.abs(direct) < 690, direct, far)[()]


def _log_bessel_i(order: Any, x: Any) -> Any:
    return _log_bessel(order, x, 1)


def _log_bessel_k(order: Any, x: Any) -> Any:
    return _log_bessel(np.abs(order), x, -1)


def _log_multi_gamma(size: Any, a: Any) -> Any:
    gammas = sum(special.gammaln(a - k / 2) for k in range(int(size)))
    return size * (size - 1) / 4 * np.log(np.pi) + gammas


def _shape(size: Any, *parameters: Any) -> Any:
    """The shape of the draws: at least one for each value of the parameters."""
    wanted = () if size is None else size
    return np.broadcast_shapes(wanted, *map(np.shape, parameters))


def _longer(shape: Any, *lengths: Any) -> Any:
    return (*shape, *map(int, lengths))


def _draw_place(rng: Any, log_weights: Any, shape: Any) -> Any:
    """A place from 1, with chances in proportion to the weights."""
    weights = np.exp(log_weights - np.max(log_weights, axis=-1, keepdims=True))
    totals = np.cumsum(weights, axis=-1)
    _require(totals[..., -1] > 0, "no value has any probability")
    levels = np.asarray(rng.random(shape) * totals[..., -1])
    if totals.ndim == 1:
        return 1.0 + np.searchsorted(totals, levels, side="right")
    return 1.0 + np.sum(totals <= levels[..., None], axis=-1)


def _draw_gig(rng: Any, p: Any, a: Any, b: Any, shape: Any) -> Any:
    from scipy.stats import geninvgauss

    law = geninvgauss(p, np.sqrt(a * b), scale=np.sqrt(b / a))
    return _computed(law.rvs(shape, random_state=rng))


def _draw_mv_normal(rng: Any, mean: Any, cov: Any, shape: Any) -> Any:
    noise = rng.standard_normal(_longer(shape, cov.shape[-1]))
    return mean + np.einsum("...ij,...j->...i", np.linalg.cholesky(cov), noise)


def _draw_wishart(rng: Any, df: Any, scale: Any, shape: Any) -> Any:
    """By Bartlett's decomposition."""
    size = scale.shape[-1]
    roots = np.sqrt(rng.chisquare(df - np.arange(size), _longer(shape, size)))
    below = np.tril(rng.standard_normal(_longer(shape, size, size)), -1)
    factor = np.linalg.cholesky(scale) @ (below + roots[..., None] * np.eye(size))
    return factor @ factor.mT
