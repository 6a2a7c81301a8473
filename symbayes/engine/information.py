"""The Fisher information of a model's data about some parameters.

It is the mean, over the data, of minus the second derivatives of the log likelihood. Where that
log has a corner, or the mean has no closed form, it is the mean product of the first derivatives.
`fisher(…)` and Jeffreys's prior both rest on it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement, product

from sympy import (
    Abs,
    Add,
    Basic,
    Expr,
    Max,
    Min,
    Mul,
    Pow,
    S,
    Symbol,
    Tuple,
    ceiling,
    floor,
    gamma,
    log,
    polygamma,
    sign,
)

from symbayes.algebra.calculus import derivative
from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Alias, Indicator, When
from symbayes.algebra.indexed import (
    fresh_index,
    names_in,
    ordered,
    split_factors,
    substitute,
    total,
    uses,
)
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.logarithms import log_as_sum, log_of_weight
from symbayes.algebra.matrices import (
    Array,
    determinant,
    is_matrix,
    multiply,
    positions,
    stacked,
    transpose,
    without_shape,
)
from symbayes.algebra.nodes import rebuilt
from symbayes.algebra.powers import merged_powers
from symbayes.algebra.quick import times
from symbayes.algebra.support import POSITIVE, REALS, Interval, Support, Vectors
from symbayes.algebra.tidy import factored, multiplied_out, tidy
from symbayes.engine.collecting.collect import collect
from symbayes.engine.collecting.vector_forms import scalar_line, vector_line
from symbayes.engine.integrate import integrate
from symbayes.engine.narrate import integral_over
from symbayes.engine.peaks import log_of
from symbayes.engine.ranges import Ranges
from symbayes.engine.summaries.array_averages import expect_array, replaced, smallest_part
from symbayes.engine.summaries.expectation import NOT_FINITE, expect
from symbayes.errors import NoAnswerError
from symbayes.families.arrays.mv_normal import MvNormal
from symbayes.families.written import Likelihood
from symbayes.model.problem import Law, Problem

KINKS = (Indicator, When, Abs, Max, Min, floor, ceiling)
_MOST_TERMS = 10**6
"""The count of a sum's terms takes each repeated denominator anew, so it runs high."""
Axes = Mapping[Expr, Support]
"""Continuous parameters, numbers or vectors, each with the values that it may take."""
Pair = tuple[Expr, Expr]


@dataclass(frozen=True)
class DrawInformation:
    """What one draw from a law tells of the parameters. `x` stands for the draw."""

    law: Law
    x: Expr
    facts: Facts
    parameters: tuple[Expr, ...]
    entries: Mapping[Pair, Expr]
    """For a vector and itself a matrix, and for a vector and a number a column."""
    logarithm: Expr = S.Zero
    averaged: Mapping[Pair, Expr] = field(default_factory=dict)
    """For each pair of numbers, the function of the draw whose mean is their entry."""
    by_score: bool = False
    inner: "DrawInformation | None" = None
    """Where there is a vector: about the numbers, and any linear form that stands for it."""

    def entry(self, a: Expr, b: Expr) -> Expr:
        return self.entries.get((a, b), self.entries.get((b, a), S.Zero))


def axes_of(priors: Sequence[Law]) -> Axes:
    axes = {prior.subject: prior.distribution.support for prior in priors}
    allowed = all(isinstance(s, Interval | Vectors) and not s.discrete for s in axes.values())
    if not allowed or any(prior.indices for prior in priors) or sum(map(is_matrix, axes)) > 1:
        raise NoAnswerError(
            "it is found for continuous numbers and one vector of real ones, so write shares that "
            "sum to 1 as [p, q, 1 - p - q]"
        )
    return axes


def require_drawn(problem: Problem, names: Collection[Symbol]) -> None:
    """A written likelihood doesn't say what the data are, or what else they could have been."""
    below = set[Symbol]().union(*map(problem.descendants, names))
    if any(isinstance(a.distribution, Likelihood) and a.variable in below for a in problem.laws):
        raise NoAnswerError("A written likelihood doesn't say how the data were drawn.")


def sampling_laws(problem: Problem, names: Collection[Symbol]) -> list[Law]:
    """The laws of the observed children of the parameters or, with none observed, of them all."""
    require_drawn(problem, names)
    children = [law for law in problem.laws if not law.names.isdisjoint(names)]
    children = [law for law in children if law.variable not in names]
    seen = [law for law in children if law.variable in problem.data]
    if not children:
        raise NoAnswerError("no law depends on it")
    if seen and any(map(problem.has_hidden_path, names)):
        raise NoAnswerError("some of the data depend on it through another unknown")
    return seen or children


def joint_limits(ranges: Ranges, laws: Sequence[Law], names: Collection[Expr]) -> list[Basic]:
    """What the laws demand of several parameters together, such as p + q < 1."""
    guards = (guard for law in laws for guard in ranges.guards.get(law.variable, ()))
    tests = (guard.condition for guard in guards if isinstance(guard, Indicator))
    shared = (test for test in tests if len(names_in(test).intersection(names)) > 1)
    return [*dict.fromkeys(test.strict for test in shared if test.is_Relational)]


