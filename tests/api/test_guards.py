"""Input from Python that could be mistaken for something else, or lost without a word."""

import pytest
import sympy as sp
from scipy import integrate, stats

import symbayes as sb

pytestmark = pytest.mark.usefixtures("without_self_check")

p, mu, tau, k = sp.symbols("p mu tau k")
TWO = "p ~ Beta(2, 2)\nx ~ Binomial(10, p)\ny ~ Binomial(10, p)\nx = 9\ny = 1"
EXPOSED = "r ~ Gamma(1, 1)\nx ~ Poisson(r t)\nx = 1"
NEVER = "p ~ Beta(1, 1)\nx ~ Binomial(10^9, p)\nx = 0"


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


def coin(prior, **stated):
    return sb.posterior(p, prior=prior, **(stated or {"likelihood": p**3 * (1 - p)}))


def logged():
    return coin(FLAT, log_likelihood=2 * sp.log(1 - k * p))


def again(first, second, prior, likelihood):
    earlier = sb.posterior(first, prior=prior, likelihood=likelihood)
    return sb.posterior(second, prior=earlier, likelihood=1)


def pair(prior, support):
    priors = {tau: sb.Gamma(2, rate=1), mu: prior}
    return sb.posterior((mu, tau), prior=priors, likelihood=1, support={mu: support})


EVEN, FLAT, Y = sp.Symbol("k", even=True), sb.Beta(1, 1), sp.IndexedBase("y")
NORMALS = dict.fromkeys((p, mu, tau), sb.Normal(0, 1))
POSITIVE = sp.Symbol("s", positive=True)
FOUR = "u[i] ~ Uniform(0, 1) for i in 1..4"
ROUNDED = "p ~ Beta(0.01, 0.01)\ny ~ Binomial(3, p)\ny = 3\nl = logit(p)"


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: coin(sb.Jeffreys()), "how the data were drawn"),
        (lambda: coin(FLAT).fisher, "how the data were drawn"),
        (lambda: coin(FLAT).sufficient_statistics, "how the data were drawn"),
        (lambda: coin(FLAT).prior_sample_size, "how the data were drawn"),
        (lambda: coin(sb.Flat(), log_likelihood=-4 * sp.log(p) - p**-2), "negative number"),
        (lambda: logged().subs(k, 3), "negative number"),
        (lambda: coin(logged()).subs(k, 3), "k <= 1|1 - k"),
        (
            lambda: coin(FLAT, log_likelihood=sp.Sum(2 * sp.log(p - Y[k]), (k, 1, 2))).subs(
                Y, [2, 3]
            ),
            "negative",
        ),
        (lambda: coin(FLAT, log_likelihood=sp.Piecewise((p, p < k))), "no case"),
        (lambda: again((p, mu), (mu, p), sb.Dirichlet([1, 2]), p), "that order"),
        (
            lambda: again(
                (tau, mu), (p, k), {tau: sb.Gamma(2, rate=1), mu: sb.Normal(0, precision=tau)}, 1
            ),
            "that order",
        ),
        (lambda: sb.posterior(POSITIVE, prior=1, likelihood=1, support=(-1, 3)), "goes beyond"),
        (
            lambda: sb.posterior(
                (p, mu, tau), prior=NORMALS, likelihood=sp.cosh(p * mu * tau / 30)
            ).sample(100),
            "outgrows the prior",
        ),
        (
            lambda: sb.posterior(
                (p, mu, tau, k),
                prior={**NORMALS, k: sb.Normal(0, 1)},
                likelihood=[sp.cosh(p * mu * tau / 30), sp.exp(k)],
            ).expect(k),
            "outgrows the prior",
        ),
        (lambda: coin(FLAT, likelihood=sb.Normal(p, 1).likelihood([1, sp.oo])), "infinite value"),
        (lambda: sb.parse(EXPOSED, t=sp.oo).find("E(r)"), "infinite value"),
        (lambda: sb.parse(NEVER).find("Var(cos(p))"), "No digit"),
        (lambda: sb.parse(NEVER).find("Cov(exp(p), cos(p))"), "No digit"),
        (lambda: sb.parse("m ~ N(integral(sqrt(u)^2 for u in -1..2), 1)").find("m"), "cancels"),
        (
            lambda: coin(FLAT, likelihood=1 + k * sp.sin(9 * p)).lambdify("mean"),
            "can't test",
        ),
        (lambda: pair(sp.exp(-tau * mu**2), sp.Reals), "its total"),
        (lambda: pair(1, (0, tau)), "its total"),
        (lambda: sb.posterior(EVEN, prior=1, likelihood=1, support=(1, 4)), "no gaps"),
        (lambda: coin(FLAT, likelihood=p**EVEN).subs(EVEN, mu), "may not be"),
        (lambda: coin(FLAT, likelihood=sb.Bernoulli(p).likelihood(Y[1], size=5)), "`size`"),
        (lambda: sb.parse(FOUR).find("prior u").conditional(sp.IndexedBase("u")[1]), "itself"),
        (lambda: sb.parse(FOUR).find("prior E(exp(-1000 sum(u)^2))"), "extreme draws"),
        (lambda: sb.parse(ROUNDED).sample(100)["l"], "Rounding"),
    ],
)
def test_what_has_no_one_value_gets_none(ask, words):
    with pytest.raises((sb.SymbayesError, sb.NoAnswerError), match=words):
        ask()


