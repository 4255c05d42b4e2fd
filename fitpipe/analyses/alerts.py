"""Did a model's recall, cost or lean move beyond chance, on closed weeks?"""

from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from fitpipe.analyses import packed
from fitpipe.analyses.base import Frames, Totals
from fitpipe.analyses.outcome_cells import noted
from fitpipe.analyses.packed import Counter
from fitpipe.core.classes import ALL, CLASSES, UNKNOWN
from fitpipe.core.settings import Method
from fitpipe.metrics.dimensions import Dimension, split
from fitpipe.metrics.scored import Scored
from fitpipe.stats.changes import COST, GAP, METRICS, SHORTEST_BASELINE, Change, find_changes
from fitpipe.stats.shares import Numbers

COUNTS_RECENT = False
TABLE = "alerts"

NONE = len(CLASSES)
COHORT = ("week", "channel")
# A channel's week is closed when this share of its windows are. A few slow parcels hold up nothing.
CLOSED_SHARE = 0.9
# Smaller strata are taken together.
MOST_STRATA = 200
# A dimension with more segments than this is no list of kinds of garment.
MOST_KINDS = 1000
# Day 0, 1 January 1970, was a Thursday.
DAYS_AFTER_MONDAY = 3

WORDS = {
    "too_small_recall": "too-small recall",
    "fit_recall": "fit recall",
    "too_large_recall": "too-large recall",
    "cost_per_line": "cost per line",
    "miss_gap": "the miss gap",
}


def count(scored: Scored, settings: Method) -> Frames:
    """Each model's matrix by week, channel and category, and how much of each week is open."""
    lines = scored.lines
    if lines.is_empty():
        return {}
    cohort, cohorts = _cohorts(lines)
    is_open = (lines["rule"] == "window_open").to_numpy()
    windows = Counter(cohort, cohorts.height, 2)(is_open)
    mix = _mix(scored.dimensions)
    width = mix.segments.height
    strata = cohorts.join(
        mix.segments.select("dimension", "segment"), how="cross", maintain_order="left_right"
    )
    counter = Counter(cohort * width + mix.codes.to_numpy(), strata.height, (NONE + 1) ** 2)
    label = packed.codes(lines["label"], NONE) * (NONE + 1)
    cells = []
    for model, answers in scored.models.items():
        sums = counter(label + packed.codes(answers["predicted"], NONE))
        sums = sums.reshape(-1, NONE + 1, NONE + 1)[:, :NONE, :NONE]
        used = np.flatnonzero(sums.any(axis=(1, 2)))
        cells.append(packed.pack(strata[used], sums[used], model=model))
    weeks = cohorts.with_columns(lines=windows.sum(axis=1), open_lines=windows[:, 1])
    return packed.stacked({"alert_cells": cells, "alert_weeks": [weeks]})


def derive(totals: Totals) -> Frames:
    """Every change so far. Later weeks add rows and alter none."""
    cells, weeks = totals.sums("alert_cells", "all"), totals.sums("alert_weeks", "all")
    need = f"Needs {SHORTEST_BASELINE + 1} weeks of predictions whose return windows have closed"
    if cells is None or weeks is None:
        return noted(TABLE, [f"{need}."])
    cells = cells.join(_closed(weeks, totals.horizons), on=COHORT, how="semi")
    costs = np.array(totals.settings.costs.matrix())
    of_model = packed.grouped(cells, "model")
    rows, remarks = [], [] if of_model else [f"{need}."]
    for (model,), tally in of_model.items():
        mondays = tally["week"].unique().sort().to_list()
        if len(mondays) <= SHORTEST_BASELINE:
            remarks.append(f"{need}: {model} has {len(mondays)}.")
        changes = find_changes(_by_week_and_stratum(tally), costs)
        rows += [_alert(model, mondays, change) for change in changes]
    if of_model and cells["segment"].is_in([ALL, UNKNOWN]).all():
        remarks.append("Needs category in `segments` to tell a seasonal mix from a change.")
    return ({TABLE: pl.DataFrame(rows)} if rows else {}) | noted(TABLE, remarks)


