"""The helpers of generated JAX code that can't be made from NumPy's, which are in `runtime.py`.

Each is copied into a module that uses it.
"""
# The lines are as short as generated code has them.
# fmt: off

from contextvars import ContextVar
from functools import partial, wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from symbayes.export.languages.runtime import _real as _np_real

_traced_tests: ContextVar[list[Any] | None] = ContextVar("tests", default=None)


def _checked(function: Any) -> Any:
    """A traced value can't raise an error, so a test that it fails gives NaN."""

    @wraps(function)
    def call(*points: Any, **keywords: Any) -> Any:
        if _traced_tests.get() is not None:
            return function(*points, **keywords)
        if not jax.config.jax_enable_x64:
            raise ValueError("six digits need 64-bit floats: turn jax_enable_x64 on")
        result, valid = _tested(partial(function, *points, **keywords))
        # As a factor, NaN gets into the derivatives too.
        factor = jnp.where(valid, np.float64(1), np.nan)
        return jax.tree.map(lambda part: factor * part, result)

    return call


def _tested(work: Any) -> tuple[Any, Any]:
    """Its result, and whether the traced values passed all of its tests."""
    tests: list[Any] = []
    token = _traced_tests.set(tests)
    try:
        with np.errstate(all="ignore"):
            return work(), jnp.all(jnp.array(tests, dtype=bool))
    finally:
        _traced_tests.reset(token)


def _is_traced(values: Any) -> bool:
    return any(isinstance(value, jax.core.Tracer) for value in jax.tree.leaves(values))


def _require(holds: Any, message: str) -> None:
    holds, tests = jnp.all(holds), _traced_tests.get()
    if tests is not None and _is_traced(holds):
        tests.append(holds)
    elif not holds:
        raise ValueError(message)


def _floats(value: Any) -> Any:
    """A number that isn't traced stays NumPy's, so that it can be a length."""
    if _is_traced(value):
        return jnp.asarray(value, dtype=float)
    array = np.asarray(value, dtype=float)
    return jnp.asarray(array) if array.ndim else array[()]


def _numbers(name: str, value: Any, ndim: int | None = None) -> Any:
    if value is None:
        raise TypeError(f"{name} must be given")
    array = _floats(value if _is_traced(value) else _np_real(name, value))
    if ndim is not None and array.ndim != ndim:
        wanted = f"a {ndim}-dimensional array" if ndim else "a single number"
        raise ValueError(f"{name} must be {wanted}, but has shape {array.shape}")
    _require(jnp.isfinite(array), f"{name} must be finite, with no value missing")
    return array


def _points(name: str, value: Any, ndim: int = 0) -> Any:
    array = _floats(value if _is_traced(value) else _np_real(name, value))
    if array.ndim < ndim:
        raise ValueError(f"{name} has too few dimensions")
    _require(~jnp.isnan(array), f"{name} must not be NaN")
    return array


def _size(name: str, given: Any, array: str, length: int) -> Any:
    if given is not None:
        _require(given == length, f"{name} is not {length}, the length of {array}")
    return np.float64(length)


def _abs(x: Any) -> Any:
    """Its slope at 0 is 0, which is right for a smooth formula that is made of it."""
    return x * jnp.sign(x)


def _log1p(x: Any) -> Any:
    """JAX's own is out by up to 200 roundings near -0.4."""
    return jnp.where(jnp.abs(x) < 0.2, jnp.log1p(x), jnp.log(1 + x))


def _xlog1py(x: Any, y: Any) -> Any:
    return x * _log1p(jnp.where((x == 0) & (y == -1), 0, y))


def _mended(values: Any, broken: Any, formula: Any, *arguments: Any) -> Any:
    """The values, or the formula where they are broken."""
    # Elsewhere the formula may have no derivative, and 0 times NaN is NaN.
    kept = (jnp.where(broken, x, jax.lax.stop_gradient(x)) for x in arguments)
    return jnp.where(broken, formula(*kept), values)


def _span(first: Any, last: Any) -> Any:
    """The whole numbers from the least first to the greatest last."""
    ends = [jax.lax.stop_gradient(x) if _is_traced(x) else x for x in (first, last)]
    if _is_traced(ends):
        raise TypeError("the length of a sum can't depend on a traced value")
    start, stop = np.min(ends[0]), np.max(ends[1]) + 1
    if not stop - start <= 10**8:
        raise ValueError("a sum has more than 100,000,000 terms")
    return jnp.arange(start, max(start, stop), dtype=float)


def _tally(groups: Any, weights: Any, size: Any) -> Any:
    """The sum of the weights in each of the groups from 1 to size."""
    places = jnp.where(groups == jnp.floor(groups), groups, 0).astype(int) - 1
    return jax.ops.segment_sum(jnp.float64(weights), places, int(size))


