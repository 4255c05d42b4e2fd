"""Frames hold only the columns that their source has. These helpers make that painless."""

from collections.abc import Callable, Iterable

import polars as pl
from polars.datatypes import DataTypeClass


def stack(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The frames' rows in order, with null where a frame lacks a column."""
    given = [frame for frame in frames if frame.width] or [pl.DataFrame()]
    columns, dtypes = given[0].columns, given[0].dtypes
    is_alike = all(frame.columns == columns and frame.dtypes == dtypes for frame in given[1:])
    return pl.concat(given, how="vertical" if is_alike else "diagonal_relaxed")


def optional(frame: pl.DataFrame, name: str, dtype: pl.DataType | DataTypeClass) -> pl.Expr:
    """The column, or nulls if the frame lacks it."""
    return pl.col(name) if name in frame else pl.repeat(None, pl.len(), dtype=dtype).alias(name)


def present(frame: pl.DataFrame, *names: str) -> list[str]:
    """Those of the names that the frame has."""
    return [name for name in dict.fromkeys(names) if name in frame]


def encoded(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct values, and each row's position among them, or null."""
    if values.dtype == pl.String or not values.count():
        own = pl.Categories.random()
        coded = values.cast(pl.String).cast(pl.Categorical(own))
        return own.to_series(), coded.to_physical()
    distinct = values.unique().drop_nulls()
    places = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    return distinct, values.replace_strict(distinct, places, default=None)


def per_value(text: pl.Series, expression: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Evaluate a costly expression once for each distinct text, not once for each row."""
    distinct, places = encoded(text)
    results = (
        distinct.cast(pl.String).to_frame("value").select(expression(pl.col("value"))).to_series()
    )
    return results.gather(places).alias(text.name)
