"""Real numbers that stay exact while they are short, and are rounded after that."""

import math
import threading
from collections.abc import Iterable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any

from mpmath import MPContext, libmp
from sympy import Rational

from symbayes.errors import LimitError

Number = Any
"""An `int` or a `Fraction`, which is exact, or an mpmath real, which is not."""

MOST_EXACT_BITS = 4096
_LARGEST_EXPONENT_BITS = 4096
_threads = threading.local()
_MOST_DECIMALS = 12


class Masked(int):
    """The zero of a false indicator, which wins over an undefined factor."""


MASKED = Masked(0)


def context(digits: int) -> Any:
    """This thread's own mpmath context for a precision. Leave its precision as it is."""
    contexts = _threads.__dict__.setdefault("contexts", {})
    if digits not in contexts:
        contexts[digits] = MPContext()
        contexts[digits].dps = digits
    return contexts[digits]


def decimal_context(digits: int) -> Context:
    """Decimals do long runs of plain arithmetic some twenty times faster than mpmath."""
    return Context(prec=digits, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])


def is_exact(x: Number) -> bool:
    return type(x) is int or type(x) is Fraction or x is MASKED


def is_finite(x: Number) -> bool:
    return is_exact(x) or bool(x._mpf_[1]) or x._mpf_ == libmp.fzero


def is_nan(x: Number) -> bool:
    return not is_exact(x) and x._mpf_ == libmp.fnan


def ratio(top: int, bottom: int) -> Number:
    return top // bottom if top % bottom == 0 else Fraction(top, bottom)


def bits(x: int | Fraction) -> int:
    return max(x.numerator.bit_length(), x.denominator.bit_length())


