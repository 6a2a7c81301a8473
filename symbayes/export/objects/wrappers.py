"""Truncations and mixtures of frozen SciPy distributions, frozen in their turn."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, special, stats

from symbayes.errors import UnsupportedError
from symbayes.export.objects.far_tails import MOST_TERMS, log_tail
from symbayes.export.objects.reliable import reliable
from symbayes.export.objects.search import least_leaving, least_reaching
from symbayes.export.plans.accuracy import LOST_DIGITS
from symbayes.numerics.special_logs import mended

_LEAST_SUBTRACTED_MASS = 1e-5
"""Below this mass, a moment loses too many digits as that of the whole law less what is cut."""
_LEAST_MASS, _LEAST_SHARE = 1e-280, 1e-8
"""Of a truncation: so that its own tails are floats, and as a difference of two probabilities."""
_MOST_LISTED = 10**4
_UNDERFLOWING = 1e-300
_FAR, _NARROW = 5, 0.01
"""In standard deviations. SciPy's truncated normal loses its moments beyond these."""
_NEWTON_STEPS, _ROOT_TWO = 5, np.sqrt(2)

Moments = tuple[float, float, None, None]
"""A mean and a variance, as SciPy asks for them. The frozen law finds the rest."""


class Component(NamedTuple):
    """The ends are the law's own. SciPy's come from a location and a scale, and may be rounded."""

    weight: float
    law: Any
    lower: float
    upper: float


def _is_discrete(law: Any) -> bool:
    return isinstance(law.dist, stats.rv_discrete)


def _log_density(law: Any, x: Any) -> Any:
    """SciPy's own, for a part: where that underflows, another part may decide the whole."""
    if isinstance(law, _NormalTail):
        return law.logpdf(x)
    return (law.dist.logpmf if _is_discrete(law) else law.dist.logpdf)(x, *law.args, **law.kwds)


def _reached(law: Any, x: Any) -> Any:
    """Some of SciPy's distribution functions are NaN between whole numbers."""
    return np.floor(x) if _is_discrete(law) else x


def _frozen(
    name: str,
    discrete: bool,
    ends: tuple[float, float],
    indices: tuple[float, float] | None = None,
    **methods: Callable[..., Any],
) -> Any:
    """SciPy rebuilds a distribution from its class, so the methods must belong to a class."""
    kind, suffix = (stats.rv_discrete, "pmf") if discrete else (stats.rv_continuous, "pdf")
    log_density = methods.pop("log_density")
    methods |= {f"log{suffix}": log_density, suffix: lambda x: np.exp(log_density(x))}
    made = type(name, (kind,), {f"_{key}": staticmethod(each) for key, each in methods.items()})
    return reliable(made(a=ends[0], b=ends[1], name=name)(), tail_indices=indices)


def on_points(values: Any, probabilities: Any) -> Any:
    points, places = np.unique(values, return_inverse=True)
    return reliable(stats.rv_discrete(values=(points, np.bincount(places, probabilities)))())


def mixed(components: Sequence[Component]) -> Any:
    mixture = _Mixture(components)
    law = _frozen(
        "mixture",
        mixture.discrete,
        (min(part.lower for part in mixture.parts), max(part.upper for part in mixture.parts)),
        log_density=mixture.log_density,
        cdf=mixture.cdf,
        sf=mixture.tail,
        isf=lambda level: least_leaving(mixture.tail, level, mixture.discrete),
        ppf=lambda level: least_reaching(mixture.cdf, level, mixture.discrete),
        stats=mixture.moments,
        rvs=mixture.draws,
    )
    lower, upper = np.min([part.law.tail_indices for part in mixture.parts], axis=0)
    return reliable(law, [(part.weight, part.law) for part in mixture.parts], (lower, upper))


