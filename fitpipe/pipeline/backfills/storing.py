"""Commit a backfill's answers, or delete them."""

from collections.abc import Collection

import polars as pl

from fitpipe.core.errors import InputError, storage_faults
from fitpipe.core.settings import Settings
from fitpipe.pipeline.backfills.job import Job
from fitpipe.pipeline.backfills.matching import TALLY, account_for_file
from fitpipe.pipeline.published import published_base
from fitpipe.pipeline.request import new_id, opened
from fitpipe.pipeline.steps import pull_backfills
from fitpipe.store import Warehouse
from fitpipe.store.backfills import Stored, manifest_of, stored_backfills, stored_name
from fitpipe.store.files import children, read_parquet, remove, write_parquet
from fitpipe.store.ownership import GENERATED, own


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
            _carry_over(warehouse, earlier, target).commit(warehouse)
        tallies = [file for file in children(folder) if file.suffix == TALLY]
        for other in (*own(folder.parent, GENERATED), *tallies):
            if other != folder:
                remove(other)
        pull_backfills(settings, run_id, accept)


def _carry_over(warehouse: Warehouse, earlier: Stored | None, target: Stored) -> Stored:
    if earlier is None:
        return target
    files = own(earlier.folder(warehouse), r"[\w-]+\.parquet")
    for number, file in enumerate(files):
        rows = read_parquet(file).filter(
            ~pl.col("order_date").is_between(target.first, target.last)
        )
        if rows.height:
            write_parquet(target.folder(warehouse) / f"earlier-{number}.parquet", rows)
    span = {"first": min(earlier.first, target.first), "last": max(earlier.last, target.last)}
    return target.model_copy(update=span)


@storage_faults()
def remove_model(settings: Settings, model: str, accept: Collection[str] = ()) -> str:
    """Delete a stored backfill. Gives the id of a run that publishes without it."""
    warehouse = Warehouse(settings)
    with opened(warehouse):
        stored = [backfill.model for backfill in stored_backfills(warehouse)]
        # A removal that was blocked or killed has left the model in the tables alone.
        published = published_base(settings)
        if model not in (*stored, *(b.model for b in published.backfills)):
            raise InputError(
                f'No backfill of "{model}" is stored. Stored: {", ".join(stored) or "none"}.'
            )
        remove(manifest_of(warehouse, model))
        remove(warehouse.backfills / stored_name(model))
        return pull_backfills(settings, new_id(), accept).run_id
