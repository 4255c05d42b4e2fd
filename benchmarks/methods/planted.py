"""Labelled lines with a planted truth, held in memory so that a thousand shops are cheap."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from fitpipe.analyses.base import Totals
from fitpipe.metrics.scored import Scored
from fitpipe.metrics.segments import dimensions_of
from scipy.special import ndtri

from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL
from fitpipe.core.frames import stack
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.settings import validate
from fitpipe.core.tables import tables

RENTALS = Path(__file__).parents[3] / "shared" / "data" / "renttherunway"
MONDAY = date(2026, 1, 5)
SHARES = (0.12, 0.76, 0.12)
RECALLS = (0.6, 0.85, 0.6)
SETTINGS = validate(
    {"sources": {kind: {"path": "unused.csv"} for kind in ("orders", "returns", "predictions")}},
    Path(),
)


def shop(rng, lines, products=1000, lines_per_order=1.7, days=28):
    """Lines with an order, a product, a date and a label. Products differ widely in sales."""
    sales = rng.lognormal(size=products)
    order = np.cumsum(rng.random(lines) < 1 / lines_per_order)
    product = rng.permutation(
        np.repeat(np.arange(products), rng.multinomial(lines, sales / sales.sum()))
    )
    day = order * days // (order[-1] + 1)
    return pl.DataFrame(
        {
            "order": order,
            "product": product,
            "order_date": np.datetime64(MONDAY) + day.astype("timedelta64[D]"),
            "label": classes(rng, order, 0.3),
        }
    )


def classes(rng, group, share):
    """Labels in the usual SHARES, alike within each group."""
    latent = np.sqrt(share) * effect(rng, group) + np.sqrt(1 - share) * rng.normal(size=group.size)
    return np.searchsorted(ndtri(np.cumsum(SHARES)[:2]), latent).astype(np.uint8)


def effect(rng, group):
    """A standard normal value for each line, equal within a group."""
    return rng.normal(size=group.max() + 1)[group]


def answers(rng, lines, recalls=RECALLS, shift=0.0, by_product=0.1, by_order=0.15):
    """A model's answers. `shift` is added to each line's chance of a hit.

    `by_product` and `by_order` are the shares of the variance in its luck that those lines have
    in common. A missed misfit is called a fit.
    """
    label = lines["label"].to_numpy()
    luck = (
        np.sqrt(by_product) * effect(rng, lines["product"].to_numpy())
        + np.sqrt(by_order) * effect(rng, lines["order"].to_numpy())
        + np.sqrt(1 - by_product - by_order) * rng.standard_normal(lines.height, np.float32)
    )
    bar = ndtri(recalls)[label] if np.all(shift == 0) else ndtri(np.take(recalls, label) + shift)
    wrong = np.where(label == FIT, rng.choice([TOO_SMALL, TOO_LARGE], lines.height), FIT)
    return pl.Series(np.where(luck < bar, label, wrong), dtype=pl.UInt8)


def by_product(rng, lines, groups):
    """Segment names that put each product in one of some random groups."""
    product = lines["product"].to_numpy()
    return names(rng.integers(groups, size=product.max() + 1)[product])


def names(codes):
    return pl.Series([f"{code:03}" for code in range(codes.max() + 1)]).gather(codes)


def scored(lines, models, segments=()):
    """The lines as an analysis gets them. `models` holds answers, or whole frames."""
    usual = {
        "channel": pl.lit("shop", pl.Categorical),
        "rule": pl.lit("kept", pl.Enum(["kept", "window_open"])),
        "is_unexplained": pl.lit(False),
        "product_key": pl.col("product").cast(pl.UInt64),
    }
    missing = {name: value for name, value in usual.items() if name not in lines}
    full = lines.with_columns(pl.col("order").cast(pl.UInt32), **missing)
    frames = {
        name: given if isinstance(given, pl.DataFrame) else given.to_frame("predicted")
        for name, given in models.items()
    }
    return Scored(full, frames, dimensions_of(full, full["label"], segments, {}))


def totals(analysis, months: Sequence[Scored], recent: Scored | None = None):
    """What a run would hand to `derive`, given these months."""
    spans = {"all": months} | ({"recent": [recent]} if recent else {})
    counts = {span: [analysis.count(m, SETTINGS) for m in parts] for span, parts in spans.items()}
    segments = stack(
        dimension.segments.with_columns(misfit_only=dimension.misfit_only)
        for month in months
        for dimension in month.dimensions
    )

    def sums(name, span):
        frames = [counted[name] for counted in counts.get(span, []) if name in counted]
        return stack(frames) if frames else None

    starts = dict.fromkeys(spans, MONDAY)
    return Totals(SETTINGS, {}, starts, segments.unique("segment_key"), sums, {})


def published(analysis, *months: Scored, recent: Scored | None = None):
    """The analysis's table, as it would be published."""
    derived = analysis.derive(totals(analysis, months, recent))
    return tables()[analysis.TABLE].conform(derived.get(analysis.TABLE, pl.DataFrame()))


def rentals(folder=RENTALS):
    """The rentals after the models' training period, and each model's answers."""
    orders = pl.read_csv(folder / "orders.csv.gz", infer_schema=False)
    returns = pl.read_csv(folder / "returns.csv", infer_schema=False).select("order_id", "reason")
    verdicts = {"small": TOO_SMALL, "large": TOO_LARGE}
    lines = (
        orders.filter(pl.col("ordered_at") > "2015")
        .join(returns, on="order_id", how="left", maintain_order="left")
        .with_columns(
            order=pl.int_range(pl.len()),
            product=pl.col("product_id").rank("dense"),
            order_date=pl.col("ordered_at").str.to_date(),
            label=pl.col("reason").replace_strict(verdicts, default=FIT, return_dtype=pl.UInt8),
        )
    )
    predictions = pl.read_parquet(folder / "predictions.parquet")
    models = {}
    for (model,), rows in sorted(predictions.partition_by("model", as_dict=True).items()):
        rows = lines.select("order_id").join(rows, on="order_id", maintain_order="left")
        likeliest = rows.select(PROBABILITIES).to_numpy().argmax(axis=1)
        models[model] = pl.Series(likeliest, dtype=pl.UInt8)
    return lines, models


def report(name, outcomes):
    """Print the mean of a trial's outcomes."""
    outcomes = list(outcomes)
    print(f"{np.mean(outcomes):7.3f}  {name} ({len(outcomes):,} runs)", flush=True)


def streams(runs):
    """A seeded generator for each run."""
    return (np.random.default_rng([5, run]) for run in range(runs))