def _in_turns(rng: Any, turn: Any, count: Any, state: Any) -> Any:
    """The state after turns 1 to count. Each has its own key, and keeps its tests."""
    if rng is None:
        state, valid = jax.lax.scan(
            lambda now, k: _tested(partial(turn, k, now)), state, _span(1, count)
        )
        _require(valid, "floats can't give one of the updates")
        return state
    keys = jax.random.split(rng.split(), int(count) + 1)

    def step(state: Any, index_and_key: Any) -> Any:
        index, rng.key = index_and_key
        return _tested(partial(turn, index, state))

    state, valid = jax.lax.scan(step, state, (_span(1, count), keys[1:]))
    rng.key = keys[0]
    _require(valid, "floats can't give one of the conditionals")
    return state


def _on_host(function: Any, *arguments: Any, fixed: int = 0) -> Any:
    """A NumPy function of numbers, entry by entry, for what JAX lacks."""
    value = _called_back(function, arguments, fixed)
    return _with_slopes(value, function, arguments, fixed)


def _worked_on_host(
    helper: Any, *routines: Any, numbers: Any = (), fixed: Any = (), **options: Any
) -> Any:
    """An integral or its kin. It has derivatives by its numbers, and not by arrays."""
    def work(*arguments: Any) -> Any:
        count = len(numbers)
        return helper(*routines, arguments[:count], arguments[count:], **options)

    def value(log_scale: Any, *arguments: Any) -> Any:
        found = work(*arguments)
        return found["value"] * np.exp(found["log_scale"] - log_scale)

    arguments, fields = (*numbers, *fixed), ("value", "error", "size", "log_scale")
    found = _called_back(work, arguments, len(fixed), fields)
    arguments = (found["log_scale"], *arguments)
    return found | {"value": _with_slopes(found["value"], value, arguments, len(fixed))}


def _called_back(function: Any, arguments: Any, fixed: int, fields: Any = ()) -> Any:
    """Its result, with no derivative. The last `fixed` arguments don't broadcast."""
    traced = [place for place, each in enumerate(arguments) if _is_traced(each)]
    count = len(arguments) - fixed
    shape = np.broadcast_shapes(*map(np.shape, arguments[:count]))
    one = jax.ShapeDtypeStruct(shape, float)

    def call(*arrays: Any) -> Any:
        given = dict(enumerate(arguments)) | dict(zip(traced, arrays, strict=True))
        with np.errstate(all="ignore"):
            return function(*(np.asarray(x, dtype=float)[()] for x in given.values()))

    held = {place: jax.lax.stop_gradient(arguments[place]) for place in traced}
    arrays = [jnp.broadcast_to(x, shape) if k < count else x for k, x in held.items()]
    if not _is_traced(arrays):
        return jax.tree.map(jnp.asarray, call(*arrays))
    method = "broadcast_all" if max(traced) < count else "sequential"
    like = dict.fromkeys(fields, one) or one
    return jax.pure_callback(call, like, *arrays, vmap_method=method)


def _with_slopes(value: Any, function: Any, arguments: Any, fixed: int) -> Any:
    """The value, which is the NumPy function's, with that function's derivatives."""
    traced = [place for place, each in enumerate(arguments) if _is_traced(each)]

    @jax.custom_jvp
    def joined(value: Any, *arrays: Any) -> Any:
        return value

    def tangent(primals: Any, tangents: Any) -> Any:
        given = dict(enumerate(arguments)) | dict(zip(traced, primals[1:], strict=True))
        change = jnp.zeros_like(primals[0])
        for place, moved in zip(traced, tangents[1:], strict=True):
            if isinstance(moved, jax.custom_derivatives.SymbolicZero):
                continue
            if place < len(arguments) - fixed:
                slope = partial(_slope, function, place, fixed)
                change += moved * _on_host(slope, *given.values(), fixed=fixed)
            else:
                change += jnp.sum(moved) * np.nan
        return joined(*primals), change

    joined.defjvp(tangent, symbolic_zeros=True)
    return joined(value, *(jnp.float64(arguments[place]) for place in traced))


def _slope(function: Any, place: int, fixed: int, *arguments: Any) -> Any:
    """By extrapolated central differences, or NaN if no two agree to six digits."""
    def at(moved: Any) -> Any:
        return function(*arguments[:place], moved, *arguments[place + 1 :])

    x = np.broadcast_arrays(*arguments[: len(arguments) - fixed])[place]
    # The function may vary on the scale of its argument, or on a scale of 1.
    scales = np.stack([np.abs(x), np.ones_like(x)])
    steps = np.multiply.outer(0.25 ** np.arange(1, 14), scales)
    high, low = at(x + steps), at(x - steps)
    rough = (high - low) / ((x + steps) - (x - steps))
    slopes = (16 * rough[1:] - rough[:-1]) / 15
    noise = 1e-15 * (np.abs(high) + np.abs(low)) / steps
    errors = np.abs(slopes[1:] - slopes[:-1]) + noise[2:]
    errors = np.where(np.isnan(errors), np.inf, errors).reshape(-1, *x.shape)
    best = np.argmin(errors, axis=0)[None]
    slope = np.take_along_axis(slopes[1:].reshape(errors.shape), best, 0)[0]
    # A slope that is 0 on paper is judged beside the function's own size.
    room = 1e-6 * np.abs(slope) + 1e-11 * np.abs(at(x)) / np.maximum(np.abs(x), 1)
    return np.where(errors.min(axis=0) <= room, slope, np.nan)


