"""Finding a variable's support from the indicators among its factors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sympy import (
    Abs,
    And,
    Basic,
    Eq,
    Expr,
    Ge,
    Gt,
    Le,
    Lt,
    Max,
    Min,
    Mul,
    Ne,
    Not,
    S,
    Symbol,
    ceiling,
    floor,
    oo,
)

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import (
    Largest,
    Plate,
    Plates,
    Product,
    Smallest,
    over,
    split_factors,
    uses,
)
from symbayes.algebra.inversion import one_to_one
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.support import Interval, conjuncts
from symbayes.algebra.tidy import factored
from symbayes.engine.collecting.sums import extreme_over


class Restricted(NamedTuple):
    """A support, and the factors that are left. The support may turn out to be empty."""

    support: Interval
    factors: list[Expr]


def restrict(
    factors: Iterable[Expr], variable: Symbol, within: Interval, facts: Facts
) -> Restricted:
    """Turn each indicator that can be solved for the variable into a bound."""
    bounds = Restriction(variable, within, facts)
    left = [rest for factor in factors for rest in bounds.take(factor, ())]
    if not (bounds.lowers or bounds.uppers):
        return Restricted(within, left)
    return Restricted(bounds.interval(within), left)


def not_empty(support: Interval) -> Basic:
    """The condition that a support holds some mass."""
    if support.lower == oo or support.upper == -oo:
        return S.false
    if not support.bounded:
        return S.true
    lowers, uppers = support.all_bounds
    order = Le if support.discrete else Lt
    pairs = ((lower, upper) for lower in lowers for upper in uppers)
    return And(*(order(*pair) for pair in pairs if not _are_alternatives(*pair)))


def _are_alternatives(lower: Expr, upper: Expr) -> bool:
    """Different values of one datum switch them on, as y = 1 and y = 0 do in a probit."""
    are_switched = all(isinstance(end, When) and end.has(oo, -oo) for end in (lower, upper))
    return are_switched and lower.args[0] != upper.args[0]


class Restriction:
    """The bounds that conditions put on a variable, which is known to lie `within`."""

    def __init__(self, variable: Symbol, within: Interval, facts: Facts) -> None:
        self.variable, self.within = variable, within
        self.facts = facts.assuming(within.interior(variable))
        self.lowers: list[Expr] = []
        self.uppers: list[Expr] = []

    def interval(self, outer: Interval) -> Interval:
        """The part of an interval that the bounds noted so far leave."""
        lower = self.facts.extreme(Max, [outer.lower, *self.lowers])
        upper = self.facts.extreme(Min, [outer.upper, *self.uppers])
        return Interval(lower, upper, self.within.discrete)

    def take(self, factor: Expr, plates: Plates) -> Iterator[Expr]:
        """Note the factor's bounds, and yield what remains of it."""
        if not (uses(factor, self.variable) and factor.has(Indicator)):
            yield factor
        elif factor.is_Mul:
            for part in factor.args:
                yield from self.take(part, plates)
        elif isinstance(factor, Product) and not uses(factor.plate.ends, self.variable):
            body = Mul(*self.take(factor.body, (*plates, factor.plate)))
            yield S.One if body == 1 else over(Product, body, [factor.plate])
        elif isinstance(factor, Indicator):
            parts = conjuncts(factor.condition)
            yield from (Indicator(part) for part in parts if not self.note(part, plates))
        elif not self._note_switched(factor, plates):
            yield factor

    def note(self, condition: Basic, plates: Sequence[Plate] = ()) -> bool:
        """Note the condition as bounds, if it can be solved."""
        found = self.facts.attempt(self._solved, condition)
        for is_lower, bound in found or ():
            extreme = extreme_over(is_lower, bound, plates, self.facts)
            (self.lowers if is_lower else self.uppers).append(extreme)
        return found is not None

    def _note_switched(self, factor: Expr, plates: Sequence[Plate]) -> bool:
        """1{c}^y bounds the variable only where y is positive, as in a probit's likelihood."""
        base, switch = factor.as_base_exp()
        if uses(switch, self.variable) or not self.facts.holds(Ge(switch, 0)):
            return False
        if isinstance(base, Indicator):
            sides = [*map(self._solved, conjuncts(base.condition))]
            found = None if None in sides else [bound for side in sides for bound in side or ()]
        elif isinstance(1 - base, Indicator):
            found = self._solved(Not((1 - base).condition))
        else:
            return False
        for is_lower, bound in found or ():
            switched = When(switch > 0, bound, -oo if is_lower else oo)
            switched = over(Largest if is_lower else Smallest, switched, plates)
            (self.lowers if is_lower else self.uppers).append(switched)
        return found is not None

    def _solved(self, relation: Basic) -> list[tuple[bool, Expr]] | None:
        """Each bound, and whether it is a lower one."""
        if not relation.is_Relational or not uses(relation, self.variable):
            return None
        if not relation.lhs.is_commutative:
            return None
        if isinstance(relation, Eq | Ne):
            return self._solved_equation(relation)
        strict = isinstance(relation, Lt | Gt)
        if isinstance(relation.lts, Abs) and not uses(relation.gts, self.variable):
            inner, order = relation.lts.args[0], Lt if strict else Le
            sides = [self._solved(order(side, relation.gts)) for side in (inner, -inner)]
            return None if sides[0] is None or sides[1] is None else sides[0] + sides[1]
        gap = relation.gts - relation.lts
        if not gap.has(oo, -oo) and (function := one_to_one(gap, self.variable, self.facts)):
            if not function.straight:
                low, high = function.image(*self.within.expressions)
                above, below = self.facts.decide(Gt(high, 0)), self.facts.decide(Lt(low, 0))
                if not (above and below):
                    return self._settled(above, below)
            edge = function.backward(S.Zero)
            return [(function.increasing, self._rounded(edge, function.increasing, strict))]
        verdict = self.facts.holds(relation)
        if verdict is None:
            return self._between_roots(gap, strict)
        return [] if verdict else [(True, oo)]

    def _between_roots(self, gap: Expr, strict: bool) -> list[tuple[bool, Expr]] | None:
        """A quadratic that opens downwards is positive between its roots."""
        scale, rest = split_factors(factored(gap), self.variable)
        lines = [slope_and_offset(f, self.variable, self.variable) for f in Mul.make_args(rest)]
        if len(lines) != 2 or lines[0] is None or lines[1] is None:
            return None
        (a, b), (c, d) = lines[0], lines[1]
        if not self.facts.holds(Lt(scale * a * c, 0)):
            return None
        for low, high in ((-b / a, -d / c), (-d / c, -b / a)):
            if self.facts.holds(Lt(low, high)):
                return [(end == low, self._rounded(end, end == low, strict)) for end in (low, high)]
        return None

    def _settled(self, above: bool | None, below: bool | None) -> list[tuple[bool, Expr]] | None:
        """A curve that stays on one side of zero gives no bound, or leaves nothing."""
        if self.within.discrete:
            return None
        return [] if below is False else [(True, oo)] if above is False else None

    def _solved_equation(self, relation: Basic) -> list[tuple[bool, Expr]] | None:
        gap = relation.lhs - relation.rhs
        if self.within.discrete:
            sides = [self._solved(order(gap, 0)) for order in (Ge, Le)]
            if isinstance(relation, Ne) or sides[0] is None or sides[1] is None:
                return None
            return sides[0] + sides[1]
        if one_to_one(gap, self.variable, self.facts) is None:
            return None
        return [] if isinstance(relation, Ne) else [(True, oo)]

    def _rounded(self, edge: Expr, is_lower: bool, strict: bool) -> Expr:
        if not self.within.discrete:
            return edge
        step = (1 if is_lower else -1) if strict else 0
        if self.facts.is_integer(edge):
            return edge + step
        return (floor if is_lower == strict else ceiling)(edge) + step
