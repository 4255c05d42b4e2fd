"""Add the months' cells up into the three metric tables, at every grain."""

from datetime import date, timedelta

import polars as pl
from polars import col

from fitpipe.core.classes import CLASSES, UNKNOWN
from fitpipe.core.database import query
from fitpipe.core.facts import CLASS, Frames
from fitpipe.core.frames import stack
from fitpipe.core.settings.scoring import PREDICTION_SEGMENTS
from fitpipe.metrics.counts import Count
from fitpipe.metrics.dimensions import OVERALL, SEGMENT
from fitpipe.metrics.fact_tables import RECENT_DAYS
from fitpipe.metrics.measures import measure
from fitpipe.metrics.totals import SEGMENT_LINES, Totals

CELLS = Count("cells", by=lambda dimension: bool(dimension.columns))
AREA_CELLS = Count("metrics/area_cells", needs=("predicted_area",))
PREDICTION_DAYS = Count("metrics/prediction_days", measures=("^.*_lines$",))
COUNTS = (SEGMENT_LINES, CELLS, AREA_CELLS, PREDICTION_DAYS)

_LENGTHS = {"month": "1mo", "week": "1w", "day": "1d"}
_MATRIX = ["model", "grain", "period_start", *SEGMENT]


def metric_tables(totals: Totals, line_days: pl.DataFrame) -> Frames:
    """confusion_cells, class_metrics and segment_metrics; nothing where no line counts."""
    cells = stack([_without_unused(totals.sums(CELLS), totals), totals.sums(AREA_CELLS)])
    if cells.is_empty():
        return {}
    periods = periods_of(totals, cells["day"], line_days)
    limit = {"max_segments": totals.settings.grains.max_segments}
    return measured(query("metrics/roll_up", limit, cells=cells, periods=periods), totals)


def measured(counts: pl.DataFrame, totals: Totals) -> Frames:
    """The three tables, from the `lines` of each matrix by `actual` and `predicted`."""
    misfit_only = [dimension.name for dimension in totals.dimensions if dimension.misfit_only]
    matrices = (
        counts.group_by(*_MATRIX, "is_partial")
        .agg(unexplained_lines=col("lines").filter(col("actual").is_null()).sum())
        .sort("grain", "period_start", "model", col("dimension") != OVERALL, *SEGMENT)
        .with_columns(misfit_only=col("dimension").is_in(misfit_only))
    )
    counts = counts.drop_nulls("actual").join(matrices.with_row_index("matrix"), on=_MATRIX)
    counts = counts.select(
        "matrix",
        "lines",
        actual_order=col("actual").cast(CLASS).to_physical(),
        predicted_order=col("predicted").cast(CLASS).to_physical(),
    )
    costs = totals.settings.costs.matrix()
    return vars(measure(matrices, counts, CLASSES, range(len(CLASSES)), costs))


def periods_of(totals: Totals, days: pl.Series, line_days: pl.DataFrame) -> pl.DataFrame:
    """For each `day`, overall and by segment (`is_overall`), the periods that it may go into:
    `grain`, `period_start` and `is_partial`. Of a day's rows, `recent` takes the recent ones."""
    pending = line_days.filter(status="pending")["order_date"].unique()
    days = pl.concat([days.unique(), pending]).unique()
    grains, day = totals.settings.grains, col("day")
    starts = {grain: day.dt.truncate(length) for grain, length in _LENGTHS.items()}
    starts |= {span: pl.lit(start) for span, start in totals.starts.items()}
    recent = totals.starts.get("recent", date.min)
    is_pending = day.is_in(pending.implode()) & (
        (col("grain") != "recent") | day.is_between(recent, recent + timedelta(RECENT_DAYS - 1))
    )
    return pl.concat(
        days.to_frame("day").with_columns(grain=pl.lit(grain), period_start=start, is_overall=whole)
        for whole, asked in ((True, grains.overall), (False, grains.segments))
        for grain, start in starts.items()
        if grain in asked or grain in totals.starts
    ).with_columns(is_partial=is_pending.any().over("grain", "period_start"))


def _without_unused(cells: pl.DataFrame, totals: Totals) -> pl.DataFrame:
    """`version` and `shown` are segments only for the models that have them."""
    for column in PREDICTION_SEGMENTS if cells.height else ():
        having = cells.filter(col("segment") != UNKNOWN, dimension=column)["model"].unique()
        own = [dimension.name for dimension in totals.dimensions if column in dimension.columns]
        cells = cells.filter(~col("dimension").is_in(own) | col("model").is_in(having.implode()))
    return cells
