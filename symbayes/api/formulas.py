"""A density that a user has written in SymPy, in the form that a named family would give it.

SymPy states a support as a `Piecewise` with a case of 0, and writes an entry of a matrix product
out as sums. The engine reads supports from indicators, and quadratic forms from matrices.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import sympy as sp

from symbayes.algebra import matrices as mx
from symbayes.algebra.exchange import from_user
from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import (
    Element,
    Plate,
    Product,
    Total,
    product,
    split_factors,
    substitute,
    total,
    uses,
)
from symbayes.algebra.nodes import raised, rebuilt
from symbayes.algebra.support import conjuncts
from symbayes.api.numbering import with_ranges_from_one
from symbayes.errors import ModelError


def as_formula(value: Any, role: str) -> sp.Expr:
    """One number's formula. A 1×1 matrix counts as its entry."""
    formula = from_user(value)
    is_number = isinstance(formula, sp.Expr) and mx.shape_of(formula) == (1, 1)
    if is_number and not formula.has(sp.nan, sp.zoo):
        return mx.trace(formula)
    raise ModelError(
        f"{value} is no {role}.", "Give a formula for one number, or name a distribution."
    )


def with_indicators(density: sp.Expr) -> sp.Expr:
    """Each factor that is 0 outside a condition, as an indicator times its other case."""
    if isinstance(density, When) and 0 in density.args[1:]:
        condition, then, otherwise = density.args
        kept, case = (condition, then) if otherwise == 0 else (~condition, otherwise)
        return sp.Mul(*map(Indicator, conjuncts(kept.to_nnf(False)))) * with_indicators(case)
    if density.is_Mul or density.is_Add:
        return rebuilt(density, [*map(with_indicators, density.args)])
    if isinstance(density, Product):
        return Product(with_indicators(density.body), *density.plate)
    return density


def exponentiated(logarithm: sp.Expr) -> sp.Expr:
    """The density with this log, as a product of powers."""
    if logarithm.is_Add:
        return sp.Mul(*map(exponentiated, logarithm.args))
    if isinstance(logarithm, When):
        return When(logarithm.args[0], *map(exponentiated, logarithm.args[1:]))
    holders = [f for f in sp.Mul.make_args(logarithm) if f.has(sp.log, sp.loggamma, When)]
    if len(holders) != 1 or not holders[0].is_commutative:
        return sp.exp(logarithm)
    (holder,), weight = holders, logarithm.xreplace({holders[0]: sp.S.One})
    if isinstance(holder, sp.log):
        return raised(holder.args[0], weight)
    if isinstance(holder, sp.loggamma):
        return raised(sp.gamma(holder.args[0], evaluate=False), weight)
    if holder.is_Add:
        return sp.Mul(*(exponentiated(weight * term) for term in holder.args))
    if isinstance(holder, Total) and not uses(weight, holder.plate.index):
        return Product(exponentiated(weight * holder.body), *holder.plate)
    return sp.exp(logarithm)


def logged(node: sp.Basic, case: sp.Basic = sp.true) -> Iterator[sp.Expr]:
    """The argument of each log, or 1 outside the case that it is in, as a product over its sums."""
    if isinstance(node, sp.log) and not node.is_number:
        yield When(case, node.args[0], 1)
    if isinstance(node, When):
        condition, then, otherwise = node.args
        yield from logged(then, case & condition)
        yield from logged(otherwise, case & ~condition)
    elif isinstance(node, Total):
        for each in logged(node.body, case):
            yield Product(each, *node.plate) if uses(each, node.plate.index) else each
    elif node.is_Add or node.is_Mul:
        for part in node.args:
            yield from logged(part, case)


def require_every_case(logarithm: Any) -> None:
    """Where no case applies a formula is read as 0, which as a log would be a likelihood of 1."""
    if isinstance(logarithm, sp.Piecewise) and logarithm.args[-1].cond is not sp.true:
        raise ModelError(
            "A Piecewise in the log likelihood has no case for the remaining values.",
            "End it with (-sympy.oo, True), or make its last condition True.",
        )
    if isinstance(logarithm, sp.Basic) and not isinstance(logarithm, sp.log):
        for part in logarithm.args:
            require_every_case(part)


def one_factor(
    density: sp.Expr, name: sp.Symbol, unknowns: Collection[sp.Symbol]
) -> tuple[sp.Expr, tuple[Plate, ...]] | None:
    """Of a product over an array's entries, the factor of one entry, and the ranges.

    What stands outside the product is left out, so it must be free of the unknowns.
    """
    factors, plate = list[sp.Expr](), None
    outside, inside = split_factors(sp.expand_power_exp(density), name)
    for base, exponent in (p.as_base_exp() for p in sp.Mul.make_args(inside) if uses(p, name)):
        weight, summed = split_factors(exponent, name)
        node = base if uses(base, name) else summed
        if not isinstance(node, Product if node is base else Total):
            return None if plate else (density, ())
        plate = plate or node.plate
        if node.plate.ends != plate.ends or (node is base and uses(exponent, name)):
            return None
        body = substitute(node.body, {node.plate.index: plate.index})
        factors.append(raised(body, exponent) if node is base else base ** (weight * body))
    if plate is None:
        return density, ()
    inner = None if uses(outside, *unknowns) else one_factor(sp.Mul(*factors), name, unknowns)
    return inner and (inner[0], (plate, *inner[1]))


