"""Find the files of a source, without reading any of them."""

import glob
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from fitpipe.core.errors import InputError, UnavailableError
from fitpipe.core.inputs import Unit
from fitpipe.core.settings import Settings, Source
from fitpipe.sources import lakes
from fitpipe.sources.formats import is_data_file, is_parquet
from fitpipe.store.files import Location, locate

# Lock files, hidden files, and the markers and work folders that Spark leaves beside its output.
_IGNORED = ("~$", ".", "_SUCCESS", "_temporary", "_started", "_committed", "_delta_log")
_DUCKLAKE = re.compile(r"ducklake-[0-9a-f-]{36}(-delete)?\.parquet$")


def list_units(source: Source, settings: Settings) -> list[Unit]:
    """The source's files or slices, sorted by name."""
    if source.path is None:
        from fitpipe.sources import database_reader

        return database_reader.list_units(source, settings)
    units: list[Unit] = []
    with reaching(source.path):
        for unit in find_files(settings.folder, source.path):
            if lakes.is_table(unit.name):
                units += lakes.table_files(locate(settings.folder, unit.name), unit.name)
            else:
                units.append(unit)
    if not units:
        raise InputError(
            f"{source.path}: no such data file. Correct the path of [sources.{source.kind}]; "
            f"a relative path starts at {settings.folder.absolute()}."
        )
    return sorted(units, key=lambda unit: unit.name)


def find_files(folder: Path, path: str) -> list[Unit]:
    """The file at a path, the data files under a folder, or the matches of a pattern. A table in
    the folder is one unit, whose name ends with a slash."""
    target = locate(folder, path)
    pattern = list(dropwhile(lambda part: not glob.has_magic(part), PurePosixPath(path).parts))
    if target.is_file():
        root, found = target.parent, _matches(target.parent, glob.escape(target.name))
    elif target.is_dir():
        root, found = target, _contents(target)
    elif pattern:
        root = target.parents[len(pattern) - 1]
        found = list(filter(_is_visible, _matches(root, "/".join(pattern))))
    else:
        return []
    _refuse_table_files(path, root, found, is_deep=len(pattern) > 1 or "**" in path)
    place = Path(os.path.relpath(root, folder)).as_posix() if isinstance(root, Path) else str(root)
    prefix = "" if place == "." else f"{place.rstrip('/')}/"
    units = (Unit(prefix + unit.name or "./", unit.stamp, unit.size) for unit in found)
    return sorted(units, key=lambda unit: unit.name)


def _contents(folder: Location) -> list[Unit]:
    """The tables under a folder, and the data files outside them."""
    every = _matches(folder, "**/*")
    roots = tuple(lakes.roots_among(unit.name for unit in every))
    files = [unit for unit in every if is_data_file(unit.name) and not unit.name.startswith(roots)]
    return list(filter(_is_visible, [*files, *(Unit(root, "", 0) for root in roots)]))


def _refuse_table_files(path: str, root: Location, found: list[Unit], is_deep: bool) -> None:
    """A table keeps the files of its earlier versions, which would bring deleted rows back."""
    names = [unit.name for unit in found if is_parquet(unit.name)]
    # One metadata file names a version of a table. Several would be read on top of each other.
    versions = [unit.name for unit in found if unit.name.endswith(".metadata.json")]
    if not (names := names + versions * (len(versions) > 1)):
        return
    below = lakes.roots_among(unit.name for unit in _matches(root, "**/*")) if is_deep else set()
    whole = root.resolve()
    folders = [root / start for start in below if any(name.startswith(start) for name in names)]
    for folder in (*folders, whole, *whole.parents):
        if kind := lakes.format_of(folder):
            raise InputError(
                f"{path} reaches into the {kind} table {folder}, whose files hold deleted and "
                "replaced rows too. Give the table's own folder as the path."
            )
    if any(map(_DUCKLAKE.search, names)):
        raise lakes.unsupported("DuckLake", path)


@contextmanager
def reaching(name: str) -> Iterator[None]:
    """Report a file, disk or bucket that cannot be reached."""
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(
            f"{name}: {error.strerror or error}. Check the path and its permissions."
        ) from None
    except Exception as error:
        if not isinstance(error, OSError) and not type(error).__module__.startswith("botocore"):
            raise
        raise UnavailableError(f"{name}: {error}. Check that it can be reached.") from None


def _is_visible(unit: Unit) -> bool:
    return not any(part.startswith(_IGNORED) for part in unit.name.split("/"))


def _matches(root: Location, pattern: str) -> list[Unit]:
    """The matching files, named from the root."""
    if isinstance(root, Path):
        names = glob.iglob(pattern, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
        # An editor's lock is often a link to nowhere.
        stats = ((n, os.stat(f"{root}/{n}")) for n in names if ".#" not in n)  # noqa: PTH116
        return [
            Unit(
                name.replace(os.sep, "/"), f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}", s.st_size
            )
            for name, s in stats
            if stat.S_ISREG(s.st_mode)
        ]
    start = f"{root.path.rstrip('/')}/"
    return [
        Unit(name.removeprefix(start), f"{facts['size']}:{facts['ETag']}", facts["size"])
        for name, facts in root.fs.glob(start + pattern, detail=True).items()
        if facts["type"] == "file"
    ]
