"""Means and quantiles by sampling, each with its Monte Carlo error."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import ceil, hypot, sqrt
from typing import Any

import numpy as np
from sympy import Abs, Basic, Expr, Max, Min, S, Symbol

from symbayes.algebra.functions import Indicator, When
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.sampling.diagnostics import LEAST_ESS, effective_size
from symbayes.answers.sampling.existence import Moments
from symbayes.answers.sampling.posterior import Run
from symbayes.answers.sampling.tails import has_written_likelihood
from symbayes.engine.summaries.expectation import NOT_FINITE
from symbayes.errors import LimitError, NoAnswerError, OutOfReachError, UnsupportedError
from symbayes.numerics.floats.scope import Floats

DRAWS, CHAINS, SEED = 20_000, 16, 0
_FEWEST_BEYOND = 10
"""Effective draws that must lie beyond a quantile."""
_NEGLIGIBLE = 1e-10
"""Relative: an effect of rounding below this is far less than any Monte Carlo error."""
_MOST_CASES = 16
"""Each other case of a choice costs one more evaluation at all the draws."""
_TAIL = 20
"""The furthest draws, whose spacing gives the index of the tail to within about a quarter."""


def _run(conditioned: ConditionedProblem, count: int) -> Run:
    key = Run, count
    if key not in conditioned.numeric_laws:
        conditioned.numeric_laws[key] = Run(conditioned, CHAINS, ceil(count / CHAINS), SEED)
    return conditioned.numeric_laws[key]


def draws_of(conditioned: ConditionedProblem, expression: Basic, count: int = 4000) -> Floats:
    """Its value at each draw, with shape (chain, draw, …), from chains that have mixed."""
    run, expression = _run(conditioned, count), conditioned.namer.spelt_out(expression)
    names = conditioned.roots_in(expression)
    run.region.require_values(expression, *run.missing(names))
    try:
        run.include(names)
        values = run.values_of(expression)
    except (LimitError, UnsupportedError) as error:
        raise NoAnswerError(
            f"No closed form was found, and sampling failed. {error.cause}"
        ) from None
    if warning := next((text for name, text in run.warnings.items() if name in names), None):
        raise OutOfReachError(f"No closed form was found. {warning}")
    return values


def require_no_endless_tail(conditioned: ConditionedProblem, names: Sequence[Symbol]) -> None:
    """For an answer that takes these unknowns' posterior to exist, but uses no draws of them."""
    if has_written_likelihood(conditioned, names):
        run = _run(conditioned, CHAINS)
        if not run.missing(names):
            with suppress(LimitError, UnsupportedError):
                run.include(names)


def mean(conditioned: ConditionedProblem, g: Expr) -> tuple[float, float]:
    """E(g), only where it is shown to exist."""
    if Moments not in conditioned.numeric_laws:
        conditioned.numeric_laws[Moments] = Moments(conditioned)
    moments = conditioned.numeric_laws[Moments]
    if not moments.exists(g):
        raise NoAnswerError(
            "This mean could not be shown to exist, and a sampler gives a number either way: the "
            "function is unbounded, and neither the prior's moments nor the posterior's tails "
            "settle it. Ask for a quantile or a probability, or use a prior with lighter tails."
        )
    values = draws_of(conditioned, g, DRAWS)
    _require_defined(values)
    if not moments.is_bounded(g) and _has_endless_tail(conditioned, g):
        raise NoAnswerError("Far from the draws this mean keeps growing, so it seems not to exist.")
    squares = (values - values.mean()) ** 2
    is_dominated = squares.max() > squares.sum() / 2
    if _has_wild_tail(values) or (is_dominated and not moments.is_bounded(g)):
        raise NoAnswerError("This mean rests on a few extreme draws, so sampling can't find it.")
    if values.min() < values.max():
        error, furthest = values.std() / sqrt(_effective(values)), 2 * sqrt(squares.max())
    else:
        error, furthest = 0.0, 1.0
    # What few draws or none have shown may still have a chance of a few in the number of draws.
    unseen = max([furthest, *_gaps_to_other_cases(conditioned, g, values)]) / values.size
    return float(values.mean()), _with_rounding(hypot(error, unseen), conditioned, g, values)


