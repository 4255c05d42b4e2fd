"""Iceberg. pyiceberg plans the files, and reads each without its deleted rows."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

import polars as pl
from pyiceberg.catalog import load_catalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io import FSSPEC_FILE_IO, PY_IO_IMPL
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.table import FileScanTask, StaticTable, Table

from fitpipe.core.errors import InputError
from fitpipe.core.fingerprint import fingerprint
from fitpipe.sources.lakes import MARKERS, library
from fitpipe.sources.lakes.data_file import TableFile, file_name, no_rows
from fitpipe.store.files import Location


def files(location: Location, name: str) -> list[TableFile]:
    """The table in a folder, or as one of its metadata files has it."""
    metadata = location if location.is_file() else _newest_metadata(location, name)
    # A bucket is reached through s3fs, as everywhere else, so that one set of credentials serves.
    return _files(StaticTable.from_metadata(str(metadata), {PY_IO_IMPL: FSSPEC_FILE_IO}), name)


def catalog_files(catalog: str, table: str, options: Mapping[str, str]) -> list[TableFile]:
    return _files(load_catalog(catalog or None, **options).load_table(table), table)


def _newest_metadata(folder: Location, name: str) -> Location:
    found: list[Location] = list(folder.glob(MARKERS["Iceberg"]))
    versions = {int(re.findall(r"\d+", file.name)[0]): file for file in found}
    if len(versions) < len(found):
        raise InputError(
            f"{name}: two metadata files have one version, as after a failed commit or a table "
            "that was made again, so only the catalog knows the current one. Name the table "
            'there: uri = "iceberg://<catalog>" and table = "<namespace>.<table>".'
        )
    return versions[max(versions)]


def _files(table: Table, name: str) -> list[TableFile]:
    headers, snapshot = [field.name for field in table.schema().fields], table.current_snapshot()
    commits = {
        entry.data_file.file_path: entry.sequence_number or 0
        for manifest in (snapshot.manifests(table.io) if snapshot else ())
        for entry in manifest.fetch_manifest_entry(table.io)
    }
    columns, found = table.schema().model_dump_json(), []
    for task in table.scan().plan_files():
        path = task.file.file_path
        found.append(
            TableFile(
                name=file_name(
                    name, f"{commits[path]:09}", path.removeprefix(f"{table.location()}/")
                ),
                stamp=fingerprint(path, sorted(d.file_path for d in task.delete_files), columns),
                size=task.file.file_size_in_bytes,
                headers=headers,
                read=partial(_read, table, name, task),
            )
        )
    return found or [no_rows(name, headers)]


def _read(
    table: Table, name: str, task: FileScanTask, headers: list[str]
) -> Iterator[pl.DataFrame]:
    with library("Iceberg", name):
        scan = ArrowScan(table.metadata, table.io, table.schema().select(*headers), AlwaysTrue())
        yield from map(pl.DataFrame, scan.to_record_batches([task]))
