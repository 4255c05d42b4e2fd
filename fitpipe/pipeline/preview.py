"""Work tables out without publishing them, to see what the rules make of the sources."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from fitpipe.core.explanation import Preview
from fitpipe.core.frames import stack
from fitpipe.core.settings import ScoringSettings, Settings
from fitpipe.pipeline import steps
from fitpipe.pipeline.building import Build
from fitpipe.pipeline.plan import Month, Plan
from fitpipe.pipeline.request import ingest, new_id, resolve_as_of
from fitpipe.store import Warehouse
from fitpipe.store.files import remove
from fitpipe.store.parts import Parts


@contextmanager
def _labelled(settings: Settings, at_published_date: bool) -> Iterator[Plan]:
    warehouse = Warehouse(settings)
    as_of = warehouse.require_published().as_of if at_published_date else None
    run_id = new_id()
    try:
        ingest(settings, run_id, resolve_as_of(settings, as_of), (), is_trial=True)
        steps.plan(warehouse, run_id)
        steps.label(warehouse, run_id)
        yield Plan.load(warehouse, run_id)
    finally:
        remove(warehouse.runs / run_id)


def unmapped(settings: Settings) -> pl.DataFrame:
    """The reasons that these settings leave unmapped. It works when the gate blocks every run."""
    with _labelled(settings, at_published_date=False) as plan:
        return Build(Warehouse(settings), plan, settings).unmapped_reasons()


def preview(settings: Settings) -> Preview:
    """The settings against those of the published run. Both see today's sources, so that only the
    edit shows."""
    warehouse = Warehouse(settings)
    published = ScoringSettings.model_validate(warehouse.require_published().manifest["method"])
    unedited = settings.model_copy(update=dict(published))
    with _labelled(unedited, True) as before, _labelled(settings, True) as after:
        pairs = zip(before.months, after.months, strict=True)
        changes = stack(_changes(warehouse, *pair) for pair in pairs)
        old, new = (_recalls(warehouse, plan, settings) for plan in (before, after))
    if changes.height:
        changes = changes.group_by(pl.exclude("lines")).agg(pl.sum("lines"))
        changes = changes.sort(-pl.col("lines").cast(pl.Int64), pl.exclude("lines"))
    key = ["model", "class_order", "class"]
    recalls = old.join(new, on=key, how="full", coalesce=True, suffix="_after").sort(key)
    return Preview(before.as_of, changes, recalls.drop("class_order"))


def _changes(warehouse: Warehouse, before: Month, after: Month) -> pl.DataFrame:
    line = ["order_id", "line_id"]
    old, new = (
        Parts(warehouse).scan(month.labelled_lines, "fit_labels").select(*line, "rule", "label")
        for month in (before, after)
    )
    both = old.join(new, on=line, suffix="_after").drop(line)
    differs = pl.col("rule").ne_missing(pl.col("rule_after")) | pl.col("label").ne_missing(
        pl.col("label_after")
    )
    return both.filter(differs).group_by(pl.all()).len("lines").collect()


def _recalls(warehouse: Warehouse, plan: Plan, settings: Settings) -> pl.DataFrame:
    steps.count(warehouse, plan.run_id)
    overall = Build(warehouse, plan, settings).tables()["class_metrics"]
    overall = overall.filter(grain="all", dimension="all")
    return overall.select("model", "class_order", "class", "support", "recall")
