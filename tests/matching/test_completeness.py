"""Which patterns of daily counts hold lines back, and which are a shop's ordinary life."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars import col, lit

from fitpipe.core.holds import Hold, is_held
from fitpipe.core.rows import complete
from fitpipe.core.settings.labels import Labels
from fitpipe.matching.completeness import _counted, judge
from fitpipe.matching.daily_counts import DailyCounts, count_days

DAYS, LINES = 400, 40_000
ORDERED, BACK = col("ordered"), col("back")
_rng = np.random.default_rng(0)
SHOP = pl.DataFrame(
    {
        "ordered": _rng.integers(0, DAYS, LINES),
        "delay": 2 + _rng.gamma(3, 3.5, LINES).astype(int),
        "category": _rng.choice(["jeans", "tops", "coats", "dresses"], LINES),
        "luck": _rng.random(LINES),
        "coin": _rng.random(LINES),
    }
).with_row_index("line_key")
HALF, THIRD, JEANS = col("coin") < 1 / 2, col("coin") < 1 / 3, col("category") == "jeans"


def day(number):
    return date(2025, 1, 6) + timedelta(number)


def where(condition, then, otherwise):
    return (
        pl.when(condition)
        .then(lit(then) if isinstance(then, str) else then)
        .otherwise(lit(otherwise) if isinstance(otherwise, str) else otherwise)
    )


def judged(missing=False, rate=0.3, booked=BACK, source=None, channel=None, **labels):
    """The horizons, the holds, and the share of the missing returns' lines that are held."""
    lines = (
        SHOP.with_columns(back=ORDERED + col("delay"))
        .with_columns(back=booked)
        .with_columns(
            ordered_on=lit(day(0)) + pl.duration(days=ORDERED),
            returned_on=lit(day(0)) + pl.duration(days=BACK),
            source=lit("post") if source is None else source,
            channel=lit("web") if channel is None else channel,
            has_product=False,
            has_customer=False,
        )
    )
    back = lines.filter(col("luck") < rate, BACK < DAYS)
    seen, settings = back.remove(missing), Labels.model_validate(labels)
    orders = complete(lines.drop("source", "returned_on"), "orders")
    counts = DailyCounts.of(count_days(orders, complete(seen, "returns"), settings))
    newest = dict(counts.order_days.group_by("channel").agg(pl.max("newest_return")).rows())
    horizons, holds = judge(counts.order_days, counts.return_days, newest, settings)
    held = is_held(holds, "feed_gap", "ordered_on") | is_held(holds, "never_returned", "ordered_on")
    return horizons, holds, back.filter(missing).select(held.mean()).item()


STORES = where(THIRD, "stores", "post")
SILENT = {"source": STORES, "missing": THIRD & (BACK >= 280)}
ORDINARY = {
    "steady": {},
    "a sale with fewer returns": {"rate": where(ORDERED.is_between(200, 220), 0.17, 0.3)},
    "a return fee": {"rate": where(ORDERED > 250, 0.22, 0.3)},
    "a closure": {"booked": where(BACK.is_between(200, 215), 216, BACK)},
    "a slower carrier": {"booked": where(ORDERED > 250, BACK + 7, BACK)},
    "weekly batches": {"booked": BACK // 7 * 7 + 6},
    "monthly batches": {"booked": BACK // 30 * 30 + 29},
    "a new source takes over": {"source": where(BACK > 250, "portal", "post")},
    "it takes over by order date": {"source": where(ORDERED > 250, "portal", "post")},
    "a category that seldom comes back": {"rate": where(JEANS, 0.03, 0.3)},
    "a source declared ended": SILENT | {"few_returns": [{"source": "stores", "from": day(280)}]},
    "a source declared fitful": SILENT | {"few_returns": [{"source": "stores"}]},
    "a gap that is skipped": {
        "missing": BACK.is_between(200, 220),
        "skip": [{"from": day(160), "to": day(220)}],
    },
    "a category declared kept": {"missing": JEANS, "few_returns": [{"category": "jeans"}]},
}


@pytest.mark.parametrize("shop", ORDINARY.values(), ids=ORDINARY)
def test_nothing_is_held(shop):
    assert judged(**shop)[1] == []


FAULTS = {
    "a silent source": (SILENT, ("feed_gap", "stores")),
    "half missing": ({"missing": HALF & BACK.is_between(200, 220)}, ("feed_gap", "post")),
    "a feed that starts late": ({"missing": BACK < 150}, ("feed_gap", "post")),
    "a hole between two archives": (
        {"source": where(BACK > 200, "new", "old"), "missing": BACK.is_between(185, 200)},
        ("feed_gap", "new", "old"),
    ),
    "a gap after a declared drop": (
        {
            "missing": (HALF & (BACK >= 150)) | BACK.is_between(300, 320),
            "few_returns": [{"from": day(150)}],
        },
        ("feed_gap", "post"),
    ),
    "no jeans": ({"missing": JEANS}, ("never_returned", "jeans")),
    "no jeans, and a drop declared": (
        {"missing": JEANS, "few_returns": [{"from": day(150)}]},
        ("never_returned", "jeans"),
    ),
    "no jeans since a date": ({"missing": JEANS & (BACK > 250)}, ("feed_gap", "jeans")),
    "a channel without returns": (
        {"channel": where(THIRD, "market", "web"), "missing": THIRD},
        ("never_returned", "market"),
    ),
}


@pytest.mark.parametrize(("shop", "found"), FAULTS.values(), ids=FAULTS)
def test_the_lines_of_missing_returns_are_held(shop, found):
    _, holds, held = judged(**shop)
    assert found in [(h.rule, *(h.sources or [h.category or h.channel])) for h in holds]
    assert held > 0.95 or "few_returns" in shop


def test_a_stray_return_does_not_move_the_horizon():
    stray = SHOP.filter(col("luck") < 0.3, ORDERED + col("delay") == DAYS - 1)["line_key"][0]
    horizons, _, _ = judged(missing=(BACK > 370) & (col("line_key") != stray))
    assert day(365) <= horizons["web"] <= day(370)
    assert judged()[0] == {"web": day(DAYS - 1)}


def test_a_line_in_two_gaps_of_one_feed_waits_once():
    days = pl.DataFrame({"order_date": [day(0), day(1), day(2)], "lines": 10})
    gaps = [
        Hold(rule="feed_gap", sources=(source,), first_order=day(first), last_order=day(first + 1))
        for source, first in (("post", 0), ("post", 1), ("store", 1), ("store", 5))
    ]
    assert [hold.lines for hold in _counted(gaps, days)] == [20, 10, 20]
