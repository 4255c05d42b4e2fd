"""Publish a run that has passed the gate. The caller holds the warehouse's lock."""

from fitpipe.core.errors import InputError
from fitpipe.ingest.accumulate import admit
from fitpipe.pipeline.check import CHECKED, Checked, findings_file, staging
from fitpipe.pipeline.plan import Plan
from fitpipe.pipeline.request import new_id, now
from fitpipe.publish.releases import assemble, files_of, switch, write_tables
from fitpipe.publish.run_tables import history_tables
from fitpipe.store import Release, Warehouse
from fitpipe.store.files import read_json, remove
from fitpipe.store.history import Record, load_records, save_record
from fitpipe.store.ownership import require_own_places
from fitpipe.store.release import ROW_DAYS


def settled_records(warehouse: Warehouse) -> dict[str, Record]:
    """Every run's record, with that of a run that was killed just after it switched readers."""
    records = load_records(warehouse)
    if release := warehouse.published():
        last = Record.model_validate(release.manifest["record"])
        if records.get(last.run_id) != last:
            switch(warehouse, release)
            save_record(warehouse, last)
            return load_records(warehouse)
    return records


def commit(warehouse: Warehouse, plan: Plan, records: dict[str, Record]) -> Record:
    """Replace the tables; or where newer ones are in place, add to the history alone."""
    require_own_places(warehouse)
    folder, current = staging(warehouse, plan.run_id), warehouse.published()
    if (document := read_json(folder / CHECKED)) is None:
        raise InputError(f"Run {plan.run_id} has not passed the quality gate. Run its check first.")
    checked = Checked.model_validate(document)
    announced = {alert for record in records.values() for alert in record.alerts}
    alerts = {key: text for key, text in checked.record.alerts.items() if key not in announced}
    record = checked.record.model_copy(update={"finished_at": now(), "alerts": alerts})
    if current and _is_newer(current, plan):
        record.outcome, record.alerts = "history_only", {}
        files, row_days, manifest = files_of(current), current.folder / ROW_DAYS, current.manifest
    else:
        admit(warehouse, plan.catalog)
        files, row_days = checked.located(warehouse), folder / ROW_DAYS
        manifest = plan.model_dump(
            mode="json", include={"run_id", "as_of", "horizons", "pulled_at", "method", "settings"}
        )
        manifest["costs"] = plan.method.costs.matrix()
    every = sorted((records | {record.run_id: record}).values(), key=lambda run: run.pulled_at)
    files |= write_tables(folder, history_tables(every, manifest["run_id"]))
    own = {
        "sequence": current.manifest["sequence"] + 1 if current else 1,
        "published_at": record.finished_at.isoformat(),
        "record": record.model_dump(mode="json"),
    }
    release = assemble(warehouse.releases / new_id(), files, row_days, manifest | own)
    switch(warehouse, release, current)
    save_record(warehouse, record)
    remove(findings_file(warehouse, plan))
    return record


def _is_newer(release: Release, plan: Plan) -> bool:
    pulled_at = plan.pulled_at.fromisoformat(release.manifest["pulled_at"])
    return (release.as_of, pulled_at) > (plan.as_of, plan.pulled_at)