class _Generator:
    """The methods of NumPy's generator, on a JAX key that is split for each draw."""

    def __init__(self, key: Any) -> None:
        self.key = key

    def split(self) -> Any:
        self.key, own = jax.random.split(self.key)
        return own

    def random(self, shape: Any) -> Any:
        return jax.random.uniform(self.split(), shape)

    def standard_normal(self, shape: Any) -> Any:
        return jax.random.normal(self.split(), shape)

    def normal(self, mean: Any, sd: Any, shape: Any) -> Any:
        return mean + sd * self.standard_normal(shape)

    def gamma(self, a: Any, scale: Any, shape: Any) -> Any:
        shapes = jnp.broadcast_to(jnp.float64(a), shape)
        return scale * jax.jit(_unit_gamma)(self.split(), shapes)

    def chisquare(self, df: Any, shape: Any) -> Any:
        return self.gamma(df / 2, 2, shape)

    def beta(self, a: Any, b: Any, shape: Any) -> Any:
        return jax.random.beta(self.split(), jnp.float64(a), jnp.float64(b), shape)

    def dirichlet(self, alpha: Any, shape: Any) -> Any:
        return jax.random.dirichlet(self.split(), jnp.float64(alpha), shape)

    def standard_t(self, df: Any, shape: Any) -> Any:
        return jax.random.t(self.split(), jnp.float64(df), shape)

    def binomial(self, n: Any, p: Any, shape: Any) -> Any:
        return jax.random.binomial(self.split(), jnp.float64(n), p, shape)

    def multinomial(self, n: Any, p: Any, shape: Any) -> Any:
        whole = (*shape, p.shape[-1])
        return jax.random.multinomial(self.split(), jnp.float64(n), p, shape=whole)

    def __getattr__(self, method: str) -> Any:
        """JAX lacks the others, or has them in 32 bits only, as it has Poisson's."""
        return partial(_drawn_on_host, getattr(np.random.Generator, method), self)


def _unit_gamma(key: Any, shape: Any) -> Any:
    """By Marsaglia and Tsang's method, all at once. JAX's own goes one by one."""
    rng, a = _Generator(key), jax.lax.stop_gradient(shape)
    d = jnp.where(a < 1, a + 1, a) - 1 / 3

    def tried(rng: Any, found: Any) -> Any:
        z, level = rng.standard_normal(a.shape), jnp.log(rng.random(a.shape))
        v = (1 + z / jnp.sqrt(9 * d)) ** 3
        taken = jnp.isnan(found) & (level < z * z / 2 + d * (1 - v + jnp.log(v)))
        return (jnp.where(taken, d * v, found),)

    @jax.custom_jvp
    def joined(shape: Any, draw: Any) -> Any:
        return draw

    def change(moved: Any, _: Any, shape: Any, draw: Any) -> Any:
        return moved * jax.lax.random_gamma_grad(shape, draw)

    joined.defjvps(change, None)
    (found,) = _until_found(rng, tried, jnp.full(a.shape, np.nan))
    below_one = jnp.exp(jnp.log(1 - rng.random(a.shape)) / a)
    return joined(shape, jnp.where(a < 1, found * below_one, found))


def _until_found(rng: Any, step: Any, *state: Any) -> Any:
    """Steps until the first part of the state has no NaN, or 200 times."""
    def is_open(carried: Any) -> Any:
        count, _, found, *_ = carried
        return (count < 200) & jnp.any(jnp.isnan(found))

    def onward(carried: Any) -> Any:
        count, key, *before = carried
        own = _Generator(key)
        after = step(own, *before)
        return count + 1, own.key, *after

    return jax.lax.while_loop(is_open, onward, (0, rng.split(), *state))[2:]


def _drawn_on_host(draw: Any, rng: Any, *arguments: Any) -> Any:
    """By a NumPy generator that is seeded from the key. The shape comes last."""
    *parameters, shape = arguments

    def call(seed: Any, *values: Any) -> Any:
        generator = np.random.default_rng(np.asarray(seed))
        try:
            return np.asarray(draw(generator, *map(np.asarray, values), shape), float)
        except ValueError:
            return np.full(shape, np.nan)

    seed = jax.random.bits(rng.split(), (4,), np.uint32)
    like = jax.ShapeDtypeStruct(shape, float)
    return jax.pure_callback(call, like, seed, *parameters, vmap_method="sequential")
