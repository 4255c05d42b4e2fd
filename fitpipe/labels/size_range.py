"""Find the misfits for which the shop had no better size."""

import polars as pl
from polars import col

from fitpipe.core.settings.labels import Labels
from fitpipe.labels.sizes import size_steps

# A product with fewer lines may have sizes that nobody ordered, so its category's range stands in.
FEWEST_LINES = 50
VARIANT = ["product_id", "category", "size"]


def with_range_gaps(lines: pl.DataFrame, settings: Labels) -> pl.DataFrame:
    """Adds `is_range_gap` to a month's labelled lines: too small in the largest size that was
    ordered, or too large in the smallest, with no right size known."""
    is_common = col("product_id").is_not_null() & (
        col("len").sum().over("product_id") >= FEWEST_LINES
    )
    variants = lines.group_by(VARIANT).len().drop_nulls("size").with_columns(is_common=is_common)
    ends = pl.concat(
        [
            _ends(variants.filter("is_common"), "product_id", settings),
            _ends(variants, "category", settings).filter(~col("is_common")),
        ]
    )
    misfits = lines.select("line_key", *VARIANT, "label", "right_size").filter(
        col("label") != "fit", col("right_size").is_null()
    )
    gaps = misfits.join(ends, on=VARIANT, nulls_equal=True).filter(
        pl.when(col("label") == "too_small").then("is_largest").otherwise("is_smallest")
    )
    return lines.with_columns(is_range_gap=col("line_key").is_in(gaps["line_key"].implode()))


def _ends(variants: pl.DataFrame, group: str, settings: Labels) -> pl.DataFrame:
    """Adds whether each is the largest or the smallest of several sizes in its group."""
    sizes = variants.select(group, "size").unique()
    pairs = sizes.join(sizes, on=group, nulls_equal=True)
    pairs = pairs.with_columns(steps=size_steps(pairs["size"], pairs["size_right"], settings))
    most, least = pl.max("steps"), pl.min("steps")
    ends = pairs.group_by(group, "size").agg(
        is_largest=(most == 0) & (least < 0), is_smallest=(least == 0) & (most > 0)
    )
    return variants.join(ends, on=[group, "size"], nulls_equal=True)
