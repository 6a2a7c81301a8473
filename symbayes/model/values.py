"""Python data as a problem's values."""

from collections.abc import Iterator
from decimal import Decimal
from math import isfinite
from numbers import Real
from typing import Any

from sympy import Expr, MatrixBase, Rational, S, Tuple

from symbayes.algebra.exchange import from_user
from symbayes.errors import DataError
from symbayes.model.problem import Value

MOST_EXACT_NUMBERS = 2000
"""Longer data are held as a NumPy array of doubles."""

MOST_AXES = 4

Length = int | tuple[int, ...]
"""The length of an axis: one number, or one for each row if the rows differ."""


def as_value(data: Any, name: object = "the data") -> Value:
    """A number, nested lists, an array or a series. A missing value is refused by position."""
    if isinstance(data, MatrixBase):
        data = list(data) if data.cols == 1 else data.tolist()
    if isinstance(data, range | Tuple):
        data = list(data)
    if isinstance(data, Expr) and data.free_symbols:
        raise _not_a_number(data, name, ())
    if hasattr(data, "__array__") or _count(data) > MOST_EXACT_NUMBERS:
        data = _through_numpy(data, name)
        if hasattr(data, "ndim"):
            return data
    value = _exact(data, name, ())
    lengths(value, name)
    return value


def _count(data: Any) -> int:
    """Roughly how many numbers nested lists hold, going by their first entries."""
    count = 1
    for _ in range(MOST_AXES):
        if isinstance(data, list | tuple) and data:
            count, data = count * len(data), data[0]
    return count


def _through_numpy(data: Any, name: object) -> Any:
    """An array of doubles if the data are many and regular, and otherwise plain Python."""
    import numpy as np

    if np.ma.is_masked(data):
        return data.tolist()
    try:
        array = np.asarray(data)
    except ValueError:
        return data
    if array.dtype.kind in "mM":
        raise DataError(f"There are dates or times in {name}.", "Turn them into numbers.")
    if array.size <= MOST_EXACT_NUMBERS or array.dtype.kind not in "biuf":
        return data if isinstance(data, list | tuple) else array.tolist()
    doubles = array.astype(float)
    if not np.isfinite(doubles).all():
        position = np.argwhere(~np.isfinite(doubles))[0]
        raise _not_a_number(float(doubles[tuple(position)]), name, tuple(position + 1))
    return doubles


def _exact(data: Any, name: object, position: tuple[int, ...]) -> Value:
    if hasattr(data, "tolist"):
        data = data.tolist()
    if isinstance(data, list | tuple) and len(position) < MOST_AXES:
        if not data:
            raise DataError(f"There is an empty list in {name}.", "A size is at least 1.")
        return tuple(_exact(part, name, (*position, k)) for k, part in enumerate(data, 1))
    if isinstance(data, Decimal) and data.is_finite():
        return Rational(*data.as_integer_ratio())
    if isinstance(data, Expr):
        if not data.free_symbols and data is not S.NaN:
            return from_user(data)
    elif isinstance(data, Real):
        infinite_constant = data == data and not position
        if not isinstance(data, float) or isfinite(data) or infinite_constant:
            return from_user(data)
    raise _not_a_number(data, name, position)


def _not_a_number(entry: Any, name: object, position: tuple[int, ...]) -> DataError:
    where = f"Entry {', '.join(map(str, position))} of" if position else "The value of"
    if str(entry) in ("None", "nan", "<NA>"):
        return DataError(f"{where} {name} is missing.", "Drop it or fill it in.")
    return DataError(f"{where} {name} is {entry!r:.40}, not a finite number.", "Give numbers only.")


def lengths(value: Value, name: object = "the data") -> list[Length]:
    """The length of each axis of a value. A number has none."""
    if not isinstance(value, tuple):
        return [] if isinstance(value, Expr) else list(value.shape)
    found: list[Length] = []
    level = [value]
    while any(isinstance(part, tuple) for part in level):
        if not all(isinstance(part, tuple) for part in level):
            raise DataError(f"Numbers and lists are mixed in {name}.", "Make every row a list.")
        counts = tuple(map(len, level))
        found.append(counts[0] if len(set(counts)) == 1 else counts)
        level = [entry for part in level for entry in part]
    return found


def numbers_in(value: Value) -> Iterator[Any]:
    """The entries of a value. An array gives each distinct one once."""
    if isinstance(value, tuple):
        for part in value:
            yield from numbers_in(part)
    elif isinstance(value, Expr):
        yield value
    else:
        import numpy as np

        yield from np.unique(value).tolist()


def has_infinity(value: Value) -> bool:
    """An array of doubles has none: `as_value` refuses it."""
    if isinstance(value, tuple):
        return any(map(has_infinity, value))
    return value is S.Infinity or value is S.NegativeInfinity
