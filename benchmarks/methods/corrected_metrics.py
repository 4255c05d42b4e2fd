"""Is corrected recall near the truth, and do its intervals cover it?"""

from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import facts, matrix, recalls, show
from fitpipe.analyses.corrected_metrics import ANALYSIS
from fitpipe.core.classes import ALL
from fitpipe.core.frames import stack
from fitpipe.demo import FitModel, Shop, simulate

SHOP = Shop(lines=300_000, surveyed=0.03, shown=None, models=(FitModel("m", 0.85, offset=0.1),))
# Wide enough to hold the simulated shop's own rates.
STATED = {
    "kept_too_small": [0.1, 0.2],
    "kept_too_large": [0.2, 0.4],
    "false_size_reasons": [0.08, 0.16],
}


def trial(shop: Shop, segments: tuple[str, ...] = (), **settings: object) -> pl.DataFrame:
    """The table, with the `true_recall` and `true_precision` of each row's closed lines."""
    lines, models = facts(simulate(shop), shop.last_order, segments)
    rows = analysed([ANALYSIS], lines, models, segments=segments, **settings)["corrected_metrics"]
    closed = lines.with_columns(models["m"]["predicted"]).filter("is_closed")
    parts = [closed.partition_by(column, as_dict=True).items() for column in segments]
    truths = []
    for (segment,), own in chain([((ALL,), closed)], *parts):
        true = matrix(own["true_fit"], own["predicted"])
        rates = {"true_recall": recalls(true), "true_precision": recalls(true.T)}
        truths.append(pl.DataFrame({"segment": segment, "class_order": range(3), **rates}))
    return rows.join(stack(truths), on=["segment", "class_order"]).with_columns(seed=shop.seed)


def trials(shop: Shop, runs: int, segments: tuple[str, ...] = (), **settings: object):
    return stack(trial(replace(shop, seed=seed), segments, **settings) for seed in range(runs))


def summary(rows: pl.DataFrame) -> dict[str, float]:
    """Errors are each run's worst over the three classes."""
    errors = rows.group_by("seed", "segment").agg(
        (pl.col("raw_recall", "recall") - pl.col("true_recall")).abs().max()
    )
    covered = {
        f"{rate}_covered": rows.select(
            pl.col(f"true_{rate}").is_between(f"{rate}_low", f"{rate}_high").mean()
        ).item()
        for rate in ("recall", "precision")
    }
    return {
        "runs": rows["seed"].n_unique(),
        "raw_error": errors["raw_recall"].mean(),
        "corrected_error": errors["recall"].mean(),
        "within_2_points": (errors["recall"] <= 0.02).mean(),
        **covered,
        "recall_width": float(np.mean((rows["recall_high"] - rows["recall_low"]).to_numpy())),
    }


def main() -> None:
    slight, unasked = replace(SHOP, keeps_slight_misfits=True), replace(SHOP, surveyed=0)
    cases = {
        "3% surveyed": trials(SHOP, 100),
        "slight misfits kept more": trials(slight, 30),
        "misfits twice as likely to answer": trials(replace(SHOP, misfits_answer=2), 15),
        "categories with about 130 answers": trials(
            replace(SHOP, lines=40_000), 60, ("category",)
        ).filter(dimension="category"),
        "stated ranges": trials(unasked, 15, noise=STATED),
        "stated ranges, slight misfits kept more": trials(
            replace(slight, surveyed=0), 15, noise=STATED
        ),
    }
    show([{"shop": name, **summary(rows)} for name, rows in cases.items()])


if __name__ == "__main__":
    main()
