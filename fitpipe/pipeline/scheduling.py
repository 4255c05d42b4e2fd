"""What the DAGs decide without Airflow. It is imported at every parse, so it stays light."""

import os
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

from fitpipe.core.errors import InputError
from fitpipe.core.resources import PACKAGE

if TYPE_CHECKING:
    from fitpipe.ingest.catalog import Catalog

AFTER_ASSETS = "assets:"


@dataclass(frozen=True)
class Deployment:
    """How the DAGs are set up. Each field is a variable, such as FITPIPE_CONFIG."""

    config: str = "fitpipe.toml"
    # Clocks change between midnight and 04:00, so 05:00 comes exactly once a day.
    schedule: str = "0 5 * * *"
    notifier: str = ""
    count_queue: str = ""
    # A task takes a few seconds to start, and as long again to count this many.
    lines_per_task: str = "5000000"

    @staticmethod
    def variable(field: str) -> str:
        return f"FITPIPE_{field.upper()}"

    @classmethod
    def from_environment(cls) -> Self:
        given = {field.name: os.environ.get(cls.variable(field.name)) for field in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value})

    def zone(self) -> str:
        """The shop's time zone. UTC on a host without the settings, or with a fault in them that
        the run itself will report."""
        file = Path(self.config)
        try:
            text = (file / Deployment.config if file.is_dir() else file).read_text("utf-8-sig")
            return ZoneInfo(tomllib.loads(text)["timezone"]).key
        except (OSError, ValueError, LookupError, TypeError):
            return "UTC"

    def awaited_assets(self) -> list[str]:
        """The names in a schedule such as `assets:orders,returns`."""
        if not self.schedule.startswith(AFTER_ASSETS):
            return []
        return [name.strip() for name in self.schedule.removeprefix(AFTER_ASSETS).split(",")]

    def load_notifier(self) -> Callable[[Any], object] | None:
        try:
            return resolve_name(self.notifier) if self.notifier else None
        except Exception as error:
            raise InputError(
                f'Could not load the notifier "{self.notifier}": {error}\n'
                "Write it as module:name, with the module installed or in the DAGs folder."
            ) from error

    def batches(self, catalog: "Catalog", months: Iterable[str]) -> list[list[str]]:
        """The months of each mapped task. A month is never split."""
        from fitpipe.ingest.catalog import month_name

        if not self.lines_per_task.isdecimal():
            raise InputError(
                f'FITPIPE_LINES_PER_TASK: "{self.lines_per_task}" is no whole number. '
                f"Write it like {Deployment.lines_per_task}."
            )
        lines = {month_name(m): catalog.rows("orders", m) for m in catalog.months("orders")}
        batches: list[list[str]] = []
        for month in months:
            joined = [*batches[-1], month] if batches else []
            if joined and sum(lines.get(one, 0) for one in joined) <= int(self.lines_per_task):
                batches[-1] = joined
            else:
                batches.append([month])
        return batches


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
    """The published tables, without the polars import that their definitions need."""
    return sorted(file.stem for file in (PACKAGE / "core" / "tables").glob("[!_]*.toml"))
