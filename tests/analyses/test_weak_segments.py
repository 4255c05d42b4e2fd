import numpy as np
import polars as pl
import pytest

import fitpipe
from benchmarks.methods import planted
from benchmarks.methods import weak_segments as trials
from benchmarks.methods.planted import answers, by_product, published, scored, streams
from fitpipe.analyses import weak_segments
from fitpipe.analyses.weak_search import POOL

PAIRED = [["category"], ["height"], ["category", "height"]]
IS_SMALL = pl.col("label") == 0
DRESSES = pl.col("category") == "001"


@pytest.fixture(scope="module")
def lines():
    rng = np.random.default_rng(0)
    shop = planted.shop(rng, 40_000)
    height = planted.names(rng.integers(4, size=shop.height))
    return shop.with_columns(category=by_product(rng, shop, 8), height=height)


def weakened(lines, fall, segments=PAIRED):
    shift = -lines.select(fall).to_series().fill_null(0).to_numpy()
    model = answers(np.random.default_rng(1), lines, shift=shift, by_product=0.02)
    return scored(lines, {"m": model}, segments)


def flagged(month):
    rows = published(weak_segments, month).sort("rank")
    return rows.select("segment", "subsegment", "class").rows()


def notes(month):
    return " ".join(
        weak_segments.derive(planted.totals(weak_segments, [month]))["analysis_notes"]["note"]
    )


def test_a_25_point_fall_on_200_lines_of_40_products_is_found():
    assert sum(trials.finds_fall(rng, is_even=True) for rng in streams(10)) >= 9


def test_random_groups_of_products_are_seldom_flagged():
    assert sum(trials.flags_chance(rng, size=10_000, by_product=0.5) for rng in streams(20)) <= 2


def test_without_product_ids_a_segment_must_stand_out_from_the_others():
    shop = {"has_products": False, "segments": [["category"]]}
    assert sum(trials.flags_chance(rng, **shop) for rng in streams(10)) <= 1
    assert trials.finds_fall(next(streams(1)), alike=0, has_products=False)


def test_large_orders_are_not_mistaken_for_a_weakness():
    assert sum(map(trials.flags_wholesale, streams(10))) <= 1


@pytest.mark.parametrize("groups", [20, 400])
def test_random_groups_of_rentals_are_seldom_flagged(shared_data, groups):
    rentals = planted.rentals(shared_data / "renttherunway")
    assert sum(trials.flags_rentals(rng, *rentals, groups) for rng in streams(10)) <= 1


def test_the_figures_of_a_flagged_row(lines):
    month = weakened(lines, 0.3 * (DRESSES & IS_SMALL))
    (row,) = published(weak_segments, month).to_dicts()
    small = lines.with_columns(hit=month.models["m"]["predicted"] == 0).filter(IS_SMALL)
    own, rest = small.filter(DRESSES)["hit"], small.filter(~DRESSES)["hit"]
    assert (row["support"], row["recall"]) == (own.len(), pytest.approx(own.mean()))
    assert row["excess_cost"] == pytest.approx(5 * own.len() * (rest.mean() - own.mean()))
    assert row["recall"] < row["shrunk_recall"] < row["rest_recall"] == pytest.approx(rest.mean())


def test_a_child_is_kept_only_if_it_is_worse_than_its_parent(lines):
    petite = pl.col("height") == "000"
    found = flagged(weakened(lines, (DRESSES & IS_SMALL) * (0.25 + 0.33 * petite)))
    assert [row for row in found if row[0] == "001"] == [
        ("001", "(all)", "too_small"),
        ("001", "000", "too_small"),
    ]


def test_a_weakness_spread_over_thin_segments_is_found_in_their_pool(lines):
    is_niche = pl.col("product") < 150
    niche = lines.with_columns(brand=pl.when(is_niche).then("product").otherwise(-1))
    month = weakened(niche, 0.2 * (is_niche & IS_SMALL), [["brand"]])
    assert flagged(month) == [(POOL, "(all)", "too_small")]
    assert "not thereby shown to be fine" in notes(month)


