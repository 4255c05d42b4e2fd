"""Run the queries under `sql/` on DuckDB."""

from functools import cache
from typing import Any

import duckdb
import polars as pl

from fitpipe.core.fingerprint import fingerprint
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
    """Copy the rows into DuckDB, with each of their enums as one of DuckDB's.

    A column with one value becomes a constant in a view, so that a query neither copies nor tests
    it row by row. Most optional columns have only NULL.
    """
    columns = {column: _typed(database, rows[column]) for column in rows.columns}
    rows = rows.with_columns(pl.col(pl.Enum).to_physical())
    constant = [column.name for column in rows[:, 1:] if _has_one_value(column)]
    database.register("given", _Stream(rows.drop(constant)))
    database.register("first_row", _Stream(rows.head(1)))
    stored, variable = quoted(f"{name} rows"), literal(f"{name} constants")
    varying = (f"{text} as {quoted(c)}" for c, text in columns.items() if c not in constant)
    first = (f"{quoted(column)} := {text}" for column, text in columns.items())
    constants = "".join(f", getvariable({variable}).{quoted(c)} as {quoted(c)}" for c in constant)
    first_row = f"(select struct_pack({', '.join(first)}) from first_row)"
    database.execute(
        f"create table {stored} as select {', '.join(varying)} from given;"
        f"set variable {quoted(f'{name} constants')} = {first_row};"
        f"create view {quoted(name)} as select *{constants} from {stored}"
    )
    database.unregister("given")


def _has_one_value(column: pl.Series) -> bool:
    if column.has_nulls():
        return column.null_count() == column.len()
    return column.len() > 0 and not column.dtype.is_nested() and bool((column == column[0]).all())


def _typed(database: duckdb.DuckDBPyConnection, column: pl.Series) -> str:
    """The SQL that gives a column's values from its physical ones."""
    if not isinstance(column.dtype, pl.Enum):
        return quoted(column.name)
    members = column.dtype.categories if len(column.dtype.categories) else pl.Series([""])
    kind = quoted(fingerprint(members.to_list()))
    database.register("members", _Stream(members.to_frame()))
    database.execute(f"create type if not exists {kind} as enum (from members)")
    # Looking a number up is twice as fast as casting its text.
    return f"(enum_range(null::{kind})::{kind}[])[{quoted(column.name)}::bigint + 1]"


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
