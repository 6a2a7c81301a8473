"""The formulas in claims: their names, values and spellings, and ways to rewrite or spoil them."""

import math
import re
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy import special

a, b, c, n = sp.symbols("a b c n")
UNKNOWNS = t, s, t1, t2, t3 = sp.symbols("t s t1 t2 t3")
STATISTICS = total, squares, logs, top, ones, twos = sp.symbols("S Q L M N1 N2")
B, Phi = sp.Function("B"), sp.Function("Phi")

_SPELLINGS = {
    "S": ["sum(x)", "(n*mean(x))", "sum(x[i] for i in 1..n)", "(sum(x[i] + 1 for i in 1..n) - n)"],
    "Q": ["sum(x[i]^2 for i in 1..n)", "(sum((x[i] - mean(x))^2 for i in 1..n) + n*mean(x)^2)"],
    "L": ["sum(log(x[i]) for i in 1..n)", "log(prod(x))", "(-sum(log(1/x[i]) for i in 1..n))"],
    "M": ["max(x)", "max(x[i] for i in 1..n)"],
    "N1": ["sum(1{x[i] = 1} for i in 1..n)", "sum((x[i] - 2)*(x[i] - 3)/2 for i in 1..n)"],
    "N2": ["sum(1{x[i] = 2} for i in 1..n)", "(n - sum(abs(x[i] - 2) for i in 1..n))"],
    **{f"t{k}": [f"t[{k}]"] for k in (1, 2, 3)},
    "E": ["exp(1)"],
    "Max": ["max"],
    "Abs": ["abs"],
}


class Values(NamedTuple):
    """The constants and the data."""

    a: float
    b: float
    c: float
    x: tuple

    def of(self, formula, **unknowns):
        x = np.array(self.x, dtype=float)
        named = {"a": self.a, "b": self.b, "c": self.c, "n": len(x)}
        named |= {"S": x.sum(), "Q": x @ x, "M": x.max()}
        named |= {"N1": self.x.count(1), "N2": self.x.count(2)}
        named["L"] = np.log(x).sum() if x.min() > 0 else math.nan
        return _compiled(formula)(**dict.fromkeys(map(str, UNKNOWNS)) | named | unknowns)


def _beta_function(p, q):
    """NaN at a pole, where it is a matter of convention what a formula comes to."""
    return special.beta(p, q) if min(p, q) > 0 else math.nan


@cache
def _compiled(formula):
    functions = {"Max": max, "B": _beta_function, "Phi": special.ndtr}
    return sp.lambdify((a, b, c, n, *UNKNOWNS, *STATISTICS), formula, [functions, "math"])


def spelt(formula, random):
    text = str(formula).replace("**", "^")
    return re.sub(r"\w+", lambda word: random.choice(_SPELLINGS.get(word[0], [word[0]])), text)


def rewritten(formula, random):
    """An equal formula."""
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
    part = random.choice([part for part in sp.preorder_traversal(formula) if part != t])
    new = random.choice([
        part + 1, part - 1, 2 * part, part / 2, part * n, part / n, part**2, -part, sp.S.One,
        1 / part if part != 0 else sp.S.Half, part * (1 + sp.Rational(1, 10**4)),
        part + (n - 1) * (n - 2), sp.Abs(part), sp.Max(part, 1),
    ])  # fmt: skip
    return formula.xreplace({part: new})
