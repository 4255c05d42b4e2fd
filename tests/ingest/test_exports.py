"""Of two exports that disagree the newer wins, or the run stops."""

import pytest

from fitpipe import InputError
from fitpipe.matching.events import load_returns
from fitpipe.matching.lines import load_lines
from tests.matching.pulled import MARCH, pulled
from tests.shop import Shop, line, returned

# The older name, the newer, and whether the newer export has a later row.
EVIDENT = [
    ("returns", "returns (1)", False),
    ("returns_9", "returns_10", False),
    ("31-12-2026", "01-01-2027", True),
    ("2026-12-31", "2027-01-01", False),
    ("z_20261231", "a_20270101", False),
    ("returns_2026-03-11", "returns", True),
    ("april", "may", True),
]
UNCLEAR = [
    ("old", "new", False),
    ("28-02-2027", "01-03-2027", False),
    ("returns_2026-03-11", "returns", False),
    ("with corrections", "all returns", True),
]


def returns_of(folder, older, newer, has_later_row, return_id="r"):
    shop = Shop(folder, orders=[line(order) for order in "abc"])
    rows = [returned("a", return_id=return_id), returned("b", return_id="s")]
    later = [returned("c", returned_at="2026-03-12")] * has_later_row
    shop.write("returns", [rows[0] | {"cancelled": "yes"}, rows[1], *later], newer)
    shop.write("returns", rows, older)
    scope = pulled(shop)
    return load_returns(scope, MARCH, load_lines(scope, MARCH, []))


@pytest.mark.parametrize("return_id", ["r", None])
@pytest.mark.parametrize(("older", "newer", "has_later_row"), EVIDENT)
def test_a_cancellation_in_the_newer_export_counts(
    tmp_path, older, newer, has_later_row, return_id
):
    returns = returns_of(tmp_path, older, newer, has_later_row, return_id)
    assert returns.rows.filter(line_key=0)["cancelled"].to_list() == [True]
    lost = returns.row_days.filter(returns.row_days["outcome"] != "used")
    assert dict(lost["outcome", "rows"].rows()) == {"superseded": 1, "duplicate": 1}


@pytest.mark.parametrize(("older", "newer", "has_later_row"), UNCLEAR)
def test_without_evidence_the_run_names_both_files(tmp_path, older, newer, has_later_row):
    with pytest.raises(InputError, match="Remove the older file") as stopped:
        returns_of(tmp_path, older, newer, has_later_row)
    assert all(f"returns/{name}.csv" in str(stopped.value) for name in (older, newer))


def test_a_date_typed_in_the_future_does_not_make_an_export_newer(tmp_path):
    shop = Shop(tmp_path, orders=[line("a")])
    shop.write("returns", [returned("a", return_id="r", returned_at="2062-03-10")], "r")
    shop.write("returns", [returned("a", return_id="r")], "r (1)")
    scope = pulled(shop)
    assert load_returns(scope, MARCH, load_lines(scope, MARCH, [])).rows.height == 1
