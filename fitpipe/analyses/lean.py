"""Correct the lean for label noise, where feedback has measured it.

`segment_metrics.sql` has already corrected it for the number of segments.
"""

import polars as pl

from fitpipe.analyses import Analysis
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.totals import Totals


def derive(totals: Totals, segment_metrics: pl.DataFrame, gap_bias: pl.DataFrame) -> Frames:
    if gap_bias.is_empty():
        return {}
    gaps = segment_metrics.select(
        "model", "miss_gap", "lean_z", raw_low="lean_low", raw_high="lean_high"
    ).with_row_index("matrix")
    leans = query("analyses/lean_less_noise", gaps=gaps, gap_bias=gap_bias)
    return {"segment_metrics": segment_metrics.with_columns(leans)}


ANALYSIS = Analysis(derive, gives=("segment_metrics",), reads=("segment_metrics", "gap_bias"))
