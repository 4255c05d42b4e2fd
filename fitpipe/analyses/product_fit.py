"""Which products run small or large, against the others of their category."""

import numpy as np
import polars as pl
from polars import col

from fitpipe.analyses import Analysis, noted, return_delays
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.product_history import WEIGHT
from fitpipe.metrics.statistics import q_values
from fitpipe.metrics.totals import Totals

TABLE = "product_fit"
DAYS = Count("analyses/product_days", per="line", measures=("^.*lines$",))
AREAS = Count("analyses/product_areas", per="line")
WEIGHTS = {"half_lines": 200, "half_days": 730, "weight": WEIGHT, "category_weight": 100}
FALSE_DISCOVERIES = 0.1
# To be worth a note, a rate must exceed the opposite one by this share of the shop's misfit rate.
WIDE_GAP = 0.7
# A product is true to size if neither rate can be this far above the usual one.
TOLERANCE = 0.05
FLAGS = {"too_small": "runs_small", "too_large": "runs_large"}

_NO_CURVES = {
    "channel": pl.String,
    "outcome": pl.String,
    "age": pl.Int64,
    "arrived_share": pl.Float64,
}
_NO_AREAS = {"product_id": pl.String, "class": pl.String, "body_area": pl.String, "lines": pl.Int64}


def derive(totals: Totals, arrival_curves: pl.DataFrame) -> Frames:
    if (days := totals.rows(DAYS)).is_empty():
        need = (
            "Needs product_id on the order lines, or a sku_pattern or products source to give it."
        )
        return noted(TABLE, [need])
    areas = totals.sums(AREAS)
    rates = query(
        "analyses/product_rates",
        WEIGHTS,
        product_days=days,
        product_areas=areas if areas.height else pl.DataFrame(schema=_NO_AREAS),
        arrival_curves=arrival_curves if arrival_curves.height else pl.DataFrame(schema=_NO_CURVES),
        horizons=return_delays.horizons(totals),
    )
    if rates.is_empty():
        return noted(TABLE, ["Needs lines of two products whose return windows have closed."])
    is_wide = col("rate") - col("opposite_rate") >= WIDE_GAP * col("shop_misfit_rate")
    is_high = is_wide & (col("rate") > col("usual_rate"))
    rates = rates.with_columns(
        is_flagged=is_high & _leans(rates, ""), is_settled=_leans(rates, "closed_")
    )
    return {TABLE: _by_product(rates)}


def _leans(rates: pl.DataFrame, lines: str) -> pl.Series:
    """Whether a class's returns outnumber the opposite's by more than is usual, with false
    discoveries controlled. The difference of two counts has Skellam's distribution."""
    from scipy.special import chndtr

    # The usual rate is an estimate too, so a product's lines count for a little less.
    worth = col("usual_trials") / (col("usual_trials") + col(f"{lines}trials"))
    lead, expected, opposite = (
        rates.select(
            lead=(col(f"{lines}hits") - col(f"opposite_{lines}hits")) * worth,
            expected=col("usual_rate") * col(f"{lines}trials") * worth,
            opposite=col("opposite_usual_rate") * col(f"{lines}trials") * worth,
        )
        .to_numpy()
        .T
    )
    # At least half a return is expected, or the first in a shop that has had none would be proof.
    p_values = chndtr(2 * np.maximum(expected, 0.5), 2 * lead.clip(1e-9), 2 * opposite)
    return pl.Series(q_values(np.where(lead > 0, p_values, 1)) < FALSE_DISCOVERIES)


def _by_product(rates: pl.DataFrame) -> pl.DataFrame:
    def flagged(value: pl.Expr) -> pl.Expr:
        return value.filter("is_flagged").first()

    excess = (col("rate") - col("usual_rate")) * col("year_lines")
    is_usual = col("rate_high") < pl.min_horizontal("usual_rate", "shop_rate") + TOLERANCE
    is_true = (is_usual & (col("closed_trials") > col("trials") / 2)).all()
    return rates.group_by(
        "product_id", "category", "lines", "last_ordered_in", maintain_order=True
    ).agg(
        *(
            col(column)
            .filter(col("class") == way)
            .first()
            .alias(column.replace("rate", f"{way}_rate"))
            for way in FLAGS
            for column in ("rate", "rate_low", "rate_high", "usual_rate")
        ),
        flag=flagged(col("class").replace(FLAGS)).fill_null(
            pl.when(is_true).then(pl.lit("true_to_size"))
        ),
        is_provisional=flagged(~col("is_settled")).fill_null(False),
        body_area=flagged(col("body_area")),
        excess_returns=flagged(excess).fill_null(excess.sum().clip(0)),
    )


ANALYSIS = Analysis(derive, gives=(TABLE,), counts=(DAYS, AREAS), reads=("arrival_curves",))
