"""Running a query on a table of a few rows, in a real engine.

PostgreSQL needs a server, which `SYMBAYES_TEST_POSTGRES` names as a connection string. On Debian:

    SYMBAYES_TEST_POSTGRES=host=localhost pg_virtualenv -t pytest tests/export
"""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

import duckdb
from programs import missing, require

DIALECTS = ("duckdb", "sqlite", "postgres")


class QueryError(Exception):
    """The engine refused a statement, or gave up on it."""


def rows_of(query, dialect, columns, rows, table="observations"):
    """The query's rows as dicts. `columns` are as in CREATE TABLE: `x DOUBLE, n INTEGER`."""
    name = '"' + table.replace('"', '""') + '"'
    if dialect == "postgres":
        columns = columns.replace("DOUBLE", "DOUBLE PRECISION")
    setup = [f"CREATE TEMPORARY TABLE {name} ({columns})"]
    if rows:
        listed = (", ".join(_literal(cell, dialect) for cell in row) for row in rows)
        setup.append(f"INSERT INTO {name} VALUES ({'), ('.join(listed)})")
    if dialect == "postgres":
        return _in_postgres(setup, query)
    with closing((duckdb if dialect == "duckdb" else sqlite3).connect(":memory:")) as database:
        try:
            for statement in (*setup, query):
                cursor = database.execute(statement)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        except (duckdb.Error, sqlite3.Error) as error:
            raise QueryError(error) from None


def _literal(cell, dialect):
    """A number goes as text, which each engine reads as its column's type."""
    if cell is None or isinstance(cell, bool):
        return str(cell).upper().replace("NONE", "NULL")
    if dialect == "sqlite" and isinstance(cell, float):
        return repr(float(cell)).replace("inf", "9e999").replace("nan", "NULL")
    return "'" + str(cell).replace("'", "''") + "'"


def _in_postgres(setup, query):
    server = os.environ.get("SYMBAYES_TEST_POSTGRES") or missing("no PostgreSQL server is named")
    as_json = f"SELECT row_to_json(found) FROM (\n{query.rstrip().removesuffix(';')}\n) AS found;"
    command = [require("psql"), "-XAqt", "--set=ON_ERROR_STOP=1", "--no-password", server]
    script = ";\n".join([*setup, as_json])
    done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=120)
    if done.returncode:
        raise QueryError(done.stderr)
    return [*map(json.loads, done.stdout.splitlines())]
