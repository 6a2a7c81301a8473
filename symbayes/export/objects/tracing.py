"""The formula that a caller's Python function computes, where calling it can show that.

No number of values rules out a dip between them, but a formula can be bounded. So the function is
called with a stand-in that records arithmetic and NumPy's elementary functions. At a comparison it
is called again, to follow the other branch.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from scipy import special
from sympy import Basic, Expr

from symbayes.algebra.functions import Expit, Phi, When
from symbayes.families.base import VALUE

_MOST_COMPARISONS, _MOST_NODES = 64, 200
"""Over all the branches, and in one value. A function with a loop may have no end of either."""
_LARGEST_MULTIPLIED_OUT = 100
"""SymPy works out 2ⁿ in (2 x)ⁿ, however large n is."""


def _power(base: Expr, exponent: Expr) -> Expr:
    is_huge = exponent.is_Number and abs(exponent) > _LARGEST_MULTIPLIED_OUT
    return sp.Pow(base, exponent, evaluate=not is_huge)


_COMPARISONS: dict[np.ufunc, Any] = {
    np.less: sp.Lt, np.less_equal: sp.Le, np.greater: sp.Gt, np.greater_equal: sp.Ge,
    np.equal: sp.Eq, np.not_equal: sp.Ne,
}  # fmt: skip
_FUNCTIONS: dict[np.ufunc, Callable[..., Expr]] = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul,
    np.divide: operator.truediv, np.negative: operator.neg, np.positive: operator.pos,
    np.power: _power, np.square: lambda x: x**2, np.sqrt: sp.sqrt,
    np.absolute: lambda x: sp.Abs(x, evaluate=False),
    np.maximum: lambda x, y: sp.Max(x, y, evaluate=False),
    np.minimum: lambda x, y: sp.Min(x, y, evaluate=False),
    np.exp: sp.exp, np.expm1: lambda x: sp.exp(x) - 1,
    np.log: sp.log, np.log1p: lambda x: sp.log(1 + x),
    np.sin: sp.sin, np.cos: sp.cos, np.tanh: sp.tanh, np.arctan: sp.atan,
    special.expit: Expit, special.ndtr: Phi,
}  # fmt: skip


def exactly(number: Any) -> Expr:
    """A float as its shortest decimal."""
    value = float(number)
    return sp.Rational(repr(value)) if np.isfinite(value) else sp.S(value)


class _Branch:
    """One call. The first comparisons come out as `choices` says, and the later ones as true."""

    def __init__(self, choices: tuple[bool, ...]) -> None:
        self.choices = choices
        self.tests: list[Basic] = []

    def decide(self, test: Basic) -> np.bool_:
        if (turn := len(self.tests)) >= _MOST_COMPARISONS:
            raise OverflowError
        self.tests.append(test)
        return np.bool_(turn >= len(self.choices) or self.choices[turn])


class _StandIn(np.lib.mixins.NDArrayOperatorsMixin):
    """It can't be made a float, so any function that needs one raises `TypeError`."""

    def __init__(self, formula: Expr, branch: _Branch, nodes: int = 1) -> None:
        self.formula, self.branch, self.nodes = formula, branch, nodes

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        # `x += 1` names x as the output, and takes what is returned.
        is_in_place = options.pop("out", operands[:1])[0] is operands[0]
        nodes = 1 + sum(getattr(operand, "nodes", 1) for operand in operands)
        if method != "__call__" or options or not is_in_place or nodes > _MOST_NODES:
            return NotImplemented
        formulas = [*map(_formula, operands)]
        if ufunc in _COMPARISONS:
            return self.branch.decide(_COMPARISONS[ufunc](*formulas, evaluate=False))
        if ufunc not in _FUNCTIONS:
            return NotImplemented
        return _StandIn(_FUNCTIONS[ufunc](*formulas), self.branch, nodes)


def _formula(value: Any) -> Expr:
    value = np.asarray(value, dtype=object).item()
    return value.formula if isinstance(value, _StandIn) else exactly(value)


def values_of(function: Callable[[Any], Any], points: Any) -> Any:
    """One at a time, since it may not be written for arrays."""

    def at(x: Any) -> float:
        try:
            return float(np.asarray(function(x), dtype=float).item())
        except (ArithmeticError, ValueError):  # Where NumPy gives NaN or infinity, `math` raises.
            return np.nan

    return np.array([*map(at, np.asarray(points, dtype=float))])


def formula_of(function: Callable[[Any], Any]) -> Expr | None:
    """Its formula in `VALUE`, or None. It may do something else for a float, so compare the two."""
    calls = iter(range(_MOST_COMPARISONS))

    def after(choices: tuple[bool, ...]) -> Expr:
        next(calls)
        branch = _Branch(choices)
        found = _formula(function(_StandIn(VALUE, branch)))
        for turn in reversed(range(len(choices), len(branch.tests))):
            other = after((*choices, *[True] * (turn - len(choices)), False))
            found = When(branch.tests[turn], found, other)
        return found

    try:
        return after(())
    except Exception:  # Whatever it raises, it wasn't written for the stand-in.
        return None
