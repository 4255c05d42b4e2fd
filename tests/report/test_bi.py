"""The views, the dictionary, the dashboard's charts, and the recipes in docs/bi.md."""

import re

import duckdb
import polars as pl
import pytest

from fitpipe.core.settings.publish import Postgres
from fitpipe.core.views import create_view, views
from fitpipe.publish.superset import assets
from fitpipe.publish.superset.connection import Connection
from fitpipe.report.dictionary import dictionary
from tests.report.helpers import DOCS, folder_of, overall
from tests.servers.postgres import execute, postgres_server

GUIDE = (DOCS / "bi.md").read_text("utf-8")
RECIPES = dict(
    re.findall(r"### ([^\n]+)\n[^#`]*?(?:`[^`\n]+`[^#`]*?)*```sql\n(.*?)```", GUIDE, re.S)
)
ASSETS = {asset.get("uuid"): asset for asset in assets(Connection("duckdb://", "main")).values()}
CHARTS = {asset["slice_name"]: asset for asset in ASSETS.values() if "slice_name" in asset}
WEAK = "Weak segments, costliest first"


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


@pytest.mark.parametrize("name", [name for name in views() if name.startswith("matrix")])
def test_a_matrix_cannot_count_a_line_twice(select, shop, name):
    unfiltered = select(
        f"select actual_axis, predicted_axis, cast(sum(predictions) as bigint) from {name} "
        "group by 1, 2"
    )
    cells = shop.table("confusion_cells").filter(dimension="all")
    cells = shop.table("holdout_cells") if name == "matrix_headline" else cells
    assert set(unfiltered.rows()) == {
        (f"{row + 1} {actual}", f"{model}: {column + 1} {predicted}", lines)
        for model, row, actual, column, predicted, lines in cells.filter(grain="all")
        .select("model", "actual_order", "actual", "predicted_order", "predicted", "lines")
        .rows()
        if actual != "fit" or name != "matrix_by_body_area"
    }


def test_no_other_view_can_count_a_line_twice(select, shop):
    counting = {n for n, view in views().items() if any("int" in c.type for c in view.columns)}
    others = {name for name in counting if not name.startswith("matrix")}
    assert others == {"returns_by_month", "flagged_products"}
    closed = shop.table("return_rates").filter(grain="all", dimension="all")["lines"].item()
    assert select("select lines from returns_by_month")["lines"].sum() == closed


def test_the_headline_matrix_says_what_it_counts():
    """One model was never advised on, one has a holdout, and one has nothing but advised lines."""
    cell = "'all' as grain, 'fit' as actual, 1 as actual_order, 'fit' as predicted, "
    cell += "1 as predicted_order, 1.0 as row_share, 'all' as dimension"
    rows = {
        "confusion_cells": "('plain', 9), ('held', 9), ('advised', 9)",
        "holdout_cells": "('held', 2)",
        "holdout_metrics": "('held', 2), ('advised', 0)",
    }
    with duckdb.connect() as database:
        for table, values in rows.items():
            source = f"(values {values}) given(model, lines)"
            own = "'all' as grain" if table == "holdout_metrics" else cell
            database.execute(f"create table {table} as select *, {own} from {source}")
        database.execute(create_view("matrix_headline"))
        found = database.sql("select model, predictions, basis from matrix_headline").fetchall()
    assert sorted(found) == [
        ("advised", 9, None),
        ("held", 2, "holdout"),
        ("plain", 9, "all_lines"),
    ]


def view_of(chart):
    return ASSETS[chart["dataset_uuid"]]["sql"].removeprefix('select * from "main".')


def drawn(select, title):
    """A chart's rows, by the query that Superset makes of its parameters and its dataset."""
    params, dataset = CHARTS[title]["params"], ASSETS[CHARTS[title]["dataset_uuid"]]
    columns = {c["column_name"]: c.get("expression", c["column_name"]) for c in dataset["columns"]}
    metrics = {metric["metric_name"]: metric["expression"] for metric in dataset["metrics"]}
    groups = [name for key in params if key.startswith("groupby") for name in params[key]]
    groups += [params["x_axis"]] if "x_axis" in params else []
    assert params.get("timeseries_limit_metric") in (None, *metrics)
    selected = [f'{columns[name]} as "{name}"' for name in groups]
    selected += [f'cast({metrics[n]} as double precision) as "{n}"' for n in params["metrics"]]
    where = " and ".join(["true", *(f["sqlExpression"] for f in params.get("adhoc_filters", ()))])
    return select(
        f"select {', '.join(selected)} from {view_of(CHARTS[title])} where {where} "
        f"group by {', '.join(columns[name] for name in groups)}"
    )


@pytest.mark.parametrize("title", CHARTS)
def test_a_chart_of_the_dashboard_has_a_figure_for_each_row_of_its_view(select, title):
    view, rows = view_of(CHARTS[title]), drawn(select, title)
    source = select(f"select * from {view}")
    source = source.filter(~pl.col("is_open")) if "order_week" in source else source
    expected = source["category"].n_unique() if view == "returns_by_month" else source.height
    assert rows.height == expected > 0


def test_the_dashboard_shows_the_holdout_or_says_that_it_does_not(select, shop):
    matrix = drawn(select, "Confusion matrix").group_by("Judged on").agg(pl.sum("Lines"))
    held_out = shop.table("holdout_metrics").filter(grain="all")["model", "lines"]
    assert set(matrix.rows()) == {(f"{m} on the holdout", lines) for m, lines in held_out.rows()}
    layout = CHARTS["Confusion matrix"]["params"]
    assert (layout["rowTotals"], layout["metricsLayout"]) == (False, "ROWS")
    for title, column in ("Recall by order week", "Series"), (WEAK, "Judged on"):
        assert drawn(select, title)[column].str.contains("distorted by advice").all()


def test_the_model_filter_reaches_the_charts_by_model():
    (dashboard,) = (asset for asset in ASSETS.values() if "position" in asset)
    (chooser,) = dashboard["metadata"]["native_filter_configuration"]
    choices = ASSETS[chooser["targets"][0]["datasetUuid"]]
    assert chooser["sortMetric"] in [metric["metric_name"] for metric in choices["metrics"]]
    with duckdb.connect() as database:
        columns = (f"{c.name} {c.type}" for c in views()["model_scorecard"].columns)
        database.execute(f"create table model_scorecard ({', '.join(columns)})")
        assert database.sql(choices["sql"]).fetchall() == [("(none)", None)]
    placed = [box["meta"] for key, box in dashboard["position"].items() if "CHART" in key]
    assert sorted(box["sliceName"] for box in placed) == sorted(CHARTS)
    excluded = chooser["scope"]["excluded"]
    filtered = [ASSETS[box["uuid"]] for box in placed if box["chartId"] not in excluded]
    assert set(map(view_of, filtered)) == {"matrix_headline", "recall_by_week", "weak_spots"}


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
            assert cursor.fetchall() == [(shop.table("matrix_overall").height,)]
            publish(shop.release, Postgres(uri=postgres))
