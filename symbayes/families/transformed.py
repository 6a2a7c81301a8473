"""The law of a one-to-one function of a variable."""

from dataclasses import dataclass, replace

from sympy import Expr

from symbayes.algebra.constraints import Constraint
from symbayes.algebra.indexed import substitute, uses
from symbayes.algebra.support import Interval, is_finite
from symbayes.families.base import VALUE, Distribution, Rewrite


@dataclass(frozen=True)
class Transformed(Distribution):
    """The law of `forward` at a draw from `base`. Both maps are formulas in `VALUE`.

    A discrete base may only be shifted or reflected, so that it stays on the integers.
    """

    base: Distribution
    forward: Expr
    backward: Expr
    on: Interval
    increasing: bool

    @property
    def name(self) -> str | None:  # type: ignore[override]
        return "Discrete" if is_finite(self.on) else None

    def _to(self, x: Expr) -> Expr:
        return substitute(self.forward, {VALUE: x})

    def _back(self, x: Expr) -> Expr:
        return substitute(self.backward, {VALUE: x})

    @property
    def slope(self) -> Expr | None:
        """The slope, if the map is a straight line."""
        slope = self.forward.diff(VALUE)
        return None if uses(slope, VALUE) else slope

    @property
    def support(self) -> Interval:
        return self.on

    @property
    def constraints(self) -> list[Constraint]:
        return self.base.constraints

    def density(self, x: Expr) -> Expr:
        jacobian = substitute(self.backward.diff(VALUE), {VALUE: x})
        return self.base.density(self._back(x)) * (jacobian if self.increasing else -jacobian)

    @property
    def mean(self) -> Expr | None:
        return None if self.slope is None or self.base.mean is None else self._to(self.base.mean)

    @property
    def variance(self) -> Expr | None:
        spread = self.base.variance
        return None if self.slope is None or spread is None else self.slope**2 * spread

    @property
    def mode(self) -> Expr | None:
        return None if self.slope is None or self.base.mode is None else self._to(self.base.mode)

    def cdf(self, x: Expr) -> Expr | None:
        if self.increasing:
            return self.base.cdf(self._back(x))
        return None if self.on.discrete else self.base.tail(self._back(x))

    def tail(self, x: Expr) -> Expr | None:
        if self.increasing:
            return self.base.tail(self._back(x))
        return None if self.on.discrete else self.base.cdf(self._back(x))

    def quantile(self, level: Expr) -> Expr | None:
        if self.on.discrete and not self.increasing:
            return None
        point = self.base.quantile(level if self.increasing else 1 - level)
        return None if point is None else self._to(point)

    def mapped(self, rewrite: Rewrite) -> "Transformed":
        return replace(
            self,
            base=self.base.mapped(rewrite),
            forward=rewrite(self.forward),
            backward=rewrite(self.backward),
            on=self.on.mapped(rewrite),
        )
