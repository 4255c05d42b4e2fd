"""For the gate's messages: a few ids from each side of a join that fails, and the likely cause.

It reads rows, so it runs only after a check has failed. It never shows a customer's id.
"""

import json
import re

import polars as pl
from polars import col

from fitpipe.core.frames import stack
from fitpipe.ingest.catalog import NO_MONTH
from fitpipe.matching.lines import join_lines, load_lines
from fitpipe.matching.scope import Scope

_IDS = ["order_id", "line_id", "sku"]
_MONTHS_READ = 6


def describe_join(scope: Scope, source: str) -> str:
    """Sentences on the source's rows that join no order line."""
    kind = dict(scope.catalog.sources).get(source, "products")
    months = scope.catalog.months("orders")
    spread = months[:: -max(1, len(months) // _MONTHS_READ)]
    lines = {month: load_lines(scope, month, []).every for month in spread}
    if kind == "products":
        products, orders = scope.read(kind, NO_MONTH), lines[months[-1]]
        shared = (c for c in ("sku", "product_id") if products[c].count() and orders[c].count())
        if (column := next(shared, None)) is None:
            return "The two have neither sku nor product_id in common."
        unknown = orders.join(products, on=column, how="anti", maintain_order="left")
        return _compare(column, products[column], unknown[column].reverse())

    def rows(month: int) -> pl.DataFrame:
        return scope.read(kind, month).filter(source=source).select(_IDS).drop_nulls("order_id")

    def without_line(month: int) -> pl.DataFrame:
        named = rows(month).filter(pl.coalesce("line_id", "sku").is_not_null())
        return join_lines(named, lines[month]).filter(col("line_key").is_null()).select(_IDS)

    orphans, lineless = rows(NO_MONTH).reverse(), stack(map(without_line, spread))
    orders = stack(month.select(_IDS).reverse() for month in lines.values())
    if orphans.height * len(spread) >= lineless.height * len(months):
        customers = pl.concat(month["customer_id"] for month in lines.values())
        is_personal = col("order_id").str.contains("@") | col("order_id").is_in(customers.implode())
        if orphans.head(200).select(is_personal.mean() > 0.5).item():
            return "Likely cause: its order_id column holds customers' ids."
        orphans = orphans.remove(is_personal)
        return _compare("order_id", orphans["order_id"], orders["order_id"])
    own = orders.filter(col("order_id").is_in(lineless["order_id"].head(3).implode()))
    shared = (c for c in ("sku", "line_id") if lineless[c].count() and own[c].count())
    if (column := next(shared, None)) is None:
        return "Their orders are found, but the two have neither line_id nor sku in common."
    said = "Their orders are found, but not their lines. " + _compare(
        column, lineless[column], own[column]
    )
    hint = " A refund's lines often have ids of their own: map sku in both exports, to join on it."
    return said + hint * (column == "line_id")


def _compare(column: str, theirs: pl.Series, ours: pl.Series) -> str:
    theirs, ours = (ids.drop_nulls().unique(maintain_order=True) for ids in (theirs, ours))
    if theirs.is_empty() or ours.is_empty():
        return ""
    return (
        f"Its {column} is like {_shown(theirs)}, and that of the orders like {_shown(ours)}. "
        f"Likely cause: {_cause(theirs.head(200), ours)}."
    )


def _shown(ids: pl.Series) -> str:
    return ", ".join(json.dumps(each[:40], ensure_ascii=False) for each in ids.head(3))


def _cause(theirs: pl.Series, ours: pl.Series) -> str:
    def agree(pattern: str) -> bool:
        """Whether most are found once what the pattern matches is dropped."""
        plain, known = (
            ids.str.to_lowercase().str.replace_all(pattern, "") for ids in (theirs, ours)
        )
        return (plain.is_in(known.implode()) & (plain != "")).sum() > len(plain) / 2

    shown = [*theirs.head(3), *ours.head(3)]
    if any(re.fullmatch(r"\d[.,]\d+E\+\d+", each, re.IGNORECASE) for each in shown):
        return "a spreadsheet rounded long ids, so export them again as text"
    if agree("$^"):
        return "they differ in upper and lower case"
    if not all(each.isascii() for each in shown):
        return 'one file is read in the wrong encoding, so name it, as in encoding = "cp932"'
    if agree(r"^0+|\.0$"):
        return "a spreadsheet took the ids for numbers, so export them again as text"
    if agree(r"\D"):
        return "one side adds a prefix or a suffix, which id_prefix or columns can mend"
    return "the two columns hold different kinds of id, or come from different shops"
