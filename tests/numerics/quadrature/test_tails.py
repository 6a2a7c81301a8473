"""Tails that overflow, or that settle late."""

from itertools import pairwise
from math import inf

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats
from sympy import Rational, exp, gamma, log, oo

from symbayes.algebra.functions import BetaCdf, Expit, Indicator, Phi, When
from symbayes.algebra.indexed import Element, Product
from symbayes.algebra.support import POSITIVE, REALS, UNIT, Interval
from symbayes.errors import ImproperError, NoAnswerError
from symbayes.numerics.environment import Environment
from symbayes.numerics.quadrature import NumericLaw, integral
from symbayes.numerics.quadrature.single.integrand import Integrand

i, x, y = sp.symbols("i x y")
NOTHING = Environment({})
a, cauchy = exp(x), 1 / (1 + x**2)
pytestmark = pytest.mark.filterwarnings("error")


def area(function, *edges):
    pieces = pairwise(edges)
    return sum(integrate.quad(function, *ends, epsabs=0, epsrel=1e-11)[0] for ends in pieces)


@pytest.fixture
def floats_only(monkeypatch):
    monkeypatch.setattr(Integrand, "precise", lambda *_: pytest.fail("High precision was used."))


def test_a_shape_of_exp_x_under_a_heavy_tailed_prior():
    # The likelihood is a/(a + 2) · (a + 1)/(a + 3), so half of the prior's tail is left.
    law = NumericLaw(cauchy * gamma(a + 2) ** 2 / gamma(a) / gamma(a + 4), x, REALS, NOTHING)

    def kernel(t):
        return (
            special.expit(t - np.log(2)) * (1 - 2 / 3 * special.expit(np.log(3) - t)) / (1 + t * t)
        )

    mass = area(kernel, -np.inf, 0, 50, np.inf)
    assert float(law.mass) == pytest.approx(mass, rel=1e-9)
    assert float(law.probability(x > 1000).value) == pytest.approx(np.arctan(1e-3) / mass, rel=1e-9)
    assert law.expect(x).value == inf


def test_a_shape_that_underflows_keeps_its_tail():
    law = NumericLaw(cauchy * 3**a / gamma(a), x, REALS, NOTHING)

    def tilted(t):
        return np.exp(np.exp(t) * np.log(3) - special.gammaln(1 + np.exp(t))) / (1 + t * t)

    found = law.expect(exp(-x)).value * law.mass
    assert float(found) == pytest.approx(area(tilted, -np.inf, -50, 0, 6), rel=1e-9)
    assert law.expect(exp(-2 * x)).value == inf


def test_degrees_of_freedom_of_exp_x():
    student = gamma((a + 1) / 2) / gamma(a / 2) / sp.sqrt(sp.pi * a) * (1 + 4 / a) ** (-(a + 1) / 2)
    expected = area(lambda t: stats.t.pdf(2, np.exp(t)) / (1 + t * t), -40, 0, 10, 30)
    expected += stats.norm.pdf(2) * np.arctan(1 / 30)
    found = integral(cauchy * student, x, REALS, NOTHING).value
    assert float(found) == pytest.approx(expected, rel=1e-8)


def test_a_plunging_tower_does_not_hide_one_that_soars():
    law = NumericLaw(cauchy * 3**a / gamma(a), x, REALS, NOTHING)
    with pytest.raises(NoAnswerError, match="overflows"):
        law.expect(gamma(2 * a + 1))


@pytest.mark.usefixtures("floats_only")
def test_a_power_of_a_shifted_log():
    kernel = (log(x) + 70) ** -105 / x
    law = NumericLaw(kernel, x, Interval(sp.S.One, oo), NOTHING)
    assert float(law.mass * 70**104) == pytest.approx(1 / 104, rel=1e-10)
    assert law.expect(x).value == inf


def test_a_mixture_whose_rows_change_component_far_out():
    data = (1, 9, 13, 20)
    row = Element(y, i)
    likelihood = Product(exp(-(row**2) / (2 * x**2)) / x + exp(-(row**2) / 2), i, 1, 4)
    env = Environment({y: tuple(map(sp.S, data))})

    def kernel(t):
        return np.prod([np.exp(-v * v / (2 * t * t)) / t + np.exp(-v * v / 2) for v in data])

    found = integral(likelihood / (1 + x) ** 2, x, POSITIVE, env).value
    expected = area(lambda t: kernel(t) / (1 + t) ** 2, 0, 10, 100, np.inf)
    assert float(found) == pytest.approx(expected, rel=1e-9)
    with pytest.raises(ImproperError):
        NumericLaw(likelihood, x, POSITIVE, env)


@pytest.mark.usefixtures("floats_only")
def test_a_cut_through_a_steep_side():
    cut = Rational(6, 5)
    found = integral(Indicator(x <= cut) * x**90 * exp(-x), x, POSITIVE, NOTHING).value
    assert float(found) == pytest.approx(special.gammainc(91, 1.2) * special.gamma(91), rel=1e-10)


def test_a_mean_whose_exponential_just_cancels_the_tail():
    law = NumericLaw(exp(-x) * cauchy, x, POSITIVE, NOTHING)
    assert float(law.expect(exp(x)).value * law.mass) == pytest.approx(np.pi / 2, rel=1e-9)
    assert law.expect(x * exp(x)).value == inf


@pytest.mark.parametrize(
    ("chance", "in_floats"),
    [(Expit(x), special.expit), (Phi(x), special.ndtr)],
    ids=["logit", "probit"],
)
def test_a_truncation_whose_normaliser_cancels_far_out(chance, in_floats):
    def kernel(t):
        return 1 / sum((1 - in_floats(t)) ** k for k in range(7)) / (1 + t**4)

    found = integral(chance / (1 - (1 - chance) ** 7) / (1 + x**4), x, REALS, NOTHING).value
    assert float(found) == pytest.approx(area(kernel, -np.inf, -5, 0, 5, np.inf), rel=1e-9)


def test_one_over_a_sum_that_cancelled_is_no_divergence():
    small = Phi(-x)
    with pytest.raises(NoAnswerError):
        integral(small * cauchy / (sp.sin(1 + small) - sp.sin(1)), x, POSITIVE, NOTHING)


def test_a_truncated_binomial_under_a_probit_link():
    at_most_nine = When(y > 9, BetaCdf(y - 9, 10, 1 - Phi(x)), 1)
    kernel = Phi(x) ** 2 * cauchy / (at_most_nine - BetaCdf(y, 1, 1 - Phi(x)))

    def plain(t):
        return special.ndtr(t) / (1 + special.ndtr(-t)) / (1 + t * t)

    found = integral(kernel, x, REALS, Environment({y: sp.S(2)})).value
    assert float(found) == pytest.approx(area(plain, -40, 0, 5, np.inf), rel=1e-9)


def test_poles_just_outside_the_support_do_not_count():
    data = np.linspace(0.01, 0.4, 250)
    kernel = Product((1 + Element(y, i) / x) ** -Rational(1, 100), i, 1, 250)
    found = integral(kernel, x, UNIT, Environment({y: data})).value
    expected = area(lambda t: np.exp(-np.log1p(data / t).sum() / 100), 0, 0.1, 1)
    assert float(found) == pytest.approx(expected, rel=1e-9)
