"""NumPy's own generators, for the common scalar families. Any other is drawn by its formulas."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtri_exp
from sympy import Expr

from symbayes.answers.sampling.sheet import Drawer, Sheet, State
from symbayes.families.base import Distribution
from symbayes.families.continuous.beta import Beta
from symbayes.families.continuous.gamma import Gamma
from symbayes.families.continuous.inverse_gamma import InverseGamma
from symbayes.families.continuous.inverse_gaussian import InverseGaussian
from symbayes.families.continuous.normal import Normal
from symbayes.families.continuous.student_t import StudentT
from symbayes.families.counts.bernoulli import Bernoulli
from symbayes.families.counts.beta_binomial import BetaBinomial
from symbayes.families.counts.binomial import Binomial
from symbayes.families.counts.negative_binomial import NegativeBinomial
from symbayes.families.counts.poisson import Poisson
from symbayes.families.truncated import Truncated
from symbayes.numerics.floats.scope import Floats

Rng = np.random.Generator
Size = tuple[int, ...]

TINY = 1e-300
"""A draw that underflows is raised to this, so that its log and its reciprocal stay finite."""
_LARGEST_RATE = 1e15


def gamma(rng: Rng, size: Size, shape: Any) -> Floats:
    return np.maximum(rng.standard_gamma(shape, size), TINY)


def _beta(rng: Rng, size: Size, alpha: Floats, beta: Floats) -> Floats:
    return np.clip(rng.beta(alpha, beta, size), TINY, 1 - 2.0**-53)


def _binomial(rng: Rng, size: Size, trials: Floats, chance: Floats) -> Any:
    return rng.binomial(trials.astype(np.int64), chance, size)


def _poisson(rng: Rng, size: Size, rate: Floats) -> Floats:
    counts = rng.poisson(np.minimum(rate, _LARGEST_RATE), size)
    vast = np.rint(rate + np.sqrt(rate / _LARGEST_RATE) * (counts - _LARGEST_RATE))
    return np.where(rate > _LARGEST_RATE, vast, counts)


def _cut_normal(rng: Rng, size: Size, mean: Floats, sd: Floats, *ends: Floats) -> Floats:
    """By the log of the distribution function, on the side where it keeps its digits."""
    low, high = ((end - mean) / sd for end in ends)
    side = np.where(low > 0, -1.0, 1.0)
    share = rng.random(size)
    level = np.logaddexp(
        log_ndtr(side * low) + np.log1p(-share), log_ndtr(side * high) + np.log(share)
    )
    return np.clip(mean + sd * side * ndtri_exp(level), ends[0], ends[1])


_GENERATORS: dict[type, tuple[tuple[str, ...], Callable[..., Any]]] = {
    Normal: (("centre", "sd"), lambda rng, size, mean, sd: mean + sd * rng.standard_normal(size)),
    Gamma: (("shape", "rate"), lambda rng, size, shape, rate: gamma(rng, size, shape) / rate),
    InverseGamma: (("shape", "scale"), lambda rng, size, a, scale: scale / gamma(rng, size, a)),
    Beta: (("alpha", "beta"), _beta),
    StudentT: (
        ("df", "loc", "scale"),
        lambda rng, size, df, loc, scale: loc + scale * rng.standard_t(df, size),
    ),
    InverseGaussian: (("centre", "shape"), lambda rng, size, *both: rng.wald(*both, size)),
    Bernoulli: (("p",), lambda rng, size, p: _binomial(rng, size, np.ones(1), p)),
    Binomial: (("n", "p"), _binomial),
    Poisson: (("rate",), _poisson),
    BetaBinomial: (
        ("n", "alpha", "beta"),
        lambda rng, size, n, *shapes: _binomial(rng, size, n, _beta(rng, size, *shapes)),
    ),
    NegativeBinomial: (
        ("least", "r", "p"),
        lambda rng, size, least, r, p: (
            least + _poisson(rng, size, gamma(rng, size, r) * (1 - p) / p)
        ),
    ),
}


def generator_of(law: Distribution) -> tuple[list[Expr], Callable[..., Any]] | None:
    """The parameters, and the function that takes their values."""
    if isinstance(law, Truncated) and isinstance(law.base, Normal):
        return [law.base.centre, law.base.sd, law.lower, law.upper], _cut_normal
    found = next((_GENERATORS[kind] for kind in type(law).__mro__ if kind in _GENERATORS), None)
    return found and ([getattr(law, key) for key in found[0]], found[1])


def generated(parameters: list[Expr], generate: Callable[..., Any], sheet: Sheet) -> Drawer:
    formulas, shape = [*map(sheet.values, parameters)], sheet.shape

    def draw(rng: Rng, state: State, count: int) -> Floats:
        values = [formula(state) for formula in formulas]
        undefined = np.isnan(sum(map(np.abs, values)))
        gaps = undefined.any()
        if gaps:
            values = [np.where(undefined, 1.0, value) for value in values]
        try:
            drawn = np.asarray(generate(rng, (count, *shape), *values), dtype=float)
        except ValueError:
            return np.full((count, *shape), np.nan)
        return np.where(undefined, np.nan, drawn) if gaps else drawn

    return draw
