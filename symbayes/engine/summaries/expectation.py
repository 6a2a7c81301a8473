"""Expectations under one scalar law, in closed form: the ratio of two normalisers."""

from collections.abc import Iterator

from sympy import (
    Abs,
    Add,
    Basic,
    Derivative,
    Expr,
    Max,
    Min,
    Mul,
    S,
    Subs,
    Symbol,
    Tuple,
    exp,
    log,
    oo,
    polygamma,
)

from symbayes.algebra.counting import counted
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Alias, Indicator, When
from symbayes.algebra.grouping import like_terms
from symbayes.algebra.indexed import (
    Element,
    Integral,
    Reduction,
    Total,
    fresh_index,
    substitute,
    uses,
)
from symbayes.algebra.powers import merged_powers
from symbayes.algebra.quick import is_undefined
from symbayes.algebra.support import Interval
from symbayes.algebra.tidy import length, tidy
from symbayes.engine.branches import cases_of
from symbayes.engine.collecting.collector import Collector
from symbayes.engine.factors import own_factor, widest_support
from symbayes.engine.integrate import Outcome, integrate
from symbayes.engine.summaries.probability import LONGEST_LISTED, probability, without_logic
from symbayes.families.base import VALUE, Distribution
from symbayes.families.counts.categorical import Categorical
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Combination, Mixture
from symbayes.families.transformed import Transformed
from symbayes.families.written import Finite, Flat

NOT_FINITE = (oo, -oo, S.NaN)


def expect(g: Expr, x: Symbol, law: Distribution, facts: Facts) -> Expr | None:
    """E(g) as x follows the law: `oo` or `nan` where that is shown, None with no closed form."""
    if not uses(g := counted(g, facts), x):
        return g
    if isinstance(law, Discrete):
        return law.average(lambda value: _at_point(g, x, value, facts))
    if not law.normalised:
        return None
    routes = (_by_table, _expect) if is_a_label(x, g) else (_expect, _by_table)
    found = (facts.attempt(route, g, x, law, facts) for route in routes)
    return next((each for each in found if each is not None), None)


def is_a_label(x: Symbol, g: Expr) -> bool:
    """Whether it picks an entry of a list, so that each of its values has a formula of its own."""
    return any(x in element.indices for element in g.atoms(Element))


def _by_table(g: Expr, x: Symbol, law: Distribution, facts: Facts) -> Expr | None:
    table = as_short_table(law, facts)
    if table is None and isinstance(law, Categorical) and is_a_label(x, g):
        has_gaps = g.has(*NOT_FINITE, S.ComplexInfinity)
        return None if has_gaps else _unevaluated(g, x, law, Interval(S.One, law.plate.upper, True))
    found = None if table is None else expect(g, x, table, facts)
    # A value with no probability may be one at which g has no value.
    return None if found is None or is_undefined(found) or found.has(*NOT_FINITE) else found


def as_short_table(law: Distribution, facts: Facts) -> Discrete | None:
    """A law on a few whole numbers, with each of them listed."""
    support = law.support
    if not (isinstance(support, Interval) and support.discrete and not law.atoms):
        return None
    lower, upper = support.expressions
    if not (lower.is_Integer and upper.is_Integer and 0 <= upper - lower < LONGEST_LISTED):
        return None
    values = [S(value) for value in range(lower, upper + 1)]
    return Table(values, [facts.resolve(law.density(value)) for value in values])


class Table(Discrete):
    """Its weights are the masses of a law, and so are known to sum to 1."""

    total = S.One


def _at_point(g: Expr, x: Symbol, value: Expr, facts: Facts) -> Expr:
    """Indicators go first, so that one that is zero hides a factor that is undefined there."""
    if not is_undefined(found := substitute(g, {x: value})) and not found.has(*NOT_FINITE):
        return found
    indicators = sorted(g.atoms(Indicator), key=str)
    tests = {i: facts.resolve(substitute(i, {x: value}), by_values=True) for i in indicators}
    return substitute(substitute(g, tests), {x: value})


