from datetime import date

import numpy as np
import polars as pl
import pytest

from benchmarks.methods import advised, planted
from benchmarks.methods import model_comparisons as trials
from benchmarks.methods.harness import analysed
from benchmarks.methods.planted import answers, streams
from fitpipe.analyses import advice_outcomes, model_comparisons
from fitpipe.core.settings.scoring import Costs

SMALL, FIT, LARGE = "too_small", "fit", "too_large"
MARCH, APRIL = date(2026, 3, 2), date(2026, 4, 2)


def table(*groups, **options):
    """Each group is a number of lines and their columns. Those of a model start with its name."""
    rows = pl.DataFrame(
        [row for times, row in groups for _ in range(times)], infer_schema_length=None
    )
    predictions = {
        model: rows.select(pl.col(f"^{model}_.*$").name.map(lambda name: name[2:]), predicted=model)
        for model in "ab"
    }
    analyses = [model_comparisons.ANALYSIS, advice_outcomes.ANALYSIS]
    return analysed(analyses, rows, predictions, **options)["model_comparisons"]


def overall(*groups):
    return table(*groups).row(0, named=True)


def line(label, a, b, **more):
    return {"label": label, "a": a, "b": b, "order_date": MARCH, "is_unexplained": not label} | more


def test_costs_recalls_and_unscored_lines():
    row = overall(
        (2, line(SMALL, SMALL, FIT)),
        (1, line(LARGE, FIT, LARGE)),
        (7, line(FIT, FIT, FIT)),
        (3, line(None, FIT, FIT)),
        (4, line(SMALL, SMALL, None)),
        (5, line(FIT, None, None, order_date=APRIL)),
    )
    expected = {
        "shared_lines": 10,
        "cost_a": 0.3,
        "cost_b": 1,
        "cost_difference": -0.7,
        "adjusted_cost_difference": -14 / 13,
        "too_small_recall_difference": 1,
        "too_large_recall_difference": -1,
        "unscored_lines_a": 5,
        "unscored_lines_b": 9,
        "unscored_misfits_b": 4,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert (row["basis"], row["winner"]) == ("all_lines", None)


def shown(holdout, **more):
    """`a` is live, and better. Where it was shown, its hits are gone."""
    given = {"a_holdout": holdout} | more
    groups = [(20, line(SMALL, FIT, SMALL, **given)), (100, line(FIT, FIT, FIT, **given))]
    return groups if holdout is False else [*groups, (60, line(SMALL, SMALL, FIT, **given))]


BASES = {
    "a holdout decides": (shown(False) + shown(True), ("holdout", 180, "a")),
    "no holdout, no verdict": (shown(False), (None, 120, None)),
    "lines that merely saw no advice are no holdout": (
        shown(False) + shown(None, a_shown=False),
        (None, 300, None),
    ),
    "a month before the launch is as good": (
        shown(None) + shown(False, order_date=APRIL),
        ("holdout", 180, "a"),
    ),
}


@pytest.mark.parametrize(("groups", "expected"), BASES.values(), ids=BASES)
def test_the_verdict_rests_on_lines_that_advice_could_not_reach(groups, expected):
    row = overall(*groups)
    assert (row["basis"], row["shared_lines"], row["winner"]) == expected
    assert row["lines_needed"] > 0
    assert row["shown_share_a"] > row["shown_share_b"] == 0


def test_the_right_size_beats_the_right_direction():
    def sized(label, a, b, right):
        steps = {"a_recommended_steps": a, "b_recommended_steps": b, "right_size_steps": right}
        return line(label, label, label, **steps)

    row = overall(
        (40, sized(SMALL, 1, 4, 1)), (60, sized(SMALL, 1, 4, None)), (300, sized(FIT, 0, 0, 0))
    )
    assert (row["basis"], row["winner"], row["sized_misfits"]) == ("right_size", "a", 40)
    assert (row["cost_difference"], row["size_cost_difference"]) == (0, -100 * 5 / 400)
    assert (row["right_size_share_a"], row["right_size_share_b"]) == (1, 0)


def test_ten_lines_that_agree_crown_nobody():
    row = overall((10, line(FIT, FIT, SMALL)))
    assert (row["cost_difference"], row["winner"]) == (-1, None)


def test_models_that_share_no_line_have_a_row_without_figures():
    rows = table((1, line(FIT, FIT, None)), (1, line(FIT, None, FIT)))
    assert rows.select("shared_lines", "cost_difference", "winner").rows() == [(0, None, None)]


def test_a_winner_is_named_only_where_it_is_better_and_a_body_area_has_no_cost():
    rows = table(
        (60, line(SMALL, SMALL, FIT, by_brand="x", body_area="waist")),
        (60, line(SMALL, FIT, FIT, by_brand="y", body_area="hips")),
        segments=["brand", "body_area"],
    )
    assert rows.select(
        "segment", "cost_difference", "too_small_recall_difference", "winner"
    ).rows() == [
        ("(all)", -2.5, 0.5, "a"),
        ("hips", None, 0, None),
        ("waist", None, 1, None),
        ("x", -5, 1, "a"),
        ("y", 0, 0, None),
    ]


@pytest.mark.parametrize("cluster", ["order", "product"])
def test_the_interval_is_about_as_wide_as_the_clustered_one(cluster):
    rng = np.random.default_rng(0)
    lines = planted.shop(rng, 20_000, products=300, lines_per_order=10)
    luck = {"by_order": 0, "by_product": 0} | {f"by_{cluster}": 0.6}
    models = {name: answers(rng, lines, **luck) for name in "ab"}
    row = trials.overall(*trials.as_facts(lines, models))
    a, b = (np.array(Costs().matrix())[lines["label"], models[name]] for name in "ab")
    residuals = np.bincount(lines[cluster], a - b - (a - b).mean())
    width = 2 * 1.96 * np.sqrt((residuals**2).sum()) / lines.height
    assert width > 1.4 * 2 * 1.96 * (a - b).std() / np.sqrt(lines.height)
    assert row["cost_difference_high"] - row["cost_difference_low"] == pytest.approx(width, 0.25)


def test_luck_shared_within_products_seldom_crowns_an_equal_model():
    runs = trials.equal_models(25, products=100, alike=0.3)
    assert sum(map(trials.has_winner, runs)) <= 3


@pytest.mark.parametrize("shoppers", advised.SHOPPERS)
def test_an_obeyed_model_still_wins_and_without_a_holdout_neither_does(shoppers):
    shop = {"obedience": 0.9, "shoppers": shoppers}
    assert trials.winners(1, 200_000, trials.FAR, **shop) == ["live"]
    assert trials.winners(2, 20_000, trials.FAR, holdout=0, **shop) == [None, None]


def test_blanking_a_fifth_of_the_rentals_reasons_never_crowns_the_other_model(shared_data):
    rentals = planted.rentals(shared_data / "renttherunway")
    for row in (trials.blanked(rng, *rentals, 0.2) for rng in streams(2)):
        assert row["cost_difference"] < 0 < row["adjusted_cost_difference"]
        assert row["winner"] is None
