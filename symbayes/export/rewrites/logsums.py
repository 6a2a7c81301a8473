"""A sum of logarithms, regrouped so that its large terms cancel on paper and not in floats."""

from collections.abc import Callable, Iterable, Mapping
from itertools import permutations, product

from sympy import Add, Expr, Gt, Mul, S, Symbol, fraction, log

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import uses
from symbayes.algebra.tidy import is_zero, length
from symbayes.export.calls import call, is_call

LogSum = dict[Expr, Expr]
"""The coefficient of each `log`, `log_gamma` or other term. That of 1 is the plain remainder."""

_MOST_MERGED, _LARGEST_WRITTEN = 20, 10**12
_LARGE_NUMBER = 10**5
"""From here on, a difference of log gammas keeps fewer than ten decimals."""


def combined(sums: Iterable[Mapping[Expr, Expr]], times: Expr = S.One) -> LogSum:
    result: LogSum = {}
    for terms in sums:
        for term, coefficient in terms.items():
            result[term] = result.get(term, S.Zero) + times * coefficient
    return {term: coefficient for term, coefficient in result.items() if coefficient != 0}


def log_of(base: Expr, power: Expr = S.One) -> LogSum:
    """SymPy may write (3/4)^x as (4/3)^-x, so that is the one form here."""
    flipped = base.is_Rational and 0 < base < 1
    return {call("log", 1 / base): -power} if flipped else {call("log", base): power}


def log_gammas(above: Iterable[Expr], below: Iterable[Expr] = ()) -> LogSum:
    signed = [(a, S.One) for a in above] + [(b, S.NegativeOne) for b in below]
    return combined({call("log_gamma", a): sign} for a, sign in signed if a not in (1, 2))


