"""What the report shows, in headless Chromium."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import fitpipe
from fitpipe.demo import Shop, simulate
from fitpipe.report import write_report
from fitpipe.report.figures import interval, percent
from fitpipe.report.products import flagged_products
from tests.report.helpers import BRANDS, END, overall, pick, table_report, texts

pytestmark = pytest.mark.server
MODEL = "[data-model]:visible"


def counts(page, selector):
    return [int(text.replace(",", "")) for text in texts(page, selector)]


def in_order(cells):
    return cells.sort("actual_order", "predicted_order")


def is_on_screen(page, selector):
    box = page.locator(selector).bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


@pytest.mark.parametrize("width", [1280, 360])
def test_the_first_screen_names_the_model_and_the_products(visit, report, shop, width):
    page = visit(report, width=width)
    assert texts(page, "#answer h2") == ["Use model v2", "Products to fix first"]
    reasons = " ".join(texts(page, ".choice li"))
    for words in ("beats v1", 'beats always answering "fits"', "beats a lookup", "v1's advice"):
        assert words in reasons
    worst = flagged_products(shop.release)["product_id"].head(3).to_list()
    assert [name.split()[0] for name in texts(page, ".fix b")] == worst
    assert is_on_screen(page, "#answer")


@pytest.mark.parametrize("model", ["v2", "v1", "always_fit"])
def test_figures_equal_the_tables_and_headlines_are_of_the_holdout(visit, report, shop, model):
    page = visit(report)
    pick(page, model)
    cells = in_order(shop.table("holdout_cells").filter(model=model, grain="all"))
    classes = overall(shop, "holdout_class_metrics", model).sort("class_order")
    assert counts(page, f"{MODEL} .matrix b") == cells["lines"].to_list()
    assert texts(page, f"{MODEL} .matrix span") == list(map(percent, cells["row_share"]))
    totals = [*classes["support"], *classes["predicted_lines"], cells["lines"].sum()]
    assert counts(page, f"{MODEL} .matrix .total") == totals
    assert texts(page, f"{MODEL} .tiles strong")[:3] == list(map(percent, classes["recall"]))

    weekly = overall(shop, "class_metrics", model, "week").sort("period_start", "class_order")
    for table, rows in ((".classes td:nth-child(3)", classes), (".trend td:has(small)", weekly)):
        recalls = [f"{percent(r['recall'])} {interval(r, 'recall')}" for r in rows.to_dicts()]
        assert texts(page, f"{MODEL} {table}") == recalls
    assert page.locator(f"{MODEL} .distorted + .trend svg:has(.band):has(.open)").count() == 3
    assert counts(page, ".rules td:nth-child(4)") == [
        shop.table("label_coverage").filter(rule=rule.lower().replace(" ", "_"))["lines"].sum()
        for rule in texts(page, ".rules tbody th")
    ]


def test_a_chart_draws_each_week_and_gives_its_value_on_hover_and_tap(visit, report, shop):
    page = visit(report, has_touch=True)
    chart = page.locator(f"{MODEL} figure").first
    line = chart.locator(".line").get_attribute("points").split()
    weekly = overall(shop, "class_metrics", "v2", "week").filter(class_order=0).sort("period_start")
    assert np.corrcoef([float(p.split(",")[1]) for p in line], weekly["recall"])[0, 1] < -0.9999

    chart.scroll_into_view_if_needed()
    box = chart.locator(".line").evaluate("line => line.getBoundingClientRect()")
    for point, side, at in ((page.mouse.move, "left", 0), (page.touchscreen.tap, "right", -1)):
        point(box[side], box["top"])
        row = weekly.row(at, named=True)
        shown = chart.locator("output").inner_text()
        assert shown.startswith(str(row["period_start"]))
        assert shown.endswith(f"{percent(row['recall'])} ({interval(row, 'recall')})")


def test_the_planted_weakness_leads_and_its_card_says_that_advice_distorts_it(visit, report, shop):
    page = visit(report)
    assert texts(page, ".card h3")[0] == "category: jeans weak"
    jeans = {"grain": "all", "dimension": "category", "segment": "jeans"}
    cells = in_order(shop.table("confusion_cells").filter(model="v2", **jeans))
    assert counts(page, ".card:first-child :is(.hit, .miss)") == cells["lines"].to_list()
    assert all("distorted by shown advice" in card for card in texts(page, ".card"))


def test_search_finds_names_that_look_like_markup(visit, report):
    page = visit(report)
    for name in BRANDS.values():
        page.locator("#segments input").fill(name.upper())
        assert texts(page, ".card h3 bdi") == [f"brand: {name}"]
    page.locator("#segments input").fill("nowhere")
    assert texts(page, "#segments [role=status]") == ["No segment matches."]


def test_thin_segments_are_marked(visit, report, shop):
    page = visit(report, "#by=category%2Bheight_cm&search=thin")
    thin = shop.table("segment_metrics").filter(
        model="v2", grain="all", dimension="category+height_cm", is_sparse=True
    )
    assert texts(page, "#segments [role=status]")[0].endswith(f" of {thin.height}.")
    assert page.locator(".card:has(.mark.thin)").count() == page.locator(".card").count()


def test_products_sort_and_search_and_the_address_keeps_both(visit, report, shop):
    page, fit = visit(report), shop.table("product_fit")
    page.locator("#products input").fill("category = skirt")
    skirts = fit.filter(category="skirts")["lines"].sort()
    for expected in (skirts.reverse(), skirts):
        page.get_by_role("button", name="Lines").click()
        page.reload()
        assert counts(page, ".products td:last-child") == expected.head(10).to_list()
    row = flagged_products(shop.release).row(0, named=True)
    page.locator("#products input").fill(row["product_id"])
    rates = percent(row["too_small_rate"]), percent(row["usual_too_small_rate"])
    assert texts(page, ".products td:nth-child(4)") == [" usual ".join(rates)]


def test_a_model_with_nothing_closed_has_only_an_estimate(visit, report):
    page = visit(report)
    pick(page, "<i>v3")
    assert texts(page, f"{MODEL} dt") == ["No matrix yet", "Early estimate"]


def test_nothing_runs_off_a_phone_or_a_sheet_of_paper(visit, report):
    phone = visit(report, "#model=v1&section=labels", width=360)
    paper = visit(report, "#model=v1", width=688)
    paper.emulate_media(media="print")
    for page in (phone, paper):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert is_on_screen(phone, "#picker")
    tables = paper.locator(".scroll:visible, .card")
    assert tables.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")
    assert paper.locator("nav:visible, search:visible").count() == 0
    # The page's margin takes its text from here.
    assert "v1" in paper.evaluate("document.documentElement.style.getPropertyValue('--model')")
    paper.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert "No usable orders" not in paper.inner_text("#labels")


def test_without_scripts_every_model_is_there(visit, report):
    assert visit(report, java_script_enabled=False).locator(".matrix:visible").count() == 4


def test_a_shop_with_nothing_labelled(visit, new_shop):
    page = visit(write_report(new_shop.release))
    assert texts(page, ".choice h2") == ["No verdict yet"]
    assert "Nothing is labelled yet" in texts(page, ".choice li")[0]


def small_shop(folder, change):
    sources = simulate(Shop(lines=8_000, products=24, first_order=END.replace(month=7, day=1)))
    return replace(sources, predictions=change(sources.predictions)).write(folder)


def test_without_a_holdout_there_is_no_verdict_and_no_headline_figure(visit, tmp_path):
    config = small_shop(tmp_path, lambda rows: rows.drop("holdout"))
    page = visit(write_report(fitpipe.run(config, as_of=END).release))
    assert texts(page, ".choice h2") == ["No verdict on which model to use"]
    assert page.locator(".tiles, .rivals").count() == 0
    assert page.locator(f"#matrix {MODEL} .distorted").is_visible()
    assert "%" not in page.inner_text(".models")


def test_a_shop_without_a_model_reads_about_returns_and_products(visit, tmp_path):
    config = small_shop(tmp_path, lambda rows: rows)
    config.write_text(config.read_text().split("[sources.predictions]")[0])
    result = fitpipe.run(config, as_of=END)
    rates = result.table("return_rates").filter(grain="all", dimension="all").row(0, named=True)
    for_size = percent(rates["too_small_rate"] + rates["too_large_rate"])
    assert texts(visit(write_report(result.release)), "h2")[:5] == [
        f"{for_size} of what you sell comes back for size",
        *("Products to fix first", "Products", "Returns", "How product_history does"),
    ]


def test_real_rentals(visit, shared_data, tmp_path):
    shutil.copytree(shared_data / "renttherunway", tmp_path, dirs_exist_ok=True)
    result = fitpipe.run(tmp_path, as_of="2016-12-31")
    page = visit(write_report(result.release), "#model=boosted")
    assert texts(page, ".choice h2") == ["No model beats a lookup of past returns yet"]
    assert texts(page, f"{MODEL} .tiles strong")[0] == "3.4%"
    page.locator("#segments input").fill("gown / petite")
    assert texts(page, ".card h3 bdi") == ["category: gown, body type: petite"]

    page.locator("#segments select").select_option("category")
    page.locator("#segments input").fill("dresses")
    pairs = result.table("model_comparisons").filter(grain="all", dimension="category")
    row = pairs.filter(segment="dress", model_a="boosted", model_b="boosted_balanced").to_dicts()[0]
    assert texts(page, ".rivals b") == [f"{row['winner']} wins here"]
    saving = f"boosted_balanced better, costs {1 - row['cost_b'] / row['cost_a']:.0%} less"
    assert saving in texts(page, ".rivals li")


def test_20_models_and_10_000_products_stay_under_5_mb(visit, tmp_path):
    shop = Shop(lines=40_000, products=16_000, first_order=END.replace(month=9, day=1), shown=None)
    sources = simulate(shop)
    first = sources.predictions.filter(model="v2")
    copies = pl.concat(first.with_columns(model=pl.lit(f"m{n}")) for n in range(20))
    config = replace(sources, predictions=copies).write(tmp_path)
    result = fitpipe.run(config, as_of=END)
    file, products = write_report(result.release), result.table("product_fit").height
    assert products > 10_000
    assert file.stat().st_size < 5_000_000
    page = visit(file)
    assert len(texts(page, "#picker option")) >= 20
    assert texts(page, "#products [role=status]") == [f"Showing 10 of {products:,}."]


def test_any_table_gets_the_parts_that_apply(visit, tmp_path):
    rows = {"a": ["<b>", "<b>", "dog"], "p": ["<b>", "dog", "dog"], 'x"<i>': ["1", "1", "2"]}
    page = visit(table_report(tmp_path, rows, "--by", 'x"<i>', "--positive", "<b>"))
    assert texts(page, "h2") == ["The matrix", "Recall", "Segments"]
    assert 'commonest confusion is "<b>" called "dog"' in page.inner_text(".lead")
    assert counts(page, ".matrix b") == [1, 1, 0, 1]
    assert texts(page, ".matrix tbody th") == ["<b>", "dog"]
    assert texts(page, "option") == ["Any", 'x"<i>']
    assert "garment" not in page.inner_text("main")


def test_a_vast_table_says_what_it_left_out(visit, tmp_path):
    rows = {"a": ["small", "fit"] * 25_000, "p": "fit", "by": range(50_000)}
    file = table_report(tmp_path, rows, "--by", "by", "--format", "csv")
    assert file.stat().st_size < 5_000_000
    assert "segments that come last" in visit(file).inner_text("#segments")

    rows = {"a": [*range(300), 7], "p": [*range(300), 8], "by": "x"}
    page = visit(table_report(tmp_path, rows, "--by", "by", "--format", "csv"))
    assert texts(page, "#matrix td") == ["7", "8", "1", "50.0%"]
