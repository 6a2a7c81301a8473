from math import inf, nan

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize, special, stats
from sympy import Abs, Rational, exp, oo

from symbayes.algebra.functions import Expit, Indicator, Phi, When, beta_constant, choose
from symbayes.algebra.indexed import Element, Product
from symbayes.algebra.support import NATURALS, POSITIVE, REALS, UNIT, Interval
from symbayes.errors import DataError, ImproperError, NoAnswerError
from symbayes.numerics.environment import Environment
from symbayes.numerics.quadrature import NumericLaw

i, n, x, y = sp.symbols("i n x y")
ROW = Element(y, i)
FROM_ONE = Interval(sp.S.One, oo, discrete=True)
MP = mpmath.MPContext()
MP.dps = 50
pytestmark = pytest.mark.filterwarnings("error")


def law_of(kernel, support, data=()):
    rows = data if isinstance(data, np.ndarray) else tuple(Rational(str(value)) for value in data)
    return NumericLaw(kernel, x, support, Environment({y: rows, n: sp.S(len(data))}))


def over_rows(term):
    return Product(term, i, 1, n)


def agrees(estimate, expected, slack=1e-13):
    """The truth is within the stated error, give or take the reference's own rounding."""
    value, error = estimate
    assert abs(value - expected) <= error + slack * abs(expected)
    assert error <= 1e-8 * max(abs(expected), 1e-300 if expected else 1)


def random_law(rng):
    """A kernel, its support, and the same law in SciPy."""
    a, b, s = (Rational(f"{10 ** rng.uniform(*span):.3g}") for span in [(-1, 4), (-1, 4), (-5, 5)])
    c, p = Rational(f"{rng.normal() * 10 ** rng.uniform(0, 3):.3g}") * s, a / (a + b)
    trials, z = int(10 ** rng.uniform(0, 5)), (x - c) / s
    fa, fb, fc, fs, fp = map(float, (a, b, c, s, p))
    counts = Interval(sp.S.Zero, sp.S(trials), discrete=True)
    choices = [
        lambda: (x ** (a - 1) * (1 - x) ** (b - 1), UNIT, stats.beta(fa, fb)),
        lambda: (x ** (a - 1) * exp(-x / s), POSITIVE, stats.gamma(fa, scale=fs)),
        lambda: (x ** (-a - 1) * exp(-s / x), POSITIVE, stats.invgamma(fa, scale=fs)),
        lambda: (exp(-(z**2) / 2), REALS, stats.norm(fc, fs)),
        lambda: ((1 + z**2 / a) ** (-(a + 1) / 2), REALS, stats.t(fa, fc, fs)),
        lambda: (exp(-Abs(z)), REALS, stats.laplace(fc, fs)),
        lambda: (Expit(z) * (1 - Expit(z)), REALS, stats.logistic(fc, fs)),
        lambda: (x ** (-a - 1) * Indicator(x >= s), REALS, stats.pareto(fa, scale=fs)),
        lambda: (a**x / sp.factorial(x), NATURALS, stats.poisson(fa)),
        lambda: (choose(trials, x) * (a / b) ** x, counts, stats.binom(trials, fp)),
        lambda: (choose(x + a - 1, x) * (1 - p) ** x, NATURALS, stats.nbinom(fa, fp)),
    ]
    return choices[rng.integers(len(choices))]()


@pytest.mark.parametrize("seed", range(12, 36))
def test_a_random_law_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    kernel, support, reference = random_law(rng)
    law, level = law_of(kernel, support), rng.uniform(0.02, 0.9)
    point = reference.ppf(level)
    agrees(law.quantile(level), point, 1e-10)
    if 1 - point > 1e-6 or support != UNIT:
        agrees(law.cdf(Rational(point)), reference.cdf(point), 1e-10)
        agrees(law.probability(x > Rational(point)), reference.sf(point), 1e-10)
        density = reference.pmf if support.discrete else reference.pdf
        agrees(law.pdf(Rational(point)), density(point), 1e-9)
    if np.isfinite(variance := reference.var()):
        agrees(law.expect((x - Rational(reference.mean())) ** 2), variance, 1e-11)
    else:
        assert law.expect(x**2) == (inf, 0)


