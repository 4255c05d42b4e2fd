from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from benchmarks.methods.early_estimates import ANALYSES, summary
from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import facts
from fitpipe.core.facts import PRODUCT_HISTORY
from fitpipe.demo import Shop, simulate

SHOP = Shop(lines=20_000, first_order=date(2026, 9, 1))


def frames(shop=SHOP, horizon=SHOP.last_order, **columns):
    """`columns` replace those of the model v1."""
    lines, models = facts(simulate(shop), horizon)
    model = models["v1"].hstack([lines["order_date"]]).with_columns(**columns)
    return analysed(ANALYSES, lines, {"v1": model}, horizon=horizon)


def test_returns_so_far_are_divided_by_the_share_that_is_due():
    closed, opened, horizon = date(2026, 3, 2), date(2026, 6, 1), date(2026, 6, 6)
    rows = [
        (closed, closed + timedelta(3), "too_small", 100),
        (closed, closed + timedelta(10), "too_small", 300),
        (opened, opened + timedelta(3), "too_small", 50),
        (opened, opened + timedelta(9), "too_small", 7),
        (opened, None, "fit", 943),
    ]
    lines = pl.DataFrame(rows, ["order_date", "returned_on", "early_label", "lines"], orient="row")
    is_closed = pl.col("order_date") == closed
    lines = lines.select(pl.all().repeat_by("lines").explode()).with_columns(
        label=pl.when(is_closed).then("early_label"),
        is_closed=is_closed,
        is_open=~is_closed,
        is_returned=pl.col("returned_on").is_not_null(),
        predicted=pl.lit("fit"),
    )
    found = analysed(ANALYSES, lines, {"m": lines, PRODUCT_HISTORY: lines}, horizon=horizon)
    curve = found["arrival_curves"].filter(outcome="too_small")["arrived_share"]
    assert curve.gather([2, 3, 9, 10]).to_list() == pytest.approx([0, 0.25, 0.25, 1])
    (row,) = found["early_estimates"].filter(grain="open").to_dicts()
    assert (row["open_lines"], row["returns_seen"], row["seen_share"]) == (1000, 50, 0.25)
    assert (row["naive_cost_per_line"], row["cost_per_line"]) == pytest.approx((0.25, 1))
    assert row["baseline_cost_per_line"] == pytest.approx(0.8)


def test_at_14_days_the_error_is_under_a_fifth_of_the_naive_one():
    found = summary(2, weekly_lines=5_000)
    assert found["error_ratio"] < 0.2
    assert found["covered"] == 1


def test_when_returns_are_plainly_slower_than_they_were_nothing_is_projected():
    assert summary(1, misfit_delay=15) == {"withheld": 1}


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
    version = pl.when(pl.col("order_date") >= launch).then(pl.lit("new"))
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
