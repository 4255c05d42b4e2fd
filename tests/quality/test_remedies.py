"""Real input blocks a real run, and doing what the message says clears it."""

import re
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest

import fitpipe
from fitpipe.core.errors import BlockedError
from fitpipe.demo import FitModel, Shop, simulate
from tests.shop import assert_same_tables

AS_OF = date(2026, 8, 31)
CLEAN = simulate(Shop(lines=8000, last_order=AS_OF, models=(FitModel("v1", 0.8),), surveyed=0))
ORDERED, RETURNED = pl.col("ordered_at"), pl.col("returned_at")


class Exports:
    """The simulated shop's files, with some replaced."""

    def __init__(self, folder):
        self.config = CLEAN.write(folder)
        # Without segments a run is quicker.
        self.edit(re.search(r"segments = .*", self.config.read_text())[0], "segments = []")

    def write(self, **sources):
        text = self.config.read_text()
        replace(CLEAN, **sources).write(self.config.parent)
        self.config.write_text(text)

    def edit(self, old, new):
        self.config.write_text(self.config.read_text().replace(old, new))

    def add(self, text):
        self.config.write_text(f"{self.config.read_text()}\n{text}\n")

    def set(self, kind, setting):
        self.edit(f"[sources.{kind}]", f"[sources.{kind}]\n{setting}")

    def run(self, as_of=AS_OF, **options):
        return fitpipe.run(self.config, as_of=as_of, **options)

    def blocked(self, check, **options):
        """The check's message."""
        with pytest.raises(BlockedError) as raised:
            self.run(**options)
        assert f"--accept {check}" in str(raised.value)
        return re.search(rf"^{check}: (.*)", str(raised.value), re.MULTILINE)[1]


@pytest.fixture
def shop(tmp_path):
    return Exports(tmp_path)


def failed(result):
    return set(result.table("quality_results").filter(outcome="failed")["check_name"])


def test_the_demo_raises_nothing_and_passes_the_manuals_suite(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "quality.md").read_text()
    (tmp_path / "mine.json").write_text(re.search(r"```json(.*?)```", manual, re.DOTALL)[1])
    config = simulate(Shop()).write(tmp_path)
    config.write_text(config.read_text() + '[quality.suites]\nclass_metrics = "mine.json"')
    result = fitpipe.run(config, as_of=Shop.last_order)
    assert not failed(result)
    assert "v2_catches_small" in result.table("quality_results")["check_name"]


def test_an_empty_or_stalled_returns_feed_only_warns(shop):
    shop.write(returns=CLEAN.returns.clear())
    assert failed(shop.run()) == {"nothing_labelled", "no_returns"}
    shop.write(returns=CLEAN.returns.filter(RETURNED.dt.month() < 7))
    assert failed(shop.run()) == {"stale_returns"}


def test_rows_of_orders_outside_the_export_are_expected(shop):
    orders = CLEAN.orders.filter(ORDERED.dt.month().is_between(5, 6))
    shop.write(orders=orders)
    assert failed(shop.run()) <= {"stale_feed", "stale_returns"}
    shop.write(orders=orders, predictions=CLEAN.predictions.drop("predicted_at"))
    assert failed(shop.run()) <= {"stale_feed", "stale_returns"}


def test_no_orders(shop):
    assert "8,000 are dated after 2025-12-31" in shop.blocked("no_orders", as_of=date(2025, 12, 31))
    shop.write(orders=CLEAN.orders.clear())
    shop.blocked("no_orders")


def test_no_predictions(shop):
    shop.write(predictions=CLEAN.predictions.with_columns(predicted_at=AS_OF))
    assert "trained_through" in shop.blocked("no_predictions")
    shop.add('[models.v1]\ntrained_through = "none"')
    assert not failed(shop.run())


def test_rejected_rows(shop):
    wrong = pl.when(pl.row_index() % 5 > 0).then(RETURNED)
    shop.write(returns=CLEAN.returns.with_columns(wrong, booked=RETURNED))
    assert "returns.csv, row 2: no returned_at" in shop.blocked("rejected_rows")
    shop.set("returns", 'columns = { returned_at = "booked" }')
    assert not failed(shop.run())


def test_unmapped_reasons(shop):
    shop.write(returns=CLEAN.returns.with_columns(reason=pl.lit("R17"), comment=None))
    assert '"R17"' in shop.blocked("unmapped_reasons")
    shop.add('[labels.reasons]\ntoo_small = ["R17"]')
    assert not failed(shop.run())


def test_a_key_that_two_sizes_of_a_garment_share(shop):
    second = CLEAN.orders.head(200).with_columns(size=pl.lit("XXXL"))
    shop.write(orders=pl.concat([second, CLEAN.orders]))
    assert "200 of" in shop.blocked("ambiguous_lines")
    shop.write(
        orders=pl.concat([second.with_columns(line_id=pl.col("line_id") + "b"), CLEAN.orders])
    )
    assert not failed(shop.run())


