"""Quantiles, modes, densities at a point and highest-density regions."""

from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any

from sympy import Basic, Expr, Float, Integer, Le, Rational, S, Tuple

from symbayes.algebra.functions import Alias, Indicator
from symbayes.algebra.indexed import substitute
from symbayes.algebra.matrices import is_matrix
from symbayes.algebra.support import Interval, equal
from symbayes.answers.averages import THRESHOLD, Reduced, expectation, reduce
from symbayes.answers.marginals import Marginal, marginal_of
from symbayes.answers.network import network_of
from symbayes.answers.region import MOST_DIMENSIONS, Region
from symbayes.answers.results import Method
from symbayes.answers.roots import bracket, least_reaching
from symbayes.answers.setting import Setting
from symbayes.answers.trail import Trail
from symbayes.answers.verify import meant
from symbayes.answers.verify_summaries import SummaryCheck
from symbayes.engine.change import change_of
from symbayes.engine.expectation import settled
from symbayes.engine.peaks import stationary_point
from symbayes.errors import NoAnswerError, SelfCheckError
from symbayes.families.base import VALUE, Distribution, Family
from symbayes.families.discrete import Discrete
from symbayes.numerics.density import guarded_density


def law_for(setting: Setting, target: Expr, trail: Trail) -> Marginal:
    marginal = marginal_of(setting, target)
    if not marginal.proper:
        network_of(setting, target).require_proper()
    if marginal.distribution is not None or marginal.region is not None:
        trail.follow(marginal.trail)
    return marginal


def _numeric(setting: Setting, marginal: Marginal) -> Any:
    """The marginal as the numeric routines hold it, or None if they can't."""
    region, law = marginal.region, marginal.distribution
    if region is None and law is not None and isinstance(law.support, Interval) and not law.atoms:
        if law not in setting.regions:
            setting.regions[law] = Region(law.density(VALUE), {VALUE: law.support}, setting)
        return setting.regions[law].law
    if region is None or region.dimensions > MOST_DIMENSIONS:
        return None
    return region.marginal(marginal.symbol)


def _value(setting: Setting, expression: Basic) -> Any:
    expression = setting.namer.spelt_out(expression)
    Region(S.One, {}, setting).require_values(expression)
    return setting.env.precise(expression)


def quantile(setting: Setting, target: Expr, level: Expr, trail: Trail) -> Expr:
    if setting.env.knows(level) and not 0 < setting.env.precise(level) < 1:
        raise NoAnswerError(f"A level must lie strictly between 0 and 1, but it is {level}.")
    marginal = law_for(setting, target, trail)
    law = marginal.distribution
    if law is not None and marginal.named and is_matrix(marginal.symbol):
        raise NoAnswerError("A vector has no quantiles. Ask about one of its entries.")
    if law is not None and marginal.named:
        if (formula := law.quantile(level)) is not None:
            formula = setting.facts.afresh().resolve(formula)
            trail.checked &= SummaryCheck(setting, law, trail.conditions).quantile(level, formula)
            return formula
        if (law.atoms or law.support.discrete) and law.cdf(VALUE) is not None:
            return _searched(setting, law, level, trail)
    try:
        if (numeric := _numeric(setting, marginal)) is not None:
            return trail.estimate(*numeric.quantile(_value(setting, level)))
    except NoAnswerError:
        if marginal.region is None or marginal.region.dimensions < MOST_DIMENSIONS:
            raise
        return _sampled(setting, target, level, trail)
    return _through_probabilities(setting, target, level, trail)


def _sampled(setting: Setting, target: Expr, level: Expr, trail: Trail) -> Expr:
    from symbayes.answers import sampling

    found = sampling.quantile(setting, target, float(_value(setting, level)))
    return trail.estimate(*found, Method.SAMPLED)


