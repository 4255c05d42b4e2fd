"""Get a historical model's answers for each month, from its file or its scorer."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from fitpipe.core import parallel
from fitpipe.core.errors import InputError, storage_faults
from fitpipe.core.frames import present
from fitpipe.core.settings import Settings
from fitpipe.ingest.catalog import month_name
from fitpipe.matching.lines import Lines, load_lines
from fitpipe.matching.lookups import Lookup, load_lookups
from fitpipe.matching.predictions import choose
from fitpipe.pipeline.backfills import scorer as scoring
from fitpipe.pipeline.backfills.job import Job
from fitpipe.pipeline.backfills.matching import note_month
from fitpipe.pipeline.file_answers import ANSWERS, by_line, line_ids
from fitpipe.sources import list_units, read_units
from fitpipe.store import Warehouse
from fitpipe.store.files import Location, read_parquet, remove, write_parquet

log = logging.getLogger(__name__)
_NO_ANSWERS = ".empty"
PROBE_LINES = 100


@storage_faults()
def score(
    settings: Settings,
    run_id: str,
    months: Collection[str] | None = None,
    scorer: scoring.Scorer | str | None = None,
) -> None:
    """Store the model's answers for these months, or for all that are left."""
    warehouse = Warehouse(settings)
    job = Job.load(warehouse, run_id)
    save = Answers(settings, warehouse, job, scorer).save
    left = [m for m in job.pending(warehouse) if months is None or month_name(m) in months]
    # A scorer need not be safe to call from two threads.
    workers = job.catalog.months_at_once()
    saved = parallel.each(save, left, workers) if job.file_model else map(save, left)
    for done, _ in enumerate(saved, start=1):
        log.debug("Scoring: month %s of %s", done, len(left))


@dataclass(frozen=True)
class Answers:
    """A job's answers, a month at a time."""

    settings: Settings
    warehouse: Warehouse
    job: Job
    scorer: scoring.Scorer | str | None

    def save(self, month: int) -> None:
        rows = self._from_file(month) if self.job.file_model else self._from_scorer(month)
        file = self._file(month)
        if rows.is_empty():
            write_parquet(file.with_suffix(_NO_ANSWERS), rows)
            return
        if not self.job.file_model:
            self._require_readable(rows, month)
        write_parquet(file, rows)

    def still_hold(self) -> bool:
        """Whether the scorer answers as it did before an interruption. Its weights may have been
        mended since, which nothing but its answers shows."""
        month = next((m for m in self.job.months if self._file(m).exists()), None)
        if month is None:
            return True
        now, before = self._from_scorer(month, PROBE_LINES), read_parquet(self._file(month))
        rounded = pl.col(pl.Float32, pl.Float64).round(4)
        return bool(now.height) and now.with_columns(rounded).equals(
            before.head(now.height).with_columns(rounded)
        )

    def _file(self, month: int) -> Location:
        return self.job.target.folder(self.warehouse) / f"{month_name(month)}.parquet"

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return load_lookups(self.job.scope(self.warehouse))

    def _lines(self, month: int) -> tuple[Lines, pl.Series]:
        """The month's lines, and which of the visible ones are to be scored."""
        lines = load_lines(self.job.scope(self.warehouse), month, self._lookups)
        target, days = self.job.target, lines.visible["ordered_on"]
        in_range = days.is_between(target.first, target.last)
        if target.trained_through != "none":
            in_range &= days > target.trained_through
        return lines, in_range

    def _from_file(self, month: int) -> pl.DataFrame:
        lines, in_range = self._lines(month)
        assert self.job.file_model is not None
        chosen = choose(self.job.scope(self.warehouse), month, lines, self.job.file_model)
        wanted = lines.visible.filter(in_range)
        answered = wanted["line_key"].is_in(chosen.rows["line_key"].implode()).sum()
        note_month(self.warehouse, self.job, month, chosen.unmatched, wanted.height, int(answered))
        return by_line(chosen.rows, wanted)

    def _from_scorer(self, month: int, most: int | None = None) -> pl.DataFrame:
        assert self.scorer is not None
        every, in_range = self._lines(month)
        lines = every.visible.filter(in_range)[:most]
        if lines.is_empty():
            return lines
        scorer = scoring.resolve(self.scorer, self.settings.folder)
        catalog, kinds = self.job.catalog, ("orders", "products", "customers")
        given = {name for kind in kinds for p in catalog.partitions(kind) for name in p.columns}
        answers = scoring.answers(scorer, lines, self.job.method, given)
        answered = pl.any_horizontal(pl.col(present(answers, *ANSWERS)).is_not_null())
        return line_ids(lines).hstack(answers).filter(answered)

    def _require_readable(self, rows: pl.DataFrame, month: int) -> None:
        """A scorer's answers are held to what any predictions source is."""
        trial = self.warehouse.runs / self.job.run_id / f"{month_name(month)}.parquet"
        write_parquet(trial, rows)
        source = self.job.target.source(self.warehouse).model_copy(update={"path": str(trial)})
        for batch in read_units(source, list_units(source, self.settings), self.settings):
            if batch.rejected.height:
                row, cause = batch.rejected.select("row", "cause").row(0)
                # Rows are numbered as in a spreadsheet, below a header.
                given = rows.select("order_id", *present(rows, *ANSWERS)).row(row - 2, named=True)
                raise InputError(f"The scorer answered {given}: {cause}. {scoring.REMEDY}")
        remove(trial)
