"""Means, variances and probabilities."""

from collections.abc import Sequence
from functools import partial
from math import prod

from sympy import Add, Basic, Expr, Float, Function, Mul, Ne, S, Tuple, fraction, oo, sqrt

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Element, Reduction, names_in, split_factors, uses
from symbayes.algebra.matrices import (
    Array,
    Entries,
    Inverse,
    Stack,
    entry,
    is_matrix,
    positions,
    shape_of,
)
from symbayes.algebra.support import equal
from symbayes.algebra.tidy import length, multiplied_out, square_root, tidy
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.numbers import number_of
from symbayes.answers.possible import unproved
from symbayes.answers.posterior.averaging import Averaging
from symbayes.answers.posterior.derivation_steps import told
from symbayes.answers.posterior.marginals import marginal_of
from symbayes.answers.posterior.network import independent_groups
from symbayes.answers.questions.averages import averaged, expectation
from symbayes.answers.questions.densities import density
from symbayes.answers.result import Check, Estimate, Result, combined, estimates_in
from symbayes.answers.routines import answers
from symbayes.answers.selfcheck.summaries import SummaryCheck
from symbayes.engine.narrate import Chainer, in_order, integral_over
from symbayes.engine.steps import Derivation, Purpose, Rule
from symbayes.engine.summaries.expectation import NOT_FINITE, settled
from symbayes.errors import NoAnswerError
from symbayes.families.mixture import Mixture
from symbayes.model.questions import Ask, Kind, Scope

MOST_ENTRIES = 400


def asked(conditioned: ConditionedProblem, kind: Kind, *operands: Basic) -> Ask:
    """A question with the conditioned problem's whole condition after its bar."""
    return Ask.of(
        kind,
        *operands,
        given=conditioned.bar,
        scope=Scope.DATA if conditioned.all_data else Scope.PRIOR,
    )


@answers(Kind.MEAN)
def mean(conditioned: ConditionedProblem, g: Expr) -> Result[Expr]:
    g = _whole(conditioned, g)
    if is_matrix(g):
        return _of_array(conditioned, g, "mean")
    found, steps = averaged(conditioned, g)
    found = found.map(tidy) if len(steps) > 1 else found
    subject = (
        asked(conditioned, Kind.PROBABILITY, g.condition)
        if isinstance(g, Indicator)
        else asked(conditioned, Kind.MEAN, g)
    )
    if not steps:
        return found
    end = (
        asked(conditioned, Kind.MEAN, steps[-1].after) if estimates_in(found.value) else found.value
    )
    return found.telling(*_told_steps(conditioned, subject, steps, end))


@answers(Kind.PROBABILITY)
def probability(conditioned: ConditionedProblem, condition: Basic) -> Result[Expr]:
    """An equation on a vector of counts is its mass at that point."""
    if (
        condition.is_Equality
        and is_matrix(condition.lhs)
        and not conditioned.unknowns_in(condition.rhs)
    ):
        marginal = marginal_of(conditioned, condition.lhs)
        if marginal.distribution is not None and marginal.distribution.support.discrete:
            return density(conditioned, condition.lhs, condition.rhs)
    return mean(conditioned, Indicator(condition))


@answers(Kind.BAYES_FACTOR)
def bayes_factor(conditioned: ConditionedProblem, condition: Basic) -> Result[Expr]:
    if uses(condition, *conditioned.context.problem.data):
        raise NoAnswerError("A hypothesis that is stated in the data has no prior odds.")
    after, before = (
        probability(each, condition) / probability(each, ~condition)
        for each in (conditioned, conditioned.without_data())
    )
    if before.value == 0 or before.value.has(S.ComplexInfinity):
        raise NoAnswerError("The prior gives the hypothesis probability 0 or 1, so it has no odds.")
    return (after / before).resting_on(_both_possible(conditioned, before.value))


def _both_possible(conditioned: ConditionedProblem, odds: Expr) -> list[Basic]:
    """The prior odds may cancel out of a Bayes factor, which still has no value without them."""
    sides = [side for side in fraction(odds) if not side.has(Function, Reduction, Estimate)]
    return unproved((Ne(side, 0) for side in sides if names_in(side)), conditioned.facts.afresh())


def _whole(conditioned: ConditionedProblem, g: Expr) -> Expr:
    """A bare indexed name as its vector."""
    shape = conditioned.problem.shapes.get(g, ()) if g.is_Symbol else ()
    return Array(g, *shape) if len(shape) in (1, 2) else g


