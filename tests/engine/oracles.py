"""Numbers for the engine's formulas, and integrals and sums that owe nothing to the engine."""

import math
from itertools import pairwise

import sympy as sp
from scipy.integrate import quad

from symbayes.algebra.facts import Facts
from symbayes.algebra.support import Interval
from symbayes.numerics.environment import Environment

t = sp.Symbol("t")
R = sp.Rational
POSITIVE, UNIT = Interval(sp.S.Zero, sp.oo), Interval(sp.S.Zero, sp.S.One)
LINE, COUNTS = Interval(-sp.oo, sp.oo), Interval(sp.S.Zero, sp.oo, discrete=True)


def about(*unknowns, given=()):
    return Facts(None, unknowns or [t]).assuming(given)


def value(formula, values=()):
    return float(Environment(dict(values)).precise(formula, 15))


def exact(numbers):
    return tuple(map(sp.nsimplify, numbers))


def function(formula):
    """A formula in t that SymPy alone can evaluate."""
    return sp.lambdify(t, formula, "math")


def area(f, lower, upper, *breaks):
    ends = [float(lower), *sorted(b for b in breaks if lower < b < upper), float(upper)]
    return sum(quad(f, a, b, epsabs=0, epsrel=1e-10, limit=200)[0] for a, b in pairwise(ends))


def share(random, low, high):
    """A seeded fraction in the range."""
    return R(random.randint(math.ceil(low * 8), math.floor(high * 8)), 8)
