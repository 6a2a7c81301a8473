"""The test points at which claims are tried. They are made once, and shared by all the claims.

They come in tiers: one keeps the file's values, and others let some of them go, so that a formula
which is right only for these data is told from one that is right in general.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from sympy import Basic, Expr, Integer, S, Symbol, Tuple

from symbayes.algebra.indexed import Plate, names_in, ordered, uses
from symbayes.check.points.measures import Measure, measure
from symbayes.errors import NoAnswerError
from symbayes.model.problem import Problem, Value
from symbayes.numerics.environment import Environment
from symbayes.numerics.points import model_points

MOST_CASES = 16
"""Points in a tier."""
_MOST_REDRAWN = 400
"""Data with more entries are given other values only if their size may change too."""
_MOST_INDICES = 6
"""Rows at which a claim about `x[i]` is tried, unless it must be tried at all."""
_MOST_ROWS = 2000
"""Then each row is a test point of its own, and more would take too long."""
_STRETCH = Integer(7)
"""Half the length of what is tried of a range that has no end."""
_MOST_MEASURES = 2000
"""Kept at one point. The points serve every claim, so their notes would grow without limit."""


class TestPoint:
    """Values for every name, with a note of what has been worked out there."""

    def __init__(
        self,
        env: Environment,
        drawn: Mapping[Symbol, Value],
        frozen: frozenset[Symbol] = frozenset(),
    ) -> None:
        self.env, self.frozen = env, frozen
        self.drawn = drawn
        """The values that are not the file's own."""
        self.notes: dict[Hashable, Any] = {}
        self._measures: dict[tuple[Basic, bool], Measure] = {}

    def measure(self, expression: Expr, precise: bool = False) -> Measure:
        if (key := (expression, precise)) not in self._measures:
            if len(self._measures) > _MOST_MEASURES:
                self._measures.clear()
            self._measures[key] = measure(expression, self.env, precise)
        return self._measures[key]

    def moved(self, values: Mapping[Symbol, Value]) -> "TestPoint":
        if not (values := {name: v for name, v in values.items() if name not in self.frozen}):
            return self
        if (key := tuple(values.items())) not in self.notes:
            self.notes[key] = TestPoint(
                self.env.with_values(values), {**self.drawn, **values}, self.frozen
            )
        return self.notes[key]

    def along(self, plates: tuple[Plate, ...], every: bool = False) -> list["TestPoint"]:
        """The point with each value of the indices or, unless `every`, a few from end to end."""
        if not plates:
            return [self]
        index, lower, upper = plates[0]
        first, last = (int(self.env.quick(end)) for end in _finite(lower, upper))
        if every and last - first >= _MOST_ROWS:
            raise NoAnswerError(f"It would have to be tested at over {_MOST_ROWS:,} rows singly.")
        step = 1 if every else max(1, math.ceil((last - first) / (_MOST_INDICES - 1)))
        places = dict.fromkeys([*range(first, last, step), last] if first <= last else [])
        test_points = (self.moved({index: Integer(k)}) for k in places)
        return [
            inner for test_point in test_points for inner in test_point.along(plates[1:], every)
        ]


def _finite(lower: Expr, upper: Expr) -> tuple[Expr, Expr]:
    """A stretch of a range that has no end."""
    if lower.is_infinite:
        lower = (0 if upper.is_infinite else upper) - _STRETCH
    return lower, lower + 2 * _STRETCH if upper.is_infinite else upper


class Tier(NamedTuple):
    """Which of the file's values are let go, which others are set, and what else must hold."""

    freed: frozenset[Symbol] = frozenset()
    pinned: tuple[tuple[Symbol, Value], ...] = ()
    also: tuple[Basic, ...] = ()


