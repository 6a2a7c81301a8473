"""The formula that an equation gives to a name."""

from dataclasses import replace

from sympy import Expr, Pow, Symbol

from symbayes.algebra.indexed import Plate, substitute, uses
from symbayes.algebra.inversion import invert
from symbayes.algebra.matrices import inverse, is_matrix
from symbayes.errors import AmbiguityError, ModelError, UnsupportedError
from symbayes.families.written import Written
from symbayes.model.problem import Problem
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


def _solves(solution: Expr, function: Expr, name: Symbol, value: Expr) -> bool:
    """Undoing `sqrt(c) = -2` gives a number, but no solution."""
    if not solution.is_number:
        return True
    reached = substitute(function, {name: solution})
    return bool(solution.is_extended_real) and not (reached * value).is_negative


def _solved(builder: Builder, name: Symbol, left: Tree, value: Expr) -> Expr:
    function = replace(builder, written_out=False).formula(_without_index(left, name))
    if is_matrix(value):
        solution = inverse(value) if function == 1 / name else None
    else:
        solution = invert(function, name, value)
    if solution is None or not _solves(solution, function, name, value):
        raise ModelError(f"This can't be solved for {name}.", f"Write `{name} = …`.")
    return builder.known.written_out(solution) if builder.written_out else solution


def check_one_root(builder: Builder, name: Symbol, equation: Equation, problem: Problem) -> None:
    """`c^2 = 4` gives c the value 2, so the model must rule out -2, or be the same with it."""
    if name_under(equation.left).kind == "name":
        return
    function = replace(builder, written_out=False).formula(_without_index(equation.left, name))
    squared = [p.base for p in function.atoms(Pow) if p.exp.is_even and uses(p.base, name)]
    other = invert(squared[0], name, -squared[0]) if len(squared) == 1 else None
    laws = [law.distribution for law in problem.laws if name in law.names]
    limited = [*problem.assumptions, *(c.expression for law in laws for c in law.constraints)]
    limited += [law.formula for law in laws if isinstance(law, Written)]
    if other is None or any(uses(part, name) for part in limited):
        return
    if any(substitute(part, {name: other}) != part for law in laws for part in law.expressions):
        raise AmbiguityError(
            f"More than one value of {name} gives this value of {quoted(equation.left)}.",
            f"Write `{name} = …`.",
        )


def _without_index(tree: Tree, name: Symbol) -> Tree:
    if tree.kind == "element" and key(tree.parts[0].text) == key(name.name):
        return tree.parts[0]
    return tree._replace(parts=tuple(_without_index(part, name) for part in tree.parts))
