"""What has been pulled: which cache files hold which source rows, and a digest of each month.

An order's rows, with its returns, feedback and line-keyed predictions, all live in one month: the
earliest that any version of any of its lines is dated. So a month is labelled from its own files.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from functools import cached_property
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel

from fitpipe.core import parallel
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.frames import stack
from fitpipe.core.inputs import Kind
from fitpipe.store import Warehouse
from fitpipe.store.files import read_rows

# Months are numbered 12 * year + month - 1. Rows that belong to no order have this one.
NO_MONTH = 0

# Predictions keyed by customer or session. They have no order, so their own date files them.
BROWSING = "browsing"

DATED_BY = {
    "orders": "ordered_on",
    "returns": "returned_on",
    "predictions": "predicted_on",
    "feedback": "answered_on",
    BROWSING: "predicted_on",
}


def month_name(month: int) -> str:
    return "unmatched" if month == NO_MONTH else f"{month // 12:04}-{month % 12 + 1:02}"


class Slice(BaseModel):
    """One cache file: the rows of one batch that belong to one month."""

    file: str
    group: str  # the source's kind, or BROWSING
    month: int
    batch: int
    columns: list[str]
    first: date | None
    last: date | None
    # For each unit: its position, its rows, the sum of their hashes, and that sum weighted by row.
    sums: list[tuple[int, int, int, int]]
    names: list[str] = []  # the channels of orders, the models of predictions
    last_start: date | None = None  # the latest day that a return window starts
    longest_window: int | None = None


class Pull(BaseModel):
    """Units that were read together. When one changes, all are read again."""

    source: str
    kind: Kind
    reading: str  # a fingerprint of how they were read
    units: list[tuple[str, str]]  # name and stamp
    rows: int = 0  # rejected ones too
    slices: list[Slice] = []
    rejected: list[str] = []
    order_keys: list[str] = []

    def files(self) -> list[str]:
        return [*(piece.file for piece in self.slices), *self.rejected, *self.order_keys]


class Placed(NamedTuple):
    """A slice, with its source's position and the precedence of each of its pull's units."""

    slice: Slice
    source: int
    ranks: list[int]


class Catalog(BaseModel):
    """A consistent set of cache files for all sources."""

    code: str = ""
    sources: list[tuple[str, Kind]] = []
    pulls: list[Pull] = []

    @cached_property
    def _placed(self) -> dict[str, dict[int, list[Placed]]]:
        position = {name: index for index, (name, _) in enumerate(self.sources)}
        units = sorted((position[p.source], name) for p in self.pulls for name, _ in p.units)
        rank = {unit: index for index, unit in enumerate(units)}
        placed: dict[str, dict[int, list[Placed]]] = defaultdict(lambda: defaultdict(list))
        for pull in self.pulls:
            source = position[pull.source]
            ranks = [rank[source, name] for name, _ in pull.units]
            for piece in sorted(pull.slices, key=lambda piece: piece.batch):
                placed[piece.group][piece.month].append(Placed(piece, source, ranks))
        return {group: dict(months) for group, months in placed.items()}

    def months(self, group: str) -> list[int]:
        return sorted(self._placed.get(group, {}))

    def placed(self, group: str, month: int) -> list[Placed]:
        return self._placed.get(group, {}).get(month, [])

    def slices(self, group: str, month: int | None = None) -> list[Slice]:
        months = self.months(group) if month is None else [month]
        return [placed.slice for one in months for placed in self.placed(group, one)]

    def span(self, group: str, month: int) -> tuple[date, date] | None:
        """The first and last dates on the rows."""
        days = [day for s in self.slices(group, month) for day in (s.first, s.last) if day]
        return (min(days), max(days)) if days else None

    def rows(self, group: str, month: int) -> int:
        return sum(rows for piece in self.slices(group, month) for _, rows, _, _ in piece.sums)

    def months_at_once(self) -> int:
        """How many months to work on side by side. A million rows take about 0.2 GB."""
        sizes = (sum(self.rows(group, m) for group in DATED_BY) for m in self.months("orders"))
        return min(parallel.WORKERS, max(1, 10_000_000 // max(sizes, default=1)))

    def names(self, group: str, month: int | None = None) -> list[str]:
        return sorted({name for piece in self.slices(group, month) for name in piece.names})

    def digest(self, group: str, month: int) -> str:
        """Names the rows and their order, however files and batches happen to divide them."""
        runs = sorted(
            (ranks[unit], piece.batch, self.sources[source][0], rows, plain, weighted)
            for piece, source, ranks in self.placed(group, month)
            for unit, rows, plain, weighted in piece.sums
        )
        totals: dict[str, tuple[int, int, int]] = {}
        for _, _, source, rows, plain, weighted in runs:
            before, all_plain, all_weighted = totals.get(source, (0, 0, 0))
            totals[source] = (
                before + rows,
                (all_plain + plain) % 2**64,
                (all_weighted + weighted + before * plain) % 2**64,
            )
        return fingerprint(list(totals.items()))

    def read(
        self, warehouse: Warehouse, group: str, month: int, without: Collection[str] = ()
    ) -> pl.DataFrame:
        """The rows, with `source` (a position in `sources`) and `rank` (the later unit wins)."""

        def read_one(piece: Slice, source: int, ranks: list[int]) -> pl.DataFrame:
            wanted = [column for column in piece.columns if column not in without]
            rows = read_rows(warehouse.rows / piece.file, wanted)
            rank = pl.Series("rank", ranks, pl.UInt32).gather(rows.drop_in_place("unit"))
            return rows.with_columns(rank, source=pl.lit(source, pl.UInt16))

        return stack(read_one(*placed) for placed in self.placed(group, month))
