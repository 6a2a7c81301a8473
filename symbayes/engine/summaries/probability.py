"""The probability of a condition on one variable, by its law's own distribution function."""

from collections.abc import Sequence

from sympy import Add, And, Basic, Expr, Ge, Le, Mul, Ne, Not, Or, S, Symbol, oo

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Plate, uses
from symbayes.algebra.support import Interval, conjuncts, equal
from symbayes.engine.collecting.restrict import Restriction, not_empty
from symbayes.engine.collecting.sums import extreme_over
from symbayes.engine.factors import widest_support
from symbayes.families.base import Distribution, Family
from symbayes.families.truncated import Truncated

LONGEST_LISTED = 25
"""Up to this many masses are written out, so that a further unknown can be integrated out."""


def without_logic(expression: Expr) -> Expr:
    """The expression with `or`, `not` and `≠` in its indicators turned into arithmetic."""
    replacements = {node: _arithmetic(node.condition) for node in expression.atoms(Indicator)}
    return expression.xreplace(replacements)


def _arithmetic(condition: Basic) -> Expr:
    if isinstance(condition, Not):
        return 1 - _arithmetic(condition.args[0])
    if isinstance(condition, Ne):
        return 1 - Indicator(equal(*condition.args))
    if isinstance(condition, Or):
        return 1 - Mul(*(1 - _arithmetic(part) for part in condition.args))
    if isinstance(condition, And):
        return Mul(*map(_arithmetic, condition.args))
    return Indicator(condition)


def interval_of(
    indicators: Expr, x: Symbol, law: Distribution, facts: Facts
) -> tuple[Interval, Expr] | None:
    """The interval in which the indicators put x, and the factor of them that is free of x."""
    support = widest_support(law, facts)
    if not isinstance(support, Interval) or support.periodic:
        return None
    bounds = Restriction(x, support, facts)
    left = Mul(*bounds.take(indicators, ()))
    return None if uses(left, x) else (bounds.interval(Interval(-oo, oo)), left)


def probability(
    indicators: Expr, x: Symbol, law: Distribution, facts: Facts, may_list: bool = True
) -> Expr | None:
    if (found := interval_of(indicators, x, law, facts)) is None:
        return None
    (lower, upper), left = found[0].expressions, found[1]
    some = Indicator(not_empty(found[0]))
    if some == 0:
        return S.Zero
    mass = _listed(law, lower, upper, facts) if may_list else None
    before = lower - 1 if found[0].discrete else lower
    if mass is None and upper == oo:
        mass = law.tail_anywhere(before)
    elif mass is None:
        high, low = law.cdf_anywhere(upper), law.cdf_anywhere(before)
        mass = None if high is None or low is None else high - low
    return None if mass is None else facts.resolve(left * some * mass, by_values=True)


def upper_tail(g: Expr, x: Symbol, law: Distribution, facts: Facts) -> Expr | None:
    """P(x > c) for a count, as one function. 1 less its first masses has no digits when small."""
    is_event = all(isinstance(factor, Indicator) for factor in Mul.make_args(g))
    found = interval_of(g, x, law, facts) if is_event and law.support.discrete else None
    if found is None or not isinstance(law, Family) or found[0].upper != oo:
        return None
    masses = found[0].lower - law.support.expressions[0]
    return probability(g, x, law, facts, False) if masses.is_Integer and masses > 1 else None


def _listed(law: Distribution, lower: Expr, upper: Expr, facts: Facts) -> Expr | None:
    """A few masses added up, where that is plainer or of more use than a special function."""
    support = law.support
    if not (isinstance(support, Interval) and support.discrete):
        return None
    if lower == upper:
        return facts.resolve(law.density_anywhere(lower))
    if all(map(facts.is_constant, law.expressions)):
        return None
    if upper in (oo, support.upper):
        below = _listed_range(law, support.lower, lower - 1, facts)
        return None if below is None else 1 - below
    return _listed_range(law, support.lower if lower == -oo else lower, upper, facts)


def _listed_range(law: Distribution, lower: Expr, upper: Expr, facts: Facts) -> Expr | None:
    count = upper - lower + 1
    if not count.is_Integer or count > LONGEST_LISTED:
        return None
    return facts.resolve(Add(*(law.density_anywhere(lower + k) for k in range(int(count)))))


def censored(
    condition: Basic, x: Symbol, law: Distribution, plates: Sequence[Plate], facts: Facts
) -> tuple[Expr, Distribution] | None:
    """The probability of a censored observation, and its law given the censoring."""
    found = None if law.atoms else interval_of(Indicator(condition), x, law, facts)
    whole = law.support
    if found is None or found[1] != 1 or not isinstance(whole, Interval):
        return None
    lower, upper = found[0].expressions
    within = [
        Ge(extreme_over(False, lower - whole.lower, plates, facts), 0)
        if whole.lower != -oo and lower != -oo
        else S.true,
        Le(extreme_over(True, upper - whole.upper, plates, facts), 0)
        if whole.upper != oo and upper != oo
        else S.true,
    ]
    if not facts.require(And(*within)):
        return None
    cut = Truncated(
        law, whole.lower if lower == -oo else lower, whole.upper if upper == oo else upper
    )
    some = not_empty(cut.support)
    if not plates and facts.decide(some) is False:
        return S.Zero, cut
    for part in filter(facts.is_constant, conjuncts(some)):
        gap = (
            extreme_over(False, part.gts - part.lts, plates, facts) if part.is_Relational else None
        )
        if not facts.require(part if gap is None else part.func(0, gap)):
            return None
    # Where the support ends at an unknown, the range that was observed may lie beyond it.
    inside = Indicator(And(*(part for part in conjuncts(some) if not facts.is_constant(part))))
    mass = _listed(law, cut.lower, cut.upper, facts)
    return facts.resolve(inside * (cut.mass if mass is None else mass), by_values=True), cut
