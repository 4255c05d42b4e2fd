"""The oldest supported Airflow, in an environment without fitpipe: a real scheduler, API server
and DAG processor, with the DAGs installed by `fitpipe dags`."""

import json
import subprocess
from datetime import datetime, time, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from tests.dags.shops import (
    BACKFILL,
    FIRST_ORDER,
    LAST_ORDER,
    break_returns,
    models,
    published,
    relax_gate,
    table,
    write_shop,
)
from tests.servers.airflow import OLDEST, airflow_server, install_dags, kept_in, own_environment
from tests.servers.environments import kept_environment
from tests.servers.postgres import execute, postgres_server

pytestmark = pytest.mark.server

# Its mornings are the day before in UTC.
ZONE = ZoneInfo("Pacific/Auckland")
# Not so soon that a second scheduled run could start.
HOUR = 9 if datetime.now(ZONE).hour in (3, 4) else 5
USERS_FILE = """
from pathlib import Path
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, BaseNotifier

class ToFile(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, text):
        super().__init__()
        self.text = text

    def notify(self, context):
        with Path(__file__).with_name("notified.txt").open("a") as file:
            print(self.text, file=file)

to_file = ToFile("Look: {{ fitpipe_message }}")

table = Asset.ref(name="fitpipe.class_metrics")
with DAG("dashboard", schedule=table, is_paused_upon_creation=False):
    EmptyOperator(task_id="refresh")
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, missing):
    """An Airflow whose first scheduled run was blocked, and was cleared once the gate was eased."""
    folder = tmp_path_factory.mktemp("site")
    home, config = folder / "airflow", write_shop(folder / "shop", f'timezone = "{ZONE}"')
    break_returns(config)
    options = ["--notifier", "ours:to_file", "--lines-per-task", "2400"]
    python = kept_environment("airflow", *OLDEST, missing=missing) / "bin" / "python"
    assert subprocess.run([python, "-Ic", "import fitpipe"], capture_output=True).returncode
    config.write_text(f'{config.read_text()}\n[publish.postgres]\nconnection = "bi"\n')
    own = own_environment(folder / "environment")
    install_dags(home, config, "--schedule", f"0 {HOUR} * * *", *options, python=own)
    (home / "dags" / "ours.py").write_text(USERS_FILE)
    # On SQLite, `airflow backfill create` can find the database locked by the scheduler.
    with (
        postgres_server(missing) as server,
        airflow_server(home, kept_in(server.new_database(), "psycopg2"), python) as airflow,
    ):
        login = {"login": "fitpipe", "password": server.password, "schema": "postgres"}
        address = {"conn_type": "postgres", "host": "127.0.0.1", "port": server.port}
        extra = json.dumps({"iam": False, "aws_conn_id": "aws", "sslmode": "disable"})
        airflow.api("POST", "/connections", connection_id="bi", extra=extra, **login, **address)
        airflow.wait_until(lambda: airflow.has_dag("dashboard"), "the user's DAG")
        airflow.api("PATCH", "/dags/fitpipe_daily", is_paused=False)
        [run] = airflow.wait_until(lambda: airflow.runs("fitpipe_daily", "scheduled"), "a run")
        airflow.expect(run, "failed")
        blocked = airflow.tasks(run)
        relax_gate(config)
        airflow.clear(run, "pull")
        airflow.expect(run, "success")
        yield SimpleNamespace(
            airflow=airflow, server=server, home=home, config=config, run=run, blocked=blocked
        )


def test_a_blocked_run_fails_at_once_and_calls_the_notifier(site):
    failed = [(t["task_id"], t["try_number"]) for t in site.blocked if t["state"] == "failed"]
    assert failed == [("check", 1)]
    assert [task["task_id"] for task in site.blocked].count("count") > 1
    notified = (site.home / "dags" / "notified.txt").read_text()
    assert notified.count("Look: fitpipe_daily.check failed") == 1
    assert "unmapped_reasons" in notified


def test_the_scheduled_run_publishes_the_day_before_and_starts_a_waiting_dag(site):
    due = datetime.fromisoformat(site.run["run_after"]).astimezone(ZONE)
    assert due.time() == time(HOUR)
    assert published(site.config).as_of == due.date() - timedelta(1)
    assert (site.config.parent / "warehouse" / "report.html").exists()
    mirrored = execute(site.server.uri(), "select run_id from fitpipe.fitpipe_release")
    assert mirrored == [(published(site.config).run_id,)]
    logs = "".join(file.read_text() for file in site.home.glob("logs/dag_id=*/**/*.log"))
    assert "Read orders: " in logs
    assert site.server.password not in logs
    site.airflow.wait_until(lambda: site.airflow.runs("dashboard", "asset_triggered"), "an Asset")


def test_an_airflow_backfill_adds_history_and_leaves_the_tables(site):
    airflow, before = site.airflow, published(site.config).run_id
    signals = airflow.api("GET", "/assets/events")["total_entries"]
    day = LAST_ORDER - timedelta(20)
    first, last = (datetime.combine(day, at, ZONE) for at in (time.min, time(23)))
    airflow.cli(
        *("backfill", "create", "--dag-id", "fitpipe_daily"),
        *("--from-date", first.isoformat(), "--to-date", last.isoformat()),
    )
    for run in airflow.runs("fitpipe_daily", "backfill"):
        airflow.expect(run, "success")
    release = published(site.config)
    assert set(table(site.config, "metric_history")["as_of"]) == {day, release.as_of}
    assert release.run_id == before
    assert airflow.api("GET", "/assets/events")["total_entries"] == signals


def test_the_backfill_dag_adds_a_model(site):
    """test_celery.py compares its tables with the command's."""
    given = BACKFILL | {"to": str(FIRST_ORDER + timedelta(25))}
    site.airflow.expect(site.airflow.trigger("fitpipe_backfill", **given), "success")
    assert models(site.config) == {"v0", "v1"}
