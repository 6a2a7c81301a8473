"""Questions that the acceptance cases leave out. Expected formulas are the textbooks'."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import stats

import symbayes as sb
from symbayes.answers.solver import solve
from symbayes.notation import read_problem

NORMAL = "mu ~ Normal(m, var=v)\nx[i] ~ Normal(mu, var=w) for i in 1..n\nobserve x"
m, v, w, n, x, a, b = sp.symbols("m v w n x a b")


@pytest.mark.parametrize(
    ("likelihood", "family"),
    [
        ("Binomial(n, t)", "Beta"),
        ("Poisson(t)", "Gamma"),
        ("Normal(t, 1)", "Normal"),
        ("Normal(0, var=t)", "InverseGamma"),
        ("Uniform(0, t)", "Pareto"),
    ],
)
def test_conjugate_family(likelihood, family):
    problem = sb.parse(f"t ~ Uniform(0, 1)\nx ~ {likelihood}\nobserve x")
    assert problem.find("conjugate_prior(t)").distribution.family == family


def test_a_cauchy_sample_has_no_conjugate_family():
    problem = sb.parse("t ~ Flat()\nx[i] ~ Cauchy(t, 1) for i in 1..n\nobserve x")
    with pytest.raises(sb.NoAnswerError, match="fixed number"):
        problem.find("conjugate_prior(t)")


def test_prior_sample_sizes():
    assert sb.parse(NORMAL).find("prior_sample_size(mu)") == w / v
    precision = "t ~ Gamma(a, rate=b)\nx[i] ~ Normal(0, precision=t) for i in 1..n\nobserve x"
    assert sb.parse(precision).find("prior_sample_size(t)") == 2 * a


def test_limits():
    assert sb.parse(NORMAL).find("limit(mu, v -> oo)").distribution.var == w / n
    assert sb.parse(NORMAL).find("limit(mu, v -> 0)").distribution.values == (m,)
    coins = sb.parse("p ~ Beta(a, b)\nx ~ Binomial(n, p)\nobserve x")
    assert coins.find("limit(p, n -> oo)").distribution.values == (x / n,)


@pytest.mark.parametrize(
    ("likelihood", "power"),
    [
        ("Poisson(t)", -0.5),
        ("Exponential(rate=t)", -1),
        ("Normal(0, sd=t)", -1),
        ("Cauchy(0, t)", -1),
    ],
)
def test_jeffreys_prior_is_the_known_power(likelihood, power):
    text = f"t ~ Jeffreys()\nx ~ {likelihood}\nobserve x\nfind prior t"
    kernel = solve(read_problem(text)).answers[0].distribution.density
    assert float(kernel(sp.S(4)) / kernel(sp.S.One)) == pytest.approx(4**power)


def test_a_result_in_symbols_states_its_condition():
    haldane = sb.parse("p ~ kernel(1/(p (1 - p))) on (0, 1)\nx ~ Binomial(n, p)\nobserve x")
    assert set(haldane.find("p").conditions) == {x > 0, n > x}


def test_a_mean_of_conditional_means_is_not_taken_for_the_mean():
    """y + z is a scale mixture of normals whose scale has no mean."""
    text = "s ~ HalfCauchy(1)\ny ~ Normal(0, sd=s)\nz ~ Normal(y, 1)"
    assert sb.parse(text).find("prior E(z)") is sp.nan


def test_a_prior_that_leaves_the_parameters_range_is_refused():
    with pytest.raises(sb.ModelError, match="prior of p"):
        sb.parse("p ~ Gamma(2, rate=5)\nx ~ Binomial(9, p)\nx = 3")


def test_a_billion_in_a_prior_is_not_multiplied_out():
    problem = sb.parse("r ~ Gamma(1000000000, rate=3)\nx ~ Poisson(r)\nx = 333333333")
    with mpmath.workdps(40):
        shape, count = mpmath.mpf(10**9), 333333333
        truth = mpmath.binomial(shape + count - 1, count) * 0.75**shape * mpmath.mpf(0.25) ** count
    assert float(problem.find("evidence()")) == pytest.approx(float(truth), rel=1e-10)


def test_a_million_rows_near_a_billion_keep_their_digits():
    thousandths = np.random.default_rng(1).integers(0, 9, 10**6)
    text = "mu ~ Flat()\nv ~ kernel(1/v) on (0, oo)\nx[i] ~ Normal(mu, var=v) for i in 1..n"
    problem = sb.parse(text, x=1e9 + thousandths / 1000)
    squares = thousandths.var() * 10**6 / 1000**2
    assert float(problem.find("E(v)")) == pytest.approx(squares / (10**6 - 3), rel=1e-10)


def test_a_censored_value_has_a_law_of_its_own():
    problem = sb.parse("r ~ Gamma(3, rate=30)\ny ~ Exponential(rate=r)\nobserve y > c\nc = 40")
    assert problem.find("E(y)") == 40 + sp.Rational(70, 2)


def test_a_kalman_step():
    m0, p0, f = np.array([1.0, -1]), np.array([[2, 0.5], [0.5, 1]]), np.array([[1, 1], [0, 1.0]])
    q, h, r, y = np.diag([0.25, 0.5]), np.array([[1.0, 0], [1, 2]]), np.eye(2), np.array([0.5, 3])
    text = "x0 ~ MvNormal(m, cov=P0)\nx1 ~ MvNormal(F @ x0, cov=Q)\ny ~ MvNormal(H @ x1, cov=R)"
    problem = sb.parse(text, m=m0, P0=p0, F=f, Q=q, H=h, R=r, y=y)
    ahead = f @ p0 @ f.T + q
    spread = h @ ahead @ h.T + r
    mean = f @ m0 + ahead @ h.T @ np.linalg.solve(spread, y - h @ f @ m0)
    assert np.array(problem.find("E(x1)"), dtype=float).ravel() == pytest.approx(mean)
    truth = stats.multivariate_normal(h @ f @ m0, spread).pdf(y)
    assert float(problem.find("evidence()")) == pytest.approx(truth)


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        (
            "b ~ Flat()\ny ~ MvNormal(X @ b, cov=eye(3))\n"
            "X = [[1, 2], [2, 4], [3, 6]]\ny = [1, 2, 2]",
            sb.ImproperError,
            "collinear",
        ),
        (
            "b ~ MvNormal([0, 0], cov=[[1, 2], [2, 1]])\ny ~ Normal(b[1], 1)\ny = 1",
            sb.ModelError,
            "positive definite",
        ),
        (
            "b ~ MvNormal([0, 0, 0], cov=eye(2))\ny ~ Normal(b[1], 1)\ny = 1",
            sb.SymbayesError,
            "3.*2|2.*3",
        ),
        (
            "a ~ Normal(b, 1)\nb ~ Normal(a, 1)\ny ~ Normal(a, 1)\ny = 1",
            sb.ModelError,
            "cycle|circle",
        ),
    ],
)
def test_bad_models_with_several_unknowns(text, error, words):
    with pytest.raises(error, match=words):
        sb.parse(text).derive()


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("E(p | y = 7)", "impossible"),
        ("E(p | 2 y = 3)", "impossible"),
        ("E(y | p = 1.5)", "impossible"),
        ("E(a | b = 2, b = 3)", "contradict"),
        ("E(a | b = 2, b > 3)", "contradict"),
        ("E(b | b^2 = 4)", "probability zero"),
        ("E(a | a + b = 1)", "probability zero"),
        ("E(p | b = c)", "probability zero"),
        ("bayes_factor(p > x/5)", "no prior odds"),
        ("asymptotic(abs(p - 1/2))", "smooth"),
        ("E(b | b^2)", "whole variables"),
    ],
)
def test_a_condition_that_cannot_be_used_gets_no_answer(question, reason):
    model = "p ~ Beta(2, 3)\nx ~ Binomial(5, p)\ny ~ Binomial(4, p)\nx = 3\n"
    text = f"{model}a ~ Normal(0, 1)\nb ~ Normal(0, 1)\nfind {question}"
    (answer,) = solve(read_problem(text)).answers
    assert answer.method == "none"
    assert reason in answer.message


def test_a_parameter_may_be_set_outside_its_prior():
    problem = sb.parse("p ~ Beta(2, 3) on (0.6, 1)\nx ~ Binomial(3, p)")
    assert problem.find("P(x = 3 | p = 1/2)") == sp.Rational(1, 8)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("E(a c)", sp.nan),
        ("E(c/u)", sp.nan),
        ("E(1/u + 1/w)", sp.oo),
        ("E(1/u - w)", sp.oo),
        ("E(1/u - 1/w)", None),
    ],
)
def test_a_mean_exists_only_if_its_terms_allow_it(question, expected):
    model = "a ~ Cauchy(0, 1)\nc ~ Normal(0, 1)\nu ~ Exponential(rate=1)\nw ~ Exponential(rate=1)"
    (answer,) = solve(read_problem(f"{model}\nfind prior {question}")).answers
    assert answer.quantity.formula is expected


def test_rest_is_not_taken_for_less_than_it_is():
    model = "m ~ Normal(0, 1)\nt[j] ~ Normal(m, 1) for j in 1..3\n"
    (answer,) = solve(read_problem(f"{model}find m, t[1] | rest")).answers
    assert answer.method == "none"


def test_an_assumption_on_each_entry_gives_no_size():
    model = "mu ~ Normal(0, 1)\nx[i] ~ Normal(c[i] mu, 1) for i in 1..3\nobserve x\n"
    problem = read_problem(f"{model}assume c[i] > 0 for i in 1..3")
    assert problem.shapes[sp.Symbol("c")] == (3,)
