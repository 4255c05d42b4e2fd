"""What showing a model's advice hides: a shopper who obeys a warning leaves no row."""

from typing import Any

import polars as pl
from polars import col

from fitpipe.analyses import Analysis, noted
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.dimensions import OVERALL
from fitpipe.metrics.totals import Totals

TABLE = "advice_outcomes"
ADVISED_CELLS = Count("analyses/advised_cells", needs=("shown", "holdout"))
_UNSURVEYED = pl.DataFrame(
    schema=dict.fromkeys(("model", "actual", "predicted"), pl.String)
    | {"fitting_share": pl.Float64}
)


def derive(totals: Totals, fitting_shares: pl.DataFrame) -> Frames:
    cells = totals.by_span(ADVISED_CELLS)
    if cells.is_empty() or cells["is_held_out"].all():
        needs = "Needs predictions with `shown` true, on labelled lines whose shopper saw them."
        return noted(TABLE, [needs], is_unused=True)
    shares = _UNSURVEYED if fitting_shares.is_empty() else fitting_shares
    rows = query("analyses/advice_outcomes", cells=cells.sort(pl.all()), fitting_shares=shares)
    findings = [_finding(row) if row["dimension"] == OVERALL else None for row in rows.to_dicts()]
    unchecked = rows.filter(col("holdout_lines") == 0, grain="all", dimension=OVERALL)["model"]
    notes = [
        f"{model}: an unbiased matrix needs a random share of shoppers who see no advice. "
        "Log their predictions with `holdout` true."
        for model in unchecked
    ]
    return {TABLE: rows.with_columns(finding=pl.Series(findings)), **noted(TABLE, notes)}


def _finding(row: dict[str, Any]) -> str:
    if row["hides_recall"] is None:
        return (
            f"{row['model']}'s advice was shown. Shoppers who obey a warning leave no row, so its "
            "recall may be understated, and there is no holdout with misfits to say how far."
        )
    caught = (
        f"it catches {row['shown_caught']:.0%} of misfits where shown and "
        f"{row['holdout_caught']:.0%} in the holdout"
    )
    if row["hides_recall"]:
        return (
            f"Showing {row['model']}'s advice hides its hits, since obeyed warnings leave no row: "
            f"{caught}. Judge it by the holdout."
        )
    return f"Showing {row['model']}'s advice has not lowered its recall beyond chance: {caught}."


ANALYSIS = Analysis(derive, gives=(TABLE,), counts=(ADVISED_CELLS,), reads=("fitting_shares",))
