import numpy as np
import polars as pl
import pytest

from benchmarks.methods import model_comparisons as trials
from benchmarks.methods import planted
from benchmarks.methods.planted import answers, published, scored, streams
from fitpipe.analyses import model_comparisons

COSTS = np.array(planted.SETTINGS.costs.matrix())


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    lines = planted.shop(rng, 20_000, lines_per_order=4)
    lines = lines.with_columns(group=planted.names(rng.integers(3, size=lines.height)))
    better = 0.1 * (lines["group"] == "000").to_numpy()
    luck = {"by_order": 0.6, "by_product": 0}
    return lines, {"a": answers(rng, lines, shift=better, **luck), "b": answers(rng, lines, **luck)}


def only(values, keep):
    return pl.select(pl.when(keep).then(values)).to_series()


def test_equal_models_seldom_have_a_winner_though_an_orders_lines_are_alike():
    runs = [trials.equal_models(rng, 2000, lines_per_order=10) for rng in streams(60)]
    assert sum(map(trials.has_winner, runs)) <= 5
    assert sum(trials.has_winner(rows, "category") for rows in runs) <= 4


def test_the_interval_is_the_one_clustered_by_order(shop):
    lines, models = shop
    row = published(model_comparisons, scored(lines, models)).row(0, named=True)
    a, b = (COSTS[lines["label"], models[name]] for name in "ab")
    by_order = np.bincount(lines["order"], a - b - (a - b).mean())
    width = 2 * 1.96 * np.sqrt((by_order**2).sum()) / lines.height
    assert (row["cost_a"], row["cost_difference"]) == pytest.approx((a.mean(), (a - b).mean()))
    assert row["cost_difference_high"] - row["cost_difference_low"] == pytest.approx(width, 0.01)
    caught = [(models[name].filter(lines["label"] == 2) == 2).mean() for name in "ab"]
    assert row["too_large_recall_difference"] == pytest.approx(caught[0] - caught[1])


def test_a_winner_is_named_only_where_it_is_better(shop):
    rows = published(model_comparisons, scored(*shop, [["group"]]))
    assert rows["winner"].to_list() == ["a", "a", None, None]


def test_ten_lines_that_agree_crown_nobody():
    lines = planted.shop(np.random.default_rng(0), 10).with_columns(label=pl.lit(1, pl.UInt8))
    rows = published(
        model_comparisons, scored(lines, {"a": lines["label"], "b": lines["label"] - 1})
    )
    assert rows.select("cost_difference", "winner").row(0) == (-1, None)


def test_blanking_a_fifth_of_the_rentals_reasons_never_crowns_the_other_model(shared_data):
    rentals = planted.rentals(shared_data / "renttherunway")
    assert trials.blanked(next(streams(1)), *rentals, 0)["winner"] == "boosted_balanced"
    for row in (trials.blanked(rng, *rentals, 0.2) for rng in streams(5)):
        assert row["cost_difference"] < 0 < row["adjusted_cost_difference"]
        assert row["winner"] is None


def test_unscored_lines_include_months_that_a_model_never_saw(shop):
    lines, models = shop
    is_kept = lines["label"] == 1
    months = [
        scored(lines, {"a": models["a"], "b": only(models["b"], is_kept)}),
        scored(lines, {"a": models["a"]}),
        scored(lines, {}),
    ]
    row = published(model_comparisons, *months).row(0, named=True)
    fits, misfits = is_kept.sum(), (~is_kept).sum()
    assert (row["shared_lines"], row["unscored_lines_a"]) == (fits, lines.height)
    assert row["unscored_lines_b"] == 3 * lines.height - fits
    assert row["unscored_misfits_b"] == 3 * misfits


def test_models_that_share_no_line_have_a_row_without_figures(shop):
    lines, models = shop
    months = [scored(lines, {name: models[name]}, [["group"]]) for name in models]
    rows = published(model_comparisons, *months)
    assert rows.select("shared_lines", "cost_difference", "q_value", "winner").rows() == [
        (0, None, None, None)
    ]


def test_a_body_area_has_recalls_but_no_cost(shop):
    lines, models = shop
    month = scored(lines.with_columns(body_area="group"), models, [["body_area"]])
    areas = published(model_comparisons, month).filter(dimension="body_area")
    assert areas["too_small_recall_difference"].null_count() == 0
    undefined = areas.select("cost_difference", "fit_recall_difference", "winner")
    assert undefined.null_count().row(0) == (3, 3, 3)


def test_one_model_gets_a_note(shop):
    month = scored(shop[0], {"a": shop[1]["a"]})
    found = model_comparisons.derive(planted.totals(model_comparisons, [month]))
    assert list(found) == ["analysis_notes"]
    assert "two or more models" in found["analysis_notes"]["note"].item()
