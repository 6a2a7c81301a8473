"""Whether an integral in one variable converges at each end, judged by the integrand far out.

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
from symbayes.numerics.quadrature.panels import NOISE_MARGIN
from symbayes.numerics.quadrature.roots import crossing
from symbayes.numerics.quadrature.single.integrand import BLUR, Integrand
from symbayes.numerics.quadrature.single.log_coordinates import FLOAT_RANGE, Arm, Arms, Points

DEEPEST = 5200.0
"""The furthest log of a distance that the largest of the precisions can follow."""
DEEPEST_WITHOUT_FORMULA = 700.0
"""A pole that was found by a search is known to only so many digits."""
_FIRST_DEPTH = 30.0
"""How far past the formula's constants, in logs, the first look is: they then show in the 13th
digit."""
_SLOW = 0.02
"""A slope this near zero puts much mass beyond any scan, so all its digits are needed."""
_USUAL_MAGNITUDE = 50.0
"""Constants with larger logs would push the looks out of the floats' range, and get a further
test."""
_DOUBLINGS = np.array([1.0, 2.0, 4.0, 8.0])
_LAST_STRETCH = np.linspace(0.6, 0.99, 7) * FLOAT_RANGE
"""Depths near the end of the floats' range."""
_MISFIT = 1e-8
"""Heights there that bend by less are on a straight line."""
_NEARBY = np.array([16.0, 20.0, 24.0, 28.0])
"""Logs of a site's value over the distances at which floats can look at it."""
_INSIDE_THE_ARM = 10
"""Those looks count only this far inside the arm's end,"""
PAST_THE_CONSTANTS = 8
"""and this far past the formula's constants, in logs."""
_PLAIN_SPREAD = 2e-4
"""They show a plain power if their slopes agree to this share,"""
_PLAIN_NOISE = 1e-2
"""their noise is within this share of the slope,"""
_PLAIN_SLOPE = -0.2
"""and the slope is clearly one that converges."""
_RISE_NEARBY = 1e-6
"""The least rise between two of them that shows a pole, besides noise."""
_RISE = 1e-3
"""The same between two looks far out."""
_SOUND = 1e-6
"""The most noise in a look that is used, relative to its height."""
_SOUND_ON_LAST_STRETCH = 1e-7
_SOUND_PAST_CONSTANTS = 1e-9
_LEAST_FALL = 1e-11
"""Between two looks past large constants. Less may be rounding."""
_PLUNGE = 1e6
"""A slope this steep is that of an exponential, and of no power."""
_LEVEL = 1e-8
"""On the last stretch a smaller slope is zero,"""
_CONVERGENT_POWER = -1.1
"""and the power of the log must then be clearly below -1."""
_SHIFTS = (100.0, 1e5)
"""The range in which t + shift is looked for, at the start of the last stretch."""
_SHIFT_TOLERANCE = 1e-13
_STRAIGHT = _MISFIT / 100
"""Slopes that differ by less are one slope."""
_WAVE_PROBES = np.exp(np.linspace(15, 25, 200)).round()
"""Whole numbers far out, at which floats still follow a wave."""
_FLOAT_SLOPE_ROUNDING = 1e-12
"""Relative, of a slope from looks in floats,"""
_SLOPE_ROUNDING = 1e-14
"""and from looks in high precision, whose depths are floats still."""
_NO_CHANGE = 1e-24
"""Heights in high precision that differ by less are the same."""
_NO_SLOPE = 1e-20
_NOT_SLOWING = 0.9
"""A power of the log halves the slope's turn at each doubling. One that keeps this share
doesn't."""
_SETTLED = 0.1
"""Two extrapolated slopes that agree to this share give the slope."""
_STEEPENING = 1.3
"""A slope that grows by this factor at a doubling is that of no power."""
_STEADY = 1e-3
"""With no slope, steps that agree to this share give the power of the log."""
_CLEAR_STEP = 0.1
"""So does a step of this size, if the drift is under a third of it."""
_DRIFTS = 30
"""The power must be so many drifts from -1, for a verdict."""
_BORDERLINE = 1e-12
"""Or else it is -1, and diverges, if it has drifted less than this."""
_SHOWN_AS_EXACT = 1e-9
"""In a message, an exponent this near a short fraction is that fraction,"""
_SHOWN_POWER = 1e-6
"""and a smaller power of the log is none."""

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
    coordinates = np.log(abs(arms.origins[place])) - _NEARBY
    if not coordinates[0] < min(
        arms.ends[place] - _INSIDE_THE_ARM, -magnitude - PAST_THE_CONSTANTS
    ):
        return None
    logs, signs, noise = integrand.rough(arms, arms.points(place, coordinates))
    slopes = np.diff(logs + coordinates) / (_NEARBY[1] - _NEARBY[0])
    plain = np.ptp(slopes) < _PLAIN_SPREAD * -slopes[0] and noise.max() < _PLAIN_NOISE * -slopes[0]
    if not (plain and slopes.max() < _PLAIN_SLOPE and (signs == signs[0]).all()):
        return None
    return Tail(
        True,
        slopes[1],
        sign=int(signs[0]),
        rising=logs[2] - logs[1] > _RISE_NEARBY + NOISE_MARGIN * noise[2],
    )


