"""A garment that came back, or may have, is never labelled fit."""

import shutil
from datetime import date

import pytest

import fitpipe
from fitpipe.core.settings.load import load
from fitpipe.pipeline.explain import explain
from fitpipe.store import Warehouse
from tests.shop import ANY_CHECK, Shop, labels, outcomes

S, F, L = "too_small", "fit", "too_large"
KEPT, MAYBE, SMALL = ("kept", F), ("maybe_returned", None), ("reason", S)
UNEXPLAINED = ("no_direction", None)


def bought(size="M", order="a", on="2026-03-01", **given):
    garment = {"sku": f"TEE-{size}", "product_id": "tee", "size": size, "customer_id": "c"}
    return {"order_id": order, "ordered_at": on} | garment | given


def back(line_id=None, reason="too small", order="a", on="2026-03-10", **given):
    return {"order_id": order, "line_id": line_id, "returned_at": on, "reason": reason} | given


def in_store(sku="TEE-M", **given):
    return back(order=None, customer_id="c", sku=sku, **given)


HAT = bought(sku="HAT", product_id="hat")
# The orders' lines, numbered from 1, their returns, and each line's rule and label.
CASES = {
    "a SKU in another case": ([bought(), HAT], [back(sku="tee-m")], [SMALL, KEPT]),
    "a refund line's own id": ([bought(), HAT], [back("77", sku="TEE-M")], [SMALL, KEPT]),
    "its own id is another line's": ([bought(), HAT], [back("2", sku="TEE-M")], [SMALL, KEPT]),
    "its own id, and two of the SKU": (
        [bought(), bought(), HAT],
        [back("77", sku="TEE-M")],
        [MAYBE, MAYBE, KEPT],
    ),
    "the new SKU on an exchange": ([bought(), HAT], [back("1", sku="TEE-L")], [SMALL, KEPT]),
    "an unknown line of a known order": ([bought(), HAT], [back("9"), back("1")], [SMALL, MAYBE]),
    "one reason for two garments": ([bought(), HAT], [back()], [MAYBE, MAYBE]),
    "one reason for one garment": (
        [bought(), HAT | {"cancelled": "yes"}],
        [back()],
        [SMALL, ("not_delivered", None)],
    ),
    "a line's refund, then the order's": (
        [bought(), HAT],
        [back("1"), back(reason="too large")],
        [SMALL, MAYBE],
    ),
    "a parcel that never came": (
        [bought(), HAT],
        [back(reason="NEVER_ARRIVED")],
        [("not_delivered", None)] * 2,
    ),
    "a date that cannot be read": ([bought(), HAT], [back("1", on="last week")], [MAYBE, KEPT]),
    "no date and no line": ([bought(), HAT], [back(on=None)], [MAYBE, MAYBE]),
    "a date typed as 2062": ([bought(), HAT], [back("1", on="2062-03-10")], [MAYBE, KEPT]),
    "a return after the as-of date": ([bought()], [back("1", on="2027-01-02")], [KEPT]),
    "a return before its order": ([bought()], [back("1", on="2026-01-03")], [SMALL]),
    "a rejected return was cancelled": ([bought()], [back("1", on="?", cancelled="yes")], [KEPT]),
    "a refund with no return": ([bought(refunded="yes"), HAT], [], [MAYBE, KEPT]),
    "an order's status, explained": (
        [bought(refunded="yes"), HAT | {"refunded": "yes"}],
        [back("1")],
        [SMALL, KEPT],
    ),
    "a cancelled version wins a tie": (
        [bought()],
        [back("1", return_id="r", cancelled="yes"), back("1", return_id="r")],
        [KEPT],
    ),
    "a return made again": ([bought()], [back("1"), back("1", cancelled="yes")], [SMALL]),
    "a heading for the shop's wording": (
        [bought()],
        [back("1", "R17", parent_reason="Too large")],
        [("reason", L)],
    ),
    "in store, one order fits": (
        [bought(), HAT, bought(order="b", on="2026-05-01")],
        [in_store("tee-m", on="2026-04-02")],
        [SMALL, KEPT, KEPT],
    ),
    "in store, two orders fit": (
        [bought(on="2026-01-20"), bought(order="b"), HAT],
        [in_store()],
        [MAYBE, MAYBE, KEPT],
    ),
    "in store, the other order was cancelled": (
        [bought(), bought(order="b", cancelled="yes")],
        [in_store()],
        [SMALL, ("not_delivered", None)],
    ),
    "in store, with no date": ([bought(), HAT], [in_store(on="?")], [MAYBE, KEPT]),
    "a broken order id": ([bought(), HAT], [in_store() | {"order_id": "#a"}], [MAYBE, KEPT]),
    "a child's 13 exchanged for 1": (
        [bought("13")],
        [back("1", "Size", exchange_size="1")],
        [UNEXPLAINED],
    ),
    "two children": ([bought("9-10Y"), bought("3-4Y")], [back("1", "Size")], [UNEXPLAINED, KEPT]),
    "two adults": ([bought("XS"), bought("XXL")], [back("1", "Size")], [UNEXPLAINED, KEPT]),
    "a bracket": ([bought(), bought("S")], [back("1", "Size")], [("bracket", L), KEPT]),
    "a bracket whose keep is in doubt": (
        [bought(), bought("S")],
        [back("1", "Size"), back("2", on="?")],
        [UNEXPLAINED, MAYBE],
    ),
    "a reorder": (
        [bought(), bought("L", "b", "2026-03-13")],
        [back("1", "Size")],
        [("reorder", S), KEPT],
    ),
    "a reorder two months on": (
        [bought(on="2026-01-31"), bought("S", "b", "2026-03-02")],
        [back("1", None, on="2026-02-25")],
        [("reorder", L), KEPT],
    ),
    "a replacement order": (
        [bought(), bought("L", "b", "2026-03-13", replacement="yes")],
        [back("1", "Size")],
        [("reorder", S), ("skipped", None)],
    ),
    "a reorder that came back too": (
        [bought(), bought("L", "b", "2026-03-13")],
        [back("1", "Size"), back("2", "Style", "b", "2026-03-20")],
        [UNEXPLAINED, ("taste", None)],
    ),
    "a reorder of two sizes": (
        [bought(), bought("L", "b", "2026-03-13"), bought("S", "b", "2026-03-13")],
        [back("1", "Size")],
        [UNEXPLAINED, KEPT, KEPT],
    ),
    **{
        f"no reorder: {name}": ([bought(), again], [back("1", "Size")], [UNEXPLAINED, KEPT])
        for name, again in {
            "the same size": bought("M", "b", "2026-03-13"),
            "a distant size": bought("XXL", "b", "2026-03-13"),
            "much later": bought("L", "b", "2026-04-20"),
            "earlier": bought("L", "b", "2026-02-20"),
            "another customer": bought("L", "b", "2026-03-13", customer_id="d"),
            "another product": bought("L", "b", "2026-03-13", product_id="top"),
        }.items()
    },
    "a reorder that is still open": (
        [bought(on="2026-11-10"), bought("L", "b", "2026-11-25")],
        [back("1", "Size", on="2026-11-20")],
        [UNEXPLAINED, ("window_open", None)],
    ),
    "a late return": (
        [bought()],
        [back("1", on="2026-06-01"), back("1", on="2026-07-01")],
        [SMALL],
    ),
    "an exchange": ([bought()], [back("1", exchange_size="XL")], [SMALL]),
}
# The first line's right size and the day from which its label has stood.
KNOWN = {
    "a return after the as-of date": ("M", date(2026, 4, 14)),
    "a SKU in another case": (None, date(2026, 4, 14)),
    "an exchange": ("XL", date(2026, 4, 14)),
    "a bracket": ("S", date(2026, 4, 14)),
    "a late return": (None, date(2026, 6, 1)),
    "a reorder": ("L", date(2026, 4, 26)),
    "two adults": (None, None),
}


