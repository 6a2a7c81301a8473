"""Writing an expression as a sum of statistics, each with its coefficient."""

from collections.abc import Callable, Iterable
from itertools import product as pairs_of
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from sympy import Abs, Add, Expr, Mul, Not, S, Symbol, cos, exp, log, sin

from symbayes.algebra.functions import Indicator, Logit, When
from symbayes.algebra.indexed import (
    Mean,
    Total,
    names_in,
    split_factors,
)
from symbayes.algebra.kernel import LogBump
from symbayes.algebra.linear import slope_and_offset

if TYPE_CHECKING:
    from symbayes.engine.collecting.collector import Collector

_SOME_POWER = Symbol("#power")
MOST_MONOMIALS = 200


class Monomial(NamedTuple):
    """coefficient · statistic, where only the statistic depends on the variable."""

    coefficient: Expr
    statistic: Expr


class Expander:
    """A log or a fractional power is opened by a collector, which minds the signs."""

    def __init__(self, variable: Symbol, new_collector: Callable[[], "Collector"]) -> None:
        self.variable, self._new_collector = variable, new_collector

    def _depends(self, expression: Expr) -> bool:
        return self.variable in names_in(expression)

    def monomials(self, node: Expr) -> list[Monomial]:
        """The expression as a sum, with products multiplied out and logs pushed."""
        if not self._depends(node):
            return [Monomial(node, S.One)]
        if node.is_Add:
            return [monomial for term in node.args for monomial in self.monomials(term)]
        if node.is_Mul:
            outside, inside = split_factors(node, self.variable)
            return [Monomial(outside * c, s) for c, s in self._multiplied(Mul.make_args(inside))]
        if node.is_Pow:
            return self._power_monomials(node)
        if isinstance(node, log):
            return self._log_monomials(node.args[0])
        if isinstance(node, Total | Mean) and not self._depends(node.plate.ends):
            return self._summed_monomials(node)
        return self._function_monomials(node)

    def _multiplied(self, factors: Iterable[Expr]) -> list[Monomial]:
        factors = list(factors)
        result = [Monomial(S.One, S.One)]
        for factor in factors:
            merged: dict[Expr, Expr] = {}
            for (a, s), (b, t) in pairs_of(result, self.monomials(factor)):
                statistic = _merged_powers(s, t)
                merged[statistic] = merged.get(statistic, S.Zero) + a * b
            result = [Monomial(c, s) for s, c in merged.items()]
            if len(result) > MOST_MONOMIALS:
                return [Monomial(S.One, Mul(*factors))]
        return result

    def _power_monomials(self, node: Expr) -> list[Monomial]:
        base, exponent = node.args
        # 0^(1 - x) is not 0 · 0^-x.
        if base != 0 and not self._depends(base):
            free = Add(*(term for term in Add.make_args(exponent) if not self._depends(term)))
            return [Monomial(base**free, base ** (exponent - free))]
        if base == self.variable or self._depends(exponent):
            return [Monomial(S.One, node)]
        if exponent.is_Integer and 0 < exponent <= 12:
            return self._multiplied([base] * int(exponent))
        inner = self._inner(base, exponent)
        if inner.squares or not all(isinstance(statistic, log) for statistic in inner.terms):
            return [Monomial(S.One, node)]
        powers = (statistic.args[0] ** power for statistic, power in inner.terms.items())
        return [Monomial(Mul(*inner.weights), Mul(*powers))]

    def _log_monomials(self, argument: Expr) -> list[Monomial]:
        # A symbolic power keeps the signs of the argument's factors from being taken on trust.
        inner = self._inner(argument, _SOME_POWER)
        found = [Monomial(c.xreplace({_SOME_POWER: S.One}), s) for s, c in inner.terms.items()]
        if inner.squares or any(isinstance(statistic, LogBump) for _, statistic in found):
            return [Monomial(S.One, log(argument, evaluate=False))]
        weights = (weight.xreplace({_SOME_POWER: S.One}) for weight in inner.weights)
        return [Monomial(Add(*map(log_of_constant, weights)), S.One), *found]

    def _inner(self, factor: Expr, power: Expr) -> "Collector":
        inner = self._new_collector()
        inner.absorb(factor, power)
        return inner

    def _summed_monomials(self, node: Total | Mean) -> list[Monomial]:
        inner = self._new_collector()
        for coefficient, statistic in self.monomials(node.body):
            inner.store(coefficient, statistic, (node.plate,))
        size = node.plate.size if isinstance(node, Mean) else S.One
        return [Monomial(c / size, s) for s, c in inner.terms.items()]

    def _function_monomials(self, node: Expr) -> list[Monomial]:
        x = self.variable
        if isinstance(node, Logit):
            return self.monomials(log(node.args[0]) - log(1 - node.args[0]))
        if isinstance(node, When):
            condition, then, otherwise = node.args
            return self.monomials(
                Indicator(condition) * then + Indicator(Not(condition)) * otherwise
            )
        if isinstance(node, exp):
            free = Add(*(term for term in Add.make_args(node.exp) if not self._depends(term)))
            return [Monomial(exp(free), exp(node.exp - free))]
        if isinstance(node, cos | sin | Abs) and (line := slope_and_offset(node.args[0], x, x)):
            slope, offset = line
            if isinstance(node, Abs) and slope.is_Number:
                return [Monomial(abs(slope), Abs(x + offset / slope, evaluate=False))]
            if not isinstance(node, Abs) and slope in (1, -1):
                turned = node.func(offset + sp.pi / 2) * slope
                return [Monomial(node.func(offset), cos(x)), Monomial(turned, sin(x))]
        return [Monomial(S.One, node)]


def log_of_constant(constant: Expr) -> Expr:
    base, exponent = constant.as_base_exp()
    if base is S.Exp1:
        return exponent
    return -log(base) if exponent == -1 else log(constant)


def _merged_powers(first: Expr, second: Expr) -> Expr:
    powers: dict[Expr, Expr] = {}
    for factor in (*Mul.make_args(first), *Mul.make_args(second)):
        base, exponent = factor.as_base_exp()
        powers[base] = S.One if isinstance(base, Indicator) else powers.get(base, 0) + exponent
    return Mul(*(base**exponent for base, exponent in powers.items()))
