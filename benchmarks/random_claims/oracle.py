"""A posterior as weights on a grid, from prior times likelihood alone."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

_LEVELS = [0.05, 0.3, 0.7, 0.95]


class Grid(NamedTuple):
    """Each unknown's values, and the width of a cell along each axis. The first axis is t's."""

    points: dict
    widths: tuple


def above(lower, start=-32, stop=32, step=0.004):
    gaps = np.exp(np.arange(start, stop, step))
    return Grid({"t": lower + gaps}, (gaps * step,))


def unit(step=0.005):
    logits = np.arange(-36, 36, step)
    return Grid(
        {"t": special.expit(logits)}, (special.expit(logits) * special.expit(-logits) * step,)
    )


def line(step=0.0025):
    points = np.arange(-20, 20, step)
    return Grid({"t": points}, (np.full_like(points, step),))


def half_plane(centre, step=0.06):
    """A real t, which may have heavy tails, and a positive s."""
    u, positive = np.arange(-15, 15, step)[:, None], above(0, -34, 6, 0.15)
    points = {"t": centre + np.sinh(u) / 2, "s": positive.points["t"]}
    return Grid(points, (np.cosh(u) * step / 2, *positive.widths))


def triangle():
    """Three shares. The first is cut off a stick, and the second off what is left."""
    cuts = unit(0.25)
    share, (width,) = cuts.points["t"], cuts.widths
    left = width / share / 0.25
    points = {"t1": share[:, None], "t2": left[:, None] * share, "t3": left[:, None] * left}
    return Grid(points, (width[:, None], left[:, None] * width))


class Posterior:
    """`joint`, `marginal`, `conditional` and `predictive` give places, each a value for some names,
    and the log density at each."""

    def __init__(self, model, values):
        self.model, self.values, self.grid = model, values, model.grid(values)
        with np.errstate(all="ignore"):
            logs = model.log_prior(values, **self.grid.points)
            logs = np.nan_to_num(logs + sum(map(self._log_likelihood, values.x)), nan=-np.inf)
            self._areas = np.prod(np.broadcast_arrays(*self.grid.widths), axis=0)
            self._logs = logs - special.logsumexp(logs, b=self._areas)
        self._weights = np.exp(self._logs) * self._areas
        self.mean = cache(self._mean)

    def _log_likelihood(self, x):
        return self.model.log_likelihood(x, self.values, **self.grid.points)

    def _mean(self, function):
        kept = self._weights > 1e-200
        return self._weights[kept] @ function(**self._at(kept))

    def _at(self, where):
        return {k: np.broadcast_to(v, self._logs.shape)[where] for k, v in self.grid.points.items()}

    def joint(self):
        cells = np.unravel_index(_spread(self._weights), self._logs.shape)
        return self._at(cells), self._logs[cells]

    def marginal(self, axis):
        masses, widths = self._weights.sum(axis=1 - axis), self.grid.widths[axis].ravel()
        places, (name, points) = _spread(masses), [*self.grid.points.items()][axis]
        return {name: points.ravel()[places]}, np.log(masses[places] / widths[places])

    def conditional(self, axis):
        """Along the axis, with the other unknown a little above its median."""
        other = _spread(self._weights.sum(axis=axis))[2]
        masses, logs = (np.take(each, other, 1 - axis) for each in (self._weights, self._logs))
        places = _spread(masses)
        whole = special.logsumexp(logs, b=self.grid.widths[axis].ravel())
        return self._at((other, places) if axis else (places, other)), logs[places] - whole

    def predictive(self, places):
        """For one more observation, z."""
        with np.errstate(all="ignore"):
            densities = [np.nansum(self._weights * np.exp(self._log_likelihood(z))) for z in places]
        return {"z": np.array(places)}, np.log(densities)


def _spread(weights):
    return np.searchsorted(np.cumsum(weights) / np.sum(weights), _LEVELS)
