"""Whether an integral converges at each end, from the integrand far out and from nothing else.

In the log t of the distance, the log of the integrand is fitted by c + slope·t + power·log t at
four depths, each twice the last. It converges if the slope is negative or, if that is zero, if the
power is below -1. Fits that disagree are repeated deeper, with more digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import log
from typing import Any

import numpy as np
from sympy import Symbol

from symbayes.errors import NoAnswerError
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.quadrature.estimate import Real, mp, shown
from symbayes.numerics.quadrature.features import continues_smoothly
from symbayes.numerics.quadrature.roots import crossing
from symbayes.numerics.quadrature.single.integrand import Integrand
from symbayes.numerics.quadrature.single.log_coordinates import FLOAT_RANGE, Arm, Arms, Points

DEEPEST = 5200.0
DEEPEST_WITHOUT_FORMULA = 700.0
"""A pole that was found by a search is known to only so many digits."""
_FIRST_DEPTH = 30.0
_SLOW = 0.02
"""A slope this near zero puts much mass beyond any scan, so all its digits are needed."""
_USUAL_MAGNITUDE = 50.0
_DOUBLINGS = np.array([1.0, 2.0, 4.0, 8.0])
_LAST_STRETCH = np.linspace(0.6, 0.99, 7) * FLOAT_RANGE
_MISFIT = 1e-8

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


def tails_of(integrand: Integrand, arms: Arms) -> dict[End, Tail]:
    ends = [(k, True) for k, arm in enumerate(arms.each) if arm.endless]
    ends += [(k, False) for k, arm in enumerate(arms.each) if arm.site.pole]
    return {
        end_of(arms.each[k], outward): _of_components(integrand, arms, k, outward)
        or _tail(integrand, arms, k, outward)
        for k, outward in ends
    }


def _of_components(integrand: Integrand, arms: Arms, place: int, outward: bool) -> Tail | None:
    """A mixture's tail is that of its heaviest component, however small its weight.

    Terms that diverge may cancel, unless they have one sign.
    """
    parts = [part for part in integrand.components if part.constant != 0]
    try:
        tails = [_tail(part, arms, place, outward) for part in parts]
    except NoAnswerError:
        return None
    signs = {
        tail.sign * int(mp().sign(part.constant / integrand.constant))
        for tail, part in zip(tails, parts, strict=True)
    }
    if not tails or (
        len(signs - {0}) > 1 and any(t.rising or not t.converges or t.slope > -_SLOW for t in tails)
    ):
        return None
    heaviest = max(tails, key=lambda tail: (tail.slope, tail.power or 0))
    sound = all(tail.sound for tail in tails)
    return replace(heaviest, sign=min(signs - {0}, default=1), sound=sound, drift=np.inf)


def _tail(integrand: Integrand, arms: Arms, place: int, outward: bool) -> Tail:
    arm, magnitude = arms.each[place], integrand.magnitude
    if not outward and arm.site.value != 0 and (near := _nearby(integrand, arms, place, magnitude)):
        return near
    depth = _first_depth(arms, place, outward, min(magnitude, _USUAL_MAGNITUDE))
    coordinates = (depth if outward else -depth) * _DOUBLINGS
    logs, signs, noise = integrand.rough(arms, arms.points(place, coordinates))
    tail = _from_floats(logs, coordinates, signs, noise)
    if tail is None and _usable(logs, noise).all():
        tail = _on_last_stretch(integrand, arms, place, outward)
    if not (tail and (tail.converges or _keeps_its_sign(integrand, signs, arm.side * outward))):
        # The first two looks need far fewer digits than the others, and are often enough.
        first = _heights(integrand, arms, arms.points(place, coordinates[:2]))
        if min(first) > -np.inf and _plunges(first, logs + coordinates, noise, depth):
            tail = Tail(True, -np.inf, depth=depth)
        else:
            tail = _precisely(integrand, arms, place, coordinates)
    if magnitude > _USUAL_MAGNITUDE:
        return _beyond_constants(integrand, arms, place, outward, tail, magnitude)
    return tail


def _heights(integrand: Integrand, arms: Arms, points: Points) -> list[Real]:
    places = enumerate(points.coordinate.tolist())
    return [integrand.on_arm(arms, points, k, np.inf)[0] + depth for k, depth in places]


def _nearby(integrand: Integrand, arms: Arms, place: int, magnitude: float) -> Tail | None:
    """Floats come only within 1e-12 of a site other than 0, but a plain power shows by then."""
    coordinates = np.log(abs(arms.origins[place])) - np.array([16.0, 20.0, 24.0, 28.0])
    if not coordinates[0] < min(arms.ends[place] - 10, -magnitude - 8):
        return None
    logs, signs, noise = integrand.rough(arms, arms.points(place, coordinates))
    slopes = np.diff(logs + coordinates) / 4
    plain = np.ptp(slopes) < 2e-4 * -slopes[0] and noise.max() < 1e-2 * -slopes[0]
    if not (plain and slopes.max() < -0.2 and (signs == signs[0]).all()):
        return None
    return Tail(True, slopes[1], sign=int(signs[0]), rising=logs[2] - logs[1] > 1e-6 + 4 * noise[2])


def _beyond_constants(
    integrand: Integrand, arms: Arms, place: int, outward: bool, tail: Tail, magnitude: float
) -> Tail:
    """A factor such as exp(-x / 10^200) shows only far out, so the verdict is tried there too."""
    depth, arm = _first_depth(arms, place, outward, magnitude), arms.each[place]
    if depth > (FLOAT_RANGE - 30 if tail.converges else DEEPEST):
        if tail.converges:
            return tail
        raise _undecided(integrand, arm, outward)
    coordinates = np.array([depth, depth + 30]) * (1 if outward else -1)
    points = arms.points(place, coordinates)
    logs, _, noise = integrand.rough(arms, points)
    if not (noise < 1e-9 * np.maximum(1, np.abs(logs))).all():
        logs = np.array([integrand.on_arm(arms, points, k, np.inf)[0] for k in range(2)])
    falls = logs[1] == -np.inf or logs[1] - logs[0] + coordinates[1] - coordinates[0] < -1e-11
    if falls == tail.converges or tail.power:
        return tail
    return _precisely(integrand, arms, place, coordinates[0] * _DOUBLINGS)


def _undecided(integrand: Integrand, arm: Arm, outward: bool) -> NoAnswerError:
    where = _where(integrand.variable, end_of(arm, outward))
    return NoAnswerError(f"It can't be decided whether the integral converges {where}.")


def _first_depth(arms: Arms, place: int, outward: bool, magnitude: float) -> float:
    arm = arms.each[place]
    if outward:
        return _FIRST_DEPTH + max(magnitude, arms.coordinate_of(abs(arm.site.value) + 1))
    return _FIRST_DEPTH + max(magnitude, -arms.ends[place])


def _from_floats(logs: Any, coordinates: Any, signs: Any, noise: Any) -> Tail | None:
    """The verdict, if it is so clear that rounding can't matter."""
    heights, depth = logs + coordinates, abs(coordinates[0])
    usable = _usable(heights, noise)
    if usable[:2].all() and _plunges(heights, heights, noise, depth):
        return Tail(True, -np.inf, depth=depth, sound=usable.all())
    if not usable.all() or not np.isfinite(heights).all() or (signs != signs[0]).any():
        return None
    tail = _fitted(heights.tolist(), depth, int(signs[0]), True, logs[3] - logs[2] > 1e-3)
    return tail if tail is not None and abs(tail.slope) > _SLOW + noise.max() else None


