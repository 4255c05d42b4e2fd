"""The steps of a run. Each needs only a run's id, so any process can take the next one, and each
can be repeated."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import polars as pl

from fitpipe.core import parallel
from fitpipe.core.errors import BlockedError, FitpipeError, InputError, storage_faults
from fitpipe.core.fingerprint import code_version
from fitpipe.core.settings import Settings
from fitpipe.ingest.catalog import month_name
from fitpipe.ingest.refresh import is_usable
from fitpipe.matching.lookups import load_lookups
from fitpipe.pipeline import check as checking
from fitpipe.pipeline.cleanup import clean_up
from fitpipe.pipeline.commit import commit, settled_records
from fitpipe.pipeline.part import Part, build_part
from fitpipe.pipeline.plan import Plan, make_plan, published_plan
from fitpipe.pipeline.request import Request, new_id, pull_request, resolve_as_of
from fitpipe.quality.suites import validate_accept
from fitpipe.quality.validator import warm_up
from fitpipe.store import Release, Warehouse
from fitpipe.store.backfills import stored_backfills
from fitpipe.store.history import Record, has_published

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """What a run did, and the tables that are published now."""

    record: Record
    release: Release

    def table(self, name: str) -> pl.DataFrame:
        return self.release.scan(name).collect()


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
    return pull_request(settings, new_id(), resolve_as_of(settings, as_of), accept).run_id


@storage_faults()
def pull_backfills(settings: Settings, run_id: str, accept: Collection[str] = ()) -> Request:
    """Put the stored backfills beside the published run's rows, at its date and by its settings."""
    warehouse = Warehouse(settings)
    with warehouse.lock():
        release, base = warehouse.require_published(), published_plan(warehouse)
        usable = base if base and is_usable(warehouse, base.catalog) else None
        # What was accepted for these rows stays accepted.
        passed = [*accept, *(usable.accept if usable else ())]
        request = pull_request(settings, run_id, release.as_of, passed, usable)
        request.command, request.builds_on = "backfill", release.run_id
        request.save(warehouse)
    return request


@storage_faults()
def plan(warehouse: Warehouse, run_id: str) -> list[str]:
    """Gives the stale months, which `count` may take in any order, on any host."""
    with warehouse.lock():
        made = make_plan(warehouse, Request.load(warehouse, run_id))
        made.save(warehouse)
    log.info("Months to redo: %s", made.describe_restated() or "none")
    return [month_name(part.month) for part in made.stale(warehouse)]


@storage_faults()
def count(warehouse: Warehouse, run_id: str, months: Collection[str] | None = None) -> None:
    """Label and count these months, or all stale ones."""
    made = Plan.load(warehouse, run_id)
    if made.catalog.code != code_version():
        raise InputError(
            "This worker's fitpipe or polars differs from the one that planned the run. "
            "Install the same versions everywhere, and start the run again."
        )
    parts = [p for p in made.stale(warehouse) if months is None or month_name(p.month) in months]
    scope = made.scope(warehouse)
    lookups = load_lookups(scope) if parts else []

    def build(part: Part) -> None:
        build_part(scope, part, lookups, made.horizons, made.segments)

    for done, _ in enumerate(parallel.each(build, parts, made.catalog.months_at_once()), start=1):
        log.debug("Labelling and counting: month %s of %s", done, len(parts))


@storage_faults()
def check(settings: Settings, run_id: str) -> None:
    """Derive the tables and put them to the gate. Raises BlockedError if it stops them."""
    warehouse = Warehouse(settings)
    if has_published(warehouse, run_id):
        # A second verdict could only overwrite the record of what was published.
        return
    log.debug("Deriving and checking the tables")
    warm_up()
    try:
        checking.check(settings, Plan.load(warehouse, run_id))
    except BlockedError:
        # The gate may stay shut for weeks, while each run adds to the cache.
        with warehouse.lock():
            clean_up(warehouse, settled_records(warehouse))
        raise


@storage_faults()
def publish(settings: Settings, run_id: str) -> Result:
    """Switch every target to the run's tables, unless newer ones are in place."""
    log.debug("Publishing")
    warehouse = Warehouse(settings)
    with warehouse.lock():
        records = settled_records(warehouse)
        record = records.get(run_id)
        if record is None or record.outcome == "blocked":
            record = commit(warehouse, _up_to_date(settings, warehouse, run_id), records)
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
    return publish(settings, run_id)


def _prepare(settings: Settings, run_id: str) -> None:
    warehouse = Warehouse(settings)
    plan(warehouse, run_id)
    count(warehouse, run_id)
    check(settings, run_id)


def _up_to_date(settings: Settings, warehouse: Warehouse, run_id: str) -> Plan:
    """The run's plan. If a backfill and a run crossed, the later to publish takes in the other."""
    made, release = Plan.load(warehouse, run_id), warehouse.published()
    overtaken = made.builds_on is not None and release and release.run_id != made.builds_on
    if not overtaken and made.backfills == stored_backfills(warehouse):
        return made
    if made.builds_on:
        pull_backfills(settings, run_id, made.accept)
    else:
        pull_request(settings, run_id, made.as_of, made.accept)
    _prepare(settings, run_id)
    return Plan.load(warehouse, run_id)
