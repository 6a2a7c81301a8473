"""A chain of updates refuses the values that the same data refuse in one batch."""

import pickle
from math import log

import pytest
import sympy as sp

import symbayes as sb

a, c, i, k, lam, n, p, t, u, v = sp.symbols("a c i k lam n p t u v")
y, trials = sp.IndexedBase("y"), sp.IndexedBase("trials")
REFUSED = (sb.SymbayesError, sb.NoAnswerError, ValueError)
GAMMA, EVEN, COUNT = sb.Gamma(1, rate=1), sb.Beta(1, 1), sb.Poisson(lam).likelihood(2)
TOSSES = sb.Binomial(10, p).likelihood(3)

# The unknown, its prior, the steps, good values, the conjugate mean there, and bad values.
CHAINS = {
    "exposure": (
        lam, GAMMA, [sb.Poisson(lam * t).likelihood(3), COUNT, COUNT],
        {"t": 2}, 8 / 5, [{"t": -0.5}, {"t": 0}],
    ),
    "threshold": (
        lam, GAMMA, [sb.Pareto(shape=lam, scale=c).likelihood(x) for x in ([2, 3], [8, 9])],
        {"c": 1}, 5 / (1 + log(432)), [{"c": 2.5}],
    ),
    "trials": (
        p, EVEN, [sb.Binomial(n, p).likelihood(x) for x in (1, 7, 2)],
        {"n": 7}, 11 / 23, [{"n": 5}, {"n": 7.5}],
    ),
    "first prior": (p, sb.Beta(a, 1), [TOSSES] * 2, {"a": 2}, 8 / 23, [{"a": -1}, {"a": 0}]),
    "first datum": (
        p, EVEN, [sb.Binomial(10, p).likelihood(k), TOSSES],
        {"k": 10}, 14 / 22, [{"k": 2.5}, {"k": 10.5}, {"k": -0.5}],
    ),
    "named sample": (
        lam, GAMMA, [sb.Poisson(lam).likelihood(y, size=n), COUNT, COUNT],
        {"y": [1, 4]}, 10 / 5, [{"y": [-1, 4]}, {"y": [1.5, 4]}],
    ),
    "trials of each": (
        p, EVEN, [sb.Binomial(trials[i], p).likelihood([4, 1]), TOSSES, TOSSES],
        {"trials": [4, 6]}, 12 / 32, [{"trials": bad} for bad in ([3, 7], [4.5, 6], [4, 6, 1])],
    ),
    "written out": (
        lam, GAMMA, [(lam * t) ** 3 * sp.exp(-lam * t), COUNT], {"t": 2}, 6 / 4, [{"t": -0.5}],
    ),
    "written in cases": (
        p, EVEN, [1 - c * sp.Heaviside(p - 0.5), p], {"c": 0.5}, 3 / 5, [{"c": 1.1}],
    ),
    "an interval": (
        lam, GAMMA, [sp.exp(-lam * a) - sp.exp(-lam * c), lam], {"a": 1, "c": 2}, 19 / 15,
        [{"a": 2, "c": 1}],
    ),
    "variance": (
        u, sb.Normal(0, var=v), [sb.Normal(u, var=1).likelihood(x) for x in (3, 1)],
        {"v": 10}, 4 / 2.1, [{"v": -10}],
    ),
}  # fmt: skip


def chained(unknown, prior, steps):
    for step in steps:
        prior = sb.posterior(unknown, prior=prior, likelihood=step)
    return prior


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_keeps_the_conditions_of_every_step(name):
    unknown, prior, steps, good, mean, bad = CHAINS[name]
    for post in (chained(unknown, prior, steps), chained(unknown, prior, [steps])):
        function = post.lambdify("mean")
        assert post.checked
        assert (float(post.subs(good).mean), function(**good)) == pytest.approx((mean, mean))
        for values in bad:
            with pytest.raises(REFUSED):
                post.subs(values)
            with pytest.raises(ValueError):
                function(**values)


@pytest.fixture(scope="module")
def exposed():
    """Gamma(4, rate=1 + t), which is a law at t = -1/2 too."""
    return sb.posterior(lam, prior=GAMMA, likelihood=sb.Poisson(lam * t).likelihood(3))


def of_u(prior):
    return sb.posterior(u, prior=prior, likelihood=sb.Poisson(u).likelihood(0))


USES = {
    "its distribution": (lambda post: post.distribution, 2),
    "a copy of that": (lambda post: pickle.loads(pickle.dumps(post.distribution)), 2),
    "prior of another name": (of_u, 4 / 3),
    "predictive": (lambda post: of_u(post).predictive(sb.Poisson(3 * u)), 4),
    "component": (lambda post: of_u(sb.Mixture([post.distribution] * 2, [1, 3])), 4 / 3),
    "truncated": (lambda post: of_u(post.distribution.truncate(0, sp.oo)), 4 / 3),
    "further draw": (lambda post: of_u(GAMMA).predictive(post.distribution), 2),
    "formula for t": (lambda post: of_u(post).subs({t: 2 * v}).subs({v: t / 2}), 4 / 3),
}


@pytest.mark.parametrize("name", USES)
def test_the_conditions_go_wherever_the_posterior_goes(exposed, name):
    use, mean = USES[name]
    made = use(exposed)
    assert float(made.subs({t: 1}).mean) == pytest.approx(mean)
    with pytest.raises(REFUSED):
        made.subs({t: -0.5})


def test_only_the_tightest_bound_is_kept():
    post = chained(p, EVEN, [sb.Binomial(n, p).likelihood([x, 1]) for x in (2, 9, 4, 5)])
    bounds = [test for test in post._asker.problem.assumptions if isinstance(test, sp.Ge | sp.Le)]
    assert [(test.lts, test.gts) for test in bounds if test.gts == n] == [(9, n)]


def test_a_chain_counts_an_array_from_where_its_first_step_did():
    theta, even = sp.IndexedBase("theta"), sb.Dirichlet([1, 1, 1])
    post = chained(theta, even, [theta[entry] for entry in (0, 1, 1, 2)])
    assert [*post.mean] == [sp.Rational(1 + count, 7) for count in (1, 2, 1)]
    with pytest.raises(sb.SymbayesError, match="counted theta from 1"):
        chained(theta, even, [theta[1], theta[0]])


def test_data_keep_their_numbering_after_they_have_had_values():
    post = GAMMA
    for entry in range(3):
        post = sb.posterior(lam, prior=post, likelihood=sp.exp(-lam * y[entry])).subs(y, [1, 2, 4])
    assert post.distribution.rate == 1 + 1 + 2 + 4


@pytest.mark.parametrize(
    ("unknown", "prior", "argument", "mean"),
    [
        (y, sb.Dirichlet([1, 2, 3]), c * y[1], [3 / 8, 2 / 8, 3 / 8]),
        (p, sb.Discrete([0, 1]), p + c, 16 / (9 + 16)),
    ],
)
def test_a_sign_is_tested_where_no_unknown_has_an_interval(unknown, prior, argument, mean):
    post = sb.posterior(unknown, prior=prior, log_likelihood=2 * sp.log(argument))
    function = post.lambdify("mean")
    assert function(c=3) == pytest.approx(mean)
    with pytest.raises(ValueError, match="sign"):
        function(c=-3)
