"""One column of a text file or a workbook, as numbers."""

import re
from contextlib import suppress
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symbayes.errors import AmbiguityError, DataError, SymbayesError
from symbayes.model.values import MOST_EXACT_NUMBERS
from symbayes.notation.assembly.summary_rows import Marks, note_marks, summary_row
from symbayes.notation.assembly.table_files import tables_in
from symbayes.notation.assembly.table_layouts import (
    FIRST_ROWS,
    MISSING,
    Layout,
    by_header,
    by_place,
)
from symbayes.notation.text.numerals import number
from symbayes.notation.text.tokens import LOOKALIKES, NUMBER

_WITH_DECIMAL_COMMA = re.compile(r"[+\-−]?[\d.]+,\d+")
_NUMBER = re.compile(rf"[+-]?{NUMBER}%?")
_ENDS_A_NUMBER = re.compile(r"\d[.,]?\s?%?$")
_TRUTHS = {"true": "1", "false": "0"}
_ROWS_AT_ONCE = 500
"""Rows are searched for labels in batches. A table that fits in one is kept whole."""


class _Column(NamedTuple):
    """The cells under a header, each with its row in the file."""

    where: str
    cells: list[str]
    rows: list[int]

    def at(self, place: int) -> str:
        return f"Row {self.rows[place]} of {self.where}"


def read_column(
    path: Path, header: str | int, sheet: str | None = None, has_others: bool = False
) -> Any:
    """Exact numbers in a list or, for a long column, doubles in an array.

    A whole number is the column's place, from 1. `has_others` tells that a later one is read too.
    """
    tables = tables_in(path, sheet)
    if isinstance(header, str):
        found = by_header(tables, header, path.name)
    else:
        found = by_place(tables, header - 1, has_others, path.name)
    column, marks, short_table = _cells(path, found)
    if not column.cells:
        raise DataError(f"There are no values in {column.where}.", "Check the file.")
    commas = found.table.separator == ";" and len(found.cells) > 1, _has_decimal_commas(found)
    column = _with_decimal_points(column, *commas)
    numeric = [_doubles(column)]
    for cells in zip(*short_table, strict=False):
        with suppress(SymbayesError):
            other = column._replace(cells=[cell.strip() for cell in cells])
            numeric.append(_doubles(_with_decimal_points(other, *commas)))
    _check_one_scale(column, numeric[0])
    with np.errstate(all="ignore"):
        if (place := summary_row(marks, numeric)) is not None:
            raise AmbiguityError(
                f"{column.at(place)} looks like a total or another summary of other rows.",
                "Remove that row. If it is an observation, relabel or move it.",
            )
    if len(column.cells) <= MOST_EXACT_NUMBERS:
        return [number(_numeral(column, place)) for place in range(len(column.cells))]
    return numeric[0]


def _check_one_scale(column: _Column, doubles: Any) -> None:
    """Beside `50%`, a bare `20` may lack only its sign."""
    if "%" in "".join(column.cells):
        large = np.flatnonzero(doubles > 1).tolist()
        for place in (k for k in large if "%" not in column.cells[k]):
            raise AmbiguityError(
                f"{column.at(place)} is {column.cells[place][:30]}, among percentages.",
                "Write `%` on every row, or on none.",
            )


def _cells(path: Path, header: Layout) -> tuple[_Column, Marks, list[list[str]]]:
    """The column, the labels beside it that may mark a summary, and a short table's rows."""
    place, is_spaced = header.place, header.table.separator == " "
    called = f'"{header.cells[place].strip()}"' if header.cells[place].strip() else place + 1
    column = _Column(f"column {called} of {path.name}", [], [])
    width, batch, marks = len(header.cells), list[list[str]](), Marks(list)
    hashed = list[int]()
    with header.table.rows() as reader:
        for count, row in enumerate(islice(reader, header.row + 1, None), header.row + 2):
            cell = row[place].strip() if place < len(row) else ""
            if not cell and not "".join(row).strip():
                if row == [""] and width == 1:  # As pandas saves a missing value.
                    raise _maybe_missing(column, count)
                continue
            if is_spaced and len(row) != width:
                raise AmbiguityError(
                    f"Row {count} of {path.name} has {len(row)} cells between spaces, "
                    f"but the table has {width} columns.",
                    "Put quotes around any cell that holds a space, and fill in any empty one.",
                )
            if len(row) > width and "".join(row[width:]).strip():
                raise AmbiguityError(
                    f"Row {count} of {path.name} has {len(row)} cells, but the header has {width}.",
                    "Put quotes around a cell that holds the separator, such as a decimal comma.",
                )
            if place and row[0][:1] == "#" and row[0].lower() not in MISSING:
                hashed.append(count)
            column.cells.append(cell)
            column.rows.append(count)
            batch.append(row if len(row) == width else [*row, *[""] * width][:width])
            if len(batch) == _ROWS_AT_ONCE:
                note_marks(marks, batch, len(column.cells) - len(batch), place)
                batch.clear()
    note_marks(marks, batch, len(column.cells) - len(batch), place)
    if 0 < len(hashed) < len(column.cells) and not header.table.sheet:
        raise AmbiguityError(
            f"Row {hashed[0]} of {path.name} starts with `#`, and so may be commented out.",
            "Remove that row, or its `#`.",
        )
    if place == 0 and not any(header.cells[1:]) and (header.cells[0] or width == 1):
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


def _has_decimal_commas(header: Layout) -> bool:
    """Whether any column starts with such numbers, so that `15.000` in another may be thousands."""
    if header.table.sheet:
        return False
    with header.table.rows() as reader:
        cells = chain.from_iterable(islice(reader, header.row + 1, header.row + FIRST_ROWS))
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
    if text.lower() in MISSING:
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
