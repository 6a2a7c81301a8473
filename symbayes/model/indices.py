"""Indices stay inside their arrays."""

from collections.abc import Iterator, Mapping
from itertools import islice

from sympy import Expr, Integer, Symbol

from symbayes.algebra.indexed import Element, Plate, names_in, uses
from symbayes.algebra.matrices import name_of
from symbayes.algebra.support import Interval, Points
from symbayes.errors import DataError, ModelError
from symbayes.model.conformity import Use, is_below, reach, worked_out
from symbayes.model.evaluation import Evaluator, length_of
from symbayes.model.problem import Law, Problem, Value
from symbayes.model.values import numbers_in

_MOST_IN_A_RANGE = 500
_MOST_ROWS = 2000


def check_element(use: Use, problem: Problem, values: Mapping[Symbol, Value]) -> None:
    element = use.node
    if not isinstance(element, Element) or use.guarded:
        return
    evaluated = Evaluator(values)
    for size, index in zip(problem.shapes.get(element.base, ()), element.indices, strict=False):
        size = worked_out(size, values)
        if isinstance(index, Element) and index.base in values:
            _check_labels(element.base, size, index.base, values[index.base])
            continue
        span = _span_of_draws(index, problem, values) or reach(index, use.plates)
        if span:
            _check_span(element, size, *(worked_out(end, values) for end in span))
        if not span or (span[0] == span[1] and index.args):
            for row in islice(_rows(index, use.plates, evaluated, {}), _MOST_ROWS):
                for place in _at_ends_of_draws(evaluated(index, row), problem, values):
                    _check_span(element, size, place, place)


def _check_span(element: Element, size: Expr, first: Expr, last: Expr) -> None:
    if is_below(last, first):
        return
    if first.is_Number and not (first.is_Integer and first >= 1):
        raise ModelError(
            f"{element} asks for entry {first} of {element.base}.",
            "Indices are whole numbers, and count from 1.",
        )
    if is_below(size, last):
        raise ModelError(
            f"{element} asks for entry {last} of {element.base}, which has {size}.",
            "Check the index and its range.",
        )


def _rows(
    index: Expr, plates: tuple[Plate, ...], evaluated: Evaluator, outer: dict[Symbol, Expr]
) -> Iterator[dict[Symbol, Expr]]:
    """Values of the ranges at which to try a formula: where its data are extreme, then in turn."""
    if not plates:
        yield outer
        return
    (name, *ends), *inner = plates
    if not uses(index, name) and not any(uses(plate.ends, name) for plate in inner):
        yield from _rows(index, plates[1:], evaluated, outer)
        return
    first, last = (evaluated(end, outer) for end in ends)
    places = [int(first)] if first == 1 else []
    if first.is_Integer and last.is_Integer:
        whole = range(first, last + 1)
        lists = (evaluated.values.get(e.base) for e in index.atoms(Element) if e.indices == (name,))
        extremes = sorted(k for data in lists for k in _extremes(data) if k in whole)
        places = [*extremes, *whole[-1:], *whole[:_MOST_IN_A_RANGE]]
    for k in dict.fromkeys(places):
        yield from _rows(index, plates[1:], evaluated, {**outer, name: Integer(k)})


def _extremes(data: Value) -> list[int]:
    """Where a long list is least and greatest."""
    if length_of(data) <= _MOST_IN_A_RANGE or length_of(data[0]):
        return []
    return [best(range(len(data)), key=data.__getitem__) + 1 for best in (min, max)]


def _at_ends_of_draws(index: Expr, problem: Problem, values: Mapping[Symbol, Value]) -> list[Expr]:
    """The index or, if it is a formula in one unknown label, its values at the ends of that."""
    labels = list(index.atoms(Element) or names_in(index))
    span = _span_of_draws(labels[0], problem, values) if len(labels) == 1 else None
    ends = [worked_out(end, values) for end in span or ()]
    evaluated = Evaluator({})
    return [evaluated(index, {labels[0]: end}) for end in ends if end.is_Rational] or [index]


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
        if is_below(upper, lower if plate.lower == 1 else lower - 1):
            raise ModelError(
                f"The range {plate.lower}..{plate.upper} is empty.", "A size is at least 1."
            )