def _expect(g: Expr, x: Symbol, law: Distribution, facts: Facts) -> Expr | None:
    if isinstance(law, Mixture):
        mixed = law.average(lambda part: _of_component(g, x, part, facts))
        if mixed is None or not mixed.has(*NOT_FINITE):
            return mixed
        # A part with no finite mean does no harm wherever its weight is 0.
        varying = [w for w in law.weights if w.has(Element) or not facts.is_constant(w)]
        sure = all(facts.holds(weight > 0) for weight in varying)
        return mixed if sure and not isinstance(law, Combination) else None
    if isinstance(law, Transformed):
        u = Alias(substitute(law.backward, {VALUE: x}))
        through = substitute(g, {x: substitute(law.forward, {VALUE: u})})
        facts = facts.with_integers([u] * law.on.discrete)
        return expect(through, u, law.base, facts.with_unknowns([u]))
    support = widest_support(law, facts)
    if not isinstance(support, Interval) or g.has(*NOT_FINITE, S.ComplexInfinity):
        return None
    if isinstance(law, Finite):
        assert isinstance(law.support, Interval)
        return _unevaluated(g, x, law, law.support)
    if support.periodic and g != x:
        return None
    inside = facts.assuming(law.support.interior(x)).with_integers([x] * support.discrete)  # type: ignore[union-attr]
    terms = []
    for statistic, coefficient in statistics(
        _in_cases(inside.resolve(without_logic(g)), x), x, inside
    ).items():
        if (average := _of_statistic(statistic, x, law, facts, inside)) is None:
            return None
        terms.append((coefficient, average))
    return _added(terms, facts)


def integrals_of(
    g: Expr, x: Symbol, span: Interval, facts: Facts
) -> list[tuple[Expr, Expr, Expr]] | None:
    """∫ g as a sum: for each term its constant, its function of x and that function's integral."""
    inside, found = facts.assuming(span.interior(x)), []
    for h, constant in statistics(
        _in_cases(inside.resolve(without_logic(g)), x), x, inside
    ).items():
        closed = (each for each in _integrals(h, x, Flat(span), facts, inside) if each is not None)
        if (value := span.upper - span.lower if h == 1 else next(closed, None)) is None:
            return None
        found.append((constant, h, value))
    total = _added([(constant, value) for constant, _, value in found], facts)
    if total in NOT_FINITE:
        return [(S.One, g, total)]
    return None if total is None else found


def _in_cases(g: Expr, x: Symbol) -> Expr:
    """Each size, maximum or minimum that is a term or a factor, as a choice between formulas."""
    if not uses(g, x):
        return g
    if isinstance(g, Abs | Max | Min):
        return When(*(_in_cases(part, x) for part in cases_of(g, x)))
    return g.func(*(_in_cases(arg, x) for arg in g.args)) if g.is_Add or g.is_Mul else g


def statistics(g: Expr, x: Symbol, facts: Facts) -> dict[Expr, Expr]:
    """g as a sum: each function of x in it, with its coefficient."""
    merged = like_terms(Collector(x, facts).monomials(g))
    return {statistic: c for statistic, c in merged.items() if c != 0}


def _added(terms: list[tuple[Expr, Expr]], facts: Facts) -> Expr | None:
    """One infinite term settles a sum. Two might cancel, so they settle nothing."""
    wild = [(c, average) for c, average in terms if average in NOT_FINITE]
    if not wild:
        return Add(*(coefficient * average for coefficient, average in terms))
    sign = facts.sign(wild[0][0], strictly=True)
    return sign * wild[0][1] if sign and len(wild) == 1 else None


def _of_component(g: Expr, x: Symbol, law: Distribution, facts: Facts) -> Expr | None:
    if (closed := expect(g, x, law, facts)) is not None:
        return closed
    constant = facts.is_constant(substitute(g * law.density(x), {x: VALUE}))
    support = law.support
    return _unevaluated(g, x, law, support) if constant and isinstance(support, Interval) else None


def _unevaluated(g: Expr, x: Symbol, law: Distribution, support: Interval) -> Expr:
    body = g * law.density(x)
    index = fresh_index(body.atoms(Symbol), "klr" if support.discrete else "tus")
    constant, varying = substitute(body, {x: index}).as_independent(index, as_Add=False)
    kind = Total if support.discrete else Integral
    return constant * kind(varying, index, *support.expressions)


def settled(moment: Expr, facts: Facts) -> Expr:
    """A family's formula, with "if the moment exists" decided, or left to the reader."""
    for case in sorted(_single_cases(moment), key=lambda case: (-length(case), str(case))):
        condition, then, otherwise = case.args
        if otherwise.has(*NOT_FINITE) and facts.is_constant(condition):
            chosen = then if facts.require(condition) else otherwise
            return settled(moment.xreplace({case: chosen}), facts)
    return facts.resolve(moment)


def _single_cases(node: Basic) -> set[When]:
    """Without those that each term of a sum or a product decides for itself."""
    found = {node} if isinstance(node, When) else set()
    found = found.union(*(_single_cases(arg) for arg in node.args if arg.has(When)))
    if isinstance(node, Reduction):
        return {case for case in found if not uses(case.args[0], node.plate.index)}
    return found


