"""Reading an expression as a straight line in one of its parts."""

from sympy import Add, Expr, S

from symbayes.algebra.indexed import Mean, Total, mean, names_in, split_factors, total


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
    if expression.is_Mul:
        outside, inside = split_factors(expression, name)
        line = None if outside == 1 else slope_and_offset(inside, basis, name)
        return line and (outside * line[0], outside * line[1])
    if isinstance(expression, Total | Mean):
        plate = expression.plate
        line = slope_and_offset(expression.body, basis, name)
        if line is None or name in names_in(plate.size) or plate.index in names_in(basis):
            return None
        if isinstance(expression, Mean):
            return mean(line[0], plate), mean(line[1], plate)
        return total(line[0], [plate]), total(line[1], [plate])
    return None
