"""How soon alerts finds a planted drop, and how often it raises a false alert."""

from datetime import timedelta

import numpy as np
import polars as pl

from benchmarks.methods import planted
from benchmarks.methods.planted import MONDAY, answers, published, report, streams
from fitpipe.analyses.alerts import ANALYSIS
from fitpipe.core.classes import TOO_SMALL

CATEGORIES, PRODUCTS = 8, 800
DROP_WEEK = 10


def seasonal_shop(rng, weeks, weekly=10_000, models=1, drop=0.0, churn=0, has_category=True):
    """A shop whose categories have their own recall and take turns to sell.

    From DROP_WEEK too-small recall is `drop` lower. With `churn`, every product is replaced after
    that many weeks.
    """
    lines = planted.shop(rng, weeks * weekly, PRODUCTS // CATEGORIES, days=7 * weeks)
    week = ((lines["order_date"] - MONDAY).dt.total_days() // 7).to_numpy()
    phase = np.arange(weeks)[:, None] / 26 + np.arange(CATEGORIES) / CATEGORIES + rng.random()
    demand = np.exp(1.5 * np.sin(2 * np.pi * phase))
    sold = zip(np.bincount(week), demand / demand.sum(axis=1, keepdims=True), strict=True)
    category = np.concatenate([rng.choice(CATEGORIES, count, p=mix) for count, mix in sold])
    product = lines["product"].to_numpy() * CATEGORIES + category
    if churn:
        product += PRODUCTS * ((week + rng.integers(churn, size=PRODUCTS)[product]) // churn)
    lines = lines.with_columns(product=product, category=planted.names(category))
    is_dropped = (week >= DROP_WEEK) & (lines["label"] == TOO_SMALL).to_numpy()
    shift = np.linspace(-0.12, 0.12, CATEGORIES)[category] - drop * is_dropped
    given = {f"m{n}": answers(rng, lines, shift=shift) for n in range(models)}
    return lines if has_category else lines.drop("category"), given


def finds_drop(rng, weekly=10_000, drop=0.1, **shop):
    """Whether a drop is announced once two of its weeks have closed."""
    found = published(ANALYSIS, *seasonal_shop(rng, DROP_WEEK + 2, weekly, drop=drop, **shop))
    is_timely = pl.col("detected_week") >= MONDAY + timedelta(weeks=DROP_WEEK)
    return found.filter(is_timely, "is_worse").height == 1


def ids_for_one_drop(rng):
    """The ids announced for one drop over twelve weekly runs, as late returns restate 2% of it."""
    lines, models = seasonal_shop(rng, DROP_WEEK + 12, drop=0.1)
    age = (lines["order_date"] - MONDAY).dt.total_days() // 7
    is_late = pl.Series(rng.random(age.len()) < 0.02)
    ids = set()
    for closed in range(DROP_WEEK + 1, DROP_WEEK + 13):
        label = pl.when(is_late & (age >= closed - 2)).then(1).otherwise("label").cast(pl.UInt8)
        seen = lines.with_columns(label=label).filter(age < closed)
        answered = {"m0": models["m0"].filter(age < closed)}
        ids |= set(published(ANALYSIS, seen, answered)["alert_id"])
    return len(ids)


def false_alerts(rng, weeks=26, models=3, **shop):
    """The alerts a quarter in a shop where nothing changes but the mix."""
    return (
        published(ANALYSIS, *seasonal_shop(rng, weeks, models=models, **shop)).height * 13 / weeks
    )


def main(runs=40):
    print("Share of runs that find a 10-point drop within two closed weeks")
    report("10,000 lines a week", map(finds_drop, streams(runs)))
    report("2,000 lines a week", (finds_drop(rng, 2000) for rng in streams(runs)))
    for drop in (0.1, 0.2):
        found = (finds_drop(rng, drop=drop, has_category=False) for rng in streams(runs))
        report(f"no category, a drop of {drop}", found)
    report("Ids announced for one drop", map(ids_for_one_drop, streams(runs // 4)))
    print("False alerts a quarter, for a shop with three models")
    shops = {
        "10,000 lines a week": {},
        "100 lines a week": {"weekly": 100},
        "products last 8 weeks": {"churn": 8},
        "no category": {"has_category": False},
        "no category, products last 8 weeks": {"has_category": False, "churn": 8},
        "no category, 1,000 lines a week": {"has_category": False, "weekly": 1000},
    }
    for name, shop in shops.items():
        report(name, (false_alerts(rng, **shop) for rng in streams(runs // 2)))
    if planted.RENTALS.is_dir():
        lines, models = planted.rentals()
        found = published(
            ANALYSIS, lines.select("order", "product", "order_date", "label", "category"), models
        )
        print(f"Rentals, 2015 and 2016: {found.height} alerts", *found["message"], sep="\n  ")


if __name__ == "__main__":
    main()
