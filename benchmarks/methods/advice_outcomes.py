"""Do the holdout's figures hold steady while one unchanged model is obeyed more and more?"""

import polars as pl

from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import facts, show
from fitpipe.analyses import advice_outcomes, corrected_metrics
from fitpipe.demo import FitModel, Shop, simulate

FIGURES = (
    *("followed_share", "shown_recall_too_small", "holdout_recall_too_small"),
    *("false_warning_share", "corrected_false_warning_share", "true_false_warning_share"),
    "hides_recall",
)


def trial(seed: int, is_random: bool = True, **given: float) -> dict[str, object]:
    """The overall row, and the share of the holdout's warnings on garments that truly fitted."""
    shop = Shop(**{"lines": 100_000} | given, seed=seed, shown="m", models=(FitModel("m", 0.95),))
    lines, models = facts(simulate(shop), shop.last_order)
    answers, is_warned = models["m"], pl.col("predicted") != "fit"
    if not is_random:
        # Whoever dismisses the advice is logged as held out, as if they had never seen it.
        held = pl.col("holdout") | (is_warned & (pl.int_range(pl.len()) % 2 == 0))
        answers = answers.with_columns(holdout=held, shown=~held)
    analyses = [corrected_metrics.ANALYSIS, advice_outcomes.ANALYSIS]
    row = analysed(analyses, lines, {"m": answers})["advice_outcomes"].row(0, named=True)
    warned = lines["true_fit"].filter(answers.select(is_warned & pl.col("holdout")).to_series())
    return row | {"true_false_warning_share": (warned == "fit").mean()}


def mean_figures(runs: int, **given: float) -> dict[str, float]:
    rows = pl.DataFrame(trial(seed, **given) for seed in range(runs))
    return rows.select(pl.mean(*FIGURES)).row(0, named=True)


def main() -> None:
    rows = [
        {"holdout": "random", "obedience": share} | mean_figures(20, obedience=share)
        for share in (0.0, 0.3, 0.6, 0.9)
    ]
    chosen = mean_figures(20, obedience=0.0, is_random=False)
    show([*rows, {"holdout": "self-chosen", "obedience": 0.0} | chosen])


if __name__ == "__main__":
    main()
