"""solve and smallest: the values at which equations hold, and the least count that will do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any

from sympy import And, Basic, Expr, Ge, Gt, Integer, Le, Lt, Or, S, Tuple, ceiling, floor, oo
from sympy.core.relational import Relational

from symbayes.algebra.conditions import Condition, whole
from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Reduction, substitute, uses
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.quick import is_undefined
from symbayes.algebra.simplest import simplest
from symbayes.algebra.support import conjuncts, equal
from symbayes.algebra.tidy import length
from symbayes.answers.context import Context
from symbayes.answers.numbers import has_number, number_of, with_errors_carried
from symbayes.answers.questions.over_names import equation_steps as steps
from symbayes.answers.questions.over_names import searches
from symbayes.answers.questions.over_names.posed import Posed, WorkOut
from symbayes.answers.result import Estimate, Method, Result, at_centres, combined, estimates_in
from symbayes.answers.routines import answers
from symbayes.engine.solving.domains import Domain, Region, without_cutoffs
from symbayes.engine.solving.equations import Candidate, candidates
from symbayes.engine.solving.roots import as_one_fraction, change_of_sign
from symbayes.engine.summaries.expectation import NOT_FINITE
from symbayes.errors import NoAnswerError, OutOfReachError
from symbayes.model.questions import Ask, Kind, asks_in
from symbayes.numerics.environment import Environment

_LONGEST_IN_SYMBOLS = 20
"""Longer equations are solved with the file's values in them, if that shortens them much."""
_ROUNDING = 1e-20
_NEARLY_WHOLE = 1e-12
_STRETCHES = (1_000, 30_000, 1_000_000)
"""How far the counts are tried at each go, where there is a formula."""
_MOST_WITH_SUMS = 2_000
"""Where the count is also the number of a sum's terms."""
_MOST_ONE_BY_ONE = 200


@answers(Kind.SOLVE)
def solve(ask: Ask, context: Context, work_out: WorkOut) -> Result[Basic]:
    posed = Posed(ask, context, work_out)
    if any(is_matrix(domain.subject) for domain in posed.region.domains):
        raise NoAnswerError("Equations are solved for numbers. Give each entry a name of its own.")
    parts = conjuncts(posed.body)
    written = [part for part in parts if part.is_Equality]
    limits = [part for part in parts if not part.is_Equality]
    # In one real name, the values can be tried one by one where there is no formula.
    can_try = not (posed.names[1:] or written[1:] or limits) and posed.region.domains[0].is_real
    formula_of = posed.formula_if_any if can_try else partial(posed.formula, in_part=True)
    sides = [formula_of(side) for part in written for side in part.args]
    known = [side for side in sides if side is not None]
    if len(known) < len(sides):
        return _solved_one_by_one(posed, written)
    bounds = [_as_formulas(posed, limit) for limit in limits]
    region = posed.narrowed(posed.region, [Condition(bound.value) for bound in bounds])
    pairs, region = _where_finite(posed, [side.value for side in known], region)
    valued = [(steps.with_values(posed, a), steps.with_values(posed, b)) for a, b in pairs]
    if length(Tuple(*pairs)) > max(_LONGEST_IN_SYMBOLS, 1.5 * length(Tuple(*valued))):
        pairs, known = valued, [side.picked() for side in known]
    gaps = [left - right for left, right in pairs]
    accounts: list[list[Candidate]] = []

    def solved(formulas: Basic) -> Result[Any]:
        found = _only_solution(posed, formulas.args, region)
        accounts.append(found.value)
        return found.map(lambda each: _as_answer([each[0].values[name] for name in posed.names]))

    found = with_errors_carried(solved, Tuple(*gaps), posed.env, posed.namer).after(*known, *bounds)
    return steps.told_by(
        found.unchecked(), posed, steps.tell_solved, written, pairs, accounts[0], found
    )


def _as_answer(values: Sequence[Expr]) -> Basic:
    return Tuple(*values) if values[1:] else values[0]


