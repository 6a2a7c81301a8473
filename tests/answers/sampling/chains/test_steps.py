"""The steps that need no conditional, on targets whose laws are known."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from symbayes.algebra.matrices import Array, Entries, column
from symbayes.algebra.support import UNIT
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.answers.sampling.chains.block import Block
from symbayes.answers.sampling.chains.steps import FromPrior
from symbayes.answers.sampling.coordinates import coordinates_of
from symbayes.families.arrays.dirichlet import Dirichlet
from symbayes.families.arrays.wishart import Wishart
from symbayes.numerics.environment import Environment

p, w, m = sp.symbols("p w m")
CHAINS = 400


def swept(step, state, learning, kept):
    rng, seen = np.random.default_rng(4), []
    with np.errstate(all="ignore"):
        for sweep in range(learning + kept):
            step.update(rng, state, sweep < learning)
            seen.append(dict(state))
    return {name: np.concatenate([each[name] for each in seen[learning:]]) for name in state}


def test_slices_and_leaps_on_an_interval_a_simplex_and_a_matrix():
    shares = Dirichlet(column([sp.S(1), sp.S(2), sp.S(4)]))
    matrix = Wishart(4, Entries(sp.Tuple(2, 1), sp.Tuple(1, 3)))
    kernel = p * shares.density(Array(w, 3)) * matrix.density(Array(m, 2, 2, True))
    compiler = BatchCompiler(Environment({}), (p, w, m))
    supports = {p: UNIT, w: shares.support, m: matrix.support}
    block = Block(
        {name: coordinates_of(on, compiler) for name, on in supports.items()}, kernel, compiler
    )
    start = {p: 0.5, w: np.full(3, 1 / 3), m: np.eye(2)}
    state = {name: np.array([value] * 120) for name, value in start.items()}
    draws = swept(block, state, 16, 15)
    assert block.leap_rate > 0.05
    pairs = [
        (draws[p], stats.beta(2, 1)),
        (draws[w][:, 0], stats.beta(1, 6)),
        (draws[m][:, 0, 0], stats.chi2(4, scale=2)),
        (draws[m].sum(axis=(1, 2)), stats.chi2(4, scale=7)),
    ]
    assert max(stats.kstest(values, law.cdf).statistic for values, law in pairs) < 0.045


def test_proposals_from_a_prior_with_a_point_mass():
    def spike_or_slab(rng, state, count):
        return rng.normal(size=(count, 2)) * (rng.random((count, 2)) < 0.5)

    def likelihood(state):
        return stats.norm.logpdf(2, state[w].sum(axis=1))

    step = FromPrior(w, spike_or_slab, likelihood, np.ones(2, bool))
    draws = swept(step, {w: np.zeros((CHAINS, 2))}, 20, 40)[w]
    masses = np.array([1, 2, 1]) * stats.norm.pdf(2, 0, np.sqrt([1, 2, 3]))
    counts = np.bincount((draws != 0).sum(axis=1)) / len(draws)
    assert counts == pytest.approx(masses / masses.sum(), abs=0.025)
