"""Keeps SymPy from cancelling the place where a question has no value, as in n k/n.

That goes for its operands, for the arithmetic around it and for the definitions that it may use.
A law is kept plain, and what cancelled in it is noted beside it, inside its cases and its sums.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import Basic, Expr, Tuple, preorder_traversal

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import Plate, Total, indices_of, over, uses
from symbayes.algebra.matrices import Stack
from symbayes.algebra.nodes import Factors
from symbayes.algebra.support import Interval
from symbayes.model.conformity import uses_in
from symbayes.model.gaps import Lack, has_masses, own_gaps
from symbayes.model.questions import Ask, AskedAgain, Kind, asks_in

if TYPE_CHECKING:
    from symbayes.notation.formulas.builder import Builder


def uncancelled(
    builder: "Builder", operation: Callable[[Sequence[Expr]], Expr], parts: Sequence[Expr]
) -> Expr:
    """The operation's result, with each part kept whole that would lose a gap in it."""
    whole, asks = operation(parts), asks_in(Tuple(*parts))
    if builder.cancelled is not None and (gone := _partial(Tuple(*parts))):
        left = set().union(*_partial(whole).values())
        note(builder, (part for part, tests in gone.items() if not tests <= left))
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


def apart(builder: "Builder") -> "Builder":
    """A builder whose notes are its own, until `note` passes them on with what encloses them."""
    return builder if builder.cancelled is None else replace(builder, cancelled=[])


def note(builder: "Builder", parts: Iterable[Expr]) -> None:
    if builder.cancelled is not None:
        builder.cancelled.extend(parts)


def note_over(builder: "Builder", parts: Iterable[Expr] | None, plates: Sequence[Plate]) -> None:
    """Parts of the terms of a sum or a list, each of which must have a value."""
    indices = indices_of(plates)
    note(builder, (over(Total, p, plates) if uses(p, *indices) else p for p in parts or ()))


def by_entry(parts: Iterable[Expr], plates: Sequence[Plate]) -> list[Expr]:
    """A definition's parts. Those of an indexed one are lists, so that an entry has its own."""
    whole = (Total(*p.args) if isinstance(p, Stack) else p for p in dict.fromkeys(parts))
    return [over(Stack, part, plates) for part in whole]


def may_not_be_real(part: Expr, plate: Plate) -> bool:
    """Whether its root or logarithm may be of a negative number, in the range of an integral."""
    facts = Facts().assuming(Interval(*plate.ends).interior(plate.index))
    return any(
        facts.assuming(use.guards).holds(test) is not False
        for use in uses_in(part)
        for lack, test in own_gaps(use.node)
        if lack is Lack.NEGATIVE and uses(test, plate.index)
    )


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
            given = set(variables) <= set(known.observed)
            if given or asks_in(test) or has_masses(laws) or (lack is Lack.NEGATIVE and signed):
                found.add(test.xreplace({ask: Ask(*ask.args) for ask in test.atoms(AskedAgain)}))
    return found
