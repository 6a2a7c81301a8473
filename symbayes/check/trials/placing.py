"""Test points that have some wanted values, and that the model and a link still allow."""

from collections.abc import Collection, Iterator, Mapping

from sympy import Symbol

from symbayes.algebra.facts import Facts
from symbayes.algebra.indexed import (
    indices_of,
    uses,
)
from symbayes.algebra.matrices import is_matrix
from symbayes.check.links import Link
from symbayes.check.points.cases import Cases, TestPoint, Tier
from symbayes.check.trials.levels import Levels
from symbayes.engine.eliminate import in_range
from symbayes.model.problem import Value
from symbayes.numerics.points.draw import Span

MOST_ROWS = 10_010
_MOST_NESTED_ROWS, _MOST_MATRIX_ROWS = 310, 60
"""The sizes at which one point takes about a second: of lists, nested lists and matrices."""


class Placer:
    """`first` is a point of the tier, which shows the names that are `free` to move."""

    def __init__(
        self, link: Link, cases: Cases, tier: Tier, levels: Levels, first: TestPoint
    ) -> None:
        self.link, self.cases, self.tier, self.levels = link, cases, tier, levels
        self.free = first.drawn.keys() - dict(tier.pinned).keys()

    def through(
        self, wanted: Mapping[Symbol, Value], moved: Collection[Symbol]
    ) -> Iterator[TestPoint]:
        """An allowed point with these values or, failing that, with those that were moved."""
        plates, levels = self.link.plates, self.levels
        places = {name: wanted[name] for name in indices_of(plates) if name in wanted}
        loose = [name for name in levels.names if not levels.is_stated(name)]
        own = {name: v for name, v in wanted.items() if name not in places and name not in loose}
        resized = self.cases.sizes(self.cases.model.shapes).intersection(moved)
        # An array can't keep its entries where its size has moved.
        own = {k: v for k, v in own.items() if k in moved or not resized & self.cases.sizes([k])}
        inside = [test.xreplace(places) for test in in_range(plates) if uses(test, *places)]
        tier = self.tier._replace(also=(*self.tier.also, *inside))
        case = self.cases.through(tier, own)
        case = case or self.cases.through(tier, {k: v for k, v in own.items() if k in moved})
        if case is not None:
            free = {n: wanted[n] for n in loose if n in wanted}
            others = tuple(plate for plate in plates if plate.index not in places)
            for test_point in case.moved(places).along(others):
                fresh = next(levels.filled(test_point, 0))
                filled = fresh.moved(free)
                if all(levels.admits(filled, name) for name in free):
                    yield filled
                elif free.keys().isdisjoint(moved):
                    yield fresh  # The data have moved the support, and a level must go with it.

    def span(self, name: Symbol, facts: Facts) -> Span:
        if name in self.levels.names and not self.levels.is_stated(name):
            return self.levels.span_of(name)
        return Span(0) if facts.holds(name > 0) else Span()

    @property
    def largest_size(self) -> int:
        model = self.cases.model
        if any(is_matrix(law.subject) for law in model.laws):
            return _MOST_MATRIX_ROWS
        is_nested = any(len(shape) > 1 for shape in model.shapes.values())
        return _MOST_NESTED_ROWS if is_nested else MOST_ROWS
