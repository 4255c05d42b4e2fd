"""A selection counts the lines of its days, wherever they are stored."""

from datetime import date

from fitpipe.core.settings.load import load
from fitpipe.pipeline.recount import Selection, recount
from fitpipe.store import Warehouse
from tests.shop import Shop, line


def test_a_line_added_to_an_order_of_the_month_before_is_selected(tmp_path):
    added = line("1", line_id="2", ordered_at="2026-04-02")
    shop = Shop(tmp_path, orders=[line("1"), added, line("2", ordered_at="2026-04-03")])
    shop.run()
    april = recount(Warehouse(load(shop.config)), Selection(start=date(2026, 4, 1)))
    rates = april.scan("return_rates").filter(grain="all", dimension="all").collect()
    assert rates["lines"].item() == 2
