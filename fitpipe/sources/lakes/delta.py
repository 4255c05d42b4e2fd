"""Delta Lake. deltalake reads the log and the deletion vectors; each file is then plain Parquet."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow.parquet as pq
from deltalake import DeltaTable

from fitpipe.core.fingerprint import fingerprint
from fitpipe.sources.lakes import library
from fitpipe.sources.lakes.data_file import TableFile, file_name, no_rows
from fitpipe.sources.reading import BATCH_ROWS
from fitpipe.store.files import Location, locate

# The protocol forbids reading a table that needs any feature which the reader does not know.
_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
    *("v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview"),
}


def files(location: Location, name: str) -> list[TableFile]:
    table = DeltaTable(location.absolute().as_uri())
    if unknown := set(table.protocol().reader_features or ()) - _FEATURES:
        raise ValueError(f"it needs the feature {min(unknown)}")
    version = _Version(table, location, name)
    headers, columns = list(version.stored_as), table.schema().to_json()
    added = pl.DataFrame(table.get_add_actions())
    found = []
    for add in added.drop("min", "max", "null_count", strict=False).iter_rows(named=True):
        written = datetime.fromtimestamp(add["modification_time"] / 1000, UTC)
        found.append(
            TableFile(
                name=file_name(name, f"{written:%Y%m%d%H%M%S%f}", unquote(add["path"])),
                stamp=fingerprint(add, columns),
                size=add["size_bytes"],
                headers=headers,
                read=partial(version.read, add),
            )
        )
    return found or [no_rows(name, headers)]


@dataclass
class _Version:
    """The table as it was when its files were listed."""

    table: DeltaTable
    location: Location
    name: str

    @cached_property
    def stored_as(self) -> dict[str, str]:
        """Each column's name in the files, which stays when the column is renamed."""
        return {
            field.name: field.metadata.get("delta.columnMapping.physicalName", field.name)
            for field in self.table.schema().fields
        }

    @cached_property
    def _vectors(self) -> dict[str, pl.Series]:
        vectors = pl.DataFrame(self.table.deletion_vectors())
        return dict(
            zip(map(unquote, vectors["filepath"]), vectors["selection_vector"], strict=True)
        )

    def read(self, add: dict[str, Any], headers: list[str]) -> Iterator[pl.DataFrame]:
        path, partition = unquote(add["path"]), add.get("partition") or {}
        # A shallow clone names the files of another table in full.
        whole = path.removeprefix("file://").removeprefix("file:")
        file = self.location / path if ":/" not in path else locate(Path(), whole)
        with library("Delta", self.name), file.open("rb") as stream:
            parquet = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
            is_kept = self._is_kept(path, parquet.metadata.num_rows, add)
            in_file = set(parquet.schema_arrow.names)
            stored = [self.stored_as[h] for h in headers if self.stored_as[h] in in_file]
            start = 0
            for batch in parquet.iter_batches(BATCH_ROWS, columns=stored):
                rows = pl.DataFrame(batch) if stored else pl.DataFrame(height=batch.num_rows)
                rows = rows.with_columns(self._column(h, rows, partition) for h in headers)
                yield rows if is_kept is None else rows.filter(is_kept.slice(start, rows.height))
                start += batch.num_rows

    def _is_kept(self, path: str, rows: int, add: dict[str, Any]) -> pl.Series | None:
        if not add.get("deletion_vector"):
            return None
        [mask] = (m for file, m in self._vectors.items() if f"/{file}".endswith(f"/{path}"))
        return mask.extend_constant(True, rows - len(mask))

    def _column(self, header: str, rows: pl.DataFrame, partition: dict[str, Any]) -> pl.Series:
        stored = self.stored_as[header]
        if header in partition or stored not in rows:
            # A column that was added after the file was written is null in it.
            value = partition.get(header)
            column = pl.Series(header, [value], pl.String if value is None else None)
            return column.new_from_index(0, rows.height)
        column = rows[stored].alias(header)
        if header in self._instants and column.dtype == pl.Datetime:
            return column.dt.convert_time_zone("UTC")
        return column

    @cached_property
    def _instants(self) -> set[str]:
        """Spark writes these without saying that they are in UTC."""
        return {f.name for f in self.table.schema().fields if f.type.type == "timestamp"}
