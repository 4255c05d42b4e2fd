"""Find the misfits for which the shop had no better size."""

import polars as pl
from polars import col

from fitpipe.core.settings.labels import Labels
from fitpipe.labels.sizes import size_steps

# A product with fewer lines may have sizes that nobody ordered, so its category's range stands in.
FEWEST_LINES = 50


def with_range_gaps(lines: pl.DataFrame, settings: Labels) -> pl.DataFrame:
    """Adds `is_range_gap` to a month's labelled lines: too small in the largest size that was
    ordered, or too large in the smallest, with no right size known."""
    is_common = col("product_id").is_not_null() & (pl.len().over("product_id") >= FEWEST_LINES)
    is_suspect = (col("label") != "fit") & col("right_size").is_null()
    rows = lines.select(
        "line_key",
        "product_id",
        "category",
        "size",
        "label",
        is_common=is_common,
        is_suspect=is_suspect,
    )
    rows = rows.drop_nulls("size")
    gaps = [
        _at_the_end(rows.filter("is_common"), "product_id", pl.lit(True), settings),
        _at_the_end(rows, "category", ~col("is_common"), settings),
    ]
    return lines.with_columns(is_range_gap=col("line_key").is_in(pl.concat(gaps).implode()))


def _at_the_end(rows: pl.DataFrame, group: str, judged: pl.Expr, settings: Labels) -> pl.Series:
    """The suspects whose group has sizes that compare with theirs, but none in the needed way."""
    suspects, key = rows.filter(judged, "is_suspect"), [group, "size", "label"]
    ordered = rows.select(group, other="size").unique()
    pairs = suspects.select(key).unique().join(ordered, on=group, nulls_equal=True)
    steps = size_steps(pairs["size"], pairs["other"], settings)
    onward = pl.when(col("label") == "too_small").then(steps).otherwise(-steps)
    ranges = (
        pairs.with_columns(onward=onward)
        .group_by(key)
        .agg(is_end=(pl.max("onward") == 0) & (pl.min("onward") < 0))
    )
    return suspects.join(ranges.filter("is_end"), on=key, nulls_equal=True)["line_key"]
