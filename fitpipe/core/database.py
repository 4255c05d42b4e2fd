"""Run the queries under `sql/` on DuckDB."""

from functools import cache
from typing import Any

import duckdb
import polars as pl

from fitpipe.core.resources import bundled


def connect(path: str = ":memory:", **options: str) -> duckdb.DuckDBPyConnection:
    """A connection that downloads nothing and prints nothing."""
    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    connection = duckdb.connect(path, config={**offline, **options})
    connection.execute("set enable_progress_bar = false")
    return connection


@cache
def sql(name: str) -> str:
    """The text of `sql/<name>.sql`."""
    return (bundled("sql") / f"{name}.sql").read_text(encoding="utf-8")


@cache
def _shared() -> duckdb.DuckDBPyConnection:
    # One thread adds floats in one order, so equal input gives equal bits.
    # Callers run side by side.
    connection = connect(threads="1")
    connection.execute(sql("macros"))
    return connection


def query(
    name: str, parameters: dict[str, Any] | None = None, **frames: pl.DataFrame
) -> pl.DataFrame:
    """The result of `sql/<name>.sql`, with each frame visible as a table of its keyword's name."""
    with _shared().cursor() as cursor:
        return select(cursor, sql(name), parameters, frames)


def select(
    cursor: duckdb.DuckDBPyConnection,
    statement: str,
    parameters: dict[str, Any] | None,
    frames: dict[str, pl.DataFrame],
) -> pl.DataFrame:
    for table, frame in frames.items():
        cursor.register(table, _Stream(frame))
    return pl.DataFrame(cursor.sql(statement, params=parameters))


def load_table(database: duckdb.DuckDBPyConnection, name: str, rows: pl.DataFrame) -> None:
    """Copy the rows into a new table, in which each of their enums is one of DuckDB's."""
    columns, enums = [], {}
    for column, dtype in rows.schema.items():
        if isinstance(dtype, pl.Enum) and len(dtype.categories):
            enums[column] = kind = quoted(f"{name} {column}")
            database.register("members", _Stream(dtype.categories.to_frame()))
            database.execute(f"create type {kind} as enum (from members)")
            # Looking a number up is twice as fast as casting its text.
            members = f"enum_range(null::{kind})::{kind}[]"
            columns.append(f"({members})[{quoted(column)}::bigint + 1] as {quoted(column)}")
        else:
            columns.append(quoted(column))
    database.register("given", _Stream(rows.with_columns(rows[c].to_physical() for c in enums)))
    database.execute(f"create table {quoted(name)} as select {', '.join(columns)} from given")
    database.unregister("given")


class _Stream:
    """A frame as a bare Arrow stream. Given the frame itself, DuckDB reads it through pyarrow's
    datasets, and importing those and pandas takes a second."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__
        self.__arrow_c_schema__ = frame.schema.__arrow_c_schema__


def quoted(identifier: str) -> str:
    """A name as SQL, whatever characters it holds."""
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Text as SQL, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"