def _as_formulas(posed: Posed, condition: Basic) -> Result[Basic]:
    found = {ask: posed.formula(ask) for ask in asks_in(condition)}

    def put_in(*values: Expr) -> Basic:
        return _with_answers(condition, dict(zip(found, values, strict=True)))

    return combined(put_in, [*found.values()])


def _with_answers(condition: Basic, values: dict[Ask, Expr]) -> Basic:
    if not isinstance(condition, Relational):
        return condition.func(*(_with_answers(part, values) for part in condition.args))
    sides = [simplest(side.xreplace(values)) for side in condition.args]
    if not all(isinstance(side, Expr) and not is_matrix(side) for side in sides):
        raise NoAnswerError("Only numbers can be compared, and not lists.")
    return condition.func(*(min(s, as_one_fraction(s), key=length) for s in sides), evaluate=False)


def _where_finite(
    posed: Posed, sides: Sequence[Basic], region: Region
) -> tuple[list[tuple[Expr, Expr]], Region]:
    """The pairs of numbers that must be equal, and the region in which they are finite."""
    pairs: list[tuple[Expr, Expr]] = []
    for left, right in zip(sides[::2], sides[1::2], strict=True):
        lefts, rights = steps.entries(left), steps.entries(right)
        if lefts is None or rights is None or len(lefts) != len(rights):
            raise NoAnswerError("The two sides must be numbers, or lists of the same known length.")
        pairs += zip(lefts, rights, strict=True)
    cut = [[without_cutoffs(side, NOT_FINITE) for side in pair] for pair in pairs]
    region = posed.narrowed(region, [c for pair in cut for _, each in pair for c in each])
    facts = posed.facts(region)
    pairs = [(facts.resolve(left), facts.resolve(right)) for (left, _), (right, _) in cut]
    if any(side in NOT_FINITE for pair in pairs for side in pair):
        raise NoAnswerError("One side of an equation has no finite value, so it has no solution.")
    return pairs, region


def _only_solution(posed: Posed, gaps: Sequence[Expr], region: Region) -> Result[list[Candidate]]:
    """It comes first, and then those that are not allowed."""
    env, facts = posed.env, posed.facts(region)
    others = [equal(each.indicator, S.One) if each.plates else each.test for each in region.others]
    domains = [_as_reals(domain) for domain in region.domains]
    found, general = facts.attempt(candidates, gaps, domains, facts, None, others), True
    if found is None:
        about = steps.in_words(gaps)
        searches.require_values(Tuple(*gaps, *others), posed.names, env, about)
        valued = [gap if (exact := env.exact(gap)) is None else exact for gap in gaps]
        search = lambda *arguments: _searched(posed, *arguments)  # noqa: E731
        found, general = candidates(valued, domains, facts, search, others) or [], False
    found = [*found, *_at_the_ends(gaps, region, env, others)]
    distinct: dict[Basic, tuple[Candidate, bool | None]] = {}
    for each in found:
        place = Tuple(*(steps.with_values(posed, each.values[name]) for name in posed.names))
        # A root that is not inside the range may come again, as its closed end.
        if place not in distinct or distinct[place][1] is False:
            each = _in_whole_numbers(each, region)
            distinct[place] = each, _is_allowed(posed, each, gaps, region, facts)
    found = [each for each, _ in distinct.values()]
    verdicts = [verdict for _, verdict in distinct.values()]
    kept = [each for each, verdict in zip(found, verdicts, strict=True) if verdict is not False]
    if len(kept) != 1:
        raise _not_one(posed, kept, found, None in verdicts)
    for test in _tests_of(kept[0], region):
        if not estimates_in(test):
            facts.insist(test)
    posed.require_allowed([kept[0].values[name] for name in posed.names])
    result = Result([*kept, *(each for each in found if each is not kept[0])])
    is_numeric = estimates_in(Tuple(*kept[0].values.values()))
    result = replace(result, method=Method.NUMERIC) if is_numeric else result
    return (result if general else result.picked()).resting_on(facts.relied_on)


