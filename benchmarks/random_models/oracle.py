"""The posterior of one or two unknowns, by quadrature on `scipy.stats` densities alone."""

from functools import cached_property

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import logsumexp

from .quadrature import MOST_TERMS, PRECISION, Integral, Series, Stretch, UntrustedError

STEPS = np.linspace(-5.5, 5.5, 161)
"""The trapezoid rule for a second unknown is even in these, and dense near its peak."""


def _whole_numbers(prior):
    lower, upper = prior.support({})
    return np.arange(lower, min(upper, lower + MOST_TERMS) + 1)


def _points(prior):
    """Where a prior has masses, and whether they go on for ever."""
    atoms = prior.atoms({})
    if atoms or not prior.discrete:
        return np.array(atoms), False
    return _whole_numbers(prior), np.isinf(prior.support({})[1])


class Oracle:
    """Integrates along the unknown `name`, with the other one, if any, integrated out."""

    def __init__(self, model, name, with_data=True):
        self.model, self.name, self.with_data = model, name, with_data
        self.other = next((other for other in model.priors if other != name), None)
        self.prior = model.priors[name]
        self.doubt = -np.inf

    def _log_joint(self, at, atoms=False):
        total = self.model.log_likelihood(at) if self.with_data else 0
        for name, prior in self.model.priors.items():
            kind = (True,) if atoms and name == self.name and not prior.discrete else ()
            density = prior.log_density(at[name], at, *kind)
            total = np.where(density == -np.inf, density, total + density)
        return total

    def _stretch(self, name):
        return Stretch(*map(float, self.model.priors[name].support(self.model.truth)))

    def _other_grid(self, x, atoms):
        """For each x, nodes for the other unknown around its peak there, and their log weights."""
        stretch = self._stretch(self.other)
        centre = np.full_like(x, stretch.place(self.model.truth[self.other]))
        scale = np.full_like(x, 0.003)
        for step in 16 / 4.0 ** np.arange(7):
            u = np.clip(centre + step * np.arange(-3, 4), *stretch.reach)
            y, slope = stretch.point(u)
            logs = np.fmax(self._log_joint({self.name: x, self.other: y}, atoms) + slope, -np.inf)
            centre = np.take_along_axis(u, logs.argmax(1, keepdims=True), 1)
            high = (logs > logs.max(1, keepdims=True) - 4).sum(1, keepdims=True)
            scale = np.where(high >= 3, np.maximum(scale, min(step, 1)), scale)
        y, slope = stretch.point(np.clip(centre + scale * np.sinh(STEPS), *stretch.reach))
        return y, slope + np.log(scale * np.cosh(STEPS) * (STEPS[1] - STEPS[0]))

    def integrand(self, x, g=None, atoms=False):
        """The log and the sign of g times the joint density, with the other unknown taken out."""
        at, weights = {self.name: x[:, None]}, 0
        if self.other:
            at[self.other], weights = self._other_grid(at[self.name], atoms)
        logs = self._log_joint(at, atoms) + weights
        factor = np.broadcast_to(1.0 if g is None else g(at), logs.shape)
        logs = np.where(logs == -np.inf, logs, logs + np.log(abs(factor)))
        signs = np.where(factor < 0, -1, 1)
        if not self.other:
            return logs[:, 0], signs[:, 0]
        logs = np.fmax(logs, -np.inf)
        # The rule with half the nodes differs by this, and its own error is about the square.
        size = logsumexp(logs, 1)
        gap = logsumexp(logs, 1, signs * (-1) ** np.arange(len(STEPS)), return_sign=True)[0]
        doubt = np.fmax(np.fmax(size + 1.5 * (gap - size), logs[:, 0]), logs[:, -1])
        slope = 0 if self.prior.discrete else self._slope(x)
        self.doubt = max(self.doubt, np.nanmax(np.where(size > -np.inf, doubt + slope, -np.inf)))
        return logsumexp(logs, 1, signs, return_sign=True)

    def _slope(self, x):
        stretch = self._stretch(self.name)
        return stretch.point(stretch.place(x))[1]

    def _parts(self, g=None):
        self.doubt, parts = -np.inf, []
        points, endless = _points(self.prior)
        if len(points):
            parts.append(Series(lambda x: self.integrand(x, g, True), points, endless))
        if not self.prior.discrete:
            stretch, hint = self._stretch(self.name), self.model.truth[self.name]
            parts.append(Integral(lambda x: self.integrand(x, g), stretch, hint))
        size = logsumexp([np.log(abs(p.pieces).sum()) + p.shift for p in parts])
        if self.doubt > size + np.log(PRECISION * 10):
            raise UntrustedError("the grid for the second unknown is too coarse")
        return parts

    @cached_property
    def parts(self):
        return self._parts()

    @property
    def proper(self):
        return not any(part.infinite for part in self.parts)

    @cached_property
    def log_mass(self):
        found = logsumexp([np.log(part.pieces.sum()) + part.shift for part in self.parts])
        if not np.isfinite(found):
            raise UntrustedError("no mass was found")
        return found

    def _share(self, part, amount):
        return amount * np.exp(part.shift - self.log_mass)

    def evidence(self):
        if not any(hasattr(prior, "log_kernel") for prior in self.model.priors.values()):
            return np.exp(self.log_mass)
        return np.exp(self.log_mass - Oracle(self.model, self.name, False).log_mass)

    def expect(self, g):
        """The mean of g, which is inf or nan if it has none, and the mean of |g| as its scale."""
        parts = self._parts(g)
        if infinite := [sign for part in parts for sign in part.infinite]:
            return sum(sign * np.inf for sign in infinite), 0
        value = sum(self._share(part, part.pieces.sum()) for part in parts)
        return value, sum(self._share(part, abs(part.pieces).sum()) for part in parts)

    def cdf(self, x):
        return sum(self._share(part, part.up_to(x)) for part in self.parts)

    def density(self, x):
        """A mass if the unknown is discrete."""
        logs = self.integrand(np.atleast_1d(np.asarray(x, float)), atoms=self.prior.discrete)[0]
        return np.exp(logs - self.log_mass).reshape(np.shape(x))

    @cached_property
    def grid(self):
        """Points in order, close together wherever the density changes fast."""
        part = self.parts[-1]
        if self.prior.discrete:
            return part.points
        return np.unique(part.stretch.point(part.places)[0])

    def quantile(self, level):
        for atom in self.parts[0].points if isinstance(self.parts[0], Series) else []:
            reached = self.cdf(atom)
            if abs(reached - level) < PRECISION:
                raise UntrustedError("the level is at a step")
            if reached > level:
                if self.prior.discrete or self.cdf(np.nextafter(atom, -np.inf)) < level:
                    return atom
                break
        stretch = self.parts[-1].stretch
        found = brentq(lambda u: self.cdf(stretch.point(u)[0]) - level, *stretch.reach, xtol=1e-11)
        return float(stretch.point(found)[0])

    def poles(self):
        """The ends of the support at which the density has no bound."""
        if self.prior.discrete:
            return []
        stretch, poles = self.parts[-1].stretch, []
        for end, far in zip((stretch.lower, stretch.upper), stretch.reach, strict=True):
            near, nearer = self.integrand(stretch.point(far * np.array([0.8, 1]))[0])[0]
            poles += [end] * bool(nearer > near + 0.01)
        return poles

    def mode(self):
        grid = self.grid
        best = np.nanargmax(self.density(grid))
        if self.prior.discrete:
            return grid[best]
        lower, upper = grid[max(best - 2, 0)], grid[min(best + 2, len(grid) - 1)]
        found = minimize_scalar(
            lambda s: -self.density(lower + s * (upper - lower)),
            bounds=(0, 1),
            options={"xatol": 1e-10},
        )
        return max(grid[best], lower + found.x * (upper - lower), key=self.density)
