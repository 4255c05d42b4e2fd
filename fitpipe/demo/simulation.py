"""Turn a simulated shop into the exports that a real one would have."""

from dataclasses import dataclass
from datetime import datetime, time
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

from fitpipe.core.classes import CLASSES
from fitpipe.core.settings.load import DEFAULT_FILE
from fitpipe.demo.baskets import SIZES, catalogue, fill_baskets
from fitpipe.demo.shop import FitModel, Shop
from fitpipe.demo.simulated_returns import send_back, survey

BODY_TYPES = ("hourglass", "pear", "apple", "athletic", "straight", "petite")
LINE = ("order_id", "line_id")
FIRST_NUMBER = 100_001
DAY_SECONDS = 86_400

SETTINGS = """\
# A simulated shop. Its rows are made up.
segments = ["category", "brand", "body_type", "height_cm", "body_area", ["category", "height_cm"]]

[sources.orders]
path = "orders.csv"

[sources.returns]
path = "returns.csv"

[sources.predictions]
path = "predictions.parquet"
"""
FEEDBACK_SETTINGS = """
[sources.feedback]
path = "feedback.csv"
"""


@dataclass(frozen=True)
class Simulation:
    """A shop's sources, in the input columns. Timestamps are zoneless, in UTC."""

    orders: pl.DataFrame
    returns: pl.DataFrame
    # One model after another, each lined up with `orders`.
    predictions: pl.DataFrame
    feedback: pl.DataFrame
    # order_id, line_id and true_fit (a class name), lined up with `orders`.
    truth: pl.DataFrame

    def write(self, folder: str | PathLike[str]) -> Path:
        """Write the exports and their settings, and return the path of the settings."""
        root = Path(folder)
        root.mkdir(parents=True, exist_ok=True)
        exports, settings = {"orders": self.orders, "returns": self.returns}, SETTINGS
        if not self.feedback.is_empty():
            exports["feedback"] = self.feedback
            settings += FEEDBACK_SETTINGS
        for name, rows in exports.items():
            rows.write_csv(root / f"{name}.csv", datetime_format="%Y-%m-%d %H:%M:%S")
        self.predictions.write_parquet(root / "predictions.parquet")
        (root / DEFAULT_FILE).write_text(settings, encoding="utf-8")
        return root / DEFAULT_FILE


def simulate(shop: Shop) -> Simulation:
    """Everything that happens in a shop, and the truth behind it."""
    rng = np.random.default_rng([shop.seed, shop.id_offset, 1])
    products = catalogue(shop)
    lines, answers = fill_baskets(shop, products, rng)
    orders = _orders(shop, lines, products, rng)
    return Simulation(
        orders=orders,
        returns=_dated(shop, orders, send_back(shop, lines, rng), "returned_at"),
        predictions=pl.concat(
            (
                _predictions(shop, model, answer, orders, lines["holdout"])
                for model, answer in zip(shop.models, answers, strict=True)
            ),
            how="diagonal",
        ),
        feedback=_dated(shop, orders, survey(shop, lines, rng), "answered_at").drop("sku"),
        truth=orders.select(*LINE, true_fit=pl.Series(CLASSES).gather(lines["true_fit"])),
    )


def _orders(
    shop: Shop, lines: pl.DataFrame, products: pl.DataFrame, rng: Generator
) -> pl.DataFrame:
    order = lines["order"].to_numpy()
    count = int(order[-1]) + 1
    days = (shop.last_order - shop.first_order).days + 1
    seconds = pl.Series(np.sort(rng.integers(days * DAY_SECONDS, size=count)))
    people = count // 2 + 1
    customer = rng.integers(people, size=count)
    first = FIRST_NUMBER + shop.id_offset
    headers = pl.select(
        order_id=pl.int_range(first, first + count).cast(pl.String),
        ordered_at=datetime.combine(shop.first_order, time())
        + pl.duration(seconds=pl.lit(seconds)),
        customer_id="C" + pl.Series(first + customer).cast(pl.String),
        body_type=pl.Series(BODY_TYPES).gather(
            rng.integers(len(BODY_TYPES), size=people)[customer]
        ),
        height_cm=rng.normal(168, 8, people).round().astype(np.int32)[customer],
    )
    variants = products.join(
        pl.DataFrame({"size": SIZES}), how="cross", maintain_order="left_right"
    ).with_columns(sku=pl.format("{}-{}", "product_id", "size"))
    position = np.arange(order.size) - np.flatnonzero(np.diff(order, prepend=-1))[order]
    return (
        headers[order]
        .hstack(variants[lines["product"] * len(SIZES) + lines["size"]])
        .with_columns(line_id=pl.Series(position + 1).cast(pl.String))
        .select(
            *(*LINE, "ordered_at", "sku", "product_id", "size"),
            *("category", "brand", "customer_id", "body_type", "height_cm"),
        )
    )


def _dated(shop: Shop, orders: pl.DataFrame, events: pl.DataFrame, name: str) -> pl.DataFrame:
    """The events that have happened by the last date, oldest first, with their lines' ids."""
    delay = pl.duration(seconds=pl.lit(events["days"] * DAY_SECONDS).cast(pl.Int64))
    return (
        orders.select(*LINE, "sku", "ordered_at")[events["row"]]
        .select(*LINE, "sku", (pl.col("ordered_at") + delay).alias(name))
        .hstack(events.drop("row", "days"))
        .filter(pl.col(name).dt.date() <= (shop.last_event or shop.last_order))
        .sort(name, maintain_order=True)
    )


def _predictions(
    shop: Shop, model: FitModel, answer: pl.DataFrame, orders: pl.DataFrame, holdout: pl.Series
) -> pl.DataFrame:
    rows = orders.select(pl.lit(model.name).alias("model"), *LINE, predicted_at="ordered_at")
    if model.probabilities:
        rows = rows.hstack(answer.drop("predicted"))
    else:
        rows = rows.with_columns(predicted=pl.Series(CLASSES).gather(answer["predicted"]))
    if model.name == shop.shown:
        return rows.with_columns(shown=~holdout, holdout=holdout)
    return rows
