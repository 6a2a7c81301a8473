"""Generated code for questions with an integral, a series or a quantile left in them."""

import mpmath
import numpy as np
import pytest
from generated import planned, python_for, run_r
from scipy import integrate, special, stats

import symbayes as sb
from symbayes.export.languages.r import R

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("without_self_check")]

ARMS = """
p ~ Beta(a, b)
q ~ Beta(c, d)
find P(q > p) as chance
find E(max(p - q, 0)) as loss
find median(q - p) as middle
find hdi(p, 0.9) as shortest
"""
TWO_PEAKS = """
mu ~ Flat()
x[i] ~ Cauchy(mu, s) for i in 1..2
observe x
find E(mu) as centre
find SD(mu) as spread
find P(mu > c) as above
"""
COUNTS = """
y ~ Poisson(r)
z ~ StudentT(df=v, loc=0, scale=1)
find E(sqrt(y)) as root
find median(y) as middle
find E(exp(z/10)/(2 + atan(z))) as endless
"""
HIERARCHY = "k ~ Gamma(2, rate=1)\nr ~ Gamma(k, rate=2)\nx ~ Poisson(3 r)\nobserve x\n"
HARD_SHAPES = [
    (3, 9, 5, 7),
    (0.001, 0.002, 1, 0.003),
    (40, 1e9, 9, 3e7),
    (2e3, 0.5, 30, 0.01),
    (400, 90, 2, 400),
]


def beats(a, b, c, d):
    """P(q > p) as a finite sum, for a whole c."""
    a, b, d, beta = mpmath.mpf(a), mpmath.mpf(b), mpmath.mpf(d), mpmath.beta
    return sum(beta(a + i, b + d) / ((d + i) * beta(1 + i, d) * beta(a, b)) for i in range(c))


def test_chance_and_loss_at_hard_shapes():
    with mpmath.workdps(60):
        chances = [float(beats(*shapes)) for shapes in HARD_SHAPES]
        losses = [
            float(
                mpmath.mpf(a) / (a + mpmath.mpf(b)) * (1 - beats(mpmath.mpf(a) + 1, b, c, d))
                - c / (c + mpmath.mpf(d)) * (1 - beats(a, b, c + 1, d))
            )
            for a, b, c, d in HARD_SHAPES
        ]
    arms, given = python_for(ARMS), dict(zip("abcd", np.transpose(HARD_SHAPES), strict=True))
    assert arms.chance(**given) == pytest.approx(chances, rel=1e-9, abs=0)
    assert arms.loss(**given) == pytest.approx(losses, rel=1e-9, abs=0)


def test_a_trillion_trials_keep_their_digits_and_more_are_refused():
    chance = python_for(ARMS).chance
    assert chance(a=1e11, b=1e12, c=1e11, d=1e12) == pytest.approx(0.5, rel=1e-8)
    with pytest.raises(ValueError, match="six digits"):
        chance(a=1e14, b=1e14, c=1e14, d=1e14)


def test_the_median_of_a_difference():
    found, by_symmetry = python_for(ARMS).middle(a=3, b=9, c=[5, 3], d=[7, 9])
    below = integrate.quad(
        lambda t: stats.beta.pdf(t, 3, 9) * special.betainc(5, 7, min(t + found, 1)), 0, 1
    )
    assert (below[0], by_symmetry) == pytest.approx((0.5, 0), abs=1e-9)


def test_the_shortest_interval():
    shortest, law = python_for(ARMS).shortest, stats.beta(3, 9)
    low, high = shortest(a=3, b=9)
    assert (law.cdf(high) - law.cdf(low), law.pdf(low)) == pytest.approx((0.9, law.pdf(high)))
    assert shortest(a=1, b=9) == pytest.approx((0, 1 - 0.1 ** (1 / 9)))
    with pytest.raises(ValueError, match="six digits"):  # Its region is in two pieces.
        shortest(a=0.5, b=0.5)


def test_two_narrow_peaks_far_apart():
    peaks, data = python_for(TWO_PEAKS), {"x": [-36, 230], "s": 0.01}
    assert peaks.centre(**data) == pytest.approx(97, rel=1e-8)
    assert peaks.above(**data, c=97) == pytest.approx(0.5, rel=1e-8)
    assert peaks.spread(x=[1e5, 1e5 + 6], s=4) == pytest.approx(5, rel=1e-8)
    assert peaks.logpdf(0, x=[0, 0], s=1) == pytest.approx(np.log(2 / np.pi), rel=1e-8)


