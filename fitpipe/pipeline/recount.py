"""Count the published run's facts again when asked: for some days or segments, or for a pair of
models that no run compares. Nothing is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import combinations, groupby

import polars as pl
from polars import col

from fitpipe.analyses import (
    advice_outcomes,
    analyse,
    experiment_results,
    holdout_matrices,
    model_comparisons,
    return_rates,
    size_accuracy,
)
from fitpipe.core import parallel
from fitpipe.core.errors import InputError
from fitpipe.core.facts import Frames, attribute
from fitpipe.core.frames import stack
from fitpipe.core.settings import Settings
from fitpipe.core.tables import tables
from fitpipe.metrics import matrices
from fitpipe.metrics.counts import Count, whole_garments
from fitpipe.metrics.dimensions import folded, segment_columns, segment_of
from fitpipe.metrics.pairs import compared_pairs
from fitpipe.metrics.totals import SEGMENT_LINES, Span, Totals
from fitpipe.pipeline.plan import Month, Plan, published_plan
from fitpipe.pipeline.stored_facts import Facts
from fitpipe.store import Release, Warehouse
from fitpipe.store.parts import Parts

ANALYSES = [
    module.ANALYSIS
    for module in (
        *(advice_outcomes, experiment_results, holdout_matrices),
        *(model_comparisons, return_rates, size_accuracy),
    )
]


@dataclass(frozen=True)
class Selection:
    """Order lines from `start` to `end` that are in all of these segments."""

    start: date | None = None
    end: date | None = None
    segments: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        days = (f"{word} {day}" for word, day in (("from", self.start), ("to", self.end)) if day)
        parts = [" ".join(days), *(f"{name} = {value}" for name, value in self.segments.items())]
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Recounted(Release):
    """Reads like a release. Tables that were not counted again are empty."""

    frames: Frames

    def scan(self, table: str) -> pl.LazyFrame:
        return tables()[table].conform(self.frames.get(table, pl.DataFrame())).lazy()


def recount(warehouse: Warehouse, selection: Selection, models: Sequence[str] = ()) -> Release:
    """The metric tables and the ANALYSES on the selected lines, for these models or for all.
    They have no months, weeks or days."""
    release, plan = warehouse.require_published(), published_plan(warehouse)
    if plan is None or not (facts := _stored_facts(warehouse, plan)):
        raise InputError(
            "This needs the labelled lines of the published run, and the cache does not have "
            "them.\nRun `fitpipe run`, and then ask again."
        )
    in_range = col("order_date").is_between(selection.start or date.min, selection.end or date.max)
    days = facts.line_days.filter(in_range)
    counts = [*matrices.COUNTS, *(count for each in ANALYSES for count in each.counts)]
    only = in_range & _in_segments(selection, facts)
    counting = replace(facts.counting, counts=counts, only=only)
    models = sorted(models or facts.models)
    subjects = [(), *combinations(models, 1), *compared_pairs(models)]

    touched, cut = set(days["month"]), set(facts.line_days.filter(~in_range)["month"])
    months = [month for month in facts.months if month.first_day in touched]
    whole = {m.number for m in months if m.first_day not in cut and not selection.segments}
    own = [s for s in facts.sums if s.month.number in whole and s.models in subjects]
    missing = facts.parts.missing(s.name for s in own)
    # The run has counted the months that are selected whole.
    known = {(s.month.number, s.models): s.name for s in own if s.name not in missing}

    def due(month: Month) -> tuple[tuple[str, ...], ...]:
        scored = set(facts.models_of(month))
        return tuple(s for s in subjects if set(s) <= scored and (month.number, s) not in known)

    def count(batch: list[Month]) -> list[dict[Count, pl.DataFrame]]:
        loaded = facts.load(counting, batch, models)
        return [loaded.count(*subject) for subject in due(batch[0])]

    batches = [b for left, alike in groupby(months, due) if left for b in facts.batches(alike)]
    at_once = plan.catalog.months_at_once()
    counted = [sums for batch in parallel.each(count, batches, at_once) for sums in batch]

    def stored(count: Count) -> pl.DataFrame:
        fresh = (s[count].drop("month") for s in counted if count in s and s[count].height)
        return stack([*facts.parts.small(known.values(), count.query), *fresh])

    if stored(SEGMENT_LINES).is_empty():
        raise InputError(f"No order line is selected by: {selection}.\nWiden the selection.")
    starts: dict[Span, date] = {"all": days["order_date"].min()}  # type: ignore[dict-item]
    starts |= {"recent": counting.recent_start} if counting.recent_start else {}
    undated = plan.method.grains.model_copy(update={"overall": (), "segments": ()})
    settings = Settings.model_construct(**dict(plan.method.model_copy(update={"grains": undated})))
    totals = Totals(settings, plan.as_of, plan.horizons, starts, counting.dimensions, stored)
    found = analyse(ANALYSES, totals, matrices.metric_tables(totals, days) | {"line_days": days})
    found |= {name: release.scan(name).collect() for name in ("quality_results", "input_rows")}
    coverage = release.scan("prediction_coverage").filter(col("model").is_in(models))
    # Coverage is not kept by segment, so there it only names the models.
    unknown = pl.selectors.integer() * 0
    coverage = coverage.with_columns(unknown) if selection.segments else coverage.filter(only)
    found["prediction_coverage"] = coverage.collect()
    return Recounted(release.folder, found)


def _stored_facts(warehouse: Warehouse, plan: Plan) -> Facts | None:
    names = (name for month in plan.months for name in month.partitions())
    return None if Parts(warehouse).missing(names) else Facts(warehouse, plan)


def _in_segments(selection: Selection, facts: Facts) -> pl.Expr:
    dimensions = [d for d in facts.counting.dimensions if whole_garments(d)]
    known, edges = segment_columns(dimensions), facts.plan.method.band_edges()
    if unknown := [column for column in selection.segments if column not in known]:
        raise InputError(
            f"Lines cannot be selected by {unknown[0]}. Found: {', '.join(known) or 'none'}.\n"
            "Name one of those, or add the column to `segments` in the settings and run again."
        )
    is_in = (
        folded(segment_of(col(attribute(column)), edges.get(column))) == folded(pl.lit(value))
        for column, value in selection.segments.items()
    )
    return pl.all_horizontal(True, *is_in)
