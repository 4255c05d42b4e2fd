import json
import re
import tomllib
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
import pytest

from fitpipe.core.errors import InputError
from fitpipe.core.settings import validate
from fitpipe.sources import list_units, presets, read_units
from fitpipe.sources.garments import size_in, split_name
from tests.sources.platforms import gid, write_lines
from tests.sources.reading import configured, read, written

FLAGS = ("shipped", "cancelled", "replacement", "gift_card")


def true_flags(rows):
    return [{flag for flag in FLAGS if row.get(flag)} for row in rows.to_dicts()]


NAMES = {
    "Tee - M / Black": ("Tee", "M"),
    "Slim - Fit Jeans - Blue / 32 / 34": ("Slim - Fit Jeans", "32/34"),
    "Tee - Size: S/M": ("Tee", "S/M"),
    "Wrap dress (Navy, X-Large)": ("Wrap dress", "X-Large"),
    "Wrap dress, Navy, 12": ("Wrap dress, Navy", "12"),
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


FIVETRAN = """
create table "order" as select 1 id, timestamp '2026-01-01 10:00' created_at, 7 customer_id,
    'web' source_name, null::timestamp cancelled_at, false test, false _fivetran_deleted;
create table order_line as select 11 id, 1 order_id, 'A' sku, 5 product_id, 'Red / M' variant_title,
    'Acme' vendor, false is_gift_card, 0 unfulfilled_quantity, 1 quantity;
create table "return" as select unnest([21, 22]) id, 1 order_id,
    unnest(['closed', 'declined']) status, timestamp '2026-03-01 10:00' _fivetran_synced;
create table return_line_item as select unnest([21, 22]) return_id, 11 order_line_id,
    'Too tight' customer_note, null::varchar return_reason_note;
create table refund as select 21 return_id,
    unnest([timestamp '2026-01-20 10:00', timestamp '2026-01-25 10:00']) created_at;
"""


def read_by_recipe(folder, tables):
    with duckdb.connect(folder / "copy.duckdb") as copy:
        copy.execute(f"create schema shopify; use shopify; {tables}")
    page = (Path(__file__).parents[2] / "docs/platforms.md").read_text("utf-8")
    sources = tomllib.loads(re.findall("```toml(.*?)```", page, re.DOTALL)[-1])["sources"]
    for kind, recipe in sources.items():
        source, settings = configured(
            folder, kind, recipe | {"uri": f"duckdb:///{folder}/copy.duckdb"}
        )
        (batch,) = read_units(source, list_units(source, settings), settings)
        assert batch.rejected.is_empty()
        yield batch.rows


def test_the_fivetran_recipe(tmp_path):
    orders, returns = read_by_recipe(tmp_path, FIVETRAN)
    assert orders.select("order_id", "line_id", "size").rows() == [("1", "11", "M")]
    assert true_flags(orders) == [{"shipped"}]
    assert sorted(returns.select("line_id", "returned_on", "comment", "cancelled").rows()) == [
        ("11", date(2026, 1, 20), "Too tight", False),
        ("11", date(2026, 3, 1), "Too tight", True),
    ]


def test_the_fivetran_recipe_fits_fivetrans_own_tables(tmp_path, shared_data):
    seeds = shared_data / "formats/shopify/fivetran_seeds"
    tables = "".join(
        f"""create table "{name}" as from '{seeds}/shopify_gql_{name}_data.csv';"""
        for name in ("order", "order_line", "return", "return_line_item", "refund")
    )
    # The seeds' ids do not join from one table to the next.
    orders, returns = read_by_recipe(tmp_path, tables + 'update "order" set id = id + 1000')
    assert orders["line_id"].sort().to_list() == ["10001", "10003", "10005", "10007", "10009"]
    assert (returns.height, returns["cancelled"].sum()) == (10, 2)
