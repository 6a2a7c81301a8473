"""A drawer for any distribution, whose parameters may vary with the draw and over plates."""

from collections.abc import Sequence

import numpy as np
from sympy import Expr

from symbayes.algebra.support import Interval, Space
from symbayes.answers.sampling.direct.arrays import array_drawer
from symbayes.answers.sampling.direct.densities import enveloped, kernel_drawer
from symbayes.answers.sampling.direct.generators import Rng, generator_of
from symbayes.answers.sampling.sheet import Drawer, Formula, Sheet, State, pick, taken
from symbayes.errors import UnsupportedError
from symbayes.families.base import VALUE, Distribution
from symbayes.families.discrete import Discrete
from symbayes.families.mixture import Combination, Mixture
from symbayes.families.transformed import Transformed
from symbayes.families.truncated import Truncated
from symbayes.numerics.floats.scope import Floats

_LEAST_MASS = 1e-6
"""With less of its base than this, a truncated law's quantile formula loses too many digits."""


def drawer_of(law: Distribution, sheet: Sheet) -> Drawer:
    if direct := direct_drawer(law, sheet):
        return direct
    if not isinstance(law.support, Interval):
        raise UnsupportedError("A vector or matrix with a written density can't be drawn directly.")
    density = (law.base if isinstance(law, Truncated) else law).density(VALUE)
    return kernel_drawer(density, law.support, sheet)


def direct_drawer(law: Distribution, sheet: Sheet) -> Drawer | None:
    """One that needs no search of the density."""
    if own := generator_of(law, sheet):
        return own
    if isinstance(law, Discrete):
        return _among([_always(sheet.values(value)) for value in law.values], law.weights, sheet)
    if isinstance(law, Mixture):
        return None if isinstance(law, Combination) else _mixed(law, sheet)
    if isinstance(law, Transformed):
        base, forward = drawer_of(law.base, sheet), sheet.of_draws(law.forward)
        return lambda rng, state, count: forward(state, base(rng, state, count))
    if isinstance(support := law.support, Space):
        return array_drawer(law, support, sheet)
    if (quantile := law.quantile(VALUE)) is None:
        return None
    at_levels = sheet.of_draws(quantile)

    def inverted(rng: Rng, state: State, count: int) -> Floats:
        return at_levels(state, rng.uniform(2.0**-54, 1, (count, *sheet.shape)))

    return _with_far_tails(law, inverted, sheet) if isinstance(law, Truncated) else inverted


def _with_far_tails(law: Truncated, inverted: Drawer, sheet: Sheet) -> Drawer:
    mass = sheet.values(law.mass)
    searched = enveloped(law.base.density(VALUE), law.support, sheet)

    def draw(rng: Rng, state: State, count: int) -> Floats:
        drawn, far = inverted(rng, state, count), ~(mass(state) > _LEAST_MASS) & sheet.used
        return np.where(far, searched(rng, state, count), drawn) if far.any() else drawn

    return draw


def _mixed(law: Mixture, sheet: Sheet) -> Drawer:
    return _among([drawer_of(part, sheet) for part in law.components], law.weights, sheet)


def _always(value: Formula) -> Drawer:
    return lambda rng, state, count: value(state)


def _among(drawers: Sequence[Drawer], weights: Sequence[Expr], sheet: Sheet) -> Drawer:
    logs = [*map(sheet.logs, weights)]

    def draw(rng: Rng, state: State, count: int) -> Floats:
        options = [drawer(rng, state, count) for drawer in drawers]
        return _chosen(rng, options, [log(state) for log in logs], (count, *sheet.shape))

    return sheet.in_batches(draw, len(drawers))


def _chosen(rng: Rng, options: list[Floats], logs: list[Floats], shape: tuple[int, ...]) -> Floats:
    places, possible = pick(rng, np.stack(np.broadcast_arrays(*logs), axis=-1), shape)
    return np.where(possible, taken(np.stack(np.broadcast_arrays(*options), -1), places), np.nan)
