"""The built-in baseline."""

from datetime import date

import polars as pl

from benchmarks.methods.harness import as_lines
from fitpipe.core.settings.scoring import Costs
from fitpipe.metrics.product_history import answers_for, label_changes, predict
from tests.shop import Shop, grid, line, returned, said

FEBRUARY, MARCH = date(2026, 2, 15), date(2026, 3, 1)


def answers(past, asked):
    """`past` has a product, a category, a label and how many such lines were known in February."""
    rows = [row[:3] for row in past for _ in range(row[3])]
    known = pl.DataFrame(rows, ["product_id", "category", "label"], orient="row")
    changes, _ = label_changes(as_lines(known.with_columns(known_on=FEBRUARY)))
    lines = as_lines(pl.DataFrame(asked, ["product_id", "category"], orient="row"))
    found = predict(lines.lazy(), answers_for(MARCH, changes, Costs()))
    return found.sort("line_key")["predicted"].to_list()


def test_it_gives_the_cheapest_answer_by_the_product_or_else_its_category_or_the_shop():
    past = [
        ("plain", "tee", "fit", 200),
        *(("tight", "tee", label, lines) for label, lines in (("too_small", 6), ("fit", 12))),
        ("unlucky", "tee", "too_small", 1),
        *(("wide", "gown", label, lines) for label, lines in (("too_large", 20), ("fit", 20))),
    ]
    asked = [("tight", "tee"), ("unlucky", "tee"), ("new", "gown"), ("new", None), (None, "tee")]
    assert answers(past, asked) == ["too_small", "fit", "too_large", "fit"]


def test_later_events_change_none_of_its_answers(tmp_path):
    past = [line(f"a{n}", ordered_at="2026-01-05", product_id="p") for n in range(10)]
    shop = Shop(tmp_path, orders=[*past, line("b", ordered_at="2026-03-20", product_id="p")])
    said_fit = [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert grid(shop.run(), "product_history") == said_fit
    shop.write("returns", [returned(f"a{n}", returned_at="2026-03-01") for n in range(10)])
    assert grid(shop.run(), "product_history") == said_fit
    shop.write("returns", [returned(f"a{n}", returned_at="2026-02-28") for n in range(10)])
    assert grid(shop.run(), "product_history") == [[0, 0, 0], [1, 0, 0], [0, 0, 0]]

    shop.write("predictions", [said("b", "large", model="product_history")])
    assert grid(shop.run(), "product_history") == [[0, 0, 0], [0, 0, 1], [0, 0, 0]]
    shop.write("predictions", [])
    shop.configure("product_history = false")
    assert shop.run().table("confusion_cells").is_empty()
