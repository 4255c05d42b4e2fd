"""How near a model's recommended size came to the right one, beside the shopper's own choice."""

import polars as pl

from fitpipe.analyses import Analysis
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.totals import Totals

TABLE = "size_accuracy"
SIZE_MISSES = Count(
    "analyses/size_misses",
    measures=("^.*_lines$", "steps", "squared_steps"),
    needs=("recommended_steps",),
)


def derive(totals: Totals) -> Frames:
    if (misses := totals.by_span(SIZE_MISSES)).is_empty():
        return {}
    return {TABLE: query("analyses/size_accuracy", misses=misses.fill_null(0).sort(pl.all()))}


ANALYSIS = Analysis(derive, gives=(TABLE,), counts=(SIZE_MISSES,))
