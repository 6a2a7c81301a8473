"""Generated code beside scipy.stats, and beside the formulas typed directly in NumPy.

Each has a million values. Run `python benchmarks/generated_code.py`.
The exit status is 1 if a goal is missed.
"""

import sys
import time
from types import ModuleType

import numpy as np
from scipy import stats

from symbayes.cli.export import wording_for
from symbayes.export.files.modules import Module
from symbayes.export.languages.python import Python
from symbayes.notation import read_problem

SIZE, REPEATS = 1_000_000, 15
LEAST_SPEEDUP, MOST_SLOWDOWN = 3.0, 2.0

BETA = "p ~ Beta(a, b)\nx ~ Binomial(n, p)\nobserve x"
GAMMA = "rate ~ Gamma(a, rate=b)\nx[i] ~ Poisson(rate) for i in 1..n\nobserve x"
NORMAL = "mu ~ Normal(m, var=v)\nx ~ Normal(mu, var=w)\nobserve x"
NORMAL_GAMMA = """mu, tau ~ NormalGamma(m, k, a, rate=b)
x[i] ~ Normal(mu, precision=tau) for i in 1..n
observe x"""


def generated(text):
    problem, module = read_problem(text), ModuleType("generated")
    exec(Module(problem, Python(), wording_for(problem)).exported.code, vars(module))
    return module


def require(holds):
    if not np.all(holds):
        raise ValueError("impossible input")


def finite(*values):
    arrays = [np.asarray(value, dtype=float) for value in values]
    for array in arrays:
        require(np.isfinite(array))
    return arrays


def beta_in_numpy(x, n, a, b):
    x, n, a, b = finite(x, n, a, b)
    require((a > 0) & (b > 0))
    require((n >= 0) & (np.floor(n) == n))
    require((x >= 0) & (x <= n) & (np.floor(x) == x))
    return a + x, b + (n - x)


def gamma_in_numpy(x, a, b):
    x, a, b = finite(x, a, b)
    require((a > 0) & (b > 0))
    require((x >= 0) & (np.floor(x) == x))
    return a + x.sum(), b + len(x)


def normal_gamma_in_numpy(x, m, k, a, b):
    x, m, k, a, b = finite(x, m, k, a, b)
    require((k > 0) & (a > 0) & (b > 0))
    n, mean = len(x), x.mean()
    squares = ((x - mean) ** 2).sum() + k * n * (mean - m) ** 2 / (k + n)
    return (k * m + n * mean) / (k + n), k + n, a + n / 2, b + squares / 2


def best_times(ours, theirs):
    """The least processor time of each, in milliseconds, taken in turns. They must agree."""
    np.testing.assert_allclose(np.array(ours()), np.array(theirs()), rtol=1e-5, atol=1e-5)
    times = np.empty((REPEATS, 2))
    for repeat, side in np.ndindex(times.shape):
        start = time.process_time()
        (ours, theirs)[side]()
        times[repeat, side] = time.process_time() - start
    return 1000 * times.min(axis=0)


def densities(rng):
    beta, gamma, normal = map(generated, (BETA, GAMMA, NORMAL))
    points = rng.uniform(0.01, 0.99, SIZE)
    for x, n in ((437, 980), (446 * 10**6, 10**9)):
        yield (
            f"beta, {n:,} trials",
            lambda x=x, n=n: beta.logpdf(points, x=x, n=n, a=1, b=1),
            lambda x=x, n=n: stats.beta.logpdf(points, 1 + x, 1 + n - x),
        )
    for total in (8, 10**6):
        rates = points * (total + 2) / 2
        yield (
            f"gamma, {total:,} events",
            lambda total=total, at=rates: gamma.logpdf(at, x=[total, 0, 0], a=2, b=1),
            lambda total=total, at=rates: stats.gamma.logpdf(at, 2 + total, scale=1 / 4),
        )
    yield (
        "normal",
        lambda: normal.logpdf(points, x=1, m=0, v=1, w=1),
        lambda: stats.norm.logpdf(points, 0.5, 0.5**0.5),
    )


def updates(rng):
    trials = rng.integers(1, 1000, SIZE)
    cases = {
        "gamma-Poisson": (GAMMA, gamma_in_numpy, {"x": rng.poisson(3, SIZE), "a": 2, "b": 1}),
        "normal-gamma": (
            NORMAL_GAMMA,
            normal_gamma_in_numpy,
            {"x": rng.normal(5, 2, SIZE), "m": 0, "k": 1, "a": 2, "b": 1},
        ),
        "beta-binomial, each apart": (
            BETA,
            beta_in_numpy,
            {"x": rng.binomial(trials, 0.4), "n": trials, "a": 1, "b": 1},
        ),
    }
    for name, (text, direct, given) in cases.items():
        posterior = generated(text).posterior
        yield name, lambda f=posterior, g=given: f(**g), lambda f=direct, g=given: f(**g)


def main():
    rng, met = np.random.default_rng(0), True
    print(
        f"{'log density':28}{'generated':>12}{'scipy.stats':>14}   goal: {LEAST_SPEEDUP}x as fast"
    )
    for name, *pair in densities(rng):
        ours, theirs = best_times(*pair)
        met &= theirs / ours >= LEAST_SPEEDUP
        print(f"{name:28}{ours:9.1f} ms{theirs:11.1f} ms   {theirs / ours:.1f}x as fast")
    print(f"\n{'update':28}{'generated':>12}{'plain NumPy':>14}   goal: {MOST_SLOWDOWN}x the time")
    for name, *pair in updates(rng):
        ours, theirs = best_times(*pair)
        met &= ours / theirs <= MOST_SLOWDOWN
        print(f"{name:28}{ours:9.1f} ms{theirs:11.1f} ms   {ours / theirs:.2f}x the time")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
