"""The tasks that both DAGs end with. `fitpipe.pipeline.tasks` does the work of each."""

import logging
from typing import Any

from airflow.sdk import Asset, Context, Param, chain, get_current_context, task
from fitpipe_deployment import AirflowSkipException, Deployment
from fitpipe_process import call

log = logging.getLogger(__name__)

# All that passes from task to task: the run's `id`, and the location of its `warehouse`.
Run = dict[str, str]

_NOTED = Deployment.from_environment().tables
TABLES = [
    Asset(f"fitpipe.{name}", group="fitpipe")
    for name in (_NOTED.split(",") if _NOTED else call("tables"))
]


def accept_param() -> Param:
    return Param(
        [],
        type=["array", "null"],
        items={"type": "string"},
        description="Blocking checks to pass this once, on record.",
    )


def params() -> dict[str, Any]:
    return dict(get_current_context()["params"].items())


def padded(batches: list[list[str]], mapped_task: str) -> list[list[str]]:
    """With empty batches added, so that there is one at least, and never fewer than before the run
    was cleared. With none Airflow skips all that follows, and with fewer 3.1 stalls the run."""
    own = get_current_context()["ti"]
    before = own.get_ti_count(own.dag_id, task_ids=[mapped_task], run_ids=[own.run_id])
    return batches + [[] for _ in range(max(1, before) - len(batches))]


def _notify(context: Context, message: str) -> None:
    if notifier := Deployment.from_environment().load_notifier():
        notifier({**context, "fitpipe_message": message})


def _on_failure(context: Context) -> None:
    failed, cause = context["ti"], context.get("exception") or "Its worker was lost."
    _notify(context, f"{failed.dag_id}.{failed.task_id} failed in {failed.run_id}: {cause}")


def _on_alert(context: Context) -> None:
    _notify(context, context["ti"].xcom_pull(task_ids="alert"))


DEFAULT_ARGS = {"retries": 3, "on_failure_callback": _on_failure}


@task
def plan(run: Run) -> list[list[str]]:
    """Find the stale months, and share all months out in batches."""
    return padded(call("plan", run=run), "label")


@task
def label(run: Run, months: list[str]) -> None:
    """Label those of some months that are stale. It needs the warehouse alone."""
    if months:
        call("label", run=run, months=months)


@task
def count(run: Run, months: list[str]) -> None:
    """Count those of some months that are stale. It needs the warehouse alone."""
    if months:
        call("count", run=run, months=months)


@task
def build(run: Run) -> None:
    """Derive the tables from the counts."""
    call("build", run=run)


@task
def check(run: Run) -> None:
    """Put the tables to the quality gate."""
    call("check", run=run)


@task(outlets=TABLES, multiple_outputs=False)
def publish(run: Run) -> Any:
    """Switch every target to the run's tables, and give its new alerts."""
    done = call("publish", run=run)
    if not done["is_current"]:
        # A task that succeeds signals its Assets, whatever it did.
        raise AirflowSkipException("Newer tables are in place.")
    events = get_current_context()["outlet_events"]
    for table in TABLES:
        events[table].extra = {"run_id": run["id"], "as_of": done["as_of"]}
    return done["alerts"]


@task
def report(run: Run) -> None:
    """Write the published tables as an HTML report."""
    call("report", run=run)


@task(on_success_callback=_on_alert)
def alert(messages: list[str]) -> str:
    """Succeed, and so call the notifier, only if there are new alerts."""
    # Airflow only logs a callback's failure, so a notifier that cannot load fails here instead.
    Deployment.from_environment().load_notifier()
    if not messages:
        raise AirflowSkipException("No new alert.")
    text = "\n".join(f"New alert: {message}" for message in messages)
    log.warning(text)
    return text


def finish(run: Any, after: Any) -> None:
    """Wire every task that follows the one that pulled."""
    queue = Deployment.from_environment().count_queue
    batches = plan(run)
    # Every label comes before any count, since one month's labels may change another's counts.
    mapped = [
        (each.override(queue=queue) if queue else each).partial(run=run).expand(months=batches)
        for each in (label, count)
    ]
    alerts: Any = publish(run)
    chain(after, batches, *mapped, build(run), check(run), alerts, [report(run), alert(alerts)])
