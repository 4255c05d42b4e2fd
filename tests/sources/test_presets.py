import json
import re
from datetime import date

import polars as pl
import pytest

from fitpipe.core.errors import InputError
from fitpipe.core.settings import validate
from fitpipe.sources import list_units, presets, read_units
from fitpipe.sources.formats import text
from fitpipe.sources.garments import size_in, split_name
from tests.sources.platforms import gid, write_lines
from tests.sources.reading import read, written

FLAGS = ("shipped", "cancelled", "replacement", "gift_card")


def true_flags(rows):
    return [{flag for flag in FLAGS if row.get(flag)} for row in rows.to_dicts()]


NAMES = {
    "Tee - M / Black": ("Tee", "M"),
    "Slim - Fit Jeans - Blue / 32 / 34": ("Slim - Fit Jeans", "32/34"),
    "Tee - Size: S/M": ("Tee", "S/M"),
    "Wrap dress (Navy, X-Large)": ("Wrap dress", "X-Large"),
    "Wrap dress, Navy, 12": ("Wrap dress, Navy", "12"),
    "Romper - 3 - 6 Months / Sage": ("Romper", "3 - 6 Months"),
    "Romper - Sage - 0 - 3M": ("Romper - Sage", "0 - 3M"),
    "Skirt (Red, 8 - 10)": ("Skirt", "8 - 10"),
    "Jeans - 501 - 32": ("Jeans - 501", "32"),
    "Tee \u2013 M": ("Tee", "M"),
    "Air 9 - 10": ("Air 9", "10"),
    "Scarf - Red": ("Scarf - Red", None),
    "Levi's 501": ("Levi's 501", None),
}


@pytest.mark.parametrize(("name", "expected"), NAMES.items(), ids=NAMES)
def test_a_name_gives_its_product_and_size(name, expected):
    assert split_name(name) == expected


def test_a_variant_with_two_unrelated_sizes_gives_none():
    assert size_in("M / 100") is None
    assert size_in("Default Title") is None


def test_a_column_wins_over_the_sku_pattern_and_that_over_the_variant(tmp_path):
    lines = ("1,TEE-S,46000,XL,M / Red", "1,TEE-S,46000, ,M / Red", "1,odd,46000,,M / Red")
    file = written(tmp_path, "\n".join(["order_id,sku,ordered_at,size,Option", *lines]))
    pattern = "(?P<product_id>.+)-(?P<size>[^-]+)"
    rows = read(file, sku_pattern=pattern, columns={"variant": "Option"}).rows
    assert rows.select("product_id", "size").rows() == [("TEE", "XL"), ("TEE", "S"), (None, "M")]
    with pytest.raises(InputError, match="name its groups"):
        read(file, sku_pattern="(.+)-(.+)")


SHOPIFY_CSV = """\
Name,Created at,Lineitem name,Lineitem sku,Lineitem fulfillment status,Cancelled at,Vendor,Id,Shipping Country
#1,2026-01-01 10:00:00 -0500,Tee - M,'007,fulfilled,,Acme,11,DE
#1,2026-01-01 10:00:00 -0500,Tee - L,B,pending,,,,
#1,2026-01-01 10:00:00 -0500,Gift Card - 50,,fulfilled,,,,
#2,2026-01-02 10:00:00 -0500,Tee - M,A,pending,2026-01-03 10:00:00 -0500,Acme,12,US
#2,2026-01-02 10:00:00 -0500,Tee - L,B,pending,,Acme,,
EXC-1-1,2026-01-09 10:00:00 -0500,Tee - L,B,fulfilled,,Acme,13,
"""  # noqa: E501


def test_the_shopify_csv_shares_an_orders_fields_among_its_lines(tmp_path):
    file = written(tmp_path, SHOPIFY_CSV)
    rows = read(file, preset="shopify", columns={"channel": "Shipping Country"}).rows
    assert rows["order_id"].to_list() == ["11", "11", "11", "12", "12", "13"]
    assert rows["channel"].to_list() == ["DE", "DE", "DE", "US", "US", None]
    assert rows.select("sku", "size", "brand")[:2].rows() == [
        ("007", "M", "Acme"),
        ("B", "L", None),
    ]
    assert true_flags(rows) == [
        *({"shipped"}, set(), {"shipped", "gift_card"}),
        *({"cancelled"}, {"cancelled"}, {"shipped", "replacement"}),
    ]
    assert read(file, preset="shopify", columns={"order_id": "Name"}).rows["order_id"][1] == "#1"


