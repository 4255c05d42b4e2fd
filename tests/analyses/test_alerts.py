from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.methods import alerts as trials
from benchmarks.methods import planted
from benchmarks.methods.planted import MONDAY, answers, published, streams
from fitpipe.analyses.alerts import ANALYSIS
from fitpipe.core.facts import PRODUCT_HISTORY

DROP = MONDAY + timedelta(weeks=trials.DROP_WEEK)


@pytest.fixture(scope="module")
def dropped():
    lines, models = trials.seasonal_shop(np.random.default_rng(0), 16, drop=0.15)
    return lines.with_columns(predicted=models["m0"])


def analysed(lines, model="m0"):
    return planted.analysed(ANALYSIS, lines, {model: lines["predicted"]})


def waiting(lines, is_open):
    return lines.with_columns(is_open=is_open, label=pl.when(~is_open).then("label"))


def test_a_10_point_drop_is_found_within_two_closed_weeks():
    assert all(map(trials.finds_drop, streams(3)))


@pytest.mark.parametrize("has_category", [True, False])
def test_a_seasonal_mix_seldom_raises_one_though_it_moves_overall_recall(has_category):
    assert np.mean([trials.false_alerts(rng, has_category=has_category) for rng in streams(3)]) < 1


def test_without_categories_a_large_drop_is_still_found_and_a_note_gives_the_limit(dropped):
    assert trials.finds_drop(next(streams(1)), drop=0.3, has_category=False)
    assert "Needs category" in analysed(dropped.drop("category"))["analysis_notes"]["note"].item()


def test_a_change_is_one_row_that_later_weeks_leave_alone(dropped):
    first = analysed(dropped.filter(pl.col("order_date") < DROP + timedelta(weeks=1)))["alerts"]
    assert first.equals(analysed(dropped)["alerts"])
    (row,) = first.to_dicts()
    assert (row["alert_id"], row["metric"]) == (f"m0/{DROP}", "too_small_recall")
    assert row["value_before"] - row["value_after"] == pytest.approx(0.15, abs=0.04)
    assert row["is_worse"]
    assert "too-small recall fell" in row["message"]


def test_a_recovery_is_a_second_change():
    rng = np.random.default_rng(0)
    lines = planted.shop(rng, 150_000, days=7 * 15)
    week = ((lines["order_date"] - MONDAY).dt.total_days() // 7).to_numpy()
    model = answers(rng, lines, shift=-0.1 * (week // 5 == 1))
    rows = published(ANALYSIS, lines.with_columns(category=pl.lit("tops")), {"m": model})
    assert rows.select("period_start", "is_worse").rows() == [
        (MONDAY + timedelta(weeks=5), True),
        (MONDAY + timedelta(weeks=10), False),
    ]


def test_a_week_waits_until_it_has_closed(dropped):
    is_open = pl.col("order_date") >= DROP + timedelta(days=5)
    assert analysed(waiting(dropped, is_open))["alerts"].is_empty()


def test_a_stalled_channel_holds_up_no_other(dropped):
    is_open = pl.col("order") % 3 == 0
    channel = pl.when(is_open).then(pl.lit("de")).otherwise(pl.lit("uk"))
    assert analysed(waiting(dropped, is_open).with_columns(channel=channel))["alerts"].height == 1


def test_the_built_in_baseline_raises_none(dropped):
    found = analysed(dropped, PRODUCT_HISTORY)
    assert "alerts" not in found
    assert found["analysis_notes"]["is_unused"].item()


def test_too_few_weeks_get_a_note(dropped):
    found = analysed(dropped.filter(pl.col("order_date") < MONDAY + timedelta(weeks=2)))
    assert found["alerts"].is_empty()
    assert found["analysis_notes"]["note"].item().endswith("m0 has 2.")
