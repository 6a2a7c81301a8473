"""Right answers rewritten into equal forms, and changed into unequal ones: are the verdicts true?

python benchmarks/random_claims.py [--count N] [--seed N] [--jobs N] [--explain] [-v]

Each model's posterior is written here as a textbook gives it. Before a claim counts, its truth is
confirmed with no help from symbayes: by Python's own arithmetic on the claim's text, against
SciPy's quadrature of prior times likelihood.
"""

import argparse
import builtins
import math
import re
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import cache, partial
from random import Random
from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy import integrate, stats

from symbayes.check import Judge
from symbayes.notation import read_claim, read_problem

a, b, c, n, t, total, squares, logs, top = sp.symbols("a b c n t S Q L M")
HALF = sp.S.Half


class Model(NamedTuple):
    """The unknown is t, the constants are a, b and c, and the data are x."""

    prior: str
    likelihood: str
    family: str
    parameters: tuple
    log_prior: object
    log_likelihood: object
    datum: object


def _count(random, v):
    return random.randint(0, 6)


def _size(random, v):
    return random.randint(1, 40) / 8


def _real(random, v):
    return random.randint(-30, 30) / 8


_GAMMA = "Gamma(a, rate=b)", lambda t, v: stats.gamma.logpdf(t, v.a, scale=1 / v.b)
_BETA = "Beta(a, b)", lambda t, v: stats.beta.logpdf(t, v.a, v.b)
_NORMAL = "Normal(a, var=b)", lambda t, v: stats.norm.logpdf(t, v.a, v.b**0.5)
_INVERSE = "InverseGamma(a, b)", lambda t, v: stats.invgamma.logpdf(t, v.a, scale=v.b)
_PARETO = "Pareto(shape=a, scale=b)", lambda t, v: stats.pareto.logpdf(t, v.a, scale=v.b)
_FLAT = "Flat()", lambda t, v: 0 * t


def _model(prior, likelihood, family, parameters, log_likelihood, datum):
    return Model(prior[0], likelihood, family, parameters, prior[1], log_likelihood, datum)


# fmt: off
MODELS = [
    _model(_GAMMA, "Poisson(t)", "Gamma", (a + total, b + n),
           lambda x, t, v: stats.poisson.logpmf(x, t), _count),
    _model(_GAMMA, "Poisson(c t)", "Gamma", (a + total, b + c * n),
           lambda x, t, v: stats.poisson.logpmf(x, v.c * t), _count),
    _model(_GAMMA, "Exponential(rate=t)", "Gamma", (a + n, b + total),
           lambda x, t, v: stats.expon.logpdf(x, scale=1 / t), _size),
    _model(_GAMMA, "Gamma(c, rate=t)", "Gamma", (a + n * c, b + total),
           lambda x, t, v: stats.gamma.logpdf(x, v.c, scale=1 / t), _size),
    _model(_GAMMA, "Normal(0, precision=t)", "Gamma", (a + n / 2, b + squares / 2),
           lambda x, t, v: stats.norm.logpdf(x, 0, t**-0.5), _real),
    _model(_GAMMA, "Pareto(shape=t, scale=1)", "Gamma", (a + n, b + logs),
           lambda x, t, v: stats.pareto.logpdf(x, t), lambda random, v: 1 + _size(random, v)),
    _model(_BETA, "Bernoulli(t)", "Beta", (a + total, b + n - total),
           lambda x, t, v: stats.bernoulli.logpmf(x, t), lambda random, v: random.randint(0, 1)),
    _model(_BETA, "Binomial(6, t)", "Beta", (a + total, b + 6 * n - total),
           lambda x, t, v: stats.binom.logpmf(x, 6, t), _count),
    _model(_BETA, "Geometric(t, counts=failures)", "Beta", (a + n, b + total),
           lambda x, t, v: stats.geom.logpmf(x + 1, t), _count),
    _model(_BETA, "NegativeBinomial(3, t, counts=failures)", "Beta", (a + 3 * n, b + total),
           lambda x, t, v: stats.nbinom.logpmf(x, 3, t), _count),
    _model(_NORMAL, "Normal(t, var=c)", "Normal",
           ((a * c + b * total) / (c + n * b), b * c / (c + n * b)),
           lambda x, t, v: stats.norm.logpdf(x, t, v.c**0.5), _real),
    _model(_NORMAL, "LogNormal(t, precision=c)", "Normal",
           ((a / b + c * logs) / (1 / b + n * c), 1 / (1 / b + n * c)),
           lambda x, t, v: stats.lognorm.logpdf(x, v.c**-0.5, scale=np.exp(t)), _size),
    _model(_FLAT, "Normal(2 t, var=c)", "Normal", (total / (2 * n), c / (4 * n)),
           lambda x, t, v: stats.norm.logpdf(x, 2 * t, v.c**0.5), _real),
    _model(_INVERSE, "Normal(0, var=t)", "InverseGamma", (a + n / 2, b + squares / 2),
           lambda x, t, v: stats.norm.logpdf(x, 0, t**0.5), _real),
    _model(_INVERSE, "Exponential(mean=t)", "InverseGamma", (a + n, b + total),
           lambda x, t, v: stats.expon.logpdf(x, scale=t), _size),
    _model(_PARETO, "Uniform(0, t)", "Pareto", (a + n, sp.Max(b, top)),
           lambda x, t, v: stats.uniform.logpdf(x, 0, t), _size),
]

