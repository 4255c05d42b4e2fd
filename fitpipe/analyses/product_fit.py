"""Which products run small or large, against the others of their category."""

import polars as pl
from polars import col

from fitpipe.analyses import Analysis, noted, return_delays
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.product_history import WEIGHT
from fitpipe.metrics.statistics import LEVEL, q_values
from fitpipe.metrics.totals import Totals

TABLE = "product_fit"
DAYS = Count("analyses/product_days", per="line", measures=("^.*lines$",))
AREAS = Count("analyses/product_areas", per="line")
WEIGHTS = {"half_lines": 200, "half_days": 730, "weight": WEIGHT, "category_weight": 100}
# A rate must be this far above the usual one to be worth a note on the product's page.
MARGIN = 0.02
# A product is true to size if neither rate can be this far above the usual one.
TOLERANCE = 0.05

_NO_CURVES = {
    "channel": pl.String,
    "outcome": pl.String,
    "age": pl.Int64,
    "arrived_share": pl.Float64,
}
_NO_AREAS = {"product_id": pl.String, "class": pl.String, "body_area": pl.String, "lines": pl.Int64}


def derive(totals: Totals, arrival_curves: pl.DataFrame) -> Frames:
    if (days := totals.sums(DAYS)).is_empty():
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
        return noted(TABLE, ["Needs lines whose return window has closed."])
    rates = rates.with_columns(
        is_high=_is_high(rates, "hits", "trials"),
        is_high_when_closed=_is_high(rates, "closed_hits", "closed_trials"),
        is_usual=col("rate_high") < pl.min_horizontal("usual_rate", "shop_rate") + TOLERANCE,
        excess=(col("rate") - col("usual_rate")) * col("year_lines"),
    )
    return {TABLE: _by_product(rates)}


def _is_high(rates: pl.DataFrame, hits: str, trials: str) -> pl.Series:
    """Whether a rate is above the usual by the margin, with false discoveries controlled."""
    from scipy.special import betainc

    # The usual rate is an estimate too, so a product's lines count for a little less.
    worth = col("usual_trials") / (col("usual_trials") + col(trials))
    seen, others, limit = rates.select(
        seen=pl.min_horizontal(hits, trials) * worth,
        others=(col(trials) - col(hits)).clip(0) * worth,
        limit=(col("usual_rate") + MARGIN).clip(0, 1),
    )
    p_values = betainc(seen.to_numpy() + 0.5, others.to_numpy() + 0.5, limit.to_numpy())
    return pl.Series(q_values(pl.Series(p_values).fill_nan(1).to_numpy()) < LEVEL)


def _by_product(rates: pl.DataFrame) -> pl.DataFrame:
    """One row for each product, worst first. One that fails both ways has no direction."""
    small, large = (rates.filter(col("class") == name) for name in ("too_small", "too_large"))
    both = small.join(large, on="product_id", suffix="_large")

    def runs(own: str, other: str) -> pl.Expr:
        is_lopsided = col(f"rate{own}") > 2 * col(f"rate{other}")
        return (
            col(f"is_high{own}")
            & (~col(f"is_high{other}") | is_lopsided)
            & (col(f"rate{own}") > col(f"rate{other}"))
        )

    def by_flag(small: pl.Expr | str, large: pl.Expr | str, otherwise: object = None) -> pl.Expr:
        when_small = pl.when(runs("", "_large")).then(small)
        return when_small.when(runs("_large", "")).then(large).otherwise(otherwise)  # type: ignore[arg-type]

    is_settled = col("closed_trials") > col("trials") / 2
    is_true = col("is_usual") & col("is_usual_large") & is_settled
    figures = {
        name.format(way): col(f"{column}{suffix}")
        for way, suffix in (("too_small", ""), ("too_large", "_large"))
        for name, column in (
            *((f"{{}}_rate{end}", f"rate{end}") for end in ("", "_low", "_high")),
            ("usual_{}_rate", "usual_rate"),
        )
    }
    return both.with_columns(
        **figures,
        flag=by_flag(
            pl.lit("runs_small"),
            pl.lit("runs_large"),
            pl.when(is_true).then(pl.lit("true_to_size")),
        ),
        is_provisional=~by_flag("is_high_when_closed", "is_high_when_closed_large", True),
        body_area=by_flag("body_area", "body_area_large"),
        excess_returns=by_flag(
            "excess", "excess_large", (col("excess") + col("excess_large")).clip(0)
        ),
    ).sort(-col("excess_returns"), "product_id", nulls_last=True)


ANALYSIS = Analysis(derive, gives=(TABLE,), counts=(DAYS, AREAS), reads=("arrival_curves",))
