import io

import polars as pl
import pytest

from fitpipe.sources.formats import parquet
from tests.sources.reading import read, written

FIRST_ROW_ONLY = """\
order_id,ordered_at,customer_id,Status,sku,size
S1,2026-01-01,c1,Cancelled,A,M
,,,,B,
,,,,C,L
S2,2026-01-02,,Done,A,M
,,,,B,S
S3,2026-01-03,c3,Done,A,M
"""
TWO_ROWS = """\
order_id,ordered_at,line_id,parent_item_id,product_type,sku,product_id,size
1,2026-01-01,10,,configurable,TEE-M,TEE,
1,2026-01-01,11,10,simple,TEE-M,T-1,M
1,2026-01-01,12,,simple,CAP,CAP,
2,2026-01-01,21,20,simple,TEE-L,T-2,L
2,2026-01-01,20,,configurable,TEE-L,TEE,
"""


@pytest.fixture(params=["csv", 2, 3])
def saved(request, tmp_path, monkeypatch):
    """Text as a CSV, or as Parquet that is read a few rows at a time."""

    def save(text):
        if request.param == "csv":
            return written(tmp_path, text)
        monkeypatch.setattr(parquet, "BATCH_ROWS", request.param)
        pl.read_csv(io.StringIO(text)).write_parquet(tmp_path / "file.parquet")
        return tmp_path / "file.parquet"

    return save


@pytest.mark.parametrize("repeated", [False, True])
def test_an_orders_first_row_speaks_for_its_other_rows(saved, repeated):
    text = FIRST_ROW_ONLY
    if repeated:
        text = pl.read_csv(io.StringIO(text)).with_columns(pl.col("order_id").forward_fill())
        text = text.write_csv()
    batch = read(saved(text))
    days = pl.col("ordered_on").dt.day()
    cancelled = pl.col("cancelled").fill_null(False)
    assert batch.rows.select("order_id", days, "customer_id", cancelled, "size").rows() == [
        *[("S1", 1, "c1", True, size) for size in ("M", None, "L")],
        *[("S2", 2, None, False, size) for size in ("M", "S")],
        ("S3", 3, "c3", False, "M"),
    ]


def test_a_return_shares_its_date_but_not_its_reason(tmp_path):
    text = "order_id,returned_at,sku,reason\n1,2026-01-01,A,Too small\n , ,B,\n"
    rows = read(written(tmp_path, text), "returns").rows
    assert rows.select("order_id", "reason").rows() == [("1", "Too small"), ("1", None)]


BROKEN = {
    "other orders repeat their fields": ("1,2026-01-01,A\n1,2026-01-01,B\n,,C\n", 1),
    "it has a date of its own": ("1,2026-01-01,A\n,2026-01-02,B\n", 1),
    "no order is above it": (",,A\n1,2026-01-01,B\n", 1),
    "a sort put the blanks last": ("1,2026-01-01,A\n2,2026-01-01,A\n" + ",,B\n" * 11, 11),
}


@pytest.mark.parametrize(("rows", "rejected"), BROKEN.values(), ids=BROKEN)
def test_a_row_without_an_order_is_not_given_one_by_chance(tmp_path, rows, rejected):
    assert read(written(tmp_path, "order_id,ordered_at,sku\n" + rows)).rejected.height == rejected


@pytest.mark.parametrize("without", ["parent_item_id", "product_type"])
def test_a_garments_two_rows_become_two_copies_of_one_line(saved, without):
    rows = read(saved(TWO_ROWS.replace(without, "other"))).rows
    assert rows.select("line_id", "product_id", "size").rows() == [
        *[("10", "TEE", "M")] * 2,
        ("12", "CAP", None),
        *[("20", "TEE", "L")] * 2,
    ]


def test_a_set_keeps_its_garments_and_a_parent_takes_its_childs_sku(tmp_path):
    rows = ["1,,SUIT", "2,1,SUIT-TOP", "3,1,SUIT-SKIRT", "4,,TEE", "5,4,TEE-M", "6,,CAP", "7,6,BOX"]
    text = "line_id,Of,sku,order_id,ordered_at\n" + "".join(f"{r},1,2026-01-01\n" for r in rows)
    found = read(written(tmp_path, text), columns={"parent_line_id": "Of"}).rows
    assert "".join(found["line_id"]) == "1234467"
    assert found["sku"][3] == "TEE-M"
