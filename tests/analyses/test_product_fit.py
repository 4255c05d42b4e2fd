"""Which products run small or large."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.methods.harness import analysed, as_lines, totals_of
from benchmarks.methods.product_fit import (
    START,
    alike,
    flags,
    is_new_product_flagged,
    on_rentals,
    sell,
    share_ever_flagged,
)
from fitpipe.analyses import product_fit, return_rates


@pytest.fixture(scope="module")
def judged():
    dice = np.random.default_rng(0)
    sales = [
        alike(dice, 30, 400),
        sell(dice, "tight", 1, 0, 400, (0.35, 0.05)),
        sell(dice, "loose", 3, 0, 400, (0.05, 0.35)),
        sell(dice, "both ways", 3, 0, 400, (0.3, 0.3)),
        sell(dice, "recut", 10, 0, 280, (0.35, 0.05)),
        sell(dice, "recut", 10, 280, 400),
        sell(dice, "good", 10, 0, 400, (0.08, 0.08)),
        sell(dice, "rare", 0.02, 0, 400),
    ]
    return flags(pl.concat(sales), START + timedelta(400)).rows_by_key(
        "product_id", named=True, unique=True
    )


FLAGS = {
    "tight": "runs_small",
    "loose": "runs_large",
    "both ways": None,
    "good": "true_to_size",
    "rare": None,
}


@pytest.mark.parametrize(("product", "flag"), FLAGS.items(), ids=FLAGS)
def test_a_flag_needs_evidence_and_a_direction(judged, product, flag):
    assert (judged[product]["flag"], judged[product]["is_provisional"]) == (flag, False)


def test_a_product_whose_cut_was_changed_loses_its_flag(judged):
    assert judged["recut"]["flag"] in (None, "true_to_size")


def test_rates_recover_the_truth_and_excess_returns_rank_by_volume(judged):
    tight, loose = judged["tight"], judged["loose"]
    assert tight["too_small_rate_low"] < 0.35 < tight["too_small_rate_high"]
    assert tight["usual_too_small_rate"] == pytest.approx(0.12, abs=0.02)
    assert loose["excess_returns"] == pytest.approx(3 * 365 * 0.24, rel=0.25)
    assert loose["excess_returns"] > 2 * tight["excess_returns"]


def test_a_flag_names_the_area_that_most_returns_do():
    rows = [("a", "too_small", "waist")] * 20 + [("a", "too_small", "hips")] * 5
    rows += [("a", "fit", None)] * 25 + [("b", "fit", None), ("c", "fit", None)] * 200
    rows += [("b", "too_large", "waist"), ("c", "too_small", "hips")] * 20
    lines = pl.DataFrame(rows, ["product_id", "early_label", "body_area"], orient="row")
    found = analysed([product_fit.ANALYSIS], lines, {})["product_fit"]
    assert found.filter(product_id="a")["flag", "body_area", "lines"].row(0) == (
        "runs_small",
        "waist",
        50,
    )


@pytest.mark.parametrize("areas", [["hips"] * 4, ["hips"] * 6 + ["waist"] * 4])
def test_a_few_comments_or_a_slim_majority_name_no_area(areas):
    rows = [("a", "too_small", area) for area in areas + [None] * 20]
    rows += [("a", "fit", None)] * 25 + [("b", "fit", None), ("c", "fit", None)] * 200
    rows += [("b", "too_large", None), ("c", "too_small", None)] * 20
    lines = pl.DataFrame(rows, ["product_id", "early_label", "body_area"], orient="row")
    found = analysed([product_fit.ANALYSIS], lines, {})["product_fit"]
    assert found.filter(product_id="a")["flag", "body_area"].row(0) == ("runs_small", None)


def test_a_new_product_is_flagged_before_any_window_closes():
    assert all(is_new_product_flagged(seed, products=20) for seed in range(3))


def test_products_that_are_alike_are_not_flagged():
    assert share_ever_flagged(seed=0, products=101, every=45) < 0.01


def test_flags_on_the_rentals_hold_in_the_next_year(shared_data):
    found = on_rentals(shared_data / "renttherunway", date(2015, 12, 31))
    assert found["point the right way"] >= 0.95
    assert found["misfits named"] >= 0.15


def test_return_rates_count_closed_lines_by_segment():
    lines = pl.DataFrame(
        [
            ("fit", False, False, True, "tee"),
            ("too_small", True, False, True, "tee"),
            (None, True, True, True, "tee"),
            (None, True, False, True, "jeans"),
            (None, True, False, False, "jeans"),
        ],
        ["label", "is_returned", "is_unexplained", "is_closed", "by_category"],
        orient="row",
    )
    totals = totals_of([return_rates.RETURN_DAYS], lines, {}, segments=["category"])
    found = return_rates.derive(totals, as_lines(lines))["return_rates"]
    assert set(found.filter(dimension="all")["grain"]) == {"all", "month", "week", "day"}
    columns = ("segment", "lines", "return_rate", "too_small_lines", "unexplained_lines")
    assert found.filter(grain="all")[columns].rows() == [
        ("(all)", 4, 0.75, 1, 1),
        ("jeans", 1, 1, 0, 0),
        ("tee", 3, 2 / 3, 1, 1),
    ]
