"""Reading an expression as a straight line in one of its parts."""

from sympy import Add, Expr, Mul, S

from symbayes.algebra.indexed import Mean, Total, mean, names_in, split_factors, total
from symbayes.algebra.matrices import (
    Entries,
    Stack,
    column,
    is_matrix,
    scalar_and_word,
    without_zeros,
)


def slope_and_offset(expression: Expr, basis: Expr, name: Expr) -> tuple[Expr, Expr] | None:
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


def _entrywise(vector: Entries | Stack, basis: Expr, name: Expr) -> tuple[Expr, Expr] | None:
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
