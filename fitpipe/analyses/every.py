"""The analyses of a run."""

from fitpipe.analyses import (
    advice_outcomes,
    alerts,
    corrected_metrics,
    decision_thresholds,
    early_estimates,
    lean,
    model_comparisons,
    weak_segments,
)
from fitpipe.analyses.base import Analysis

# In order: each finds the frames of those before it in `Totals.tables`.
ANALYSES: list[Analysis] = [
    corrected_metrics,
    advice_outcomes,
    early_estimates,
    decision_thresholds,
    lean,
    weak_segments,
    model_comparisons,
    alerts,
]
