"""Notice that the cache is damaged, and drop it so that the run rebuilds it.

Each run ends by noting the size and time of every cache file. The next compares them, and opens
only the files that are not in the list, such as those of a run that a power cut ended.
"""

import logging
import re
from collections.abc import Callable

from fitpipe.core.errors import DamagedError
from fitpipe.store.files import (
    Bundle,
    Location,
    files_under,
    read_frame,
    read_json,
    remove,
    write_json,
)
from fitpipe.store.ownership import GENERATED, own
from fitpipe.store.warehouse import Warehouse

log = logging.getLogger(__name__)
_READERS: dict[str, Callable[[Location], object]] = {".json": read_json, ".zip": Bundle}


def stamps(warehouse: Warehouse) -> dict[str, str]:
    """The whole files that fitpipe has cached, by their paths from `cache/`."""
    return {
        f"{folder.name}/{name}": stamp
        for folder in (warehouse.rows, warehouse.parts)
        for name, stamp in files_under(folder).items()
        if re.fullmatch(GENERATED, name.partition("/")[0]) and "/." not in f"/{name}"
    }


def note_sound(warehouse: Warehouse) -> None:
    write_json(warehouse.stamps, stamps(warehouse))


def drop_if_damaged(warehouse: Warehouse) -> None:
    """The caller holds the warehouse's lock."""
    for file in (warehouse.stamps, warehouse.verdicts):
        if not _opens(file):
            remove(file)
    noted, found = read_json(warehouse.stamps) or {}, stamps(warehouse)
    changed = (name for name, stamp in noted.items() if found.get(name) != stamp)
    broken = (name for name in found.keys() - noted if not _opens(warehouse.cache / name))
    if damaged := next(changed, None) or next(broken, None):
        log.info("cache/%s is not as it was written, so the cache is rebuilt", damaged)
        drop(warehouse)


def _opens(file: Location) -> bool:
    try:
        _READERS.get(file.suffix, read_frame)(file)
    except DamagedError:
        return False
    return True


def drop(warehouse: Warehouse) -> None:
    """Delete the source rows, and all that was worked out from them."""
    remove(warehouse.catalog)
    for file in (*own(warehouse.rows, GENERATED), *own(warehouse.parts, GENERATED)):
        remove(file)
    remove(warehouse.stamps)
