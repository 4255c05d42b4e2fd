"""How often model_comparisons names a winner between equal models, or the wrong one."""

import numpy as np
import polars as pl

from benchmarks.methods import planted
from benchmarks.methods.planted import answers, by_product, published, report, scored, streams
from fitpipe.analyses import model_comparisons
from fitpipe.core.classes import FIT


def equal_models(rng, size=5000, lines_per_order=3, alike=0.0):
    """The comparison of two models that differ only in their luck, half of it by order."""
    lines = planted.shop(rng, size, products=200, lines_per_order=lines_per_order)
    lines = lines.with_columns(category=by_product(rng, lines, 20))
    models = {name: answers(rng, lines, by_product=alike, by_order=0.5) for name in "ab"}
    return published(model_comparisons, scored(lines, models, [["category"]]))


def has_winner(rows, dimension="all"):
    return rows.filter(dimension=dimension)["winner"].is_not_null().any()


def finds_better(rng):
    """Whether a model with 5 points more of each misfit recall wins on 10,000 lines."""
    lines = planted.shop(rng, 10_000)
    recalls = {"a": (0.65, 0.85, 0.65), "b": planted.RECALLS}
    models = {name: answers(rng, lines, own, by_product=0) for name, own in recalls.items()}
    return published(model_comparisons, scored(lines, models))["winner"].item() == "a"


def blanked(rng, lines, models, chances):
    """The comparison of the two boosted models when misfits lose their reason by these chances."""
    label = lines["label"].to_numpy()
    is_blank = pl.Series((label != FIT) & (rng.random(label.size) < chances))
    lines = lines.with_columns(label=pl.when(~is_blank).then("label"), is_unexplained=is_blank)
    boosted = {name: models[name] for name in ("boosted", "boosted_balanced")}
    return published(model_comparisons, scored(lines, boosted)).row(0, named=True)


def main():
    print("Share of runs with a winner between equal models")
    runs = [equal_models(rng) for rng in streams(1000)]
    report("5,000 lines, 3 an order", map(has_winner, runs))
    report("  in any of 20 segments", (has_winner(rows, "category") for rows in runs))
    for name in ("cost", "too_small_recall", "fit_recall"):
        low, high = (f"{name}_difference_{end}" for end in ("low", "high"))
        report(f"  {name} interval misses 0", (r[low][0] > 0 or r[high][0] < 0 for r in runs))
    shops = {
        "100 lines": {"size": 100},
        "30 lines an order": {"lines_per_order": 30},
        "luck that also follows 200 products": {"alike": 0.1},
    }
    for name, shop in shops.items():
        report(name, (has_winner(equal_models(rng, **shop)) for rng in streams(1000)))
    report("Share that find a model with 5 points more recall", map(finds_better, streams(300)))
    if not planted.RENTALS.is_dir():
        return
    lines, models = planted.rentals()
    truth = blanked(next(streams(1)), lines, models, 0)
    print(f"Rentals: {truth['winner']} wins by {abs(truth['cost_difference']):.3f}")
    is_caught = (models["boosted_balanced"] == lines["label"]).to_numpy()
    blanks = {
        "a fifth at random": 0.2,
        "half at random": 0.5,
        "two fifths of those the winner caught": np.where(is_caught, 0.4, 0),
    }
    for name, chances in blanks.items():
        rows = [blanked(rng, lines, models, chances) for rng in streams(300)]
        flips = (row["cost_difference"] * truth["cost_difference"] < 0 for row in rows)
        report(f"blanking {name}: raw cost reverses", flips)
        wrong = (row["winner"] not in (None, truth["winner"]) for row in rows)
        report("  the other model is crowned", wrong)


if __name__ == "__main__":
    main()
