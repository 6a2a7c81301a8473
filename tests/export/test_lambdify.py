import inspect
import pickle
import tracemalloc
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import stats

import symbayes as sb
from symbayes.errors import ModelError, UnsupportedError

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("without_self_check")]
p, a, b, n, x, mu, m, tau, k, lam, i = sp.symbols("p alpha beta n x mu m tau kappa lambda i")
PLACENTA = {"alpha": 1, "beta": 1, "n": 980, "x": 437}


@pytest.fixture(scope="module")
def coin():
    likelihood = sp.binomial(n, x) * p**x * (1 - p) ** (n - x)
    return sb.posterior(p, prior=sb.Beta(a, b), likelihood=likelihood)


@pytest.fixture(scope="module")
def centre():
    y = sp.IndexedBase("y")
    sample = sp.Product(sp.sqrt(tau) * sp.exp(-tau * (y[i] - mu) ** 2 / 2), (i, 1, n))
    prior = sp.exp(-k * (mu - m) ** 2 / 2)
    return sb.posterior(mu, prior=prior, likelihood=sample, support=(-sp.oo, sp.oo))


parsed = cache(sb.parse)


def law(text, question="x"):
    return parsed(text).find(question)


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
@pytest.mark.parametrize(
    ("what", "first", "right"),
    [
        ("pdf", [0.45], stats.beta.pdf(0.45, 438, 544)),
        ("logpdf", [0.45], stats.beta.logpdf(0.45, 438, 544)),
        ("logpdf", [1.5], -np.inf),
        ("cdf", [[-1, 0.45, 2]], [0, stats.beta.cdf(0.45, 438, 544), 1]),
        ("quantile", [0.025], stats.beta.ppf(0.025, 438, 544)),
        ("parameters", [], [438, 544]),
        ("mean", [], 438 / 982),
        ("variance", [], stats.beta.var(438, 544)),
        ("sd", [], stats.beta.std(438, 544)),
        ("mode", [], 437 / 980),
        ("median", [], stats.beta.median(438, 544)),
        ("evidence", [], 1 / 981),
        ("log_evidence", [], -np.log(981)),
    ],
)
def test_each_function_of_a_posterior(coin, backend, what, first, right):
    found = coin.lambdify(what, backend)(*first, **PLACENTA)
    np.testing.assert_allclose(np.array(found, dtype=float), right, 1e-11)


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
def test_a_size_comes_from_the_data(centre, backend):
    given = {"y": [1.2, 0.7], "tau": 2, "kappa": 1, "m": 0}
    assert float(centre.lambdify("mean", backend)(**given)) == pytest.approx(0.76)
    assert float(centre.lambdify("variance", backend)(**given)) == pytest.approx(0.2)
    with pytest.raises(ValueError):
        centre.lambdify("mean", backend)(**given | {"kappa": -9})


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
def test_impossible_input_is_refused(coin, backend):
    with pytest.raises(ValueError, match="alpha must be positive"):
        coin.lambdify("mean", backend)(**PLACENTA | {"alpha": -1})
    with pytest.raises(ValueError):
        coin.lambdify("mean", backend)(**PLACENTA | {"x": 990})


def test_mpmath_gives_the_precision_that_is_set(coin):
    with mpmath.workdps(60):
        found = coin.lambdify("log_evidence", "mpmath")(**PLACENTA)
        assert abs(found + mpmath.log(981)) < 1e-58


def test_it_has_a_signature_and_a_docstring(coin):
    function = coin.lambdify("logpdf")
    assert set(inspect.signature(function).parameters) == {"value", *PLACENTA}
    assert "log density" in function.__doc__
    with pytest.raises(ModelError, match="Did you mean logpdf"):
        coin.lambdify("log_pdf")


def test_values_are_defaults_and_odd_names_are_safe():
    odd, gamma = sp.Symbol("__import__('os')"), sp.Symbol("gamma", positive=True)
    likelihood = sb.Poisson(p * lam).likelihood([3, 1, 4])
    post = sb.posterior(p, prior=sb.Gamma(gamma, rate=odd), likelihood=likelihood)
    density = post.lambdify("pdf")
    right = stats.gamma.pdf(1, 10, scale=1 / 7)
    assert density(1, gamma=2, import_os=1, lambda_=2) == pytest.approx(right)
    assert density(1, gamma=2, **{odd.name: 1, "lambda": 2}) == pytest.approx(right)
    assert post.lambdify("mean")(x=[5], gamma=2, import_os=1, lambda_=2) == pytest.approx(7 / 3)