def _searched(setting: Setting, law: Distribution, level: Expr, trail: Trail) -> Expr:
    """The least value at which the law's own distribution function reaches the level."""
    law, env = law.mapped(setting.namer.spelt_out), setting.env
    _value(setting, substitute(Tuple(level, *law.expressions), {VALUE: S.One}))

    def reaches(value: Expr) -> bool:
        return env.holds(_cdf(law, value) >= level)

    atoms = sorted(law.atoms, key=env.precise)
    if isinstance(law, Discrete):
        masses = dict(zip(law.values, env.precise(law.parameters["weights"]), strict=True))
        nearly = env.precise(level) * (1 - 1e-14)
        running = zip(atoms, accumulate(masses[atom] for atom in atoms), strict=True)
        return next(atom for atom, so_far in running if so_far >= nearly and reaches(atom))
    for atom in atoms:
        if reaches(atom) and env.holds(_cdf(law, atom) - law.density(atom) < level):
            return atom
    centre = float(env.precise(law.mean)) if law.mean is not None else 0.0
    start = centre if abs(centre) < 1e300 else 0.0
    if law.support.discrete:
        return Integer(least_reaching(lambda k: reaches(Integer(k)), round(start), 1, True))
    found = least_reaching(lambda x: reaches(Float(x, 30)), start, 1, False)
    return trail.estimate(found, 1e-12 * abs(found))


def _cdf(law: Distribution, value: Expr) -> Expr:
    if (below := law.cdf_anywhere(value)) is None:
        raise NoAnswerError("The distribution function has no closed form to search.")
    return below


def _through_probabilities(setting: Setting, target: Expr, level: Expr, trail: Trail) -> Expr:
    """Solve P(target ≤ t) = level, with the probability reduced once for every t."""
    sign = setting.facts.afresh().sign(target)
    threshold = sign * THRESHOLD if sign else THRESHOLD
    with setting.assuming([THRESHOLD > 0] if sign else []):
        reduced = reduce(setting, Indicator(Le(target, threshold)), trail)
    dimensions = 0 if reduced.closed else reduced.region.dimensions
    if dimensions <= MOST_DIMENSIONS:
        try:
            return _solved(reduced, sign, setting.facts.is_integer(target), level, trail)
        except NoAnswerError:
            if dimensions < MOST_DIMENSIONS:
                raise
    return _sampled(setting, target, level, trail)


def _solved(reduced: Reduced, sign: int, whole: bool, level: Expr, trail: Trail) -> Expr:
    from scipy.optimize import brentq

    setting = reduced.network.setting
    wanted, errors = float(_value(setting, level)), [0.0]

    def excess(t: float) -> float:
        if sign and sign * t <= 0 and not (whole and t == 0):
            return -wanted if sign > 0 else 1 - wanted
        g = substitute(reduced.left, {THRESHOLD: Rational(t) * (sign or 1)})
        value, error = (_value(setting, g), 0) if reduced.closed else reduced.region.expect(g)
        errors.append(float(error))
        return float(value) - wanted

    if whole:
        return trail.estimate(least_reaching(lambda k: excess(k) >= 0, 0, 1, True), 0)
    low, high = bracket(lambda t: excess(t) >= 0, 0.0, 1.0)
    root = brentq(excess, low, high, xtol=1e-13 * (high - low), rtol=1e-12)
    step = 1e-5 * (abs(root) or high - low)
    slope = (excess(root + step) - excess(root - step)) / (2 * step)
    return trail.estimate(root, 1e-12 * abs(root) + max(errors[-3:]) / (slope or float("inf")))


def mode(setting: Setting, target: Expr, trail: Trail) -> Expr:
    marginal = law_for(setting, target, trail)
    law, facts = marginal.distribution, setting.facts.afresh()
    if isinstance(law, Discrete):
        return _likeliest(setting, law)
    if law is not None and law.atoms:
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
    if law is None and marginal.region is None and target.is_Symbol:
        network = network_of(setting, target)
        trail.follow(network.trail)
        marginal = replace(marginal, region=network.region(target))
    if (numeric := _numeric(setting, marginal)) is None:
        raise NoAnswerError("No closed form was found for the density, so none for its mode.")
    value, error = numeric.mode()
    whole = law is not None and law.support.discrete and marginal.named
    return Integer(int(value)) if whole else trail.estimate(value, error)


