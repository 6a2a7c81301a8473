"""Beta and gamma laws at points too near an end for floats, where one term of a series is exact.

With a shape of 0.001, half of a gamma's mass lies below 1e-300.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sympy import Expr, Rational, S, log

from symbayes.algebra import functions as fn

LEAST_POINT = Rational(1, 10**280)
"""Below this a point is known by its log alone. Its product with a shape is still negligible."""


class End(NamedTuple):
    """As `distance` goes to 0, a probability is `mass`, or 1 less that if `is_rest`."""

    distance: Expr
    mass: Expr
    is_rest: bool


def ends_of(probability: Expr) -> Iterator[End]:
    if isinstance(probability, fn.BetaCdf):
        a, b, x = probability.args
        yield End(x, x**a / (a * fn.beta_function(a, b)), False)
        yield End(one_less(x), one_less(x) ** b / (b * fn.beta_function(a, b)), True)
    elif isinstance(probability, fn.GammaCdf | fn.GammaTail):
        shape, x = probability.args
        yield End(x, x**shape / fn.gamma_function(shape + 1), isinstance(probability, fn.GammaTail))


def power_near_zero(quantile: Expr) -> Expr:
    """A tiny beta or gamma quantile to the power of its first shape."""
    a, *others, level = quantile.args
    return level * (a * fn.beta_function(a, *others) if others else fn.gamma_function(a + 1))


def one_less(x: Expr) -> Expr:
    """1 - x, as a function of the same kind where there is one."""
    if isinstance(x, fn.BetaQuantile):
        a, b, level = x.args
        return fn.BetaQuantile(b, a, 1 - level)
    return fn.complement(x) if isinstance(x, fn.Expit) else 1 - x


def without_one_less(node: Expr) -> Expr:
    """1 - expit(z) as expit(-z), and likewise for a beta quantile and its logit."""
    if isinstance(node, fn.Logit) and isinstance(p := node.args[0], fn.BetaQuantile):
        return log(p) - log(one_less(p))
    is_rest = node.is_Add and len(node.args) == 2 and S.One in node.args
    return one_less(1 - node) if is_rest else node
