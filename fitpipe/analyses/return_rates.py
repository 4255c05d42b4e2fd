"""How much comes back, and why, with or without a model."""

import polars as pl

from fitpipe.analyses import Analysis
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count, whole_garments
from fitpipe.metrics.matrices import in_periods
from fitpipe.metrics.totals import Totals

RETURN_DAYS = Count(
    "analyses/return_days",
    per="line",
    measures=("^.*lines$",),
    by=lambda dimension: bool(dimension.columns) and whole_garments(dimension),
)


def derive(totals: Totals, line_days: pl.DataFrame) -> Frames:
    if (days := totals.rows(RETURN_DAYS)).is_empty():
        return {}
    sums = RETURN_DAYS.add_up(in_periods(days, totals, line_days))
    return {"return_rates": query("analyses/return_rates", sums=sums)}


ANALYSIS = Analysis(derive, gives=("return_rates",), counts=(RETURN_DAYS,), reads=("line_days",))
