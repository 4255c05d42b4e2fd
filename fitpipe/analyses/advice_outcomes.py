"""What showing a model's advice hides: a shopper who obeys a warning leaves no row."""

from typing import Any

import numpy as np
import polars as pl
from polars import col

from fitpipe.analyses.base import Frames, Totals
from fitpipe.analyses.outcome_cells import (
    beside,
    count_segments,
    for_each,
    noted,
    whole_segments,
)
from fitpipe.analyses.packed import by_segment, grouped, stacked
from fitpipe.core.frames import optional, stack
from fitpipe.core.settings import Method
from fitpipe.metrics.dimensions import OVERALL
from fitpipe.metrics.scored import Scored
from fitpipe.stats.advice import outcomes
from fitpipe.stats.shares import Numbers, with_interval

COUNTS_RECENT = True
NAME = "advice_outcomes"

SHOWN, HOLDOUT = range(2)
# Shown or holdout, label, predicted.
SHAPE = (2, 3, 3)


def count(scored: Scored, settings: Method) -> Frames:
    """The matrices of the lines that saw each model's advice, and of those held out from all."""
    flagged = {
        model: _flags(frame)
        for model, frame in scored.models.items()
        if "shown" in frame or "holdout" in frame
    }
    if not flagged or scored.lines["label"].null_count() == scored.lines.height:
        return {}
    is_flagged, is_advised = (
        pl.any_horizontal(pl.lit(flags[name]) for flags in flagged.values())
        for name in ("holdout", "shown")
    )
    held_out = pl.select(pl.when(is_flagged & ~is_advised).then(pl.lit(HOLDOUT, pl.UInt8)))

    by_segments, overall = {}, {}
    for model, frame in scored.models.items():
        group, cell = held_out.to_series(), scored.lines["label"] * 3 + frame["predicted"]
        if model in flagged:
            shown = pl.when(flagged[model]["shown"]).then(pl.lit(SHOWN, pl.UInt8))
            by_segments[model] = pl.select(shown.otherwise(group)).to_series() * 9 + cell
        else:
            overall[model] = group * 9 + cell
    tallies = count_segments(by_segments, 18, scored.dimensions)
    return stacked({"advice_cells": tallies + count_segments(overall, 18, scored.dimensions[:1])})


def _flags(frame: pl.DataFrame) -> pl.DataFrame:
    """Without a word on `shown`, a line outside a model's holdout saw its advice."""
    holdout, shown = (optional(frame, name, pl.Boolean) for name in ("holdout", "shown"))
    flags = frame.select(holdout=holdout, shown=shown.fill_null(~holdout))
    return flags.fill_null(False)


def derive(totals: Totals) -> Frames:
    """`advice_outcomes` and `holdout_cells`."""
    rows, matrices = [], []
    surveyed = totals.tables.get("fitting_shares", pl.DataFrame())
    for span in sorted(totals.starts):
        segments = whole_segments(totals, span)
        for (model,), tally in grouped(totals.sums("advice_cells", span), "model").items():
            keys = segments.with_columns(model=pl.lit(model))
            shown, holdout = np.moveaxis(by_segment(tally, segments, SHAPE), 1, 0)
            if shown.any():
                fitting = surveyed[model].to_numpy() if model in surveyed else np.full(9, np.nan)
                figures = beside(keys, outcomes(shown, holdout, fitting.reshape(3, 3)))
                rows.append(_with_finding(figures.filter(col("shown_lines") > 0)))
            if holdout.any():
                matrices.append(_cells(keys.head(1), holdout[:1]))
    table = stack(rows)
    return {NAME: table, "holdout_cells": stack(matrices), **noted(NAME, _needs(table))}


def _cells(keys: pl.DataFrame, matrices: Numbers) -> pl.DataFrame:
    cells = for_each(for_each(keys, "actual", "actual_order"), "predicted", "predicted_order")
    shares = with_interval("row_share", matrices, matrices.sum(2, keepdims=True))
    return beside(cells, {"lines": matrices, **shares})


def _with_finding(rows: pl.DataFrame) -> pl.DataFrame:
    finding = pl.lit(_finding(rows.row(0, named=True)))
    return rows.with_columns(
        col("hides_recall").cast(pl.Boolean),
        finding=pl.when(col("dimension") == OVERALL).then(finding),
    )


def _finding(row: dict[str, Any]) -> str:
    if row["hides_recall"] is None:
        return (
            f"{row['model']}'s advice was shown. Shoppers who obey a warning leave no row, so its "
            "recall may be understated, and there is no holdout with misfits to say how far."
        )
    caught = (
        f"it catches {row['shown_caught']:.0%} of misfits where shown and "
        f"{row['holdout_caught']:.0%} in the holdout"
    )
    if row["hides_recall"]:
        return (
            f"Showing {row['model']}'s advice hides its hits, since obeyed warnings leave no row: "
            f"{caught}. Judge it by the holdout."
        )
    return f"Showing {row['model']}'s advice has not lowered its recall beyond chance: {caught}."


def _needs(table: pl.DataFrame) -> list[str]:
    if table.is_empty():
        return ["Needs predictions with `shown` true, on labelled lines whose shopper saw them."]
    unchecked = table.filter(grain="all", dimension=OVERALL, holdout_lines=0)["model"]
    return [
        f"{model}: an unbiased matrix needs a random share of shoppers who see no advice. "
        "Log their predictions with `holdout` true."
        for model in unchecked
    ]
