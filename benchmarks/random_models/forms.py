"""Each way of writing each scalar family, beside the `scipy.stats` law that it means."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True, eq=False)
class Form:
    family: str
    ranges: dict[str, str]
    """For each keyword, the kind of number that it takes: a key of `generator.CONSTANTS`."""
    law: stats.rv_continuous | stats.rv_discrete
    arguments: Callable[..., tuple]
    """From the notation's arguments to SciPy's: shapes, location and scale."""
    option: str = ""

    @property
    def discrete(self):
        return isinstance(self.law, stats.rv_discrete)


def _form(family, ranges, law, arguments, option=""):
    pairs = (entry.partition(":") for entry in ranges.split())
    return Form(family, {key: kind or "positive" for key, _, kind in pairs}, law, arguments, option)


def _beta(mean, size):
    return mean * size, (1 - mean) * size


class _HalfT(stats.rv_continuous):
    def _logpdf(self, x, df):
        return np.log(2) + stats.t.logpdf(x, df)

    def _pdf(self, x, df):
        return 2 * stats.t.pdf(x, df)

    def _sf(self, x, df):
        return 2 * stats.t.sf(x, df)

    def _cdf(self, x, df):
        return stats.f.cdf(x**2, 1, df)

    def _ppf(self, level, df):
        return np.sqrt(stats.f.ppf(level, 1, df))


_HALF_T = _HalfT(a=0, name="half_t")
FAILURES, TRIALS = "counts=failures", "counts=trials"

FORMS = [
    _form("Normal", "mean:real var", stats.norm, lambda m, v: (m, v**0.5)),
    _form("Normal", "mean:real sd", stats.norm, lambda m, s: (m, s)),
    _form("Normal", "mean:real precision", stats.norm, lambda m, t: (m, t**-0.5)),
    _form("LogNormal", "mu:real var", stats.lognorm, lambda m, v: (v**0.5, 0, np.exp(m))),
    _form("LogNormal", "mu:real sd", stats.lognorm, lambda m, s: (s, 0, np.exp(m))),
    _form("LogNormal", "mu:real precision", stats.lognorm, lambda m, t: (t**-0.5, 0, np.exp(m))),
    _form("Gamma", "shape rate", stats.gamma, lambda a, b: (a, 0, 1 / b)),
    _form("Gamma", "shape scale", stats.gamma, lambda a, s: (a, 0, s)),
    _form("Gamma", "mean:large var", stats.gamma, lambda m, v: (m**2 / v, 0, v / m)),
    _form("Gamma", "mean:large sd:small", stats.gamma, lambda m, s: ((m / s) ** 2, 0, s**2 / m)),
    _form("Exponential", "rate", stats.expon, lambda b: (0, 1 / b)),
    _form("Exponential", "scale", stats.expon, lambda s: (0, s)),
    _form("Exponential", "mean", stats.expon, lambda s: (0, s)),
    _form("Beta", "alpha beta", stats.beta, lambda a, b: (a, b)),
    _form("Beta", "mean:unit concentration:large", stats.beta, _beta),
    _form("Beta", "mean:middle var:tiny", stats.beta, lambda m, v: _beta(m, m * (1 - m) / v - 1)),
    _form("Beta", "mean:middle sd:tiny", stats.beta, lambda m, s: _beta(m, m * (1 - m) / s**2 - 1)),
    _form("InverseGamma", "shape scale", stats.invgamma, lambda a, s: (a, 0, s)),
    _form("ChiSquared", "df", stats.chi2, lambda d: (d,)),
    _form(
        "ScaledInvChiSquared", "df:large var", stats.invgamma, lambda d, v: (d / 2, 0, d * v / 2)
    ),
    _form("Uniform", "lower:zero upper", stats.uniform, lambda a, b: (a, b - a)),
    _form("Uniform", "lower:negative upper", stats.uniform, lambda a, b: (a, b - a)),
    _form("Pareto", "shape scale", stats.pareto, lambda a, s: (a, 0, s)),
    _form("Lomax", "shape scale", stats.lomax, lambda a, s: (a, 0, s)),
    _form("Weibull", "shape scale", stats.weibull_min, lambda a, s: (a, 0, s)),
    _form("StudentT", "df loc:real scale", stats.t, lambda d, m, s: (d, m, s)),
    _form("StudentT", "df loc:real scale2", stats.t, lambda d, m, v: (d, m, v**0.5)),
    _form("Cauchy", "loc:real scale", stats.cauchy, lambda m, s: (m, s)),
    _form("Laplace", "loc:real scale", stats.laplace, lambda m, s: (m, s)),
    _form("Logistic", "loc:real scale", stats.logistic, lambda m, s: (m, s)),
    _form("Gumbel", "loc:real scale", stats.gumbel_r, lambda m, s: (m, s)),
    _form("F", "df1:large df2:large", stats.f, lambda a, b: (a, b)),
    _form("HalfStudentT", "df:large scale", _HALF_T, lambda v, s: (v, 0, s)),
    _form("Rayleigh", "scale", stats.rayleigh, lambda s: (0, s)),
    _form("HalfNormal", "scale", stats.halfnorm, lambda s: (0, s)),
    _form("HalfCauchy", "scale", stats.halfcauchy, lambda s: (0, s)),
    _form("Nakagami", "shape:large spread", stats.nakagami, lambda a, w: (a, 0, w**0.5)),
    _form("InverseGaussian", "mean shape", stats.invgauss, lambda m, a: (m / a, 0, a)),
    _form("VonMises", "loc:real concentration", stats.vonmises, lambda m, k: (k, m)),
    _form("BetaPrime", "alpha beta", stats.betaprime, lambda a, b: (a, b)),
    _form("BetaPrime", "alpha beta scale", stats.betaprime, lambda a, b, s: (a, b, 0, s)),
    _form(
        "GeneralizedInverseGaussian",
        "p:order a b",
        stats.geninvgauss,
        lambda p, a, b: (p, (a * b) ** 0.5, 0, (b / a) ** 0.5),
    ),
    _form("Bernoulli", "p:unit", stats.bernoulli, lambda p: (p,)),
    _form("Binomial", "n:count p:unit", stats.binom, lambda n, p: (n, p)),
    _form("Poisson", "rate", stats.poisson, lambda r: (r,)),
    _form("Poisson", "mean", stats.poisson, lambda r: (r,)),
    _form("Geometric", "p:unit", stats.geom, lambda p: (p,), TRIALS),
    _form("Geometric", "p:unit", stats.geom, lambda p: (p, -1), FAILURES),
    _form("NegativeBinomial", "r:few p:unit", stats.nbinom, lambda r, p: (r, p, r), TRIALS),
    _form("NegativeBinomial", "r p:unit", stats.nbinom, lambda r, p: (r, p), FAILURES),
    _form("BetaBinomial", "n:count alpha beta", stats.betabinom, lambda n, a, b: (n, a, b)),
    _form(
        "BetaNegativeBinomial",
        "r:few alpha:large beta",
        stats.betanbinom,
        lambda r, a, b: (r, a, b),
    ),
    _form("DiscreteUniform", "lower:one upper:count", stats.randint, lambda a, b: (a, b + 1)),
    _form(
        "Hypergeometric",
        "population:many successes:count draws:few",
        stats.hypergeom,
        lambda total, good, draws: (total, good, draws),
    ),
]


def forms_of(family):
    return [form for form in FORMS if form.family == family]


FAMILIES = list(dict.fromkeys(form.family for form in FORMS))
