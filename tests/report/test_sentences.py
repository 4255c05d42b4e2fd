import json
from dataclasses import replace

import polars as pl
import pytest

from fitpipe.report import sentences
from fitpipe.report.cards import cards
from fitpipe.report.figures import percent, segment_title
from fitpipe.report.page_data import page_data
from tests.report.helpers import standing, weighted

GOOD = [[80, 20, 0], [50, 900, 50], [0, 40, 60]]


@pytest.mark.parametrize(
    ("share", "text"),
    [
        *((0.9996, ">99.9%"), (1, "100.0%"), (1 - 1e-16, "100.0%"), (0.9994, "99.9%")),
        *((0.0004, "<0.1%"), (0, "0.0%"), (-1e-18, "0.0%"), (None, "n/a")),
    ],
)
def test_only_all_is_100_percent_and_only_none_is_0(share, text):
    assert percent(share) == text


COSTS = {
    "a good model": (GOOD, 'It beats always answering "fits": its mistakes cost 60% less.'),
    "always fit": ([[0, 9, 0], [0, 90, 0], [0, 9, 0]], 'no better than always answering "fits".'),
    "one lucky hit": ([[1, 9, 0], [0, 90, 0], [0, 9, 0]], "does not clearly beat always"),
    "false warnings": ([[9, 0, 0], [500, 9, 0], [0, 9, 0]], "does worse than always answering"),
    "mostly too small": (
        [[60, 40, 0], [0, 100, 0], [0, 0, 0]],
        'worse than always answering "too small": its mistakes cost 100% more.',
    ),
}


@pytest.mark.parametrize(("grid", "words"), COSTS.values(), ids=COSTS)
def test_cost_is_set_against_the_best_constant_answer(grid, words):
    assert words in sentences.cost(standing(weighted(grid)).matrices)


TITLES = {
    ("height_cm", "<160", "(all)"): "height: under 160 cm",
    ("category+age", "jeans", "30 to <40"): "category: jeans, age: 30 to under 40",
    ("weight_kg", "80+", "(all)"): "weight: 80 kg and over",
    ("shown", "true", "(all)"): "advice shown: yes",
    ("body_type", "(unknown)", "(all)"): "body type: not known",
}


@pytest.mark.parametrize(("key", "title"), TITLES.items())
def test_a_segment_is_titled_in_words(key, title):
    assert (
        segment_title(dict(zip(("dimension", "segment", "subsegment"), key, strict=True))) == title
    )


def test_the_commonest_confusion_is_named_for_any_classes():
    pets = standing(weighted([[5, 1], [3, 9]], ["cat", "dog"])).matrices
    assert '"dog" called "cat": 3 lines, or 25.0% of that class' in sentences.confusion(pets)
    assert sentences.confusion(standing(weighted([[5, 0], [0, 9]], "ab")).matrices) == ""


def test_no_side_is_taken_where_raw_and_adjusted_cost_disagree():
    matrices = standing(weighted(GOOD)).matrices
    reversed_by_adjusting = matrices.segments.with_columns(
        unexplained_lines=50, adjusted_cost_per_line=0.9, adjusted_baseline_cost_per_line=0.8
    )
    assert "not clearly beat" in sentences.cost(replace(matrices, segments=reversed_by_adjusting))


def test_sentences_follow_the_classes_in_any_spelling_and_order():
    usual = standing(weighted(GOOD)).matrices
    turned = standing(weighted(GOOD), classes=["big", "small", "fits"]).matrices
    assert sentences.catches(usual) == (
        "It catches 80.0% of too-small garments and 60.0% of too-large garments. "
        "Of those that fit, 10.0% get a false warning."
    )
    for sentence in (sentences.catches, sentences.cost, sentences.lean):
        assert sentence(turned) == sentence(usual)


def test_an_absent_class_is_named_and_gets_no_rate():
    matrices = standing(weighted([[3, 1, 0], [0, 5, 0], [0, 0, 0]])).matrices
    assert "too-small garments. No line is labelled too-large." in sentences.catches(matrices)
    assert sentences.lean(matrices) == ""


@pytest.fixture(scope="module")
def brands():
    grids = {
        "sound": [[800, 200, 0], [500, 9000, 500], [0, 400, 600]],
        "often returned": [[1650, 350, 0], [50, 900, 50], [0, 380, 620]],
        "unlucky": [[0, 1, 0], [0, 0, 0], [0, 0, 0]],
        "weak": [[60, 240, 0], [50, 900, 50], [0, 40, 60]],
    }
    return standing(pl.concat(weighted(g, brand=name) for name, g in grids.items()), by="brand")


def test_the_weakest_segment_is_named_and_thin_ones_are_not_passed(brands):
    text = sentences.weakest(brands)
    assert text.startswith("It is weakest for brand: weak (too-small recall 20.0%")
    assert text.endswith("not shown to be fine: 1 of 4 segments.")


def test_cards_rank_by_the_models_errors_and_not_by_return_rate_or_luck(brands):
    assert [(values[0], marks) for _, _, values, marks, *_ in cards(brands)] == [
        *(("weak", ["weak"]), ("unlucky", ["thin"]), ("sound", []), ("often returned", []))
    ]


def test_cards_that_do_not_fit_are_counted(brands):
    (few,) = json.loads(page_data([brands], None, 400))["models"]
    assert 0 < len(few["cards"]) < few["segments"] == 4
