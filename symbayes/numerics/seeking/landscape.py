"""A function of a few names as a search sees it, and the points at which it is first looked at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite
from sys import float_info
from typing import Any, NamedTuple

import numpy as np
from mpmath import MPContext
from sympy import (
    Abs,
    Add,
    Basic,
    Dummy,
    Expr,
    Float,
    Function,
    Integer,
    Min,
    Mul,
    Pow,
    S,
    Symbol,
    Tuple,
    log,
)

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Integral, names_in, uses
from symbayes.algebra.tidy import factored
from symbayes.errors import NoAnswerError
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import (
    BoundFunction,
    LogFunction,
    compile_bounds,
    compile_log,
    compile_values,
)
from symbayes.numerics.floats.scope import Floats
from symbayes.numerics.floats.shapes import may_hide
from symbayes.numerics.quadrature.features import roots_of_lines

DIGITS = 40
"""A smooth peak's place has half the digits of its height, and should have those of a float."""
MP = MPContext()
MP.dps = DIGITS + 10
_OF_QUADRATURE = 1e-11
"""The relative error granted to a formula with an integral in it."""
_SCANNED = np.logspace(-9, 9, 18 * 40 + 1)
"""Distances from an end, or from 0. Further out, cancellation leaves floats too few digits."""
_PROBED = np.array([1e-30, 1e-18, 1e-12, 1e12, 1e18, 1e30])
"""Distances at which the function is looked at precisely, to see what it does at the ends."""
_AROUND_A_LANDMARK = np.logspace(-9, 0, 28)
_MOST_LANDMARKS = 300
_EVEN_POINTS = 2000
_LISTED_WHOLE = 20_000
_COARSE = np.logspace(-4, 5, 19)
"""The distances for a function of which each value is an integral."""
_COARSE_EVEN_POINTS = 12


class Axis(NamedTuple):
    """The range of one name."""

    name: Symbol
    lower: float = -inf
    upper: float = inf
    closed: tuple[bool, bool] = (False, False)
    whole: bool = False

    def allows(self, points: Any) -> Any:
        above = (points > self.lower) | (self.closed[0] & (points == self.lower))
        return above & ((points < self.upper) | (self.closed[1] & (points == self.upper)))

    def at(self, u: Any, functions: Any = np) -> Any:
        """The point that a real coordinate stands for."""
        if isfinite(self.lower) and isfinite(self.upper):
            return self.lower + (self.upper - self.lower) / (1 + functions.exp(-u))
        if isfinite(self.lower) or isfinite(self.upper):
            side = 1 if isfinite(self.lower) else -1
            return (self.lower if side > 0 else self.upper) + side * functions.exp(side * u)
        return functions.sinh(u)

    def coordinate(self, x: Floats) -> Any:
        if not (isfinite(self.lower) or isfinite(self.upper)):
            return np.arcsinh(x)
        below = np.log(x - self.lower) if isfinite(self.lower) else 0
        return below - (np.log(self.upper - x) if isfinite(self.upper) else 0)


class Found(NamedTuple):
    """One coordinate of a point, and its absolute error."""

    value: Any
    error: float

    def exceeds(self, other: "Found") -> bool:
        """Beyond doubt. The error of a value past the range of floats has overflowed."""
        return bool(self.value - other.value > min(self.error + other.error, float_info.max))


class Landscape:
    """Where the function is undefined, its value is nan."""

    costly = False
    may_hide = False
    """Whether its form allows a narrow peak of which points nearby show no trace."""
    is_of_powers = False
    """Whether it has no functions of its names but logs and fixed powers."""

    def rough(self, *columns: Floats) -> Floats:
        raise NotImplementedError

    def precise(self, *point: Any) -> Found:
        raise NotImplementedError

    def far_out(self, *point: Any) -> Found:
        """`precise`, at a point that is no candidate, so that a failure stops no search."""
        try:
            return self.precise(*point)
        except NoAnswerError:
            return Found(MP.nan, 0)

    def landmarks(self, axis: Axis, others: int = 1) -> Floats:
        """Places near which something narrow may happen, with that value for the other names."""
        raise NotImplementedError

    def bounds(self, undefined: float) -> BoundFunction:
        """Its range on cells, with this infinity where it is cut off. A costly one has none."""
        raise NotImplementedError

    def rounding(self, *columns: Floats) -> Floats:
        """About the relative error of its rough values."""
        raise NotImplementedError