class _Mixture:
    def __init__(self, components: Sequence[Component]) -> None:
        self.parts = [part for part in components if part.weight > 0]
        self.discrete = _is_discrete(components[0].law)
        self._starts = {part.lower for part in components}

    def average(self, summary: Callable[[Any], Any]) -> Any:
        return sum(part.weight * summary(part.law) for part in self.parts)

    def cdf(self, x: Any) -> Any:
        return self.average(lambda law: law.cdf(_reached(law, x)))

    def tail(self, x: Any) -> Any:
        return self.average(lambda law: law.sf(_reached(law, x)))

    def log_density(self, x: Any) -> Any:
        return special.logsumexp([self._log_share(part, x) for part in self.parts], axis=0)

    def _log_share(self, part: Component, x: Any) -> Any:
        logs = np.log(part.weight) + _log_density(part.law, x)
        # Where two pieces meet, the point belongs to the upper one alone.
        meets = part.upper in self._starts and not self.discrete
        return np.where(x < part.upper, logs, -np.inf) if meets else logs

    def moments(self, moments: str = "mv") -> Moments:
        mean = self.average(lambda law: law.mean())
        if "v" not in moments:
            return mean, np.nan, None, None
        return mean, self.average(lambda law: law.var() + (law.mean() - mean) ** 2), None, None

    def draws(self, size: Any = None, random_state: Any = None) -> Any:
        weights = np.array([part.weight for part in self.parts])
        chosen = np.asarray(random_state.choice(len(weights), size, p=weights / weights.sum()))
        drawn = np.empty(chosen.shape)
        for place, part in enumerate(self.parts):
            own = chosen == place
            drawn[own] = part.law.rvs(np.sum(own), random_state=random_state)
        return drawn


class _NormalTail:
    """The normal beyond an edge, which is above its mean for side 1 and below it for -1.

    All is worked out from the distance to the edge, so the tail may be as far out as floats go.
    """

    dist, tail_indices = stats.norm, (np.inf, np.inf)

    def __init__(self, mean: float, sd: float, edge: float, side: int) -> None:
        self.edge, self.step, self.side = edge, side * sd, side
        self.start = (edge - mean) / self.step

    def _log_beyond(self, t: Any) -> Any:
        ratio = special.erfcx((self.start + t) / _ROOT_TWO) / special.erfcx(self.start / _ROOT_TWO)
        with np.errstate(divide="ignore", over="ignore"):
            return np.log(ratio) - t * (self.start + t / 2)

    def _hazard(self, t: Any) -> Any:
        return np.sqrt(2 / np.pi) / special.erfcx((self.start + t) / _ROOT_TWO)

    def _share(self, x: Any, outer: bool) -> Any:
        log = self._log_beyond(np.maximum((x - self.edge) / self.step, 0))
        return np.exp(log) if outer else -np.expm1(log)

    def _point(self, level: Any, outer: bool) -> Any:
        """By Newton's method, which closes in from outside, since the log is concave."""
        with np.errstate(divide="ignore", invalid="ignore"):
            log = np.log(level) if outer else np.log1p(-level)
            t = -2 * log / (self.start + np.sqrt(self.start**2 - 2 * log))
            for _ in range(_NEWTON_STEPS):
                t = t + (self._log_beyond(t) - log) / self._hazard(t)
        return self.edge + self.step * np.where(log > -np.inf, t, np.inf)

    def logpdf(self, x: Any) -> Any:
        t = (x - self.edge) / self.step
        return np.log(self._hazard(0) / abs(self.step)) - t * (self.start + t / 2)

    def cdf(self, x: Any) -> Any:
        return self._share(x, self.side < 0)

    def sf(self, x: Any) -> Any:
        return self._share(x, self.side > 0)

    def ppf(self, level: Any) -> Any:
        return self._point(level, self.side < 0)

    def isf(self, level: Any) -> Any:
        return self._point(level, self.side > 0)


def truncated(base: Any, lower: float, upper: float) -> Any:
    if base.dist.name == "norm":
        mean, sd = base.args
        low, high = (lower - mean) / sd, (upper - mean) / sd
        if low > _FAR or high < -_FAR:
            base = _NormalTail(mean, sd, *((lower, 1) if low > 0 else (upper, -1)))
        elif high - low > _NARROW:
            return reliable(stats.truncnorm(low, high, mean, sd))
    if _is_discrete(base) and upper - lower < _MOST_LISTED:
        points = np.arange(lower, upper + 1)
        return on_points(points, special.softmax(base.logpmf(points)))
    try:
        cut = _Truncation(base, lower, upper)
    except ValueError:
        cut = None
    if cut is None or not cut.mass > cut.least_mass:
        raise UnsupportedError(
            "The truncation is too narrow or too far into the tail for SciPy.",
            "Use lambdify for its density.",
        )
    return _frozen(
        f"truncated_{base.dist.name}",
        cut.discrete,
        (lower, upper),
        tuple(np.where(np.isinf([lower, upper]), base.tail_indices, np.inf)),
        log_density=cut.log_density,
        cdf=cut.cdf,
        sf=cut.tail,
        ppf=cut.quantile,
        isf=cut.upper_quantile,
        stats=cut.moments,
    )


