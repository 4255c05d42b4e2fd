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


def compared(shops, **options):
    """For each shop, the rows of its two models' comparison, the overall one first."""
    for totals in harness.side_by_side(PAIRED_CELLS, shops, "model_a", **options):
        rows = verdicts(totals).sort("model_a", pl.col("dimension") != "all", "segment")
        rows = rows.with_columns(pl.col("winner").cast(pl.String).str.replace(r" \d+$", ""))
        yield from rows.partition_by("model_a")


def winners(runs, size, skills, **shop):
    shops = (advised.shop(rng, size, skills, **shop) for rng in streams(runs))
    return [rows["winner"].item() for rows in compared(shops, at_once=500_000 // size)]


def as_facts(lines, models):
    lines = lines.with_columns(class_name(pl.col("label")), order_key="order", product_id="product")
    return lines, {m: pl.select(predicted=class_name(pl.lit(own))) for m, own in models.items()}


def equal_models(runs, size=5000, lines_per_order=3, products=200, alike=0.0):
    """Comparisons of two models that differ only in their luck, half of it by order."""

    def shop(rng):
        lines = planted.shop(rng, size, products, lines_per_order)
        lines = lines.with_columns(by_category=by_product(rng, lines, 20))
        return as_facts(
            lines, {m: answers(rng, lines, by_product=alike, by_order=0.5) for m in "ab"}
        )

    return list(compared(map(shop, streams(runs)), segments=["category"]))


def has_winner(rows, dimension="all"):
    return rows.filter(dimension=dimension)["winner"].is_not_null().any()


def blanked(rng, lines, models, chances):
    """The comparison of the two boosted models when misfits lose their reason by these chances."""
    label = lines["label"].to_numpy()
    is_blank = pl.Series((label != FIT) & (rng.random(label.size) < chances))
    lines = lines.with_columns(label=pl.when(~is_blank).then("label"), is_unexplained=is_blank)
    boosted = {name: models[name] for name in ("boosted", "boosted_balanced")}
    return overall(*as_facts(lines, boosted))


def overall(lines, predictions):
    return verdicts(harness.totals_of([PAIRED_CELLS], lines, predictions)).row(0, named=True)


def under_advice():
    for name, skills in {"close": CLOSE, "far": FAR}.items():
        row = overall(*advised.shop(next(streams(1)), 10**6, skills, holdout=1))
        print(f"True costs, {name}: live {row['cost_b']:.3f}, challenger {row['cost_a']:.3f}")
    print("Share that a model a fifth cheaper wins, with a 10% holdout of 200,000 lines")
    for shoppers in advised.SHOPPERS:
        wins = winners(40, 200_000, FAR, obedience=0.8, shoppers=shoppers)
        report(f"80% obey and {shoppers}", (model == "live" for model in wins))
    print("Share of runs that the worse model wins, on 20,000 lines")
    for holdout, shoppers, obedience in product((0.15, 0), advised.SHOPPERS, (0, 0.3, 0.6, 0.9)):
        shop = {"holdout": holdout, "shoppers": shoppers, "obedience": obedience}
        # Either may be the worse, and they answer with a class or with a size.
        worse = (
            winner == min(skills, key=skills.get)
            for skills in (CLOSE, dict(zip(CLOSE, reversed(CLOSE.values()), strict=True)))
            for exchanged in (0, 0.3)
            for winner in winners(25 if holdout else 5, 20_000, skills, exchanged=exchanged, **shop)
        )
        report(f"holdout {holdout:.0%}, {obedience:.0%} obey and {shoppers}", worse)


def by_chance():
    print("Share of runs with a winner between equal models")
    shops = {
        "luck that also follows 200 products": {"alike": 0.1},
        "luck that also follows 20 products": {"alike": 0.1, "products": 20},
        "5,000 lines, 3 an order": {},
        "100 lines": {"size": 100},
        "30 lines an order": {"lines_per_order": 30},
    }
    for name, shop in shops.items():
        runs = equal_models(400, **shop)
        report(name, map(has_winner, runs))
        report("  in any of 20 segments", (has_winner(rows, "category") for rows in runs))
    wins = winners(400, 5000, {"a": 0.8, "b": 0.8}, exchanged=0.2)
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
        rows = [blanked(rng, lines, models, chances) for rng in streams(20)]
        flips = (row["cost_difference"] * truth["cost_difference"] < 0 for row in rows)
        report(f"blanking {name}: raw cost reverses", flips)
        wrong = (row["winner"] not in (None, truth["winner"]) for row in rows)
        report("  the other model is crowned", wrong)


if __name__ == "__main__":
    by_chance()
    under_advice()
    if planted.RENTALS.is_dir():
        on_the_rentals()
