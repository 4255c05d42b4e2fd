import numpy as np
import polars as pl
import pytest

import fitpipe
from benchmarks.methods import planted
from benchmarks.methods import weak_segments as trials
from benchmarks.methods.harness import totals_of
from benchmarks.methods.planted import answers, by_product, streams
from fitpipe.analyses.weak_search import POOL
from fitpipe.analyses.weak_segments import ANALYSIS, BY_CLUSTER, BY_SEGMENT
from fitpipe.core.facts import PRODUCT_HISTORY
from fitpipe.report.matrices import standing_of
from fitpipe.report.sentences import weakest

PAIRED = [["category"], ["height"], ["category", "height"]]
IS_SMALL = pl.col("label") == 0
DRESSES = pl.col("category") == "001"


@pytest.fixture(scope="module")
def lines():
    rng = np.random.default_rng(0)
    shop = planted.shop(rng, 40_000)
    height = planted.names(rng.integers(4, size=shop.height))
    return shop.with_columns(category=by_product(rng, shop, 8), height=height)


def weakened(lines, fall):
    shift = -lines.select(fall).to_series().fill_null(0).to_numpy()
    model = answers(np.random.default_rng(1), lines, shift=shift, by_product=0.02)
    return lines.with_columns(predicted=model)


def analysed(lines, segments=PAIRED, **options):
    model = lines.select("^(predicted|recommended_steps)$")
    return planted.analysed(ANALYSIS, lines, {"m": model}, segments, **options)


def flagged(lines, segments=PAIRED):
    return (
        analysed(lines, segments)["weak_segments"].select("segment", "subsegment", "class").rows()
    )


def test_lines_are_counted_by_bucket_of_products_and_of_customers():
    lines = pl.DataFrame(
        {
            "by_category": ["tops", "tops", "tops", "jeans", "jeans"],
            "product_id": ["a", "a", None, "b", "b"],
            "customer_id": "c",
            "label": ["fit", "fit", "fit", "fit", None],
            "predicted": ["fit", "too_small", "fit", "fit", "fit"],
        }
    )
    models = {"m": lines, PRODUCT_HISTORY: lines}
    totals = totals_of([BY_SEGMENT, BY_CLUSTER], lines, models, segments=["category"])
    buckets = totals.sums(BY_SEGMENT).select("segment", pl.col("bucket").is_null(), "lines", "hits")
    assert sorted(buckets.rows()) == [
        ("jeans", False, 1, 1),
        ("tops", False, 2, 1),
        ("tops", True, 1, 1),
    ]
    clusters = totals.sums(BY_CLUSTER)
    assert sorted(clusters.drop_nulls("product_bucket")["lines"]) == [1, 2]
    assert clusters.drop_nulls("customer_bucket").select("lines", "hits").rows() == [(4, 3)]


def test_a_25_point_fall_on_200_lines_of_40_products_is_found():
    assert all(trials.finds_fall(rng, is_even=True) for rng in streams(2))


@pytest.mark.parametrize("ids", planted.PRODUCT_IDS)
def test_random_groups_of_products_are_not_flagged_whatever_names_the_product(ids):
    shop = {"segments": [["department"], ["category"]], "products": 200, "size": 20_000}
    assert not any(trials.flags_chance(rng, ids, **shop) for rng in streams(2))


def test_without_product_ids_the_skus_stem_serves():
    assert trials.finds_fall(next(streams(1)), ids="SKUs that end in a size", is_even=True)


def test_with_no_ids_at_all_a_large_fall_in_a_large_segment_is_found():
    assert trials.finds_large_fall(next(streams(1)))


def test_large_orders_are_not_mistaken_for_a_weakness():
    assert sum(map(trials.flags_wholesale, streams(2))) == 0


@pytest.mark.parametrize("ids", ["product_id", "none"])
def test_random_groups_of_rentals_are_not_flagged(shared_data, ids):
    rentals = planted.rentals(shared_data / "renttherunway")
    assert not any(trials.flags_rentals(rng, *rentals, 20, ids) for rng in streams(2))


def test_the_figures_of_a_flagged_row(lines):
    lines = weakened(lines, 0.3 * (DRESSES & IS_SMALL))
    (row,) = analysed(lines)["weak_segments"].to_dicts()
    small = lines.filter(IS_SMALL).with_columns(hit=pl.col("predicted") == 0)
    own, rest = small.filter(DRESSES)["hit"], small.filter(~DRESSES)["hit"]
    assert (row["support"], row["recall"]) == (own.len(), pytest.approx(own.mean()))
    assert row["excess_cost"] == pytest.approx(5 * own.len() * (rest.mean() - own.mean()))
    assert row["recall"] < row["shrunk_recall"] < row["rest_recall"] == pytest.approx(rest.mean())
    assert (row["cause"], row["rank"]) == ("model", 1)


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
    found = analysed(weakened(niche, 0.2 * (is_niche & IS_SMALL)), [["brand"]])
    assert found["weak_segments"].select("segment", "cause").rows() == [(POOL, "thin_segments")]
    assert "not thereby shown to be fine" in found["analysis_notes"]["note"].item()


