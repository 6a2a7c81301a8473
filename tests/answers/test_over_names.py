"""argmin, argmax, solve, smallest, derivatives, integrals and limits, against SciPy and books."""

import json

import numpy as np
import pytest
import sympy as sp
from click.testing import CliRunner
from scipy import optimize, special, stats

import symbayes as sb
from symbayes.answers.questions.over_names import equations, losses, optima
from symbayes.answers.solver import solve
from symbayes.cli import main
from symbayes.errors import ModelError, NotationError
from symbayes.notation import read_problem
from symbayes.render.writing import document_of, written

RATE = "r ~ Gamma(a, rate=b)\nx[i] ~ Poisson(r) for i in 1..n\na = 3\nb = 2\nx = [2, 0, 3, 1]\n"
SHARE = "p ~ Beta(a, b)\nx ~ Binomial(10, p)\nx = 3\nb = 2\n"
MEAN = "mu ~ Normal(m, t^2)\nx[i] ~ Normal(mu, s^2) for i in 1..n\nobserve x\n"
HEAVY = "t ~ Cauchy(0, 1)\nx ~ Normal(t, 1)\nx = 3\n"
EFFECTS = (
    "theta[j] ~ Normal(0, var=v) for j in 1..J\ny[j] ~ Normal(theta[j], 1) for j in 1..J\n"
    "y = [2.4, -1.1, 0.6, 3.0, -1.8]\n"
)
RIDGE = (
    "X = [[1, -1], [1, 0], [1, 1], [1, 2], [1, 4]]\nw ~ MvNormal(zeros(2), cov=eye(2)/alpha)\n"
    "y ~ MvNormal(X @ w, cov=eye(5)/tau)\ny = [0.2, 1.4, 1.7, 3.3, 4.6]\n"
)
LINE = "a ~ Flat()\nb ~ Flat()\ny[i] ~ Normal(a + b x[i], 1) for i in 1..n\nobserve y\n"
SLOPE = "sum((x - mean(x)) y)/sum((x - mean(x))^2)"
POSTERIOR = stats.gamma(9, scale=1 / 6)
GRID = np.linspace(-8, 14, 44001)
HEAVY_WEIGHTS = stats.norm.pdf(3 - GRID) / (1 + GRID**2)


def answer_to(model, question):
    return solve(read_problem(f"{model}find {question}")).answers[0]


def ridge_precisions():
    design, y = np.c_[np.ones(5), [-1, 0, 1, 2, 4]], [0.2, 1.4, 1.7, 3.3, 4.6]

    def cost(logs):
        spread = design @ design.T / np.exp(logs[0]) + np.eye(5) / np.exp(logs[1])
        return -stats.multivariate_normal(cov=spread).logpdf(y)

    return np.exp(optimize.minimize(cost, [0, 0], method="Nelder-Mead", tol=1e-12).x)


