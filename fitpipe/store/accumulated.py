"""The stored rows of a source with `accumulate`.

`rows.json` names the Parquet file that has the history. Each export is stored in `waiting/` until
a run that read it is published. It then joins the history, or moves to `aside/`. A file that the
user moves to `retry/` is put to the gate again.
"""

from uuid import uuid4

import polars as pl
from pydantic import BaseModel

from fitpipe.core.errors import DamagedError
from fitpipe.store.files import Location, copy, read_parquet, remove, write_parquet
from fitpipe.store.kept import read_kept, write_kept
from fitpipe.store.ownership import own
from fitpipe.store.warehouse import Warehouse

WAITING, ASIDE, RETRY = "waiting", "aside", "retry"
_ROWS = r"[0-9a-f]{20,32}\.parquet"


class Merge(BaseModel):
    """The files that a pull put together."""

    history: str | None
    exports: list[str]  # oldest first
    passed_over: list[str] = []


class _Manifest(BaseModel):
    file: str
    made_by: Merge | None = None


class Accumulated:
    def __init__(self, warehouse: Warehouse, source: str) -> None:
        self.folder = warehouse.accumulated / source
        self._manifest = read_kept(_Manifest, self.folder / "rows.json")
        self.file = self._manifest.file if self._manifest else None

    def stamp(self) -> str:
        """That of the pull whose rows are the history, if there is one and nothing to retry."""
        made_by = self._manifest.made_by if self._manifest else None
        is_current = self.file and (self.folder / self.file).exists() and not self.names(RETRY)
        return made_by.model_dump_json() if made_by and is_current else ""

    def history(self) -> pl.DataFrame:
        try:
            return read_parquet(self.folder / self.file) if self.file else pl.DataFrame()
        except DamagedError as error:
            raise DamagedError.of(f"{self.folder}/{self.file}", holder=self.folder) from error

    def names(self, place: str) -> list[str]:
        return [file.name for file in own(self.folder / place, _ROWS)]

    def find(self, export: str) -> Location | None:
        files = (self.folder / place / export for place in (WAITING, RETRY, ASIDE))
        return next((file for file in files if file.exists()), None)

    def export(self, name: str) -> pl.DataFrame:
        """Its rows; none if they have joined the history."""
        return read_parquet(file) if (file := self.find(name)) else pl.DataFrame()

    def add_waiting(self, name: str, rows: pl.DataFrame) -> None:
        write_parquet(self.folder / WAITING / name, rows)

    def set_aside(self, name: str) -> None:
        if (waiting := self.folder / WAITING / name).exists():
            copy(waiting, self.folder / ASIDE / name)
            remove(waiting)

    def discard(self, name: str) -> None:
        for place in (WAITING, RETRY, ASIDE):
            remove(self.folder / place / name)

    def replace_history(self, rows: pl.DataFrame, made_by: Merge) -> None:
        name = f"{uuid4().hex}.parquet"
        write_parquet(self.folder / name, rows)
        write_kept(self.folder / "rows.json", _Manifest(file=name, made_by=made_by).model_dump())
        for export in made_by.exports:
            self.discard(export)
        for file in own(self.folder, rf"{_ROWS}|\.{_ROWS}\.\w+"):
            if file.name != name:
                remove(file)
