"""The four analyses that are built on outcome cells, together."""

from datetime import date

import polars as pl
import pytest

import fitpipe
from benchmarks.methods.known_truth import analyse, by_month, part, score
from fitpipe.analyses import (
    advice_outcomes,
    corrected_metrics,
    decision_thresholds,
    early_estimates,
)
from fitpipe.core.tables import tables
from fitpipe.demo import Shop, simulate

ANALYSES = [corrected_metrics, advice_outcomes, early_estimates, decision_thresholds]
TABLES = [*(analysis.NAME for analysis in ANALYSES), "label_noise", "holdout_cells", "calibration"]
SHOP = Shop(lines=15_000, first_order=date(2026, 8, 1), surveyed=0.1)


@pytest.fixture(scope="module")
def months():
    return by_month(score(simulate(SHOP), SHOP.last_order, ["category"]))


@pytest.fixture(scope="module")
def in_memory(months):
    return analyse(ANALYSES, months, SHOP.last_order)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    config = simulate(SHOP).write(tmp_path_factory.mktemp("shop"))
    return fitpipe.run(config=config, as_of=SHOP.last_order)


def test_the_order_of_months_and_lines_changes_nothing(months, in_memory):
    shuffled = [
        part(month, pl.int_range(month.lines.height, eager=True).shuffle(seed=0))
        for month in reversed(months)
    ]
    again = analyse(ANALYSES, shuffled, SHOP.last_order)
    assert [name for name, frame in in_memory.items() if not frame.equals(again[name])] == []


@pytest.mark.parametrize("name", TABLES)
def test_a_run_publishes_the_figures_that_were_validated(result, in_memory, name):
    published, expected = result.table(name), in_memory[name]
    key = published.select(tables()[name].key)
    assert key.is_unique().all()
    assert not any(key.null_count().row())
    assert not any(column.is_nan().any() for column in published.select(pl.col(pl.Float64)))
    shared = [column for column in key.columns if column != "period_start"]
    figures = expected.drop("period_start", strict=False)
    assert figures.height > 0
    assert figures.join(published, on=shared, how="anti").is_empty()
    assert figures.join(published, on=figures.columns, how="anti", nulls_equal=True).is_empty()


def test_raw_recall_is_the_published_recall_in_both_periods(result):
    key = tables()["class_metrics"].key
    rows = result.table("corrected_metrics").join(result.table("class_metrics"), on=key, how="left")
    assert set(rows["grain"]) == {"all", "recent"}
    assert "body_area" not in rows["dimension"]
    assert rows["raw_recall"].to_list() == pytest.approx(rows["recall_right"].to_list())


def test_the_simulated_shop_raises_no_check(result):
    assert set(result.table("quality_results")["outcome"]) == {"passed"}
