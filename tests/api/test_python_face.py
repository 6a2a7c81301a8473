"""The Python names, used as the notation's specification shows them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy as sp
from scipy import special, stats

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")

p, a, b, n, x, t = sp.symbols("p alpha beta n x t")
mu, m, tau, k, lam, i = sp.symbols("mu m tau kappa lambda i")
y = sp.IndexedBase("y")
SAMPLE = sp.Product(sp.sqrt(tau) * sp.exp(-tau * (y[i] - mu) ** 2 / 2), (i, 1, n))
CALLS = "r ~ Gamma(a, rate=b)\nx[i] ~ Poisson(r) for i in 1..n\nobserve x\ny ~ Poisson(r)\n"


def test_beta_binomial():
    post = sb.posterior(
        p, prior=sb.Beta(a, b), likelihood=sp.binomial(n, x) * p**x * (1 - p) ** (n - x)
    )
    assert repr(post.distribution) == "Beta(alpha=alpha + x, beta=beta + n - x)"
    assert post.distribution.alpha == a + x
    assert post.mean == (a + x) / (a + b + n)
    values = {a: 2, b: 3, n: 10, x: 4}
    assert float(post.variance.subs(values)) == pytest.approx(stats.beta.var(6, 9))
    assert float(post.pdf(p).subs({**values, p: 0.3})) == pytest.approx(stats.beta.pdf(0.3, 6, 9))
    assert float(post.evidence.subs(values)) == pytest.approx(stats.betabinom.pmf(4, 10, 2, 3))
    assert [step.rule for step in post.steps] == ["bayes", "write_out", "drop_constants", "collect"]
    assert r"\propto" in post.latex()
    assert "$$" in post._repr_markdown_() or "```math" in post._repr_markdown_()
    found = post.lambdify("logpdf")(0.45, alpha=1, beta=1, n=980, x=437)
    assert found == pytest.approx(stats.beta.logpdf(0.45, 438, 544))
    assert post.subs({a: 1, b: 1, n: 980, x: 437}).to_scipy().mean() == pytest.approx(438 / 982)


def test_recognize():
    assert sb.recognize(t**4 * sp.exp(-3 * t), t, support=(0, sp.oo)) == sb.Gamma(shape=5, rate=3)
    assert sb.recognize(t**4 * sp.exp(-(t**3) - t), t, support=(0, sp.oo)) is None
    with pytest.raises(sb.ImproperError):
        sb.recognize(1 / t, t, support=(0, sp.oo))


def test_both_densities_written_out():
    prior = sp.exp(-k * (mu - m) ** 2 / 2)
    post = sb.posterior(mu, prior=prior, likelihood=SAMPLE, support=(-sp.oo, sp.oo))
    assert post.conditions == (k + n * tau > 0,)
    assert post.lambdify("mean")(y=[1.2, 0.7], tau=2, kappa=1, m=0) == pytest.approx(3.8 / 5)
    with pytest.raises(sb.ModelError, match="support"):
        sb.posterior(mu, prior=prior, likelihood=SAMPLE)


def test_named_likelihoods_and_a_posterior_as_a_prior():
    rate = sb.posterior(
        lam, prior=sb.Gamma(2, rate=1), likelihood=sb.Poisson(lam).likelihood([3, 1, 4])
    )
    rate = sb.posterior(lam, prior=rate, likelihood=sb.Poisson(lam).likelihood(2))
    truth = stats.gamma(12, scale=1 / 5)
    assert repr(rate.distribution) == "Gamma(shape=12, rate=5)"
    assert [float(end) for end in rate.interval(0.95)] == pytest.approx(truth.interval(0.95))
    assert float(rate.probability(lam > 2)) == pytest.approx(truth.sf(2))
    assert float(rate.expect(sp.log(lam))) == pytest.approx(special.digamma(12) - np.log(5))
    assert float(rate.mode) == pytest.approx(11 / 5)
    assert truth.pdf(float(rate.hdi(0.9)[0])) == pytest.approx(truth.pdf(float(rate.hdi(0.9)[1])))
    future = rate.predictive(sb.Poisson(lam))
    assert future.distribution == sb.NegativeBinomial(12, sp.Rational(5, 6), counts="failures")
    assert float(rate.predictive(sb.Poisson(lam), prior=True).mean) == pytest.approx(10 / 4)
    assert rate.marginal(1 / lam).distribution == sb.InverseGamma(12, 5)
    assert rate.prior_sample_size == 4
    assert rate.conjugate_prior().family == "Gamma"
    odds = truth.sf(2) / truth.cdf(2) * stats.gamma.cdf(8, 10) / stats.gamma.sf(8, 10)
    assert float(rate.bayes_factor(lam > 2)) == pytest.approx(odds)


def test_a_symbolic_sample():
    post = sb.posterior(
        lam, prior=sb.Gamma(a, rate=b), likelihood=sb.Poisson(lam).likelihood(y, size=n)
    )
    assert post.distribution.shape == a + sp.Sum(y[i], (i, 1, n))
    assert list(post.sufficient_statistics) == [sp.Sum(y[i], (i, 1, n))]
    assert post.subs({a: 1, b: 1, y: [2, 5]}).mean == sp.Rational(8, 3)


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_data_in_any_container(container):
    data = container([3, 1, 4])
    post = sb.posterior(lam, prior=sb.Gamma(2, rate=1), likelihood=sb.Poisson(lam).likelihood(data))
    assert post.distribution == sb.Gamma(10, rate=4)
    text = "lambda ~ Gamma(2, rate=1)\nx[i] ~ Poisson(lambda) for i in 1..n"
    assert sb.parse(text, x=data).find("E(lambda)") == sp.Rational(5, 2)


def test_wrappers():
    mixed = sb.Mixture([sb.Normal(0, var=1), sb.Normal(1, var=1)], weights=[1, 2])
    assert mixed.mean == sp.Rational(2, 3)
    half = sb.Normal(0, var=1).truncate(0, sp.oo)
    assert float(half.pdf(1)) == pytest.approx(stats.halfnorm.pdf(1))
    assert half.pdf(-1) == 0


def test_joint_posterior():
    priors = {tau: sb.Gamma(a, rate=b), mu: sb.Normal(m, precision=k * tau)}
    both = sb.posterior((mu, tau), prior=priors, likelihood=SAMPLE)
    assert isinstance(both.distribution, sb.NormalGamma)
    assert both.marginal(mu).distribution.df == 2 * a + n
    assert sp.expand(both.conditional(mu).distribution.precision - (k + n) * tau) == 0


def test_matrix_symbols_come_back_as_matrices():
    beta, prior_mean, cov = sp.MatrixSymbol("b", 2, 1), sp.Matrix([0, 0]), sp.eye(2)
    rows = [[1.0, 2.0], [3.0, 0.0]]
    post = sb.posterior(
        beta,
        prior=sb.MvNormal(prior_mean, cov=cov),
        likelihood=sb.MvNormal(beta, cov=2 * cov).likelihood(rows),
    )
    assert post.mean == sp.Matrix([1, sp.Rational(1, 2)])


def test_symbols_come_back_as_they_were_made():
    rate = sp.Symbol("r", positive=True)
    counts = sp.IndexedBase("c", integer=True)
    post = sb.posterior(
        lam, prior=sb.Gamma(2, rate=rate), likelihood=sb.Poisson(lam).likelihood(counts, size=n)
    )
    assert rate in post.mean.free_symbols
    assert post.mean.atoms(sp.IndexedBase) == {counts}


def test_text_is_never_parsed_as_an_expression():
    with pytest.raises(sb.ModelError):
        sb.Beta("__import__('os')", 1)


def test_remedies_suit_python():
    with pytest.raises(sb.SymbayesError, match=r"Write rate= or scale= before it\.$"):
        sb.Gamma(2, 3)
    with pytest.raises(sb.SymbayesError, match="Did you mean rate="):
        sb.Gamma(2, rte=3)
    with pytest.raises(sb.SymbayesError, match=r"Two different symbols .*positive=True"):
        sb.posterior(p, prior=sb.Beta(1, 1), likelihood=sp.Symbol("p", positive=True) ** 3)


def test_a_posterior_by_name_takes_values_only_for_the_models_names():
    problem = sb.parse(CALLS + "cost = c r")
    rate = problem.posterior("r")
    assert rate.subs({"a": 2, "b": 1, "x": [3, 4]}).distribution == sb.Gamma(9, rate=3)
    assert rate.subs({"a": 2, "b": 1, "x": [3, 4], "c": 2}).expect("cost") == 6
    with pytest.raises(sb.SymbayesError, match="no name zz"):
        rate.subs({"zz": 1})
    with pytest.raises(sb.SymbayesError, match="no list of unknowns"):
        problem.posterior("E(r)")
