"""Label a simulated shop and run analyses on it in memory, so that many runs are cheap."""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import date

import numpy as np
import polars as pl
from fitpipe.analyses.base import Analysis, Frames
from fitpipe.analyses.outcome_cells import beside, count_segments, for_each
from fitpipe.analyses.packed import by_segment, grouped
from fitpipe.metrics.scored import Scored

from benchmarks.methods.planted import totals
from fitpipe.core.classes import CLASSES, class_of
from fitpipe.core.frames import per_value, stack
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.settings import Settings
from fitpipe.core.tables import tables
from fitpipe.demo import Simulation
from fitpipe.labels import RULES, label_lines
from fitpipe.metrics.dimensions import overall, split

CHANNEL = "orders"
SOURCES = {kind: {"path": "unused"} for kind in ("orders", "returns", "predictions")}


def joined(*parts: Simulation) -> Simulation:
    """Chunks of one shop as a whole."""
    names = (field.name for field in fields(Simulation))
    return Simulation(*(stack(getattr(part, name) for part in parts) for name in names))


def score(shop: Simulation, horizon: date, segments: Sequence[str] = ()) -> Scored:
    """The shop as an analysis sees it. Its lines also have `true_fit`."""
    orders = shop.orders.with_columns(
        order=pl.col("order_id").rle_id(),
        product_key=pl.col("product_id").hash(),
        ordered_on=pl.col("ordered_at").dt.date(),
        channel=pl.lit(CHANNEL, pl.Categorical),
    )
    places = orders.select("order_id", "line_id").with_row_index("line")
    returns = shop.returns.join(places, on=["order_id", "line_id"])
    returns = returns.with_columns(returned_on=pl.col("returned_at").dt.date())
    answers = shop.feedback.join(places, on=["order_id", "line_id"])
    surveyed = pl.repeat(None, orders.height, dtype=pl.UInt8, eager=True)
    labelled = label_lines(orders, returns, Settings(sources=SOURCES).labels, {CHANNEL: horizon})
    lines = labelled.lines.with_columns(
        *orders.select("order", "product_key", "channel", order_date="ordered_on"),
        is_pending=pl.col("rule").is_in([rule.name for rule in RULES if rule.status == "pending"]),
        is_unexplained=pl.col("rule").is_in([rule.name for rule in RULES if rule.is_unexplained]),
        return_days=(pl.col("returned_on") - orders["ordered_on"]).dt.total_days().cast(pl.Int32),
        surveyed=surveyed.scatter(answers["line"], per_value(answers["fit"], class_of)),
        true_fit=per_value(shop.truth["true_fit"], class_of),
    )
    models = {name: _answers(rows) for (name,), rows in grouped(shop.predictions, "model").items()}
    dimensions = [overall(lines.height), *(split(orders[column]) for column in segments)]
    return Scored(lines, models, dimensions)


def _answers(rows: pl.DataFrame) -> pl.DataFrame:
    given = rows.select(column for column in rows if column.null_count() < rows.height)
    flags = given.select("^(shown|holdout)$")
    if "predicted" in given:
        return pl.DataFrame([per_value(given["predicted"], class_of), *flags])
    shares = given.select(pl.col(PROBABILITIES).cast(pl.Float32))
    return shares.with_columns(*flags, predicted=shares.to_numpy().argmax(1).astype(np.uint8))


def part(scored: Scored, rows: pl.Series) -> Scored:
    """The lines at some positions."""
    dimensions = [replace(d, codes=d.codes[rows]) for d in scored.dimensions]
    models = {model: frame[rows] for model, frame in scored.models.items()}
    return Scored(scored.lines[rows], models, dimensions)


def by_month(scored: Scored) -> list[Scored]:
    months = scored.lines["order_date"].dt.truncate("1mo")
    return [part(scored, (months == month).arg_true()) for month in months.unique().sort()]


def analyse(
    analyses: Sequence[Analysis], months: Sequence[Scored], horizon: date, **settings: object
) -> Frames:
    """The analyses' frames over all time, the tables among them as they would be published."""
    given = Settings.model_validate({"sources": SOURCES, **settings})
    found = {"confusion_cells": _confusion_cells(months)}
    for analysis in analyses:
        sums = totals(analysis, months)
        found |= analysis.derive(
            replace(sums, settings=given, horizons={CHANNEL: horizon}, tables=found)
        )
    del found["confusion_cells"]
    return {n: tables()[n].conform(rows) if n in tables() else rows for n, rows in found.items()}


def _confusion_cells(months: Sequence[Scored]) -> pl.DataFrame:
    segments, tallies = stack(d.segments for d in months[0].dimensions), []
    for month in months:
        label = month.lines["label"]
        cells = {model: label * 3 + frame["predicted"] for model, frame in month.models.items()}
        tallies += count_segments(cells, 9, month.dimensions)
    keys = for_each(for_each(segments, "actual", "actual_order"), "predicted", "predicted_order")
    return stack(
        beside(keys, {"lines": by_segment(tally, segments, (3, 3))}).with_columns(
            model=pl.lit(model), grain=pl.lit("all")
        )
        for (model,), tally in grouped(stack(tallies), "model").items()
    )


def matrix(actual: pl.Series, predicted: pl.Series) -> np.ndarray:
    """The lines that have both, counted by actual and predicted."""
    cells = (actual * 3 + predicted).drop_nulls().to_numpy()
    return np.bincount(cells, minlength=9).reshape(len(CLASSES), len(CLASSES))


def show(rows: Sequence[dict[str, object]]) -> None:
    """Print results as a Markdown table."""
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=300,
        fmt_str_lengths=100,
        float_precision=3,
    ):
        print(pl.DataFrame(rows), flush=True)
