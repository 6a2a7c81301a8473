"""The helpers of generated Python. Each is copied into a module that uses it.

A module for JAX gets them too, unless `jax_runtime.py` has its own. JAX can't branch on a value, so
its copy lacks each `if` that is marked as a shortcut, and the rest must give the same result.
"""
# The lines are as short as generated code has them.
# fmt: off

from typing import Any

import numpy as np
from scipy import special

from symbayes.numerics.special_logs import first_past, log_beta_cdf, log_gamma_cdf, log_gamma_tail


def _require(holds: Any, message: str) -> None:
    if holds is not np.True_ and holds is not True and not np.all(holds):
        raise ValueError(message)


def _real(name: str, value: Any) -> Any:
    """NumPy would drop a mask, an imaginary part or a unit of time."""
    if np.ma.is_masked(value):
        raise ValueError(f"{name} must have no masked values")
    if type(value).__name__ == "Statistics":
        raise ValueError(f"{name} must not be another module's statistics")
    array = np.asarray(value)
    if array.dtype.kind in "cmM":
        raise ValueError(f"{name} must be real numbers, but is {array.dtype}")
    return np.asarray(array, dtype=float)


def _numbers(name: str, value: Any, ndim: int | None = None) -> Any:
    if value is None:
        raise TypeError(f"{name} must be given")
    if isinstance(value, int | float) and not ndim and abs(value) < 1e300:
        return np.float64(value)
    array = _real(name, value)
    if ndim is not None and array.ndim != ndim:
        wanted = f"a {ndim}-dimensional array" if ndim else "a single number"
        raise ValueError(f"{name} must be {wanted}, but has shape {array.shape}")
    _require(np.isfinite(array), f"{name} must be finite, with no value missing")
    return array[()]


def _points(name: str, value: Any, ndim: int = 0) -> Any:
    array = _real(name, value)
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


def _computed(
    value: Any,
    error: Any = 0.0,
    allowed: Any = 1e-290,
    scale: Any = None,
    undefined: Any = False,
) -> Any:
    """A result, unless it is NaN by accident, or its error leaves it under six digits.

    One that may be 0 on paper has no digits to keep there, and is judged on the scale
    of its terms: leniently, if they cancel as exactly as only a symmetry makes them.
    """
    if _is_plainly_accurate(value, error, allowed):  # shortcut
        return value if isinstance(value, float) else np.asarray(value)[()]
    size = np.abs(value)
    kept = error * 2.0**-53 <= 1e-6 * size + allowed
    if scale is not None:
        share = np.where(size < 1e-14 * scale, 1e-9, 1e-13)
        room = np.minimum(share * scale, 1e-7)
        kept = kept | (error * 2.0**-53 <= room) & ~np.isnan(value)
    _require(kept | undefined, "floats can't give this result to six digits")
    return np.asarray(value)[()]


def _is_plainly_accurate(value: Any, error: Any, allowed: Any) -> Any:
    single = isinstance(value, float) and isinstance(error, float)
    if single and error * 2.0**-53 <= 1e-6 * abs(value):
        return True
    slight = np.max(error, initial=0) * 2.0**-53 <= np.min(allowed, initial=1)
    return slight and not np.isnan(np.min(value, initial=0))


def _moderate(limit: float, *values: Any) -> Any:
    """Whether each is 0, infinite, or so near 1 that their products are floats."""
    holds: Any = True
    for size in map(abs, values):
        if isinstance(size, float) and 1 / limit < size < limit:  # shortcut
            continue
        beyond = (size > limit) | (size < 1 / limit)
        if not np.count_nonzero(beyond):  # shortcut
            continue
        holds &= ~np.any(beyond & _inside(size))
    return holds


def _countable(*values: Any) -> Any:
    """Up to 2^53, each whole number is a float."""
    holds: Any = True
    for size in map(abs, values):
        if isinstance(size, float) and size < 2.0**53:  # shortcut
            continue
        holds &= ~(np.max(size, initial=0) >= 2.0**53)
    return holds


def _only(test: Any, error: Any) -> Any:
    if isinstance(test, np.bool_):  # shortcut
        return error if test else 0.0
    if np.all(test):  # shortcut
        return error
    if not np.any(test):  # shortcut
        return 0.0
    return np.where(test, error, 0.0)[()]


def _inside(point: Any) -> Any:
    """Short of the ends, at which a law's functions are exact."""
    return (point != 0) & np.isfinite(point)


def _relative(error: Any, value: Any) -> Any:
    """The error as a share of the value, or NaN if the value may be 0."""
    clear = np.abs(value) - error * 2.0**-53
    if _greatest(-clear) < 0:  # shortcut
        return error / clear
    return np.where(error == 0, 0.0, np.where(clear > 0, error / clear, np.nan))[()]


def _greatest(values: Any) -> Any:
    if isinstance(values, float | int):
        return values
    return np.maximum.reduce(values, axis=None, dtype=float, initial=-np.inf)


def _moved(value: Any, error: Any, side: Any) -> Any:
    return value + side * np.minimum(error, 1e290) * 2.0**-53


