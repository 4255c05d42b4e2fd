"""Did a model's recall, cost or lean move beyond chance, on closed weeks?"""

from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl
from polars import col

from fitpipe.analyses import Analysis, noted
from fitpipe.analyses.changes import COST, GAP, METRICS, SHORTEST_BASELINE, Change, find_changes
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.statistics import Floats, class_position, lines_array
from fitpipe.metrics.totals import Totals

TABLE = "alerts"
CELLS = Count("analyses/alert_cells", candidates_only=True)
# A channel's week is closed when this share of its windows are. A few slow parcels hold up nothing.
CLOSED_SHARE = 0.9
# Smaller strata are taken together, as if they had no category.
MOST_STRATA = 200
WORDS = ("too-small recall", "fit recall", "too-large recall", "cost per line", "the miss gap")


def derive(totals: Totals) -> Frames:
    """Every change so far. Later weeks add rows and alter none."""
    need = f"Needs {SHORTEST_BASELINE + 1} weeks of predictions whose return windows have closed"
    if (cells := totals.sums(CELLS)).is_empty():
        return noted(TABLE, [f"{need}."], is_unused=True)
    closed_share = col("lines").filter(~col("is_open")).sum() / pl.sum("lines")
    newest = max(filter(None, totals.horizons.values()), default=date.max)
    cells = cells.filter(
        closed_share.over("model", "week", "channel") >= CLOSED_SHARE,
        col("week") + timedelta(days=6) <= newest,
        col("actual").is_not_null(),
    )
    if cells.is_empty():
        return noted(TABLE, [f"{need}."])
    rows, notes, costs = [], [], np.array(totals.settings.costs.matrix())
    for (model,), own in sorted(cells.partition_by("model", as_dict=True).items()):
        mondays = own["week"].unique().sort().to_list()
        if len(mondays) <= SHORTEST_BASELINE:
            notes.append(f"{need}: {model} has {len(mondays)}.")
        changes = find_changes(*_by_week_and_stratum(own), costs)
        rows += [_alert(model, mondays, change) for change in changes]
    if cells.filter(col("category").is_null())["lines"].sum() > cells["lines"].sum() / 2:
        notes.append(
            "Needs category on order lines or products, to tell a seasonal mix from a change. "
            "Without it, a move under 10 points of recall or a quarter of the cost raises no alert."
        )
    return {TABLE: pl.DataFrame(rows), **noted(TABLE, notes)}


def _by_week_and_stratum(cells: pl.DataFrame) -> tuple[Floats, Floats]:
    """The matrices, and which strata mix categories. A stratum is a channel's category."""
    stratum = ["channel", "category"]
    strata = cells.group_by(stratum).agg(size=-pl.sum("lines")).sort("size", *stratum)
    is_mixed = strata["category"].is_null().to_numpy()[: MOST_STRATA + 1].copy()
    is_mixed[MOST_STRATA:] = True
    lines = lines_array(
        cells.join(strata.with_row_index("place"), on=stratum, nulls_equal=True),
        (col("week").rank("dense") - 1, cells["week"].n_unique()),
        (col("place").clip(upper_bound=MOST_STRATA), is_mixed.size),
        (class_position("actual"), 3),
        (class_position("predicted"), 3),
    )
    return lines, is_mixed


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
    words = WORDS[metric]
    if metric == GAP:
        side = "too-small" if after > before else "too-large"
        points = f"from {100 * before:+.1f} to {100 * after:+.1f} points"
        return f"{words} moved {points}, towards missing {side} garments"
    style = ".3f" if metric == COST else ".1%"
    return (
        f"{words} {'rose' if after > before else 'fell'} from {before:{style}} to {after:{style}}"
    )


ANALYSIS = Analysis(derive, gives=(TABLE,), counts=(CELLS,))
