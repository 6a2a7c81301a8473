"""Nodes that put one of the plan's operations into a formula."""

from collections.abc import Sequence
from typing import Any

from sympy import Add, Basic, Expr, Symbol, beta, binomial, exp, factorial, gamma, oo
from sympy.core.symbol import Str

from symbayes.algebra.indexed import Plate, Reduction
from symbayes.algebra.nodes import Node, Terms, rebuilt
from symbayes.algebra.quick import exponential


class Call(Node):
    """`Call(op, *operands)`: an operation on numbers, entry by entry."""


class Logarithm(Node):
    """The log of a density, which may be 0 or too small for a float."""


class Scatter(Node):
    """`Scatter(probabilities, means, variances)`: a mixture's variance, from a `Tuple` of each."""

    def written_out(self) -> Expr:
        mean = Add(*(p * m for p, m, _ in zip(*self.args, strict=True)))
        return Add(*(p * (v + (m - mean) ** 2) for p, m, v in zip(*self.args, strict=True)))


class Crossing(Reduction):
    """The least value of its index at which a probability reaches a level."""

    @classmethod
    def of(cls, probability: Expr, point: Symbol, level: Expr) -> "Crossing":
        return cls(Terms(probability, level), point, -oo, oo)

    @property
    def probability(self) -> Expr:
        return self.body.args[0]

    @property
    def level(self) -> Expr:
        return self.body.args[1]


class WholeCrossing(Crossing):
    """The same, among the whole numbers."""


class Slice(Reduction):
    """A step of a slice sampler from the current value, for a kernel in its index."""

    @classmethod
    def of(cls, kernel: Expr, plate: Plate, current: Expr) -> "Slice":
        return cls(Terms(kernel, current), *plate)


class Part(Node):
    """`Part(field, key, *arguments)`: a field of the result of a numeric helper's call."""


def call(op: str, *operands: Any) -> Expr:
    return Call(Str(op), *operands)


LOST = call("lost")
"""A value that exists, but that floats can't reach. A result that it enters is an error."""


def is_call(node: Expr, op: str) -> bool:
    return isinstance(node, Call) and node.args[0].name == op


def remade(node: Basic, args: Sequence[Basic]) -> Basic:
    """The node with other arguments, quickly. A comparison stays for the code to make."""
    if node.is_Relational:
        return node.func(*args, evaluate=False)
    return exponential(*args) if isinstance(node, exp) else rebuilt(node, args)


def gamma_arguments(node: Expr) -> tuple[list[Expr], list[Expr]]:
    """Those of the gamma functions that it is a ratio of, above the line and below."""
    if isinstance(node, gamma | factorial):
        return [node.args[0] + int(isinstance(node, factorial))], []
    if isinstance(node, binomial):
        n, k = node.args
        return [n + 1], [k + 1, n - k + 1]
    return ([*node.args], [Add(*node.args)]) if isinstance(node, beta) else ([], [])
