"""Segment by segment: how the other models compare with one, and which of them all wins."""

import polars as pl
from polars import col

from fitpipe.report.model_summary import IS_OVERALL
from fitpipe.store import Release

SEGMENT = ("dimension", "segment", "subsegment")


def segment_rivals(release: Release) -> pl.DataFrame:
    """One row for each model and segment with a fair comparison.

    `best` is the model that beats every other there. Each of the `rivals` has a `name`, an
    `outcome` (1 if it is better, -1 if worse, 0 if unclear), and a `gap`: how many percent less or
    more its mistakes cost, where that decided.
    """
    pairs = release.scan("model_comparisons").filter(~IS_OVERALL, grain="all")
    if "basis" not in pairs.collect_schema():
        # The first release's comparisons do not say whether they are fair.
        return pl.DataFrame(schema=dict.fromkeys(["model", *SEGMENT], pl.String))
    pairs = pairs.drop_nulls(["basis", "cost_difference"])
    sides = pl.concat(
        pairs.select(
            *SEGMENT,
            "winner",
            model=f"model_{own}",
            name=f"model_{other}",
            ratio=pl.when(col("size_cost_difference").is_null(), col(f"cost_{own}") > 0).then(
                col(f"cost_{other}") / col(f"cost_{own}")
            ),
        )
        for own, other in ("ab", "ba")
    )
    has_won, has_lost = (col("winner").eq_missing(col(name)) for name in ("model", "name"))
    rival = pl.struct(
        "name",
        outcome=has_lost.cast(pl.Int8) - has_won.cast(pl.Int8),
        gap=(100 * (col("ratio") - 1).abs()).round().cast(pl.Int64),
    )
    own = sides.group_by("model", *SEGMENT).agg(rivals=rival.sort_by("name"), wins=has_won.sum())
    best = col("model").filter(col("wins") == pl.len() - 1).first().over(SEGMENT)
    return own.with_columns(best=best).drop("wins").collect()
