"""Add the months' cells up into the three metric tables, at every grain."""

from datetime import date, timedelta

import polars as pl

from fitpipe.analyses.base import Frames, Span
from fitpipe.core.classes import CLASSES, UNKNOWN
from fitpipe.core.database import query
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.keys import KeyIndex
from fitpipe.core.settings import Method
from fitpipe.metrics.cells import UNEXPLAINED
from fitpipe.metrics.dimensions import OVERALL, SEGMENT
from fitpipe.metrics.measures import measure
from fitpipe.metrics.segments import refuse_too_many

RECENT_DAYS = 28
_EVERY = {"month": "1mo", "week": "1w", "day": "1d"}


def named_segments(stacked: pl.DataFrame, method: Method) -> pl.DataFrame:
    """Each segment once, overall first. A dimension nobody asked for needs some known value."""
    segments = stacked.unique("segment_key")
    sizes = segments.filter(~pl.col("dimension").str.contains("+", literal=True))["dimension"]
    for dimension, values in sizes.value_counts().iter_rows():
        refuse_too_many(dimension, values)
    if method.segments is None:
        segments = segments.filter((pl.col("segment") != UNKNOWN).any().over("dimension"))
    return segments.sort(pl.col("dimension") != OVERALL, *SEGMENT)


class Rollup:
    """Gives confusion_cells, class_metrics and segment_metrics; nothing where no line counts."""

    def __init__(self, segments: pl.DataFrame, line_days: pl.DataFrame, method: Method) -> None:
        self._segments, self._method = segments, method
        self._pending = line_days.filter(status="pending")["order_date"].unique().alias("day")
        self._dated = segments.filter(pl.len().over("dimension") <= method.grains.max_segments)
        # What `periods` depends on, besides the months' own sums.
        self.version = fingerprint(sorted(set(self._dated["dimension"])))

    def span(self, span: Span, start: date, totals: pl.DataFrame) -> Frames:
        """All time, or the recent period."""
        if totals.is_empty():
            return {}
        end = start + timedelta(RECENT_DAYS - 1) if span == "recent" else date.max
        is_partial = self._pending.is_between(start, end).any()
        links = pl.DataFrame({"is_overall": [True, False], "day": start})
        links = links.with_columns(grain=pl.lit(span), period_start=start, is_partial=is_partial)
        return self._tables(totals.with_columns(day=start), self._segments, links)

    def periods(self, first: date, last: date, cells: pl.DataFrame) -> Frames:
        """The months, weeks and days that start from `first` to `last`."""
        grains = {True: self._method.grains.overall, False: self._method.grains.segments}
        asked = [(grain, overall) for overall in grains for grain in {*grains[overall]} & {*_EVERY}]
        if cells.is_empty() or not asked:
            return {}
        day = pl.col("day")
        days = pl.concat([cells["day"].unique(), self._pending]).unique().to_frame()
        links = pl.concat(
            days.with_columns(
                grain=pl.lit(grain), period_start=day.dt.truncate(_EVERY[grain]), is_overall=overall
            )
            for grain, overall in asked
        ).filter(pl.col("period_start").is_between(first, last))
        is_partial = day.is_in(self._pending.implode()).any().over("grain", "period_start")
        return self._tables(cells, self._dated, links.with_columns(is_partial=is_partial))

    def _tables(self, cells: pl.DataFrame, segments: pl.DataFrame, links: pl.DataFrame) -> Frames:
        """`links` says which periods each day goes into, overall and by segment."""
        periods = links.select("grain", "period_start", "is_partial").unique().sort(pl.all())
        links = links.join(periods.with_row_index("period"), on=periods.columns)
        models = cells["model"].unique().cast(pl.String).sort()
        stored = cells.select(
            *("day", "actual", "predicted", "lines"),
            pl.col("model").cast(pl.Enum(models)).to_physical(),
            segment=KeyIndex(segments["segment_key"].to_numpy()).find(
                cells["segment_key"].to_numpy()
            ),
        )
        sizes = {"periods": periods.height, "segments": segments.height}
        counts = query("roll_up", sizes, stored_cells=stored, periods=links)
        if counts.is_empty():
            return {}
        ids = counts["matrix"].unique().sort()
        places = KeyIndex(ids.to_numpy()).find(counts["matrix"].to_numpy())
        counts = counts.with_columns(matrix=pl.Series(places).cast(pl.UInt32))
        unexplained = (
            counts.filter(actual_order=UNEXPLAINED).group_by("matrix").agg(pl.sum("lines"))
        )
        period = periods[ids // segments.height % periods.height]
        matrices = pl.DataFrame(
            [
                models.gather(ids // segments.height // periods.height),
                *period.select("grain", "period_start"),
                *segments.select(*SEGMENT, "misfit_only")[ids % segments.height],
                pl.zeros(ids.len(), eager=True).scatter(*unexplained).alias("unexplained_lines"),
            ]
        )
        explained = counts.filter(pl.col("actual_order") != UNEXPLAINED)
        found = measure(
            matrices, explained, CLASSES, range(len(CLASSES)), self._method.costs.matrix()
        )
        return {
            "confusion_cells": found.confusion_cells,
            "class_metrics": found.class_metrics,
            "segment_metrics": found.segment_metrics.with_columns(period["is_partial"]),
        }
