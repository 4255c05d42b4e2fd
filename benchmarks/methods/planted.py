"""Labelled lines with a planted truth, held in memory so that a thousand shops are cheap."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri

from benchmarks.methods import harness
from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL, class_name
from fitpipe.core.facts import attribute
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.tables import tables

RENTALS = Path(__file__).parents[3] / "shared" / "data" / "renttherunway"
MONDAY = date(2026, 1, 5)
SHARES = (0.12, 0.76, 0.12)
RECALLS = (0.6, 0.85, 0.6)
# What the lines may have to tell their product by.
_PRODUCT = pl.col("product").cast(pl.String)
_SIZE = pl.lit(pl.Series(["XS", "S", "M", "L", "XL"])).gather(pl.int_range(pl.len()) % 5)
PRODUCT_IDS = {
    "product_id": {"product_id": _PRODUCT},
    "SKUs that end in a size": {"sku": "P" + _PRODUCT + "-" + _SIZE},
    "barcodes": {"sku": (_PRODUCT + _SIZE).hash().cast(pl.String)},
    "none": {},
}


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


def analysed(analysis, lines, models, segments=(), ids="product_id", **options):
    """What the analysis gives. `models` holds answers, or frames with a row for each line."""
    columns = {column for pair in segments for column in pair} - {"body_area"}
    facts = lines.with_columns(
        class_name(pl.col("label")),
        *(pl.col(column).alias(attribute(column)) for column in columns),
        order_key="order",
        **PRODUCT_IDS[ids],
    )
    frames = {
        name: pl.DataFrame(given.alias("predicted") if isinstance(given, pl.Series) else given)
        for name, given in models.items()
    }
    named = {m: rows.with_columns(class_name(pl.col("predicted"))) for m, rows in frames.items()}
    return harness.analysed([analysis], facts, named, segments=list(segments), **options)


def published(analysis, *given, **options):
    """The analysis's first table, as it would be published."""
    found = analysed(analysis, *given, **options)
    return tables()[analysis.gives[0]].conform(found.get(analysis.gives[0], pl.DataFrame()))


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
