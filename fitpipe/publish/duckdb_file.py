"""Build `fitpipe.duckdb` from a release."""

from collections.abc import Collection
from pathlib import Path

from fitpipe.core.database import connect, literal, quoted
from fitpipe.core.tables import Table, tables
from fitpipe.core.views import create_view, views
from fitpipe.store import Release

# Too large to copy every day, so it is a view over the release's own files.
VIEWED = "fit_labels"


def build_database(release: Release, file: Path, loaded: Collection[str] = ()) -> None:
    """Write a file that DuckDB 1.0 and later can open. It may have some tables `loaded` already."""
    with connect(str(file), storage_compatibility_version="v1.0.0") as database:
        if not isinstance(release.folder, Path):
            database.register_filesystem(release.folder.fs)
        # Keeping the order would load on one core. The text here is too repetitive to need FSST.
        database.execute("set preserve_insertion_order = false")
        database.execute("set disabled_compression_methods = 'fsst'")
        database.execute("begin")
        for table in tables().values():
            if table.name not in loaded:
                database.execute(_load(table, release))
        for view in views().values():
            database.execute(f"{create_view(view.name)};{_comments(view, 'view')}")
        database.execute("commit")
        # Closing would fold the log into the file too, but would keep a full disk to itself.
        database.execute("checkpoint")


def select_rows(table: Table, release: Release) -> str:
    """A query of the table's files."""
    files = ", ".join(literal(str(release.part(table.name, p))) for p in release.parts(table.name))
    # A release that an earlier version wrote may have other columns.
    blank = ", ".join(f"null::{column.type} as {quoted(column.name)}" for column in table.columns)
    stored = f"union all by name from read_parquet([{files}], hive_partitioning = false)"
    rows = f"(select {blank} where false) {stored if files else ''}"
    return f"select {', '.join(map(quoted, table.schema))} from ({rows})"


def _load(table: Table, release: Release) -> str:
    """Statements that make the table."""
    name, rows = quoted(table.name), select_rows(table, release)
    has_files = bool(release.parts(table.name))
    columns = ", ".join(f"{quoted(column.name)} {column.type}" for column in table.columns)
    if table.name == VIEWED and has_files:
        return f"create or replace view {name} as {rows};{_comments(table, 'view')}"
    start = f"create or replace table {name} ({columns});{_comments(table, 'table')}"
    return f"{start};insert into {name} by name {rows}" if has_files else start


def _comments(table: Table, kind: str) -> str:
    name = quoted(table.name)
    columns = (
        f"comment on column {name}.{quoted(c.name)} is {literal(c.doc)}" for c in table.columns
    )
    return ";".join([f"comment on {kind} {name} is {literal(table.doc)}", *columns])
