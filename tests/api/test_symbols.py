"""A user's symbols stay their own, and keep what they were made to be."""

import pytest
import sympy as sp
from scipy import integrate, stats

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")

p, t, a, k, n, x, i, mu, tau = sp.symbols("p t a k n x i mu tau")
positive = sp.Symbol("s", positive=True)


@pytest.fixture(scope="module")
def coin(without_self_check):
    return sb.posterior(p, prior=sb.Beta(1, 1), likelihood=sb.Bernoulli(p).likelihood([1, 0, 1]))


@pytest.mark.parametrize("own", [n, x, i, sp.Symbol("p_"), sp.Dummy("p")], ids=str)
def test_no_symbol_is_taken_for_another(coin, own):
    assert coin.expect(own * p) == 3 * own / 5


def test_no_method_takes_a_symbol_for_the_listed_data(coin):
    truth = stats.beta(3, 2)
    assert float(coin.probability(p < x).subs(x, 0.4)) == pytest.approx(truth.cdf(0.4))
    assert float(coin.quantile(x).subs(x, 0.4)) == pytest.approx(truth.ppf(0.4))
    future = coin.predictive(sb.Binomial(n, p))
    assert (future.mean, future.subs({n: 10}).mean) == (3 * n / 5, 6)
    with pytest.raises(sb.ModelError, match="no name n"):
        coin.subs({n: 10})
    assert coin.subs({"x": [1, 1, 1]}).distribution == sb.Beta(4, 1)
    rate = sb.posterior(t, prior=sb.Gamma(a, rate=1), likelihood=sb.Poisson(t).likelihood([2, 3]))
    assert rate.subs({a: n}).distribution == sb.Gamma(n + 5, rate=3)


def test_a_support_and_a_condition_hold_no_name_of_the_listed_data():
    data = sb.Normal(mu, precision=tau).likelihood([1, 2])
    post = sb.posterior(mu, prior=sp.exp(-k * mu**2 / 2), likelihood=data, support=(-sp.oo, sp.oo))
    assert post.conditions == (k + 2 * tau > 0,)
    cut = sb.posterior(mu, prior=sb.Flat(), likelihood=data, support=(0, n))
    assert cut.distribution.support == (0, n)


def test_an_earlier_posterior_keeps_its_data_apart():
    data = [0.0, 1.0] * 101
    first = sb.posterior(t, prior=sb.Normal(0, 1), likelihood=sb.Cauchy(t, 1).likelihood(data))
    second = sb.posterior(t, prior=first, likelihood=sb.Normal(t, var=1 / n).likelihood(x))

    def kernel(t, power):
        each = 1.25**2 / ((1 + t**2) * (1 + (1 - t) ** 2))
        return t**power * each**101 * sp.exp(-(t**2) / 2 - 2 * (t - 3) ** 2)

    mass, moment = (integrate.quad(kernel, -1, 2, args=(power,))[0] for power in (0, 1))
    assert float(second.subs({n: 4, x: 3}).mean) == pytest.approx(moment / mass)


def test_an_array_is_not_taken_for_a_number():
    post = sb.parse("p ~ Beta(1, 1)\nx[i] ~ Bernoulli(p) for i in 1..n", x=[1, 0]).find("p")
    with pytest.raises(sb.ModelError, match="is an array"):
        post.probability(p < x)
    with pytest.raises(sb.ModelError, match="IndexedBase"):
        sb.Binomial([3, 4], p)
    with pytest.raises(sb.ModelError, match="is a vector"):
        sb.Dirichlet(a)
    unit = sp.eye(2)
    data = sb.MvNormal(mu, cov=unit).likelihood([1, 2])
    with pytest.raises(sb.ModelError, match=r'MatrixSymbol\("mu", 2, 1\)'):
        sb.posterior(mu, prior=sb.MvNormal([0, 0], cov=unit), likelihood=data)


def test_a_value_must_keep_a_symbols_assumptions():
    law = sb.Normal(0, var=positive**2)
    post = sb.posterior(t, prior=law, likelihood=1)
    for each in (law, post):
        with pytest.raises(sb.ModelError, match="positive=True"):
            each.subs({positive: -1})
    with pytest.raises(sb.ModelError, match="k - 1 > 0"):
        post.subs({positive: k - 1}).subs({k: 0})
    counts = sp.IndexedBase("c", integer=True)
    post = sb.posterior(t, prior=law, likelihood=sb.Normal(t, 1).likelihood(counts, size=n))
    with pytest.raises(sb.ModelError, match="integer=True"):
        post.subs({counts: [1, 2.5]})


def test_a_named_prior_overrules_the_unknowns_assumptions():
    data = sb.Normal(positive, 1).likelihood(-1)
    post = sb.posterior(positive, prior=sb.Normal(0, 1), likelihood=data)
    assert float(post.cdf(-1)) == pytest.approx(stats.norm.cdf(-1, -0.5, 0.5**0.5))
    assert post.predictive(sb.Normal(positive, 1)).mean == -sp.S.Half
    with pytest.raises(sb.ModelError, match="without those assumptions"):
        post.probability(positive < 0)


@pytest.fixture(scope="module")
def both(without_self_check):
    data = sb.Normal(mu, precision=tau).likelihood([1, 2])
    return sb.posterior((mu, tau), prior=sb.NormalGamma(0, 1, 2, rate=3), likelihood=data)


def test_a_value_for_another_unknown_is_a_condition(both):
    given = both.conditional(mu).subs({tau: 2})
    assert given.distribution == sb.Normal(1, precision=6)
    assert given.subs({tau: 3}).variance == sp.Rational(1, 9)
    with pytest.raises(sb.ModelError, match="law of tau"):
        both.subs({tau: 2})
    later = "p ~ Beta(1, 1)\nx ~ Binomial(5, p)\nx = 1\ny[i] ~ Binomial(5, p) for i in 1..k"
    assert sb.parse(later).posterior("p").subs({"y": [5, 5]}).distribution == sb.Beta(12, 5)


def test_a_joint_posterior_keeps_each_unknowns_role(both):
    truth = stats.gamma.pdf(2, 3, scale=1 / 4) * stats.norm.pdf(0.5, 1, 6**-0.5)
    assert float(both.pdf((0.5, 2))) == float(both.pdf({tau: 2, mu: 0.5})) == pytest.approx(truth)
    assert both.pdf((1, -2)) == 0
    again = sb.posterior((tau, mu), prior=both, likelihood=tau)
    assert again.marginal(tau).distribution == sb.Gamma(4, rate=4)
    with pytest.raises(sb.ModelError, match="marginal"):
        sb.posterior(mu, prior=both, likelihood=1)
