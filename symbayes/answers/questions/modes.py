"""Modes and highest-density regions."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from sympy import Expr, Integer, S, Tuple

from symbayes.algebra.facts import Facts
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.support import Interval
from symbayes.answers.posterior.marginals import Marginal
from symbayes.answers.posterior.network import network_of
from symbayes.answers.questions.quantiles import interval, require_level
from symbayes.answers.questions.summarised import (
    as_table,
    is_of_one_kind,
    law_for,
    numeric_law,
    value_of,
    with_mass,
)
from symbayes.answers.selfcheck.summaries import SummaryCheck
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.engine.summaries.expectation import settled
from symbayes.engine.summaries.peaks import stationary_point
from symbayes.errors import NoAnswerError, SelfCheckError
from symbayes.families.base import Distribution, Family
from symbayes.families.discrete import Discrete


def mode(setting: Setting, target: Expr, trail: Trail) -> Expr:
    marginal = with_mass(setting, law_for(setting, target, trail), trail)
    law, facts = as_table(setting, marginal.distribution), setting.facts.afresh()
    if isinstance(law, Discrete):
        return _likeliest(setting, law)
    if law is not None and not is_of_one_kind(law):
        raise NoAnswerError("A law with both point masses and a density has no mode.")
    if law is not None and not law.support.discrete:
        formula = None if law.mode is None else facts.resolve(settled(law.mode, facts), True)
        if formula is None and isinstance(law.support, Interval):
            formula = stationary_point(law, facts)
        if (
            formula is not None
            and formula is not S.NaN
            and _is_the_peak(setting, law, formula, facts, trail)
        ):
            return formula
    if (numeric := _numeric(setting, marginal, target, trail)) is None:
        raise NoAnswerError("No closed form was found for the density, so none for its mode.")
    value, error = numeric.mode()
    whole = law is not None and law.support.discrete and marginal.named
    return Integer(int(value)) if whole else trail.estimate(value, error)


def _numeric(setting: Setting, marginal: Marginal, target: Expr, trail: Trail) -> Any:
    """A marginal that has no formula is taken from the joint law."""
    if marginal.distribution is None and marginal.region is None and target.is_Symbol:
        network = network_of(setting, target)
        trail.follow(network.trail)
        marginal = replace(marginal, region=network.region(target))
    return numeric_law(setting, marginal)


def _is_the_peak(
    setting: Setting, law: Distribution, formula: Expr, facts: Facts, trail: Trail
) -> bool:
    """A family's own mode stands. Any other candidate needs the numeric search to agree."""
    if is_matrix(formula):
        trail.rest_on(facts.relied_on)
        return True
    check = SummaryCheck(setting, law, [*trail.conditions, *facts.relied_on])
    try:
        confirmed = check.mode(formula)
    except SelfCheckError:
        if isinstance(law, Family):
            raise
        return False
    known = setting.env.knows(setting.namer.spelt_out(formula))
    if law.mode is None and not (confirmed and known):
        return False
    trail.checked &= confirmed
    trail.rest_on(facts.relied_on)
    return True


def _likeliest(setting: Setting, law: Discrete) -> Expr:
    masses = value_of(setting, Tuple(*law.weights))
    tops = [
        v
        for v, mass in zip(law.values, masses, strict=True)
        if (max(masses) - mass) * 10**25 <= mass
    ]
    if len(tops) > 1:
        raise NoAnswerError(f"There is no single mode: {tops[0]} and {tops[1]} are equally likely.")
    return tops[0]


def hdi(setting: Setting, target: Expr, level: Expr, trail: Trail) -> Expr:
    require_level(setting, level)
    marginal = with_mass(setting, law_for(setting, target, trail), trail)
    law = as_table(setting, marginal.distribution)
    if isinstance(law, Family) and law.symmetric:
        return interval(setting, target, level, trail)
    if isinstance(law, Discrete):
        pieces = _likeliest_runs(setting, law, level)
    elif (numeric := _numeric(setting, marginal, target, trail)) is None or not hasattr(
        numeric, "hdi"
    ):
        raise NoAnswerError("A highest-density region needs the density, which has no closed form.")
    else:
        found = numeric.hdi(value_of(setting, level))
        pieces = [Tuple(*(trail.estimate(*end) for end in piece)) for piece in found]
    return pieces[0] if len(pieces) == 1 else Tuple(*pieces)


def _likeliest_runs(setting: Setting, law: Discrete, level: Expr) -> list[Tuple]:
    """The likeliest values that together reach the level, as runs of neighbours."""
    values = sorted(law.values, key=lambda value: value_of(setting, value))
    masses = dict(zip(law.values, value_of(setting, law.parameters["weights"]), strict=True))
    chosen, missing = set(), value_of(setting, level) - 1e-25
    for value in sorted(values, key=lambda value: -masses[value]):
        if missing > 0:
            chosen.add(value)
            missing -= masses[value]
    runs = (list(run) for inside, run in groupby(values, chosen.__contains__) if inside)
    return [Tuple(run[0], run[-1]) for run in runs]
