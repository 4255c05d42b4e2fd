"""What the steps have worked out. Each part is named after its inputs, so one that exists is done.

A part is `<name>.zip`, which is written last and holds small frames, and any large frames beside
it as `<name>.<table>.parquet`.
"""

from collections.abc import Iterable, Mapping

import polars as pl

from fitpipe.core import parallel
from fitpipe.core.tables import tables
from fitpipe.store.files import (
    Bundle,
    Location,
    children,
    for_polars,
    write_bundle,
    write_parquet,
    write_rows,
)
from fitpipe.store.warehouse import Warehouse


class Parts:
    def __init__(self, warehouse: Warehouse) -> None:
        self._folder = warehouse.parts
        self._opened: dict[str, Bundle] = {}

    def missing(self, names: Iterable[str]) -> set[str]:
        return set(names) - {file.stem for file in children(self._folder)}

    def has(self, name: str) -> bool:
        return (self._folder / f"{name}.zip").exists()

    def file(self, name: str, table: str) -> Location:
        return self._folder / f"{name}.{table}.parquet"

    def write(self, name: str, small: Mapping[str, pl.DataFrame], **large: pl.DataFrame) -> None:
        for table, rows in large.items():
            # A published table's file is linked into releases.
            (write_parquet if table in tables() else write_rows)(self.file(name, table), rows)
        write_bundle(self._folder / f"{name}.zip", dict(small))

    def scan(self, name: str, table: str) -> pl.LazyFrame:
        source = for_polars(self.file(name, table))
        return pl.scan_parquet(source, glob=False, hive_partitioning=False)

    def small(self, names: Iterable[str], frame: str) -> list[pl.DataFrame]:
        """That frame of each part, or one without columns where a part has none."""
        wanted = list(names)
        if new := [name for name in wanted if name not in self._opened]:
            bundles = parallel.each(Bundle, (self._folder / f"{name}.zip" for name in new))
            self._opened.update(zip(new, bundles, strict=True))
        return [self._opened[name].get(frame) for name in wanted]
