"""For models that give probabilities: calibration, AUC, and the thresholds with the least cost."""

import polars as pl

from fitpipe.analyses import Analysis, noted
from fitpipe.core.classes import CLASSES
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.totals import Totals

TABLE = "decision_thresholds"
GRID = Count("analyses/threshold_grid", measures=CLASSES, candidates_only=True, needs=("p_fit",))
SCORES = Count(
    "analyses/probability_scores",
    measures=("lines", "own_lines"),
    candidates_only=True,
    needs=("p_fit",),
)
# The lines needed on each side of the split.
FEWEST = 200


def derive(totals: Totals) -> Frames:
    if (scores := totals.sums(SCORES)).is_empty():
        need = "Needs a model that gives p_too_small, p_fit and p_too_large, on labelled lines."
        return noted(TABLE, [need], is_unused=True)
    calibration = query("analyses/calibration", probability_scores=scores)
    skill = query("analyses/probability_skill", probability_scores=scores, calibration=calibration)
    thresholds = query(
        "analyses/decision_thresholds",
        {"costs": totals.settings.costs.matrix(), "fewest": FEWEST},
        threshold_grid=totals.sums(GRID),
    )
    # Costs such as 0.1 add up to slightly different floats in a different order.
    thresholds = thresholds.with_columns(pl.col(pl.Float64).round(10))
    table = skill.join(thresholds, on="model", how="left", maintain_order="left")
    notes = [
        f"{model}: fitting thresholds needs {FEWEST} labelled lines in earlier months, and as many "
        "in later months to score them on."
        for model in table.filter(pl.col("scored_from").is_null())["model"]
    ]
    return {TABLE: table, "calibration": calibration, **noted(TABLE, notes)}


ANALYSIS = Analysis(derive, gives=(TABLE, "calibration"), counts=(GRID, SCORES))