def _of_statistic(
    h: Expr, x: Symbol, law: Distribution, facts: Facts, inside: Facts
) -> Expr | None:
    if h == 1:
        return h
    if h == x and law.mean is not None:
        return settled(law.mean, facts)
    if h == x**2 and law.mean is not None and law.variance is not None:
        variance = settled(law.variance, facts)
        return oo if variance in NOT_FINITE else variance + settled(law.mean, facts) ** 2
    is_event = all(isinstance(factor, Indicator) for factor in Mul.make_args(h))
    if is_event and (mass := facts.attempt(probability, h, x, law, facts)) is not None:
        return mass
    return next(filter(lambda found: found is not None, _integrals(h, x, law, facts, inside)), None)


def _integrals(
    h: Expr, x: Symbol, law: Distribution, facts: Facts, inside: Facts
) -> Iterator[Expr | None]:
    """The ways to ∫ h f: directly, by differentiating a normaliser, or on each side of 0."""
    logs = [factor for factor in Mul.make_args(h) if _is_whole_power(factor, log)]
    sign = 0 if logs else inside.sign(h)
    if sign:
        yield facts.attempt(_directly, h, sign, x, law, facts)
    powers = [factor for factor in Mul.make_args(h) if _is_whole_power(factor, Symbol)]
    if logs or powers:
        yield facts.attempt(_by_tilting, h, logs or powers, x, law, facts)
    if not sign and not logs:
        yield facts.attempt(_on_each_side, h, x, law, facts, inside)


def _on_each_side(
    h: Expr, x: Symbol, law: Distribution, facts: Facts, inside: Facts
) -> Expr | None:
    """Of 0. What one side takes for granted may rule out what the other does."""
    if law.support.discrete and substitute(h, {x: S.Zero}) != 0:
        return None
    mark = len(facts.relied_on)
    halves = [_signed(h, side, x, law, facts, inside) for side in (x < 0, x > 0)]
    granted = facts.relied_on[mark:]
    for test in granted:
        others = Facts().assuming(each for each in granted if each != test)
        if others.holds(others.resolve(test)) is False:
            return None
    return None if None in halves else Add(*halves)


def _is_whole_power(factor: Expr, kind: type) -> bool:
    base, power = factor.as_base_exp()
    return isinstance(base, kind) and power.is_Integer and 0 < power <= 6


def _signed(
    h: Expr, side: Expr, x: Symbol, law: Distribution, facts: Facts, inside: Facts
) -> Expr | None:
    sign = inside.assuming([side]).sign(h)
    return _directly(h * Indicator(side), sign, x, law, facts) if sign else None


def _integral(h: Expr, x: Symbol, law: Distribution, facts: Facts) -> Outcome:
    return integrate([h, own_factor(law, x, facts)], x, widest_support(law, facts), facts, law)


def _directly(h: Expr, sign: int, x: Symbol, law: Distribution, facts: Facts) -> Expr | None:
    outcome = _integral(h, x, law, facts)
    if outcome.divergent:
        return sign * oo
    return None if outcome.integral is None else merged_powers(outcome.integral, facts)


def _by_tilting(
    h: Expr, factors: list[Expr], x: Symbol, law: Distribution, facts: Facts
) -> Expr | None:
    """E(T^k r) is the k-th derivative of E(exp(s T) r) at s = 0."""
    tilts = {Symbol(f"#s{k}"): factor.as_base_exp() for k, factor in enumerate(factors)}
    zeros = dict.fromkeys(tilts, S.Zero)
    tilted = Mul(h / Mul(*factors), *(exp(s * statistic) for s, (statistic, _) in tilts.items()))
    outcome = _integral(tilted, x, law, facts.with_names(zeros))
    result = outcome.integral
    if result is None or outcome.divergent or any(uses(w, *tilts) for w in result.atoms(When)):
        return None
    for s, (_, order) in tilts.items():
        result = result.diff(s, order)
    if result.has(Derivative, Subs):
        return None
    result = _at_no_tilt(result, zeros)
    if result.has(S.NaN, S.ComplexInfinity):
        return None
    return tidy(Add(*(merged_powers(term, facts) for term in Add.make_args(result))))


def _at_no_tilt(formula: Expr, zeros: dict[Symbol, Expr]) -> Expr:
    """Beside ψ(x + 2), ψ(15) is not written as a fraction less Euler's constant."""
    found = substitute(formula, zeros)
    if not (found.has(polygamma) and found.has(S.EulerGamma)):
        return found
    calls = formula.atoms(polygamma)
    held = {
        each: polygamma(*substitute(Tuple(*each.args), zeros), evaluate=False) for each in calls
    }
    return substitute(formula, held | zeros)
