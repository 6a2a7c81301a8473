"""A variable drawn whole from its laws, given its parents."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from sympy import Expr

from symbayes.algebra.indexed import Element, Plate, indices_of
from symbayes.algebra.support import PositiveDefinite, Space
from symbayes.answers.sampling.batches import BatchCompiler, Drawer, State
from symbayes.answers.sampling.direct.generators import Rng
from symbayes.answers.sampling.direct.laws import drawer_of
from symbayes.errors import UnsupportedError
from symbayes.model.problem import Law
from symbayes.numerics.floats.scope import Floats


def cells_of(laws: Sequence[Law], compiler: BatchCompiler) -> np.ndarray:
    """True at each index of the variable that one of the laws covers."""
    places = [_places(law, compiler.over(law.plates)) for law in laws]
    axes = zip(*places, strict=True)
    covered = np.zeros([max(p.max(initial=-1) for p in axis) + 1 for axis in axes], dtype=bool)
    for place in places:
        covered[place] = True
    return covered


def shape_of_variable(laws: Sequence[Law], compiler: BatchCompiler) -> tuple[int, ...]:
    support = laws[0].distribution.support
    shape = cells_of(laws, compiler).shape
    if not isinstance(support, Space):
        return shape
    size = compiler.whole(support.size)
    return (*shape, size, size) if isinstance(support, PositiveDefinite) else (*shape, size)


def variable_drawer(laws: Sequence[Law], compiler: BatchCompiler) -> Drawer:
    """Components that no law covers are nan."""
    name, shape = laws[0].variable, shape_of_variable(laws, compiler)
    if not laws[0].indices:
        return drawer_of(laws[0].distribution, compiler)
    fillers = [_Filler(law, compiler) for law in sorted(laws, key=lambda law: name in law.names)]

    def draw(rng: Rng, state: State, count: int) -> Floats:
        array = np.full((count, *shape), np.nan)
        for filler in fillers:
            filler.fill(array, rng, {**state, name: array})
        return array

    return draw


class _Filler:
    """One law's share of an array. Where it uses its own variable, it goes step by step."""

    def __init__(self, law: Law, compiler: BatchCompiler) -> None:
        steps = _steps(law, compiler)
        self.indices = indices_of(steps)
        self.ranges = list(steps.values())
        inner = compiler.over([plate for plate in law.plates if plate not in steps])
        self.compiler = replace(
            inner,
            names=(*compiler.names, *self.indices),
            discrete=compiler.discrete.union(self.indices),
        )
        self.drawer = drawer_of(law.distribution, self.compiler)
        self.places = [*map(self.compiler.values, law.indices)]

    def fill(self, array: Floats, rng: Rng, state: State) -> None:
        used = self.compiler.used
        for step in product(*self.ranges):
            here = {**state, **{i: np.full(1, k) for i, k in zip(self.indices, step, strict=True)}}
            places = [place(here)[0][used].astype(int) - 1 for place in self.places]
            array[:, *places] = self.drawer(rng, here, len(array))[:, used]


def _steps(law: Law, compiler: BatchCompiler) -> dict[Plate, range]:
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
        if along and not compiler.env.knows(plate.size):
            raise UnsupportedError(f"The chains in {law.variable} must all have the same length.")
        if along:
            forward = range(compiler.whole(plate.lower), compiler.whole(plate.upper) + 1)
            steps[plate] = forward[::-1] if all(gap.is_positive for gap in along) else forward
    return steps


def _places(law: Law, compiler: BatchCompiler) -> tuple[np.ndarray, ...]:
    return tuple(compiler.fixed(index)[compiler.used].astype(int) - 1 for index in law.indices)
