"""Rules that compile batches of matrices. Rows and columns are the last two axes."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from sympy import Add, Expr, Mul, S

from symbayes.algebra import matrices as mx
from symbayes.algebra.functions import When
from symbayes.algebra.indexed import Element, Mean, Total, names_in
from symbayes.errors import NoAnswerError
from symbayes.numerics.floats.loops import Loop
from symbayes.numerics.floats.scope import (
    Closure,
    Floats,
    Frame,
    Scope,
    Signed,
    always,
    applied,
    chained,
)
from symbayes.numerics.floats.special import any_of, signed_log

Action = Callable[[Frame, Floats], Floats]
"""Multiplication by a matrix on the left."""


def is_diagonal(matrix: Expr) -> bool:
    if isinstance(matrix, mx.Eye | mx.Diag):
        return True
    if matrix.is_Add or matrix.is_Mul or matrix.is_Pow or isinstance(matrix, mx.Inverse):
        return all(is_diagonal(arg) for arg in matrix.args if mx.is_matrix(arg))
    return isinstance(matrix, mx.Transposed) and is_diagonal(matrix.args[0])


def _as_matrix(scalar: Any) -> Any:
    return np.asarray(scalar)[..., None, None]


def _solve(matrix: Floats, right: Floats) -> Any:
    """Solve, with nan for the singular members of the batch."""
    shared = matrix.size == matrix.shape[-1] ** 2
    try:
        if not shared:
            return np.linalg.solve(matrix, right)
        # One factorisation serves every right-hand side.
        sides = np.moveaxis(right, -2, 0)
        solved = np.linalg.solve(matrix.reshape(matrix.shape[-2:]), sides.reshape(len(sides), -1))
        result = np.moveaxis(solved.reshape(sides.shape), 0, -2)
        return result[(None,) * max(0, matrix.ndim - result.ndim)]
    except np.linalg.LinAlgError:
        singular = _as_matrix(np.linalg.slogdet(matrix)[0] == 0)
        regular = np.where(singular, np.eye(matrix.shape[-1]), matrix)
        return np.where(singular, np.nan, np.linalg.solve(regular, right))


def _with_diagonal(matrix: Floats, diagonal: Floats) -> Floats:
    result = np.array(np.broadcast_to(matrix, np.broadcast_shapes(matrix.shape, diagonal.shape)))
    places = np.arange(result.shape[-1])
    result[..., places, places] += diagonal[..., 0]
    return result


def _signed_determinant(matrix: Floats) -> Signed:
    signs, logs = np.linalg.slogdet(matrix)
    return logs, np.where(signs < 0, -1.0, 1.0) if any_of(signs < 0) else None


class MatrixRules(Scope):
    def matrix(self, expr: Expr) -> Closure:
        if not mx.is_matrix(expr):
            return applied(_as_matrix, [self.value(expr)])
        if self.is_constant(expr) and not names_in(expr) <= self.job.env.values.keys():
            known = np.array(self.job.number(expr).tolist(), dtype=float)
            return always(known[(None,) * (1 + self.depth)])
        if self.can_fold(expr):
            return always(self.folded(lambda scope: scope.matrix(expr)))
        if is_diagonal(expr):
            zeros = np.zeros((1,) * (1 + self.depth) + (self._size(expr),) * 2)
            return applied(_with_diagonal, [always(zeros), self._diagonal(expr)])
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul or expr.is_Pow or isinstance(expr, mx.Inverse):
            scalar, word = mx.scalar_and_word(expr)
            parts = [self.matrix(scalar)] if scalar != 1 else []
            return chained(np.multiply, [*parts, self._word(word)])
        return self._letter(expr)

    def _letter(self, expr: Expr) -> Closure:
        if isinstance(expr, mx.Array):
            return self._array(expr)
        if isinstance(expr, mx.Transposed):
            return applied(lambda matrix: matrix.mT, [self.matrix(expr.args[0])])
        if isinstance(expr, mx.Entries):
            return self._entries(expr)
        if isinstance(expr, When):
            choice = applied(_as_matrix, [self.condition(expr.args[0])])
            return applied(np.where, [choice, *map(self.matrix, expr.args[1:])])
        if isinstance(expr, Mean):
            return self.matrix(Total(*expr.args) / expr.plate.size)
        if not isinstance(expr, Total | mx.Stack):
            raise NoAnswerError(f"{expr.func.__name__} can't be computed in floating point.")
        loop = Loop(self, expr.plate)
        if isinstance(expr, Total):
            return loop.reduction(loop.inner.matrix(expr.body), np.add, 0.0, rank=2)
        body = loop.inner.value(expr.body)

        def stacked(frame: Frame) -> Floats:
            part = loop.whole(frame)
            return (body(part.frame) + np.zeros_like(part.index))[..., None]

        return stacked

    def _array(self, expr: mx.Array) -> Closure:
        name = expr.name
        base, indices = (name.base, name.indices) if isinstance(name, Element) else (name, ())
        data, axes = self.gather(base, indices), self.depth + 3
        if base in self.job.inputs or indices:
            self.job.cells = max(self.job.cells, self.cells * self._entry_count(expr))
        return lambda frame: (found := data(frame))[(..., *[None] * (axes - found.ndim))]

    def _entries(self, expr: mx.Entries) -> Closure:
        parts = [self.value(entry) for row in expr.args for entry in row]
        least, shape = np.zeros((1,) * (1 + self.depth)), (len(expr.args), len(expr.args[0]))

        def run(frame: Frame) -> Floats:
            entries = np.broadcast_arrays(least, *[part(frame) for part in parts])[1:]
            return np.stack(entries, axis=-1).reshape(*entries[0].shape, *shape)

        return run

    def _size(self, matrix: Expr) -> int:
        return int(self.job.constant(mx.shape_of(matrix)[0]))

    def _entry_count(self, matrix: Expr) -> int:
        count = Mul(*mx.shape_of(matrix))
        known = self.is_constant(count) and self.job.env.knows(count)
        return int(self.job.constant(count)) if known else 1

    def _diagonal(self, expr: Expr) -> Closure:
        """A diagonal matrix's diagonal as a column, or as one number if all of it is the same."""
        if isinstance(expr, mx.Eye):
            return always(np.ones((1, 1)))
        if isinstance(expr, mx.Diag) or not mx.is_matrix(expr):
            return self.matrix(expr.args[0] if isinstance(expr, mx.Diag) else expr)
        if isinstance(expr, mx.Inverse):
            return applied(np.reciprocal, [self._diagonal(expr.args[0])])
        operation = np.add if expr.is_Add else np.power if expr.is_Pow else np.multiply
        return chained(operation, [self._diagonal(arg) for arg in expr.args])

    def _sum(self, expr: Add) -> Closure:
        diagonal = [term for term in expr.args if is_diagonal(term)]
        others = [self.matrix(term) for term in expr.args if term not in diagonal]
        dense = chained(np.add, others)
        return (
            applied(_with_diagonal, [dense, self._diagonal(Add(*diagonal))]) if diagonal else dense
        )

    def _word(self, word: Sequence[Expr]) -> Closure:
        """A product, from the right, so that a vector at its end keeps every step cheap."""
        pieces = self._pieces(word)
        *others, last = pieces
        if others and is_diagonal(last):
            scale = applied(lambda column: column.mT, [self._diagonal(last)])
            return applied(np.multiply, [self._word(word[:-1]), scale])
        if isinstance(last, mx.Inverse):
            others, last = pieces, mx.Eye(mx.shape_of(last)[0])
        start, actions = self.matrix(last), [self._action(piece) for piece in reversed(others)]
        self.job.cells = max(self.job.cells, *(self.cells * self._row_count(p) for p in pieces))

        def run(frame: Frame) -> Floats:
            result = start(frame)
            for action in actions:
                result = action(frame, result)
            return result

        return run

    def _row_count(self, matrix: Expr) -> int:
        return self._entry_count(mx.Array(S.One, mx.shape_of(matrix)[0]))

    def _pieces(self, word: Sequence[Expr]) -> list[Expr]:
        """The letters, with each fixed run such as X'X joined if that makes it no larger."""
        pieces: list[Expr] = []
        for fixed, group in groupby(word, key=self.can_fold):
            run = list(group)
            joined = Mul(*run)
            compact = self._entry_count(joined) <= max(map(self._entry_count, run))
            pieces += [joined] if fixed and compact and not is_diagonal(run[-1]) else run
        return pieces

    def _action(self, letter: Expr) -> Action:
        operation: Callable[[Any, Any], Any]
        if is_diagonal(letter):
            operation, operand = np.multiply, self._diagonal(letter)
        elif isinstance(letter, mx.Inverse):
            operation, operand = _solve, self.matrix(letter.args[0])
        else:
            operation, operand = np.matmul, self.matrix(letter)
        return lambda frame, right: operation(operand(frame), right)

    def _down_the_diagonal(self, matrix: Expr) -> Closure:
        diagonal, size = self._diagonal(matrix), self._size(matrix)
        least = np.zeros((1,) * (1 + self.depth) + (size,))
        return lambda frame: diagonal(frame)[..., 0] + least

    def matrix_scalar(self, expr: Expr) -> Closure:
        if isinstance(expr, mx.Entry):
            places = [self.unperturbed().position(index) for index in expr.args[1:]]
            return applied(_entry, [self._matrix_for_entry(expr.args[0]), *places])
        (matrix,) = expr.args
        if is_diagonal(matrix):
            return applied(lambda d: d.sum(axis=-1), [self._down_the_diagonal(matrix)])
        scalar, word = mx.scalar_and_word(matrix)
        # A trace is the same for each rotation; the one that ends in a column is the cheapest.
        rotations = [word[start:] + word[:start] for start in range(len(word))]
        word = min(
            rotations, key=lambda w: (mx.shape_of(w[-1])[1] != 1, isinstance(w[-1], mx.Inverse))
        )
        summed = applied(lambda m: np.trace(m, axis1=-2, axis2=-1), [self._word(word)])
        return summed if scalar == 1 else applied(np.multiply, [self.value(scalar), summed])

    def _matrix_for_entry(self, matrix: Expr) -> Closure:
        closure, axes = self.matrix(matrix), self.depth + 3
        return lambda frame: (found := closure(frame))[(None,) * (axes - found.ndim)]

    def log_determinant(self, matrix: Expr) -> Closure:
        if not is_diagonal(matrix):
            return applied(_signed_determinant, [self.matrix(matrix)])

        def of_diagonal(diagonal: Floats) -> Signed:
            logs, signs = signed_log(diagonal)
            return logs.sum(axis=-1), None if signs is None else signs.prod(axis=-1)

        return applied(of_diagonal, [self._down_the_diagonal(matrix)])


def _entry(matrix: Floats, row: Any, column: Any) -> Floats:
    rows, columns = matrix.shape[-2:]
    inside = (row >= 1) & (row <= rows) & (column >= 1) & (column <= columns)
    place = np.where(inside, (row - 1) * columns + column - 1, 0).astype(np.intp)
    flat = matrix.reshape(*matrix.shape[:-2], rows * columns)
    place = place[..., None][(None,) * (flat.ndim - 1 - place.ndim)]
    return np.where(inside, np.take_along_axis(flat, place, axis=-1)[..., 0], np.nan)
