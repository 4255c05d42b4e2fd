from dataclasses import replace

import polars as pl
import pytest

from benchmarks.methods.corrected_metrics import SHOP, STATED, summary, trials
from benchmarks.methods.harness import analysed
from benchmarks.methods.known_truth import facts
from fitpipe.analyses.corrected_metrics import ANALYSIS
from fitpipe.core.classes import CLASSES
from fitpipe.core.errors import InputError
from fitpipe.core.facts import PRODUCT_HISTORY
from fitpipe.core.settings import validate
from fitpipe.demo import simulate

SMALL = replace(SHOP, lines=20_000)


@pytest.fixture(scope="module")
def shop():
    return facts(simulate(SMALL), SMALL.last_order, ["category"])


def surveyed(*rows):
    """The analysis of lines given as label, predicted, survey answer and how many."""
    names = ["label", "predicted", "surveyed", "lines"]
    lines = pl.DataFrame(rows, names, orient="row").select(pl.all().repeat_by("lines").explode())
    return analysed([ANALYSIS], lines, {"m": lines, PRODUCT_HISTORY: lines})


def test_feedback_recovers_the_true_recall():
    found = summary(trials(replace(SHOP, lines=100_000, surveyed=0.1), 2))
    assert found["raw_error"] > 0.05
    assert found["within_2_points"] == 1


def test_stated_ranges_hold_the_true_recall():
    rows = trials(replace(SMALL, surveyed=0), 2, noise=STATED)
    assert set(rows["method"]) == {"stated_noise"}
    assert summary(rows)["recall_covered"] == 1


def test_kept_misfits_and_excluded_returns_are_shared_out_as_the_answers_fell():
    found = surveyed(
        ("too_small", "too_small", "too_small", 600),
        ("fit", "fit", "fit", 900),
        ("fit", "fit", "too_small", 100),
        ("fit", "fit", None, 1000),
        (None, "fit", "too_small", 100),
        (None, "fit", None, 100),
    )
    small = found["corrected_metrics"].row(0, named=True)
    assert (small["raw_recall"], small["recall"]) == (1, pytest.approx(600 / 1000))
    assert small["recall_low"] < 0.6 < small["recall_high"] < 0.7
    assert found["label_noise"].filter(label="fit")["share"].to_list() == [0.1, 0.9, 0]
    assert found["label_noise"].filter(label="excluded")["answers"].to_list() == [100, 0, 0]
    fitting = found["fitting_shares"].filter(actual="fit", predicted="fit")
    assert fitting["fitting_share"].item() == pytest.approx(0.9)
    assert found["corrected_metrics"].select("model", "class").rows() == [("m", c) for c in CLASSES]


@pytest.mark.parametrize(("answer", "is_unused"), [(None, True), ("fit", False)])
def test_without_enough_answers_or_stated_rates_it_says_what_it_needs(answer, is_unused):
    found = surveyed(("fit", "fit", answer, 99))
    assert not {"corrected_metrics", "gap_bias"} & set(found)
    (note,) = found["analysis_notes"].to_dicts()
    assert "[sources.feedback]" in note["note"]
    assert note["is_unused"] == is_unused


def test_segments_with_few_answers_have_stated_rates_or_no_row(shop):
    plain, stated = (
        analysed([ANALYSIS], *shop, segments=["category"], noise=noise)["corrected_metrics"]
        for noise in ({}, STATED)
    )
    assert set(plain["dimension"]) == {"all"}
    methods = set(stated.select("dimension", "method").rows())
    assert methods == {("all", "feedback"), ("category", "stated_noise")}


def test_a_survey_of_keepers_alone_is_noted_and_leaves_recall_open(shop):
    lines, models = shop
    keepers = lines.with_columns(pl.when(~pl.col("is_returned")).then("surveyed"))
    found = analysed([ANALYSIS], keepers, models)
    assert found["analysis_notes"]["note"].str.contains("reached 0 of").sum() == 3
    small = found["corrected_metrics"].row(0, named=True)
    assert small["recall_high"] - small["recall_low"] > 0.3


def test_answers_on_lines_that_are_not_closed_are_not_counted():
    lines = pl.DataFrame({"label": ["fit", None], "is_closed": [True, False], "surveyed": "fit"})
    assert analysed([ANALYSIS], lines, {})["label_noise"]["answers"].to_list() == [0, 1, 0]


@pytest.mark.parametrize("rate", [1, -0.1, 15, [0.3, 0.1], [], [0.1, 0.2, 0.3], float("nan")])
def test_a_noise_rate_must_be_a_share_or_a_range(tmp_path, rate):
    sources = {kind: {"path": "x"} for kind in ("orders", "returns", "predictions")}
    with pytest.raises(InputError, match=r"noise\.kept_too_small: give a share"):
        validate({"sources": sources, "noise": {"kept_too_small": rate}}, tmp_path)
