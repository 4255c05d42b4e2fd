import polars as pl
import pytest

from benchmarks.methods.advice_outcomes import trial
from benchmarks.methods.harness import analysed
from fitpipe.analyses import advice_outcomes, holdout_matrices

LINES = pl.DataFrame(
    [
        ("fit", "fit", False),
        ("fit", "fit", False),
        ("too_small", "fit", False),
        ("too_small", "too_small", False),
        ("fit", "too_large", True),
        ("too_small", "too_small", True),
        ("too_large", "fit", True),
    ],
    ["label", "predicted", "holdout"],
    orient="row",
)


def frames(live=LINES):
    analyses = [advice_outcomes.ANALYSIS, holdout_matrices.ANALYSIS]
    return analysed(analyses, LINES, {"live": live, "shadow": LINES.select(predicted="label")})


def test_rates_are_those_of_the_lines_that_saw_the_advice_and_of_the_holdout():
    (row,) = frames()["advice_outcomes"].to_dicts()
    expected = {
        "model": "live",
        "shown_lines": 4,
        "followed_share": 3 / 4,
        "followed_misfit_rate": 1 / 3,
        "overridden_misfit_rate": 1,
        "shown_recall_too_small": 1 / 2,
        "shown_recall_too_large": None,
        "holdout_lines": 3,
        "holdout_recall_too_small": 1,
        "false_warning_share": 1 / 2,
        "corrected_false_warning_share": None,
        "hides_recall": False,
    }
    assert {name: row[name] for name in expected} == expected


def test_every_model_has_a_holdout_matrix_with_its_metrics():
    found = frames()
    cells = found["holdout_cells"].filter(model="live")
    assert cells["lines"].to_list() == [1, 0, 0, 0, 0, 1, 0, 1, 0]
    assert cells["row_share_low"][0] == pytest.approx(0.2065, abs=1e-4)
    assert found["holdout_class_metrics"]["recall"].to_list() == [1, 0, 0, 1, 1, 1]
    assert found["holdout_metrics"]["cost_per_line"].to_list() == [4 / 3, 0]


NO_HOLDOUT = {
    "unshown lines need not be random": LINES.select("predicted", shown=~pl.col("holdout")),
    "a line that saw advice is not held out": LINES.with_columns(shown=True),
}


@pytest.mark.parametrize("live", NO_HOLDOUT.values(), ids=NO_HOLDOUT)
def test_without_a_holdout_it_asks_for_one(live):
    found = frames(live)
    assert found["holdout_cells"].is_empty()
    assert found["holdout_metrics"]["lines"].to_list() == [0, 0]
    assert found["advice_outcomes"]["hides_recall"].item() is None
    assert "`holdout`" in found["analysis_notes"]["note"].item()


def test_without_shown_advice_it_says_what_it_needs():
    found = frames(LINES.drop("holdout"))
    assert "advice_outcomes" not in found
    assert "holdout_metrics" not in found
    assert "`shown`" in found["analysis_notes"]["note"].item()


def test_the_holdout_holds_steady_as_obedience_rises():
    free, obeyed = (trial(0, obedience=share, holdout=0.3) for share in (0, 0.9))
    for figure in ("holdout_recall_too_small", "holdout_recall_too_large", "false_warning_share"):
        assert obeyed[figure] == pytest.approx(free[figure], abs=0.06)
    assert obeyed["shown_recall_too_small"] < free["shown_recall_too_small"] - 0.4
    assert (free["hides_recall"], obeyed["hides_recall"]) == (False, True)
    assert "hides its hits" in obeyed["finding"]
    truly = obeyed["true_false_warning_share"]
    assert obeyed["corrected_false_warning_share"] == pytest.approx(truly, abs=0.04)