def test_other_sources_settle_shopify_ids_and_where_products_come_from(tmp_path):
    written(tmp_path, SHOPIFY_CSV, "orders.csv")
    written(tmp_path, f"model,order_id,sku,predicted\nm,{gid('Order', 11)},B,fit\n", "p.csv")
    sources = dict.fromkeys(("returns", "predictions", "products"), {"path": "p.csv"})  # noqa: RUF024
    sources["orders"] = {"path": "orders.csv", "preset": "shopify"}
    settings = validate({"sources": sources}, tmp_path)
    orders, predictions = (
        next(read_units(source, list_units(source, settings), settings)).rows
        for source in (*settings.sources.orders, *settings.sources.predictions)
    )
    assert predictions["order_id"].item() == orders["order_id"][0]
    assert "product_id" not in orders


@pytest.fixture
def bulk(tmp_path):
    def line(number, order=1, **fields):
        usual = {"quantity": 1, "unfulfilledQuantity": 0, "nonFulfillableQuantity": 0}
        return {"id": gid("LineItem", number), "__parentId": gid("Order", order), **usual, **fields}

    def back(number, status):
        request = {
            "id": gid("Return", number),
            "status": status,
            "createdAt": "2026-01-20T00:00:00Z",
        }
        item = {
            "fulfillmentLineItem": {"lineItem": {"id": gid("LineItem", 1)}},
            "returnReason": "OTHER",
            "returnReasonDefinition": {"handle": "too-big", "name": "Trop grand"},
        }
        return request | {"__parentId": gid("Order", 1)}, item | {"__parentId": request["id"]}

    parcels = [
        {
            "status": "SUCCESS",
            "createdAt": "2026-01-02T09:00:00Z",
            "deliveredAt": "2026-01-05T09:00:00Z",
        },
        {"status": "CANCELLED", "createdAt": "2026-01-03T09:00:00Z", "deliveredAt": None},
    ]
    options = [{"name": "Colour", "value": "12"}, {"name": "Size", "value": "Petite A"}]
    records = [
        {"id": gid("Order", 1), "createdAt": "2026-01-01T09:00:00Z", "fulfillments": parcels},
        line(1, variant={"selectedOptions": options}, product={"productType": "Tops"}),
        line(2, unfulfilledQuantity=1, variant=None),
        line(3, nonFulfillableQuantity=1),
        line(4, isGiftCard=True),
        line(5),
        line(6, order=404),
        {"id": gid("ExchangeLineItem", 1), "lineItems": [{"id": gid("LineItem", 5)}]},
        *back(1, "OPEN"),
        *back(2, "DECLINED"),
    ]
    return write_lines(tmp_path / "bulk.jsonl", records)


def test_shopify_bulk_orders(bulk):
    batch = read(bulk, preset="shopify")
    assert true_flags(batch.rows) == [
        *({"shipped"}, set(), {"cancelled"}),
        *({"shipped", "gift_card"}, {"shipped", "replacement"}),
    ]
    first = batch.rows.select("order_id", "size", "category", "shipped_on", "delivered_on").row(0)
    assert first == ("1", "Petite A", "Tops", date(2026, 1, 2), date(2026, 1, 5))
    assert batch.rejected.rows() == [(0, 7, "no ordered_at")]


def test_shopify_bulk_returns(bulk):
    rows = read(bulk, "returns", preset="shopify").rows
    assert rows.select("order_id", "line_id", "reason", "cancelled").rows() == [
        ("1", "1", "too-big", False),
        ("1", "1", "too-big", True),
    ]


