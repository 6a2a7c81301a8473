"""Totals, extremes and weighted squares over a plate. The values are from the textbook formulas."""

import pytest
from answers.asking import answer_to
from scipy import stats
from sympy import Symbol

from symbayes.algebra.indexed import Element
from symbayes.answers.selfcheck import verify
from symbayes.answers.solver import Solver
from symbayes.errors import DataError, ImproperError, SelfCheckError
from symbayes.notation import read_problem

RATIO = "y[i] ~ Normal(b x[i], var={}) for i in 1..n; x = [1, 2, 4]; y = [2, 3, 9]"
LINE = "b ~ Flat(); log(s) ~ Flat(); " + RATIO.format("s^2")
RATE = "l ~ Gamma(3, rate=3); y[j] ~ {} for j in 1..3"
COIN = "p ~ Beta(6, 9); y[j] ~ {} for j in 1..5"


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        ("b ~ Normal(0, 1); " + RATIO.format("x[i]"), "E(b)", 14 / 8),
        ("b ~ Flat(); v ~ kernel(1/v) on (0, oo); " + RATIO.format("v x[i]"), "E(1/v)", 8 / 3),
        (LINE, "quantile(b, 0.9)", stats.t.ppf(0.9, 2, 44 / 21, (19 / 441) ** 0.5)),
        (LINE, "E(1/s^2)", 21 / 19),
        (
            "m ~ Normal(1, 1); y[j] ~ Normal(m, 1) for j in 1..4",
            "prior P(mean(y) > 2)",
            stats.norm.sf(2, 1, 1.25**0.5),
        ),
        (COIN.format("Bernoulli(p)"), "prior P(sum(y) = 4)", stats.betabinom.pmf(4, 5, 6, 9)),
        (COIN.format("Binomial(j, p)"), "prior P(sum(y) = 4)", stats.betabinom.pmf(4, 15, 6, 9)),
        (RATE.format("Poisson(j l)"), "prior P(sum(y) = 2)", stats.nbinom.pmf(2, 3, 1 / 3)),
        (RATE.format("Exponential(rate=l)"), "prior P(min(y) > 1)", 1 / 8),
        (
            RATE.format("Exponential(rate=l)"),
            "prior P(sum(y) < 2)",
            stats.betaprime.cdf(2 / 3, 3, 3),
        ),
        (
            "y[j] ~ Geometric(0.3, counts=trials) for j in 1..4",
            "P(sum(y) = 9)",
            stats.nbinom.pmf(5, 4, 0.3),
        ),
        ("y[j] ~ Uniform(0, 2) for j in 1..4", "E(max(y))", 1.6),
    ],
)
def test_the_answer_is_exact(model, question, expected):
    answer = answer_to(model, question)
    assert answer.method == "exact" and float(answer.quantity.value) == pytest.approx(expected)


def test_a_formula_whose_index_has_left_its_sum_is_withheld():
    problem = read_problem("b ~ Normal(0, 1)\n" + RATIO.format(1).replace("; ", "\n") + "\nfind b")
    setting = Solver(problem).context.setting_of(problem.finds[0].question)
    b, stray = Symbol("b"), Element(Symbol("x"), Symbol("i"))
    with pytest.raises(SelfCheckError, match="outside its sum"):
        verify.same(b, b * stray, setting, problem, [b], [])


@pytest.mark.parametrize(
    ("law", "question"),
    [
        ("InverseGamma(a[j], 1)", "E(sum(t))"),
        ("Gamma(2, rate=a[j])", "E(sum(exp(t[j]) for j in 1..2))"),
    ],
)
def test_one_infinite_term_is_not_hidden_by_a_general_formula(law, question):
    answer = answer_to(f"t[j] ~ {law} for j in 1..2; a = [0.5, 3]", question)
    assert answer.method == "none" or answer.quantity.value == float("inf")


@pytest.mark.parametrize(
    ("prior", "likelihood", "error"),
    [
        ("kernel(1/t[j]) on (0, oo)", "Poisson(t[j] c[j])", ImproperError),
        ("Uniform(0, c[j])", "Uniform(-1, t[j])", DataError),
        ("Gamma(2, rate=1)", "Poisson(t[j] (4 - c[j]))", DataError),
    ],
)
def test_a_fault_in_one_component_is_found(prior, likelihood, error):
    model = f"t[j] ~ {prior} for j in 1..2; x[j] ~ {likelihood} for j in 1..2"
    with pytest.raises(error):
        answer_to(f"{model}; x = [0, 5]; c = [3, 4]", "E(t[1])")
