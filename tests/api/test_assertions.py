"""Claims and `assert_posterior`, from Python."""

from pathlib import Path

import pytest
import sympy as sp
from scipy import stats

import symbayes as sb

CASES = Path(__file__).parent.parent / "cases"
COINS = "p ~ Beta(a, b)\nx[i] ~ Bernoulli(p) for i in 1..n\nobserve x"
CALLS = "r ~ Gamma(a, rate=b)\nx[i] ~ Poisson(r) for i in 1..n\nobserve x\ny ~ Poisson(r)\n"
p, n, i = sp.symbols("p n i")


@pytest.fixture(autouse=True)
def two_trials(monkeypatch):
    monkeypatch.setattr("symbayes.api.assertions.TRIALS", 2)


def test_a_file():
    problem = sb.load(CASES / "notes/placenta-previa.bayes")
    assert "Beta(438, 544)" in problem.derive().text()
    assert problem.find("E(p)") == problem.find("p").mean == sp.Rational(219, 491)
    assert [verdict.outcome for verdict in problem.check()] == ["right", "wrong"]


def test_one_claim():
    problem = sb.parse(COINS)
    a, b, total = sp.Symbol("a"), sp.Symbol("b"), sp.Sum(sp.IndexedBase("x")[i], (i, 1, n))
    assert problem.check_claim("p | x ~ Beta(a + sum(x), b + n - sum(x))")
    assert problem.check_claim("p", sb.Beta(a + total, b + n - total))
    assert problem.check_claim("E(p)", (a + total) / (a + b + n))
    assert problem.find("p").check(p ** (a + total) * (1 - p) ** (b + n - total)).outcome == "wrong"


def test_the_assertion_tries_a_function_on_six_sets_of_values(monkeypatch):
    monkeypatch.undo()
    tried = set()

    def update(a, b, x):
        tried.add((a, b, *x))
        return a + x.sum(), b + len(x) - x.sum()

    sb.assert_posterior(COINS, update)
    assert len(tried) == 6


def test_the_assertion_holds_a_function_to_nine_digits_in_any_parameterisation():
    model = "r ~ Gamma(a, rate=b)\nx ~ Poisson(r)\nobserve x"
    sb.assert_posterior(model, lambda a, b, x: sb.Gamma(a + x, scale=1 / (b + 1)))
    with pytest.raises(AssertionError, match=r"wrong.*The function was given a="):
        sb.assert_posterior(model, lambda a, b, x: (a + x, (b + 1) * (1 + 1e-7)))


@pytest.mark.parametrize("finds", ["", "find r\nfind y", "find prior y"])
def test_the_assertion_leaves_out_a_future_observation(finds):
    sb.assert_posterior(CALLS + finds, lambda a, b, x: (a + x.sum(), b + len(x)))


def test_the_assertion_takes_scipy_distributions():
    def predictive(a, b, x):
        return stats.nbinom(a + x.sum(), (b + len(x)) / (b + len(x) + 1))

    sb.assert_posterior(CALLS, lambda a, b, x: stats.gamma(a + x.sum(), scale=1 / (b + len(x))))
    sb.assert_posterior(CALLS + "find y", predictive)
    for wrong in (lambda a, b, x: stats.gamma(a + x.sum(), scale=b + len(x)), predictive):
        with pytest.raises(AssertionError, match="wrong"):
            sb.assert_posterior(CALLS, wrong)
    dice = "p ~ Dirichlet([1, 1, 1])\nx ~ Multinomial(6, p)\nx = [1, 2, 3]"
    sb.assert_posterior(dice, stats.dirichlet([2, 3, 4]))
    with pytest.raises(AssertionError, match="wrong"):
        sb.assert_posterior(dice, stats.dirichlet([2, 3, 4.001]))


def test_the_assertion_says_what_a_function_should_return():
    with pytest.raises(sb.SymbayesError, match=r"\(shape, rate\)"):
        sb.assert_posterior(CALLS, lambda a, x: a + x.sum())
