"""The queries behind the matrices and the coverage tables, each on a few typed rows."""

from datetime import date

import polars as pl
import pytest

from benchmarks.methods.harness import as_lines, totals_of
from fitpipe.core.database import query
from fitpipe.metrics import matrices
from fitpipe.metrics.totals import SEGMENT_LINES

JAN_30, FEB_1, FEB_2 = date(2026, 1, 30), date(2026, 2, 1), date(2026, 2, 2)
LINES = pl.DataFrame(
    [
        (JAN_30, "too_small", False, "Jeans", 159.9, "waist"),
        (FEB_1, "too_small", False, "jeans", 160.0, None),
        (FEB_1, "fit", False, "jeans", None, None),
        (FEB_2, "fit", False, None, 180.0, None),
        (FEB_2, None, True, "jeans", 170.0, None),
        (FEB_2, None, False, "tee", 170.0, None),
    ],
    ["order_date", "label", "is_unexplained", "by_category", "by_height_cm", "body_area"],
    orient="row",
)
ANSWERS = pl.DataFrame({"predicted": ["too_small", "fit", "fit", "too_large", "fit", "fit"]})


def totals(lines=LINES, answers=ANSWERS, **settings):
    return totals_of(matrices.COUNTS, lines, {"m": answers}, **settings)


def cells(found, dimension):
    rows = found.sums(matrices.CELLS).filter(dimension=dimension)
    summed = rows.group_by("segment", "subsegment", "actual", "predicted").agg(pl.sum("lines"))
    return {row[:-1]: row[-1] for row in summed.rows()}


def test_cells_count_labelled_lines_and_unexplained_returns_in_each_dimension():
    found = totals(segments=["category", "body_area", ["category", "height_cm"]])
    assert cells(found, "category") == {
        ("jeans", "(all)", "too_small", "too_small"): 1,
        ("jeans", "(all)", "too_small", "fit"): 1,
        ("jeans", "(all)", "fit", "fit"): 1,
        ("jeans", "(all)", None, "fit"): 1,
        ("(unknown)", "(all)", "fit", "too_large"): 1,
    }
    assert {key[:2] for key in cells(found, "category+height_cm")} == {
        ("jeans", "<160"),
        ("jeans", "160 to <170"),
        ("jeans", "170 to <180"),
        ("jeans", "(unknown)"),
        ("(unknown)", "180+"),
    }
    assert cells(found, "body_area") == {
        ("waist", "(all)", "too_small", "too_small"): 1,
        ("(unknown)", "(all)", "too_small", "fit"): 1,
    }
    assert sum(cells(found, "all").values()) == 5


def test_a_pair_asked_for_in_both_orders_is_counted_once_in_each():
    found = totals(segments=[["category", "height_cm"], ["height_cm", "category"]])
    for dimension in ("category+height_cm", "height_cm+category"):
        assert sum(cells(found, dimension).values()) == 5


SPELLINGS = {
    "case": (["Slim", "slim", "slim"], {"slim": 3}),
    "spacing": (["T - shirt", "T-shirt", "T-shirt"], {"T-shirt": 3}),
    "a space between digits is a difference": (["1 1/2", "11/2"], {"1 1/2": 1, "11/2": 1}),
}


@pytest.mark.parametrize(("values", "segments"), SPELLINGS.values(), ids=SPELLINGS)
def test_values_that_differ_only_in_case_or_spacing_are_one_segment(values, segments):
    lines = pl.DataFrame({"label": "fit", "by_cut": values})
    found = totals_of([], lines, {}, segments=["cut"]).sums(SEGMENT_LINES)
    assert dict(found.filter(dimension="cut")["segment", "lines"].rows()) == segments


GRAINS = {
    "months by default": ({}, {("month", date(2026, 1, 1)): 1, ("month", FEB_1): 2}),
    "a week that spans two months": (
        {"segments": ["week"]},
        {("week", date(2026, 1, 26)): 3, ("week", FEB_2): 0},
    ),
    "none where there are too many segments": ({"max_segments": 1}, {}),
}


