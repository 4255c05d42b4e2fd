"""A run's sums, added up over its months."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Literal

import polars as pl
from polars import col

from fitpipe.core.classes import UNKNOWN
from fitpipe.core.frames import stack
from fitpipe.core.settings import Settings
from fitpipe.metrics.counts import Count
from fitpipe.metrics.dimensions import Dimension, refuse_too_many, usual_spellings

Span = Literal["all", "recent"]
SEGMENT_LINES = Count("metrics/segment_lines", "line", by=lambda each: not each.of_prediction)
_VALUES = ("segment", "subsegment")


class Totals:
    """What the metric tables and the analyses are built from."""

    def __init__(
        self,
        settings: Settings,
        as_of: date,
        horizons: dict[str, date | None],
        starts: dict[Span, date],
        dimensions: Sequence[Dimension],
        stored: Callable[[Count], pl.DataFrame],
    ) -> None:
        self.settings, self.as_of, self.horizons = settings, as_of, horizons
        # The `period_start` of each span. `recent` is missing until some day is mostly closed.
        self.starts = starts
        self._stored = stored
        values = _values(stored(SEGMENT_LINES), dimensions)
        for column, distinct in values.group_by("column").agg(pl.n_unique("value")).rows():
            refuse_too_many(column, distinct)
        self._spellings = usual_spellings(values)
        # A dimension that nobody asked for needs some known value.
        known = set(values.filter(col("value") != UNKNOWN)["column"].unique())
        self._unknown = [
            each.name
            for each in dimensions
            if settings.segments is None and not each.of_prediction and set(each.columns) - known
        ]
        # The overall one first.
        self.dimensions = [each for each in dimensions if each.name not in self._unknown]

    def rows(self, count: Count) -> pl.DataFrame:
        """A count's rows, with `model` or `model_a` and `model_b`, in no order. A key may repeat.
        Text may be Categorical. The frame has no columns if no month had any such row."""
        if "subsegment" not in (rows := self._stored(count)):
            return rows
        return self._respelled(rows.filter(~col("dimension").is_in(self._unknown)))

    def sums(self, count: Count) -> pl.DataFrame:
        """One row for each key of a count."""
        return rows if (rows := self.rows(count)).is_empty() else count.add_up(rows)

    def by_span(self, count: Count) -> pl.DataFrame:
        """The sums of a count, with `grain` and `period_start` in place of its `is_recent`."""
        if (rows := self.rows(count)).is_empty():
            return rows
        return pl.concat(
            count.add_up(
                (rows if span == "all" else rows.filter("is_recent")).drop("is_recent")
            ).with_columns(grain=pl.lit(span), period_start=start)
            for span, start in self.starts.items()
        )

    def _respelled(self, rows: pl.DataFrame) -> pl.DataFrame:
        for dimension in self.dimensions if self._spellings.height else ():
            for name, column in zip(_VALUES, dimension.columns, strict=False):
                own = self._spellings.filter(column=column)
                usual = col(name).cast(pl.String).replace(own["value"], own["usual"])
                is_own = col("dimension") == dimension.name
                usual = pl.when(is_own).then(usual.cast(pl.Categorical)).otherwise(name)
                rows = rows.with_columns(usual.alias(name)) if own.height else rows
        return rows


def _values(segments: pl.DataFrame, dimensions: Sequence[Dimension]) -> pl.DataFrame:
    """The lines with each `value` of each `column`."""
    found = (
        segments.filter(dimension=dimension.name).select(
            column=pl.lit(column), value=col(name).cast(pl.String), lines="lines"
        )
        for dimension in (dimensions if segments.height else ())
        for name, column in zip(_VALUES, dimension.columns, strict=False)
    )
    schema = {"column": pl.String, "value": pl.String, "lines": pl.Int64}
    return stack([pl.DataFrame(schema=schema), *found])
