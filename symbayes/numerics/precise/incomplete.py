"""The normal, beta, gamma and t distribution functions and their quantiles, to any precision.

They hold for huge shapes and in far tails, where mpmath's own fail to converge.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal, localcontext
from itertools import count, islice
from typing import Any, NamedTuple

from symbayes.errors import LimitError
from symbayes.numerics.precise.arithmetic import Arithmetic, Number, decimal_context, is_finite
from symbayes.numerics.precise.gammas import log_gamma

MOST_FRACTION_STEPS = 600_000
MOST_NEWTON_STEPS = 200
"""Both bound the work by counting, so that the outcome is the same on any machine."""
_GUARD_DIGITS = 30
"""For the logs of gamma functions, which cancel. Larger shapes get a multiple of this."""
# With large shapes the fractions are slow within a few standard deviations of the centre, so a
# series for the density takes one stride outwards first.
_LARGE_SHAPE = 10_000
_CENTRAL = 3
_STRIDE = 5
_NEAR_THE_END = 20
"""Below this argument the lower tail's fraction is used, since the upper's is slow there."""
_MILLS_DEVIATE = 2**400
"""Past this mpmath's normal tail overflows, and two terms of Mills's ratio give 480 digits."""
_FARTHEST_DEVIATE, _FARTHEST_GAMMA = 2**2000, 2**1000
"""Past these a tail is taken as 0, since its exponent alone would have a thousand bits or more."""
_FIRST_DIGITS = 25
"""The precision of the evaluator's first pass, whose root the later passes start from."""
_NARROWEST_CURVE = 1e-6
"""On a narrower or a far wider curve, a root to so few digits may be a poor start."""

Terms = Iterator[tuple[Decimal, Decimal]]


class Sides(NamedTuple):
    """The probabilities below and above a point, each with its own digits.

    `slope` is the density on the scale on which the inverse is sought.
    """

    below: Number
    above: Number
    slope: Number = 0


class Curve(NamedTuple):
    """A distribution function, on a scale with no ends on which its density is log-concave."""

    sides: Callable[[Any], Sides]
    mode: Number
    width: Any


def normal_sides(ar: Arithmetic, z: Number) -> Sides:
    z = ar.real(z)
    if abs(z) > _FARTHEST_DEVIATE:
        ar.flushed |= is_finite(z)
        return Sides(1, 0) if z > 0 else Sides(0, 1)
    density = ar.mp.npdf(z)
    tail = ar.mp.ncdf(-abs(z)) if abs(z) < _MILLS_DEVIATE else density / (abs(z) + 1 / abs(z))
    return Sides(1 - tail, tail, density) if z > 0 else Sides(tail, 1 - tail, density)


def beta_sides(ar: Arithmetic, a: Number, b: Number, x: Number, rest: Number) -> Sides:
    """I_x(a, b) and its complement. `rest` is 1 - x; the slope is per unit of logit x."""
    if not (a >= 0 and b >= 0 and (a or b) and is_finite(a) and is_finite(b)):
        return Sides(ar.nan, ar.nan)
    # A shape of 0 puts all the mass at one end, as a count's cdf needs at the edge of its support.
    if b == 0 or x <= 0 or a == 0 or rest <= 0:
        return Sides(0, 1) if b == 0 or (x <= 0 and a != 0) else Sides(1, 0)
    fine = _finer(ar, a, b)
    mp, (a, b, x, rest) = fine.mp, map(fine.real, (a, b, x, rest))
    # The smaller of the two is the one that has its digits.
    x, rest = (x, 1 - x) if x < rest else (1 - rest, rest)
    if mirrored := x * (b + 1) > rest * (a + 1):
        a, b, x, rest = b, a, rest, x
    # Against a huge shape, the other side's fraction is far quicker, and costs a few digits.
    if lopsided := a > _LARGE_SHAPE * b and 4 * b >= 1 and a * rest < _NEAR_THE_END:
        a, b, x, rest, mirrored = b, a, rest, x, not mirrored
    digits = ar.digits + 12 * lopsided
    constant = log_gamma(fine, a + b) - log_gamma(fine, a) - log_gamma(fine, b)

    def tail(x: Any, rest: Any) -> tuple[Any, Any]:
        slope = mp.exp(a * mp.ln(x) + b * mp.ln(rest) + constant)
        spread = mp.sqrt(x * rest / (a + b))
        if min(a, b) < _LARGE_SHAPE or a / (a + b) - x > _CENTRAL * spread:
            return slope / a / _fraction(fine, digits, _beta_terms, a, b, x), slope
        step = -_STRIDE * spread
        law = (x * rest, rest - x, -1), ((a - 1) * rest - (b - 1) * x, 2 - a - b)
        between = slope / (x * rest) * _area(fine, *law, step)
        return tail(x + step, rest - step)[0] + between, slope

    return _sides(ar, *tail(x, rest), mirrored=mirrored)


