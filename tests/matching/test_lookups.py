from fitpipe.matching.lines import load_lines
from fitpipe.matching.lookups import load_lookups
from fitpipe.matching.month_facts import account_shared
from tests.matching.pulled import MARCH, pulled
from tests.shop import Shop, line


def test_a_row_dated_after_the_as_of_date_is_not_seen(tmp_path):
    products = [
        {"product_id": "p", "category": "dresses", "updated_at": "2026-12-31"},
        {"product_id": "p", "category": "skirts", "updated_at": "2026-12-31T23:30:00Z"},
        {"product_id": "q", "category": "coats", "updated_at": "2027-01-01"},
    ]
    orders = [line("a", product_id="p"), line("b", product_id="q")]
    settings = 'timezone = "Europe/Berlin"\nsegments = []'
    scope = pulled(Shop(tmp_path, settings, orders=orders, products=products))
    lines = load_lines(scope, MARCH, load_lookups(scope))
    assert lines.visible["category", "has_product"].rows() == [("dresses", True), (None, False)]
    accounted = account_shared(scope, {MARCH: [lines.consulted]})
    assert dict(accounted["outcome", "rows"].rows()) == {"used": 1, "after_as_of": 2}
