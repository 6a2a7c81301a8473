"""Ratios such as Γ(a + y)/Γ(a), rewritten so that they keep their digits however large a is."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Add, Basic, Expr, Mul, S, Symbol

from symbayes.algebra.indexed import Product, total, uses
from symbayes.algebra.nodes import Node
from symbayes.algebra.tidy import is_zero


class ReducedGamma(Node):
    """`ReducedGamma(a, c)` is Γ(a + c) over a function of a alone, which cancels in a ratio."""


def with_reduced_gammas(expr: Basic, inputs: Sequence[Symbol]) -> Basic:
    return (
        _Reducer(tuple(inputs)).visit(expr) if expr.has(sp.gamma, sp.factorial, sp.beta) else expr
    )


def _gammas(node: Basic) -> list[tuple[Expr, int]]:
    """The argument and the power of each gamma function that a node stands for."""
    if isinstance(node, sp.gamma | sp.factorial):
        return [(node.args[0] + int(isinstance(node, sp.factorial)), 1)]
    if isinstance(node, sp.beta):
        return [(node.args[0], 1), (node.args[1], 1), (Add(*node.args), -1)]
    return []


@dataclass(frozen=True)
class _Reducer:
    inputs: tuple[Symbol, ...]

    def visit(self, node: Basic) -> Basic:
        if not node.args or not uses(node, *self.inputs):
            return node
        if node.is_Mul:
            balanced = {part for part, power in self._powers(node).items() if is_zero(power)}
            node = self._reduced(node, balanced) if balanced else node
        args = tuple(map(self.visit, node.args))
        return node if args == node.args else node.func(*args)

    def _varying(self, argument: Expr) -> Expr:
        return Add(*(term for term in Add.make_args(argument) if uses(term, *self.inputs)))

    def _powers(self, node: Basic) -> dict[Expr, Expr]:
        """For each varying part of a gamma's argument, its power in a product."""
        pairs = [(self._varying(argument), S(power)) for argument, power in _gammas(node)]
        if node.is_Mul:
            pairs = [pair for factor in node.args for pair in self._powers(factor).items()]
        elif node.is_Pow:
            pairs = [(part, power * node.exp) for part, power in self._powers(node.base).items()]
        elif isinstance(node, Product):
            index, inner = node.plate.index, self._powers(node.body).items()
            pairs = [
                (part, S.NaN if uses(part, index) else total(power, [node.plate]))
                for part, power in inner
            ]
        powers: dict[Expr, Expr] = {}
        for part, power in pairs:
            if part != 0:
                powers[part] = powers.get(part, S.Zero) + power
        return powers

    def _reduced(self, node: Basic, balanced: set[Expr]) -> Basic:
        if node.is_Mul:
            return Mul(*(self._reduced(factor, balanced) for factor in node.args))
        if node.is_Pow or isinstance(node, Product):
            return node.func(self._reduced(node.args[0], balanced), *node.args[1:])
        found = [(argument, self._varying(argument), power) for argument, power in _gammas(node)]
        if not any(part in balanced for _, part, _ in found):
            return node
        return Mul(
            *(
                (
                    ReducedGamma(part, whole - part)
                    if part in balanced
                    else sp.gamma(whole, evaluate=False)
                )
                ** power
                for whole, part, power in found
            )
        )
