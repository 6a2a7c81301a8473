"""Indices stay inside their arrays, and an array's laws cover each of its entries once."""

from collections.abc import Mapping
from itertools import pairwise

from sympy import Expr, S, Symbol

from symbayes.algebra.indexed import Element, names_in
from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import Interval, Points
from symbayes.errors import DataError, ModelError
from symbayes.model.conformity import Use, reach, worked_out
from symbayes.model.problem import Law, Problem, Value
from symbayes.model.values import numbers_in


def check_element(use: Use, problem: Problem, values: Mapping[Symbol, Value]) -> None:
    element = use.node
    if not isinstance(element, Element) or use.guarded:
        return
    for size, index in zip(problem.shapes.get(element.base, ()), element.indices, strict=False):
        size = worked_out(size, values)
        if isinstance(index, Element) and index.base in values:
            _check_labels(element.base, size, index.base, values[index.base])
        elif span := _span_of_draws(index, problem, values) or reach(index, use.plates):
            first, last = (worked_out(end, values) for end in span)
            if _is_below(last, first):
                continue
            if first.is_Number and not (first.is_Integer and first >= 1):
                raise ModelError(
                    f"{element} asks for entry {first} of {element.base}.",
                    "Indices are whole numbers, and count from 1.",
                )
            if _is_below(size, last):
                raise ModelError(
                    f"{element} asks for entry {last} of {element.base}, which has {size}.",
                    "Check the index and its range.",
                )


def _span_of_draws(
    index: Expr, problem: Problem, values: Mapping[Symbol, Value]
) -> tuple[Expr, Expr] | None:
    """The least and greatest value of an index that is an unknown plus a number."""
    shift, label = index.as_coeff_Add()
    laws = problem.laws_of(name := name_of(label))
    if len(laws) != 1 or name in values:
        return None
    support = laws[0].distribution.support
    if isinstance(support, Points) and all(value.is_Rational for value in support.values):
        return min(support.values) + shift, max(support.values) + shift
    if isinstance(support, Interval) and support.discrete and laws[0].distribution.normalised:
        return support.lower + shift, support.upper + shift
    return None


def _is_below(first: Expr, second: Expr) -> bool:
    """Whether they differ by a number, so that `first` is less whatever their names stand for."""
    if first == second or names_in(first) != names_in(second):
        return False
    return bool((first - second).is_negative)


def _check_labels(array: Symbol, size: Expr, name: Symbol, labels: Value) -> None:
    for label in numbers_in(labels):
        if label % 1 or label < 1 or (size.is_Number and label > size):
            raise DataError(
                f"{name} holds {float(label):g}, which is no index of {array}.",
                f"Its values must be whole numbers from 1 to {size}.",
            )


def check_plates(law: Law, values: Mapping[Symbol, Value]) -> None:
    indexed = frozenset().union(*map(names_in, law.indices))
    for plate in law.plates:
        if plate.index not in indexed:
            raise ModelError(
                f"The index {plate.index} runs, but {law.variable} doesn't carry it.",
                f"Write {law.variable}[{plate.index}] before the ~.",
            )
        for end in plate[1:]:
            number = worked_out(end, values)
            if not names_in(number) and not number.is_Integer:
                raise ModelError(f"A range ends at {number}.", "Its ends must be whole numbers.")
        lower, upper = (worked_out(end, values) for end in plate[1:])
        # Only a later stretch, such as 2..n, may be empty.
        if _is_below(upper, lower if plate.lower == 1 else lower - 1):
            raise ModelError(
                f"The range {plate.lower}..{plate.upper} is empty.", "A size is at least 1."
            )


def check_coverage(laws: tuple[Law, ...], values: Mapping[Symbol, Value]) -> None:
    """One variable's laws may not overlap, nor leave a gap."""
    if len(laws[0].indices) != 1:
        seen: dict[object, Law] = {}
        for law in laws:
            spans = tuple(reach(index, law.plates) for index in law.indices)
            if seen.setdefault(spans, law) is not law:
                raise two_distributions(law.variable, seen[spans].line, law.line)
        return
    ranges = []
    for law in laws:
        if (span := reach(law.indices[0], law.plates)) is None:
            return
        ranges.append((worked_out(span[0], values), worked_out(span[1], values), law))
    ranges.sort(key=lambda r: (len(names_in(r[0])), r[0].as_coeff_Add()[0]))
    for (start, end, earlier), (first, _, law) in pairwise([(None, S.Zero, laws[0]), *ranges]):
        if start is not None and (first in (start, end) or _is_below(first, end)):
            raise two_distributions(law.variable, earlier.line, law.line)
        if _is_below(end + 1, first):
            name = law.variable
            raise ModelError(
                f"{name}[{end + 1}] has no distribution.",
                f"Add a line `{name}[{end + 1}] ~ …`, or widen the range.",
                law.line,
            )


def two_distributions(name: Symbol, *places: int | None) -> ModelError:
    lines = sorted(filter(None, places))
    where = f", on lines {lines[0]} and {lines[-1]}" if lines else ""
    return ModelError(
        f"{name} is given two distributions{where}.",
        "Keep one of them. If one is a result to check, put `claim` before it.",
        max(lines, default=None),
    )
