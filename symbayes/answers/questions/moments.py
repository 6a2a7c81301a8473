"""Means, variances and probabilities."""

from collections.abc import Sequence

from sympy import Add, Basic, Expr, Mul, Ne, S, Tuple, oo

from symbayes.algebra.functions import Indicator
from symbayes.algebra.indexed import Element, Reduction, split_factors, uses
from symbayes.algebra.matrices import Array, Entries, Inverse, entry, is_matrix, shape_of
from symbayes.algebra.tidy import length, multiplied_out, tidy
from symbayes.answers.posterior.marginals import marginal_of
from symbayes.answers.posterior.network import independent_groups
from symbayes.answers.posterior.telling import told
from symbayes.answers.questions.averages import Averaging, expectation
from symbayes.answers.questions.densities import density
from symbayes.answers.selfcheck.summaries import SummaryCheck
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.narrate import Chainer, in_order, integral_over
from symbayes.engine.steps import Purpose, Rule
from symbayes.engine.summaries.expectation import NOT_FINITE, settled
from symbayes.errors import NoAnswerError
from symbayes.families.mixture import Mixture
from symbayes.model.questions import Ask, Kind, Scope

MOST_ENTRIES = 400


def asked(setting: Setting, kind: Kind, *operands: Basic) -> Ask:
    """A question with the setting's whole condition after its bar."""
    return Ask.of(
        kind, *operands, given=setting.bar, scope=Scope.DATA if setting.all_data else Scope.PRIOR
    )


def mean(setting: Setting, g: Expr, trail: Trail) -> Expr:
    g = _whole(setting, g)
    if is_matrix(g):
        return _of_array(setting, g, trail, "mean")
    result, steps = expectation(setting, g, trail)
    result = tidy(result) if len(steps) > 1 else result
    subject = (
        asked(setting, Kind.PROBABILITY, g.condition)
        if isinstance(g, Indicator)
        else asked(setting, Kind.MEAN, g)
    )
    if not uses(result, *trail.estimates):
        _tell(setting, subject, steps, result, trail)
    elif steps:
        _tell(setting, subject, steps, asked(setting, Kind.MEAN, steps[-1].after), trail)
    return result


def probability(setting: Setting, condition: Basic, trail: Trail) -> Expr:
    """An equation on a vector of counts is its mass at that point."""
    if (
        condition.is_Equality
        and is_matrix(condition.lhs)
        and not setting.unknowns_in(condition.rhs)
    ):
        marginal = marginal_of(setting, condition.lhs)
        if marginal.distribution is not None and marginal.distribution.support.discrete:
            return density(setting, condition.lhs, condition.rhs, trail)
    return mean(setting, Indicator(condition), trail)


def _whole(setting: Setting, g: Expr) -> Expr:
    """A bare indexed name as its vector."""
    shape = setting.problem.shapes.get(g, ()) if g.is_Symbol else ()
    return Array(g, *shape) if len(shape) in (1, 2) else g


def _tell(
    setting: Setting, subject: Ask, steps: Sequence[Averaging], result: Expr, trail: Trail
) -> None:
    chainer = Chainer(subject)
    for law, before, after in steps:
        x, distribution = law.subject, law.distribution
        if setting.unknowns_in(after) or any(uses(after, other.law.variable) for other in steps):
            chainer.add(Rule.ITERATE, True, asked(setting, Kind.MEAN, after), x, using=distribution)
            continue
        plain = before == x or isinstance(before, Indicator) or law.plates
        if (
            not plain
            and x.is_Symbol
            and not distribution.atoms
            and not isinstance(distribution, Mixture)
        ):
            body = in_order([before, setting.facts.afresh().resolve(distribution.density(x))])
            chainer.add(Rule.AVERAGE_OVER, True, integral_over(body, x, distribution.support), x)
            chainer.add(Rule.INTEGRATE_OUT, True, result, x, using=distribution)
        else:
            chainer.add(Rule.KNOWN_FORMULA, True, result, x, using=distribution)
    if chainer.steps:
        trail.derivations.append(told(setting, Purpose.SUMMARY, subject, chainer))


def variance(setting: Setting, g: Expr, trail: Trail) -> Expr:
    g = _whole(setting, g)
    if is_matrix(g):
        return _of_array(setting, g, trail, "variance")
    if not setting.unknowns_in(g):
        return S.Zero
    if (closed := _own_variance(setting, g, trail) or _by_parts(setting, g, trail)) is not None:
        return closed
    centre = mean(setting, g, trail)
    if centre in NOT_FINITE:
        return S.NaN if centre is S.NaN else oo
    if uses(centre, *trail.estimates):
        return expectation(setting, (g - trail.numbers(centre)) ** 2, trail)[0]
    working = Trail()
    square = mean(setting, g**2, working)
    if uses(square, *working.estimates) and setting.env.knows(
        plain := setting.namer.spelt_out(centre)
    ):
        number = trail.numbers(working.estimate(setting.env.precise(plain), 0))
        return expectation(setting, (g - working.numbers(number)) ** 2, trail)[0]
    trail.follow(working)
    result = oo if square in NOT_FINITE else _difference(square, centre**2)
    _tell_definition(
        setting,
        asked(setting, Kind.VARIANCE, g),
        asked(setting, Kind.MEAN, g**2) - asked(setting, Kind.MEAN, g) ** 2,
        result,
        trail,
    )
    return result


