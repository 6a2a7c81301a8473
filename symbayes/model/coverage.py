"""An array's laws cover each of its entries once."""

from collections.abc import Mapping
from itertools import combinations, pairwise, product
from math import prod

from sympy import Expr, S, Symbol

from symbayes.algebra.indexed import indices_of, names_in, uses
from symbayes.errors import ModelError
from symbayes.model.conformity import is_below, reach, worked_out
from symbayes.model.problem import Law, Value

Span = tuple[Expr, Expr]
Box = list[Span]
"""The first and last value of each of a law's indices."""

_MOST_BOXES = 60
_MOST_CORNERS = 400


def check_coverage(laws: tuple[Law, ...], values: Mapping[Symbol, Value]) -> None:
    """One variable's laws may not overlap, nor leave a gap."""
    if len(laws[0].indices) == 1:
        _check_stretches(laws, values)
        return
    seen: dict[object, Law] = {}
    for law in laws:
        spans = tuple(reach(index, law.plates) for index in law.indices)
        if seen.setdefault(spans, law) is not law:
            raise two_distributions(law.variable, seen[spans].line, law.line)
    if laws[0].indices and len(laws) <= _MOST_BOXES:
        _check_boxes(laws, values)


def _check_stretches(laws: tuple[Law, ...], values: Mapping[Symbol, Value]) -> None:
    ranges = []
    for law in laws:
        if (span := reach(law.indices[0], law.plates)) is None:
            return
        ranges.append((worked_out(span[0], values), worked_out(span[1], values), law))
    ranges.sort(key=lambda r: (len(names_in(r[0])), r[0].as_coeff_Add()[0]))
    for (start, end, earlier), (first, _, law) in pairwise([(None, S.Zero, laws[0]), *ranges]):
        if start is not None and (first in (start, end) or is_below(first, end)):
            raise two_distributions(law.variable, earlier.line, law.line)
        if is_below(end + 1, first):
            raise _no_distribution(law, (end + 1,))


def _check_boxes(laws: tuple[Law, ...], values: Mapping[Symbol, Value]) -> None:
    boxes = [(box, law) for law in laws if (box := _box(law, values)) is not None]
    if any(len(box) != len(laws[0].indices) for box, _ in boxes):
        return
    for (one, earlier), (other, law) in combinations(boxes, 2):
        if all(_holds(a, b[0]) or _holds(b, a[0]) for a, b in zip(one, other, strict=True)):
            raise two_distributions(law.variable, earlier.line, law.line)
    if len(boxes) == len(laws):
        gap = _gap([box for box, _ in boxes], laws[0].variable in values)
        if gap is not None:
            raise _no_distribution(laws[-1], gap)


def _box(law: Law, values: Mapping[Symbol, Value]) -> Box | None:
    """None for a diagonal or a triangle. Rows of unequal length do make a box."""
    running = indices_of(law.plates)
    spans = [span for index in law.indices if (span := reach(index, law.plates))]
    is_diagonal = any(sum(uses(index, name) for index in law.indices) > 1 for name in running)
    ends = (end.as_coeff_Add()[1] for span in spans for end in span)
    if is_diagonal or len(spans) < len(law.indices) or any(end in running for end in ends):
        return None
    return [(worked_out(first, values), worked_out(last, values)) for first, last in spans]


def _holds(span: Span, place: Expr) -> bool:
    first, last = span
    if is_below(last, first):
        return False
    return place in span or (is_below(first, place) and is_below(place, last))


def _gap(boxes: list[Box], has_values: bool) -> tuple[Expr, ...] | None:
    """A corner that no box holds. Without values, a row may just be shorter than the others."""
    corners = []
    for spans in zip(*boxes, strict=True):
        ends = [end for span in spans for end in span]
        nexts = dict.fromkeys(last + 1 for _, last in spans)
        corners.append([S.One, *(n for n in nexts if any(is_below(n - 1, end) for end in ends))])
    if prod(map(len, corners)) > _MOST_CORNERS:
        return None
    for cell in product(*corners):
        pairs = [list(zip(box, cell, strict=True)) for box in boxes]
        is_outside = all(any(is_below(k, a) or is_below(b, k) for (a, b), k in p) for p in pairs)
        if is_outside and (has_values or any(map(_lies_before, pairs))):
            return cell
    return None


def _lies_before(pairs: list[tuple[Span, Expr]]) -> bool:
    return all(_holds(span, k) or is_below(k, span[0]) for span, k in pairs)


def _no_distribution(law: Law, cell: tuple[Expr, ...]) -> ModelError:
    entry = f"{law.variable}[{', '.join(map(str, cell))}]"
    return ModelError(
        f"{entry} has no distribution.", f"Add a line `{entry} ~ …`, or widen the range.", law.line
    )


def two_distributions(name: Symbol, *places: int | None) -> ModelError:
    lines = sorted(filter(None, places))
    where = f", on lines {lines[0]} and {lines[-1]}" if lines else ""
    return ModelError(
        f"{name} is given two distributions{where}.",
        "Keep one of them. If one is a result to check, put `claim` before it.",
        max(lines, default=None),
    )
