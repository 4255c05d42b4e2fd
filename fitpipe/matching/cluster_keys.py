"""Which lines are of one product or one customer, and so share a model's luck."""

import polars as pl
from polars import col

# What follows a SKU's last separator, and the spellings that are plainly sizes.
LAST_PART = r"[-_/. ]+([^-_/. ]+)$"
LETTER_SIZE = r"^(X*[SL]|M|\dX[SL]?)$"


def with_cluster_keys(lines: pl.DataFrame) -> pl.DataFrame:
    """Fills in the labelled lines' hashed keys.

    Without `product_id` a product is its SKU less the size that ends it. A SKU that shows no size,
    such as a barcode, hides its product.
    """
    product = col("product_id")
    if lines["product_id"].has_nulls():
        sku, size = col("sku").str.to_uppercase(), col("size").str.to_uppercase()
        last = sku.str.extract(LAST_PART)
        is_size = (last == size) | last.str.contains(LETTER_SIZE)
        product = product.fill_null(pl.when(is_size).then(sku.str.replace(LAST_PART, "")))
    return lines.with_columns(
        product_key=product, sku_key="sku", customer_key=pl.coalesce("customer_id", "order_id")
    ).with_columns(
        pl.when(col(key).is_not_null()).then(col(key).hash() % 2**32).cast(pl.UInt32)
        for key in ("product_key", "sku_key", "customer_key")
    )
