"""Models with one unknown t and a conjugate prior. The constants are a, b and c; the data, x."""

from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy import stats

from . import oracle
from .claims import Kernel, Law, deviation, mean, variance
from .formulas import a, b, c, logs, n, squares, t, top, total
from .oracle import Posterior


class Model(NamedTuple):
    """`prior` is whole lines, and `claims` are right. `datum` draws an observation."""

    prior: str
    log_prior: object
    grid: object
    likelihood: str
    log_likelihood: object
    datum: object
    claims: list


def count(random):
    return random.randint(0, 6)


def bit(random):
    return random.randint(0, 1)


def size(random):
    return random.randint(1, 40) / 8


def real(random):
    return random.randint(-30, 30) / 8


def itself(t, **_):
    return t


def law(text, formulas, family):
    """`family` gives SciPy's distribution and its arguments: shapes, location and scale."""

    def logpdf(*numbers, t):
        distribution, *arguments = family(*numbers)
        return distribution.logpdf(t, *arguments)

    return Law(f"t | x ~ {text}", formulas, Posterior.joint, logpdf)


def kernels(kernel, *constants):
    return [Kernel("t | x propto {}", (kernel * k,), Posterior.joint) for k in (1, n, *constants)]


# fmt: off
def gamma(p, q):
    return [
        law("Gamma({}, rate={})", (p, q), lambda u, v: (stats.gamma, u, 0, 1 / v)),
        law("Gamma({}, scale={})", (p, 1 / q), lambda u, v: (stats.gamma, u, 0, v)),
        law("Gamma(mean={}, var={})", (p / q, p / q**2),
            lambda u, v: (stats.gamma, u * u / v, 0, v / u)),
        *kernels(t ** (p - 1) * sp.exp(-q * t), q**2, sp.exp(-p)),
        mean("t", p / q, itself),
        mean("t^2", p * (p + 1) / q**2, lambda t: t**2),
        mean("exp(-t)", (q / (q + 1)) ** p, lambda t: np.exp(-t)),
        variance("t", p / q**2, itself),
        deviation("t", sp.sqrt(p) / q, itself),
    ]


def beta(p, q):
    return [
        law("Beta({}, {})", (p, q), lambda u, v: (stats.beta, u, v)),
        law("Beta(mean={}, concentration={})", (p / (p + q), p + q),
            lambda u, v: (stats.beta, u * v, (1 - u) * v)),
        *kernels(t ** (p - 1) * (1 - t) ** (q - 1), q**2, sp.exp(-p)),
        mean("t", p / (p + q), itself),
        mean("t (1 - t)", p * q / ((p + q) * (p + q + 1)), lambda t: t * (1 - t)),
        variance("t", p * q / ((p + q) ** 2 * (p + q + 1)), itself),
    ]


def normal(p, q):
    return [
        law("Normal({}, var={})", (p, q), lambda u, v: (stats.norm, u, v**0.5)),
        law("Normal({}, precision={})", (p, 1 / q), lambda u, v: (stats.norm, u, v**-0.5)),
        law("Normal({}, sd={})", (p, sp.sqrt(q)), lambda u, v: (stats.norm, u, v)),
        *kernels(sp.exp(-((t - p) ** 2) / (2 * q)), q**2, sp.exp(-p)),
        mean("t", p, itself),
        mean("t^2", p**2 + q, lambda t: t**2),
        mean("exp(t)", sp.exp(p + q / 2), lambda t: np.exp(t)),
        variance("t", q, itself),
    ]


def inverse_gamma(p, q):
    return [
        law("InverseGamma({}, {})", (p, q), lambda u, v: (stats.invgamma, u, 0, v)),
        law("ScaledInvChiSquared({}, {})", (2 * p, q / p),
            lambda u, v: (stats.invgamma, u / 2, 0, u * v / 2)),
        *kernels(t ** (-p - 1) * sp.exp(-q / t), q**2, sp.exp(-p)),
        mean("1/t", p / q, lambda t: 1 / t),
        variance("1/t", p / q**2, lambda t: 1 / t),
    ]


def pareto(p, q):
    return [
        law("Pareto(shape={}, scale={})", (p, q), lambda u, v: (stats.pareto, u, 0, v)),
        mean("t", p * q / (p - 1), itself),
        mean("1/t", p / (q * (p + 1)), lambda t: 1 / t),
        mean("log(t)", sp.log(q) + 1 / p, lambda t: np.log(t)),
    ]


