"""Rates period by period: each model's recall, and the shop's returns."""

from dataclasses import dataclass

import polars as pl
from polars import col, lit

from fitpipe.report.charts import Period
from fitpipe.report.model_summary import IS_OVERALL
from fitpipe.report.overview import Overview

# In order of preference. The settings may publish only some.
GRAINS = {"week": "1w", "month": "1mo", "day": "1d"}
MOST_PERIODS = 120
# With fewer, a return rate is mostly noise.
FEWEST_LINES = 30
_IS_DRAWN = IS_OVERALL & col("grain").is_in(list(GRAINS))


@dataclass(frozen=True)
class Trend:
    grain: str
    periods: list[Period]
    # How many earlier periods did not fit.
    left_out: int


def recall_trends(overview: Overview) -> dict[str, Trend]:
    """By model. The rates are named after the classes."""
    rows = overview.release.scan("class_metrics").filter(_IS_DRAWN, col("support") > 0)
    ends = {f"rate{end}": f"recall{end}" for end in ("", "_low", "_high")}
    rates = rows.select("model", "grain", "period_start", name="class", **ends).collect()
    by_model = rates.partition_by("model", as_dict=True)
    return {model: _best_trend(overview, own) for (model,), own in by_model.items()}


def return_trend(overview: Overview) -> Trend | None:
    """The rates are named `return`, `too_small` and `too_large`. Only the first has intervals."""
    scan = overview.release.scan("return_rates")
    rows = scan.filter(_IS_DRAWN, col("lines") >= FEWEST_LINES).collect()
    rates = [
        rows.select(
            "grain",
            "period_start",
            pl.selectors.starts_with(f"{name}_rate").name.replace(f"{name}_", ""),
            name=lit(name),
        )
        for name in ("return", "too_small", "too_large")
    ]
    return _best_trend(overview, pl.concat(rates, how="diagonal")) if rows.height else None


def _best_trend(overview: Overview, rates: pl.DataFrame) -> Trend:
    """In weeks, or in months if there are too many weeks to draw."""
    options = [_trend(overview, rates, grain) for grain in GRAINS if grain in rates["grain"]]
    return min(options, key=lambda trend: trend.left_out)


def _trend(overview: Overview, rates: pl.DataFrame, grain: str) -> Trend:
    """From the first period with a rate to the last, or to the last open one."""
    every, own = GRAINS[grain], rates.filter(grain=grain)
    pending = overview.days.filter(status="pending")["order_date"].dt.truncate(every)
    known = own["period_start"].sort()
    starts = pl.date_range(known[0], max([known[-1], *pending]), every, eager=True)
    by_start, still_open = own.rows_by_key("period_start", named=True), set(pending)
    periods = [
        Period(start, start in still_open, {row["name"]: row for row in by_start.get(start, ())})
        for start in starts.tail(MOST_PERIODS)
    ]
    return Trend(grain, periods, len(starts) - len(periods))
