"""Where a column stands in a table: its separator or sheet, its header, and any row names."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from symbayes.errors import AmbiguityError, DataError
from symbayes.model.spelling import suggestion
from symbayes.notation.assembly.table_files import Table

FIRST_ROWS = 100
"""How many rows are searched for the header, and below it for decimal commas."""
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", ".", "-", "?"})
_LIKE_A_NUMBER = re.compile(r"[+\-−]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?%?|true|false", re.IGNORECASE)
_STARTS_AS_A_NUMBER = re.compile(r"[<>≤≥~≈$€£(]?=? ?[+\-−]?\.?\d")
"""As `5 kg`, `<5` and `$5` do."""
_YEAR = re.compile(r"(?:19|20)\d\d")
_FAULT = re.compile(r"#\S+[!?]|[+-]?inf")
"""What a program writes for a number that it could not work out."""
_ONE_NUMBER = {
    ",": re.compile(r"[+-]?\d+(?:,\d+)?|[+-]?\d{1,3}(?:,\d{3})+(?:\.\d+)?"),
    " ": re.compile(r"[+-]?\d{1,3}(?: \d{3})*"),
}
"""Under these separators a row may be one number, with a decimal comma or its thousands apart."""


class Layout(NamedTuple):
    """The data start after `row`, counted from 0. `cells` has a heading, or "", for each column."""

    table: Table
    row: int
    cells: list[str]
    place: int = 0


def _first_rows(table: Table, after: int = -1, keeps_quotes: bool = False) -> list[list[str]]:
    with table.rows(keeps_quotes) as rows:
        return [*islice(rows, after + 1, after + 1 + FIRST_ROWS)]


def _filled(rows: Sequence[list[str]]) -> list[list[str]]:
    return [row for row in rows if "".join(row).strip()]


def _folded(header: str) -> str:
    return " ".join(header.replace("_", " ").casefold().split())


def by_header(tables: Sequence[Table], header: str, name: str) -> Layout:
    """The widest of the first rows that holds the header. Spaces part cells as a last resort."""
    rows = [Layout(t, place, cells) for t in tables for place, cells in enumerate(_first_rows(t))]
    holding = [row for row in rows if _folded(header) in map(_folded, row.cells)]
    if _is_a_value(header):
        holding = [row for row in holding if _may_head_with_numbers(row, rows)]
    if not holding:
        raise _no_such_column(tables, rows, header, name)
    _check_one_sheet([row.table for row in holding], f'"{header}"')
    best = max(holding, key=lambda row: (row.table.separator != " ", sum(map(bool, row.cells))))
    spaced = (
        _with_row_names(row)
        for row in holding
        if row.table.separator == " " and len(best.cells) == 1
    )
    found = next((row for row in spaced if len(row.cells) == 2), None) or _with_row_names(best)
    places = [k for k, cell in enumerate(found.cells) if cell.strip() == header]
    places = places or [k for k, cell in enumerate(found.cells) if _folded(cell) == _folded(header)]
    if len(places) > 1:
        raise AmbiguityError(f'{name} has two columns called "{header}".', "Rename one.")
    return found._replace(place=places[0])


def _may_head_with_numbers(row: Layout, rows: Sequence[Layout]) -> bool:
    """Below another row that is as wide it is data, unless it has years under a wider heading."""

    def width(cells: Sequence[str]) -> int:
        return max((k for k, cell in enumerate(cells, 1) if cell.strip()), default=0)

    above = [each.cells for each in rows if each.table == row.table and each.row < row.row]
    is_first = all(width(cells) < width(row.cells) for cells in above)
    years = sum(bool(_YEAR.fullmatch(cell.strip())) for cell in row.cells)
    return is_first or (years > 1 and _has_only_years(row.cells))


def _no_such_column(
    tables: Sequence[Table], rows: list[Layout], header: str, name: str
) -> DataError:
    table = max(tables, key=_likeliness, default=None)
    own = (row.cells for row in rows if row.table == table)
    widest = max(own, key=lambda cells: sum(not _is_a_value(cell) for cell in cells), default=[])
    if not widest or any("\0" in cell for cell in widest):
        return DataError(f"{name} is empty, or is not UTF-8 text.", "Save it as CSV UTF-8.")
    listed = ", ".join(cell[:30] for cell in widest[:12])
    remedy = suggestion(header, widest) + f"Its columns are: {listed}."
    if all(map(_is_a_value, widest)):
        remedy = f'It has no header, so give the place of the column: column("{name}", 1).'
    return DataError(f'{name} has no column "{header}".', remedy)


def _check_one_sheet(tables: Sequence[Table], column: str) -> None:
    if len(sheets := [*dict.fromkeys(table.sheet for table in tables)]) > 1:
        name = tables[0].path.name
        raise AmbiguityError(
            f'The sheets "{sheets[0]}" and "{sheets[1]}" of {name} both have a column {column}.',
            f'Name the sheet, as in column("{name}", {column}, "{sheets[0]}").',
        )


def _with_row_names(header: Layout) -> Layout:
    """R writes no heading above its row names, so each row has one cell more than the header."""
    table, rows = header.table, _filled(_first_rows(header.table, header.row))
    is_longer = all(len(row) == len(header.cells) + 1 for row in rows) and any(
        row[-1].strip() for row in rows
    )
    if table.sheet or not is_longer or len({row[0] for row in rows}) < len(rows):
        return header
    is_quoted = all(row[0][:1] == '"' for row in _filled(_first_rows(table, header.row, True)))
    numbers = [int(row[0]) for row in rows if row[0].isdecimal() and len(row[0]) < 10]
    is_counted = len(numbers) == len(rows) and all(a < b for a, b in pairwise(numbers))
    if table.separator == ",":
        # A decimal comma in each row would make them longer too.
        is_named = is_quoted and (
            is_counted or any("." in cell for row in rows for cell in row[1:])
        )
    else:
        # A name of two words at the end of each row would make them longer too.
        ends_in_words = not any(_is_a_value(cell) for row in rows for cell in row[-2:])
        if ends_in_words and table.separator == " ":
            is_counted &= numbers in ([*range(len(rows))], [*range(1, len(rows) + 1)])
        # A sign that stands apart, as in `< 5`, belongs to its number.
        are_names = all(re.search(r"\w", row[0]) and not _is_a_value(row[0]) for row in rows)
        is_named = is_quoted or is_counted or are_names
    if (
        is_named
        and not is_quoted
        and table.separator == " "
        and all(_ONE_NUMBER[" "].fullmatch(" ".join(row)) for row in rows)
    ):
        if numbers != [*range(1, max(len(rows), 3) + 1)]:
            return header
        raise _one_number_or_several(table, rows)
    return header._replace(cells=["", *header.cells]) if is_named else header


def _is_a_value(cell: str) -> bool:
    text = cell.strip().lower()
    return bool(_LIKE_A_NUMBER.fullmatch(text) or _FAULT.fullmatch(text)) or text in MISSING


def _likeliness(table: Table) -> tuple[bool, int, int]:
    """Whether a semicolon or a tab parts the rows, and how many cells are numbers or are not."""
    rows = _filled(_first_rows(table))
    kinds = [bool(_LIKE_A_NUMBER.fullmatch(cell.strip())) for row in rows for cell in row]
    is_parted = 2 * sum(len(row) > 1 for row in rows) > len(rows)
    numbers = sum(kinds) if is_parted or table.separator != " " else 0
    return is_parted and table.separator in (";", "\t"), numbers, sum(kinds) - len(kinds)


def by_place(tables: Sequence[Table], place: int, has_others: bool, name: str) -> Layout:
    """`place` counts from 0. `has_others` tells that the problem reads a later column too."""
    tables = [table for table in tables if not table.sheet or _likeliness(table)[1]] or tables[:1]
    _check_one_sheet(tables, str(place + 1))
    table = max(tables, key=_likeliness, default=None)
    first = _first_rows(table) if table else []
    if not (table and _filled(first)) or any("\0" in cell for row in first for cell in row):
        raise DataError(f"{name} is empty, or is not UTF-8 text.", "Save it as CSV UTF-8.")
    typical = _filled(first)[len(_filled(first)) // 2]
    start = next((k for k, row in enumerate(first) if _is_data(row, typical)), len(first))
    above = [row for row in _filled(first[:start]) if not row[0].startswith("# ") and row[0] != "#"]
    rows = _filled(first[start:])
    _check_where_data_start(first[:start], above, rows, name)
    width = max(map(len, rows)) if table.separator != " " else len(typical)
    header = Layout(table, start - 1, above[-1] if above else [])
    named = _with_row_names(header) if header.cells else header
    place += len(named.cells) - len(header.cells)
    if len(named.cells) != width:
        named = header._replace(cells=[""] * width)
        pattern = _ONE_NUMBER.get(table.separator)
        is_one = pattern and all(pattern.fullmatch(table.separator.join(row)) for row in rows)
        if is_one and width > 1 and not (place or has_others):
            raise _one_number_or_several(table, rows)
    if place >= width:
        columns = f"{width} column{'s' * (width != 1)}"
        raise DataError(f"{name} has {columns}, so none is in this place.", "Count them from 1.")
    if any(named.cells) and not named.cells[place].strip():
        raise _header_or_data(named.cells, name)
    return named._replace(place=place)


def _is_data(row: Sequence[str], typical: Sequence[str]) -> bool:
    """A header or a title has words where the rows below have numbers."""
    pairs = zip(row, typical, strict=False)
    words = (
        cell.strip()
        for cell, below in pairs
        if not _is_a_value(cell) and _LIKE_A_NUMBER.fullmatch(below.strip())
    )
    cells = filter(None, map(str.strip, row))
    has_value = any(_is_a_value(cell) or _STARTS_AS_A_NUMBER.match(cell) for cell in cells)
    return has_value and all(map(_STARTS_AS_A_NUMBER.match, words))


def _has_only_years(row: Sequence[str]) -> bool:
    """Whether all its numbers could be years, which head the columns of many tables."""
    numbers = [*filter(_LIKE_A_NUMBER.fullmatch, map(str.strip, row))]
    return len(row) > 1 and bool(numbers) and all(map(_YEAR.fullmatch, numbers))


def _one_number_or_several(table: Table, rows: Sequence[list[str]]) -> AmbiguityError:
    shown = max((table.separator.join(row) for row in rows), key=len)
    return AmbiguityError(
        f"In {table.path.name}, `{shown[:30]}` may be one number, or several cells.",
        "Add a header that names each column, or leave no mark but a decimal point in a number.",
    )


def _check_where_data_start(
    before: Sequence[list[str]], above: Sequence[list[str]], rows: Sequence[list[str]], name: str
) -> None:
    """A row of data with a word in it must not pass for the header, and so be left out."""
    if not rows:
        raise DataError(f"There are no values in {name}.", "Check the file.")
    is_unheaded = bool(above) and len(above[-1]) == len(rows[0]) and not above[-1][0].strip()
    if is_unheaded or not any(row[0].strip() for row in (*above[-1:], *rows)):
        lack = "has no heading" if is_unheaded else "is empty"
        raise AmbiguityError(
            f"The first column of {name} {lack}, so places could be counted in two ways.",
            "Give the column's header in quotes, or remove the first column.",
        )
    is_dated = _has_only_years(rows[0]) and rows[1:] and not _has_only_years(rows[1])
    width = len(rows[0])
    # pandas heads unnamed columns 0, 1, …, and writes a point in each of its floats.
    is_numbered = (
        rows[0] == [*map(str, range(width))]
        and rows[1:]
        and (all("." in cell for row in rows[1:] for cell in row))
    )
    last = above[-1] if above else rows[0] if is_dated or is_numbered else []
    has_number = len(last) == width and any(_LIKE_A_NUMBER.fullmatch(c.strip()) for c in last)
    is_second = [len(row) for row in before[-2:]] == [width] * 2 and before[-2:] == above[-2:]
    if has_number or (is_second and all(cell.strip() for cell in above[-2][1:])):
        raise _header_or_data(last, name)


def _header_or_data(row: Sequence[str], name: str) -> AmbiguityError:
    return AmbiguityError(
        f"In {name}, `{' '.join(row).strip()[:40]}` may be a header, or a row of data.",
        "If it is a header, give the column's own in quotes. If not, correct its cells.",
    )