def _cohorts(lines: pl.DataFrame) -> tuple[Numbers, pl.DataFrame]:
    """Each line's position among the weeks and channels, and those."""
    week = (lines["order_date"].to_physical().to_numpy() + DAYS_AFTER_MONDAY) // 7
    first = week.min()
    mondays = pl.Series("week", np.arange(first, week.max() + 1) * 7 - DAYS_AFTER_MONDAY)
    channels = lines["channel"].fill_null(UNKNOWN)
    present = channels.unique()
    named = split(present)
    position = np.zeros(present.to_physical().to_numpy().max() + 1, dtype=np.int32)
    position[present.to_physical()] = named.codes
    cohorts = mondays.cast(pl.Date).to_frame()
    cohorts = cohorts.join(
        named.segments.select(channel="segment"), how="cross", maintain_order="left_right"
    )
    return (week - first) * present.len() + position.take(channels.to_physical()), cohorts


def _mix(dimensions: list[Dimension]) -> Dimension:
    """The dimension whose mix is held constant: category, or else the first one configured."""
    overall, *others = dimensions
    usable = [
        dimension
        for dimension in others
        if not dimension.misfit_only and dimension.segments.height <= MOST_KINDS
    ]
    usable.sort(key=lambda dimension: dimension.name != "category")
    return usable[0] if usable else overall


def _closed(weeks: pl.DataFrame, horizons: dict[str, date | None]) -> pl.DataFrame:
    newest = max(filter(None, horizons.values()), default=date.max)
    return (
        weeks.group_by(COHORT)
        .agg(pl.col("lines", "open_lines").sum())
        .filter(
            pl.col("lines") - pl.col("open_lines") >= CLOSED_SHARE * pl.col("lines"),
            pl.col("week") + timedelta(days=6) <= newest,
        )
    )


def _by_week_and_stratum(tally: pl.DataFrame) -> Numbers:
    stratum = pl.struct("channel", "dimension", "segment").rank("dense") - 1
    size = pl.col("counts").list.sum().sum().over("stratum")
    positions = tally.with_columns(stratum=stratum).select(
        week=pl.col("week").rank("dense") - 1,
        stratum=(pl.struct(-size, "stratum").rank("dense") - 1).clip(upper_bound=MOST_STRATA),
    )
    weeks, strata = (int(column.to_numpy().max()) + 1 for column in positions)
    rows = (positions["week"] * strata + positions["stratum"]).to_numpy()
    cells = packed.add_up(tally, (weeks * strata, NONE, NONE), rows)
    return cells.reshape(weeks, strata, NONE, NONE)


def _alert(model: str, mondays: list[date], change: Change) -> dict[str, Any]:
    began, lead = mondays[change.first_week], change.moved[0]
    moves = "; ".join(_move(change, metric) for metric in change.moved)
    return {
        "alert_id": f"{model}/{began}",
        "model": model,
        "period_start": began,
        "detected_week": mondays[change.detected_week],
        "metric": METRICS[lead],
        "value_before": change.before[lead],
        "value_after": change.after[lead],
        "z_score": change.z[lead],
        "is_worse": any(_is_worse(change, m) for m in change.moved if m != GAP or m == lead),
        "message": f"{model}, on orders from the week of {began}: {moves}.",
    }


def _is_worse(change: Change, metric: int) -> bool:
    before, after = change.before[metric], change.after[metric]
    if metric == GAP:
        return bool(abs(after) > abs(before))
    return bool(after > before if metric == COST else after < before)


def _move(change: Change, metric: int) -> str:
    before, after = change.before[metric], change.after[metric]
    words = WORDS[METRICS[metric]]
    if metric == GAP:
        side = "too-small" if after > before else "too-large"
        points = f"from {100 * before:+.1f} to {100 * after:+.1f} points"
        return f"{words} moved {points}, towards missing {side} garments"
    style = ".3f" if metric == COST else ".1%"
    return (
        f"{words} {'rose' if after > before else 'fell'} from {before:{style}} to {after:{style}}"
    )
