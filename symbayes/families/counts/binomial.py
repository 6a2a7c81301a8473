"""The number of successes in n trials."""

from collections.abc import Mapping

from sympy import Expr, S, exp, together

from symbayes.algebra.constraints import Constraint, Range, within
from symbayes.algebra.draws import Generators
from symbayes.algebra.functions import BetaCdf, When, choose, gamma_function, log_gamma
from symbayes.algebra.indexed import Plate, total, uses
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.nodes import raised
from symbayes.algebra.quick import power, times
from symbayes.algebra.support import Interval, Support
from symbayes.algebra.tidy import tidy
from symbayes.families.base import Family, Match, ScipyCall


class Binomial(Family):
    name = "Binomial"
    symbol = "Bin"
    aliases = ("B", "Bin", "Binom", "Bi")
    readings = (("n", "p"),)
    discrete = True

    def define(self, given: Mapping[str, Expr]) -> None:
        self.n, self.p = given["n"], given["p"]

    @property
    def support(self) -> Support:
        return Interval(S.Zero, self.n, discrete=True)

    @property
    def constraints(self) -> list[Constraint]:
        return within(Range.COUNT, number_of_trials=self.n) + within(
            Range.PROBABILITY, probability=self.p
        )

    @property
    def mean(self) -> Expr:
        return self.n * self.p

    @property
    def variance(self) -> Expr:
        return self.n * self.p * (1 - self.p)

    def summed(self, plate: Plate) -> "Binomial | None":
        return None if uses(self.p, plate.index) else Binomial(total(self.n, [plate]), self.p)

    def density(self, x: Expr) -> Expr:
        return times(choose(self.n, x), power(self.p, x), power(1 - self.p, self.n - x))

    def cdf(self, x: Expr) -> Expr:
        return When(x < self.n, BetaCdf(self.n - x, x + 1, 1 - self.p), 1)

    def tail(self, x: Expr) -> Expr:
        return When(x < self.n, BetaCdf(x + 1, self.n - x, self.p), 0)

    def draw(self, random: Generators) -> Expr:
        return random.number("binomial", self.n, self.p)

    @property
    def in_scipy(self) -> ScipyCall:
        return ScipyCall("binom", self.n, self.p)

    @classmethod
    def recognise(cls, kernel: Kernel) -> Match | None:
        x, ends = kernel.variable, kernel.gamma_shifts(-1, -1)
        if len(ends) != 1:
            return None
        found = kernel.read(x, log_gamma(x + 1), log_gamma(ends[0] - x))
        if found is None or found[1:] != (-1, -1):
            return None
        n, odds = ends[0] - 1, exp(found[0])
        # Over one denominator, a (1 - p)ⁿ outside cancels it, and leaves a value at p = 1.
        whole = raised(together(1 + odds), n)
        return Match(cls(n, tidy(odds / (1 + odds))), whole / gamma_function(n + 1))
