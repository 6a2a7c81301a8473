"""What one evaluation shares: its random numbers, its budget, and how far it can be trusted."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sympy import Basic, Symbol

from symbayes.algebra.indexed import Plates, names_in
from symbayes.errors import NoAnswerError
from symbayes.model.problem import Problem
from symbayes.numerics.environment import Environment
from symbayes.numerics.floats import compile_values

COPIES = 8
"""Independent copies of the whole evaluation. Their spread is its error."""
_BUDGETS = (6e6, 2e7, 8e7, 3e8)
"""Terms of a density that each level may evaluate: about a quarter of a second at the first."""

Numbers = NDArray[Any]
State = dict[Symbol, Numbers]
"""Values of some names, with a leading axis that has one entry for each row or point."""


class Run:
    def __init__(self, level: int) -> None:
        self.level, self.random = level, np.random.default_rng(level)
        self._left = _BUDGETS[level]
        self.exact = True
        """Whether every unknown so far was enumerated."""
        self.rough = False
        """Whether the result has a bias of unknown size, so that it can't refute an answer."""
        self.sparse = False
        """Whether a mean rests on a few points, so that only its absolute error is known."""
        self.spread = 0.0
        """The usual size of what was last summarised, beside which a value near 0 is judged."""
        self.largest = 0.0
        """The largest of the answers that were combined, on which their rounding depends."""
        self.inner_size = 0.0
        """The usual size of an inner answer. Its noise, or its rounding, inflates a square."""
        self.light = False
        """Whether the last mean was seen to be finite."""
        self.undefined = False
        """Whether the last mean was seen to diverge on both sides."""

    def spend(self, terms: float) -> None:
        self._left -= terms
        if self._left < 0:
            raise NoAnswerError("Working the question out as written would take too long.")


@dataclass(frozen=True, eq=False)
class Frame:
    """A batch of rows under which to evaluate. What is the same in all rows is in `problem`."""

    run: Run
    problem: Problem
    env: Environment
    copies: Numbers
    """For each row, the copy that it belongs to."""
    given: State = field(default_factory=dict)
    """What a bar has set."""
    drawn: State = field(default_factory=dict)
    """What an outer question averages over."""

    @property
    def rows(self) -> int:
        return len(self.copies)

    def taken(self, places: Numbers) -> Self:
        given, drawn = ({k: v[places] for k, v in s.items()} for s in (self.given, self.drawn))
        return replace(self, copies=self.copies[places], given=given, drawn=drawn)

    def whole_number(self, formula: Basic) -> int:
        if not names_in(formula).isdisjoint({*self.given, *self.drawn}):
            raise NoAnswerError("A size varies from draw to draw.")
        if not self.env.knows(formula) or not abs(value := self.env.precise(formula, 10)) < 1e15:
            raise NoAnswerError("A size has no finite value.")
        return int(value)


class Formula:
    """An expression, compiled for those of the varying names that it uses."""

    def __init__(
        self,
        expression: Basic,
        frame: Frame,
        varying: list[Symbol],
        plates: Plates = (),
        doubting: bool = False,
    ) -> None:
        """A `doubting` one gives the other result wherever floats can't decide a comparison."""
        self.inputs = [name for name in varying if name in names_in(expression)]
        require_values(expression, frame, [*self.inputs, *(plate.index for plate in plates)])
        counts = with_masses(frame.problem, self.inputs)
        self._values = compile_values(expression, frame.env, self.inputs, plates, counts, doubting)

    def __call__(self, state: State) -> Numbers:
        return self._values(*(state[name] for name in self.inputs))


def with_masses(problem: Problem, names: list[Symbol]) -> list[Symbol]:
    """Those that have point masses, and whose values are therefore compared as exact numbers."""
    laws = {name: law.distribution for name in names for law in problem.laws_of(name)[:1]}
    return [name for name, law in laws.items() if law.support.discrete or law.atoms]


def require_values(expression: Basic, frame: Frame, varying: list[Symbol]) -> None:
    summarised = (names_in(summary.statistic) for summary in frame.problem.summaries)
    if names_in(expression).difference(varying, frame.env.values, *summarised):
        raise NoAnswerError("A name has no value.")
