"""Time whole jobs on large data: a regression beside `numpy.linalg.lstsq`, and a long table.

    python benchmarks/large_data.py

Each is the median of five runs by the clock, from the model's text to the numbers, self-check on.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from sympy.core.cache import clear_cache

import symbayes as sb

REGRESSIONS = {
    "known variance": """
        w ~ MvNormal(zeros(d), cov=100 eye(d))
        y ~ MvNormal(X @ w, cov=eye(n))
    """,
    "unknown variance": """
        v ~ InverseGamma(2, 1)
        w ~ MvNormal(zeros(d), cov=100 v eye(d))
        y ~ MvNormal(X @ w, cov=v eye(n))
    """,
}
READINGS = """
mu, tau ~ NormalGamma(1e9, 1, 2, rate=1)
x[i] ~ Normal(mu, precision=tau) for i in 1..n
x = column("readings.csv", "x")
find mu
"""


def seconds(work):
    times = []
    for _ in range(5):
        clear_cache()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def regression(name, model, rows=100_000, columns=50):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    y = X @ random.normal(size=columns) + random.normal(size=rows)
    text = f"X: matrix(n, d)\n{model}"

    def fit():
        return np.array(sb.parse(text, X=X, y=y).find("E(w)"), dtype=float).ravel()

    ridge = np.linalg.solve(X.T @ X + np.eye(columns) / 100, X.T @ y)
    np.testing.assert_allclose(fit(), ridge, rtol=1e-9)
    ours, theirs = seconds(fit), seconds(lambda: np.linalg.lstsq(X, y))
    print(f"Regression, {name}: {ours:.2f} s, lstsq {theirs:.2f} s: {ours / theirs:.1f} times.")


def long_table(rows=1_000_000):
    readings = 1e9 + np.random.default_rng(0).normal(size=rows)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "readings.csv"), readings, "%.3f", header="x", comments="")
        path = Path(folder, "readings.bayes")
        path.write_text(READINGS)
        command = [sys.executable, "-m", "symbayes", "derive", str(path)]
        took = seconds(lambda: subprocess.run(command, capture_output=True, check=True))
    print(f"A table of {rows:,} rows, as a new process: {took:.2f} s.")


if __name__ == "__main__":
    for name, model in REGRESSIONS.items():
        regression(name, model)
    long_table()