# Each prior has its line, its log density and its grid.
GAMMA = ("t ~ Gamma(a, rate=b)", lambda v, t: stats.gamma.logpdf(t, v.a, scale=1 / v.b),
         lambda v: oracle.above(0))
BETA = ("t ~ Beta(a, b)", lambda v, t: stats.beta.logpdf(t, v.a, v.b), lambda v: oracle.unit())
NORMAL = ("t ~ Normal(a, var=b)", lambda v, t: stats.norm.logpdf(t, v.a, v.b**0.5),
          lambda v: oracle.line())
INVERSE = ("t ~ InverseGamma(a, b)", lambda v, t: stats.invgamma.logpdf(t, v.a, scale=v.b),
           lambda v: oracle.above(0))
PARETO = ("t ~ Pareto(shape=a, scale=b)", lambda v, t: stats.pareto.logpdf(t, v.a, scale=v.b),
          lambda v: oracle.above(max(v.b, *v.x)))
FLAT = ("t ~ Flat()", lambda v, t: 0 * t, lambda v: oracle.line())

# Each likelihood has its family, its log density and a way to draw a datum.
POISSON = ("Poisson(t)", lambda x, v, t: stats.poisson.logpmf(x, t), count)
EXPONENTIAL = ("Exponential(rate=t)", lambda x, v, t: stats.expon.logpdf(x, scale=1 / t), size)
BERNOULLI = ("Bernoulli(t)", lambda x, v, t: stats.bernoulli.logpmf(x, t), bit)
BINOMIAL = ("Binomial(6, t)", lambda x, v, t: stats.binom.logpmf(x, 6, t), count)
NOISE = ("Normal(t, var=c)", lambda x, v, t: stats.norm.logpdf(x, t, v.c**0.5), real)

MODELS = [
    Model(*GAMMA, *POISSON, gamma(a + total, b + n)),
    Model(*GAMMA, "Poisson(c t)", lambda x, v, t: stats.poisson.logpmf(x, v.c * t), count,
          gamma(a + total, b + c * n)),
    Model(*GAMMA, *EXPONENTIAL, gamma(a + n, b + total)),
    Model(*GAMMA, "Gamma(c, rate=t)", lambda x, v, t: stats.gamma.logpdf(x, v.c, 0, 1 / t), size,
          gamma(a + n * c, b + total)),
    Model(*GAMMA, "Normal(0, precision=t)", lambda x, v, t: stats.norm.logpdf(x, 0, t**-0.5), real,
          gamma(a + n / 2, b + squares / 2)),
    Model(*GAMMA, "Pareto(shape=t, scale=1)", lambda x, v, t: stats.pareto.logpdf(x, t),
          lambda random: 1 + size(random), gamma(a + n, b + logs)),
    Model(*BETA, *BERNOULLI, beta(a + total, b + n - total)),
    Model(*BETA, *BINOMIAL, beta(a + total, b + 6 * n - total)),
    Model(*BETA, "Geometric(t, counts=failures)", lambda x, v, t: stats.geom.logpmf(x + 1, t),
          count, beta(a + n, b + total)),
    Model(*BETA, "NegativeBinomial(3, t, counts=failures)",
          lambda x, v, t: stats.nbinom.logpmf(x, 3, t), count, beta(a + 3 * n, b + total)),
    Model(*NORMAL, *NOISE, normal((a * c + b * total) / (c + n * b), b * c / (c + n * b))),
    Model(*NORMAL, "LogNormal(t, precision=c)",
          lambda x, v, t: stats.lognorm.logpdf(x, v.c**-0.5, scale=np.exp(t)), size,
          normal((a / b + c * logs) / (1 / b + n * c), 1 / (1 / b + n * c))),
    Model(*FLAT, "Normal(2 t, var=c)", lambda x, v, t: stats.norm.logpdf(x, 2 * t, v.c**0.5), real,
          normal(total / (2 * n), c / (4 * n))),
    Model(*INVERSE, "Normal(0, var=t)", lambda x, v, t: stats.norm.logpdf(x, 0, t**0.5), real,
          inverse_gamma(a + n / 2, b + squares / 2)),
    Model(*INVERSE, "Exponential(mean=t)", lambda x, v, t: stats.expon.logpdf(x, scale=t), size,
          inverse_gamma(a + n, b + total)),
    Model(*PARETO, "Uniform(0, t)", lambda x, v, t: stats.uniform.logpdf(x, 0, t), size,
          pareto(a + n, sp.Max(b, top))),
]
# fmt: on
