from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.methods import alerts as trials
from benchmarks.methods import planted
from benchmarks.methods.known_truth import part
from benchmarks.methods.planted import MONDAY, answers, published, scored, streams
from fitpipe.analyses import alerts

DROP = MONDAY + timedelta(weeks=trials.DROP_WEEK)
RULES = pl.Enum(["kept", "window_open"])


@pytest.fixture(scope="module")
def dropped():
    return trials.seasonal_shop(np.random.default_rng(0), 20, drop=0.15)


def until(shop, end):
    return part(shop, (shop.lines["order_date"] < end).arg_true())


def waiting(shop, is_open, **columns):
    rule = pl.when(is_open).then(pl.lit("window_open")).otherwise(pl.lit("kept")).cast(RULES)
    lines = shop.lines.with_columns(rule=rule, label=pl.when(~is_open).then("label"), **columns)
    return scored(lines, shop.models, [["category"]])


def test_a_10_point_drop_is_found_within_two_closed_weeks():
    assert all(map(trials.finds_drop, streams(5)))


def test_a_seasonal_mix_raises_nothing_though_it_moves_overall_recall():
    assert sum(trials.false_alerts(rng, models=1) for rng in streams(3)) == 0
    assert sum(trials.false_alerts(rng, models=1, has_category=False) for rng in streams(3)) > 0


def test_a_change_is_one_row_that_later_weeks_leave_alone(dropped):
    first = published(alerts, until(dropped, DROP + timedelta(weeks=1)))
    assert first.equals(published(alerts, dropped))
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
    rows = published(alerts, scored(lines, {"m": model}))
    assert rows.select("period_start", "is_worse").rows() == [
        (MONDAY + timedelta(weeks=5), True),
        (MONDAY + timedelta(weeks=10), False),
    ]


def test_a_week_waits_until_it_has_closed(dropped):
    is_open = pl.col("order_date") >= DROP + timedelta(days=5)
    assert published(alerts, waiting(dropped, is_open)).is_empty()


def test_a_stalled_channel_holds_up_no_other(dropped):
    is_open = pl.col("order") % 3 == 0
    channel = pl.when(is_open).then(pl.lit("de")).otherwise(pl.lit("uk")).cast(pl.Categorical)
    assert published(alerts, waiting(dropped, is_open, channel=channel)).height == 1


def test_a_very_fine_segment_does_not_swell_the_sums(dropped):
    lines = dropped.lines.with_columns(town=pl.col("order") % 5000)
    month = scored(lines, dropped.models, [["town"]])
    assert alerts.count(month, planted.SETTINGS)["alert_cells"].height == 20


def test_too_few_weeks_get_a_note(dropped):
    month = until(dropped, MONDAY + timedelta(weeks=2))
    found = alerts.derive(planted.totals(alerts, [month]))
    assert "alerts" not in found
    assert found["analysis_notes"]["note"].item().endswith("m0 has 2.")
