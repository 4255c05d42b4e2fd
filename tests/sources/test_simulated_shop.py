"""One shop, in each platform's format, is recognised by `init` and labelled as its clean form."""

from datetime import date

import polars as pl
import pytest
from click.testing import CliRunner
from polars import col
from polars.testing import assert_frame_equal

import fitpipe
from fitpipe.cli.init import init
from fitpipe.demo import Shop, simulate
from tests.sources import platforms

SHOP = Shop(lines=1500, first_order=date(2026, 1, 1), last_order=date(2026, 3, 31))
NO_VAGUE_FIT = col("reason").replace("Fit", None)
NO_EXCHANGE = pl.lit(None).alias("exchange_size")
NO_COMMENT = pl.lit(None).alias("comment")
NO_REASON = pl.lit(None).alias("reason")


def bulk_with_definitions(folder, orders, returns):
    platforms.shopify_bulk(folder / "bulk.jsonl", orders, returns, definitions=True)


def bulk_with_enum(folder, orders, returns):
    platforms.shopify_bulk(folder / "bulk.jsonl", orders, returns, definitions=False)


def bulk_and_loop(folder, orders, returns):
    platforms.shopify_bulk(folder / "bulk.jsonl", orders, returns.clear(), definitions=True)
    platforms.loop(folder / "loop.json", returns)


def csv_and_loop(folder, orders, returns):
    platforms.shopify_csv(folder / "orders_export_1.csv", orders)
    platforms.loop(folder / "loop.json", returns)


def amazon_fba(folder, orders, returns):
    platforms.amazon_orders(folder / "a.txt", orders)
    platforms.amazon_fba_returns(folder / "b.txt", returns)


def amazon_both_feeds(folder, orders, returns):
    platforms.amazon_orders(folder / "a.txt", orders)
    platforms.amazon_fba_returns(folder / "b.txt", returns[::2])
    platforms.amazon_seller_returns(folder / "c.txt", returns[1::2])


def zalando(folder, orders, returns):
    orders.write_csv(folder / "orders.csv")
    platforms.zalando(folder / "zalando_returns.csv", returns)


def clean(folder, orders, returns):
    orders.write_parquet(folder / "orders.parquet")
    returns.write_parquet(folder / "returns.parquet")


# Each format, with the evidence that it cannot carry taken out of the clean form too.
FORMATS = {
    bulk_with_definitions: (),
    bulk_and_loop: (),
    csv_and_loop: (),
    bulk_with_enum: (NO_VAGUE_FIT,),
    zalando: (NO_VAGUE_FIT,),
    amazon_fba: (NO_EXCHANGE,),
    amazon_both_feeds: (NO_EXCHANGE, NO_COMMENT),
    platforms.woocommerce: (NO_EXCHANGE, NO_REASON),
    platforms.magento: (NO_EXCHANGE, NO_REASON),
}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    shop = simulate(SHOP)
    line = col("order_id") + col("line_id")
    orders = shop.orders.with_columns(line_id=line).unique(
        ["order_id", "sku"], keep="first", maintain_order=True
    )
    garments = orders.select("line_id", "product_id", "sku")
    returns = shop.returns.with_columns(line_id=line).join(garments, on=["line_id", "sku"])
    predictions = shop.predictions.with_columns(line_id=line).join(garments, on="line_id")
    known = {}

    def of(write, losses):
        if (write, str(losses)) not in known:
            folder = tmp_path_factory.mktemp(write.__name__)
            write(folder, orders, returns.with_columns(losses))
            # Magento numbers its items itself.
            unknown = ["line_id"] if write is platforms.magento else []
            predictions.drop(unknown).write_parquet(folder / "predictions.parquet")
            written = CliRunner().invoke(init, [str(folder)], catch_exceptions=False)
            assert "To do" not in written.output, written.output
            result = fitpipe.run(folder, as_of=SHOP.last_order)
            assert result.table("rejected_rows").is_empty()
            found = result.table("fit_labels")
            found = found.select("order_id", "order_date", "status", "rule", "label", "body_area")
            cells = result.table("confusion_cells").filter(grain="all", dimension="all")
            cells = cells.select("model", "actual", "predicted", "lines")
            known[write, str(losses)] = found.sort(pl.all()), cells.sort(pl.all())
        return known[write, str(losses)]

    return of


@pytest.mark.parametrize("write", FORMATS, ids=lambda write: write.__name__)
def test_a_platforms_export_gives_the_clean_labels_and_matrices(labels, write):
    expected, found = labels(clean, FORMATS[write]), labels(write, FORMATS[write])
    has_reasons = all(loss is not NO_REASON for loss in FORMATS[write])
    rules = {"reason", "taste", "faulty"} if has_reasons else {"comment"}
    assert {"kept", "bracket", *rules} <= set(expected[0]["rule"])
    assert_frame_equal(found[0], expected[0])
    assert_frame_equal(found[1], expected[1])
