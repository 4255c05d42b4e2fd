"""Are the product flags right, early and rarely false?

Usage: python -m benchmarks.methods.product_fit [RENTALS_FOLDER]
"""

import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from polars import col

from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import show
from fitpipe.analyses import product_fit, return_delays

START, WINDOW = date(2026, 1, 1), 44
USUAL = (0.12, 0.10)


def flags(sales, day, window=WINDOW):
    """`product_fit` as of a day. `sales` has what will become of each line."""
    has_come = (col("returned_on") <= day).fill_null(False)
    is_closed = col("order_date") + timedelta(window) <= day
    so_far = pl.when(has_come).then("outcome").otherwise(pl.lit("fit"))
    lines = sales.filter(col("order_date") <= day).with_columns(
        returned_on=pl.when(has_come).then("returned_on"),
        is_returned=has_come,
        is_closed=is_closed,
        is_open=~is_closed,
        early_label=so_far,
        label=pl.when(is_closed).then(so_far),
    )
    found = analysed([return_delays.ANALYSIS, product_fit.ANALYSIS], lines, {}, horizon=day)
    return found["product_fit"]


def sell(dice, product, per_day, first, last, rates=USUAL):
    """One product's lines, from day `first` to day `last`. Returns take 12 days on average."""
    days = np.repeat(np.arange(first, last), dice.poisson(per_day, last - first))
    outcome = dice.choice(3, days.size, p=[*rates, 1 - sum(rates)])
    delay = np.minimum(dice.gamma(3, 4, days.size).astype(int) + 1, WINDOW)
    first_day = pl.lit(START)
    return pl.DataFrame({"day": days, "delay": delay, "code": outcome}).select(
        product_id=pl.lit(product),
        category=pl.lit("tops"),
        order_date=first_day + pl.duration(days="day"),
        outcome=col("code").replace_strict({0: "too_small", 1: "too_large", 2: "fit"}),
        returned_on=pl.when(col("code") < 2).then(
            first_day + pl.duration(days=col("day") + col("delay"))
        ),
    )


def alike(dice, products, days):
    """Products that sell from one every ten days to ten a day, and all fit alike."""
    paces = 10 ** dice.uniform(-1, 1, products)
    return pl.concat(sell(dice, f"p{n}", pace, 0, days) for n, pace in enumerate(paces))


def is_new_product_flagged(seed, products=60):
    dice = np.random.default_rng(seed)
    sales = pl.concat([alike(dice, products, 141), sell(dice, "new", 10, 120, 141, (0.35, 0.05))])
    found = flags(sales, START + timedelta(141)).filter(product_id="new")
    return found["flag", "is_provisional"].row(0) == ("runs_small", True)


def share_ever_flagged(seed, products, every=1):
    sales, flagged = alike(np.random.default_rng(seed), products, 365 + WINDOW), set()
    for day in range(WINDOW, 365 + WINDOW, every):
        found = flags(sales, START + timedelta(day))
        flagged |= set(found.filter(col("flag").str.starts_with("runs"))["product_id"])
    return len(flagged) / products


def on_rentals(folder, cut):
    """The flags at a date, against the year that follows."""
    line = ["order_id", "line_id"]
    returns = pl.read_csv(folder / "returns.csv", infer_schema=False).select(
        *line,
        returned_on=col("returned_at").str.to_date(),
        outcome=pl.when(col("reason").str.contains("(?i)small"))
        .then(pl.lit("too_small"))
        .otherwise(pl.lit("too_large")),
    )
    sales = pl.read_csv(folder / "orders.csv.gz", infer_schema=False).join(
        returns, on=line, how="left"
    )
    sales = sales.select(
        "product_id",
        "category",
        "returned_on",
        col("outcome").fill_null("fit"),
        order_date=col("ordered_at").str.to_date(),
    )
    flagged = flags(sales, cut, window=8).filter(col("flag").str.starts_with("runs"))
    after = sales.filter(col("order_date").is_between(cut, cut + timedelta(366), "right"))
    way = col("flag").str.replace("runs", "too")
    later = after.join(flagged, on="product_id").group_by("product_id")
    later = later.agg(
        lines=pl.len(),
        named=(col("outcome") == way).sum(),
        opposite=(~col("outcome").is_in(["fit"]) & (col("outcome") != way)).sum(),
    )
    judged = later.filter(col("lines") >= 10)
    return {
        "flags at": cut,
        "flagged": flagged.height,
        "with ten more rentals": judged.height,
        "point the right way": (judged["named"] > judged["opposite"]).mean(),
        "misfits named": later["named"].sum() / (after["outcome"] != "fit").sum(),
    }


if __name__ == "__main__":
    if len(sys.argv) > 1:
        cuts = (date(2014, 12, 31), date(2015, 6, 30), date(2015, 12, 31))
        show([on_rentals(Path(sys.argv[1]), cut) for cut in cuts])
        sys.exit()
    show([{"flagged by day 21": np.mean([is_new_product_flagged(seed) for seed in range(50)])}])
    for products, runs in ((20, 2), (200, 1)):
        shares = [share_ever_flagged(seed, products) for seed in range(runs)]
        show([{"products alike": products, "years": runs, "ever flagged": np.mean(shares)}])