def _at_the_ends(
    gaps: Sequence[Expr], region: Region, env: Environment, others: Sequence[Basic]
) -> Iterator[Candidate]:
    """Signs are proved inside a range, so a solution at one of its closed ends is sought apart."""
    (domain, *more) = region.domains
    for end, closed in (
        () if more else zip((domain.lower, domain.upper), domain.closed, strict=True)
    ):
        there = substitute(Tuple(*gaps), {domain.name: end}) if closed else None
        if there is not None and all(not is_undefined(g) and env.exact(g) == 0 for g in there):
            tests = tuple(substitute(test, {domain.name: end}) for test in others)
            yield Candidate({domain.name: end}, tests, tuple(gap for gap in there if gap != 0))


def _as_reals(domain: Domain) -> Domain:
    """A count is solved for as a real number, which must then turn out whole."""
    return replace(domain, whole=False, points=None)


def _in_whole_numbers(candidate: Candidate, region: Region) -> Candidate:
    values = dict(candidate.values)
    for name in (domain.name for domain in region.domains if domain.whole):
        if isinstance(found := values[name], Estimate):
            nearest = round(float(found.value))
            is_whole = abs(found.value - nearest) <= found.error + _NEARLY_WHOLE
            values[name] = Integer(nearest) if is_whole else found
    return candidate._replace(values=values)


def _tests_of(candidate: Candidate, region: Region) -> list[Basic]:
    tests = [
        test.func(*map(simplest, test.args), evaluate=False) if test.is_Relational else test
        for test in candidate.conditions
    ]
    for domain in region.domains:
        value = candidate.values[domain.name]
        tests += [whole(value)] if domain.whole else []
        tests += [Or(*(equal(value, point) for point in domain.points))] if domain.points else []
    return tests


def _is_allowed(
    posed: Posed, candidate: Candidate, gaps: Sequence[Expr], region: Region, facts: Facts
) -> bool | None:
    if any(is_undefined(value) or value.has(oo, -oo) for value in candidate.values.values()):
        return False
    # What holds inside the region can't be used to show that a value is there.
    plain = posed.facts(replace(region, domains=()))
    plain.relied_on, verdicts = facts.relied_on, []
    for test in _tests_of(candidate, region):
        judge = plain.afresh() if estimates_in(test) else plain
        verdicts.append(judge.decide(at_centres(test)))
        if verdicts[-1] is False:
            return False
    for gap in candidate.left:
        if not has_number(gap, posed.env, posed.namer):
            verdicts.append(plain.insist(equal(simplest(gap), S.Zero)))
        elif abs((found := number_of(gap, posed.env, posed.namer))[0]) > 10 * found[1] + _ROUNDING:
            return False
        elif not estimates_in(gap):
            plain.rely_on(equal(simplest(gap), S.Zero))
    # A root of the numerator may be one of a denominator too.
    there = at_centres(substitute(Tuple(*gaps), candidate.values))
    if any(map(is_undefined, there)) or (
        posed.env.knows(there) and not all(abs(g) < math.inf for g in posed.env.quick(there))
    ):
        return False
    return False if False in verdicts else None if None in verdicts else True


def _not_one(
    posed: Posed, kept: Sequence[Candidate], found: Sequence[Candidate], is_open: bool
) -> NoAnswerError:
    def said(each: Candidate) -> str:
        values = (each.values[name] for name in posed.names)
        return searches.said(posed.names, [steps.with_values(posed, value) for value in values])

    if kept:
        return NoAnswerError(
            f"There {'may be' if is_open else 'are'} several solutions, such as "
            f"{' and '.join(map(said, kept[:2]))}. To choose one, give {posed.names[0]} a range."
        )
    real = [
        each
        for each in found
        if not each.left
        and not Tuple(*each.values.values()).has(S.ImaginaryUnit, S.ComplexInfinity, S.NaN)
    ]
    if not real:
        return NoAnswerError(f"No allowed value of {searches.listed(posed.names)} is a solution.")
    is_count = any(domain.whole for domain in posed.region.domains)
    advice = " For the least whole number that will do, use smallest." if is_count else ""
    return NoAnswerError(
        f"No allowed value is a solution: it would take {said(real[0])}, which is out of range"
        f"{' or not whole' if is_count else ''}.{advice}"
    )


