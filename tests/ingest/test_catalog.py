from tests.matching.pulled import MARCH, pulled
from tests.shop import Shop, line, said


def test_a_new_model_in_the_same_file_changes_no_other_digest(tmp_path):
    shop = Shop(tmp_path, orders=[line("a"), line("b")], predictions=[said("a"), said("b")])
    before = pulled(shop).catalog.digest("predictions", MARCH, "m")
    new = said("a", None, model="n", p_too_small=0.2, p_fit=0.5, p_too_large=0.3, version="2")
    shop.write("predictions", [said("a"), new, said("b")])
    scope = pulled(shop)
    assert scope.catalog.digest("predictions", MARCH, "m") == before
    assert scope.read("predictions", MARCH, "n")["order_id"].to_list() == ["a"]


def test_equal_digests_mean_equal_rows_in_equal_order(tmp_path):
    """Facts that are stored apart join on a line's position."""
    rows = [line(order, ordered_at=f"2026-03-0{day}") for day, order in enumerate("abc", start=1)]
    shop = Shop(tmp_path, orders=rows)
    whole = pulled(shop).catalog.digest("orders", MARCH)
    shop.write("orders", rows[1:])
    shop.write("orders", rows[:1], "z")
    split = pulled(shop)
    assert split.catalog.digest("orders", MARCH) == whole
    assert split.read("orders", MARCH)["order_id"].to_list() == ["a", "b", "c"]
    shop.write("orders", rows[:0:-1])
    assert pulled(shop).catalog.digest("orders", MARCH) != whole
