"""Which prediction counts for a line."""

import polars as pl
import pytest

from tests.shop import Shop, grid, line, outcomes, returned, said

S, F, L = "too_small", "fit", "too_large"
ORDER = line(
    "a",
    ordered_at="2026-03-01T12:00:00Z",
    customer_id="c",
    session_id="s",
    product_id="p",
    size="M",
)


def browsed(predicted, at, **given):
    row = {"customer_id": "c", "product_id": "p", "size": "M", "predicted_at": at}
    return row | {"predicted": predicted} | given


def chances(small, fit, large):
    return said("a", None, p_too_small=small, p_fit=fit, p_too_large=large)


# Each case is a model, so that one run tries them all.
CASES = {
    "the most likely class": ([chances(0.2, 0.3, 0.5)], L),
    "a tie goes to fit": ([chances(0.4, 0.4, 0.2)], F),
    "and then to too small": ([chances(0.4, 0.2, 0.4)], S),
    "a spelling": ([said("a", " Too-Big")], L),
    "a smaller size than advised": ([said("a", None, recommended_size="Large")], S),
    "a larger size than advised": ([said("a", None, recommended_size="XS")], L),
    "the size advised": ([said("a", None, recommended_size="medium")], F),
    "advice in another system": ([said("a", None, recommended_size="38")], None),
    "a day after the order": ([said("a", S, predicted_at="2026-03-02T12:00:00Z")], S),
    "over a day after it": ([said("a", S, predicted_at="2026-03-02T12:00:01Z")], None),
    "late but vouched for": ([said("a", S, predicted_at="2026-06-01")], S),
    "trained on the order": ([said("a", S)], None),
    "before the order beats after": (
        [
            said("a", L, predicted_at="2026-03-01T11:00:00Z"),
            said("a", S, predicted_at="2026-03-01T12:30:00Z"),
        ],
        L,
    ),
    "the latest visit": (
        [
            browsed(L, "2026-03-01T11:00:00Z"),
            browsed(S, "2026-02-20T11:00:00Z"),
            browsed(F, "2026-03-01T12:01:00Z"),
        ],
        L,
    ),
    "a visit 30 days before": ([browsed(S, "2026-01-30")], S),
    "a visit 31 days before": ([browsed(S, "2026-01-29")], None),
    "a visit that day with no time": ([browsed(S, "2026-03-01")], S),
    "a visit by session": ([browsed(L, "2026-02-28", customer_id=None, session_id="s")], L),
    "a visit to another size": ([browsed(S, "2026-02-28", size="L")], None),
    "a visit to the size spelt out": ([browsed(S, "2026-02-28", size="Medium")], S),
    "a visit to another product": ([browsed(S, "2026-02-28", product_id="q")], None),
    "advice needs no size": ([browsed(None, "2026-02-28", size=None, recommended_size="L")], S),
}
SETTINGS = """
models."late but vouched for".trained_through = "none"
models."trained on the order".trained_through = 2026-03-01
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    rows = [row | {"model": name} for name, (given, _) in CASES.items() for row in given]
    return Shop(tmp_path_factory.mktemp("shop"), SETTINGS, orders=[ORDER], predictions=rows).run()


@pytest.mark.parametrize("case", CASES)
def test_the_prediction_that_counts(result, case):
    cells = result.table("confusion_cells").filter(
        model=case, grain="all", dimension="all", lines=1
    )
    assert cells["predicted"].to_list() == [answer for answer in [CASES[case][1]] if answer]


def test_coverage_says_why_a_line_was_not_counted(result):
    coverage = result.table("prediction_coverage")
    assert coverage.filter(late_lines=1)["model"].to_list() == ["over a day after it"]
    assert coverage.filter(training_lines=1)["model"].to_list() == ["trained on the order"]
    assert coverage["unscored_lines"].sum() == 4
    assert sum(outcomes(result, "predictions").values()) == sum(
        len(rows) for rows, _ in CASES.values()
    )


def test_a_prediction_for_an_area_is_scored_against_that_area_alone(tmp_path):
    returns = [returned("tight", "Waist too tight"), returned("long", "Sleeves too long")]
    predictions = [said(order, S, body_area="Waist") for order in ("kept", "tight", "long")]
    orders = [line(order) for order in ("kept", "tight", "long")]
    result = Shop(tmp_path, orders=orders, returns=returns, predictions=predictions).run()
    assert grid(result, dimension="predicted_area", segment="waist") == [
        [1, 0, 0],
        [1, 0, 0],
        [0, 0, 0],
    ]
    assert grid(result) == []


def test_version_and_shown_are_segments_within_a_model(tmp_path):
    predictions = [
        said("a", version="1", shown="yes"),
        said("b", version="2", shown="no"),
        said("a", model="n"),
    ]
    result = Shop(
        tmp_path, "segments = []", orders=[line("a"), line("b")], predictions=predictions
    ).run()
    found = result.table("segment_metrics").filter(pl.col("dimension") != "all", grain="all")
    assert set(found["model", "dimension", "segment"].rows()) == {
        *(("m", "version", name) for name in "12"),
        *(("m", "shown", name) for name in ("true", "false")),
    }
