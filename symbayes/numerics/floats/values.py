"""Rules that compile scalars and conditions to their values."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from scipy import special
from sympy import Basic, Expr, Mul

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra.matrices import Entry, Trace
from symbayes.algebra.nodes import Factors
from symbayes.errors import NoAnswerError
from symbayes.numerics.floats.logs import LOG_ONLY, guards_of, is_steep
from symbayes.numerics.floats.loops import Loop
from symbayes.numerics.floats.scope import Closure, Frame, Scope, always, applied, chained
from symbayes.numerics.floats.special import from_log


def _polygamma(order: Any, x: Any) -> Any:
    return special.digamma(x) if np.all(order == 0) else special.polygamma(order, x)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    sp.exp: np.exp,
    sp.Abs: np.abs,
    sp.sign: np.sign,
    sp.floor: np.floor,
    sp.ceiling: np.ceil,
    sp.frac: lambda x: x - np.floor(x),
    sp.Mod: np.mod,
    sp.Max: lambda *parts: reduce(np.maximum, parts),
    sp.Min: lambda *parts: reduce(np.minimum, parts),
    sp.re: np.positive,
    sp.im: lambda x: 0 * x,
    sp.conjugate: np.positive,
    sp.sin: np.sin,
    sp.cos: np.cos,
    sp.tan: np.tan,
    sp.cot: lambda x: 1 / np.tan(x),
    sp.sec: lambda x: 1 / np.cos(x),
    sp.csc: lambda x: 1 / np.sin(x),
    sp.asin: np.arcsin,
    sp.acos: np.arccos,
    sp.atan: np.arctan,
    sp.acot: lambda x: np.arctan(1 / x),
    sp.atan2: np.arctan2,
    sp.sinh: np.sinh,
    sp.cosh: np.cosh,
    sp.tanh: np.tanh,
    sp.coth: lambda x: 1 / np.tanh(x),
    sp.sech: lambda x: 1 / np.cosh(x),
    sp.csch: lambda x: 1 / np.sinh(x),
    sp.asinh: np.arcsinh,
    sp.acosh: np.arccosh,
    sp.atanh: np.arctanh,
    sp.erf: special.erf,
    sp.erfc: special.erfc,
    sp.erfinv: special.erfinv,
    sp.gamma: special.gamma,
    sp.loggamma: special.gammaln,
    sp.digamma: special.digamma,
    sp.trigamma: lambda x: special.polygamma(1, x),
    sp.polygamma: _polygamma,
    sp.zeta: special.zeta,
    sp.harmonic: lambda n: special.digamma(n + 1) + np.euler_gamma,
    sp.besselj: special.jv,
    sp.lowergamma: lambda a, x: special.gammainc(a, x) * special.gamma(a),
    sp.uppergamma: lambda a, x: special.gammaincc(a, x) * special.gamma(a),
    sp.KroneckerDelta: lambda a, b: np.equal(a, b) * 1.0,
    sp.Heaviside: np.heaviside,
    fn.Expit: special.expit,
    fn.Logit: special.logit,
    fn.Phi: special.ndtr,
    fn.PhiInverse: special.ndtri,
    fn.BetaCdf: special.betainc,
    fn.BetaQuantile: special.betaincinv,
    fn.GammaQuantile: special.gammaincinv,
    fn.StudentCdf: special.stdtr,
    fn.StudentQuantile: special.stdtrit,
}

_STEPPED = (sp.floor, sp.ceiling, sp.frac, sp.Mod, sp.sign, sp.KroneckerDelta, sp.Heaviside)

_CONDITIONS: dict[Any, Callable[..., Any]] = {
    sp.Lt: np.less,
    sp.Le: np.less_equal,
    sp.Gt: np.greater,
    sp.Ge: np.greater_equal,
    sp.Eq: np.equal,
    sp.Ne: np.not_equal,
    sp.And: lambda *parts: reduce(np.logical_and, parts),
    sp.Or: lambda *parts: reduce(np.logical_or, parts),
    sp.Xor: lambda *parts: reduce(np.logical_xor, parts),
    sp.Not: np.logical_not,
    sp.Implies: lambda first, second: np.logical_or(np.logical_not(first), second),
}

_EXTREMES = {ix.Largest: (np.maximum, -np.inf), ix.Smallest: (np.minimum, np.inf)}


class ValueRules(Scope):
    def value(self, expr: Expr) -> Closure:
        if self.is_constant(expr):
            known = self.job.constant(expr)
        elif expr.is_Symbol:
            return self.name(expr)
        elif self.can_fold(expr):
            known = self.folded(lambda scope: scope.value(expr))
        else:
            return self._shaken(self._computed(expr))
        if self.job.shaky and not np.all((known == np.rint(known)) & (np.abs(known) < 2**53)):
            return self._shaken(always(known))
        return always(known)

    def _shaken(self, closure: Closure) -> Closure:
        if (slot := self.shake_slot()) is None:
            return closure

        def moved(frame: Frame) -> Any:
            shake = frame[0]
            return closure(frame) if shake is None else closure(frame) * shake[slot % len(shake)]

        return moved

    def _computed(self, expr: Expr) -> Closure:
        if expr.is_Add:
            return chained(np.add, [self.value(part) for part in self.grouped(expr)])
        if expr.is_Mul:
            return self._product(expr)
        if expr.is_Pow:
            return self._power(expr)
        if isinstance(expr, ix.Element):
            return self.gather(expr.base, expr.indices)
        if isinstance(expr, sp.log):
            return self._logarithm(expr.args[0])
        if isinstance(expr, fn.Indicator):
            return self.indicator(expr.condition)
        if isinstance(expr, fn.When):
            cases = [self.condition(expr.args[0]), *map(self.value, expr.args[1:])]
            return applied(np.where, cases)
        if isinstance(expr, Factors):
            return self.value(expr.multiplied())
        if isinstance(expr, Trace | Entry):
            return self.matrix_scalar(expr)
        if isinstance(expr, LOG_ONLY) or (isinstance(expr, ix.Total) and expr.args[3] == sp.oo):
            return self._through_log(expr)
        if isinstance(expr, ix.Reduction):
            return self._reduction(expr)
        if expr.func not in FUNCTIONS:
            raise NoAnswerError(f"{expr.func.__name__} can't be computed in floating point.")
        scope = self.unshaken() if isinstance(expr, _STEPPED) else self
        return applied(FUNCTIONS[expr.func], [scope.value(arg) for arg in expr.args])

    def _through_log(self, expr: Expr) -> Closure:
        return applied(from_log, [self.log(expr)])

    def _product(self, expr: Mul) -> Closure:
        guards, rest = guards_of(expr)
        if guards:
            alive = chained(np.multiply, [self.value(guard) for guard in guards])
            inside = self.value(rest)
            return lambda frame: np.where(alive(frame), inside(frame), 0.0)
        factors = self.grouped(expr)
        steep = [factor for factor in factors if not self.is_constant(factor) and is_steep(factor)]
        if self.is_constant(factors[0]):
            size = self.job.log_constant(factors[0])[0]
            if size == -np.inf:
                return always(np.float64(0))
            if abs(size) > 200 and size < np.inf:
                return self._through_log(expr)
        if len(steep) > 1:
            return self._through_log(expr)
        return chained(np.multiply, [self.value(factor) for factor in factors])

    def _power(self, expr: Expr) -> Closure:
        if is_steep(expr.base):
            return self._through_log(expr)
        base = self.value(expr.base)
        quick = {2: np.square, -1: np.reciprocal, sp.S.Half: np.sqrt}.get(expr.exp)
        if quick is not None:
            return applied(quick, [base])
        return applied(np.power, [base, self.value(expr.exp)])

    def _logarithm(self, argument: Expr) -> Closure:
        inside = self.log(argument)

        def run(frame: Frame) -> Any:
            logs, signs = inside(frame)
            return (
                logs if signs is None else np.where((signs > 0) | (logs == -np.inf), logs, np.nan)
            )

        return run

    def _reduction(self, expr: ix.Reduction) -> Closure:
        if isinstance(expr, ix.Mean):
            return self.value(ix.Total(*expr.args) / expr.plate.size)
        loop = Loop(self, expr.plate, expr.body)
        operation, identity = _EXTREMES.get(type(expr), (np.add, 0.0))
        body = loop.inner.value(expr.body)
        if loop.counts is not None and operation is np.add:
            body = applied(np.multiply, [body, always(loop.counts)])
        return loop.reduction(body, operation, identity)

    def indicator(self, condition: Basic) -> Closure:
        holds = self.condition(condition)
        return lambda frame: holds(frame) * np.float64(1)

    def condition(self, condition: Basic) -> Closure:
        if self.is_constant(condition):
            return always(np.bool_(self.job.env.holds(condition)))
        if self.can_fold(condition):
            return always(self.folded(lambda scope: scope.condition(condition)))
        if condition.func not in _CONDITIONS:
            raise NoAnswerError(f"The condition {condition} can't be computed in floating point.")
        scope = self if ix.uses(condition, *self.job.rounded) else self.unshaken()
        compile_part = scope.value if condition.is_Relational else self.condition
        return applied(_CONDITIONS[condition.func], [*map(compile_part, condition.args)])
