"""The Gumbel, for maxima: P(X ≤ x) = exp(-exp(-(x - loc)/scale))."""

from sympy import EulerGamma, Expr, exp, log, pi

from symbayes.families.base import ScipyCall
from symbayes.families.continuous.kinds import LocationScale


class Gumbel(LocationScale):
    name = "Gumbel"
    spoken = "Gumbel"
    symmetric = False
    misleading_keywords = ("mean",)  # Its mean lies above its location.

    @property
    def mean(self) -> Expr:
        return self.loc + EulerGamma * self.scale

    @property
    def variance(self) -> Expr:
        return pi**2 * self.scale**2 / 6

    def density(self, x: Expr) -> Expr:
        z = (x - self.loc) / self.scale
        return exp(-z - exp(-z)) / self.scale

    def cdf(self, x: Expr) -> Expr:
        return exp(-exp(-(x - self.loc) / self.scale))

    def quantile(self, level: Expr) -> Expr:
        return self.loc - self.scale * log(-log(level))

    @property
    def in_scipy(self) -> ScipyCall:
        return ScipyCall("gumbel_r", self.loc, self.scale)
