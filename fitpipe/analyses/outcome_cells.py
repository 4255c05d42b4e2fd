"""Count the cells of outcome by prediction, and lay the resulting arrays out as rows."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import cast

import numpy as np
import polars as pl

from fitpipe.analyses.base import Frames, Span, Totals
from fitpipe.analyses.packed import Counter, codes, pack
from fitpipe.core.classes import CLASSES, FIT
from fitpipe.metrics.cells import AREA_DIMENSION
from fitpipe.metrics.dimensions import OVERALL, SEGMENT, Dimension
from fitpipe.stats.shares import Numbers

# After the three classes, the fourth outcome of a line: returned, but without a label.
EXCLUDED = 3
OUTCOMES = (*CLASSES, "excluded")


def outcome(label: str) -> pl.Expr:
    """A line's outcome by one of its label columns. Meaningless for lines that are set aside."""
    returned = pl.col(label).fill_null(EXCLUDED)
    return pl.when("is_returned").then(returned).otherwise(FIT).cast(pl.UInt8)


def month_of(lines: pl.DataFrame) -> date:
    """The first day of the month that these lines were ordered in."""
    return cast(date, lines["order_date"].min()).replace(day=1)


def count_segments(
    cells: Mapping[str, pl.Series],
    size: int,
    dimensions: Iterable[Dimension],
    rows: pl.Series | None = None,
) -> list[pl.DataFrame]:
    """Tallies of each model's cells, which cover the given rows or all. A null is not counted."""
    if not cells:
        return []
    whole = [dimension for dimension in dimensions if not dimension.misfit_only]
    slots = {model: codes(values, size) for model, values in cells.items()}
    counts: dict[str, list[Numbers]] = {model: [] for model in cells}
    for dimension in whole:
        groups = dimension.codes if rows is None else dimension.codes.gather(rows)
        height = dimension.segments.height
        counter = Counter(codes(groups, height), height, size + 1)
        for model, own in slots.items():
            counts[model].append(counter(own)[:, :size])
    keys = pl.concat(dimension.segments["segment_key"] for dimension in whole).to_frame()
    return [pack(keys, np.concatenate(parts), model=model) for model, parts in counts.items()]


def whole_segments(totals: Totals, span: Span) -> pl.DataFrame:
    """The segments of whole garments that have all three rows, the overall one first."""
    return (
        totals.segments.filter(~pl.col("misfit_only"), pl.col("dimension") != AREA_DIMENSION)
        .sort(pl.col("dimension") != OVERALL, *SEGMENT)
        .select("segment_key", *SEGMENT, grain=pl.lit(span), period_start=totals.starts[span])
    )


def beside(keys: pl.DataFrame, figures: Mapping[str, Numbers]) -> pl.DataFrame:
    """The keys with a column for each array, and null for NaN."""
    columns = (pl.Series(name, each.ravel(), nan_to_null=True) for name, each in figures.items())
    return keys.with_columns(columns)


def for_each(
    keys: pl.DataFrame, name: str, order: str, values: Sequence[str | float] = CLASSES
) -> pl.DataFrame:
    """Each row once for each value, which matches a further axis of an array."""
    axis = pl.DataFrame({name: values, order: range(len(values))})
    return keys.join(axis, how="cross", maintain_order="left_right")


def noted(analysis: str, notes: Sequence[str]) -> Frames:
    """What an analysis lacks, as rows of `analysis_notes`."""
    rows = [(analysis, note) for note in notes]
    schema = {"analysis": pl.String, "note": pl.String}
    return {"analysis_notes": pl.DataFrame(rows, schema, orient="row")}
