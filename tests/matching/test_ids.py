"""Ids are compared as text, whatever values the columns happen to share."""

import random

import pytest

from fitpipe.matching.events import load_returns
from fitpipe.matching.lines import load_lines
from fitpipe.matching.predictions import choose
from tests.matching.pulled import MARCH, pulled
from tests.shop import Shop, line, returned, said

POOL = ("1", "2", "3", "12", "21")


def ids(rows, lines):
    named = lines.visible.select("line_key", order="order_id", line="line_id")
    return sorted(rows.join(named, on="line_key")["order", "line"].rows())


def test_a_return_id_may_equal_its_order_id(tmp_path):
    orders = [str(number) for number in range(250)]
    returns = [returned(order, return_id=order) for order in orders]
    scope = pulled(Shop(tmp_path, orders=[line(order) for order in orders], returns=returns))
    lines = load_lines(scope, MARCH, [])
    assert ids(load_returns(scope, MARCH, lines).rows, lines) == sorted((o, "1") for o in orders)


@pytest.mark.parametrize("seed", range(5))
def test_ids_from_one_small_pool_neither_merge_nor_cross(tmp_path, seed):
    dice = random.Random(seed)

    def draw(columns, rows):
        return sorted({tuple(dice.choices(POOL, k=columns)) for _ in range(rows)})

    sold = {key: dice.choices(POOL, k=4) for key in draw(2, 25)}
    returns, answers, visits = draw(3, 30), draw(2, 15), draw(2, 4)
    details = ("sku", "product_id", "customer_id", "session_id")
    visit = {"model": "v", "predicted_at": "2026-02-28", "recommended_size": "M"}
    shop = Shop(
        tmp_path,
        orders=[
            line(order, line_id=at, **dict(zip(details, rest, strict=True)))
            for (order, at), rest in sold.items()
        ],
        returns=[returned(order, line_id=at, return_id=own) for order, at, own in returns],
        predictions=[said(order, line_id=at) for order, at in answers]
        + [visit | {"customer_id": who, "product_id": what} for what, who in visits],
    )
    scope = pulled(shop)
    lines = load_lines(scope, MARCH, [])
    assert ids(lines.visible, lines) == list(sold)
    came_back = [key[:2] for key in returns if key[:2] in sold]
    assert ids(load_returns(scope, MARCH, lines).rows, lines) == came_back
    assert ids(choose(scope, MARCH, lines, "m").rows, lines) == [k for k in answers if k in sold]
    visited = [key for key, rest in sold.items() if tuple(rest[1:3]) in visits]
    assert ids(choose(scope, MARCH, lines, "v").rows, lines) == visited