# For a family with parameters p and q: its spellings, its kernel, and some of its summaries.
p, q = sp.symbols("p q")
FAMILIES = {
    "Gamma": (
        {"Gamma({}, rate={})": (p, q), "Gamma({}, scale={})": (p, 1 / q),
         "Gamma(mean={}, var={})": (p / q, p / q**2)},
        t ** (p - 1) * sp.exp(-q * t),
        {"E(t | x)": p / q, "Var(t | x)": p / q**2, "SD(t | x)": sp.sqrt(p) / q,
         "E(t^2 | x)": p * (p + 1) / q**2, "E(exp(-t) | x)": (q / (q + 1)) ** p},
    ),
    "Beta": (
        {"Beta({}, {})": (p, q), "Beta(mean={}, concentration={})": (p / (p + q), p + q)},
        t ** (p - 1) * (1 - t) ** (q - 1),
        {"E(t | x)": p / (p + q), "Var(t | x)": p * q / ((p + q) ** 2 * (p + q + 1)),
         "E(t (1 - t) | x)": p * q / ((p + q) * (p + q + 1))},
    ),
    "Normal": (
        {"Normal({}, var={})": (p, q), "Normal({}, precision={})": (p, 1 / q),
         "Normal({}, sd={})": (p, sp.sqrt(q))},
        sp.exp(-((t - p) ** 2) / (2 * q)),
        {"E(t | x)": p, "Var(t | x)": q, "E(t^2 | x)": p**2 + q,
         "E(exp(t) | x)": sp.exp(p + q / 2)},
    ),
    "InverseGamma": (
        {"InverseGamma({}, {})": (p, q), "ScaledInvChiSquared({}, {})": (2 * p, q / p)},
        t ** (-p - 1) * sp.exp(-q / t),
        {"E(1/t | x)": p / q, "Var(1/t | x)": p / q**2},
    ),
    "Pareto": (
        {"Pareto(shape={}, scale={})": (p, q)},
        None,
        {"E(t | x)": p * q / (p - 1), "E(1/t | x)": p / (q * (p + 1)),
         "E(log(t) | x)": sp.log(q) + 1 / p},
    ),
}
# SciPy's arguments are the shapes, the location and the scale.
SCIPY = {
    "Gamma({}, rate={})": lambda u, v: (stats.gamma, u, 0, 1 / v),
    "Gamma({}, scale={})": lambda u, v: (stats.gamma, u, 0, v),
    "Gamma(mean={}, var={})": lambda u, v: (stats.gamma, u * u / v, 0, v / u),
    "Beta({}, {})": lambda u, v: (stats.beta, u, v),
    "Beta(mean={}, concentration={})": lambda u, v: (stats.beta, u * v, (1 - u) * v),
    "Normal({}, var={})": lambda u, v: (stats.norm, u, math.sqrt(v)),
    "Normal({}, precision={})": lambda u, v: (stats.norm, u, 1 / math.sqrt(v)),
    "Normal({}, sd={})": lambda u, v: (stats.norm, u, v),
    "InverseGamma({}, {})": lambda u, v: (stats.invgamma, u, 0, v),
    "ScaledInvChiSquared({}, {})": lambda u, v: (stats.invgamma, u / 2, 0, u * v / 2),
    "Pareto(shape={}, scale={})": lambda u, v: (stats.pareto, u, 0, v),
}
FUNCTIONS = {
    "t": lambda t: t, "t^2": np.square, "exp(-t)": lambda t: np.exp(-t), "exp(t)": np.exp,
    "t (1 - t)": lambda t: t * (1 - t), "1/t": np.reciprocal, "log(t)": np.log,
}
STATISTICS = {
    "S": ["sum(x)", "(n*mean(x))", "sum(x[i] for i in 1..n)", "(sum(x[i] + 1 for i in 1..n) - n)"],
    "Q": ["sum(x[i]^2 for i in 1..n)", "(sum((x[i] - mean(x))^2 for i in 1..n) + n*mean(x)^2)"],
    "L": ["sum(log(x[i]) for i in 1..n)", "log(prod(x))", "(-sum(log(1/x[i]) for i in 1..n))"],
    "M": ["max(x)", "max(x[i] for i in 1..n)"],
}
# fmt: on


