"""How long returns take to arrive, for any analysis of lines whose window is still open."""

import polars as pl

from fitpipe.analyses import Analysis
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.totals import Totals

DELAYS = Count("analyses/return_delays", per="line")
# The closed returns that a curve needs, and the age in days at which every curve ends.
FEWEST_CLOSED, LONGEST = 200, 400


def closed_returns(totals: Totals) -> int:
    delays = totals.sums(DELAYS)
    return 0 if delays.is_empty() else int(delays["lines"].sum())


def horizons(totals: Totals) -> pl.DataFrame:
    """Each channel's horizon, from which its lines' ages are counted back."""
    schema = {"channel": pl.String, "horizon": pl.Date}
    return pl.DataFrame(sorted(totals.horizons.items()), schema, orient="row")


def derive(totals: Totals) -> Frames:
    """`arrival_curves`: channel, outcome, age, arrived_share, day_share and curve_returns."""
    if closed_returns(totals) < FEWEST_CLOSED:
        return {}
    frames = {"return_delays": totals.sums(DELAYS), "channels": horizons(totals)}
    return {"arrival_curves": query("analyses/arrival_curves", {"longest": LONGEST}, **frames)}


ANALYSIS = Analysis(derive, gives=("arrival_curves",), counts=(DELAYS,))
