"""Fill in what products and customers say of a line. A value on the line wins."""

from dataclasses import dataclass

import polars as pl

from fitpipe.core.frames import optional, stack
from fitpipe.core.keys import KeyIndex, key_of, positions
from fitpipe.ingest.catalog import NO_MONTH
from fitpipe.matching.accounts import read_shared
from fitpipe.matching.scope import Scope

KINDS = ("products", "customers")
_BOOKKEEPING = ("sku", "customer_id", "updated_at", "rank", "source", "row_key", "stands")


@dataclass(frozen=True)
class Lookup:
    """Rows to find by one id."""

    kind: str
    column: str
    index: KeyIndex
    values: pl.DataFrame
    row_keys: pl.Series  # for each row, a list of the source rows that it stands for


def load_lookups(scope: Scope) -> list[Lookup]:
    """The look-ups, most specific first."""
    lookups = []

    def add(kind: str, column: str, rows: pl.DataFrame) -> None:
        if rows.height:
            index = KeyIndex(rows.select(key_of(pl.col(column))).to_series().to_numpy())
            values = rows.drop(column, *_BOOKKEEPING, strict=False)
            lookups.append(Lookup(kind, column, index, values, rows["row_key"]))

    products, customers = (read_shared(scope, kind, NO_MONTH) for kind in KINDS)
    if products.height:
        ids = [optional(products, column, pl.String) for column in ("sku", "product_id")]
        products = products.filter("stands").with_columns(ids)
        variants = products.filter(pl.col("sku").is_not_null())
        add("products", "sku", variants)
        add("products", "product_id", products.filter(pl.col("sku").is_null()))
        # A line that names no known SKU still gets what all of its product's SKUs agree on.
        shared = pl.exclude("size", *_BOOKKEEPING)
        agreed = pl.when(shared.n_unique() == 1).then(shared.first())
        by_product = variants.drop_nulls("product_id").group_by("product_id")
        add("products", "product_id", by_product.agg(agreed, "row_key"))
    if customers.height:
        add("customers", "customer_id", customers.filter("stands"))
    return lookups


def describe(lines: pl.DataFrame, lookups: list[Lookup]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The lines with their gaps filled, and the `kind` and `row_key` of each row consulted."""
    used = [pl.DataFrame(schema={"kind": pl.String, "row_key": pl.UInt64})]
    for lookup in lookups:
        if lookup.column not in lines:
            continue
        keys = lines.select(key_of(pl.col(lookup.column)).fill_null(0)).to_series()
        found = positions(lookup.index.find(keys.to_numpy()))
        lines = lines.with_columns(
            pl.coalesce(values.name, values) if values.name in lines else values
            for values in lookup.values.select(pl.all().gather(found))
        )
        consulted = lookup.row_keys.gather(found.drop_nulls().unique())
        if consulted.dtype == pl.List:
            consulted = consulted.explode().drop_nulls()
        used.append(consulted.to_frame().select(pl.lit(lookup.kind).alias("kind"), "row_key"))
    return lines, stack(used).unique()
