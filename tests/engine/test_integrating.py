"""Kernels are named and integrated as SciPy and quadrature have it."""

import math
from random import Random

import pytest
import sympy as sp
from engine.oracles import COUNTS, LINE, POSITIVE, UNIT, R, about, area, function, share, t, value
from scipy import stats

from symbayes.algebra.functions import Indicator
from symbayes.algebra.support import Interval
from symbayes.engine.change import change_of
from symbayes.engine.collecting.collect import collect
from symbayes.engine.integrate import integrate, update
from symbayes.engine.recognise import Divergent, recognise
from symbayes.families.continuous.beta import Beta
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Mixture

a, b, c, u = sp.symbols("a b c u")
FACTS = about(given=[a > 2, b > 0])
AT = {a: R(7, 2), b: R(5, 4), c: R(-1, 2)}
ABOVE_TWO = Interval(sp.S(2), sp.oo)
NAMED = [
    ("Gamma", t ** (a - 1) * sp.exp(-b * t), POSITIVE, stats.gamma(3.5, scale=0.8)),
    ("Beta", t**a * (1 - t) ** b, UNIT, stats.beta(4.5, 2.25)),
    ("Normal", sp.exp(c * t - b * t**2), LINE, stats.norm(-0.2, 0.4**0.5)),
    ("InverseGamma", t**-a * sp.exp(-b / t), POSITIVE, stats.invgamma(2.5, scale=1.25)),
    ("Pareto", t**-a, ABOVE_TWO, stats.pareto(2.5, scale=2)),
    ("BetaPrime", t**b * (1 + t) ** (-a - b), POSITIVE, stats.betaprime(2.25, 2.5)),
    ("StudentT", (b + (t - c) ** 2) ** -a, LINE, stats.t(6, -0.5, (1.25 / 6) ** 0.5)),
    ("LogNormal", sp.exp(-b * sp.log(t) ** 2) / t, POSITIVE, stats.lognorm(0.4**0.5)),
    ("Poisson", a**t / sp.factorial(t), COUNTS, stats.poisson(3.5)),
]


@pytest.mark.parametrize(("name", "formula", "support", "law"), NAMED, ids=[n[0] for n in NAMED])
def test_a_kernel_is_recognised(name, formula, support, law):
    facts = FACTS.afresh()
    kernel = collect([formula], t, support, facts)
    member, integral = recognise(kernel, facts)
    place = sp.nsimplify(round(law.median(), 2))
    height = (law.pmf if support.discrete else law.pdf)(float(place))
    assert str(member.name) == name
    assert value(member.density(place), AT) == pytest.approx(height)
    assert value(kernel.at(place) / integral, AT) == pytest.approx(height)


def test_a_parameter_out_of_range_means_infinite_mass():
    kernel = collect([t**-a * sp.exp(-t)], t, POSITIVE, FACTS)
    assert isinstance(recognise(kernel, FACTS), Divergent)


def test_an_open_condition_is_noted():
    facts = about()
    integrate([t**c * sp.exp(-t)], t, POSITIVE, facts)
    (condition,) = facts.relied_on
    assert [bool(condition.subs(c, k)) for k in (-1, R(-9, 10))] == [False, True]


def kernels(random):
    """Each needs a change of variable, a truncation or branches."""
    p, q, r = (share(random, 0.5, 3) for _ in range(3))
    return [
        (t**p * sp.exp(-q * t**2), 0, sp.oo),
        (t**p * sp.exp(-q * t ** (r + 1)), 0, sp.oo),
        (t ** (-p - 1) * sp.exp(-q / t**2), 0, sp.oo),
        (sp.exp(p * t - q * sp.exp(t)), -60, 4),
        ((t - r) ** p * (r + q - t) ** q, r, r + q),
        ((t + r) ** p * sp.exp(-q * t), -r, sp.oo),
        (t**p * (r + t) ** (-p - q - 2), 0, sp.oo),
        ((r - t) ** p * sp.exp(q * t), -sp.oo, r),
        ((-sp.log(t)) ** p * t**q, 0, 1),
        (sp.exp(-q * (t - p) ** 2), -r, r),
        (t**p * sp.exp(-q * t), r, r + 2),
        (t**p * (1 - t) ** q, R(1, 4), 1),
        (sp.exp(-q * (t - p) ** 2 - r * sp.Abs(t)), -sp.oo, sp.oo),
        (t**p * sp.exp(-q * t) * (r + t) ** 2, 0, sp.oo),
        (t**p * (sp.exp(-q * t) - sp.exp(-(q + r) * t)), 0, sp.oo),
        (t ** (p - 1) * sp.exp(-q * t - r / t), 0, sp.oo),
    ]


