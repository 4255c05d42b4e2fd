"""What the tests run in a process of its own, since importing Airflow fixes its home."""

import os
import sys
from collections import defaultdict
from unittest.mock import patch

from fitpipe.core.resources import bundled

notified = []


def notify(context):
    notified.append(context["fitpipe_message"])


def enter(env):
    os.environ.clear()
    os.environ.update(env)


def migrate():
    from airflow.utils.db import initdb

    initdb()


def parse(name, env):
    """The DAG as Airflow would find it under these variables."""
    from airflow.dag_processing.dagbag import DagBag

    with patch.dict(os.environ, env):
        bag = DagBag(bundled("dags"))
    assert not bag.import_errors
    assert set(bag.dags) == {"fitpipe_daily", "fitpipe_backfill"}
    return bag.dags[name]


def heavy_imports(env):
    parse("fitpipe_daily", env)
    return {"polars", "duckdb", "great_expectations", "scipy"} & set(sys.modules)


def zone(config):
    from fitpipe_deployment import Deployment

    return Deployment(config=config).zone()


def load_notifier(name):
    from fitpipe_deployment import Deployment

    try:
        Deployment(notifier=name).load_notifier()
    except Exception as error:
        # Raised as it is, it would have the tests' own process import Airflow.
        raise LookupError(str(error)) from None


def _timetable(env):
    from airflow.serialization.serialized_objects import DagSerialization

    dag = parse("fitpipe_daily", env)
    return DagSerialization.deserialize_dag(DagSerialization.serialize_dag(dag))


def scheduled(env, first, last):
    """The logical date and due time of each run in a range."""
    runs = _timetable(env).iter_dagrun_infos_between(first, last)
    return [(run.logical_date.isoformat(), run.run_after.isoformat()) for run in runs]


def awaited(env):
    condition = _timetable(env).timetable.asset_condition
    return type(condition).__name__, [ref.name for ref in condition.iter_asset_refs()]


def run(name, env, conf):
    """`dag.test()`. Gives the run's state, each task's states and tries, and what it signalled."""
    from airflow.models.asset import AssetEvent
    from airflow.utils.session import create_session

    notified.clear()
    dag = parse(name, env)
    with patch.dict(os.environ, env):
        done = dag.test(run_conf=conf)
    states, tries = defaultdict(set), defaultdict(int)
    for task in done.get_task_instances():
        states[task.task_id].add(str(task.state))
        tries[task.task_id] = max(tries[task.task_id], task.try_number)
    with create_session() as session:
        events = session.query(AssetEvent).filter_by(source_run_id=done.run_id)
        signalled = {event.asset.name: event.extra for event in events}
    return {
        "state": str(done.state),
        "states": dict(states),
        "tries": dict(tries),
        "signalled": signalled,
        "notified": notified,
    }
