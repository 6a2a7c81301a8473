"""Leading some chains into narrow modes, which they would never come upon by themselves.

Each term of a mixture that could hide a peak is made broad and high, and then narrowed again step
by step. A chain that stays in such a peak while others don't is reported as not mixed.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sympy import Add, Basic, Expr, Ge, Gt, Le, Lt, Mul, Pow, S, Symbol, exp

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Element, Product, over, substitute, uses
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import Interval, Points, Support, conjuncts
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.engine.eliminate import Unknown
from symbayes.numerics.floats.shapes import peaked_sums

SHARPNESS = Symbol("#sharpness")
_NARROWEST = 10**26
"""The precision of the narrowest peak that floats can hold, where values are about 1."""
SCHEDULE = np.geomspace(1 / _NARROWEST, 1, 260)
"""Each step narrows a normal peak by a ninth, which a slice step can follow."""
_MOST_COMPONENTS = 12
_PULL = 10
"""The log of how far a softened term stands above the rest of its mixture."""


def with_sharpness(compiler: BatchCompiler) -> BatchCompiler:
    return replace(compiler, names=(*compiler.names, SHARPNESS))


def softened(kernel: Expr, names: Sequence[Symbol]) -> Expr | None:
    """A formula in `SHARPNESS` that is the kernel at 1. None if the kernel can hide no peak."""
    sums = set(peaked_sums(kernel, names))

    def term_of_mixture(term: Expr) -> Expr:
        pull = exp(_PULL * (1 - SHARPNESS)) if uses(term, *names) else S.One
        return pull * Pow(
            term.replace(Indicator, lambda test: _sloped(test, names)), SHARPNESS, evaluate=False
        )

    def visit(node: Basic, in_density: bool) -> Basic:
        if (
            node in sums
            and node.is_Add
            and in_density
            and not any(t.could_extract_minus_sign() for t in node.args)
        ):
            return Add(*map(term_of_mixture, node.args))
        if node in sums:
            return node.replace(exp, lambda u: exp(SHARPNESS * u if uses(u, *names) else u))
        args = tuple(visit(arg, in_density and not isinstance(node, exp)) for arg in node.args)
        return node if args == node.args else node.func(*args)

    return visit(kernel, True) if sums else None


def summed_out(joint: Expr, label: Unknown, compiler: BatchCompiler) -> Expr | None:
    """The joint density without a label that has a few values, if each row has just its own."""
    values, plates = _values_of(label.prior.support, compiler), label.plates
    if not values or len(plates) > 1:
        return None
    rest, rows, own = S.One, S.One, Element(label.name, plates[0].index) if plates else label.name
    for factor in Mul.make_args(
        joint.replace(lambda node: isinstance(node, Factors), lambda node: node.multiplied())
    ):
        if not uses(factor, label.name):
            rest *= factor
        elif not plates:
            rows *= factor
        elif isinstance(factor, Product) and factor.plate.ends == plates[0].ends:
            rows *= substitute(factor.body, {factor.plate.index: plates[0].index})
        else:
            return None
    mixture = Add(*(rows.xreplace({own: value}) for value in values))
    return None if uses(mixture, label.name) else rest * over(Product, mixture, plates)


def _values_of(support: Support | None, compiler: BatchCompiler) -> Sequence[Expr]:
    if isinstance(support, Points):
        return support.values if len(support.values) <= _MOST_COMPONENTS else ()
    if not (isinstance(support, Interval) and support.discrete and support.bounded):
        return ()
    if not all(map(compiler.env.knows, support.expressions)):
        return ()
    first, last = map(compiler.whole, support.expressions)
    return [*map(S, range(first, last + 1))] if last - first < _MOST_COMPONENTS else ()


def _sloped(test: Basic, names: Sequence[Symbol]) -> Expr:
    """An indicator, with a steep slope in place of each cliff."""
    result = S.One
    for part in conjuncts(test):
        if isinstance(part, Ge | Gt | Le | Lt) and uses(part, *names):
            result *= When(part, 1, exp(-_NARROWEST * (part.gts - part.lts) ** 2))
        else:
            result *= Indicator(part)
    return result
