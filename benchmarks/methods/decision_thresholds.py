"""Do thresholds fitted on earlier orders cost less on later ones?

Give the folder of the Rent the Runway data as an argument to try its models too.
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl

import fitpipe
from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import facts, joined, show
from fitpipe.analyses.decision_thresholds import ANALYSIS
from fitpipe.core.frames import stack
from fitpipe.demo import FitModel, Shop, simulate

RETRAINED = date(2026, 6, 1)
FIGURES = (
    *("too_small_threshold", "too_large_threshold"),
    *("current_cost_per_line", "threshold_cost_per_line", "saving"),
)


def trial(seed: int, offset: float, later_offset: float, lines: int = 60_000) -> pl.DataFrame:
    """The row of a model whose offset changes when it is retrained, halfway through."""

    def half(offset: float, **dates: date | int) -> Shop:
        models = (FitModel("m", 0.85, offset, probabilities=True),)
        shop = Shop(lines // 2, seed, surveyed=0, shown=None, models=models)
        return replace(shop, last_event=shop.last_order, **dates)

    first = half(offset, last_order=RETRAINED - timedelta(1))
    second = half(
        later_offset, first_order=RETRAINED, last_order=date(2026, 10, 31), id_offset=lines
    )
    shop = facts(joined(simulate(first), simulate(second)), Shop().last_order)
    return analysed([ANALYSIS], *shop)["decision_thresholds"]


def summary(runs: int, offset: float, later_offset: float) -> dict[str, float]:
    rows = stack(trial(seed, offset, later_offset) for seed in range(runs))
    clear = (pl.col("saving_low") > 0).mean()
    return rows.select(pl.mean(*FIGURES), clear_saving=clear).row(0, named=True)


def rentals(data: Path) -> pl.DataFrame:
    """The table from a whole run on a copy of the rentals."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(data, Path(folder, "rentals"), copy_function=shutil.copyfile))
        copy.chmod(0o700)
        return fitpipe.run(config=copy / "fitpipe.toml").table("decision_thresholds")


def main() -> None:
    cases = {
        "no offset": summary(40, 0, 0),
        "leans large": summary(40, 0.5, 0.5),
        "leans large, then is mended": summary(40, 0.5, 0),
        "leans large, then small": summary(40, 0.5, -0.5),
    }
    show([{"model": name, **figures} for name, figures in cases.items()])
    for folder in sys.argv[1:]:
        show(rentals(Path(folder)).select("model", *FIGURES, "saving_low").to_dicts())


if __name__ == "__main__":
    main()
