from dataclasses import replace

import polars as pl
import pytest

from benchmarks.methods.corrected_metrics import SHOP, STATED, summary, trials
from benchmarks.methods.known_truth import analyse, score
from fitpipe.analyses import corrected_metrics
from fitpipe.core.errors import InputError
from fitpipe.core.settings import validate
from fitpipe.demo import simulate

SMALL = replace(SHOP, lines=20_000)


def scored(shop=SMALL, segments=()):
    return score(simulate(shop), shop.last_order, segments)


def frames(lines, **settings):
    return analyse([corrected_metrics], [lines], SHOP.last_order, **settings)


def test_feedback_recovers_the_true_recall():
    found = summary(trials(replace(SHOP, lines=100_000, surveyed=0.1), 3))
    assert found["raw_error"] > 0.05
    assert found["within_2_points"] == 1


def test_stated_ranges_hold_the_true_recall():
    rows = trials(replace(SMALL, surveyed=0), 2, noise=STATED)
    assert set(rows["method"]) == {"stated_noise"}
    assert summary(rows)["recall_covered"] == 1


def test_measured_noise_says_how_often_a_kept_line_did_not_fit():
    lines = scored(replace(SMALL, surveyed=1.0))
    kept = lines.lines.filter(rule="kept")["true_fit"]
    shares = frames(lines)["label_noise"].filter(label="fit")["share"]
    assert shares.to_list() == pytest.approx([(kept == code).mean() for code in range(3)])


@pytest.mark.parametrize("surveyed", [0, 0.002])
def test_without_enough_answers_or_stated_rates_it_says_what_it_needs(surveyed):
    found = frames(scored(replace(SMALL, surveyed=surveyed)))
    assert not {"corrected_metrics", "gap_bias"} & set(found)
    assert "[sources.feedback]" in found["analysis_notes"]["note"].item()


def test_segments_with_few_answers_have_stated_rates_or_no_row():
    lines = scored(segments=["category"])
    assert set(frames(lines)["corrected_metrics"]["dimension"]) == {"all"}
    methods = frames(lines, noise=STATED)["corrected_metrics"].select("dimension", "method")
    assert set(methods.rows()) == {("all", "feedback"), ("category", "stated_noise")}


def test_a_survey_of_keepers_alone_is_noted_and_leaves_recall_open():
    lines = scored()
    asked = lines.lines.with_columns(pl.when(~pl.col("is_returned")).then("surveyed"))
    found = frames(replace(lines, lines=asked))
    assert found["analysis_notes"]["note"].str.contains("reached 0 of").sum() == 3
    small = found["corrected_metrics"].row(0, named=True)
    assert small["recall_high"] - small["recall_low"] > 0.3


def test_lines_that_are_set_aside_are_not_counted():
    lines = scored()
    aside = pl.when(pl.col("rule") == "faulty").then(pl.lit("not_delivered")).otherwise("rule")
    changed = lines.lines.with_columns(rule=aside.cast(lines.lines["rule"].dtype))
    before, after = (frames(each)["label_noise"] for each in (lines, replace(lines, lines=changed)))
    answered = lines.lines.filter(rule="faulty")["surveyed"].count()
    assert before["answers"].sum() - after["answers"].sum() == answered > 0


@pytest.mark.parametrize("rate", [1, -0.1, 15, [0.3, 0.1], [], [0.1, 0.2, 0.3], float("nan")])
def test_a_noise_rate_must_be_a_share_or_a_range(tmp_path, rate):
    sources = {kind: {"path": "x"} for kind in ("orders", "returns", "predictions")}
    with pytest.raises(InputError, match=r"noise\.kept_too_small: give a share"):
        validate({"sources": sources, "noise": {"kept_too_small": rate}}, tmp_path)
