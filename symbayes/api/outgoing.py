"""The package's nodes as ordinary SymPy expressions, in the symbols that the user made."""

from collections.abc import Callable, Iterable, Mapping
from math import floor, inf, log10
from typing import Any

import sympy as sp

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.algebra.exchange import is_random
from symbayes.algebra.nodes import Factors, rebuilt
from symbayes.answers.answer import Quantity
from symbayes.api.counterparts import (
    COMPUTED,
    Maximum,
    Minimum,
    Stacked,
    Where,
    multiplied,
    summed,
)
from symbayes.api.matrix_counterparts import Determinant, Inverse, Scalar, Trace

Originals = Mapping[sp.Symbol, sp.Basic]
"""For a name, the `IndexedBase`, `Idx`, `MatrixSymbol` or random variable that the user wrote for
it, or the `Symbol` whose assumptions its prior overruled."""


def originals_in(values: Iterable[Any]) -> dict[sp.Symbol, sp.Basic]:
    found: dict[sp.Symbol, sp.Basic] = {}
    for value in values:
        if isinstance(value, list | tuple) and value and not isinstance(value[0], int | float):
            found |= originals_in(value)
        elif isinstance(value, sp.Basic | sp.MatrixBase):
            for variable in filter(is_random, value.atoms(sp.Expr)):
                found[variable.symbol] = variable
            for own in value.atoms(sp.IndexedBase, sp.Idx):
                found[own.label] = own
            for matrix in value.atoms(sp.MatrixSymbol):
                found[sp.Symbol(matrix.name)] = matrix
    return found


_POWER_DIGITS = 17
"""Enough to give the nearest double."""
_MOST_DIGITS = 15
"""All that a double is sure to hold."""

_SCALARS: dict[type, Any] = {
    **COMPUTED,
    fn.Indicator: lambda condition: sp.Piecewise((1, condition), (0, True)),
    fn.When: lambda condition, then, otherwise: sp.Piecewise((then, condition), (otherwise, True)),
    Factors: sp.Mul,
    fn.Expit: lambda x: 1 / (1 + sp.exp(-x)),
    fn.Logit: lambda p: sp.log(p / (1 - p)),
    fn.Phi: lambda z: sp.erfc(-z / sp.sqrt(2)) / 2,
    fn.PhiInverse: lambda level: sp.sqrt(2) * sp.erfinv(2 * level - 1),
}

_REDUCTIONS: dict[type, Any] = {
    ix.Total: summed,
    ix.Mean: lambda body, limits: summed(body, limits) / (limits[2] - limits[1] + 1),
    ix.Product: multiplied,
    ix.Integral: sp.Integral,
    ix.Largest: Maximum,
    ix.Smallest: Minimum,
    mx.Stack: Stacked,
}


def _is_listed(matrix: sp.MatrixExpr) -> bool:
    return isinstance(matrix, sp.MatrixBase)


def _trace(matrix: sp.MatrixExpr) -> sp.Expr:
    if _is_listed(matrix):
        return matrix.trace()
    return Scalar(matrix) if matrix.shape == (1, 1) else Trace(matrix)


