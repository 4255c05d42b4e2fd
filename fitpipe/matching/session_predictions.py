"""Match predictions that are keyed by customer or session to the lines that followed them."""

from datetime import timedelta

import polars as pl
from polars import col

from fitpipe.core.frames import stack
from fitpipe.ingest.catalog import BROWSING, Catalog
from fitpipe.labels import size_key
from fitpipe.matching.lookups import read_shared
from fitpipe.matching.outcomes import IS_USED
from fitpipe.matching.scope import Scope

LOOKBACK = timedelta(days=30)
# How long before its order a prediction was made. Where either has no time, dates are compared.
LEAD_TIME = pl.coalesce(
    col("ordered_at") - col("predicted_at"), col("ordered_on") - col("predicted_on")
).alias("lead_time")


def browsing_months(catalog: Catalog, month: int) -> list[int]:
    """The months whose browsing may have led to this month's orders."""
    ordered = catalog.span("orders", month)
    return catalog.months_between(BROWSING, ordered[0] - LOOKBACK, ordered[1]) if ordered else []


def match_browsing(scope: Scope, month: int, lines: pl.DataFrame, model: str) -> pl.DataFrame:
    """A row for each of the model's predictions and each line that it could apply to."""
    months = browsing_months(scope.catalog, month)
    browsed = stack(
        read_shared(scope, BROWSING, one, model).filter(IS_USED)
        for one in months
        if scope.catalog.partitions(BROWSING, one, model)
    )
    if browsed.is_empty():
        return pl.DataFrame()
    of_line = ("product_id", "line_key", "ordered_on", "ordered_at", "ordered_size")
    found = stack(
        browsed.join(
            lines.select(shopper, *of_line), on=[shopper, "product_id"], maintain_order="left_right"
        )
        for shopper in ("customer_id", "session_id")
    )
    labels = scope.method.labels
    same_size = size_key(found["size"], labels) == size_key(found["ordered_size"], labels)
    # A recommended size applies whichever size was looked at.
    applies = col("predicted").is_null() | same_size
    return found.filter(applies, LEAD_TIME.is_between(timedelta(0), LOOKBACK))
