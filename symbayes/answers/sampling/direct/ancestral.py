"""A variable drawn whole from its laws, given its parents."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from sympy import Expr

from symbayes.algebra.indexed import Element, Plate, indices_of
from symbayes.algebra.support import PositiveDefinite, Space
from symbayes.answers.sampling.direct.generators import Rng
from symbayes.answers.sampling.direct.laws import drawer_of
from symbayes.answers.sampling.sheet import Drawer, Sheet, State
from symbayes.errors import UnsupportedError
from symbayes.model.problem import Law
from symbayes.numerics.floats.scope import Floats


def cells_of(laws: Sequence[Law], sheet: Sheet) -> np.ndarray:
    """True at each index of the variable that one of the laws covers."""
    places = [_places(law, sheet.over(law.plates)) for law in laws]
    axes = zip(*places, strict=True)
    covered = np.zeros([max(p.max(initial=-1) for p in axis) + 1 for axis in axes], dtype=bool)
    for place in places:
        covered[place] = True
    return covered


def shape_of_variable(laws: Sequence[Law], sheet: Sheet) -> tuple[int, ...]:
    support = laws[0].distribution.support
    shape = cells_of(laws, sheet).shape
    if not isinstance(support, Space):
        return shape
    size = sheet.whole(support.size)
    return (*shape, size, size) if isinstance(support, PositiveDefinite) else (*shape, size)


def variable_drawer(laws: Sequence[Law], sheet: Sheet) -> Drawer:
    """Components that no law covers are nan."""
    name, shape = laws[0].variable, shape_of_variable(laws, sheet)
    if not laws[0].indices:
        return drawer_of(laws[0].distribution, sheet)
    fillers = [_Filler(law, sheet) for law in sorted(laws, key=lambda law: name in law.names)]

    def draw(rng: Rng, state: State, count: int) -> Floats:
        array = np.full((count, *shape), np.nan)
        for filler in fillers:
            filler.fill(array, rng, {**state, name: array})
        return array

    return draw


class _Filler:
    """One law's share of an array. Where it uses its own variable, it goes step by step."""

    def __init__(self, law: Law, sheet: Sheet) -> None:
        steps = _steps(law, sheet)
        self.indices = indices_of(steps)
        self.ranges = list(steps.values())
        inner = sheet.over([plate for plate in law.plates if plate not in steps])
        self.sheet = replace(
            inner, names=(*sheet.names, *self.indices), discrete=sheet.discrete.union(self.indices)
        )
        self.drawer = drawer_of(law.distribution, self.sheet)
        self.places = [*map(self.sheet.values, law.indices)]

    def fill(self, array: Floats, rng: Rng, state: State) -> None:
        used = self.sheet.used
        for step in product(*self.ranges):
            here = {**state, **{i: np.full(1, k) for i, k in zip(self.indices, step, strict=True)}}
            places = [place(here)[0][used].astype(int) - 1 for place in self.places]
            array[:, *places] = self.drawer(rng, here, len(array))[:, used]


def _steps(law: Law, sheet: Sheet) -> dict[Plate, range]:
    """The plates along which components depend on one another, each in the order to draw it."""
    own = [
        element
        for expression in law.distribution.expressions
        for element in expression.atoms(Element)
        if element.base == law.variable
    ]
    gaps: list[tuple[Expr, Expr]] = [
        (mine, theirs - mine)
        for element in own
        for mine, theirs in zip(law.indices, element.indices, strict=False)
        if mine != theirs
    ]
    steps = {}
    for plate in law.plates:
        along = [gap for mine, gap in gaps if mine.has(plate.index)]
        if along and not sheet.env.knows(plate.size):
            raise UnsupportedError(f"The chains in {law.variable} must all have the same length.")
        if along:
            forward = range(sheet.whole(plate.lower), sheet.whole(plate.upper) + 1)
            steps[plate] = forward[::-1] if all(gap.is_positive for gap in along) else forward
    return steps


def _places(law: Law, sheet: Sheet) -> tuple[np.ndarray, ...]:
    return tuple(sheet.fixed(index)[sheet.used].astype(int) - 1 for index in law.indices)
