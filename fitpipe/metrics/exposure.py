"""Which lines saw a model's advice, and which were held out from all of it."""

from collections.abc import Mapping

import polars as pl
from polars import col

# Without a word on `shown`, a line outside a model's holdout saw its advice.
IS_SHOWN = col("shown").fill_null(~col("holdout")).fill_null(False)


def advises(predictions: pl.DataFrame) -> bool:
    """Whether a model changed what any of these shoppers saw. Such a model is an input to every
    count of its month, and any other only to its own."""
    return bool(predictions.select((IS_SHOWN | col("holdout")).any()).item())


def with_exposure(lines: pl.DataFrame, predictions: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Adds `is_advised` and `is_held_out`."""
    advisors = [rows for rows in predictions.values() if advises(rows)]
    if not advisors:
        return lines.with_columns(is_advised=False, is_held_out=False)
    flags = pl.concat(
        rows.select("line_key", shown=IS_SHOWN, holdout="holdout") for rows in advisors
    )
    is_advised, is_flagged = (
        col("line_key").is_in(flags.filter(flag)["line_key"].implode())
        for flag in ("shown", "holdout")
    )
    return lines.with_columns(is_advised=is_advised, is_held_out=is_flagged & ~is_advised)
