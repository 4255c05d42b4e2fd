"""What every step of a month's work shares."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import polars as pl

from fitpipe.core.settings import Method
from fitpipe.ingest.catalog import Catalog
from fitpipe.store import Warehouse

# What became of an input row. Rejected rows never reach a month.
OUTCOMES = ("used", "duplicate", "unmatched", "after_as_of")
USED, DUPLICATE, UNMATCHED, AFTER_AS_OF = range(len(OUTCOMES))


@dataclass(frozen=True)
class Scope:
    """The rows that a run sees, and how it counts them."""

    warehouse: Warehouse
    catalog: Catalog
    method: Method
    as_of: date
    only_order: int | None = None  # an order's key, to look at that order alone

    def read(self, group: str, month: int, without: Collection[str] = ()) -> pl.DataFrame:
        if self.only_order is None:
            return self.catalog.read(self.warehouse, group, month, without)
        rows = self.catalog.read(self.warehouse, group, month)
        return rows.filter(order_key=self.only_order) if "order_key" in rows else rows


def precedence(rows: pl.DataFrame) -> list[str]:
    """Of rows with one key the latest `updated_at` wins, then the unit that sorts last."""
    return ["updated_at", "rank"] if "updated_at" in rows else ["rank"]
