"""One column of a CSV or TSV file, as numbers."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice, pairwise
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symbayes.errors import AmbiguityError, DataError, SymbayesError
from symbayes.model.spelling import suggestion
from symbayes.model.values import MOST_EXACT_NUMBERS
from symbayes.notation.assembly.summary_rows import Marks, note_marks, summary_row
from symbayes.notation.limits import MOST_TABLE_BYTES, at_most
from symbayes.notation.text.numerals import number
from symbayes.notation.text.tokens import LOOKALIKES, NUMBER

_FIRST_ROWS = 100
"""How many rows are searched for the header, and below it for decimal commas."""
_WITH_DECIMAL_COMMA = re.compile(r"[+\-−]?[\d.]+,\d+")
_NUMBER = re.compile(rf"[+-]?{NUMBER}%?")
_ENDS_A_NUMBER = re.compile(r"\d[.,]?\s?%?$")
_TRUTHS = {"true": "1", "false": "0"}
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "?"})
_ROWS_AT_ONCE = 500
"""Rows are searched for labels in batches. A table that fits in one is kept whole."""


class _Header(NamedTuple):
    separator: str
    row: int
    cells: list[str]


class _Column(NamedTuple):
    """The cells under a header, each with its row in the file."""

    where: str
    cells: list[str]
    rows: list[int]

    def at(self, place: int) -> str:
        return f"Row {self.rows[place]} of {self.where}"


def read_column(path: Path, header: str) -> Any:
    """Exact numbers in a list or, for a long column, doubles in an array."""
    found = _find_header(path, header)
    column, marks, short_table = _cells(path, found, _place_of(header, found, path))
    if not column.cells:
        raise DataError(f"There are no values in {column.where}.", "Check the file.")
    commas = found.separator == ";" and len(found.cells) > 1, _has_decimal_commas(path, found)
    column = _with_decimal_points(column, *commas)
    numeric = [_doubles(column)]
    for cells in zip(*short_table, strict=False):
        with suppress(SymbayesError):
            other = column._replace(cells=[cell.strip() for cell in cells])
            numeric.append(_doubles(_with_decimal_points(other, *commas)))
    with np.errstate(all="ignore"):
        if (place := summary_row(marks, numeric)) is not None:
            raise AmbiguityError(
                f"{column.at(place)} looks like a total or another summary of other rows.",
                "Remove that row. If it is an observation, relabel or move it.",
            )
    if len(column.cells) <= MOST_EXACT_NUMBERS:
        return [number(_numeral(column, place)) for place in range(len(column.cells))]
    return numeric[0]


@contextmanager
def _rows(path: Path, separator: str) -> Iterator[Any]:
    try:
        if not path.is_file():
            raise DataError(
                f'There is no file {path.name} in the folder "{path.parent.resolve()}".',
                "A table's path is taken from the folder of the file that names it.",
            )
        at_most(MOST_TABLE_BYTES, path.stat().st_size, f"bytes in {path.name}")
        # Only the numbers matter, so a stray byte in another column does no harm.
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
            # A line of spaces becomes an empty row, so that `[""]` means a quoted empty cell.
            lines = map(methodcaller("lstrip", " "), file)
            yield csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except (OSError, ValueError, csv.Error) as error:
        raise DataError(f"{path.name} can't be read: {error}.", "Save it again as CSV.") from None


def _folded(header: str) -> str:
    return " ".join(header.replace("_", " ").casefold().split())


def _find_header(path: Path, header: str) -> _Header:
    """The widest of the first rows that holds the header, under any of the separators."""
    rows = []
    for separator in ";\t,":
        with _rows(path, separator) as reader:
            first = islice(reader, _FIRST_ROWS)
            rows += [_Header(separator, place, cells) for place, cells in enumerate(first)]
    holding = [row for row in rows if _folded(header) in map(_folded, row.cells)]
    widest = max(holding or rows, key=lambda row: sum(map(bool, row.cells)), default=None)
    if holding and widest:
        return widest
    if widest is None or any("\0" in cell for cell in widest.cells):
        raise DataError(f"{path.name} is empty, or is not UTF-8 text.", "Save it as CSV UTF-8.")
    listed = ", ".join(cell[:30] for cell in widest.cells[:12])
    raise DataError(
        f'{path.name} has no column "{header}".',
        suggestion(header, widest.cells) + f"Its columns are: {listed}.",
    )


def _place_of(header: str, found: _Header, path: Path) -> int:
    places = [k for k, cell in enumerate(found.cells) if cell.strip() == header]
    places = places or [k for k, cell in enumerate(found.cells) if _folded(cell) == _folded(header)]
    if len(places) > 1:
        raise AmbiguityError(f'{path.name} has two columns called "{header}".', "Rename one.")
    return places[0]


def _cells(path: Path, header: _Header, place: int) -> tuple[_Column, Marks, list[list[str]]]:
    """The column, the labels beside it that may mark a summary, and a short table's rows."""
    column = _Column(f'column "{header.cells[place].strip()}" of {path.name}', [], [])
    width, batch, marks = len(header.cells), list[list[str]](), Marks(list)
    with _rows(path, header.separator) as reader:
        for count, row in enumerate(islice(reader, header.row + 1, None), header.row + 2):
            cell = row[place].strip() if place < len(row) else ""
            if not cell and not "".join(row).strip():
                if row == [""] and width == 1:  # As pandas saves a missing value.
                    raise _maybe_missing(column, count)
                continue
            if len(row) > width and "".join(row[width:]).strip():
                raise AmbiguityError(
                    f"Row {count} of {path.name} has {len(row)} cells, but the header has {width}.",
                    "Put quotes around a cell that holds the separator, such as a decimal comma.",
                )
            column.cells.append(cell)
            column.rows.append(count)
            batch.append(row if len(row) == width else [*row, *[""] * width][:width])
            if len(batch) == _ROWS_AT_ONCE:
                note_marks(marks, batch, len(column.cells) - len(batch), place)
                batch.clear()
    note_marks(marks, batch, len(column.cells) - len(batch), place)
    if place == 0 and not any(header.cells[1:]):
        _check_no_gap(column, header.row + 1)
    return column, marks, batch if len(batch) == len(column.cells) else []


