"""Match predictions that are keyed by customer or session to the lines that followed them."""

from datetime import timedelta

import polars as pl

from fitpipe.core.frames import optional, present, stack
from fitpipe.core.keys import ABSENT, KeyIndex, key_of
from fitpipe.ingest.catalog import BROWSING, Catalog
from fitpipe.ingest.partitions import SHOPPER_IDS
from fitpipe.labels import size_key
from fitpipe.matching.accounts import read_shared
from fitpipe.matching.scope import Scope

LOOKBACK = timedelta(days=30)


def browsing_months(catalog: Catalog, month: int) -> list[int]:
    """The months whose browsing may have led to this month's orders."""
    if not (ordered := catalog.span("orders", month)):
        return []
    spans = {one: catalog.span(BROWSING, one) for one in catalog.months(BROWSING)}
    return [
        one
        for one, span in spans.items()
        if span and span[0] <= ordered[1] and span[1] >= ordered[0] - LOOKBACK
    ]


def lead_time(predictions: pl.DataFrame, lines: pl.DataFrame) -> pl.Series:
    """How long before its line's order each prediction was made. Where either has no time of
    day, dates are compared."""

    def since(ordered: str, predicted: str) -> pl.Series:
        if ordered not in lines or predicted not in predictions:
            return pl.repeat(None, predictions.height, dtype=pl.Duration("us"), eager=True)
        return lines[ordered].gather(predictions["line"]) - predictions[predicted]

    lead = since("ordered_at", "predicted_at").alias("lead")
    return lead.fill_null(since("ordered_on", "predicted_on")) if lead.has_nulls() else lead


def match_browsing(scope: Scope, month: int, lines: pl.DataFrame) -> pl.DataFrame:
    """A row for each prediction and line that it could apply to, with `line` and `lead`."""
    matches = []
    for browsed_in in browsing_months(scope.catalog, month):
        rows = read_shared(scope, BROWSING, browsed_in).filter("stands")
        for shopper in present(lines, *present(rows, *SHOPPER_IDS)):
            matches.append(_same_visit(rows, lines, shopper))
    if (found := stack(matches)).is_empty():
        return found
    if "size" in found:
        ordered = lines.select(optional(lines, "size", pl.String)).to_series().gather(found["line"])
        labels = scope.method.labels
        same = (size_key(found["size"], labels) == size_key(ordered, labels)).fill_null(False)
        is_advice = optional(found, "predicted", pl.UInt8).is_null()
        found = found.filter(same | is_advice)
    found = found.with_columns(lead_time(found, lines))
    return found.filter(pl.col("lead").is_between(timedelta(0), LOOKBACK))


def _same_visit(rows: pl.DataFrame, lines: pl.DataFrame, shopper: str) -> pl.DataFrame:
    bought = lines.select(visit=key_of(pl.col(shopper)) * 3 + pl.col("product_key"))
    bought = bought.with_row_index("line").drop_nulls()
    rows = rows.with_columns(visit=pl.col(shopper) * 3 + pl.col("product_id"))
    # Most browsing leads to no order, so it is dropped before the join.
    found = KeyIndex(bought["visit"].to_numpy()).find(rows["visit"].fill_null(0).to_numpy())
    return rows.filter(found != ABSENT).join(bought, on="visit", maintain_order="left_right")
