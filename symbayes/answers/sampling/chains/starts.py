"""Dispersed starting values for chains."""

import numpy as np

from symbayes.algebra.facts import Facts
from symbayes.algebra.support import Interval
from symbayes.answers.sampling.batches import BatchCompiler, State
from symbayes.answers.sampling.coordinates import Line, coordinates_of
from symbayes.answers.sampling.direct.ancestral import cells_of, shape_of_variable, variable_drawer
from symbayes.answers.sampling.direct.generators import Rng
from symbayes.engine.eliminate import Unknown
from symbayes.numerics.floats.scope import Floats

_FARTHEST, _FARTHEST_LOG = 50.0, 4.0
"""The largest coordinate that is taken from a prior: on the whole line, and on a log scale."""


class Start:
    """A draw from the prior or, where that is wild or improper, coordinates near 0."""

    def __init__(
        self, unknown: Unknown, facts: Facts, compiler: BatchCompiler, from_prior: bool
    ) -> None:
        self.name, self.shape = unknown.name, shape_of_variable(unknown.laws, compiler)
        proper = all(law.distribution.normalised for law in unknown.laws)
        self.prior = variable_drawer(unknown.laws, compiler) if proper and from_prior else None
        support = unknown.support(facts)
        inner = compiler.over_arrays(unknown.plates)
        fits = inner.shape == cells_of(unknown.laws, compiler).shape
        self.coordinates = coordinates_of(support, inner) if fits else None
        if self.prior is None and self.coordinates is None:
            self.prior = variable_drawer(unknown.laws, compiler)
        self.keeps_prior = bool(unknown.prior.atoms) or (
            isinstance(support, Interval) and support.discrete and support.bounded
        )

    def __call__(self, rng: Rng, state: State, chains: int, reach: float) -> Floats:
        """`reach` widens the search, from 1 upwards."""
        drawn = self.prior(rng, state, chains) if self.prior else None
        line = self.coordinates
        if drawn is not None and (line is None or self.keeps_prior):
            return drawn
        assert line is not None
        position = rng.uniform(-2, 2, (chains, *line.shape))
        if not isinstance(line, Line):
            return line.value(position)[0]
        wide = np.where(line.free, np.sinh(position * reach) / 2, position * reach)
        plain = line.value(wide)[0]
        if drawn is None:
            return plain
        farthest = np.where(line.free, _FARTHEST**reach, _FARTHEST_LOG * reach)
        return np.where(np.abs(line.position(drawn + line.discrete / 2)) < farthest, drawn, plain)
