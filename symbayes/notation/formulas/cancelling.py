"""Keeps SymPy from cancelling the place where a question has no value, as in n k/n.

That goes for its operands, for the arithmetic around it and for the definitions that it may use.
A law is kept plain, and what cancelled in it is noted beside it.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from sympy import Basic, Expr, Symbol, Tuple, preorder_traversal

from symbayes.algebra.indexed import names_in
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import Interval
from symbayes.model.conformity import uses_in
from symbayes.model.gaps import Lack, has_masses, own_gaps
from symbayes.model.questions import Ask, AskedAgain, Kind, asks_in

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder

Cancelled = tuple[Expr, frozenset[Symbol]]
"""A part for `Law.cancelled`, and the indices that it uses."""


def uncancelled(
    builder: "Builder", operation: Callable[[Sequence[Expr]], Expr], parts: Sequence[Expr]
) -> Expr:
    """The operation's result, with each part kept whole that would lose a gap in it."""
    whole, asks = operation(parts), asks_in(Tuple(*parts))
    if builder.cancelled is not None and (gone := _partial(Tuple(*parts))):
        left = set().union(*_partial(whole).values())
        lost_parts = (part for part, tests in gone.items() if not tests <= left)
        builder.cancelled.extend((part, builder.bound & names_in(part)) for part in lost_parts)
    # In a claim, densities are manipulated, and only summaries are numbers that may be 0.
    on_answers = asks and all(ask.kind is not Kind.DENSITY for ask in asks)
    if not (builder.in_operand or builder.in_definition or on_answers):
        return whole
    if not any(gaps := [_gaps(part, builder) for part in parts]):
        return whole
    if not (lost := set().union(*gaps) - _gaps(whole, builder)):
        return whole
    # A factor or an exponent of 0 would wipe out even a part that is kept whole.
    kept = [Factors(part) if part == 0 else part for part in parts]
    for place, own in enumerate(gaps):
        if own & lost and parts[place].is_commutative:
            kept[place], lost = Factors(parts[place]), lost - own
    return operation(kept)


def _partial(formula: Basic) -> dict[Expr, set[tuple[Lack, Basic]]]:
    """The parts that may have no value, and where."""
    nodes = preorder_traversal(formula)
    return {node: gaps for node in nodes if node.args and (gaps := {*own_gaps(node)})}


def _gaps(formula: Expr, builder: "Builder") -> set[Basic]:
    """Those at values that may be given, and those that may have positive probability."""
    known, found = builder.known, set()
    for use in uses_in(known.written_out(formula)):
        for lack, test in own_gaps(use.node):
            variables = known.variables_in(test)
            laws = [law for name in variables for law in known.laws[name]]
            supports = (law.distribution.support for law in laws if law.distribution.normalised)
            signed = any(isinstance(s, Interval) and s.lower.is_extended_negative for s in supports)
            # Solutions are written in the file's names for constants, so those stay plain.
            given = set(variables) <= set(known.observed) and not builder.in_definition
            if given or asks_in(test) or has_masses(laws) or (lack is Lack.NEGATIVE and signed):
                found.add(test.xreplace({ask: Ask(*ask.args) for ask in test.atoms(AskedAgain)}))
    return found