def one_draw(law: Law, facts: Facts) -> tuple[Expr, Facts]:
    """A plain name for a draw from the law, and the facts with its range among them."""
    name = Alias(without_shape(law.subject)) if law.indices else law.variable
    x = Array(name, *law.subject.args[1:]) if is_matrix(law.subject) else name
    facts, support = facts.with_unknowns([name]), law.distribution.support
    return x, facts.assuming(support.interior(x)) if isinstance(support, Interval) else facts


def log_in(factors: Sequence[Expr], axes: Axes, facts: Facts) -> tuple[Expr, Kernel]:
    """The log of a product as a sum, but for a factor that is the weight of the last kernel."""
    terms, kernel = [], None
    for name, support in axes.items():
        kernel = collect(factors if kernel is None else [kernel.weight], name, support, facts)
        if kernel is None:
            raise NoAnswerError(f"no value of {name} can give these data")
        terms.append(log_of(kernel))
    assert kernel is not None
    return Add(*terms), kernel


def has_kink(formula: Expr, names: Collection[Symbol]) -> bool:
    return any(uses(kink, *names) for kink in formula.atoms(*KINKS))


def moves_with(support: Support, names: Collection[Symbol]) -> bool:
    """A whole circle is the same wherever it is cut."""
    is_circle = isinstance(support, Interval) and support.periodic
    return not is_circle and uses(Tuple(*support.expressions), *names)


def information_of(law: Law, axes: Axes, facts: Facts) -> DrawInformation:
    """Raises `NoAnswerError` with a clause that says why there is none."""
    distribution = law.distribution
    if moves_with(distribution.support, [*map(without_shape, axes)]):
        raise NoAnswerError(f"the support of {law.variable} depends on it")
    x, facts = one_draw(law, facts)
    if vector := next(filter(is_matrix, axes), None):
        return _with_a_vector(DrawInformation(law, x, facts, (*axes,), {}), vector, axes)
    density = facts.resolve(distribution.density(x))
    logarithm, kernel = log_in([density], axes, facts)
    constant = log_of_weight(kernel.weight, facts)
    if any(uses(step, *axes) for step in density.atoms(Indicator, When, floor, ceiling)):
        raise NoAnswerError(f"the law of {law.variable} may change with it by a jump")
    scores = {name: derivative(logarithm, name) for name in axes}
    pairs = [*combinations_with_replacement(axes, 2)]
    average = expect_array if is_matrix(x) else expect

    def closed(g: Expr) -> Expr | None:
        found = facts.attempt(average, g, x, distribution, facts)
        usable = found is not None and not found.has(*NOT_FINITE)
        return in_one_fraction(found, facts) if usable else None

    if not has_kink(logarithm, axes):
        averaged = {(a, b): -derivative(scores[a], b) for a, b in pairs}
        entries = {pair: closed(g) for pair, g in averaged.items()}
        if None not in entries.values():
            return DrawInformation(law, x, facts, (*axes,), entries, logarithm + constant, averaged)
    if not isinstance(distribution.support, Interval) or distribution.atoms:
        raise NoAnswerError("the Fisher information has no closed form")
    averaged = {(a, b): _with_signs_squared(scores[a] * scores[b]) for a, b in pairs}
    entries = {pair: closed(g) for pair, g in averaged.items()}
    for pair in (pair for pair, entry in entries.items() if entry is None):
        entries[pair] = _as_integral(averaged[pair] * density, x, distribution.support, facts)
    return DrawInformation(law, x, facts, (*axes,), entries, logarithm + constant, averaged, True)


def _with_a_vector(blank: DrawInformation, vector: Array, axes: Axes) -> DrawInformation:
    """A normal vector's mean may be linear in it. Any other law may use one linear form of it."""
    law, facts, name = blank.law, blank.facts, vector.name
    numbers = {each: support for each, support in axes.items() if each != vector}
    own = law.distribution
    if isinstance(own, MvNormal) and not uses(own.cov, name) and not uses(own.mean, *numbers):
        if (line := vector_line(own.mean, vector)) is None:
            raise NoAnswerError(f"the mean of {law.variable} is not linear in {name}")
        inner = information_of(law, numbers, facts) if numbers else None
        block = multiply(transpose(line[0]), own.precision, line[0])
        entries = {(vector, vector): block, **(inner.entries if inner else {})}
        return replace(blank, entries=entries, inner=inner)
    whole = Tuple(*own.expressions)
    form, position = smallest_part(whole, [name]), positions(vector, whole)
    slopes = isinstance(form, Expr) and scalar_line(form, vector, position, facts)
    if not slopes or is_matrix(form) or uses(form, *numbers):
        raise NoAnswerError(f"the law of {law.variable} must use {name} in one linear form")
    eta, slope = Alias(form), stacked(slopes[0], position)
    through = replace(law, distribution=own.mapped(lambda each: replaced(each, form, eta)))
    inner = information_of(through, {eta: REALS, **numbers}, facts.with_unknowns([eta]))
    entries = {pair: each for pair, each in inner.entries.items() if eta not in pair}
    entries[vector, vector] = multiply(inner.entry(eta, eta), slope, transpose(slope))
    entries |= {(vector, each): multiply(inner.entry(eta, each), slope) for each in numbers}
    entries = {pair: substitute(each, {eta: form}) for pair, each in entries.items()}
    return replace(blank, entries=entries, inner=inner)


