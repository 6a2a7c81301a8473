"""Indices stay inside their arrays."""

from collections.abc import Iterator, Mapping
from itertools import starmap
from math import isfinite

from sympy import Basic, Expr, Rational, S, Symbol, Tuple

from symbayes.algebra.indexed import Element, indices_of, names_in, substitute, uses_of
from symbayes.algebra.matrices import Entry, name_of, shape_of
from symbayes.algebra.support import Interval, Points
from symbayes.errors import DataError, ModelError
from symbayes.model.conformity import Use, is_below, reach, uses_in, worked_out
from symbayes.model.problem import Law, Problem, Value
from symbayes.model.questions import Ask
from symbayes.model.values import numbers_in

_MOST_DRAWS = 100
"""An unknown count in an index is tried at this many of its first values, and at its last."""


def check_element(use: Use, problem: Problem, values: Mapping[Symbol, Value]) -> None:
    element = use.node
    if not isinstance(element, Element):
        return
    running = indices_of(use.plates)
    for size, index in zip(problem.shapes.get(element.base, ()), element.indices, strict=False):
        size = worked_out(size_in_row(size, element, problem), values)
        span = _span_of_draws(index, problem, values) or reach(index, use.plates)
        ends = [worked_out(end, values) for end in span or ()]
        if ends and ends[0].is_Integer and ends[0] >= 1 and ends[1] == size:
            continue
        if isinstance(index, Element) and index.base in values and not use.guarded:
            _check_labels(element.base, size, index.base, values[index.base])
            if not size.has(Element):
                continue
        elif ends and not use.guarded:
            _check_span(element, size, *ends)
            if all(end.is_Atom and end not in running for end in (size, *ends)):
                continue
        _check_rows(use, index, size, problem, values)


def bounds_on_entries(formula: Basic, problem: Problem) -> Iterator[Basic]:
    """What keeps each entry inside its array, where a size or an index is a symbol.

    A free running index stands for every entry. Random ones are `check_element`'s concern.
    """
    unsettled = problem.indices.difference(problem.values).union(problem.variables)
    for node, plates, guards in uses_in(formula):
        if guards or not isinstance(node, Element | Entry):
            continue
        if isinstance(node, Entry):
            pairs = zip(shape_of(node.args[0]), node.args[1:], strict=True)
        else:
            pairs = zip(problem.shapes.get(node.base, ()), node.indices, strict=False)
        for size, index in pairs:
            if (span := reach(index, plates)) is None:
                continue
            size = size_in_row(size, node, problem) if isinstance(node, Element) else size
            for low, high in ((S.One, span[0]), (span[1], size)):
                both = Tuple(low, high)
                is_plain = low == 1 and high == size
                if is_plain or (high - low).is_number or both.has(Ask):
                    continue
                if names_in(both).isdisjoint(unsettled.union(indices_of(plates))):
                    yield high >= low


def size_in_row(size: Expr, element: Element, problem: Problem) -> Expr:
    """Where rows differ in length, as `n[j]` says, the length of the one that the element is in."""
    laws = problem.laws_of(element.base) if size.has(Element) else ()
    places = zip(laws[0].indices if laws else (), element.indices, strict=False)
    return substitute(size, {own: index for own, index in places if own.is_Symbol})


def _check_rows(
    use: Use, index: Expr, size: Expr, problem: Problem, values: Mapping[Symbol, Value]
) -> None:
    """Test the index on every row on which it surely counts."""
    from symbayes.model.rows import Rows

    everything = Tuple(index, size, *use.guards)
    rows = Rows(values).within(use.plates, everything)
    draws = _draws(everything, problem, values)
    for case in starmap(rows.at, draws) if draws else [rows]:
        places, sizes = case.column(index), case.column(size)
        outside = (places < 1) | (places > sizes) | (places % 1 > 0)
        # An entry that is not there gets no excuse from a test that has no value.
        is_fixed = index.is_Integer and size.is_Integer
        guards = (
            g
            for g in use.guards
            if not is_fixed or names_in(g) <= {*values, *indices_of(use.plates)}
        )
        for guard in guards if outside.any() else ():
            outside &= case.column(guard) == 1
        if outside.any():
            row = outside.argmax()
            running = (plate.index for plate in use.plates if plate.index in case.columns)
            where = ", ".join(f"{name} = {case.columns[name][row]:.0f}" for name in running)
            place, length = (_exact(column[row]) for column in (places, sizes))
            _check_span(use.node, length, place, place, where and f" (at {where})")


def _exact(number: float) -> Expr:
    return Rational(number).limit_denominator() if isfinite(number) else S(float(number))


def _draws(
    formula: Basic, problem: Problem, values: Mapping[Symbol, Value]
) -> list[tuple[Basic, float]]:
    """If a formula holds one unknown count or label, that with each value that it may take."""
    names = names_in(formula).intersection(problem.variables).difference(values)
    labels = [label for name in names for label in uses_of(formula, name)]
    span = _span_of_draws(labels[0], problem, values) if len(labels) == 1 else None
    if span is None:
        return []
    support = problem.laws_of(name_of(labels[0]))[0].distribution.support
    first, last = (worked_out(end, values) for end in span)
    found = list(support.values) if isinstance(support, Points) else [first, last]
    if isinstance(support, Interval) and first.is_Integer and last.is_Number:
        found += [first + k for k in range(1, min(last - first, _MOST_DRAWS))]
    return [(labels[0], float(value)) for value in found if value.is_Rational]


def _check_span(element: Element, size: Expr, first: Expr, last: Expr, where: str = "") -> None:
    if is_below(last, first):
        return
    if first.is_Number and not (first.is_Integer and first >= 1):
        raise ModelError(
            f"{element} asks for entry {first} of {element.base}{where}.",
            "Indices are whole numbers, and count from 1.",
        )
    if is_below(size, last):
        raise ModelError(
            f"{element} asks for entry {last} of {element.base}, which has {size}{where}.",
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