def gamma_sides(ar: Arithmetic, a: Number, x: Number) -> Sides:
    """P(a, x) and Q(a, x). The slope is per unit of log x."""
    if a == 0:
        return Sides(1, 0)  # A Poisson count is always at least 0.
    if not (a > 0 and is_finite(a)):
        return Sides(ar.nan, ar.nan)
    if _FARTHEST_GAMMA < ar.real(x) < 2 * ar.real(a):
        return Sides(ar.nan, ar.nan)  # With a shape as large, that is no far tail.
    if x <= 0 or ar.real(x) > _FARTHEST_GAMMA:
        ar.flushed |= x > 0 and is_finite(x)
        return Sides(0, 1) if x <= 0 else Sides(1, 0)
    fine = _finer(ar, a)
    mp, a, x = fine.mp, fine.real(a), fine.real(x)
    upper = x > max(a + 1, _NEAR_THE_END)

    def tail(x: Any) -> tuple[Any, Any]:
        slope = mp.exp(a * mp.ln(x) - x - log_gamma(fine, a))
        if a < _LARGE_SHAPE or abs(x - a) > _CENTRAL * mp.sqrt(a):
            terms = _upper_terms if upper else _lower_terms
            return slope / _fraction(fine, ar.digits + 10, terms, a, x), slope
        step = _STRIDE * mp.sqrt(a) * (1 if upper else -1)
        return tail(x + step)[0] + slope / x * _area(fine, (x, 1, 0), (a - 1 - x, -1), step), slope

    return _sides(ar, *tail(x), mirrored=upper)


def student_sides(ar: Arithmetic, df: Number, t: Number) -> Sides:
    if df == ar.inf or not is_finite(t):
        return normal_sides(ar, t)
    square = ar.power(t, 2)
    whole = ar.add((df, square))
    half = ar.divide(1, 2)
    both = beta_sides(ar, ar.divide(df, 2), half, ar.divide(df, whole), ar.divide(square, whole))
    tail = ar.divide(both.below, 2)
    return Sides(1 - tail, tail) if t > 0 else Sides(tail, 1 - tail)


