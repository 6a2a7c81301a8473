"""Effective draws per second on the pumps model, beside JAGS (`jags` must be on the path).

    python benchmarks/gibbs_vs_jags.py [DRAWS ...]

Each figure is the least bulk effective sample size among the 12 unknowns, found by the same code
for every sampler, over the processor time of the best of three runs.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sympy.core.cache import clear_cache

from symbayes.answers.drawing import sample
from symbayes.answers.given import everything_observed
from symbayes.answers.sampling.batches import BatchCompiler
from symbayes.answers.sampling.chains.plans import full_gibbs
from symbayes.answers.sampling.diagnostics import diagnose
from symbayes.answers.solver import Solver
from symbayes.notation import read_problem

HOURS = "94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5"
FAILURES = "5, 1, 5, 14, 3, 19, 1, 1, 4, 22"
PUMPS = f"""
alpha ~ Exponential(rate=1)
beta ~ Gamma(0.1, rate=1)
theta[i] ~ Gamma(alpha, rate=beta) for i in 1..n
x[i] ~ Poisson(theta[i] t[i]) for i in 1..n
t = [{HOURS}]
x = [{FAILURES}]
"""
BUGS = """model {
  alpha ~ dexp(1)
  beta ~ dgamma(0.1, 1)
  for (i in 1:10) {
    theta[i] ~ dgamma(alpha, beta)
    x[i] ~ dpois(theta[i] * t[i])
  }
}
"""
CHAINS, WARM_UP, REPEATS = 4, 300, 3
MANY_CHAINS = 200


def processor_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work):
    """The least time, and the last result."""
    times = []
    for _ in range(REPEATS):
        clear_cache()
        start = processor_time()
        result = work()
        times.append(processor_time() - start)
    return min(times), result


def jags(folder, draws, written):
    """Without `written` it keeps its draws in memory and ends, so no time goes on text."""
    (folder / "model.bug").write_text(BUGS)
    (folder / "data.R").write_text(f"t <- c({HOURS})\nx <- c({FAILURES})\n")
    lines = ['model in "model.bug"', 'data in "data.R"', f"compile, nchains({CHAINS})"]
    lines += ["initialize", f"update {WARM_UP}", "monitor alpha", "monitor beta", "monitor theta"]
    lines += [f"update {draws // CHAINS}", *["coda *"] * written, "exit"]
    (folder / "run.cmd").write_text("\n".join(lines) + "\n")
    subprocess.run(["jags", "run.cmd"], cwd=folder, check=True, capture_output=True)


def read_coda(folder):
    chains = [np.loadtxt(folder / f"CODAchain{k + 1}.txt", usecols=1) for k in range(CHAINS)]
    return np.array(chains).reshape(CHAINS, 12, -1).transpose(0, 2, 1)


def side_by_side(arrays):
    return np.concatenate([a.reshape(*a.shape[:2], -1) for a in arrays], axis=2)


def library(draws):
    return side_by_side(sample(read_problem(PUMPS, Path()), draws).values())


def gibbs_alone(draws, chains):
    """The plain Gibbs sampler, which `sample` doesn't need for this model."""
    context = Solver(read_problem(PUMPS, Path())).context
    conditioned = context.conditioned(everything_observed(context.problem))
    gibbs = full_gibbs(
        conditioned, conditioned.unknowns, BatchCompiler(conditioned.env, conditioned.unknowns)
    )
    with np.errstate(all="ignore"):
        found, _ = gibbs.run(np.random.default_rng(0), chains, draws // chains)
    return side_by_side(found[name] for name in conditioned.unknowns)


def command(folder, draws):
    (folder / "pumps.bayes").write_text(PUMPS)
    arguments = ["sample", "pumps.bayes", "--draws", str(draws), "-o", "draws.csv"]
    subprocess.run(
        [sys.executable, "-m", "symbayes", *arguments], cwd=folder, check=True, capture_output=True
    )


def compare(folder, draws):
    whole, _ = timed(lambda: jags(folder, draws, written=True))
    theirs = read_coda(folder)
    in_memory, _ = timed(lambda: jags(folder, draws, written=False))
    call, ours = timed(lambda: library(draws))
    chains = MANY_CHAINS if draws >= 500 * MANY_CHAINS else CHAINS
    rows = [
        ("JAGS, draws kept in memory", in_memory, theirs),
        ("symbayes, sample()", call, ours),
        (f"symbayes, plain Gibbs, {chains} chains", *timed(lambda: gibbs_alone(draws, chains))),
        ("JAGS, process that writes text", whole, theirs),
        ("symbayes, process that writes CSV", timed(lambda: command(folder, draws))[0], ours),
    ]
    print(f"\n{draws:,} draws{'seconds':>32}{'least ESS':>11}{'per second':>12}{'E(alpha)':>10}")
    for label, seconds, values in rows:
        ess, alpha = diagnose(values).ess_bulk.min(), values[..., 0].mean()
        print(f"{label:36}{seconds:9.2f}{ess:11,.0f}{ess / seconds:12,.0f}{alpha:10.3f}")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        for count in map(int, sys.argv[1:] or [4000, 100_000]):
            compare(Path(name), count)
