"""The models of each kind. A second unknown is s, and one more observation is z."""

from functools import partial

import numpy as np
import sympy as sp
from scipy import special, stats

from . import conjugate, oracle
from .claims import Kernel, Law, chance_of, covariance, mean, variance
from .conjugate import BERNOULLI, BINOMIAL, EXPONENTIAL, NOISE, POISSON, Model, itself, kernels, law
from .formulas import B, Phi, a, b, c, n, ones, s, squares, t, t1, t2, t3, total, twos
from .oracle import Posterior

FIRST, SECOND = (partial(Posterior.marginal, axis=axis) for axis in (0, 1))
FIRST_GIVEN, SECOND_GIVEN = (partial(Posterior.conditional, axis=axis) for axis in (0, 1))


def _with_future(prior, likelihood, claims):
    text, *others = prior
    return Model(f"{text}\nz ~ {likelihood[0]}", *others, *likelihood, claims)


def _next(text, formulas, places, logpdf):
    return Law(f"z | x ~ {text}", formulas, partial(Posterior.predictive, places=places), logpdf)


# fmt: off
def _predictives():
    p, q = a + total, b + n
    yield _with_future(conjugate.GAMMA, POISSON, [
        _next("NegativeBinomial({}, {}, counts=failures)", (p, q / (q + 1)), [0, 1, 4],
              lambda r, p, z: stats.nbinom.logpmf(z, r, p)),
        chance_of(0, (q / (q + 1)) ** p),
        mean("z", p / q, itself),
    ])
    p, q = a + total, b + 6 * n - total
    yield _with_future(conjugate.BETA, BINOMIAL, [
        _next("BetaBinomial(6, {}, {})", (p, q), [0, 2, 6],
              lambda p, q, z: stats.betabinom.logpmf(z, 6, p, q)),
        chance_of(2, 15 * B(p + 2, q + 4) / B(p, q)),
        mean("z", 6 * p / (p + q), lambda t: 6 * t),
    ])
    p, q = a + n, b + total
    yield _with_future(conjugate.GAMMA, EXPONENTIAL, [
        _next("Lomax(shape={}, scale={})", (p, q), [0.2, 1, 5],
              lambda p, q, z: stats.lomax.logpdf(z, p, scale=q)),
        mean("z", q / (p - 1), lambda t: 1 / t),
        mean("1{{z > 2}}", (q / (q + 2)) ** p, lambda t: np.exp(-2 * t)),
    ])
    p, q = (a * c + b * total) / (c + n * b), b * c / (c + n * b)
    yield _with_future(conjugate.NORMAL, NOISE, [
        _next("Normal({}, var={})", (p, q + c), [-1, 0.5, 3],
              lambda p, q, z: stats.norm.logpdf(z, p, q**0.5)),
        mean("z", p, itself),
        covariance("Cov(z, t | x)", q, itself, itself),
    ])


def _log_gamma(x, shape, rate):
    return stats.gamma.logpdf(x, shape, scale=1 / rate)


def _log_normal(x, centre, precision):
    return stats.norm.logpdf(x, centre, precision**-0.5)


