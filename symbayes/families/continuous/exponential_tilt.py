"""Density ∝ exp(slope x) up to a finite bound. It has formulas, but no agreed name."""

from collections.abc import Mapping

from sympy import Expr, S, exp, log, oo

from symbayes.algebra.constraints import Constraint, positive
from symbayes.algebra.functions import When
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.support import Interval, Support
from symbayes.families.base import Family, Match


class ExponentialTilt(Family):
    readings = (("slope", "lower", "upper"),)

    def define(self, given: Mapping[str, Expr]) -> None:
        self.slope, self.lower, self.upper = given["slope"], given["lower"], given["upper"]
        self._start = S.Zero if self.lower == -oo else exp(self.slope * self.lower)
        self._rise = exp(self.slope * self.upper) - self._start

    @property
    def support(self) -> Support:
        return Interval(self.lower, self.upper)

    @property
    def constraints(self) -> list[Constraint]:
        return positive(slope=self.slope if self.lower == -oo else self.slope**2)

    @property
    def mode(self) -> Expr:
        return When(self.slope > 0, self.upper, self.lower)

    def density(self, x: Expr) -> Expr:
        return self.slope * exp(self.slope * x) / self._rise

    def cdf(self, x: Expr) -> Expr:
        return (exp(self.slope * x) - self._start) / self._rise

    def quantile(self, level: Expr) -> Expr:
        return log(self._start + level * self._rise) / self.slope

    @classmethod
    def recognise(cls, kernel: Kernel) -> Match | None:
        found = kernel.read(kernel.variable)
        if found is None or found[0] == 0 or kernel.interval.upper == oo:
            return None
        member = cls(found[0], *kernel.interval.expressions)
        return Match(member, member._rise / member.slope)