def _beyond_constants(
    integrand: Integrand, arms: Arms, place: int, outward: bool, tail: Tail, magnitude: float
) -> Tail:
    """A factor such as exp(-x / 10^200) shows only far out, so the verdict is tried there too."""
    depth, arm = _first_depth(arms, place, outward, magnitude), arms.each[place]
    if depth > (FLOAT_RANGE - _FIRST_DEPTH if tail.converges else DEEPEST):
        if tail.converges:
            return tail
        raise _undecided(integrand, arm, outward)
    coordinates = np.array([depth, depth + _FIRST_DEPTH]) * (1 if outward else -1)
    points = arms.points(place, coordinates)
    logs, _, noise = integrand.rough(arms, points)
    if not (noise < _SOUND_PAST_CONSTANTS * np.maximum(1, np.abs(logs))).all():
        logs = np.array([integrand.on_arm(arms, points, k, np.inf)[0] for k in range(2)])
    falls = logs[1] == -np.inf or logs[1] - logs[0] + coordinates[1] - coordinates[0] < -_LEAST_FALL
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
    tail = _fitted(heights.tolist(), depth, int(signs[0]), True, logs[3] - logs[2] > _RISE)
    return tail if tail is not None and abs(tail.slope) > _SLOW + noise.max() else None


def _plunges(near: Any, heights: Floats, noise: Floats, depth: float) -> bool:
    """Whether the first two heights fall so steeply that only overflow can lie beyond.

    A sound rise in the further two undoes that.
    """
    steep = near[0] == -np.inf or near[1] - near[0] < -_PLUNGE * depth
    undone = (noise[2:] < np.inf) & (heights[2:] - BLUR * noise[2:] > float(near[1]))
    return bool(steep) and not undone.any()


def _usable(heights: Floats, noise: Floats) -> Any:
    """Which looks are sound, and have only sound ones before them."""
    return np.logical_and.accumulate(noise < _SOUND * np.maximum(1, np.abs(heights)))


def _on_last_stretch(integrand: Integrand, arms: Arms, place: int, outward: bool) -> Tail | None:
    """The verdict of an exact fit at the end of the floats' range, for tails that settle late.

    A mixture bends wherever a row changes component, and a predictive may have log(t + 70).
    """
    coordinates = _LAST_STRETCH if outward else -_LAST_STRETCH
    logs, signs, noise = integrand.rough(arms, arms.points(place, coordinates))
    sound = (
        noise.max() < _SOUND_ON_LAST_STRETCH
        and np.isfinite(logs).all()
        and (signs == signs[0]).all()
    )
    if not sound or (fit := _exact_fit(logs + coordinates)) is None:
        return None
    (slope, power), rising = fit, logs[-1] - logs[-2] > _RISE
    tail = Tail(
        slope < 0, slope, None, int(signs[0]), _LAST_STRETCH[0] / _DOUBLINGS[-1], True, rising
    )
    if abs(slope) < _LEVEL and power < _CONVERGENT_POWER:
        return replace(tail, converges=True, slope=0.0, power=power)
    return tail if abs(slope) > _SLOW else None


