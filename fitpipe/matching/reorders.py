"""Find the products that a customer returned, ordered again and kept, in any month."""

from datetime import timedelta
from functools import partial

import polars as pl
from polars import col

from fitpipe.core.classes import FIT
from fitpipe.labels import rules_version
from fitpipe.labels.return_evidence import REORDER_DAYS, REORDERS
from fitpipe.matching.events import load_returns
from fitpipe.matching.fingerprints import line_inputs, return_inputs
from fitpipe.matching.horizons import month_completeness
from fitpipe.matching.labelled import apply_rules
from fitpipe.matching.lines import load_lines
from fitpipe.matching.lookups import describe
from fitpipe.matching.memos import Memos
from fitpipe.matching.scope import Horizons

_SOON = timedelta(REORDER_DAYS)
_PURCHASE = ("customer_id", "product_id")
_KEPT = pl.Schema({**REORDERS, "returned_in": pl.Int32()})


def reorders_of(memos: Memos, month: int, horizons: Horizons) -> pl.DataFrame:
    """The kept lines that may be reorders of what came back from the month's orders."""
    catalog = memos.scope.catalog
    span = catalog.span("orders", month)
    if span is None or not catalog.has_column("orders", "customer_id", month):
        return pl.DataFrame(schema=REORDERS)
    later = catalog.months_between("orders", span[0], span[1] + _SOON)
    kept = pl.concat(
        memos.held(f"kept again {one}", partial(_kept_again, memos, one, horizons)) for one in later
    )
    return kept.filter(returned_in=month).drop("returned_in")


def _kept_again(memos: Memos, month: int, horizons: Horizons) -> pl.DataFrame:
    """The month's kept lines whose customer sent back that product shortly before.
    `returned_in` is the month of that line."""
    scope = memos.scope
    first, last = scope.catalog.span("orders", month) or (scope.as_of, scope.as_of)
    earlier = scope.catalog.months_between("orders", first - _SOON, last)

    def compute() -> pl.DataFrame:
        returned = pl.concat(_returned_purchases(memos, one) for one in earlier)
        bought = _purchases(memos, month, returned=False)
        bought = bought.filter(col("purchase").is_in(returned["purchase"].implode()))
        pairs = bought.join(returned, on="purchase", suffix="_returned").filter(
            col("order_id") != col("order_id_returned"),
            col("ordered_on") >= col("ordered_on_returned"),
        )
        if pairs.is_empty():
            return pl.DataFrame(schema=_KEPT)
        lines = load_lines(scope, month, memos.lookups, pairs["order_id"])
        # A replacement gets no label, but it is a size that the customer kept.
        visible = lines.visible.with_columns(replacement=False)
        labelled = apply_rules(scope, visible, load_returns(scope, month, lines), horizons).lines
        wanted = pairs.select("order_id", "product_id", "returned_in").unique()
        kept = labelled.filter(label=FIT).join(wanted, on=["order_id", "product_id"])
        return kept.select(_KEPT.names()).cast(_KEPT)

    inputs = [(one, _inputs(memos, one)) for one in earlier]
    rules = rules_version(scope.method.labels), month_completeness(scope, horizons, month)
    return memos.frame(compute, "kept again", month, inputs, rules)


def _returned_purchases(memos: Memos, month: int) -> pl.DataFrame:
    def compute() -> pl.DataFrame:
        returned = _purchases(memos, month, returned=True).drop(_PURCHASE)
        return returned.with_columns(returned_in=pl.lit(month, pl.Int32))

    return memos.frame(compute, "returned purchases", month, _inputs(memos, month))


def _purchases(memos: Memos, month: int, returned: bool) -> pl.DataFrame:
    """Who ordered which product when, of the rows that were returned or of the others. `purchase`
    is a hash of who and which, and only narrows the search."""
    wanted = ("order_id", "ordered_on", *_PURCHASE)
    products = [lookup for lookup in memos.lookups if lookup.kind == "products"]
    rows = memos.scope.read("orders", month, columns=[*wanted, "sku"] if products else wanted)
    returns = load_returns(memos.scope, month).rows.filter(col("cancelled").ne_missing(True))
    is_returned = pl.row_index().is_in(returns["line_key"].implode())
    rows = describe(rows.select(*wanted, "sku").filter(is_returned == returned), products)[0]
    return rows.select(*wanted, purchase=pl.struct(_PURCHASE).hash()).drop_nulls()


def _inputs(memos: Memos, month: int) -> object:
    return memos.held(
        f"inputs of {month}", lambda: (line_inputs(memos, month), return_inputs(memos.scope, month))
    )
