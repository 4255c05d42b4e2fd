"""The DAGs as the newest Airflow parses them from a checkout, and through `dag.test()`."""

import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import date, datetime, timedelta
from multiprocessing import get_context
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import psutil
import pytest

from fitpipe.core.resources import PACKAGE, bundled
from fitpipe.core.settings import load
from fitpipe.core.tables import tables
from fitpipe.demo import FitModel, Shop, simulate
from fitpipe.pipeline.plan import published_plan
from fitpipe.pipeline.scheduling import as_of_for
from fitpipe.store import Warehouse
from tests.dags import in_airflow
from tests.dags.shops import (
    BACKFILL,
    published,
    table,
    write_shop,
)
from tests.servers.airflow import make_home, variables
from tests.servers.processes import PATIENCE_SECONDS

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Call a function of `in_airflow` in the process that has Airflow."""
    env = make_home(tmp_path_factory.mktemp("airflow"))
    env |= variables({"core.dags_folder": bundled("dags"), "logging.logging_level": "WARNING"})
    with ProcessPoolExecutor(1, get_context("spawn"), in_airflow.enter, [env]) as pool:

        def ask(function, *arguments, **options):
            return pool.submit(function, *arguments, **options).result(PATIENCE_SECONDS)

        process = psutil.Process(ask(os.getpid))
        try:
            # Asked before any task runs, and with no settings file to be found.
            ask.heavy_imports = ask(in_airflow.heavy_imports, {"FITPIPE_CONFIG": "absent.toml"})
            ask(in_airflow.migrate)
            yield ask
        finally:
            process.kill()


@pytest.fixture
def run(ask):
    def run(config, dag="fitpipe_daily", conf=None, env=None):
        env = {
            "FITPIPE_CONFIG": str(config),
            "FITPIPE_NOTIFIER": "tests.dags.in_airflow:notify",
            **(env or {}),
        }
        return SimpleNamespace(**ask(in_airflow.run, dag, env, conf))

    return run


@pytest.fixture
def config(tmp_path):
    return write_shop(tmp_path / "shop")


def test_parsing_is_light_and_needs_no_settings(ask):
    assert not ask.heavy_imports


@pytest.mark.parametrize(
    "zone", ["America/Los_Angeles", "America/Santiago", "Europe/Athens", "Pacific/Auckland"]
)
def test_the_schedule_gives_each_date_once_through_daylight_saving(ask, tmp_path, zone):
    (tmp_path / "fitpipe.toml").write_text(f'timezone = "{zone}"')
    first, last = (datetime(year, 1, 1, tzinfo=ZoneInfo(zone)) for year in (2025, 2026))
    runs = ask(in_airflow.scheduled, {"FITPIPE_CONFIG": str(tmp_path)}, first, last)
    runs = [map(datetime.fromisoformat, times) for times in runs]
    dates = [as_of_for(zone, due, logical, on_schedule=True) for logical, due in runs]
    assert dates == [first.date() + timedelta(days) for days in range(365)]


ZONES = {
    'timezone = "Asia/Tokyo"': "Asia/Tokyo",
    '\ufefftimezone = "Asia/Tokyo"\nmisspelt = 1': "Asia/Tokyo",
    **dict.fromkeys(("", "not TOML", "timezone = 1", 'timezone = "Asia"'), "UTC"),
    'timezone = "Mars/Olympus"': "UTC",
}


@pytest.mark.parametrize(("text", "zone"), ZONES.items())
def test_no_fault_in_the_settings_stops_the_dags_from_parsing(ask, tmp_path, text, zone):
    (tmp_path / "fitpipe.toml").write_text(text, encoding="utf-8")
    assert ask(in_airflow.zone, str(tmp_path)) == zone


def test_the_daily_dag_can_wait_for_assets(ask):
    kind, names = ask(in_airflow.awaited, {"FITPIPE_SCHEDULE": "assets:orders, s3://a/returns"})
    assert kind.endswith("AssetAll")
    assert names == ["orders", "s3://a/returns"]


def test_a_run_signals_every_table_and_its_alert_reaches_the_notifier(run, tmp_path):
    shop = simulate(Shop(lines=30_000, last_order=date(2026, 8, 31), models=(FitModel("v1", 0.9),)))
    config = shop.write(tmp_path)
    is_broken = shop.orders["ordered_at"].dt.date() >= date(2026, 6, 1)
    broken = pl.when(is_broken).then(pl.lit("fit")).otherwise("predicted").alias("predicted")
    shop.predictions.with_columns(broken).write_parquet(tmp_path / "predictions.parquet")
    with duckdb.connect(file := tmp_path / "the returns.duckdb") as database:
        database.from_arrow(shop.returns.to_arrow()).create("returns")
    source = 'connection = "returns_db"\ntable = "returns"'
    config.write_text(config.read_text().replace('path = "returns.csv"', source))

    unknown = run(config)
    assert (unknown.state, unknown.tries["pull"]) == ("failed", 1)
    assert 'no connection "returns_db"' in unknown.notified[0]

    env = {"AIRFLOW_CONN_RETURNS_DB": json.dumps({"conn_type": "duckdb", "host": str(file)})}
    done = run(config, conf={"as_of": "2026-08-30", "accept": ["unmapped_reasons"]}, env=env)
    about = {"run_id": published(config).run_id, "as_of": "2026-08-30"}
    assert done.signalled == {f"fitpipe.{name}": about for name in tables()}
    assert list(published_plan(Warehouse(load(config))).accept) == ["unmapped_reasons"]
    [message] = done.notified
    assert table(config, "alerts")["message"][0] in message


def test_a_notifier_that_cannot_load_is_named(ask):
    with pytest.raises(LookupError, match='Could not load the notifier "absent:notify"'):
        ask(in_airflow.load_notifier, "absent:notify")


def test_a_mapped_task_whose_process_dies_is_retried_and_fails_the_run(run, config, tmp_path):
    python, starts = tmp_path / "python", tmp_path / "starts"
    # It does pull and plan, and is killed ever after.
    python.write_text(
        f"#!/bin/sh\necho >> {starts}\n[ $(wc -l < {starts}) -gt 2 ] && kill -9 $$\n"
        f'PYTHONPATH={PACKAGE.parent} exec {sys.executable} "$@"\n'
    )
    python.chmod(0o755)
    done = run(config, env={"FITPIPE_PYTHON": str(python)})
    assert (done.state, done.tries["label"]) == ("failed", 4)
    assert done.states["build"] == {"upstream_failed"}
    assert "status -9" in done.notified[0]
    assert published(config) is None


@pytest.mark.parametrize("variable", ["FITPIPE_CONFIG", "FITPIPE_PYTHON"])
def test_a_wrong_path_is_not_retried(run, config, variable):
    done = run(config, env={variable: str(config.with_name("absent"))})
    assert (done.state, done.tries["pull"]) == ("failed", 1)
    [message] = done.notified
    assert "absent: No such file" in message


@pytest.mark.parametrize("wrong", [{"from": "1 May"}, {"trained_through": "2026-13-01"}])
def test_a_parameter_of_the_wrong_type_starts_no_run(run, config, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        run(config, "fitpipe_backfill", BACKFILL | wrong)
