"""How many reasons from public lists are read, and how many are read right.

    python benchmarks/reasons.py [--misses]

`reasons.csv` holds the distinct reasons of return forms, API references and reports in public
repositories, model-labelled. Word lists may be tuned on every set but the last. To tune on that
one, first add a new set, labelled before it is run.
"""

import sys
from pathlib import Path

import polars as pl
from polars import col

from fitpipe.core.settings.labels import Labels
from fitpipe.labels.reasons import read_reasons

DIRECTIONS = ["too_small", "too_large"]


def judged() -> pl.DataFrame:
    labelled = pl.read_csv(Path(__file__).with_suffix(".csv"))
    read = read_reasons(labelled["reason"], Labels()).select(
        "reason", read=col("meaning").cast(pl.String)
    )
    return labelled.join(read, on="reason", maintain_order="left")


def summary(reasons: pl.DataFrame) -> pl.DataFrame:
    is_right, is_directed = col("read") == col("meaning"), col("meaning").is_in(DIRECTIONS)
    return reasons.group_by("set", maintain_order=True).agg(
        reasons=pl.len(),
        mapped=(col("read") != "unmapped").sum(),
        right=is_right.sum(),
        directed=is_directed.sum(),
        directed_right=(is_directed & is_right).sum(),
        wrong_direction=(col("read").is_in(DIRECTIONS) & ~is_right).sum(),
    )


if __name__ == "__main__":
    reasons = judged()
    with pl.Config(tbl_rows=-1, tbl_width_chars=160, fmt_str_lengths=90):
        print(summary(reasons))
        if "--misses" in sys.argv:
            print(reasons.filter(col("read") != col("meaning")))
