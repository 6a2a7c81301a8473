"""What an integrand's formula shows of where it may jump, bend, blow up or peak.

A feature is a formula that is zero at such a place. Panels must end there, or be looked at there,
since no sampling of values is sure to find it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sympy as sp
from sympy import Basic, Expr, Mul, S, Symbol

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.algebra.breaks import Kind, breaks_of
from symbayes.algebra.indexed import Plate, uses
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.tidy import factored
from symbayes.errors import NoAnswerError
from symbayes.numerics.floats import compile_values
from symbayes.numerics.floats.logs import is_steep
from symbayes.numerics.floats.scope import Floats, float_array
from symbayes.numerics.floats.shapes import WAVES
from symbayes.numerics.quadrature.estimate import FLOAT_DIGITS

if TYPE_CHECKING:
    from symbayes.numerics.environment import Environment

HINT, KINK, POLE = range(3)
"""What may happen at a zero: a peak; a jump or a bend; anything, infinity included."""

_MOST_COMPONENTS = 60
"""Of a mixture, each of which gets a scan and a test of its tails."""
_NEVER_ZERO = (
    *(sp.exp, sp.cosh, sp.gamma, sp.factorial, sp.binomial, sp.beta, sp.besselk),
    *fn.with_values(fn.Values.POSITIVE, fn.Values.OPEN_UNIT, fn.Values.POSITIVE_UNIT),
)
_LOG_2 = 0.7
"""Roughly: it turns a count of bits into a natural log."""
_MOST_BITS = 10**9
"""A constant's exponent may itself be too large for a float."""


class Feature(NamedTuple):
    """Something happens where `zero` vanishes, for each value of the plates' indices."""

    zero: Expr
    plates: tuple[Plate, ...]
    kind: int


def affine(expr: Expr, variable: Symbol) -> tuple[Expr, Expr] | None:
    """The slope and the intercept, if the expression is a straight line in the variable."""
    return slope_and_offset(expr, variable, variable)


def is_bounded(expr: Expr, variables: Sequence[Symbol]) -> bool:
    """True only if its form shows that it is bounded."""
    if not uses(expr, *variables):
        return not expr.has(S.Infinity, S.NegativeInfinity, S.NaN)
    if isinstance(expr, (fn.Indicator, sp.sin, sp.cos, sp.atan, sp.tanh, *fn.PROBABILITIES)):
        return True
    if expr.is_Pow:
        return bool(expr.exp.is_positive and expr.exp.is_Number) and is_bounded(
            expr.base, variables
        )
    parts = expr.args[1:] if isinstance(expr, fn.When) else expr.args
    combines = expr.is_Add or expr.is_Mul or isinstance(expr, fn.When | sp.Abs)
    return combines and all(is_bounded(part, variables) for part in parts)


@dataclass(frozen=True)
class FeatureFinder:
    variables: tuple[Symbol, ...]
    env: Environment
    positive: tuple[Symbol, ...] = ()

    def features(self, *expressions: Basic) -> list[Feature]:
        """Inner ones first, and each zero once."""
        kinds: dict[tuple[Expr, tuple[Plate, ...]], int] = {}
        for expr in expressions:
            for zero, plates, kind in self._visit(expr, ()):
                used = plates if uses(zero, *(plate.index for plate in plates)) else ()
                kinds[zero, used] = max(kind, kinds.get((zero, used), HINT))
        return [Feature(*key, kind) for key, kind in kinds.items()]

    def _varies(self, expr: Basic) -> bool:
        return uses(expr, *self.variables)

    def _visit(self, node: Basic, plates: tuple[Plate, ...]) -> Iterator[Feature]:
        if not self._varies(node) or isinstance(node, ix.Element):
            return
        if isinstance(node, ix.Reduction):
            if not isinstance(node, ix.Integral) and not self._varies(node.plate.ends):
                yield from self._visit(node.body, (*plates, node.plate))
            return
        for arg in node.args:
            yield from self._visit(arg, plates)
        if node.is_Add and node.is_commutative and affine(node, self.variables[0]):
            yield Feature(node, plates, HINT)
        for each in breaks_of(node):
            kind = POLE if each.kind in (Kind.BRANCH, Kind.POLE) else KINK
            yield from self._zeros(each.gap, plates, kind)

    def _zeros(self, expr: Expr, plates: tuple[Plate, ...], kind: int) -> Iterator[Feature]:
        if not self._varies(expr) or isinstance(expr, _NEVER_ZERO) or expr in self.positive:
            return
        if expr.is_Mul or expr.is_Pow or isinstance(expr, sp.Abs):
            for part in expr.args if expr.is_Mul else expr.args[:1]:
                yield from self._zeros(part, plates, kind)
        elif isinstance(expr, ix.Product) and not self._varies(expr.plate.ends):
            yield from self._zeros(expr.body, (*plates, expr.plate), kind)
        elif expr.is_Add and all(map(self._is_nonnegative, expr.args)):
            # Such a sum vanishes only where every term does.
            if all(self._varies(term) or not self._is_positive(term) for term in expr.args):
                zeros = [[*self._zeros(term, plates, kind)] for term in expr.args]
                yield from next(z for z, t in zip(zeros, expr.args, strict=True) if self._varies(t))
                if kind == POLE and self.variables[1:] and any(zeros) and not plates:
                    yield Feature(expr, plates, kind)
        elif expr.is_commutative and (1 - expr).func not in fn.PROBABILITIES:
            yield Feature(expr, plates, kind)

    def _is_positive(self, constant: Expr) -> bool:
        return not self.env.knows(constant) or self.env.precise(constant, FLOAT_DIGITS) > 0

    def _is_nonnegative(self, expr: Expr) -> bool:
        if expr in self.positive or isinstance(
            expr, (sp.exp, sp.Abs, fn.Indicator, *fn.PROBABILITIES)
        ):
            return True
        if expr.is_Pow and expr.exp.is_even:
            return True
        if not self._varies(expr) and self.env.knows(expr):
            return bool(self.env.precise(expr, FLOAT_DIGITS) >= 0)
        if expr.is_Pow or isinstance(expr, ix.Total | ix.Product | ix.Mean):
            return self._is_nonnegative(expr.args[0])
        return (expr.is_Mul or expr.is_Add) and all(map(self._is_nonnegative, expr.args))


