"""Which rows are one line, and which line each event belongs to."""

import pytest

from fitpipe import InputError
from tests.shop import Shop, grid, labels, line, outcomes, returned, said


def test_ids_are_text(tmp_path):
    shop = Shop(tmp_path, orders=[line("007"), line("7")], returns=[returned("007")])
    assert labels(shop.run()) == {"007": "too_small", "7": "fit"}


def test_a_line_counts_once_however_many_returns_it_has(tmp_path):
    twice = [returned("a"), returned("a", returned_at="2026-03-11")]
    shop = Shop(tmp_path, orders=[line("a"), line("a")], returns=twice, predictions=[said("a")] * 2)
    shop.write("returns", [returned("a")], name="b")
    result = shop.run()
    assert grid(result) == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]
    assert outcomes(result, "orders") == {"used": 1, "duplicate": 1}
    assert outcomes(result, "returns") == {"used": 2, "duplicate": 1}
    assert outcomes(result, "predictions") == {"used": 1, "duplicate": 1}


def test_the_latest_version_wins_and_then_the_last_file(tmp_path):
    def version(order, reason, updated):
        return returned(order, reason, return_id="r" + order, updated_at=updated)

    first = [version("a", "too small", "2026-04-02"), version("b", "too small", "2026-04-01")]
    shop = Shop(tmp_path, orders=[line("a"), line("b")], returns=first)
    shop.write("returns", [version(order, "too large", "2026-04-01") for order in "ab"], name="b")
    assert labels(shop.run()) == {"a": "too_small", "b": "too_large"}


def test_a_corrected_date_moves_the_line_to_another_month(tmp_path):
    shop = Shop(tmp_path, orders=[line("a")], returns=[returned("a")], predictions=[said("a")])
    shop.run()
    corrected = line("a", ordered_at="2026-01-15", updated_at="2026-03-02")
    shop.write("orders", [corrected], name="b")
    result = shop.run()
    assert [str(day) for day in labels(result, "order_date").values()] == ["2026-01-15"]
    assert result.table("segment_metrics").filter(grain="month", dimension="all")[
        "lines"
    ].to_list() == [1]
    assert labels(result) == {"a": "too_small"}


def test_a_sku_stands_in_where_either_side_has_no_line_id(tmp_path):
    orders = [line("a", sku="X"), line("a", line_id="2", sku="Y"), line("b", line_id=None, sku="X")]
    orders += [
        line("c", sku="X"),
        line("c", line_id="2", sku="X"),
        line("a", line_id=None, sku="Y"),
    ]
    returns = [
        returned("a", line_id=None, sku="Y"),
        returned("b", line_id="9", sku="X"),
        returned("c", sku="X"),
    ]
    assert labels(Shop(tmp_path, orders=orders, returns=returns).run()) == {
        "a": "fit",
        "a/2": "too_small",
        "b/X": "too_small",
        "c": "too_small",
        "c/2": "fit",
    }


@pytest.mark.parametrize("rest", [[None], ["1", "2"]], ids=["naming no line", "naming each line"])
def test_a_refund_of_the_whole_order_leaves_an_explained_line_alone(tmp_path, rest):
    refund = [returned("a", None, line_id=at, returned_at="2026-03-20") for at in rest]
    shop = Shop(
        tmp_path, orders=[line("a"), line("a", line_id="2")], returns=[returned("a"), *refund]
    )
    assert labels(shop.run(), "rule") == {"a": "reason", "a/2": "no_reason"}


