"""The package's nodes as ordinary SymPy expressions, in the symbols that the user made."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.algebra.exchange import from_user
from symbayes.algebra.nodes import Factors, rebuilt
from symbayes.answers.results import Quantity
from symbayes.numerics.environment import Environment

Originals = Mapping[sp.Symbol, sp.Basic]
"""For a name, the `IndexedBase`, `Idx` or `MatrixSymbol` that the user wrote for it, or the
`Symbol` whose assumptions its prior overruled."""


def originals_in(values: Iterable[Any]) -> dict[sp.Symbol, sp.Basic]:
    found = {}
    for value in values:
        if isinstance(value, sp.Basic):
            for own in value.atoms(sp.IndexedBase, sp.Idx):
                found[own.label] = own
            for matrix in value.atoms(sp.MatrixSymbol):
                found[sp.Symbol(matrix.name)] = matrix
    return found


class _Computed(sp.Function):
    """A function that SymPy lacks. It has a value, through `evalf`, once its arguments do."""

    own: type

    def _eval_evalf(self, precision: int) -> sp.Expr | None:
        if any(arg.free_symbols for arg in self.args):
            return None
        digits = precision * 3 // 10 + 2
        return sp.Float(
            Environment({}).precise(self.own(*map(from_user, self.args)), digits), digits
        )


_COMPUTED: dict[type, type] = {
    own: type(own.__name__, (_Computed,), {"own": own})
    for own in (
        fn.BetaCdf,
        fn.BetaQuantile,
        fn.GammaCdf,
        fn.GammaTail,
        fn.GammaQuantile,
        fn.StudentCdf,
        fn.StudentQuantile,
        fn.MultiGamma,
    )
}

_SCALARS: dict[type, Any] = {
    **_COMPUTED,
    fn.Indicator: lambda condition: sp.Piecewise((1, condition), (0, True)),
    fn.When: lambda condition, then, otherwise: sp.Piecewise((then, condition), (otherwise, True)),
    Factors: sp.Mul,
    fn.Expit: lambda x: 1 / (1 + sp.exp(-x)),
    fn.Logit: lambda p: sp.log(p / (1 - p)),
    fn.Phi: lambda z: sp.erfc(-z / sp.sqrt(2)) / 2,
    fn.PhiInverse: lambda level: sp.sqrt(2) * sp.erfinv(2 * level - 1),
    ix.Total: lambda body, *limits: sp.Sum(body, limits),
    ix.Product: lambda body, *limits: sp.Product(body, limits),
    ix.Integral: lambda body, *limits: sp.Integral(body, limits),
    ix.Mean: lambda body, i, low, high: sp.Sum(body, (i, low, high)) / (high - low + 1),
}

_MATRICES: dict[type, Any] = {
    mx.Eye: sp.Identity,
    mx.Transposed: lambda matrix: matrix.T,
    mx.Inverse: sp.Inverse,
    mx.Diag: sp.DiagMatrix,
    mx.Det: sp.Determinant,
    mx.Trace: lambda matrix: matrix[0, 0] if matrix.shape == (1, 1) else sp.Trace(matrix),
    mx.Entry: lambda matrix, row, column: sp.matrices.expressions.matexpr.MatrixElement(
        matrix, row - 1, column - 1
    ),
    sp.Add: lambda *terms: _written_out(sp.MatAdd(*terms)),
    sp.Mul: lambda *factors: _written_out(sp.MatMul(*factors)),
    sp.Pow: sp.MatPow,
}


def _written_out(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    """Arithmetic on listed entries is carried out, since a `MatMul` iterates as empty."""
    parts = [part for part in matrix.args if isinstance(part, sp.MatrixExpr)]
    is_listed = all(isinstance(part, sp.MatrixBase) for part in parts)
    return matrix.as_explicit() if is_listed else matrix


def to_user(expression: Any, originals: Originals) -> Any:
    """SymPy has no sum of matrices and no maximum over data, so those stay the package's nodes."""
    if isinstance(expression, sp.Tuple):
        return sp.Tuple(*(to_user(part, originals) for part in expression))
    in_sympy = not any(
        (isinstance(node, ix.Reduction) and mx.is_matrix(node))
        or (isinstance(node, mx.Array) and not node.name.is_Symbol)
        for node in sp.preorder_traversal(expression)
    )

    def visit(node: sp.Basic) -> Any:
        if isinstance(node, fn.Alias) and isinstance(node.meaning, ix.Element):
            return visit(node.meaning)
        if isinstance(node, ix.Element):
            return _element(node, [visit(index) for index in node.indices], originals)
        if isinstance(node, mx.Array) and in_sympy:
            return sp.MatrixSymbol(node.name.name, *mx.shape_of(node))
        if not node.args or (isinstance(node, sp.Expr) and mx.is_matrix(node) and not in_sympy):
            return originals[node] if isinstance(originals.get(node), sp.Idx | sp.Symbol) else node
        args = [visit(arg) for arg in node.args]
        if isinstance(node, mx.Entries):
            return sp.ImmutableMatrix([list(row) for row in args])
        if type(node) in _MATRICES and in_sympy and any(isinstance(a, sp.MatrixExpr) for a in args):
            return _MATRICES[type(node)](*args)
        if isinstance(node, mx.Eye):
            return sp.Identity(*args)
        if type(node) in _SCALARS:
            return _SCALARS[type(node)](*args)
        return node if args == list(node.args) else rebuilt(node, args)

    return visit(expression)


def _element(node: ix.Element, indices: list[sp.Expr], originals: Originals) -> sp.Expr:
    own = originals.get(node.base)
    if isinstance(own, sp.MatrixSymbol):
        return own[indices[0] - 1, indices[-1] - 1 if indices[1:] else 0]
    return sp.Indexed(
        own if isinstance(own, sp.IndexedBase) else sp.IndexedBase(node.base), *indices
    )


def shown(quantity: Quantity, originals: Originals) -> Any:
    """The exact value where it is plain, and otherwise the number."""
    exact = quantity.exact
    if quantity.value is None:
        return to_user(quantity.formula if exact is None else exact, originals)
    if exact is not None and not exact.has(
        fn.Special, ix.Reduction, sp.Float, mx.Inverse, sp.Symbol
    ):
        return to_user(exact, originals)
    number = _floats(quantity.value)
    listed = isinstance(number, list)
    if listed and quantity.formula is not None and not isinstance(quantity.formula, sp.Tuple):
        return sp.ImmutableMatrix(number)
    return _tuples(number)


def _floats(value: Any) -> Any:
    if isinstance(value, list):
        return [_floats(part) for part in value]
    return sp.Float(value, 15)


def _tuples(value: Any) -> Any:
    return sp.Tuple(*map(_tuples, value)) if isinstance(value, list) else value
