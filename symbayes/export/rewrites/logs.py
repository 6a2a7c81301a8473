"""A formula as a factor of ordinary size and a sum of logs, so that nothing in it overflows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache

import sympy as sp
from sympy import Add, And, Basic, Expr, Mul, Rational, S, Symbol
from sympy.core.symbol import Str

from symbayes.algebra import functions as fn
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import CDFS, Indicator, When
from symbayes.algebra.indexed import Largest, Product, Total, uses
from symbayes.algebra.matrices import Det, is_matrix
from symbayes.algebra.nodes import Factors
from symbayes.algebra.quick import times
from symbayes.export.calls import LOST, Logarithm, call, gamma_arguments, is_call
from symbayes.export.rewrites.differences import rest_of_share
from symbayes.export.rewrites.logsums import (
    LogSum,
    Regrouping,
    combined,
    log_gammas,
    log_of,
)
from symbayes.export.rewrites.tails import opposite, summed_tail
from symbayes.export.rewrites.underflow import (
    LEAST_POINT,
    End,
    ends_of,
    one_less,
    power_near_zero,
    without_one_less,
)

Scaled = tuple[Expr, LogSum]
"""A factor of ordinary size and either sign, and the log of a positive one of any size."""

_LARGEST_PLAIN_POWER = 20
"""Up to this power, a base within 1e±15 stays a float."""
LEAST_LEVEL = Rational(1, 10**250)
"""Below this a quantile is found from the level's log."""
HIGH_LEVEL = Rational(9999, 10**4)
"""Above this a fixed level is taken from the upper tail, since its float lacks digits."""
_GAMMAS = (sp.gamma, sp.factorial, sp.binomial, sp.beta)
_LOGGED = {
    sp.besseli: "log_bessel_i",
    sp.besselk: "log_bessel_k",
    **{kind: f"log_{kind.code}" for kind in fn.SPECIAL_FUNCTIONS if kind.has_log},
}
_LOGGED_CDFS = [op for kind, op in _LOGGED.items() if kind in CDFS]


