"""Find each order's month, and move the rows whose order has moved, arrived or gone."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from fitpipe.core import parallel
from fitpipe.core.keys import ABSENT, Array, KeyIndex
from fitpipe.ingest.catalog import NO_MONTH, Pull, Slice
from fitpipe.ingest.partitions import write_slices
from fitpipe.store import Warehouse
from fitpipe.store.files import read_rows


class Homes:
    """Each order's month: the earliest that it is seen in."""

    def __init__(self, keys: Array, months: Array) -> None:
        self._index = KeyIndex(keys)
        self._keys, self._seen_in = keys, months
        # One more at the end, which is where ABSENT points.
        self._months = np.append(months, np.int32(NO_MONTH))
        np.minimum.at(self._months, self._index.groups, months)

    @classmethod
    def of_pulls(cls, warehouse: Warehouse, pulls: Iterable[Pull]) -> "Homes":
        return cls(*_order_keys(warehouse, pulls))

    def of(self, keys: Array) -> Array:
        return self._months.take(self._index.find(keys))

    @cached_property
    def own(self) -> Array:
        """The month of each of the keys that this was built from."""
        return self._months.take(self._index.groups)

    def orders(self) -> pl.DataFrame:
        """One row for each order, as `of_pulls` reads them."""
        rows = self._index.distinct()
        return pl.DataFrame({"order_key": self._keys.take(rows), "month": self._months.take(rows)})

    def stray_months(self) -> Array:
        """The months in which an order is seen that belongs to another."""
        return np.unique(self._seen_in[self.own != self._seen_in])


def home_of(warehouse: Warehouse, pulls: Iterable[Pull], key: int) -> int:
    """One order's month."""
    _, months = _order_keys(warehouse, pulls, KeyIndex(np.array([key], np.uint64)))
    return int(min(months, default=NO_MONTH))


def _order_keys(
    warehouse: Warehouse, pulls: Iterable[Pull], among: KeyIndex | None = None
) -> tuple[Array, Array]:
    """Each order's key with a month that it is seen in; of all orders, or those among some."""

    def read(file: str) -> pl.DataFrame:
        seen = read_rows(warehouse.rows / file)
        return seen.filter(among.find(seen["order_key"].to_numpy()) != ABSENT) if among else seen

    empty = pl.DataFrame(schema={"order_key": pl.UInt64, "month": pl.Int32})
    seen = pl.concat([empty, *parallel.each(read, (f for pull in pulls for f in pull.order_keys))])
    return seen["order_key"].to_numpy(), seen["month"].to_numpy()


def reroute(
    warehouse: Warehouse,
    pulls: list[Pull],
    added: list[Pull],
    removed: list[Pull],
    every: Homes | None,
) -> list[Pull]:
    """The pulls with every row in its order's month.

    Only the orders that were just read or dropped, and those of rows that have no month, can be
    out of place. So unless `every` order's month is known, a day's work indexes only those.
    """

    def keys_of(piece: Slice) -> Array:
        return read_rows(warehouse.rows / piece.file, ["order_key"]).to_series().to_numpy()

    def is_routed(piece: Slice) -> bool:
        return "order_key" in piece.columns

    homeless = (s for pull in pulls for s in pull.slices if s.month == NO_MONTH and is_routed(s))
    gone, gone_from = _order_keys(warehouse, removed)
    touched, homes = None, every
    if homes is None:
        touched = KeyIndex(
            np.concatenate([_order_keys(warehouse, added)[0], gone, *map(keys_of, homeless)])
        )
        homes = Homes(*_order_keys(warehouse, pulls, touched))
    suspect = {NO_MONTH, *homes.stray_months(), *np.unique(gone_from[homes.of(gone) != gone_from])}

    def settled(piece: Slice) -> list[Slice]:
        if piece.month not in suspect or not is_routed(piece):
            return [piece]
        keys = keys_of(piece)
        months = homes.of(keys)
        if touched:
            months[touched.find(keys) == ABSENT] = piece.month
        if (months == piece.month).all():
            return [piece]
        rows = read_rows(warehouse.rows / piece.file)
        return write_slices(warehouse, rows, months, piece.group, piece.batch)

    return [
        pull.model_copy(update={"slices": [new for old in pull.slices for new in settled(old)]})
        for pull in pulls
    ]
