"""Fisher's F: the ratio of two chi-squareds, each over its degrees of freedom."""

from collections.abc import Mapping

from sympy import Expr

from symbayes.algebra.constraints import Constraint, positive
from symbayes.algebra.kernel import Kernel
from symbayes.families.base import ScipyCall
from symbayes.families.continuous.beta_prime import BetaPrime


class F(BetaPrime):
    name = "F"
    spoken = "Fisher F"
    aliases = ("FDist", "FDistribution", "FisherSnedecor")
    cased_aliases = ("F",)  # A small f is some density.
    readings = (("df1", "df2"),)

    def define(self, given: Mapping[str, Expr]) -> None:
        self.df1, self.df2 = given["df1"], given["df2"]
        super().define({"alpha": self.df1 / 2, "beta": self.df2 / 2, "scale": self.df2 / self.df1})

    @property
    def constraints(self) -> list[Constraint]:
        return positive(**self.given)

    @property
    def in_scipy(self) -> ScipyCall:
        return ScipyCall("f", self.df1, self.df2)

    @classmethod
    def recognise(cls, kernel: Kernel) -> None:
        """Its kernel is a beta prime's, and gets that name."""
