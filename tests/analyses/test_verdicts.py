"""weak_segments, the lean, model_comparisons and alerts, together on one shop."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import fitpipe
from benchmarks.methods import alerts as trials
from benchmarks.methods.known_truth import by_month, part
from benchmarks.methods.planted import published, scored
from fitpipe.analyses import alerts, model_comparisons, weak_segments
from fitpipe.cli import main
from fitpipe.demo import FitModel, Shop, simulate

SHOP = Shop(
    lines=60_000,
    last_order=date(2026, 5, 31),
    models=(
        FitModel("old", skill=0.7, offset=0.25),
        FitModel("new", skill=0.9, weak_category="jeans"),
        FitModel("twin", skill=0.9),
    ),
    shown="old",
)
BREAKS = date(2026, 3, 16)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """`old` stops warning on BREAKS. `twin` is `new` on every other line."""
    shop = simulate(SHOP)
    is_broken = (pl.col("model") == "old") & (pl.col("predicted_at") >= BREAKS)
    silenced = pl.when(is_broken).then(pl.lit("fit")).otherwise("predicted")
    others = shop.predictions.filter(pl.col("model") != "twin").with_columns(predicted=silenced)
    twin = others.filter(model="new").gather_every(2).with_columns(model=pl.lit("twin"))
    predictions = pl.concat([others, twin])
    return replace(shop, predictions=predictions).write(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def result(config):
    return fitpipe.run(config=config, as_of=SHOP.last_order)


@pytest.fixture
def compare(config, result):
    return lambda *words: CliRunner().invoke(main, ["compare", *words, "--config", str(config)])


def test_a_run_finds_the_weak_category(result):
    worst = result.table("weak_segments").filter(model="new", rank=1).sort("grain")
    assert worst.select("grain", "segment").rows() == [("all", "jeans"), ("recent", "jeans")]


def test_a_run_finds_the_offset(result):
    rows = result.table("segment_metrics").filter(grain="all", dimension="all")
    leans = dict(rows.select("model", "lean").rows())
    assert leans == {"new": "none", "old": "misses_too_small", "twin": "none"}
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


def test_the_verdict_is_the_same_from_either_side(compare):
    ahead, behind = compare("new", "old").stdout, compare("old", "new").stdout
    for words in (ahead, behind):
        assert words.startswith("new is better than old.")
        assert "Only old's advice was shown" in words
    assert "a difference of -" in ahead
    assert "new catches more too-small garments" in ahead
    assert "a difference of +" in behind
    assert "old catches fewer too-small garments" in behind


def test_the_verdict_says_what_each_model_left_unscored(compare, result):
    rows = result.table("segment_metrics").filter(grain="all", dimension="all")
    lines = dict(rows.select("model", "lines").rows())
    words = compare("twin", "new").stdout
    assert words.startswith("No clear winner")
    assert "new scored every labelled line" in words
    assert f"twin left {lines['new'] - lines['twin']:,} labelled lines unscored" in words
    assert "advice" not in words


STATUSES = {
    "old new": 0,
    "new old --gate": 0,
    "new old --gate --grain recent": 0,
    "old new --gate": 4,
    "twin new --gate": 5,
    "twin new --margin 0.01": 0,
    "old new --margin 0.01": 4,
    "new new": 2,
    "new missing": 2,
}


@pytest.mark.parametrize(("words", "status"), STATUSES.items())
def test_exit_status(compare, words, status):
    assert compare(*words.split()).exit_code == status


@pytest.mark.parametrize("analysis", [weak_segments, model_comparisons, alerts])
def test_rows_depend_on_neither_the_months_nor_the_order_of_lines(analysis):
    rng = np.random.default_rng(0)
    shop = trials.seasonal_shop(rng, 12, weekly=5000, models=2, drop=0.3)
    whole = scored(
        shop.lines.with_columns(size=pl.col("product") % 5), shop.models, [["category"], ["size"]]
    )
    months = by_month(part(whole, pl.Series(rng.permutation(whole.lines.height))))
    rows = published(analysis, whole)
    assert rows.height
    assert rows.equals(published(analysis, *reversed(months)))
