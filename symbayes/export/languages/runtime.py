"""The helpers of generated Python. Each is copied into a module that uses it."""
# The lines are as short as generated code has them.
# fmt: off

from typing import Any

import numpy as np
from scipy import special

from symbayes.numerics.special_logs import first_past, log_beta_cdf, log_gamma_cdf, log_gamma_tail


def _require(holds: Any, message: str) -> None:
    if holds is not np.True_ and not np.all(holds):
        raise ValueError(message)


def _numbers(name: str, value: Any, ndim: int | None = None) -> Any:
    if value is None:
        raise TypeError(f"{name} must be given")
    if isinstance(value, int | float) and not ndim and abs(value) < 1e300:
        return np.float64(value)
    _require(not np.ma.is_masked(value), f"{name} must have no masked values")
    array = np.asarray(value, dtype=float)
    if ndim is not None and array.ndim != ndim:
        wanted = f"a {ndim}-dimensional array" if ndim else "a single number"
        raise ValueError(f"{name} must be {wanted}, but has shape {array.shape}")
    _require(np.isfinite(array), f"{name} must be finite, with no value missing")
    return array[()]


def _points(name: str, value: Any, ndim: int = 0) -> Any:
    array = np.asarray(value, dtype=float)
    if array.ndim < ndim:
        raise ValueError(f"{name} has too few dimensions")
    if np.count_nonzero(np.isnan(array)):
        raise ValueError(f"{name} must not be NaN")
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
    if np.count_nonzero(lost):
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


def _condition(matrix: Any) -> Any:
    """Scaled to a unit diagonal, so that the units of its columns don't matter."""
    scale = np.sqrt(np.abs(np.linalg.diagonal(matrix)))
    scale = np.where(scale > 0, scale, 1)
    return np.linalg.cond(matrix / scale[..., None] / scale[..., None, :])


def _solve(matrix: Any, right: Any) -> Any:
    regular = _condition(matrix) < 1e10
    _require(regular, "a matrix is singular, or too nearly so for floats")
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


def _within(inside: Any, log_density: Any) -> Any:
    if inside is np.True_:
        return log_density
    if np.all(inside) and np.shape(inside) == np.shape(log_density):
        return log_density
    return np.where(inside, log_density, -np.inf)[()]


def _beta_cdf_near_one(a: Any, b: Any, x: Any, rest: Any) -> Any:
    """The rest is 1 - x with all its digits."""
    probability = special.betainc(a, b, x)
    if not np.any(rest < 1e-4):
        return probability
    return np.where(rest < 1e-4, special.betaincc(b, a, rest), probability)[()]


def _far_root(rising: Any, level: Any, largest: float) -> Any:
    """Where a log probability reaches its level, for levels too low for floats."""
    if not np.any(np.abs(level) > 500):
        return np.nan * level
    return first_past(lambda x: rising(x) < level, largest) + 0 * np.sign(level)


def _far_beta_quantile(a: Any, b: Any, log_level: Any) -> Any:
    root = _far_root(lambda x: log_beta_cdf(a, b, x), log_level, 1)
    return np.where(log_level == -np.inf, 0, root)


def _far_gamma_quantile(shape: Any, log_level: Any, side: int) -> Any:
    """From below for side 1, and from above for -1."""
    log_tail = log_gamma_cdf if side > 0 else log_gamma_tail
    root = _far_root(lambda x: side * log_tail(shape, x), side * log_level, 1e300)
    return np.where(log_level == -np.inf, 0 if side > 0 else np.inf, root)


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
