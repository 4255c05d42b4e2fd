"""Mirror a release in a PostgreSQL schema: in one transaction, one publisher at a time."""

import json
import logging
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import date, datetime

from adbc_driver_manager import Error
from adbc_driver_manager.dbapi import Cursor

from fitpipe.core import secrets
from fitpipe.core.connections import cursor_on, driver_of
from fitpipe.core.database import literal
from fitpipe.core.errors import InputError, UnavailableError
from fitpipe.core.settings.publish import Postgres
from fitpipe.core.tables import Column, Table, tables
from fitpipe.core.views import create_view, views
from fitpipe.publish.postgres_rows import Part, Parts, load, update
from fitpipe.publish.postgres_schema import Schema, listed
from fitpipe.store.release import Release

log = logging.getLogger(__name__)

WHERE = "[publish.postgres]"
# How long a new column waits for readers' open transactions to end.
PATIENCE_SECONDS = 60.0

RELEASE = Table(
    "fitpipe_release",
    "One row: the run that this schema holds.",
    ("run_id",),
    (
        Column("run_id", "text", "The run's identifier, as in the runs table."),
        Column("as_of", "date", "The last date that the run saw."),
        Column("sequence", "bigint", "Rises with each release of the warehouse."),
        Column("published_at", "timestamptz", "When the warehouse published the release."),
        Column("parts", "text", "The files that were loaded, as JSON. For fitpipe's own use."),
    ),
)


@dataclass(frozen=True)
class _Held:
    run_id: str
    as_of: date
    sequence: int
    published_at: datetime
    parts: dict[str, Parts]


def _connected(target: Postgres) -> AbstractContextManager[Cursor]:
    uri = secrets.resolve(target.uri, target.connection, WHERE)
    if driver_of(uri, WHERE) != "postgresql":
        raise InputError(f"{WHERE}: uri is not PostgreSQL's. Write postgresql://user@host/name.")
    return cursor_on(uri, WHERE)


def require_usable(target: Postgres) -> None:
    """Refuse a wrong address or password. A server that is down may be back in time."""
    with suppress(UnavailableError), _connected(target):
        pass


def publish(release: Release, target: Postgres) -> None:
    """Make the schema hold this release, unless it holds a newer one."""
    with _connected(target) as cursor:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            schema = _begin(cursor, target.schema_name)
            held = _held(schema)
            if held and _is_newer(schema, held, release):
                log.warning("PostgreSQL holds a newer run, as of %s, and keeps it", held.as_of)
                return
            _refuse_strangers(schema, held)
            additions = [add for table in tables().values() for add in schema.additions(table)]
            if not additions:
                break
            _add_column(schema, deadline, additions[0])
        _write(schema, held.parts if held else {}, release)
        _add_views(schema)
        cursor.connection.commit()
        while outdated := (schema := _begin(cursor, target.schema_name)).outdated(views()):
            _add_column(schema, deadline, schema.search_path(), create_view(outdated[0]))


def _begin(cursor: Cursor, name: str) -> Schema:
    for statement in (
        # Each statement must see what the last holder of the lock committed.
        "set transaction isolation level read committed",
        "set local statement_timeout = 0",
        "set local lock_timeout = 0",
        "set local standard_conforming_strings = on",
        "set local work_mem = '128MB'",
        "set local jit = off",
        # A publisher that hangs must not keep the lock for ever.
        "set local idle_in_transaction_session_timeout = '10min'",
        f"select 1 from pg_advisory_xact_lock(hashtextextended({literal(f'fitpipe {name}')}, 0))",
    ):
        cursor.execute(statement)
    cursor.fetchall()
    return Schema(cursor, name)


def _held(schema: Schema) -> _Held | None:
    select = f"select {listed(RELEASE.schema)} from {schema.path(RELEASE.name)}"
    if not schema.has(RELEASE.name) or not (rows := schema.rows(select)):
        return None
    run_id, as_of, sequence, published_at, loaded = rows[0]
    parts = {
        table: {name: Part(*part) for name, part in files.items()}
        for table, files in json.loads(loaded).items()
    }
    return _Held(run_id, as_of, sequence, published_at, parts)


def _is_newer(schema: Schema, held: _Held, release: Release) -> bool:
    """The sequence orders one warehouse's releases, and starts again if it is rebuilt."""
    is_later = bool(held.sequence > release.manifest["sequence"])
    knows_run = f"select 1 from {schema.path('runs')} where run_id = {literal(release.run_id)}"
    if schema.has("runs") and schema.rows(knows_run):
        return is_later
    if held.as_of != release.as_of:
        return held.as_of > release.as_of
    published_at = datetime.fromisoformat(release.manifest["published_at"])
    return held.sequence >= release.manifest["sequence"] and held.published_at > published_at


def _refuse_strangers(schema: Schema, held: _Held | None) -> None:
    for name in tables():
        if schema.has(name) and not (held and name in held.parts):
            raise InputError(
                f"{WHERE}: {schema.name}.{name} exists, and fitpipe did not make it. "
                "Rename it, or set schema to one of fitpipe's own."
            )


def _add_column(schema: Schema, deadline: float, *statements: str) -> None:
    """This locks readers out, so it has a transaction of its own and never queues for long."""
    try:
        schema.run("set local lock_timeout = '100ms'", *statements)
        schema.cursor.connection.commit()
    except Error as error:
        if error.sqlstate != "55P03":
            raise
        schema.cursor.connection.rollback()
        if time.monotonic() > deadline:
            raise UnavailableError(
                f"{WHERE}: an open transaction is in the way of a new column "
                f"({statements[-1].splitlines()[0]}). "
                "End that transaction and run again."
            ) from None
        time.sleep(0.5)


def _write(schema: Schema, held: dict[str, Parts], release: Release) -> None:
    parts = dict(held)
    for name, table in tables().items():
        if schema.has(name):
            parts[name] = update(schema, table, release, held[name])
        else:
            parts[name] = load(schema, table, release)
        schema.comment(table)
    if not schema.has(RELEASE.name):
        schema.create(RELEASE)
        schema.index(RELEASE)
    schema.comment(RELEASE)
    manifest = release.manifest | {"parts": json.dumps(parts)}
    values = ", ".join(literal(str(manifest[name])) for name in RELEASE.schema)
    path = schema.path(RELEASE.name)
    schema.run(f"delete from {path}", f"insert into {path} values ({values})")


def _add_views(schema: Schema) -> None:
    """Replacing one would lock its readers out, so only a new column is worth that."""
    schema.run(schema.search_path())
    for name, view in views().items():
        if not schema.has(name):
            schema.run(create_view(name))
            schema.comment(view, "view")
