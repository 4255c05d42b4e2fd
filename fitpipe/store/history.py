"""The record of each run."""

from datetime import date, datetime
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from fitpipe.core import parallel
from fitpipe.store.kept import read_kept, write_kept
from fitpipe.store.ownership import ID, own
from fitpipe.store.warehouse import Warehouse


class Headline(BaseModel):
    """One model's all-time figures, and what they were worked out from."""

    figures: dict[str, Any]
    versions: list[str]
    # By a digest of each month's orders, a checksum of the model's answers on them.
    answers: dict[str, str]


class Record(BaseModel):
    """The columns of the `runs` table, and what `metric_history` and alerts need."""

    run_id: str
    as_of: date
    started_at: datetime
    pulled_at: datetime
    finished_at: datetime
    command: str
    outcome: Literal["published", "history_only", "blocked"]
    fitpipe_version: str
    rules_version: str
    data_version: str
    predictions_version: str
    scoring_version: str
    order_lines: int
    labelled_lines: int
    restated: str | None
    failed_checks: str | None
    accepted_checks: str | None
    headlines: dict[str, Headline]
    # The alerts that this run was the first to announce: id to message.
    alerts: dict[str, str]


def save_record(warehouse: Warehouse, record: Record) -> None:
    write_kept(warehouse.history / f"{record.run_id}.json", record.model_dump(mode="json"))


def has_published(warehouse: Warehouse, run_id: str) -> bool:
    """Whether the run has ended in new tables, or in a row of the history."""
    record = read_kept(Record, warehouse.history / f"{run_id}.json")
    return record is not None and record.outcome != "blocked"


def load_records(warehouse: Warehouse) -> dict[str, Record]:
    """Every run, by id, in the order that they pulled."""
    files = own(warehouse.history, rf"{ID}\.json")
    records = filter(None, parallel.each(partial(read_kept, Record), files))
    return {record.run_id: record for record in sorted(records, key=lambda r: r.pulled_at)}
