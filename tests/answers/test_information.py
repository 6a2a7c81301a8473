"""Likelihoods, information, natural forms, entropies and divergences, against books and SciPy."""

import math

import numpy as np
import pytest
import sympy as sp
from answers.asking import answer_to
from scipy import integrate, stats
from sympy import Symbol

import symbayes as sb
from symbayes.answers.questions import entropy, likelihoods
from symbayes.errors import UnsupportedError

NORMAL = "m ~ Normal(0, 1); s^2 ~ InverseGamma(2, scale=2); x[i] ~ Normal(m, s^2) for i in 1..4"
NORMAL += "; x = [1, 0, 2, 5]"
GROUPS = (
    "m ~ Normal(0, 1); t[j] ~ Normal(m, 2^2) for j in 1..3; y[j] ~ Normal(t[j], 1) for j in 1..3"
)
GROUPS += "; y = [1, 0, 2]"
COIN = "p ~ Beta(2, 3); x ~ Binomial(10, p); x = 7"
THREE = "p ~ Discrete({0.2: 0.5, 0.5: 0.3, 0.8: 0.2}); x ~ Binomial(5, p); x = 4"
TWO_NORMALS = "a ~ N(0, 1); c ~ N(0, 1); y ~ N(a + c, 1); y = 3"
THREE_AFTER = np.array([0.5, 0.3, 0.2]) * stats.binom.pmf(4, 5, [0.2, 0.5, 0.8])


def value_of(model, question):
    answer = answer_to(model, question)
    assert answer.checked, answer.message
    return np.array(answer.quantity.value, float)


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (NORMAL, "fisher(m, s | m = 1, s = 2)", [[1, 0], [0, 2]]),
        (NORMAL, "fisher(log(s))", 8),
        (COIN, "fisher(logit(p) | p = 0.2)", 1.6),
        (GROUPS, "fisher(m)", 3 / 5),
        ("x[i] ~ Cauchy(m, 1) for i in 1..6; observe x", "fisher(m)", 3),
        ("m ~ Flat(); x ~ Laplace(m, scale=2); observe x", "fisher(m)", 1 / 4),
        ("r ~ Flat(); x ~ Poisson(r); y ~ Poisson(3 r); observe x, y", "fisher(r | y, r = 2)", 1.5),
        (
            "r ~ Uniform(-1, 1); x ~ Normal(0, 1); y ~ Normal(r x, var=1 - r^2); observe x, y",
            "fisher(r | r = 1/2)",
            1.25 / 0.75**2,
        ),
        (
            "X = [[1, 2], [1, -1]]; b ~ MvNormal(zeros(2), cov=eye(2)); "
            "y[i] ~ Poisson(exp(X[i]' b)) for i in 1..2; observe y",
            "fisher(b | b = [0, 0])",
            [[2, 1], [1, 5]],
        ),
        (THREE, "likelihood(p | p = 0.3)", stats.binom.pmf(4, 5, 0.3)),
        (GROUPS, "likelihood(m | m = 2)", stats.norm.pdf([1, 0, 2], 2, 5**0.5).prod()),
        (COIN, "prior E(likelihood(p))", stats.betabinom.pmf(7, 10, 2, 3)),
        (
            COIN,
            "prior entropy(p) - entropy(p)",
            stats.beta(2, 3).entropy() - stats.beta(9, 6).entropy(),
        ),
        (THREE, "entropy(p)", stats.entropy(THREE_AFTER)),
        (THREE, "kl(p)", stats.entropy(THREE_AFTER, [0.5, 0.3, 0.2])),
        (
            "p ~ Dirichlet([1, 2, 3]); y ~ Multinomial(10, p); y = [2, 3, 5]",
            "entropy(p)",
            stats.dirichlet([3, 5, 8]).entropy(),
        ),
        (
            "W ~ Wishart(4, [[2, 0.5], [0.5, 1]])",
            "prior entropy(W)",
            stats.wishart(4, [[2, 0.5], [0.5, 1]]).entropy(),
        ),
        (
            "S ~ InverseWishart(6, [[3]])",
            "prior E(log(det(S)))",
            stats.invgamma(3, scale=1.5).expect(np.log),
        ),
    ],
)
def test_values(model, question, expected):
    assert value_of(model, question) == pytest.approx(np.array(expected), rel=1e-7)


def test_a_divergence_with_no_named_law_is_the_integral():
    def kernel(m):
        return stats.norm.pdf(m) * stats.cauchy.pdf(2, m)

    mass = integrate.quad(kernel, -12, 12)[0]
    expected = integrate.quad(
        lambda m: kernel(m) / mass * math.log(stats.cauchy.pdf(2, m) / mass), -12, 12
    )[0]
    assert value_of("m ~ Normal(0, 1); x ~ Cauchy(m, 1); x = 2", "kl(m)") == pytest.approx(expected)


