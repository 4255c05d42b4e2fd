"""Tell what fitpipe made from what it did not. It deletes and replaces only the first."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fitpipe.core.errors import DamagedError, InputError
from fitpipe.store.files import Location, children, files_under, read_json, remove
from fitpipe.store.release import MANIFEST, ROW_DAYS
from fitpipe.store.warehouse import Warehouse

# The names of runs and releases.
ID = r"\d{8}T\d{6}-[0-9a-f]{8}"
# Every other file that is ever deleted has a fingerprint or a random number in its name.
GENERATED = r".*[0-9a-f]{20}.*"
# What `writing` leaves if it is killed.
HALF_WRITTEN = r"\.[^/]*\.[0-9a-f]{32}"
# What file browsers and file systems leave in any folder.
_LITTER = re.compile(
    rf"(?i)(.*/)?(\.DS_Store|\._.*|\.nfs\w+|Thumbs\.db|desktop\.ini|{HALF_WRITTEN})"
)
# Beside its tables, a release may hold these; the last ones while it is being published.
_IN_RELEASE = re.compile(rf"{MANIFEST}|{ROW_DAYS}|database\.json|fitpipe\.duckdb|tmp\w{{8}}/.*")


def own(folder: Location, pattern: str) -> list[Location]:
    """What a folder holds under the names that fitpipe gives there."""
    return [child for child in children(folder) if re.fullmatch(pattern, child.name)]


def require_own_places(warehouse: Warehouse) -> None:
    """Refuse a warehouse where someone else's files are in the way."""
    strangers = list(_strangers(warehouse))
    if strangers and own(warehouse.releases, ID) and not _others(warehouse.root / "lock", r"\d+"):
        # Another run may have been switching releases.
        with warehouse.lock():
            strangers = list(_strangers(warehouse))
    if strangers:
        more = f" and {len(strangers) - 1:,} more" if len(strangers) > 1 else ""
        raise InputError(
            f"{strangers[0]}{more}: not made by fitpipe, in a place that it writes to. Nothing "
            'was changed. Move that away, or set warehouse = "another/folder" in fitpipe.toml.'
        )


def _strangers(warehouse: Warehouse) -> Iterator[Location]:
    yield from _others(warehouse.releases, ID)
    yield from _in_parquet(warehouse.parquet)
    for file in (warehouse.blocked, warehouse.blocked_backfill):
        if file.exists() and not _holds(file, b'"check_name": '):
            yield file
    if not isinstance(warehouse.root, Path):
        yield from _others(warehouse.root / "lock", r"\d+")
    if any(own(at, rf"{ID}.*") for at in (warehouse.releases, warehouse.runs, warehouse.history)):
        return
    # Nothing shows that this is a warehouse yet. In one, strays in these places are passed over.
    if warehouse.database.exists() and not _is_published_database(warehouse.database):
        yield warehouse.database
    for private in (warehouse.cache, warehouse.kept):
        places = [at.name for at in vars(warehouse).values() if _is_in(private, at)]
        yield from _others(private, "|".join(map(re.escape, places)))
    for folder in (warehouse.rows, warehouse.parts, warehouse.runs, warehouse.history):
        yield from _others(folder, f"{ID}|{GENERATED}")


def _is_in(folder: Location, place: object) -> bool:
    return getattr(place, "parent", None) == folder


def _others(folder: Location, pattern: str) -> list[Location]:
    if folder.is_file():
        return [folder]
    is_own = re.compile(rf"\..*|{pattern}").fullmatch
    return [at for at in children(folder) if not (is_own(at.name) or _LITTER.fullmatch(at.name))]


def _in_parquet(parquet: Location) -> list[Location]:
    if isinstance(parquet, Path) and parquet.is_symlink():
        is_own = re.fullmatch(ID, parquet.readlink().name)
        return added_to(parquet) if is_own else [parquet]
    if not isinstance(parquet, Path):
        # Only the manifest is ever replaced there, so the rest need not be listed file by file.
        return _others(parquet, MANIFEST if _listed(parquet) else "")
    return [parquet] if parquet.is_file() else added_to(parquet)


def _listed(release: Location) -> set[str]:
    """The files of a release by its manifest; nothing if it has no manifest of fitpipe's."""
    with suppress(DamagedError, LookupError, TypeError, AttributeError):
        manifest = read_json(release / MANIFEST)
        if re.fullmatch(ID, manifest["release"]):
            parts = manifest["parts"].items()
            return {MANIFEST, *(f"{table}/{name}" for table, names in parts for name in names)}
    return set()


def added_to(release: Location) -> list[Location]:
    """The files in a release that are not its own."""
    listed = _listed(release)
    return [
        release / name
        for name in sorted(files_under(release).keys() - listed)
        if not (_LITTER.fullmatch(name) or (listed and _IN_RELEASE.fullmatch(name)))
    ]


def remove_release(release: Location) -> None:
    """Delete a release, whole or half made, but not what anyone has put into a whole one."""
    if not (listed := _listed(release)) or not added_to(release):
        remove(release)
        return
    for name in {*listed, ROW_DAYS} - {MANIFEST}:
        remove(release / name)


def is_report(file: Location) -> bool:
    return _holds(file, b"Made by fitpipe")


def require_replaceable_report(file: Location) -> None:
    if file.exists() and not is_report(file):
        raise InputError(f"{file}: not made by fitpipe. Move it, or name a file with --output.")


def _holds(file: Location, mark: bytes) -> bool:
    return file.is_file() and mark in file.read_bytes()


def _is_published_database(file: Location) -> bool:
    import duckdb

    with suppress(duckdb.Error), duckdb.connect(str(file), read_only=True) as database:
        database.execute("select fitpipe_version from runs")
        return True
    return False
