"""Query a release's Parquet files by the names of the published tables and views.

Each query has a database of its own, in memory. Opening `fitpipe.duckdb` instead would lock it, and
a process that holds it open goes on seeing it after a run has replaced it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
import polars as pl

from fitpipe.core.database import connect, quoted, sql
from fitpipe.core.errors import InputError, storage_faults
from fitpipe.core.tables import tables
from fitpipe.core.views import create_view, views
from fitpipe.publish.duckdb_file import select_rows
from fitpipe.store import Release

Parameters = Sequence[object] | Mapping[str, object] | None


def known_names() -> str:
    return f"Views: {', '.join(sorted(views()))}.\nTables: {', '.join(tables())}."


@storage_faults()
def read_table(release: Release, name: str) -> pl.DataFrame:
    """A table, or a view in the order of its key."""
    if name in tables():
        return release.scan(name).collect()
    if name not in views():
        raise InputError(f'No table or view is named "{name}".\n{known_names()}')
    return read_query(release, f"from {name}").sort(views()[name].key)


@storage_faults()
def read_query(release: Release, statement: str, parameters: Parameters = None) -> pl.DataFrame:
    """The rows of one select. Any other statement is refused."""
    with connect() as database:
        try:
            kinds = [each.type for each in database.extract_statements(statement)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise InputError(
                    "sql is read-only, and takes one select. To keep its rows, write the frame "
                    "that it returns."
                )
            _create_views(database, release, statement)
            # The outer select renames columns that share a name, which a frame cannot hold.
            rows = pl.DataFrame(database.sql(statement, params=parameters).select("*"))
        except duckdb.CatalogException as error:
            raise InputError(f"{error}\n{known_names()}") from None
        except (duckdb.ProgrammingError, duckdb.DataError, pl.exceptions.ComputeError) as error:
            raise InputError(str(error)) from None
    # That is how DuckDB hands over a sum of integers.
    return rows.cast({pl.Decimal(38, 0): pl.Int64})


def _create_views(database: duckdb.DuckDBPyConnection, release: Release, statement: str) -> None:
    """Only those that the statement may name, since each opens its files. One that names none,
    such as `show tables`, gets them all."""
    database.execute("set python_enable_replacements = false; set TimeZone = 'UTC'")
    if not isinstance(release.folder, Path):
        database.register_filesystem(release.folder.fs)
    every = {*tables(), *views()}
    named = _words(statement) & every or every
    wanted = named & views().keys()
    named = named.union(*(_words(sql(f"views/{view}")) for view in wanted))
    for name in named & tables().keys():
        database.execute(f"create view {quoted(name)} as {select_rows(tables()[name], release)}")
    for name in wanted:
        database.execute(create_view(name))


def _words(statement: str) -> set[str]:
    return set(re.findall(r"\w+", statement.lower()))
