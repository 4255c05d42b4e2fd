"""What sources hand on is carried through to the labels."""

import json

import pytest

import fitpipe
from tests.sources.reading import written

SETTINGS = """
[sources.orders]
path = "orders.csv"
preset = "shop.toml"
[sources.returns]
path = "loop"
preset = "loop"
accumulate = true
[sources.predictions]
path = "predictions.csv"
[labels]
returns_complete_through = 2026-12-31
"""
STATUSES = {"refunded": "Refunded", "explained": "Partially refunded", "coded": "7"}


def request(order, state, reason, parent=None):
    item = {"sku": "A", "return_reason": reason, "parent_return_reason": parent}
    own = {"id": f"R-{order}", "state": state, "created_at": "2026-01-10T10:00:00+00:00"}
    return own | {"provider_order_id": order, "line_items": [item]}


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    """Each line's rule, after a cancellation and an edit to the preset have followed a run."""
    folder = tmp_path_factory.mktemp("shop")
    usual = [str(number) for number in range(60)]
    lines = [(order, "A") for order in (*usual, *STATUSES, "worded", "withdrawn")]
    lines.append(("explained", "B"))
    orders = (f"{order},{sku},2026-01-02,{STATUSES.get(order, 'Sent')}\n" for order, sku in lines)
    written(folder, "order_id,sku,ordered_at,Status\n" + "".join(orders), "orders.csv")
    answers = "".join(f"m,{order},{sku},fit\n" for order, sku in lines)
    written(folder, f"model,order_id,sku,predicted\n{answers}", "predictions.csv")
    returns = [request(order, "open", "Too small") for order in (*usual[:20], "explained")]
    returns.append(request("worded", "open", "Zebra day", parent="Didn't like it"))
    returns.append(request("withdrawn", "open", "Too small"))
    written(folder, json.dumps(returns), "loop/open.json")
    written(folder, "", "shop.toml")
    written(folder, SETTINGS, "fitpipe.toml")
    fitpipe.run(folder, as_of="2026-12-31")
    withdrawn = request("withdrawn", "cancelled", "Too small")
    written(folder, json.dumps([withdrawn]), "loop/cancelled.json")
    written(folder, '[statuses]\n7 = "lost"', "shop.toml")
    labels = fitpipe.run(folder, as_of="2026-12-31").table("fit_labels")
    return labels.select("order_id", "rule").cast(str)


RULES = {
    "an edit to the preset is read": ("coded", {"not_delivered"}),
    "a return that is cancelled later stops counting": ("withdrawn", {"kept"}),
    "a known parent stands in for an unknown reason": ("worded", {"taste"}),
    "a refund with no return is not a fit": ("refunded", {"maybe_returned"}),
    "one return explains its order's status": ("explained", {"reason", "kept"}),
}


@pytest.mark.parametrize(("order", "expected"), RULES.values(), ids=RULES)
def test_the_rule_of_each_line(rules, order, expected):
    assert set(rules.filter(order_id=order)["rule"]) == expected
