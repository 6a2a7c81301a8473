"""What a function does past the last point of a search, on the way to an open end of its range.

A log or a small power may overtake the other terms only out there. So the function is worked out
precisely at a few distances, each a power of the last, and its trend is read off those values.
"""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

from sympy import Float, Integer, Rational

from symbayes.numerics.seeking.landscape import MP, Axis, Found, Landscape

_EXPONENTS = (38, 76, 152, 304)
"""Of the distances, or their inverses: from just past the scan's probes to the end of floats."""
_EXPONENTS_IF_COSTLY = (6, 9, 13)
"""Likewise from just past a coarse scan. Each value is an integral, which is slow far out."""
_EXPONENTS_IF_POWERS = (10**5, 2 * 10**5, 4 * 10**5)
"""Further ones, for powers and logs alone. Other functions overflow or lose their digits there."""
_SHORT = 10**9
"""An end whose decimal has a smaller denominator is taken to be just that decimal."""
_UNSLOWED = 0.9
"""From one distance to the next, log log x rises by equal steps. Those of 1/log x halve."""


class Approach(NamedTuple):
    end: float
    values: list[Found]
    """Those that could be worked out, outwards. The last is infinite if they don't slow down."""

    @property
    def place(self) -> str:
        return f"{self.end:.6g}".replace("inf", "oo")


def approaches(
    landscape: Landscape, axes: Sequence[Axis], point: Sequence[Any]
) -> Iterator[Approach]:
    """Each name goes to each of its ends, while the others stay at the point."""
    for k, axis in enumerate(axes):
        for end, inwards in ((axis.lower, 1), (axis.upper, -1)):
            places = _towards(end, inwards, axis, landscape)
            values = [landscape.far_out(*point[:k], x, *point[k + 1 :]) for x in places]
            yield Approach(end, _with_trend([v for v in values if not MP.isnan(v.value)]))


def _towards(end: float, inwards: int, axis: Axis, landscape: Landscape) -> list[Any]:
    sizes = [Integer(10) ** e for e in (_EXPONENTS_IF_COSTLY if landscape.costly else _EXPONENTS)]
    if landscape.is_of_powers and abs(end) in (0, inf):
        sizes += [Float(10) ** e for e in _EXPONENTS_IF_POWERS]
    if abs(end) == inf:
        places = [-inwards * size for size in sizes]
    elif axis.whole:
        return []
    else:
        # An end such as 1/3 is known only as a float, which may lie just outside the range.
        exact = Rational(repr(float(end)))
        places = [exact + inwards / size for size in sizes] if exact.q < _SHORT else []
    inner = axis.upper if inwards > 0 else axis.lower
    return [x for x in places if abs(inner) == inf or inwards * (inner - float(x)) > 0]


def _with_trend(values: list[Found]) -> list[Found]:
    if len(values) < 3:
        return values
    first, second, third = values[-3:]
    before, step = second.value - first.value, third.value - second.value
    if (second.exceeds(first) or first.exceeds(second)) and step / before > _UNSLOWED:
        return [*values, Found(MP.sign(step) * MP.inf, 0)]
    return values
