"""The `runs` and `metric_history` tables."""

from collections.abc import Collection, Iterator
from datetime import date
from typing import Any

import polars as pl

from fitpipe.core.tables import tables
from fitpipe.store.history import Headline, Record


def headlines(
    found: dict[str, pl.DataFrame], answers: dict[str, dict[str, str]]
) -> dict[str, Headline]:
    """Each model's all-time figures, from a run's tables."""
    segments = found["segment_metrics"].filter(grain="all")
    recalls = found["class_metrics"].filter(grain="all", dimension="all")
    wanted = set(tables()["metric_history"].schema)
    result = {}
    for row in segments.filter(dimension="all").iter_rows(named=True):
        model = row["model"]
        own = recalls.filter(model=model).select("class", "recall")
        figures = row | {f"recall_{name}": recall for name, recall in own.iter_rows()}
        result[model] = Headline(
            figures={name: value for name, value in figures.items() if name in wanted},
            versions=segments.filter(model=model, dimension="version")["segment"].to_list(),
            answers=answers.get(model, {}),
        )
    return result


def history_tables(records: Collection[Record], current: str) -> dict[str, pl.DataFrame]:
    """Both tables, from records in the order that they pulled. `current` is the run published."""
    rows = {
        "runs": [dict(record) | {"is_current": record.run_id == current} for record in records],
        "metric_history": list(_metric_history(records)),
    }
    return {name: pl.DataFrame(given, schema=tables()[name].schema) for name, given in rows.items()}


def _metric_history(records: Collection[Record]) -> Iterator[dict[str, Any]]:
    """What was published for a date stands. A later look back only fills the gaps."""
    standing: dict[tuple[date, str], Record] = {}
    for outcome in ("history_only", "published"):
        latest = {record.as_of: record for record in records if record.outcome == outcome}
        standing |= {(day, model): run for day, run in latest.items() for model in run.headlines}
    previous: dict[str, Record] = {}
    for (_, model), record in sorted(standing.items()):
        moved_by = _moved_by(model, previous[model], record) if model in previous else None
        yield dict(record) | record.headlines[model].figures | {"moved_by": moved_by}
        previous[model] = record


def _moved_by(model: str, before: Record, after: Record) -> str:
    old, new = before.headlines[model], after.headlines[model]
    same_orders = old.answers.keys() & new.answers.keys()
    answers_differ = any(old.answers[orders] != new.answers[orders] for orders in same_orders)
    causes = {
        "data": before.data_version != after.data_version,
        "rules": before.rules_version != after.rules_version,
        "model": answers_differ or old.versions != new.versions,
        "scoring": before.scoring_version != after.scoring_version,
    }
    return ", ".join(cause for cause, changed in causes.items() if changed) or "nothing"
