"""The steps of a run. Each needs only a run's id, so any process can take the next one, and each
can be repeated."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import polars as pl

from fitpipe.core.errors import BlockedError, FitpipeError, InputError, storage_faults
from fitpipe.core.settings import Settings
from fitpipe.pipeline import check as checking
from fitpipe.pipeline import counting, labelling
from fitpipe.pipeline.building import Build
from fitpipe.pipeline.cleanup import clean_up
from fitpipe.pipeline.commit import commit, settled_records
from fitpipe.pipeline.plan import Plan, make_plan
from fitpipe.pipeline.published import published_base
from fitpipe.pipeline.request import Request, ingest, new_id, opened, resolve_as_of
from fitpipe.publish.queries import read_table
from fitpipe.quality.suites import validate_accept
from fitpipe.quality.validator import warm_up
from fitpipe.store import Release, Warehouse
from fitpipe.store.backfills import stored_backfills
from fitpipe.store.history import Record, has_published

log = logging.getLogger(__name__)


class OvertakenError(FitpipeError):
    """A run and a backfill crossed, so the later one's tables lack the other's work."""


@dataclass(frozen=True)
class Result:
    """What a run did, and the tables that are published now."""

    record: Record
    release: Release

    def table(self, name: str) -> pl.DataFrame:
        """A published table or view."""
        return read_table(self.release, name)

    def _repr_html_(self) -> str:
        from fitpipe.report.notebook import summary_html

        return summary_html(self.release)


def require_usable(settings: Settings, accept: Collection[str]) -> None:
    """Refuse what would otherwise fail only after something had been stored."""
    validate_accept(settings, accept)
    if target := settings.publish.postgres:
        from fitpipe.publish import postgres

        postgres.require_usable(target)


@storage_faults()
def pull(settings: Settings, as_of: date | None = None, accept: Collection[str] = ()) -> str:
    """Read what changed in the sources. Gives the new run's id."""
    require_usable(settings, accept)
    return ingest(settings, new_id(), resolve_as_of(settings, as_of), accept).run_id


@storage_faults()
def pull_backfills(settings: Settings, run_id: str, accept: Collection[str] = ()) -> Request:
    """Put the stored backfills beside the published run's rows, at its date and by its settings."""
    warehouse = Warehouse(settings)
    with opened(warehouse):
        release, base = warehouse.require_published(), published_base(settings)
        # What was accepted for these rows stays accepted.
        request = ingest(settings, run_id, release.as_of, [*accept, *base.accept], base)
        request.command, request.builds_on = "backfill", release.run_id
        request.save(warehouse)
    return request


@storage_faults()
def plan(warehouse: Warehouse, run_id: str) -> dict[str, int]:
    """Name the facts' partitions. Gives every month, with the order lines that `label` must work
    on there. Any host may then `label` any months, and when all are done, `count` any."""
    made = make_plan(warehouse, Request.load(warehouse, run_id))
    # Under the lock, so that a clean-up either spares the plan's parts or has already ended.
    with warehouse.lock():
        made.save(warehouse)
    log.info("Months to redo: %s", made.describe_restated() or "none")
    stale = labelling.stale_months(warehouse, made)
    return {m.name: made.catalog.rows("orders", m.number) * (m in stale) for m in made.months}


@storage_faults()
def label(warehouse: Warehouse, run_id: str, months: Collection[str] | None = None) -> None:
    """Store the missing facts of these months, or of all."""
    labelling.label(warehouse, _own_plan(warehouse, run_id), months)


@storage_faults()
def count(warehouse: Warehouse, run_id: str, months: Collection[str] | None = None) -> None:
    """Store the missing sums of these months, or of all."""
    counting.count(warehouse, _own_plan(warehouse, run_id), months)


@storage_faults()
def build(settings: Settings, run_id: str) -> None:
    """Derive the tables from the sums."""
    log.debug("Building the tables")
    warehouse = Warehouse(settings)
    Build(warehouse, _own_plan(warehouse, run_id), settings).store()


@storage_faults()
def check(settings: Settings, run_id: str) -> None:
    """Put the built tables to the gate. Raises BlockedError if it stops them."""
    warehouse = Warehouse(settings)
    if has_published(warehouse, run_id):
        # A second verdict could only overwrite the record of what was published.
        return
    log.debug("Checking the tables")
    try:
        checking.check(settings, Plan.load(warehouse, run_id))
    except BlockedError:
        # The gate may stay shut for weeks, while each run adds to the cache.
        with warehouse.lock():
            clean_up(warehouse, settled_records(warehouse))
        raise


@storage_faults()
def publish(settings: Settings, run_id: str) -> Result:
    """Switch every target to the run's tables, unless newer ones are in place. Raises
    OvertakenError, having changed nothing, if the run crossed a backfill."""
    log.debug("Publishing")
    warehouse = Warehouse(settings)
    with warehouse.lock():
        records = settled_records(warehouse)
        record = records.get(run_id)
        if record is None or record.outcome == "blocked":
            record = commit(warehouse, _current_plan(warehouse, run_id), records)
            clean_up(warehouse, records)
        release = warehouse.require_published()
    if target := settings.publish.postgres:
        from fitpipe.publish import postgres

        try:
            postgres.publish(release, target)
        except InputError as error:
            # No longer bad input in the sense that nothing has changed.
            raise FitpipeError(f"{error}\nThe warehouse has the new tables already.") from None
    return Result(record, release)


def finish(settings: Settings, run_id: str) -> Result:
    """Every step after the pull, in this process."""
    _prepare(settings, run_id)
    try:
        return publish(settings, run_id)
    except OvertakenError:
        return catch_up(settings, run_id)


def catch_up(settings: Settings, run_id: str) -> Result:
    """Take every step of an overtaken run again, under the lock so that nothing else crosses it."""
    warehouse = Warehouse(settings)
    with warehouse.lock():
        made = Plan.load(warehouse, run_id)
        if made.builds_on:
            pull_backfills(settings, run_id, made.accept)
        else:
            ingest(settings, run_id, made.as_of, made.accept)
        _prepare(settings, run_id)
        return publish(settings, run_id)


def _prepare(settings: Settings, run_id: str) -> None:
    warehouse = Warehouse(settings)
    if any(plan(warehouse, run_id).values()):
        warm_up()
    label(warehouse, run_id)
    count(warehouse, run_id)
    build(settings, run_id)
    check(settings, run_id)


def _own_plan(warehouse: Warehouse, run_id: str) -> Plan:
    made = Plan.load(warehouse, run_id)
    made.require_same_code()
    return made


def _current_plan(warehouse: Warehouse, run_id: str) -> Plan:
    made, release = Plan.load(warehouse, run_id), warehouse.published()
    overtaken = made.builds_on is not None and release and release.run_id != made.builds_on
    if overtaken or made.backfills != stored_backfills(warehouse):
        raise OvertakenError(f"Run {run_id} crossed a backfill or another run. Start it again.")
    return made