def test_a_pool_that_only_repeats_a_weak_parent_is_dropped(lines):
    sized = lines.with_columns(length=pl.when(DRESSES).then(pl.col("order") % 60).otherwise(0))
    sized = weakened(sized, 0.3 * (DRESSES & IS_SMALL))
    assert flagged(sized, [["category"], ["category", "length"]]) == [("001", "(all)", "too_small")]


def test_a_missing_value_is_not_the_models_weak_spot(lines):
    lines = weakened(lines, 0.3 * (DRESSES & IS_SMALL))
    found = analysed(lines.with_columns(pl.col("category").replace("001", None)), [["category"]])
    assert found["weak_segments"]["cause"].to_list() == ["unknown_value"]


@pytest.mark.parametrize("shoppers", [{"false_reasons": 0.2}, {"kept": 0.7}])
def test_nor_is_a_differing_return_rate(shoppers):
    assert trials.causes_of_returns(next(streams(1)), **shoppers) == {"return_rate"}


def test_a_size_models_misses_at_the_end_of_the_range_are_left_out(lines):
    is_gap = DRESSES & IS_SMALL & (pl.col("order") % 2 == 0)
    lines = weakened(lines, 0.59 * is_gap).with_columns(is_range_gap=is_gap)
    assert flagged(lines)[0] == ("001", "(all)", "too_small")
    assert flagged(lines.with_columns(recommended_steps=0)) == []


def test_one_bad_product_flags_itself_but_not_its_category(lines):
    bad = lines["product"].value_counts().sort("count", "product")["product"][-30]
    lines = weakened(lines, 0.84 * ((pl.col("product") == bad) & (pl.col("label") == 1)))
    assert flagged(lines, [["category"]]) == []
    assert flagged(lines, [["product"]])[0] == (str(bad), "(all)", "fit")


def test_a_named_body_area_is_tested_on_its_misfits(lines):
    areas = lines.with_columns(body_area=pl.col("height").replace("003", None))
    fall = 0.3 * pl.col("height").is_in(["002", "003"]) * (pl.col("label") == 2)
    assert flagged(weakened(areas, fall), [["body_area"]]) == [("002", "(all)", "too_large")]


def test_it_says_what_it_needs(lines):
    lines = weakened(lines.head(2000), 0.0 * IS_SMALL)
    assert "`segments`" in analysed(lines, [])["analysis_notes"].filter("is_unused")["note"].item()
    assert "Needs product_id" in analysed(lines, ids="barcodes")["analysis_notes"]["note"][0]


def test_matrix_finds_the_rows_that_a_run_does(lines):
    lines = weakened(lines, 0.3 * (DRESSES & IS_SMALL))
    words = pl.Series(["small", "fit", "large"])
    table = lines.with_columns(a=words[lines["label"]], p=words[lines["predicted"]])
    found = fitpipe.matrix(table, "a", "p", by=PAIRED, cluster="product").weak_segments
    columns = ["segment", "class", "support", "recall", "rest_recall", "excess_cost"]
    assert found.height == 1
    assert found.select(columns).equals(analysed(lines)["weak_segments"].select(columns))


def test_matrix_counts_a_weight_as_that_many_rows_of_any_classes():
    cells = [(g, a, p, 50 if a == p else 2) for g in "xyz" for a in "abcd" for p in "abcd"]
    table = pl.DataFrame([*cells, ("y", "c", "a", 60)], ["g", "a", "p", "n"], orient="row")
    weighted = fitpipe.matrix(table, "a", "p", by="g", weight="n")
    repeated = table[np.repeat(range(table.height), table["n"])]
    assert weighted.weak_segments.equals(fitpipe.matrix(repeated, "a", "p", by="g").weak_segments)
    (row,) = weighted.to_dict()["weak_segments"]
    assert (row["segment"], row["class"], row["support"]) == ("y", "c", 116)
    assert row["excess_cost"] == pytest.approx(66 - 116 * 6 / 56)


def test_the_headline_names_no_missing_value_though_it_is_flagged():
    rows = [(g, "a", p, n) for g in "xy" for p, n in (("a", 900), ("b", 100))]
    table = pl.DataFrame([*rows, (None, "a", "b", 500)], ["g", "a", "p", "n"], orient="row")
    found = fitpipe.matrix(table, "a", "p", by="g", weight="n")
    frames = found.confusion_cells, found.class_metrics, found.segment_metrics, found.weak_segments
    assert found.weak_segments["segment"].to_list() == ["(unknown)"]
    assert weakest(standing_of("m", *frames)).startswith("No segment is clearly its weak spot")
