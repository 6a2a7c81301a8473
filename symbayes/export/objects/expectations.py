"""The mean of a function under a frozen SciPy law, to six digits or else an error.

No number of a function's values rules out a dip between them. So a caller's function is summed over
every value of the law, or else its formula goes to the package's own quadrature. The law's moments
are smooth: a density is integrated over its levels, and a count is summed outwards from its median.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import integrate, special, stats
from sympy import Expr

from symbayes.algebra.support import Interval
from symbayes.errors import DataError, NoAnswerError, SymbayesError
from symbayes.export.objects.far_tails import (
    ACCURACY,
    FAR,
    NEGLIGIBLE,
    UNDERFLOWING,
    Tails,
    stretches,
    sure,
)
from symbayes.export.objects.scanning import scanned
from symbayes.export.objects.tracing import exactly, formula_of, values_of
from symbayes.families.base import VALUE
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_values
from symbayes.numerics.quadrature import NumericLaw

_PANELS = 10.0 ** -np.array([5, 8, 12, 20, 40, 80, 160, 280])
"""The levels that divide an endless tail, so that no panel hides its mass from quadrature."""
_BULK = 0.01
"""Above this level the scan is even in the level, and below it in the level's log."""
_CELLS = 2**6
"""From the 1% level to the median, with four nodes each."""
_MOST_LISTED = 10**6
"""A caller's function may take its values one at a time, and so many then take about a second."""
_FEWER_IN_A_TAIL = 16
"""Each of the other panels has so many times fewer cells, and less than a 49th of the mass."""
_NEAR_AN_END = 10.0 ** -np.array([20, 12, 8])
"""The levels to which a tail with an end may be scanned. Quadrature extrapolates the rest."""
_COMPARED = (np.arange(9) + 1 / np.e) / 9
"""The levels at which a function must agree with the formula that was traced from it. None is
round, so that none falls on a jump or in a mixture's gap."""


def _area(integrand: Callable[[Any], Any], start: float, stop: float) -> tuple[float, float]:
    if start == stop:
        return 0.0, 0.0
    found = integrate.quad(integrand, start, stop, epsabs=0, limit=200, full_output=True)
    return found[0], found[1]


class Expectations(Tails):
    """`_integral` takes the function, and the ends of the range."""

    _integral: Callable[..., float]
    density: Expr | None = None
    """As a formula in `VALUE` alone, if the law has one."""

    @np.errstate(all="ignore")
    def expect(
        self, func: Any = None, lb: Any = None, ub: Any = None, conditional: bool = False, **_: Any
    ) -> float:
        """As SciPy's, with no need of its options for the effort."""
        if func is None:
            return self._mean_of(lambda x: x, lb, ub, conditional)
        lower, upper = self.support()
        lower = lower if lb is None else max(lb, lower)
        upper = upper if ub is None else min(ub, upper)
        if self._discrete and (hasattr(self.dist, "xk") or upper - lower < _MOST_LISTED):
            return sure(self._mean_of_listed(func, lower, upper, conditional))
        if (formula := self._traced(func)) is None:
            raise ValueError(
                "the function's formula can't be learnt, and its values at some points don't bound "
                "it at the others: write it with arithmetic and NumPy's elementary functions"
                + ", or give lb and ub"
                * self._discrete
            )
        return sure(self._mean_of_formula(formula, lower, upper, conditional))

    def _mean_of_listed(
        self, function: Callable[[Any], Any], lower: float, upper: float, conditional: bool
    ) -> float:
        points = getattr(self.dist, "xk", None)
        points = np.arange(np.ceil(lower), upper + 1) if points is None else points
        logs = self._log_density(points)
        kept = (points >= lower) & (points <= upper) & (logs > -np.inf)
        values, logs = values_of(function, points[kept]), logs[kept]
        if conditional:
            logs = logs - special.logsumexp(logs) if len(logs) else np.nan
        found = np.sum(np.sign(values) * np.exp(np.log(abs(values)) + logs))
        return found if np.isfinite(found) and np.ndim(logs) else np.nan

    def _traced(self, function: Callable[[Any], Any]) -> Expr | None:
        if self.density is None or (formula := formula_of(function)) is None:
            return None
        points = self.ppf(_COMPARED)
        given = values_of(function, points)
        with suppress(NoAnswerError, SymbayesError):
            found = compile_values(formula, Environment({}), [VALUE])(points)
            room = ACCURACY * np.abs(given[np.isfinite(given)]).max(initial=0)
            if np.allclose(found, given, rtol=0, atol=room, equal_nan=True):
                return formula
        return None

    def _mean_of_formula(
        self, formula: Expr, lower: float, upper: float, conditional: bool
    ) -> float:
        """NaN if it diverges, or can't be bounded."""
        if self._discrete:
            lower, upper = np.ceil(lower), np.floor(upper)
        if lower >= upper:
            return np.nan if conditional else 0.0
        on = Interval(exactly(lower), exactly(upper), discrete=self._discrete)
        try:
            law = NumericLaw(self.density, VALUE, on, Environment({}))
            found = float(law.expect(formula).value * (1 if conditional else law.mass))
        except DataError:  # The range lies in a gap between a mixture's components.
            return np.nan if conditional else 0.0
        except (NoAnswerError, SymbayesError):
            return np.nan
        return found if np.isfinite(found) else np.nan

    @np.errstate(all="ignore")
    def _mean_of(
        self,
        function: Callable[[Any], Any],
        lb: Any = None,
        ub: Any = None,
        conditional: bool = False,
    ) -> float:
        ends = -np.inf if lb is None else lb, np.inf if ub is None else ub
        parts = self.parts or [(1.0, self)]

        def mean(function: Callable[[Any], Any]) -> float:
            return sum(weight * law._integral(function, *ends) for weight, law in parts)

        return sure(np.divide(mean(function), mean(np.ones_like) if conditional else 1.0))


