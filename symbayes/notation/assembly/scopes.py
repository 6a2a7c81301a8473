"""Checks that each index has a range, and that a kernel holds no other line's unknown."""

from collections.abc import Sequence

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.indexed import Element, names_in, ordered
from symbayes.errors import ModelError, UnsupportedError
from symbayes.families.written import Written
from symbayes.model.positions import on_line
from symbayes.model.problem import Law, Problem


def check_scopes(problem: Problem) -> None:
    plates = [plate for law in problem.laws for plate in law.plates]
    sizes = [end for plate in plates for end in plate[1:]]
    sizes += [size for shape in problem.shapes.values() for size in shape]
    meant = frozenset([*problem.variables, *problem.values, *problem.definitions, *problem.lines])
    allowed = meant | (names_in(Tuple(*sizes)) - {plate.index for plate in plates})
    for law in problem.laws:
        indices = {plate.index for plate in law.plates}
        with on_line(law.line):
            for plate in law.plates:
                if plate.index in meant:
                    raise ModelError(
                        f"{plate.index} is both an index and a name of the model.",
                        "Choose another letter for the index.",
                    )
            formula = Tuple(law.subject, *law.distribution.expressions, sympify=False)
            check_indices_bound(formula, (names_in(formula) & allowed) | indices)
    others = [(formula, problem.lines[name]) for name, formula in problem.definitions.items()]
    for formula, line in [*others, *((s.statistic, s.line) for s in problem.summaries)]:
        with on_line(line):
            check_indices_bound(formula, allowed)


def check_kernel(law: Law, unknowns: frozenset[Symbol], own: Sequence[Symbol]) -> None:
    """A kernel leaves its constant out, so that constant may not depend on another unknown."""
    if law.distribution.normalised or not isinstance(law.distribution, Written):
        return
    if others := ordered((law.distribution.names & unknowns).difference(own)):
        raise UnsupportedError(
            f"The kernel of {law.variable} uses the unknown {others[0]}, so the constant that "
            "it leaves out would matter.",
            f"Write density(…) in full, or `{others[0]}, {law.variable} ~ kernel(…)`.",
            law.line,
        )


def check_indices_bound(formula: Expr, allowed: frozenset[Symbol]) -> None:
    free = names_in(formula) - allowed
    elements = formula.atoms(Element) if free else ()
    if unbound := [element for element in elements if not free.isdisjoint(element.indices)]:
        element = min(unbound, key=str)
        index = next(index for index in element.indices if index in free)
        raise ModelError(
            f"The index {index} in {element} has no range.",
            f"Add `for {index} in 1..n`, or check its spelling.",
        )
