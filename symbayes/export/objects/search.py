"""Quantiles by bisection, for laws that have a distribution function but no formula for them."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from symbayes.export.plans.accuracy import LOST_DIGITS, TOLERANCE

_WIDENINGS, _FLOAT_BITS = 1100, 64
_EARLY = 1e-14
_TOLERANCE, _TINY = float(TOLERANCE), 1e-300
_TIE, _ROUNDING = 1e-12, 1e-15
"""A step that reaches the level on paper may fall short by these shares of a tail and of itself."""


def least_reaching(cdf: Callable[[Any], Any], level: Any, has_steps: bool) -> Any:
    """The least float at which an increasing function reaches each level."""
    level = np.asarray(level, dtype=float)
    if not np.all((level > 0) & (level < 1)):
        raise ValueError("level must be between 0 and 1, and neither of them")
    if has_steps and np.any(1 - level < _TIE / 10):
        raise ValueError(LOST_DIGITS)
    if has_steps:
        return _bisected(cdf, level - _TIE * np.minimum(level, 1 - level) - _ROUNDING * level)
    found = _bisected(cdf, level)
    # Between two peaks, or far out, floats may show the same level over a long stretch.
    flat = _is_flat(cdf, level, found, _TOLERANCE * np.abs(found) + _TINY)
    if np.any(flat):
        spread = _bisected(cdf, np.array(0.75)) - _bisected(cdf, np.array(0.25))
        if np.any(flat & _is_flat(cdf, level, found, _TOLERANCE * spread)):
            raise ValueError(LOST_DIGITS)
    return found


def least_leaving(tail: Callable[[Any], Any], level: Any, has_steps: bool) -> Any:
    """The least float beyond which each level of probability is left, or less."""
    if has_steps:
        return _bisected(lambda x: -tail(x), -np.asarray(level, dtype=float) * (1 + _TIE))
    return -least_reaching(lambda x: tail(-x), level, False)


def _is_flat(cdf: Callable[[Any], Any], level: Any, point: Any, step: Any) -> Any:
    return cdf(point + step) - cdf(point - step) < 4 * _ROUNDING * level


def _bisected(cdf: Callable[[Any], Any], level: Any) -> Any:
    shape = np.broadcast_shapes(level.shape, np.shape(cdf(0.0)))
    low, high = np.full(shape, -1.0), np.full(shape, 1.0)
    with np.errstate(over="ignore"):
        for _ in range(_WIDENINGS):
            early, late = cdf(low) >= level, cdf(high) < level
            if not np.any(early | late):
                break
            low, high = np.where(early, 2 * low, low), np.where(late, 2 * high, high)
    below, above = _ranks(low.view(np.int64)), _ranks(high.view(np.int64))
    for _ in range(_FLOAT_BITS):
        middle = (below >> 1) + (above >> 1) + (below & above & 1)
        reached = cdf(_ranks(middle).view(float)) >= level
        below, above = np.where(reached, below, middle), np.where(reached, middle, above)
    return np.vectorize(_shortened, [float])(_ranks(above).view(float))[()] + 0.0


def _shortened(point: float) -> float:
    """A distribution function steps a few floats early, to allow for rounding."""
    short = float(f"{point:.13g}")
    return short if 0 <= short - point <= _EARLY * abs(point) else point


def _ranks(bits: Any) -> Any:
    """The bits of floats as integers in the floats' order, and back."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)


def searching(cdf: Callable[..., Any], has_steps: bool) -> Callable[..., Any]:
    """The quantile function with the same keywords."""

    def quantile(level: Any, **keywords: Any) -> Any:
        return least_reaching(lambda value: cdf(value, **keywords), level, has_steps)

    point, *others = inspect.signature(cdf).parameters.values()
    signature = inspect.Signature([point.replace(name="level"), *others])
    quantile.__signature__ = signature  # type: ignore[attr-defined]
    return quantile


def halving(cdf: Callable[..., Any], has_steps: bool) -> Callable[..., Any]:
    """The median, as a function of the same keywords."""

    def median(**keywords: Any) -> Any:
        return least_reaching(lambda value: cdf(value, **keywords), 0.5, has_steps)

    _, *others = inspect.signature(cdf).parameters.values()
    median.__signature__ = inspect.Signature(others)  # type: ignore[attr-defined]
    return median
