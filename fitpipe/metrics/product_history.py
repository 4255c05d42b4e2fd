"""The built-in baseline: answer for each product as its past labels suggest, refreshed monthly."""

from datetime import date

import polars as pl
from polars import col

from fitpipe.core.classes import UNKNOWN
from fitpipe.core.database import query
from fitpipe.core.facts import PREDICTIONS, conform
from fitpipe.core.settings.scoring import Costs

# A product's own labels outweigh its category's once it has this many.
WEIGHT = 7
LINE_COLUMNS = ("line_key", "product_id", "category")


def label_changes(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One order month's part in the history, and its `checksum` by `known_in`."""
    changes = query("summaries/product_labels", labelled_lines=lines)
    return changes, changes.group_by("known_in").agg(checksum=pl.struct(pl.all()).hash().sum())


def answers_for(month: date, changes: pl.DataFrame, costs: Costs) -> pl.DataFrame:
    """The month's answers by category and product, from what was known before it."""
    given = {"month": month, "weight": WEIGHT, "costs": costs.matrix()}
    return query("metrics/product_history", given, product_labels=changes)


def predict(lines: pl.LazyFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """The predictions for the lines that have a product."""
    rows = lines.select(LINE_COLUMNS).drop_nulls("product_id")
    rows = rows.with_columns(col("category").fill_null(UNKNOWN))
    of_category = answers.filter(col("product_id").is_null())
    of_shop = of_category.filter(col("category").is_null())["predicted"].item()
    usual = col("category").replace_strict(
        of_category["category"], of_category["predicted"], default=of_shop
    )
    rows = rows.join(answers.lazy(), on=["category", "product_id"], how="left").select(
        "line_key", col("predicted").fill_null(usual), standing=pl.lit("counts")
    )
    return conform(rows.collect(), PREDICTIONS)
