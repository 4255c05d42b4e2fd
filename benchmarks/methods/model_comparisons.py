"""How often model_comparisons names a winner between equal models, or the wrong one."""

from itertools import product

import numpy as np
import polars as pl

from benchmarks.methods import advised, harness, planted
from benchmarks.methods.planted import answers, by_product, report, streams
from fitpipe.analyses.model_comparisons import PAIRED_CELLS, verdicts
from fitpipe.core.classes import FIT, class_name

# At these skills the better model is about 6% cheaper, and a fifth cheaper.
CLOSE = {"live": 0.85, "challenger": 0.83}
FAR = {"live": 0.88, "challenger": 0.82}


def compared(lines, predictions, **options):
    """The rows of two models' comparison, the overall one first."""
    rows = verdicts(harness.totals_of([PAIRED_CELLS], lines, predictions, **options))
    return rows.sort(pl.col("dimension") != "all", "segment")


def winner(rng, size, skills, **shop):
    return compared(*advised.shop(rng, size, skills, **shop))["winner"].item()


def of_answers(lines, models, **options):
    """The comparison on a planted shop."""
    lines = lines.with_columns(class_name(pl.col("label")), order_key="order", product_id="product")
    named = {name: pl.select(predicted=class_name(pl.lit(own))) for name, own in models.items()}
    return compared(lines, named, **options)


def equal_models(rng, size=5000, lines_per_order=3, products=200, alike=0.0):
    """The comparison of two models that differ only in their luck, half of it by order."""
    lines = planted.shop(rng, size, products, lines_per_order)
    lines = lines.with_columns(by_category=by_product(rng, lines, 20))
    models = {name: answers(rng, lines, by_product=alike, by_order=0.5) for name in "ab"}
    return of_answers(lines, models, segments=["category"])


def has_winner(rows, dimension="all"):
    return rows.filter(dimension=dimension)["winner"].is_not_null().any()


def blanked(rng, lines, models, chances):
    """The comparison of the two boosted models when misfits lose their reason by these chances."""
    label = lines["label"].to_numpy()
    is_blank = pl.Series((label != FIT) & (rng.random(label.size) < chances))
    lines = lines.with_columns(label=pl.when(~is_blank).then("label"), is_unexplained=is_blank)
    boosted = {name: models[name] for name in ("boosted", "boosted_balanced")}
    return of_answers(lines, boosted).row(0, named=True)


def under_advice():
    for name, skills in {"close": CLOSE, "far": FAR}.items():
        row = compared(*advised.shop(next(streams(1)), 10**6, skills, holdout=1)).row(0, named=True)
        print(f"True costs, {name}: live {row['cost_b']:.3f}, challenger {row['cost_a']:.3f}")
    print("Share of runs that the worse model wins, on 20,000 lines")
    for holdout, shoppers, obedience in product((0.15, 0), advised.SHOPPERS, (0, 0.3, 0.6, 0.9)):
        shop = {"holdout": holdout, "shoppers": shoppers, "obedience": obedience}
        # Either may be the worse, and either kind of model.
        worse = (
            winner(rng, 20_000, skills, exchanged=exchanged, **shop) == min(skills, key=skills.get)
            for skills in (CLOSE, dict(zip(CLOSE, reversed(CLOSE.values()), strict=True)))
            for exchanged in (0, 0.3)
            for rng in streams(25 if holdout else 2)
        )
        report(f"holdout {holdout:.0%}, {obedience:.0%} obey and {shoppers}", worse)
    print("Share that a model a fifth cheaper wins, with a 10% holdout of 200,000 lines")
    for shoppers in advised.SHOPPERS:
        wins = (winner(r, 200_000, FAR, obedience=0.8, shoppers=shoppers) for r in streams(50))
        report(f"80% obey and {shoppers}", (model == "live" for model in wins))


def by_chance():
    print("Share of runs with a winner between equal models")
    shops = {
        "5,000 lines, 3 an order": {},
        "100 lines": {"size": 100},
        "30 lines an order": {"lines_per_order": 30},
        "luck that also follows 200 products": {"alike": 0.1},
        "luck that also follows 20 products": {"alike": 0.1, "products": 20},
    }
    for name, shop in shops.items():
        runs = [equal_models(rng, **shop) for rng in streams(300)]
        report(name, map(has_winner, runs))
        report("  in any of 20 segments", (has_winner(rows, "category") for rows in runs))
    equal = {"a": 0.8, "b": 0.8}
    wins = (winner(rng, 5000, equal, exchanged=0.2) for rng in streams(300))
    report("size models, a fifth of misfits exchanged", (model is not None for model in wins))


def on_the_rentals():
    lines, models = planted.rentals()
    truth = blanked(next(streams(1)), lines, models, 0)
    print(f"Rentals: {truth['winner']} wins by {abs(truth['cost_difference']):.3f}")
    is_caught = (models["boosted_balanced"] == lines["label"]).to_numpy()
    blanks = {
        "a fifth at random": 0.2,
        "two fifths of those the winner caught": np.where(is_caught, 0.4, 0),
    }
    for name, chances in blanks.items():
        rows = [blanked(rng, lines, models, chances) for rng in streams(30)]
        flips = (row["cost_difference"] * truth["cost_difference"] < 0 for row in rows)
        report(f"blanking {name}: raw cost reverses", flips)
        wrong = (row["winner"] not in (None, truth["winner"]) for row in rows)
        report("  the other model is crowned", wrong)


if __name__ == "__main__":
    by_chance()
    under_advice()
    if planted.RENTALS.is_dir():
        on_the_rentals()
