"""The von Mises, on the circle: density ∝ exp(concentration cos(x - loc))."""

from collections.abc import Mapping

from sympy import Expr, atan2, besseli, cos, exp, pi, sin, sqrt

from symbayes.algebra.constraints import Constraint, Range, within
from symbayes.algebra.draws import Generators
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.support import Interval, Support
from symbayes.families.base import Family, Match, ScipyCall


class VonMises(Family):
    name = "VonMises"
    spoken = "von Mises"
    aliases = ("VM",)
    readings = (("loc", "concentration"),)

    def define(self, given: Mapping[str, Expr]) -> None:
        self.loc, self.concentration = given["loc"], given["concentration"]

    @property
    def support(self) -> Support:
        return Interval(self.loc - pi, self.loc + pi, periodic=True)

    @property
    def constraints(self) -> list[Constraint]:
        return within(Range.NONNEGATIVE, concentration=self.concentration)

    @property
    def mean(self) -> Expr:
        return self.loc

    @property
    def mode(self) -> Expr:
        return self.loc

    def density(self, x: Expr) -> Expr:
        kappa = self.concentration
        return exp(kappa * cos(x - self.loc)) / (2 * pi * besseli(0, kappa))

    def draw(self, random: Generators) -> Expr:
        return random.number("von_mises", self.loc, self.concentration)

    @property
    def in_scipy(self) -> ScipyCall:
        return ScipyCall("vonmises", self.concentration, loc=self.loc)

    @classmethod
    def recognise(cls, kernel: Kernel) -> Match | None:
        x = kernel.variable
        if (found := kernel.read(cos(x), sin(x))) is None or not kernel.terms:
            return None
        kappa = sqrt(found[0] ** 2 + found[1] ** 2)
        return Match(cls(atan2(found[1], found[0]), kappa), 2 * pi * besseli(0, kappa))
