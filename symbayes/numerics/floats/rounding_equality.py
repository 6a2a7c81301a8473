"""Telling where two formulas are equal but for rounding, as 3 × 0.1 and 0.3 are.

Each value is traced with a bound on its rounding error, and with a mark that stands for what floats
can't show of it: a continuous input, or digits that were lost. Two values within their errors of
each other are equal if they bear the same mark, as max(s, t) and t may. If not, it is in doubt.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy import Basic, Expr

from symbayes.algebra import indexed as ix
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.nodes import Factors
from symbayes.numerics.floats.functions import FUNCTIONS, STEPPED
from symbayes.numerics.floats.loops import Loop, Part
from symbayes.numerics.floats.scope import Closure, Scope, always, applied, chained
from symbayes.numerics.floats.shapes import LEVELLING
from symbayes.numerics.floats.special import from_log

_UNIT = 2.0**-52
_ABSORBED = 2.0**-44
"""A term this small beside another is as good as lost in their sum."""
_UNITS_IF_UNTRACED = 32
_CHOICES = (sp.Max, sp.Min, ix.Largest, ix.Smallest, When, Indicator, *STEPPED)


class Traced(NamedTuple):
    value: Any
    error: Any
    mark: Any


def _rounding(value: Any) -> Any:
    return np.where(value == np.rint(value), 0.0, _UNIT * np.abs(value))


def _mark_of(value: Any) -> Any:
    return np.frexp(value)[0]


def _given(value: Any, continuous: bool = False) -> Traced:
    return Traced(value, _rounding(value), _mark_of(value) if continuous else 0.0)


def _untraced(logs: tuple[Any, Any], continuous: bool) -> Traced:
    value, size = from_log(logs), np.where(np.isfinite(logs[0]), logs[0], 0.0)
    error = _UNITS_IF_UNTRACED * _UNIT * (1 + np.abs(size)) * np.abs(value)
    return Traced(value, error, _mark_of(size) * (continuous | (np.abs(size) > 700)))


def _sum(first: Traced, second: Traced) -> Traced:
    value, mark = first.value + second.value, first.mark + second.mark
    for term in (first, second):
        size = np.abs(term.value)
        exact = (size == np.rint(size)) & (np.abs(value) < 2**53)
        lost = (term.error < size) & (size < _ABSORBED * np.abs(value)) & ~exact
        mark = mark + np.where(lost, _mark_of(term.value), 0.0)
    return Traced(value, first.error + second.error + _rounding(value), mark)


def _product(first: Traced, second: Traced) -> Traced:
    (a, a_error, a_mark), (b, b_error, b_mark) = first, second
    value = a * b
    error = np.abs(a) * b_error + np.abs(b) * a_error + _rounding(value)
    mark = np.copysign(1, a) * b_mark + np.copysign(1, b) * a_mark
    mark = mark + np.where((value == 0) | np.isinf(value), _mark_of(a) * _mark_of(b), 0.0)
    nothing = ((a == 0) & (a_error == 0) & (a_mark == 0)) | (
        (b == 0) & (b_error == 0) & (b_mark == 0)
    )
    return _either(nothing, Traced(0.0, 0.0, 0.0), Traced(value, error, mark))


def _image(function: Callable[..., Any], *parts: Traced) -> Traced:
    values = [part.value for part in parts]
    value = function(*values)
    error = 2 * _rounding(value)
    # Where it has levelled off, as expit has at 40, the value no longer tells its argument.
    nudged = function(*(1.001 * each for each in values))
    level = (nudged == value) | (np.abs(nudged - value) < _ABSORBED * np.abs(value))
    for place, part in enumerate(parts):
        moved = function(*values[:place], part.value + part.error, *values[place + 1 :])
        error = error + np.fmax(np.abs(moved - value), 0)
        level = level & (part.value != 0)
    marks = (np.where(level | (p.mark != 0), p.mark + _mark_of(p.value) / 3, 0.0) for p in parts)
    return Traced(value, error, sum(marks))


def _size(inside: Traced) -> Traced:
    return Traced(np.abs(inside.value), inside.error, np.copysign(1, inside.value) * inside.mark)


def _either(choice: Any, first: Traced, second: Traced) -> Traced:
    return Traced(*(np.where(choice, a, b) for a, b in zip(first, second, strict=True)))


def _over(part: Part, terms: Traced, kind: type) -> Traced:
    if kind is ix.Total:
        parts = (terms.value, terms.error + 4 * _rounding(terms.value), terms.mark)
        return Traced(*(part.reduce(np.add, 0.0, each) for each in parts))
    side = 1 if kind is ix.Largest else -1
    value = side * part.reduce(np.maximum, -np.inf, side * terms.value)
    chosen = (np.where(terms.value == value[..., None], each, -np.inf) for each in terms[1:])
    return Traced(value, *(part.reduce(np.maximum, -np.inf, each) for each in chosen))


def tie(first: Traced, second: Traced) -> tuple[Any, Any]:
    """Where the two are equal, and where floats can't tell."""
    gap = np.abs(first.value - second.value)
    near = ((gap <= first.error + second.error) & (gap < np.inf)) | (first.value == second.value)
    alike = np.abs(first.mark - second.mark) < 1e-10
    return near & alike, near & ~alike


