"""How the DAGs are set up. Nothing in this folder imports fitpipe, which Airflow need not have."""

import os
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self
from zoneinfo import ZoneInfo

# Airflow 3.1 has these outside its SDK.
try:
    from airflow.sdk import CronDataIntervalTimetable
    from airflow.sdk.exceptions import (
        AirflowFailException,
        AirflowNotFoundException,
        AirflowSkipException,
    )
except ImportError:
    from airflow.exceptions import (  # type: ignore[no-redef,attr-defined]
        AirflowFailException,
        AirflowNotFoundException,
        AirflowSkipException,
    )
    from airflow.timetables.interval import CronDataIntervalTimetable  # type: ignore[assignment]
from airflow.sdk import Asset, AssetAll

__all__ = ["AirflowFailException", "AirflowNotFoundException", "AirflowSkipException", "Deployment"]


@dataclass(frozen=True)
class Deployment:
    """Each field is a variable, such as FITPIPE_CONFIG."""

    config: str = "fitpipe.toml"
    # The interpreter of the environment that has fitpipe.
    python: str = sys.executable
    # Clocks change between midnight and 04:00, so 05:00 comes exactly once a day.
    schedule: str = "0 5 * * *"
    notifier: str = ""
    count_queue: str = ""
    lines_per_task: str = ""
    # `fitpipe dags` notes these: the published tables, with commas, and what it copied.
    tables: str = ""
    dags_version: str = ""

    @classmethod
    def from_environment(cls) -> Self:
        given = {f.name: os.environ.get(f"FITPIPE_{f.name.upper()}") for f in fields(cls)}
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

    def timetable(self) -> Any:
        kind, _, names = self.schedule.partition(":")
        if kind == "assets":
            return AssetAll(*(Asset.ref(name=name.strip()) for name in names.split(",")))
        if kind == "none":
            return None
        # With intervals, a daily run's logical date is its as-of date, as is a backfill's range.
        return CronDataIntervalTimetable(self.schedule, timezone=self.zone())

    def load_notifier(self) -> Callable[[Any], object] | None:
        try:
            return resolve_name(self.notifier) if self.notifier else None
        except Exception as error:
            raise AirflowFailException(
                f'Could not load the notifier "{self.notifier}": {error}\nWrite it as module:name, '
                "with the module installed beside Airflow or in the DAGs folder."
            ) from error
