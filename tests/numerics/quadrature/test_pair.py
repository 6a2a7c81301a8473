from math import inf, pi
from textwrap import dedent

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize, special, stats
from sympy import Rational, exp, gamma, oo

from symbayes.algebra.functions import Expit, Indicator, When, beta_function, choose
from symbayes.algebra.indexed import Element, Product
from symbayes.algebra.support import NATURALS, POSITIVE, REALS, UNIT, Interval
from symbayes.errors import DataError, ImproperError, NoAnswerError
from symbayes.notation import read_problem
from symbayes.numerics.environment import Environment
from symbayes.numerics.quadrature import NumericPair

a, b, i, y, z = sp.symbols("a b i y z")
Y, Z = Element(y, i), Element(z, i)
pytestmark = pytest.mark.filterwarnings("error")


def pair_of(kernel, first, second, **data):
    values = {sp.Symbol(name): tuple(map(Rational, map(str, rows))) for name, rows in data.items()}
    return NumericPair(kernel, (a, first), (b, second), Environment(values))


def agrees(estimate, expected, slack=1e-11):
    value, error = estimate
    assert abs(value - expected) <= error + slack * abs(expected)
    assert error <= 1e-6 * (abs(expected) or 1)


def test_a_strongly_correlated_normal():
    r = Rational(9999, 10000)
    form = (a - 3) ** 2 - 2 * r * (a - 3) * (b + 1) + (b + 1) ** 2
    pair = pair_of(exp(-form / (2 * (1 - r**2))), REALS, REALS)
    agrees((pair.mass, pair.mass_error), 2 * pi * np.sqrt(1 - 0.9999**2))
    agrees(pair.expect(a * b), 0.9999 - 3)
    second = pair.marginal(b)
    agrees(second.quantile(0.975), special.ndtri(0.975) - 1)
    agrees(second.cdf(0), special.ndtr(1))
    agrees(second.pdf(0), stats.norm.pdf(1))
    agrees(second.mode(), -1)
    first, other = pair.draw(np.random.default_rng(0), 20_000)
    assert stats.kstest(first, stats.norm(3).cdf).pvalue > 0.01
    assert stats.kstest(first - other, stats.norm(4, np.sqrt(2e-4)).cdf).pvalue > 0.01


def test_a_funnel():
    pair = pair_of(exp(-(a**2) / 18 - b**2 / 2 * exp(-a) - a / 2), REALS, REALS)
    agrees((pair.mass, pair.mass_error), 6 * pi)
    agrees(pair.expect(b**2), np.exp(4.5))


def test_comparing_two_proportions():
    pair = pair_of(a**57 * (1 - a) ** 43 * b**30 * (1 - b) ** 20, UNIT, UNIT)
    first, second = stats.beta(58, 44), stats.beta(31, 21)
    for gap in (0, 0.5):
        share = lambda t, gap=gap: second.pdf(t) * first.sf(t + gap)  # noqa: E731
        expected = integrate.quad(share, 0, 1 - gap, epsabs=0, epsrel=1e-11)[0]
        agrees(pair.probability(a > b + Rational(gap)), expected)
    assert pair.expect(When(a > b, oo, a)) == (inf, 0)
    assert np.isnan(float(pair.expect(1 / (a - b)).value))


def test_groups_with_a_common_beta_prior():
    hits, sizes = np.array([0, 1, 2, 5, 9, 3, 12, 4]), np.array([20, 19, 25, 20, 24, 14, 46, 48])
    likelihood = Product(
        beta_function(a * b + Y, (1 - a) * b + Z - Y) / beta_function(a * b, (1 - a) * b), i, 1, 8
    )
    pair = pair_of(likelihood * b ** Rational(-3, 2), UNIT, POSITIVE, y=hits, z=sizes)
    # With w = 1/√b the prior is flat, and the likelihood is a ratio of polynomials.
    nodes, weights = special.roots_sh_legendre(200)
    m, spread = nodes[:, None], (nodes / (1 - nodes)) ** 2
    density = weights[:, None] * weights / (1 - nodes) ** 2 * 2
    for hit, size in zip(hits, sizes, strict=True):
        for k in range(size):
            density = (
                density
                * (m + k * spread if k < hit else 1 - m + (k - hit) * spread)
                / (1 + k * spread)
            )
    agrees((pair.mass, pair.mass_error), density.sum())
    agrees(pair.expect(a), (density * m).sum() / density.sum())
    assert pair.expect(b) == (inf, 0)
    with pytest.raises(ImproperError, match="tends to a constant as b grows"):
        pair_of(likelihood, UNIT, POSITIVE, y=hits, z=sizes)