def summed(draws: Sequence[DrawInformation], names: Sequence[Expr]) -> list[list[Expr]]:
    """The information of all the draws, row by row: it adds over independent observations."""
    return [
        [Add(*(total(draw.entry(a, b), draw.law.plates) for draw in draws)) for b in names]
        for a in names
    ]


def in_one_fraction(formula: Expr, facts: Facts) -> Expr:
    """Logs are taken apart and arguments reduced first, so that whatever can cancel does."""
    logs = {each: log_as_sum(each.args[0], facts) for each in formula.atoms(log)}
    calls = {
        each: rebuilt(each, [*map(factored, each.args)]) for each in formula.atoms(gamma, polygamma)
    }
    whole = S.Zero
    for term in Add.make_args(tidy(formula.xreplace(logs | calls))):
        whole = factored(whole + factored(term, _MOST_TERMS), _MOST_TERMS)
    return merged_powers(whole, facts)


def determinant_of(rows: Sequence[Sequence[Expr]]) -> Expr:
    """By minors, so that nothing is multiplied out. A vector's block must stand alone."""
    for k in (k for k, row in enumerate(rows) if is_matrix(row[k])):
        if any(entry != 0 for place, entry in enumerate(rows[k]) if place != k):
            raise NoAnswerError("the determinant of the information has no closed form")
        return determinant(rows[k][k]) * cofactor(rows, k, k)
    terms = (entry * cofactor(rows, 0, k) for k, entry in enumerate(rows[0]) if entry != 0)
    return in_one_fraction(Add(*terms), Facts())


def cofactor(rows: Sequence[Sequence[Expr]], i: int, j: int) -> Expr:
    rest = [[*row[:j], *row[j + 1 :]] for row in (*rows[:i], *rows[i + 1 :])]
    return (-1) ** (i + j) * (determinant_of(rest) if rest else S.One)


def _with_signs_squared(formula: Expr) -> Expr:
    """The slope of |u| is ±1, but at one point, which has no mass."""
    squares = [p for p in formula.atoms(Pow) if isinstance(p.base, sign) and p.exp == 2]
    formula = formula.xreplace(dict.fromkeys(squares, S.One))
    return formula.replace(sign, lambda u: When(u > 0, S.One, S.NegativeOne))


def _as_integral(body: Expr, x: Symbol, support: Interval, facts: Facts) -> Expr:
    """In units of a location and a scale, if that leaves fewer names under the sign."""
    u = fresh_index(body.atoms(Symbol), "klr" if support.discrete else "uzt")
    forms = [split_factors(substitute(body, {x: u}), u)]
    if not support.discrete and {*support.expressions} <= {S.Zero, *REALS.expressions}:
        centres = [S.Zero, *_shifts(body, x)] if support == REALS else [S.Zero]
        scales = [name for name in ordered(names_in(body) - {x}) if facts.holds(name > 0)]
        for centre, scale in product(centres, [S.One, *scales, *(1 / s for s in scales)]):
            standard = facts.resolve(scale * substitute(body, {x: centre + scale * u}))
            parts = (factored(factor) for factor in standard.as_ordered_factors())
            forms.append(split_factors(merged_powers(times(*parts), facts), u))
    outside, inside = min(forms, key=lambda form: len(names_in(form[1])))
    closed = facts.attempt(_in_halves, inside, u, support, facts.with_unknowns([u]))
    if closed is None:
        return outside * integral_over(inside, u, support)
    return in_one_fraction(outside * closed, facts)


def _in_halves(body: Expr, u: Symbol, support: Interval, facts: Facts) -> Expr | None:
    """The integral of each term of the numerator, on each side of 0, where all are kernels."""
    sums = [factor for factor in Mul.make_args(body) if factor.as_base_exp()[1].is_positive]
    top = Mul(*(factor for factor in sums if factor.as_base_exp()[1].is_Integer))
    terms = [term * (body / top) for term in Add.make_args(multiplied_out(top))]
    if support == REALS:
        terms, support = [*terms, *(substitute(term, {u: -u}) for term in terms)], POSITIVE
    values = []
    for number, term in (term.as_coeff_Mul() for term in terms):
        outcome = integrate([term], u, support, facts)
        if outcome.distribution is None or outcome.integral is None:
            return None
        values.append(number * outcome.integral)
    return factored(tidy(Add(*values)))


def _shifts(density: Expr, x: Symbol) -> list[Expr]:
    sums = sorted(
        (node for node in density.atoms(Add) if x in node.args or -x in node.args), key=str
    )
    shifts = (x - node if x in node.args else node + x for node in sums)
    return [shift for shift in shifts if not uses(shift, x)]