def test_a_symbols_assumptions_are_checked():
    c = sp.Symbol("c", positive=True)
    post = sb.posterior(p, prior=sp.exp(-c * p), likelihood=p, support=(0, sp.oo))
    with pytest.raises(ValueError, match="c must be positive"):
        post.lambdify("mean")(c=-1)


def test_a_formula_that_the_values_chose_is_not_used_for_others():
    text = "t ~ Pareto(shape=k, scale=1)\nx ~ Uniform(0, t)\nx = 3\nk = 4"
    variance = sb.parse(text).lambdify("Var(t)")
    assert variance(k=2) == pytest.approx(stats.pareto.var(3, scale=3))
    try:
        assert variance(k=0.5) == np.inf
    except ValueError as error:
        assert "holds only if" in str(error)


@pytest.mark.parametrize(
    ("family", "frozen"),
    [
        ("Gamma(1, rate=2)", stats.gamma(1, scale=0.5)),
        ("InverseGamma(3, 2)", stats.invgamma(3, scale=2)),
        ("LogNormal(1, sd=2)", stats.lognorm(2, scale=np.e)),
        ("Lomax(shape=3, scale=2)", stats.lomax(3, scale=2)),
        ("Weibull(shape=3, scale=2)", stats.weibull_min(3, scale=2)),
        ("Laplace(1, 2)", stats.laplace(1, 2)),
        ("Uniform(1, 3)", stats.uniform(1, 2)),
        ("Normal(-9, sd=1) on (0, oo)", stats.truncnorm(9, np.inf, -9)),
        ("Poisson(2)", stats.poisson(2)),
        ("Binomial(7, 0.3)", stats.binom(7, 0.3)),
        ("BetaBinomial(7, 2, 3)", stats.betabinom(7, 2, 3)),
        ("NegativeBinomial(3, 0.3, counts=failures)", stats.nbinom(3, 0.3)),
    ],
)
def test_families_agree_with_scipy(family, frozen):
    own = law(f"x ~ {family}")
    points, levels = np.array([-np.inf, -1, 0, 1e-9, 0.5, 2, 7, 40]), [0.001, 0.37, 0.99]
    logpdf = getattr(frozen, "logpmf", None) if hasattr(frozen.dist, "pmf") else frozen.logpdf
    found = own.lambdify("logpdf")([*points, np.inf])
    np.testing.assert_allclose(found, [*logpdf(points), -np.inf], 1e-11)
    whole = np.floor(points) if hasattr(frozen.dist, "pmf") else points
    np.testing.assert_allclose(own.lambdify("cdf")(points), frozen.cdf(whole), 1e-10, 1e-14)
    np.testing.assert_allclose(own.lambdify("quantile")(levels), frozen.ppf(levels), 1e-9)


@pytest.mark.parametrize(
    ("family", "what", "point", "given"),
    [
        ("Gamma(a, rate=b)", "logpdf", 1.00003, {"a": 1e9, "b": 1e9}),
        ("Gamma(a, rate=b)", "cdf", 0.9998, {"a": 1e9, "b": 1e9}),
        ("Gamma(a, rate=b)", "quantile", 1e-9, {"a": 1e9, "b": 1e9}),
        ("InverseGamma(a, b)", "logpdf", 1.00003, {"a": 1e9, "b": 1e9}),
        ("Poisson(a)", "logpdf", 1e9 + 30000, {"a": 1e9}),
        ("Binomial(n, 0.25)", "logpdf", 250_010_000, {"n": 10**9}),
        ("StudentT(a, 0, scale=1)", "logpdf", 1.5, {"a": 1e9}),
        ("Lomax(shape=a, scale=b)", "logpdf", 1.5, {"a": 1e9, "b": 1e9}),
        ("Normal(a, sd=1) on (0, 1)", "logpdf", 0.01, {"a": -60}),
        ("Gamma(a, rate=1) on (2000, oo)", "logpdf", 2001, {"a": 3}),
    ],
)
def test_extreme_parameters_agree_with_mpmath(family, what, point, given):
    own = law(f"x ~ {family}")
    right = float(own.lambdify(what, "mpmath")(point, **given))
    assert own.lambdify(what)(point, **given) == pytest.approx(right, rel=1e-10, abs=0)


def test_a_vectors_density_takes_many_points():
    own = law("x ~ MvNormal([1, 2], cov=[[2, 1], [1, 3]])")
    points = np.arange(8).reshape(4, 2)
    right = stats.multivariate_normal([1, 2], [[2, 1], [1, 3]]).logpdf(points)
    np.testing.assert_allclose(own.lambdify("logpdf")(points), right, 1e-12)