@pytest.mark.parametrize("kind", ["returns", "predictions"])
def test_ids_that_do_not_join(shop, kind):
    shop.set("orders", 'id_prefix = "#"')
    shop.set({"returns": "predictions", "predictions": "returns"}[kind], 'id_prefix = "#"')
    assert re.search(r'like "\d+".* like "#\d+".*a prefix', shop.blocked(f"unmatched_{kind}"))
    shop.set(kind, 'id_prefix = "#"')
    assert not failed(shop.run())


def rules(result):
    return dict(result.table("fit_labels")["rule"].value_counts().rows())


def warning(result, check):
    return result.table("quality_results").filter(check_name=check)["message"].item()


def false_fits(result):
    kept = result.table("fit_labels").filter(rule="kept")
    return kept.join(CLEAN.returns, on=["order_id", "line_id"], how="semi").height


def test_lines_wait_for_a_gap_and_only_their_months_are_redone(shop, tmp_path_factory):
    gap = CLEAN.returns.remove(RETURNED.is_between(date(2026, 5, 1), date(2026, 5, 21)))
    shop.write(returns=gap)
    result = shop.run(AS_OF - timedelta(1))
    assert failed(result) == {"feed_gap"}
    assert re.search(
        r"Source returns .* from 2026-0[45]-\d\d to 2026-05-2", warning(result, "feed_gap")
    )
    assert false_fits(result) <= 10
    assert "Source returns lacks returns from 2026-0" in str(result.record.alerts)

    result, rebuilt = shop.run(), Exports(tmp_path_factory.mktemp("rebuilt"))
    assert "lacks" not in str(result.record.alerts)
    assert result.record.restated >= "2026-06"
    rebuilt.write(returns=gap)
    assert_same_tables(result, rebuilt.run())

    shop.write()
    result = shop.run()
    assert not failed(result)
    assert "feed_gap" not in rules(result)


def test_a_source_that_falls_silent_holds_the_horizon_until_it_is_declared_ended(shop):
    is_of_stores = pl.row_index() % 3 == 0
    stores = CLEAN.returns.filter(is_of_stores, RETURNED.dt.month() < 5)
    stores.write_csv(shop.config.parent / "stores.csv")
    shop.write(returns=CLEAN.returns.remove(is_of_stores))
    shop.edit(
        "[sources.returns]",
        '[[sources.returns]]\nname = "stores"\npath = "stores.csv"\n'
        '[[sources.returns]]\nname = "post"',
    )
    result = shop.run()
    assert failed(result) == {"feed_gap", "stale_returns"}
    assert false_fits(result) <= 10
    shop.add(
        re.search(r"Source stores .* add: (.*)", warning(result, "feed_gap"))[1].replace(
            "] ", "]\n", 1
        )
    )
    result = shop.run()
    assert not failed(result) & {"feed_gap", "stale_returns"}
    assert "feed_gap" not in rules(result)


def test_a_category_that_never_comes_back(shop):
    jeans = CLEAN.orders.filter(category="jeans")
    shop.write(returns=CLEAN.returns.join(jeans, on=["order_id", "line_id"], how="anti"))
    result = shop.run()
    assert failed(result) == {"never_returned"}
    assert rules(result)["never_returned"] == jeans.height
    assert false_fits(result) == 0
    shop.add("[labels]\n" + re.search(r"skip = \[.*?\]", warning(result, "never_returned"))[0])
    assert not failed(shop.run())


def test_a_returns_file_cut_short(shop):
    shop.run()
    shop.write(returns=CLEAN.returns.sample(fraction=0.9, seed=0))
    assert "copy it again" in shop.blocked("lost_history")


def test_a_failed_join_never_shows_customers_ids(shop):
    customers = CLEAN.returns.join(CLEAN.orders, on=["order_id", "line_id"])["customer_id"]
    shop.write(returns=CLEAN.returns.with_columns(order_id=customers))
    message = shop.blocked("unmatched_returns")
    assert "holds customers' ids" in message
    assert '"' not in message


def test_products_that_join_nothing(shop):
    products = CLEAN.orders.select(product_id="X-" + pl.col("product_id")).unique()
    products.with_columns(category=pl.lit("tops")).write_csv(shop.config.parent / "products.csv")
    shop.add('[sources.products]\npath = "products.csv"')
    assert re.search(r'like "X-.*a prefix', shop.blocked("unmatched_products"))


def test_lost_history(shop):
    recent = CLEAN.orders.filter(ORDERED.dt.month() > 4)
    shop.run()
    shop.write(orders=recent)
    assert "accumulate = true" in shop.blocked("lost_history")
    shop.set("orders", "accumulate = true")
    shop.blocked("lost_history")
    shop.write()
    shop.run()
    shop.write(orders=recent)
    assert shop.run().table("fit_labels").height == CLEAN.orders.height

    shop.set("orders", 'name = "renamed"')
    shop.blocked("lost_history")
    assert shop.run(accept=["lost_history"]).record.accepted_checks == "lost_history"
    assert not failed(shop.run())
