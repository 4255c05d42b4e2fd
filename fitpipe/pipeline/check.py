"""The check step: put a run's built tables to the gate."""

from datetime import date, timedelta
from functools import partial
from importlib.metadata import version

import polars as pl
from pydantic import BaseModel

from fitpipe.core.errors import BlockedError
from fitpipe.core.evidence import Evidence
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.settings import Settings
from fitpipe.core.settings.sources import BACKFILL_PREFIX
from fitpipe.core.tables import tables
from fitpipe.labels import rules_version
from fitpipe.matching.failed_joins import describe_join
from fitpipe.pipeline.built import Built
from fitpipe.pipeline.plan import Plan
from fitpipe.pipeline.request import now
from fitpipe.publish.releases import File, Files, write_tables
from fitpipe.publish.run_tables import headlines
from fitpipe.quality import gate
from fitpipe.quality.measures import rows_to_remember
from fitpipe.store import Warehouse
from fitpipe.store.files import Location, read_parquet, write_json, write_parquet
from fitpipe.store.history import Record, save_record
from fitpipe.store.release import ROW_DAYS

CHECKED = "checked.json"
_JUDGED = (
    *("confusion_cells", "class_metrics", "segment_metrics"),
    *("label_coverage", "prediction_coverage", "unmapped_reasons", "rejected_rows"),
)


class Checked(BaseModel):
    """Tables that have passed, and wait in the run's folder to be published."""

    record: Record
    # By table and name: where the file is within the warehouse, and its fingerprint.
    files: dict[str, dict[str, tuple[str, str]]]

    def located(self, warehouse: Warehouse) -> Files:
        return {
            table: {name: File(warehouse.root / at, digest) for name, (at, digest) in parts.items()}
            for table, parts in self.files.items()
        }


def staging(warehouse: Warehouse, run_id: str) -> Location:
    return warehouse.runs / run_id / "tables"


def findings_file(warehouse: Warehouse, plan: Plan) -> Location:
    """A backfill, of a model or of an older date, does not show whether today's run passes."""
    release = warehouse.published()
    is_backfill = plan.command == "backfill" or (release and release.as_of > plan.as_of)
    return warehouse.blocked_backfill if is_backfill else warehouse.blocked


def check(settings: Settings, plan: Plan) -> None:
    """Stage the built tables; or record the findings and raise BlockedError."""
    warehouse = Warehouse(settings)
    folder, built = staging(warehouse, plan.run_id), Built.load(warehouse, plan)
    suites = settings.quality.suites
    evidence = Evidence(
        as_of=plan.as_of,
        horizons=plan.horizons,
        line_days=built.frame("line_days"),
        read_rows=built.frame("read_rows"),
        row_days=built.frame("row_days"),
        previous_row_days=_previous_row_days(warehouse),
        unmatched_models=built.frame("unmatched_models"),
        longest_line_window=max(
            (s.longest_window or 0 for s in plan.catalog.partitions("orders")), default=0
        ),
        early_returns=built.frame("early_returns"),
        lookup_days=built.frame("lookup_days"),
        holds=plan.holds,
        describe_join=partial(describe_join, plan.scope(warehouse)),
        tables={
            name: built.table(name, name in suites) for name in {*_JUDGED, *suites} & {*tables()}
        },
    )
    results = gate.check(evidence, settings.model_copy(update=dict(plan.method)), plan.accept)
    results = tables()["quality_results"].conform(results.with_columns(run_id=pl.lit(plan.run_id)))
    record = _record(plan, built, evidence, results)
    if record.outcome == "blocked":
        save_record(warehouse, record)
        file = findings_file(warehouse, plan)
        write_json(file, results.to_dicts())
        findings = results.filter(severity="blocking", outcome="failed")
        listed = "".join(
            f"\n\n{name}: {text}" for name, text in findings["check_name", "message"].rows()
        )
        raise BlockedError(
            f"The quality gate blocked the run, and nothing was published.{listed}\n\n"
            f"All findings are in {file}."
        )
    files = built.files() | write_tables(folder, {"quality_results": results})
    accepted = results.filter(outcome="accepted")["check_name"].to_list()
    write_parquet(folder / ROW_DAYS, rows_to_remember(evidence, accepted))
    within = {
        table: {name: (warehouse.within(at), digest) for name, (at, digest) in parts.items()}
        for table, parts in files.items()
    }
    write_json(folder / CHECKED, Checked(record=record, files=within).model_dump(mode="json"))


def _previous_row_days(warehouse: Warehouse) -> pl.DataFrame | None:
    if (release := warehouse.published()) is None:
        return None
    # Removing a backfill is asked for, and is no loss of history.
    rows = read_parquet(release.folder / ROW_DAYS)
    return rows.filter(~pl.col("source").str.starts_with(BACKFILL_PREFIX))


def _record(plan: Plan, built: Built, evidence: Evidence, results: pl.DataFrame) -> Record:
    def checks(outcome: str) -> str | None:
        return ", ".join(results.filter(outcome=outcome)["check_name"].unique().sort()) or None

    method, lines = plan.method, evidence.line_days
    is_blocked = results.filter(severity="blocking", outcome="failed").height
    return Record(
        run_id=plan.run_id,
        as_of=plan.as_of,
        started_at=plan.started_at,
        pulled_at=plan.pulled_at,
        finished_at=now(),
        command=plan.command,
        outcome="blocked" if is_blocked else "published",
        fitpipe_version=version("fitpipe"),
        rules_version=rules_version(method.labels),
        data_version=fingerprint(
            plan.version_of("orders", "returns", "feedback", "products or customers"), plan.horizons
        ),
        predictions_version=plan.version_of("predictions", "model settings"),
        scoring_version=fingerprint(
            plan.segments, method.band_edges(), method.grains, method.costs
        ),
        order_lines=int(lines["lines"].sum()),
        labelled_lines=int(lines.filter(status="labelled")["lines"].sum()),
        restated=plan.describe_restated(),
        failed_checks=checks("failed"),
        accepted_checks=checks("accepted"),
        headlines=headlines(evidence.tables, built.answer_sums()),
        alerts={} if is_blocked else _news(built.table("alerts"), built.recent_start) | _gaps(plan),
    )


def _news(alerts: pl.DataFrame, recent_start: date | None) -> dict[str, str]:
    """The alerts worth announcing. A first run finds every change in history, and most are old."""
    since = recent_start - timedelta(weeks=8) if recent_start else date.min
    return dict(alerts.filter(pl.col("detected_week") >= since)["alert_id", "message"].rows())


def _gaps(plan: Plan) -> dict[str, str]:
    """A gap in a feed fails no task, so it is announced too. Its id has only the month in which
    it began, since more data may move the day."""
    return {
        f"feed_gap {subject} {hold.first_day:%Y-%m}": (
            f"{subject} lacks returns from {hold.first_day}, so order lines wait for "
            "their labels. The warning feed_gap, in `fitpipe show` and the report, says more."
        )
        for hold in plan.holds
        if hold.rule == "feed_gap" and hold.first_day
        for subject in [
            f"Category {hold.category}" if hold.category else f"Source {', '.join(hold.sources)}"
        ]
    }