def roots_of_lines(
    expr: Expr, variable: Symbol, env: Environment, others: Mapping[Symbol, Expr], most: int
) -> Floats:
    """An even choice of the places of those features that are linear, at the others' values."""
    found = [np.empty(0)]
    for zero, plates, _ in FeatureFinder((variable,), env).features(expr):
        if (line := affine(zero, variable)) and line[0] != 0:
            root = -line[1] / line[0]
            root = (factored(root) if 0 in others.values() else root).xreplace(others)
            with suppress(NoAnswerError):
                if not root.has(S.ComplexInfinity, S.NaN):
                    found.append(compile_values(root, env, [], plates)().ravel())
    places = np.unique(np.concatenate(found))
    places = places[np.isfinite(places)]
    return places[:: 1 + len(places) // most]


def mixture_terms(expr: Expr) -> list[Expr]:
    """The products that add up to a mixture. Each may have a peak that the others hide."""
    factors = Mul.make_args(expr)
    for factor in factors:
        if factor.is_Add and is_steep(factor) and len(factor.args) <= _MOST_COMPONENTS:
            rest = Mul(*(other for other in factors if other is not factor))
            return [term * rest for term in factor.args]
    return []


def continues_smoothly(expr: Basic, env: Environment, *variables: Symbol) -> bool:
    """Whether a formula for whole numbers has a smooth meaning between them."""
    if not uses(expr, *variables):
        return True
    if isinstance(expr, (ix.Element, sp.KroneckerDelta, *WAVES)):
        return False
    if expr.is_Pow and _is_negative(expr.base, env, variables):
        return False
    positions = expr.args[1:] if isinstance(expr, ix.Reduction | mx.Entry) else ()
    if any(uses(position, *variables) for position in positions):
        return False
    return all(continues_smoothly(arg, env, *variables) for arg in expr.args)


def _is_negative(base: Expr, env: Environment, variables: Sequence[Symbol]) -> bool:
    is_constant = base.is_commutative and not uses(base, *variables) and env.knows(base)
    return bool(env.holds(sp.Lt(base, 0, evaluate=False)) if is_constant else base.is_negative)


def magnitude_of(expr: Basic, variables: Sequence[Symbol], env: Environment) -> float:
    """The largest |log| of a constant in the formula, or of an entry of its data."""
    if expr.is_Rational:
        return abs(expr.p.bit_length() - expr.q.bit_length()) * _LOG_2
    if expr.is_Symbol and isinstance(data := env.values.get(expr), tuple | np.ndarray):
        sizes = np.abs(np.log(np.abs(float_array(data))))
        return float(sizes.max(where=np.isfinite(sizes), initial=0))
    scalar = isinstance(expr, Expr) and expr.is_commutative and not (expr.is_Add or expr.is_Mul)
    if scalar and not uses(expr, *variables) and env.knows(expr):
        if isinstance(
            value := env.precise(expr, FLOAT_DIGITS), list
        ):  # A row of the data, as in y[i].
            return magnitude_of(expr.args[0], variables, env)
        size = abs(value)
        return min(abs(size.context.mag(size)), _MOST_BITS) * _LOG_2 if 0 < size < np.inf else 0.0
    return max((magnitude_of(part, variables, env) for part in expr.args), default=0.0)