class Values(NamedTuple):
    a: float
    b: float
    c: float
    x: tuple

    def of(self, formula, at=None):
        x = np.array(self.x, dtype=float)
        named = {"a": self.a, "b": self.b, "c": self.c, "n": len(x), "t": at}
        named |= {"S": x.sum(), "Q": x @ x, "M": x.max()}
        named["L"] = np.log(x).sum() if x.min() > 0 else math.nan
        return _compiled(formula)(**named)


@cache
def _compiled(formula):
    names = (a, b, c, n, t, total, squares, logs, top)
    return sp.lambdify(names, formula, [{"Max": max}, "math"])


@cache
def posterior(model, values):
    """Points across the posterior with their weights, from prior times likelihood alone."""
    lower = {"Normal": -40.0, "Pareto": max(values.b, *values.x)}.get(model.family, 0.0)
    u = np.linspace(-40, 40, 16001)
    if model.family == "Normal":
        points, stretch = u / 2, np.ones_like(u)
    elif model.family == "Beta":
        points = 1 / (1 + np.exp(-u * 0.9))
        stretch = points * (1 - points)
    else:
        points, stretch = lower + np.exp(u * 0.8), np.exp(u * 0.8)
    with np.errstate(all="ignore"):
        data = sum(model.log_likelihood(x, points, values) for x in values.x)
        log_density = np.nan_to_num(model.log_prior(points, values) + data, nan=-np.inf)
    weights = np.exp(log_density - log_density.max()) * stretch
    weights /= integrate.trapezoid(weights)
    places = np.searchsorted(np.cumsum(weights), [0.05, 0.3, 0.7, 0.95])
    return points, weights, points[places], log_density[places]


@cache
def summary(model, values, question):
    kind, inside = re.fullmatch(r"(\w+)\((.*) \| x\)", question).groups()
    points, weights, *_ = posterior(model, values)
    points, weights = points[weights > 1e-200], weights[weights > 1e-200]
    drawn = FUNCTIONS[inside](points)
    mean = weights @ drawn
    variance = weights @ (drawn - mean) ** 2
    return {"E": mean, "Var": variance, "SD": math.sqrt(variance)}[kind]


class Claim(NamedTuple):
    """A law's spelling with two formulas, "propto" with a kernel, or a question with its answer."""

    form: str
    formulas: tuple

    def gap(self, model, values):
        """How far from the truth it is. A claim with no value there is infinitely far."""
        *_, places, true = posterior(model, values)
        try:
            with np.errstate(all="ignore"):
                if self.form in SCIPY:
                    family, *arguments = SCIPY[self.form](*map(values.of, self.formulas))
                    found = family.logpdf(places, *arguments)
                elif self.form == "propto":
                    found = np.log([abs(values.of(self.formulas[0], at)) for at in places.tolist()])
                else:
                    right = summary(model, values, self.form)
                    return abs(values.of(self.formulas[0]) - right) / max(abs(right), 1e-3)
        except (ArithmeticError, ValueError, TypeError):
            return math.nan
        return float(np.ptp(found - true)) if np.all(np.isfinite(found)) else math.nan

    def text(self, random):
        def spelt(formula):
            text = str(formula).replace("**", "^").replace("Max", "max").replace("Abs", "abs")
            text = re.sub(r"\bE\b", "exp(1)", text)
            return re.sub(r"\b[SQLM]\b", lambda name: random.choice(STATISTICS[name[0]]), text)

        texts = [*map(spelt, self.formulas)]
        if self.form in SCIPY:
            return f"t | x ~ {self.form.format(*texts)}"
        return f"t | x propto {texts[0]}" if self.form == "propto" else f"{self.form} = {texts[0]}"


def right_claim(model, random):
    spellings, kernel, summaries = FAMILIES[model.family]
    forms = [spellings, {name: (formula,) for name, formula in summaries.items()}]
    forms += [{"propto": (kernel * random.choice([1, n, q**2, sp.exp(-p)]),)}] if kernel else []
    form, formulas = random.choice(list(random.choice(forms).items()))
    put = dict(zip((p, q), model.parameters, strict=True))
    return Claim(form, tuple(formula.xreplace(put) for formula in formulas))


