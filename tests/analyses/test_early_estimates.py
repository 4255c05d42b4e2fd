from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from benchmarks.methods.early_estimates import summary
from benchmarks.methods.known_truth import analyse, score
from fitpipe.analyses import early_estimates
from fitpipe.demo import Shop, simulate

SHOP = Shop(lines=20_000, first_order=date(2026, 9, 1))


def frames(shop=SHOP, horizon=SHOP.last_order, **columns):
    """`columns` replace those of the model v1."""
    scored = score(simulate(shop), horizon)
    model = scored.models["v1"].hstack([scored.lines["order_date"]]).with_columns(**columns)
    return analyse([early_estimates], [replace(scored, models={"v1": model})], horizon)


def test_at_14_days_the_error_is_under_a_fifth_of_the_naive_one():
    found = summary(4, weekly_lines=5_000)
    assert found["error_ratio"] < 0.2
    assert found["covered"] == 1


def test_returns_after_the_horizon_are_not_seen():
    horizon = date(2026, 12, 20)
    closed = pl.col("order_date") > horizon - timedelta(44)
    seen, unseen = (
        frames(shop, horizon, predicted=pl.when(closed).then("predicted"))["early_estimates"]
        for shop in (SHOP, replace(SHOP, last_event=horizon))
    )
    counts = ["grain", "period_start", "open_lines", "returns_seen"]
    assert seen.select(counts).equals(unseen.select(counts))
    assert seen["cost_per_line"].to_list() == pytest.approx(unseen["cost_per_line"], abs=0.01)


def test_a_new_version_has_a_row_of_its_own():
    launch = date(2026, 12, 10)
    version = pl.when(pl.col("order_date") >= launch).then(pl.lit("new")).cast(pl.Categorical)
    rows = frames(version=version)["early_estimates"].filter(grain="open")
    lines = dict(rows.select("version", "open_lines").rows())
    assert lines["(all)"] == lines["new"] + lines["(unknown)"]
    assert rows.filter(version="new")["period_start"].item() == launch
    assert rows["is_provisional"].all()


LACKS = {
    "too early": {
        "predicted": pl.when(pl.col("order_date") > date(2026, 12, 28)).then("predicted")
    },
    "returns on closed lines": {"shop": replace(SHOP, first_order=date(2026, 12, 1))},
    "still open": {"horizon": date(2027, 6, 1)},
}


@pytest.mark.parametrize(("words", "given"), LACKS.items(), ids=LACKS)
def test_it_says_what_it_needs_and_projects_nothing(words, given):
    found = frames(**given)
    assert found.get("early_estimates", pl.DataFrame()).is_empty()
    assert words in found["analysis_notes"]["note"].item()