@pytest.mark.parametrize("trials", [10, 10**9])
def test_a_proportion_from_many_trials(trials):
    hits = trials * 3 // 10
    law = law_of(x**hits * (1 - x) ** (trials - hits), UNIT)
    agrees((law.mass / MP.beta(hits + 1, trials - hits + 1), law.mass_error / law.mass), 1)
    agrees(law.expect(x), (hits + 1) / (trials + 2))
    agrees(law.mode(), 0.3)


def test_a_peak_narrower_than_floats_can_tell():
    law = law_of(exp(10**12 * (10**9 * x - x**2 / 2)), REALS)
    mean = law.expect(x).value
    assert abs(mean - 10**9) < 1e-15
    agrees(law.expect((x - sp.Float(mean, 60)) ** 2), 1e-12)
    assert float(law.quantile(0.975).value - 10**9) == pytest.approx(1e-6 * special.ndtri(0.975))


def test_singular_ends():
    law = law_of(x ** Rational(-999, 1000) * (1 - x) ** Rational(-9, 10), UNIT)
    agrees((law.mass, law.mass_error), special.beta(0.001, 0.1))
    agrees(law.expect(x), 1 / 101)
    with pytest.raises(NoAnswerError, match="equally high at 0 and 1"):
        law.mode()
    vague = law_of(x ** Rational(-999, 1000) * exp(-x / 1000), POSITIVE)
    agrees(vague.quantile(0.5), 1000 * special.gammaincinv(0.001, 0.5), 1e-11)
    agrees(vague.expect(x), 1)
    assert vague.mode() == (0, 0)


def test_a_heavy_tail():
    law = law_of(x ** Rational(-105, 100) * Indicator(x > 2), POSITIVE)
    agrees(law.quantile(0.975), 2 * 40.0**20)
    assert law.expect(x) == (inf, 0)
    assert law.mode() == (2, 0)
    assert (law.quantile(0).value, law.quantile(1).value) == (2, inf)


def test_narrow_modes_far_apart_and_under_a_broad_one():
    parts = [(-1000, 1e-3, 3), (5, 1e-4, 2), (0, 10, 5)]
    kernel = sum(
        w * exp(-((x - m) ** 2) / 2 / Rational(str(s)) ** 2) / Rational(str(s)) for m, s, w in parts
    )
    law = law_of(kernel, REALS)
    agrees(law.expect(x), -299)
    agrees(law.mode(), 5, 1e-10)
    assert [round(float(low.value + high.value) / 2) for low, high in law.hdi(0.4)] == [-1000, 5]


def test_spikes_that_no_constant_points_to():
    spikes = [
        x**a * (1 - x) ** (10**6 - a) * beta_constant(a + 1, 10**6 - a + 1)
        for a in (300_000, 310_000)
    ]
    law = law_of(spikes[0] / 1000 + spikes[1] / 10**6 + 1, UNIT)
    agrees((law.mass, law.mass_error), 1.001001)


def test_a_slowly_converging_sum():
    law = law_of(Indicator(x >= 203) / x**2, FROM_ONE)
    tail = lambda k: special.polygamma(1, k) / special.polygamma(1, 203)  # noqa: E731
    agrees(law.probability(x > 1000), tail(1001))
    agrees(law.cdf(10**7), 1 - tail(10**7 + 1))
    for level in (0.5, 0.999):
        least = law.quantile(level).value
        assert tail(float(least) + 1) <= 1 - level < tail(float(least))
    assert law.expect(x) == (inf, 0)
    assert law.mode() == (203, 0)


def test_ties_and_regions_on_the_integers():
    die = law_of(sp.S.One, Interval(sp.S.One, sp.S(10), discrete=True))
    assert [die.quantile(level).value for level in (0, 0.1, 0.5, 0.51, 1)] == [1, 1, 5, 6, 10]
    poisson = law_of(5**x / sp.factorial(x), NATURALS)
    assert [(low.value, high.value) for low, high in poisson.hdi(0.95)] == [(1, 9)]
    assert poisson.quantile(1 - Rational(1, 10**13)).value == stats.poisson(5).isf(1e-13)
    rare = law_of(Rational(1, 5) ** x / sp.factorial(x), NATURALS)
    assert [(low.value, high.value) for low, high in rare.hdi(0.9)] == [(0, 1)]
    agrees(rare.probability(x > 0), -np.expm1(-0.2))
    assert poisson.pdf(2.5).value == 0
    with pytest.raises(NoAnswerError, match="no single mode"):
        poisson.mode()