def test_a_series_a_whole_quantile_and_a_divergence():
    counts, k = python_for(COUNTS), np.arange(30_000)
    for rate in (0.01, 2e4):
        assert counts.root(r=rate) == pytest.approx(stats.poisson.pmf(k, rate) @ np.sqrt(k), 1e-9)
    assert counts.middle(r=[0.1, 7.5, 900]).tolist() == [0, 7, 900]
    with pytest.raises(ValueError, match="six digits"):  # It falls for a long way, and then rises.
        counts.endless(v=1e4)


def test_the_best_of_four_needs_one_integral():
    arms = "".join(f"{name} ~ Beta(1, 1)\n" for name in "prs") + "q ~ Beta(a, 1)\n"
    best = python_for(arms + "find P(q > max(p, r, s)) as chance").chance
    assert best(a=[1, 5]) == pytest.approx([1 / 4, 5 / 8], rel=1e-9)


def test_two_dimensions_with_a_jump():
    text = "u ~ Normal(m, var=1)\nw ~ Exponential(rate=1)\nfind P(u w + w^2 u > 1) as chance"
    want = integrate.quad(lambda w: np.exp(-w) * special.ndtr(2 - 1 / (w + w * w)), 0, np.inf)[0]
    assert python_for(text).chance(m=2) == pytest.approx(want, rel=1e-7)


def test_two_gammas_have_a_closed_form():
    module = planned("A ~ Gamma(a, rate=2)\nB ~ Gamma(3, rate=1)\nfind P(B > A) as chance")
    assert "_integral" not in module.exported.code


def test_r_gives_the_same(tmp_path):
    calls = ["chance(a = c(3, 0.001), b = c(9, 0.002), c = c(5, 1), d = c(7, 0.003))"]
    jobs = [(planned(ARMS).spelt_in(R()).code, calls)]
    jobs += [(planned(TWO_PEAKS).spelt_in(R()).code, ["centre(x = c(-36, 230), s = 0.01)"])]
    jobs += [
        (
            planned(COUNTS).spelt_in(R()).code,
            ["c(root(r = 0.01), middle(r = 7.5))", "endless(v = 1e4)"],
        )
    ]
    (chances,), (centre,), (counts, endless) = run_r(jobs, tmp_path)
    assert chances == pytest.approx([float(beats(*shapes)) for shapes in HARD_SHAPES[:2]], 1e-9)
    root = stats.poisson.pmf(range(20), 0.01) @ np.sqrt(range(20))
    assert centre + counts == pytest.approx([97, root, 7], rel=1e-8)
    assert "six digits" in endless


def test_a_sum_inside_an_integrand_stays_apart_from_its_points_in_r(tmp_path):
    counted = "p ~ Beta(4, b)\nz ~ Binomial(m, p)\nfind E(z 1{z != 1} | p < 0.37) as f"
    one_datum = TWO_PEAKS.replace("Flat()", "Normal(0, 1)").replace("1..2", "1..n")
    jobs = [(planned(counted).spelt_in(R()).code, ["f(b = 2, m = 3)"])]
    jobs += [(planned(one_datum).spelt_in(R()).code, ["centre(x = 2, s = 1)"])]
    cut = stats.beta(4, 2).expect(lambda p: 3 * p - 3 * p * (1 - p) ** 2, ub=0.37, conditional=True)
    mass, moment = (stats.norm.expect(lambda m, k=k: m**k / (1 + (2 - m) ** 2)) for k in (0, 1))
    assert np.ravel(run_r(jobs, tmp_path)) == pytest.approx([cut, moment / mass])


def test_a_sweep_with_a_slice_step_keeps_the_joint_law():
    rng = np.random.default_rng(0)
    k = rng.gamma(2, 1, 20_000)
    r = rng.gamma(k, 1 / 2)
    sweep, x = python_for(HIERARCHY).gibbs_sweep, rng.poisson(3 * r)
    state = sweep(rng, **sweep(rng, k=k, r=r, x=x)._asdict(), x=x)
    assert stats.kstest(state.k, stats.gamma(2).cdf).pvalue > 0.01
    assert stats.kstest(special.gammainc(state.k, 2 * state.r), "uniform").pvalue > 0.01
    assert np.corrcoef(k, state.k)[0, 1] < 0.7


