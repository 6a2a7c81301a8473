"""Joint draws of the unknowns: independent where their laws are known, else by Gibbs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from sympy import Basic, Expr, S, Symbol

from symbayes.algebra.matrices import is_matrix, shape_of
from symbayes.algebra.support import Space
from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.posterior.cluster import Cluster, cluster_of
from symbayes.answers.posterior.region import Region
from symbayes.answers.sampling.batches import BatchCompiler, require_room
from symbayes.answers.sampling.chains.gibbs import SHORTEST_RUN, Gibbs
from symbayes.answers.sampling.chains.plans import full_gibbs, gibbs_for
from symbayes.answers.sampling.chains.steps import Values
from symbayes.answers.sampling.direct.ancestral import cells_of, shape_of_variable, variable_drawer
from symbayes.answers.sampling.direct.generators import Rng
from symbayes.answers.sampling.tails import LINES, has_endless_tail, has_written_likelihood
from symbayes.engine.factors import law_factor
from symbayes.errors import LimitError, NoAnswerError
from symbayes.model.problem import Law
from symbayes.numerics.floats.scope import Floats

LONGEST_CHAIN_SOLVED = 40
"""A longer chain is not eliminated as one vector, which takes the cube of its length."""

_FAR = 1e280
"""A draw beyond this, or nearer to 0 than its reciprocal, may stand for any that is further out."""

_OUTGROWN = (
    "Far out the likelihood outgrows the prior, so the posterior seems to have no finite mass. "
    "Check the formula, or bound the unknowns."
)


def _perturbed(draws: Floats, rng: Rng) -> Floats:
    """Each moved by a few roundings, and half of those at the limits of floats moved right out."""
    size, chosen = np.abs(draws), rng.random(draws.shape) < 0.5
    with np.errstate(all="ignore"):
        moved = draws * (1 + 2.0**-52 * rng.integers(-2, 3, draws.shape))
        limits = [size == 0, size < 1 / _FAR, size == np.inf, size > _FAR]
        others: list[Any] = [1 / _FAR, 0.0, np.copysign(_FAR, draws), draws * np.inf]
        return np.where(chosen, np.select(limits, others, moved), moved)


@dataclass
class Run:
    """Draws made so far. Each array's first axis runs through one chain after another."""

    conditioned: ConditionedProblem
    chains: int
    length: int
    seed: int
    values: Values = field(default_factory=dict)
    warnings: dict[Symbol, str] = field(default_factory=dict)
    """For each unknown whose chains have not mixed."""
    independent: bool = True

    @cached_property
    def compiler(self) -> BatchCompiler:
        conditioned = self.conditioned
        laws = (law for name in conditioned.unknowns for law in conditioned.problem.laws_of(name))
        discrete = frozenset(
            law.variable
            for law in laws
            if law.distribution.support.discrete or law.distribution.atoms
        )
        return BatchCompiler(conditioned.env, conditioned.unknowns, discrete=discrete)

    @cached_property
    def region(self) -> Region:
        """All the unknowns, for telling which other names of a formula lack a value."""
        return Region(S.One, dict.fromkeys(self.conditioned.unknowns), self.conditioned)

    @property
    def count(self) -> int:
        return self.chains * self.length

    def missing(self, names: Collection[Symbol]) -> list[Symbol]:
        """The constants that have no value, of those that these unknowns' draws need."""
        conditioned = self.conditioned
        laws = [law for name in names for law in conditioned.problem.laws_of(name)]
        parts = [observation.factor for observation in conditioned.observations_of(names)]
        parts += [law_factor(law, conditioned.facts) for law in laws]
        spaces = (law.distribution.support for law in laws)
        parts += [space.size for space in spaces if isinstance(space, Space)]
        return self.region.missing(*parts)

    def include(self, names: Collection[Symbol]) -> None:
        """Draw these unknowns, which must come with all that they depend on.

        Each has a random stream of its own, so its draws don't depend on what else is asked for.
        """
        conditioned = self.conditioned
        shapes = (
            shape_of_variable(conditioned.problem.laws_of(name), self.compiler) for name in names
        )
        require_room(self.count, sum(map(prod, shapes)))
        forward_last = sorted(
            enumerate(conditioned.unknowns), key=lambda n: n[1] not in conditioned.groups
        )
        with np.errstate(all="ignore"):
            for place, name in forward_last:
                if name in names and name not in self.values:
                    rng = np.random.default_rng([self.seed, place])
                    if name in conditioned.groups:
                        self._group(conditioned.groups[name], rng)
                    else:
                        self._draw([conditioned.forward_law(name)], rng)

    def values_of(self, expression: Basic) -> Floats:
        """At each draw, with shape (chain, draw, …)."""
        drawn = self.values
        values = drawn[expression] if expression in drawn else self._at_draws(expression, drawn)
        return values.reshape(self.chains, self.length, *values.shape[1:])

    def perturbed_values_of(self, expression: Expr) -> Floats:
        """As it might be at the same draws, were they and it computed without rounding."""
        rng, compiler = np.random.default_rng(self.seed), self.compiler
        state = {
            name: self.values[name]
            if name in compiler.discrete
            else _perturbed(self.values[name], rng)
            for name in compiler.inputs(expression)
        }
        values = self._at_draws(expression, state, doubting=True)
        return values.reshape(self.chains, self.length, *values.shape[1:])

    def _at_draws(self, expression: Basic, state: Values, doubting: bool = False) -> Floats:
        is_array = isinstance(expression, Expr) and is_matrix(expression)
        shape = shape_of(expression) if is_array else (S.One, S.One)
        require_room(self.count, prod(map(self.compiler.whole, shape)) if is_array else 1)
        values = self.compiler.values(expression, doubting=doubting)(state)
        values = values[..., 0] if is_array and shape[1] == 1 else values
        return np.broadcast_to(values, (self.count, *values.shape[1:]))

    def _draw(self, laws: Sequence[Law], rng: Rng) -> None:
        drawn = variable_drawer(laws, self.compiler)(rng, self.values, self.count)
        if np.isnan(drawn[:, cells_of(laws, self.compiler)]).any():
            raise NoAnswerError(
                f"Some draws of {laws[0].variable} are undefined: a parameter of its law is out of "
                "range, or too extreme for floating point, at some values of the other unknowns."
            )
        self.values[laws[0].variable] = drawn

    def _group(self, names: Sequence[Symbol], rng: Rng) -> None:
        conditioned = self.conditioned
        laws = [conditioned.problem.laws_of(name) for name in names]
        proper = all(law.distribution.normalised for own in laws for law in own)
        if proper and not conditioned.observations_of(names):
            for own in laws:
                self._draw(own, rng)
        elif proper and any(self._is_long_chain(own) for own in laws):
            self._by_chains(full_gibbs(conditioned, names, self.compiler), names, rng)
        else:
            self._cluster(cluster_of(conditioned, names[0]), rng)
        if not self.independent and self.has_endless_tail(names):
            for name in names:
                del self.values[name]
            raise NoAnswerError(_OUTGROWN)

    def has_endless_tail(self, names: Sequence[Symbol], weight: Expr = S.One) -> bool:
        with np.errstate(all="ignore"):
            return has_endless_tail(self.conditioned, names, self.compiler, self.values, weight)

    def _is_long_chain(self, laws: Sequence[Law]) -> bool:
        tied = any(law.variable in law.names for law in laws)
        return tied and cells_of(laws, self.compiler).size > LONGEST_CHAIN_SOLVED

    def _cluster(self, cluster: Cluster, rng: Rng) -> None:
        if not cluster.require_mass():
            raise NoAnswerError(
                "The prior is improper, and the posterior could not be shown to have finite mass, "
                "so draws from it would mean nothing. Use a proper prior."
            )
        if cluster.chain.rest and not self._by_quadrature(cluster.region, rng):
            self._by_chains(gibbs_for(cluster, self.compiler), cluster.names, rng)
        for link in reversed(cluster.chain.links):
            if link.law.variable not in self.values:
                self._draw([link.law], rng)

    def _by_quadrature(self, region: Region, rng: Rng) -> bool:
        if not region.computable:
            return False
        try:
            drawn = region.law.draw(rng, self.count)
        except NoAnswerError:
            return False
        self.values.update(zip(region.axes, np.reshape(drawn, (-1, self.count)), strict=True))
        return True

    def _by_chains(self, gibbs: Gibbs, names: Sequence[Symbol], rng: Rng) -> None:
        numbers = sum(prod(start.shape) for start in gibbs.starts)
        require_room(self.chains * SHORTEST_RUN, numbers)
        draws, warning = gibbs.run(rng, self.chains, self.length)
        self.values.update({n: v.reshape(self.count, *v.shape[2:]) for n, v in draws.items()})
        self.independent = False
        self.warnings.update(dict.fromkeys(names, warning) if warning else {})


def require_light_tails(conditioned: ConditionedProblem) -> None:
    """An answer in closed form takes no draws, but needs a finite mass in the other unknowns."""
    for names in dict.fromkeys(conditioned.groups.values()):
        if has_written_likelihood(conditioned, names) and _outgrows_its_prior(conditioned, names):
            raise NoAnswerError(_OUTGROWN)


def _outgrows_its_prior(conditioned: ConditionedProblem, names: Sequence[Symbol]) -> bool:
    """Along lines through draws from the prior. The mass in one unknown is left to quadrature."""
    run = Run(conditioned, 1, LINES, 0)
    try:
        if len(cluster_of(conditioned, names[0]).chain.rest) < 2 or run.missing(names):
            return False
        prior = Run(conditioned.without_data(), 1, LINES, 0, run.values)
        prior.include(names)
        return run.has_endless_tail(names)
    except (NoAnswerError, LimitError):
        return False