def _is_the_peak(
    setting: Setting, law: Distribution, formula: Expr, facts: Any, trail: Trail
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
    masses = _value(setting, Tuple(*law.weights))
    tops = [
        v
        for v, mass in zip(law.values, masses, strict=True)
        if (max(masses) - mass) * 10**25 <= mass
    ]
    if len(tops) > 1:
        raise NoAnswerError(f"There is no single mode: {tops[0]} and {tops[1]} are equally likely.")
    return tops[0]


def interval(setting: Setting, target: Expr, level: Expr, trail: Trail) -> Expr:
    if setting.env.knows(level) and not 0 < setting.env.precise(level) < 1:
        raise NoAnswerError(f"A level must lie strictly between 0 and 1, but it is {level}.")
    return Tuple(*(quantile(setting, target, (1 + side * level) / 2, trail) for side in (-1, 1)))


def hdi(setting: Setting, target: Expr, level: Expr, trail: Trail) -> Expr:
    marginal = law_for(setting, target, trail)
    law = marginal.distribution
    if isinstance(law, Family) and law.symmetric:
        return interval(setting, target, level, trail)
    if isinstance(law, Discrete):
        pieces = _likeliest_runs(setting, law, level)
    elif (numeric := _numeric(setting, marginal)) is None or not hasattr(numeric, "hdi"):
        raise NoAnswerError("A highest-density region needs the density, which has no closed form.")
    else:
        found = numeric.hdi(_value(setting, level))
        pieces = [Tuple(*(trail.estimate(*end) for end in piece)) for piece in found]
    return pieces[0] if len(pieces) == 1 else Tuple(*pieces)


def _likeliest_runs(setting: Setting, law: Discrete, level: Expr) -> list[Tuple]:
    """The likeliest values that together reach the level, as runs of neighbours."""
    values = sorted(law.values, key=lambda value: _value(setting, value))
    masses = dict(zip(law.values, _value(setting, law.parameters["weights"]), strict=True))
    chosen, missing = set(), _value(setting, level) - 1e-25
    for value in sorted(values, key=lambda value: -masses[value]):
        if missing > 0:
            chosen.add(value)
            missing -= masses[value]
    runs = (list(run) for inside, run in groupby(values, chosen.__contains__) if inside)
    return [Tuple(run[0], run[-1]) for run in runs]


def density(setting: Setting, target: Expr, point: Expr, trail: Trail) -> Expr:
    marginal, facts = law_for(setting, target, trail), setting.facts.afresh()
    law = marginal.distribution
    if law is not None and law.normalised:
        found = facts.resolve(
            guarded_density(law, point).multiplied()
            if is_matrix(point) or (law.support.discrete and point not in law.atoms)
            else law.density_anywhere(point),
            by_values=True,
        )
        trail.rest_on(facts.relied_on)
        return found
    if marginal.region is not None and (numeric := _numeric(setting, marginal)) is not None:
        return trail.estimate(*numeric.pdf(_value(setting, point)))
    if setting.facts.is_integer(target):
        return expectation(setting, Indicator(equal(target, point)), trail)[0]
    return _averaged_density(setting, target, point, trail)


def _averaged_density(setting: Setting, target: Expr, point: Expr, trail: Trail) -> Expr:
    """The mean of the density given the other unknowns."""
    network = network_of(setting, target)
    laws = network.needed_for(network.expression)[0]
    law, support = (laws[0], laws[0].distribution.support) if laws else (None, None)
    if law is not None and not law.plates and not law.distribution.atoms:
        given = law.distribution if network.expression in (law.subject, law.variable) else None
        if given is None and isinstance(support, Interval):
            change = change_of(
                law.variable, Alias(target), network.expression, support, network.facts
            )
            given = change and change.pushed(law.distribution)
        if given is not None:
            g = meant(given.density_anywhere(point), network.meanings)
            trail.follow(network.trail)
            return expectation(setting, g, trail)[0]
    raise NoAnswerError("No closed form was found for the density.")