def test_an_amazon_line_is_cancelled_only_if_all_its_rows_are(tmp_path):
    items = [("A", "Shipped"), ("A", "Cancelled"), ("B", "Cancelled"), ("C", "Unshipped")]
    header = "order-id\tpurchase-date\torder-status\tfulfillment-channel\tsku\titem-status\n"
    lines = (f"1\t2026-01-01\tShipping\tMerchant\t{sku}\t{status}\n" for sku, status in items)
    rows = read(written(tmp_path, header + "".join(lines)), preset="amazon").rows
    assert true_flags(rows) == [{"shipped"}, {"shipped"}, {"cancelled"}, set()]
    assert set(rows["channel"]) == {"Amazon seller-fulfilled"}


LOOP_REASONS = {
    ("too small", "wrong fit"): "too small",
    ("Shoulders", "Too small"): "Too small",
    ("Too long", "Too small / too large"): "Too long",
    ("", "Style"): "Style",
}


def test_loop_takes_the_reason_that_has_a_direction(tmp_path):
    records = [
        {
            "state": "expired" if parent == "Style" else "open",
            "created_at": "2026-01-01T10:00:00+00:00",
            "provider_order_id": 21,
            "line_items": [
                {"provider_line_item_id": 5, "return_reason": own, "parent_return_reason": parent}
            ],
        }
        for own, parent in LOOP_REASONS
    ]
    rows = read(written(tmp_path, json.dumps(records), "a.json"), "returns", preset="loop").rows
    assert rows["reason"].to_list() == list(LOOP_REASONS.values())
    assert rows["cancelled"].to_list() == [False, False, False, True]


def test_the_presets_fit_the_documented_formats(shared_data):
    formats = shared_data / "formats"
    known = presets.available(formats)
    exports = [*known["amazon"].export, known["shopify"].export[0]]
    files = [*sorted(formats.glob("amazon/*header*")), formats / "shopify/orders_export_header.csv"]
    for export, file in zip(exports, files, strict=True):
        found = presets.recognise(formats, re.split("[\t,]", file.read_text().strip()))
        assert [title for _, _, title in found] == [export.title]
    codes = pl.read_csv(formats / "zalando/reason_codes.csv", infer_schema=False)
    assert known["zalando"].reasons == dict(codes.rows())
    rows = read(formats / "loop/return_shape_anonymised.json", "returns", preset="loop").rows
    assert rows.select("order_id", "line_id", "reason").rows() == [("21", "2001", "too small")] * 2


def test_a_shopify_line_that_was_sent_and_refunded_came_back(tmp_path):
    def line(number, left, removed=0):
        units = {"quantity": 1, "currentQuantity": left, "nonFulfillableQuantity": removed}
        return {"id": gid("LineItem", number), "__parentId": gid("Order", 1), **units}

    order = {"id": gid("Order", 1), "createdAt": "2026-01-01", "fulfillments": []}
    request = {"id": gid("Return", 1), "createdAt": "2026-01-08", "__parentId": order["id"]}
    records = [
        order | {"refunds": [{"createdAt": "2026-01-09T10:00:00Z"}]},
        *(line(1, left=1), line(2, left=0), line(3, left=0, removed=1), line(4, left=0, removed=1)),
        request,
        {"fulfillmentLineItem": {"lineItem": line(4, 0)}, "__parentId": request["id"]},
        {"id": gid("UnverifiedReturnLineItem", 1), "__parentId": request["id"]},
    ]
    file = write_lines(tmp_path / "bulk.jsonl", records)
    returns = read(file, "returns", preset="shopify").rows
    assert returns.select("line_id", pl.col("returned_on").dt.day()).rows() == [
        *(("2", 9), ("4", 8), (None, 8))
    ]
    lines = read(file, preset="shopify").rows
    assert lines.filter("refunded")["line_id"].to_list() == ["2", "4"]
    assert lines.filter("cancelled")["line_id"].to_list() == ["3"]


def test_shopify_records_may_come_in_any_order(bulk, monkeypatch):
    grouped = [read(bulk, kind, preset="shopify").rows for kind in ("orders", "returns")]
    records = bulk.read_text().splitlines(keepends=True)
    bulk.write_text("".join(sorted(records, key=lambda record: "createdAt" in record)))
    monkeypatch.setattr(text, "BLOCK", 200)
    for kind, expected in zip(("orders", "returns"), grouped, strict=True):
        assert read(bulk, kind, preset="shopify").rows.select(expected.columns).equals(expected)
    for start in (["id", "createdAt", "sourceName"], ["id", "sku", "__parentId"]):
        assert [kind for _, kind, _ in presets.recognise(bulk.parent, start)] == [
            "orders",
            "returns",
        ]