def _plunges(near: Any, heights: Floats, noise: Floats, depth: float) -> bool:
    """Whether the first two heights fall so steeply that only overflow can lie beyond.

    A sound rise in the further two undoes that.
    """
    steep = near[0] == -np.inf or near[1] - near[0] < -1e6 * depth
    undone = (noise[2:] < np.inf) & (heights[2:] - 50 * noise[2:] > float(near[1]))
    return bool(steep) and not undone.any()


def _usable(heights: Floats, noise: Floats) -> Any:
    """Which looks are sound, and have only sound ones before them."""
    return np.logical_and.accumulate(noise < 1e-6 * np.maximum(1, np.abs(heights)))


def _on_last_stretch(integrand: Integrand, arms: Arms, place: int, outward: bool) -> Tail | None:
    """The verdict of an exact fit at the end of the floats' range, for tails that settle late.

    A mixture bends wherever a row changes component, and a predictive may have log(t + 70).
    """
    coordinates = _LAST_STRETCH if outward else -_LAST_STRETCH
    logs, signs, noise = integrand.rough(arms, arms.points(place, coordinates))
    sound = noise.max() < 1e-7 and np.isfinite(logs).all() and (signs == signs[0]).all()
    if not sound or (fit := _exact_fit(logs + coordinates)) is None:
        return None
    (slope, power), rising = fit, logs[-1] - logs[-2] > 1e-3
    tail = Tail(slope < 0, slope, None, int(signs[0]), _LAST_STRETCH[0] / 8, True, rising)
    if abs(slope) < 1e-8 and power < -1.1:
        return replace(tail, converges=True, slope=0.0, power=power)
    return tail if abs(slope) > _SLOW else None


