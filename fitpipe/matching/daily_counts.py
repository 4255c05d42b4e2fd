"""Lines and returns by day, counted once for each version of a month and before any labelling."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import polars as pl
from polars import col

from fitpipe.core import parallel
from fitpipe.core.frames import optional, stack
from fitpipe.core.settings.labels import Labels
from fitpipe.ingest.catalog import NO_MONTH
from fitpipe.labels.windows import matches
from fitpipe.matching.events import load_returns
from fitpipe.matching.fingerprints import line_inputs, return_inputs
from fitpipe.matching.lines import load_lines
from fitpipe.matching.memos import Memos

_ORDER_DAY = ("channel", "category", "order_date")
_RETURN_DAY = ("channel", "source", "order_date", "returned_on")
_LOOKUPS = {"products": "has_product", "customers": "has_customer"}


@dataclass(frozen=True)
class DailyCounts:
    """`lines` and `returned_lines` are of those that could come back, under their first return."""

    # _ORDER_DAY, lines, returned_lines, newest_return; all_lines, and those with each look-up.
    order_days: pl.DataFrame
    # _RETURN_DAY, returned_lines.
    return_days: pl.DataFrame

    @classmethod
    def of(cls, counts: pl.DataFrame) -> Self:
        """From the rows of `count_days`."""
        orders = counts.filter(col("source").is_null()).drop("source", "returned_on")
        returns = counts.drop_nulls("source").select(*_RETURN_DAY, "returned_lines")
        return cls(orders, returns)

    def evidence(self) -> dict[str, pl.DataFrame]:
        """The frames of these names in `Evidence`."""
        days = self.order_days.group_by("order_date")
        lookups = (
            days.agg(
                lines=pl.sum("all_lines"), unmatched_lines=(col("all_lines") - col(found)).sum()
            ).with_columns(kind=pl.lit(kind))
            for kind, found in _LOOKUPS.items()
        )
        early = self.return_days.filter(col("returned_on") < col("order_date"))
        return {"lookup_days": stack(lookups), "early_returns": early}


def daily_counts(memos: Memos) -> DailyCounts:
    """The counts of all months. Only those whose rows changed are read."""
    scope, settings = memos.scope, memos.scope.method.labels

    def count(month: int) -> pl.DataFrame:
        lines = load_lines(scope, month, memos.lookups)
        return count_days(lines.visible, load_returns(scope, month, lines).rows, settings)

    def stored(month: int) -> pl.DataFrame:
        return memos.frame(partial(count, month), "daily counts", inputs[month], settings.skip)

    months = scope.catalog.months("orders") or [NO_MONTH]
    inputs = {month: (line_inputs(memos, month), return_inputs(scope, month)) for month in months}
    return DailyCounts.of(stack(parallel.each(stored, months, scope.catalog.months_at_once())))


def count_days(lines: pl.DataFrame, returns: pl.DataFrame, settings: Labels) -> pl.DataFrame:
    """The order days, and under them the return days, which alone have a source."""
    cannot_come_back = pl.any_horizontal(
        *("cancelled", "final_sale", "gift_card", "replacement", ~col("shipped")),
        *(matches(lines, skip) for skip in settings.skip),
    )
    lines = lines.select(
        *("line_key", "channel", *_LOOKUPS.values()),
        optional(lines, "category", pl.String),
        order_date="ordered_on",
        could_return=cannot_come_back.ne_missing(True),
    )
    returned = returns.select("line_key", "source", "returned_on", "cancelled")
    returned = returned.remove("cancelled").sort("returned_on", "source")
    returned = returned.unique("line_key", keep="first").join(lines, on="line_key")
    returned = returned.filter("could_return")
    orders = (
        lines.group_by(_ORDER_DAY)
        .agg(pl.sum(*_LOOKUPS.values()), all_lines=pl.len(), lines=pl.sum("could_return"))
        .join(
            returned.group_by(_ORDER_DAY).len("returned_lines"),
            _ORDER_DAY,
            "left",
            nulls_equal=True,
        )
        .join(
            returns.group_by("channel").agg(newest_return=pl.max("returned_on")), "channel", "left"
        )
        .with_columns(col("returned_lines").fill_null(0))
    )
    counts = stack([orders, returned.group_by(_RETURN_DAY).len("returned_lines")])
    names = ("channel", "category", "source")
    return counts.cast({pl.UInt32: pl.Int64}).with_columns(col(*names).cast(pl.String))
