"""Do the holdout's figures hold steady while one unchanged model is obeyed more and more?"""

from dataclasses import replace

import polars as pl

from benchmarks.methods.known_truth import analyse, matrix, score, show
from fitpipe.analyses import advice_outcomes, corrected_metrics
from fitpipe.core.classes import FIT
from fitpipe.core.frames import stack
from fitpipe.demo import FitModel, Shop, simulate

SHOP = Shop(lines=100_000, shown="m", models=(FitModel("m", 0.95),))
FIGURES = (
    *("followed_share", "shown_recall_too_small", "holdout_recall_too_small"),
    *("false_warning_share", "corrected_false_warning_share", "true_false_warning_share"),
    "hides_recall",
)


def trial(shop: Shop, is_random: bool = True) -> pl.DataFrame:
    """The overall row, and the share of the holdout's warnings on garments that truly fitted."""
    simulation = simulate(shop)
    if not is_random:
        # Whoever dismisses the advice is logged as held out, as if they had never seen it.
        dismissed = (pl.col("predicted") != "fit") & (pl.int_range(pl.len()) % 2 == 0)
        held = pl.col("holdout") | dismissed
        predictions = simulation.predictions.with_columns(holdout=held, shown=~held)
        simulation = replace(simulation, predictions=predictions)
    scored = score(simulation, shop.last_order)
    model = scored.models["m"]
    true = matrix(
        *(c.filter(model["holdout"]) for c in (scored.lines["true_fit"], model["predicted"]))
    )
    warned = true.sum(1) - true[:, FIT]
    rows = analyse([corrected_metrics, advice_outcomes], [scored], shop.last_order)[
        "advice_outcomes"
    ]
    return rows.with_columns(true_false_warning_share=warned[FIT] / warned.sum())


def mean_figures(shop: Shop, runs: int, is_random: bool = True) -> dict[str, float]:
    rows = stack(trial(replace(shop, seed=seed), is_random) for seed in range(runs))
    return rows.select(pl.mean(*FIGURES)).row(0, named=True)


def main() -> None:
    rows = [
        {"holdout": "random", "obedience": share} | mean_figures(replace(SHOP, obedience=share), 60)
        for share in (0.0, 0.3, 0.6, 0.9)
    ]
    chosen = mean_figures(replace(SHOP, obedience=0.0), 20, is_random=False)
    show([*rows, {"holdout": "self-chosen", "obedience": 0.0} | chosen])


if __name__ == "__main__":
    main()
