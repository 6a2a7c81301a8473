"""Integrals along one unknown, in logs, that say when they can't be trusted."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import expit, logit, logsumexp

PRECISION = 1e-8
"""The oracle gives up on an integral whose relative error may be larger."""
FAR = 60.0
"""The largest log of a distance that is looked at."""
MOST_PANELS = 600
MOST_TERMS = 3000


class UntrustedError(Exception):
    """The oracle can't vouch for this value."""


def _clenshaw_curtis(count):
    nodes = -np.cos(np.linspace(0, np.pi, count))
    moments = [0 if k % 2 else 2 / (1 - k**2) for k in range(count)]
    return (nodes + 1) / 2, np.linalg.solve(chebyshev.chebvander(nodes, count - 1).T, moments) / 2


# The rule has a node at each end of a panel, so no jump can hide there.
NODES, WEIGHTS = _clenshaw_curtis(17)
_, HALF_WEIGHTS = _clenshaw_curtis(9)


@dataclass(frozen=True)
class Stretch:
    """An interval, spread over the real line so that its ends and tails are far away."""

    lower: float
    upper: float

    def point(self, u):
        """The point, and the log of its derivative."""
        lower, upper = self.lower, self.upper
        if np.isfinite(upper - lower):
            slope = np.log(upper - lower) - np.logaddexp(0, u) - np.logaddexp(0, -u)
            width = upper - lower
            return np.where(u < 0, lower + width * expit(u), upper - width * expit(-u)), slope
        if np.isfinite(lower):
            return lower + np.exp(u), u
        if np.isfinite(upper):
            return upper - np.exp(-u), -u
        return np.sinh(u), np.logaddexp(u, -u) - np.log(2)

    def place(self, x):
        lower, upper = self.lower, self.upper
        x = np.clip(x, lower, upper)
        if np.isfinite(upper - lower):
            u = logit((x - lower) / (upper - lower))
        elif np.isfinite(lower):
            u = np.log(x - lower)
        else:
            u = -np.log(upper - x) if np.isfinite(upper) else np.arcsinh(x)
        return np.clip(u, *self.reach)

    @property
    def reach(self):
        """Floats come close to an end only if it is 0."""
        return tuple(
            side * (FAR if end == 0 or np.isinf(end) else 28.0)
            for side, end in ((-1, self.lower), (1, self.upper))
        )


class Integral:
    """Of sign · exp(log), where `integrand(x)` gives both. `hint` is a point with some mass."""

    def __init__(self, integrand, stretch, hint):
        self.integrand, self.stretch = integrand, stretch
        offsets = np.array([0.03, 0.15, 0.5, 1, 2, 4, 8, 16, 32, 200])
        breaks = stretch.place(hint) + np.concatenate([-offsets, [0], offsets])
        # A likelihood on the circle repeats its peak along the line.
        evenly = stretch.place(hint + 2 * np.pi * np.arange(-10, 11))
        breaks = np.unique(np.clip([*breaks, *evenly], *stretch.reach))
        self.starts, self.widths = breaks[:-1], np.diff(breaks)
        self.logs, self.signs = self._panels(self.starts, self.widths)
        self.infinite = [sign for end in stretch.reach if (sign := self._divergence(end))]
        while not self.infinite and self._split():
            if len(self.starts) > MOST_PANELS:
                raise UntrustedError("the integrand is too rough")
        if not self.infinite:
            self._require_whole()

    def _along(self, u):
        x, slope = self.stretch.point(u)
        logs, signs = self.integrand(x.ravel())
        logs = np.where(logs == np.inf, np.nan, logs).reshape(x.shape)
        return logs + slope, np.broadcast_to(signs, x.size).reshape(x.shape)

    def _panels(self, starts, widths):
        return self._along(starts[:, None] + widths[:, None] * NODES)

    @property
    def shift(self):
        return np.nanmax(self.logs, initial=-1e300)

    def _heights(self, logs, signs):
        return np.nan_to_num(signs * np.exp(logs - self.shift))

    @property
    def pieces(self):
        """The integral over each panel, in units of exp(shift)."""
        return self._heights(self.logs, self.signs) @ WEIGHTS * self.widths

    @property
    def places(self):
        return self.starts[:, None] + self.widths[:, None] * NODES

    def _split(self):
        coarse = self._heights(self.logs, self.signs)[:, ::2] @ HALF_WEIGHTS * self.widths
        rough = abs(self.pieces - coarse) > 1e-10 * abs(self.pieces).sum()
        if not rough.any():
            return False
        widths = np.repeat(self.widths[rough] / 4, 4)
        starts = np.repeat(self.starts[rough], 4) + widths * np.tile(np.arange(4), rough.sum())
        order = np.argsort(np.concatenate([self.starts[~rough], starts]))
        old = self.starts, self.widths, self.logs, self.signs
        new = starts, widths, *self._panels(starts, widths)
        self.starts, self.widths, self.logs, self.signs = (
            np.concatenate([a[~rough], b])[order] for a, b in zip(old, new, strict=True)
        )
        return True

    def _divergence(self, end):
        """The sign of a tail that falls too slowly to have finite mass, or else 0."""
        logs, signs = self._along(end * np.array([[0.6, 0.8, 1.0], [2.6, 2.8, 3.0]]))
        first, second = np.diff(logs).T
        near, far = (abs(first - second) < 0.02) & (second > -2e-3)
        near |= 1 < first[0] < second[0] < np.inf
        if far and not near and abs(end) == FAR:
            raise UntrustedError("a heavy tail starts out of reach")
        return signs[0, -1] if near else 0

    def _require_whole(self):
        """Nothing to speak of may lie beyond the ends, or beside what floats could not give."""
        logs = self.logs.ravel()
        beside = np.convolve(np.isnan(logs), [1, 1, 1], "same") > 0
        beside[[0, -1]] = True
        size = np.log(abs(self.pieces).sum()) + self.shift
        if (logs[beside] > size + np.log(PRECISION / 3)).any():
            raise UntrustedError("mass lies out of reach")

    def up_to(self, x):
        """The integral as far as x, in units of exp(shift)."""
        u = self.stretch.place(x)
        panel = max(np.searchsorted(self.starts, u, "right") - 1, 0)
        start = self.starts[[panel]]
        part = self._heights(*self._panels(start, u - start)) @ WEIGHTS * (u - start)
        return self.pieces[:panel].sum() + part[0]


class Series:
    """The same for a sum. `endless` says that the points stand for all larger whole numbers."""

    def __init__(self, integrand, points, endless):
        self.points, self.infinite = points, []
        logs, signs = integrand(points)
        self.shift = np.nanmax(logs, initial=-1e300)
        self.pieces = signs * np.exp(logs - self.shift)
        if np.isnan(self.pieces).any():
            raise UntrustedError("a term is undefined")
        if endless and logs[-1] + np.log(len(logs)) > logsumexp(logs) + np.log(PRECISION):
            raise UntrustedError("the series is too long")

    def up_to(self, x):
        return self.pieces[self.points <= x].sum()
