"""The tasks' work, without Airflow."""

import json
import socket
import subprocess
import sys
from datetime import timedelta

import pytest

import fitpipe
from fitpipe.core.errors import InputError
from fitpipe.demo import simulate
from fitpipe.pipeline.tasks import Tasks
from tests.dags.shops import BACKFILL, FIRST_ORDER, LAST_ORDER, SHOP, models, table, write_shop

pytestmark = pytest.mark.server

UNSET = dict.fromkeys((*BACKFILL, "predictions", "remove", "accept"))


def deployed(config, **given):
    return {"config": str(config), "lines_per_task": "", "dags_version": ""} | given


def up_to_publishing(tasks, run):
    batches = tasks.plan(run)
    for step in (tasks.label, tasks.count):
        for months in batches:
            step(run, months)
    tasks.build(run)
    tasks.check(run)


def test_a_run_takes_in_a_backfill_that_crossed_it_and_the_model_is_removed(tmp_path, caplog):
    config = write_shop(tmp_path)
    fitpipe.run(config, as_of=LAST_ORDER)
    tasks = Tasks(deployed(config, dags_version="older"))
    daily = tasks.pull({"as_of": str(LAST_ORDER), "accept": None}, "", None, False)
    up_to_publishing(tasks, daily)
    assert "Run `fitpipe dags` again" in caplog.text

    simulate(SHOP).predictions.drop("model").write_parquet(tmp_path / "old.parquet")
    trained = FIRST_ORDER + timedelta(20)
    given = UNSET | BACKFILL | {"scorer": None, "predictions": "old.parquet"}
    given["trained_through"] = str(trained)
    run, [months] = tasks.begin(given)
    tasks.score(run, months, given)
    tasks.store(run, given)
    assert tasks.publish(daily)["is_current"]
    counted = table(config, "confusion_cells").filter(grain="all", dimension="all")
    lines = dict(counted.select("model", "lines").group_by("model").sum().rows())
    assert 0 < lines["v0"] < lines["v1"]

    with pytest.raises(InputError, match="remove alone"):
        tasks.begin(given | {"remove": True})
    with pytest.raises(InputError, match="FITPIPE_LINES_PER_TASK"):
        Tasks(deployed(config, lines_per_task="5e6")).plan(daily)
    removal = UNSET | {"model": "v0", "remove": True}
    run, batches = tasks.begin(removal)
    tasks.store(run, removal)
    up_to_publishing(tasks, run)
    tasks.publish(run)
    assert (batches, "v0" in models(config)) == ([], False)


def test_the_process_ends_when_its_task_is_gone(tmp_path):
    config = write_shop(tmp_path)
    config.write_text(f'{config.read_text()}\n[publish.postgres]\nconnection = "bi"\n')
    params = {"as_of": str(LAST_ORDER), "accept": None}
    arguments = {"params": params, "run_after": "", "logical_date": None, "on_schedule": False}
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-m", "fitpipe", "task", str(theirs.fileno())]
    with theirs:
        process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
    with ours, ours.makefile("rw") as channel:
        request = {"task": "pull", "arguments": arguments, "deployment": deployed(config)}
        print(json.dumps(request), file=channel, flush=True)
        assert json.loads(channel.readline()) == {"connection": "bi"}
    assert process.wait(600) == 1
