"""How often experiment_results calls placebo advice an effect, and whether it covers a real one."""

import polars as pl

from benchmarks.methods import advised, harness, planted
from benchmarks.methods.planted import by_product, report, streams
from fitpipe.analyses.experiment_results import ANALYSIS

SIZE_RETURN_RATE = 0.2


def trial(rng, size=20_000, cut=0.0, lines_each=10, holdout=0.1, opt_in=0.0):
    """The shown arm's overall row. Customers differ widely in how much they return, and each is
    held out or not for good. Advice `cut`s this share of size returns. With `opt_in`, those who
    buy half of the categories are that much likelier to be in the holdout."""
    lines = planted.shop(rng, size)
    order, customers = lines["order"].to_numpy(), size // lines_each
    customer = rng.integers(customers, size=order.max() + 1)[order]
    is_held_out = (rng.random(customers) < holdout)[customer]
    category = by_product(rng, lines, 8)
    is_held_out |= (category < "004").to_numpy() & (rng.random(size) < opt_in)
    chance = rng.beta(1, 1 / SIZE_RETURN_RATE - 1, customers)[customer] * (1 - cut * ~is_held_out)
    lines = lines.select(
        "order_date",
        order_key="order",
        customer_id=customer,
        by_category=category,
        label=pl.Series(["fit", "too_small"]).gather((rng.random(size) < chance).astype(int)),
    )
    predictions = pl.DataFrame({"predicted": "fit", "holdout": is_held_out})
    return shown_arm(lines, {"live": predictions})


def shown_arm(lines, predictions):
    found = harness.analysed([ANALYSIS], lines, predictions, segments=["category"])
    return found["experiment_results"].filter(dimension="all", arm="shown").row(0, named=True)


def is_effect(row):
    return row["verdict"] not in ("unclear", None)


def covers(row, cut):
    low, high = (row[f"size_return_difference_{end}"] for end in ("low", "high"))
    return low is not None and low <= -cut * SIZE_RETURN_RATE <= high


def obeyed(rng):
    """A random holdout, where nine in ten warned shoppers leave."""
    lines, predictions = advised.shop(rng, 50_000, {"live": 0.9}, obedience=0.9)
    category = (pl.col("product_id") % 50).cast(pl.String)
    return shown_arm(lines.with_columns(by_category=category), predictions)


def main():
    shops = {
        "20,000 lines, 10 a customer": {},
        "2,000 lines, 2 a customer": {"size": 2000, "lines_each": 2},
        "20,000 lines of 100 customers, half held out": {"lines_each": 200, "holdout": 0.5},
    }
    for name, shop in shops.items():
        print(name)
        rows = [trial(rng, **shop) for rng in streams(300)]
        report("placebo called an effect", map(is_effect, rows))
        report("random arms get no verdict", (row["verdict"] is None for row in rows))
        rows = [trial(rng, cut=0.25, **shop) for rng in streams(300)]
        report("a cut of a quarter is covered", (covers(row, 0.25) for row in rows))
        report("and found", (row["verdict"] == "fewer_size_returns" for row in rows))
    print("No verdict")
    report("shoppers obey and leave", (obeyed(rng)["verdict"] is None for rng in streams(20)))
    chosen = (trial(rng, opt_in=0.2) for rng in streams(20))
    report("the holdout favours some categories", (row["verdict"] is None for row in chosen))


if __name__ == "__main__":
    main()
