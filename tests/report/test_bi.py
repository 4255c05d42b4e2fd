"""The views, the dictionary, and the recipes in docs/bi.md."""

import re

import duckdb
import polars as pl
import pytest

from fitpipe.core.settings.publish import Postgres
from fitpipe.core.views import views
from fitpipe.report.dictionary import dictionary
from tests.report.helpers import DOCS, folder_of, overall
from tests.servers.postgres import execute, postgres_server

GUIDE = (DOCS / "bi.md").read_text("utf-8")
RECIPES = dict(
    re.findall(r"### ([^\n]+)\n[^#`]*?(?:`[^`\n]+`[^#`]*?)*```sql\n(.*?)```", GUIDE, re.S)
)
MODELS = ("always_fit", "v1", "v2")


def test_the_dictionary_is_current():
    current = (DOCS / "tables.md").read_text("utf-8") == dictionary()
    assert current, "Run: python -m fitpipe.report.dictionary > docs/tables.md"


@pytest.fixture(scope="module")
def postgres(shop, missing):
    from fitpipe.publish.postgres import publish

    with postgres_server(missing) as server:
        uri = server.new_database()
        publish(shop.release, Postgres(uri=uri))
        yield f"{uri}?options=-csearch_path%3Dfitpipe"


@pytest.fixture(
    scope="module", params=["duckdb", pytest.param("postgres", marks=pytest.mark.server)]
)
def select(request, shop):
    """Gives a query's rows as a frame."""
    if request.param == "postgres":
        uri = request.getfixturevalue("postgres")
        yield lambda query: pl.read_database_uri(query, uri, engine="adbc")
        return
    with duckdb.connect(folder_of(shop) / "warehouse" / "fitpipe.duckdb", read_only=True) as file:
        yield lambda query: pl.DataFrame(file.sql(query).to_arrow_table())


@pytest.mark.parametrize("name", views())
def test_a_view_is_as_the_dictionary_says(select, name):
    view, rows = views()[name], select(f"select * from {name}")
    assert rows.schema == view.schema
    assert rows.select(view.key).n_unique() == rows.height > 0
    comments = select(
        f"select description from pg_catalog.pg_description where objsubid > 0 and objoid = "
        f"(select oid from pg_catalog.pg_class where relname = '{name}') order by objsubid"
    )
    assert comments["description"].to_list() == [column.doc for column in view.columns]


@pytest.mark.parametrize("name", views())
def test_a_view_cannot_count_a_line_twice(select, shop, name):
    counts = [column.name for column in views()[name].columns if "int" in column.type]
    if not name.startswith("matrix"):
        assert counts == []
        return
    assert counts == ["predictions"]
    unfiltered = select(
        f"select actual_axis, predicted_axis, cast(sum(predictions) as bigint) from {name} "
        "group by 1, 2"
    )
    assert set(unfiltered.rows()) == {
        (f"{row + 1} {actual}", f"{model}: {column + 1} {predicted}", lines)
        for model in MODELS
        for row, actual, column, predicted, lines in overall(shop, "confusion_cells", model)
        .select("actual_order", "actual", "predicted_order", "predicted", "lines")
        .rows()
        if actual != "fit" or name != "matrix_by_body_area"
    }


def test_the_rate_views_agree_with_the_tables(select, shop):
    card = select("select * from model_scorecard where model = 'v1'").row(0, named=True)
    recalls = overall(shop, "holdout_class_metrics", "v1")["class", "recall"].rows()
    held_out = overall(shop, "holdout_metrics", "v1").row(0, named=True) | {"basis": "holdout"}
    assert card.items() <= (held_out | {f"recall_{name}": share for name, share in recalls}).items()
    weekly = select("select order_week, class, recall from recall_by_week where model = 'v1'")
    published = overall(shop, "class_metrics", "v1", "week")
    assert set(weekly.rows()) == set(published["period_start", "class", "recall"].rows())
    weak = select("select segment_name from recall_by_segment where is_weak and model = 'v2'")
    assert "category = jeans" in weak["segment_name"]


def expected_answers(shop):
    """For each recipe, one of its columns, worked out another way."""
    classes = overall(shop, "class_metrics", "v2").sort("class_order")
    segments = shop.table("segment_metrics").filter(model="v2", grain="all")
    weak = shop.table("weak_segments").filter(model="v2", grain="all").sort("rank").head(10)
    rules = shop.table("fit_labels")["rule"].value_counts(sort=True, normalize=True)
    pair = shop.table("model_comparisons").filter(model_a="v1", model_b="v2", grain="all")
    categories = pair.filter(dimension="category")
    return {
        "One model's matrix, with totals": ("total", classes["support"]),
        "Recall over any months": ("recall", classes["recall"]),
        "The costliest weak segments": ("excess_cost", weak["excess_cost"]),
        "Segments too thin to judge": ("lines", segments.filter("is_sparse")["lines"]),
        "Which model wins in each category": (
            "cost_b",
            categories["cost_a"] - categories["cost_difference"],
        ),
        "What became of the order lines": ("share", rules["proportion"]),
    }


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_gives_the_right_answer(select, shop, title):
    assert len(RECIPES) == GUIDE.count("```sql")
    rows = select(RECIPES[title])
    if "run_id" in rows:
        assert rows["run_id"].to_list() == [shop.release.run_id]
        return
    column, expected = expected_answers(shop)[title]
    assert rows.height
    assert sorted(map(float, rows[column])) == pytest.approx(sorted(expected))


def test_the_parquet_examples_read_the_release(shop, monkeypatch, capsys):
    monkeypatch.chdir(folder_of(shop))
    for example in re.findall(r"```python\n(.*?)```", GUIDE, re.S):
        exec(example, {})
    assert capsys.readouterr().out == f"24000 24000\n{[shop.release.run_id]}\n"


@pytest.mark.server
def test_publishing_again_neither_waits_for_a_views_reader_nor_breaks_what_is_built_on_it(
    shop, postgres
):
    from adbc_driver_postgresql import dbapi

    from fitpipe.publish.postgres import publish

    execute(postgres, "create view public.mine as select * from matrix_overall")
    with dbapi.connect(postgres) as reader, reader.cursor() as cursor:
        cursor.execute("set idle_in_transaction_session_timeout = '20s'")
        for _ in range(2):
            cursor.execute("select count(*) from public.mine")
            assert cursor.fetchall() == [(27,)]
            publish(shop.release, Postgres(uri=postgres))
