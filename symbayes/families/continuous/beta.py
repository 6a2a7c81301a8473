"""The beta: density ∝ x^(alpha - 1) (1 - x)^(beta - 1)."""

from collections.abc import Mapping

from sympy import And, Expr, S, log

from symbayes.algebra.constraints import Constraint, Range, positive
from symbayes.algebra.draws import Generators
from symbayes.algebra.functions import BetaCdf, BetaQuantile, When, beta_constant
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.quick import power, quotient, times
from symbayes.algebra.support import UNIT, Support
from symbayes.families.base import UNDEFINED, Family, Match, ScipyCall
from symbayes.families.continuous.quantile_fit import fit_beta


class Beta(Family):
    name = "Beta"
    aliases = ("Be",)
    misleading_keywords = ("loc", "location")  # SciPy's shifts it.
    readings = (("alpha", "beta"),)
    by_keyword = (("mean", "var"), ("mean", "sd"), ("mean", "concentration"), ("quantiles",))
    invalid_means_divergent = True

    def define(self, given: Mapping[str, Expr]) -> None:
        if "quantiles" in given:
            self.alpha, self.beta = fit_beta(given["quantiles"])
        elif "mean" in given:
            mean, size = given["mean"], given.get("concentration")
            if size is None:
                size = (
                    mean * (1 - mean) / (given["var"] if "var" in given else given["sd"] ** 2) - 1
                )
            self.alpha, self.beta = mean * size, (1 - mean) * size
            self.concentration = size
            return
        else:
            self.alpha, self.beta = given["alpha"], given["beta"]
        self.concentration = self.alpha + self.beta

    @property
    def support(self) -> Support:
        return UNIT

    @property
    def constraints(self) -> list[Constraint]:
        if "mean" not in self.given:
            return positive(first_shape=self.alpha, second_shape=self.beta)
        return [
            *positive(**self.given),
            Constraint(1 - self.given["mean"], Range.POSITIVE, "one minus the mean"),
            Constraint(self.concentration, Range.POSITIVE, "alpha + beta, as the moments fix it,"),
        ]

    @property
    def mean(self) -> Expr:
        return quotient(self.alpha, self.concentration)

    @property
    def variance(self) -> Expr:
        return self.alpha * self.beta / (self.concentration**2 * (self.concentration + 1))

    @property
    def mode(self) -> Expr:
        a, b = self.alpha, self.beta
        at_an_end = When(
            And(a <= 1, b >= 1, a < b), 0, When(And(a >= 1, b <= 1, a > b), 1, UNDEFINED)
        )
        return When(And(a > 1, b > 1), (a - 1) / (a + b - 2), at_an_end)

    def density(self, x: Expr) -> Expr:
        a, b = self.alpha, self.beta
        return times(power(x, a - 1), power(1 - x, b - 1), beta_constant(a, b))

    def cdf(self, x: Expr) -> Expr:
        return BetaCdf(self.alpha, self.beta, x)

    def tail(self, x: Expr) -> Expr:
        return BetaCdf(self.beta, self.alpha, 1 - x)

    def quantile(self, level: Expr) -> Expr:
        return BetaQuantile(self.alpha, self.beta, level)

    def draw(self, random: Generators) -> Expr:
        return random.number("beta", self.alpha, self.beta)

    @property
    def in_scipy(self) -> ScipyCall:
        return ScipyCall("beta", self.alpha, self.beta)

    @classmethod
    def recognise(cls, kernel: Kernel) -> Match | None:
        x = kernel.variable
        if (found := kernel.read(log(x), log(1 - x, evaluate=False))) is None:
            return None
        a, b = found[0] + 1, found[1] + 1
        return Match(cls(alpha=a, beta=b), quotient(S.One, beta_constant(a, b)))
