"""A law cut to an interval, and renormalised."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from sympy import Expr, Max, Min, S, ceiling, floor, oo

from symbayes.algebra.constraints import Constraint, Range
from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Integral, Total, fresh_index
from symbayes.algebra.support import Interval, Support
from symbayes.errors import ModelError, UnsupportedError
from symbayes.families.base import Distribution, Rewrite
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture
from symbayes.families.written import Flat, Written


class Truncated(Distribution):
    """The bounds lie within the base's support, and are included. Build one with `truncated`."""

    def __init__(self, base: Distribution, lower: Expr, upper: Expr) -> None:
        self.base, self.lower, self.upper = base, lower, upper
        self.name = base.name and f"Truncated{base.name}"

    @property
    def parameters(self) -> Mapping[str, Expr]:
        return {**self.base.parameters, "lower": self.lower, "upper": self.upper}

    @property
    def support(self) -> Interval:
        return Interval(self.lower, self.upper, self.base.support.discrete)

    @property
    def constraints(self) -> list[Constraint]:
        if not self.support.bounded:
            return self.base.constraints
        allowed = Range.NONNEGATIVE if self.support.discrete else Range.POSITIVE
        width = Constraint(self.upper - self.lower, allowed, "the upper bound less the lower")
        return [*self.base.constraints, width]

    def mass_between(self, lower: Expr, upper: Expr) -> Expr | None:
        """The base's probability of an interval, by the formula that cancels least."""
        whole = self.base.support
        assert isinstance(whole, Interval)
        if lower == whole.lower:
            return S.One if upper == whole.upper else self.base.cdf(upper)
        before = lower - 1 if whole.discrete else lower
        if upper == whole.upper:
            return self.base.tail(before)
        high, low = self.base.cdf(upper), self.base.cdf(before)
        if isinstance(high, Total):
            return Total(high.body, high.plate.index, lower, upper)
        return None if high is None or low is None else high - low

    @cached_property
    def mass(self) -> Expr:
        if (mass := self.mass_between(self.lower, self.upper)) is not None:
            return mass
        t = fresh_index(self.names, "tus")
        return Integral(self.base.density(t), t, self.lower, self.upper)

    def density(self, x: Expr) -> Expr:
        return self.base.density(x) / self.mass

    def cdf(self, x: Expr) -> Expr | None:
        part = self.mass_between(self.lower, x)
        return None if part is None else part / self.mass

    def tail(self, x: Expr) -> Expr | None:
        part = self.mass_between(x + 1 if self.support.discrete else x, self.upper)
        return None if part is None else part / self.mass

    def quantile(self, level: Expr) -> Expr | None:
        whole = self.base.support
        if self.support.discrete or not isinstance(whole, Interval):
            return None
        below = S.Zero if self.lower == whole.lower else self.base.cdf(self.lower)
        return None if below is None else self.base.quantile(below + level * self.mass)

    @property
    def mode(self) -> Expr | None:
        peak = self.base.mode
        return None if peak is None or peak is S.NaN else Min(Max(peak, self.lower), self.upper)

    def mapped(self, rewrite: Rewrite) -> "Truncated":
        return Truncated(self.base.mapped(rewrite), rewrite(self.lower), rewrite(self.upper))

    def __repr__(self) -> str:
        return f"{self.base!r}.truncate({self.lower}, {self.upper})"


def truncated(law: Distribution, on: Interval) -> Distribution:
    """The law, given that it falls in the interval, ends included."""
    whole = law.support
    if isinstance(law, Flat) and whole == Flat().on:
        return replace(law, on=on)
    if isinstance(law, Discrete):
        inside = [Indicator(on.contains(value)) for value in law.values]
        return Discrete(law.values, [w * k for w, k in zip(law.weights, inside, strict=True)])
    if isinstance(law, Mixture):
        parts = [truncated(component, on) for component in law.components]
        if any(_may_vanish(part, whole, on) for part in parts):
            return _cut_whole(law, on)
        shares = [_share(old, new) for old, new in zip(law.components, parts, strict=True)]
        kept = [(p, w * s) for p, w, s in zip(parts, law.weights, shares, strict=True) if s != 0]
        return Mixture([part for part, _ in kept], [weight for _, weight in kept])
    return _cut_whole(law, on)


def _may_vanish(part: Distribution, whole: Support, on: Interval) -> bool:
    """Whether symbols decide if this component is cut away, while others are left."""
    if not (isinstance(part, Truncated) and isinstance(whole, Interval) and part.support.bounded):
        return False
    ends = Max(whole.lower, on.lower), Min(whole.upper, on.upper)
    return (part.upper - part.lower).is_negative is None and part.support.expressions != ends


def _cut_whole(law: Distribution, on: Interval) -> Distribution:
    whole = law.support
    if law.atoms:
        raise UnsupportedError("A mixture with point masses can be cut at numbers only.")
    if not isinstance(whole, Interval) or whole.periodic:
        raise UnsupportedError("Only a law on the real line or the integers can be truncated.")
    if on.discrete and not whole.discrete:
        raise ModelError("A continuous law can't be cut to whole numbers.", "Write on (a, b).")
    lower, upper = Max(whole.lower, on.lower), Min(whole.upper, on.upper)
    if whole.discrete and not on.discrete:
        lower, upper = _whole(ceiling, lower), _whole(floor, upper)
    if (lower, upper) == whole.expressions:
        return law
    if isinstance(law, Written | Flat) and not law.normalised:
        return replace(law, on=Interval(lower, upper, whole.discrete))
    return Truncated(law.base if isinstance(law, Truncated) else law, lower, upper)


def _whole(rounding: type, bound: Expr) -> Expr:
    return bound if bound in (oo, -oo) else rounding(bound)


def _share(whole: Distribution, part: Distribution) -> Expr:
    if isinstance(whole, Discrete) and isinstance(part, Discrete):
        return part.total / whole.total
    if not isinstance(part, Truncated):
        return S.One
    if (part.upper - part.lower).is_negative:
        return S.Zero
    return part.mass / whole.mass if isinstance(whole, Truncated) else part.mass