class LogRules(ABC):
    """`large` names grow with the data. The facts tell which bases are never 0."""

    def __init__(self, large: frozenset[Symbol], facts: Facts) -> None:
        self.large, self.facts = large, facts
        self.value = cache(self._value)
        self._scaled = cache(self._split)

    @abstractmethod
    def _value(self, node: Basic) -> Basic:
        """The formula rewritten as a value, which is how each operand of a log is needed."""

    @abstractmethod
    def _sum(self, node: Expr) -> Expr: ...

    def log(self, node: Expr) -> Expr:
        test, node = unmasked(node.multiplied() if isinstance(node, Factors) else node)
        node = summed_tail(node) if is_call(node, "tail") else node
        if isinstance(node, When):
            inside = When(self.value(node.args[0]), *map(self.log, node.args[1:]))
        elif node in (S.Zero, S.Infinity, S.NaN, LOST):
            inside = S.NegativeInfinity if node == 0 else node
        else:
            inside = self._regrouped(self._logs(node))
        return When(self.value(test), inside, S.NegativeInfinity)

    def factor_and_log(self, node: Expr) -> tuple[Expr, Expr]:
        """The node as factor · exp(log). Where an indicator is 0, the log is minus infinity."""
        return self._summand(node, {})

    def _logs(self, node: Expr) -> LogSum:
        """The log of something positive. Factors of unknown sign stay together."""
        sums, signed = list[LogSum](), S.One
        for factor in Mul.make_args(node):
            base, power = (factor.base, factor.exp) if factor.is_Pow else (factor, S.One)
            if base.is_Add and (mirrored := without_one_less(base)) != base:
                sums.append(self._logs(mirrored**power))
            elif (
                base.is_Add and S.One in base.args and (rest := rest_of_share(1 - base)) is not None
            ):
                sums.append(combined([self._logs(rest)], power))
            elif isinstance(base, fn.BetaQuantile | fn.GammaQuantile):
                tiny = sp.Lt(base, LEAST_POINT, evaluate=False)
                far = Logarithm(power_near_zero(base)) / base.args[0]
                sums.append({When(tiny, far, call("log", base)): power})
            elif isinstance(base, Det):
                sums.append({call("log_det", *base.args): power})
            elif isinstance(base, When):
                sums.append({Logarithm(base): power})
            elif may_overflow(factor, True):
                plain, logs = self._scaled(factor)
                signed, sums = signed * plain, [*sums, logs]
            elif factor.is_Pow and (not power.is_Integer or (factor == node and power % 2)):
                sums.append(combined([self._logs(base)], power))
            elif factor.is_Rational and factor > 0:
                sums.append(log_of(factor))
            elif factor.is_Pow and self.facts.holds(base > 0):
                sums.append({call("log", base): power})
            else:
                signed *= factor
        return combined([*sums, {call("log", signed): S.One} if signed != 1 else {}])

    def _split(self, node: Expr) -> Scaled:
        if not may_overflow(node, True):
            return self.value(node), {}
        if node.is_Mul:
            plains, sums = zip(*map(self._scaled, node.args), strict=True)
            return Mul(*plains), combined(sums)
        if node.is_Pow:
            return self._power(node.base, node.exp)
        if node.is_Add:
            return self._peaked_sum(node)
        if isinstance(node, Total):
            plain, exponent = self._summand(node.body, {})
            peak = call("peak", Largest(exponent, *node.plate))
            return Total(plain * _below(exponent, peak), *node.plate), {peak: S.One}
        return self._sign(node), self._own_logs(node)

    def _sign(self, node: Expr) -> Expr:
        """A log gamma is that of the size, and left of 0 the sign changes at each pole."""
        signs = (
            When(sp.Lt(a, 0, evaluate=False), call("sign", sp.sin(sp.pi * a, evaluate=False)), 1)
            for side in gamma_arguments(node)
            for a in side
            if not (self.facts.is_integer(a) or self.facts.holds(a >= 0))
        )
        return Mul(*map(self.value, signs))

    def _power(self, base: Expr, power: Expr) -> Scaled:
        if base.is_Number and base < 0:
            return base ** self.value(power), {}
        if not power.is_Integer:
            return S.One, combined([self._logs(base)], power)
        if may_overflow(base, True):
            plain, logs = self._scaled(base)
            return plain**power, combined([logs], power)
        if self.facts.holds(base >= 0):
            return S.One, {call("log", base): power}
        return call("sign", self.value(base)) ** (power % 2), {call("log", abs(base)): power}

    def _own_logs(self, node: Expr) -> LogSum:
        if isinstance(node, sp.exp):
            return combined(map(_in_exponent, Add.make_args(node.exp)))
        if isinstance(node, Product):
            return {Total(Logarithm(node.body), *node.plate): S.One}
        if isinstance(node, _GAMMAS):
            return log_gammas(*gamma_arguments(node))
        if isinstance(node, When) or is_call(node, "tail"):
            return {Logarithm(node): S.One}
        if isinstance(node, sp.besseli | sp.besselk):
            # The log is of the function scaled by exp(∓x), and the x's of a ratio cancel here.
            growth = node.args[1] if isinstance(node, sp.besseli) else -node.args[1]
            return {call(_LOGGED[type(node)], *node.args): S.One, S.One: growth}
        if isinstance(node, fn.Expit):
            (z,) = node.args
            return {S.One: sp.Min(z, 0), call("log1p", call("exp", -call("abs", z))): S.NegativeOne}
        if isinstance(node, CDFS) and type(node) in _LOGGED:
            return {self._log_probability(node): S.One}
        if type(node) in _LOGGED:
            return {call(_LOGGED[type(node)], *node.args): S.One}
        return {call("log", node): S.One}

    def _summand(self, term: Expr, outside: LogSum) -> tuple[Expr, Expr]:
        """A term's factor and exponent. Where an indicator is 0, they may be undefined."""
        test, rest = unmasked(term)
        plain, logs = self._scaled(rest)
        exponent = self._regrouped(combined([logs, combined([outside], S.NegativeOne)]))
        test = self.value(test)
        plain = plain if plain.is_Number else When(test, plain, 0)
        return plain, When(test, exponent, S.NegativeInfinity)

    def _peaked_sum(self, node: Expr) -> Scaled:
        """A sum, with its largest term's size taken outside."""
        shared: LogSum = {}
        if ends := ends_of_band(node):
            high, low = ends
            upper = self.value(low) > S.Half
            sides = zip((1, -1), map(opposite, (low, high)), (high, low), strict=True)
            parts = [(s, When(upper, self.log(tail), self.log(head))) for s, tail, head in sides]
        elif (shorter := complemented(node)) != node:
            return self._scaled(shorter)
        elif len(node.args) == 2 and (short := self._sum(node)) != Add(*map(self.value, node.args)):
            return short, {}
        else:
            shared, parts = self._summands(node)
        peak = _peak(exponent for _, exponent in parts)
        plain = Add(*(factor * _below(exponent, peak) for factor, exponent in parts))
        return plain, combined([shared, {peak: S.One}])

    def _summands(self, node: Expr) -> tuple[LogSum, list[tuple[Expr, Expr]]]:
        """The logs that a sum's terms share, and each term without them.

        A mixture's log weights may be huge. They lose their peak before a component's log
        probability is added, or its digits would go.
        """
        shared = self._reference(node)
        logs = [self._scaled(unmasked(term)[1])[1] for term in node.args]
        weights = [{t: c for t, c in each.items() if not _is_chance(t)} for each in logs]
        if logs == weights or not any(
            uses(sp.Tuple(*w, *w.values()), *self.large) for w in weights
        ):
            return shared, [self._summand(term, shared) for term in node.args]
        own = [self._regrouped(combined([w, combined([shared], S.NegativeOne)])) for w in weights]
        peak, parts = _peak(own), []
        for term, weight, exponent in zip(node.args, weights, own, strict=True):
            plain, rest = self._summand(term, weight)
            parts.append((plain, call("add", call("subtract", exponent, peak), rest)))
        return combined([shared, {peak: S.One}]), parts

    def _reference(self, node: Expr) -> LogSum:
        """Huge logs that each term has its own version of, so that only ratios are computed."""

        def huge(logs: LogSum) -> LogSum:
            return {
                term: coefficient
                for term, coefficient in logs.items()
                if (is_call(term, "log_gamma") or (is_call(term, "log") and term.args[1].is_Add))
                and (term + coefficient).has(*self.large)
            }

        # The logs of a term that may be 0 may be infinite or undefined.
        doubtful = (sp.binomial, sp.factorial, Indicator)
        sure = (
            t
            for t in node.args
            if not any(f.as_base_exp()[0].func in doubtful for f in Mul.make_args(t))
        )
        found = [huge(self._scaled(term)[1]) for term in sure] or [{}]
        return min(found, key=lambda logs: (-len(logs), sp.default_sort_key(sp.Tuple(*logs))))

    def _log_probability(self, node: Expr) -> Expr:
        found = call(_LOGGED[type(node)], *node.args)
        if isinstance(node, fn.BetaCdf) and short_of_one(node.args[2]) is not None:
            found = When(sp.Gt(node, LEAST_LEVEL, evaluate=False), call("log", node), found)
        for reached, end in self._ends(node):
            found = When(reached, call("log", node) if end.is_rest else Logarithm(end.mass), found)
        return found

    def _ends(self, probability: Expr) -> Iterator[tuple[Basic, End]]:
        """Those that its point may come too near to, each with the test of whether it has."""
        plain = probability.func(*map(without_one_less, probability.args))
        for end in ends_of(plain):
            if not end.distance.is_Add and may_overflow(end.distance, True):
                yield sp.Lt(self.value(end.distance), LEAST_POINT, evaluate=False), end

    def _regrouped(self, logs: LogSum) -> Expr:
        return Regrouping(logs, self.large, self.facts, self.value).formula()


