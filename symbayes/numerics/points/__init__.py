"""Test points that a model allows, the same ones on every run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from random import Random

from sympy import Basic, Symbol

from symbayes.algebra.indexed import names_in, ordered
from symbayes.model.problem import Problem, Value
from symbayes.numerics.environment import Environment
from symbayes.numerics.points.around import Around
from symbayes.numerics.points.draw import Draws, Plain
from symbayes.numerics.points.fill import (
    SCALES,
    Filler,
    NoValueError,
    as_value,
    spans_of,
)
from symbayes.numerics.points.plan import Plan, Slot
from symbayes.numerics.precise.walk import Walk

_ATTEMPTS = 60
_TRIES = 5
_SAMPLE_SIZES = (3, 1, 2, 5, 4, 2, 6)
_DIMENSIONS = (2, 3, 1)


def model_points(
    problem: Problem,
    keep: Mapping[Symbol, Value],
    count: int,
    seed: int = 0,
    also: Sequence[Basic] = (),
) -> Iterator[dict[Symbol, Value]]:
    """Up to `count` different points: `keep`, and an allowed value for each name that it lacks."""
    search = _Search(Plan(problem, keep, also), Random(seed))
    if not all(search.start(check) == 1 for check in search.plan.checks):
        return
    seen: set[Plain] = set()
    for number in range(2 * count):
        if len(seen) == count or (chosen := search.point(number)) is None:
            return
        if (key := tuple(chosen.values())) not in seen:
            seen.add(key)
            yield {**search.plan.kept, **{name: as_value(v) for name, v in chosen.items()}}


class _Search:
    """Names get values one by one, and a failed check makes those in it tamer from then on."""

    def __init__(self, plan: Plan, random: Random) -> None:
        self.plan, self.random = plan, random
        self.start = Environment(plan.kept).walk()
        self._blame: Counter[Symbol] = Counter()

    def point(self, number: int) -> dict[Symbol, Plain] | None:
        for attempt in range(_ATTEMPTS):
            walk, draws, chosen = self.start, Draws(self.random), {}
            try:
                for slot in self.plan.slots:
                    chosen[slot.name], walk = self._choose(slot, walk, draws, number, attempt)
            except NoValueError:
                continue
            return chosen
        return None

    def _choose(
        self, slot: Slot, walk: Walk, draws: Draws, number: int, attempt: int
    ) -> tuple[Plain, Walk]:
        name, plan = slot.name, self.plan
        spans = spans_of(slot.bounds, walk, name in plan.whole)
        for retry in range(_TRIES):
            variety = 1 + 2 * retry + attempt // 3 + (3 if number >= 2 else 0)
            draws.scale = self.random.choice(SCALES[:variety])
            boldness = 0 if name in plan.positive and attempt < _ATTEMPTS // 2 else 1
            draws.signed = self.random.random() * (1 + self._blame[name] / 4) < boldness
            filler = Filler(slot, walk, draws, spans, name in plan.whole, plan.forms.get(name))
            if name in plan.sizes:
                value = filler.sizes(self._sizes(name, number + retry + attempt))
            else:
                value = filler.value(number if name in plan.problem.data and not retry else None)
            inner = walk.bound({name: value})
            if (failed := next((c for c in slot.checks if inner(c) != 1), None)) is None:
                return value, inner
            self._blame.update(names_in(failed))
        raise NoValueError

    def _sizes(self, name: Symbol, turn: int) -> Sequence[int]:
        """The sizes to take in turn. Each name starts at a different place among them."""
        dimension = name in self.plan.dimensions
        usual = _DIMENSIONS if dimension else _SAMPLE_SIZES
        peers = ordered(s for s in self.plan.sizes if (s in self.plan.dimensions) == dimension)
        start = (turn + peers.index(name) * (1 if dimension else 2 + turn // 7)) % len(usual)
        return usual[start:] + usual[:start]


def other_values(
    problem: Problem,
    point: Mapping[Symbol, Value],
    variable: Symbol,
    count: int,
    outside: bool = False,
) -> list[Value]:
    """Up to `count` further values of a variable, within its prior's support or just outside.

    The first is one that the data allow. Then come those on either side of each bound that the
    data set and of each break in a density, and then more that the data allow, at wider scales.
    """
    try:
        around = Around(problem, point, variable)
        candidates = around.outside() if outside else around.inside(count)
        own, found = around.walk.values[variable], dict[Value, None]()
        for value in map(as_value, candidates):
            if hasattr(own, "ndim") or value != own:
                found[value] = None
            if len(found) >= count:
                break
    except NoValueError:
        return []
    return [*found][:count]
