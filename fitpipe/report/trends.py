"""Each model's overall recall, period by period."""

from dataclasses import dataclass

import polars as pl
from polars import col

from fitpipe.report.charts import Period
from fitpipe.report.model_summary import IS_OVERALL
from fitpipe.report.overview import Overview

# In order of preference. The settings may publish only some.
GRAINS = {"week": "1w", "month": "1mo", "day": "1d"}
MOST_PERIODS = 120


@dataclass(frozen=True)
class Trend:
    grain: str
    periods: list[Period]
    # How many earlier periods did not fit.
    left_out: int


def trends(overview: Overview) -> dict[str, Trend]:
    """By model: in weeks, or in months if there are too many weeks to draw."""
    scan = overview.release.scan("class_metrics")
    rows = scan.filter(IS_OVERALL, col("grain").is_in(list(GRAINS)), col("support") > 0).collect()
    found = {}
    for (model,), own in rows.partition_by("model", as_dict=True).items():
        options = [_trend(overview, own, grain) for grain in GRAINS if grain in own["grain"]]
        found[model] = min(options, key=lambda trend: trend.left_out)
    return found


def _trend(overview: Overview, rows: pl.DataFrame, grain: str) -> Trend:
    """From the model's first period to its last, or to the last open one."""
    every, own = GRAINS[grain], rows.filter(grain=grain)
    pending = overview.days.filter(status="pending")["order_date"].dt.truncate(every)
    known = own["period_start"].sort()
    starts = pl.date_range(known[0], max([known[-1], *pending]), every, eager=True)
    by_start, still_open = own.rows_by_key("period_start", named=True), set(pending)
    periods = [
        Period(start, start in still_open, {row["class"]: row for row in by_start.get(start, ())})
        for start in starts.tail(MOST_PERIODS)
    ]
    return Trend(grain, periods, len(starts) - len(periods))