def _exact_fit(heights: Floats) -> tuple[float, float] | None:
    """The slope and the power, if the heights are c + slope·t + power·log(t + shift)."""
    bends, curve, power = np.diff(heights, 2), 0 * heights, 0.0
    if np.abs(bends).max() > _MISFIT:

        def unevenness(start: float) -> float:
            powers = bends / np.diff(np.log(start + _LAST_STRETCH - _LAST_STRETCH[0]), 2)
            return float(powers[0] / powers[-1] - 1)

        start, _ = crossing(unevenness, 100.0, 1e5, 0.0, 1e-13)
        curve = np.log(start + _LAST_STRETCH - _LAST_STRETCH[0])
        power = float(bends.sum() / np.diff(curve, 2).sum())
    slopes = np.diff(heights - power * curve) / np.diff(_LAST_STRETCH)
    return (float(slopes.mean()), power) if np.ptp(slopes) < _MISFIT / 100 else None


def _precisely(integrand: Integrand, arms: Arms, place: int, coordinates: Any) -> Tail:
    arm, outward = arms.each[place], coordinates[0] > 0
    known = outward or arm.site.formula is not None
    while abs(coordinates[-1]) <= (DEEPEST if known else DEEPEST_WITHOUT_FORMULA):
        points = arms.points(place, coordinates)
        try:
            found = [integrand.on_arm(arms, points, k, np.inf) for k in range(4)]
        except NoAnswerError:
            if abs(coordinates[-1]) < FLOAT_RANGE:
                raise
            break
        logs, signs = zip(*found, strict=True)
        if logs[0] == mp().inf and integrand.cancels_at(arms.place(place, coordinates[0])):
            break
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
        coordinates = coordinates * 2
    raise _undecided(integrand, arm, outward)


def _keeps_its_sign(integrand: Integrand, signs: Any, direction: int) -> bool:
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
        # Overflow must continue a trend: a sudden zero may be a sum that cancelled.
        finite = [height for height in heights if abs(height) < np.inf]
        sudden = len(finite) > 1 and (finite[-1] - finite[-2]) * np.sign(float(heights[-1])) < 1
        return None if sudden else tail(heights[-1])
    if any(abs(height) == np.inf for height in heights):
        return None
    steps = [heights[k + 1] - heights[k] for k in range(3)]
    slopes = [step / (depth * 2**k) for k, step in enumerate(steps)]
    early, late = 2 * slopes[1] - slopes[0], 2 * slopes[2] - slopes[1]
    drift = max(abs(steps[2] - steps[1]), abs(steps[1] - steps[0]) / 4)
    turn = slopes[2] - slopes[1]
    rounding = 1e-12 * (1 + abs(slopes[2])) if sound else 1e-14 * abs(slopes[2]) + 1e-26
    if turn * slopes[2] < 0 and abs(turn) > 0.9 * abs(slopes[1] - slopes[0]) + rounding:
        # The slope is heading for zero ever faster, and may pass it.
        return None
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
