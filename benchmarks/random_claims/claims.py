"""The three forms of claim. Each has a text with a `{}` for each formula, and a gap to the truth.

The gap is NaN where a claim has no value, and such a claim counts as neither right nor wrong.
"""

import math
from typing import NamedTuple

import numpy as np


class Law(NamedTuple):
    """`truth` is a method of the posterior. `logpdf` takes the arguments, then places by name."""

    text: str
    formulas: tuple
    truth: object
    logpdf: object

    def gap(self, posterior):
        places, true = self.truth(posterior)
        arguments = (_along(places, formula, posterior.values) for formula in self.formulas)
        return np.max(np.abs(self.logpdf(*arguments, **places) - true))


class Kernel(NamedTuple):
    text: str
    formulas: tuple
    truth: object

    def gap(self, posterior):
        places, true = self.truth(posterior)
        found = np.log(np.abs(_along(places, *self.formulas, posterior.values)))
        return np.ptp(found - true) if np.all(np.isfinite(found)) else math.nan


class Summary(NamedTuple):
    text: str
    formulas: tuple
    truth: object

    def gap(self, posterior):
        true, found = self.truth(posterior), float(posterior.values.of(*self.formulas))
        return abs(found - true) / max(abs(true), 1e-3) if math.isfinite(found) else math.nan


def gap_of(claim, posterior):
    try:
        with np.errstate(all="ignore"):
            return claim.gap(posterior)
    except (ArithmeticError, ValueError, TypeError):
        return math.nan


def _along(places, formula, values):
    rows = zip(*(each.tolist() for each in places.values()), strict=True)
    unknowns = ({k: v for k, v in zip(places, row, strict=True) if k != "z"} for row in rows)
    found = np.array([float(values.of(formula, **each)) for each in unknowns])
    return np.where(np.isfinite(found), found, math.nan)


def mean(of, formula, function):
    return Summary(f"E({of} | x) = {{}}", (formula,), lambda posterior: posterior.mean(function))


def covariance(text, formula, first, second):
    def product(**points):
        return first(**points) * second(**points)

    def truth(posterior):
        return posterior.mean(product) - posterior.mean(first) * posterior.mean(second)

    return Summary(f"{text} = {{}}", (formula,), truth)


def variance(of, formula, function):
    return covariance(f"Var({of} | x)", formula, function, function)


def deviation(of, formula, function):
    square = variance(of, formula, function).truth
    return Summary(f"SD({of} | x) = {{}}", (formula,), lambda posterior: square(posterior) ** 0.5)


def chance_of(z, formula):
    def truth(posterior):
        return math.exp(posterior.predictive([z])[1][0])

    return Summary(f"P(z = {z} | x) = {{}}", (formula,), truth)