@dataclass
class Costly(Landscape):
    """A function of which each value is worked out by itself. It takes SymPy numbers."""

    function: Callable[..., tuple[Any, float]]
    hints: Sequence[float] = ()
    may_hide: bool = False
    costly = True

    def rough(self, *columns: Floats) -> Floats:
        return np.array([float(self.precise(*row).value) for row in zip(*columns, strict=True)])

    def precise(self, *point: Any) -> Found:
        value, error = self.function(*map(as_number, point))
        return Found(MP.mpf(value), error)

    def landmarks(self, axis: Axis, others: int = 1) -> Floats:
        return np.array(self.hints, float)


class _Formula(Landscape):
    def __init__(self, formula: Expr, env: Environment, axes: Sequence[Axis]) -> None:
        self.formula, self.env, self.names = formula, env, [axis.name for axis in axes]
        self._whole = [axis.name for axis in axes if axis.whole]
        self._values = compile_values(formula, env, self.names, discrete=self._whole)
        self.may_hide = has_hiding_places(formula, self.names)
        self.is_of_powers = _is_of_powers(formula, self.names)

    def bounds(self, undefined: float) -> BoundFunction:
        formula = self.formula.xreplace({S.NaN: S(undefined)})
        # Interval arithmetic can't see that a pole cancels.
        formula = formula.replace(_is_a_ratio_of_polynomials, factored)
        return compile_bounds(formula, self.env, self.names, len(self.names), of_log=False)

    def rounding(self, *columns: Floats) -> Floats:
        return self._logs.noise(self._logs(*columns)[0], *columns)

    @cached_property
    def _logs(self) -> LogFunction:
        return compile_log(self.formula, self.env, self.names, (), True, self._whole)

    def rough(self, *columns: Floats) -> Floats:
        return np.array(self._values(*columns))

    def precise(self, *point: Any) -> Found:
        values = dict(zip(self.names, map(as_number, point), strict=True))
        value = MP.mpf(_value_at(self.formula, self.env.with_values(values), DIGITS))
        return Found(value, float(abs(value)) * 10.0 ** (2 - DIGITS))

    def landmarks(self, axis: Axis, others: int = 1) -> Floats:
        values = dict.fromkeys(self.names, Integer(others))
        return roots_of_lines(self.formula, axis.name, self.env, values, _MOST_LANDMARKS)


def _is_of_powers(node: Basic, names: Sequence[Symbol]) -> bool:
    if node.is_Symbol or not uses(node, *names):
        return True
    is_fixed_power = node.is_Pow and not uses(node.args[1], *names)
    is_plain = node.is_Add or node.is_Mul or is_fixed_power or isinstance(node, log)
    return is_plain and all(_is_of_powers(part, names) for part in node.args)


def _is_a_ratio_of_polynomials(node: Basic) -> bool:
    divides = node.is_Mul and any(
        f.is_Pow and f.base.is_Add and f.exp.is_negative for f in node.args
    )
    return bool(divides and node.is_commutative and node.is_rational_function())


