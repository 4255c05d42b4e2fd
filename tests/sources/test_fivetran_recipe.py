"""The queries in docs/platforms.md, as they are written there."""

import re
import tomllib
from datetime import date
from pathlib import Path

import duckdb
import pytest
import sqlglot
from sqlglot.optimizer.qualify import qualify

from fitpipe.sources import list_units, read_units
from tests.sources.reading import configured

PAGE = (Path(__file__).parents[2] / "docs/platforms.md").read_text("utf-8")
RECIPE = tomllib.loads(re.findall("```toml(.*?)```", PAGE, re.DOTALL)[-1])["sources"]
# Line 11 is exchanged for 12, 13 is edited out, 14 waits, 15 is refunded, 16 is kept.
PARCELS = """
create table fulfillment as select unnest([1, 2, 3]) id,
    unnest(['SUCCESS', 'SUCCESS', 'CANCELLED']) status,
    unnest([timestamp '2026-01-02 10:00', '2026-01-21 10:00', '2026-01-02 10:00']) created_at;
create table fulfillment_line_item as select unnest([11, 12, 14, 15, 16]) order_line_id,
    unnest([1, 2, 3, 1, 1]) fulfillment_id;
"""
SHOP = """
create table "order" as select 1 id, '#1' as name, timestamp '2026-01-01 10:00' created_at,
    7 customer_id, 'web' source_name, null::timestamp cancelled_at, false test,
    false _fivetran_deleted;
create table order_line as select range id, 1 order_id, 'A' sku, 5 product_id,
    'Red / M' variant_title, 'Acme' vendor, false is_gift_card,
    (range = 14)::int unfulfilled_quantity
    from range(11, 17);
create table "return" as select unnest([21, 22]) id, 1 order_id,
    unnest(['closed', 'declined']) status, timestamp '2026-03-01 10:00' _fivetran_synced;
create table return_line_item as select unnest([21, 22]) return_id, unnest([11, 16]) order_line_id,
    'Too tight' customer_note, null::varchar return_reason_note;
create table refund as select unnest([31, 32]) id, 1 order_id, unnest([21, null]) return_id,
    unnest([timestamp '2026-01-20 10:00', '2026-01-25 10:00']) created_at;
create table refund_line_item as select unnest([31, 32, 32]) refund_id,
    unnest([11, 13, 15]) order_line_id, unnest(['return', 'cancel', 'return']) restock_type;
"""


def read_by_recipe(folder, tables):
    with duckdb.connect(folder / "copy.duckdb") as copy:
        copy.execute(f"create schema shopify; use shopify; {PARCELS} {tables}")
    for kind, recipe in RECIPE.items():
        located = recipe | {"uri": f"duckdb:///{folder}/copy.duckdb"}
        source, settings = configured(folder, kind, located)
        (batch,) = read_units(source, list_units(source, settings), settings)
        assert batch.rejected.is_empty()
        yield batch.rows.sort("line_id")


def test_only_a_garment_that_was_sent_as_ordered_can_be_kept(tmp_path):
    orders, returns = read_by_recipe(tmp_path, SHOP)
    assert set(orders["size"]) == {"M"}
    flags = ("shipped", "cancelled", "replacement")
    assert {flag: orders.filter(flag)["line_id"].to_list() for flag in flags} == {
        "shipped": ["11", "12", "15", "16"],
        "cancelled": ["13"],
        "replacement": ["12"],
    }
    assert returns.select("line_id", "returned_on", "comment", "cancelled").rows() == [
        ("11", date(2026, 1, 20), "Too tight", False),
        ("15", date(2026, 1, 25), None, False),
        ("16", date(2026, 3, 1), "Too tight", True),
    ]


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
@pytest.mark.parametrize("kind", RECIPE)
def test_its_names_resolve_in_each_warehouse(kind, dialect):
    query, schema = RECIPE[kind]["query"], {}
    with duckdb.connect() as copy:
        listed = "select table_name, column_name from information_schema.columns"
        for table, column in copy.execute(PARCELS + SHOP + listed).fetchall():
            schema.setdefault(table, {})[column] = "unknown"
    if dialect == "snowflake":
        query = query.replace("shopify.order ", 'shopify."ORDER" ')
        assert '`shopify."ORDER"`' in PAGE
    parsed = sqlglot.parse_one(f"select * from (\n{query}\n) source_rows", dialect)
    resolved = qualify(parsed, dialect=dialect, schema={"shopify": schema})
    assert "line_id" in map(str.lower, resolved.named_selects)
    # sqlglot lets any function through, and these mean the same everywhere.
    called = set(re.findall(r"(\w+)\(", query))
    assert called <= {"min", "lower", "cast", "coalesce"}


def test_it_fits_fivetrans_own_tables(tmp_path, shared_data):
    seeds = shared_data / "formats/shopify/fivetran_seeds"
    names = ("order", "order_line", "return", "return_line_item", "refund", "refund_line_item")
    tables = "".join(
        f"""create table "{name}" as from '{seeds}/shopify_gql_{name}_data.csv';"""
        for name in names
    )
    # The seeds' ids do not join from one table to the next.
    orders, returns = read_by_recipe(tmp_path, tables + 'update "order" set id = id + 1000')
    assert orders["line_id"].to_list() == ["10001", "10003", "10005", "10007", "10009"]
    assert (returns.height, returns["cancelled"].sum()) == (10, 2)
