"""Which lines come back, when, and what their shoppers say."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.random import Generator

from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL
from fitpipe.demo.baskets import SIZES, TOLERANCE
from fitpipe.demo.shop import Shop

AREAS = ("waist", "hips", "chest", "shoulders")
SMALL_COMMENTS = ("Too short in the sleeves", *(f"Too tight at the {area}" for area in AREAS))
LARGE_COMMENTS = ("Too long in the sleeves", *(f"Too loose at the {area}" for area in AREAS))
TASTE_REASONS = ("Changed my mind", "Changed my mind", "Style", "Color")
FAULT_REASONS = ("Damaged", "Damaged", "Wrong item")
VAGUE_REASONS = ("Fit", None, None, "Changed my mind")
COMMENTED, EXCHANGED, BRACKET_WITHOUT_REASON = 0.3, 0.2, 0.5
# Days in the post, before which nothing comes back.
TRANSIT = 2


def send_back(shop: Shop, lines: pl.DataFrame, rng: Generator) -> pl.DataFrame:
    """One row per returned line: its `row` in `lines`, its delay in `days`, and what was said."""
    true_fit = lines["true_fit"].to_numpy()
    kept = np.array([shop.kept_too_small, 1 - shop.taste_returns, shop.kept_too_large])[true_fit]
    if shop.keeps_slight_misfits:
        # Scaled so that the share kept stays about the same.
        slightness = 2.2 * np.exp(-2.5 * (np.abs(lines["ease"].to_numpy()) - TOLERANCE))
        kept = np.where(true_fit == FIT, kept, kept * slightness)
    kept[lines["is_bracketed"].to_numpy() & (true_fit != FIT)] = 0
    is_faulty = rng.random(lines.height) < shop.faulty
    rows = np.flatnonzero(is_faulty | (rng.random(lines.height) >= kept))

    def chance(share: float) -> pl.Expr:
        return pl.lit(pl.Series(rng.random(rows.size) < share))

    def one_of(words: Sequence[str | None]) -> pl.Expr:
        return pl.lit(pl.Series(words).gather(rng.integers(len(words), size=rows.size)))

    fits, is_small = pl.col("true_fit") == FIT, pl.col("true_fit") == TOO_SMALL
    size_reason = pl.when(is_small).then(pl.lit("Too small")).otherwise(pl.lit("Too large"))
    reason = (
        pl.when("is_faulty")
        .then(one_of(FAULT_REASONS))
        .when(fits & chance(shop.taste_as_size))
        .then(one_of(("Too small", "Too large")))
        .when(fits)
        .then(one_of(TASTE_REASONS))
        .when(pl.col("is_bracketed") & chance(BRACKET_WITHOUT_REASON))
        .then(None)
        .when(chance(shop.vague_reasons))
        .then(one_of(VAGUE_REASONS))
        .otherwise(size_reason)
    )
    for_misfit = ~fits & ~pl.col("is_faulty")
    comment = pl.when(is_small).then(one_of(SMALL_COMMENTS)).otherwise(one_of(LARGE_COMMENTS))
    better_size = pl.col("size") + pl.when(pl.col("true_fit") == TOO_LARGE).then(-1).otherwise(1)
    is_exchanged = for_misfit & ~pl.col("is_bracketed") & chance(EXCHANGED)
    mean_delay = np.where(true_fit[rows] == FIT, shop.taste_delay, shop.misfit_delay)
    return (
        lines[rows]
        .with_columns(is_faulty=is_faulty[rows])
        .select(
            row=rows,
            days=TRANSIT + rng.gamma(3, (mean_delay - TRANSIT) / 3),
            reason=reason,
            comment=pl.when(for_misfit & chance(COMMENTED)).then(comment),
            exchange_size=pl.when(is_exchanged).then(
                better_size.replace_strict(dict(enumerate(SIZES)), default=None)
            ),
        )
    )


def survey(shop: Shop, lines: pl.DataFrame, rng: Generator) -> pl.DataFrame:
    """One row per answered line, kept or not: its `row`, its delay in `days`, and its `fit`."""
    true_fit = lines["true_fit"].to_numpy()
    keenness = np.where(true_fit == FIT, 1.0, shop.misfits_answer)
    rows = np.flatnonzero(rng.random(lines.height) * keenness.mean() < shop.surveyed * keenness)
    answers = pl.Series(["Too small", "Just right", "Too large"]).gather(true_fit[rows])
    return pl.DataFrame({"row": rows, "days": rng.uniform(7, 21, rows.size), "fit": answers})