def _pairs():
    noise = "Normal(t, precision=s)", lambda x, v, t, s: _log_normal(x, t, s), conjugate.real
    about_t = squares - 2 * t * total + n * t**2
    m, k, p = (c + total) / (c + n), c + n, a + n / 2
    q = b + (squares + c - (c + total) ** 2 / k) / 2
    yield Model(
        "t, s ~ NormalGamma(1, c, a, rate=b)",
        lambda v, t, s: _log_normal(t, 1, v.c * s) + _log_gamma(s, v.a, v.b),
        lambda v: oracle.half_plane(np.average([1, *v.x], weights=[v.c] + [1] * len(v.x))),
        *noise,
        [
            Law("t, s | x ~ NormalGamma({}, {}, {}, rate={})", (m, k, p, q), Posterior.joint,
                lambda m, k, p, q, t, s: _log_normal(t, m, k * s) + _log_gamma(s, p, q)),
            Law("t | x ~ StudentT({}, {}, scale2={})", (2 * p, m, q / (p * k)), FIRST,
                lambda df, m, square, t: stats.t.logpdf(t, df, m, square**0.5)),
            Law("s | x ~ Gamma({}, rate={})", (p, q), SECOND, lambda p, q, s: _log_gamma(s, p, q)),
            Law("t | s, x ~ Normal({}, precision={})", (m, k * s), FIRST_GIVEN,
                lambda m, k, t, s: _log_normal(t, m, k)),
            Kernel("t, s | x propto {}",
                   (s**p / sp.sqrt(s) * sp.exp(-s * (b + (about_t + c * (t - 1) ** 2) / 2)),),
                   Posterior.joint),
            Kernel("t | x propto {}", ((2 * q + k * (t - m) ** 2) ** (-p - sp.S.Half),), FIRST),
            mean("t s", m * p / q, lambda t, s: t * s),
            mean("s", p / q, lambda t, s: s),
            variance("t", q / ((p - 1) * k), itself),
        ],
    )
    m, k, q = (c + s * total) / (c + n * s), c + n * s, b + about_t / 2
    yield Model(
        "t ~ Normal(1, precision=c)\ns ~ Gamma(a, rate=b)",
        lambda v, t, s: _log_normal(t, 1, v.c) + _log_gamma(s, v.a, v.b),
        lambda v: oracle.half_plane(np.mean(v.x), 0.025),
        *noise,
        [
            Law("t | s, x ~ Normal({}, var={})", (m, 1 / k), FIRST_GIVEN,
                lambda m, var, t, s: _log_normal(t, m, 1 / var)),
            Law("s | t, x ~ Gamma({}, rate={})", (p, q), SECOND_GIVEN,
                lambda p, q, t, s: _log_gamma(s, p, q)),
            Kernel("s | t, x propto {}", (s ** (p - 1) * sp.exp(-q * s),), SECOND_GIVEN),
            Kernel("t | x propto {}", (sp.exp(-c * (t - 1) ** 2 / 2) * q**-p,), FIRST),
        ],
    )


def _blend(weight, first, second):
    inside = np.where((weight >= 0) & (weight <= 1), weight, np.nan)
    return np.logaddexp(np.log(inside) + first, np.log1p(-inside) + second)


def _mixtures():
    p, q, r, u = a + total, b + n - total, c + total, 2 + n - total
    first, second = B(p, q) / B(a, b), 2 * B(r, u) / B(c, 2)
    w = first / (first + second)
    yield Model(
        "t ~ 1/3 Beta(a, b) + 2/3 Beta(c, 2)",
        lambda v, t: _blend(1 / 3, stats.beta.logpdf(t, v.a, v.b), stats.beta.logpdf(t, v.c, 2)),
        lambda v: oracle.unit(),
        *BERNOULLI,
        [
            Law("t | x ~ ({0}) Beta({1}, {2}) + (1 - ({0})) Beta({3}, {4})", (w, p, q, r, u),
                Posterior.joint,
                lambda w, p, q, r, u, t: _blend(w, stats.beta.logpdf(t, p, q),
                                                stats.beta.logpdf(t, r, u))),
            *kernels(t ** (p - 1) * (1 - t) ** (q - 1) / B(a, b)
                     + 2 * t ** (r - 1) * (1 - t) ** (u - 1) / B(c, 2)),
            mean("t", w * p / (p + q) + (1 - w) * r / (r + u), itself),
        ],
    )
    k, p, q = n + 1 / b, total / (n + 1 / b), (total + a / b) / (n + 1 / b)
    w = 1 / (1 + sp.exp(a * (2 * total - n * a) / (2 * (n * b + 1))))
    yield Model(
        "t ~ 1/2 Normal(0, var=b) + 1/2 Normal(a, var=b)",
        lambda v, t: _blend(1 / 2, _log_normal(t, 0, 1 / v.b), _log_normal(t, v.a, 1 / v.b)),
        lambda v: oracle.line(),
        "Normal(t, var=1)", lambda x, v, t: stats.norm.logpdf(x, t), conjugate.real,
        [
            Law("t | x ~ ({0}) Normal({1}, precision={3}) + (1 - ({0})) Normal({2}, precision={3})",
                (w, p, q, k), Posterior.joint,
                lambda w, p, q, k, t: _blend(w, _log_normal(t, p, k), _log_normal(t, q, k))),
            mean("t", w * p + (1 - w) * q, itself),
            variance("t", 1 / k + w * (1 - w) * (p - q) ** 2, itself),
        ],
    )


