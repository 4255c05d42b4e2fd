"""Where things are in a warehouse."""

import stat
from contextlib import AbstractContextManager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fitpipe.core.errors import InputError
from fitpipe.store.files import Location, copy, locate, read_json
from fitpipe.store.lock import lock
from fitpipe.store.release import MANIFEST, Release

if TYPE_CHECKING:
    from fitpipe.core.settings import Settings


def bare_warehouse(config: str | PathLike[str] | None) -> str | None:
    """The folder that `run --orders ...` writes, if it is here and there are no settings."""
    default, folder = Path("fitpipe.toml"), Path("warehouse")
    is_bare = Path(config or default) == default and not default.exists() and folder.is_dir()
    return str(folder.absolute()) if is_bare else None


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
        # What `parquet` was, for the moment in which a folder there is being replaced.
        self.replaced = self.root / ".fitpipe-replaced"
        # Kept: to be backed up.
        self.kept = self.root / "kept"
        self.history = self.kept / "history"
        self.backfills = self.kept / "backfills"
        self.accumulated = self.kept / "accumulated"
        self.forgotten = self.kept / "forgotten.json"
        self.erasure = self.kept / "erasure.json"
        # Cache: safe to delete between runs.
        self.cache = self.root / "cache"
        self.catalog = self.cache / "catalog.json"
        self.stamps = self.cache / "stamps.json"
        self.verdicts = self.cache / "verdicts.json"
        self.rows = self.cache / "rows"
        self.parts = self.cache / "parts"
        self.runs = self.cache / "runs"
        self.is_trial = False

    def within(self, location: Location) -> str:
        """A path from the root, which holds wherever a host has the warehouse mounted."""
        return "/".join(location.parts[len(self.root.parts) :])

    def try_out(self, run_id: str) -> None:
        """From now on store no export, and use a copy of the catalog, in a run's folder."""
        trial = self.runs / run_id / self.catalog.name
        if self.catalog.exists():
            copy(self.catalog, trial)
        self.catalog, self.is_trial = trial, True

    def make_private(self) -> None:
        """Close `cache/` and `kept/` to other users. A group that may write there keeps that."""
        for folder in (self.cache, self.kept):
            if isinstance(folder, Path):
                is_new = not folder.exists()
                folder.mkdir(parents=True, exist_ok=True)
                mode = stat.S_IMODE(folder.stat().st_mode)
                closed = stat.S_IRWXO | (0 if mode & stat.S_IWGRP else stat.S_IRWXG)
                if is_new or mode & stat.S_IRWXO:
                    with suppress(OSError):  # it is another user's, or the disk has no modes
                        folder.chmod(mode & ~closed)

    def lock(self) -> AbstractContextManager[Any]:
        return lock(self.root)

    def published(self) -> Release | None:
        """The current release. It stays readable for a week after another replaces it."""
        manifest = read_json(self.parquet / MANIFEST) or read_json(self.replaced / MANIFEST)
        folder = manifest and self.releases / manifest["release"]
        return Release(folder) if folder and (folder / MANIFEST).exists() else None

    def require_published(self) -> Release:
        if release := self.published():
            return release
        raise InputError(f"{self.root}: nothing is published yet. Run `fitpipe run` first.")
