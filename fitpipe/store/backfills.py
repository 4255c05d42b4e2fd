"""The stored predictions of historical models.

`<name>.json` says which folder under `<name>/` holds a model's predictions, as Parquet with the
columns of a predictions source and `order_date`. Writing it is what commits a backfill.
"""

import re
from datetime import date
from hashlib import blake2b
from typing import Literal

from pydantic import BaseModel

from fitpipe.core.settings import Source
from fitpipe.core.settings.sources import BACKFILL_PREFIX
from fitpipe.store.files import Location
from fitpipe.store.kept import read_kept, write_kept
from fitpipe.store.ownership import own
from fitpipe.store.warehouse import Warehouse


def stored_name(model: str) -> str:
    """A file name for a model, whatever characters its own has."""
    digest = blake2b(model.encode(), digest_size=4).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', model)[:40]}-{digest}"


def manifest_of(warehouse: Warehouse, model: str) -> Location:
    return warehouse.backfills / f"{stored_name(model)}.json"


class Early(BaseModel):
    """Rows that were given before their orders, and the order dates that they may count for."""

    file: str  # its leading dot hides it from whatever reads the folder as a source
    first: date
    last: date


class StoredBackfill(BaseModel):
    model: str
    trained_through: date | Literal["none"]
    first: date
    last: date
    generation: str
    early: list[Early] = []

    def folder(self, warehouse: Warehouse) -> Location:
        return warehouse.backfills / stored_name(self.model) / self.generation

    def source(self, warehouse: Warehouse) -> Source:
        return Source(
            kind="predictions",
            name=BACKFILL_PREFIX + stored_name(self.model),
            path=str(self.folder(warehouse)),
            values={"model": self.model},
        )

    def commit(self, warehouse: Warehouse) -> None:
        write_kept(manifest_of(warehouse, self.model), self.model_dump(mode="json"))


def stored_backfills(warehouse: Warehouse) -> list[StoredBackfill]:
    files = own(warehouse.backfills, r"\w+-[0-9a-f]{8}\.json")
    return [stored for file in files if (stored := read_kept(StoredBackfill, file))]