def _apart(moved: Any, value: Any) -> Any:
    """In roundings. It is NaN if the value is infinite and its neighbour is not."""
    gap = np.abs(moved - value) * 2.0**53 + 0 * value
    return np.where(moved == value, 0.0, gap)[()]


def _grown(value: Any, log: Any, error: Any) -> Any:
    """The error of an exponential, with its underflow, from that of its log."""
    if _greatest(error) < 1e13:  # shortcut
        return error * np.minimum(value, 1e290) + 1e-307
    highest, lowest = (np.exp(_moved(log, error, side)) for side in (1, -1))
    found = _apart(highest, lowest) + np.where(log > -np.inf, 1e-307, 0.0)
    return np.where((value == np.inf) & (lowest < np.inf), np.nan, found)[()]


def _overflowed(value: Any, *points: Any) -> Any:
    """NaN where a value is infinite, unless a point at an end makes it so."""
    if np.isfinite(np.sum(value)):  # shortcut
        return 0.0
    lost = np.isinf(value)
    for point in points:
        lost = lost & _inside(point)
    return np.where(lost, np.nan, 0.0)[()]


def _column_norms(left: Any, right: Any) -> Any:
    """No less than |left|' |right|."""
    first = np.sqrt(np.einsum("ij,ij->j", left, left))
    if right.ndim == 1:
        return first * np.linalg.norm(right)
    second = np.sqrt(np.einsum("...ij,...ij->...j", right, right))
    return first[:, None] * second[..., None, :]


def _spreads(matrix: Any) -> Any:
    """The scale of each entry of a covariance, from its diagonal."""
    roots = np.sqrt(np.abs(np.linalg.diagonal(matrix)))
    return roots[..., None] * roots[..., None, :]


def _norm(*parts: Any) -> Any:
    """The root of the sum of their squares, which may be too small for floats."""
    norm = 0.0
    for part in parts:
        norm = np.hypot(norm, part)
    return norm


def _share(part: Any, whole: Any) -> Any:
    """A quotient that is 0 where there is nothing to share."""
    if isinstance(whole, float) and whole:  # shortcut
        return part / whole
    return part / np.where(whole == 0, np.inf, whole)


def _span(first: Any, last: Any) -> Any:
    """The whole numbers from the least first to the greatest last."""
    start, stop = np.min(first), np.max(last) + 1
    _require(stop - start <= 10**8, "a sum has more than 100,000,000 terms")
    return np.arange(start, max(start, stop), dtype=float)


def _gather(array: Any, *places: Any) -> Any:
    """The entries at places counted from 1, and NaN for a place that isn't there."""
    pairs = list(zip(places, array.shape[-len(places) :], strict=True))
    indices = [np.fmin(np.fmax(at, 1), size).astype(int) - 1 for at, size in pairs]
    inside = True
    for index, place in zip(indices, places, strict=True):
        inside = inside & (index + 1 == place)
    return np.where(inside, array[(..., *indices)], np.nan)


def _gather_each(vectors: Any, places: Any) -> Any:
    """Likewise, where each of many vectors has a list of places of its own."""
    index = np.clip(places, 1, vectors.shape[-1]).astype(int) - 1
    many = np.broadcast_shapes(vectors.shape[:-1], index.shape[:-1])
    whole, index = (np.broadcast_to(x, (*many, x.shape[-1])) for x in (vectors, index))
    return np.where(index + 1 == places, np.take_along_axis(whole, index, -1), np.nan)


def _tally(groups: Any, weights: Any, size: Any) -> Any:
    """The sum of the weights in each of the groups from 1 to size."""
    kept = (groups >= 1) & (groups <= size) & (groups == np.floor(groups))
    return np.bincount(groups[kept].astype(int) - 1, weights[kept], int(size))


def _replaced(array: Any, axis: int, place: Any, values: Any) -> Any:
    """With the values at one place along an axis. Both are counted from 1."""
    here = np.arange(1, array.shape[axis - 1] + 1) == place
    here = here.reshape(-1, *[1] * (array.ndim - axis))
    return np.where(here, np.expand_dims(values, axis - 1), array)


def _vector(*entries: Any) -> Any:
    return np.stack(np.broadcast_arrays(*entries), axis=-1, dtype=float)


def _condition(matrix: Any) -> Any:
    """Scaled to a unit diagonal, so that the units of its columns don't matter."""
    scale = np.sqrt(np.abs(np.linalg.diagonal(matrix)))
    scale = np.where(scale > 0, scale, 1)
    return np.linalg.cond(matrix / scale[..., None] / scale[..., None, :])


def _solve(matrix: Any, right: Any) -> Any:
    """A second pass makes each entry as accurate as its own scale allows."""
    regular = _condition(matrix) < 1e10
    _require(regular, "a matrix is singular, or too nearly so for floats")
    first = np.linalg.solve(matrix, right)
    return first + np.linalg.solve(matrix, right - matrix @ first)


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
    largest = np.max(np.array(np.broadcast_arrays(*logs), dtype=float), axis=0)
    return np.clip(largest, -1e300, 1e300)


