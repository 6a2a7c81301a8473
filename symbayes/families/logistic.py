"""The logistic: P(X ≤ x) = expit((x - loc)/scale)."""

from collections.abc import Mapping

from sympy import Expr, exp, pi

from symbayes.algebra.constraints import Constraint, positive
from symbayes.algebra.functions import Expit, Logit
from symbayes.algebra.support import REALS, Support
from symbayes.families.base import Family


class Logistic(Family):
    name = "Logistic"
    readings = (("loc", "scale"),)
    symmetric = True

    def define(self, given: Mapping[str, Expr]) -> None:
        self.loc, self.scale = given["loc"], given["scale"]

    @property
    def support(self) -> Support:
        return REALS

    @property
    def constraints(self) -> list[Constraint]:
        return positive(scale=self.scale)

    @property
    def mean(self) -> Expr:
        return self.loc

    @property
    def variance(self) -> Expr:
        return pi**2 * self.scale**2 / 3

    @property
    def mode(self) -> Expr:
        return self.loc

    def density(self, x: Expr) -> Expr:
        decay = exp(-(x - self.loc) / self.scale)
        return decay / (self.scale * (1 + decay) ** 2)

    def cdf(self, x: Expr) -> Expr:
        return Expit((x - self.loc) / self.scale)

    def tail(self, x: Expr) -> Expr:
        return Expit((self.loc - x) / self.scale)

    def quantile(self, level: Expr) -> Expr:
        return self.loc + self.scale * Logit(level)
