"""Geweke's test of the Gibbs steps: with fresh data after each sweep, they keep the joint law.

Thousands of chains run side by side, each with data of its own. The joint draws that they start
from, the fresh data and the reference are all simulated here with NumPy alone.
"""

from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy.special import expit

from symbayes.answers.given import everything_observed
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.answers.sampling.chains import conditionals
from symbayes.answers.sampling.chains.plans import full_gibbs
from symbayes.answers.sampling.chains.steps import ByConditional
from symbayes.answers.solver import Solver
from symbayes.errors import SelfCheckError
from symbayes.notation import read_problem

CHAINS, SWEEPS = 1500, 8
X = np.array([[1, -1], [1, 0.5], [1, 2]])


def pumps(rng):
    alpha, beta = rng.gamma(4, 1 / 2, CHAINS), rng.gamma(5, 1 / 3, CHAINS)
    theta = rng.gamma(alpha[:, None], 1 / beta[:, None], (CHAINS, 3))
    return {"alpha": alpha, "beta": beta, "theta": theta}


def chain(rng):
    q = 1 / rng.gamma(5, 1 / 2, CHAINS)
    steps = rng.normal(size=(CHAINS, 4)) * np.sqrt(np.c_[np.ones(CHAINS), q, q, q])
    return {"q": q, "h": steps.cumsum(axis=1)}


def labels(rng):
    w = rng.dirichlet([2, 3], CHAINS)
    z = 1.0 + (rng.random((CHAINS, 3)) > w[:, :1])
    return {"w": w, "mu": rng.normal([-1, 1], 1, (CHAINS, 2)), "z": z}


def lasso(rng):
    s = 1 / rng.gamma(4, 1 / 3, CHAINS)
    t = rng.exponential(1, (CHAINS, 2))
    return {"s": s, "t": t, "b": rng.normal(0, np.sqrt(s[:, None] * t))}


MODELS = {
    "pumps": (
        """alpha ~ Gamma(4, rate=2)
        beta ~ Gamma(5, rate=3)
        theta[i] ~ Gamma(alpha, rate=beta) for i in 1..3
        y[i] ~ Poisson(theta[i] t[i]) for i in 1..3
        t = [1, 2, 0.5]""",
        pumps,
        lambda rng, s: rng.poisson(s["theta"] * [1, 2, 0.5]),
    ),
    "chain": (
        """q ~ InverseGamma(5, 2)
        h[1] ~ Normal(0, 1)
        h[t] ~ Normal(h[t - 1], var=q) for t in 2..4
        y[t] ~ Binomial(5, expit(h[t])) for t in 1..4""",
        chain,
        lambda rng, s: rng.binomial(5, expit(s["h"])),
    ),
    "labels": (
        """w ~ Dirichlet([2, 3])
        mu[k] ~ Normal(m[k], 1) for k in 1..2
        z[i] ~ Categorical(w) for i in 1..3
        y[i] ~ Normal(mu[z[i]], 1) for i in 1..3
        m = [-1, 1]""",
        labels,
        lambda rng, s: rng.normal(np.take_along_axis(s["mu"], s["z"].astype(int) - 1, axis=1)),
    ),
    "lasso": (
        f"""s ~ InverseGamma(4, 3)
        t[j] ~ Exponential(rate=1) for j in 1..2
        b[j] ~ Normal(0, var=s t[j]) for j in 1..2
        y[i] ~ Normal(X[i]' @ b, var=s) for i in 1..3
        X = {X.tolist()}""",
        lasso,
        lambda rng, s: rng.normal(s["b"] @ X.T, np.sqrt(s["s"])[:, None]),
    ),
}


def sampler(text):
    context = Solver(read_problem(text + "\nobserve y", Path())).context
    conditioned = context.conditioned(everything_observed(context.problem))
    return full_gibbs(
        conditioned,
        conditioned.unknowns,
        BatchCompiler(conditioned.env, conditioned.problem.variables),
    )


def symbols(state):
    return {sp.Symbol(name): values for name, values in state.items()}


def statistics(state):
    """Bounded functions of each component, and of each pair."""
    table = np.tanh(np.column_stack(list(state.values())) / 2)
    pairs = combinations_with_replacement(table.T, 2)
    return np.column_stack([table, *(first * second for first, second in pairs)])


def largest_score(name):
    text, prior, data = MODELS[name]
    gibbs, rng = sampler(text), np.random.default_rng(5)
    state, reference = prior(rng), prior(rng)
    start, reference["y"] = dict(state), data(rng, reference)
    with np.errstate(all="ignore"):
        for _ in range(SWEEPS):
            named = symbols({**state, "y": data(rng, state) * 1.0})
            gibbs.sweep(rng, named)
            state = {str(key): values for key, values in named.items()}
    assert all((state[key] != start[key]).mean() > 0.2 for key in start)
    ours, theirs = statistics(state), statistics(reference)
    errors = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / CHAINS)
    return np.abs((ours.mean(axis=0) - theirs.mean(axis=0)) / errors).max()


@pytest.fixture
def broken(monkeypatch):
    """Each conditional counts the data twice."""
    derive = conditionals.Attempt

    def twice(unknown, factors, facts):
        again = [factor for factor in factors if factor.has(sp.Symbol("y"))]
        return derive(unknown, [*factors, *again], facts)

    monkeypatch.setattr(conditionals, "Attempt", twice)


@pytest.mark.parametrize("name", MODELS)
def test_the_sweep_keeps_the_joint_law(name):
    assert largest_score(name) < 4


@pytest.mark.parametrize("name", ["pumps", "chain", "labels"])
def test_a_broken_conditional_fails_the_test(name, broken):
    assert largest_score(name) > 4


def test_a_broken_conditional_fails_the_check_that_every_run_makes(broken):
    text, prior, data = MODELS["pumps"]
    gibbs, rng = sampler(text), np.random.default_rng(5)
    state = prior(rng)
    state = symbols({key: v[:4] * 1.0 for key, v in {**state, "y": data(rng, state)}.items()})
    step = next(step for step in gibbs.steps if isinstance(step, ByConditional))
    with pytest.raises(SelfCheckError, match="conditional of theta"):
        step.check(rng, state, gibbs.log_density)