def rewritten(formula, random):
    """An equal formula. Every name but t and the statistics is positive."""
    spare = random.choice([n, n + 1, n**2 + 2, sp.S(3)])
    ways = [
        lambda f: f,
        lambda f: sp.expand(f, power_base=False, log=False),
        sp.together,
        lambda f: sp.factor_terms(sp.expand_mul(f)),
        lambda f: sp.Mul(sp.expand_mul(f * spare), 1 / spare, evaluate=False),
        lambda f: f.xreplace({n: sp.sqrt(n**2 + 2 * n + 1) - 1}),
        lambda f: f.xreplace({n: (n**2 - 1) / (n + 1) + 1}),
    ]
    return random.choice(ways)(formula)


def changed(formula, random):
    """A slip at one place: gross, or tiny, or one that shows only for some values."""
    parts = [part for part in sp.preorder_traversal(formula) if part != t]
    part = random.choice(parts)
    # fmt: off
    new = random.choice([
        part + 1, part - 1, 2 * part, part / 2, part * n, part / n, part**2, -part, sp.S.One,
        1 / part if part != 0 else HALF, part * (1 + sp.Rational(1, 10**4)),
        part + (n - 1) * (n - 2), sp.Abs(part), sp.Max(part, 1),
    ])
    # fmt: on
    return formula.xreplace({part: new})


def drawn_values(model, random):
    a, b, c = (random.randint(5, 40) / 8 for _ in "abc")
    size = random.choice([1, 2, 3, 4, 6])
    return Values(a + 1, b, c, tuple(model.datum(random, None) for _ in range(size)))


def problem_text(model, values=None):
    lines = [f"t ~ {model.prior}", f"x[i] ~ {model.likelihood} for i in 1..n"]
    if values is None:
        return "\n".join([*lines, "observe x"])
    used = [name for name in "abc" if re.search(rf"\b{name}\b", " ".join(lines))]
    given = [f"{name} = {getattr(values, name)}" for name in used]
    return "\n".join([*lines, *given, f"x = {list(values.x)}"])


def confirmed_claim(model, samples, is_right, random):
    """A claim that quadrature shows to be right at every sample, or wrong at one of them."""
    while True:
        claim = right_claim(model, random)
        formulas = list(claim.formulas)
        if not is_right:
            place = random.randrange(len(formulas))
            formulas[place] = changed(formulas[place], random)
        if sp.Tuple(*formulas).has(sp.zoo, sp.nan, sp.I, sp.re, sp.im):
            continue
        claim = Claim(claim.form, tuple(rewritten(formula, random) for formula in formulas))
        gaps = [claim.gap(model, values) for values in samples]
        assert not is_right or all(gap < 1e-7 for gap in gaps), (model.likelihood, claim, gaps)
        if is_right or any(gap > 1e-6 for gap in gaps):
            return claim


def run_batch(seed, pairs, explain):
    """Right and wrong claims about one model: for each, its truth, its verdict and its text."""
    random = Random(seed)
    model = random.choice(MODELS)
    with_values = random.random() < 0.3
    samples = [drawn_values(model, random) for _ in range(1 if with_values else 4)]
    text = problem_text(model, samples[0] if with_values else None)
    problem = read_problem(text)
    judge, results = Judge(problem, explain), []
    for is_right in [True, False] * pairs:
        source = confirmed_claim(model, samples, is_right, random).text(random)
        verdict = judge.judged(problem, read_claim(problem, source))[0]
        note = f"{text}\nclaim {source}\n# {verdict.message}"
        results.append(("right" if is_right else "wrong", verdict.outcome.value, note))
    return results


def run(count, seed, jobs=1, explain=False, pairs=50):
    sizes = [min(pairs, count - start) for start in range(0, count, pairs)]
    seeds = [f"{seed}:{number}" for number in range(len(sizes))]
    with ProcessPoolExecutor(jobs) if jobs > 1 else nullcontext(builtins) as runner:
        for batch in runner.map(partial(run_batch, explain=explain), seeds, sizes):
            yield from batch


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=5000, help="right claims, and as many wrong")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--explain", action="store_true", help="look for proofs and slips too")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the undecided too")
    options, start = parser.parse_args(), time.perf_counter()
    counts = Counter()
    for truth, verdict, note in run(options.count, options.seed, options.jobs, options.explain):
        counts[truth, verdict] += 1
        if verdict != truth and (options.verbose or verdict != "undecided"):
            print(f"# {truth}, but judged {verdict}\n{note}\n", flush=True)
    for (truth, verdict), number in sorted(counts.items()):
        print(f"{truth} claims judged {verdict}: {number}")
    print(f"{time.perf_counter() - start:.0f} s")
    false = counts["right", "wrong"] + counts["wrong", "right"]
    undecided = counts["right", "undecided"] + counts["wrong", "undecided"]
    return int(false > 0 or undecided >= 0.02 * counts.total())


if __name__ == "__main__":
    sys.exit(main())
