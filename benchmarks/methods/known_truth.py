"""Label a simulated shop in memory, and keep the truth beside each label."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import date

import numpy as np
import polars as pl

from benchmarks.methods.harness import CHANNEL, SOURCES
from fitpipe.core.classes import CLASSES, class_name, class_of
from fitpipe.core.facts import CLASS, attribute
from fitpipe.core.frames import stack
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.settings import Settings
from fitpipe.demo import Simulation
from fitpipe.labels import label_lines

LINE = ["order_id", "line_id"]


def joined(*parts: Simulation) -> Simulation:
    """Chunks of one shop as a whole."""
    names = (field.name for field in fields(Simulation))
    return Simulation(*(stack(getattr(part, name) for part in parts) for name in names))


def facts(shop: Simulation, horizon: date, segments: Sequence[str] = ()):
    """The lines, with their `true_fit`, and each model's predictions, a row for each line."""
    orders = shop.orders.with_row_index("line_key").with_columns(
        order_key=pl.col("order_id").rle_id(),
        ordered_on=pl.col("ordered_at").dt.date(),
        channel=pl.lit(CHANNEL),
    )
    returns = shop.returns.join(orders.select(*LINE, "line_key"), on=LINE)
    returns = returns.with_columns(returned_on=pl.col("returned_at").dt.date())
    lines = label_lines(orders, returns, Settings(sources=SOURCES).labels, {CHANNEL: horizon}).lines
    answers = shop.feedback.select(*LINE, surveyed=class_of(pl.col("fit")))
    lines = lines.join(answers, on=LINE, how="left", maintain_order="left").with_columns(
        class_name(pl.col("label", "early_label", "surveyed")),
        *(pl.col(column).alias(attribute(column)) for column in segments),
        order_date="ordered_on",
        true_fit=shop.truth["true_fit"],
    )
    by_model = shop.predictions.partition_by("model", as_dict=True)
    return lines, {model: _answered(rows) for (model,), rows in by_model.items()}


def _answered(rows: pl.DataFrame) -> pl.DataFrame:
    if "predicted" in rows and not rows["predicted"].has_nulls():
        return rows
    likeliest = rows.select(PROBABILITIES).to_numpy().argmax(1)
    return rows.with_columns(predicted=pl.Series(CLASSES).gather(likeliest))


def matrix(actual: pl.Series, predicted: pl.Series) -> np.ndarray:
    """The lines that have both, counted by actual and predicted."""
    cells = actual.cast(CLASS).to_physical() * 3 + predicted.cast(CLASS).to_physical()
    return np.bincount(cells.drop_nulls().to_numpy(), minlength=9).reshape(3, 3)


def recalls(cells: np.ndarray) -> np.ndarray:
    return cells.diagonal() / cells.sum(1)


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
