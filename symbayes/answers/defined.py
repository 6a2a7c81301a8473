"""A question gets no answer if what it is about has no value with positive probability.

That goes for its operands, for the events after its bar and for the parameters of its laws, and
for the arithmetic on its answer. Where constants or data decide it, the result gets a condition.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from sympy import (
    Abs,
    Add,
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
    Pow,
    S,
    Tuple,
    ceiling,
    floor,
    oo,
    sign,
)

from symbayes.algebra.facts import Facts
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Integral, Largest, Smallest, indices_of, names_in, over, uses
from symbayes.algebra.linear import slope_and_offset
from symbayes.algebra.matrices import is_matrix, put_in, shape_of
from symbayes.algebra.simplest import simplest
from symbayes.algebra.support import conjuncts, equal
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.context import Context
from symbayes.answers.given import everything_observed
from symbayes.answers.ladder import MOST_DIMENSIONS
from symbayes.answers.numbers import has_number, number_of
from symbayes.answers.posterior.averaging import reduce
from symbayes.answers.questions.averages import expectation
from symbayes.answers.result import Method, Result, at_centres, estimates_in
from symbayes.engine.eliminate import in_range
from symbayes.errors import NoAnswerError
from symbayes.model.conformity import families_in, worked_out
from symbayes.model.gaps import Gap, Lack, cancelled, gaps_in, has_masses
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind
from symbayes.model.unrolling import throughout
from symbayes.numerics.environment import SIGN_DIGITS
from symbayes.numerics.wording import describe

if TYPE_CHECKING:
    from symbayes.answers.questions.over_names.posed import Posed

_FLAT_PIECES = (Indicator, When, Max, Min, Abs, floor, ceiling, sign)
"""With these, a function of a continuous variable may be 0 over a whole range."""

WorkOut = Callable[[Basic], Basic | None]
"""A condition with its inner questions answered, or None if they have no formula."""


def require_defined(
    operands: Sequence[Basic], conditioned: ConditionedProblem, work_out: WorkOut
) -> list[Basic]:
    """Raises `NoAnswerError`, or gives what other values of the constants would have to meet."""
    for operand in filter(is_matrix, operands):
        sizes = conditioned.unknowns_in(Tuple(*shape_of(operand)))
        if not set(sizes) <= set(operands):
            raise NoAnswerError(
                f"The length of {describe(operand)} is random. Ask about a sum of its entries, or "
                f"put {sizes[0]} after the bar."
            )
    left_open = []
    for gap in dict.fromkeys(_gaps(operands, conditioned)):
        parts = Tuple(gap.test, *gap.guards)
        if (parts := work_out(parts) if parts.has(Ask) else parts) is not None:
            left_open += _examined(gap._replace(test=parts[0], guards=parts.args[1:]), conditioned)
    return left_open


def require_value(gap: Gap, context: Context, work_out: Callable[[Basic], Basic]) -> list[Basic]:
    """The same for a gap in the arithmetic on answers. `work_out` puts those in."""
    subject = context.namer.spelt_out(work_out(gap.test.lhs))
    guards = tuple(at_centres(work_out(guard)) for guard in gap.guards)
    conditioned, env = context.conditioned(everything_observed(context.problem)), context.env
    is_number = isinstance(subject, Expr) and subject.is_commutative and not subject.has(S.NaN)
    if not is_number or conditioned.unknowns_in(Tuple(subject, *guards)):
        return []
    test, since = gap.test.func(at_centres(subject), gap.test.rhs, evaluate=False), "since"
    if gap.lack is Lack.ZERO and estimates_in(subject) and env.knows(test):
        error = number_of(subject, env, context.namer)[1]
        test, since = (
            Le(Abs(test.lhs, evaluate=False), error, evaluate=False),
            "as far as it is known that",
        )
    answered = gap._replace(test=test, guards=guards)
    if env.knows(shut := _shut(answered)) and not env.holds(shut):
        raise NoAnswerError(f"{describe(gap.part)} has no value, {since} {describe(gap.test)}.")
    if estimates_in(subject):
        return []
    tests = _factors_at_zero(simplest(subject)) if gap.lack is Lack.ZERO else [test]
    facts = _facts_at(answered, conditioned)
    left_open = (t for t in tests if names_in(t) and facts.holds(t) is not False)
    return [_shut(answered._replace(test=each)) for each in left_open]


def require_answer_defined(posed: "Posed", answer: Basic) -> list[Basic]:
    """That the formula has a value where the answer is found, since algebra cancels a pole."""
    kind, point = posed.ask.kind, answer.args if posed.names[1:] else [answer]
    if kind is Kind.DERIVATIVE:
        return require_body_defined(posed, [posed.ask.operands[1]])
    if kind is Kind.INTEGRAL:
        return _real_throughout(posed, answer)
    if kind is Kind.SOLVE:
        # A search may close in on a point that has no value, as 0 is for sin(u)/u = 1.
        lacks = [Lack.ZERO] if estimates_in(answer) else [Lack.ZERO, Lack.NEGATIVE]
        return require_body_defined(posed, point, lacks)
    if kind is not Kind.VALUE_AT_LIMIT and posed.env.knows(at_centres(answer)):
        # A closed form already has the conditions under which its signs were proved.
        require_body_defined(posed, point, [Lack.ZERO])
    return []


def _real_throughout(posed: "Posed", answer: Basic) -> list[Basic]:
    """A pole at an end of an integral does no harm. A root of a negative number goes on inside."""
    (domain,) = posed.region.domains
    ends = (e for e in (domain.lower, domain.upper) if not (e.is_infinite or e.has(Ask)))
    left_open = [t for e in ends for t in require_body_defined(posed, [e], [Lack.NEGATIVE])]
    name, facts = domain.name, posed.facts()
    for gap in () if domain.space else _gaps_of_body(posed, [Lack.NEGATIVE], varying=True):
        is_line = slope_and_offset(gap.test.lhs, name, name) and not gap.guards
        is_settled = is_line and not Tuple(domain.lower, domain.upper).has(oo, -oo, Ask)
        # Quadrature finds the fault itself, in a part that has not cancelled.
        is_settled = is_settled or (isinstance(answer, Integral) and answer.has(gap.part))
        if is_settled or facts.afresh().assuming(gap.guards).holds(gap.test) is False:
            continue
        count = over(Largest, Indicator(And(gap.test, *gap.guards)), gap.plates)
        # The weight keeps the measure of an endless range finite.
        measure = Integral(at_centres(count) / (1 + name**2), name, domain.lower, domain.upper)
        if posed.around.env.knows(measure) and posed.around.env.precise(measure, SIGN_DIGITS) != 0:
            raise NoAnswerError(
                f"{describe(gap.part)} has no value where {describe(gap.test)}, which holds in "
                "part of the integral's range."
            )
        left_open += [Eq(measure, 0, evaluate=False)] if names_in(measure) else []
    return left_open


def require_body_defined(
    posed: "Posed", point: Sequence[Basic] = (), lacks: Sequence[Lack] = (Lack.ZERO, Lack.NEGATIVE)
) -> list[Basic]:
    """The same for the formula of argmin(…) and its kin, in the parts that don't vary.

    With a `point`, which gives each bound name a value, it is for the other parts, there.
    """
    put, left_open = dict(zip(posed.names, point, strict=False)), []
    for gap in _gaps_of_body(posed, lacks, varying=bool(put)):
        subject, *guards = put_in(Tuple(gap.test.lhs, *gap.guards), put)
        there = gap._replace(
            test=gap.test.func(subject, gap.test.rhs, evaluate=False),
            guards=tuple(guard for guard in guards if put or not uses(guard, *posed.freed)),
        )
        left_open += require_value(there, posed.around, cancelled)
    return left_open


def _gaps_of_body(posed: "Posed", lacks: Sequence[Lack], varying: bool) -> Iterator[Gap]:
    """Those that vary with the bound names, or the others, with their questions answered."""
    body = with_exponents(posed.body, posed.around.problem)
    for gap in (gap for gap in gaps_in(body, posed.context.problem) if gap.lack in lacks):
        parts = Tuple(gap.test.lhs, *gap.guards)
        try:
            parts = posed.work_out(parts, posed.context).value if parts.has(Ask) else parts
        except NoAnswerError:
            continue  # The routine then asks at each value that it tries.
        subject, *guards = posed.namer.spelt_out(parts)
        rows_vary = any(uses(plate.ends, *posed.freed) for plate in gap.plates)
        if not rows_vary and uses(subject, *posed.freed) == varying:
            test = gap.test.func(subject, gap.test.rhs, evaluate=False)
            yield gap._replace(test=test, guards=(*guards,))


def _factors_at_zero(formula: Expr) -> Iterator[Basic]:
    """Tests of which one holds where the formula is 0."""
    for factor in Mul.make_args(formula):
        base, power = factor.as_base_exp()
        if isinstance(factor, Indicator):
            yield Not(factor.condition)
        elif not power.is_negative:
            base = base if power.is_positive else factor
            yield Eq(
                base.as_content_primitive(clear=True)[1] if base.is_Add else base, 0, evaluate=False
            )


def is_almost_sure(condition: Basic, conditioned: ConditionedProblem) -> bool:
    """Whether it rules out no more than single values of a continuous variable."""
    return isinstance(condition, Ne) and _is_null(
        Eq(condition.lhs - condition.rhs, 0, evaluate=False), conditioned
    )


def _gaps(operands: Sequence[Basic], conditioned: ConditionedProblem) -> Iterator[Gap]:
    problem = conditioned.problem
    for formula in (*operands, *(event.condition for event in problem.events)):
        if not formula.is_Atom:
            yield from gaps_in(with_exponents(formula, problem), problem)
    has_counts = any(has_masses(problem.laws_of(name)) for name in conditioned.unknowns)
    if not (has_counts or any(law.cancelled for law in problem.laws)):
        return
    asked = conditioned.unknowns_in(Tuple(*operands))
    needed = frozenset(problem.data).union(conditioned.groups, *map(conditioned.roots_of, asked))
    for law in (law for law in problem.laws if law.variable in needed):
        yield from gaps_in(Tuple(*law.cancelled), problem, law.plates)
        if not has_counts:
            continue
        # Where a parameter is out of range, or a constant is at fault, the model's demands say so.
        formulas = (e for family in families_in(law.distribution) for e in family.given.values())
        gaps = gaps_in(Tuple(*formulas), problem, law.plates)
        yield from (
            g for g in gaps if g.lack is not Lack.NEGATIVE and conditioned.unknowns_in(g.test)
        )


def with_exponents(formula: Basic, problem: Problem) -> Basic:
    """Only the value of c tells whether k^c divides by k."""
    exponents = {power: worked_out(power.exp, problem.values) for power in formula.atoms(Pow)}
    known = {p: Pow(p.base, e, evaluate=False) for p, e in exponents.items() if e != p.exp}
    return formula.xreplace(known)


def _examined(gap: Gap, conditioned: ConditionedProblem) -> list[Basic]:
    env, facts = conditioned.env, _facts_at(gap, conditioned)
    if facts.holds(gap.test) is False:
        return []
    if conditioned.unknowns_in(gap.test):
        is_null = gap.lack is Lack.ZERO and _is_null(gap.test, conditioned)
        return [] if is_null else _by_probability(gap, conditioned)
    gap = gap._replace(guards=tuple(g for g in gap.guards if not conditioned.unknowns_in(g)))
    if conditioned.unknowns_in(shut := _shut(gap)) or estimates_in(shut):
        return []
    if env.knows(shut) and not env.holds(shut):
        raise NoAnswerError(f"{describe(gap.part)} has no value, since {describe(gap.test)}.")
    return [shut] if names_in(shut) else []


def _facts_at(gap: Gap, conditioned: ConditionedProblem) -> Facts:
    known = [*(event.condition for event in conditioned.problem.events), *gap.guards]
    facts = conditioned.facts.afresh().with_integers(indices_of(gap.plates))
    for test in (
        part for whole in known for part in conjuncts(whole) if isinstance(part, Gt | Ge | Lt | Le)
    ):
        # A bound on the least or the greatest of some terms is one on each.
        for side, kind in ((test.gts, Smallest), (test.lts, Largest)):
            if isinstance(side, kind):
                facts = facts.assuming([test.xreplace({side: side.body})], (side.plate,))
    known += [top - Smallest(*top.args) >= 0 for top in gap.test.atoms(Largest)]
    known += [top - Min(*top.args) >= 0 for top in gap.test.atoms(Max)]
    return facts.assuming([*known, *in_range(gap.plates)])


def _shut(gap: Gap) -> Basic:
    return throughout(Not(And(gap.test, *gap.guards)), gap.plates)


def _is_null(equation: Basic, conditioned: ConditionedProblem) -> bool:
    """Whether it holds only at single values of some continuous variable, whatever the others."""
    problem = conditioned.problem
    names = names_in(equation).intersection(problem.variables)
    lumpy = [name for name in names if has_masses(problem.laws_of(name))]
    for name in names.difference(lumpy):
        if conditioned.unknowns_in(equation) and name not in conditioned.unknowns:
            continue
        terms = Tuple(*(t for t in Add.make_args(equation.lhs) if uses(t, name)))
        if not (terms.has(*_FLAT_PIECES) or uses(terms, *conditioned.parents_first(lumpy))):
            return True
    return False


def _by_probability(gap: Gap, conditioned: ConditionedProblem) -> list[Basic]:
    """Quadrature finds a negative argument for itself. No number of draws shows there is none."""
    try:
        chance = _chance_of(gap, conditioned)
    except NoAnswerError:
        if gap.lack is Lack.NEGATIVE:
            return []
        raise _refusal(gap, "may have") from None
    if chance.method is Method.SAMPLED and at_centres(chance.value) == 0:
        raise _refusal(gap, "may have")
    env, namer = conditioned.env, conditioned.namer
    formula = namer.spelt_out(chance.value)
    conditions = [*chance.conditions]
    if formula != 0:
        if has_number(formula, env, namer):
            is_positive = number_of(formula, env, namer)[0] != 0
        else:  # Cases in it may turn on the constants, as in 1/(k + c).
            is_positive = not formula.has(Indicator, When)
        if is_positive:
            raise _refusal(gap, "has")
        conditions += [] if estimates_in(formula) else [equal(formula, S.Zero)]
    conditions = [throughout(condition, gap.plates) for condition in conditions]
    for condition in conditions:
        if conditioned.unknowns_in(condition) or (
            env.knows(condition) and not env.holds(condition)
        ):
            raise _refusal(gap, "may have")
    return conditions


def _chance_of(gap: Gap, conditioned: ConditionedProblem) -> Result[Expr]:
    """Or a stand-in for it, where it is plain without numeric work whether that is 0."""
    event = Indicator(And(gap.test, *gap.guards))
    route = reduce(conditioned, event)
    reduced = route.value
    if reduced.closed:
        return route.giving(reduced.left)
    if reduced.network.facts.afresh().sign(reduced.left, strictly=True) > 0:
        return Result(S.One)
    if gap.lack is Lack.NEGATIVE and reduced.region.dimensions > MOST_DIMENSIONS:
        return Result(S.Zero, method=Method.SAMPLED)
    return expectation(conditioned, event)


def _refusal(gap: Gap, has: str) -> NoAnswerError:
    return NoAnswerError(
        f"{describe(gap.part)} has no value where {describe(gap.test)}, which {has} positive "
        "probability. Rule that out after the bar, or give it a value with `cases`."
    )