def _by_parts(setting: Setting, g: Expr, trail: Trail) -> Expr | None:
    """Constants come out, and the variances of independent terms add."""
    groups = independent_groups(setting, setting.unknowns_in(g))
    sums = [Add(*(term for term in Add.make_args(g) if uses(term, *group))) for group in groups]
    parts = [split_factors(part, *setting.unknowns) for part in sums]
    if parts == [(1, g)] or setting.unknowns_in(g - Add(*sums)):
        return None
    variances = [variance(setting, part, trail) for _, part in parts]
    scaled = zip((c for c, _ in parts), variances, strict=True)
    result = Add(*(_scaled_variance(setting, c, each, trail) for c, each in scaled))
    meaning = Add(*(c**2 * asked(setting, Kind.VARIANCE, part) for c, part in parts))
    _tell_definition(
        setting, asked(setting, Kind.VARIANCE, g), meaning, result, trail, Rule.INDEPENDENCE
    )
    return result


def _scaled_variance(setting: Setting, factor: Expr, variance: Expr, trail: Trail) -> Expr:
    if variance not in NOT_FINITE:
        return factor**2 * variance
    facts = setting.facts.afresh()
    matters = facts.require(Ne(factor, 0))
    trail.rest_on(facts.relied_on)
    return variance if matters else S.Zero


def _difference(first: Expr, second: Expr) -> Expr:
    return tidy(min(first - second, multiplied_out(first - second), key=length))


def _tell_definition(
    setting: Setting,
    subject: Ask,
    meaning: Expr,
    result: Expr,
    trail: Trail,
    rule: Rule = Rule.DEFINITION,
) -> None:
    chainer = Chainer(subject)
    chainer.add(rule, True, meaning)
    if not uses(result, *trail.estimates) and result not in NOT_FINITE:
        chainer.add(Rule.SIMPLIFY, True, result)
    trail.derivations.append(told(setting, Purpose.SUMMARY, subject, chainer))


def _own_variance(setting: Setting, g: Expr, trail: Trail) -> Expr | None:
    """The family's own formula, for one unknown or one of its entries."""
    if not (g.is_Symbol or isinstance(g, Element | Reduction)):
        return None
    marginal, facts = marginal_of(setting, g), setting.facts.afresh()
    law = marginal.distribution
    if law is None or not marginal.named or law.variance is None or law.mean is None:
        return None
    result = settled(law.variance, facts)
    trail.follow(marginal.trail)
    trail.rest_on(facts.relied_on)
    if result not in NOT_FINITE:
        spread = (marginal.symbol - settled(law.mean, facts)) ** 2
        trail.checked &= SummaryCheck(setting, law, trail.conditions).average(
            spread, marginal.symbol, result
        )
    chainer = Chainer(subject := asked(setting, Kind.VARIANCE, g))
    chainer.add(Rule.KNOWN_FORMULA, True, result, marginal.symbol, using=law)
    trail.derivations.append(told(setting, Purpose.SUMMARY, subject, chainer))
    return result


def covariance(setting: Setting, first: Expr, second: Expr, trail: Trail) -> Expr:
    if first == second:
        return variance(setting, first, trail)
    if is_matrix(_whole(setting, first)) or is_matrix(_whole(setting, second)):
        raise NoAnswerError("A covariance is found between numbers. Ask about single entries.")
    centres = [mean(setting, g, trail) for g in (first, second)]
    if any(centre in NOT_FINITE for centre in centres):
        return S.NaN
    if uses(Tuple(*centres), *trail.estimates):
        gaps = (
            g - trail.numbers(centre) for g, centre in zip((first, second), centres, strict=True)
        )
        return expectation(setting, Mul(*gaps), trail)[0]
    together = mean(setting, first * second, trail)
    result = together if together in NOT_FINITE else _difference(together, Mul(*centres))
    apart = asked(setting, Kind.MEAN, first) * asked(setting, Kind.MEAN, second)
    subject = asked(setting, Kind.COVARIANCE, first, second)
    _tell_definition(
        setting, subject, asked(setting, Kind.MEAN, first * second) - apart, result, trail
    )
    return result


def _of_array(setting: Setting, g: Expr, trail: Trail, moment: str) -> Expr:
    """The mean or the covariance matrix: the family's own, or else entry by entry."""
    plated = any(map(setting.unknown_is_plated, setting.unknowns_in(g)))
    marginal = marginal_of(setting, g) if isinstance(g, Array | Inverse) and not plated else None
    if marginal and marginal.named and (own := getattr(marginal.distribution, moment)) is not None:
        facts = setting.facts.afresh()
        if not (result := settled(own, facts)).has(S.NaN):
            trail.follow(marginal.trail)
            trail.rest_on(facts.relied_on)
            return result
    if not all(map(setting.env.knows, shape_of(g))):
        if moment == "mean":
            return expectation(setting, g, trail)[0]
        raise NoAnswerError("No closed form was found for a vector of symbolic size.")
    rows, columns = (int(setting.env.precise(size)) for size in shape_of(g))
    if rows * (columns if moment == "mean" else rows) > MOST_ENTRIES or (
        moment != "mean" and columns > 1
    ):
        raise NoAnswerError("There are too many entries to answer for each. Ask about single ones.")

    def at(row: int, column: int) -> Expr:
        return entry(g, row + 1, column + 1 if columns > 1 else None)

    quiet = Trail()
    if moment == "mean":
        table = [[mean(setting, at(i, j), quiet) for j in range(columns)] for i in range(rows)]
    else:
        table = [
            [covariance(setting, at(min(i, j), 0), at(max(i, j), 0), quiet) for j in range(rows)]
            for i in range(rows)
        ]
    quiet.derivations = [d for d in quiet.derivations if d.purpose is not Purpose.SUMMARY]
    trail.follow(quiet)
    return Entries(*(Tuple(*row) for row in table))