def test_a_slice_step_in_a_loop():
    text = (
        "c ~ Normal(0, var=1)\nw[j] ~ Normal(0, var=1) for j in 1..p\nobserve y\n"
        "y[i] ~ Poisson(exp(c + sum(X[i, j] w[j] for j in 1..p))) for i in 1..n"
    )
    sweep, rng = python_for(text).gibbs_sweep, np.random.default_rng(0)
    state, data = {"c": 0, "w": [0, 0]}, {"X": [[0, 0], [1, 0], [0, 1]], "y": [1e4, 3e4, 5e3]}
    for _ in range(40):
        state = sweep(rng, **state, **data)._asdict()
    assert state["w"] + state["c"] == pytest.approx(np.log([3e4, 5e3]), abs=0.1)


def test_a_pole_where_there_is_all_but_no_mass_is_not_overlooked():
    mean = python_for("mu ~ Normal(m, var=1)\nfind E(1/(1 + mu)^2/(2 + atan(mu))) as mean").mean
    with pytest.raises(ValueError, match="six digits"):
        mean(m=20)


def test_a_comparison_of_values_that_underflow_is_refused():
    chance = python_for("p ~ Beta(a, 1)\nq ~ Beta(a, 1)\nfind P(q > h p) as chance").chance
    assert chance(a=2, h=1) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="six digits"):
        chance(a=0.001, h=1)


@pytest.mark.parametrize(
    "law",
    [
        "Normal(sin(t), sd=s)",
        "Normal(t^3 - 3 t, sd=s)",
        "Normal(t + a/t, sd=s)",
        "Normal(exp(-t) - exp(-3 t), sd=s)",
        "Normal(log(Gamma(t^2)), sd=s)",
        "Normal(t + exp(t) - t^2, sd=s)",
        "Poisson(n (exp(t) + exp(-2 t)))",
        "0.5 Normal(t + exp(t), sd=s) + 0.5 Normal(t, 1)",
    ],
)
def test_a_peak_at_a_place_with_no_formula_is_refused(law):
    with pytest.raises(sb.SymbayesError, match="may peak"):
        sb.parse(f"t ~ Normal(0, 1)\ny ~ {law}\nobserve y").lambdify("E(t)")


@pytest.mark.parametrize(
    ("law", "given", "likelihood"),
    [
        (
            "Poisson(n abs(t - c))",
            {"y": 926, "n": 3000, "c": 0.12},
            lambda t: stats.poisson.pmf(926, 3000 * abs(t - 0.12)),
        ),
        (
            "Binomial(n, Phi(c t - t^2))",
            {"y": 79, "n": 300, "c": 1.3},
            lambda t: stats.binom.pmf(79, 300, special.ndtr(1.3 * t - t * t)),
        ),
        (
            "Normal(exp(-(t - c)^2), sd=s)",
            {"y": 0.4, "s": 0.005, "c": 0.7},
            lambda t: stats.norm.pdf(0.4, np.exp(-((t - 0.7) ** 2)), 0.005),
        ),
        (
            "Poisson(n abs(t^3 + c))",
            {"y": 900, "n": 1000, "c": 2},
            lambda t: stats.poisson.pmf(900, 1000 * abs(t**3 + 2)),
        ),
    ],
)
def test_a_second_peak_beside_a_landmark_is_found(law, given, likelihood):
    t = np.linspace(-3, 3, 3001)
    mean = sb.parse(f"t ~ Normal(0, 1)\ny ~ {law}\nobserve y").lambdify("E(t)")
    assert mean(**given) == pytest.approx(np.average(t, weights=stats.norm.pdf(t) * likelihood(t)))


def test_a_narrow_band_between_two_steps_is_found():
    band = sb.parse("t ~ Normal(m, 1)").lambdify("E(expit((t - c)/w) expit((c - t)/w))")
    assert band(m=0, c=3, w=1e-4) == pytest.approx(1e-4 * stats.norm.pdf(3))


def test_a_mean_that_diverges_only_far_out_is_refused():
    model = sb.parse("t ~ LogNormal(0, 1)\ny ~ Bernoulli(t/(1 + t))\nobserve y")
    with pytest.raises(ValueError, match="six digits"):
        model.lambdify("E(exp(k t))")(y=1, k=1e-100)


def test_no_peak_of_a_datum_is_passed_over():
    with pytest.raises(ValueError, match="20,000 places"):
        python_for(TWO_PEAKS.replace("1..2", "1..n").split("find SD")[0]).centre(
            x=range(20_001), s=1
        )
