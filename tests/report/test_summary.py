import json
import textwrap
from datetime import date

import pytest

from fitpipe import BlockedError
from fitpipe.report.figures import percent
from fitpipe.report.products import flagged_products
from tests.report.helpers import cli, folder_of, overall
from tests.shop import Shop, line, returned, said


def show(result, *options):
    return cli("show", "--config", folder_of(result), *options)


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_the_summary_leads_with_the_answer_and_fits_a_screen(shop):
    text = show(shop).stdout
    worst = flagged_products(shop.release)["product_id"].head(3)
    others = "\nv1 ", "\nalways_fit ", "\n<i>v3 ", "\nproduct_history "
    assert in_order(text, "Use model v2", "v2 beats v1", "actual (rows)", *others, *worst)
    assert sum(len(textwrap.wrap(row, 80)) or 1 for row in text.splitlines()) <= 40
    assert "Accuracy" not in text


def test_one_model_has_the_rest_and_marks_what_advice_distorts(shop):
    parts = "holdout", "recall", "Accuracy", "baseline", "Cost is in points", "v2 is better than v1"
    last = "they are distorted", "weakest for category: jeans", "noisy label"
    assert in_order(show(shop, "--model", "v2").stdout, *parts, *last)


def test_a_selection_is_counted_again_and_given_as_data(shop):
    options = "--from", "2026-09-01", "--to", "2026-09-30", "--segment", "category=Jeans"
    found = json.loads(show(shop, *options, "--format", "json").stdout)
    month = {"grain": "month", "period_start": date(2026, 9, 1), "dimension": "category"}
    expected = shop.table("return_rates").filter(segment="jeans", **month)["lines"].item()
    assert found["returns"]["lines"] == expected
    assert found["selection"] == "from 2026-09-01 to 2026-09-30, category = Jeans"
    assert 0 < sum(map(sum, found["models"][0]["matrix"])) < expected

    whole = json.loads(show(shop, "--format", "json").stdout)
    cells = shop.table("holdout_cells").filter(model="v2", grain="all")
    assert (whole["verdict"]["model"], whole["verdict"]["basis"]) == ("v2", "holdout")
    assert (
        whole["models"][0]["matrix"][0][0] == cells.filter(meaning="caught_too_small")["lines"][0]
    )
    assert show(shop, "--recent", "--from", "2026-09-01").exit_code == 2


def test_a_range_adds_its_whole_months_to_the_days_of_the_others(shop):
    found = json.loads(show(shop, "--from=2026-07-20", "--to=2026-09-30", "--format=json").stdout)
    days = shop.table("return_rates").filter(grain="day")
    is_in = days["period_start"].is_between(date(2026, 7, 20), date(2026, 9, 30))
    assert found["returns"]["lines"] == days.filter(is_in)["lines"].sum()


@pytest.mark.parametrize(("grain", "options"), [("all", []), ("recent", ["--recent"])])
def test_figures_are_those_of_the_tables(shop, grain, options):
    text = show(shop, "--model", "v1", *options).stdout
    rows = [row.replace(",", "").split()[1:4] for row in text.splitlines()[3:6]]
    cells = (
        shop.table("holdout_cells")
        .filter(model="v1", grain=grain)
        .sort("actual_order", "predicted_order")
    )
    assert [int(lines) for row in rows for lines in row] == cells["lines"].to_list()
    for table in ("holdout_class_metrics", "corrected_metrics"):
        recall = overall(shop, table, "v1", grain).filter(class_order=0)["recall"].item()
        assert percent(recall) in text
    assert "v2: " not in text


def test_shown_advice_is_named_beside_recall_for_that_model_alone(shop):
    finding = overall(shop, "advice_outcomes", "v1")["finding"].item()
    assert in_order(show(shop, "--model", "v1").stdout, "recall", finding, "Accuracy")
    assert "followed" not in show(shop, "--model", "v2").stdout


def test_a_model_with_nothing_closed_gets_a_provisional_estimate(shop):
    early = shop.table("early_estimates").filter(model="<i>v3", grain="open", version="(all)")
    text = show(shop, "--model", "<i>v3").stdout
    assert in_order(
        text, "no labelled line yet", "Provisional", percent(early["recall_too_small"][0])
    )
    assert "Provisional" not in show(shop, "--model", "v2").stdout


def test_an_unknown_model_is_refused_with_the_known_ones(shop):
    result = show(shop, "--model", "v9")
    assert result.exit_code == 2
    assert "no model named v9. Found: <i>v3, always_fit, product_history, v1, v2." in result.stderr


@pytest.mark.parametrize("options", [[], ["--recent"]])
def test_nothing_labelled_is_said_once_and_without_a_matrix(new_shop, options):
    text = show(new_shop, *options).stdout
    assert text.count("Nothing is labelled yet") == 1
    assert "Accuracy" not in text
    assert "Early estimates: Needs" in text


def small_shop(folder, *models):
    return Shop(
        folder,
        orders=[line("1"), line("2")],
        returns=[returned("1")],
        predictions=[said(order, model=model) for model in models for order in "12"],
    )


def test_a_models_name_cannot_steer_the_terminal(tmp_path):
    text = show(small_shop(tmp_path, "[red]a\x9b2Jb").run()).stdout
    assert "[red]a\N{REPLACEMENT CHARACTER}2Jb: 2 labelled lines" in text
    assert "\x9b" not in text
    assert "Needs predictions" not in text


@pytest.mark.parametrize("was_published", [False, True])
def test_a_blocked_runs_findings_are_shown(tmp_path, was_published):
    shop = small_shop(tmp_path, "m")
    if was_published:
        shop.run()
    shop.write("orders", [])
    with pytest.raises(BlockedError) as blocked:
        shop.run(accept=())
    finding = str(blocked.value).split("\n\n")[1]
    for command in ("show", "report"):
        result = cli(command, "--config", tmp_path)
        assert result.exit_code == (0 if was_published else 3)
        assert finding in result.stderr
    if was_published:
        assert "blocked the last run" in (tmp_path / "warehouse" / "report.html").read_text("utf-8")
