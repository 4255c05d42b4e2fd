"""Every config in the manual is run on one returned dress, exported as that config describes."""

import re
import tomllib
from contextlib import ExitStack
from datetime import datetime

import duckdb
import polars as pl
import pytest

import fitpipe
from fitpipe.core.settings import validate
from tests.docs.manual import PAGES, block, blocks
from tests.servers.postgres import execute, postgres_server
from tests.servers.s3 import BUCKET, s3_server
from tests.shop import ANY_CHECK, AS_OF, grid
from tests.sources import platforms

GARMENT = {"order_id": "1", "line_id": "11", "sku": "7-M", "product_id": "7"}
TRAITS = {"size": "M", "category": "dress", "height_cm": 170, "channel": "uk"}
REASON = {"reason": "Too small", "comment": "", "exchange_size": ""}
ROWS = {
    "orders": pl.DataFrame(GARMENT | TRAITS | {"ordered_at": datetime(2026, 3, 1, 9)}),
    "returns": pl.DataFrame(GARMENT | REASON | {"returned_at": datetime(2026, 3, 20, 9)}),
    "predictions": pl.DataFrame(GARMENT | {"model": "v2", "predicted": "fit"}),
}
EXPORTS = {
    ("orders", "shopify", ".jsonl"): lambda file, rows: platforms.shopify_bulk(
        file, rows, ROWS["returns"], definitions=True
    ),
    ("returns", "shopify", ".jsonl"): lambda file, rows: None,
    ("orders", "shopify", ".csv"): platforms.shopify_csv,
    ("returns", "loop", ".json"): platforms.loop,
    ("orders", "woocommerce", ".json"): lambda file, rows: None,
    ("returns", "woocommerce", ".json"): lambda file, rows: both(platforms.woocommerce, file),
    ("orders", "magento", ".json"): lambda file, rows: None,
    ("returns", "magento", ".json"): lambda file, rows: both(platforms.magento, file),
    ("orders", "amazon", ".txt"): platforms.amazon_orders,
    ("returns", "amazon", ".txt"): platforms.amazon_fba_returns,
}
# Fivetran's recipe is run in tests/sources, and a preset is no settings file. The others name
# services that no test may call.
ELSEWHERE = re.compile(r"_fivetran|\[\[export]]|(snowflake|bigquery|iceberg)://")
CONFIGS = {
    f"{page}-{number}": text
    for page in PAGES
    for number, (_, text) in enumerate(blocks(page, "toml"), start=1)
    if not ELSEWHERE.search(text)
}
REMOTE = re.compile(r"^(uri|connection) =|s3://", re.M)


def both(write, returns_file):
    """These platforms' refunds have no reason, so the comment gives the label."""
    folder = returns_file.parent
    write(folder, ROWS["orders"], ROWS["returns"].with_columns(comment=pl.lit("Too small")))
    (folder / "a.json").rename(folder / "orders.json")
    (folder / "b.json").rename(returns_file)


def exported(kind, source):
    rows = ROWS[kind]
    if source.get("preset") == "zalando":
        rows = rows.with_columns(reason=platforms.ZALANDO["Too small"])
    if "variant" in source.get("columns", {}):
        rows = rows.rename({"size": "variant"}).drop("product_id")
    return rows.rename(source.get("columns", {}))


def write_file(folder, kind, source):
    file = folder / source["path"].replace("*", "a")
    file.parent.mkdir(parents=True, exist_ok=True)
    plain = pl.DataFrame.write_parquet if file.suffix == ".parquet" else pl.DataFrame.write_csv
    write = EXPORTS.get((kind, source.get("preset"), file.suffix), lambda to, rows: plain(rows, to))
    write(file, exported(kind, source))


def assert_runs(folder, given):
    given["sources"] = {kind: {"path": f"{kind}.csv"} for kind in ROWS} | given.get("sources", {})
    given["labels"] = given.get("labels", {}) | {"returns_complete_through": AS_OF}
    for kind, sources in given["sources"].items():
        for source in sources if isinstance(sources, list) else [sources]:
            if "path" in source:
                write_file(folder, kind, source)
    (folder / "checks").mkdir()
    (folder / "checks" / "recall.json").write_text(block("quality.md", "json"))
    result = fitpipe.run(validate(given, folder), as_of=AS_OF, accept=ANY_CHECK)
    assert grid(result, "v2") == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("name", [name for name in CONFIGS if not REMOTE.search(CONFIGS[name])])
def test_a_config_for_files_runs(name, tmp_path):
    assert_runs(tmp_path, tomllib.loads(CONFIGS[name]))


@pytest.fixture(scope="module")
def server(missing):
    with postgres_server(missing) as running:
        yield running


@pytest.mark.server
@pytest.mark.parametrize("name", [name for name in CONFIGS if REMOTE.search(CONFIGS[name])])
def test_a_config_for_servers_runs(name, server, tmp_path, monkeypatch):
    uri, text = server.new_database(), CONFIGS[name]
    monkeypatch.setenv("SHOP_URI", uri)
    monkeypatch.setenv("BI_PASSWORD", server.password)
    # Looking a connection up is the DAGs' job, and is tested with them.
    text = re.sub(r'connection = ".*"', 'uri = "${SHOP_URI}"', text)
    text = text.replace("bi.example.com/analytics", uri.partition("@")[2])
    given = tomllib.loads(text.replace("s3://analytics", f"s3://{BUCKET}"))

    execute(uri, "create schema sales", "drop role if exists analysts", "create role analysts")
    orders = exported("orders", given.get("sources", {}).get("orders", {}))
    orders.write_database("sales.order_lines", uri, engine="adbc")
    (tmp_path / "exports").mkdir()
    with duckdb.connect(tmp_path / "exports" / "returns.duckdb") as file:
        file.from_arrow(ROWS["returns"].with_columns(status=pl.lit("closed"))).create("returns")

    with ExitStack() as stack:
        if "warehouse" in given:
            for variable, value in stack.enter_context(s3_server()).items():
                monkeypatch.setenv(variable, value)
        assert_runs(tmp_path, given)
    if "publish" in given:
        execute(uri, block("databases.md", "sql"), "create table fitpipe.later ()")
        may_read = "select has_table_privilege('analysts', 'fitpipe.later', 'select')"
        assert execute(uri, may_read) == [(True,)]
        assert execute(uri, "select label from fitpipe.fit_labels") == [("too_small",)]
        execute(uri, "drop owned by analysts")


@pytest.mark.parametrize("scheme", ["snowflake", "bigquery", "iceberg"])
def test_a_config_for_a_service_is_valid(scheme, tmp_path):
    given = tomllib.loads(block("databases.md", "toml", f"{scheme}://"))
    sources = {kind: {"path": "unused"} for kind in ROWS} | given["sources"]
    assert validate({"sources": sources}, tmp_path).sources.orders[0].options