@pytest.mark.parametrize(
    ("model", "question", "method", "expected"),
    [
        (RATE, "argmin(E((r - d)^2/r) for d)", "exact", 8 / 6),
        (RATE, "argmin(E(d/r - log(d/r) - 1) for d)", "exact", 8 / 6),
        (RATE, "argmin(E(exp(2 (d - r)) - 2 (d - r)) for d)", "exact", 4.5 * np.log(8 / 6)),
        (
            RATE,
            "argmin(E(cases(3 (r - d) if r > d, d - r otherwise)) for d)",
            "exact",
            POSTERIOR.ppf(0.75),
        ),
        (RATE, "argmin(E(abs(r - d)/r) for d)", "numeric", stats.gamma(8, scale=1 / 6).median()),
        (RATE, "argmin(P(abs(r - d) > 1/2) for d)", "numeric", 0.5 / np.tanh(6 / 16)),
        (RATE, "argmin(E((r - d)^2) for d in {1, 1.4, 2})", "exact", 1.4),
        (RATE, "argmin(E((r - d)^2) for d in [2, 3])", "exact", 2),
        (RATE, "argmax(likelihood(r) for r)", "exact", 1.5),
        (
            HEAVY,
            "argmin(E(exp(t - d) + d) for d)",
            "numeric",
            np.log(np.average(np.exp(GRID), weights=HEAVY_WEIGHTS)),
        ),
        ("N ~ Poisson(6.5)\n", "argmin(E(1{N != d}) for d)", "exact", 6),
        (
            "p ~ Beta(2, 3)\nx ~ Binomial(n, p)\n",
            "argmin(prior E(Var(p | x)) + n/2000 for n)",
            "exact",
            15,
        ),
        (EFFECTS, "E(theta[1] | v = argmax(evidence() for v))", "exact", 2.4 * 2.914 / 3.914),
        (RIDGE, "argmax(evidence() for alpha, tau)", "numeric", ridge_precisions),
        (RIDGE, "E(alpha w' @ w | [alpha, tau] = argmax(evidence() for alpha, tau))", "numeric", 2),
        (
            "mu, tau ~ NormalGamma(0, 1, 3, rate=2)\nx ~ Normal(mu, precision=tau)\nx = 2\n",
            "mode(mu, tau)",
            "exact",
            [1, 1],
        ),
        ("p ~ Beta(a, b)\n", "solve(E(p) = 0.2 and Var(p) = 0.01 for a, b)", "exact", [3, 12]),
        ("r ~ Gamma(a, rate=b)\n", "solve(E(1/r) = 3 and E(r) = 1/2 for a, b)", "exact", [3, 6]),
        (
            "p ~ Beta(a, b)\n",
            "solve(P(p < 0.2) = {:.12f} and P(p < 0.6) = {:.12f} for a, b)".format(
                *special.betainc(3, 5, [0.2, 0.6])
            ),
            "numeric",
            [3, 5],
        ),
        (
            "d ~ Bernoulli(q)\nt ~ Bernoulli(cases(0.95 if d = 1, 0.02 otherwise))\nt = 1\n",
            "solve(P(d = 1) = 1/2 for q)",
            "exact",
            2 / 97,
        ),
        (
            "mu ~ Normal(0, 1)\nx[i] ~ Normal(mu, 2^2) for i in 1..n\nmean(x) = 1\n",
            "solve(E(mu) = 0.8 for n)",
            "exact",
            16,
        ),
        (MEAN + "t = 2\ns = 5\n", "smallest(SD(mu) <= 0.45 for n)", "exact", 118),
        (
            "p ~ Uniform(0, 1)\nx ~ Binomial(n, p)\n",
            "smallest(P(p > 0.9 | x = n) >= 0.95 for n)",
            "exact",
            28,
        ),
        ("r ~ Gamma(a, rate=b)\n", "solve(mode(r) = 2 and E(r) = 3 for a, b)", "exact", [3, 1]),
        (RATE, "1 + prior argmin(E((r - d)^2) for d)", "exact", 2.5),
        (SHARE, "integral(abs(a) for a in -1..1)", "exact", 1),
        # A bar's value holds for a constant that would otherwise leave the mean.
        ("p ~ Beta(4, 5)\nc = 3\n", "argmin(E((c p - d)^2 | c = 1) for d)", "exact", 4 / 9),
        (
            "p ~ Beta(2, 2)\nx ~ Binomial(5, p)\nx = 2\n",
            "argmin(E((x p - d)^2 | x = 4) for d)",
            "exact",
            4 * 6 / 9,
        ),
        (SHARE + "a = 3\n", "derivative(E(p) for a)", "exact", 9 / 225),
        (
            "a = 3.5\n",
            "integral(u^(-a - 1) exp(-2/u) for u in 0..oo)",
            "exact",
            special.gamma(3.5) / 2**3.5,
        ),
        ("", "integral(u v for u in 0..1, v in 0..u)", "exact", 1 / 8),
        ("", "limit((1 + 2/k)^k, k -> oo)", "exact", np.exp(2)),
    ],
)
def test_the_answer_is_right_and_checked(model, question, method, expected):
    answer = answer_to(model, question)
    expected = expected() if callable(expected) else expected
    assert (answer.method, answer.message, answer.checked) == (method, None, True)
    assert np.array(answer.quantity.value, float) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "question", "reason"),
    [
        (SHARE, "solve(E(p) = 0.1 for a)", "a = -2, which is out of range"),
        (SHARE, "solve(Var(p) = 0.015 for a)", "several solutions"),
        (SHARE, "solve(E(p) = 0.4 for a, b)", "don't settle"),
        (MEAN + "t = 2\ns = 5\n", "solve(SD(mu) = 0.45 for n)", "not whole"),
        (SHARE, "smallest(E(p) > 2 for a in 1..50)", "no allowed a"),
        (SHARE, "argmax(E(p) for a)", "a → oo"),
        (
            EFFECTS.replace("2.4", "0.4").replace("3.0", "0.3").replace("1.8", "0.8"),
            "argmax(evidence() for v)",
            "v → 0",
        ),
        ("", "argmin(u^3 - 3 u for u)", "no least value"),
        ("", "argmin(u^4 - 2 u^2 for u)", "both at"),
        ("t ~ StudentT(2, 0, 1)\n", "argmin(E((t - d)^2) for d)", "no finite mean"),
        ("k ~ Binomial(3, 1/2)\n", "argmin(E(abs(k - d)) for d)", "whole stretch"),
        ("", "limit(1/u, u -> 0)", "two sides"),
        (SHARE, "integral(E(p) for a in -1..1)", "needs a > 0"),
        (SHARE + "a = 1\n", "derivative(abs(a - 1) for a)", "doesn't hold"),
        (SHARE + "a = 2\n", "derivative(BetaCdf(3, 2, a) for a)", "doesn't hold"),
    ],
)
def test_no_answer_is_given_where_none_or_several_would_do(model, question, reason):
    answer = answer_to(model, question)
    assert answer.method == "none" and reason in answer.message


