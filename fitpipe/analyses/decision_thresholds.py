"""For models that give probabilities: calibration, AUC, and the thresholds with the least cost."""

from math import prod
from typing import Any

import numpy as np
import polars as pl
from polars import col

from fitpipe.analyses.base import Frames, Totals
from fitpipe.analyses.outcome_cells import beside, for_each, month_of, noted
from fitpipe.analyses.packed import add_up, grouped, pack, stacked
from fitpipe.core.classes import CLASSES
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.settings import Method
from fitpipe.core.tables import tables
from fitpipe.metrics.scored import Scored
from fitpipe.stats.shares import Numbers, ratio, with_interval
from fitpipe.stats.thresholds import BANDS, GRID, SCORES, STEPS, auc, calibration, held_out

COUNTS_RECENT = False
NAME = "decision_thresholds"

# The lines needed on each side of the split.
FEWEST = 200


def count(scored: Scored, settings: Method) -> Frames:
    """Histograms of the probabilities on labelled lines."""
    grids, scores = [], []
    for model, frame in scored.models.items():
        if not set(PROBABILITIES) <= set(frame.columns):
            continue
        lines = frame.select("predicted", *PROBABILITIES, scored.lines["label"]).drop_nulls()
        if lines.is_empty():
            continue
        # In hundred-thousandths, or a Float32 0.29 would fall short of a threshold of 0.29.
        units = [
            (lines[name].to_numpy() * 100_000 + 0.5).astype(np.int32) for name in PROBABILITIES
        ]
        label, predicted = lines["label"].to_numpy(), lines["predicted"].to_numpy()
        cells = (units[0] // 1000 * STEPS + units[2] // 1000) * 9 + (label * 3 + predicted)
        grid = np.bincount(cells, minlength=prod(GRID)).reshape(GRID)
        steps = pl.DataFrame({"month": month_of(scored.lines), "step": np.arange(STEPS)})
        grids.append(pack(steps, grid, model=model))
        histograms = [
            np.bincount((unit + 50) // 100 * 2 + (label == code), minlength=prod(SCORES[1:]))
            for code, unit in enumerate(units)
        ]
        scores.append(pack(pl.DataFrame({"model": model}), np.array([histograms])))
    return stacked({"threshold_grid": grids, "probability_scores": scores})


def derive(totals: Totals) -> Frames:
    """`decision_thresholds` and `calibration`."""
    grids, sums = (totals.sums(name, "all") for name in ("threshold_grid", "probability_scores"))
    if grids is None or sums is None:
        need = "Needs a model that gives p_too_small, p_fit and p_too_large, on labelled lines."
        return noted(NAME, [need])
    models = sums.select(col("model").unique().sort())
    scores = np.array([add_up(tally, SCORES) for tally in grouped(sums, "model").values()])
    lines, expected, observed = calibration(scores)
    costs = np.array(totals.settings.costs.matrix())
    fitted = [_fitted(grids.filter(model=model), costs) for model in models["model"]]
    figures = {
        "lines": lines[:, 0].sum(1),
        "calibration_error": np.abs(expected - observed).sum((1, 2)) / lines.sum((1, 2)),
        **{f"auc_{name}": auc(scores)[:, code] for code, name in enumerate(CLASSES)},
    }
    table = beside(pl.DataFrame(fitted, tables()[NAME].schema).with_columns(models), figures)
    notes = [
        f"{model}: fitting thresholds needs {FEWEST} labelled lines in earlier months, and as many "
        "in later months to score them on."
        for model in table.filter(col("scored_from").is_null())["model"]
    ]
    edges = [band / BANDS for band in range(BANDS)]
    bands = for_each(for_each(models, "class", "class_order"), "probability_from", "band", edges)
    shares = with_interval("observed_share", observed, lines)
    bands = beside(bands, {"lines": lines, "mean_probability": ratio(expected, lines), **shares})
    return {NAME: table, "calibration": bands.filter(col("lines") > 0), **noted(NAME, notes)}


def _fitted(grids: pl.DataFrame, costs: Numbers) -> dict[str, Any]:
    """One model's thresholds, with its months split as near to half its lines as they can be."""
    months = (
        grids.group_by("month")
        .agg(lines=col("counts").list.sum().cast(pl.Int64).sum())
        .sort("month")
    )
    later = months["lines"].cum_sum(reverse=True).to_numpy()
    smaller = np.minimum(later, later[0] - later)
    if smaller.max() < FEWEST:
        return {"scored_from": None}
    start = months["month"][int(smaller.argmax())]
    halves = grids.filter(col("month") < start), grids.filter(col("month") >= start)
    earlier, scored = (add_up(half, GRID, half["step"].to_numpy()) for half in halves)
    return {"scored_from": start, **held_out(earlier, scored, costs)}
