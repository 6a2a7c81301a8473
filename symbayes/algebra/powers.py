"""Gathering the powers in a product, where the signs allow it."""

from sympy import Add, Expr, Mul, Pow, S, binomial, factorial

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import in_gammas
from symbayes.algebra.nodes import raised
from symbayes.algebra.quick import times
from symbayes.algebra.tidy import length, tidy


def merged_powers(product: Expr, facts: Facts) -> Expr:
    """A product with the powers of each positive base gathered, and its gamma ratios reduced."""
    merged = _merged(product, facts)
    if not any(
        isinstance(part.as_base_exp()[0], binomial | factorial) for part in Mul.make_args(merged)
    ):
        return merged
    return min(merged, _merged(Mul(*map(_in_gammas, Mul.make_args(merged))), facts), key=length)


def with_bases_joined(product: Expr) -> Expr:
    """qⁿ q⁻ˣ as qⁿ⁻ˣ, which has a value at q = 0 too."""
    powers: dict[Expr, list[Expr]] = {}
    for base, exponent in (factor.as_base_exp() for factor in Mul.make_args(product)):
        powers.setdefault(base, []).append(exponent)
    return times(*(raised(base, Add(*exponents)) for base, exponents in powers.items()))


def has_a_power_of_zero(formula: Expr) -> bool:
    """Such as 0ˣ, which is 0 for all x but one."""
    return any(power.base == 0 for power in formula.atoms(Pow))


def _in_gammas(factor: Expr) -> Expr:
    base, power = factor.as_base_exp()
    gammas = in_gammas(base)
    return factor if gammas is None else gammas**power


def _merged(product: Expr, facts: Facts) -> Expr:
    powers: dict[Expr, Expr] = {}
    for factor in Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        parts = Mul.make_args(base) if base.is_Mul or base.is_Pow else ()
        positive = [part for part in parts if facts.holds(part.as_base_exp()[0] > 0)]
        rest = Mul(*(part for part in parts if part not in positive)) if parts else base
        for inner, power in [*(part.as_base_exp() for part in positive), (rest, S.One)]:
            powers[inner] = powers.get(inner, S.Zero) + exponent * power
    return tidy(times(*(raised(base, tidy(exponent)) for base, exponent in powers.items())))
