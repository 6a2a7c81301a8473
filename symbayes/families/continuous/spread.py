"""A normal's spread, which books give as a variance, a standard deviation or a precision."""

from collections.abc import Mapping
from functools import cached_property

from sympy import Expr, S, pi, sqrt

from symbayes.algebra.constraints import positive
from symbayes.algebra.nodes import raised
from symbayes.algebra.quick import exponential, times
from symbayes.algebra.tidy import square_root

ROOT_TWO_PI = sqrt(2 * pi)
_STANDARD_HEIGHT = 1 / ROOT_TWO_PI


class Spread:
    def __init__(self, given: Mapping[str, Expr]) -> None:
        if "precision" in given:
            self.precision = given["precision"]
            self.var = raised(self.precision, -1)
            self.constraints = positive(precision=self.precision)
        elif "sd" in given:
            self.var = given["sd"] ** 2
            self.precision = 1 / self.var
            self.constraints = positive(standard_deviation=given["sd"])
        else:
            self.var = given["var"]
            self.precision = 1 / self.var
            self.constraints = positive(variance=self.var)
        self._given = given

    @cached_property
    def sd(self) -> Expr:
        return self._given["sd"] if "sd" in self._given else square_root(self.var)

    def bell(self, gap: Expr) -> Expr:
        """The normal density at this distance from its mean."""
        height = raised(self.precision, S.Half) if "precision" in self._given else 1 / self.sd
        exponent = times(-S.Half, self.precision, raised(gap, 2))
        return times(height, _STANDARD_HEIGHT, exponential(exponent))