def _within(inside: Any, log_density: Any) -> Any:
    if inside is np.True_:  # shortcut
        return log_density
    if np.all(inside) and np.shape(inside) == np.shape(log_density):  # shortcut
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
    return first_past(lambda x: rising(x) < level, 0, largest) + 0 * np.sign(level)


def _far_normal_quantile(log_level: Any) -> Any:
    """SciPy's has twelve digits far out, where a Newton step gives the rest."""
    z = special.ndtri_exp(log_level)
    step = (special.log_ndtr(z) - log_level) / (z + 1 / z)
    return z + np.where((z < -10) & np.isfinite(step), step, 0)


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
    if shape == () and log_weights.ndim == 1:  # shortcut
        totals = np.exp(log_weights - log_weights.max()).cumsum()
        _require(totals[-1] > 0, "no value has any probability")
        return np.float64(1 + totals.searchsorted(rng.random() * totals[-1], "right"))
    weights = np.exp(log_weights - np.max(log_weights, axis=-1, keepdims=True))
    totals = np.cumsum(weights, axis=-1)
    _require(totals[..., -1] > 0, "no value has any probability")
    levels = np.asarray(rng.random(shape) * totals[..., -1])
    if totals.ndim == 1:
        return 1.0 + np.searchsorted(totals, levels, side="right")
    return 1.0 + np.sum(totals <= levels[..., None], axis=-1)


def _draw_dirichlets(rng: Any, alpha: Any, shape: Any) -> Any:
    """Each gamma is drawn as its log, since a small shape may give 0."""
    shape = _longer(shape, alpha.shape[-1])
    logs = np.log(rng.gamma(alpha + 1, 1, shape)) + np.log(rng.random(shape)) / alpha
    weights = np.exp(logs - np.max(logs, axis=-1, keepdims=True))
    return weights / np.sum(weights, axis=-1, keepdims=True)


def _slice(log_kernel: Any, numbers: Any, rng: Any, shape: Any, fixed: Any = ()) -> Any:
    """A step of Neal's slice sampler from the first of the numbers, by shrinkage alone.

    On the scale of arcsinh, one width of bracket suits values of every size.
    """
    def height(t: Any) -> Any:
        return log_kernel(np.sinh(t), *numbers[1:], *fixed) + np.log(np.cosh(t))

    def shrunk(rng: Any, found: Any, low: Any, high: Any) -> Any:
        trial = low + (high - low) * rng.random(shape)
        taken, before = np.isnan(found) & (height(trial) > level), trial < start
        low, high = np.where(before, trial, low), np.where(before, high, trial)
        return np.where(taken, trial, found), low, high

    shape = np.broadcast_shapes(shape, *map(np.shape, numbers))
    start = np.arcsinh(numbers[0]) + np.zeros(shape)
    level = height(start) + np.log(1 - rng.random(shape))
    _require(np.isfinite(level), "the current state has no density")
    low = start - 4 * rng.random(shape)
    found, *_ = _until_found(rng, shrunk, np.full(shape, np.nan), low, low + 4)
    return np.sinh(np.where(np.isnan(found), start, found))


def _until_found(rng: Any, step: Any, *state: Any) -> Any:
    """Steps until the first part of the state has no NaN, or 200 times."""
    for _ in range(200):
        if not np.any(np.isnan(state[0])):
            break
        state = step(rng, *state)
    return state


def _draw_gig(rng: Any, p: Any, a: Any, b: Any, shape: Any) -> Any:
    from scipy.stats import geninvgauss

    law = geninvgauss(p, np.sqrt(a * b), scale=np.sqrt(b / a))
    return _computed(law.rvs(shape, random_state=rng))


def _draw_mv_normal(rng: Any, mean: Any, cov: Any, shape: Any) -> Any:
    noise = rng.standard_normal(_longer(shape, cov.shape[-1]))
    return mean + np.einsum("...ij,...j->...i", np.linalg.cholesky(cov), noise)


def _draw_mv_normal_by_axes(rng: Any, mean: Any, cov: Any, shape: Any) -> Any:
    """For a covariance that may be singular, and by rounding a little less."""
    variances, axes = np.linalg.eigh(cov)
    noise = rng.standard_normal(_longer(shape, cov.shape[-1]))
    scaled = np.sqrt(np.maximum(variances, 0)) * noise
    return mean + np.einsum("...ij,...j->...i", axes, scaled)


def _draw_wishart(rng: Any, df: Any, scale: Any, shape: Any) -> Any:
    """By Bartlett's decomposition."""
    size = scale.shape[-1]
    degrees = np.asarray(df)[..., None] - np.arange(size)
    roots = np.sqrt(rng.chisquare(degrees, _longer(shape, size)))
    below = np.tril(rng.standard_normal(_longer(shape, size, size)), -1)
    factor = np.linalg.cholesky(scale) @ (below + roots[..., None] * np.eye(size))
    return factor @ factor.mT
