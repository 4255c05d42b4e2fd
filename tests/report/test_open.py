"""`fitpipe.open`, and how its results draw themselves."""

import subprocess
import sys

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fitpipe
from fitpipe import InputError
from fitpipe.core.views import views
from fitpipe.report.figures import as_json
from fitpipe.store.files import remove
from tests.report.helpers import cli, folder_of
from tests.shop import Shop, line, said


@pytest.fixture(scope="module")
def opened(shop):
    return fitpipe.open(folder_of(shop))


def test_opening_imports_nothing_slow(shop):
    script = "import sys, fitpipe; fitpipe.open(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, folder_of(shop)], text=True)
    slow = {"duckdb", "scipy", "numpy", "pyarrow", "pandas", "great_expectations", "jinja2"}
    assert slow.isdisjoint(loaded.split())


def test_tables_and_views_are_those_of_the_duckdb_file(shop, opened):
    with duckdb.connect(folder_of(shop) / "warehouse" / "fitpipe.duckdb", read_only=True) as file:
        for name in (*views(), "label_coverage"):
            expected = pl.DataFrame(file.sql(f"from {name}").to_arrow_table())
            assert_frame_equal(opened.table(name), expected, check_row_order=False)
    assert shop.table("matrix_overall").equals(opened.table("matrix_overall"))


def test_sql_joins_tables_to_views_and_takes_parameters(opened):
    total = opened.sql("select sum(lines) as n from Label_Coverage where rule <> ?;", ["'"])
    assert (total.item(), total["n"].dtype) == (24_000, pl.Int64)
    joined = opened.sql("from flagged_products f join product_fit p on f.product_id = p.product_id")
    assert joined.height == opened.products().height > 0
    assert {"runs", "weak_spots"} <= set(opened.sql("show tables")["name"])


def test_an_unknown_name_lists_the_known_ones(shop, opened):
    for ask in (shop.table, opened.table, lambda name: opened.sql(f"from {name}")):
        with pytest.raises(InputError, match=r"(?s)matrx.*matrix_overall.*confusion_cells"):
            ask("matrx")


@pytest.mark.parametrize(
    "statement", ["delete from runs", "copy runs to '{}'", "select 1; copy runs to '{}'", ""]
)
def test_sql_only_reads(opened, tmp_path, statement):
    with pytest.raises(InputError, match="read-only"):
        opened.sql(statement.format(tmp_path / "runs.csv"))
    assert not list(tmp_path.iterdir())


def test_the_answers_are_those_of_the_commands(shop, opened):
    def command(*words):
        return cli(*words, "--config", folder_of(shop)).stdout.rstrip()

    chosen = opened.compare("v2", "v1", start="2026-08-01", segments={"category": "jeans"})
    selection = "--from", "2026-08-01", "--segment", "category=jeans"
    assert repr(chosen) == command("compare", "v2", "v1", *selection)
    assert opened.compare("v2", "v1").winner == "v2"
    assert repr(opened.explain(100002)) == command("explain", "100002")
    assert repr(opened.experiments()) == command("experiments")
    assert [effect.arm["experiment"] for effect in opened.experiments()] == ["v1"]
    listed = opened.products().to_dicts()
    assert as_json(listed) == command("products", "--format", "json")
    assert opened.products(listed[0]["product_id"]).fit == listed[0]


def test_a_notebook_shows_users_text_as_text(shop, opened, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter does
    order = shop.table("fit_labels").sort("order_date")["order_id"][-1]
    frame = opened.sql('select distinct model as "<i>v3" from prediction_coverage')
    for result in (shop, opened, opened.compare("<i>v3", "v1"), opened.explain(order), frame):
        assert "&lt;i&gt;v3" in (html := result._repr_html_())
        assert "<i>" not in html
        assert "\x1b" not in html


def test_it_keeps_its_run_while_another_is_published(tmp_path):
    shop = Shop(tmp_path, orders=[line("1")], predictions=[said("1")])
    with pytest.raises(InputError, match="nothing is published"):
        fitpipe.open(shop.config)
    first, opened = shop.run(), fitpipe.open(shop.config)
    count = "select count(*) from fit_labels"
    assert opened.export(tmp_path / "training.csv") == opened.sql(count).item() == 1
    shop.write("orders", [line("2")], name="b")
    shop.run()
    assert (opened.sql(count).item(), fitpipe.open(shop.config).sql(count).item()) == (1, 2)
    with pytest.raises(InputError, match=r"fitpipe\.open again"):
        opened.explain("1")
    remove(first.release.folder)
    with pytest.raises(InputError, match="are gone"):
        opened.table("runs")
