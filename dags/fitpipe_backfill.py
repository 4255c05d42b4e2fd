"""### Evaluate a historical model, or remove one

Trigger it with `model`, `from`, `to`, `trained_through`, and one of `predictions` and `scorer`; or
with `model` and `remove` alone. It works on the rows of the published tables, at their as-of date,
so `fitpipe_daily` must have published once. To fill `metric_history` for past dates, backfill
`fitpipe_daily` instead.

`begin` finds the months, `score` gets the model's answers for them, and `store` keeps those in the
warehouse, where every later daily run restates them. The rest is as in `fitpipe_daily`.

**A failed run** leaves the published tables as they were. A passing fault, or a scorer that raises,
is retried three times. Bad input and a blocked gate are not, and the log says what to do.

| After | Do this |
|---|---|
| An outage | Clear the failed task and downstream. Scored months are kept |
| Mending the predictions file or the scorer | Clear the whole run |
| Changing a threshold in `[quality]` | Clear `check` and downstream |
| Deciding that a blocking finding is harmless | Trigger it again with the check in `accept` |
| Giving up on a blocked model | Trigger it with `remove`, or daily runs will include the model |
"""

import sys
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Param, get_current_context, task

sys.path.append(str(Path(__file__).parent))
import fitpipe_tasks as tasks
from fitpipe_process import call


def optional(description: str, **schema: Any) -> Param:
    return Param(None, type=["string", "null"], description=description, **schema)


@task
def begin() -> list[list[str]]:
    """Find the months to score, and share them out; or delete the stored model."""
    run, batches = call("begin", params=tasks.params())
    # Airflow maps over a return value only, so the run goes under a key of its own.
    get_current_context()["ti"].xcom_push("run", run)
    return tasks.padded(batches, "score")


@task
def score(run: tasks.Run, months: list[str]) -> None:
    """Get the model's answers for some months."""
    if months:
        call("score", run=run, months=months, params=tasks.params())


@task
def store(run: tasks.Run) -> None:
    """Keep the answers, and put the stored models beside the published rows."""
    call("store", run=run, params=tasks.params())


with DAG(
    "fitpipe_backfill",
    doc_md=__doc__,
    schedule=None,
    max_active_runs=1,
    is_paused_upon_creation=False,
    default_args=tasks.DEFAULT_ARGS,
    tags={"fitpipe"},
    params={
        "model": Param(type="string", minLength=1, description="A name that no live model has."),
        "from": optional("The first order date to score.", format="date"),
        "to": optional("The last order date to score.", format="date"),
        "trained_through": optional(
            "The last order date that it was trained on, such as 2025-06-30, or none.",
            anyOf=[{"format": "date"}, {"const": "none"}],
        ),
        "predictions": optional("A file of the model's answers, relative to the settings."),
        "scorer": optional("A function that answers for order lines, as module:function."),
        "remove": Param(False, type="boolean", description="Delete the stored model instead."),
        "accept": tasks.accept_param(),
    },
) as dag:
    begun: Any = begin()
    stored = store(begun["run"])
    score.partial(run=begun["run"]).expand(months=begun) >> stored
    tasks.finish(begun["run"], after=stored)