def _has_endless_tail(conditioned: ConditionedProblem, g: Expr) -> bool:
    """`Moments` takes the exponentials and products of a written likelihood to be bounded."""
    g = conditioned.namer.spelt_out(g)
    names = conditioned.roots_in(g)
    return _run(conditioned, DRAWS).has_endless_tail(conditioned.parents_first(names), Abs(g))


def _has_wild_tail(values: Floats) -> bool:
    """Whether the furthest draws are spaced like a tail with no mean, by Hill's estimate.

    The mean, even of a bounded function, then comes from values that lie beyond all the draws.
    """
    gaps = np.abs(values - np.median(values))
    logs = np.log(np.sort(gaps[gaps > 0])[-_TAIL:])
    return logs.size > 1 and bool(np.mean(logs[1:] - logs[0]) > 1)


def _gaps_to_other_cases(
    conditioned: ConditionedProblem, g: Expr, values: Floats
) -> Iterator[float]:
    """About how far g would move, if one of its choices went another way."""
    g = conditioned.namer.spelt_out(g)
    for choice, case in islice(_cases(g), _MOST_CASES):
        with np.errstate(all="ignore"):
            gaps = np.abs(_run(conditioned, DRAWS).values_of(g.xreplace({choice: case})) - values)
        if (gaps := gaps[(gaps > 0) & (gaps < np.inf)]).size:
            yield float(np.median(gaps))


def _cases(node: Basic) -> Iterator[tuple[Basic, Expr]]:
    """Each choice outside a condition, with each value that it can take."""
    if isinstance(node, Indicator):
        yield from ((node, S.Zero), (node, S.One))
    parts = [part for part in node.args if isinstance(part, Expr)]
    if isinstance(node, When | Max | Min):
        yield from ((node, part) for part in parts if not part.has(*NOT_FINITE))
    for part in parts:
        yield from _cases(part)


def quantile(conditioned: ConditionedProblem, g: Expr, level: float) -> tuple[float, float]:
    """The error comes from the quantiles at levels a few standard errors to either side."""
    values = draws_of(conditioned, g, DRAWS)
    _require_defined(values)
    point = np.quantile(values, level, method="inverted_cdf")
    size = _effective((values <= point).astype(float))
    if size * min(level, 1 - level) < _FEWEST_BEYOND:
        raise OutOfReachError("That level is too far out in the tail to be found by sampling.")
    spread = sqrt(level * (1 - level) / size)
    levels = level + spread * np.array([-3, -1, 1, 3])
    lowest, low, high, highest = np.quantile(values, levels, method="inverted_cdf")
    # A step in the distribution function may lie just beyond one standard error.
    error = max((high - low) / 2, (highest - point) / 3, (point - lowest) / 3)
    around = (low <= values) & (values <= high)
    return float(point), _with_rounding(float(error), conditioned, g, values, around)


def _with_rounding(
    error: float, conditioned: ConditionedProblem, g: Expr, values: Floats, counted: Any = ...
) -> float:
    """The error with what rounding may do to the counted draws, which must be the smaller part."""
    perturbed = _run(conditioned, DRAWS).perturbed_values_of(conditioned.namer.spelt_out(g))
    with np.errstate(all="ignore"):
        # A perturbation finds about half of the draws that are in doubt.
        doubt = 2 * float(np.fmax(np.abs(perturbed - values), 0)[counted].mean())
    if doubt <= _NEGLIGIBLE * np.abs(values[counted]).mean():
        return error
    if doubt > error:
        raise NoAnswerError(
            "No closed form was found, and sampling can't settle this, because rounding would "
            "decide it: many draws are too close to a bound, or to each other, for floating point."
        )
    return error + doubt


def _require_defined(values: Floats) -> None:
    if np.isnan(values).any():
        raise NoAnswerError("The function is undefined at some values that the posterior allows.")


def _effective(values: Floats) -> float:
    size = float(np.fmin(effective_size(values), values.size))
    if size < LEAST_ESS / 4:
        raise OutOfReachError(
            f"The chains have not mixed for this quantity: it has {size:.0f} effective draws."
        )
    return size
