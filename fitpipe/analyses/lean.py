"""Correct the lean for label noise, where feedback has measured it.

`sql/segment_metrics.sql` has already corrected it for the number of segments.
"""

import polars as pl

from fitpipe.analyses.base import Frames, Totals
from fitpipe.core.database import query
from fitpipe.core.settings import Method
from fitpipe.metrics.scored import Scored

COUNTS_RECENT = False


def count(scored: Scored, settings: Method) -> Frames:
    """Nothing: the matrices and `corrected_metrics` have all that is needed."""
    return {}


def derive(totals: Totals) -> Frames:
    """`segment_metrics`, with each model's gap bias taken off its leans."""
    rows, noise = totals.tables["segment_metrics"], totals.tables.get("gap_bias")
    if noise is None or noise.is_empty():
        return {}
    of_model = (
        pl.col("model").replace_strict(noise["model"], noise[name], default=0.0).alias(name)
        for name in ("bias", "variance")
    )
    gaps = rows.select("miss_gap", "lean_z", *of_model, raw_low="lean_low", raw_high="lean_high")
    corrected = query("lean_less_noise", gaps=gaps.with_row_index("matrix"))
    return {"segment_metrics": rows.with_columns(corrected)}