def _searched(
    posed: Posed, gaps: Sequence[Expr], domains: Sequence[Domain], conditions: Sequence[Basic]
) -> list[list[Expr]]:
    from symbayes.numerics.seeking import of_formula, zeros

    axes = searches.axes_of(domains, posed.env)
    gaps = [searches.only_where(gap, map(Condition, conditions)) for gap in gaps]
    found = zeros([of_formula(gap, posed.env, axes) for gap in gaps], axes)
    if not found and domains[1:]:
        raise NoAnswerError(
            f"No solution for {searches.listed(posed.names)} was found by a search."
        )
    return [[*map(searches.as_value, domains, axes, point)] for point in found]


def zeros_of(posed: Posed, gap: Expr) -> Result[list[Expr]]:
    """Those of a formula in questions, in one real name, numerically."""
    from symbayes.numerics.seeking import zeros

    domains = [*map(_as_reals, posed.region.domains)]
    formula = posed.formula_if_any(gap)
    if formula is not None and not estimates_in(formula.value):
        searches.require_values(formula.value, posed.names, posed.env, steps.in_words([gap]))
        points, grounds = _searched(posed, [formula.value], domains, []), formula.giving(None)
    else:
        each, axes = searches.OneByOne(posed, gap, domains), searches.axes_of(domains, posed.env)
        found = each.searching(lambda: zeros([each.landscape()], axes))
        points, grounds = [[*map(searches.as_value, domains, axes, p)] for p in found], each.grounds
    return replace(grounds, method=Method.NUMERIC).picked().giving([point[0] for point in points])


def _solved_one_by_one(posed: Posed, equations: Sequence[Basic]) -> Result[Basic]:
    found = zeros_of(posed, equations[0].lhs - equations[0].rhs)
    if len(found.value) != 1:
        solutions = [Candidate({posed.names[0]: value}) for value in found.value]
        raise _not_one(posed, solutions, solutions, False)
    return steps.told_by(found.giving(found.value[0]), posed, steps.tell_unsolved, equations)


@answers(Kind.SMALLEST)
def smallest(ask: Ask, context: Context, work_out: WorkOut) -> Result[Basic]:
    posed = Posed(ask, context, work_out)
    (domain,) = posed.region.domains
    if is_matrix(domain.subject) or domain.points is not None:
        raise NoAnswerError(f"smallest needs a range of whole numbers for {domain.name}.")
    if not posed.body.args:
        raise NoAnswerError(f"The condition doesn't depend on {domain.name}.")
    if any(posed.formula_if_any(inner) is None for inner in asks_in(posed.body)):
        return _least_one_by_one(posed, domain)
    condition = _as_formulas(posed, posed.body)
    if not uses(condition.value, domain.name):
        raise NoAnswerError(f"The condition doesn't depend on {domain.name}.")
    if closed := _least_in_closed_form(posed, condition.value, domain):
        found = closed.map(lambda pair: pair[0]).after(condition).unchecked()
        return steps.told_by(found, posed, steps.tell_bound, condition, *closed.value)

    def tried(test: Basic) -> Result[Any]:
        return Result(_least_by_trial(posed, test, domain)).picked()

    found = with_errors_carried(tried, condition.value, posed.env, posed.namer).after(condition)
    return steps.told_by(found, posed, steps.tell_tried, condition, found.value)


