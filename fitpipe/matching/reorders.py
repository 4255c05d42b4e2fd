"""Find the products that a customer returned, ordered again and kept, in any month."""

from datetime import timedelta

import polars as pl
from polars import col

from fitpipe.core.classes import FIT
from fitpipe.core.frames import stack
from fitpipe.labels import rules_version
from fitpipe.labels.evidence import REORDER_DAYS, REORDERS
from fitpipe.matching.events import load_returns
from fitpipe.matching.fingerprints import line_inputs, return_inputs
from fitpipe.matching.horizons import month_completeness
from fitpipe.matching.labelled import apply_rules
from fitpipe.matching.lines import load_lines
from fitpipe.matching.lookups import describe
from fitpipe.matching.memos import Memos
from fitpipe.matching.scope import Horizons
from fitpipe.matching.stray_returns import strays_of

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
    kept = pl.concat(_kept_again(memos, one, horizons) for one in later)
    return kept.filter(returned_in=month).drop("returned_in")


def _kept_again(memos: Memos, month: int, horizons: Horizons) -> pl.DataFrame:
    """The month's kept lines whose customer sent back an order of that product shortly before.
    `returned_in` is that order's month."""
    scope = memos.scope
    first, last = scope.catalog.span("orders", month) or (scope.as_of, scope.as_of)
    earlier = scope.catalog.months_between("orders", first - _SOON, last)

    def compute() -> pl.DataFrame:
        returned = pl.concat(_returned_purchases(memos, one) for one in earlier)
        bought = _purchases(memos, month)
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
    """The month's purchases in the orders that have a return."""

    def compute() -> pl.DataFrame:
        own = memos.scope.read("returns", month, columns=["order_id"])
        returns = stack([own, strays_of(memos.scope, month)])
        bought = _purchases(memos, month, returns["order_id"]).drop(_PURCHASE)
        return bought.with_columns(returned_in=pl.lit(month, pl.Int32))

    return memos.frame(compute, "returned purchases", month, _inputs(memos, month))


def _purchases(memos: Memos, month: int, order_ids: pl.Series | None = None) -> pl.DataFrame:
    """Who ordered which product when, by any version of any line. `purchase` is a hash of who and
    which, and only narrows the search."""
    wanted = ("order_id", "ordered_on", *_PURCHASE)
    products = [lookup for lookup in memos.lookups if lookup.kind == "products"]
    columns = [*wanted, "sku"] if products else wanted
    rows = memos.scope.read("orders", month, columns=columns, order_ids=order_ids)
    rows = describe(rows, products)[0].select(wanted).drop_nulls()
    return rows.with_columns(purchase=pl.struct(_PURCHASE).hash())


def _inputs(memos: Memos, month: int) -> object:
    return memos.held(
        f"inputs of {month}", lambda: (line_inputs(memos, month), return_inputs(memos.scope, month))
    )
