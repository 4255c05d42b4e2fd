"""Find each order's month, and move the rows whose order has moved, arrived or gone.

Rows are routed by a hash of `order_id`. Two orders that share a hash only share a month.
"""

from collections.abc import Iterable

import polars as pl
from polars import col

from fitpipe.core import parallel
from fitpipe.ingest.catalog import NO_MONTH, Partition, Pull
from fitpipe.ingest.partitions import month_of, write_partitions
from fitpipe.store import Warehouse
from fitpipe.store.files import read_rows

_SEEN = pl.Schema({"order_hash": pl.UInt64(), "month": pl.Int32()})


class OrderMonths:
    """Each order's month: the earliest that it is seen in."""

    def __init__(self, seen: pl.DataFrame) -> None:
        seen = seen.sort("order_hash")
        is_repeat = col("order_hash") == col("order_hash").shift()
        repeated = seen.filter(is_repeat | is_repeat.shift(-1))
        earliest = repeated.group_by("order_hash").agg(pl.min("month"))
        # The months in which an order is seen that belongs to another.
        self.stray_months = set(repeated.join(earliest, on=_SEEN.names(), how="anti")["month"])
        if self.stray_months:
            seen = seen.update(earliest, on="order_hash")
        self._seen = seen.rechunk()

    def of(self, hashes: pl.Series) -> pl.Series:
        """The month of each order."""
        # Sorted values are searched for many times faster.
        wanted = hashes.unique().sort()
        at = self._seen["order_hash"].search_sorted(wanted)
        nearest = self._seen[at.filter(at < self._seen.height)]
        found = nearest.filter(col("order_hash") == wanted.head(nearest.height))
        if found.height == len(wanted) and found["month"].n_unique() == 1:
            return pl.repeat(found["month"][0], len(hashes), dtype=pl.Int32, eager=True)
        asked = hashes.to_frame("order_hash")
        months = asked.join(found, on="order_hash", how="left", maintain_order="left")["month"]
        return months.fill_null(NO_MONTH)


def months_seen(orders: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """For a batch of orders: each order with its month, and each row's month."""
    rows = orders.select(col("order_id").hash().alias("order_hash"), month_of(col("ordered_on")))
    if rows["month"].min() != rows["month"].max():
        # Whole orders, so that the versions of a line stay in order wherever they move.
        rows = rows.with_columns(pl.min("month").over("order_hash"))
    return rows.filter(col("order_hash").ne_missing(col("order_hash").shift())), rows["month"]


def read_seen(
    warehouse: Warehouse, pulls: Iterable[Pull], among: pl.Series | None = None
) -> pl.DataFrame:
    """Each order's hash with a month that it is seen in; of all orders, or those among some."""
    files = (warehouse.rows / file for pull in pulls for file in pull.order_months)
    seen = pl.concat([pl.DataFrame(schema=_SEEN), *parallel.each(read_rows, files)])
    return seen if among is None else seen.filter(col("order_hash").is_in(among.implode()))


def month_of_order(warehouse: Warehouse, pulls: Iterable[Pull], order_id: str) -> int:
    seen = read_seen(warehouse, pulls, pl.Series([order_id]).hash())
    return int(min(seen["month"], default=NO_MONTH))


def reroute(
    warehouse: Warehouse,
    pulls: list[Pull],
    added: list[Pull],
    removed: list[Pull],
    every: OrderMonths | None,
) -> list[Pull]:
    """The pulls with every row in its order's month.

    Only the orders that were just read or dropped, and those of rows that have no month, can be
    out of place. So unless `every` order's month is known, a day's work looks up only those.
    """

    def hashes_of(part: Partition) -> pl.Series:
        return read_rows(warehouse.rows / part.file, ["order_id"]).to_series().hash()

    routed = [part for pull in pulls for part in pull.partitions if "order_id" in part.columns]
    gone, months = read_seen(warehouse, removed), every
    if months is None:
        unplaced = (hashes_of(part) for part in routed if part.month == NO_MONTH)
        new = read_seen(warehouse, added)
        touched = pl.concat([new["order_hash"], gone["order_hash"], *unplaced])
        months = OrderMonths(read_seen(warehouse, pulls, touched))
    vacated = gone.filter(col("month") != months.of(gone["order_hash"]))
    suspect = {NO_MONTH, *months.stray_months, *vacated["month"].unique()}

    def settled(part: Partition) -> list[Partition]:
        if part.month not in suspect or "order_id" not in part.columns:
            return [part]
        hashes = hashes_of(part)
        found = months.of(hashes)
        if every is None:
            found = found.set(~hashes.is_in(touched.implode()), part.month)
        if (found == part.month).all():
            return [part]
        rows = read_rows(warehouse.rows / part.file)
        return write_partitions(warehouse, rows, found, part.group, part.batch)

    return [
        pull.model_copy(update={"partitions": [n for p in pull.partitions for n in settled(p)]})
        for pull in pulls
    ]