def test_code_takes_only_constants_that_keep_a_likelihood_real_and_positive():
    for post, mean in ((logged(), 1 / 4), (coin(FLAT, likelihood=1 - k * p), 1 / 3)):
        function = post.lambdify("mean")
        assert function(k=1) == pytest.approx(mean)  # Of Beta(1, 3) and Beta(1, 2).
        with pytest.raises(ValueError, match="sign"):
            function(k=1.2)


def test_a_written_conditional_prior_leaves_its_parents_prior_alone():
    assert pair(sp.sqrt(tau) * sp.exp(-tau * mu**2), sp.Reals).expect(tau) == 2


def test_a_joint_prior_counts_each_factor_once_beside_an_array():
    entries = sp.Product(Y[k] * sp.exp(-tau * Y[k]), (k, 1, 2))
    prior = tau**4 * sp.exp(-tau) * entries  # An exponential, and two gammas with that rate.
    post = sb.posterior((tau, Y), prior=prior, likelihood=1, support=(0, sp.oo))
    assert post.expect(tau) == 1


def test_a_prior_predictive_keeps_the_values_that_are_no_data():
    given = pair(sb.Normal(0, precision=tau), sp.Reals).marginal(mu).subs(tau, 4)
    assert given.predictive(sb.Normal(mu, 1), prior=True).variance == sp.Rational(5, 4)


def test_a_point_beyond_a_symbolic_end_is_off_the_support():
    assert (sb.Uniform(0, k).cdf(2 * k), sb.Uniform(0, k).pdf(2 * k)) == (1, 0)


def test_an_index_gives_the_size():
    data = sb.Bernoulli(p).likelihood(Y, size=sp.Idx("i", 2))
    assert coin(FLAT, likelihood=data).mean.doit().subs({Y[0]: 1, Y[1]: 1}) == sp.Rational(3, 4)


def test_a_sampled_number_has_only_the_digits_that_are_known():
    found = sb.parse(FOUR).find("prior P(sum(u) < 1)")
    assert len(str(found)) <= len("0.042") and abs(found - 1 / 24) < 0.006


def test_a_covariance_of_an_odd_and_an_even_function_is_zero():
    assert sb.parse("p ~ Beta(2, 2)").find("Cov(sin(p - 1/2), cos(p - 1/2))").is_zero


def test_a_binomials_generating_function_has_a_value_where_success_is_sure():
    found = sb.parse("p ~ Discrete([0, 0.5, 1])\nx ~ Binomial(3, p)").find("prior E(p^x)")
    terms = [q**x * stats.binom.pmf(x, 3, q) for q in (0, 0.5, 1) for x in range(4)]
    assert float(found) == pytest.approx(sum(terms) / 3)
