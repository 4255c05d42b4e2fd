"""Notice that the cache is damaged, and drop it so that the run rebuilds it.

Each run ends by noting the size and time of every cache file. The next compares them, and opens
only the files that are not in the list, such as those of a run that a power cut ended.
"""

import logging
import re
from contextlib import suppress

from fitpipe.core.errors import DamagedError
from fitpipe.store.files import files_under, read_json, read_parquet, read_rows, remove, write_json
from fitpipe.store.ownership import GENERATED, own
from fitpipe.store.warehouse import Warehouse

log = logging.getLogger(__name__)
_READERS = {".parquet": read_parquet, ".arrow": read_rows, ".json": read_json}


def _stamps(warehouse: Warehouse) -> dict[str, str]:
    return {
        f"{folder.name}/{name}": stamp
        for folder in (warehouse.rows, warehouse.parts)
        for name, stamp in files_under(folder).items()
        if re.fullmatch(GENERATED, name.partition("/")[0]) and "/." not in f"/{name}"
    }


def note_sound(warehouse: Warehouse) -> None:
    write_json(warehouse.stamps, _stamps(warehouse))


def drop_if_damaged(warehouse: Warehouse) -> None:
    """The caller holds the warehouse's lock."""
    noted: dict[str, str] = {}
    with suppress(DamagedError):
        noted = read_json(warehouse.stamps) or {}
    found = _stamps(warehouse)
    damaged = [name for name, stamp in noted.items() if found.get(name) != stamp]
    damaged = damaged or [name for name in found.keys() - noted if not _opens(warehouse, name)]
    if damaged:
        log.info("%s has changed since it was written: rebuilding the cache", damaged[0])
        drop(warehouse)


def _opens(warehouse: Warehouse, name: str) -> bool:
    file = warehouse.cache / name
    try:
        _READERS.get(file.suffix, lambda _: None)(file)
    except DamagedError:
        return False
    return True


def drop(warehouse: Warehouse) -> None:
    """Delete the source rows, and all that was worked out from them."""
    remove(warehouse.catalog)
    for file in (*own(warehouse.rows, GENERATED), *own(warehouse.parts, GENERATED)):
        remove(file)
    remove(warehouse.stamps)
