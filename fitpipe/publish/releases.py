"""Assemble a release beside the current one, then switch readers to it."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from fitpipe.publish.duckdb_file import VIEWED, build_database
from fitpipe.store import Release, Warehouse
from fitpipe.store.files import Location, copy, remove, write_json, write_parquet
from fitpipe.store.release import MANIFEST, ROW_DAYS


class File(NamedTuple):
    """One of a table's Parquet files, and a fingerprint of its content."""

    location: Location
    fingerprint: str


Files = dict[str, dict[str, File]]


def write_tables(folder: Location, frames: Mapping[str, pl.DataFrame]) -> Files:
    """Write each table as one file."""
    files = {}
    for table, rows in frames.items():
        write_parquet(location := folder / f"{table}.parquet", rows)
        digest = sha256(location.read_bytes()).hexdigest()[:20]
        files[table] = {location.name: File(location, digest)}
    return files


def files_of(release: Release) -> Files:
    return {
        table: {name: File(release.part(table, name), digest) for name, digest in parts.items()}
        for table, parts in release.manifest["parts"].items()
    }


def assemble(
    folder: Location, files: Files, row_days: Location, manifest: dict[str, Any]
) -> Release:
    """A complete release that no reader has been sent to yet."""
    release = Release(folder)
    for table, parts in files.items():
        for name, file in parts.items():
            copy(file.location, release.part(table, name))
    copy(row_days, folder / ROW_DAYS)
    parts_by_table = {
        table: {name: file.fingerprint for name, file in parts.items()}
        for table, parts in files.items()
    }
    write_json(folder / MANIFEST, manifest | {"release": folder.name, "parts": parts_by_table})
    return release


def switch(warehouse: Warehouse, release: Release, current: Release | None = None) -> None:
    """Each target changes by one rename or one upload, and only once both are ready. Given the
    `current` release, the DuckDB file may start as a copy of the published one."""
    if not isinstance(warehouse.parquet, Path):
        from upath import UPath

        with TemporaryDirectory() as scratch:
            database = Path(scratch) / warehouse.database.name
            build_database(release, database)
            staged = UPath(release.folder / database.name)
            staged.fs.put_file(str(database), staged.path)
        # A bucket has no links, so the stable path holds the manifest, which names the release.
        copy(release.folder / MANIFEST, warehouse.parquet / MANIFEST)
        copy(staged, warehouse.database)
        remove(staged)
        return
    with TemporaryDirectory(dir=str(release.folder)) as scratch:
        database = Path(scratch) / warehouse.database.name
        loaded = _copy_database(warehouse, current, release, database) if current else ()
        build_database(release, database, loaded)
        os.utime(database, ns=(_written(release.folder / MANIFEST),) * 2)
        _point_to(warehouse, release)
        # A log that some writer left beside the old file must not be replayed on the new one.
        Path(f"{warehouse.database}.wal").unlink(missing_ok=True)
        database.replace(str(warehouse.database))


def _copy_database(warehouse: Warehouse, current: Release, release: Release, to: Path) -> set[str]:
    """Copy the published file if it has the same metrics, and give the tables that need no loading.
    The file has its manifest's time of writing for as long as nobody else has written to it."""
    before, after = current.manifest["parts"], release.manifest["parts"]
    same = {table for table in after if before.get(table) == after[table]} - {VIEWED}
    if "confusion_cells" in same:
        with suppress(OSError):
            shutil.copyfile(str(warehouse.database), to)
            if _written(warehouse.database) == _written(current.folder / MANIFEST):
                return same
        remove(to)
    return set()


def _written(file: Location) -> int:
    return Path(str(file)).stat().st_mtime_ns


def _point_to(warehouse: Warehouse, release: Release) -> None:
    """Make `parquet` a link to the release; or where links are refused, a copy of it."""
    parquet, replaced = Path(str(warehouse.parquet)), Path(str(warehouse.replaced))
    staged = parquet.with_name(".fitpipe-staged")
    remove(staged)
    try:
        target = Path(warehouse.releases.name, release.folder.name)
        staged.symlink_to(target, target_is_directory=True)
    except OSError:
        names = (f"{table}/{name}" for table, parts in files_of(release).items() for name in parts)
        for name in (*names, MANIFEST):
            copy(release.folder / name, staged / name)
    try:
        staged.replace(parquet)
    except OSError:
        # One rename cannot replace a folder, nor on Windows a link to one.
        remove(replaced)
        parquet.replace(replaced)
        staged.replace(parquet)
    remove(replaced)
