"""Means and quantiles by sampling, each with its Monte Carlo error."""

from math import ceil, sqrt

import numpy as np
from sympy import Basic, Expr

from symbayes.algebra.functions import Indicator
from symbayes.answers.sampling.diagnostics import LEAST_ESS, effective_size
from symbayes.answers.sampling.existence import Moments
from symbayes.answers.sampling.posterior import Run
from symbayes.answers.setting import Setting
from symbayes.errors import LimitError, NoAnswerError, UnsupportedError
from symbayes.numerics.floats.scope import Floats

DRAWS, CHAINS, SEED = 20_000, 16, 0
_FEWEST_BEYOND = 10
"""Effective draws that must lie beyond a quantile."""


def draws_of(setting: Setting, expression: Basic, count: int = 4000) -> Floats:
    """Its value at each draw, with shape (chain, draw, …), from chains that have mixed."""
    key = Run, count
    if key not in setting.numeric_laws:
        setting.numeric_laws[key] = Run(setting, CHAINS, ceil(count / CHAINS), SEED)
    run, expression = setting.numeric_laws[key], setting.namer.spelt_out(expression)
    names = frozenset().union(*map(setting.roots_of, setting.unknowns_in(expression)))
    run.region.require_values(expression, *run.missing(names))
    try:
        run.include(names)
        values = run.values_of(expression)
    except (LimitError, UnsupportedError) as error:
        raise NoAnswerError(
            f"No closed form was found, and sampling failed. {error.cause}"
        ) from None
    if warning := next((text for name, text in run.warnings.items() if name in names), None):
        raise NoAnswerError(f"No closed form was found. {warning}")
    return values


def mean(setting: Setting, g: Expr) -> tuple[float, float]:
    """E(g), only where it is shown to exist."""
    if Moments not in setting.numeric_laws:
        setting.numeric_laws[Moments] = Moments(setting)
    moments = setting.numeric_laws[Moments]
    if not moments.exists(g):
        raise NoAnswerError(
            "This mean could not be shown to exist, and a sampler gives a number either way: the "
            "function is unbounded, and neither the prior's moments nor the posterior's tails "
            "settle it. Ask for a quantile or a probability, or use a prior with lighter tails."
        )
    values = draws_of(setting, g, DRAWS)
    _require_defined(values)
    squares = (values - values.mean()) ** 2
    if not (squares.max() <= squares.sum() / 2 or moments.is_bounded(g)):
        raise NoAnswerError("This mean rests on a few extreme draws, so sampling can't find it.")
    # What no draw has shown may still have a probability of a few in the number of draws.
    unseen = 1 / values.size if g.has(Indicator) else 0.0
    error = values.std() / sqrt(_effective(values)) if values.min() < values.max() else unseen
    return float(values.mean()), float(error)


def quantile(setting: Setting, g: Expr, level: float) -> tuple[float, float]:
    """The error is half the distance between the quantiles one standard error to either side."""
    values = draws_of(setting, g, DRAWS)
    _require_defined(values)
    point = np.quantile(values, level, method="inverted_cdf")
    size = _effective((values <= point).astype(float))
    if size * min(level, 1 - level) < _FEWEST_BEYOND:
        raise NoAnswerError("That level is too far out in the tail to be found by sampling.")
    spread = sqrt(level * (1 - level) / size)
    low, high = np.quantile(values, [level - spread, level + spread], method="inverted_cdf")
    return float(point), float(high - low) / 2


def _require_defined(values: Floats) -> None:
    if np.isnan(values).any():
        raise NoAnswerError("The function is undefined at some values that the posterior allows.")


def _effective(values: Floats) -> float:
    size = float(np.fmin(effective_size(values), values.size))
    if size < LEAST_ESS / 4:
        raise NoAnswerError(
            f"The chains have not mixed for this quantity: it has {size:.0f} effective draws."
        )
    return size