def own(case, row):
    """The row with ids that no other case has."""
    ids = ("order_id", "customer_id", "return_id")
    return row | {name: f"{case}:{row[name]}" for name in ids if row.get(name)}


def lines_of(case):
    return [own(case, row) | {"line_id": n} for n, row in enumerate(CASES[case][0], start=1)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    orders = [row for case in CASES for row in lines_of(case)]
    returns = [own(case, row) for case, (_, rows, _) in CASES.items() for row in rows]
    return Shop(tmp_path_factory.mktemp("shop"), orders=orders, returns=returns)


@pytest.fixture(scope="module")
def result(shop):
    return shop.run()


@pytest.fixture(scope="module")
def decided(result):
    return result.table("fit_labels").rows_by_key(["order_id", "line_id"], named=True, unique=True)


@pytest.mark.parametrize("case", CASES)
def test_each_line_gets_its_rule_and_label(decided, case):
    found = (decided[row["order_id"], str(row["line_id"])] for row in lines_of(case))
    assert [(row["rule"], row["label"]) for row in found] == CASES[case][2]


@pytest.mark.parametrize("case", KNOWN)
def test_the_right_size_and_when_the_label_was_known(decided, case):
    row = decided[f"{case}:a", "1"]
    assert (row["right_size"], row["known_on"]) == KNOWN[case]


def test_each_return_is_accounted_for_once(result):
    assert sum(outcomes(result, "returns").values()) == sum(len(c[1]) for c in CASES.values())
    assert outcomes(result, "returns")["unmatched"] == 3


def test_explain_agrees_across_months(shop, result):
    warehouse = Warehouse(load(shop.config))
    cases = ("a reorder two months on", "in store, one order fits", "in store, two orders fit")
    rules = [explain(warehouse, f"{case}:a").lines["rule"][0] for case in cases]
    assert rules == ["reorder", "reason", "maybe_returned"]


def test_an_earlier_run_has_just_the_labels_that_were_known_by_then(shop, result, tmp_path):
    final = labels(result)
    day = date(2026, 4, 25)
    known = {line for line, on in labels(result, "known_on").items() if on and on <= day}
    copy = shutil.copytree(shop.folder, tmp_path / "a", ignore=shutil.ignore_patterns("warehouse"))
    then = labels(fitpipe.run(copy, as_of=day, accept=ANY_CHECK))
    assert known == {line for line, label in then.items() if label and label == final[line]}


def test_a_row_in_another_month_restates_only_the_months_whose_labels_it_changes(tmp_path):
    orders = [bought(on="2026-01-31"), bought("L", "b", "2026-02-10"), HAT | {"order_id": "h"}]
    orders = [row | {"line_id": "1"} for row in orders]
    shop = Shop(tmp_path, orders=orders, returns=[back("1", "Size", on="2026-02-08")])
    assert labels(shop.run()) == {"a": S, "b": F, "h": F}
    shop.write("returns", [in_store("TEE-L", reason="Style")], name="b")
    result = shop.run()
    assert labels(result) == {"a": None, "b": None, "h": F}
    assert result.record.restated == "2026-01: reorders; 2026-02: returns"
