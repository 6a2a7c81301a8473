"""Where each name comes from in the model, which settles the order of terms and factors."""

import re
from collections.abc import Iterator
from functools import cached_property

from sympy import Add, Basic, Expr, S, Symbol, Tuple, cacheit, preorder_traversal

from symbayes.algebra.functions import Alias
from symbayes.algebra.indexed import Element, Plate, Reduction, names_in, uses
from symbayes.algebra.left_out import FromOthers
from symbayes.algebra.matrices import Array
from symbayes.families.base import Family
from symbayes.families.written import Written
from symbayes.model.gaps import cancelled
from symbayes.model.problem import Law, Problem
from symbayes.render.formula.names import split_name

Rank = tuple[int, int, str]
"""The law that brings a name in (likelihoods first), its place there, and its spelling."""

_INTRODUCED = 10**6
NO_ORIGIN: Rank = (_INTRODUCED + 1, 0, "")


@cacheit
def names_within(expression: Basic) -> frozenset[Symbol]:
    """The free names, and those that each alias among them stands for."""
    names = names_in(expression)
    return names.union(*(names_within(name.meaning) for name in names if isinstance(name, Alias)))


class Origins:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def rank(self, name: Symbol) -> Rank:
        return self._ranks.get(name) or (_INTRODUCED, 0, name.name)

    def ranks(self, expression: Basic) -> list[Rank]:
        """The ranks of the names in an expression, earliest first. Indices don't count."""
        names = names_within(expression)
        names = {name for name in names if name in self._ranks or not isinstance(name, Alias)}
        return sorted(map(self.rank, names - self.indices or names)) or [NO_ORIGIN]

    def turn_in_a_sum(self, term: Expr) -> int:
        """The priors' terms come first, as the model has them, and then the likelihoods'."""
        law = self.ranks(Tuple(*_without_sizes(term)))[0][0]
        return law if law < self._leaf_count or law == NO_ORIGIN[0] else -law

    @cached_property
    def _parents(self) -> frozenset[Symbol]:
        return frozenset().union(*(law.names - {law.variable} for law in self.problem.laws))

    @cached_property
    def _leaf_count(self) -> int:
        return sum(law.variable not in self._parents for law in self.problem.laws)

    @cached_property
    def _ranks(self) -> dict[Symbol, Rank]:
        problem = self.problem
        leaves = [law for law in problem.laws if law.variable not in self._parents]
        priors = [law for law in reversed(problem.laws) if law.variable in self._parents]
        places = {variable: place for place, variable in enumerate(problem.variables)}
        ranks: dict[Symbol, Rank] = {}
        for group, law in enumerate(leaves + priors):
            names = sorted(names_in_order(law), key=lambda name: places.get(name, len(places)))
            for place, name in enumerate([law.variable, *names]):
                ranks.setdefault(name, (group, place, name.name))
        for name, formula in problem.definitions.items():
            # A name for an updated parameter is placed like those that a solution brings in.
            placed = isinstance(formula, Reduction) or uses(
                problem.written_out(name), *problem.unknowns
            )
            if placed and (known := [ranks[each] for each in names_in(formula) if each in ranks]):
                ranks.setdefault(name, (*min(known)[:2], name.name))
        return ranks

    @cached_property
    def plates(self) -> frozenset[Plate]:
        return frozenset(plate for law in self.problem.laws for plate in law.plates)

    @cached_property
    def indices(self) -> frozenset[Symbol]:
        return frozenset(plate.index for plate in self.plates)

    @cached_property
    def sizes(self) -> frozenset[Symbol]:
        return frozenset().union(*(names_in(plate.upper) for plate in self.plates))

    def is_usual(self, plate: Plate) -> bool:
        """Whether an index runs over the whole of one of the model's plates or arrays."""
        return plate[1:] in self._ranges

    @cached_property
    def _ranges(self) -> frozenset[tuple[Expr, ...]]:
        whole = ((S.One, size) for shape in self.problem.shapes.values() for size in shape)
        return frozenset([*whole, *(plate[1:] for plate in self.plates)])

    @cached_property
    def definitions(self) -> dict[Symbol, Expr]:
        """Those that the questions use. The laws have theirs written out."""
        wanted = set().union(*(names_in(find.question) for find in self.problem.finds))
        for name, formula in reversed(list(self.problem.definitions.items())):
            if name in wanted:
                wanted |= names_in(formula)
        return {
            name: formula
            for name, formula in self.problem.definitions.items()
            if name in wanted and not any(a.meaning.has(name) for a in formula.atoms(Alias))
        }

    @cached_property
    def defined_names(self) -> dict[Expr, Symbol]:
        return {cancelled(self.problem.written_out(name)): name for name in self.definitions}

    @cached_property
    def spellings(self) -> frozenset[str]:
        return frozenset(name.name for name in self.problem.names)

    @cached_property
    def stems(self) -> frozenset[str]:
        """The letters that the problem's names have, and those that they are shown with."""
        shown = (re.findall("[A-Za-z]+", latex) for latex in self.problem.shown.values())
        asked = (name.name for find in self.problem.finds for name in names_in(find.question))
        return frozenset(split_name(name)[0] for name in {*self.spellings, *asked}).union(*shown)

    def is_location(self, name: Symbol) -> bool:
        """A location follows its weight, as in τ₀μ₀. So does a name with a location's stem."""
        return split_name(name.name)[0] in self._location_stems

    @cached_property
    def _location_stems(self) -> frozenset[str]:
        given = [law.distribution.parameters for law in self.problem.laws]
        centres = [each[key] for each in given for key in ("mean", "loc", "mu") if key in each]
        names = [*self.problem.data, *(centre for centre in centres if centre.is_Symbol)]
        return frozenset(split_name(name.name)[0] for name in names)

    def is_reversed(self, difference: Expr) -> bool:
        """Whether the model's densities write this the other way round, as p - 1 for 1 - p."""
        return difference not in self._differences and -difference in self._differences

    @cached_property
    def _differences(self) -> frozenset[Expr]:
        laws = [law for law in self.problem.laws if isinstance(law.distribution, Family | Written)]
        densities = [law.distribution.density(law.subject) for law in laws[:20]]
        return frozenset().union(*(density.atoms(Add) for density in densities))


def _without_sizes(expression: Basic) -> Iterator[Basic]:
    """The names in it, but for those that only give an array's shape or the end of a sum."""
    if isinstance(expression, Symbol):
        yield expression
    is_a_count = isinstance(expression, Element) and isinstance(expression.base, FromOthers)
    is_sized = is_a_count or isinstance(expression, Array | Reduction)
    for part in expression.args[: 1 if is_sized else None]:
        yield from _without_sizes(part)


def names_in_order(law: Law) -> list[Symbol]:
    parts = [*(plate.upper for plate in law.plates), *law.distribution.expressions]
    nodes = (node for part in parts for node in preorder_traversal(part))
    return [node for node in dict.fromkeys(nodes) if node in law.names]