def test_a_likelihood_is_zero_where_the_data_are_impossible():
    problem = sb.parse("t ~ Pareto(shape=2, scale=1)\nx[i] ~ Uniform(0, t) for i in 1..2", x=[1, 3])
    likelihood = problem.posterior("t").likelihood
    (t,) = likelihood.free_symbols
    assert [likelihood.subs(t, at) for at in (2, 4)] == [0, sp.Rational(1, 16)]


def test_the_natural_form_of_a_normal():
    m, s = sp.symbols("m s")
    problem = sb.parse("m ~ Flat()\ns ~ Flat()\nx ~ Normal(m, sd=s)\nobserve x")
    natural, statistics, normaliser = problem.find("exponential_family(m, s)")
    found = sp.Matrix([*natural, *statistics, normaliser])
    found = found.subs({name: {"m": m, "s": s, "x": 3}[name.name] for name in found.free_symbols})
    book = sp.Matrix([m / s**2, -1 / (2 * s**2), 3, 9, m**2 / (2 * s**2) + sp.log(s)])
    assert sp.simplify(found - book).is_zero_matrix


def test_a_logistic_regression_has_two_sufficient_statistics():
    model = "a, b ~ Flat(); y[i] ~ Bernoulli(expit(a + b z[i])) for i in 1..3; z = [1, 2, 5]"
    assert [*value_of(model + "; y = [1, 0, 1]", "sufficient(a, b)")] == [2, 6]


@pytest.mark.parametrize(
    ("model", "question", "reason"),
    [
        ("t ~ Flat(); x ~ Uniform(0, t); x = 1", "fisher(t)", "support of x depends"),
        ("t ~ Flat(); x ~ Uniform(0, t); x = 1", "exponential_family(t)", "no exponential family"),
        ("m ~ Flat(); x ~ Cauchy(m, 1); x = 1", "exponential_family(m)", "no exponential family"),
        ("r ~ Gamma(2, rate=1); x ~ Exponential(rate=r); observe x > 1", "fisher(r)", "censored"),
        ("m ~ Flat(); x ~ Normal(m, 1); x = 1", "kl(m)", "improper"),
        (
            "m ~ 0.5 Discrete({0: 1}) + 0.5 Normal(0, 1); x ~ Normal(m, 1); x = 1",
            "entropy(m)",
            "masses",
        ),
    ],
)
def test_no_answer_with_the_reason(model, question, reason):
    answer = answer_to(model, question)
    assert answer.method == "none" and reason in answer.message


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        ("fisher(m, s) = [[n/s^2, 0], [0, 2n/s^2]]", "right"),
        ("fisher(s) = n/s^2", "wrong"),
        ("prior m, s propto 1/s^2", "right"),
        ("prior m, s propto 1/s", "wrong"),
        ("sufficient(m, s) = [sum(x^2), sum(x)]", "right"),
    ],
)
def test_claims_under_the_joint_jeffreys_prior(claim, outcome):
    problem = sb.parse("m, s ~ Jeffreys()\nx[i] ~ Normal(m, s^2) for i in 1..n\nobserve x")
    assert problem.check_claim(claim).outcome == outcome


def test_parameters_that_the_data_cannot_tell_apart_have_no_jeffreys_prior():
    with pytest.raises(UnsupportedError, match="singular"):
        answer_to("a, b ~ Jeffreys(); x ~ Normal(a + b, 1); x = 1", "a")


def test_the_words_stay_free_as_names():
    model = "kl ~ Gamma(2, rate=1); entropy = 2; fisher ~ Poisson(kl (entropy + 1)); fisher = 3"
    assert value_of(model, "E(kl (1 + entropy))") == pytest.approx(3 * 5 / 4)


@pytest.mark.parametrize(
    ("owner", "name", "spoilt", "question"),
    [
        (likelihoods, "summed", lambda rows: [[2 * rows[0][0]]], "fisher(p | p = 0.3)"),
        (likelihoods, "gathered", lambda value: 2 * value, "likelihood(p)"),
        (entropy, "log_as_sum", lambda value: value + 1, "entropy(p)"),
        (entropy, "with_logs_gathered", lambda value: 2 * value, "kl(p)"),
    ],
)
def test_a_planted_fault_is_caught(monkeypatch, owner, name, spoilt, question):
    right = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: spoilt(right(*arguments)))
    assert answer_to(COIN, question).withheld


def test_a_summary_with_an_unknown_left_in_it_is_withheld(monkeypatch):
    monkeypatch.setattr(entropy, "with_logs_gathered", lambda value, _: value + Symbol("p"))
    assert answer_to(COIN, "entropy(p)").withheld


@pytest.mark.parametrize(("target", "variance"), [("a + c", 2 / 3), ("1 - 2 a", 8 / 3)])
def test_the_entropy_of_a_linear_function_of_normals(target, variance):
    found = answer_to(TWO_NORMALS, f"entropy({target})").quantity.value
    assert found == pytest.approx(stats.norm(0, variance**0.5).entropy())
