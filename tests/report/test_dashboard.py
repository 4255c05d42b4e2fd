"""Where the dashboard connects to. test_bi.py runs its datasets and charts."""

import json
from zipfile import ZipFile

import pytest

from fitpipe.publish.superset import assets
from fitpipe.publish.superset.connection import Connection
from tests.report.helpers import cli
from tests.shop import Shop, line

POSTGRES = '[publish.postgres]\nschema = "fit"\nuri = "{}"\n'
CASES = {
    "the warehouse's file": ("", [], "duckdb:///{}/warehouse/fitpipe.duckdb?access_mode=read_only"),
    "a file elsewhere": (
        POSTGRES.format("postgresql://bi@127.0.0.1/shop"),
        ["--database", "/data/fit.duckdb"],
        "duckdb:////data/fit.duckdb?access_mode=read_only",
    ),
    "a password in a variable": (
        POSTGRES.format("postgres://bi:${PASSWORD}@127.0.0.1:5433/shop"),
        [],
        "postgresql://bi@127.0.0.1:5433/shop",
    ),
    "a password among the parameters": (
        POSTGRES.format("postgresql://127.0.0.1/shop?user=bi&password=hunter2&sslmode=require"),
        [],
        "postgresql://127.0.0.1/shop?user=bi&sslmode=require",
    ),
    "another user": (
        POSTGRES.format("postgresql://owner@127.0.0.1/shop"),
        ["--database", "postgresql://bi:hunter2@127.0.0.1/shop"],
        "postgresql://bi@127.0.0.1/shop",
    ),
}


@pytest.mark.parametrize(("settings", "options", "uri"), CASES.values(), ids=CASES)
def test_it_connects_without_a_password(tmp_path, monkeypatch, settings, options, uri):
    monkeypatch.setenv("PASSWORD", "a@b/hunter2")
    config, file = Shop(tmp_path, orders=[line("1")]).config, tmp_path / "superset.zip"
    config.write_text(f"{config.read_text()}\n{settings}")
    result = cli("dashboard", file, "--config", config, *options)
    with ZipFile(file) as bundle:
        found = {name: json.loads(bundle.read(name)) for name in bundle.namelist()}
    assert found["fitpipe/databases/fitpipe.yaml"]["sqlalchemy_uri"] == uri.format(tmp_path)
    schemas = {asset["schema"] for asset in found.values() if "schema" in asset}
    assert schemas == {"main" if uri.startswith("duckdb") else "fit"}
    assert "hunter2" not in f"{found}{result.output}"
    assert "--overwrite" in cli("dashboard", file, "--config", config).output


def test_importing_again_adds_nothing_and_another_shop_replaces_nothing():
    def identities(schema):
        found = assets(Connection("postgresql://127.0.0.1/shop", schema)).values()
        keys = "uuid", "database_name", "table_name"
        return {asset[key] for asset in found for key in keys if key in asset}

    assert identities("a") == identities("a")
    assert identities("a").isdisjoint(identities("b"))
