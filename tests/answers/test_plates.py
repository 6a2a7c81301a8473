"""Totals, extremes and weighted squares over a plate. The values are from the textbook formulas."""

import numpy as np
import pytest
from answers.asking import answer_to
from scipy import stats
from sympy import Symbol

from symbayes.algebra.indexed import Element
from symbayes.answers.selfcheck import verify
from symbayes.answers.solver import Solver
from symbayes.errors import AmbiguityError, DataError, ImproperError, SelfCheckError
from symbayes.notation import read_problem

RATIO = "y[i] ~ Normal(b x[i], var={}) for i in 1..n; x = [1, 2, 4]; y = [2, 3, 9]"
LINE = "b ~ Flat(); log(s) ~ Flat(); " + RATIO.format("s^2")
SYMMETRIC = "t ~ Pareto(shape=2, scale=1); x[i] ~ Uniform(-t, t) for i in 1..3"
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
        ("b ~ N(0, 1); y[i] ~ N(b x[i], 1) for i in 1..n; x = [2, 2]; sum(y) = 4", "E(b)", 8 / 9),
        (f"{SYMMETRIC}; max(abs(x)) = 8", "E(t)", 10),
        ("y[j] ~ Uniform(0, 2) for j in 1..4", "E(max(y))", 1.6),
    ],
)
def test_the_answer_is_exact(model, question, expected):
    answer = answer_to(model, question)
    assert answer.method == "exact" and float(answer.quantity.value) == pytest.approx(expected)


def test_a_ridge_posterior_tends_to_least_squares():
    design, response = [[1, 1], [1, 2], [1, 4]], [2, 3, 9]
    model = "b ~ MvNormal([0, 0], cov=t eye(2)); y ~ MvNormal(X @ b, cov=eye(3))"
    limit = answer_to(f"{model}; X = {design}; y = {response}", "limit(b, t -> oo)")
    centre = [*map(float, limit.parameters["mean"].value)]
    assert centre == pytest.approx(np.linalg.lstsq(design, response)[0])


def test_an_intercept_in_a_vector_formula_must_say_what_it_is():
    model = "a ~ N(0, 1); b ~ N(0, 1); y ~ N({} + b x, 1); x = [1, 2, 4]; y = [2, 3, 9]"
    with pytest.raises(AmbiguityError, match="ones"):
        answer_to(model.format("a"), "E(b)")
    joint = answer_to(model.format("a ones(3)"), "a, b")
    assert joint.distribution.name == "MvNormal"
    centre = [*map(float, joint.parameters["mean"].value)]
    assert centre == pytest.approx(np.linalg.solve([[4, 7], [7, 22]], [14, 44]))


def test_a_change_point_may_be_written_as_two_ranges():
    model = (
        "k ~ DiscreteUniform(1, 2); y[i] ~ Poisson(2) for i in 1..k; "
        "y[j] ~ Poisson(5) for j in k+1..3; y = [1, 4, 6]"
    )
    early, late = stats.poisson.pmf(4, [5, 2])
    assert float(answer_to(model, "P(k = 2)").quantity.value) == pytest.approx(
        late / (early + late)
    )


@pytest.mark.parametrize(
    ("law", "figures", "cause"),
    [
        ("Normal(t x[i], 1)", "x = [1, 3]; sum(y) = 4", "don't determine"),
        ("Normal(t, sd=i)", "n = 2; mean(y) = 2", "don't determine"),
        ("Laplace(0, t)", "n = 4; mean(y) = 10", "don't determine"),
        ("Uniform(0, 100 t)", "n = 30; mean(y) = 4", "don't determine max"),
        ("Binomial(x[i], t)", "x = [2, 3]; sum(y) = 6", "No data could"),
        (
            "Normal(t x[i], 1)",
            "x = [1, 3]; sum(y[i]^2 for i in 1..n) = 10; sum(x[i] y[i] for i in 1..n) = 11",
            "No data could",
        ),
    ],
)
def test_summaries_are_held_to_what_differs_by_row(law, figures, cause):
    with pytest.raises(DataError, match=cause):
        answer_to(f"t ~ Beta(2, 3); y[i] ~ {law} for i in 1..n; {figures}", "E(t)")


@pytest.mark.parametrize("question", ["E(a - b)", "P(a < 100)"])
def test_a_missing_mean_neither_cancels_nor_hides_in_a_tail(question):
    groups = "x[i] ~ N(a, 1) for i in 1..30; y[i] ~ N(b, 1) for i in 1..30"
    with pytest.raises(DataError, match="don't determine"):
        answer_to(f"a ~ Flat(); b ~ Flat(); {groups}; sample_sd(x) = 1; sample_sd(y) = 1", question)


def test_a_formula_whose_index_has_left_its_sum_is_withheld():
    problem = read_problem("b ~ Normal(0, 1)\n" + RATIO.format(1).replace("; ", "\n") + "\nfind b")
    conditioned = Solver(problem).context.conditioned_by(problem.finds[0].question)
    b, stray = Symbol("b"), Element(Symbol("x"), Symbol("i"))
    with pytest.raises(SelfCheckError, match="outside its sum"):
        verify.same(b, b * stray, conditioned, problem, [b], [])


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