def test_a_pool_that_only_repeats_a_weak_parent_is_dropped(lines):
    sized = lines.with_columns(size=pl.when(DRESSES).then(pl.col("order") % 60).otherwise(0))
    month = weakened(sized, 0.3 * (DRESSES & IS_SMALL), [["category"], ["category", "size"]])
    assert flagged(month) == [("001", "(all)", "too_small")]


def test_one_bad_product_flags_itself_but_not_its_category(lines):
    bad = lines["product"].value_counts().sort("count", "product")["product"][-30]
    is_bad = pl.col("product") == bad
    named = lines.with_columns(product_id="product")
    month = weakened(named, 0.84 * (is_bad & (pl.col("label") == 1)), [["category"]])
    assert flagged(month) == []
    month = scored(named, {"m": month.models["m"]}, [["product_id"]])
    assert flagged(month)[0] == (str(bad), "(all)", "fit")


def test_a_named_body_area_is_tested_on_its_misfits(lines):
    areas = lines.with_columns(body_area=pl.col("height").replace("003", None))
    fall = 0.3 * pl.col("height").is_in(["002", "003"]) * (pl.col("label") != 0)
    assert flagged(weakened(areas, fall, [["body_area"]])) == [("002", "(all)", "too_large")]


def test_unscored_and_unlabelled_lines_are_left_out(lines):
    month = weakened(lines, 0.3 * (DRESSES & IS_SMALL))
    answered = month.models["m"]["predicted"]
    label = pl.when(pl.col("order") % 5 > 0).then("label")
    some = pl.select(pl.when(lines["order"] % 3 > 0).then(answered)).to_series()
    keep = (lines["order"] % 5 > 0) & (lines["order"] % 3 > 0)
    with_nulls = scored(lines.with_columns(label=label), {"m": some}, PAIRED)
    without = scored(lines.filter(keep), {"m": answered.filter(keep)}, PAIRED)
    assert published(weak_segments, with_nulls).equals(published(weak_segments, without))


def test_it_says_what_it_needs(lines):
    assert "`segments`" in notes(weakened(lines, 0.0 * IS_SMALL, []))
    unnamed = lines.with_columns(product_key=pl.lit(None, pl.UInt64))
    assert "Needs product_id" in notes(weakened(unnamed, 0.0 * IS_SMALL))


def test_matrix_finds_the_rows_that_a_run_does(lines):
    alone = lines.with_columns(order=pl.int_range(pl.len()))
    month = weakened(alone, 0.3 * (DRESSES & IS_SMALL))
    words = pl.Series(["small", "fit", "large"])
    table = alone.with_columns(a=words[alone["label"]], p=words[month.models["m"]["predicted"]])
    found = fitpipe.matrix(table, "a", "p", by=PAIRED, cluster="product").weak_segments
    columns = ["segment", "class", "support", "recall", "rest_recall", "excess_cost"]
    assert found.height == 1
    assert found.select(columns).equals(published(weak_segments, month).select(columns))


def test_matrix_counts_a_weight_as_that_many_rows_of_any_classes():
    cells = [(g, a, p, 50 if a == p else 2) for g in "xyz" for a in "abcd" for p in "abcd"]
    table = pl.DataFrame([*cells, ("y", "c", "a", 60)], ["g", "a", "p", "n"], orient="row")
    weighted = fitpipe.matrix(table, "a", "p", by="g", weight="n")
    repeated = table[np.repeat(range(table.height), table["n"])]
    assert weighted.weak_segments.equals(fitpipe.matrix(repeated, "a", "p", by="g").weak_segments)
    (row,) = weighted.to_dict()["weak_segments"]
    assert (row["segment"], row["class"], row["support"]) == ("y", "c", 116)
    assert row["excess_cost"] == pytest.approx(66 - 116 * 6 / 56)