def test_no_closed_form_is_refused_in_mpmath():
    own = law("mu ~ Beta(4, 5)\nx ~ Normal(mu, 1)\nx = 1", "mu")
    for what in ("pdf", "mean"):
        with pytest.raises(UnsupportedError, match="closed form"):
            own.lambdify(what, backend="mpmath")


FUTURE = (
    "p ~ Beta(a, b)\nx ~ Binomial(n, p)\ny ~ Binomial(m, p)\nx = 4\nn = 10\na = 1\nb = 1\nm = 5"
)


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
def test_a_value_after_the_bar_is_part_of_the_formula(backend):
    problem = parsed(FUTURE)
    mean = problem.lambdify("E(p | x = 7)", backend)
    assert float(mean(n=8)) == pytest.approx(stats.beta.mean(8, 2))
    with pytest.raises(ValueError, match="7 <= n"):
        mean(n=6)
    assert float(problem.lambdify("E(p | x = 4)", backend)(x=0)) == pytest.approx(5 / 12)
    density = problem.find("p | x, y = 3").lambdify("pdf", backend=backend)
    assert float(density(0.3, x=0)) == pytest.approx(stats.beta.pdf(0.3, 4, 13))
    with pytest.raises(ValueError, match="y must be a whole number"):
        problem.lambdify("E(p | x, y)", backend)(y=-0.5)


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
def test_what_a_question_takes_for_granted_is_checked(backend):
    problem = parsed("N ~ Poisson(4)\nx ~ Binomial(N, q)\nobserve x")
    mean = problem.lambdify("E(N | x, x > 2)", backend)
    assert float(mean(x=3, q=0.25)) == 6
    with pytest.raises(ValueError, match="the case x > 2"):
        mean(x=0, q=0.25)
    with pytest.raises(ValueError, match="impossible where q is 0"):
        mean(x=3, q=0)
    with pytest.raises(ValueError, match="impossible where q is 0"):
        problem.lambdify("E(N | x = 3)", backend)(q=0)


def test_rounding_makes_no_exact_fit_proper():
    text = """b ~ Flat()\nv ~ kernel(1/v) on (0, oo)
    x[i] ~ Normal(b t[i], var=v) for i in 1..n\nobserve x"""
    mean, t = sb.parse(text).lambdify("E(v)"), np.array([0.1, 0.7, 1.3, 2.9])
    assert mean(x=1e9 + t, t=[1] * 4) == pytest.approx(4 * t.var(), rel=1e-6)
    for slope in np.linspace(0.1, 2, 20):
        with pytest.raises(ValueError, match=r"improper|does not hold"):
            mean(x=slope * t, t=t)


def test_collinear_data_leave_a_covariance_improper():
    text = """S: matrix(2, 2)\nS ~ kernel(det(S)^(-3/2))
    y[i] ~ MvNormal([0, 0], cov=S) for i in 1..n\nobserve y"""
    mean, t = sb.parse(text).lambdify("E(S)"), np.array([0.1, 0.7, 1.3, 2.9, 3.3])
    y = np.vander(t, 2)
    np.testing.assert_allclose(mean(y=y), stats.invwishart(5, y.T @ y).mean())
    for slope in np.linspace(0.1, 2, 20):
        with pytest.raises(ValueError, match=r"improper|does not hold"):
            mean(y=np.outer(t, [1, slope]))


def test_an_exact_fit_has_no_posterior_under_an_improper_prior():
    text = """b ~ Flat()\nb: vector(d)\nX: matrix(n, d)\nv ~ kernel(1/v) on (0, oo)
    y ~ MvNormal(X @ b, cov=v eye(n))\nobserve y"""
    mean, X = sb.parse(text).lambdify("E(v)"), np.vander([0.1, 0.7, 1.3, 2.9, 3.3], 2)
    y = [1, 2, 2, 4, 3]
    assert mean(X=X, y=y) == pytest.approx(np.linalg.lstsq(X, y)[1][0])
    with pytest.raises(ValueError, match="improper"):
        mean(X=X, y=X @ [0.3, 0.1])


@pytest.mark.parametrize("question", ["mode(y)", "1 + mode(y)"])
def test_what_was_searched_for_at_the_files_values_is_no_formula(question):
    with pytest.raises(UnsupportedError, match="search"):
        parsed(FUTURE).lambdify(question)


def test_a_discrete_median_follows_the_data():
    median = parsed(FUTURE).find("y").lambdify("median")
    assert list(median(x=[0, 4, 10])) == list(stats.betabinom.median(5, [1, 5, 11], [11, 7, 1]))