LOGISTIC = Product(Expit(a + b * Z) ** Y * (1 - Expit(a + b * Z)) ** (1 - Y), i, 1, 6)


def test_a_logistic_regression_with_flat_priors():
    doses, deaths = np.array([-2, -1, 0, 1, 2, 3]), np.array([0, 1, 0, 1, 0, 1])
    pair = pair_of(LOGISTIC, REALS, REALS, z=doses, y=deaths)
    grid = np.linspace(-25, 25, 401)
    scores = grid[:, None, None] + grid[:, None] * doses
    density = special.expit(scores * (2 * deaths - 1)).prod(axis=-1)
    agrees(pair.expect(b), (density * grid).sum() / density.sum())


@pytest.mark.parametrize("doses", [[1, 2, 3, 4, 5, 6], [1, 2, 3, 3, 5, 6]])
def test_separated_data_are_improper_along_a_ridge(doses):
    with pytest.raises(ImproperError, match="ridge"):
        pair_of(LOGISTIC, REALS, REALS, z=doses, y=[0, 0, 0, 1, 1, 1])


def test_a_gamma_with_both_parameters_unknown():
    data = np.array([1.4, 2.3, 0.9, 1.8, 3.1])
    likelihood = Product(b**a * Y ** (a - 1) * exp(-b * Y) / gamma(a), i, 1, 5)
    pair = pair_of(likelihood * exp(-a / 10) / b, POSITIVE, POSITIVE, y=data)

    def marginal(s):
        logs = special.gammaln(5 * s) - 5 * special.gammaln(s) - 5 * s * np.log(data.sum())
        return np.exp(logs + (s - 1) * np.log(data).sum() - s / 10)

    def mean(g):
        return integrate.quad(lambda s: g(s) * marginal(s), 0, 200, epsabs=0, epsrel=1e-11)[0]

    agrees(pair.expect(a), mean(lambda s: s) / mean(lambda s: 1))
    below = mean(lambda s: special.gammainc(5 * s, 3 * data.sum())) / mean(lambda s: 1)
    agrees(pair.marginal(b).cdf(3), below)


@pytest.mark.parametrize("location_first", [True, False])
def test_kinks_at_the_data(location_first):
    data = np.random.default_rng(0).laplace(size=15).round(2)
    centre, scale = (a, b) if location_first else (b, a)
    kernel = Product(exp(-sp.Abs(Y - centre) / scale) / scale, i, 1, 15) / scale
    pair = pair_of(kernel, *[REALS, POSITIVE][:: 1 if location_first else -1], y=data)
    marginal = lambda t: special.gamma(15) * np.abs(data - t).sum() ** -15.0  # noqa: E731
    mass = integrate.quad(marginal, -30, 30, points=data, epsabs=0, epsrel=1e-11, limit=200)[0]
    agrees((pair.mass, pair.mass_error), mass)


def test_a_mean_that_only_the_marginal_lacks():
    cauchy = pair_of(a**-2 * exp(-(1 + b**2) / (2 * a)), POSITIVE, REALS)
    assert np.isnan(float(cauchy.expect(b).value))
    assert cauchy.expect(b**2) == (inf, 0)