def _as_forms(matrix: sp.Expr) -> sp.Expr:
    """Its trace. A quadratic form u' A u stays whole, and any other product is multiplied out."""
    scalar, word = mx.scalar_and_word(matrix)
    if not word:
        return scalar
    first, last = mx.transpose(word[0]), word[-1]
    if word[1:] and first == last:
        return mx.trace(matrix)
    if word[1:] and mx.scaled(-1, first) == last:
        return -scalar * mx.trace(mx.multiply(mx.transpose(last), *word[1:]))
    for place, letter in enumerate(word):
        is_row = isinstance(letter, mx.Transposed)
        if (whole := letter.args[0] if is_row else letter).is_Add:
            terms = map(mx.transpose, whole.args) if is_row else whole.args
            parts = (mx.multiply(scalar, *word[:place], t, *word[place + 1 :]) for t in terms)
            return sp.Add(*map(_as_forms, parts))
    return mx.trace(matrix)


def in_matrices(density: sp.Expr, matrices: Iterable[Any]) -> sp.Expr:
    """Each sum over a whole axis of these `MatrixSymbol`s, as the matrix product that it is."""
    arrays = {a.name: a for a in (from_user(m) for m in matrices if isinstance(m, sp.MatrixSymbol))}

    def visit(node: sp.Basic) -> sp.Basic:
        if not (node.args and uses(node, *arrays)):
            return node
        args = [visit(arg) for arg in node.args]
        if isinstance(node, Total) and node.plate.lower == 1 and node.is_commutative:
            return sp.Add(*(contracted(term, node.plate) for term in sp.Add.make_args(args[0])))
        if isinstance(node, mx.Trace):
            return _as_forms(args[0])
        if isinstance(node, Product) and args[0].has(mx.Entry):
            factors = sp.Mul.make_args(product(args[0], [node.plate]))
            return sp.Mul(*(visit(f) if isinstance(f, sp.exp) else f for f in factors))
        return node if args == list(node.args) else rebuilt(node, args)

    def contracted(term: sp.Expr, plate: Plate) -> sp.Expr:
        outside, inside = split_factors(term, plate.index)
        if inside.is_Add:
            return outside * visit(total(inside, [plate]))
        pair = [inside.base] * 2 if inside.is_Pow and inside.exp == 2 else sp.Mul.make_args(inside)
        if (own := as_entry(inside)) and own[1] == own[2] == plate.index:
            if mx.shape_of(own[0]) == (plate.upper,) * 2 and not uses(own[0], plate.index):
                return outside * mx.trace(own[0])
        elif len(pair) == 2 and (a := along(pair[0], plate)) and (b := along(pair[1], plate)):
            matrix = mx.multiply(mx.transpose(a[0]), b[0])
            if mx.shape_of(matrix) == (1, 1):
                return outside * _as_forms(matrix)
            scalar, word = mx.scalar_and_word(matrix)
            return outside * scalar * upright(sp.Mul(*word), a[1], b[1])
        return total(term, [plate])

    def upright(matrix: sp.Expr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        is_row = mx.shape_of(matrix)[0] == 1
        return (
            mx.Entry(mx.transpose(matrix), column, row) if is_row else mx.Entry(matrix, row, column)
        )

    def as_entry(factor: sp.Expr) -> tuple[sp.Expr, ...] | None:
        if isinstance(factor, Element) and factor.base in arrays:
            return (arrays[factor.base], *factor.indices, sp.S.One)[:3]
        return factor.args if isinstance(factor, mx.Entry) else None

    def along(factor: sp.Expr, plate: Plate) -> tuple[sp.Expr, sp.Expr] | None:
        """A matrix M and a column c for which the factor is M[index, c]."""
        scalar, rest = split_factors(factor, plate.index)
        if rest == 1:
            return scalar * mx.ones(plate.upper), sp.S.One
        if rest.is_Add:
            terms = [found for term in rest.args if (found := along(term, plate))]
            kinds = {(mx.shape_of(matrix), column) for matrix, column in terms}
            if len(terms) < len(rest.args) or len(kinds) > 1:
                return None
            return scalar * sp.Add(*(matrix for matrix, _ in terms)), terms[0][1]
        if (own := as_entry(rest)) is None:
            return None
        matrix, row, column = own
        if row != plate.index:
            matrix, row, column = mx.transpose(matrix), column, row
        is_whole = row == plate.index and mx.shape_of(matrix)[0] == plate.upper
        is_free = not uses(sp.Tuple(matrix, column), plate.index)
        return (scalar * matrix, column) if is_whole and is_free else None

    return visit(with_ranges_from_one(density)) if arrays else density
