from datetime import date

from tests.sources.reading import read, written


def test_a_rejected_return_hands_on_what_could_be_read(tmp_path):
    text = (
        "order_id,sku,customer_id,returned_at,comment\n"
        "1,A,c1,soon,\n"
        "1.2E+12,B,c2,2026-03-01,\n"
        "3,C,c3,2026-03-02,tight, and short\n"
        ",D,,2026-03-03,\n"
    )
    batch = read(written(tmp_path, text), "returns", id_prefix="uk-")
    assert batch.rejected.select("order_id", "sku", "customer_id", "returned_on").rows() == [
        ("uk-1", "A", "c1", None),
        (None, "B", "c2", date(2026, 3, 1)),
        ("uk-3", "C", "c3", None),
        (None, "D", None, date(2026, 3, 3)),
    ]
    assert "comment" not in batch.rejected


def test_a_customer_and_a_sku_stand_in_for_the_order(tmp_path):
    batch = read(written(tmp_path, "customer_id,sku,returned_at\nc1,A,2026-03-01\n"), "returns")
    assert batch.rows.select("customer_id", "sku").rows() == [("c1", "A")]


def test_a_rounded_customer_id_does_not_cost_a_return_that_names_its_order(tmp_path):
    text = "order_id,sku,customer_id,returned_at\n1,A,7.1E+12,2026-03-01\n"
    assert read(written(tmp_path, text), "returns").rows["order_id"].to_list() == ["1"]
