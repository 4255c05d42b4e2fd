"""weak_segments, the lean, model_comparisons and alerts, together on one shop."""

from dataclasses import replace
from datetime import date

import polars as pl
import pytest

import fitpipe
from fitpipe.demo import FitModel, Shop, simulate

SHOP = Shop(
    lines=60_000,
    last_order=date(2026, 5, 31),
    models=(
        FitModel("old", skill=0.7, offset=0.25),
        FitModel("new", skill=0.9, weak_category="jeans"),
    ),
    shown=None,
)
BREAKS = date(2026, 3, 16)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """`old` stops warning on BREAKS."""
    shop = simulate(SHOP)
    is_broken = (pl.col("model") == "old") & (pl.col("predicted_at") >= BREAKS)
    silenced = pl.when(is_broken).then(pl.lit("fit")).otherwise("predicted")
    predictions = shop.predictions.with_columns(predicted=silenced)
    return replace(shop, predictions=predictions).write(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def result(config):
    return fitpipe.run(config=config, as_of=SHOP.last_order)


def test_a_run_finds_the_weak_category(result):
    worst = result.table("weak_segments").filter(model="new", rank=1).sort("grain")
    assert worst.select("grain", "segment").rows() == [("all", "jeans"), ("recent", "jeans")]


def test_a_run_finds_the_offset(result):
    rows = result.table("segment_metrics").filter(grain="all", dimension="all")
    rows = rows.filter(pl.col("model").is_in(["new", "old"]))
    leans = dict(rows.select("model", "lean").rows())
    assert leans == {"new": "none", "old": "misses_too_small"}
    assert (rows["lean_low"] != rows["miss_gap_low"]).all()


def test_a_run_raises_one_alert_for_the_break(result):
    assert result.table("alerts")["alert_id"].to_list() == [f"old/{BREAKS}"]


def test_differences_agree_with_each_models_own_costs(result):
    key = ["grain", "period_start", "dimension", "segment", "subsegment"]
    metrics = result.table("segment_metrics")
    rows = (
        result.table("model_comparisons")
        .filter(model_a="new", model_b="old")
        .join(metrics.filter(model="new"), on=key)
        .join(metrics.filter(model="old"), on=key)
    )
    assert set(rows["grain"]) == {"all", "recent"}
    for cost in ("cost", "adjusted_cost"):
        expected = rows[f"{cost}_per_line"] - rows[f"{cost}_per_line_right"]
        assert rows[f"{cost}_difference"].to_list() == pytest.approx(expected.to_list())