class Regrouping:
    """`large` names grow with the data. `value` rewrites whatever is not itself a logarithm."""

    def __init__(
        self, terms: LogSum, large: frozenset[Symbol], facts: Facts, value: Callable[[Expr], Expr]
    ) -> None:
        self.terms, self.large, self.facts, self.value = dict(terms), large, facts, value
        self.done: list[Expr] = []

    def formula(self) -> Expr:
        self._beta_densities()
        self._gamma_densities()
        self._gamma_ratios()
        self._power_ratios()
        self._constants()
        # Peaks may be huge and equal, so they meet before anything is added to them.
        peaks = {t: c for t, c in self.terms.items() if is_call(t, "peak")}
        above, below = (
            Add(
                *(
                    self._term(t, sign * c)
                    for t, c in peaks.items()
                    if c.could_extract_minus_sign() == (sign < 0)
                )
            )
            for sign in (1, -1)
        )
        rest = Add(*self.done, *(self._term(t, c) for t, c in self.terms.items() if t not in peaks))
        if below == 0:
            return rest + above
        return (
            call("subtract", rest, below) if above == 0 else rest + call("subtract", above, below)
        )

    def _constants(self) -> None:
        """The logs of all the numbers as one, such as -log(2 π)/2."""
        numbers = {
            base: c
            for base, c in self._of("log").items()
            if base.is_number and base.is_positive and (2 * c).is_Integer and abs(c) <= _MOST_MERGED
            if self.value(base) == base
        }
        self._remove({call("log", base): c for base, c in numbers.items()})
        root = 1 if all(c.is_Integer for c in numbers.values()) else 2
        merged = Mul(*(base ** (root * c) for base, c in numbers.items()))
        sign = -1 if merged < 1 else 1
        if merged**sign > _LARGEST_WRITTEN:
            self.done.append(log(merged.evalf(30)).evalf(20) / root)
        elif merged != 1:
            self.done.append(sign * call("log", merged**sign) / root)

    def _of(self, op: str) -> dict[Expr, Expr]:
        return {term.args[1]: c for term, c in self.terms.items() if is_call(term, op)}

    def _gammas(self, sign: int) -> list[Expr]:
        return [a for a, c in self._of("log_gamma").items() if c.is_Integer and c * sign > 0]

    def _remove(self, *sums: Mapping[Expr, Expr]) -> None:
        self.terms = combined([self.terms, combined(sums, S.NegativeOne)])

    def _emit(self, op: str, *operands: Expr, times: Expr = S.One) -> None:
        self.done.append(self.value(times) * call(op, *map(self.value, operands)))

    def _is_large(self, expression: Expr) -> bool:
        constant = expression.as_coeff_Add()[0]
        return uses(expression, *self.large) or bool(abs(constant) > _LARGE_NUMBER)

    def _is_small(self, gap: Expr, beside: Expr) -> bool:
        if gap.is_Number and not (beside.is_Number or self._is_large(gap)):
            return True
        return self._is_large(beside) and not self._is_large(gap)

    def _raised_to(self, power: Expr) -> list[Expr]:
        """The bases whose exponent is this one, give or take something small."""
        return [base for base, c in self._of("log").items() if self._is_small(c - power, power)]

    def _fractions(self, power: Expr) -> list[Expr]:
        return self._raised_to(power) + [1 / b for b in self._raised_to(-power) if b.is_Rational]

    def _beta_densities(self) -> None:
        for a, b in permutations((a for a in self._gammas(-1) if not a.is_Number), 2):
            halves = [S.Half] * (2 in self._raised_to(-a - b))
            pairs = product(*(self._fractions(power) + halves for power in (a, b)))
            x, rest = next(((u, v) for u, v in pairs if is_zero(u + v - 1)), (None, None))
            if x is None or length(x) > length(rest) or not {a, b} <= set(self._gammas(-1)):
                continue
            self._remove(log_gammas([a + b], [a, b]), log_of(x, a - 1), log_of(rest, b - 1))
            self._emit("log_beta_density", x, a, b)

    def _gamma_densities(self) -> None:
        for shape in (a for a in self._gammas(-1) if not a.is_Number):
            above, below = self._raised_to(shape), self._raised_to(-shape)
            x, remainder = Mul(*above) / Mul(*below), self.terms.get(S.One, S.Zero)
            parts = (
                (remainder, *Add.make_args(remainder)) if x not in (0, 1, S.ComplexInfinity) else ()
            )
            if (own := next((part for part in parts if is_zero(part + x)), None)) is not None:
                signed = [(base, 1) for base in above] + [(base, -1) for base in below]
                powers = [{call("log", base): sign * (shape - 1)} for base, sign in signed]
                fixed = [(base, sign) for base, sign in signed if self._is_large(base)]
                fixed *= len(fixed) < len(signed)
                rate = Mul(*(base**sign for base, sign in fixed))
                powers += [{call("log", base): S(sign)} for base, sign in fixed]
                self._remove(log_gammas([], [shape]), {S.One: own}, *powers)
                self._emit("log_gamma_density", x / rate, shape, rate)

    def _gamma_ratios(self) -> None:
        while pairs := [
            (top, bottom)
            for top, bottom in product(self._gammas(1), self._gammas(-1))
            if self._is_small(top - bottom, top)
        ]:
            top, bottom = min(pairs, key=lambda pair: length(pair[0] - pair[1]))
            self._remove({call("log_gamma", top): S.One, call("log_gamma", bottom): S.NegativeOne})
            if abs(top - bottom) == 1:
                self._remove({call("log", top if top - bottom < 0 else bottom): bottom - top})
            elif all(term.as_coeff_Mul()[0] < 0 for term in Add.make_args(top - bottom)):
                self._emit("log_rising", top, bottom - top, times=S.NegativeOne)
            else:
                self._emit("log_rising", bottom, top - bottom)

    def _power_ratios(self) -> None:
        for top, bottom in product(self._of("log"), repeat=2):
            powers = self._of("log")
            if top == bottom or not {top, bottom} <= powers.keys():
                continue
            power, excess = powers[top], powers[top] + powers[bottom]
            alike = self._is_large(top) or self._is_large(bottom) or nearly_equal(top, bottom)
            if alike and self._is_small(excess, power) and length(power) <= length(powers[bottom]):
                self._remove({call("log", top): power, call("log", bottom): -power})
                self.done.append(self._power(top / bottom, power))

    def _term(self, term: Expr, coefficient: Expr) -> Expr:
        if is_call(term, "log"):
            return self._power(term.args[1], coefficient)
        return self.value(coefficient) * self.value(term)

    def _power(self, base: Expr, power: Expr) -> Expr:
        """The power times the log of the base, where 0 log 0 is 0."""
        top, bottom = fraction(base)
        gap, times = top - bottom, self.value(power)
        if nearly_equal(top, bottom):
            return times * call("log_ratio", *map(self.value, (top, bottom, gap)))
        near_one = base.is_Add and S.One in base.args
        operand = self.value(base - 1 if near_one else base)
        if power.is_Number or self.facts.holds(Gt(base, 0, evaluate=False)):
            return times * call("log1p" if near_one else "log", operand)
        return call("xlog1py" if near_one else "xlogy", times, operand)


def nearly_equal(first: Expr, second: Expr) -> bool:
    """Whether two sums share a term, so that their ratio may be close to 1."""
    shared = set(Add.make_args(first)).intersection(Add.make_args(second))
    return any(not term.is_Number for term in shared)
