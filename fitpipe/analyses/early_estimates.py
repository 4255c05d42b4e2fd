"""How models are doing on lines whose window is still open, by the delays of closed lines."""

import polars as pl
from polars import col

from fitpipe.analyses import Analysis, noted, return_delays
from fitpipe.core.classes import ALL
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.totals import Totals

TABLE = "early_estimates"
OPEN_CELLS = Count("analyses/open_cells", candidates_only=True)
# The least that is worth projecting from: the returns so far, and their share of those to come.
FEWEST_SEEN, LEAST_SEEN_SHARE = 30, 0.1


def derive(totals: Totals, arrival_curves: pl.DataFrame) -> Frames:
    if (cells := totals.sums(OPEN_CELLS)).is_empty():
        need = "Needs predictions for lines whose return window is still open."
        return noted(TABLE, [need], is_unused=True)
    if arrival_curves.is_empty():
        need = f"Needs the delays of {return_delays.FEWEST_CLOSED} returns on closed lines"
        return noted(TABLE, [f"{need}, and there are {return_delays.closed_returns(totals)}."])
    table = query(
        "analyses/early_estimates",
        {"costs": totals.settings.costs.matrix(), "longest": return_delays.LONGEST},
        # Sorted, so that the floats are added in the same order on every run.
        open_cells=cells.sort(pl.all()),
        horizons=return_delays.horizons(totals),
        arrival_curves=arrival_curves,
    ).filter(col("returns_seen") >= FEWEST_SEEN, col("seen_share") >= LEAST_SEEN_SHARE)
    whole = table.filter(grain="open", version=ALL)
    too_early = set(cells["model"].unique()) - set(whole["model"])
    notes = [
        f"{model}: too early. Needs {FEWEST_SEEN} returns on its open lines, and "
        f"{LEAST_SEEN_SHARE:.0%} of those to come."
        for model in sorted(too_early)
    ]
    notes += [
        f"{model}: some estimates are withheld, as size returns on its open lines are coming "
        "sooner or later than they used to. It needs those lines to close."
        for model in table.filter("delays_moved")["model"].unique().sort()
    ]
    # If that shows in all of a model's lines, a part may only be too small to show it.
    moved = col("delays_moved") | col("model").is_in(
        whole.filter("delays_moved")["model"].implode()
    )
    return {TABLE: table.filter(~moved), **noted(TABLE, notes)}


ANALYSIS = Analysis(derive, gives=(TABLE,), counts=(OPEN_CELLS,), reads=("arrival_curves",))
