"""Input from Python that could be mistaken for something else, or lost without a word."""

import pytest
import sympy as sp
from scipy import integrate, stats

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")

p, mu, tau, k = sp.symbols("p mu tau k")
TWO = "p ~ Beta(2, 2)\nx ~ Binomial(10, p)\ny ~ Binomial(10, p)\nx = 9\ny = 1"


def unnamed(centre):
    return sb.posterior(mu, prior=mu**3, likelihood=sp.exp(-((mu - centre) ** 2)), support=(0, 1))


@pytest.mark.parametrize(("question", "shapes"), [("prior p", (2, 2)), ("p | x", (11, 3))])
def test_draws_are_under_the_posteriors_own_condition(question, shapes):
    draws = sb.parse(TWO).find(question).sample(2000)["p"].ravel()
    assert stats.kstest(draws, stats.beta(*shapes).cdf).pvalue > 0.001


def test_a_prior_predictive_is_drawn_without_the_likelihood():
    post = sb.posterior(p, prior=sb.Beta(1, 3), likelihood=p**20)
    draws = post.predictive(sb.Bernoulli(p), prior=True).sample(2000)["x_new"]
    assert draws.mean() == pytest.approx(1 / 4, abs=0.04)


def test_laws_with_no_name_are_told_apart():
    first, second = unnamed(1).distribution, unnamed(3).distribution
    assert repr(first) == "kernel(t^3*exp(-(t - 1)^2)) on (0, 1)" and first != second
    both = sb.parse("p ~ Beta(1, 2)\nr ~ Poisson(3)").posterior().distribution
    assert repr(both) == "p ~ Beta(1, 2); r ~ Poisson(3)"


def test_a_kernel_is_not_given_as_a_density():
    post = unnamed(1)
    with pytest.raises(sb.NoAnswerError, match="constant factor"):
        post.distribution.pdf(0.5)
    kernel = post.distribution.kernel
    assert kernel(1) / kernel(0.5) == 8 * sp.exp(sp.Rational(1, 4))
    mass = integrate.quad(lambda t: t**3 * stats.norm.pdf(t, 1, 0.5**0.5), 0, 1)[0]
    assert float(post.pdf(0.5)) == pytest.approx(stats.norm.pdf(0.5, 1, 0.5**0.5) / 8 / mass)


def test_a_law_that_cannot_be_has_no_summaries():
    with pytest.raises(sb.ModelError, match="must be positive"):
        sb.Gamma(-2, rate=1).pdf(1)
    with pytest.raises(sb.NoAnswerError, match="between 0 and 1"):
        sb.Normal(0, 1).quantile(95)


@pytest.mark.parametrize("condition", [p == 1, p != 1, 0.5, p])
def test_a_probability_is_of_a_condition(condition):
    post = sb.posterior(p, prior=sb.Discrete({1: 0.25, 2: 0.75}), likelihood=p)
    assert post.probability(sp.Eq(p, 1)) == sp.Rational(1, 7)
    with pytest.raises(sb.ModelError, match=r"sympy\.Eq"):
        post.probability(condition)


def test_an_expression_takes_a_constants_place_everywhere():
    model = "r ~ Exponential(rate=1)\ny ~ Exponential(rate=r)\nobserve y > c\ncost = c r"
    post = sb.parse(model).posterior("r")
    assert post.subs({"c": 2 * k}).expect("cost").subs(k, 2) == sp.Rational(4, 5)
    with pytest.raises(sb.ModelError, match="not a constant"):
        post.subs({"y": k})


@pytest.mark.parametrize("support", [sp.Interval.open(0, 4), (0.5, 3.5), (1, 3), range(1, 4)])
def test_the_support_of_a_whole_number_has_just_the_whole_numbers_within_it(support):
    count = sp.Symbol("N", integer=True)
    for prior in (1, sb.Flat(), sb.DiscreteUniform(0, 9)):
        post = sb.posterior(count, prior=prior, likelihood=count + 1, support=support)
        assert post.mean == sp.Rational(1 * 2 + 2 * 3 + 3 * 4, 2 + 3 + 4)


def test_a_support_is_never_passed_over():
    data, positive = sb.Normal(mu, precision=tau).likelihood([1, 2]), (0, sp.oo)
    joint = sb.NormalGamma(0, 1, 2, rate=3)
    with pytest.raises(sb.ModelError, match="its own support"):
        sb.posterior((mu, tau), prior=joint, likelihood=data, support={mu: positive})
    with pytest.raises(sb.ModelError, match="k, which is not an unknown"):
        sb.posterior(p, prior=sb.Normal(0, 1), likelihood=sp.exp(p), support={k: positive})
