"""How much comes back, and why, with or without a model."""

import polars as pl

from fitpipe.analyses import Analysis
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count, whole_garments
from fitpipe.metrics.matrices import periods_of
from fitpipe.metrics.totals import Totals

RETURN_DAYS = Count(
    "analyses/return_days",
    per="line",
    measures=("^.*lines$",),
    by=lambda dimension: bool(dimension.columns) and whole_garments(dimension),
)


def derive(totals: Totals, line_days: pl.DataFrame) -> Frames:
    if (days := totals.sums(RETURN_DAYS)).is_empty():
        return {}
    limit = {"max_segments": totals.settings.grains.max_segments}
    periods = periods_of(totals, days["day"], line_days)
    return {
        "return_rates": query("analyses/return_rates", limit, return_days=days, periods=periods)
    }


ANALYSIS = Analysis(derive, gives=("return_rates",), counts=(RETURN_DAYS,), reads=("line_days",))