class Cases:
    def __init__(self, model: Problem, frozen: frozenset[Symbol] = frozenset()) -> None:
        """The `frozen` names keep the values of the file, or of its row, at every point."""
        self.model, self.frozen = model, frozen
        summarised = frozenset().union(*(names_in(s.statistic) for s in model.summaries))
        self.summarised = summarised.intersection([*model.data, *model.shapes]).difference(
            model.values
        )
        self.valued = self.summarised.union(model.values, *model.rows)
        sizes = Tuple(*(size for shape in model.shapes.values() for size in shape))
        self.in_laws = Problem(model.laws).names.union(names_in(sizes), model.shapes)
        self._made: dict[Tier, tuple[list[TestPoint], Iterator[TestPoint]]] = {}

    def of(self, tier: Tier) -> Iterator[TestPoint]:
        """The tier's points, each made when it is first needed."""
        if tier not in self._made:
            self._made[tier] = [], self._test_points(tier)
        made, more = self._made[tier]
        for place in range(MOST_CASES):
            if place == len(made):
                made += islice(more, 1)
            if place == len(made):
                return
            yield made[place]

    def through(self, tier: Tier, values: Mapping[Symbol, Value]) -> TestPoint | None:
        """A point of the tier with these values, if the model allows one."""
        pinned, freed = (*tier.pinned, *values.items()), tier.freed.difference(values)
        # Any demand keeps the file's values from standing in for a point that isn't found.
        return next(self.of(Tier(freed, pinned, (*tier.also, S.true))), None)

    def _test_points(self, tier: Tier) -> Iterator[TestPoint]:
        model, pinned = self.model, dict(tier.pinned)
        tier = tier._replace(freed=tier.freed - self.frozen)
        keep = {k: v for k, v in {**model.values, **pinned}.items() if k not in tier.freed}
        hidden = self.summarised - tier.freed - pinned.keys()
        summaries = tuple(s for s in model.summaries if uses(s.statistic, *hidden))
        # Summarised data are drawn small and then thrown away: only their laws' demands matter.
        small = {k: v for k, v in keep.items() if k not in self.sizes(hidden, keep)}
        found = False
        for point in model_points(model, small, MOST_CASES, also=tier.also):
            drawn = {k: v for k, v in point.items() if k not in keep and k not in hidden}
            problem = replace(model, values={**drawn, **keep}, summaries=summaries)
            found = True
            yield TestPoint(
                Environment.of(problem),
                {**drawn, **{k: keep[k] for k in pinned if k in keep}},
                self.frozen,
            )
        if not found and not tier.freed and not tier.also:
            yield TestPoint(
                Environment.of(replace(model, values=keep, summaries=summaries)),
                pinned,
                self.frozen,
            )

    def sizes(self, arrays: Iterable[Symbol], valued: Iterable[Symbol] = ()) -> frozenset[Symbol]:
        """The names in the arrays' sizes, less those that a valued array fixes."""
        shapes = (size for name in arrays for size in self.model.shapes.get(name, ()))
        found = frozenset().union(*map(names_in, shapes))
        return found - self.sizes(valued) if valued else found

    def freeable(self, names: frozenset[Symbol]) -> frozenset[Symbol]:
        """Those of the names that can take other values while the rest keep theirs."""
        freed = (names & self.valued) - self.frozen
        while True:
            fewer = freed - self.sizes(self.valued - freed)
            fewer -= {name for name in fewer if self._cells(name, fewer) > _MOST_REDRAWN}
            if fewer == freed:
                return freed
            freed = fewer

    def _cells(self, name: Symbol, freed: frozenset[Symbol]) -> int:
        sizes = (self.model.values.get(size, size) for size in self.model.shapes.get(name, ()))
        kept = zip(self.model.shapes.get(name, ()), sizes, strict=True)
        return math.prod(int(n) for size, n in kept if size not in freed and n.is_Integer)

    def in_order(self, names: Iterable[Symbol]) -> list[Symbol]:
        """Constants, then data, then unknowns."""
        model = self.model
        return sorted(ordered(names), key=lambda n: (n in model.unknowns, n in model.variables))
