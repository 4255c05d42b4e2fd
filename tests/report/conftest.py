import shutil
from dataclasses import replace
from datetime import date

import polars as pl
import pytest

import fitpipe
from fitpipe.demo import Shop, simulate
from fitpipe.report import write_report
from tests.report.helpers import BRANDS, END


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A run of the demo's three models and a fourth, launched lately, with awkward brand names."""
    sources = simulate(Shop(lines=24_000, first_order=date(2026, 7, 1), surveyed=0.1))
    is_late = (sources.orders["ordered_at"].dt.month() == 12).to_numpy()
    launched = sources.predictions.filter(model="v2").filter(is_late)
    sources = replace(
        sources,
        orders=sources.orders.with_columns(pl.col("brand").replace(BRANDS)),
        predictions=pl.concat([sources.predictions, launched.with_columns(model=pl.lit("<i>v3"))]),
    )
    return fitpipe.run(sources.write(tmp_path_factory.mktemp("shop")), as_of=END)


@pytest.fixture(scope="session")
def new_shop(tmp_path_factory):
    """A run in which every return window is still open."""
    sources = simulate(Shop(lines=2_000, first_order=date(2026, 12, 10)))
    return fitpipe.run(sources.write(tmp_path_factory.mktemp("new_shop")), as_of=END)


@pytest.fixture(scope="module")
def browser(missing):
    from playwright.sync_api import sync_playwright

    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    program = next(found, None) or missing("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page. A request, a dialog or a message fails the test."""
    faults, pages = [], []

    def open_page(file, address="", width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on(
            "request", lambda sent: sent.url.startswith(file.as_uri()) or faults.append(sent.url)
        )
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        for event in ("console", "pageerror"):
            page.on(event, lambda fault: faults.append(str(fault)))
        page.goto(file.as_uri() + address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def report(shop):
    return write_report(shop.release)