@pytest.mark.parametrize(
    ("question", "error", "remedy"),
    [
        ("argmin(E(p))", NotationError, "needs `for`"),
        ("derivative(E(p) for aa)", NotationError, "spelling"),
        ("solve(E(p) > 0.5 for a)", NotationError, "use smallest"),
        ("argmin(E((p - d)^2) for d in (1, 0))", NotationError, "empty"),
        ("argmax(E(p) for c)", ModelError, "defined by a formula"),
    ],
)
def test_a_malformed_question_says_what_to_write(question, error, remedy):
    with pytest.raises(error, match=remedy):
        read_problem(f"{SHARE}c = 2 a\nfind {question}")


@pytest.mark.parametrize(
    ("model", "claim", "outcome"),
    [
        (
            MEAN,
            "argmin(prior E((mu - m - c (mean(x) - m))^2) for c) = n t^2/(n t^2 + s^2)",
            "right",
        ),
        (MEAN, "argmin(E(abs(mu - d)) for d) = mean(x)", "wrong"),
        (LINE, f"argmax(likelihood(a, b) for a, b)[2] = {SLOPE}", "right"),
        (MEAN, "limit(n Var(mu), n -> oo) = s^2", "right"),
        (SHARE, "derivative(derivative(E(p) for a) for a) = -18/(a + 12)^3", "right"),
        ("A: matrix(k, k)\nw: vector(k)\n", "derivative(w' @ A @ w for w) = (A + A') @ w", "right"),
        ("A: matrix(k, k)\nw: vector(k)\n", "derivative(w' @ A @ w for w) = 2 A @ w", "wrong"),
        ("", "argmin((u - 1)^2 + (v - u - 1)^2 for u, v) = [1, 2]", "right"),
    ],
)
def test_they_can_be_claimed(model, claim, outcome):
    (verdict,) = sb.parse(f"{model}claim {claim}").check().verdicts
    assert verdict.outcome == outcome


def test_a_bayes_rule_is_a_function_of_the_data_inside_another_question():
    model = "p ~ Beta(2, 2)\nx ~ Binomial(5, p)\n"
    risk = answer_to(model, "prior E((p - argmin(E((p - d)^2 | x) for d))^2)")
    assert risk.quantity.exact == sp.Rational(2 * 2, 4 * 5 * 9)


