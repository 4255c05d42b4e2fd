"""Where things are in a warehouse."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fitpipe.core.errors import InputError
from fitpipe.store.files import Location, children, copy, locate, read_json
from fitpipe.store.lock import lock
from fitpipe.store.release import MANIFEST, Release

if TYPE_CHECKING:
    from fitpipe.core.settings import Settings


class Warehouse:
    """A folder, or a prefix in a bucket. Creating one touches nothing."""

    def __init__(self, place: "Settings | str") -> None:
        """From the settings, or from `str(root)` of another Warehouse."""
        if isinstance(place, str):
            self.root = locate(Path(), place)
        else:
            self.root = locate(place.folder.absolute(), place.warehouse)
        # Published.
        self.database = self.root / "fitpipe.duckdb"
        self.parquet = self.root / "parquet"
        self.releases = self.root / "releases"
        self.blocked = self.root / "blocked.json"
        self.blocked_backfill = self.root / "blocked_backfill.json"
        self.report = self.root / "report.html"
        # Kept: to be backed up.
        self.history = self.root / "kept" / "history"
        self.backfills = self.root / "kept" / "backfills"
        self.accumulated = self.root / "kept" / "accumulated"
        # Cache: safe to delete between runs.
        self.catalog = self.root / "cache" / "catalog.json"
        self.verdicts = self.root / "cache" / "verdicts.json"
        self.rows = self.root / "cache" / "rows"
        self.parts = self.root / "cache" / "parts"
        self.runs = self.root / "cache" / "runs"

    def within(self, location: Location) -> str:
        """A path from the root, which holds wherever a host has the warehouse mounted."""
        return "/".join(location.parts[len(self.root.parts) :])

    def try_out(self, run_id: str) -> None:
        """From now on, use copies of the catalog and the accumulated rows, in a run's folder."""
        folder = self.runs / run_id
        for file in (file for source in children(self.accumulated) for file in children(source)):
            copy(file, folder / "accumulated" / file.parent.name / file.name)
        if self.catalog.exists():
            copy(self.catalog, folder / self.catalog.name)
        self.accumulated, self.catalog = folder / "accumulated", folder / self.catalog.name

    def lock(self) -> AbstractContextManager[Any]:
        return lock(self.root)

    def published(self) -> Release | None:
        """The current release. It stays readable for a week after another replaces it."""
        manifest = read_json(self.parquet / MANIFEST)
        return Release(self.releases / manifest["release"]) if manifest else None

    def require_published(self) -> Release:
        if release := self.published():
            return release
        raise InputError(f"{self.root}: nothing is published yet. Run `fitpipe run` first.")
