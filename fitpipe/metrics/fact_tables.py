"""Load the facts of some months into DuckDB, and run counts on them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from fitpipe.core.classes import UNKNOWN
from fitpipe.core.database import connect, load_table, sql
from fitpipe.core.facts import LABELLED_LINES, PREDICTIONS, PRODUCT_HISTORY, attribute
from fitpipe.core.settings import ScoringSettings
from fitpipe.core.settings.scoring import PREDICTION_SEGMENTS, RETURN_SEGMENTS
from fitpipe.metrics.counts import MODEL_COLUMNS, Count
from fitpipe.metrics.dimensions import (
    NOWHERE,
    Dimension,
    refuse_too_many,
    segment_columns,
    segment_of,
)
from fitpipe.metrics.exposure import arms, with_exposure

RECENT_DAYS = 28
_ALWAYS_READ = {
    "line_key",
    "order_date",
    "label",
    "holdout",
    *RETURN_SEGMENTS,
    *PREDICTION_SEGMENTS,
}
VIEWS = {"model": "facts/scored_lines", "pair": "facts/paired_lines"}


@dataclass(frozen=True)
class Counting:
    """What is counted, and how lines are split."""

    counts: Sequence[Count]
    dimensions: Sequence[Dimension]
    method: ScoringSettings
    recent_start: date | None
    # Which lines count, if not all.
    only: pl.Expr | None = None

    def statements(self) -> list[str]:
        return [
            sql(name)
            for name in ("macros", *VIEWS.values(), *(count.query for count in self.counts))
        ]

    def unnamed(self) -> set[str]:
        """The facts' columns that no query names."""
        words = set(re.findall(r"\w+", re.sub(r"--.*", "", "\n".join(self.statements()))))
        return {*LABELLED_LINES, *PREDICTIONS} - words

    def unread(self) -> set[str]:
        """The facts' columns that are not worth loading."""
        return self.unnamed() - _ALWAYS_READ


class FactTables:
    """`lines` has the labelled lines with their `month`. Its keys hold across those months."""

    def __init__(
        self, counting: Counting, lines: pl.DataFrame, predictions: Mapping[str, pl.DataFrame]
    ) -> None:
        self._counting, unread = counting, counting.unnamed()
        # One thread, as batches of months are counted side by side.
        self._database = connect(threads="1")
        self._database.execute(sql("macros"))
        lines = with_exposure(lines, predictions)
        lines = lines if counting.only is None else lines.filter(counting.only)
        load_table(self._database, "arms", arms(lines, predictions, counting.method.experiments))
        lines = _with_segments(lines, counting)
        load_table(self._database, "labelled_lines", lines.drop(unread, strict=False))
        self._tables = {model: f"predictions_{n}" for n, model in enumerate(predictions)}
        self._given = {
            model: {column.name for column in rows if column.null_count() < rows.height}
            for model, rows in predictions.items()
        }
        for model, rows in predictions.items():
            rows = _with_prediction_segments(rows).drop(unread, strict=False)
            load_table(self._database, self._tables[model], rows)

    def count(self, *models: str) -> dict[Count, pl.DataFrame]:
        """The counts that are about the lines alone, or one model, or a pair, by `month`."""
        per = next(per for per, columns in MODEL_COLUMNS.items() if len(columns) == len(models))
        about = dict(zip(MODEL_COLUMNS[per], models, strict=True))
        for column, model in about.items():
            view = column.replace("model", "predictions")
            self._database.execute(f"create or replace view {view} as from {self._tables[model]}")
        if models:
            self._database.execute(sql(VIEWS[per]))
        is_baseline = PRODUCT_HISTORY in models
        # Whether a model beats the baseline is asked of all its lines, and not of each segment.
        dimensions = [Dimension()] if is_baseline and per == "pair" else self._counting.dimensions
        names = [pl.lit(model, pl.Categorical).alias(name) for name, model in about.items()]
        return {
            count: count.run(self._database, dimensions).with_columns(
                *names, pl.col(count.measures).cast(pl.Int64)
            )
            for count in self._counting.counts
            if count.per == per and not (is_baseline and count.candidates_only)
            if not count.needs or self._given[models[0]].intersection(count.needs)
        }


def _with_prediction_segments(rows: pl.DataFrame) -> pl.DataFrame:
    def segment(name: str) -> pl.Expr:
        is_given = rows[name].null_count() < rows.height
        return segment_of(pl.col(name)) if is_given else pl.lit(UNKNOWN, pl.Enum([UNKNOWN]))

    segments = (segment(name).alias(attribute(name)) for name in PREDICTION_SEGMENTS)
    return as_enums(rows.with_columns(segments), PREDICTION_SEGMENTS)


def _with_segments(lines: pl.DataFrame, counting: Counting) -> pl.DataFrame:
    """Adds each segment column, `is_recent`, and `period`: the first of the days that share all
    the periods for which segments are published."""
    edges, grains = counting.method.band_edges(), counting.method.grains.segments
    columns = [c for c in segment_columns(counting.dimensions) if c not in PREDICTION_SEGMENTS]

    def segment(column: str) -> pl.Expr:
        if column in RETURN_SEGMENTS:
            is_misfit = pl.col("label") != "fit"
            return pl.when(is_misfit).then(segment_of(pl.col(column))).otherwise(pl.lit(NOWHERE))
        values = pl.col(attribute(column)) if attribute(column) in lines else pl.lit(None)
        return segment_of(values, edges.get(column))

    day, first = pl.col("order_date"), counting.recent_start
    lengths = ["1mo", *["1w"] * ("week" in grains), *["1d"] * ("day" in grains)]
    lines = lines.with_columns(
        *(segment(column).alias(attribute(column)) for column in columns),
        is_recent=day.is_between(first, first + timedelta(RECENT_DAYS - 1)) if first else False,
        period=pl.max_horizontal(day.dt.truncate(length) for length in lengths),
    )
    return as_enums(lines, columns)


def as_enums(rows: pl.DataFrame, segments: Iterable[str]) -> pl.DataFrame:
    """DuckDB groups by an enum five times as fast as by text."""
    kinds = {}
    for column in segments:
        values = rows[attribute(column)].unique()
        refuse_too_many(column, values.len())
        kinds[attribute(column)] = pl.Enum(values.cast(pl.String))
    return rows.cast(kinds)  # type: ignore[arg-type]
