"""Fill in what products and customers say of a line. A value on the line wins."""

from dataclasses import dataclass

import polars as pl
from polars import col

from fitpipe.core.frames import optional, stack
from fitpipe.ingest.catalog import BROWSING, NO_MONTH
from fitpipe.matching.outcomes import AFTER_AS_OF, IS_USED, UNMATCHED, USED, deduplicate, row_days
from fitpipe.matching.scope import Scope

KINDS = ("products", "customers")
_KEYS: dict[str, list[str | pl.Expr]] = {
    "products": ["sku", pl.when(col("sku").is_null()).then("product_id")],
    "customers": ["customer_id"],
    BROWSING: [
        *("model", "customer_id", "session_id", "product_id", "size", "body_area"),
        *("predicted_on", "predicted_at"),
    ],
}
_BOOKKEEPING = ("sku", "customer_id", "updated_at", "updated_on", "rank", "source", "outcome")
_FOUND = {"products": "has_product", "customers": "has_customer"}


@dataclass(frozen=True)
class Lookup:
    """Values to join on one id. `row_keys` lists the source rows that each row comes from."""

    kind: str
    on: str
    rows: pl.DataFrame


def read_shared(scope: Scope, group: str, month: int, model: str | None = None) -> pl.DataFrame:
    """Products, customers or session predictions: rows that any month may use. `row_key` is a
    fingerprint of a row, and `outcome` is used for each that can be."""
    rows = scope.read(group, month, model)
    is_later = (optional(rows, "updated_on", pl.Date) > scope.as_of).fill_null(False)
    content = rows.select(sorted(set(rows.columns) - {"rank", "source"}))
    rows = rows.with_columns(
        pl.when(is_later).then(AFTER_AS_OF).otherwise(USED), row_key=content.hash_rows()
    )
    return deduplicate(scope, rows, [*_KEYS[group], is_later])


def shared_row_days(
    scope: Scope, group: str, month: int, model: str | None, used: list[pl.DataFrame]
) -> pl.DataFrame:
    """What became of shared rows, given the `row_key`s that the months used."""
    keys = stack([pl.DataFrame(schema={"row_key": pl.UInt64}), *used])["row_key"]
    is_idle = IS_USED & ~col("row_key").is_in(keys.implode())
    rows = read_shared(scope, group, month, model)
    rows = rows.with_columns(pl.when(is_idle).then(UNMATCHED).otherwise("outcome"))
    return row_days(rows, "predicted_on" if group == BROWSING else None)


def load_lookups(scope: Scope) -> list[Lookup]:
    """The lookups, most specific first."""
    lookups = []
    values = pl.exclude("row_key", *_BOOKKEEPING)

    def add(kind: str, on: str, rows: pl.DataFrame) -> None:
        own = values.exclude(on)
        lookups.append(Lookup(kind, on, rows.select(on, own, row_keys=pl.concat_list("row_key"))))

    if scope.catalog.months("products"):
        products = read_shared(scope, "products", NO_MONTH).filter(IS_USED)
        variants = products.drop_nulls("sku")
        add("products", "sku", variants)
        add("products", "product_id", products.filter(col("sku").is_null()))
        # A line that names no known SKU still gets what all of its product's SKUs agree on.
        shared = pl.exclude("size", "row_key", *_BOOKKEEPING)
        agreed = pl.when(shared.n_unique() == 1).then(shared.first())
        by_product = variants.drop_nulls("product_id").group_by("product_id")
        add("products", "product_id", by_product.agg(agreed, "row_key"))
    if scope.catalog.months("customers"):
        add("customers", "customer_id", read_shared(scope, "customers", NO_MONTH).filter(IS_USED))
    return [lookup for lookup in lookups if lookup.rows.height]


def describe(lines: pl.DataFrame, lookups: list[Lookup]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The lines with their gaps filled, and the `row_key` of each row consulted."""
    consulted = [pl.DataFrame(schema={"row_key": pl.UInt64})]
    lines = lines.with_columns(**dict.fromkeys(_FOUND.values(), False))
    for lookup in lookups:
        rows = lookup.rows.filter(col(lookup.on).is_in(lines[lookup.on].implode()))
        consulted.append(rows.select(row_key=col("row_keys").explode()))
        found = _FOUND[lookup.kind]
        rows = rows.drop("row_keys").with_columns(pl.lit(True).alias(found))
        both = [name for name in rows.columns if name in lines and name != lookup.on]
        lines = (
            lines.join(rows, on=lookup.on, how="left", suffix=" looked up", maintain_order="left")
            .with_columns(pl.coalesce(name, f"{name} looked up") for name in both)
            .with_columns(col(found) | col(f"{found} looked up").is_not_null())
            .drop("^.* looked up$")
        )
    return lines, stack(consulted).drop_nulls().unique()