@pytest.fixture(scope="module")
def normal():
    return law_of(exp(-(x**2) / 2), REALS)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (x > 200, MP.ncdf(-200)),
        (x**2 < Rational(1, 10**12), 2 * MP.ncdf(MP.mpf(10) ** -6) - 1),
        (x**2 - 4 * x + 4 < Rational(1, 10**10), MP.ncdf("2.00001") - MP.ncdf("1.99999")),
        (sp.Or(x < -1, exp(x) > 5), MP.ncdf(-1) + MP.ncdf(-MP.log(5))),
        (
            sp.cos(x) > 0,
            sum(
                MP.ncdf((4 * k + 1) * MP.pi / 2) - MP.ncdf((4 * k - 1) * MP.pi / 2)
                for k in range(-3, 4)
            ),
        ),
        (sp.Eq(x, 1), 0),
    ],
    ids=str,
)
def test_any_condition_keeps_its_relative_accuracy(normal, condition, expected):
    value, error = normal.probability(condition)
    assert abs(value - expected) <= error <= 1e-9 * expected


@pytest.mark.parametrize(
    ("g", "expected"),
    [
        (1 / x, nan),
        (1 / x**2, inf),
        (-exp(x**2 / 2), -inf),
        (When(x > 30, oo, x), inf),
        (When(x > 3, sp.nan, x), nan),
        (When(x > 1, oo, -1 / x**2), nan),
    ],
    ids=str,
)
def test_means_that_are_not_finite(normal, g, expected):
    value, error = normal.expect(g)
    assert (float(value), error) == pytest.approx((expected, 0), nan_ok=True)


def test_awkward_means_and_far_quantiles(normal):
    agrees(normal.expect(exp(50 * x)), MP.exp(1250))
    agrees(normal.expect(sp.log(Abs(x))), -(np.euler_gamma + np.log(2)) / 2)
    agrees(normal.expect(When(sp.Eq(x, 1), oo, Phi(x))), 0.5)
    agrees(normal.quantile(Rational(1, 10**60)), special.ndtri(1e-60))
    agrees(normal.cdf(-20), special.ndtr(-20))
    assert np.isnan(float(law_of(1 / (1 + x**2), REALS).expect(x).value))


def test_a_zero_of_g_at_the_peak_hides_neither_side():
    for centre in np.linspace(4, 14, 4).round(1):
        gap = x - Rational(str(centre))
        agrees(law_of(exp(-(gap**2)), REALS).expect(gap**2), 0.5)


def test_draws_and_window(normal):
    rng = np.random.default_rng(0)
    assert stats.kstest(normal.draw(rng, 50_000), "norm").pvalue > 0.01
    counts = np.bincount(law_of(2**x / sp.factorial(x), NATURALS).draw(rng, 50_000).astype(int))
    assert counts[:6] / 50_000 == pytest.approx(stats.poisson(2).pmf(range(6)), abs=0.006)
    low, high = normal.window()
    assert -5 < low < -3 < 3 < high < 5


def test_the_shortest_interval():
    reference = stats.beta(3, 9)
    ends = lambda below: reference.ppf([below, below + 0.95])  # noqa: E731
    below = optimize.brentq(lambda b: np.diff(reference.pdf(ends(b)))[0], 0, 0.05, xtol=1e-16)
    ((low, high),) = law_of(x**2 * (1 - x) ** 8, UNIT).hdi(0.95)
    agrees(low, ends(below)[0], 1e-12)
    agrees(high, ends(below)[1], 1e-12)
    ((low, high),) = law_of(exp(-x), POSITIVE).hdi(0.9)
    assert low.value == 0
    agrees(high, np.log(10))
    with pytest.raises(NoAnswerError, match="flat"):
        law_of(sp.S.One, UNIT).hdi(0.5)


