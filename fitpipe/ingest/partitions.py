"""Give source rows their keys, and write them to the cache a month to a file."""

from collections import defaultdict
from datetime import date
from itertools import pairwise
from typing import cast
from uuid import uuid4

import numpy as np
import polars as pl

from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL
from fitpipe.core.frames import optional, present
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.keys import Array, key_of
from fitpipe.core.settings import Source
from fitpipe.ingest.catalog import BROWSING, DATED_BY, Slice
from fitpipe.store import Warehouse
from fitpipe.store.files import write_rows

LINE_IDS = ("order_id", "line_id", "sku")
SHOPPER_IDS = ("customer_id", "session_id")
# Exports mostly run in date order. Rows that change month more often than this are sorted first.
_MOST_RUNS = 32


def line_keys(rows: pl.DataFrame) -> list[pl.Expr]:
    """`line_key` and `item_key`: a line by its id and by its SKU, as far as the rows have them."""
    seeds = {"line_id": ("line_key", 1), "sku": ("item_key", 2)}
    return [
        (pl.col("order_key") ^ key_of(pl.col(column), seed)).alias(name)
        for column, (name, seed) in seeds.items()
        if column in rows
    ]


def keyed(rows: pl.DataFrame, source: Source) -> dict[str, pl.DataFrame]:
    """A batch's rows by group, with keys in place of the ids that nothing needs as text."""
    if source.kind in ("products", "customers"):
        return {source.kind: rows}
    rows = rows.with_columns(order_key=key_of(optional(rows, "order_id", pl.String)))
    if source.kind == "orders":
        channel = optional(rows, "channel", pl.Categorical).cast(pl.Categorical)
        return {"orders": rows.with_columns(channel.fill_null(source.name))}
    rows = rows.with_columns(line_keys(rows)).drop(LINE_IDS, strict=False)
    if source.kind != "predictions":
        return {source.kind: rows}
    rows = _answered(rows)
    of_line = ["order_key", *present(rows, "line_key", "item_key")]
    by_line = rows.select(pl.any_horizontal(False, *(pl.col(k).is_not_null() for k in of_line[1:])))
    has_line = by_line.to_series() & rows["order_key"].is_not_null()
    of_visit = present(rows, *SHOPPER_IDS, "product_id")
    browsing = rows.filter(~has_line).drop(of_line)
    return {
        "predictions": rows.drop(*of_visit, "size", strict=False).filter(has_line),
        BROWSING: browsing.with_columns(key_of(pl.col(column)) for column in of_visit),
    }


def _answered(rows: pl.DataFrame) -> pl.DataFrame:
    """Probabilities give the most likely class; a tie goes to fit, then to too_small."""
    rows = rows.with_columns(pl.col("model").cast(pl.Categorical))
    if len(present(rows, *PROBABILITIES)) < len(PROBABILITIES):
        return rows.drop(PROBABILITIES, strict=False)
    small, fit, large = (pl.col(name) for name in PROBABILITIES)
    likeliest = (
        pl.when((fit >= small) & (fit >= large))
        .then(pl.lit(FIT, pl.UInt8))
        .when((small >= large) & fit.is_not_null())
        .then(pl.lit(TOO_SMALL, pl.UInt8))
        .when((small < large) & fit.is_not_null())
        .then(pl.lit(TOO_LARGE, pl.UInt8))
    )
    return rows.with_columns(
        pl.col(PROBABILITIES).cast(pl.Float32),
        optional(rows, "predicted", pl.UInt8).fill_null(likeliest),
    )


def month_of(days: pl.Series) -> Array:
    """The month number of each date."""
    numbers = days.to_physical().to_numpy()
    calendar = np.arange(numbers.min(), numbers.max() + 1).astype("datetime64[D]")
    months: Array = calendar.astype("datetime64[M]").astype(np.int32) + 1970 * 12
    offsets: Array = numbers - numbers.min()
    return months.take(offsets)


def save(warehouse: Warehouse, rows: pl.DataFrame) -> str:
    """Write a new cache file, and give its name."""
    name = f"{uuid4().hex}.arrow"
    write_rows(warehouse.rows / name, rows)
    return name


def row_hashes(rows: pl.DataFrame) -> pl.Series:
    """A hash of each row's content, whichever unit it came from."""
    return rows.drop("unit", "rank", strict=False).hash_rows()


def write_slices(
    warehouse: Warehouse, rows: pl.DataFrame, months: Array, group: str, batch: int
) -> list[Slice]:
    """Write each month's rows, in their order."""
    starts = np.flatnonzero(np.diff(months, prepend=-1))
    if len(starts) > _MOST_RUNS:
        order = np.argsort(months.astype(np.uint16), kind="stable")
        rows, months = rows[order], months.take(order)
        starts = np.flatnonzero(np.diff(months, prepend=-1))
    runs = defaultdict(list)
    for start, end in pairwise([*starts.tolist(), rows.height]):
        runs[int(months[start])].append(rows[start:end])
    return [_write(warehouse, pl.concat(own), group, month, batch) for month, own in runs.items()]


def _write(warehouse: Warehouse, rows: pl.DataFrame, group: str, month: int, batch: int) -> Slice:
    def latest(*columns: str) -> object:
        found = (rows[column].max() for column in present(rows, *columns))
        return max((value for value in found if value is not None), default=None)

    dated_by = DATED_BY.get(group, "")
    named_by = {"orders": "channel", "predictions": "model", BROWSING: "model"}.get(group)
    return Slice(
        file=save(warehouse, rows),
        group=group,
        month=month,
        batch=batch,
        columns=rows.columns,
        first=cast("date | None", rows[dated_by].min() if dated_by in rows else None),
        last=cast("date | None", latest(dated_by)),
        sums=_unit_sums(rows),
        names=rows[named_by].unique().to_list() if named_by else [],
        last_start=cast("date | None", latest("ordered_on", "shipped_on", "delivered_on")),
        longest_window=cast("int | None", latest("return_window_days")),
    )


def _unit_sums(rows: pl.DataFrame) -> list[tuple[int, int, int, int]]:
    # A hash of the values says nothing of which column holds them, so the names go in too.
    names = pl.Series([",".join(rows.columns)]).hash().item()
    hashes = row_hashes(rows).to_numpy() ^ np.uint64(names)
    sums, start = [], 0
    for length, unit in rows["unit"].rle().struct.unnest().iter_rows():
        own = hashes[start : start + length]
        sums.append((unit, length, int(own.sum()), int(own @ np.arange(length, dtype=np.uint64))))
        start += length
    return sums
