"""What accumulates on the way to an answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sympy import Basic, Expr, Float, S, Symbol

from symbayes.algebra.indexed import substitute
from symbayes.answers.results import Method
from symbayes.engine.steps import Derivation

_ESTIMATE = "#"


def is_estimate(name: Symbol) -> bool:
    """Whether the name stands for a number that was found numerically."""
    return bool(name.name.startswith(_ESTIMATE))


@dataclass
class Trail:
    """Derivations, conditions and checks. A number found numerically is a symbol in `estimates`."""

    derivations: list[Derivation] = field(default_factory=list)
    conditions: list[Basic] = field(default_factory=list)
    estimates: dict[Symbol, tuple[Any, float]] = field(default_factory=dict)
    method: Method = Method.EXACT
    checked: bool = True
    message: str | None = None

    def follow(self, other: "Trail") -> None:
        self.derivations += [d for d in other.derivations if d not in self.derivations]
        self.rest_on(other.conditions)
        self.estimates |= other.estimates
        self.weaken(other.method)
        self.checked &= other.checked
        self.message = self.message or other.message

    def rest_on(self, conditions: Iterable[Basic]) -> None:
        self.conditions = list(dict.fromkeys([*self.conditions, *conditions]))

    def weaken(self, method: Method) -> None:
        self.method = max(self.method, method, key=list(Method).index)

    def estimate(self, value: Any, error: float, method: Method = Method.NUMERIC) -> Expr:
        """A stand-in for a computed number. An infinite or undefined one was shown to be so."""
        if value != value or abs(value) == float("inf"):
            return S.NaN if value != value else S.Infinity if value > 0 else S.NegativeInfinity
        self.weaken(method)
        symbol = Symbol(f"{_ESTIMATE}{value!s}±{error}")
        self.estimates[symbol] = (value, float(error))
        return symbol

    def numbers(self, expression: Basic) -> Basic:
        """The expression with each estimate's value in its place."""
        values = {symbol: Float(value, 30) for symbol, (value, _) in self.estimates.items()}
        return substitute(expression, values)