@pytest.mark.parametrize("seed", range(32))
def test_the_product_is_the_integral_times_the_density(seed):
    formula, lower, upper = kernels(Random(seed))[seed % 16]
    outcome = integrate([formula], t, Interval(sp.S(lower), sp.S(upper)), about())
    mass = area(function(formula), lower, upper, 0, 1)
    assert value(outcome.integral) == pytest.approx(mass, rel=1e-7)
    place = (3 * sp.Max(lower, -5) + 2 * sp.Min(upper, 6)) / 5
    density = value(outcome.distribution.density_anywhere(place))
    assert density == pytest.approx(function(formula)(float(place)) / mass, rel=1e-7)


@pytest.mark.parametrize(
    ("formula", "lower", "upper"),
    [
        (R(2, 3) ** t, 3, sp.oo),
        (3**t / sp.factorial(t - 2), 2, sp.oo),
        (3**t / sp.factorial(t), 4, sp.oo),
        (sp.binomial(t, 3) / 2**t, 3, sp.oo),
        (1 / (1 + t**2), -3, 8),
        (1 / (1 + t**2), 0, 90),
    ],
    ids=str,
)
def test_a_sum_is_that_of_its_terms(formula, lower, upper):
    facts = about().with_integers([t])
    outcome = integrate([formula], t, Interval(sp.S(lower), sp.S(upper), discrete=True), facts)
    terms = [formula.subs(t, k) for k in range(lower, min(upper, 120) + 1)]
    assert value(outcome.integral) == pytest.approx(float(sum(terms)))
    assert value(outcome.distribution.density(sp.S(lower + 2))) == pytest.approx(
        float(terms[2] / sum(terms))
    )


def test_a_mixture_is_updated_by_components():
    prior = Mixture([Beta(2, 5), Beta(6, 1)], [R(1, 4), R(3, 4)])
    outcome = update(prior, t, [t**3 * (1 - t)], about())
    masses = [
        weight * stats.beta(*shapes).expect(lambda p: p**3 * (1 - p))
        for weight, shapes in ((0.25, (2, 5)), (0.75, (6, 1)))
    ]
    assert value(outcome.integral) == pytest.approx(sum(masses))
    assert value(outcome.distribution.probabilities[0]) == pytest.approx(masses[0] / sum(masses))


def test_points_are_weighted_and_may_all_be_ruled_out():
    prior = Discrete([sp.S(1), sp.S(2), sp.S(4)], [R(1, 2), R(1, 4), R(1, 4)])
    assert update(prior, t, [Indicator(t > 1) / t], about()).integral == R(3, 16)
    assert update(prior, t, [Indicator(t > 9)], about()).integral == 0


@pytest.mark.parametrize(
    ("forward", "ends"),
    [
        (1 / t, (1, math.inf)),
        (t / (1 - t), (0, math.inf)),
        (sp.log(t / (1 - t)), (-math.inf, math.inf)),
        (3 - 2 * t**2, (1, 3)),
        (-sp.log(1 - t), (0, math.inf)),
    ],
    ids=str,
)
def test_a_change_of_variable_keeps_probabilities(forward, ends):
    change = change_of(t, u, forward, UNIT, about())
    assert tuple(map(float, change.support.expressions)) == ends
    density = sp.lambdify(u, sp.Mul(*change.applied([12 * t * (1 - t) ** 2])), "math")
    between = sorted(float(forward.subs(t, end)) for end in (R(1, 5), R(7, 10)))
    wanted = stats.beta(2, 3).cdf(0.7) - stats.beta(2, 3).cdf(0.2)
    assert area(density, *between) == pytest.approx(wanted)
    pushed = change.pushed(Beta(2, 3))
    low, high = (value(pushed.cdf(sp.Rational(end))) for end in between)
    assert high - low == pytest.approx(wanted)


def test_a_change_must_be_one_to_one_and_keep_whole_numbers():
    assert change_of(t, u, t**2, LINE, about()) is None
    assert change_of(t, u, 2 * t, COUNTS, about()) is None
