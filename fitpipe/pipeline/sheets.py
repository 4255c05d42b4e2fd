"""The dated rows of the metric tables, a quarter at a time. A sheet that exists is done."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta

import polars as pl
from pydantic import BaseModel

from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.frames import stack
from fitpipe.core.sheets import SHEETED, quarter_name, quarter_of, quarter_start
from fitpipe.core.tables import tables
from fitpipe.ingest.catalog import Catalog
from fitpipe.metrics.periods import Rollup
from fitpipe.pipeline.part import Part
from fitpipe.publish.releases import File, Files
from fitpipe.store import Warehouse
from fitpipe.store.files import Bundle, write_bundle, write_parquet


class Sheet(BaseModel):
    """The periods that start in one quarter, and the months whose lines can fall in them."""

    quarter: int
    name: str
    months: list[int]

    def build(
        self, warehouse: Warehouse, rollup: Rollup, cells_of: Callable[[int], pl.DataFrame]
    ) -> tuple[pl.DataFrame, Files]:
        """Its rows of segment_metrics, which the analyses still amend, and its files."""
        stem = f"{self.name}.{rollup.version}"
        files = {table: warehouse.parts / f"{stem}.{table}.parquet" for table in SHEETED}
        done = warehouse.parts / f"{stem}.zip"
        if not done.exists():
            first, last = (
                quarter_start(self.quarter),
                quarter_start(self.quarter + 1) - timedelta(1),
            )
            found = rollup.periods(first, last, stack(map(cells_of, self.months)))
            conformed = {name: tables()[name].conform(rows) for name, rows in found.items()}
            for table in set(files) & set(conformed):
                write_parquet(files[table], conformed.pop(table))
            write_bundle(done, conformed)
        rows = Bundle(done).get("segment_metrics")
        name = f"{quarter_name(self.quarter)}.parquet"
        return rows, {
            table: {name: File(file, stem)} for table, file in files.items() if rows.height
        }


def plan_sheets(catalog: Catalog, parts: list[Part], as_of: date) -> list[Sheet]:
    feeding = defaultdict(list)
    for part in parts:
        if (span := catalog.span("orders", part.month)) and span[0] <= as_of:
            monday = span[0] - timedelta(span[0].weekday())
            for quarter in range(quarter_of(monday), quarter_of(min(span[1], as_of)) + 1):
                feeding[quarter].append(part)
    return [
        Sheet(
            quarter=quarter,
            name=fingerprint(quarter, [part.name for part in own]),
            months=[part.month for part in own],
        )
        for quarter, own in sorted(feeding.items())
    ]