@sp.cacheit
def may_overflow(node: Expr, tails: bool = False) -> bool:
    """Whether it may leave the range of floats while its log is ordinary."""
    if node.is_Pow:
        steep = not (node.exp.is_Rational and abs(node.exp) <= _LARGEST_PLAIN_POWER)
        return steep or may_overflow(node.base, tails or not (node.exp.is_Integer and node.exp > 0))
    if node.is_Add or node.is_Mul or isinstance(node, Total):
        return not is_matrix(node) and any(may_overflow(arg, tails) for arg in node.args)
    if isinstance(node, fn.Expit):
        return tails
    if isinstance(node, (*CDFS, When)) or is_call(node, "tail"):
        return tails and opposite(node) is not None
    return isinstance(node, (sp.exp, Product, *_GAMMAS, *_LOGGED))


def unmasked(product: Expr) -> tuple[Basic, Expr]:
    """The condition of a product's indicators, and its other factors."""
    factors = Mul.make_args(product)
    tests = [factor.condition for factor in factors if isinstance(factor, Indicator)]
    return And(*tests), times(*(f for f in factors if not isinstance(f, Indicator)))


def ends_of_band(node: Expr) -> tuple[Expr, Expr] | None:
    """The two values of a distribution function that a sum is the difference of."""
    if not node.is_Add or len(node.args) != 2:
        return None
    high, low = node.args[::-1] if node.args[0].is_Mul else node.args
    return None if opposite(high) is None or opposite(-low) is None else (high, -low)


def complemented(total: Expr) -> Expr:
    """The sum with each c - c P as c times the opposite of P."""
    terms = set(total.args)
    for term in total.args:
        for factor in Mul.make_args(term):
            if factor.is_Number or factor.is_Symbol or (other := opposite(factor)) is None:
                continue
            rest = -term / factor
            if terms.issuperset(Add.make_args(rest)):
                return total - term - rest + rest * other
    return total


def short_of_one(x: Expr) -> Expr | None:
    """1 - x, where that has more digits than x may show."""
    if isinstance(x := without_one_less(x), fn.Expit):
        return one_less(x)
    if (x.is_Number and x > HIGH_LEVEL) or (x.is_Add and S.One in x.args):
        return 1 - x
    return rest_of_share(x)


def _is_chance(log: Expr) -> bool:
    """Whether a term of a `LogSum` comes from a distribution function."""
    return (isinstance(log, Logarithm) and opposite(log.args[0]) is not None) or log.has(
        *CDFS, *map(Str, _LOGGED_CDFS)
    )


def _peak(exponents: Iterable[Expr]) -> Expr:
    return call("peak", *sorted(set(exponents), key=sp.default_sort_key))


def _below(exponent: Expr, peak: Expr) -> Expr:
    return call("exp", call("subtract", exponent, peak))


def _in_exponent(term: Expr) -> LogSum:
    logs = [factor for factor in Mul.make_args(term) if isinstance(factor, sp.log)]
    if len(logs) == 1 and not may_overflow(logs[0].args[0], True):
        return {call("log", logs[0].args[0]): term / logs[0]}
    return {S.One: term}
