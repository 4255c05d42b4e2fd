"""How often the lean finds a planted offset, and how often it accuses a symmetric model."""

from dataclasses import replace

import numpy as np

from benchmarks.methods import planted
from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import facts
from benchmarks.methods.planted import report, streams
from fitpipe.analyses import corrected_metrics, lean
from fitpipe.demo import FitModel, Shop, simulate

SHOP = Shop(lines=60_000, brands=100, surveyed=0, shown=None)


def over_all_time(found):
    """The rows of segment_metrics, the overall one first."""
    return found["segment_metrics"].filter(grain="all")


def trial(seed, offset=0.0, **shop):
    """The leans, overall and by height, of a model with this offset."""
    given = replace(SHOP, seed=seed, models=(FitModel("m", 0.85, offset),), **shop)
    shop = facts(simulate(given), given.last_order, ["height_cm"])
    analyses = [corrected_metrics.ANALYSIS, lean.ANALYSIS]
    return over_all_time(analysed(analyses, *shop, segments=["height_cm"]))


def accused(rng, lines, answers):
    """Whether any of 100 random groups of lines leans, with the correction and without."""
    group = planted.names(rng.integers(100, size=lines.height))
    lines = lines.select("order", "product", "label", group=group)
    rows = over_all_time(planted.analysed(lean.ANALYSIS, lines, {"m": answers}, [["group"]]))[1:]
    plain = (rows["miss_gap_low"] > 0.05) | (rows["miss_gap_high"] < -0.05)
    return (rows["lean"] != "none").any(), plain.any()


def main():
    print("Share of runs with the right overall lean")
    for offset, side in ((0.1, "misses_too_small"), (-0.1, "misses_too_large")):
        report(f"offset {offset}", (trial(s, offset)["lean"][0] == side for s in range(60)))
    print("Share of runs in which a symmetric model leans")
    shops = {
        "keeps 15% of too small, 30% of too large": {},
        "the same with 5% surveyed": {"surveyed": 0.05},
        "keeps 5% and 60%": {"kept_too_small": 0.05, "kept_too_large": 0.6},
        "keeps 5% and 60%, with 5% surveyed": {
            "kept_too_small": 0.05,
            "kept_too_large": 0.6,
            "surveyed": 0.05,
        },
        "keeps the slight misfits": {"keeps_slight_misfits": True},
        "keeps the slight misfits, with 5% surveyed": {
            "keeps_slight_misfits": True,
            "surveyed": 0.05,
        },
    }
    for name, shop in shops.items():
        runs = [trial(seed, **shop) for seed in range(60)]
        gap = np.mean([rows["miss_gap"][0] for rows in runs])
        report(f"{name}: gap {gap:+.3f}", (rows["lean"][0] != "none" for rows in runs))
        report("  in any height", ((rows["lean"][1:] != "none").any() for rows in runs))
    if planted.RENTALS.is_dir():
        lines, models = planted.rentals()
        runs = [accused(rng, lines, models["boosted_balanced"]) for rng in streams(100)]
        report("rentals, any of 100 random groups", (run[0] for run in runs))
        report("  without the correction", (run[1] for run in runs))


if __name__ == "__main__":
    main()
