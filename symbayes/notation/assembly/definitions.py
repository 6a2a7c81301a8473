"""The formula that an equation gives to a name."""

from dataclasses import replace

from sympy import Expr, Symbol

from symbayes.algebra.indexed import Plate
from symbayes.algebra.inversion import invert
from symbayes.algebra.matrices import inverse, is_matrix
from symbayes.errors import ModelError, UnsupportedError
from symbayes.notation.assembly.laws import stacked
from symbayes.notation.assembly.outline import Equation
from symbayes.notation.formulas.builder import Builder
from symbayes.notation.text.names import key
from symbayes.notation.text.syntax import Tree, name_under, quoted


def defined(builder: Builder, name: Symbol, equation: Equation, plates: tuple[Plate, ...]) -> Expr:
    """The formula that an equation gives a name, which may stand in a function or be indexed."""
    left, inner = equation.left.bare, builder.within(plates)
    formula = inner.formula(equation.right)
    if name_under(left).kind != "name":
        elements = [node for node in left.walk() if node.kind == "element"]
        formula = _solved(inner, name, left, formula)
        left = elements[0] if elements else name_under(left)
    if left.kind == "element":
        if not plates:
            raise UnsupportedError(
                f"{quoted(left)} is one entry, and an array is set as a whole.",
                f"Write {name} = […], or add `for i in 1..n`.",
            )
        return stacked(formula, [inner.scalar(i) for i in left.parts[1].items], plates)
    if plates:
        raise left.error(f"{name} has no index for this range.")
    return formula


def _solved(builder: Builder, name: Symbol, left: Tree, value: Expr) -> Expr:
    function = replace(builder, written_out=False).formula(_without_index(left, name))
    if is_matrix(value):
        solution = inverse(value) if function == 1 / name else None
    else:
        solution = invert(function, name, value)
    if solution is None or (solution.is_number and not solution.is_extended_real):
        raise ModelError(f"This can't be solved for {name}.", f"Write `{name} = …`.")
    return builder.known.written_out(solution) if builder.written_out else solution


def _without_index(tree: Tree, name: Symbol) -> Tree:
    if tree.kind == "element" and key(tree.parts[0].text) == key(name.name):
        return tree.parts[0]
    return tree._replace(parts=tuple(_without_index(part, name) for part in tree.parts))
