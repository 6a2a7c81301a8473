"""What several families have in common."""

from collections.abc import Mapping

from sympy import Expr

from symbayes.algebra.constraints import Constraint, positive
from symbayes.algebra.support import POSITIVE, REALS, Support
from symbayes.families.base import Family


class LocationScale(Family):
    """One symmetric shape on the real line, shifted and stretched."""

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
    def mode(self) -> Expr:
        return self.loc


class Positive(Family):
    """A law on the positive numbers, whose arguments are all positive."""

    @property
    def support(self) -> Support:
        return POSITIVE

    @property
    def constraints(self) -> list[Constraint]:
        return positive(**self.given)
