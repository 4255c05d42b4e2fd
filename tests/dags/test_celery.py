"""A backfill on CeleryExecutor: Redis, PostgreSQL, an S3 warehouse, and two workers, with fitpipe
in Airflow's own environment. The first worker has the settings and takes any task. The second has
none, and only labels and counts."""

import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import fitpipe
from tests.dags.shops import (
    BACKFILL,
    LAST_ORDER,
    assert_same_tables,
    backfill_here,
    models,
    write_shop,
)
from tests.servers.airflow import airflow_server, install_dags, kept_in, make_home, variables
from tests.servers.postgres import postgres_server
from tests.servers.redis import redis_server
from tests.servers.s3 import BUCKET, s3_server

pytestmark = pytest.mark.server

# A cluster policy for the workers. Each takes a count task, leaves a mark in `signals`, and goes no
# further while `hold` is there. So both must take part, and one can be caught with a task in hand.
HOLD = """
    if task.task_id == "count":
        task.on_execute_callback = [hold]

def hold(context):
    import os, pathlib, time

    signals = pathlib.Path(os.environ["SIGNALS"])
    (signals / pathlib.Path.cwd().name).touch()
    while (signals / "hold").exists():
        time.sleep(0.1)
"""
WORKERS = {"first": "default,counting", "second": "counting"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, missing):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        database = stack.enter_context(postgres_server(missing)).new_database()
        broker = stack.enter_context(redis_server(folder, missing))
        for name, value in stack.enter_context(s3_server()).items():
            patch.setenv(name, value)
        config = write_shop(folder / "first", f'warehouse = "s3://{BUCKET}/warehouse"')
        alone = write_shop(folder / "alone")
        for each in (config, alone):
            fitpipe.run(each, as_of=LAST_ORDER)
        install_dags(folder, config, "--count-queue", "counting", "--lines-per-task", "2000")
        settings = {
            "core.executor": "CeleryExecutor",
            "core.parallelism": 8,
            "celery.broker_url": broker,
            "celery.sync_parallelism": 1,
            "celery.operation_timeout": 60,
            "workers.min_heartbeat_interval": 2,
            # If a busy machine trips it, the task is only retried.
            "scheduler.task_instance_heartbeat_timeout": 30,
            "scheduler.task_instance_heartbeat_timeout_detection_interval": 2,
        }
        # Relative to each process's working folder, where only the first worker has it.
        env = variables(settings) | kept_in(database) | {"FITPIPE_CONFIG": "fitpipe.toml"}
        airflow = stack.enter_context(airflow_server(folder, env))
        for name in WORKERS:
            make_home(folder / name, HOLD)
            shutil.copytree(folder / "dags", folder / name / "dags")
        yield SimpleNamespace(airflow=airflow, folder=folder, config=config, alone=alone)


def test_a_backfill_on_two_workers_equals_one_process_though_one_is_killed(cluster):
    airflow, signals, model = cluster.airflow, cluster.folder / "signals", "v0"
    for name in WORKERS:
        airflow.start(
            name,
            *("celery", "worker", "--skip-serve-logs", "--concurrency", "1"),
            *("--queues", WORKERS[name], "--celery-hostname", name),
            *("--without-mingle", "--without-gossip"),
            AIRFLOW_HOME=str(cluster.folder / name),
            SIGNALS=str(signals),
        )
    signals.mkdir()
    (signals / "hold").touch()

    run = airflow.trigger("fitpipe_backfill", **BACKFILL)
    airflow.wait_until(
        lambda: airflow.state(run) == "failed" or all((signals / w).exists() for w in WORKERS),
        "both workers to count",
    )
    airflow.programs.kill("second")
    (signals / "hold").unlink()
    airflow.expect(run, "success")

    assert any(t["try_number"] > 1 for t in airflow.tasks(run) if t["task_id"] == "count")
    assert model in models(cluster.config)
    assert_same_tables(cluster.config, backfill_here(cluster.alone, model))
