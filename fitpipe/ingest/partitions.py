"""Write a batch of source rows to the cache, a file for each month and model."""

from datetime import UTC, date, datetime, timedelta
from typing import Any, cast
from uuid import uuid4

import numpy as np
import polars as pl
from polars import col

from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL
from fitpipe.core.frames import optional, present
from fitpipe.core.inputs import PROBABILITIES, Batch
from fitpipe.core.rows import complete
from fitpipe.core.settings import Source
from fitpipe.ingest.catalog import BROWSING, DATED_BY, Checksum, Partition
from fitpipe.store import Warehouse
from fitpipe.store.files import write_rows

_BY_MODEL = ("predictions", BROWSING)
_LINE_IDS = ("order_id", "line_id", "sku")
_VISIT = ("customer_id", "session_id", "product_id", "size")


def grouped(batch: Batch, source: Source, timezone: str) -> list[tuple[str, pl.DataFrame]]:
    """The batch's rows by group, as the cache holds them."""
    rows = batch.rows
    if source.kind == "returns":
        given = (part for part in (rows, rejected_returns(batch)) if "unit" in part)
        return [("returns", p.with_columns(optional(p, "order_id", pl.String))) for p in given]
    if rows.is_empty():
        return []
    if source.kind == "predictions":
        rows = _with_likeliest(complete(rows, "predictions"))
        has_line = col("order_id").is_not_null() & pl.coalesce("line_id", "sku").is_not_null()
        return [
            ("predictions", rows.drop(_VISIT).filter(has_line)),
            (BROWSING, rows.filter(~has_line).drop(_LINE_IDS)),
        ]
    if source.kind == "orders":
        channel = optional(rows, "channel", pl.Categorical).cast(pl.Categorical)
        rows = rows.with_columns(channel.fill_null(source.name))
    elif source.kind != "feedback" and "updated_at" in rows:
        local = col("updated_at").dt.replace_time_zone("UTC").dt.convert_time_zone(timezone)
        # A bare date is stored as its midnight in UTC, whatever the shop's zone.
        is_bare = col("updated_at") == col("updated_at").dt.truncate("1d")
        day = pl.when(is_bare).then(col("updated_at").dt.date()).otherwise(local.dt.date())
        rows = rows.with_columns(updated_on=day)
    return [(source.kind, rows)]


def rejected_returns(batch: Batch) -> pl.DataFrame:
    """What could be read of them. A rejected return still shows that something came back."""
    return batch.rejected.drop("row", "cause", strict=False).with_columns(is_rejected=True)


def _with_likeliest(rows: pl.DataFrame) -> pl.DataFrame:
    """Probabilities give the most likely class; a tie goes to fit, then to too_small."""
    small, fit, large = (col(name) for name in PROBABILITIES)
    if any(rows[name].null_count() == rows.height for name in PROBABILITIES):
        return rows.drop(PROBABILITIES)
    likeliest = (
        pl.when((fit >= small) & (fit >= large))
        .then(pl.lit(FIT, pl.UInt8))
        .when((small >= large) & fit.is_not_null())
        .then(pl.lit(TOO_SMALL, pl.UInt8))
        .when((small < large) & fit.is_not_null())
        .then(pl.lit(TOO_LARGE, pl.UInt8))
    )
    return rows.with_columns(
        col(PROBABILITIES).cast(pl.Float32), col("predicted").fill_null(likeliest)
    )


def latest_days(rows: pl.DataFrame, kind: str) -> dict[int, date]:
    """The latest date on each unit's rows."""
    if (dated_by := DATED_BY.get(kind, "")) not in rows:
        return {}
    # A date in the future is a typing error, and says nothing of when a file was exported.
    past = rows.lazy().filter(col(dated_by) <= datetime.now(UTC).date() + timedelta(1))
    return dict(past.group_by("unit").agg(pl.max(dated_by)).collect().rows())


def month_of(day: pl.Expr) -> pl.Expr:
    """The month number of a date."""
    return (day.dt.year() * 12 + day.dt.month() - 1).cast(pl.Int32).alias("month")


def save(warehouse: Warehouse, rows: pl.DataFrame) -> str:
    """Write a new cache file, and give its name."""
    name = f"{uuid4().hex}.parquet"
    write_rows(warehouse.rows / name, rows)
    return name


def write_partitions(
    warehouse: Warehouse, rows: pl.DataFrame, months: pl.Series, group: str, batch: int
) -> list[Partition]:
    """Write the rows, in their order, to the partitions of their months and models."""
    found = []
    for month, own in _split(rows, months):
        by_model = _split(own, own["model"]) if group in _BY_MODEL else [(None, own)]
        found += [_write(warehouse, part, group, month, batch) for _, part in by_model]
    return found


def _split(rows: pl.DataFrame, keys: pl.Series) -> list[tuple[Any, pl.DataFrame]]:
    """The rows by key. Exports mostly come in order, and then no row needs copying."""
    runs = keys.rle().struct.unnest()
    if runs["value"].n_unique() == runs.height:
        ends = runs.with_columns(end=col("len").cum_sum()).rows()
        return [(key, rows[end - length : end]) for length, key, end in ends]
    # A shop's own column may have any plain name.
    parts = rows.with_columns(keys.alias(" ")).partition_by(" ", as_dict=True, include_key=False)
    return [(key, part) for (key,), part in parts.items()]


def _write(
    warehouse: Warehouse, rows: pl.DataFrame, group: str, month: int, batch: int
) -> Partition:
    def latest(*columns: str) -> object:
        found = (rows[column].max() for column in present(rows, *columns))
        return max((value for value in found if value is not None), default=None)

    names = rows["channel"].unique().to_list() if group == "orders" else []
    if group in _BY_MODEL:
        names = [rows["model"][0]]
        # The columns that only other models fill must not change this one's digest.
        rows = rows.select(column.name for column in rows if column.null_count() < rows.height)
    dated_by = DATED_BY.get(group, "updated_on")
    return Partition(
        file=save(warehouse, rows),
        group=group,
        month=month,
        batch=batch,
        columns=rows.columns,
        first=cast("date | None", rows[dated_by].min() if dated_by in rows else None),
        last=cast("date | None", latest(dated_by)),
        checksums=_checksums(rows),
        names=names,
        last_start=cast("date | None", latest("ordered_on", "shipped_on", "delivered_on")),
        longest_window=cast("int | None", latest("return_window_days")),
    )


def _checksums(rows: pl.DataFrame) -> list[Checksum]:
    # A hash of the values says nothing of which column holds them, so the names seed it.
    columns = sorted(set(rows.columns) - {"unit"})
    hashes = rows[columns].hash_rows(pl.Series([",".join(columns)]).hash().item()).to_numpy()
    found, start = [], 0
    for length, unit in rows["unit"].rle().struct.unnest().iter_rows():
        own = hashes[start : start + length]
        weighted = own @ np.arange(length, dtype=np.uint64)
        found.append(Checksum(unit, length, int(own.sum()), int(weighted)))
        start += length
    return found
