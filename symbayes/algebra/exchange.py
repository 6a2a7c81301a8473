"""Users' SymPy expressions and Python numbers into the package's nodes, and back."""

from collections.abc import Mapping
from fractions import Fraction
from numbers import Integral as WholeNumber
from numbers import Real
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbayes.algebra import functions as fn
from symbayes.algebra import indexed as ix
from symbayes.algebra import matrices as mx
from symbayes.errors import ModelError, UnsupportedError


class Counterpart:
    """A SymPy expression that stands for one of the package's nodes, which `own` builds."""

    own: Any


def from_user(value: Any) -> Any:
    """An expression in the package's nodes. Decimals become exact; text is never parsed."""
    if isinstance(value, sp.MatrixBase):
        return mx.Entries(*(sp.Tuple(*map(from_user, row)) for row in value.tolist()))
    if isinstance(value, sp.Basic):
        return _from_sympy(value)
    if isinstance(value, WholeNumber | bool):
        return sp.Integer(int(value))
    if isinstance(value, Fraction):
        return sp.Rational(value.numerator, value.denominator)
    if isinstance(value, Real):
        return _exact(float(value))
    if isinstance(value, Mapping):
        return sp.Tuple(*(sp.Tuple(from_user(k), from_user(v)) for k, v in value.items()))
    if hasattr(value, "tolist"):
        return from_user(value.tolist())
    if isinstance(value, list | tuple) and value:
        rows = [row if isinstance(row, list | tuple) else [row] for row in value]
        return mx.Entries(*(sp.Tuple(*map(from_user, row)) for row in rows))
    raise ModelError(
        f"{value!r} is neither a number nor a SymPy expression.",
        "Make symbols with sympy.symbols, or give the whole problem as text to symbayes.parse.",
    )


def _exact(number: float) -> sp.Expr:
    if number != number:
        raise ModelError("NaN is not a number that a model can use.", "Give a value.")
    return sp.S(number) if abs(number) == float("inf") else sp.Rational(repr(number))


_DOUBLE_BITS = 53


@sp.cacheit
def _from_sympy(node: sp.Basic) -> sp.Basic:
    if node.is_Float and node._prec <= _DOUBLE_BITS:
        return _exact(float(node))
    if isinstance(node, sp.IndexedBase):
        return node.label
    if isinstance(node, sp.Idx):
        return node.label
    if isinstance(node, sp.MatrixSymbol):
        return mx.Array(sp.Symbol(node.name), *node.shape)
    if node is sp.I:
        raise UnsupportedError("Complex numbers can't be part of a model or a question.")
    if not node.args:
        return node
    if isinstance(node, sp.Sum | sp.Product):
        plates = [ix.Plate(*map(_from_sympy, limit)) for limit in reversed(node.limits)]
        kind = ix.Total if isinstance(node, sp.Sum) else ix.Product
        return ix.over(kind, _from_sympy(node.function), plates)
    if isinstance(node, sp.Piecewise):
        result = sp.S.Zero
        for piece, condition in reversed(node.args):
            result = fn.When(_from_sympy(condition), _from_sympy(piece), result)
        return result
    args = tuple(map(_from_sympy, node.args))
    if isinstance(node, Counterpart):
        return node.own(*args)
    if type(node) in _READ:
        return _READ[type(node)](*args)
    if isinstance(node, sp.MatrixExpr | sp.Integral | sp.Derivative):
        raise UnsupportedError(f"{type(node).__name__} can't be part of a density here.")
    return node if args == node.args else node.func(*args)


def _entry(matrix: sp.Expr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
    """SymPy counts from 0."""
    return mx.entry(matrix, row + 1, None if mx.shape_of(matrix)[1] == 1 else column + 1)


_READ: dict[type, Any] = {
    sp.Indexed: ix.Element,
    MatrixElement: _entry,
    sp.Heaviside: lambda x, at_zero: fn.Indicator(x > 0 if at_zero == 0 else x >= 0),
    sp.erf: lambda x: 2 * fn.Phi(sp.sqrt(2) * x) - 1,
    sp.erfc: lambda x: 2 * fn.Phi(-sp.sqrt(2) * x),
    sp.MatAdd: sp.Add,
    sp.MatMul: mx.multiply,
    sp.Transpose: mx.transpose,
    sp.Inverse: lambda matrix, *_: mx.inverse(matrix),
    sp.Identity: mx.Eye,
    sp.DiagMatrix: mx.Diag,
    sp.Trace: mx.trace,
    sp.Determinant: mx.determinant,
}