def test_every_row_is_accounted_for(tmp_path):
    orders = [line("a"), line("late", ordered_at="2026-07-01"), line("bad", ordered_at="soon")]
    returns = [returned("a"), returned("gone"), returned("a", returned_at="2026-07-02")]
    predictions = [said("a"), said("late"), said("gone"), said("a", "perhaps")]
    result = Shop(tmp_path, orders=orders, returns=returns, predictions=predictions).run(
        "2026-06-30"
    )
    assert outcomes(result, "orders") == {"used": 1, "after_as_of": 1, "rejected": 1}
    assert outcomes(result, "returns") == {"used": 1, "unmatched": 1, "after_as_of": 1}
    assert outcomes(result, "predictions") == {
        "used": 1,
        "after_as_of": 1,
        "unmatched": 1,
        "rejected": 1,
    }
    assert result.table("rejected_rows")["file", "row_number"].rows() == [
        ("orders/a.csv", 4),
        ("predictions/a.csv", 5),
    ]


def test_a_stalled_channel_holds_its_own_lines_back(tmp_path):
    orders = [
        line(f"{channel}{n}", channel=channel) for channel in ("de", "uk", "us") for n in (1, 2)
    ]
    returns = [returned("de1", returned_at="2026-06-01"), returned("uk1")]
    result = Shop(tmp_path, complete=False, orders=orders, returns=returns).run()
    closed = {order for order, status in labels(result, "status").items() if status == "labelled"}
    assert closed == {"de1", "de2"}


def test_products_and_customers_fill_gaps_and_the_line_wins(tmp_path):
    orders = [
        line("a", sku="X-S", customer_id="c1", category=None),
        line("b", sku="X-S", customer_id="c2", category="own"),
        line("c", sku="Y-S", customer_id="c3", category=None),
    ]
    shop = Shop(
        tmp_path,
        orders=orders,
        predictions=[said(order) for order in "abc"],
        products=[
            {"sku": "X-S", "product_id": "X"},
            {"product_id": "X", "category": "dress"},
            {"product_id": "Z"},
        ],
        customers=[
            {"customer_id": "c1", "height_cm": 170},
            {"customer_id": "c2", "height_cm": 159.5},
        ],
    )
    result = shop.run()
    found = result.table("segment_metrics").filter(grain="all")["dimension", "segment", "lines"]
    assert set(found.rows()) == {
        ("all", "(all)", 3),
        *(("category", name, 1) for name in ("dress", "own", "(unknown)")),
        *(("height_cm", name, 1) for name in ("170 to <180", "<160", "(unknown)")),
    }
    assert outcomes(result, "products") == {"used": 2, "unmatched": 1}


@pytest.mark.parametrize("setting", ['segments = ["colour"]', 'labels.skip = [{colour = "red"}]'])
def test_a_setting_that_names_a_missing_column_is_refused(tmp_path, setting):
    with pytest.raises(InputError, match='names "colour"'):
        Shop(tmp_path, setting, orders=[line("a")]).run()


SECOND_ROWS = {
    "another size": ({"size": "L"}, True),
    "the size spelt out": ({"size": "Medium"}, False),
    "an edit": ({"size": "L", "updated_at": "2026-03-05"}, False),
    "another shop's order": (
        {"sku": "b", "updated_at": "2026-04-05", "ordered_at": "2026-04-01"},
        True,
    ),
}


def test_rows_that_share_a_key_are_ambiguous_only_if_they_may_be_two_garments(tmp_path):
    first = {"size": "M", "sku": "a", "updated_at": "2026-03-02"}
    shop = Shop(tmp_path)
    shop.config.write_text(
        shop.config.read_text().replace('[sources.orders]\npath = "orders/*.csv"', "")
    )
    for number, (second, _) in enumerate(SECOND_ROWS.values()):
        ids = [f"{number}-{n}" for n in range(9)]
        shop.write("orders", [line(n, **first | row) for n in ids for row in ({}, second)], number)
        with shop.config.open("a") as config:
            config.write(f'\n[[sources.orders]]\nname = "{number}"\npath = "orders/{number}.csv"')
    found = shop.run().table("quality_results").filter(check_name="ambiguous_lines")["subject"]
    assert sorted(found) == [str(n) for n, (_, is_so) in enumerate(SECOND_ROWS.values()) if is_so]
