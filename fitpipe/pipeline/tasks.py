"""The work of the DAGs' tasks, a method for each. Arguments and results are plain JSON."""

import logging
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from fitpipe.core.errors import BlockedError, InputError
from fitpipe.core.settings import Settings, load
from fitpipe.ingest.catalog import month_name
from fitpipe.pipeline import scheduling, steps
from fitpipe.store import Warehouse

log = logging.getLogger(__name__)

# The run's `id`, and the location of its `warehouse`.
Run = dict[str, str]
_DATES, _ANSWERS = ("from", "to", "trained_through"), ("predictions", "scorer")


@dataclass
class Tasks:
    """`deployment` has the fields that the DAGs took from the FITPIPE_ variables."""

    deployment: dict[str, str]

    @cached_property
    def settings(self) -> Settings:
        return load(self.deployment["config"])

    def tables(self) -> list[str]:
        return scheduling.table_names()

    def pull(
        self, params: dict[str, Any], run_after: str, logical_date: str | None, on_schedule: bool
    ) -> Run:
        if params["as_of"]:
            as_of = date.fromisoformat(params["as_of"])
        else:
            due = datetime.fromisoformat(run_after)
            logical = datetime.fromisoformat(logical_date) if logical_date else None
            as_of = scheduling.as_of_for(
                self.settings.timezone, due, logical, on_schedule=on_schedule
            )
        return self._run(steps.pull(self.settings, as_of, params["accept"] or []))

    def begin(self, params: dict[str, Any]) -> tuple[Run, list[list[str]]]:
        from fitpipe.pipeline import backfills

        settings, accept = self.settings, params["accept"] or []
        steps.require_usable(settings, accept)
        if params["remove"] and not any(params[name] for name in (*_DATES, *_ANSWERS)):
            return self._run(backfills.remove_model(settings, params["model"], accept)), []
        if params["remove"] or not all(params[name] for name in _DATES):
            raise InputError("Give from, to and trained_through; or remove alone.")
        first, last, trained = (params[name] for name in _DATES)
        run_id, months = backfills.begin(
            settings,
            params["model"],
            date.fromisoformat(first),
            date.fromisoformat(last),
            trained if trained == "none" else date.fromisoformat(trained),
            params["predictions"],
            params["scorer"],
        )
        catalog = backfills.Job.load(Warehouse(settings), run_id).catalog
        lines = {month_name(m): catalog.rows("orders", m) for m in catalog.months("orders")}
        return self._run(run_id), self._batches({month: lines.get(month, 0) for month in months})

    def score(self, run: Run, months: list[str], params: dict[str, Any]) -> None:
        from fitpipe.pipeline import backfills

        backfills.score(self.settings, run["id"], months, params["scorer"])

    def store(self, run: Run, params: dict[str, Any]) -> None:
        from fitpipe.pipeline import backfills

        step = steps.pull_backfills if params["remove"] else backfills.store
        step(self.settings, run["id"], params["accept"] or [])

    def plan(self, run: Run) -> list[list[str]]:
        if self.deployment["dags_version"] not in ("", scheduling.dags_version()):
            log.warning("These DAGs are from another version of fitpipe. Run `fitpipe dags` again.")
        return self._batches(steps.plan(Warehouse(run["warehouse"]), run["id"]))

    def label(self, run: Run, months: list[str]) -> None:
        log.info("Labelling what is stale from %s to %s", months[0], months[-1])
        steps.label(Warehouse(run["warehouse"]), run["id"], months)

    def count(self, run: Run, months: list[str]) -> None:
        log.info("Counting what is stale from %s to %s", months[0], months[-1])
        steps.count(Warehouse(run["warehouse"]), run["id"], months)

    def build(self, run: Run) -> None:
        steps.build(self.settings, run["id"])

    def check(self, run: Run) -> None:
        try:
            steps.check(self.settings, run["id"])
        except BlockedError:
            # So that its readers learn why its figures are old.
            self.report(run)
            raise

    def publish(self, run: Run) -> dict[str, Any]:
        try:
            result = steps.publish(self.settings, run["id"])
        except steps.OvertakenError:
            result = steps.catch_up(self.settings, run["id"])
        record = result.record
        if is_current := record.outcome != "history_only":
            failed = record.failed_checks or "none"
            log.info("Published as of %s. Failed checks: %s", record.as_of, failed)
        else:
            log.info(
                "Added %s to metric_history. The published tables are newer, as of %s, and stay.",
                record.as_of,
                result.release.as_of,
            )
        alerts = list(record.alerts.values())
        return {"is_current": is_current, "as_of": record.as_of.isoformat(), "alerts": alerts}

    def report(self, run: Run) -> None:
        from fitpipe.report import write_report

        if release := Warehouse(run["warehouse"]).published():
            log.info("Wrote %s", write_report(release))

    def _run(self, run_id: str) -> Run:
        return {"id": run_id, "warehouse": str(Warehouse(self.settings).root)}

    def _batches(self, lines: dict[str, int]) -> list[list[str]]:
        size = self.deployment["lines_per_task"] or str(scheduling.LINES_PER_TASK)
        if not size.isdecimal():
            raise InputError(
                f'FITPIPE_LINES_PER_TASK: "{size}" is no whole number. '
                f"Write it like {scheduling.LINES_PER_TASK}."
            )
        return scheduling.batches(lines, int(size))