@pytest.mark.parametrize("spread", ["cov=v eye(n)", "cov=diag(u)", "precision=diag(u)"])
def test_a_regression_builds_no_matrix_with_a_row_for_each_datum(spread):
    random = np.random.default_rng(0)
    X, y, u = random.normal(size=(3000, 2)), random.normal(size=3000), random.uniform(1, 2, 3000)
    given = {"X": X, "y": y} | ({"v": 2} if "eye" in spread else {"u": u})
    weights = {"cov=v eye(n)": np.full(3000, 0.5), "cov=diag(u)": 1 / u}.get(spread, u)
    text = "X: matrix(n, d)\nw ~ MvNormal(zeros(d), cov=eye(d))\n"
    text += "u: vector(n)\n" * ("u" in given) + f"y ~ MvNormal(X @ w, {spread})\nobserve y"
    mean = sb.parse(text).lambdify("E(w)")
    tracemalloc.start()
    found, peak = mean(**given), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == pytest.approx(np.linalg.solve(X.T * weights @ X + np.eye(2), X.T * weights @ y))
    assert peak < 20 * X.nbytes


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
@pytest.mark.parametrize(
    ("law", "point", "expected"),
    [
        ("Lomax(shape=2000000, scale=0.5)", 1e-7, stats.lomax.cdf(2e-7, 2e6)),
        (
            "Lomax(shape=2000000, scale=0.5) on (0, 0.000001)",
            1e-7,
            stats.lomax.cdf(2e-7, 2e6) / stats.lomax.cdf(2e-6, 2e6),
        ),
        ("Weibull(shape=2000000, scale=0.5)", 0.5, -np.expm1(-1)),
    ],
)
def test_a_huge_shape_is_never_multiplied_out(law, point, expected, backend):
    cdf = sb.parse(f"x ~ {law}").find("prior x").lambdify("cdf", backend=backend)
    assert float(cdf(point)) == pytest.approx(expected)


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
def test_impossible_data_are_refused_by_a_formula_that_does_not_use_them(backend):
    problem = sb.parse("k ~ Poisson(m)\nx ~ Binomial(k, p)\nobserve x")
    variance = problem.lambdify("Var(k)", backend=backend)
    assert variance(m=3, p=0, x=0) == pytest.approx(3)
    for constants in ({"m": 3, "p": 0}, {"m": 0, "p": 0.5}):
        with pytest.raises(ValueError, match="impossible"):
            variance(x=1, **constants)


@pytest.mark.parametrize(
    ("model", "question", "expected", "edge"),
    [
        ("k ~ Geometric(q, counts=trials)", "prior E(k | k > 3)", 5, 1),
        ("k ~ Poisson(q)", "prior P(k > 2 | k > 3)", 1, 0),
    ],
)
def test_a_condition_of_probability_zero_is_refused(model, question, expected, edge):
    function = sb.parse(model).lambdify(question)
    assert function(q=0.5) == pytest.approx(expected)
    with pytest.raises(ValueError, match="probability 0"):
        function(q=edge)


def test_the_index_of_a_maximum_over_bars_is_no_argument():
    problem = sb.parse("p ~ Discrete({0.25: 1/2, 0.5: 1/2})\nz ~ Binomial(m, p)")
    largest = problem.lambdify("max(E(p | z = k) for k in 1..2)")
    weights = stats.binom.pmf(2, 4, [0.25, 0.5])
    expected = weights @ [0.25, 0.5] / weights.sum()
    assert largest(m=4) == pytest.approx(expected)


def test_a_function_can_be_pickled():
    mean = parsed("p ~ Beta(a, 1)\nx ~ Binomial(5, p)\nx = 2").lambdify("E(p)")
    assert pickle.loads(pickle.dumps(mean))(a=3) == pytest.approx(5 / 9)


def test_a_parameter_after_the_bar_must_be_able_to_give_the_data():
    laws = "k ~ Geometric(p, counts=failures)\nz ~ Geometric(p, counts=trials)"
    mean = sb.parse(f"p ~ Beta(1, 1)\n{laws}\nobserve k").lambdify("E(z | p = c)")
    assert mean(k=2, c=0.25) == pytest.approx(4)
    assert mean(k=0, c=1) == 1
    with pytest.raises(ValueError, match="impossible"):
        mean(k=2, c=1)


def test_the_largest_of_some_indicators():
    problem = sb.parse("p ~ Discrete([0.2, 0.5, 0.75]); x ~ Bernoulli(p); observe x")
    assert problem.lambdify("max(P(p < 0.29 k | p > 0.61) for k in 1..3)")(x=1) == 1


def test_a_factorial_has_no_value_at_a_negative_whole_number():
    mean = sb.parse("p ~ Beta(1, 1)").lambdify("E(c! p)", backend="mpmath")
    assert mean(c=3) == 3
    with pytest.raises(ValueError, match="no value"):
        mean(c=-2)