def _least_in_closed_form(
    posed: Posed, test: Basic, domain: Domain
) -> Result[tuple[Expr, Basic]] | None:
    """With the plain bound that the condition amounts to."""
    if not isinstance(test, Ge | Gt | Le | Lt) or posed.region.others or estimates_in(test):
        return None
    reals = Region((_as_reals(domain),))
    facts = posed.facts(reals)
    root = change_of_sign(facts.resolve(test.gts - test.lts), reals.domains[0], facts, 1)
    if root is None or root.direction < 0 or root.value.is_infinite:
        return None
    is_strict = isinstance(test, Gt | Lt)
    least = (
        floor(root.value, evaluate=False) + 1 if is_strict else ceiling(root.value, evaluate=False)
    )
    # The signs were proved above the lower end, so the bound must lie above it too.
    needs = (
        *root.exists_if,
        Gt(root.value, domain.lower),
        *[Le(least, domain.upper)] * (domain.upper != oo),
    )
    if not all(map(facts.require, needs)) or _may_hold_at(posed, test, domain):
        return None
    bound = (Gt if is_strict else Ge)(domain.name, root.value, evaluate=False)
    return Result((least, bound)).resting_on(facts.relied_on)


def _may_hold_at(posed: Posed, test: Basic, domain: Domain) -> bool:
    env = posed.env.with_values({domain.name: domain.lower}) if domain.lower.is_Integer else None
    return env is not None and env.knows(test) and env.holds(test)


def _least_by_trial(posed: Posed, test: Basic, domain: Domain) -> Expr:
    import numpy as np

    from symbayes.numerics.floats import compile_values

    name, env = domain.name, posed.env
    test = And(test, *(equal(each.indicator, S.One) for each in posed.region.others))
    searches.require_values(test, [name], env)
    (axis,) = searches.axes_of([domain], env)
    has_sums = any(uses(node.plate.ends, name) for node in test.atoms(Reduction))
    sure, doubting = (compile_values(test, env, [name], (), [name], way) for way in (False, True))
    start = axis.lower
    for reach in (_MOST_WITH_SUMS,) if has_sums else _STRETCHES:
        counts = np.arange(start, min(axis.lower + reach, axis.upper + 1))
        likely = counts[(sure(counts) > 0) | (doubting(counts) > 0)] if len(counts) else counts
        for place, value in enumerate(likely):
            if place > _MOST_ONE_BY_ONE:
                raise OutOfReachError(
                    "The two sides are too close to tell where the condition starts."
                )
            if env.with_values({name: Integer(int(value))}).holds(test):
                return Integer(int(value))
        start += len(counts)
    raise _never(domain, int(start) - 1, start > axis.upper)


def _never(domain: Domain, last: int, is_all: bool) -> NoAnswerError:
    if is_all:
        return NoAnswerError(f"The condition holds for no allowed {domain.name}.")
    return OutOfReachError(f"The condition holds for no {domain.name} up to {last}.")


def _least_one_by_one(posed: Posed, domain: Domain) -> Result[Basic]:
    (axis,), relations = searches.axes_of([domain], posed.env), [*posed.body.atoms(Relational)]
    inner = Tuple(*asks_in(posed.body))
    relations = [relation for relation in relations if not inner.has(relation)]
    gaps = {r: searches.OneByOne(posed, r.lhs - r.rhs, [domain]) for r in relations}
    for value in islice(count(int(axis.lower)), _MOST_ONE_BY_ONE):
        if value > axis.upper:
            raise _never(domain, value, True)
        numbers = {relation: each.number(Integer(value)) for relation, each in gaps.items()}
        if any(gap != gap for gap, _ in numbers.values()):
            continue
        if any(abs(gap) < error for gap, error in numbers.values()):
            raise OutOfReachError(f"At {domain.name} = {value} the sides are too close to compare.")
        signs = {r: r.func(int(gap > 0) - int(gap < 0), 0) for r, (gap, _) in numbers.items()}
        if posed.body.xreplace(signs) == S.true:
            found = combined(
                lambda *_, v=value: Integer(v), [each.grounds for each in gaps.values()]
            )
            return steps.told_by(found, posed, steps.tell_tried, None, found.value)
    raise _never(domain, value, False)