def _exact_fit(heights: Floats) -> tuple[float, float] | None:
    """The slope and the power, if the heights are c + slope·t + power·log(t + shift)."""
    bends, curve, power = np.diff(heights, 2), 0 * heights, 0.0
    if np.abs(bends).max() > _MISFIT:

        def unevenness(start: float) -> float:
            powers = bends / np.diff(np.log(start + _LAST_STRETCH - _LAST_STRETCH[0]), 2)
            return float(powers[0] / powers[-1] - 1)

        start, _ = crossing(unevenness, *_SHIFTS, 0.0, _SHIFT_TOLERANCE)
        curve = np.log(start + _LAST_STRETCH - _LAST_STRETCH[0])
        power = float(bends.sum() / np.diff(curve, 2).sum())
    slopes = np.diff(heights - power * curve) / np.diff(_LAST_STRETCH)
    return (float(slopes.mean()), power) if np.ptp(slopes) < _STRAIGHT else None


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
        rising = logs[3] == mp().inf or logs[3] - logs[2] > _RISE
        tail = _fitted(heights, abs(coordinates[0]), signs[-1], False, rising)
        if tail is not None and (
            tail.converges or _keeps_its_sign(integrand, signs, arm.side * outward)
        ):
            return tail
        coordinates = coordinates * 2
    raise _undecided(integrand, arm, outward)


def _keeps_its_sign(integrand: Integrand, signs: Any, direction: int) -> bool:
    """Four points can miss a wave, so a formula that may have one is tried at many more."""
    may_wave = direction and not continues_smoothly(
        integrand.expr, integrand.env, integrand.variable
    )
    if may_wave and (integrand.floats(direction * _WAVE_PROBES)[1] * signs[0] < 0).any():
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
    rounding = (
        _FLOAT_SLOPE_ROUNDING * (1 + abs(slopes[2]))
        if sound
        else _SLOPE_ROUNDING * abs(slopes[2]) + _NO_CHANGE / 100
    )
    if turn * slopes[2] < 0 and abs(turn) > _NOT_SLOWING * abs(slopes[1] - slopes[0]) + rounding:
        # The slope is heading for zero ever faster, and may pass it.
        return None
    if abs(late - early) < _SETTLED * abs(late) and abs(late) * depth > _NO_CHANGE:
        return tail(
            late,
            drift=abs(late - slopes[2])
            + _SLOPE_ROUNDING / 10 * abs(late)
            + _SLOPE_ROUNDING * sound,
        )
    if (
        late * slopes[2] > 0
        and abs(slopes[2]) > _STEEPENING * abs(slopes[1]) > _NO_SLOPE
        and slopes[1] * late > 0
    ):
        return tail(np.inf if late > 0 else -np.inf)
    power = steps[2] / log(2)
    if (
        drift < _STEADY * abs(steps[2])
        or drift < _NO_CHANGE
        or abs(steps[2]) > _CLEAR_STEP > 3 * drift
    ):
        if abs(power + 1) > _DRIFTS * drift + _BORDERLINE:
            return tail(0, float(power))
        if drift < _BORDERLINE:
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
    if abs(exponent) < _SHOWN_AS_EXACT:
        return f"it tends to a constant {where}"
    if tail.power is not None and abs(tail.power) > _SHOWN_POWER:
        return f"it is like 1/{name} times a power of its log {where}"
    simple = Fraction(abs(exponent)).limit_denominator(1000)
    size = (
        f"{float(simple):g}"
        if abs(simple - abs(exponent)) < _SHOWN_AS_EXACT
        else f"{abs(exponent):.4g}"
    )
    shape = ("1/" if exponent < 0 else "") + (name if size == "1" else f"{name}^{size}")
    verb = "falls only" if outward and exponent < 0 else "grows"
    return f"it {verb} like {shape} {where}"