def _told_steps(
    conditioned: ConditionedProblem, subject: Ask, steps: Sequence[Averaging], result: Expr
) -> list[Derivation]:
    chainer = Chainer(subject)
    for law, before, after in steps:
        x, distribution = law.subject, law.distribution
        if conditioned.unknowns_in(after) or any(
            uses(after, other.law.variable) for other in steps
        ):
            chainer.add(
                Rule.ITERATE, True, asked(conditioned, Kind.MEAN, after), x, using=distribution
            )
            continue
        plain = before == x or isinstance(before, Indicator) or law.plates
        if (
            not plain
            and x.is_Symbol
            and not distribution.atoms
            and not isinstance(distribution, Mixture)
        ):
            body = in_order([before, conditioned.facts.afresh().resolve(distribution.density(x))])
            chainer.add(Rule.AVERAGE_OVER, True, integral_over(body, x, distribution.support), x)
            chainer.add(Rule.INTEGRATE_OUT, True, result, x, using=distribution)
        else:
            chainer.add(Rule.KNOWN_FORMULA, True, result, x, using=distribution)
    return [told(conditioned, Purpose.SUMMARY, subject, chainer)] if chainer.steps else []


@answers(Kind.VARIANCE)
def variance(conditioned: ConditionedProblem, g: Expr) -> Result[Expr]:
    g = _whole(conditioned, g)
    if is_matrix(g):
        return _of_array(conditioned, g, "variance")
    if not conditioned.unknowns_in(g):
        return Result(S.Zero)
    if (closed := _own_variance(conditioned, g) or _by_parts(conditioned, g)) is not None:
        return closed
    centre = mean(conditioned, g)
    if centre.value in NOT_FINITE:
        return centre.giving(S.NaN if centre.value is S.NaN else oo)
    if estimates_in(centre.value):
        return _about_centres(conditioned, [g, g], [centre, centre])
    square = mean(conditioned, g**2)
    if estimates_in(square.value) and conditioned.env.knows(
        conditioned.namer.spelt_out(centre.value)
    ):
        return _about_centres(conditioned, [g, g], [centre, centre])
    found = combined(lambda c, s: oo if s in NOT_FINITE else _difference(s, c**2), [centre, square])
    meaning = asked(conditioned, Kind.MEAN, g**2) - asked(conditioned, Kind.MEAN, g) ** 2
    return _by_definition(conditioned, asked(conditioned, Kind.VARIANCE, g), meaning, found)


@answers(Kind.SD)
def deviation(conditioned: ConditionedProblem, g: Expr) -> Result[Expr]:
    found = variance(conditioned, g).unchecked()
    if is_matrix(found.value):
        plate = positions(found.value)
        return found.giving(Stack(sqrt(entry(found.value, plate.index, plate.index)), *plate))
    facts = conditioned.facts.afresh()
    return found.giving(facts.resolve(square_root(found.value))).resting_on(facts.relied_on)


def _about_centres(
    conditioned: ConditionedProblem, functions: Sequence[Expr], centres: Sequence[Result[Expr]]
) -> Result[Expr]:
    """The mean product of the gaps, in which nothing cancels. Errors in the centres multiply."""
    numbers = [number_of(centre.value, conditioned.env, conditioned.namer) for centre in centres]
    gaps = (g - Float(value, 30) for g, (value, _) in zip(functions, numbers, strict=True))
    found = expectation(conditioned, Mul(*gaps)).after(*centres).picked()
    bias = prod(error for _, error in numbers)
    return found + Estimate(0, bias) if bias and found.value not in NOT_FINITE else found


def _by_parts(conditioned: ConditionedProblem, g: Expr) -> Result[Expr] | None:
    """Constants come out, and the variances of independent terms add."""
    groups = independent_groups(conditioned, conditioned.unknowns_in(g))
    sums = [Add(*(term for term in Add.make_args(g) if uses(term, *group))) for group in groups]
    parts = [split_factors(part, *conditioned.unknowns) for part in sums]
    if parts == [(1, g)] or conditioned.unknowns_in(g - Add(*sums)):
        return None
    scaled = [
        variance(conditioned, part).then(partial(_scaled, conditioned, c)) for c, part in parts
    ]
    meaning = Add(*(c**2 * asked(conditioned, Kind.VARIANCE, part) for c, part in parts))
    subject = asked(conditioned, Kind.VARIANCE, g)
    return _by_definition(conditioned, subject, meaning, combined(Add, scaled), Rule.INDEPENDENCE)


def _scaled(conditioned: ConditionedProblem, factor: Expr, variance: Expr) -> Result[Expr]:
    if variance not in NOT_FINITE:
        return Result(factor**2 * variance)
    facts = conditioned.facts.afresh()
    matters = facts.require(Ne(factor, 0))
    return Result(variance if matters else S.Zero).resting_on(facts.relied_on)


def _difference(first: Expr, second: Expr) -> Expr:
    return tidy(min(first - second, multiplied_out(first - second), key=length))


