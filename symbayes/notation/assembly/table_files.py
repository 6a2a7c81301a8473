"""The rows of a text file or of a workbook's sheets, as lists of cells."""

import csv
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any, Literal, NamedTuple

from symbayes.errors import DataError
from symbayes.model.spelling import suggestion
from symbayes.notation.limits import MOST_TABLE_BYTES, at_most

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")


class Table(NamedTuple):
    """A text file under one separator, or one sheet with its rows."""

    path: Path
    separator: str = ""
    sheet: str = ""
    stored: tuple[list[str], ...] = ()

    @contextmanager
    def rows(self, keeps_quotes: bool = False) -> Iterator[Iterator[list[str]]]:
        if self.sheet:
            yield iter(self.stored)
            return
        try:
            # Only the numbers matter, so a stray byte in another column does no harm.
            with open(self.path, encoding="utf-8-sig", errors="replace", newline="") as file:
                # A line of spaces becomes an empty row, so that `[""]` means a quoted empty cell.
                lines = map(_spaced if self.separator == " " else methodcaller("lstrip", " "), file)
                quoting: Literal[0, 3] = csv.QUOTE_NONE if keeps_quotes else csv.QUOTE_MINIMAL
                yield csv.reader(
                    lines, delimiter=self.separator, skipinitialspace=True, quoting=quoting
                )
        except (OSError, ValueError, csv.Error) as error:
            raise DataError(
                f"{self.path.name} can't be read: {error}.", "Save it again as CSV."
            ) from None


def _spaced(line: str) -> str:
    return " ".join(line.split())


def tables_in(path: Path, sheet: str | None) -> list[Table]:
    """Each way to read the file: under each separator, or each sheet that isn't empty."""
    try:
        size = path.stat().st_size if path.is_file() else None
    except (OSError, ValueError) as error:
        raise DataError(f"{path.name} can't be read: {error}.", "Check its path.") from None
    if size is None:
        raise DataError(
            f'There is no file {path.name} in the folder "{path.parent.resolve()}".',
            "A table's path is taken from the folder of the file that names it.",
        )
    at_most(MOST_TABLE_BYTES, size, f"bytes in {path.name}")
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise DataError(f"{path.suffix} files can't be read.", "Save it as .xlsx or as CSV.")
    if path.suffix.lower() not in _WORKBOOKS:
        if sheet is not None:
            raise DataError(f"{path.name} has no sheets.", "Remove the name of the sheet.")
        return [Table(path, separator) for separator in ";\t, "]
    sheets = _sheets(path)
    titles = [table.sheet for table in sheets]
    if sheet is not None and sheet not in titles:
        raise DataError(
            f'{path.name} has no sheet "{sheet}" with anything in it.',
            suggestion(sheet, titles) + f"Its sheets are: {', '.join(titles[:12])}.",
        )
    return [table for table in sheets if sheet in (None, table.sheet)]


def _sheets(path: Path) -> list[Table]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        at_most(MOST_TABLE_BYTES, size, f"bytes in {path.name}, once it is unpacked")
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles, which don't matter here.
            tables = []
            load = partial(openpyxl.load_workbook, file, read_only=True)
            for typed, stored in zip(load(), load(data_only=True), strict=True):
                rows = tuple(map(_cells, _values(typed, stored)))
                tables += [Table(path, "", typed.title, rows)] * any(rows)
            return tables
    except (OSError, ValueError, KeyError, TypeError, SyntaxError, zipfile.BadZipFile) as error:
        raise DataError(
            f"{path.name} can't be read: {error}.", "Save it again as .xlsx or as CSV."
        ) from None


def _values(typed: Any, stored: Any) -> list[list[object]]:
    """A formula that no program has worked out stays as it was typed, and so is no empty cell."""
    for sheet in (typed, stored):
        sheet.reset_dimensions()  # Some programs record them wrongly.
    rows = [*typed.iter_rows()]
    has_formulas = any(cell.data_type == "f" for row in rows for cell in row)
    return [
        [
            (own if cell.value is None and cell.data_type == "n" else cell).value
            for own, cell in zip(*pair, strict=True)
        ]
        for pair in zip(rows, stored.iter_rows() if has_formulas else rows, strict=True)
    ]


def _cells(row: list[object]) -> list[str]:
    """A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3 there."""
    cells = ["" if v is None else f"{v:.15g}" if isinstance(v, float) else str(v) for v in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
