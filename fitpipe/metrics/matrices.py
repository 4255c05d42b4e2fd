"""Add the months' cells up into the three metric tables, at every grain."""

from datetime import date, timedelta

import polars as pl
from polars import col

from fitpipe.core.classes import CLASSES, UNKNOWN
from fitpipe.core.facts import Frames
from fitpipe.core.frames import stack
from fitpipe.core.settings.scoring import PREDICTION_SEGMENTS
from fitpipe.metrics.counts import Count
from fitpipe.metrics.dimensions import OVERALL, SEGMENT
from fitpipe.metrics.fact_tables import RECENT_DAYS
from fitpipe.metrics.matrix_metrics import measure
from fitpipe.metrics.statistics import class_position
from fitpipe.metrics.totals import SEGMENT_LINES, Totals

CELLS = Count("cells", by=lambda dimension: bool(dimension.columns))
AREA_CELLS = Count("metrics/area_cells", needs=("predicted_area",))
PREDICTION_DAYS = Count("metrics/prediction_days", measures=("^.*_lines$",))
COUNTS = (SEGMENT_LINES, CELLS, AREA_CELLS, PREDICTION_DAYS)

_LENGTHS = {"month": "1mo", "week": "1w", "day": "1d"}
_MATRIX = ["model", "grain", "period_start", *SEGMENT]
_CELLS = [f"{actual} as {answer}" for actual in (*CLASSES, "unexplained") for answer in CLASSES]


def metric_tables(totals: Totals, line_days: pl.DataFrame) -> Frames:
    """confusion_cells, class_metrics and segment_metrics; nothing where no line counts."""
    cells = stack([_without_unused(totals.rows(CELLS), totals), totals.rows(AREA_CELLS)])
    if cells.is_empty():
        return {}
    cells = by_cell(cells)
    return measured(in_periods(cells, totals, line_days), totals)


def by_cell(counts: pl.DataFrame) -> pl.DataFrame:
    """A column for each cell, in place of `actual`, `predicted` and `lines`."""
    cell = class_position("actual") * len(CLASSES) + class_position("predicted")
    sums = ((col("lines") * (col("cell") == at)).sum().alias(n) for at, n in enumerate(_CELLS))
    rows = counts.lazy().with_columns(cell=cell).drop("actual", "predicted")
    return rows.group_by(pl.exclude("cell", "lines")).agg(sums).collect()


def measured(cells: pl.DataFrame, totals: Totals) -> Frames:
    """The three tables, from each matrix's lines `by_cell`."""
    misfit_only = [dimension.name for dimension in totals.dimensions if dimension.misfit_only]
    matrices = (
        cells.group_by(*_MATRIX, "is_partial")
        .agg(pl.sum(*_CELLS).cast(pl.Float64))
        .cast({pl.Categorical: pl.String})
        .sort("grain", "period_start", "model", col("dimension") != OVERALL, *SEGMENT)
    )
    size, costs = len(CLASSES), totals.settings.costs.matrix()
    lines = matrices.select(_CELLS).to_numpy(order="c").reshape(-1, size + 1, size)
    matrices = matrices.drop(_CELLS).with_columns(
        unexplained_lines=lines[:, size].sum(1), misfit_only=col("dimension").is_in(misfit_only)
    )
    return vars(measure(matrices, lines[:, :size], CLASSES, range(size), costs))


def in_periods(rows: pl.DataFrame, totals: Totals, line_days: pl.DataFrame) -> pl.DataFrame:
    """Each row once for every period that holds its `day`. The overall segment may have more
    grains than the others, and a dimension with too many segments has no dated periods."""
    sizes = rows.select(SEGMENT).unique().group_by("dimension").len()
    too_fine = sizes.filter(col("len") > totals.settings.grains.max_segments)["dimension"]
    is_kept = (col("grain") == "all") | ~col("dimension").is_in(too_fine.implode())
    periods = _periods(totals, rows["day"], line_days).cast({"grain": pl.Categorical})
    return (
        rows.lazy()
        .with_columns(is_overall=col("dimension") == OVERALL)
        .join(periods.lazy(), on=["day", "is_overall"])
        .filter(pl.when(col("grain") == "recent").then("is_recent").otherwise(is_kept))
        .drop("day", "is_overall", "is_recent")
        .collect()
    )


def _periods(totals: Totals, days: pl.Series, line_days: pl.DataFrame) -> pl.DataFrame:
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