def _written_out(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    """Arithmetic on listed entries is carried out, since a `MatMul` iterates as empty."""
    parts = [part for part in matrix.args if isinstance(part, sp.MatrixExpr)]
    return matrix.as_explicit() if all(map(_is_listed, parts)) else matrix


def _power(matrix: sp.MatrixExpr, exponent: sp.Integer) -> sp.MatrixExpr:
    """As a product, which SymPy can differentiate."""
    factor = matrix if exponent > 0 else Inverse(matrix)
    return sp.MatMul(*[factor] * abs(exponent)) if abs(exponent) > 1 else factor


_MATRICES: dict[type, Any] = {
    mx.Transposed: lambda matrix: matrix.T,
    mx.Inverse: Inverse,
    mx.Diag: sp.DiagMatrix,
    mx.Det: Determinant,
    mx.Trace: _trace,
    mx.Entry: lambda matrix, row, column: sp.matrices.expressions.matexpr.MatrixElement(
        matrix, row - 1, column - 1
    ),
    sp.Add: lambda *terms: _written_out(sp.MatAdd(*terms)),
    sp.Mul: lambda *factors: _written_out(sp.MatMul(*factors)),
    sp.Pow: _power,
}


def to_user(expression: Any, originals: Originals) -> Any:
    """No index is called what an enclosing one is, or what a free name is."""
    if isinstance(expression, sp.Tuple):
        return sp.Tuple(*(to_user(part, originals) for part in expression))
    free = ix.names_in(expression)

    def visit(node: sp.Basic, bound: frozenset[sp.Symbol]) -> Any:
        if isinstance(node, fn.Alias) and isinstance(node.meaning, ix.Element):
            return visit(node.meaning, bound)
        if not node.args:
            own = originals.get(node)
            # After `subs` on the range of an `Idx`, SymPy's sums over it come out wrong.
            is_ranged = isinstance(own, sp.Idx) and own.lower is not None and node in bound
            return own if isinstance(own, sp.Idx | sp.Symbol) and not is_ranged else node
        if isinstance(node, ix.Element):
            return _element(node, [visit(index, bound) for index in node.indices], originals)
        if isinstance(node, mx.Array):
            return array(node, bound)
        if isinstance(node, ix.Reduction):
            body, plate = ix.apart_from(node, free | bound)
            if not isinstance(node, ix.Integral):
                body, plate = _as_counted(body, plate, originals)
            inner = bound | {plate.index}
            limits = sp.Tuple(*(visit(part, inner) for part in plate))
            return _REDUCTIONS[type(node)](visit(body, inner), limits)
        if (
            node.is_Pow
            and isinstance(node.base, Factors)
            and all(part.is_Rational for part in (*node.base.args, node.exp))
        ):
            # A power that was left standing, as SymPy would take too long to work it out.
            return sp.Pow(node.base.multiplied(), node.exp, evaluate=False).evalf(_POWER_DIGITS)
        if node.is_Equality and isinstance(node.lhs, mx.Definite):
            return sp.Q.positive_definite(visit(node.lhs.args[0], bound))
        args = [visit(arg, bound) for arg in node.args]
        if isinstance(node, fn.Indicator | fn.When) and ix.uses(node.args[0], *bound):
            return Where(args[0], *(args[1:] or (1, 0)))
        if isinstance(node, mx.Entries):
            return sp.ImmutableMatrix([list(row) for row in args])
        if type(node) in _MATRICES and any(isinstance(arg, sp.MatrixExpr) for arg in args):
            return _MATRICES[type(node)](*args)
        if isinstance(node, mx.Eye):
            return sp.Identity(*args)
        if type(node) in _SCALARS:
            return _SCALARS[type(node)](*args)
        return node if args == list(node.args) else rebuilt(node, args)

    def array(node: mx.Array, bound: frozenset[sp.Symbol]) -> sp.MatrixExpr:
        """One of a list of vectors or matrices is made of its entries."""
        rows, columns = mx.shape_of(node)
        if node.name.is_Symbol:
            return sp.MatrixSymbol(node.name.name, visit(rows, bound), visit(columns, bound))
        index = ix.fresh_index(free | bound | node.atoms(sp.Symbol))
        row = mx.entry(node, index)
        return visit(
            mx.Stack(row if columns == 1 else mx.Array(row, columns), index, 1, rows), bound
        )

    return visit(expression, frozenset())


def _as_counted(body: sp.Expr, plate: ix.Plate, originals: Originals) -> tuple[sp.Expr, ix.Plate]:
    """From 0, if every array that the index runs along counts from there."""
    index, lower, upper = plate
    places = {
        each - int(isinstance(originals.get(element.base), sp.MatrixSymbol))
        for element in body.atoms(ix.Element)
        for each in element.indices
    }
    if lower != 1 or index in places or index - 1 not in places:
        return body, plate
    return ix.substitute(body, {index: index + 1}), ix.Plate(index, sp.S.Zero, upper - 1)


def _element(node: ix.Element, indices: list[sp.Expr], originals: Originals) -> sp.Expr:
    own = originals.get(node.base)
    if isinstance(own, sp.MatrixSymbol):
        return own[indices[0] - 1, indices[-1] - 1 if indices[1:] else 0]
    return sp.Indexed(
        own if isinstance(own, sp.IndexedBase) else sp.IndexedBase(node.base), *indices
    )


def shown(quantity: Quantity, outgoing: Callable[[Any], Any], is_rough: bool) -> Any:
    """The exact value where it is plain, and otherwise the number."""
    exact = quantity.exact
    if quantity.value is None:
        return outgoing(quantity.formula if exact is None else exact)
    awkward = (fn.Special, ix.Reduction, sp.Float, mx.Inverse, sp.Symbol)
    if exact is not None and not exact.has(*awkward):
        plain = outgoing(exact)
        if not plain.has(Factors, sp.Float) and _evaluates_to(plain, quantity.value):
            return plain
    number = _floats(quantity.value, quantity.error if is_rough else None)
    listed = isinstance(number, list)
    if listed and quantity.formula is not None and not isinstance(quantity.formula, sp.Tuple):
        return sp.ImmutableMatrix(number)
    return _tuples(number)


def _evaluates_to(formula: Any, value: Any) -> bool:
    """SymPy's `float` gives digits of noise for a difference that cancels past 100 places."""
    if isinstance(value, list) or not formula.has(sp.Add):
        return True
    found = formula.evalf(15)
    return not found.is_Float or bool(abs(found - value) <= 1e-12 * abs(value))


def _floats(value: Any, error: float | None) -> Any:
    """With no digits past the first that the error leaves in doubt."""
    if isinstance(value, list):
        return [_floats(part, error) for part in value]
    if not (error and 0 < abs(value) < inf):
        return sp.Float(value, _MOST_DIGITS)
    digits = floor(sp.log(abs(sp.Float(value)), 10)) - floor(log10(error)) + 1
    return sp.Float(value, min(max(digits, 1), _MOST_DIGITS))


def _tuples(value: Any) -> Any:
    return sp.Tuple(*map(_tuples, value)) if isinstance(value, list) else value
