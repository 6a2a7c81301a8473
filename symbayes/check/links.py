"""One statement that two sides are equal or proportional, and what comes of testing it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from sympy import Basic, Dummy, Expr, Symbol, Tuple, ceiling, floor

from symbayes.algebra.functions import Indicator, When
from symbayes.algebra.indexed import Plate, Reduction, indices_of, names_in, uses
from symbayes.algebra.matrices import Array, Entries, Entry, Eye, put_in
from symbayes.check.laws import density_of
from symbayes.check.points.cases import TestPoint
from symbayes.check.verdicts import Counterexample
from symbayes.errors import NoAnswerError
from symbayes.families.base import Distribution
from symbayes.model.problem import Problem
from symbayes.model.questions import Ask, Kind, asks_in

_POSITIONS = (Kind.MODE, Kind.MEDIAN, Kind.QUANTILE, Kind.INTERVAL, Kind.HDI)
STEPS = (floor, ceiling, Indicator, When)
"""The functions by which a formula jumps."""
Move = tuple[Expr, Expr]
"""A side, and what it would be if one of its numbers were out by as much as rounding allows."""


@dataclass(frozen=True)
class Link:
    """Definitions are written out. A claimed law is a link from the true density to its own."""

    left: Expr
    right: Expr
    moving: tuple[Expr, ...] = ()
    """Under ∝, the variables or elements of which the ratio must be free. Under =, none."""
    plates: tuple[Plate, ...] = ()
    last_digit: int | None = None
    law: Distribution | None = None
    rounded: tuple[tuple[Expr, int], ...] = ()
    """The law's decimals that stand as whole arguments, each with the place of its last digit."""
    provided: tuple[Basic, ...] = ()
    """Trailing conditions, which every test point is made to meet."""
    where: tuple[Basic, ...] = ()
    """The questions' side conditions. A point that fails one is passed over."""
    density: Ask | None = None
    """The density that opens the chain, if the right side has the last word on its support."""
    opening: Ask | None = None
    """The question that opens the chain, if it may have values where the prior has none."""
    slack: tuple[Move, ...] = ()
    """For its rounded decimals. The sides may differ by as much as these do in all."""
    leeway: tuple[Move, ...] = ()
    """The same for all that may be rounded, or cut short. Within it, a link is not wrong."""

    @property
    def has_decimals(self) -> bool:
        """Whether its sides need agree only to the decimals written."""
        return self.last_digit is not None or bool(self.slack)

    @property
    def sides(self) -> tuple[Expr, Expr]:
        return self.left, self.right

    @property
    def targets(self) -> tuple[Expr, ...]:
        """What a claimed law is of."""
        return self.left.operands if self.left.kind is Kind.DENSITY else self.left.operands[:1]

    def claiming(self, law: Distribution) -> "Link":
        return replace(self, right=density_of(law, self.targets), law=law)

    def with_values(self, formulas: Mapping[Symbol, Expr]) -> "Link":
        """With these in place of the names that stand outside the questions."""

        def outside(side: Basic) -> Basic:
            hidden = {ask: Dummy(commutative=ask.is_commutative) for ask in asks_in(side)}
            put = put_in(side.xreplace(hidden), formulas)
            return put.xreplace({stand_in: ask for ask, stand_in in hidden.items()})

        if self.law is not None:
            return self.claiming(self.law.mapped(outside))
        return replace(self, left=outside(self.left), right=outside(self.right))

    @property
    def shared_names(self) -> frozenset[Symbol]:
        """The names written on both sides. A question counts as using every name."""
        right = Tuple(*self.law.expressions) if self.law else self.right
        first, second = written_names(self.left), written_names(right)
        if self.left.has(Ask):
            return first | second if right.has(Ask) else second
        return first if right.has(Ask) else first & second


def is_listed(link: Link) -> bool:
    """Whether an index of the link picks entries from a list that is written out."""
    picks = (node for side in link.sides for node in side.atoms(Entry) if node.has(Entries))
    return any(uses(node, *indices_of(link.plates)) for node in picks)


def is_meant(link: Link, test_point: TestPoint) -> bool:
    """Whether the link says anything about this point."""
    if not all(map(test_point.env.knows, link.where)):
        raise NoAnswerError("A condition after the bar could not be tested.")
    # A point is made to meet the trailing conditions, but an unknown may have moved since.
    stated = filter(test_point.env.knows, link.provided)
    return all(map(test_point.env.holds, (*link.where, *stated)))


def written_names(expression: Basic) -> frozenset[Symbol]:
    """The names outside questions, less the sizes that `sum(x)` or a matrix only implies."""
    return frozenset(_written(expression)) & names_in(expression)


def _written(node: Basic) -> Iterator[Symbol]:
    if node.is_Symbol:
        yield node
    elif not isinstance(node, Ask | Eye):
        for arg in node.args[:1] if isinstance(node, Reduction | Array) else node.args:
            yield from _written(arg)


class State(Enum):
    HOLDS = auto()
    DIFFERS = auto()
    IMPOSSIBLE = auto()
    """The claim's own parameters or formula make no sense, or there is no posterior."""
    ONLY_HERE = auto()
    """It holds for the file's values, and not for others."""
    PARTLY = auto()
    """It holds wherever the true value is finite, which it is not everywhere."""
    UNREACHED = auto()
    """It holds at the test points, but its formula has a piece in which none of them lies."""
    NEARBY = auto()
    """It holds while the names that no law uses are between 0 and 1, and not beyond."""
    POSED = auto()
    """It is an equation to solve, or sets a value, and so claims nothing."""
    UNSURE = auto()


@dataclass(frozen=True)
class Finding:
    state: State
    reason: str = ""
    counterexample: Counterexample | None = None
    witnesses: tuple[TestPoint, ...] = ()
    """The point, or under ∝ the two points, at which the sides differ."""
    points: int = 0
    digits: int = 0
    rounded: bool = False
    reach: tuple[str, ...] = ()
    """What held at every test point, though the claim doesn't say so."""
    proof: str | None = None
    """Why it holds, where that needed no test."""

    @property
    def holds(self) -> bool:
        return self.state is State.HOLDS

    @property
    def fails(self) -> bool:
        return self.state in (State.DIFFERS, State.IMPOSSIBLE)


def moves_in_steps(link: Link, model: Problem) -> bool:
    """Whether it has a mode or a quantile of point masses, which stays put over whole ranges."""
    asks = (ask for ask in Tuple(*link.sides).atoms(Ask) if ask.kind in _POSITIONS)
    subjects = Tuple(*(ask.operands[0] for ask in asks))
    laws = (law.distribution for law in model.laws if uses(subjects, law.variable))
    return subjects.has(*STEPS) or any(law.support.discrete or law.atoms for law in laws)