def has_hiding_places(formula: Basic, names: Sequence[Symbol]) -> bool:
    """A sum of logs is a product, and no mixture, so each log is judged by itself."""
    # A mean under a mixture may have been split into an integral for each component.
    bumpy = [each for each in formula.atoms(Integral) if levels_off(each.body, names)]
    if bumpy[1:] and any(sum(t.has(*bumpy) for t in node.args) > 1 for node in formula.atoms(Add)):
        return True
    for integral in formula.atoms(Integral):
        # A decision with such a loss inherits the peaks of what it is about.
        factors, index = Mul.make_args(integral.body), integral.plate.index
        weight = Mul(*(factor for factor in factors if not uses(factor, *names)))
        if integral in bumpy and may_hide(weight, [index]):
            return True
        bumps = [without_offset(factor, names) for factor in factors]
        if bumps != [*factors] and not may_hide(Mul(*bumps), [index]):
            formula = formula.xreplace({integral: Integral(Mul(*bumps), *integral.plate)})
    logs = {each: Dummy() for each in formula.atoms(log)}
    parts = (formula, *(each.args[0] for each in logs))
    return may_hide(Tuple(*(part.xreplace(logs) for part in parts)), names)


def levels_off(loss: Basic, names: Sequence[Symbol]) -> bool:
    """Whether a distance such as (θ - d)² stands in a function that may leave it not convex."""
    outer = [*loss.atoms(Function, Min).difference(loss.atoms(Abs, When, Indicator))]
    outer += [power for power in loss.atoms(Pow) if not (power.exp - 1).is_nonnegative]
    folds = (each for node in outer for each in Tuple(*node.args).atoms(Abs, Pow))
    gaps = (fold.args[0] for fold in folds if not fold.is_Pow or fold.exp.is_positive)
    return any(uses(gap, *names) and names_in(gap) - {*names} for gap in gaps)


def without_offset(loss: Basic, names: Sequence[Symbol]) -> Basic:
    """The 1 in a loss such as 1 - exp(-(θ - d)²) is level, and so covers no peak."""
    varying = [term for term in loss.args if uses(term, *names)] if loss.is_Add else []
    return varying[0] if len(varying) == 1 else loss


def of_formula(formula: Expr, env: Environment, axes: Sequence[Axis]) -> Landscape:
    """Every other name needs a value. For a density, pass its log, which doesn't underflow."""
    if not formula.has(Integral):
        return _Formula(formula, env, axes)

    def by_quadrature(*point: Expr) -> tuple[Any, float]:
        values = dict(zip((axis.name for axis in axes), point, strict=True))
        value = _value_at(formula, env.with_values(values), 15)
        return value, _OF_QUADRATURE * float(abs(value))

    return Costly(by_quadrature, (), has_hiding_places(formula, [axis.name for axis in axes]))


def _value_at(formula: Expr, env: Environment, digits: int) -> Any:
    try:
        return env.precise(formula, digits)
    except (NoAnswerError, OverflowError):
        return MP.nan


def as_number(value: Any) -> Expr:
    if isinstance(value, Expr):
        return value
    value = MP.mpf(value)
    is_whole = abs(value) < 2**53 and value == int(value)
    return Integer(int(value)) if is_whole else Float(value, MP.dps)


def scanned(landscape: Landscape, axis: Axis, also: Floats) -> tuple[Floats, Floats]:
    """Points all over the range and those in `also`, in order, and the function's values there."""
    ends = [end for end in (axis.lower, axis.upper) if isfinite(end)]
    origins, marks = [*ends, 0.0], landscape.landmarks(axis)
    if landscape.costly:
        even = np.linspace(ends[0], ends[1], _COARSE_EVEN_POINTS) if ends[1:] else np.empty(0)
        distances = _COARSE[_COARSE < 0.05] * (ends[1] - ends[0]) if ends[1:] else _COARSE
        parts = [even, marks, origins, _about(ends or origins, distances)]
        points = _allowed(parts, axis)
        return points, landscape.rough(points)
    parts = [also, marks, origins, _about(origins, _SCANNED)]
    parts += [_about([mark], _AROUND_A_LANDMARK * max(abs(mark), 1)) for mark in marks]
    parts += [np.linspace(ends[0], ends[1], _EVEN_POINTS)] if ends[1:] else []
    parts += [_about(origins, np.arange(_LISTED_WHOLE, dtype=float))] if axis.whole else []
    points = _allowed(parts, axis)
    probes = np.setdiff1d(_allowed([_about(ends or origins, _PROBED)], axis), points)
    far = [float(landscape.precise(probe).value) for probe in probes]
    points, values = np.append(points, probes), np.append(landscape.rough(points), far)
    order = np.argsort(points)
    return points[order], values[order]