class Integrals(Expectations):
    """Under a density."""

    def _integral(self, function: Callable[[Any], Any], lower: float, upper: float) -> float:
        """Over levels no peak is too narrow to be found. Each half is taken from its own end."""
        pieces = [
            *self._half(function, lower, upper, -1),
            *self._half(function, upper, lower, 1),
        ]
        values, errors = np.reshape(pieces, (-1, 2)).T
        return values.sum() if errors.sum() <= ACCURACY * np.abs(values).sum() < np.inf else np.nan

    @cached_property
    def _found_edges(self) -> dict[tuple[float, ...], Any]:
        return {}

    def _edges(self, levels: tuple[float, ...], side: int) -> Any:
        """The quantiles that bound panels. They may cost more than the integral, so are kept."""
        if (key := (side, *levels)) not in self._found_edges:
            self._found_edges[key] = self._quantile(levels, side)
        return self._found_edges[key]

    def _thins_out(self, quantile: Callable[[Any], Any]) -> bool:
        """Whether the density falls towards a finite end, and has no pole there."""
        far, middle = self._log_density(quantile([FAR, 0.5]))
        return bool(far < middle + np.log(FAR) / 2)

    def _unresolved(self, function: Callable[[Any], Any], side: int) -> float:
        """The doubt from mass so near an end that floats can't tell its points apart."""
        end = self.support()[side > 0]
        step = -side * max(np.spacing(abs(end)), UNDERFLOWING)
        mass = self._own("sf" if side > 0 else "cdf", end + step)
        return abs(mass * (function(end + step) - function(end + 1000 * step))) if mass > 0 else 0

    def _least_scanned(self, quantile: Callable[[Any], Any], most: float, side: int) -> float:
        """A level beyond which quadrature still has room, in points that floats can tell apart."""
        end = self.support()[side > 0]
        gaps = np.abs(quantile(_NEAR_AN_END * FAR) - end)
        has_room = gaps > max(np.spacing(abs(end)) / ACCURACY, UNDERFLOWING)
        return float(min([most, *_NEAR_AN_END[has_room]]))

    def _by_density(
        self, weighted: Callable[[Any], Any], ends: Any, cells: int
    ) -> Iterator[tuple[float, float]]:
        """The density may have a pole at an end of the support, so a last cell is not scanned."""
        inner = ends + np.isin(ends, self.support()) * np.array([1, -1]) * np.ptp(ends) / cells
        yield from (_area(weighted, ends[0], inner[0]), _area(weighted, inner[1], ends[1]))
        yield scanned(weighted, inner[0], inner[1], cells)

    def _half(
        self, function: Callable[[Any], Any], outer: float, inner: float, side: int
    ) -> Iterator[tuple[float, float]]:
        """The integral and its error on each panel, from the median out to one end."""

        def weighted(x: Any) -> Any:
            density = np.exp(self._log_density(x))
            return np.where(density > 0, function(x) * density, density)[()]

        def at_level(level: Any) -> Any:
            return function(quantile(level))

        def at_log_level(log: Any) -> Any:
            return at_level(np.exp(log)) * np.exp(log)

        least, most = self._beyond(outer, side), min(self._beyond(inner, side), 0.5)
        if least >= most:
            return
        endless, few = np.isinf(self.support()[side > 0]), _CELLS // _FEWER_IN_A_TAIL
        quantile = partial(self._own, "isf" if side > 0 else "ppf")
        is_searched = type(self.dist)._ppf is stats.rv_continuous._ppf
        is_doubted = not endless and (is_searched or not self._is_trusted[side])
        by_density = endless or (is_doubted and self._thins_out(quantile))
        split = np.clip(FAR, least, most) if by_density else least
        if not endless and not least:
            yield 0.0, self._unresolved(function, side)
        for levels in pairwise(np.unique(np.clip([0, FAR, _BULK, 0.5], split, most))):
            count = _CELLS if levels[1] > _BULK else few
            if is_searched:  # Each quantile then costs many integrals.
                ends = np.sort(self._edges(levels, side))
                mass, _ = _area(lambda x: np.exp(self._log_density(x)), *ends)
                is_found = abs(mass - np.ptp(levels)) < ACCURACY / 10
                yield from (
                    self._by_density(weighted, ends, count) if is_found else [(np.nan, np.nan)]
                )
            elif levels[1] > _BULK:
                yield scanned(at_level, *levels, count)
            else:
                start = levels[0] or self._least_scanned(quantile, levels[1], side)
                yield _area(at_level, levels[0], start)
                yield scanned(at_log_level, np.log(start), np.log(levels[1]), count)
        if split <= least:
            return
        far = self._edges((split, *_PANELS[(split > _PANELS) & (least < _PANELS)]), side)
        far = np.append(far[self._log_density(far) > np.log(UNDERFLOWING)], [outer] * bool(least))
        centre, value = quantile(0.5), np.nan
        for start, stop in pairwise(far - centre):
            # In a heavy tail a panel spans decades, so it is crossed by the log of the distance.
            near, out = np.log([abs(start), abs(stop)])
            value, error = scanned(
                lambda t: weighted(centre + side * np.exp(t)) * np.exp(t), near, out, few
            )
            yield value, error
        yield 0.0, 0.0 if least else abs(value)  # What is left is no more than the last panel.


