"""What is drawn, read back from the axes and compared with SciPy."""

import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import integrate, stats

import symbayes as sb

GALLERY = Path(__file__).parents[2] / "derivations"
COIN = "p ~ Beta(2, 2)\nx ~ Binomial(10, p)\nx = 7\n"

pytestmark = pytest.mark.usefixtures("without_self_check")


def example(name, *of, **options):
    return sb.load(GALLERY / f"{name}.bayes").plot(*of, **options)


def curve(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_data()


def assert_follows(ax, label, density, rtol=1e-6):
    x, y = curve(ax, label)
    drawn = np.isfinite(y) & (y > 0)
    assert drawn.sum() >= 3
    np.testing.assert_allclose(y[drawn], density(x[drawn]), rtol=rtol)


def shaded(ax):
    x = ax.collections[0].get_paths()[0].vertices[:, 0]
    return x.min(), x.max()


def test_prior_likelihood_and_posterior_with_the_interval_shaded():
    (ax,) = sb.parse(COIN).plot(level=0.8).axes
    assert_follows(ax, "prior", stats.beta(2, 2).pdf)
    assert_follows(ax, "likelihood", stats.beta(8, 4).pdf)
    assert_follows(ax, "posterior", stats.beta(9, 5).pdf)
    assert shaded(ax) == pytest.approx(stats.beta(9, 5).interval(0.8))


def test_the_axis_is_where_the_mass_is():
    (ax,) = sb.parse("p ~ Beta(1, 1)\nx ~ Binomial(1000000, p)\nx = 250000").plot().axes
    low, high = stats.beta(250001, 750001).interval(0.99)
    left, right = ax.get_xlim()
    assert left < low < high < right and right - left < 5 * (high - low)


def test_the_placenta_previa_figure_has_a_row_for_each_prior():
    # The ends are those of Table 1 in J. Møller, A brief introduction to Bayesian inference.
    table = {
        (0.5, 2): "0.415 to 0.477",
        (0.485, 5): "0.415 to 0.477",
        (0.485, 10): "0.415 to 0.477",
        (0.485, 20): "0.416 to 0.478",
        (0.485, 100): "0.420 to 0.479",
        (0.485, 200): "0.424 to 0.481",
    }
    axes = example("placenta-previa-sensitivity").axes
    for ax, ((m, s), ends) in zip(axes, table.items(), strict=True):
        assert ax.get_title("left") == f"m = {m}, s = {s}" and ends in ax.get_title("right")
        assert_follows(ax, "prior", stats.beta(m * s, (1 - m) * s).pdf)
        assert_follows(ax, "posterior", stats.beta(m * s + 437, (1 - m) * s + 543).pdf)
    assert len({ax.get_xlim() for ax in axes}) == 1


def test_a_posterior_with_no_name_is_normalised():
    def kernel(mu):
        return stats.beta(4, 5).pdf(mu) * stats.norm.pdf(1.8, mu)

    (ax,) = example("non-conjugate-prior").axes
    assert_follows(ax, "posterior", lambda mu: kernel(mu) / integrate.quad(kernel, 0, 1)[0])
    x, y = curve(ax, "likelihood")
    assert np.isnan(y[x > 1]).all()


def test_stems_for_a_discrete_law():
    (ax,) = example("seed-trays").axes
    assert_follows(ax, "posterior predictive", stats.betabinom(12, 20, 8).pmf)
    assert_follows(ax, "prior predictive", stats.betabinom(12, 3, 1).pmf)


def test_stems_for_a_few_values():
    (ax,) = example("three-dice").axes
    sides = np.array([4.0, 6, 12])
    weights = np.array([3, 2, 1]) / sides**3
    np.testing.assert_allclose(curve(ax, "posterior"), [sides, weights / weights.sum()])
    np.testing.assert_allclose(curve(ax, "likelihood")[1], sides**-3 / (sides**-3).sum())


def test_a_mixture_shows_its_weighted_components():
    (ax,) = example("mixture-prior").axes
    weights = np.array([1, 2]) * stats.norm.pdf(-0.8, [0, 1], 1.5**0.5)
    for weight, centre in zip(weights / weights.sum(), [-1.6 / 3, -0.6 / 3], strict=True):
        part = stats.norm(centre, 3**-0.5)
        label = f"component of weight {weight:.3g}"
        assert_follows(ax, label, lambda x, weight=weight, part=part: weight * part.pdf(x))


def test_pieces_of_a_density_meet_without_a_spike():
    (ax,) = sb.parse("mu ~ Laplace(0, 1)\nx ~ Normal(mu, 1)\nx = 1.5").plot().axes
    x, y = curve(ax, "posterior")
    assert np.ptp(np.log(y) + abs(x) + (x - 1.5) ** 2 / 2) < 1e-6


def test_an_improper_prior_is_called_so():
    (ax,) = example("positive-mass").axes
    assert_follows(ax, "posterior", stats.truncnorm(0.4, np.inf, -0.4).pdf)
    x, y = curve(ax, "prior (improper)")
    assert np.ptp(y[x > 0]) == 0


@pytest.mark.parametrize(("pair", "tolerance"), [("b, a", 0.01), ("b, c", 0.05)])
def test_contours_enclose_their_share_of_the_mass(pair, tolerance):
    model = "a ~ Normal(0, 1)\nb ~ Normal(a, 1)\nx ~ Normal(b, 1)\nx = 3\nc = a + exp(-99 - a^2)"
    (ax,) = sb.parse(model).plot(pair).axes
    assert ("draws" in ax.get_title("right")) == ("c" in pair)
    for path, share in zip(ax.collections[-1].get_paths(), (0.95, 0.8, 0.5), strict=True):
        offsets = path.vertices - [2, 1]
        distances = np.einsum("ij,jk,ik->i", offsets, [[2, -1], [-1, 2]], offsets)
        np.testing.assert_allclose(stats.chi2(2).cdf(distances), share, atol=tolerance)


def test_a_vector_is_shown_as_intervals():
    (ax,) = example("three-parties", "theta").axes
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    expected = [stats.beta(a, 106 - a).interval(0.95) for a in (48, 40, 18)]
    np.testing.assert_allclose(ends, expected, atol=0.004)


def test_a_density_from_draws_says_so():
    model = "a ~ Normal(0, 1)\nb ~ Normal(0, 1)\nc ~ Normal(0, 1)\nx ~ Normal(0, 1)"
    (ax,) = sb.parse(model).plot("a^2 + b^2 + c^2").axes
    x, y = curve(ax, "prior (20,000 draws)")
    centres, heights = (x[1:-1:2] + x[2::2]) / 2, y[1:-1:2]
    np.testing.assert_allclose(heights, stats.chi2(3).pdf(centres), atol=0.02)


def test_traces_are_the_samplers_draws():
    problem = sb.parse(COIN)
    (ax,) = problem.plot(traces=True).axes
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], problem.sample()["p"])


