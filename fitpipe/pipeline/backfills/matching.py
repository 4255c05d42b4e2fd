"""Account for the rows of a backfill's file that match no order line.

Only matched rows are stored, so the gate never sees the others.
"""

import logging
from collections.abc import Collection

import polars as pl

from fitpipe.core.errors import BlockedError
from fitpipe.core.frames import optional
from fitpipe.core.settings import Settings
from fitpipe.ingest.catalog import NO_MONTH, month_name
from fitpipe.pipeline.backfills.job import Job
from fitpipe.store import Warehouse
from fitpipe.store.files import Location, read_json, write_json

log = logging.getLogger(__name__)
CHECK = "unmatched_predictions"
TALLY = ".tally"


def _tally(warehouse: Warehouse, job: Job, month: int) -> Location:
    # The dot hides it from whatever reads the folder as a source.
    return job.target.folder(warehouse) / f".{month_name(month)}{TALLY}"


def note_month(
    warehouse: Warehouse, job: Job, month: int, unmatched: int, lines: int, answered: int
) -> None:
    counts = {"unmatched": unmatched, "lines": lines, "answered": answered}
    write_json(_tally(warehouse, job, month), counts)


def _without_order(warehouse: Warehouse, job: Job) -> int:
    """The model's rows that name no known order, but for those dated outside the orders."""
    rows = job.scope(warehouse).read("predictions", NO_MONTH)
    days = [day for month in job.months for day in job.catalog.span("orders", month) or ()]
    is_due = optional(rows, "predicted_on", pl.Date).is_between(min(days), max(days))
    return rows.height and rows.filter(is_due.fill_null(True), model=job.file_model).height


def account_for_file(settings: Settings, job: Job, accept: Collection[str]) -> None:
    """Say how the file matched, and block if its ids look broken. It may reach beyond the orders,
    so as in the gate, unmatched rows count only as far as lines lack an answer."""
    warehouse = Warehouse(settings)
    tallies = [read_json(_tally(warehouse, job, month)) for month in job.months]
    unmatched, lines, answered = pl.DataFrame(tallies).sum().row(0)
    unmatched += _without_order(warehouse, job)
    found = (
        f"The file answers for {answered:,} of {lines:,} order lines, and {unmatched:,} of its "
        "rows match no order line."
    )
    log.info("%s", found)
    missed = min(unmatched, lines - answered)
    if (
        missed > settings.quality.max_unmatched_predictions * (missed + answered)
        and CHECK not in accept
    ):
        raise BlockedError(
            f"The backfill was blocked, and nothing was stored.\n\n{CHECK}: {found} Make order_id, "
            "and line_id or sku, the same as in the orders. The limit is "
            f"quality.max_{CHECK}. To store it as it is: --accept {CHECK}"
        )