def _cut_gamma(shape, rate, lower, t):
    inside = _log_gamma(t, shape, rate) - stats.gamma.logsf(lower, shape, scale=1 / rate)
    return inside + np.log(t >= lower)


def _truncations():
    p, q = a + total, b + n
    yield Model(
        "t ~ Gamma(a, rate=b) on (c, oo)", conjugate.GAMMA[1], lambda v: oracle.above(v.c),
        *POISSON,
        [
            Law("t | x ~ Gamma({}, rate={}) on ({}, oo)", (p, q, c), Posterior.joint, _cut_gamma),
            *kernels(t ** (p - 1) * sp.exp(-q * t)),
        ],
    )
    m, sd = (a * c + b * total) / (c + n * b), sp.sqrt(b * c / (c + n * b))
    z = (m - 1) / sd
    yield Model(
        "t ~ Normal(a, var=b) on (1, oo)", conjugate.NORMAL[1], lambda v: oracle.above(1),
        *NOISE,
        [
            law("Normal({}, sd={}) on ({}, oo)", (m, sd, sp.S.One),
                lambda m, sd, lower: (stats.truncnorm, (lower - m) / sd, np.inf, m, sd)),
            *kernels(sp.exp(-((t - m) ** 2) / (2 * sd**2))),
            mean("t", m + sd * sp.exp(-(z**2) / 2) / (sp.sqrt(2 * sp.pi) * Phi(z)), itself),
        ],
    )


def _log_dirichlet(p, q, r, t1, t2, t3):
    constant = special.gammaln(p + q + r) - sum(map(special.gammaln, (p, q, r)))
    return constant + (p - 1) * np.log(t1) + (q - 1) * np.log(t2) + (r - 1) * np.log(t3)


def _dirichlets():
    p, q, r, whole = a + ones, b + twos, c + n - ones - twos, a + b + c + n
    yield Model(
        "t ~ Dirichlet([a, b, c])\nz ~ Categorical(t)",
        lambda v, **shares: _log_dirichlet(v.a, v.b, v.c, **shares),
        lambda v: oracle.triangle(),
        "Categorical(t)", lambda x, v, **shares: np.log(shares[f"t{x}"]),
        lambda random: random.randint(1, 3),
        [
            Law("t | x ~ Dirichlet([{}, {}, {}])", (p, q, r), Posterior.joint, _log_dirichlet),
            Law("t[1] | x ~ Beta({}, {})", (p, whole - p), FIRST,
                lambda p, q, t1: stats.beta.logpdf(t1, p, q)),
            Kernel("t | x propto {}", (t1 ** (p - 1) * t2 ** (q - 1) * t3 ** (r - 1),),
                   Posterior.joint),
            mean("t[2]", q / whole, lambda t2, **_: t2),
            covariance("Cov(t[1], t[3] | x)", -p * r / (whole**2 * (whole + 1)),
                       lambda t1, **_: t1, lambda t3, **_: t3),
            chance_of(3, r / whole),
        ],
    )
# fmt: on


KINDS = {
    "conjugate": conjugate.MODELS,
    "predictive": [*_predictives()],
    "two-unknowns": [*_pairs()],
    "mixture": [*_mixtures()],
    "truncated": [*_truncations()],
    "dirichlet": [*_dirichlets()],
}
