"""Formulas that can be read in several ways, as where a `\\prod` has no clear end."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from symbayes.errors import AmbiguityError, SymbayesError
from symbayes.notation.limits import MOST_READINGS, at_most

T = TypeVar("T")


class Readings:
    """The choices made where a formula can be read in several ways. The first is the default."""

    def __init__(self) -> None:
        self._made: list[list[int]] = []
        """For each choice in turn, the option that is being tried and how many there are."""
        self._place = 0
        self._tries_each = False

    def choose(self, count: int) -> int:
        if count == 1:
            return 0
        if not self._tries_each:
            raise _two_readings()
        if self._place == len(self._made):
            self._made.append([0, count])
        self._place += 1
        return self._made[self._place - 1][0]

    def each(self, build: Callable[[], T]) -> Iterator[T]:
        """What is built under every combination of choices."""
        self._tries_each = True
        for tried in range(1, MOST_READINGS + 2):
            at_most(MOST_READINGS, tried, "ways to read this", r"End each \prod with \cdot.")
            self._place = 0
            yield build()
            while self._made and self._made[-1][0] + 1 == self._made[-1][1]:
                self._made.pop()
            if not self._made:
                return
            self._made[-1][0] += 1


def _two_readings() -> AmbiguityError:
    return AmbiguityError(
        "This has two readings.", "Show with brackets how far each product or power reaches."
    )


def sound(readings: Iterable[T], check: Callable[[T], None]) -> list[T]:
    """The readings that pass the check. If none does, the first one's fault is raised."""
    passed, faults = list[T](), []
    for reading in readings:
        try:
            check(reading)
        except SymbayesError as fault:
            faults.append(fault)
        else:
            if reading not in passed:
                passed.append(reading)
    if not passed:
        raise faults[0]
    return passed


def only(readings: list[T]) -> T:
    if len(readings) > 1:
        raise _two_readings()
    return readings[0]
