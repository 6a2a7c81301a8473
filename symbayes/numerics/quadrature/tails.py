"""Whether an integral converges at each end, from the integrand far out and from nothing else.

In the log t of the distance, the log of the integrand is fitted by c + slope·t + power·log t at
four depths, each twice the last. It converges if the slope is negative or, if that is zero, if the
power is below -1. Fits that disagree are repeated deeper.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import log
from typing import Any

import numpy as np
from sympy import Symbol

from symbayes.errors import NoAnswerError
from symbayes.numerics.quadrature.arms import FLOAT_RANGE, Arm, Arms
from symbayes.numerics.quadrature.estimate import mp, shown
from symbayes.numerics.quadrature.integrand import Integrand, continues_smoothly

DEEPEST = 5200.0
DEEPEST_WITHOUT_FORMULA = 700.0
"""A pole that was found by a search is known to only so many digits."""
_FIRST_DEPTH = 30.0
_SLOW = 0.02
"""A slope this near zero puts much mass beyond any scan, so all its digits are needed."""
_DOUBLINGS = np.array([1.0, 2.0, 4.0, 8.0])

End = tuple[Any, int, bool]
"""A site's value, a side of it, and whether the end is at infinity and not at the site."""


@dataclass(frozen=True)
class Tail:
    converges: bool
    slope: float
    """-inf or inf if it falls or grows faster than any power."""
    power: float | None = None
    """Given where the slope is zero."""
    sign: int = 1
    depth: float = _FIRST_DEPTH
    """From here on the fit holds."""
    sound: bool = False
    """Whether floats were good enough that far out."""
    rising: bool = False
    """Whether the integrand itself, not weighted by the distance, grows without bound."""
    drift: float = np.inf
    """How far the slope still moves."""


def end_of(arm: Arm, outward: bool) -> End:
    return (None if outward else arm.site.value), arm.side, outward


def tails_of(integrand: Integrand, arms: Arms, magnitude: float) -> dict[End, Tail]:
    ends = [(k, True) for k, arm in enumerate(arms.each) if arm.endless]
    ends += [(k, False) for k, arm in enumerate(arms.each) if arm.site.pole]
    if not ends:
        return {}
    depths = [_first_depth(arms, k, outward, magnitude) for k, outward in ends]
    coordinates = np.outer(
        [d if end[1] else -d for end, d in zip(ends, depths, strict=True)], _DOUBLINGS
    )
    points = arms.points(np.repeat([k for k, _ in ends], 4), coordinates.ravel())
    logs, signs, noise = (part.reshape(-1, 4) for part in integrand.rough(arms, points))
    tails = {}
    for row, (k, outward) in enumerate(ends):
        tail = _from_floats(logs[row], coordinates[row], signs[row], noise[row])
        tails[end_of(arms.each[k], outward)] = tail or _precisely(
            integrand, arms, k, coordinates[row]
        )
    return tails


def _first_depth(arms: Arms, place: int, outward: bool, magnitude: float) -> float:
    arm = arms.each[place]
    if outward:
        return _FIRST_DEPTH + max(magnitude, arms.coordinate_of(abs(arm.site.value) + 1))
    return _FIRST_DEPTH + max(magnitude, -arms.ends[place])


def _from_floats(logs: Any, coordinates: Any, signs: Any, noise: Any) -> Tail | None:
    """The verdict, if it is so clear that rounding can't matter."""
    heights, depth = logs + coordinates, abs(coordinates[0])
    usable = (noise < 1e-6 * np.maximum(1, np.abs(heights))).cumprod().astype(bool)
    falls = np.diff(heights)
    if usable[:2].all() and (heights[0] == -np.inf or falls[0] < -1e6 * depth):
        # So steep a fall ends in overflow, and only a sound rise further out can undo it.
        undone = (noise[2:] < np.inf) & (heights[2:] - 50 * noise[2:] > heights[1])
        return None if undone.any() else Tail(True, -np.inf, depth=depth, sound=usable.all())
    if not usable.all() or not np.isfinite(heights).all() or (signs != signs[0]).any():
        return None
    tail = _fitted(heights.tolist(), depth, int(signs[0]), True, logs[3] - logs[2] > 1e-3)
    clear = tail is not None and abs(tail.slope) > _SLOW + noise.max()
    return tail if clear and tail is not None and tail.converges else None


