"""How long `symbayes check --model` takes to mark a class, as a new process.

python benchmarks/marking_a_class.py [--count N] [--seed N]
"""

import argparse
import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

EXERCISE = """lambda ~ Gamma(a, rate=b)
y[i] ~ Poisson(lambda) for i in 1..n
observe y
find lambda
find E(lambda)
"""
ANSWER = r"""With TOTAL_DEFINED the posterior is
\begin{align*}
p(\lambda \mid y) &\propto p(y \mid \lambda)\, p(\lambda) \\
  &\propto FACTOR \lambda^{TOTAL} e^{-n\lambda} \cdot \lambda^{a-1} e^{-b\lambda} \\
  &\propto \lambda^{SHAPE - 1} \exp\{-(RATE)\lambda\}.
\end{align*}
So $\lambda \mid y \sim \mathrm{Gamma}(SHAPE, RATE)$, and
\[ E(\lambda \mid y) = MEAN. \]
"""
TOTALS = [r"\sum_{i=1}^n y_i", r"n\bar{y}", r"\sum_j y_j", "S", "T"]
FACTORS = ["", r"\frac{b^a}{\Gamma(a)}", r"\frac{1}{\prod_i y_i!}", "b^a"]
MEANS = [r"\frac{SHAPE}{RATE}", r"(SHAPE)(RATE)^{-1}", r"\frac{SHAPE + K}{RATE} - \frac{K}{RATE}"]
WRONG_SHAPES = ["a + TOTAL - 1", "a + TOTAL + 1", r"a + \bar y", "a + n", "TOTAL", "a + K TOTAL"]
WRONG_RATES = ["b + 1", "n", "1/b + n", "b n", "b + K n", "b + TOTAL"]


def answer(random):
    """A derivation, and whether it is right. Two in five have a slip."""
    shape, rate, slip = "a + TOTAL", "b + n", random.random()
    shape = random.choice(WRONG_SHAPES) if slip < 0.2 else shape
    rate = random.choice(WRONG_RATES) if slip > 0.8 else rate
    total = random.choice(TOTALS)
    parts = {
        "TOTAL_DEFINED": rf"${total} = \sum_i y_i$" if len(total) == 1 else "these data",
        "FACTOR": random.choice(FACTORS),
        "MEAN": random.choice(MEANS),
        "SHAPE": shape,
        "RATE": rate,
        "TOTAL": total,
        "K": str(random.randint(2, 40)),
    }
    text = ANSWER
    for name, value in parts.items():
        text = text.replace(name, value)
    return text, 0.2 <= slip <= 0.8


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random = Random(options.seed)
    answers = {f"{number}.tex": answer(random) for number in range(options.count)}
    with TemporaryDirectory() as folder:
        Path(folder, "exercise.bayes").write_text(EXERCISE)
        for name, (text, _) in answers.items():
            Path(folder, name).write_text(text)
        command = ["check", "--model", "exercise.bayes", *answers, "-o", "marks.csv"]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "symbayes", *command], cwd=folder, check=False)
        seconds, used = time.perf_counter() - start, os.times()
        with open(Path(folder, "marks.csv"), encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
    expected = {name: "2" if is_right else "0" for name, (_, is_right) in answers.items()}
    agreed = sum(row["marks"] == expected[row["file"]] for row in rows)
    distinct = len({text for text, _ in answers.values()})
    print(f"{len(rows)} answers ({distinct} distinct), {agreed} marked as expected")
    print(f"{seconds:.1f} s, of which {used.children_user + used.children_system:.1f} s of CPU")
    return int(agreed != options.count)


if __name__ == "__main__":
    sys.exit(main())
