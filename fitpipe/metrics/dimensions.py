"""The ways in which lines are split into segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from fitpipe.core.classes import ALL, UNKNOWN
from fitpipe.core.errors import InputError
from fitpipe.core.facts import attribute
from fitpipe.core.settings.scoring import PREDICTION_SEGMENTS, RETURN_SEGMENTS

SEGMENT = ("dimension", "segment", "subsegment")
OVERALL = "all"
MOST_VALUES = 100_000
# The value of a line that is in none of a dimension's segments. NULL would look like the total.
NOWHERE = "\x00"


@dataclass(frozen=True)
class Dimension:
    """A column, a pair of columns, or none for the one segment that holds every line."""

    columns: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return "+".join(self.columns) or OVERALL

    @property
    def misfit_only(self) -> bool:
        """Whether its segments come from the return, so that they have no `fit` row."""
        return not set(self.columns).isdisjoint(RETURN_SEGMENTS)

    @property
    def of_prediction(self) -> bool:
        """Whether its segments differ from model to model."""
        return not set(self.columns).isdisjoint(PREDICTION_SEGMENTS)


def dimensions_of(segments: Sequence[Sequence[str]]) -> list[Dimension]:
    """The overall dimension, those asked for, and those that any model may have."""
    columns = [(), *map(tuple, segments), *((name,) for name in PREDICTION_SEGMENTS)]
    return [Dimension(own) for own in dict.fromkeys(columns)]


def segment_columns(dimensions: Sequence[Dimension]) -> list[str]:
    return list(dict.fromkeys(column for each in dimensions for column in each.columns))


def segment_of(values: pl.Expr, edges: Sequence[float] | None = None) -> pl.Expr:
    """Each value's segment: its text, or the band that it is in, lower edge included."""
    if edges is None:
        return values.cast(pl.String).fill_null(UNKNOWN)
    marks = [f"{edge:.12g}" for edge in edges]
    names = [f"<{marks[0]}", *(f"{low} to <{high}" for low, high in pairwise(marks))]
    number = values.cast(pl.Float64, strict=False).fill_nan(None)
    bands = (pl.when(number < edge).then(pl.lit(n)) for edge, n in zip(edges, names, strict=True))
    return pl.coalesce(
        *bands, pl.when(number >= edges[-1]).then(pl.lit(f"{marks[-1]}+")), pl.lit(UNKNOWN)
    )


def named(grouped: pl.DataFrame, dimensions: Sequence[Dimension]) -> pl.DataFrame:
    """The result of a query's grouping sets, with the SEGMENT columns in place of one column for
    each attribute. Rows of the empty grouping set are the overall segment."""
    columns = {name: pl.col(attribute(name)) for name in segment_columns(dimensions)}

    def rows_of(dimension: Dimension) -> pl.LazyFrame:
        in_set = (
            value != NOWHERE if name in dimension.columns else value.is_null()
            for name, value in columns.items()
        )
        values = [pl.lit(dimension.name), *map(columns.get, dimension.columns), ALL, ALL]
        names = (
            (pl.lit(value) if isinstance(value, str) else value).cast(pl.Categorical).alias(name)  # type: ignore[union-attr]
            for name, value in zip(SEGMENT, values, strict=False)
        )
        rows = grouped.lazy().filter(pl.lit(True), *in_set).with_columns(names)
        return rows.drop(map(attribute, columns))

    return pl.concat(map(rows_of, dict.fromkeys([Dimension(), *dimensions]))).collect()


def folded(values: pl.Expr) -> pl.Expr:
    """Text without its case or its spaces, but for a space between two digits."""
    spaced = values.str.to_lowercase().str.replace_all(r"(\d)\s+(\d)", "${1}_${2}")
    return spaced.str.replace_all(r"\s", "")


def usual_spellings(values: pl.DataFrame) -> pl.DataFrame:
    """Values that differ only in case or spacing are one segment, named as most lines have it.

    From `column`, `value` and `lines`, gives `column`, `value` and `usual` where these differ.
    """
    usual = pl.col("value").sort_by(-pl.col("lines"), "value").first()
    return (
        values.group_by("column", "value")
        .agg(pl.sum("lines"))
        .select("column", "value", usual=usual.over("column", folded(pl.col("value"))))
        .filter(pl.col("value") != pl.col("usual"))
    )


def refuse_too_many(column: str, values: int) -> None:
    if values > MOST_VALUES:
        raise InputError(
            f"{column} has {values:,} different values, and a segment may have {MOST_VALUES:,}. "
            "Choose a coarser column, or give a numeric one bands."
        )
