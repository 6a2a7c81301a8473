"""Reading an expression as a straight line in one of its parts."""

from collections.abc import Callable

from sympy import Add, Expr, Mul, S

from symbayes.algebra.indexed import Mean, Total, mean, names_in, split_factors, total
from symbayes.algebra.matrices import (
    Entries,
    Stack,
    Trace,
    Transposed,
    column,
    is_matrix,
    multiply,
    scalar_and_word,
    trace,
    transpose,
    without_zeros,
)

Line = tuple[Expr, Expr]


def slope_and_offset(expression: Expr, basis: Expr, name: Expr) -> Line | None:
    """(a, b) with expression = a · basis + b, both free of `name`. Nothing is multiplied out."""
    if expression == basis:
        return S.One, S.Zero
    if name not in names_in(expression):
        return S.Zero, expression
    if expression.is_Add:
        parts = [slope_and_offset(term, basis, name) for term in expression.args]
        lines = [part for part in parts if part is not None]
        if len(lines) < len(parts):
            return None
        return Add(*(slope for slope, _ in lines)), Add(*(offset for _, offset in lines))
    if isinstance(expression, Entries | Stack):
        return _entrywise(expression, basis, name)
    if expression.is_Mul and is_matrix(expression):
        scalar, word = scalar_and_word(expression)
        if name not in names_in(Mul(*word)) and (line := slope_and_offset(scalar, basis, name)):
            return line[0] * Mul(*word), line[1] * Mul(*word)
        places = [place for place, letter in enumerate(word) if name in names_in(letter)]
        if word[1:] and len(places) == 1 and name not in names_in(scalar):
            before, (letter, *after) = word[: places[0]], word[places[0] :]
            line = slope_and_offset(letter, basis, name)
            return _each(lambda part: multiply(scalar, *before, part, *after), line)
    if isinstance(expression, Trace | Transposed):
        line = slope_and_offset(expression.args[0], basis, name)
        return _each(trace if isinstance(expression, Trace) else transpose, line)
    if expression.is_Mul:
        outside, inside = split_factors(expression, name)
        line = None if outside == 1 else slope_and_offset(inside, basis, name)
        return line and (outside * line[0], outside * line[1])
    if isinstance(expression, Total | Mean):
        plate = expression.plate
        line = slope_and_offset(expression.body, basis, name)
        if line is None or name in names_in(plate.ends) or plate.index in names_in(basis):
            return None
        if isinstance(expression, Mean):
            return mean(line[0], plate), mean(line[1], plate)
        return total(line[0], [plate]), total(line[1], [plate])
    return None


def _each(linear: Callable[[Expr], Expr], line: Line | None) -> Line | None:
    return line and (linear(line[0]), linear(line[1]))


def _entrywise(vector: Entries | Stack, basis: Expr, name: Expr) -> Line | None:
    if isinstance(vector, Stack):
        line = slope_and_offset(vector.body, basis, name)
        return line and (
            Stack(line[0], *vector.plate),
            without_zeros(Stack(line[1], *vector.plate)),
        )
    parts = [
        slope_and_offset(row[0], basis, name) if len(row) == 1 else None for row in vector.args
    ]
    lines = [part for part in parts if part is not None]
    if len(lines) < len(parts):
        return None
    slopes, offsets = zip(*lines, strict=True)
    return column(slopes), without_zeros(column(offsets))
