"""How models are doing on lines whose window is still open, by the delays of closed lines."""

from math import prod

import numpy as np
import polars as pl
from polars import col

from fitpipe.analyses.base import Frames, Totals
from fitpipe.analyses.outcome_cells import beside, month_of, noted, outcome
from fitpipe.core.classes import ALL, FIT, UNKNOWN
from fitpipe.core.frames import stack
from fitpipe.core.settings import Method
from fitpipe.labels.rules import RETURN_RULES
from fitpipe.metrics.scored import Scored
from fitpipe.stats.projection import arrival_curves, project
from fitpipe.stats.shares import Numbers

COUNTS_RECENT = False
NAME = "early_estimates"

# Delays come from each channel's newest closed months: this many, or more to reach CURVE_RETURNS.
CURVE_MONTHS, CURVE_RETURNS = 3, 2_000
# The least that is worth projecting from: closed returns, open returns, and their share so far.
FEWEST_CLOSED, FEWEST_SEEN, LEAST_SEEN_SHARE = 200, 30, 0.1
# A longer delay counts as this long.
LONGEST = 400
KEY = ("model", "version", "grain", "period_start")


def count(scored: Scored, settings: Method) -> Frames:
    """Closed returns by delay, and open lines by order day and delay, so that no sum holds an
    age, which would change with the horizon."""
    sums, lines = {}, scored.lines.lazy()
    delay = col("return_days").clip(0, LONGEST).alias("delay")
    closed = lines.filter(col("rule").is_in([rule.name for rule in RETURN_RULES]))
    delays = _counted(closed.select("channel", delay, outcome=outcome("label")))
    if not delays.is_empty():
        sums["return_delays"] = delays.with_columns(month=month_of(scored.lines))

    is_open = scored.lines["rule"] == "window_open"
    if is_open.any():
        cohorts = lines.select("channel", "order_date", delay, outcome=outcome("early_label"))
        cohorts = cohorts.filter(is_open).collect().lazy()
        sums["open_cells"] = stack(
            _counted(
                cohorts.with_columns(*frame.select("^(predicted|version)$").filter(is_open))
            ).with_columns(model=pl.lit(model))
            for model, frame in scored.models.items()
        )
    return sums


def _counted(lines: pl.LazyFrame) -> pl.DataFrame:
    counts = lines.group_by(pl.all()).agg(lines=pl.len().cast(pl.Int64))
    return counts.with_columns(col(pl.Categorical).cast(pl.String)).collect().sort(pl.all())


def derive(totals: Totals) -> Frames:
    """`early_estimates`."""
    cohorts, delays = (totals.sums(name, "all") for name in ("open_cells", "return_delays"))
    if cohorts is None or (cohorts := _aged(cohorts, totals)).is_empty():
        return noted(NAME, ["Needs predictions for lines whose return window is still open."])
    closed = 0 if delays is None else delays["lines"].sum()
    if delays is None or closed < FEWEST_CLOSED:
        lack = (
            f"Needs the delays of {FEWEST_CLOSED} returns on closed lines, and there are {closed}."
        )
        return noted(NAME, [lack])

    channels = pl.Enum(sorted(totals.horizons))
    arrivals = _arrivals(delays, channels)
    curves = arrival_curves(arrivals)
    keys, seen, exposures = _groups(cohorts, curves, channels)
    costs = np.array(totals.settings.costs.matrix())
    rows = beside(keys, project(seen, exposures, arrivals.sum((0, 2)), costs))
    table = rows.filter(col("returns_seen") >= FEWEST_SEEN, col("seen_share") >= LEAST_SEEN_SHARE)
    too_early = set(rows["model"]) - set(table.filter(grain="open", version=ALL)["model"])
    notes = [
        f"{model}: too early. Needs {FEWEST_SEEN} returns on its open lines, and "
        f"{LEAST_SEEN_SHARE:.0%} of those to come."
        for model in sorted(too_early)
    ]
    return {NAME: table.with_columns(is_provisional=True), **noted(NAME, notes)}


def _aged(cohorts: pl.DataFrame, totals: Totals) -> pl.DataFrame:
    """The scored lines as they stood at their channel's horizon, up to which returns are whole."""
    horizon = col("channel").replace_strict(totals.horizons, default=None, return_dtype=pl.Date)
    return (
        cohorts.with_columns(age=(horizon - col("order_date")).dt.total_days().clip(None, LONGEST))
        .filter(col("age") >= 0, col("predicted").is_not_null())
        .with_columns(outcome=pl.when(col("delay") <= col("age")).then("outcome").otherwise(FIT))
    )


def _arrivals(delays: pl.DataFrame, channels: pl.Enum) -> Numbers:
    """The returns of the newest closed months, by channel, outcome and delay."""
    months = delays.group_by("channel", "month").agg(col("lines").sum())
    is_recent = (pl.int_range(pl.len()) < CURVE_MONTHS) | (
        col("lines").cum_sum() - col("lines") < CURVE_RETURNS
    )
    months = months.sort("month", descending=True).filter(is_recent.over("channel"))
    delays = delays.join(months, on=["channel", "month"], how="semi")
    delays = delays.with_columns(col("channel").cast(channels).to_physical())
    return _summed(delays, channel=len(channels.categories), outcome=4, delay=LONGEST + 1)


def _groups(
    cohorts: pl.DataFrame, curves: Numbers, channels: pl.Enum
) -> tuple[pl.DataFrame, Numbers, Numbers]:
    """The table's keys, with the lines seen and the exposures of each, as `project` takes them."""
    whole = cohorts.with_columns(version=pl.lit(ALL))
    parts = [whole.with_columns(grain=pl.lit("open"))]
    if "version" in cohorts:
        versioned = cohorts.filter(col("version").is_not_null().any().over("model"))
        parts.append(
            versioned.with_columns(col("version").fill_null(UNKNOWN), grain=pl.lit("open"))
        )
    first_day = col("order_date").min().over("model", "version")
    parts = [part.with_columns(period_start=first_day) for part in parts]
    parts.append(
        whole.with_columns(grain=pl.lit("week"), period_start=col("order_date").dt.truncate("1w"))
    )
    grouped = stack(parts).with_columns(col("channel").cast(channels).to_physical())
    keys = grouped.select(KEY).unique().sort(KEY)
    grouped = grouped.join(keys.with_row_index("group"), on=KEY)
    seen = _summed(grouped, group=keys.height, outcome=4, predicted=3)
    # Sorted, so that the floats are added in the same order on every run.
    days = grouped.group_by("group", "predicted", "channel", "age").agg(pl.sum("lines"))
    group, predicted, channel, age, lines = days.sort(pl.all()).to_numpy().T
    exposures = np.zeros((2, keys.height, 3, 4))
    for late, exposure in enumerate(exposures):
        arrived = curves[channel, :, np.maximum(age - late, 0)]
        np.add.at(exposure, (group, predicted), lines[:, None] * arrived)
    return keys, seen, exposures.swapaxes(2, 3)


def _summed(sums: pl.DataFrame, **sizes: int) -> Numbers:
    """`lines` added up into an array with an axis for each named column."""
    shape = tuple(sizes.values())
    cells = np.ravel_multi_index(tuple(sums[name].to_numpy() for name in sizes), shape)
    return np.bincount(cells, sums["lines"].to_numpy(), prod(shape)).reshape(shape)
