import polars as pl

from fitpipe.core.settings.load import load
from fitpipe.core.tables import tables
from fitpipe.pipeline.explain import explain
from fitpipe.report.explanation import explanation_lines
from fitpipe.store import Warehouse
from tests.shop import Shop, labels, line, returned, said

REMARK = "my stoma bag shows - ring Jo Moss on 0770 0900123"


def test_nothing_that_one_customer_typed_is_published(tmp_path):
    areas = [REMARK, "Moss" * 1250, "Moss" * 1250, "Bust", *["back yoke"] * 5, *["Moss" * 1250] * 5]
    returns = [returned(str(n), body_area=area) for n, area in enumerate(areas)]
    returns[0] |= {"exchange_size": "L / Jo Moss"}
    returns += [returned(f"r{n}", "R" + "moss" * 1250) for n in range(5)]
    orders = [row["order_id"] for row in returns]
    skip = 'labels.skip = [{ body_type = "staff" }]'
    shop = Shop(
        tmp_path,
        f'segments = ["body_area", "status"]\n{skip}',
        orders=[line(order, size="M", customer_id=order, status="new") for order in orders],
        returns=returns,
        predictions=[said(order) for order in orders],
        customers=[
            {"customer_id": "0", "body_type": REMARK},
            {"customer_id": "1", "body_type": "pear"},
        ],
    )
    # The column is cached unpooled while it is no segment.
    shop.run()
    shop.configure(f'segments = ["body_area", "body_type", "status"]\n{skip}')
    result = shop.run()
    assert [labels(result, "body_area")[order] for order in "0134"] == [
        *("(rare)", "(rare)", "chest", "back yoke")
    ]
    segments = result.table("segment_metrics").filter(dimension="body_type")["segment"]
    assert set(segments) == {"(rare)", "pear", "(unknown)"}
    shown = [result.table(name).select(pl.col(pl.String)).write_csv() for name in tables()]
    shown += explanation_lines(explain(Warehouse(load(shop.config)), "0"))
    assert "moss" not in "".join(shown).lower()