def _finer(ar: Arithmetic, *parameters: Number) -> Arithmetic:
    size = max(abs(ar.mp.mag(ar.real(parameter))) for parameter in parameters)
    return Arithmetic(ar.digits + _GUARD_DIGITS * (1 + min(size // 25, 20)))


def _sides(ar: Arithmetic, near: Any, slope: Any, mirrored: bool) -> Sides:
    below, above = (1 - near, near) if mirrored else (near, 1 - near)
    return Sides(+ar.real(below), +ar.real(above), ar.real(slope))


def _area(fine: Arithmetic, p: Sequence[Any], q: Sequence[Any], step: Any) -> Any:
    """The area under f between 0 and the step, where f(0) = 1 and f'/f is the ratio q/p.

    `p` and `q` hold the coefficients of a quadratic and of a line.
    """
    with localcontext(decimal_context(fine.digits)):
        p0, p1, p2, q0, q1, h = map(fine.decimal, (*p, *q, step))
        before, term, area = Decimal(0), Decimal(1), Decimal(1)
        for k in range(MOST_FRACTION_STEPS):
            rise = (q0 - p1 * k) * term + (q1 - p2 * (k - 1)) * before * h
            before, term = term, rise * h / (p0 * (k + 1))
            area += term / (k + 2)
            if area + abs(term) + abs(before) == area:
                return fine.read(area * abs(h))
    raise LimitError("The shape of a distribution function is too large for it.")


def _beta_terms(a: Decimal, b: Decimal, x: Decimal) -> Terms:
    one = Decimal(1)
    yield one, one
    for m in count():
        place = a + 2 * m
        yield -(a + m) * (a + b + m) * x / (place * (place + 1)), one
        yield (m + 1) * (b - m - 1) * x / ((place + 1) * (place + 2)), one


def _lower_terms(a: Decimal, x: Decimal) -> Terms:
    yield a, a
    for m in count():
        yield -(a + m) * x, a + 2 * m + 1
        yield (m + 1) * x, a + 2 * m + 2


def _upper_terms(a: Decimal, x: Decimal) -> Terms:
    for m in count():
        yield m * (a - m), x - a + 2 * m + 1


def _fraction(fine: Arithmetic, digits: int, terms: Callable[..., Terms], *arguments: Any) -> Any:
    """b₀ + a₁/(b₁ + a₂/(b₂ + …)) by Lentz's method, where `terms` yields each (aₖ, bₖ)."""
    with localcontext(decimal_context(fine.digits)):
        tolerance, tiny = Decimal(1).scaleb(-digits - 5), Decimal(1).scaleb(-fine.digits)
        sequence = terms(*map(fine.decimal, arguments))
        value = forward = next(sequence)[1]
        backward, settled = Decimal(0), 0
        for above, beside in islice(sequence, MOST_FRACTION_STEPS):
            backward = 1 / (beside + above * backward or tiny)
            forward = beside + above / forward or tiny
            step = forward * backward
            value *= step
            # Odd and even steps differ in size, so one small step proves nothing.
            settled = settled + 1 if abs(step - 1) < tolerance else 0
            if settled == 3:
                return fine.read(value)
    raise LimitError(
        "A distribution function can't be worked out at such extreme parameters.",
        "Check the sizes of the counts and shapes.",
    )


def normal_quantile(ar: Arithmetic, level: Number) -> Number:
    if not 0 < level < 1:
        return _at_an_end(ar, level, -ar.inf, ar.inf)
    if 2 * level == 1:
        return 0
    return _root(ar, _normal_curve, level)


def _normal_curve(ar: Arithmetic) -> Curve:
    return Curve(lambda z: normal_sides(ar, z), 0, ar.mp.one)


def beta_quantile(ar: Arithmetic, a: Number, b: Number, level: Number) -> Number:
    if not 0 < level < 1:
        return _at_an_end(ar, level, 0, 1)
    return 1 / (1 + ar.mp.exp(-_beta_logit(ar, a, b, level)))


def _beta_logit(ar: Arithmetic, a: Number, b: Number, level: Number) -> Any:
    if not (0 < a < math.inf and 0 < b < math.inf):
        return ar.nan
    return _root(ar, _beta_curve, level, a, b)


def _beta_curve(ar: Arithmetic, a: Number, b: Number) -> Curve:
    def sides(logit: Any) -> Sides:
        odds = ar.mp.exp(logit)
        return beta_sides(ar, a, b, odds / (1 + odds), 1 / (1 + odds))

    return Curve(sides, ar.log(ar.divide(a, b)), ar.mp.sqrt(1 / ar.real(a) + 1 / ar.real(b)))


def gamma_quantile(ar: Arithmetic, a: Number, level: Number) -> Number:
    if not 0 < a < math.inf:
        return ar.nan
    if not 0 < level < 1:
        return _at_an_end(ar, level, 0, ar.inf)
    return ar.exp(_root(ar, _gamma_curve, level, a))


def _gamma_curve(ar: Arithmetic, a: Number) -> Curve:
    return Curve(lambda u: gamma_sides(ar, a, ar.exp(u)), ar.log(a), 1 / ar.mp.sqrt(ar.real(a)))


def student_quantile(ar: Arithmetic, df: Number, level: Number) -> Number:
    if df == ar.inf or not 0 < level < 1 or 2 * level == 1:
        return normal_quantile(ar, level)
    tails = 2 * min(level, 1 - level)
    logit = _beta_logit(ar, ar.divide(df, 2), ar.divide(1, 2), tails)
    size = ar.power(ar.multiply((df, ar.exp(-logit))), ar.divide(1, 2))
    return size if 2 * level > 1 else -size


def _at_an_end(ar: Arithmetic, level: Number, lowest: Number, highest: Number) -> Number:
    return lowest if level == 0 else highest if level == 1 else ar.nan


def _root(ar: Arithmetic, law: Callable[..., Curve], level: Number, *shapes: Number) -> Any:
    """Where a law's curve reaches the level. It is found once for an answer and its checks."""
    return ar.once(_inverted, law, level, *shapes)


def _inverted(ar: Arithmetic, law: Callable[..., Curve], level: Number, *shapes: Number) -> Any:
    """Newton's method on the log of the smaller tail, which is concave, kept within a bracket.

    It starts from the root at half the digits, where steps are cheaper.
    """
    mp, upper, curve = ar.mp, 2 * level > 1, law(ar, *shapes)
    target = ar.log(ar.subtract(1, level) if upper else level)
    reach = min(curve.width, mp.one)
    if ar.digits > _FIRST_DIGITS and _NARROWEST_CURVE < curve.width < 1 / _NARROWEST_CURVE:
        coarse = Arithmetic(max(ar.digits // 2, _FIRST_DIGITS))
        point = ar.real(_root(coarse, law, level, *shapes))
    else:
        # Near the normal's quantile, by the leading terms of its tail.
        deviate = mp.sqrt(max(-2 * target - mp.ln(1 - 4 * mp.pi * target) + 0.9, 0))
        point = ar.real(curve.mode) + reach * min(deviate, 1 / reach) * (1 if upper else -1)
    tolerance = mp.mpf(10) ** -(ar.digits // 2 + 2) * reach
    low, high, last = -mp.inf, mp.inf, mp.inf
    for _ in range(MOST_NEWTON_STEPS):
        below, above, slope = map(ar.real, curve.sides(point))
        tail = above if upper else below
        step = (mp.ln(tail) - target) * tail / slope * (1 if upper else -1)
        if abs(step) <= tolerance + 16 * mp.eps * abs(point):
            return point + step
        low, high = (point, high) if step > 0 else (low, point)
        if mp.isinf(high - low):
            step, reach = max(-reach, min(step, reach)), 2 * reach
        elif not low < point + step < high or 2 * abs(step) > last:
            step = (low + high) / 2 - point
        point, last = point + step, abs(step)
    raise LimitError("A quantile lies too far out to be found.", "Ask for a less extreme level.")