def _precisely(integrand: Integrand, arms: Arms, place: int, coordinates: Any) -> Tail:
    arm, outward = arms.each[place], coordinates[0] > 0
    known = outward or arm.site.formula is not None
    while abs(coordinates[-1]) <= (DEEPEST if known else DEEPEST_WITHOUT_FORMULA):
        points = arms.points(place, coordinates)
        logs, signs = zip(
            *(integrand.on_arm(arms, points, k, np.inf) for k in range(4)), strict=True
        )
        # At the borderline these logs cancel, so they are those of the rounded distances in use.
        depths = [
            mp().ln(float(d)) if abs(u) <= FLOAT_RANGE else float(u)
            for _, u, d, _ in zip(*points, strict=True)
        ]
        heights = [value + depth for value, depth in zip(logs, depths, strict=True)]
        rising = logs[3] == mp().inf or logs[3] - logs[2] > 1e-3
        tail = _fitted(heights, abs(coordinates[0]), signs[-1], False, rising)
        if tail is not None and (
            tail.converges or _keeps_its_sign(integrand, signs, arm.side * outward)
        ):
            return tail
        coordinates = coordinates * 4
    where = _where(integrand.variable, end_of(arm, outward))
    raise NoAnswerError(f"It can't be decided whether the integral converges {where}.")


def _keeps_its_sign(integrand: Integrand, signs: Sequence[int], direction: int) -> bool:
    """Four points can miss a wave, so a formula that may have one is tried at many more."""
    if direction and not continues_smoothly(integrand.expr, integrand.variable):
        probes = np.exp(np.linspace(15, 25, 200)).round()
        if (integrand.floats(direction * probes)[1] * signs[0] < 0).any():
            return False
    return len(set(signs)) == 1


def _fitted(
    heights: Sequence[Any], depth: float, sign: int, sound: bool, rising: bool
) -> Tail | None:
    def tail(slope: Any, power: float | None = None, drift: Any = np.inf) -> Tail:
        converges = slope < 0 if power is None else power < -1
        return Tail(bool(converges), float(slope), power, sign, depth, sound, rising, float(drift))

    if abs(heights[-1]) == np.inf:
        return tail(heights[-1])
    if any(abs(height) == np.inf for height in heights):
        return None
    steps = [heights[k + 1] - heights[k] for k in range(3)]
    slopes = [step / (depth * 2**k) for k, step in enumerate(steps)]
    early, late = 2 * slopes[1] - slopes[0], 2 * slopes[2] - slopes[1]
    drift = max(abs(steps[2] - steps[1]), abs(steps[1] - steps[0]) / 4)
    if abs(late - early) < 0.1 * abs(late) and abs(late) * depth > 1e-24:
        return tail(late, drift=abs(late - slopes[2]) + 1e-15 * abs(late) + 1e-14 * sound)
    if (
        late * slopes[2] > 0
        and abs(slopes[2]) > 1.3 * abs(slopes[1]) > 1e-20
        and slopes[1] * late > 0
    ):
        return tail(np.inf if late > 0 else -np.inf)
    power = steps[2] / log(2)
    if drift < 1e-3 * abs(steps[2]) or drift < 1e-24 or abs(steps[2]) > 0.1 > 3 * drift:
        if abs(power + 1) > 30 * drift + 1e-12:
            return tail(0, float(power))
        if drift < 1e-12:
            return tail(0, -1.0)
    return None


def _where(variable: Symbol, end: End) -> str:
    value, side, outward = end
    if outward:
        return f"as {variable} " + ("grows" if side > 0 else "goes to -∞")
    return f"near {variable} = {shown(value)}"


def described(variable: Symbol, end: End, tail: Tail) -> str:
    """How the integrand behaves at an end where it has no finite mass."""
    value, side, outward = end
    name, where = str(variable), _where(variable, end)
    if tail.slope == np.inf:
        return f"it grows faster than any power {where}"
    if not outward and value != 0:
        name = f"({shown(value)} - {name})" if side < 0 else f"({name} - {shown(value)})"
    elif side < 0:
        name = f"|{name}|"
    exponent = tail.slope - 1 if outward else -tail.slope - 1
    if abs(exponent) < 1e-9:
        return f"it tends to a constant {where}"
    if tail.power is not None and abs(tail.power) > 1e-6:
        return f"it is like 1/{name} times a power of its log {where}"
    simple = Fraction(abs(exponent)).limit_denominator(1000)
    size = f"{float(simple):g}" if abs(simple - abs(exponent)) < 1e-9 else f"{abs(exponent):.4g}"
    shape = ("1/" if exponent < 0 else "") + (name if size == "1" else f"{name}^{size}")
    verb = "falls only" if outward and exponent < 0 else "grows"
    return f"it {verb} like {shape} {where}"
