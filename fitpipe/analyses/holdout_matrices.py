"""Each model's matrix and metrics on the lines that no advice could reach."""

import polars as pl
from polars import col, lit

from fitpipe.analyses import Analysis
from fitpipe.core.classes import ALL
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.dimensions import OVERALL
from fitpipe.metrics.matrices import by_cell, measured
from fitpipe.metrics.totals import Totals

FAIR_CELLS = Count("analyses/fair_cells")
TABLES = ("holdout_cells", "holdout_class_metrics", "holdout_metrics")


def derive(totals: Totals) -> Frames:
    """Rows for each model and period that advice has touched. If it touched every line, only
    `holdout_metrics` has one, which counts no lines."""
    if (cells := totals.by_span(FAIR_CELLS)).is_empty():
        return {}
    if (cells := cells.filter(~col("is_fair").all().over("model", "grain"))).is_empty():
        return {}
    key = ("model", "grain", "period_start", "actual", "predicted")
    counts = cells.group_by(key).agg(lines=col("lines").filter("is_fair").sum().cast(pl.Float64))
    overall = {"dimension": lit(OVERALL), "segment": lit(ALL), "subsegment": lit(ALL)}
    found = measured(by_cell(counts).with_columns(is_partial=False, **overall), totals)
    has_lines = col("support").sum().over("model", "grain") > 0
    return {
        "holdout_cells": query("analyses/holdout_cells", cells=found["confusion_cells"]),
        "holdout_class_metrics": found["class_metrics"].filter(has_lines),
        "holdout_metrics": found["segment_metrics"],
    }


ANALYSIS = Analysis(derive, gives=TABLES, counts=(FAIR_CELLS,))
