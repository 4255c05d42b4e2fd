"""Work tables out without publishing them, to see what the rules make of the sources."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from fitpipe.core.explanation import Preview
from fitpipe.core.frames import stack
from fitpipe.core.settings import Method, Settings
from fitpipe.pipeline import steps
from fitpipe.pipeline.derive import Candidate
from fitpipe.pipeline.part import Part
from fitpipe.pipeline.plan import Plan
from fitpipe.pipeline.request import new_id, pull_request, resolve_as_of
from fitpipe.store import Warehouse
from fitpipe.store.files import read_parquet, remove


@contextmanager
def _counted(settings: Settings, at_published_date: bool) -> Iterator[Plan]:
    warehouse = Warehouse(settings)
    as_of = warehouse.require_published().as_of if at_published_date else None
    run_id = new_id()
    try:
        pull_request(settings, run_id, resolve_as_of(settings, as_of), (), is_trial=True)
        steps.plan(warehouse, run_id)
        steps.count(warehouse, run_id)
        yield Plan.load(warehouse, run_id)
    finally:
        remove(warehouse.runs / run_id)


def unmapped(settings: Settings) -> pl.DataFrame:
    """The reasons that these settings leave unmapped. It works when the gate blocks every run."""
    with _counted(settings, at_published_date=False) as plan:
        return Candidate(Warehouse(settings), plan).unmapped()


def preview(settings: Settings) -> Preview:
    """The settings against those of the published run. Both see today's sources, so that only the
    edit shows."""
    warehouse = Warehouse(settings)
    published = Method.model_validate(warehouse.require_published().manifest["method"])
    unedited = settings.model_copy(update=dict(published))
    with _counted(unedited, True) as before, _counted(settings, True) as after:
        pairs = zip(before.parts, after.parts, strict=True)
        changes = stack(
            _changes(warehouse, *pair) for pair in pairs if pair[0].labels(warehouse).exists()
        )
        old, new = (_recalls(Candidate(warehouse, plan), settings) for plan in (before, after))
    if changes.height:
        changes = changes.group_by(pl.exclude("lines")).agg(pl.sum("lines"))
        changes = changes.sort(-pl.col("lines").cast(pl.Int64), pl.exclude("lines"))
    key = ["model", "class_order", "class"]
    recalls = old.join(new, on=key, how="full", coalesce=True, suffix="_after").sort(key)
    return Preview(before.as_of, changes, recalls.drop("class_order"))


def _changes(warehouse: Warehouse, before: Part, after: Part) -> pl.DataFrame:
    line = ["order_id", "line_id"]
    old, new = (
        read_parquet(part.labels(warehouse), [*line, "rule", "label"]) for part in (before, after)
    )
    both = old.join(new, on=line, suffix="_after").drop(line)
    differs = pl.col("rule").ne_missing(pl.col("rule_after")) | pl.col("label").ne_missing(
        pl.col("label_after")
    )
    return both.filter(differs).group_by(pl.all()).len("lines")


def _recalls(candidate: Candidate, settings: Settings) -> pl.DataFrame:
    overall = candidate.tables(settings)[0]["class_metrics"].filter(grain="all", dimension="all")
    return overall.select("model", "class_order", "class", "support", "recall")