def test_a_posterior_from_sympy_draws_on_the_users_axes():
    t, ax = sp.Symbol("t"), Figure().subplots()
    post = sb.posterior(t, prior=sb.Gamma(2, rate=1), likelihood=t**3 * sp.exp(-2 * t))
    assert post.plot(ax=ax) is ax
    assert_follows(ax, "posterior", stats.gamma(5, scale=1 / 3).pdf)
    assert_follows(ax, "likelihood", stats.gamma(4, scale=1 / 2).pdf)


def test_too_few_axes_are_refused():
    with pytest.raises(ValueError, match="2 panels"):
        sb.parse(COIN).plot("p", "1 - p", ax=Figure().subplots())


@pytest.mark.parametrize("settings", [{}, {"text.usetex": True}])
def test_a_title_stays_text(settings):
    title = r"$\oops{ 50% _ $ <script>"
    with matplotlib.rc_context(settings):
        picture = sb.parse(f"title: {title}\n{COIN}").plot()
    (shown,) = (each for each in picture.findobj(Text) if each.get_text() == title)
    assert not shown.get_usetex() and not shown.get_parse_math()
    if not settings:
        assert b"<script>" not in picture.image("svg")


@pytest.mark.parametrize(
    ("text", "of", "error", "words"),
    [
        ("p ~ Beta(a, 1)\nx ~ Binomial(9, p)\nobserve x", (), sb.DataError, "no value for a, x"),
        (COIN, ("E(p)",), sb.UnsupportedError, "distribution of unknowns"),
        (COIN + "q ~ Beta(1, 1)", ("p | q",), sb.UnsupportedError, "no one figure"),
        ("p ~ Beta(a, 1)\nvary a in " + str([*range(1, 14)]), (), sb.LimitError, "12 rows"),
        (
            "t ~ Gamma(1, rate=1)\nx[i] ~ Normal(0, precision=t) for i in 1..5\nmean(x) = 2",
            (),
            sb.DataError,
            "don't determine",
        ),
    ],
)
def test_what_has_no_figure_is_refused(text, of, error, words):
    with pytest.raises(error, match=words):
        sb.parse(text).plot(*of)


def test_pyplot_and_the_settings_are_left_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    sb.parse(COIN).plot().image(dpi=20)
    at_import = matplotlib.rcParamsOrig
    assert all(matplotlib.rcParams[key] == at_import[key] for key in at_import if key != "backend")
