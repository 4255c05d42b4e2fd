"""Read a database table or query through ADBC, a month at a time if it has `updated_at`."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

import polars as pl
import pyarrow as pa
from adbc_driver_manager.dbapi import Cursor

from fitpipe.core import secrets
from fitpipe.core.connections import cursor_on, driver_of, scrubbed
from fitpipe.core.database import literal
from fitpipe.core.errors import InputError
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.inputs import Unit
from fitpipe.core.settings import Settings, Source
from fitpipe.sources import lakes
from fitpipe.sources.database_dialects import DIALECTS, Dialect, is_dated
from fitpipe.sources.database_months import Months
from fitpipe.sources.mapping import Mapping
from fitpipe.sources.reading import BATCH_ROWS

_DATE_COLUMNS = ("ordered_at", "returned_at", "predicted_at", "answered_at")
_BYTES_PER_VALUE = 12


@dataclass(frozen=True)
class _Relation:
    """A source's table or query, on an open connection."""

    cursor: Cursor
    dialect: Dialect
    sql: str
    address: str  # without its password
    fields: pa.Schema

    def frames(self, select: str) -> Iterator[pl.DataFrame]:
        self.cursor.execute(select)
        held: list[pa.RecordBatch] = []
        rows = 0
        for batch in self.cursor.fetch_record_batch():
            if self.dialect.is_loose:
                batch.validate(full=True)
            held.append(batch)
            rows += batch.num_rows
            if rows >= BATCH_ROWS // 2:
                yield _frame(held)
                held, rows = [], 0
        if rows:
            yield _frame(held)

    def field(self, name: str) -> pa.Field:
        return self.fields.field(self.fields.names.index(name))

    def values(self, names: Sequence[str]) -> list[str]:
        return [self.dialect.value(self.field(name)) for name in names]


def _frame(batches: list[pa.RecordBatch]) -> pl.DataFrame:
    """Columns are numbered, since databases differ in how they name an expression."""
    table = pa.Table.from_batches(batches)
    return pl.DataFrame(table.rename_columns([str(n) for n in range(table.num_columns)]))


def _address(source: Source) -> tuple[str, str, dict[str, str]]:
    """How messages name the source, and its URI and options with their variables filled in."""
    where = f"[sources.{source.kind}]" + f" {source.name}" * (source.name != source.kind)
    options = {name: secrets.expand(value, where, name) for name, value in source.options.items()}
    return where, secrets.resolve(source.uri, source.connection, where), options


@contextmanager
def _opened(source: Source, settings: Settings) -> Iterator[_Relation]:
    where, uri, options = _address(source)
    dialect = DIALECTS.get(driver_of(uri, where), Dialect())
    if source.query is None:
        sql = ".".join(map(dialect.name, next(csv.reader([source.table or ""], delimiter="."))))
    else:
        sql = f"(\n{source.query.strip().rstrip(';')}\n) source_rows"
    with cursor_on(uri, where, settings.folder, options) as cursor:
        for statement in dialect.setup:
            cursor.execute(statement.format(zone=literal(source.timezone or settings.timezone)))
        cursor.execute(dialect.describe.format(rows=sql))
        fields = cursor.fetch_arrow_table().schema
        address = scrubbed(f"{uri} {options}", uri, options)
        yield _Relation(cursor, dialect, sql, address, fields)


def _label(source: Source) -> str:
    return source.table or f"query of {source.name}"


def _layout(
    source: Source, settings: Settings, relation: _Relation
) -> tuple[dict[str, str], Months | None]:
    """The header of each input column, and how the rows are split, if they can be."""
    headers, mapping = relation.fields.names, Mapping(source, settings)
    chosen = {name: headers[at] for name, at in mapping.choose(_label(source), headers).items()}
    dated = [relation.field(chosen[name]) for name in _DATE_COLUMNS if name in chosen]
    # A preset relates an order's rows to each other, so they must stay together.
    if not dated or mapping.exports:
        return chosen, None
    is_text = relation.dialect.is_loose or pa.types.is_string(dated[0].type)
    if not is_text and not is_dated(dated[0]):
        return chosen, None
    return chosen, Months(relation.dialect, dated[0].name, is_text)


