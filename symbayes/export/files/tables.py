"""How a query names the user's table and its columns, whose case an engine may fold."""

import re
from collections.abc import Sequence

from symbayes.errors import ModelError, UnsupportedError
from symbayes.export.languages.sql import literal, quoted

_PART = r'"((?:[^"]|"")+)"|([^".][^.]*)'
_PLAIN = r"[^\W\d][\w$]*"
"""A name that needs no quotes, and so may have been folded to lower case."""


def table_path(table: str, groups: Sequence[str], dialect: str) -> list[str]:
    """`table` may have dots, as in schema.table, and double quotes around any part."""
    whole = re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", table)
    if not (whole and all(groups) and all(name.isprintable() for name in (table, *groups))):
        raise ModelError("A table's or column's name is empty, or has a control character.")
    return [
        exact.replace('""', '"') or (_folded(bare) if dialect == "postgres" else bare)
        for exact, bare in re.findall(_PART, table)
    ]


def source(path: Sequence[str], columns: Sequence[str], dialect: str) -> str:
    """What follows FROM. It has the columns under the name `t`."""
    table, columns = ".".join(map(quoted, path)), list(dict.fromkeys(columns))
    folded = [*map(_folded, columns)]
    twins = [name for name, key in zip(columns, folded, strict=True) if folded.count(key) > 1]
    if twins and dialect != "postgres":
        raise UnsupportedError(
            f"The columns {' and '.join(twins)} differ only in case, which {dialect} ignores.",
            "Rename one of them.",
        )
    either = {c: key for c, key in zip(columns, folded, strict=True) if c != key and c not in twins}
    if dialect != "postgres" or not either:
        return f"{table} AS t"
    # A name means its innermost column: the table's own if it has one, or else the one before.
    absent = (
        f"CAST(CONCAT({literal('the table has no column ' + name)}) AS INTEGER) AS {quoted(key)}"
        for name, key in either.items()
    )
    lower = (f"{quoted(key)} AS {quoted(name)}" for name, key in either.items())
    own = "FROM (SELECT source.*) AS own"
    return (
        f"{table} AS source, (SELECT {', '.join(absent)}) AS absent,"
        f" LATERAL (SELECT {', '.join(lower)} {own}) AS lower_case,"
        f" LATERAL (SELECT {', '.join(map(quoted, columns))} {own}) AS t"
    )


def _folded(name: str) -> str:
    """Engines fold ASCII letters only."""
    return name.encode().lower().decode() if re.fullmatch(_PLAIN, name) else name
