"""What the DAGs leave to fitpipe to decide: a run's date, its batches, and the Assets."""

from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from fitpipe.core.resources import bundled

# A task takes a few seconds to start, and as long again to label this many.
LINES_PER_TASK = 5_000_000


def batches(lines: dict[str, int], size: int) -> list[list[str]]:
    """The months of each mapped task, from the lines to work on in each. None is ever split."""
    found: list[list[str]] = []
    held = 0
    for month, more in lines.items():
        if not found or (held and more and held + more > size):
            found.append([])
            held = 0
        found[-1].append(month)
        held += more
    return found


def as_of_for(
    zone: str, run_after: datetime, logical_date: datetime | None, *, on_schedule: bool
) -> date:
    """The last whole day in the shop before the run was due, or the earlier date that a run off
    the schedule was started for. No clock is read, so a retried or cleared run keeps its date."""
    shop = ZoneInfo(zone)
    yesterday = run_after.astimezone(shop).date() - timedelta(days=1)
    if on_schedule or logical_date is None:
        return yesterday
    return min(yesterday, logical_date.astimezone(shop).date())


def table_names() -> list[str]:
    """The published tables, each of which is an Asset."""
    from fitpipe.core.tables import tables

    return list(tables())


def dag_files() -> list[Path]:
    return sorted(bundled("dags").glob("*.py"))


def dags_version() -> str:
    """Changes with whatever `fitpipe dags` takes from this installation."""
    from fitpipe.core.fingerprint import fingerprint

    return fingerprint([file.read_text("utf-8") for file in dag_files()], table_names())
