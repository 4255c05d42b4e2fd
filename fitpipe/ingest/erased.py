"""Read a source without the rows of customers and orders that were erased."""

import logging
from collections.abc import Iterator, Sequence

from fitpipe.core.inputs import Batch, Unit
from fitpipe.core.settings import Settings, Source
from fitpipe.sources import read_units
from fitpipe.store import Warehouse
from fitpipe.store.forgotten import Forgotten

log = logging.getLogger(__name__)


def read_unerased(
    warehouse: Warehouse, source: Source, units: Sequence[Unit], settings: Settings
) -> Iterator[Batch]:
    forgotten, left_out = Forgotten.load(warehouse), 0
    for batch in read_units(source, units, settings):
        if not forgotten.digests:
            yield batch
            continue
        # Orders are read first, so an order that is new here takes its returns with it.
        if source.kind == "orders" and forgotten.add_orders_of_customers(batch.rows):
            forgotten.save(warehouse)
        rows, rejected = (f.filter(~forgotten.names(f)) for f in (batch.rows, batch.rejected))
        left_out += batch.rows.height - rows.height
        yield Batch(rows, rejected)
    if left_out:
        log.info("Left out of %s, as forgotten: %s rows", source.name, f"{left_out:,}")
