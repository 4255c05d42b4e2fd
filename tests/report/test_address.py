"""The address holds the view, and the search finds what a reader means. In headless Chromium."""

import pytest

from fitpipe.report import write_report
from tests.report.helpers import pick, table_report, texts
from tests.shop import Shop, line, returned, said

pytestmark = pytest.mark.server


def shown(page):
    """The model in the picker, and the one whose matrix is on the page."""
    (title,) = texts(page, "#matrix h2:visible")
    assert title == f"How {page.input_value('#picker select')} does"
    return page.input_value("#picker select")


def address(page):
    return "#" + page.url.partition("#")[2]


def top_of(page, selector):
    return page.locator(selector).bounding_box()["y"]


def test_a_reload_keeps_the_model(visit, report):
    page = visit(report)
    pick(page, "v1")
    page.reload()
    assert shown(page) == "v1"


def test_the_address_opens_the_same_card_elsewhere(visit, report):
    page = visit(report)
    page.get_by_role("link", name="Segments").click()
    pick(page, "v1")
    page.locator("#segments input").press_sequentially("jeans")
    elsewhere = visit(report, address(page))
    assert (shown(elsewhere), elsewhere.input_value("#segments input")) == ("v1", "jeans")
    assert texts(elsewhere, ".card") == texts(page, ".card")
    assert texts(elsewhere, ".card h3 + p")[0].startswith("v1 ")
    assert 0 < top_of(elsewhere, "#segments") < 100


def test_a_link_keeps_its_model_when_another_is_added(visit, tmp_path):
    def answers(*models):
        return [said(order, model=model) for model in models for order in "12"]

    rows = {"orders": [line("1"), line("2")], "returns": [returned("1")]}
    shop = Shop(tmp_path, **rows, predictions=answers("b & é", "c"))
    saved = address(visit(write_report(shop.run().release)))
    shop.write("predictions", answers("a", "b & é", "c"))
    file = write_report(shop.run().release)
    assert (shown(visit(file)), shown(visit(file, saved))) == ("a", "b & é")
    assert "no model named gone" in visit(file, "#model=gone").inner_text("#unknown")


def test_back_and_a_pasted_address_redraw_the_page(visit, report):
    page = visit(report)
    pick(page, "v1")
    page.locator("#segments input").press_sequentially("tops")
    page.goto(report.as_uri() + "#model=always_fit&section=recall")
    for model, search in (("always_fit", ""), ("v1", "tops"), ("v1", ""), ("v2", "")):
        page.evaluate("new Promise(requestAnimationFrame)")
        assert (shown(page), page.input_value("#segments input")) == (model, search)
        assert f"model={model}" in page.url
        page.go_back()


def test_another_model_keeps_the_search_and_the_place(visit, report):
    page = visit(report, "#section=segments")
    page.locator("#segments input").fill("jeans")
    before = top_of(page, "#segments input")
    pick(page, "v1")
    assert page.input_value("#segments input") == "jeans"
    assert all("jeans" in title for title in texts(page, ".card h3"))
    assert top_of(page, "#segments input") == pytest.approx(before, abs=1)


def test_the_keyboard_works_the_toolbar_without_scrolling(visit, report):
    page = visit(report, "#section=products")
    before = page.evaluate("scrollY")
    page.locator("#picker select").focus()
    for _ in range(3):
        page.keyboard.press("Tab")
    assert page.evaluate("scrollY") == before > 0
    page.keyboard.press("Enter")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert address(page) == "#model=v2&section=recall"
    assert 0 < top_of(page, "#recall") < 100


SEARCHES = {
    "gowns": ["kind: gown"],
    "dress": ["kind: dresses"],
    "cafe": ["kind: café"],
    "CAFÉ": ["kind: café"],
    "men": ["kind: men"],
    "wom": ["kind: women"],
    "size = S": ["size: S"],
    "size=s/m": ["size: S/M"],
    "size = XXL": [],
    "ドレス": ["kind: 黒ドレス"],
}


def test_the_search_takes_plurals_accents_whole_words_and_columns(visit, tmp_path):
    kinds = ["gown", "dresses", "café", "men", "women", "黒ドレス"]
    rows = {"a": "fit", "p": "fit", "kind": kinds, "size": ["S", "XS", "S/M", "M", "M", "L"]}
    page = visit(table_report(tmp_path, rows, "--by", "kind", "--by", "size"))
    for query, titles in SEARCHES.items():
        page.locator("#segments input").fill(query)
        assert texts(page, ".card h3 bdi") == titles, query
