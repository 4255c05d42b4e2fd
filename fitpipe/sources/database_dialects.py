"""The little SQL that differs between databases. An unknown one gets standard SQL."""

from dataclasses import dataclass

import pyarrow as pa

from fitpipe.core.database import literal

# Arrow types that are no plain values to polars, besides the extensions (NUMERIC, uuid, JSON).
_FETCHED_AS_TEXT = (pa.types.is_interval, pa.types.is_dictionary, pa.types.is_binary)


def is_dated(field: pa.Field) -> bool:
    return bool(pa.types.is_date(field.type) or pa.types.is_timestamp(field.type))


@dataclass(frozen=True)
class Dialect:
    """Each text is a template, filled with names that are quoted already."""

    quote: str = '"'
    # Whether a backslash is an escape in text.
    has_backslashes: bool = False
    # A query that gives the columns' names and types, and costs nothing.
    describe: str = "select * from {rows} where 1 = 0"
    # Statements that start a session, and those that make rows come in one order every time.
    setup: tuple[str, ...] = ()
    keep_order: tuple[str, ...] = ()
    as_text: str = "cast({} as varchar)"
    as_date: str = "{}"
    # A date or time whose month is the same, be it extracted or found by comparing.
    as_day: str = "{}"
    # Whether a column may hold values of any type, so that all are fetched as text.
    is_loose: bool = False
    # Columns that change when a row does: one integer if `is_hashed`, else any values.
    mark: str = "{updated_at}"
    # Rows of `month`, `row_count` and the mark that those rows share, or the sum of their hashes.
    summary: str = (
        "select {month} as month, count(*) as row_count, {mark} from {rows} group by 1, 3"
    )

    @property
    def is_hashed(self) -> bool:
        """Whether the database adds the marks up itself."""
        return self.summary == _SUMMED

    def name(self, identifier: str) -> str:
        return self.quote + identifier.replace(self.quote, self.quote * 2) + self.quote

    def literal(self, text: str) -> str:
        if self.has_backslashes:
            return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
        return literal(text)

    def value(self, field: pa.Field) -> str:
        """A column in a type that polars takes."""
        is_odd = isinstance(field.type, pa.BaseExtensionType) or any(
            is_type(field.type) for is_type in _FETCHED_AS_TEXT
        )
        if self.is_loose or is_odd:
            return self.as_text.format(self.name(field.name))
        return (self.as_date if is_dated(field) else "{}").format(self.name(field.name))


_FINITE = "case when isfinite({0}) then {0} end"
_SUMMED = (
    "select {month} as month, count(*) as row_count, cast(sum({mark}) as varchar) as digest "
    "from {rows} group by 1"
)

DIALECTS = {
    "postgresql": Dialect(
        setup=("set transaction read only",),
        keep_order=(
            "set local synchronize_seqscans = off",
            "set local max_parallel_workers_per_gather = 0",
        ),
        as_date=_FINITE,
        # A record's hash is a sum over its fields. Hashed again, it also shows a swap between rows.
        mark="hashint8extended(hash_record_extended(row({values}), 0), 0)",
        summary=_SUMMED,
    ),
    "duckdb": Dialect(
        setup=("set timezone = {zone}",),
        as_date=_FINITE,
        mark="hash(hash({values}))",
        summary=_SUMMED,
    ),
    # The driver takes a column's type from its first rows, and those may all be NULL.
    "sqlite": Dialect(
        as_text="coalesce(cast({} as text), '')",
        is_loose=True,
        mark="{values}",
        summary="select {month} as month, 1 as row_count, {mark} from {rows}",
    ),
    "snowflake": Dialect(
        has_backslashes=True,
        # Extracting uses a TIMESTAMP_TZ's own offset, and comparing uses the session's.
        as_day="cast({} as date)",
        mark="cast(hash({values}) % 1000000000000 as number(38, 0))",
        summary=_SUMMED,
    ),
    # It bills by the columns that a query reads, so a stamp reads only two.
    "bigquery": Dialect(
        quote="`",
        has_backslashes=True,
        # The driver gives a result without rows no columns either, so this has one row of nulls.
        describe="select described.* from (select 1 as one) one_row "
        "left join (select * from {rows} limit 0) described on true",
        as_text="cast({} as string)",
    ),
    "databricks": Dialect(quote="`", has_backslashes=True, as_text="cast({} as string)"),
    "mysql": Dialect(quote="`", has_backslashes=True, as_text="cast({} as char)"),
}