def tie_with_whole(traced: Traced) -> tuple[Any, Any]:
    return tie(traced, Traced(np.rint(traced.value), 0.0, 0.0))


class TieRules(Scope):
    def may_tie(self, *sides: Expr) -> bool:
        """Whether they need tracing. A smooth function of continuous inputs ties almost nowhere."""
        if self.job.doubting or any(map(self.levels_off, sides)):
            return True
        if all(s.is_Symbol or isinstance(s, ix.Element) or self.is_constant(s) for s in sides):
            return False
        names = frozenset().union(*map(ix.names_in, sides)) & set(self.job.inputs)
        return not (names and names <= set(self.job.rounded)) or any(map(self._chooses, sides))

    def levels_off(self, node: Basic) -> bool:
        """Whether it may be flat to floats over a whole range."""
        if self.is_constant(node):
            return False
        return isinstance(node, (*LEVELLING, sp.exp)) or any(map(self.levels_off, node.args))

    def _chooses(self, node: Basic) -> bool:
        if self.is_constant(node):
            return False
        return isinstance(node, _CHOICES) or any(map(self._chooses, node.args))

    def traced(self, expr: Expr) -> Closure:
        if self.is_constant(expr):
            value = self.job.constant(expr)
            beyond = (value == 0 or np.isinf(value)) and not expr.is_infinite
            return always(
                _untraced(self.job.log_constant(expr), False) if beyond else _given(value)
            )
        if self.can_fold(expr):
            return always(self.folded(lambda scope: scope.traced(expr)))
        continuous = ix.uses(expr, *self.job.rounded)
        if expr.is_Symbol or isinstance(expr, ix.Element):
            return applied(partial(_given, continuous=continuous), [self.value(expr)])
        if isinstance(expr, (Indicator, *STEPPED)) and not isinstance(expr, sp.frac | sp.Mod):
            return applied(_given, [self.value(expr)])
        return self._by_parts(expr) or applied(
            partial(_untraced, continuous=continuous), [self.log(expr)]
        )

    def _by_parts(self, expr: Expr) -> Closure | None:
        if expr.is_Add or expr.is_Mul:
            parts = [*map(self.traced, self.grouped(expr))]
            return chained(_sum if expr.is_Add else _product, parts)
        if isinstance(expr, Factors):
            return self.traced(expr.multiplied())
        if isinstance(expr, sp.frac | sp.Mod):
            whole, step = (*expr.args, sp.S.One)[:2]
            return self.traced(whole - step * sp.floor(whole / step, evaluate=False))
        if isinstance(expr, When):
            cases = map(self.traced, expr.args[1:])
            return applied(_either, [self.condition(expr.args[0]), *cases])
        if isinstance(expr, sp.Max | sp.Min):
            beats = np.greater if isinstance(expr, sp.Max) else np.less
            parts = [*map(self.traced, expr.args)]
            return chained(lambda a, b: _either(beats(a.value, b.value), a, b), parts)
        if isinstance(expr, ix.Mean):
            return self.traced(ix.Total(*expr.args) / expr.plate.size)
        if isinstance(expr, ix.Total | ix.Largest | ix.Smallest):
            return self._over_plate(expr)
        if isinstance(expr, sp.Abs):
            return applied(_size, [self.traced(expr.args[0])])
        function = {sp.Pow: np.power, sp.log: np.log}.get(expr.func) or FUNCTIONS.get(expr.func)
        return function and applied(partial(_image, function), [*map(self.traced, expr.args)])

    def _over_plate(self, expr: ix.Reduction) -> Closure | None:
        if expr.plate.size.has(sp.oo) or (loop := Loop(self, expr.plate)).fixed is None:
            return None
        body = loop.inner.traced(expr.body)
        return applied(lambda part: _over(part, body(part.frame), type(expr)), [loop.whole])
