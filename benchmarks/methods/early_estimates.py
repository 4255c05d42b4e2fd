"""How near is a model's projected cost, 14 days after its launch, to its final cost?"""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import facts, joined, matrix, show
from fitpipe.analyses import early_estimates, return_delays
from fitpipe.core.frames import stack
from fitpipe.core.settings.scoring import Costs
from fitpipe.demo import FitModel, Shop, simulate

ANALYSES = (return_delays.ANALYSIS, early_estimates.ANALYSIS)
START, LAUNCH, TODAY, LATER = (date(2026, *day) for day in ((1, 1), (3, 26), (4, 8), (9, 1)))
COSTS = ("cost_per_line", "naive_cost_per_line")


def trial(seed: int, weekly_lines: int = 10_000, **changes: float) -> pl.DataFrame:
    """The new model's row, with its `final` cost. `changes` are the shop's from the launch on."""
    shop = Shop(seed=seed, surveyed=0, shown=None, models=(FitModel("new", 0.85),))
    shop = replace(shop, last_event=TODAY)
    before = replace(
        shop, lines=12 * weekly_lines, first_order=START, last_order=LAUNCH - timedelta(1)
    )
    after = replace(
        shop, lines=2 * weekly_lines, first_order=LAUNCH, last_order=TODAY, id_offset=10**7
    )
    after = replace(after, **changes)
    lines, models = facts(joined(simulate(before), simulate(after)), TODAY)
    launched = {
        "new": models["new"].select(pl.when(lines["order_date"] >= LAUNCH).then("predicted"))
    }
    rows = analysed(ANALYSES, lines, launched, horizon=TODAY)["early_estimates"].filter(
        grain="open"
    )
    lines, models = facts(simulate(replace(after, last_event=LATER)), LATER)
    final = matrix(lines["label"], models["new"]["predicted"])
    return rows.with_columns(final=np.average(Costs().matrix(), weights=final))


def summary(runs: int, weekly_lines: int = 10_000, **changes: float) -> dict[str, float]:
    rows = stack(trial(seed, weekly_lines, **changes) for seed in range(runs))
    if rows.is_empty():
        return {"withheld": 1.0}
    error, naive = ((pl.col(name) - pl.col("final")).abs() for name in COSTS)
    return rows.select(
        withheld=1 - pl.len() / runs,
        final_cost=pl.mean("final"),
        naive_error=naive.mean(),
        error=error.mean(),
        error_ratio=error.mean() / naive.mean(),
        within_a_fifth=(error <= naive / 5).mean(),
        covered=pl.col("final").is_between("cost_per_line_low", "cost_per_line_high").mean(),
        width=(pl.col("cost_per_line_high") - pl.col("cost_per_line_low")).mean(),
    ).row(0, named=True)


def main() -> None:
    cases = {
        "10,000 lines a week": summary(150),
        "2,000 lines a week": summary(150, 2_000),
        "misfits come back 1 day later": summary(30, misfit_delay=12),
        "misfits come back 4 days later": summary(20, misfit_delay=15),
    }
    show([{"shop": name, **figures} for name, figures in cases.items()])


if __name__ == "__main__":
    main()
