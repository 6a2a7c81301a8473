"""Questions, as expression nodes, so that they can be combined by arithmetic and used in claims."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from sympy import Basic, Symbol, Tuple
from sympy.core.symbol import Str

from symbayes.algebra.nodes import Node


class Kind(StrEnum):
    """What is asked, with its operands. Each value is the word that the notation uses."""

    LAW = "law"  # (target, ...): names, elements or functions of them; none means every unknown
    DENSITY = "density"  # (target, ...): the law's density at the targets' own values, π(θ | x)
    CONDITIONALS = "conditionals"  # ()
    LIMIT = "limit"  # (target, constant, destination)
    ASYMPTOTIC = "asymptotic"  # (target,)
    CONJUGATE_PRIOR = "conjugate_prior"  # (target,)
    SUFFICIENT = "sufficient"  # (target,)
    MEAN = "E"  # (expression,)
    VARIANCE = "Var"  # (expression,)
    SD = "SD"  # (expression,)
    COVARIANCE = "Cov"  # (expression, expression)
    MODE = "mode"  # (expression,)
    MEDIAN = "median"  # (expression,)
    QUANTILE = "quantile"  # (expression, level)
    INTERVAL = "interval"  # (expression, level)
    HDI = "hdi"  # (expression, level)
    PROBABILITY = "P"  # (condition,)
    PDF = "pdf"  # (expression, point)
    EVIDENCE = "evidence"  # ()
    BAYES_FACTOR = "bayes_factor"  # (condition,)
    WEIGHTS = "weights"  # (target,)
    PRIOR_SAMPLE_SIZE = "prior_sample_size"  # (target,)


class Scope(StrEnum):
    """What a question is conditional on, besides what follows its bar."""

    DATA = "data"  # all the observations, unless the bar names some of them
    PRIOR = "prior"  # nothing
    REST = "rest"  # every other variable


LAW_KINDS = frozenset({Kind.LAW, Kind.LIMIT, Kind.ASYMPTOTIC, Kind.CONJUGATE_PRIOR})
"""Questions whose answer is a distribution."""


class Ask(Node):
    """A question. `given` holds what follows the bar: names, elements and conditions."""

    @staticmethod
    def of(
        kind: Kind, *operands: Any, given: Sequence[Basic] = (), scope: Scope = Scope.DATA
    ) -> "Ask":
        return Ask(Str(kind.value), Tuple(*operands), Tuple(*given), Str(scope.value))

    @property
    def kind(self) -> Kind:
        return Kind(self.args[0].name)

    @property
    def operands(self) -> tuple[Basic, ...]:
        return self.args[1].args

    @property
    def given(self) -> tuple[Basic, ...]:
        return self.args[2].args

    @property
    def scope(self) -> Scope:
        return Scope(self.args[3].name)

    def asking(self, kind: Kind, *operands: Any) -> "Ask":
        """Another question under the same condition."""
        return Ask.of(kind, *operands, given=self.given, scope=self.scope)

    def _eval_derivative(self, variable: Symbol) -> None:
        return None


def asks_in(expression: Basic) -> list[Ask]:
    """The outermost questions in an expression, each once."""
    if isinstance(expression, Ask):
        return [expression]
    return list(dict.fromkeys(ask for arg in expression.args for ask in asks_in(arg)))
