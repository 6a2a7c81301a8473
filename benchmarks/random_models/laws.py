"""Laws that can write themselves in the notation, and compute through `scipy.stats`.

`at` maps each unknown's name to an array of its values, and `t` to the covariate. A density is
nan where floats can't give it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import numpy as np

from .forms import Form


@dataclass(frozen=True)
class Term:
    text: str
    value: Callable[[dict], np.ndarray]


def number(text):
    """A decimal, a fraction or `oo`."""
    value = float(text.replace("oo", "inf") if "oo" in text else Fraction(text))
    return Term(text, lambda at: value)


class Law:
    discrete = False
    proper = True

    def atoms(self, at):
        """The values that have a mass of their own, in a law that is not on whole numbers."""
        return []

    def edges(self, at):
        """Where the density may jump."""
        return list(self.support(at))

    def log_between(self, lower, upper, at):
        """The log of P(lower < x <= upper), from whichever tail keeps more digits."""
        below, above = self.cdf(upper, at), self.sf(lower, at)
        by_cdf, by_sf = below - self.cdf(lower, at), above - self.sf(upper, at)
        mass, whole = np.where(below < above, by_cdf, by_sf), np.minimum(below, above)
        return np.where((mass == 0) | (mass > 1e-6 * whole), np.log(mass), np.nan)


@dataclass(frozen=True)
class Named(Law):
    form: Form
    terms: dict[str, Term]
    spelling: str = ""
    """The same law in other words."""

    @property
    def discrete(self):
        return self.form.discrete

    def __str__(self):
        words = [f"{key}={term.text}" for key, term in self.terms.items()] + [self.form.option]
        return self.spelling or f"{self.form.family}({', '.join(filter(None, words))})"

    def arguments(self, at):
        values = (np.asarray(term.value(at), float) for term in self.terms.values())
        return self.form.arguments(*values)

    def log_density(self, x, at):
        if not self.discrete:
            return self.form.law.logpdf(x, *self.arguments(at))
        # An impossible count, such as more successes than the population, has no mass.
        return np.fmax(self.form.law.logpmf(x, *self.arguments(at)), -np.inf)

    def cdf(self, x, at):
        return self.form.law.cdf(x, *self.arguments(at))

    def sf(self, x, at):
        return self.form.law.sf(x, *self.arguments(at))

    def support(self, at):
        if self.form.family == "VonMises":
            centre = self.terms["loc"].value(at)
            return centre - np.pi, centre + np.pi
        return self.form.law.support(*self.arguments(at))

    def draw(self, rng, size, at):
        arguments = [a.astype(int) if _whole(a) else a for a in map(np.asarray, self.arguments(at))]
        return self.form.law.rvs(*arguments, size=size, random_state=rng).astype(float)


def _whole(values):
    return np.all((values % 1 == 0) & (abs(values) < 1e9))


@dataclass(frozen=True)
class Truncated(Law):
    base: Law
    lower: Term
    upper: Term

    @property
    def discrete(self):
        return self.base.discrete

    def __str__(self):
        ends = self.lower.text, self.upper.text
        return f"{self.base} on " + ("{}..{}" if self.discrete else "({}, {})").format(*ends)

    def _log_mass(self, at, lower=-np.inf, upper=np.inf):
        first, last = self.lower.value(at) - self.discrete, self.upper.value(at)
        return self.base.log_between(np.clip(lower, first, last), np.clip(upper, first, last), at)

    def log_density(self, x, at):
        inside = (self.lower.value(at) <= x) & (x <= self.upper.value(at))
        density, mass = self.base.log_density(x, at), self._log_mass(at)
        scaled = np.where(mass > -600, density - mass, np.nan)
        return np.where(inside & (density != -np.inf), scaled, -np.inf)

    def cdf(self, x, at):
        return np.exp(self._log_mass(at, upper=x) - self._log_mass(at))

    def sf(self, x, at):
        return np.exp(self._log_mass(at, lower=x) - self._log_mass(at))

    def support(self, at):
        lower, upper = self.base.support(at)
        return np.maximum(lower, self.lower.value(at)), np.minimum(upper, self.upper.value(at))

    def draw(self, rng, size, at):
        kept = np.full(size, np.nan)
        for _ in range(60):
            fresh = self.base.draw(rng, size, at)
            inside = (self.lower.value(at) <= fresh) & (fresh <= self.upper.value(at))
            kept = np.where(inside, fresh, kept)
            if not np.isnan(kept).any():
                break
        return kept


@dataclass(frozen=True)
class Points(Law):
    values: tuple[str, ...]
    weights: tuple[str, ...]
    discrete = True

    def __str__(self):
        pairs = zip(self.values, self.weights, strict=True)
        return "Discrete({" + ", ".join(f"{value}: {weight}" for value, weight in pairs) + "})"

    def atoms(self, at):
        return [number(value).value(at) for value in self.values]

    def _mass(self, holds, at):
        pairs = zip(self.atoms(at), self.weights, strict=True)
        return sum(holds(value) * number(weight).value(at) for value, weight in pairs)

    def log_density(self, x, at):
        return np.log(self._mass(lambda value: value == x, at))

    def cdf(self, x, at):
        return self._mass(lambda value: value <= x, at)

    def sf(self, x, at):
        return self._mass(lambda value: value > x, at)

    def support(self, at):
        return min(self.atoms(at)), max(self.atoms(at))

    def draw(self, rng, size, at):
        return rng.choice(self.atoms(at), size)


@dataclass(frozen=True)
class Mixture(Law):
    weights: tuple[Term, ...]
    parts: tuple[Law, ...]

    @property
    def discrete(self):
        return all(part.discrete for part in self.parts)

    def __str__(self):
        return " + ".join(f"{weight.text} {part}" for weight, part in self.pairs)

    @property
    def pairs(self):
        return list(zip(self.weights, self.parts, strict=True))

    def atoms(self, at):
        return sorted({atom for part in self.parts for atom in part.atoms(at)})

    def edges(self, at):
        return [edge for part in self.parts for edge in part.edges(at)]

    def log_density(self, x, at, discrete=None):
        """Of the point masses or of the rest, where the mixture has both."""
        wanted = self.discrete if discrete is None else discrete
        pairs = (pair for pair in self.pairs if pair[1].discrete == wanted)
        # Where two pieces of a density meet, the point belongs to the upper one alone.
        x = x if wanted else np.where(self._is_join(x, at), np.nextafter(x, np.inf), x)
        return reduce(np.logaddexp, (np.log(w.value(at)) + p.log_density(x, at) for w, p in pairs))

    def _is_join(self, x, at):
        lowers, uppers = zip(*(part.support(at) for part in self.parts), strict=True)
        starts, ends = (reduce(np.logical_or, (x == e for e in each)) for each in (lowers, uppers))
        return starts & ends

    def cdf(self, x, at):
        return sum(weight.value(at) * part.cdf(x, at) for weight, part in self.pairs)

    def sf(self, x, at):
        return sum(weight.value(at) * part.sf(x, at) for weight, part in self.pairs)

    def support(self, at):
        lowers, uppers = zip(*(part.support(at) for part in self.parts), strict=True)
        return reduce(np.minimum, lowers), reduce(np.maximum, uppers)

    def draw(self, rng, size, at):
        draws = np.array([part.draw(rng, size, at) for part in self.parts])
        return draws[rng.integers(len(draws), size=size), np.arange(size)]


@dataclass(frozen=True)
class Kernel(Law):
    """A prior up to a constant."""

    text: str
    log_kernel: Callable[[np.ndarray], np.ndarray]
    lower: float
    upper: float
    proper: bool = False
    discrete: bool = False

    def __str__(self):
        return self.text

    def log_density(self, x, at):
        return np.where((self.lower <= x) & (x <= self.upper), self.log_kernel(x), -np.inf)

    def support(self, at):
        return self.lower, self.upper

    def draw(self, rng, size, at):
        lower = max(self.lower, -3)
        draws = rng.uniform(lower, min(self.upper, lower + 6), size)
        return np.ceil(draws) if self.discrete else draws
