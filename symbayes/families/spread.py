"""A normal's spread, which books give as a variance, a standard deviation or a precision."""

from collections.abc import Mapping

from sympy import Expr, Mul, S, exp, pi, sqrt

from symbayes.algebra.constraints import positive
from symbayes.algebra.indexed import raised
from symbayes.algebra.tidy import square_root


class Spread:
    def __init__(self, given: Mapping[str, Expr]) -> None:
        if "precision" in given:
            self.precision = given["precision"]
            self.var = 1 / self.precision
            self.constraints = positive(precision=self.precision)
        elif "sd" in given:
            self.var = given["sd"] ** 2
            self.precision = 1 / self.var
            self.constraints = positive(standard_deviation=given["sd"])
        else:
            self.var = given["var"]
            self.precision = 1 / self.var
            self.constraints = positive(variance=self.var)
        self.sd = given["sd"] if "sd" in given else square_root(self.var)
        self._as_precision = "precision" in given

    def bell(self, gap: Expr) -> Expr:
        """The normal density at this distance from its mean."""
        height = raised(self.precision, S.Half) if self._as_precision else 1 / self.sd
        return height / sqrt(2 * pi) * exp(Mul(-S.Half, self.precision, gap**2))
