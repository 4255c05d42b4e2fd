"""What every step of a month's work shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from fitpipe.core.holds import Hold
from fitpipe.core.settings import ScoringSettings
from fitpipe.ingest.catalog import Catalog
from fitpipe.store import Warehouse

# For each channel, the date through which its returns are known.
Horizons = dict[str, date | None]


@dataclass(frozen=True)
class Scope:
    """The rows that a run sees, and how it counts them."""

    warehouse: Warehouse
    catalog: Catalog
    method: ScoringSettings
    as_of: date
    holds: Sequence[Hold] = ()  # known once the run is planned
    # What `Memos` holds in memory, and the cache files that it has used.
    memos: dict[str, Any] = field(default_factory=dict, repr=False)
    memo_files: set[str] = field(default_factory=set, repr=False)

    def read(
        self,
        group: str,
        month: int,
        model: str | None = None,
        columns: Sequence[str] | None = None,
        order_ids: pl.Series | None = None,
    ) -> pl.DataFrame:
        """The month's rows as `Catalog.read` gives them; of all orders, or of some."""
        rows = self.catalog.read(self.warehouse, group, month, model, columns)
        if order_ids is None:
            return rows
        return rows.filter(pl.col("order_id").is_in(order_ids.implode()))

    def visible(self, group: str, month: int) -> tuple[str, date | None]:
        """Return the rows' fingerprint and the cut-off date."""
        span = self.catalog.span(group, month)
        return self.catalog.digest(group, month), span and min(span[1], self.as_of)
