"""What needs no browser."""

import re
from datetime import date, timedelta

import pytest
from upath import UPath

from fitpipe.report import page, write_report
from fitpipe.report.overview import Overview
from fitpipe.report.trends import recall_trends
from tests.report.helpers import cli, folder_of
from tests.shop import Shop, line, said


def test_the_report_goes_to_the_warehouse_or_where_it_is_told(shop, tmp_path):
    usual, named = folder_of(shop) / "warehouse" / "report.html", tmp_path / "new" / "fit.html"
    assert str(usual) in cli("report", "--config", folder_of(shop)).stderr
    cli("report", "--config", folder_of(shop), "--output", named)
    elsewhere = write_report(shop.release, UPath("memory://reports/fit.html"))
    assert usual.read_bytes() == named.read_bytes() == elsewhere.read_bytes()


@pytest.mark.parametrize(("name", "words"), [("", "is a folder"), ("file/x", "not be written")])
def test_a_place_that_cannot_be_written_is_refused(new_shop, tmp_path, name, words):
    (tmp_path / "file").touch()
    result = cli("report", "--config", folder_of(new_shop), "--output", tmp_path / name)
    assert result.exit_code == 2
    assert words in result.stderr


def test_models_past_the_limit_are_compared_but_get_no_pages(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_MODELS", 2)
    text = write_report(shop.release, tmp_path / "report.html").read_text("utf-8")
    assert re.findall("How (.*) does</h2>", text) == ["v2", "v1", "product_history"]
    assert "Left out: pages for 2 models" in text
    assert '<th scope="row">always_fit' in text


def test_open_weeks_are_those_with_pending_lines(shop):
    periods = recall_trends(Overview(shop.release))["v2"].periods
    pending = shop.table("label_coverage").filter(status="pending")["order_date"]
    assert {p.start for p in periods if p.is_open} == set(pending.dt.truncate("1w"))
    assert periods[-1].rates == {}


GRAINS = {
    "one week": (0, "", "week"),
    "three years": (1100, "", "month"),
    "days alone": (9, 'grains.overall = ["day"]\ngrains.segments = []', "day"),
    "no periods": (9, "grains.overall = []\ngrains.segments = []", None),
}


@pytest.mark.parametrize(("days", "settings", "grain"), GRAINS.values(), ids=GRAINS)
def test_the_trend_takes_a_grain_that_is_published_and_fits(tmp_path, days, settings, grain):
    orders = [line("1"), line("2", ordered_at=date(2026, 3, 1) - timedelta(days))]
    result = Shop(tmp_path, settings, orders=orders, predictions=[said("1"), said("2")]).run()
    text = write_report(result.release).read_text("utf-8")
    assert set(re.findall(r"<h3>By order (\w+)", text)) == ({grain} if grain else set())
