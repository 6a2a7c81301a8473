"""A reduction's body as a polynomial in the data, with numbers for its coefficients.

This is how a sum is brought down to basic sums such as Σx, Σx² and Σ log x, whether those come
from summaries or from large arrays.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from itertools import groupby
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy import Basic, Expr, Symbol

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.algebra.nodes import Factors
from symbayes.numerics.precise.arithmetic import Arithmetic, Number, is_exact, is_finite
from symbayes.numerics.precise.linear import is_matrix_value

if TYPE_CHECKING:
    from symbayes.numerics.precise.walk import Walk

Monomial = frozenset[tuple[Expr, int | Fraction]]
"""Atoms with their powers. An atom is a formula in `POSITION` and arrays that is not opened."""
Polynomial = dict[Monomial, Number]
Grid = list[list[Polynomial]]

POSITION = Symbol("#")
"""The index in every atom, whatever its reduction calls it."""
ONE: Monomial = frozenset()

_HIGHEST_POWER = 8
_MOST_PRODUCTS = 20_000
_LONGEST_OPENED = 100
_ATOM_DIGITS = 20


class NotPolynomialError(Exception):
    pass


def monomial_of(atom: Expr, power: int | Fraction = 1) -> Monomial:
    return frozenset([(atom, power)])


def factors_of(monomial: Monomial) -> list[tuple[Expr, int | Fraction]]:
    return sorted(monomial, key=lambda factor: sp.default_sort_key(factor[0]))


def expression_of(monomial: Monomial) -> Expr:
    return sp.Mul(*(atom ** sp.Rational(power) for atom, power in factors_of(monomial)))


def combined(ar: Arithmetic, terms: Iterable[tuple[Any, Number]]) -> dict[Any, Number]:
    """Coefficients added up by key, without those that vanish."""
    grouped: dict[Any, list[Number]] = {}
    for key, coefficient in terms:
        grouped.setdefault(key, []).append(coefficient)
    sums = ((key, parts[0] if len(parts) == 1 else ar.add(parts)) for key, parts in grouped.items())
    return {key: total for key, total in sums if total != 0}


def _merged(left: Monomial, right: Monomial) -> Monomial:
    if not (left and right):
        return left or right
    powers = dict(left)
    for atom, power in right:
        powers[atom] = powers.get(atom, 0) + power
    return frozenset((atom, power) for atom, power in powers.items() if power)


class Expansion:
    """Bodies in one index, expanded with the values that a walk has."""

    def __init__(self, walk: "Walk", index: Symbol) -> None:
        self.walk, self.ar, self.index = walk, walk.ar, index

    def constant(self, value: Number) -> Polynomial:
        return {} if value == 0 else {ONE: value}

    def sum(self, parts: Iterable[Polynomial]) -> Polynomial:
        return combined(self.ar, (term for part in parts for term in part.items()))

    def times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        if len(left) * len(right) > _MOST_PRODUCTS:
            raise NotPolynomialError
        terms = (
            (_merged(first, second), self.ar.multiply((a, b)))
            for first, a in left.items()
            for second, b in right.items()
        )
        return combined(self.ar, terms)

    def atom(self, node: Expr) -> Polynomial:
        frozen = self._frozen(node, frozenset([self.index]))
        if not ix.uses(frozen, POSITION):
            return self.constant(self.walk.scalar(frozen))
        return {monomial_of(frozen): 1}

    def _frozen(self, node: Basic, running: frozenset[Symbol]) -> Basic:
        """The node with a number for each scalar that stays put as the index runs."""
        if node == self.index:
            return POSITION
        if node in running or not ix.names_in(node):
            return node
        if isinstance(node, ix.Element) and ix.uses(node, *running):
            return ix.Element(node.base, *(self._frozen(k, running) for k in node.indices))
        if isinstance(node, ix.Reduction) and ix.uses(node, *running):
            index, lower, upper = node.plate
            body = self._frozen(node.body, running | {index})
            return node.func(body, index, *(self._frozen(end, running) for end in (lower, upper)))
        if ix.uses(node, *running):
            return node.func(*(self._frozen(arg, running) for arg in node.args))
        value = self.walk(node)
        if isinstance(value, bool):
            return sp.S(value)
        if not is_matrix_value(value):
            return _atom_number(value)
        rows = self.walk.matrices.numbers(value)
        return mx.Entries(*(sp.Tuple(*map(_atom_number, row)) for row in rows))

    def scalar(self, node: Expr) -> Polynomial:
        if not ix.uses(node, self.index):
            return self.constant(self.walk.scalar(node))
        try:
            return self._opened(node)
        except NotPolynomialError:
            return self.atom(node)

    def _opened(self, node: Expr) -> Polynomial:
        if node.is_Add:
            return self.sum(map(self.scalar, node.args))
        if node.is_Mul or isinstance(node, Factors):
            return reduce(self.times, map(self.scalar, node.args))
        if node.is_Pow and not ix.uses(node.exp, self.index):
            return self._power(self.scalar(node.base), self.walk.scalar(node.exp))
        if isinstance(node, sp.log):
            return self.logarithm(node.args[0])
        if isinstance(node, fn.When) and not ix.uses(node.args[0], self.index):
            return self.scalar(node.args[1 if self.walk(node.args[0]) else 2])
        if isinstance(node, mx.Trace):
            return self.sum(row[k] for k, row in enumerate(self.grid(node.args[0])))
        if isinstance(node, mx.Entry) and not any(ix.uses(k, self.index) for k in node.args[1:]):
            row, column = (self.walk(k) - 1 for k in node.args[1:])
            return self.grid(node.args[0])[row][column]
        if isinstance(node, ix.Total | ix.Mean):
            return self.grid(node)[0][0]
        raise NotPolynomialError

    def _power(self, base: Polynomial, exponent: Number) -> Polynomial:
        if len(base) == 1 and is_exact(exponent):
            ((monomial, coefficient),) = base.items()
            # (x²)^(1/2) is |x|, so a root is taken only of a first power.
            plain = coefficient > 0 and [power for _, power in monomial] == [1]
            if type(exponent) is int or plain:
                powers = frozenset((a, p * exponent) for a, p in monomial if exponent)
                return {powers: self.ar.power(coefficient, exponent)}
        if type(exponent) is int and 0 <= exponent <= _HIGHEST_POWER:
            return reduce(self.times, [base] * exponent, self.constant(1))
        raise NotPolynomialError

    def logarithm(self, node: Expr) -> Polynomial:
        """The log of a node, with each factor that runs taken to be positive."""
        if not ix.uses(node, self.index):
            return self.constant(self.ar.log(self.walk.scalar(node)))
        if node.is_Mul and self.walk.scalar(ix.split_factors(node, self.index)[0]) > 0:
            fixed, running = ix.split_factors(node, self.index)
            return self.sum(map(self.logarithm, (fixed, *sp.Mul.make_args(running))))
        if isinstance(node, sp.exp):
            return self.scalar(node.exp)
        if node.is_Pow:
            return self.times(self.scalar(node.exp), self.logarithm(node.base))
        if (gammas := _as_gammas(node)) is not None:
            logs = ((self._log_gamma(x), self.constant(power)) for x, power in gammas)
            return self.sum(self.times(*pair) for pair in logs)
        return self.atom(sp.log(node, evaluate=False))

    def _log_gamma(self, argument: Expr) -> Polynomial:
        return self.scalar(sp.loggamma(argument, evaluate=False))

    def grid(self, node: Expr) -> Grid:
        """A matrix of polynomials; a scalar is 1×1."""
        if not ix.uses(node, self.index):
            rows = self.walk.matrices.numbers(self.walk.matrix(node))
            return [list(map(self.constant, row)) for row in rows]
        if isinstance(node, ix.Total | ix.Mean | mx.Stack):
            return self._inner(node)
        if not mx.is_matrix(node):
            return [[self.scalar(node)]]
        if node.is_Add:
            return self._added([self.grid(term) for term in node.args])
        if node.is_Mul or (node.is_Pow and node.exp.is_Integer and node.exp > 0):
            scalar, word = mx.scalar_and_word(node)
            runs = groupby(word, key=lambda letter: ix.uses(letter, self.index))
            parts = [part for moves, run in runs for part in (run if moves else [sp.Mul(*run)])]
            grids = [self.grid(part) for part in parts]
            return self._scaled(self.scalar(scalar), reduce(self._product, grids))
        if isinstance(node, mx.Transposed):
            return [list(column) for column in zip(*self.grid(node.args[0]), strict=True)]
        if isinstance(node, mx.Entries):
            return [list(map(self.scalar, row)) for row in node.args]
        if isinstance(node, mx.Array):
            down, across = (range(1, self.walk(size) + 1) for size in mx.shape_of(node))
            flat = mx.shape_of(node)[1] == 1
            entries = [[mx.entry(node, r, None if flat else c) for c in across] for r in down]
            return [list(map(self.scalar, row)) for row in entries]
        raise NotPolynomialError

    def _inner(self, node: ix.Reduction) -> Grid:
        index, lower, upper = node.plate
        if index == self.index or ix.uses(lower, self.index) or ix.uses(upper, self.index):
            raise NotPolynomialError
        lower, upper = self.walk(lower), self.walk(upper)
        if not (type(lower) is type(upper) is int and 0 <= upper - lower < _LONGEST_OPENED):
            raise NotPolynomialError
        walks = (self.walk.bound({index: k}) for k in range(lower, upper + 1))
        grids = [Expansion(walk, self.index).grid(node.body) for walk in walks]
        if isinstance(node, mx.Stack):
            return [grid[0] for grid in grids]
        share = Fraction(1, len(grids)) if isinstance(node, ix.Mean) else 1
        return self._scaled(self.constant(share), self._added(grids))

    def _added(self, grids: list[Grid]) -> Grid:
        rows = zip(*grids, strict=True)
        return [[self.sum(entries) for entries in zip(*row, strict=True)] for row in rows]

    def _scaled(self, scalar: Polynomial, grid: Grid) -> Grid:
        return [[self.times(scalar, entry) for entry in row] for row in grid]

    def _product(self, left: Grid, right: Grid) -> Grid:
        columns = list(zip(*right, strict=True))
        return [[self.sum(map(self.times, row, column)) for column in columns] for row in left]


def _atom_number(value: Number) -> Expr:
    if is_exact(value):
        return sp.Rational(value.numerator, value.denominator)
    # Rounding to fixed digits lets passes at different precisions meet the same atom.
    return sp.Float(value._mpf_, _ATOM_DIGITS) if is_finite(value) and value else sp.S(float(value))


def _as_gammas(node: Expr) -> list[tuple[Expr, int]] | None:
    if isinstance(node, sp.gamma | sp.factorial):
        return [(node.args[0] + int(isinstance(node, sp.factorial)), 1)]
    if isinstance(node, sp.binomial):
        n, k = node.args
        return [(n + 1, 1), (k + 1, -1), (n - k + 1, -1)]
    if isinstance(node, sp.beta):
        a, b = node.args
        return [(a, 1), (b, 1), (a + b, -1)]
    return None