def test_a_law_on_the_circle_has_one_mode_at_its_seam():
    law = law_of(exp(2 * sp.cos(x)), Interval(sp.S.Zero, 2 * sp.pi, periodic=True))
    assert law.mode().value == 0
    agrees(law.pdf(-1), stats.vonmises(2).pdf(-1))
    assert len(law.hdi(0.9)) == 2


@pytest.mark.parametrize("count", [7, 301])
def test_kinks_at_the_data(count):
    data = np.random.default_rng(count).laplace(size=count).round(4)
    law = law_of(over_rows(exp(-Abs(ROW - x))), REALS, data.tolist())
    agrees(law.mode(), np.median(data))
    knots = np.concatenate([[-30], np.sort(data), [30]])
    logs = -np.abs(data - knots[:, None]).sum(axis=1)
    pieces = np.diff(np.exp(logs)) * np.diff(knots) / np.where(np.diff(logs), np.diff(logs), 1)
    agrees((law.mass, law.mass_error), pieces.sum(), 1e-11)
    with pytest.raises(NoAnswerError, match="no single mode"):
        law_of(over_rows(exp(-Abs(ROW - x))), REALS, data[1:].tolist()).mode()


@pytest.mark.parametrize(("step", "mode"), [("1.1", 1), ("1.719", 2)])
def test_the_highest_of_several_jumps_is_the_mode(step, mode):
    """The density falls by e from 1 to 2, and there it is multiplied by 1 + step."""
    kernel = exp(-x) * (1 + Indicator(x >= 1) * 2) * (1 + Indicator(x >= 2) * Rational(step))
    agrees(law_of(kernel, POSITIVE).mode(), mode)


def test_a_support_cut_by_a_million_rows():
    data = np.random.default_rng(0).uniform(0, 7, 10**6)
    law = law_of(over_rows(Indicator(sp.And(ROW >= 0, x >= ROW)) / x), POSITIVE, data)
    agrees(law.expect(x), data.max() * (10**6 - 1) / (10**6 - 2))
    agrees(law.mode(), data.max())


def test_a_cauchy_location_against_scipy():
    data = np.random.default_rng(1).standard_cauchy(500)
    law = law_of(over_rows(1 / (1 + (ROW - x) ** 2)), REALS, data)
    top = optimize.brentq(lambda t: np.sum((data - t) / (1 + (data - t) ** 2)), -1, 1, xtol=1e-15)
    agrees(law.mode(), top)
    height = lambda t: np.prod((1 + (data - top) ** 2) / (1 + (data - t) ** 2))  # noqa: E731
    left, right = (integrate.quad(height, *ends, epsrel=1e-12)[0] for ends in [(-1, top), (top, 1)])
    agrees(law.cdf(top), left / (left + right), 1e-11)


@pytest.mark.parametrize(
    ("kernel", "support", "reason"),
    [
        ((1 - x) ** 11 / x, UNIT, "grows like 1/x near x = 0"),
        ((1 - x) ** -2, UNIT, r"grows like 1/\(1 - x\)\^2 near x = 1"),
        (Expit(x) * Expit(3 * x), REALS, "tends to a constant as x grows"),
        (1 / x, FROM_ONE, "falls only like 1/x as x grows"),
        (exp(-x), REALS, "faster than any power as x goes to -∞"),
    ],
)
def test_an_improper_kernel_says_which_end_and_why(kernel, support, reason):
    with pytest.raises(ImproperError, match=reason):
        law_of(kernel, support)


def test_kernels_that_are_no_density():
    with pytest.raises(DataError, match="probability zero"):
        law_of(over_rows(Indicator(x > ROW)), UNIT, [0.5, 3])
    with pytest.raises(NoAnswerError, match="negative"):
        law_of(x, Interval(sp.S(-1), sp.S(2)))


@pytest.mark.parametrize("root", [Rational(44, 10), Rational(47, 10)])
def test_the_tail_beyond_a_far_root_is_not_lost(root):
    mean, variance = Rational("2.324"), Rational("0.177")
    found = law_of(exp(-((x - mean) ** 2) / (2 * variance)), REALS).expect(x * (root - x))
    assert abs(float(found.value) - (root * mean - mean**2 - variance)) < 1e-10
