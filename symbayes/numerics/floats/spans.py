"""Interval arithmetic on arrays, with a bound on what a few samples of a cell may fail to show.

A function is *resolved* on a cell if it is nearly straight over the range of its arguments there.
Samples then show its shape. If it isn't, all of its range counts as `hidden`.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

SAMPLES = 5
"""Along each side of a cell: enough for a second difference to show a cubic's turns."""
STRAIGHT = 0.1
"""The second difference, as a share of the range, of a function that counts as resolved."""
_SHARES = np.linspace(0, 1, SAMPLES)


class Span(NamedTuple):
    """The range on each cell, and how far the value may stray from what samples suggest."""

    low: Any
    high: Any
    hidden: Any

    @property
    def width(self) -> Any:
        return np.where(self.high == self.low, 0.0, self.high - self.low)

    @property
    def size(self) -> Any:
        return np.maximum(-self.low, self.high)


class Seen(NamedTuple):
    """The range of some samples, and their largest second difference. It is inf if unknown."""

    low: Any
    high: Any
    bend: Any


def span(low: Any, high: Any, hidden: Any) -> Span:
    """What is undefined is unbounded, and no more can be hidden than the range."""
    whole = Span(np.fmax(low, -np.inf), np.fmin(high, np.inf), hidden)
    return Span(whole.low, whole.high, np.fmin(hidden, whole.width))


def point(value: Any) -> Span:
    return Span(value, value, 0.0)


def seen(values: Any, sides: int) -> Seen:
    """The first few axes of the values run over the samples."""
    values, axes = np.ascontiguousarray(values), tuple(range(sides))
    low, high = values.min(axis=axes), values.max(axis=axes)
    bend = sum(np.abs(np.diff(values, 2, axis)).max(axis=axes) for axis in axes)
    return Seen(low, high, np.where(low == high, 0.0, np.fmin(bend, np.inf)))


def tightened(found: Span, samples: Seen) -> Span:
    """Terms that cancel widen a range, which samples of their sum can narrow again."""
    slack = samples.bend + 2 * found.hidden
    low, high = np.fmax(found.low, samples.low - slack), np.fmin(found.high, samples.high + slack)
    return span(np.minimum(low, high), high, found.hidden)


def _times(first: Any, second: Any) -> Any:
    """A zero wins over an infinity."""
    product = first * second
    return np.where(product == product, product, 0.0)


def added(first: Span, second: Span) -> Span:
    return span(first.low + second.low, first.high + second.high, first.hidden + second.hidden)


def added_logs(first: Span, second: Span) -> Span:
    """The log of a product, which is zero if either factor is."""
    zero = (first.high == -np.inf) | (second.high == -np.inf)
    return either(zero, point(-np.inf), added(first, second))


def multiplied(first: Span, second: Span) -> Span:
    if first.low is first.high:
        first, second = second, first
    ends = second[:1] if second.low is second.high else second[:2]
    corners = [_times(a, b) for a in first[:2] for b in ends]
    hidden = _times(first.hidden, second.size) + _times(second.hidden, first.size)
    return Span(reduce(np.minimum, corners), reduce(np.maximum, corners), hidden)


def magnitude(inside: Span) -> Span:
    return Span(np.maximum(np.maximum(inside.low, -inside.high), 0.0), inside.size, inside.hidden)


def whole_power(base: Span, power: int) -> Span:
    """A polynomial hides nothing of its own."""
    base = base if power % 2 else magnitude(base)
    hidden = _times(base.hidden, power * base.size ** (power - 1))
    return Span(base.low**power, base.high**power, hidden)


def logarithm(inside: Span) -> Span:
    """Of the size. A zero nearby is not counted as hidden: what raises or inverts it must."""
    size = magnitude(inside)
    return span(np.log(size.low), np.log(size.high), _times(size.hidden, 1 / size.low))


def unresolved_where(flags: Any, found: Span) -> Span:
    return Span(found.low, found.high, np.where(flags, found.width, found.hidden))


def either(choice: Any, first: Span, second: Span) -> Span:
    return Span(*(np.where(choice, a, b) for a, b in zip(first, second, strict=True)))


def hull(first: Span, second: Span) -> Span:
    low, high = np.minimum(first.low, second.low), np.maximum(first.high, second.high)
    return Span(low, high, np.maximum(first.hidden, second.hidden))


def image(
    function: Callable[..., Any], parts: Sequence[Span], monotone: bool, scale: Any = None
) -> Span:
    """The range of a function that is monotone in each argument, or else turns but gently.

    It is resolved, too, wherever each argument moves by less than `scale(argument)`.
    """
    moving = [place for place, part in enumerate(parts) if part.low is not part.high]
    depth, arguments = max(np.ndim(part.low) for part in parts), [part.low for part in parts]
    for axis, place in enumerate(moving):
        shares = _SHARES.reshape((-1,) + (1,) * (len(moving) - 1 - axis + depth))
        low, high, _ = parts[place]
        arguments[place] = _times(low, 1 - shares) + _times(high, shares)
    low, high, bend = seen(function(*arguments), len(moving))
    resolved = (bend <= STRAIGHT * (high - low)) & (bend < np.inf)
    if scale is not None:
        resolved |= reduce(np.logical_and, (parts[k].width <= scale(parts[k]) for k in moving))
    found = span(low, high, np.inf) if monotone else span(low - bend, high + bend, np.inf)
    share = sum(_times(parts[k].hidden, 2 / parts[k].width) for k in moving)
    return Span(*found[:2], _times(found.hidden, np.where(resolved, np.minimum(share, 1), 1)))