def _about(origins: Sequence[float], distances: Floats) -> Floats:
    return np.add.outer(origins, np.append(distances, -distances)).ravel()


def _allowed(parts: Sequence[Any], axis: Axis) -> Floats:
    points = np.concatenate(parts)
    points = np.unique(np.round(points) if axis.whole else points)
    points = points[axis.allows(points)]
    # Points that differ by rounding alone would make peaks of noise.
    apart = np.append(True, np.diff(points) > 1e-13 * np.abs(points[1:]))
    return points[apart | (points == axis.upper)] if len(points) else points


_SPREADS = (1.0, 3.0, 7.0, 15.0)
"""Of the clouds of trial points, in coordinates that are logarithmic far out."""
_TRIALS = 400
_STARTS_PER_CLOUD = 4
_MOST_NEWTON_STEPS = 12
_SETTLED = 1e-17


def starts(height: Callable[[Floats], Floats], marks: Sequence[Floats]) -> Floats:
    """The best few of each of several clouds of seeded points. `marks` are coordinates."""
    random, best = np.random.default_rng(0), []
    clouds = [random.uniform(-s, s, (_TRIALS * _STARTS_PER_CLOUD, len(marks))) for s in _SPREADS]
    if any(map(len, marks)):
        near = clouds[1].copy()
        for column, places in enumerate(marks):
            near[:, column] = random.choice(places, len(near)) if len(places) else near[:, column]
        clouds.append(near + random.normal(0, 1e-3, near.shape))
    for cloud in clouds:
        heights = np.nan_to_num(height(cloud), nan=-inf, neginf=-inf, posinf=inf)
        for part in np.array_split(np.argsort(cloud[:, 0]), _STARTS_PER_CLOUD):
            top = part[np.argmax(heights[part])]
            best += [cloud[top]] if heights[top] > -inf else []
    return np.array(best)


def marks_in(landscapes: Sequence[Landscape], axes: Sequence[Axis]) -> list[Floats]:
    places = [np.concatenate([each.landmarks(axis) for each in landscapes]) for axis in axes]
    inside = (p[(p > axis.lower) & (p < axis.upper)] for axis, p in zip(axes, places, strict=True))
    return [axis.coordinate(p) for axis, p in zip(axes, inside, strict=True)]


def newton(system: Callable[[Any], tuple[Any, Any]], start: Floats) -> tuple[Any, Any] | None:
    """Where the values that `system` gives vanish, and its matrix of their slopes there."""
    point = MP.matrix(start.tolist())
    for _ in range(_MOST_NEWTON_STEPS):
        values, slopes = system(point)
        if not all(MP.isfinite(entry) for entry in (*values, *slopes)):
            return None
        try:
            step = MP.lu_solve(slopes, values)
        except (ZeroDivisionError, ValueError):
            return None
        point, size = point - step, MP.norm(step, MP.inf)
        if size < _SETTLED:
            return point, slopes
        if size > 1:
            return None
    return None


def coordinates_of(axes: Sequence[Axis], points: Floats) -> Floats:
    """A row for each point."""
    return np.stack([axis.coordinate(x) for axis, x in zip(axes, points.T, strict=True)], axis=1)


def placed(axes: Sequence[Axis], coordinates: Any) -> list[Any]:
    return [axis.at(u, MP) for axis, u in zip(axes, coordinates, strict=True)]


def as_found(axes: Sequence[Axis], coordinates: Any) -> list[Found]:
    return [Found(x, 1e-15 * max(float(abs(x)), 1e-3)) for x in placed(axes, coordinates)]
