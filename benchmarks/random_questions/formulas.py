"""The generator's own formulas and laws, worked out in fractions wherever they are rational.

They are written in the part of the notation that a few replacements turn into Python.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

_TO_PYTHON = (
    (r"^(.*) on (\w+\.\.\w+)$", r"truncated(\1, \2)"),
    (r"(\w+)\.\.(\w+)", r"span(\1, \2)"),
    (r"1\{(.*?)\}", r"int(\1)"),
    (r" = ", " == "),
    (r"\^", "**"),
    (r"\b\d+(\.\d+)?", r"Fraction('\g<0>')"),
)


class Row(tuple):
    """A list of the notation, whose entries count from 1."""

    def __getitem__(self, index):
        return super().__getitem__(int(index) - 1)

    def __sub__(self, other):
        return Row(a - b for a, b in zip(self, other, strict=True))

    def __rmul__(self, factor):
        return Row(factor * entry for entry in self)


@dataclass(frozen=True)
class Law:
    density: Callable
    support: list | None = None
    """None unless it is finite."""

    def __rmul__(self, weight):
        return Law(lambda v: weight * self.density(v), self.support)

    def __add__(self, other):
        support = self.support and other.support and sorted({*self.support, *other.support})
        return Law(lambda v: self.density(v) + other.density(v), support)


def _span(first, last):
    return [*map(Fraction, range(int(first), int(last) + 1))]


def _discrete(values, weights=None):
    masses = values if isinstance(values, dict) else dict(zip(values, weights, strict=True))
    total = sum(masses.values())
    return Law(lambda v: masses.get(v, 0) / total, sorted(masses))


def _binomial(n, p):
    counts = _span(0, n)
    return _discrete({k: math.comb(int(n), int(k)) * p**k * (1 - p) ** (n - k) for k in counts})


_WORDS = {
    "Fraction": Fraction,
    "span": _span,
    "exp": math.exp,
    "log": math.log,
    "sqrt": math.sqrt,
    "mean": lambda row: sum(row) / Fraction(len(row)),
    "truncated": lambda law, values: _discrete({v: law.density(v) for v in values}),
    "Discrete": _discrete,
    "DiscreteUniform": lambda a, b: _discrete(dict.fromkeys(_span(a, b), Fraction(1))),
    "Binomial": _binomial,
    "Bernoulli": lambda p: _binomial(1, p),
    "Poisson": lambda r: Law(lambda k: math.exp(-r) * r**k / math.factorial(int(k))),
    "Normal": lambda m, sd: Law(
        lambda v: math.exp(-(((v - m) / sd) ** 2) / 2) / (sd * math.sqrt(math.tau))
    ),
}


@cache
def _compiled(text):
    for pattern, replacement in _TO_PYTHON:
        text = re.sub(pattern, replacement, text)
    return compile(text, "<formula>", "eval")


def evaluated(text, at):
    return eval(_compiled(text), _WORDS | at)