def _check_no_gap(column: _Column, header_row: int) -> None:
    """In a lone column an empty row may be a missing value, unless every other row is empty."""
    if not column.rows or column.rows[-1] - header_row == len(column.rows):
        return
    rows = [header_row, *column.rows]
    if all(after - before == 2 for before, after in pairwise(rows)):
        return
    raise _maybe_missing(column, next(a + 1 for a, b in pairwise(rows) if b - a > 1))


def _maybe_missing(column: _Column, row: int) -> AmbiguityError:
    return AmbiguityError(
        f"Row {row} of {column.where} is empty, and may be a missing value.",
        "Fill it in, or remove the row.",
    )


def _has_decimal_commas(path: Path, header: _Header) -> bool:
    """Whether any column starts with such numbers, so that `15.000` in another may be thousands."""
    with _rows(path, header.separator) as reader:
        cells = chain.from_iterable(islice(reader, header.row + 1, header.row + _FIRST_ROWS))
        with_commas = filter(_WITH_DECIMAL_COMMA.fullmatch, map(str.strip, cells))
        return not all(map(_grouped(",").fullmatch, with_commas))


def _with_decimal_points(column: _Column, has_semicolons: bool, commas_elsewhere: bool) -> _Column:
    """Drop the marks between thousands, and make a decimal comma a point."""
    cells, text = column.cells, "\n".join(column.cells)
    if "," not in text and not ("." in text and (has_semicolons or commas_elsewhere)):
        return column
    if "," in text and "." in text:
        is_continental = has_semicolons and not re.search(r",\d+\.", text)
        thousands = "." if is_continental or re.search(r"\.\d+,", text) else ","
    elif "," in text and has_semicolons:
        thousands = "."
    else:
        thousands = _thousands_mark(column, "," if "," in text else ".")
    grouped = _grouped(thousands, r"(?:[.,]\d*)?\s?%?")
    for place, cell in enumerate(cells):
        if thousands in cell and not grouped.fullmatch(cell) and _ENDS_A_NUMBER.search(cell):
            raise AmbiguityError(
                f"{column.at(place)} is {cell[:30]}, but other rows mark their decimals otherwise.",
                "Use one decimal mark throughout.",
            )
    return column._replace(cells=[cell.replace(thousands, "").replace(",", ".") for cell in cells])


def _grouped(mark: str, ending: str = "") -> re.Pattern[str]:
    return re.compile(rf"[+\-−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+{ending}")


def _thousands_mark(column: _Column, mark: str) -> str:
    """In a column with only one kind of mark, which kind would stand between thousands."""
    grouped = _grouped(mark)
    marked = [place for place, cell in enumerate(column.cells) if mark in cell]
    if not all(grouped.fullmatch(column.cells[place]) for place in marked):
        return "." if mark == "," else ","
    if any(column.cells[place].count(mark) > 1 for place in marked):
        return mark
    cell = column.cells[marked[0]]
    raise AmbiguityError(
        f"{column.at(marked[0])} is {cell}, where `{mark}` may mark decimals or thousands.",
        "Save the table with commas between cells, decimal points, and no marks between thousands.",
    )


def _numeral(column: _Column, place: int) -> str:
    cell = column.cells[place]
    text = re.sub(r"(?<=\d)\s(?=\d{3}(?!\d)|%)", "", cell.translate(LOOKALIKES))
    text = _TRUTHS.get(text.lower(), text)
    if _NUMBER.fullmatch(text):
        return text
    if text.lower() in _MISSING:
        raise DataError(
            f"{column.at(place)} has a missing value.", "Fill it in, or remove the row."
        )
    raise DataError(
        f'{column.at(place)} is "{cell[:30]}", which is no number.', "Correct that cell."
    )


def _doubles(column: _Column) -> Any:
    def double(place: int) -> float:
        numeral = _numeral(column, place)
        return float(numeral[:-1]) / 100 if numeral.endswith("%") else float(numeral)

    try:
        doubles = np.array(column.cells, dtype=float)
    except ValueError:
        doubles = np.array([*map(double, range(len(column.cells)))])
    for place in np.flatnonzero(~np.isfinite(doubles))[:1]:
        number(_numeral(column, place))
    return doubles