@pytest.mark.parametrize(("grains", "dated"), GRAINS.values(), ids=GRAINS)
def test_cells_roll_up_into_the_periods_asked_for(grains, dated):
    found = totals(segments=["category"], grains=grains, recent=FEB_1)
    days = as_lines(LINES).select("order_date", "status")
    rows = matrices.metric_tables(found, days)["segment_metrics"].filter(segment="jeans")
    lines = {(grain, start): n for grain, start, n in rows["grain", "period_start", "lines"].rows()}
    assert lines == {("all", JAN_30): 3, ("recent", FEB_1): 2} | dated


def test_a_prediction_for_an_area_is_scored_against_that_area_alone():
    lines = pl.DataFrame(
        {"label": ["fit", None, "too_large"], "too_small_areas": [None, ["waist"], ["hips"]]}
    )
    answers = pl.DataFrame({"predicted": ["fit"] * 3, "predicted_area": "waist"})
    found = totals(lines, answers)
    areas = found.sums(matrices.AREA_CELLS)
    assert sorted(areas["segment", "actual", "lines"].rows()) == [
        ("waist", "fit", 1),
        ("waist", "too_small", 1),
    ]
    assert found.sums(matrices.CELLS).is_empty()


def fates(line_keys, standings):
    lines = pl.DataFrame({"label": ["fit", None, "fit", "fit", "fit"]})
    answers = pl.DataFrame({"line_key": line_keys, "standing": standings, "predicted": "fit"})
    row = totals(lines, answers).sums(matrices.PREDICTION_DAYS)
    return row.select("counted_lines", "unlabelled_lines", "late_lines", "unscored_lines").row(0)


def test_each_line_has_one_fate_for_a_model():
    assert fates([0, 1, 2, 3], ["counts", "counts", "late", "no_answer"]) == (1, 1, 1, 2)


def test_a_doubled_prediction_shows_as_more_fates_than_lines():
    assert sum(fates([0, 0], ["counts", "counts"])) == 6


def test_line_days_and_the_coverage_tables():
    lines = as_lines(
        pl.DataFrame(
            {
                "order_date": [JAN_30, FEB_1, FEB_1, FEB_1],
                "rule": ["kept", "reason", "reason", "window_open"],
                "status": ["labelled", "labelled", "labelled", "pending"],
                "closes_on": [FEB_1, FEB_1, FEB_1, date(2026, 3, 1)],
                "returned_on": [None, FEB_1, FEB_2, None],
                "is_returned": [False, True, True, False],
            }
        )
    )
    horizons = pl.DataFrame({"channel": ["orders"], "horizon": [FEB_2]})
    days = query("summaries/line_days", labelled_lines=lines, horizons=horizons).sort("rule")
    assert days["rule", "lines", "returned_lines", "late_lines", "closed_lines"].rows() == [
        ("kept", 1, 0, 0, 1),
        ("reason", 2, 2, 1, 2),
        ("window_open", 1, 0, 0, 0),
    ]
    assert query("metrics/label_coverage", line_days=days)["lines"].to_list() == [1, 2, 1]
    counted = {"counted_lines": 1, "unlabelled_lines": 1, "late_lines": 0, "unscored_lines": 1}
    coverage = query(
        "metrics/prediction_coverage",
        line_days=days.with_columns(month=pl.col("order_date").dt.truncate("1mo")),
        models=pl.DataFrame({"model": ["new", "old"], "trained_through": [None, JAN_30]}),
        scored_months=pl.DataFrame({"month": [FEB_1], "model": ["new"]}),
        prediction_days=pl.DataFrame({"order_date": [FEB_1], "model": "new"} | counted),
    )
    assert coverage["model", "counted_lines", "training_lines", "unscored_lines"].rows() == [
        ("new", 0, 0, 1),
        ("old", 0, 1, 0),
        ("new", 1, 0, 1),
        ("old", 0, 0, 3),
    ]