def test_an_amazon_parcel_that_never_arrived_is_cancelled(tmp_path):
    ends = ("Delivered to Buyer", "Returned to Seller", "Rejected by Buyer", "Lost in Transit")
    header = "order-id\tpurchase-date\torder-status\tsku\titem-status\n"
    lines = (f"{n}\t2026-01-01\tShipped - {end}\tA\tShipped\n" for n, end in enumerate(ends))
    rows = read(written(tmp_path, header + "".join(lines)), preset="amazon").rows
    assert rows["cancelled"].to_list() == [False, True, True, True]


def test_woocommerce_statuses_and_times(tmp_path):
    statuses = ("completed", "processing", "pending", "failed", "refunded", "checkout-draft")
    order = {"date_created_gmt": "2026-01-01T23:30:00", "line_items": [{"id": 1, "name": "T - M"}]}
    file = write_lines(tmp_path / "a.jsonl", (order | {"id": s, "status": s} for s in statuses))
    rows = read(file, settings={"timezone": "Europe/Berlin"}, preset="woocommerce").rows
    assert rows.select("ordered_on", "size").unique().rows() == [(date(2026, 1, 2), "M")]
    assert rows.filter("shipped", ~pl.col("cancelled"))["order_id"].to_list() == [
        *("completed", "refunded")
    ]
    assert rows.filter("cancelled")["order_id"].to_list() == ["pending", "failed", "checkout-draft"]


def test_a_woocommerce_refund_without_lines_is_of_the_order_unless_it_is_postage(tmp_path):
    refund = {"id": 1, "amount": "5", "date_created_gmt": "2026-01-01T10:00:00", "line_items": []}
    refund["_links"] = {"up": [{"href": "https://shop.example/wp-json/wc/v3/orders/72"}]}
    file = write_lines(tmp_path / "a.jsonl", [refund, refund | {"shipping_lines": [{"id": 3}]}])
    rows = read(file, "returns", preset="woocommerce").rows
    assert rows.select("order_id", "line_id", "cancelled").rows() == [
        *(("72", None, None), ("72", None, True))
    ]


def test_magento_bundles_and_lines_that_were_never_sent(tmp_path):
    usual = {"product_type": "simple", "qty_ordered": 1, "qty_canceled": 0, "qty_refunded": 0}
    items = [
        {"item_id": 1, "product_type": "bundle", "qty_shipped": 1},
        {"item_id": 2, "parent_item_id": 1, "qty_shipped": 0},
        {"item_id": 3, "qty_shipped": 0, "qty_refunded": 1},
        {"item_id": 4, "qty_shipped": 0},
    ]
    order = {"entity_id": 1, "created_at": "2026-01-01 10:00:00"}
    file = write_lines(tmp_path / "a.jsonl", [order | {"items": [usual | item for item in items]}])
    rows = read(file, preset="magento").rows
    assert true_flags(rows) == [{"shipped", "gift_card"}, {"shipped"}, {"cancelled"}, set()]


def test_a_magento_memo_counts_the_items_that_have_a_quantity(tmp_path):
    items = [{"order_item_id": 1, "sku": "A", "qty": 0}, {"order_item_id": 3, "sku": "B", "qty": 1}]
    memo = {"entity_id": 1, "order_id": 5, "created_at": "2026-01-01 10:00:00", "state": 2}
    memos = [
        *({"items": items}, {"items": items, "state": 3}),
        *({"items": items[:1], "adjustment_positive": 9}, {"items": items[:1]}),
    ]
    file = write_lines(tmp_path / "a.jsonl", (memo | own for own in memos))
    rows = read(file, "returns", preset="magento").rows
    assert rows.select("line_id", "cancelled").rows() == [
        *(("3", False), ("3", True), (None, False), (None, True))
    ]
