"""How often experiment_results calls placebo advice an effect, and whether it covers a real one."""

import polars as pl

from benchmarks.methods import advised, harness, planted
from benchmarks.methods.planted import by_product, report, streams
from fitpipe.analyses.experiment_results import ARM_RETURNS, derive

SIZE_RETURN_RATE = 0.2


def shop(rng, size=10_000, cut=0.0, lines_each=10, holdout=0.1, opt_in=0.0):
    """Customers differ widely in how much they return, and each is held out or not for good.
    Advice `cut`s this share of size returns. With `opt_in`, lines of half of the categories are
    that much likelier to be in the holdout."""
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
    return lines, {"live": predictions}


def shown_arms(runs, make=shop, **given):
    """The shown arm's overall row, in each of so many shops."""
    shops = (make(rng, **given) for rng in streams(runs))
    batches = harness.side_by_side(ARM_RETURNS, shops, "experiment", segments=["category"])
    rows = pl.concat(derive(totals)["experiment_results"] for totals in batches)
    return rows.filter(dimension="all", arm="shown").to_dicts()


def is_effect(row):
    return row["verdict"] not in ("unclear", None)


def covers(row, cut):
    low, high = (row[f"size_return_difference_{end}"] for end in ("low", "high"))
    return low is not None and low <= -cut * SIZE_RETURN_RATE <= high


def obeyed(rng):
    """A random holdout, where nine in ten warned shoppers leave."""
    lines, predictions = advised.shop(rng, 50_000, {"live": 0.9}, obedience=0.9)
    category = (pl.col("product_id") % 50).cast(pl.String)
    return lines.with_columns(by_category=category), predictions


def main():
    shops = {
        "10,000 lines, 10 a customer": {},
        "2,000 lines, 2 a customer": {"size": 2000, "lines_each": 2},
        "10,000 lines of 100 customers, half held out": {"lines_each": 100, "holdout": 0.5},
    }
    for name, given in shops.items():
        print(name)
        rows = shown_arms(1000, **given)
        report("placebo called an effect", map(is_effect, rows))
        report("random arms get no verdict", (row["verdict"] is None for row in rows))
        rows = shown_arms(400, cut=0.25, **given)
        report("a cut of a quarter is covered", (covers(row, 0.25) for row in rows))
        report("and found", (row["verdict"] == "fewer_size_returns" for row in rows))
    print("No verdict")
    report("shoppers obey and leave", (row["verdict"] is None for row in shown_arms(20, obeyed)))
    chosen = shown_arms(20, opt_in=0.2)
    report("the holdout favours some categories", (row["verdict"] is None for row in chosen))


if __name__ == "__main__":
    main()