def test_two_counts():
    pair = pair_of(3**a / sp.factorial(a) * 2**b / sp.factorial(b), NATURALS, NATURALS)
    agrees(pair.probability(a > b), stats.skellam(3, 2).sf(0))
    agrees(pair.probability(sp.Eq(a, b)), stats.skellam(3, 2).pmf(0))
    assert pair.marginal(b).quantile(0.975) == (5, 0)


def test_a_binomial_with_an_unknown_number_of_trials():
    kernel = choose(a, 20) * choose(a, 25) * b**45 * (1 - b) ** (2 * a - 45) / a
    pair = pair_of(kernel, Interval(sp.S(25), oo, discrete=True), UNIT)
    sizes = np.arange(25, 400_001)
    masses = (
        special.comb(sizes, 20) * special.beta(46, 2 * sizes - 44) * special.comb(sizes, 25) / sizes
    )
    mass = masses.sum() + masses[-1] * sizes[-1] ** 2 / (sizes[-1] + 0.5)
    agrees(pair.marginal(a).cdf(100), masses[:76].sum() / mass, 1e-8)
    assert pair.expect(a) == (inf, 0)


def test_bounds_that_depend_on_the_first_variable():
    pair = pair_of(a * b, UNIT, Interval(sp.S.Zero, a))
    agrees(pair.expect(b), 8 / 15)
    agrees(pair.marginal(b).cdf(0.5), 2 * 0.5**2 - 0.5**4)


def test_a_kernel_that_is_zero_everywhere():
    with pytest.raises(DataError):
        pair_of(Indicator(a + b > 3), UNIT, UNIT)


def test_highest_density_regions_of_marginals():
    # The marginal of a is Gamma(3), and that of b is Lomax(3).
    pair = pair_of(a**3 * exp(-a * (1 + b)), POSITIVE, POSITIVE)
    ends = lambda below: special.gammaincinv(3, [below, below + 0.9])  # noqa: E731
    below = optimize.brentq(lambda p: np.diff(stats.gamma.pdf(ends(p), 3))[0], 0, 0.09, xtol=1e-15)
    for name, expected in ((a, ends(below)), (b, (0, 10 ** (1 / 3) - 1))):
        (found,) = pair.marginal(name).hdi(0.9)
        for (value, error), end in zip(found, expected, strict=True):
            assert abs(value - end) <= error < 1e-5


def test_a_marginal_with_a_pole_at_each_end_has_a_region_in_two_pieces():
    pair = pair_of(exp(-((b - a) ** 2)) / sp.sqrt(a * (1 - a)), UNIT, REALS)
    ends = [float(end.value) for piece in pair.marginal(a).hdi(0.5) for end in piece]
    assert ends == pytest.approx([0, np.sin(pi / 8) ** 2, np.cos(pi / 8) ** 2, 1], abs=1e-6)


def test_a_gamma_from_its_summaries():
    text = """
        a ~ Uniform(1, 5)
        b ~ Exponential(rate=1)
        y[i] ~ Gamma(shape=a, rate=b) for i in 1..n
        n = 3
        sum(y) = 7
        prod(y) = 8
    """
    likelihood = Product(b**a * Y ** (a - 1) * exp(-b * Y) / gamma(a), i, 1, 3)
    shapes, env = Interval(sp.S.One, sp.S(5)), Environment.of(read_problem(dedent(text)))
    pair = NumericPair(likelihood * exp(-b), (a, shapes), (b, POSITIVE), env)
    marginal = lambda t: special.gamma(3 * t + 1) / special.gamma(t) ** 3 / 8 ** (2 * t + 2)  # noqa: E731
    agrees((pair.mass, pair.mass_error), integrate.quad(marginal, 1, 5)[0])


def test_a_count_at_which_the_function_has_no_value_is_not_left_out():
    pair = pair_of(exp(-(a**2) / 2) * choose(2, b), REALS, Interval(*sp.S([0, 2]), discrete=True))
    with pytest.raises(NoAnswerError):
        pair.expect(sp.sqrt(Rational(3, 2) - b))
