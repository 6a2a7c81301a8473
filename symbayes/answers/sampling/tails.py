"""Looking far beyond the draws for a tail with infinite mass, which chains need never come upon.

A distribution for the data leaves a proper prior's posterior proper. A likelihood that is only a
formula may outgrow the prior. By Fubini's theorem a function with a finite integral has one along
almost every line, so it is followed along lines through the draws. To find none is no proof.
"""

from collections.abc import Sequence

import numpy as np
from sympy import Expr, Mul, S, Symbol, cosh, exp, sinh

from symbayes.answers.conditioned import ConditionedProblem
from symbayes.answers.sampling.batches import BatchCompiler, State
from symbayes.answers.sampling.chains.conditionals import continuous_coordinates
from symbayes.engine.factors import law_factor
from symbayes.families.written import Likelihood

LINES = 256
"""A line that moves three coordinates enters a given octant with a chance of 1/8."""
_REACHES = 2.0 ** np.arange(21)
"""In spreads of the draws. Much further out, the rounding of a square would outweigh a step."""


def has_written_likelihood(conditioned: ConditionedProblem, names: Sequence[Symbol]) -> bool:
    laws = (each.law for each in conditioned.observations_of(names) if each.law)
    return any(isinstance(law.distribution, Likelihood) for law in laws)


def has_endless_tail(
    conditioned: ConditionedProblem,
    names: Sequence[Symbol],
    compiler: BatchCompiler,
    draws: State,
    weight: Expr = S.One,
) -> bool:
    """Whether the weight times the posterior of these unknowns is seen to have no finite mass."""
    if not has_written_likelihood(conditioned, names):
        return False
    observations, facts = conditioned.observations_of(names), conditioned.facts.afresh()
    priors = (law_factor(law, facts) for name in names for law in conditioned.problem.laws_of(name))
    joint = Mul(weight, *(each.factor for each in observations), *priors)
    log_joint = compiler.logs(joint.rewrite([cosh, sinh], exp))  # So their logs don't overflow.
    rng = np.random.default_rng(0)
    chosen = rng.integers(len(draws[names[0]]), size=LINES)
    state, lines = {name: draws[name][chosen] for name in names}, {}
    share = rng.random(LINES) ** 2  # Of the coordinates that move: some tails lie along an axis.
    for name in names:
        if own := continuous_coordinates(conditioned.unknown(name), facts, compiler):
            start = own.position(state[name])
            moves = (share > rng.random(start.shape).T).T
            lines[name] = own, start, moves * rng.standard_normal(start.shape) * start.std(axis=0)

    def height(reach: float) -> np.ndarray:
        moved, logs = dict(state), np.zeros(LINES)
        for name, (own, start, step) in lines.items():
            moved[name], slopes = own.value(start + reach * step)
            logs += slopes.reshape(LINES, -1).sum(axis=1)
        return logs + log_joint(moved)

    at_draws = height(0)
    heights = np.stack([*map(height, _REACHES)], axis=1) - at_draws[:, None]
    for line in (line for line in heights if line.any()):
        reached = np.isfinite(line)
        # The mass between one reach and the next is about the density times the reach.
        masses = (line + np.log(_REACHES))[reached]
        is_growing = len(masses) > 1 and masses[-1] > masses[-2]
        # Where floats gave out on the way, a rise may lead only to the top of the peak.
        if is_growing and (reached[-1] or line[reached][-1] > np.ptp(at_draws)):
            return True
    return False
