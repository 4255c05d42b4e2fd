"""What the build step leaves for the check step: the names of its stored tables."""

from collections import defaultdict
from datetime import date
from typing import Self

import polars as pl

from fitpipe.core.errors import InputError
from fitpipe.core.tables import tables
from fitpipe.pipeline.plan import Plan
from fitpipe.publish.releases import File, Files
from fitpipe.store import Warehouse
from fitpipe.store.files import read_json, write_json
from fitpipe.store.parts import Parts

BUILT = "built.manifest"
# Tables that come from somewhere other than the sums.
NOT_BUILT = ("fit_labels", "quality_results", "runs", "metric_history")


class Built:
    def __init__(
        self, warehouse: Warehouse, plan: Plan, name: str, recent_start: date | None
    ) -> None:
        self._plan, self._parts, self._name = plan, Parts(warehouse), name
        self._manifest = warehouse.runs / plan.run_id / BUILT
        self.recent_start = recent_start

    def save(self) -> None:
        write_json(self._manifest, [self._name, self.recent_start])

    @classmethod
    def load(cls, warehouse: Warehouse, plan: Plan) -> Self:
        if (saved := read_json(warehouse.runs / plan.run_id / BUILT)) is None:
            raise InputError(f"Run {plan.run_id} has no tables yet. Run its build first.")
        name, recent_start = saved
        return cls(warehouse, plan, name, recent_start and date.fromisoformat(recent_start))

    def frame(self, name: str) -> pl.DataFrame:
        """One of `Build.evidence`."""
        return self._parts.small([self._name], name)[0]

    def table(self, name: str, with_dated_rows: bool = False) -> pl.DataFrame:
        if name == "fit_labels":
            months = (self._parts.scan(month.labelled_lines, name) for month in self._plan.months)
            return pl.concat(months).collect()
        rows = self._parts.scan(self._name, name)
        if "grain" in tables()[name].schema and not with_dated_rows:
            rows = rows.filter(pl.col("grain").is_in(["all", "recent"]))
        return rows.collect()

    def files(self) -> Files:
        """Every table's files. A part's name is its files' fingerprint."""
        parts, files = self._parts, {}
        for table in tables().keys() - NOT_BUILT:
            files[table] = {f"{table}.parquet": File(parts.file(self._name, table), self._name)}
        files["fit_labels"] = {
            f"{month.name}.parquet": File(parts.file(name, "fit_labels"), name)
            for month in self._plan.months
            if month.number and (name := month.labelled_lines)
        }
        return files

    def answer_sums(self) -> dict[str, dict[str, str]]:
        """For each model, a checksum of its answers on each month's orders, by their digest."""
        sums: dict[str, dict[str, str]] = defaultdict(dict)
        for row in self.frame("answers").iter_rows(named=True):
            sums[row["model"]][row["orders"]] = row["checksum"]
        return sums
