"""Arrays that a user counts from 0, as in `Product(y[i], (i, 0, n - 1))`.

A problem counts from 1 throughout. So formulas are renumbered on their way in, and back on their
way out.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sympy as sp

from symbayes.algebra.indexed import Element, Plate, Reduction, names_in, substitute
from symbayes.algebra.matrices import Array, Entry
from symbayes.algebra.nodes import rebuilt
from symbayes.errors import AmbiguityError
from symbayes.families.base import Distribution
from symbayes.families.joint import Joint, Part
from symbayes.model.conformity import reach
from symbayes.model.places import places_in
from symbayes.model.problem import Law, Problem
from symbayes.model.settling import rewritten

Axes = frozenset[tuple[sp.Symbol, int]]
"""Arrays, each with the place of one of its indices."""


class Origin(NamedTuple):
    """Where an earlier update counted one index of an array from."""

    array: sp.Symbol
    place: int
    first: int


@dataclass(frozen=True)
class Numbering:
    axes: Axes = frozenset()
    """Those that the user counts from 0."""
    indices: frozenset[sp.Symbol] = frozenset()
    """The unknowns' running indices that start at 0 for the user, and at 1 in the problem."""

    def inward(self, expression: Any) -> Any:
        moved = substitute(self._shifted(expression, 1), {j: j - 1 for j in self.indices})
        return with_ranges_from_one(moved)

    def outward(self, expression: Any) -> Any:
        return substitute(self._shifted(expression, -1), {j: j + 1 for j in self.indices})

    def outward_law(self, law: Distribution) -> Distribution:
        if not self.axes:
            return law
        if not isinstance(moved := law.mapped(self.outward), Joint):
            return moved
        parts = (
            Part(self.outward(part.subject), part.distribution, (*map(self._plate, part.plates),))
            for part in moved.parts
        )
        return replace(moved, parts=tuple(parts))

    def _plate(self, plate: Plate) -> Plate:
        step = int(plate.index in self.indices)
        return Plate(plate.index, *(self.outward(end) - step for end in plate.ends))

    def only(self, arrays: Collection[sp.Symbol]) -> "Numbering":
        return Numbering(frozenset(axis for axis in self.axes if axis[0] in arrays))

    def renamed(self, names: Mapping[Any, Any]) -> "Numbering":
        axes = frozenset((names.get(name, name), place) for name, place in self.axes)
        return Numbering(axes, frozenset(names.get(j, j) for j in self.indices))

    def _shifted(self, node: Any, step: int) -> Any:
        if not self.axes or not node.args:
            return node
        args = [self._shifted(arg, step) for arg in node.args]
        if isinstance(node, Element):
            args[1:] = [i + step * ((node.base, k) in self.axes) for k, i in enumerate(args[1:])]
        return node if args == list(node.args) else rebuilt(node, args)


def with_ranges_from_one(node: Any) -> Any:
    """A sum of `y[i + 1]` from 0 as one of `y[i]` from 1, which the engine knows for all of y."""
    if not node.has(Reduction):
        return node
    args = [with_ranges_from_one(arg) for arg in node.args]
    if isinstance(node, Reduction) and _is_behind(node.plate, node.body):
        body, index, lower, upper = args
        return node.func(substitute(body, {index: index - 1}), index, lower + 1, upper + 1)
    return node if args == list(node.args) else rebuilt(node, args)


def _is_behind(plate: Plate, formula: sp.Basic) -> bool:
    """Whether the range starts at 0, and its index picks the entry after it."""
    entries = formula.atoms(Element, Entry)
    return plate.lower == 0 and any(plate.index + 1 in entry.args[1:] for entry in entries)


def renumbered(
    problem: Problem, known: Axes, earlier: Collection[Origin], matrices: Collection[sp.Symbol]
) -> tuple[Problem, Numbering]:
    """An axis counts from 0 if the model asks for its entry 0. `matrices` never do."""
    own = _continued(problem, _axes_from_zero(problem), earlier)
    axes = known | {axis for axis in own if axis[0] not in matrices}
    inward, laws, indices = Numbering(axes).inward, [], set[sp.Symbol]()
    problem = rewritten(problem, inward)
    events = list(problem.events)
    for law in problem.laws:
        own = inward(Element(law.variable, *law.indices))
        plates = [Plate(plate.index, *map(inward, plate.ends)) for plate in law.plates]
        steps = {plate.index: plate.index - 1 for plate in plates if _is_behind(plate, own)}
        plates = [
            Plate(p.index, *(substitute(end, steps) + int(p.index in steps) for end in p.ends))
            for p in plates
        ]
        distribution = law.distribution.substituted(steps) if steps else law.distribution
        laws.append(Law(law.variable, distribution, substitute(own, steps).indices, (*plates,)))
        events = [
            replace(e, condition=substitute(e.condition, steps))
            if e.variable == law.variable
            else e
            for e in events
        ]
        if law.variable not in (*problem.observed, *problem.values):
            indices.update(steps)
    changed = replace(problem, laws=tuple(laws), events=tuple(events))
    return changed, Numbering(axes, frozenset(indices))


def _continued(problem: Problem, own: Axes, earlier: Collection[Origin]) -> Axes:
    """One step of a chain may use only `theta[1]`, which doesn't show where theta counts from.

    Data are new in each step, so an index that runs over them shows it afresh.
    """
    for array, place, first in earlier:
        if first and (array, place) in own:
            raise AmbiguityError(
                f"This uses entry 0 of {array}, but an earlier update counted {array} from 1.",
                "Give all the likelihoods in one update, or make it a sympy.MatrixSymbol.",
            )
        entries = entries_of(problem, array)
        is_fixed = entries and all(index.is_Integer for e in entries for index in e.indices)
        is_unknown = array in problem.variables and array not in problem.observed
        if not first and (is_fixed or (is_unknown and array not in problem.values)):
            own |= {(array, place)}
    return own


def entries_of(problem: Problem, array: sp.Symbol) -> set[Element]:
    parts = (part for law in problem.laws for part in (law.subject, *law.distribution.expressions))
    return {entry for part in parts for entry in part.atoms(Element) if entry.base == array}


def _axes_from_zero(problem: Problem) -> Axes:
    found = set()
    for (node, plates, guards), *_ in places_in(problem):
        for place, index in enumerate(node.indices if isinstance(node, Element) else ()):
            # Under a condition on the index itself, such as i > 1, its first value may not count.
            is_spared = any(not names_in(index).isdisjoint(bare_names(g)) for g in guards)
            if not is_spared and (span := reach(index, plates)) and span[0] == 0:
                found.add((node.base, place))
    return frozenset(found)


def bare_names(expression: sp.Basic) -> frozenset[sp.Symbol]:
    """The names that stand somewhere with neither an index nor a shape."""
    if isinstance(expression, Element | Array):
        return frozenset()
    if expression.is_Symbol:
        return frozenset([expression])
    return frozenset().union(*map(bare_names, expression.args))


def free_indices(expression: sp.Basic) -> frozenset[sp.Symbol]:
    """The letters that pick entries, and that no sum runs over."""
    indices = (index for each in expression.atoms(Element) for index in each.indices)
    return names_in(expression) & frozenset().union(*map(bare_names, indices))
