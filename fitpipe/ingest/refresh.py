"""Decide which units to read, and read them."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl
from polars import col

from fitpipe.core import parallel
from fitpipe.core.fingerprint import code_version, fingerprint
from fitpipe.core.inputs import DESCRIBES_LINES, Batch, Unit
from fitpipe.core.settings import Settings, Source
from fitpipe.ingest.accumulate import STORED, accumulated, stored_unit
from fitpipe.ingest.catalog import BROWSING, NO_MONTH, Catalog, Pull
from fitpipe.ingest.erased import read_unerased
from fitpipe.ingest.partitions import grouped, latest_days, month_of, save, write_partitions
from fitpipe.ingest.routing import OrderMonths, months_seen, read_seen, reroute
from fitpipe.sources import list_units
from fitpipe.store import Warehouse
from fitpipe.store.files import children

log = logging.getLogger(__name__)

# Small files are read together, since each read has a fixed cost. These bound what one corrected
# file makes a run read again.
MOST_UNITS = 64
MOST_BYTES = 16_000_000
FEW_BYTES = 2_000_000


class Wanted(NamedTuple):
    source: Source
    units: list[Unit]
    pull: Pull


def refresh(
    warehouse: Warehouse,
    settings: Settings,
    sources: Sequence[Source],
    previous: Catalog,
    untouched: Collection[str] = (),
) -> Catalog:
    """A catalog of the sources as they are now, and of the `untouched` ones as they were."""
    if not is_usable(warehouse, previous):
        previous = Catalog()
    pulls = [pull for pull in previous.pulls if pull.source in untouched]
    wanted: list[Wanted] = []
    for source in sources:
        unchanged, changed = _compare(warehouse, settings, source, previous)
        pulls += unchanged
        wanted += changed
    reused = {id(pull) for pull in pulls}
    removed = [p for p in previous.pulls if p.kind == "orders" and id(p) not in reused]

    # Orders come first: every other row is filed by its order.
    added = _read(warehouse, settings, [w for w in wanted if w.source.kind == "orders"], None)
    pulls += added
    others = [one for one in wanted if one.source.kind != "orders"]
    # Few rows can wait without a month, for `reroute` to look their orders up.
    is_bulk = sum(unit.size for one in others for unit in one.units) > FEW_BYTES
    months = OrderMonths(read_seen(warehouse, pulls if is_bulk else []))
    pulls += _read(warehouse, settings, others, months)
    if wanted or removed:
        pulls = reroute(warehouse, pulls, added, removed, months if is_bulk else None)
    names = [source for source in previous.sources if source[0] in untouched]
    names += [(source.name, source.kind) for source in sources]
    return Catalog(code=code_version(), sources=names, pulls=pulls)


def is_usable(warehouse: Warehouse, catalog: Catalog) -> bool:
    """Whether this code wrote the catalog's files, and they are all still there."""
    if catalog.code != code_version():
        return False
    stored = {file.name for file in children(warehouse.rows)}
    needed = (name for pull in catalog.pulls for name in pull.files())
    return all(name in stored for name in needed)


def _compare(
    warehouse: Warehouse, settings: Settings, source: Source, previous: Catalog
) -> tuple[list[Pull], list[Wanted]]:
    """The source's pulls that still hold, and what must be read."""
    columns = (settings.extra_columns(), list(settings.band_edges()))
    reading = fingerprint(source, settings.timezone, source.kind in DESCRIBES_LINES and columns)
    units = list_units(source, settings)
    if source.accumulate:
        units = [stored_unit(warehouse, source), *units]
    stamps = {(unit.name, unit.stamp) for unit in units}
    holds: Callable[[set[tuple[str, str]]], bool]
    holds = stamps.__eq__ if source.accumulate else stamps.issuperset
    unchanged = [p for p in previous.pulls if p.reading == reading and holds(set(p.units))]
    known = {name for pull in unchanged for name, _ in pull.units}
    fresh = [unit for unit in units if unit.name not in known]
    groups = [fresh] if source.accumulate and fresh else list(_read_together(fresh))
    blank = Pull(source=source.name, kind=source.kind, reading=reading, units=[])
    return unchanged, [Wanted(source, group, blank.model_copy(deep=True)) for group in groups]


def _read_together(units: list[Unit]) -> Iterator[list[Unit]]:
    group: list[Unit] = []
    for unit in units:
        too_big = sum(member.size for member in group) + unit.size > MOST_BYTES
        if group and (too_big or len(group) == MOST_UNITS):
            yield group
            group = []
        group.append(unit)
    if group:
        yield group


def _read(
    warehouse: Warehouse, settings: Settings, wanted: list[Wanted], months: OrderMonths | None
) -> list[Pull]:
    def read(one: Wanted) -> None:
        source, units, pull = one
        if source.accumulate:
            batches = accumulated(warehouse, settings, source, units)
        else:
            batches = read_unerased(warehouse, source, units, settings)
        # Each batch is stored while the next is read, so that one large file fills two cores.
        store = partial(_store, warehouse, settings.timezone, one, months)
        for stored in parallel.each(store, enumerate(batches), workers=1):
            pull.rows += stored.rows
            pull.partitions += stored.partitions
            pull.rejected += stored.rejected
            pull.order_months += stored.order_months
            for name, day in stored.latest_rows.items():
                pull.latest_rows[name] = max(day, pull.latest_rows.get(name, day))
            so_far = sum(other.pull.rows for other in wanted if other.source is source)
            log.debug("Reading %s: %s rows", source.name, f"{so_far:,}")
        pull.units = [(unit.name, unit.stamp) for unit in units]

    list(parallel.each(read, wanted))
    for name in dict.fromkeys(one.source.name for one in wanted):
        rows = sum(one.pull.rows for one in wanted if one.source.name == name)
        log.info("Read %s: %s rows", name, f"{rows:,}")
    return [one.pull for one in wanted]


def _store(
    warehouse: Warehouse,
    timezone: str,
    wanted: Wanted,
    months: OrderMonths | None,
    numbered: tuple[int, Batch],
) -> Pull:
    """Write one batch to the cache, and give the share of the pull that it makes."""
    number, batch = numbered
    names = pl.Series("file", [unit.name for unit in wanted.units])
    stored = Pull(source=wanted.source.name, kind=wanted.source.kind, reading="", units=[])
    stored.rows = batch.rows.height + batch.rejected.height
    if stored.kind == "returns" and "is_rejected" in batch.rows:
        # Those of earlier exports, which were accounted for when they were read.
        stored.rows -= batch.rows["is_rejected"].count()
    if batch.rejected.height:
        rejected = batch.rejected.with_columns(names.gather(batch.rejected["unit"]))
        stored.rejected.append(save(warehouse, rejected.select("file", "row", "cause")))
    latest = latest_days(batch.rows, stored.kind).items()
    stored.latest_rows = {names[unit]: day for unit, day in latest if names[unit] != STORED}
    for group, rows in grouped(batch, wanted.source, timezone):
        if rows.is_empty():
            continue
        if months is None:
            seen, own = months_seen(rows)
            stored.order_months.append(save(warehouse, seen))
        elif "order_id" in rows:
            own = months.of(rows["order_id"].hash())
        elif group == BROWSING:
            own = rows.select(month_of(col("predicted_on"))).to_series()
        else:
            own = pl.repeat(NO_MONTH, rows.height, eager=True)
        stored.partitions += write_partitions(warehouse, rows, own, group, number)
    return stored
