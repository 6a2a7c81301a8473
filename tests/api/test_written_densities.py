"""Each posterior of the lecture notes, from densities written out as SymPy expressions."""

import pytest
import sympy as sp
from scipy import integrate, stats

import symbayes as sb

p, mu, m, x, lam, x2, i = sp.symbols("p mu mu_0 x lambda x_2 i")
a, b, t0, s, tau = sp.symbols("alpha beta tau_0 sigma tau", positive=True)
n = sp.Symbol("n", positive=True, integer=True)
y = sp.IndexedBase("y")
LINE, POSITIVE, UNIT = (-sp.oo, sp.oo), (0, sp.oo), (0, 1)
TOTAL = sp.Sum(y[i], (i, 1, n))
BETA = sp.gamma(a + b) / (sp.gamma(a) * sp.gamma(b)) * p ** (a - 1) * (1 - p) ** (b - 1)


def normal(value, mean, precision):
    return sp.sqrt(precision / (2 * sp.pi)) * sp.exp(-precision * (value - mean) ** 2 / 2)


def gamma_with_scale(value):
    return value ** (a - 1) * sp.exp(-value / b) / (sp.gamma(a) * b**a)


def sample(density):
    return sp.Product(density, (i, 1, n))


def assert_law(post, family, **parameters):
    assert post.checked
    assert isinstance(post.distribution, family)
    for keyword, formula in parameters.items():
        gap = (getattr(post.distribution, keyword) - formula).subs(n, 3).doit()
        assert sp.simplify(gap) == 0, keyword


def test_binomial():
    trials = sp.binomial(n, x) * p**x * (1 - p) ** (n - x)
    post = sb.posterior(p, prior=BETA, likelihood=trials, support=UNIT)
    assert_law(post, sb.Beta, alpha=x + a, beta=n - x + b)
    assert sp.simplify(post.mean - (x + a) / (n + a + b)) == 0


def test_bernoulli_trials_and_their_large_sample_form():
    post = sb.posterior(
        p, prior=BETA, likelihood=sample(p ** y[i] * (1 - p) ** (1 - y[i])), support=UNIT
    )
    assert_law(post, sb.Beta, alpha=a + TOTAL, beta=b + n - TOTAL)
    share = TOTAL / n
    assert sp.simplify(post.asymptotic().var - share * (1 - share) / n) == 0


def test_normal_mean_from_one_observation_in_variances_and_its_flat_limit():
    post = sb.posterior(
        mu, prior=normal(mu, m, 1 / tau**2), likelihood=normal(x, mu, 1 / s**2), support=LINE
    )
    precision = 1 / s**2 + 1 / tau**2
    assert_law(post, sb.Normal, mean=(x / s**2 + m / tau**2) / precision, var=1 / precision)
    flat = post.limit(tau, sp.oo)
    assert (flat.mean, flat.var) == (x, s**2)


def test_normal_mean_from_a_sample():
    post = sb.posterior(
        mu, prior=normal(mu, m, t0), likelihood=sample(normal(y[i], mu, tau)), support=LINE
    )
    assert_law(
        post, sb.Normal, mean=(tau * TOTAL + t0 * m) / (n * tau + t0), precision=n * tau + t0
    )


def test_normal_mean_under_a_flat_prior():
    post = sb.posterior(mu, prior=1, likelihood=sample(normal(y[i], mu, tau)), support=LINE)
    assert_law(post, sb.Normal, mean=TOTAL / n, precision=n * tau)


def test_normal_precision_takes_its_support_from_the_symbol():
    post = sb.posterior(tau, prior=gamma_with_scale(tau), likelihood=sample(normal(y[i], mu, tau)))
    squares = sp.Sum((y[i] - mu) ** 2, (i, 1, n))
    assert_law(post, sb.Gamma, shape=n / 2 + a, rate=squares / 2 + 1 / b)


def test_poisson_rate():
    count = sp.exp(-lam) * lam**x / sp.factorial(x)
    post = sb.posterior(lam, prior=gamma_with_scale(lam), likelihood=count, support=POSITIVE)
    assert_law(post, sb.Gamma, shape=a + x, scale=b / (b + 1))


def test_a_posterior_serves_as_the_next_prior():
    first = sb.posterior(mu, prior=normal(mu, m, t0), likelihood=normal(x, mu, tau), support=LINE)
    second = sb.posterior(mu, prior=first, likelihood=normal(x2, mu, tau))
    precision = 2 * tau + t0
    assert_law(second, sb.Normal, mean=(tau * (x + x2) + t0 * m) / precision, precision=precision)


def test_mixture_prior():
    prior = normal(mu, 0, sp.S.One) / 3 + 2 * normal(mu, 1, sp.S.One) / 3
    post = sb.posterior(mu, prior=prior, likelihood=normal(x, mu, tau), support=LINE)
    known = post.subs({x: 1.5, tau: 2})
    masses = [weight * stats.norm.pdf(1.5, centre, 1.5**0.5) for weight, centre in ((1, 0), (2, 1))]
    assert isinstance(post.distribution, sb.Mixture)
    assert sorted(map(float, known.weights)) == pytest.approx([w / sum(masses) for w in masses])


def test_beta_prior_on_a_normal_mean_has_no_family_but_has_a_mean():
    post = sb.posterior(
        mu, prior=mu**3 * (1 - mu) ** 4, likelihood=normal(0.3, mu, sp.S.One), support=UNIT
    )
    moment = [
        integrate.quad(lambda t, k=k: t ** (3 + k) * (1 - t) ** 4 * stats.norm.pdf(0.3, t), 0, 1)[0]
        for k in (0, 1)
    ]
    assert post.distribution.family is None
    assert float(post.mean) == pytest.approx(moment[1] / moment[0], rel=1e-9)


def test_semi_conjugate_conditionals():
    priors = {mu: normal(mu, m, t0), tau: gamma_with_scale(tau)}
    both = sb.posterior(
        (mu, tau), prior=priors, likelihood=sample(normal(y[i], mu, tau)), support={mu: LINE}
    )
    assert_law(both.conditional(mu), sb.Normal, precision=n * tau + t0)
    squares = sp.Sum((y[i] - mu) ** 2, (i, 1, n))
    assert_law(both.conditional(tau), sb.Gamma, shape=n / 2 + a, rate=squares / 2 + 1 / b)
