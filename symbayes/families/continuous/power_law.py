"""Density ∝ x^exponent up to a finite bound. It has formulas, but no agreed name."""

from collections.abc import Mapping

from sympy import Expr, log

from symbayes.algebra.constraints import Constraint, positive
from symbayes.algebra.functions import When
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.nodes import raised
from symbayes.algebra.support import Interval, Support, equal
from symbayes.families.base import UNDEFINED, Family, Match


class PowerLaw(Family):
    readings = (("exponent", "lower", "upper"),)

    def define(self, given: Mapping[str, Expr]) -> None:
        self.exponent, self.lower, self.upper = given["exponent"], given["lower"], given["upper"]

    def _integral(self, lower: Expr, upper: Expr) -> Expr:
        power = self.exponent + 1
        if lower == 0:
            return raised(upper, power) / power
        return When(
            equal(power, 0),
            log(upper / lower),
            (raised(upper, power) - raised(lower, power)) / power,
        )

    @property
    def support(self) -> Support:
        return Interval(self.lower, self.upper)

    @property
    def constraints(self) -> list[Constraint]:
        at_zero = self.lower == 0
        return positive(power=self.exponent + 1) if at_zero else positive(lower_bound=self.lower)

    @property
    def mode(self) -> Expr:
        return When(self.exponent > 0, self.upper, When(self.exponent < 0, self.lower, UNDEFINED))

    def density(self, x: Expr) -> Expr:
        return x**self.exponent / self._integral(self.lower, self.upper)

    def cdf(self, x: Expr) -> Expr:
        return self._integral(self.lower, x) / self._integral(self.lower, self.upper)

    def quantile(self, level: Expr) -> Expr:
        power, lower, upper = self.exponent + 1, self.lower, self.upper
        if lower == 0:
            return upper * level ** (1 / power)
        general = ((1 - level) * raised(lower, power) + level * raised(upper, power)) ** (1 / power)
        return When(equal(power, 0), lower * (upper / lower) ** level, general)

    @classmethod
    def recognise(cls, kernel: Kernel) -> Match | None:
        if (found := kernel.read(log(kernel.variable))) is None or not kernel.interval.bounded:
            return None
        member = cls(found[0], *kernel.interval.expressions)
        return Match(member, member._integral(member.lower, member.upper))
