"""The formula that an equation gives to a name."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace

from sympy import Basic, Expr, Mul, Pow, Symbol

from symbayes.algebra.indexed import Plate, substitute, uses, uses_of
from symbayes.algebra.inversion import invert
from symbayes.algebra.matrices import inverse, is_matrix, name_of
from symbayes.errors import AmbiguityError, ModelError, UnsupportedError
from symbayes.families.base import Distribution
from symbayes.families.written import Flat, Written
from symbayes.model.problem import Problem
from symbayes.notation.assembly.laws import stacked
from symbayes.notation.assembly.outline import Equation, LawLine, Mention, Outline, mentions
from symbayes.notation.formulas.builder import Builder
from symbayes.notation.formulas.distributions import LawReader
from symbayes.notation.text.names import key
from symbayes.notation.text.syntax import Tree, name_under, quoted

_NUMBER = Symbol("#number")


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


def check_one_root(
    builder: Builder, name: Symbol, equation: Equation, problem: Problem, outline: Outline
) -> None:
    """`c^2 = a` gives c the positive root, so the model must rule out the other, or not care."""
    if name_under(equation.left).kind == "name":
        return
    known = copy(builder.known)
    known.shapes = {**known.shapes, name: known.shape(name)}
    known.written = {other: formula for other, formula in known.written.items() if other != name}
    builder = replace(builder, known=known, written_out=False)
    # By now the name may be known as a vector, which has no square.
    function = builder.formula(_without_index(equation.left, name, _NUMBER.name))
    function = function.xreplace({_NUMBER: name})
    squared = [p.base for p in function.atoms(Pow) if p.exp.is_even and uses(p.base, name)]
    other = invert(squared[0], name, -squared[0]) if len(squared) == 1 else None
    kept = replace(problem, definitions={k: v for k, v in problem.definitions.items() if k != name})

    def is_in(found: Iterable[Mention]) -> bool:
        names = filter(None, (builder.known.find(mention.name.text) for mention in found))
        return any(uses(kept.written_out(each), name) for each in names)

    def differs(part: Basic) -> bool:
        turned = {use: substitute(other, {name: use}) for use in uses_of(part, name)}
        return bool(substitute(part, turned) != part)

    if other is None or is_in(mentions(outline.headed.get("assume", []))):
        return
    lines = [line for line in outline.laws if is_in(line.mentions)]
    laws = [_by_name(builder, line, problem).mapped(kept.written_out) for line in lines]
    if any(_keeps_positive(law, name, differs) for law in laws):
        return
    is_observed = is_in(mentions(outline.headed.get("observe", [])))
    if is_observed or any(differs(part) for law in laws for part in law.expressions):
        raise AmbiguityError(
            f"More than one value of {name} gives this value of {quoted(equation.left)}.",
            f"Write `{name} = …`.",
        )


def _by_name(builder: Builder, line: LawLine, problem: Problem) -> Distribution:
    """A line's law once more, with the names that are defined left in it."""
    law = next(law for law in reversed(problem.laws) if law.line == line.line)
    inner = builder.within(builder.plates(line.ranges))
    if len(line.subjects.items) > 1 and isinstance(law.distribution, Written | Flat):
        formula = Mul(*map(inner.scalar, line.terms[0].call.contents))
        return Written(formula, law.distribution.support)
    return LawReader(inner, law.subject).read(line.law)


def _keeps_positive(law: Distribution, name: Symbol, differs: Callable[[Basic], bool]) -> bool:
    """As a parameter with a range, a spread that is no mean too, or a factor of a density."""
    if isinstance(law, Written):
        bases = (factor.as_base_exp()[0] for factor in Mul.make_args(law.formula))
        return any(name_of(base) == name for base in bases)
    ranged = [each.expression for each in law.constraints if uses(each.expression, name)]
    return any(map(differs, ranged)) or (bool(ranged) and not any(map(differs, law.expressions)))


def _without_index(tree: Tree, name: Symbol, called: str | None = None) -> Tree:
    word = tree.parts[0] if tree.kind == "element" else tree
    if word.kind == "name" and key(word.text) == key(name.name):
        return word._replace(text=called or word.text)
    return tree._replace(parts=tuple(_without_index(part, name, called) for part in tree.parts))