@dataclass(frozen=True)
class _Stamper:
    """Stamps rows by their count and the sum of their marks, be they summarised or fetched."""

    relation: _Relation
    chosen: dict[str, str]

    @property
    def mark(self) -> str:
        return self.relation.dialect.mark.format(
            updated_at=self.relation.values([self.chosen["updated_at"]])[0],
            values=", ".join(self.relation.values(sorted(set(self.chosen.values())))),
        )

    def terms(self, marks: pl.DataFrame, rows: pl.Series | int = 1) -> pl.Series:
        """What each row of marks adds to the sum, if it stands for so many rows."""
        if self.relation.dialect.is_hashed:
            return marks.to_series().cast(pl.Int128)
        return pl.select(pl.lit(marks.hash_rows()).cast(pl.Int128) * rows).to_series()

    def stamp(self, rows: int, total: int) -> str:
        relation = self.relation
        return fingerprint(relation.address, self.chosen, str(relation.fields), rows, total)


def list_units(source: Source, settings: Settings) -> list[Unit]:
    """The source's months, stamped by the database. Without `updated_at`, one unit, always new."""
    where, uri, options = _address(source)
    if driver_of(uri, where) == "iceberg":
        if source.table is None:
            raise InputError(f"{where}: an Iceberg catalog runs no query. Give table instead.")
        return [*lakes.catalog_files(uri.partition("://")[2], source.table, options)]
    with _opened(source, settings) as relation:
        chosen, months = _layout(source, settings, relation)
        if "updated_at" not in chosen:
            return [Unit(_label(source), uuid4().hex, 0)]
        stamper, sums = _Stamper(relation, chosen), []
        summary = relation.dialect.summary.format(
            rows=relation.sql, month=months.month if months else "0 + 0", mark=stamper.mark
        )
        for frame in relation.frames(summary):
            counts = frame["1"].cast(pl.Int64)
            terms = stamper.terms(frame.drop("0", "1"), counts)
            sums.append(frame.select(month="0", rows=counts, total=terms).group_by("month").sum())
    units = [
        Unit(
            f"{_label(source)} {months.name(month)}" if months else _label(source),
            stamper.stamp(rows, total),
            rows * len(chosen) * _BYTES_PER_VALUE,
        )
        for month, rows, total in (pl.concat(sums).group_by("month").sum().rows() if sums else [])
    ]
    return sorted(units, key=lambda unit: unit.name) or [Unit(_label(source), uuid4().hex, 0)]


def raw_frames(
    source: Source, unit: Unit, choose: Callable[[Sequence[str]], list[str]], settings: Settings
) -> Iterator[pl.DataFrame]:
    """The chosen columns of a unit's rows, under the database's names and in its stored order.

    The unit gets the stamp of what was fetched. A table that is being reloaded goes back to its
    earlier stamp, under which the half that was fetched would stay for good.
    """
    with _opened(source, settings) as relation:
        names = choose(relation.fields.names)
        chosen, months = _layout(source, settings, relation)
        stamper = _Stamper(relation, chosen) if "updated_at" in chosen else None
        columns = [*relation.values(names), *([stamper.mark] if stamper else [])]
        select = f"select {', '.join(columns)} from {relation.sql}"
        if months and (month := unit.name.removeprefix(_label(source)).removeprefix(" ")):
            select += f" where {months.filter(month)}"
        for statement in relation.dialect.keep_order:
            relation.cursor.execute(statement)
        rows = total = 0
        for frame in relation.frames(select):
            rows += frame.height
            total += int(stamper.terms(frame[:, len(names) :]).sum()) if stamper else 0
            yield frame[:, : len(names)].rename(dict(zip(frame.columns, names, strict=False)))
        if stamper:
            unit.stamp = stamper.stamp(rows, total)
