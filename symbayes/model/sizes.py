"""Sizes that must be equal, in classes, and the numbers that data give them."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from sympy import Expr, Integer, Symbol

from symbayes.algebra.indexed import Element, names_in
from symbayes.algebra.inversion import invert
from symbayes.errors import DataError, ModelError, SymbayesError, UnsupportedError
from symbayes.model.conformity import worked_out
from symbayes.model.problem import Value
from symbayes.model.values import Length, lengths


class OpenSize(Symbol):
    """The size of one axis of a name, until it is known what else it equals."""

    owner: Symbol
    axis: int

    def __new__(cls, owner: Symbol, axis: int) -> Any:
        size = Symbol.__xnew__(cls, f"size {axis + 1} of {owner.name}")
        size.owner, size.axis = owner, axis
        return size


@dataclass
class SizeClass:
    """Axes of one size. `written` holds what the model calls it, each with its first line."""

    axes: list[OpenSize] = field(default_factory=list)
    written: dict[Expr, tuple[OpenSize | None, int | None]] = field(default_factory=dict)


class Sizes:
    def __init__(self, ranks: Mapping[Symbol, int], lines: Mapping[Symbol, int]) -> None:
        self.ranks, self.lines = ranks, lines
        self._classes: dict[Expr, SizeClass] = {}

    def class_of(self, size: Expr, line: int | None = None) -> SizeClass:
        if size in self._classes:
            return self._classes[size]
        if isinstance(size, OpenSize):
            group = SizeClass(axes=[size])
        else:
            group = SizeClass(written={size: (None, line)})
        # Two sizes that both happen to be 3 have nothing to do with each other.
        return group if size.is_Number else self._classes.setdefault(size, group)

    def link(self, first: Expr, second: Expr, line: int | None) -> None:
        if first == second:
            return
        if first.is_Number and second.is_Number:
            raise disagreement(f"one size is {first}", f"the other is {second}", line)
        kept, other = self.class_of(first, line), self.class_of(second, line)
        for axis, size, group in ((first, second, other), (second, first, kept)):
            if isinstance(axis, OpenSize) and group.written.get(size, (axis,))[0] is None:
                group.written[size] = (axis, line)
        if kept is other:
            return
        if len(other.axes) > len(kept.axes):
            kept, other = other, kept
        kept.axes += other.axes
        kept.written.update((s, at) for s, at in other.written.items() if s not in kept.written)
        for size in (*other.axes, *other.written):
            if not size.is_Number:
                self._classes[size] = kept

    @property
    def classes(self) -> list[SizeClass]:
        return list({id(group): group for group in self._classes.values()}.values())

    def named(self, taken: Iterable[Symbol]) -> dict[Expr, Expr]:
        """One expression for each open size: the model's own, or else a new symbol."""
        spelt, chosen = {name.name.replace("_", "") for name in taken}, {}
        numbered = (f"d_{place}" if place > 1 else "d" for place in count(1))
        new = (Symbol(name) for name in numbered if name.replace("_", "") not in spelt)
        for group in self.classes:
            if not group.written:
                group.written[next(new)] = (group.axes[0], None)
            size = min(group.written, key=lambda written: bool(written.is_Number))
            chosen.update(dict.fromkeys(group.axes, size))
        return chosen

    def measured(
        self, values: Mapping[Symbol, Value], variables: Container[Symbol]
    ) -> dict[Symbol, Value]:
        """The values, with those of the sizes that the data determine."""
        known = dict(values)
        found = {name: lengths(value, name) for name, value in values.items()}
        simple_first = sorted(self.classes, key=lambda g: not all(s.is_Atom for s in g.written))
        for group in simple_first:
            self._measure(group, found, known, variables)
        return known

    def _measure(
        self,
        group: SizeClass,
        found: Mapping[Symbol, list[Length]],
        known: dict[Symbol, Value],
        variables: Container[Symbol],
    ) -> None:
        data = [(axis, found[axis.owner][axis.axis]) for axis in group.axes if axis.owner in found]
        for axis, length in data[1:]:
            if length != data[0][1]:
                raise self._against_data(self._has(*data[0]), axis, length)
        written = {size: worked_out(size, known) for size in group.written}
        numbers = [size for size, number in written.items() if number.is_Number]
        if not data and not numbers and len(written) > 1:
            first, second, *_ = written
            raise self._against_each_other(group, first, second, written)
        for size, number in written.items():
            if data and isinstance(size, Element) and not size.indices[0].is_Number:
                self._measure_rows(size, *data[0], found, known)
            elif data and (number.is_Number or isinstance(data[0][1], tuple)):
                if number != data[0][1]:
                    raise self._against_data(self._is(group, size, number), *data[0])
            elif number.is_Number and number != written[numbers[0]]:
                raise self._against_each_other(group, numbers[0], size, written)
            elif (data or numbers) and not number.is_Number:
                length = Integer(data[0][1]) if data else written[numbers[0]]
                _solve(number, length, known, variables, group.written[size][1])

    def _measure_rows(
        self,
        size: Element,
        axis: OpenSize,
        length: Length,
        found: Mapping[Symbol, list[Length]],
        known: dict[Symbol, Value],
    ) -> None:
        """The rows of ragged data give the values of `n[j]`."""
        rows = found[axis.owner][0]
        if axis.axis != 1 or len(size.indices) != 1 or not isinstance(rows, int):
            raise UnsupportedError("Only the rows of a list of lists may differ in length.").at(
                self.lines.get(axis.owner)
            )
        counts = length if isinstance(length, tuple) else (length,) * rows
        given = known.setdefault(size.base, tuple(map(Integer, counts)))
        if isinstance(given, Expr) or tuple(given) != counts:
            raise self._against_data(f"{size.base} says otherwise", axis, counts)

    def _has(self, axis: OpenSize, length: object) -> str:
        if isinstance(length, tuple):
            return f"the rows of {axis.owner} have {', '.join(map(str, length[:8]))} values"
        things = ("rows", "columns", "layers")[min(axis.axis, 2)]
        return f"{axis.owner} has {length} {'values' if self.ranks[axis.owner] == 1 else things}"

    def _is(self, group: SizeClass, size: Expr, number: Expr) -> str:
        axis, line = group.written[size]
        if size != number:
            return f"{size} = {number}"
        where = f" on line {line}" if line else ""
        return (self._has(axis, size) if axis else f"a size is {size}") + where

    def _against_data(self, other: str, axis: OpenSize, length: Length) -> SymbayesError:
        return DataError(
            f"The lengths disagree: {other}, but {self._has(axis, length)}.",
            "Check the data, and the ranges after `for`.",
            self.lines.get(axis.owner),
        )

    def _against_each_other(
        self, group: SizeClass, first: Expr, second: Expr, numbers: Mapping[Expr, Expr]
    ) -> SymbayesError:
        one, other = (self._is(group, size, numbers[size]) for size in (first, second))
        return disagreement(one, other, group.written[second][1])


def disagreement(one: str, other: str, line: int | None = None) -> ModelError:
    return ModelError(
        f"The shapes disagree: {one}, but {other}.",
        "They must be equal here. Check the sizes, the transposes and the order of the factors.",
        line,
    )


def _solve(
    size: Expr,
    length: Expr,
    known: dict[Symbol, Value],
    variables: Container[Symbol],
    line: int | None,
) -> None:
    """Give a value to the one name in a size such as `n` or `T + 1`."""
    names = list(names_in(size))
    if len(names) != 1 or size.has(Element):
        return
    if names[0] in variables:
        raise ModelError(
            f"The data fix the size {size}, but {names[0]} is unknown.",
            f"Give {names[0]} its value, or write the size as a constant.",
            line,
        )
    solution = length if size.is_Symbol else invert(size, names[0], length)
    if solution is not None:
        known[names[0]] = solution
