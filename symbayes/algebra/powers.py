"""Gathering the powers in a product, where the signs allow it."""

from sympy import Expr, Mul, S

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import raised
from symbayes.algebra.tidy import tidy


def merged_powers(product: Expr, facts: Facts) -> Expr:
    """A product with the powers of each positive base gathered, and its gamma ratios reduced."""
    powers: dict[Expr, Expr] = {}
    for factor in Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        splits = base.is_Mul or base.is_Pow
        parts = Mul.make_args(base) if splits else ()
        if not parts or not all(facts.holds(part.as_base_exp()[0] > 0) for part in parts):
            parts = ()
        for inner, inner_power in [part.as_base_exp() for part in parts] or [(base, 1)]:
            powers[inner] = powers.get(inner, S.Zero) + exponent * inner_power
    return tidy(Mul(*(raised(base, tidy(exponent)) for base, exponent in powers.items())))
