"""Find the orders of returns that name no known order, by their customer and SKU."""

from datetime import date, timedelta

import polars as pl
from polars import col

from fitpipe.core.fingerprint import frame_fingerprint
from fitpipe.core.frames import stack
from fitpipe.ingest.catalog import NO_MONTH
from fitpipe.ingest.partitions import month_of
from fitpipe.matching.lines import load_lines
from fitpipe.matching.memos import Memos
from fitpipe.matching.scope import Scope

# No garment comes back later than this after its order. A later date is a typing error.
LONGEST_RETURN = timedelta(days=365)
_CLUES = ("customer_id", "sku", "returned_on")
_FITS = pl.Schema(
    {
        "customer_id": pl.String(),
        "sku": pl.String(),
        "returned_on": pl.Date(),
        "its_order": pl.String(),
        "month": pl.Int32(),
    }
)


def placed_strays(scope: Scope) -> pl.DataFrame:
    """A copy of each such return for every order that it fits, with that order's id and `month`.
    `stray_row` is its position among the rows of NO_MONTH. `is_guess` is false only where it
    names no order, and one order fits."""
    return Memos(scope).held("strays", lambda: _place(scope))


def strays_of(scope: Scope, month: int) -> pl.DataFrame:
    """Those placed in the month, or for NO_MONTH all that are certain."""
    placed = placed_strays(scope)
    if placed.is_empty():
        return placed
    return placed.filter(~col("is_guess") if month == NO_MONTH else col("month") == month)


def _place(scope: Scope) -> pl.DataFrame:
    catalog = scope.catalog
    has_clues = catalog.has_column("returns", "customer_id", NO_MONTH)
    if not has_clues or not catalog.has_column("orders", "customer_id"):
        return pl.DataFrame()
    strays = scope.read("returns", NO_MONTH).with_row_index("stray_row")
    newest = max(part.last or date.min for part in catalog.partitions("orders"))
    is_dated = col("returned_on") <= newest + LONGEST_RETURN
    clues = strays.select(_CLUES).drop_nulls(["customer_id", "sku"]).unique()
    # By the month of the return, so that a new day's returns look only at the year before them.
    by_month = clues.group_by(pl.when(is_dated).then(month_of(col("returned_on"))))
    fits = stack(
        [
            pl.DataFrame(schema=_FITS),
            *(
                _fitting_orders(scope, rows.select(_CLUES), m is not None)
                for (m,), rows in by_month
            ),
        ]
    )
    is_guess = col("order_id").is_not_null() | (pl.len().over("stray_row") > 1)
    return (
        strays.join(fits, on=_CLUES, nulls_equal=True)
        .with_columns(is_guess=is_guess, order_id="its_order")
        .drop("its_order")
        .sort("stray_row", "order_id")
    )


def _fitting_orders(scope: Scope, clues: pl.DataFrame, is_dated: bool) -> pl.DataFrame:
    months = scope.catalog.months("orders")
    in_time = pl.lit(True)
    if is_dated:
        first, last = clues.select(first=pl.min("returned_on"), last=pl.max("returned_on")).row(0)
        months = scope.catalog.months_between("orders", first - LONGEST_RETURN, last)
        in_time = (col("returned_on") - col("ordered_on")).is_between(timedelta(0), LONGEST_RETURN)
    any_case = col("sku").str.to_lowercase().alias("any_case")
    clues, on = clues.with_columns(any_case), ["customer_id", "any_case"]

    def in_month(month: int) -> pl.DataFrame:
        bought = scope.read("orders", month, columns=["order_id", "customer_id", "sku"])
        bought = bought.filter(col("customer_id").is_in(clues["customer_id"].implode()))
        if (bought := bought.with_columns(any_case).join(clues, on=on, how="semi")).is_empty():
            return pl.DataFrame()
        lines = load_lines(scope, month, [], bought["order_id"]).every
        sent = lines.filter(col("cancelled").ne_missing(True), col("shipped").ne_missing(False))
        sent = sent.select("customer_id", any_case, "ordered_on", its_order="order_id")
        pairs = clues.join(sent, on=on)
        return pairs.filter(in_time).select(*_CLUES, "its_order", month=pl.lit(month, pl.Int32))

    def compute() -> pl.DataFrame:
        return stack([pl.DataFrame(schema=_FITS), *map(in_month, months)]).unique()

    digests = {month: scope.catalog.digest("orders", month) for month in months}
    return Memos(scope).frame(compute, "strays", frame_fingerprint(clues), is_dated, digests)
