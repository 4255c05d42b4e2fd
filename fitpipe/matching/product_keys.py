"""Which lines are of one product, and so share a model's luck with it."""

import polars as pl
from polars import col

# What follows a SKU's last separator, and the spellings that are plainly sizes.
LAST_PART = r"[-_/. ]+([^-_/. ]+)$"
LETTER_SIZE = r"^(X*[SL]|M|\dX[SL]?)$"


def product_keys(lines: pl.DataFrame) -> pl.Series:
    """A hash of each line's product: its `product_id`, or else its SKU less the size that ends it.

    Null without either. A SKU that shows no size, such as a barcode, hides its product.
    """
    product = col("product_id")
    if lines["product_id"].has_nulls():
        sku, size = col("sku").str.to_uppercase(), col("size").str.to_uppercase()
        last = sku.str.extract(LAST_PART)
        is_size = (last == size) | last.str.contains(LETTER_SIZE)
        product = product.fill_null(pl.when(is_size).then(sku.str.replace(LAST_PART, "")))
    hashed = pl.when(col("product").is_not_null()).then(col("product").hash() % 2**32)
    return lines.select(product=product).select(hashed.cast(pl.UInt32)).to_series()
