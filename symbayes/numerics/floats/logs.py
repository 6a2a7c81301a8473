"""Rules that compile a scalar to the log of its size and its sign."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import sympy as sp
from sympy import Add, Expr, Mul, S, cacheit

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra.matrices import Det
from symbayes.algebra.nodes import Factors
from symbayes.numerics import scipy_special as special
from symbayes.numerics import special_logs
from symbayes.numerics.floats import special as logs_of
from symbayes.numerics.floats.functions import FUNCTIONS, in_floats
from symbayes.numerics.floats.loops import Loop, Part
from symbayes.numerics.floats.ratios import ReducedGamma
from symbayes.numerics.floats.scope import Closure, Frame, Scope, Signed, always, applied, chained
from symbayes.numerics.floats.shapes import peaked_sums
from symbayes.numerics.floats.special import any_of, log_add, signed_log, times


def _log_cosh(x: Any) -> Any:
    return np.logaddexp(x, -x) - np.log(2)


def _of_positive(log: Callable[..., Any], *arguments: Any) -> Signed:
    return log(*arguments), None


LOGS: dict[Any, Callable[..., Signed]] = {
    sp.exp: lambda x: (x, None),
    sp.cosh: lambda x: (_log_cosh(x), None),
    sp.sech: lambda x: (-_log_cosh(x), None),
    sp.sinh: lambda x: log_add((x - np.log(2), None), (-x - np.log(2), -1.0)),
    sp.erfc: lambda x: (special.log_ndtr(-np.sqrt(2) * x) + np.log(2), None),
    sp.gamma: logs_of.log_gamma,
    sp.factorial: lambda n: logs_of.log_gamma(n + 1),
    ReducedGamma: logs_of.log_reduced_gamma,
    sp.binomial: logs_of.log_binomial,
    sp.beta: logs_of.log_beta,
    sp.besseli: logs_of.log_bessel_i,
    sp.besselk: lambda order, x: (special_logs.log_bessel_k(order, x) - x, None),
    **{
        kind: partial(_of_positive, found)
        for kind in fn.SPECIAL_FUNCTIONS
        if (found := in_floats(f"log_{kind.code}"))
    },
    fn.MultiGamma: logs_of.log_multigamma,
}

LOG_ONLY = (
    *(sp.factorial, sp.binomial, sp.beta, sp.besseli, sp.besselk),
    *(ReducedGamma, ix.Product, ix.Integral, Det),
    *(kind for kind in fn.SPECIAL_FUNCTIONS if kind not in FUNCTIONS),
)
"""The nodes whose values are found from their logs."""

_SERIES_TERMS = 4096
_STEP = 1 / 32
_NODES: Any = np.arange(-160, 161) * _STEP
_AGREEMENT = 1e-9
_ROUNDING_OF_LOGS = 2e-15


@cacheit
def is_steep(expr: Expr) -> bool:
    """Whether it may overflow or vanish at ordinary values of its names."""
    if expr.is_Pow:
        return not (expr.exp.is_Number and abs(expr.exp) <= 4) or is_steep(expr.base)
    if expr.is_Add or expr.is_Mul or isinstance(expr, sp.Abs | Factors):
        return any(map(is_steep, expr.args))
    if isinstance(expr, fn.When):
        return any(map(is_steep, expr.args[1:]))
    if isinstance(expr, ix.Total | ix.Mean):
        return is_steep(expr.body)
    return expr.func in LOGS or isinstance(expr, LOG_ONLY)


def guards_of(expr: Expr) -> tuple[list[Expr], Expr]:
    """The factors that are 1 or 0 and mask the rest where they are 0, and the rest."""
    guards, rest = [], []
    for factor in Mul.make_args(expr):
        if isinstance(factor, ix.Product) and (inner := guards_of(factor.body))[0]:
            guards.append(ix.Product(Mul(*inner[0]), *factor.plate))
            rest += [ix.Product(inner[1], *factor.plate)] if inner[1] != 1 else []
        elif isinstance(factor.as_base_exp()[0], fn.Indicator):
            guards.append(factor)
        else:
            rest.append(factor)
    return guards, Mul(*rest) if guards else expr


def _either(choice: Any, first: Signed, second: Signed) -> Signed:
    logs = np.where(choice, first[0], second[0])
    if first[1] is None and second[1] is None:
        return logs, None
    return logs, np.where(choice, *(1.0 if s is None else s for s in (first[1], second[1])))


def _multiplied(first: Signed, second: Signed) -> Signed:
    return first[0] + second[0], times(first[1], second[1])


def _raised(base: Signed, exponent: Any) -> Signed:
    logs, signs = base
    result = logs * exponent
    if any_of(result != result):
        result = np.where(((exponent == 0) & (logs == logs)) | (logs == 0), 0.0, result)
    return result, None if signs is None else np.where(logs == -np.inf, 1.0, signs) ** exponent


def _log_sum(part: Part, terms: Signed) -> Signed:
    logs, signs = terms
    top = part.reduce(np.maximum, -np.inf, logs)
    top = np.where(np.isfinite(top), top, 0.0)
    scaled = logs_of.from_log((logs - top[..., None], signs))
    rest, signs = signed_log(part.reduce(np.add, 0.0, scaled))
    return top + rest, signs


def _is_switched(expr: ix.Reduction) -> bool:
    return any(ix.uses(test, expr.args[1]) for test in expr.body.atoms(sp.Rel))


def _if_agreed(fine: Signed, coarse: Signed, switched: bool) -> Signed:
    """If the body is `switched` on and off, a total of zero may have passed over all of it."""
    slack = _AGREEMENT + _ROUNDING_OF_LOGS * np.abs(fine[0])
    agreed = (np.abs(fine[0] - coarse[0]) < slack) | ((fine[0] == coarse[0]) & (not switched))
    return np.where(agreed, fine[0], np.nan), fine[1]


def _may_be_missed(expr: ix.Reduction) -> bool:
    """Whether fixed nodes could agree on a wrong total. High precision then takes over."""
    return bool(peaked_sums(expr.body, expr.args[1:2]))


class LogRules(Scope):
    def log(self, expr: Expr) -> Closure:
        if self.is_constant(expr):
            closure = always(self.job.log_constant(expr))
        elif self.can_fold(expr):
            closure = always(self.folded(lambda scope: scope.log(expr)))
        else:
            closure = self._computed_log(expr)
        if (slot := self.perturbation_slot()) is None:
            return closure

        def moved(frame: Frame) -> Signed:
            if (perturb := frame[0]) is None:
                return closure(frame)
            logs, signs = closure(frame)
            return logs * perturb[slot % len(perturb)], signs

        return moved

    def _computed_log(self, expr: Expr) -> Closure:
        if isinstance(expr, Factors):
            return self.log(expr.multiplied())
        if expr.is_Mul:
            return self._log_product(expr)
        if expr.is_Pow:
            return applied(_raised, [self.log(expr.base), self.value(expr.exp)])
        if expr.is_Add:
            if (chosen := self._with_cases_chosen(expr)) != expr:
                return self.log(chosen)
            steep = self._has_steep_term(expr)
            return self._log_of_steep_terms(expr) if steep else self._log_add(expr)
        if expr.func in LOGS:
            return applied(LOGS[expr.func], [self.value(arg) for arg in expr.args])
        if isinstance(expr, sp.Abs):
            return applied(lambda inside: (inside[0], None), [self.log(expr.args[0])])
        if isinstance(expr, fn.When):
            return applied(_either, [self.condition(expr.args[0]), *map(self.log, expr.args[1:])])
        if isinstance(expr, Det):
            return self.log_determinant(expr.args[0])
        if isinstance(expr, ix.Product):
            return self._log_over_plate(expr)
        if isinstance(expr, ix.Integral):
            return self._log_integral(expr)
        if isinstance(expr, ix.Total) and expr.plate.upper == S.Infinity:
            return self._log_series(expr)
        if isinstance(expr, ix.Total) and is_steep(expr):
            return self._log_total(expr)
        if isinstance(expr, ix.Mean) and is_steep(expr):
            return self.log(ix.Total(*expr.args) / expr.plate.size)
        return applied(signed_log, [self.value(expr)])

    def _with_cases_chosen(self, expr: Add) -> Expr:
        """A sum without the `When`s that constants decide, which may hide a difference of tails."""
        terms = []
        for term in expr.args:
            weight, rest = term.as_coeff_Mul()
            if isinstance(rest, fn.When) and self.is_constant(rest.args[0]):
                term = weight * rest.args[1 if self.job.env.holds(rest.args[0]) else 2]
            terms.append(term)
        return expr if tuple(terms) == expr.args else Add(*terms)

    def _guarded(self, guards: list[Expr], rest: Expr) -> Closure:
        alive = chained(np.logical_and, [self._alive(guard) for guard in guards])
        inside = self.log(rest)
        return lambda frame: _either(alive(frame), inside(frame), (-np.inf, None))

    def _alive(self, guard: Expr) -> Closure:
        if isinstance(guard, fn.Indicator):
            return self.condition(guard.condition)
        if guard.is_Mul:
            return chained(np.logical_and, [self._alive(factor) for factor in guard.args])
        if self.is_constant(guard) or not isinstance(guard, ix.Product):
            return applied(lambda value: value != 0, [self.unperturbed().value(guard)])
        loop = Loop(self, guard.plate)
        every = loop.reduction(
            applied(np.float64, [loop.inner._alive(guard.body)]), np.minimum, 1.0
        )
        return lambda frame: every(frame) != 0

    def _log_product(self, expr: Mul) -> Closure:
        guards, rest = guards_of(expr)
        if guards:
            return self._guarded(guards, rest)
        return chained(_multiplied, [self.log(factor) for factor in self.grouped(expr)])

    def _log_over_plate(self, expr: ix.Product) -> Closure:
        guards, rest = guards_of(expr)
        if guards:
            return self._guarded(guards, rest)
        if not self.depth and expr.body.is_Mul:
            # Each factor by itself has fewer distinct rows.
            factors = [ix.Product(factor, *expr.plate) for factor in expr.body.args]
            return chained(_multiplied, [self.log(factor) for factor in factors])
        loop = Loop(self, expr.plate, expr.body)
        body = loop.inner.log(expr.body)
        if loop.counts is not None:
            body = applied(_raised, [body, always(loop.counts)])

        def one_part(part: Part) -> Signed:
            logs, signs = body(part.frame)
            signs = None if signs is None else part.reduce(np.multiply, 1.0, signs)
            return part.reduce(np.add, 0.0, logs), signs

        return _over_parts(loop, one_part, _multiplied)

    def _log_total(self, expr: ix.Total) -> Closure:
        loop = Loop(self, expr.plate)
        body = loop.inner.log(expr.body)
        return _over_parts(loop, lambda part: _log_sum(part, body(part.frame)), log_add)

    def _log_series(self, expr: ix.Total) -> Closure:
        """A sum without an end, if it has settled within a few thousand terms."""
        index, lower, _ = expr.plate
        if _may_be_missed(expr):
            return always((np.float64(np.nan), None))
        body = ix.substitute(expr.body, {index: lower + index})
        lengths = (_SERIES_TERMS, _SERIES_TERMS // 2)
        totals = [self._log_total(ix.Total(body, index, 0, n)) for n in lengths]
        return applied(partial(_if_agreed, switched=_is_switched(expr)), totals)

    def _log_integral(self, expr: ix.Integral) -> Closure:
        """The double exponential rule, if it agrees with itself on every second node."""
        index, lower, upper = expr.plate
        if _may_be_missed(expr):
            return always((np.float64(np.nan), None))
        body = self.inside(index, None, len(_NODES)).log(expr.body)
        ends, shape = [self.value(lower), self.value(upper)], (1,) * (1 + self.depth) + (-1,)
        whole, switched = Part([], _NODES.reshape(shape), None), _is_switched(expr)

        def run(frame: Frame) -> Signed:
            start, stop = (np.asarray(end(frame))[..., None] for end in ends)
            low, high = np.minimum(start, stop), np.maximum(start, stop)
            nodes, weights = _double_exponential(low, high, whole.index)
            logs, signs = body([*frame, nodes])
            if np.any(stop < start):
                signs = np.where(stop < start, -1, 1) * (1 if signs is None else signs)
            logs = np.where((nodes > low) & (nodes < high), logs + np.log(weights), -np.inf)
            coarse = np.where(np.arange(len(_NODES)) % 2, -np.inf, logs + np.log(2))
            totals = _log_sum(whole, (logs, signs)), _log_sum(whole, (coarse, signs))
            return _if_agreed(*totals, switched)

        return run

    def _has_steep_term(self, expr: Add) -> bool:
        for term in self.grouped(expr):
            if not self.is_constant(term):
                if is_steep(term):
                    return True
            elif 600 < abs(self.job.log_constant(term)[0]) < np.inf:
                return True
        return False

    def _log_of_terms(self, expr: Add) -> Closure:
        return chained(log_add, [self.log(term) for term in self.grouped(expr)])

    def _log_of_steep_terms(self, expr: Add) -> Closure:
        """F(b) - F(a) is taken from the upper tails where they are the smaller."""
        plus, minus = sorted(expr.args, key=lambda term: term.is_Mul)[:2]
        if len(expr.args) > 2 or not isinstance(-minus, fn.PROBABILITIES):
            return self._log_of_terms(expr)
        above = fn.complement(-minus)
        if plus == 1 and not isinstance(above, fn.BetaCdf):
            return self.log(above)
        if plus != 1 and not isinstance(plus, fn.PROBABILITIES):
            return self._log_of_terms(expr)
        tails = above - (0 if plus == 1 else fn.complement(plus))
        from_tails = self._log_of_terms(tails) if tails.is_Add else self.log(tails)
        high = applied(lambda share: share > 0.5, [self.unperturbed().value(-minus)])
        return applied(_either, [high, from_tails, self._log_of_terms(expr)])

    def _log_add(self, expr: Add) -> Closure:
        """The plain sum, except where it overflows or underflows."""
        by_terms = self._log_of_terms(expr)
        if S.One in expr.args:
            plain = applied(_log_one_plus, [self.value(expr - 1)])
        else:
            plain = applied(signed_log, [self.value(expr)])

        def run(frame: Frame) -> Signed:
            result = plain(frame)
            usual = np.abs(result[0]) < 700
            if np.count_nonzero(usual) == np.size(usual):
                return result
            other = by_terms(frame)
            cancelled = (result[0] == -np.inf) & (other[0] > -700)
            return _either(usual | cancelled, result, other)

        return run


def _log_one_plus(values: Any) -> Signed:
    negative = values < -1
    if not any_of(negative):
        return np.log1p(values), None
    return np.log1p(np.where(negative, -2 - values, values)), np.where(negative, -1.0, 1.0)


def _over_parts(
    loop: Loop, one_part: Callable[[Part], Signed], combine: Callable[[Signed, Signed], Signed]
) -> Closure:
    if loop.fixed is not None:
        return lambda frame: one_part(loop.whole(frame))

    def run(frame: Frame) -> Signed:
        parts, failed = loop.parts(frame)
        logs, signs = reduce(combine, map(one_part, parts))
        return logs if failed is None else np.where(failed, np.nan, logs), signs

    return run


def _double_exponential(low: Any, high: Any, steps: Any) -> tuple[Any, Any]:
    """Nodes and weights between two ends, either of which may be infinite."""
    spread, pace = np.pi * np.sinh(steps), np.pi * np.cosh(steps) * _STEP
    share, growth = special.expit(spread), np.exp(spread / 2)
    kinds = [np.isfinite(low) & np.isfinite(high), np.isfinite(low), np.isfinite(high)]
    nodes = [low + (high - low) * share, low + growth, high - growth]
    slopes = [(high - low) * share * special.expit(-spread), growth / 2, growth / 2]
    return (
        np.select(kinds, nodes, np.sinh(spread / 2)),
        np.select(kinds, slopes, np.cosh(spread / 2) / 2) * pace,
    )
