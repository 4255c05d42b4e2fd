"""Bring a PostgreSQL table's rows to those of a release, writing only the rows that differ."""

from typing import NamedTuple

import polars as pl

from fitpipe.core.database import literal, quoted
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.frames import stack
from fitpipe.core.tables import Table
from fitpipe.publish.long_keys import with_short_keys
from fitpipe.publish.postgres_schema import SPLIT_BY, Schema, definitions, listed
from fitpipe.store.files import read_parquet
from fitpipe.store.release import Release

_STAGE = "fitpipe_stage"


class Part(NamedTuple):
    """A file that was loaded, and the order dates of its rows. Without any, it spans them all."""

    version: str
    first: str = "0001-01-01"
    last: str = "9999-12-31"

    def overlaps(self, other: "Part") -> bool:
        return self.first <= other.last and other.first <= self.last


Parts = dict[str, Part]


def load(schema: Schema, table: Table, release: Release) -> Parts:
    """Create the table and fill it."""
    schema.create(table)
    parts = {name: _copy(schema, table, release, name) for name in release.parts(table.name)}
    schema.index(table)
    return parts


def update(schema: Schema, table: Table, release: Release, held: Parts) -> Parts:
    """Compare the files that changed with the rows of the dates that they cover."""
    path, names = schema.path(table.name), release.parts(table.name)
    if not schema.rows(f"select 1 from {path} limit 1"):
        held = {}
    kept = {
        name: part
        for name, part in held.items()
        if name in names and part.version == _version(table, release, name)
    }
    if len(kept) == len(held) == len(names):
        return held

    schema.run(f"create temporary table {_STAGE} ({definitions(table)})")
    fresh = {n: _copy(schema, table, release, n, _STAGE) for n in names if n not in kept}
    spans = [*fresh.values(), *(part for name, part in held.items() if name not in kept)]
    for name, part in kept.items():
        if any(part.overlaps(span) for span in spans):
            _copy(schema, table, release, name, _STAGE)

    dates = {f"{SPLIT_BY} between {literal(span.first)} and {literal(span.last)}" for span in spans}
    scope = " or ".join(sorted(dates)) if kept and SPLIT_BY in table.schema else "true"
    same_key = " and ".join(f"staged.{name} = held.{name}" for name in map(quoted, table.key))
    columns = table.schema.names()
    same_row = f"({listed(columns, 'staged.')}) is not distinct from ({listed(columns, 'held.')})"
    schema.run(
        f"analyze pg_temp.{_STAGE}",
        f"delete from {path} held where ({scope}) and not exists "
        f"(select from pg_temp.{_STAGE} staged where {same_key} and {same_row})",
        # With the dates on both sides, only their rows need be read.
        f"insert into {path} ({listed(columns)}) select * from pg_temp.{_STAGE} staged "
        f"where ({scope}) and not exists (select from {path} held where ({scope}) and {same_key})",
        f"drop table pg_temp.{_STAGE}",
    )
    return kept | fresh


def _version(table: Table, release: Release, name: str) -> str:
    return fingerprint(release.parts(table.name)[name], table.schema.names())


def _copy(
    schema: Schema, table: Table, release: Release, name: str, stage: str | None = None
) -> Part:
    """Append one file to the table, or to the temporary one."""
    # A file that an earlier version wrote may lack a column.
    stored = stack(
        [pl.DataFrame(schema=table.schema), read_parquet(release.part(table.name, name))]
    )
    # The driver sends values as they are, whatever the column's type. PostgreSQL's text has no NUL.
    rows = table.conform(stored).with_columns(
        pl.col(pl.String).str.replace_all("\0", "?", literal=True)
    )
    schema.cursor.adbc_ingest(
        stage or table.name,
        with_short_keys(table, rows).to_arrow(),
        mode="append",
        db_schema_name=None if stage else schema.name,
        temporary=stage is not None,
    )
    version = _version(table, release, name)
    if SPLIT_BY not in rows or rows.is_empty():
        return Part(version)
    return Part(version, str(rows[SPLIT_BY].min()), str(rows[SPLIT_BY].max()))
