"""The logistic: P(X ≤ x) = expit((x - loc)/scale)."""

from sympy import Expr, exp, pi

from symbayes.algebra.functions import Expit, Logit
from symbayes.families.base import ScipyCall
from symbayes.families.continuous.kinds import LocationScale


class Logistic(LocationScale):
    name = "Logistic"

    @property
    def variance(self) -> Expr:
        return pi**2 * self.scale**2 / 3

    def density(self, x: Expr) -> Expr:
        decay = exp(-(x - self.loc) / self.scale)
        return decay / (self.scale * (1 + decay) ** 2)

    def cdf(self, x: Expr) -> Expr:
        return Expit((x - self.loc) / self.scale)

    def tail(self, x: Expr) -> Expr:
        return Expit((self.loc - x) / self.scale)

    def quantile(self, level: Expr) -> Expr:
        return self.loc + self.scale * Logit(level)

    @property
    def in_scipy(self) -> ScipyCall:
        return ScipyCall("logistic", self.loc, self.scale)