class Arithmetic:
    """The operations of one pass at one precision.

    `cancelled` tells that some rounded sum lost nearly all its digits, and was taken as zero, and
    `strained` that one lost many. `absorbed` counts the quantities that were too small to leave a
    trace, as in 1 + 10⁻⁹⁹⁹. If one went into a sum that cancels, the sum is not known to be zero.
    With a `lean` of 1 or -1, such a sum is then as far to that side as it might be.
    """

    def __init__(self, digits: int, lean: int = 0) -> None:
        self.digits = digits
        self.mp = context(digits)
        self.cancelled = self.strained = False
        self.flushed = False
        """Whether something was taken as zero because no exponent could hold it."""
        self.lean, self.absorbed = lean, 0
        self.absorbed_before = 0
        """The count at the start of the formula in hand. Only a leaning pass keeps it."""
        self.nan, self.inf = self.mp.nan, self.mp.inf
        self._precision = self.mp.prec
        self.trusted_bits = self._precision * 3 // 4

    def real(self, x: Number) -> Any:
        if type(x) is Fraction:
            rounded = libmp.from_rational(x.numerator, x.denominator, self.mp.prec, "n")
            return self.mp.make_mpf(rounded)
        return self.mp.make_mpf(libmp.from_int(x) if isinstance(x, int) else x._mpf_)

    def read(self, value: Any) -> Number:
        """A number of Python, NumPy or mpmath. A float is the decimal that it prints as."""
        if hasattr(value, "_mpf_"):
            return self.mp.make_mpf(value._mpf_)
        if isinstance(value, Fraction):
            return self.settled(value)
        if isinstance(value, Decimal):
            return self._from_decimal(value)
        if hasattr(value, "__index__"):
            return int(value)
        if not math.isfinite(value):
            return self.mp.mpf(float(value))
        return ratio(*Decimal(repr(float(value))).as_integer_ratio())

    def _from_decimal(self, value: Decimal) -> Any:
        if not value.is_finite():
            return self.mp.mpf(float(value))
        if abs(value.adjusted()) > _LARGEST_EXPONENT_BITS:
            return self.mp.mpf(str(value))
        top, bottom = value.as_integer_ratio()
        return self.mp.make_mpf(libmp.from_rational(top, bottom, self.mp.prec, "n"))

    def decimal(self, x: Number) -> Decimal:
        """The number in the decimal context that is in force."""
        if is_exact(x):
            return Decimal(x.numerator) / x.denominator
        if not is_finite(x):
            return Decimal(float(x))
        sign, mantissa, exponent, _ = x._mpf_
        return Decimal(int(-mantissa if sign else mantissa)) * Decimal(2) ** int(exponent)

    def settled(self, x: int | Fraction) -> Number:
        if bits(x) > MOST_EXACT_BITS:
            return +self.real(x)
        return x.numerator if x.denominator == 1 else x

    def add(self, terms: Iterable[Number]) -> Number:
        exact: Any = MASKED
        rounded = []
        for term in terms:
            if not is_exact(term):
                rounded.append(term._mpf_)
            elif term is not MASKED:
                exact = self.settled(exact + term) if exact else term
                if not is_exact(exact):
                    rounded.append(exact._mpf_)
                    exact = 0
        if not rounded:
            return exact
        if exact:
            rounded.append(self.real(exact)._mpf_)
        total = libmp.mpf_sum(rounded, self._precision, "n")
        sizes = [term[2] + term[3] for term in rounded if term[1]]
        if not sizes:
            return self.mp.make_mpf(total)
        size = max(sizes)
        self.absorbed += size - min(sizes) > self.trusted_bits
        lost = size - total[2] - total[3] if total[1] else 0
        if total == libmp.fzero or lost > self.trusted_bits:
            return self.vanished(size)
        self.strained |= lost > self.trusted_bits // 3
        return self.mp.make_mpf(total)

    def vanished(self, size: int) -> Number:
        """What stands for a value that is all rounding, beside numbers of this many bits."""
        self.cancelled = True
        if self.lean and self.absorbed > self.absorbed_before:
            return self.mp.ldexp(self.lean, size - self.trusted_bits)
        return self.mp.zero

    def subtract(self, left: Number, right: Number) -> Number:
        return self.add((left, -right))

    def multiply(self, factors: Iterable[Number]) -> Number:
        top, bottom, rounded = 1, 1, None
        for factor in factors:
            if factor is MASKED:
                return MASKED
            if not is_exact(factor):
                rounded = factor if rounded is None else rounded * factor
                continue
            top, bottom = top * factor.numerator, bottom * factor.denominator
            if top.bit_length() + bottom.bit_length() > 8 * MOST_EXACT_BITS:
                part, top, bottom = self.mp.mpf(top) / bottom, 1, 1
                rounded = part if rounded is None else rounded * part
        if rounded is None or (top == 0 and is_finite(rounded)):
            return self.settled(ratio(top, bottom))
        return rounded if top == bottom else rounded * top / bottom

    def divide(self, top: Number, bottom: Number) -> Number:
        return self.multiply((top, self.power(bottom, -1)))

    def power(self, base: Number, exponent: Number) -> Number:
        if is_nan(base) or is_nan(exponent):
            return self.nan
        if exponent == 0 or (is_exact(base) and base == 1):
            return 1
        if base == 0:
            return base if exponent > 0 else self.inf
        if type(exponent) is int:
            if is_exact(base) and (base == -1 or bits(base) * abs(exponent) <= MOST_EXACT_BITS):
                return self.settled(Fraction(base) ** exponent if exponent < 0 else base**exponent)
            if exponent.bit_length() < 64:
                return self.real(base) ** exponent
        if base < 0:
            return self._negative_power(base, exponent)
        if type(exponent) is Fraction and exponent.denominator == 2:
            return self.power(self._square_root(base), exponent.numerator)
        return self.exp(self.multiply((exponent, self.log(base))))

    def _negative_power(self, base: Number, exponent: Number) -> Number:
        if (whole := self.whole(exponent)) is None:
            return self.nan
        return self.multiply((-1 if whole % 2 else 1, self.power(-base, whole)))

    def _square_root(self, x: Number) -> Number:
        if is_exact(x):
            top, bottom = math.isqrt(x.numerator), math.isqrt(x.denominator)
            if top * top == x.numerator and bottom * bottom == x.denominator:
                return ratio(top, bottom)
        return self.mp.sqrt(self.real(x))

    def exp(self, x: Number) -> Number:
        if is_exact(x) and x == 0:
            return 1
        x = self.real(x)
        if self.mp.mag(x) > _LARGEST_EXPONENT_BITS:
            self.flushed |= is_finite(x)
            return self.inf if x > 0 else self.mp.zero
        self.note_small(x)
        return self.mp.exp(x)

    def note_small(self, x: Number) -> None:
        """A function of a tiny argument loses the later terms of its series."""
        if x and is_finite(x):
            self.absorbed += self.mp.mag(self.real(x)) < -self.trusted_bits // 3

    def log(self, x: Number) -> Number:
        if is_nan(x) or x < 0:
            return self.nan
        excess = self.subtract(x, 1)
        if excess == 0:
            return excess
        self.note_small(excess)
        if is_exact(x) and abs(excess) * 1000 < 1:
            return self.mp.log1p(self.real(excess))
        return self.mp.ln(self.real(x))

    def by_mpmath(self, name: str, *arguments: Number) -> Number:
        """mpmath's function of this name, or nan where it has no real value."""
        self.note_small(arguments[-1])
        try:
            result = self.mp.convert(getattr(self.mp, name)(*map(self.real, arguments)))
        except (ValueError, ZeroDivisionError):
            return self.nan
        except libmp.NoConvergence as error:
            raise LimitError(f"The arguments of {name} are too large for it.") from error
        return self.nan if result.imag else result.real

    def compare(self, left: Number, right: Number) -> int | None:
        """The sign of left - right, or None if either is undefined."""
        if is_exact(left) and is_exact(right):
            return (left > right) - (left < right)
        if is_nan(left) or is_nan(right):
            return None
        gap = self.subtract(left, right)
        return 0 if is_nan(gap) else (gap > 0) - (gap < 0)

    def whole(self, x: Number) -> int | None:
        """The integer that a number equals, if any."""
        if is_exact(x):
            return int(x) if x.denominator == 1 else None
        if not is_finite(x) or (x and self.mp.mag(x) > MOST_EXACT_BITS):
            return None
        nearest = int(self.mp.nint(x))
        return nearest if self.compare(x, nearest) == 0 else None


def decimals_of(number: Number) -> int | None:
    """How many decimals a number ends after, if it ends."""
    exact = is_exact(number) or isinstance(number, Rational)
    places = range(_MOST_DECIMALS + 1 if exact else 0)
    return next((k for k in places if 10**k % number.denominator == 0), None)
