"""### Judge the fit models on yesterday's orders and returns

`pull` reads what changed in the sources, `plan` finds the stale months, `label` and `count` redo
them, `build` derives the tables, `check` is the quality gate, and `publish` switches readers to the
new tables and signals the Assets `fitpipe.<table>`. `report` then writes the HTML report, and
`alert` calls the notifier.

**Dates** are the shop's. A scheduled or backfilled run is as of the day before it was due. Any
other run is as of yesterday, or of its logical date if that is earlier. The `as_of` parameter wins.

**Skipped tasks are normal.** `alert`: nothing new. `publish`: newer tables were in place, so the
run only added to `metric_history`.

**A failed run** leaves the published tables as they were, and the next run catches up. A passing
fault is retried three times. Bad input and a blocked gate are not, and the log says what to do.

| After | Do this |
|---|---|
| Mending data, or any setting outside `[quality]` | Clear the whole run, so that it pulls again |
| Changing a threshold in `[quality]` | Clear `check` and downstream. It judges the same rows |
| Deciding that a blocking finding is harmless | Trigger a run with the check's name in `accept` |
| An outage | Clear the failed task and downstream; after three days, the whole run |
"""

import sys
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from airflow.sdk import DAG, Param, get_current_context, task

sys.path.append(str(Path(__file__).parent))
import fitpipe_tasks as tasks
from fitpipe_deployment import Deployment
from fitpipe_process import call


@task(multiple_outputs=False)
def pull() -> Any:
    """Read what changed in the sources."""
    run = get_current_context()["dag_run"]
    return call(
        "pull",
        params=tasks.params(),
        run_after=run.run_after,
        logical_date=run.logical_date,
        on_schedule=run.run_type in ("scheduled", "backfill"),
    )


deployment = Deployment.from_environment()

with DAG(
    "fitpipe_daily",
    doc_md=__doc__,
    schedule=deployment.timetable(),
    start_date=datetime(2000, 1, 1, tzinfo=ZoneInfo(deployment.zone())),
    catchup=False,
    max_active_runs=1,
    default_args=tasks.DEFAULT_ARGS,
    tags={"fitpipe"},
    params={
        "as_of": Param(
            None, type=["string", "null"], format="date", description="The last date to see."
        ),
        "accept": tasks.accept_param(),
    },
) as dag:
    pulled = pull()
    tasks.finish(pulled, after=pulled)
