"""A shop with only orders and returns: its products, and its labels for training."""

import json
from datetime import date

import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import fitpipe
from fitpipe.cli import main
from fitpipe.demo import Shop, simulate

KNOWN_BY = date(2026, 10, 15)
LABEL = ["order_id", "line_id", "label", "rule", "right_size", "known_on"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Its folder, and its labels as a run gave them on an earlier date."""
    folder = tmp_path_factory.mktemp("shop")
    made = simulate(Shop(lines=8000, products=24, first_order=date(2026, 7, 1), shown=None))
    orders = made.orders.with_columns(pl.col("category").replace("jeans", "=1+1"))
    orders.write_csv(folder / "orders.csv")
    made.returns.write_csv(folder / "returns.csv")
    assert run("init", folder).exit_code == 0
    earlier = fitpipe.run(folder, as_of=KNOWN_BY).table("fit_labels")
    return folder, earlier, run("run", "--config", folder, "--as-of", Shop.last_order)


def test_a_run_prints_the_flagged_products_and_scores_the_baseline(shop):
    folder, _, result = shop
    flagged = json.loads(run("products", "--config", folder, "--format", "json").stdout)
    assert result.exit_code == 0
    assert flagged[0]["product_id"] in result.stdout
    excess = [row["excess_returns"] for row in flagged]
    assert excess == sorted(excess, reverse=True)
    cells = pl.read_parquet(folder / "warehouse/parquet/confusion_cells")
    assert set(cells["model"]) == {"product_history"}


def test_one_product_opens_to_its_sizes_weeks_and_reasons(shop):
    folder = shop[0]
    opened = json.loads(run("products", "P00001", "--config", folder, "--format", "json").stdout)
    misfits = [sum(row["too_small"] for row in opened[split]) for split in ("sizes", "weeks")]
    reasons = sum(row["lines"] for row in opened["reasons"] if row["label"] == "too_small")
    assert misfits == [reasons, reasons]
    assert reasons > 0
    assert "other_returns" in run("products", "P00001", "--config", folder).stdout
    assert run("products", "nothing", "--config", folder).exit_code == 2
    assert ",'=1+1," in run("products", "--all", "--config", folder, "--format", "csv").stdout


def test_an_export_known_by_a_date_has_the_labels_of_a_run_as_of_that_date(shop, tmp_path):
    folder, earlier, _ = shop
    file = tmp_path / "labels.parquet"
    assert run("export", file, "--config", folder, "--known-by", KNOWN_BY).exit_code == 0
    rows = pl.read_parquet(file)
    expected = earlier.filter(status="labelled").select(LABEL)
    assert_frame_equal(rows.select(LABEL), expected, check_row_order=False)
    assert rows["known_on"].max() <= KNOWN_BY
    assert {"customer_id", "height_cm", "brand"} <= set(rows.columns)


def test_an_export_goes_only_to_a_new_file_outside_the_warehouse(shop, tmp_path):
    folder, file = shop[0], tmp_path / "labels.csv"
    file.write_text("mine")
    for refused in ([file], [folder / "warehouse/a.csv"], [tmp_path / "a.xlsx"]):
        assert run("export", *refused, "--config", folder).exit_code == 2
    assert (
        run("export", tmp_path / "a.csv", "--config", folder, "--known-by", "2027-01-01").exit_code
        == 2
    )
    assert file.read_text() == "mine"
    assert run("export", file, "--config", folder, "--overwrite").exit_code == 0
    rows = pl.read_csv(file, infer_schema=False)
    assert rows["product_history.predicted"].count() > 0
    assert "'=1+1" in rows["category"]