class _Truncation:
    def __init__(self, base: Any, lower: float, upper: float) -> None:
        self.base, self.lower, self.upper = base, lower, upper
        self.discrete = _is_discrete(base)
        self._before = lower - 1 if self.discrete else lower
        self._in_upper_tail = base.cdf(self._before) > 0.5
        self.mass = self.between(self._before, upper)
        whole = base.sf(self._before) if self._in_upper_tail else base.cdf(upper)
        self.least_mass = max(_LEAST_MASS, whole * _LEAST_SHARE)
        """Below this the mass is lost in rounding."""

    def between(self, start: Any, end: Any) -> Any:
        """The base's probability, from the tail that keeps its digits."""
        base, start, end = self.base, _reached(self.base, start), _reached(self.base, end)
        below = base.cdf(start)
        return np.where(below > 0.5, base.sf(start) - base.sf(end), base.cdf(end) - below)[()]

    def log_density(self, x: Any) -> Any:
        return _log_density(self.base, x) - np.log(self.mass)

    def _inside(self, x: Any) -> Any:
        """The point with the same share. A search tries those between whole numbers too."""
        return np.clip(_reached(self.base, x), self._before, self.upper)

    def cdf(self, x: Any) -> Any:
        x = self._inside(x)
        return self._share(self.between(self._before, x), x, self._before)

    def tail(self, x: Any) -> Any:
        x = self._inside(x)
        return self._share(self.between(x, self.upper), x, self.upper)

    def _share(self, part: Any, x: Any, end: float) -> Any:
        """A part of the base's probability that underflows need not be a small share."""
        lost = (part < _UNDERFLOWING) & (x != end) & np.isfinite(x) & (self.mass < _LEAST_SHARE)

        def beyond(x: Any) -> Any:
            start = x + (end == self.upper) if self.discrete else x
            last = max(end, self.lower)
            spread = None if self.discrete else np.ptp(self.base.ppf([0.25, 0.75]))
            with np.errstate(all="ignore"):
                return np.nan_to_num(np.exp(log_tail(self.log_density, start, last, spread)))

        return mended(part / self.mass, lost, beyond, x)

    def upper_quantile(self, level: Any) -> Any:
        if self.discrete or np.any(level * self.mass < _UNDERFLOWING):
            return least_leaving(self.tail, level, self.discrete)
        return self._past(self.upper, -level)

    def quantile(self, level: Any) -> Any:
        return (
            least_reaching(self.cdf, level, True)
            if self.discrete
            else self._past(self.lower, level)
        )

    def _past(self, end: float, share: Any) -> Any:
        """The point that is this share of the probability above an end: below it, if negative."""
        base, step = self.base, share * self.mass
        upper_tail = base.cdf(end) > 0.5
        point = base.isf(base.sf(end) - step) if upper_tail else base.ppf(base.cdf(end) + step)
        return np.clip(point, self.lower, self.upper)

    def moments(self, moments: str = "mv") -> Moments:
        """The variance is taken about the mean: a difference of raw moments may be all noise."""
        mean = self.moment(1)
        return mean, self.moment(2, mean) if "v" in moments else np.nan, None, None

    def moment(self, order: int, centre: float = 0.0) -> float:
        if self.discrete:
            return self._summed(order, centre)

        # Over levels the narrowest peak is spread evenly. Each tail is taken from its own end,
        # where levels are fine enough for a heavy one.
        def both_halves(share: Any) -> Any:
            points = self._past(self.lower, share), self._past(self.upper, -share)
            return sum((point - centre) ** order for point in points)

        found = float(integrate.tanhsinh(both_halves, 0, 0.5).integral)
        # In a very heavy tail, part of a moment lies beyond the least level that floats have.
        least = _UNDERFLOWING / self.mass
        if least < _LEAST_SHARE**2:
            last, usual = np.abs(both_halves(np.array([least, 0.25])))
            if least * last > _LEAST_SHARE * max(abs(found), usual):
                raise ValueError(LOST_DIGITS)
        return found

    def _summed(self, order: int, centre: float) -> float:
        base, first = self.base, self.base.support()[0]
        cut_is_short = np.isinf(self.upper) and self.lower - first < MOST_TERMS
        if cut_is_short and self.mass > _LEAST_SUBTRACTED_MASS:
            # A heavy tail can't be summed term by term, but what is cut off can.
            whole = base.var() + (base.mean() - centre) ** 2 if order == 2 else base.mean()
            cut = np.arange(first, self.lower)
            return float((whole - base.pmf(cut) @ (cut - centre) ** order) / self.mass)
        ends = self.lower, self.upper
        law = _frozen("sum", True, ends, log_density=self.log_density, ppf=self.quantile)
        return float(law._mean_of(lambda x: (x - centre) ** order))