def _by_definition(
    conditioned: ConditionedProblem,
    subject: Ask,
    meaning: Expr,
    found: Result[Expr],
    rule: Rule = Rule.DEFINITION,
) -> Result[Expr]:
    chainer = Chainer(subject)
    chainer.add(rule, True, meaning)
    if not estimates_in(found.value) and found.value not in NOT_FINITE:
        chainer.add(Rule.SIMPLIFY, True, found.value)
    return found.telling(told(conditioned, Purpose.SUMMARY, subject, chainer)).unchecked()


def _own_variance(conditioned: ConditionedProblem, g: Expr) -> Result[Expr] | None:
    """The family's own formula, for one unknown or one of its entries."""
    if not (g.is_Symbol or isinstance(g, Element | Reduction)):
        return None
    marginal, facts = marginal_of(conditioned, g), conditioned.facts.afresh()
    law = marginal.distribution
    if law is None or not marginal.named or law.variance is None or law.mean is None:
        return None
    found = marginal.grounds.giving(settled(law.variance, facts)).resting_on(facts.relied_on)
    ran = found.value not in NOT_FINITE
    if ran:
        spread = (marginal.symbol - settled(law.mean, facts)) ** 2
        check = SummaryCheck(conditioned, law, found.conditions)
        ran = check.average(spread, marginal.symbol, found.value)
    chainer = Chainer(subject := asked(conditioned, Kind.VARIANCE, g))
    chainer.add(Rule.KNOWN_FORMULA, True, found.value, marginal.symbol, using=law)
    working = told(conditioned, Purpose.SUMMARY, subject, chainer)
    return found.checked_by(Check.QUADRATURE, ran).telling(working)


@answers(Kind.COVARIANCE)
def covariance(conditioned: ConditionedProblem, first: Expr, second: Expr) -> Result[Expr]:
    if first == second:
        return variance(conditioned, first)
    if is_matrix(_whole(conditioned, first)) or is_matrix(_whole(conditioned, second)):
        raise NoAnswerError("A covariance is found between numbers. Ask about single entries.")
    centres = [mean(conditioned, g) for g in (first, second)]
    if any(centre.value in NOT_FINITE for centre in centres):
        return Result(S.NaN).after(*centres)
    if any(estimates_in(centre.value) for centre in centres):
        return _about_centres(conditioned, [first, second], centres)
    found = combined(
        lambda one, other, both: both if both in NOT_FINITE else _difference(both, one * other),
        [*centres, mean(conditioned, first * second)],
    )
    apart = asked(conditioned, Kind.MEAN, first) * asked(conditioned, Kind.MEAN, second)
    subject = asked(conditioned, Kind.COVARIANCE, first, second)
    return _by_definition(
        conditioned, subject, asked(conditioned, Kind.MEAN, first * second) - apart, found
    )


def _of_array(conditioned: ConditionedProblem, g: Expr, moment: str) -> Result[Expr]:
    """The mean or the covariance matrix: the family's own, or else entry by entry."""
    plated = any(map(conditioned.unknown_is_plated, conditioned.unknowns_in(g)))
    marginal = (
        marginal_of(conditioned, g) if isinstance(g, Array | Inverse) and not plated else None
    )
    if marginal and marginal.named and (own := getattr(marginal.distribution, moment)) is not None:
        facts = conditioned.facts.afresh()
        if not (result := settled(own, facts)).has(S.NaN):
            return marginal.grounds.giving(result).resting_on(facts.relied_on).unchecked()
    if not all(map(conditioned.env.knows, shape_of(g))):
        if moment == "mean":
            return expectation(conditioned, g)
        raise NoAnswerError("No closed form was found for a vector of symbolic size.")
    rows, columns = (int(conditioned.env.precise(size)) for size in shape_of(g))
    width = columns if moment == "mean" else rows
    if rows * width > MOST_ENTRIES or (moment != "mean" and columns > 1):
        raise NoAnswerError("There are too many entries to answer for each. Ask about single ones.")

    def at(row: int, column: int) -> Expr:
        return entry(g, row + 1, column + 1 if columns > 1 else None)

    def cell(i: int, j: int) -> Result[Expr]:
        if moment == "mean":
            return mean(conditioned, at(i, j))
        return covariance(conditioned, at(min(i, j), 0), at(max(i, j), 0))

    table = [combined(Tuple, [cell(i, j) for j in range(width)]) for i in range(rows)]
    found = combined(Entries, table)
    kept = (d for d in found.derivations if d.purpose is not Purpose.SUMMARY)
    sizes = (equal(size, n) for size, n in zip(shape_of(g), (rows, columns), strict=True))
    return found.untold().telling(*kept).resting_on(filter(names_in, sizes))
