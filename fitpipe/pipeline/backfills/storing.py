"""Commit a backfill's answers, or delete them."""

import logging
from collections.abc import Collection
from datetime import timedelta
from uuid import uuid4

import polars as pl

from fitpipe.core.errors import FitpipeError, InputError, storage_faults
from fitpipe.core.settings import Settings
from fitpipe.pipeline.backfills.job import Job
from fitpipe.pipeline.backfills.matching import TALLY, account_for_file
from fitpipe.pipeline.file_answers import early_rows
from fitpipe.pipeline.plan import published_plan
from fitpipe.pipeline.request import new_id, now, opened
from fitpipe.pipeline.steps import pull_backfills
from fitpipe.store import Warehouse
from fitpipe.store.backfills import (
    Early,
    StoredBackfill,
    manifest_of,
    stored_backfills,
    stored_name,
)
from fitpipe.store.files import children, copy, read_parquet, remove, write_parquet
from fitpipe.store.ownership import GENERATED, own

log = logging.getLogger(__name__)


@storage_faults()
def store(settings: Settings, run_id: str, accept: Collection[str] = ()) -> None:
    """Commit the scored months. What was stored for other dates stays."""
    warehouse = Warehouse(settings)
    with warehouse.lock():
        job = Job.load(warehouse, run_id)
        target, folder = job.target, job.target.folder(warehouse)
        earlier = next((s for s in stored_backfills(warehouse) if s.model == target.model), None)
        if earlier is None or earlier.generation != target.generation:
            if job.pending(warehouse):
                raise InputError(
                    f'Another backfill of "{target.model}" replaced this one. Run it again.'
                )
            if not any(file.suffix == ".parquet" for file in children(folder)):
                raise InputError(
                    f'"{target.model}" has no prediction for any order line dated {target.first} '
                    f"to {target.last}. Check the dates, and that its ids are those of the orders."
                )
            if job.file_model:
                account_for_file(settings, job, accept)
                target = _with_early_rows(warehouse, job, job.file_model)
            _carry_over(warehouse, earlier, target).commit(warehouse)
        tallies = [file for file in children(folder) if file.suffix == TALLY]
        for other in (*own(folder.parent, GENERATED), *tallies):
            if other != folder:
                remove(other)
        pull_backfills(settings, run_id, accept)


def _with_early_rows(warehouse: Warehouse, job: Job, model: str) -> StoredBackfill:
    """Store the file's rows whose orders may be yet to come."""
    target, catalog = job.target, job.catalog
    newest = max(day for m in catalog.months("orders") for day in catalog.span("orders", m) or ())
    first = max(target.first, min(newest, now().date()))
    if first > target.last:
        return target
    if (rows := early_rows(job.scope(warehouse), model, first, target.last)).is_empty():
        return target
    early = Early(file=f".early-{target.generation}.parquet", first=first, last=target.last)
    write_parquet(target.folder(warehouse) / early.file, rows)
    log.info(
        "%s rows are kept, to count if their orders arrive dated %s to %s.",
        f"{rows.height:,}",
        first,
        target.last,
    )
    return target.model_copy(update={"early": [early]})


def _carry_over(
    warehouse: Warehouse, earlier: StoredBackfill | None, target: StoredBackfill
) -> StoredBackfill:
    if earlier is None:
        return target
    files = own(earlier.folder(warehouse), r"[\w-]+\.parquet")
    for number, file in enumerate(files):
        rows = read_parquet(file).filter(
            ~pl.col("order_date").is_between(target.first, target.last)
        )
        if rows.height:
            write_parquet(target.folder(warehouse) / f"earlier-{number}.parquet", rows)
    early, day = list(target.early), timedelta(days=1)
    for one in (one for one in earlier.early if (earlier.folder(warehouse) / one.file).exists()):
        before = (one.first, min(one.last, target.first - day))
        after = (max(one.first, min(target.last, one.last) + day), one.last)
        for first, last in (days for days in (before, after) if days[0] <= days[1]):
            name = f".early-{uuid4().hex}.parquet"
            copy(earlier.folder(warehouse) / one.file, target.folder(warehouse) / name)
            early.append(Early(file=name, first=first, last=last))
    span = {"first": min(earlier.first, target.first), "last": max(earlier.last, target.last)}
    return target.model_copy(update={**span, "early": early})


@storage_faults()
def remove_model(settings: Settings, model: str, accept: Collection[str] = ()) -> str:
    """Delete a stored backfill. Gives the id of a run that publishes without it."""
    warehouse = Warehouse(settings)
    with opened(warehouse):
        stored = [backfill.model for backfill in stored_backfills(warehouse)]
        # A removal that was blocked or killed has left the model in the tables alone.
        published = published_plan(warehouse)
        if model not in (*stored, *(b.model for b in (published.backfills if published else ()))):
            raise InputError(
                f'No backfill of "{model}" is stored. Stored: {", ".join(stored) or "none"}.'
            )
        remove(manifest_of(warehouse, model))
        remove(warehouse.backfills / stored_name(model))
        try:
            return pull_backfills(settings, new_id(), accept).run_id
        except InputError as error:
            raise FitpipeError(
                f'"{model}" is deleted, and leaves the tables at the next run.\n{error}'
            ) from None
