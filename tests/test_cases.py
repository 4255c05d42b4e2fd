"""Each folder of ../shared/cases, made after a real export's trouble, gives its right answer."""

import json
import re
import shutil
import tomllib
from collections import Counter

import polars as pl
import pytest
from click.testing import CliRunner

import fitpipe
from fitpipe.cli import main

USUAL = {"fit": 80, "too_small": 20, "too_large": 20}
# Lines by label, or by status where they have none. Every labelled line has a prediction.
LABELS = {
    "amount-only-refund": {"fit": 70, "too_small": 20, "too_large": 20, "excluded": 20},
    "order-fields-on-first-row": USUAL,
    "parent-and-child-rows": USUAL,
    "reason-wording": USUAL,
    "refund-own-line-id": USUAL,
    "size-spellings": {"fit": 80, "too_small": 40},
    "sku-case": USUAL,
    "spaced-range-in-name": USUAL,
    "status-column": USUAL | {"fit": 60, "excluded": 20},
}
MESSAGES = {
    "excel-half-swapped-dates": r"(?i)day and month|month and day",
    "shift-jis-sku": r"\bencoding\b",
    "size-ranges-as-dates": r"size is the date",
}
OTHERS = ("init-misses-orders", "matrix-bool-vs-int")


def command(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture
def enter(shared_data, tmp_path, monkeypatch):
    def copy(case):
        monkeypatch.chdir(shutil.copytree(shared_data.parent / "cases" / case, tmp_path / "shop"))
        return tmp_path / "shop"

    return copy


def test_every_folder_has_an_answer(shared_data):
    folders = {folder.name for folder in (shared_data.parent / "cases").iterdir()}
    assert folders == {*LABELS, *MESSAGES, *OTHERS}


@pytest.mark.parametrize("case", LABELS)
def test_the_labels_are_right_and_every_row_is_accounted_for(enter, case):
    folder = enter(case)
    result = fitpipe.run(folder, as_of="2026-12-31")
    lines = result.table("fit_labels").cast({"label": pl.String, "status": pl.String})
    assert Counter(lines["label"].fill_null(lines["status"])) == LABELS[case]
    cells = result.table("confusion_cells").filter(grain="all", dimension="all", model="m")
    assert cells["lines"].sum() == lines["label"].count()
    for kind in ("orders", "returns"):
        counted = result.table("input_rows").filter(kind=kind)["rows"].sum()
        assert counted == pl.read_csv(folder / f"{kind}.csv").height
    if case == "spaced-range-in-name":
        # Each recommendation is the size in its line's name.
        assert cells.filter(pl.col("predicted") != "fit")["lines"].sum() == 0


@pytest.mark.parametrize("case", MESSAGES)
def test_the_message_names_the_cause(enter, case):
    enter(case)
    assert re.search(MESSAGES[case], command("run", "--as-of", "2026-12-31").output)


def test_init_takes_both_files_for_orders(enter):
    folder = enter("init-misses-orders")
    command("init", ".")
    orders = tomllib.loads((folder / "fitpipe.toml").read_text("utf-8"))["sources"]["orders"]
    assert sorted(source["path"] for source in orders) == ["Shop Sale Report.csv", "orders_*.csv"]


def test_true_and_false_against_one_and_zero_are_two_classes(enter):
    enter("matrix-bool-vs-int")
    shown = command("matrix", "t.csv", "--actual", "y", "--predicted", "p", "--format", "json")
    found = json.loads(shown.output)
    assert (found["classes"], found["segments"][0]["accuracy"]) == (["False", "True"], 0.8)
