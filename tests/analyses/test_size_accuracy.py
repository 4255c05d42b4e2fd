import polars as pl
import pytest

from benchmarks.methods.harness import analysed
from fitpipe.analyses.size_accuracy import ANALYSIS

LINES = pl.DataFrame(
    [
        ("fit", "fit", 0, 0, False),
        ("fit", "fit", 0, 0, False),
        ("fit", "too_large", -1, 0, False),
        ("too_small", "too_small", 1, 1, False),
        ("too_small", "too_small", 4, 1, False),
        ("too_small", "fit", 0, None, True),
        ("too_large", "fit", 0, None, False),
        (None, "fit", 0, None, False),
    ],
    ["label", "predicted", "recommended_steps", "right_size_steps", "is_range_gap"],
    orient="row",
)


def accuracy(sizes=LINES):
    found = analysed([ANALYSIS], LINES, {"sizes": sizes, "classes": LINES.select("predicted")})
    (row,) = found["size_accuracy"].to_dicts()
    return row


def test_the_model_is_scored_beside_the_shopper():
    expected = {
        "lines": 5,
        "exact_share": 3 / 5,
        "within_one_share": 4 / 5,
        "mean_steps": 2 / 5,
        "mean_steps_high": 0.4 + 1.96 * (2.3 / 5) ** 0.5,
        "shopper_exact_share": 3 / 5,
        "misfit_exact_share": 1 / 2,
        "adjusted_exact_share": 4 / 7,
        "adjusted_shopper_exact_share": 3 / 7,
        "range_gap_lines": 1,
    }
    row = accuracy()
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert row["basis"] == "all_lines"


def test_only_the_holdout_shows_what_shoppers_choose_unaided():
    held = accuracy(LINES.with_columns(holdout=pl.col("label") == "fit"))
    assert (held["basis"], held["lines"], held["shopper_exact_share"]) == ("holdout", 3, 1)
    steered = accuracy(LINES.with_columns(shown=True))
    assert (steered["basis"], steered["lines"], steered["shopper_exact_share"]) == (None, 5, None)
