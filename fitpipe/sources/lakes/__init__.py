"""Delta and Iceberg tables. Their folders keep deleted rows, so only their libraries can say which
files, and which rows of each, belong to the table."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePosixPath

import polars as pl

from fitpipe.core.errors import InputError, UnavailableError
from fitpipe.sources.lakes.data_file import TableFile
from fitpipe.sources.reading import Reading
from fitpipe.store.files import Location

# What gives each format's folder away. A Delta table may also carry Iceberg's, so it comes first.
MARKERS = {
    "Delta": "_delta_log/[0-9_]*",
    "Iceberg": "metadata/[v0-9][0-9]*.metadata.json*",
    "Hudi": ".hoodie/hoodie.properties",
    "Paimon": "schema/schema-0",
}
_LIBRARIES = {"Delta": "deltalake", "Iceberg": "pyiceberg"}
# The classes of the failures that a retry may get past.
_PASSING = re.compile(r"^OSError|Unavailable|ServerError|Timeout|Connection|OperationalError")


def format_of(folder: Location) -> str | None:
    """The format of the table whose root this is."""
    with suppress(PermissionError):  # a role may be kept to the folders below
        return next((kind for kind, marker in MARKERS.items() if any(folder.glob(marker))), None)
    return None


def roots_among(names: Iterable[str]) -> set[str]:
    """The folders that the names of these files show to be tables, each with its last slash."""
    folders = {marker.partition("/")[0]: marker for marker in MARKERS.values()}
    parts = (["", "", *name.split("/")] for name in names)
    return {
        "".join(f"{folder}/" for folder in above if folder)
        for *above, parent, file in parts
        if parent in folders and PurePosixPath(parent, file).match(folders[parent])
    }


def is_table(name: str) -> bool:
    """Whether this is how `find_files` names a table: by its folder, or a metadata file."""
    is_metadata = ".metadata.json" in name and PurePosixPath(name).match(MARKERS["Iceberg"])
    return is_metadata or name.endswith("/")


def frames(reading: Reading) -> Iterator[pl.DataFrame]:
    """A whole table, as if it were one file."""
    for file in table_files(reading.location, reading.name):
        yield from file.frames(reading.choose)


def table_files(location: Location, name: str) -> list[TableFile]:
    """The data files of the table's current version, oldest first."""
    kind, name = format_of(location) or "Iceberg", name.rstrip("/")
    with library(kind, name):
        module = import_module(f"{__name__}.{kind.lower()}")
        return sorted(module.files(location, name), key=lambda file: file.name)


def catalog_files(catalog: str, table: str, options: Mapping[str, str]) -> list[TableFile]:
    """The same, for a table in an Iceberg catalog."""
    with library("Iceberg", table, options):
        from fitpipe.sources.lakes import iceberg

        return sorted(iceberg.catalog_files(catalog, table, options), key=lambda file: file.name)


def unsupported(kind: str, name: str) -> InputError:
    return InputError(
        f"{name} holds a {kind} table, which fitpipe does not read. Its files have deleted and "
        "replaced rows too, so export the table to plain Parquet and name that folder."
    )


@contextmanager
def library(kind: str, name: str, options: Mapping[str, str] | None = None) -> Iterator[None]:
    """Require the format's library, and report its failures."""
    if kind not in _LIBRARIES:
        raise unsupported(kind, name)
    if not find_spec(_LIBRARIES[kind]):
        raise InputError(
            f"{name}: reading this {kind} table needs an extra. Install fitpipe[{kind.lower()}]."
        )
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        from fitpipe.core.connections import scrubbed

        text = scrubbed(str(error), (options or {}).get("uri", ""), options or {})
        said = text.strip().partition("\n")[0].rstrip(".") or type(error).__name__
        if _PASSING.search(type(error).__name__):
            raise UnavailableError(f"{name}: {said}. Run again once it is available.") from None
        raise InputError(
            f"{name}: {_LIBRARIES[kind]} cannot read this table: {said}. Mend the table or its "
            "settings, or export it to plain Parquet."
        ) from None
