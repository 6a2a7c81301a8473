"""Truncations and mixtures of frozen SciPy distributions, frozen in their turn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import integrate, special, stats

from symbayes.errors import UnsupportedError
from symbayes.export.search import least_reaching


def _is_discrete(law: Any) -> bool:
    return isinstance(law.dist, stats.rv_discrete)


def _log_density(law: Any, x: Any) -> Any:
    return law.logpmf(x) if _is_discrete(law) else law.logpdf(x)


def _frozen(
    name: str, discrete: bool, ends: tuple[float, float], **methods: Callable[..., Any]
) -> Any:
    """SciPy rebuilds a distribution from its class, so the methods must belong to a class."""
    kind, suffix = (stats.rv_discrete, "pmf") if discrete else (stats.rv_continuous, "pdf")
    log_density = methods.pop("log_density")
    methods |= {f"log{suffix}": log_density, suffix: lambda _, x: np.exp(log_density(_, x))}
    made = type(name, (kind,), {f"_{key}": method for key, method in methods.items()})
    return made(a=ends[0], b=ends[1], name=name)()


def mixed(parts: Sequence[Any], weights: Any) -> Any:
    parts, weights = [p for p, w in zip(parts, weights, strict=True) if w > 0], weights[weights > 0]
    lowers, uppers = zip(*(part.support() for part in parts), strict=True)

    def average(summary: Callable[[Any], Any]) -> Any:
        return sum(weight * summary(part) for weight, part in zip(weights, parts, strict=True))

    def log_density(_: Any, x: Any) -> Any:
        logs = [np.log(w) + _log_density(part, x) for w, part in zip(weights, parts, strict=True)]
        return special.logsumexp(logs, axis=0)

    def moments(_: Any) -> tuple[float, float, None, None]:
        mean = average(lambda part: part.mean())
        spread = average(lambda part: part.var() + (part.mean() - mean) ** 2)
        return mean, spread if np.isfinite(mean) else mean, None, None

    def draws(_: Any, size: Any = None, random_state: Any = None) -> Any:
        chosen = np.asarray(random_state.choice(len(parts), size, p=weights / weights.sum()))
        drawn = np.empty(chosen.shape)
        for place, part in enumerate(parts):
            drawn[chosen == place] = part.rvs(np.sum(chosen == place), random_state=random_state)
        return drawn

    return _frozen(
        "mixture",
        _is_discrete(parts[0]),
        (min(lowers), max(uppers)),
        log_density=log_density,
        cdf=lambda _, x: average(lambda part: part.cdf(x)),
        sf=lambda _, x: average(lambda part: part.sf(x)),
        ppf=lambda own, level: least_reaching(own.cdf, level),
        stats=moments,
        munp=lambda _, order: average(lambda part: part.moment(order)),
        rvs=draws,
    )


def truncated(base: Any, lower: float, upper: float) -> Any:
    if base.dist.name == "norm":
        loc, scale = base.args
        return stats.truncnorm((lower - loc) / scale, (upper - loc) / scale, loc, scale)
    discrete = _is_discrete(base)
    before = lower - discrete
    # The tail that the interval lies in keeps its digits.
    from_above = base.cdf(before) > 0.5

    def between(start: Any, end: Any) -> Any:
        return base.sf(start) - base.sf(end) if from_above else base.cdf(end) - base.cdf(start)

    if not (mass := between(before, upper)) > 1e-300:
        raise UnsupportedError(
            "The truncation is too far into the tail for SciPy.", "Use lambdify for its density."
        )

    def quantile(own: Any, level: Any) -> Any:
        if discrete:
            return least_reaching(own.cdf, level)
        if from_above:
            return np.clip(base.isf(base.sf(upper) + (1 - level) * mass), lower, upper)
        return np.clip(base.ppf(base.cdf(lower) + level * mass), lower, upper)

    def average(own: Any, order: int, centre: float = 0.0) -> float:
        if np.isinf(upper - lower) and not np.isfinite(base.moment(order)):
            return np.inf if np.isinf(upper) or order % 2 == 0 else -np.inf
        if discrete:
            return float(
                own.expect(lambda x: (x - centre) ** order, maxcount=10**7, tolerance=1e-16)
            )
        # Over levels, even the narrowest peak is spread out evenly.
        return float(
            integrate.tanhsinh(lambda u: (quantile(own, u) - centre) ** order, 0, 1).integral
        )

    def moments(own: Any) -> tuple[float, float, None, None]:
        mean = average(own, 1)
        return mean, average(own, 2, mean) if np.isfinite(mean) else np.inf, None, None

    return _frozen(
        f"truncated_{base.dist.name}",
        discrete,
        (lower, upper),
        log_density=lambda _, x: _log_density(base, x) - np.log(mass),
        cdf=lambda _, x: between(before, x) / mass,
        sf=lambda _, x: between(x, upper) / mass,
        ppf=quantile,
        stats=moments,
        munp=lambda own, order: average(own, int(order)),
    )
