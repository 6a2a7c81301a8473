"""The Cauchy: density ∝ 1/(1 + (x - loc)²/scale²)."""

from collections.abc import Mapping

from sympy import Expr, S, atan, pi, tan

from symbayes.algebra.constraints import Constraint, positive
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.support import REALS, Support
from symbayes.algebra.tidy import square_root
from symbayes.families.base import UNDEFINED, Family, Match


class Cauchy(Family):
    name = "Cauchy"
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
        return UNDEFINED

    @property
    def variance(self) -> Expr:
        return UNDEFINED

    @property
    def mode(self) -> Expr:
        return self.loc

    def density(self, x: Expr) -> Expr:
        return 1 / (pi * self.scale * (1 + (x - self.loc) ** 2 / self.scale**2))

    def cdf(self, x: Expr) -> Expr:
        return S.Half + atan((x - self.loc) / self.scale) / pi

    def tail(self, x: Expr) -> Expr:
        return S.Half - atan((x - self.loc) / self.scale) / pi

    def quantile(self, level: Expr) -> Expr:
        return self.loc + self.scale * tan(pi * (level - S.Half))

    @classmethod
    def recognise(cls, kernel: Kernel) -> Match | None:
        if (bump := kernel.bump()) is None or bump[2] != -1:
            return None
        scale = square_root(bump[1])
        return Match(cls(bump[0], scale), pi * scale)
