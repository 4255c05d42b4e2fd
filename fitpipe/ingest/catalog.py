"""What has been pulled: which cache files hold which source rows, and a digest of each month.

An order's rows, with its returns, feedback and line-keyed predictions, all live in one month: the
earliest that any version of any of its lines is dated. So a month is labelled from its own files.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple, cast

import polars as pl
from pydantic import BaseModel

from fitpipe.core import parallel
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.frames import stack
from fitpipe.core.inputs import DESCRIBES_LINES, Kind
from fitpipe.core.rows import complete, internal_name
from fitpipe.ingest.exports import Export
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


class Checksum(NamedTuple):
    """One unit's rows in a partition. Checksums of consecutive rows add up."""

    unit: int
    rows: int
    plain: int  # the sum of the rows' hashes
    weighted: int  # the same, each times its position


class Partition(BaseModel):
    """One cache file: the rows of one batch that belong to one month, and to one model."""

    file: str
    group: str  # the source's kind, or BROWSING
    month: int
    batch: int
    columns: list[str]
    first: date | None
    last: date | None
    checksums: list[Checksum]
    names: list[str] = []  # the channels of orders, the one model of predictions
    last_start: date | None = None  # the latest day that a return window starts
    longest_window: int | None = None


class Pull(BaseModel):
    """Units that were read together. When one changes, all are read again."""

    source: str
    kind: Kind
    reading: str  # a fingerprint of how they were read
    units: list[tuple[str, str]]  # name and stamp
    latest_rows: dict[str, date] = {}  # the latest date in each unit
    rows: int = 0  # rejected ones too
    partitions: list[Partition] = []
    rejected: list[str] = []
    order_months: list[str] = []

    def files(self) -> list[str]:
        return [*(part.file for part in self.partitions), *self.rejected, *self.order_months]


class _Ranked(NamedTuple):
    """A partition, with its source and the rank of each of its pull's units."""

    partition: Partition
    source: str
    ranks: list[int]


class Catalog(BaseModel):
    """A consistent set of cache files for all sources."""

    code: str = ""
    sources: list[tuple[str, Kind]] = []
    pulls: list[Pull] = []

    @cached_property
    def exports(self) -> list[tuple[str, Export]]:
        """Each unit with its source, by rank: sources as they are listed, then oldest first."""
        position = {name: index for index, (name, _) in enumerate(self.sources)}
        units = (
            (pull.source, Export.of(name, pull.latest_rows.get(name)))
            for pull in self.pulls
            for name, _ in pull.units
        )
        return sorted(units, key=lambda unit: (position[unit[0]], unit[1]))

    @cached_property
    def _by_month(self) -> dict[str, dict[int, list[_Ranked]]]:
        rank = {(source, export.name): at for at, (source, export) in enumerate(self.exports)}
        found: dict[str, dict[int, list[_Ranked]]] = defaultdict(lambda: defaultdict(list))
        for pull in self.pulls:
            ranks = [rank[pull.source, name] for name, _ in pull.units]
            for part in sorted(pull.partitions, key=lambda part: part.batch):
                found[part.group][part.month].append(_Ranked(part, pull.source, ranks))
        return {group: dict(months) for group, months in found.items()}

    @cached_property
    def _spans(self) -> dict[tuple[str, int], tuple[date, date]]:
        days: dict[tuple[str, int], list[date]] = defaultdict(list)
        for part in (part for pull in self.pulls for part in pull.partitions):
            days[part.group, part.month] += filter(None, (part.first, part.last))
        return {key: (min(own), max(own)) for key, own in days.items() if own}

    def _ranked(self, group: str, month: int, model: str | None) -> list[_Ranked]:
        every = self._by_month.get(group, {}).get(month, [])
        return [one for one in every if model is None or model in one.partition.names]

    def months(self, group: str) -> list[int]:
        return sorted(self._by_month.get(group, {}))

    def months_between(self, group: str, first: date, last: date) -> list[int]:
        """The months that may have rows dated from `first` to `last`."""
        spans = ((month, self.span(group, month)) for month in self.months(group))
        return [month for month, span in spans if span and span[0] <= last and first <= span[1]]

    def partitions(
        self, group: str, month: int | None = None, model: str | None = None
    ) -> list[Partition]:
        months = self.months(group) if month is None else [month]
        return [one.partition for each in months for one in self._ranked(group, each, model)]

    def has_column(self, group: str, column: str, month: int | None = None) -> bool:
        return any(column in part.columns for part in self.partitions(group, month))

    def span(self, group: str, month: int) -> tuple[date, date] | None:
        """The first and last dates on the rows."""
        return self._spans.get((group, month))

    def rows(self, group: str, month: int) -> int:
        return sum(unit.rows for part in self.partitions(group, month) for unit in part.checksums)

    def months_at_once(self) -> int:
        """How many months to work on side by side. A million rows take about 0.2 GB."""
        sizes = (sum(self.rows(group, m) for group in DATED_BY) for m in self.months("orders"))
        return min(parallel.WORKERS, max(1, 10_000_000 // max(sizes, default=1)))

    def names(self, group: str, month: int | None = None) -> list[str]:
        return sorted({name for part in self.partitions(group, month) for name in part.names})

    def digest(self, group: str, month: int, model: str | None = None) -> str:
        """A fingerprint of what `read` gives, however files and batches divide the rows."""
        runs = [
            (ranks[checksum.unit], source, checksum)
            for part, source, ranks in self._ranked(group, month, model)
            for checksum in part.checksums
        ]
        totals: dict[str, tuple[int, int, int]] = {}
        for _, source, run in sorted(runs, key=lambda run: run[0]):
            rows, plain, weighted = totals.get(source, (0, 0, 0))
            totals[source] = (
                rows + run.rows,
                (plain + run.plain) % 2**64,
                (weighted + run.weighted + rows * run.plain) % 2**64,
            )
        return fingerprint(list(totals.items()))

    def read(
        self,
        warehouse: Warehouse,
        group: str,
        month: int,
        model: str | None = None,
        columns: Sequence[str] | None = None,
    ) -> pl.DataFrame:
        """The rows from the oldest export to the newest, with `source` and `rank` (a position in
        `exports`). A column of their kind that they lack, or that is not asked for, is null."""
        sources = pl.Enum([name for name, _ in self.sources])

        def read_one(part: Partition, source: str, ranks: list[int]) -> pl.DataFrame:
            wanted = [c for c in part.columns if not columns or c in (*columns, "unit")]
            rows = read_rows(warehouse.rows / part.file, wanted)
            rank = pl.Series("rank", ranks, pl.UInt32).gather(rows.drop_in_place("unit"))
            if group in DESCRIBES_LINES:
                rows = rows.rename(internal_name)
            return rows.hstack(
                [rank, pl.Series("source", [source], sources).new_from_index(0, len(rank))]
            )

        ranked = self._ranked(group, month, model)
        ranked.sort(key=lambda one: min(one.ranks))
        kind = cast("Kind", "predictions" if group == BROWSING else group)
        rows = stack(read_one(*one) for one in ranked)
        rows = complete(rows, kind, rank=pl.UInt32(), source=sources)
        return rows if rows["rank"].is_sorted() else rows.sort("rank", maintain_order=True)