class Sums(Expectations):
    """Under a mass function."""

    def _integral(self, function: Callable[[Any], Any], lower: float, upper: float) -> float:
        if hasattr(self.dist, "xk"):
            return self._mean_of_listed(function, lower, upper, False)
        lower, upper = (
            max(np.ceil(lower), self.support()[0]),
            min(np.floor(upper), self.support()[1]),
        )
        middle = np.clip(self.median(), lower, upper)
        halves = [(middle, upper)] * int(lower <= upper) + [(middle - 1, lower)] * int(
            middle > lower
        )
        return sum(self._outwards(function, *half) for half in halves)

    def _outwards(self, function: Callable[[Any], Any], first: float, last: float) -> float:
        found = size = mass = 0.0
        for points in stretches(first, last):
            logs, values = self._log_density(points), function(points)
            terms = np.where(
                logs > -np.inf, np.sign(values) * np.exp(np.log(abs(values)) + logs), 0
            )
            if not np.isfinite(terms).all():
                return np.nan
            masses = np.exp(logs)
            found, size, mass = found + terms.sum(), size + abs(terms).sum(), mass + masses.sum()
            faded = abs(terms).sum() < NEGLIGIBLE * size and masses.sum() < NEGLIGIBLE * mass
            if points[-1] == last or faded or not (masses.any() or terms.any()):
                return found
        return np.nan
