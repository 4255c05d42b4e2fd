"""Keep a PostgreSQL schema's tables, keys and comments in line with their definitions.

Nothing is dropped or renamed, so users' views and grants survive. Nothing is altered unless it
differs, so an ordinary day takes no lock that a reader could meet.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from adbc_driver_manager.dbapi import Cursor

from fitpipe.core.database import literal, quoted
from fitpipe.core.tables import Table

# The column that a table's files are split by, if it has several.
SPLIT_BY = "order_date"

_COMMENTS = """
select relname::text, attname::text,
    obj_description(c.oid, 'pg_class'), col_description(c.oid, attnum)
from pg_class c
join pg_namespace n on n.oid = relnamespace
join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
where nspname = {}
"""


def listed(names: Iterable[str], prefix: str = "") -> str:
    return ", ".join(prefix + quoted(name) for name in names)


def definitions(table: Table) -> str:
    return ", ".join(f"{quoted(column.name)} {column.type}" for column in table.columns)


@dataclass
class Schema:
    """One schema, as the transaction on `cursor` finds it."""

    cursor: Cursor
    name: str

    def __post_init__(self) -> None:
        # By table, the comment of each column, and the table's own under None.
        self.comments: dict[str, dict[str | None, str | None]] = {}
        for table, column, about, comment in self.rows(_COMMENTS.format(literal(self.name))):
            self.comments.setdefault(table, {None: about})[column] = comment

    def run(self, *statements: str) -> None:
        for statement in statements:
            self.cursor.execute(statement)

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        self.run(select)
        return self.cursor.fetchall()

    def path(self, table: str) -> str:
        return f"{quoted(self.name)}.{quoted(table)}"

    def has(self, table: str) -> bool:
        return table in self.comments

    def create(self, table: Table) -> None:
        """Without its key, which is quicker to add once the rows are in."""
        # "if not exists" would ask for the right to create a schema even where there is one.
        if not self.rows(f"select 1 from pg_namespace where nspname = {literal(self.name)}"):
            self.run(f"create schema {quoted(self.name)}")
        self.run(f"create table {self.path(table.name)} ({definitions(table)})")

    def index(self, table: Table) -> None:
        path = self.path(table.name)
        self.run(f"alter table {path} add primary key ({listed(table.key)})")
        if SPLIT_BY in table.schema and table.key[0] != SPLIT_BY:
            self.run(f"create index on {path} ({SPLIT_BY})")
        self.run(f"analyze {path}")

    def additions(self, table: Table) -> list[str]:
        """Statements that add the columns which an existing table lacks."""
        return [
            f"alter table {self.path(table.name)} add column {quoted(column.name)} {column.type}"
            for column in table.columns
            if self.has(table.name) and column.name not in self.comments[table.name]
        ]

    def outdated(self, views: Mapping[str, Table]) -> list[str]:
        """The views that an earlier version made, which lack only their last columns."""
        return [
            name
            for name, view in views.items()
            if self.comments.get(name, {}).get(None)
            and (held := len(self.comments[name]) - 1) < len(view.columns)
            and set(view.schema.names()[:held]) <= set(self.comments[name])
        ]

    def search_path(self) -> str:
        return f"set local search_path = {quoted(self.name)}"

    def comment(self, table: Table, kind: str = "table") -> None:
        held, path = self.comments.get(table.name, {}), self.path(table.name)
        if held.get(None) != table.doc:
            self.run(f"comment on {kind} {path} is {literal(table.doc)}")
        for column in table.columns:
            if held.get(column.name) != column.doc:
                self.run(f"comment on column {path}.{quoted(column.name)} is {literal(column.doc)}")
