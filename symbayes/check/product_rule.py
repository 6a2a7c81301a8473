"""Links between densities that hold in every model, as Bayes' rule does."""

from collections import Counter

from sympy import Expr, Mul, S, Symbol

from symbayes.algebra.indexed import Integral, Reduction, Total, names_in
from symbayes.algebra.matrices import name_of, without_shape
from symbayes.algebra.support import Interval
from symbayes.check.links import Link
from symbayes.check.truths.truths import Truths
from symbayes.model.questions import APPROXIMATIONS, Ask, Kind


def holds_by_the_product_rule(link: Link, truths: Truths) -> bool:
    """p(A | B) is p(A, B)/p(B). All these joint densities must cancel, but for constant ones."""
    left_side, right_side = (_joints_in(side, truths) for side in link.sides)
    if left_side is None or right_side is None:
        return False
    joints = left_side.copy()
    joints.subtract(right_side)
    moving = {*map(name_of, link.moving)}
    left = [names for names, power in joints.items() if power and names]
    return not left or (bool(moving) and all(moving.isdisjoint(names) for names in left))


def _joints_in(side: Expr, truths: Truths) -> Counter[frozenset[Symbol]] | None:
    """The power of each joint density in a product. One may be integrated over a variable."""
    joints: Counter[frozenset[Symbol]] = Counter()
    for factor, power in (each.as_base_exp() for each in Mul.make_args(side)):
        if isinstance(factor, Integral | Total):
            own = _marginal(factor, truths)
        elif _is_of_whole_variables(factor):
            given = truths.given(factor)
            own = Counter({given | {*map(without_shape, factor.operands)}: 1, given: -1})
        else:
            return None
        if own is None or not power.is_Integer:
            return None
        joints.update({names: count * int(power) for names, count in own.items()})
    return joints


def _marginal(integral: Reduction, truths: Truths) -> Counter[frozenset[Symbol]] | None:
    name, *ends = integral.plate
    laws, joints = truths.model.laws_of(name_of(name)), _joints_in(integral.args[0], truths)
    if not laws or joints is None:
        return None
    name, support = name_of(name), laws[0].distribution.support
    is_interval = isinstance(support, Interval)
    is_whole = ends in ([-S.Infinity, S.Infinity], [*support.expressions] * is_interval)
    holding = [(names, power) for names, power in joints.items() if name in names and power]
    is_sum = is_interval and support.discrete
    if (
        not is_whole
        or [power for _, power in holding] != [1]
        or is_sum != isinstance(integral, Total)
    ):
        return None
    joints.update({holding[0][0]: -1, holding[0][0] - {name}: 1})
    return joints


def _is_of_whole_variables(density: Expr) -> bool:
    if not (isinstance(density, Ask) and density.kind is Kind.DENSITY and density.operands):
        return False
    if density.scope in APPROXIMATIONS:
        return False  # The model's product rule doesn't tie an approximation to its densities.
    parts = [*map(without_shape, (*density.operands, *density.given))]
    return all(part.is_Symbol for part in parts) and names_in(density.args[1]).isdisjoint(
        density.given
    )
