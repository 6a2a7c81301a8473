"""Infinite mass is found from a kernel's form, and never where the mass is finite."""

from itertools import product

import pytest
import sympy as sp
from engine.oracles import COUNTS, LINE, POSITIVE, UNIT, R, about, t

from symbayes.algebra.functions import Expit, Phi, When
from symbayes.algebra.indexed import Element, Product
from symbayes.algebra.support import Interval
from symbayes.engine.collecting.collect import collect
from symbayes.engine.divergence import divergence
from symbayes.engine.integrate import integrate

a, c, i, n, x = sp.symbols("a c i n x")
FACTS = about(given=[a > 0, n >= 1, Element(x, i) > 0])
FAR = Interval(sp.S(3), sp.oo)


def is_divergent(formula, support):
    facts = FACTS.afresh()
    return divergence(collect([formula], t, support, facts), facts) is not None


@pytest.mark.parametrize(("r", "p", "q"), [*product((-1, 0, 1), (-2, -1, R(-1, 2)), (-2, -1, 1))])
def test_bertrands_integrals(r, p, q):
    formula = sp.exp(r * a * sp.sqrt(t)) * (t + a) ** p * sp.log(t) ** q * sp.exp(c / t)
    assert is_divergent(formula, FAR) == ((r, p, q) >= (0, -1, -1))


@pytest.mark.parametrize(
    ("formula", "support"),
    [
        (sp.exp(-(t**2) / a) / t, POSITIVE),
        (t ** (-a - 1) / (1 + t**4), POSITIVE),
        (sp.exp(c * t) / (1 - t), UNIT),
        ((1 - sp.exp(-a * t)) * sp.log(1 + t) / t**3 / sp.cosh(t), POSITIVE),
        (sp.exp(c * t) / (t * (1 - sp.log(t))), UNIT),
        (sp.exp(-t) / (t - 3) ** R(3, 2) / t, FAR),
        (sp.exp(a * t**3 - c * t**2), LINE),
        (sp.exp(-(t**2)) / sp.Abs(t - 2), LINE),
        (Product(Phi(t + Element(x, i)), i, 1, n), LINE),
        (Product(1 - Expit(t * Element(x, i)), i, 1, n), LINE),
        (Product((t**2 + Element(x, i)) ** -1, i, 1, n) / t, POSITIVE),
        (When(t > 5, 1 / t, sp.exp(c * t)), POSITIVE),
        (sp.gamma(t + a) / sp.gamma(t + a + R(1, 2)) / sp.sqrt(t + 1), COUNTS),
        (sp.sqrt(sp.factorial(t)) * sp.exp(c * t), COUNTS),
    ],
    ids=str,
)
def test_infinite_mass_is_found(formula, support):
    assert is_divergent(formula, support)


@pytest.mark.parametrize(
    ("formula", "support"),
    [
        (sp.exp(-(t**2) - a / t) / t, POSITIVE),
        (sp.exp(-(t**2) - c**2 / t) / t, POSITIVE),
        (sp.exp(-(t**2)) * t ** (a - 1), POSITIVE),
        (sp.exp(c * t**2) / (1 + t**2), LINE),
        ((1 - sp.exp(-t)) / t / (1 + t), POSITIVE),
        (sp.log(1 + t) / t / (1 + t**2), POSITIVE),
        (1 - Phi(t), POSITIVE),
        (sp.sqrt(t**2 + 1) / t - 1, FAR),
        (sp.exp(sp.sqrt(t**4 + t) - t**2 - t), FAR),
        (sp.exp(t * sp.sin(t) - 2 * t), FAR),
        (sp.exp(-(t**2)) / sp.Abs(t - 2), FAR),
        (sp.exp(-t) / sp.sqrt(sp.Abs(t - 2)), POSITIVE),
        (sp.gamma(t + a) / sp.gamma(t + a + R(3, 2)), COUNTS),
        (sp.exp(c * t) / sp.sqrt(sp.factorial(t)), COUNTS),
        (1 / t**3, Interval(sp.S.One, sp.oo, discrete=True)),
    ],
    ids=str,
)
def test_mass_that_may_be_finite_is_not_called_infinite(formula, support):
    assert not is_divergent(formula, support)


def test_the_outcome_gives_the_exponent():
    outcome = integrate([sp.exp(-t) / t**2 / (a + t**3)], t, POSITIVE, FACTS)
    assert (outcome.distribution, outcome.integral, outcome.divergent.value) == (None, sp.oo, -2)