def test_a_vector_of_shares_keeps_to_its_simplex():
    model = "p ~ Dirichlet([1, 1, 1])\ny ~ Multinomial(10, p)\ny = [2, 3, 5]\n"
    found = answer_to(model, "argmax(likelihood(p) for p)").quantity.value
    assert np.array(found, float) == pytest.approx([0.2, 0.3, 0.5])


def test_an_integral_runs_past_where_the_data_are_possible():
    model = "t ~ Gamma(2, rate=1)\nx[i] ~ Uniform(0, t) for i in 1..n\nx = [1, 2, 1.5]\n"
    found = answer_to(model, "integral(likelihood(t) for t in 0..oo)")
    assert found.quantity.exact == sp.Rational(1, 8)


def test_an_equation_to_be_solved_is_no_wrong_claim(tmp_path):
    model = tmp_path / "exercise.bayes"
    model.write_text(RATE + "find solve(E(r) = 2 for a)\nfind argmin(E(abs(r - d)) for d)\n")
    answer = tmp_path / "answer.tex"
    answer.write_text(
        r"We need $E(r \mid x) = 2$ and $P(r \le d \mid x) = 1/2$. Also $Var(r \mid x) = 5$."
    )
    done = CliRunner().invoke(
        main, ["check", "--model", str(model), str(answer), "--format", "json"]
    )
    assert [claim["verdict"] for claim in json.loads(done.output)["claims"]] == ["wrong"]


def test_each_row_has_its_own_optimum():
    problem = sb.parse("p ~ Beta(1, 1)\nx ~ Binomial(5, p)\nvary x = [0, 2, 5]")
    assert problem.find("argmax(likelihood(p) for p)") == [0, sp.Rational(2, 5), 1]


def test_the_words_stay_names_in_a_file_that_uses_them_so():
    found = sb.parse("p ~ Beta(solve, smallest)").find("E(p) solve (1 + 1)")
    named = {symbol.name: symbol for symbol in found.free_symbols}
    assert found.subs({named["solve"]: 1, named["smallest"]: 3}) == sp.Rational(1, 2)


@pytest.mark.parametrize(
    ("module", "routine", "spoil", "question"),
    [
        (losses, "with_plain_logs", lambda value: value * 1.1, "argmin(E((r - d)^2/r) for d)"),
        (
            optima,
            "best_values",
            lambda values: {k: 2 * v for k, v in values.items()},
            "argmax(evidence() for b)",
        ),
        (equations, "_as_answer", lambda value: value + 1, "solve(E(r) = 2 for a)"),
    ],
)
def test_a_planted_fault_is_withheld(monkeypatch, module, routine, spoil, question):
    sound = getattr(module, routine)
    monkeypatch.setattr(module, routine, lambda *arguments: spoil(sound(*arguments)))
    assert answer_to(RATE, question).withheld


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        (
            RATE + "find argmin(E((r - d)^2/r) for d)",
            ["ρ′(d) =", "d̂ = 1/E(1/r | x)", "convex", "global minimum"],
        ),
        (RATE + "find argmin(E(abs(r - d)) for d)", ["P(r ≤ d | x) = 1/2", "median(r | x)"]),
        (
            RIDGE + "tau = 4\nfind argmax(evidence() for alpha)",
            ["fixed-point equation α = 2/E(wᵀ w | y)"],
        ),
        (
            SHARE + "find solve(E(p) = 2 E(1 - p) for a)",
            ["as one fraction", "the solution for a is"],
        ),
    ],
)
def test_the_solution_shows_the_working(source, lines):
    text = " ".join(written(document_of(solve(read_problem(source))), "text", width=200).split())
    assert [line for line in lines if line not in text] == []


def test_a_sum_of_expected_losses_keeps_its_terms():
    model = (
        "t[j] ~ Gamma(2, rate=1) for j in 1..3\nx[j] ~ Poisson(t[j]) for j in 1..3\nx = [0, 2, 5]"
    )
    found = sb.parse(model).find("argmin(sum(E((t[j] - d)^2) for j in 1..3) for d)")
    assert found == sp.Rational(2 + 4 + 7, 2 * 3)
