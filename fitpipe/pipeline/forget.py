"""Erase customers and orders from the warehouse, for good."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import polars as pl

from fitpipe.core.errors import FitpipeError, InputError, storage_faults
from fitpipe.core.frames import optional, stack
from fitpipe.core.settings import Settings
from fitpipe.ingest.catalog import DATED_BY, Catalog
from fitpipe.ingest.refresh import is_usable
from fitpipe.pipeline import erasure
from fitpipe.pipeline.request import Request, ingest, new_id, now, opened
from fitpipe.store import Warehouse, cache
from fitpipe.store.files import read_frame
from fitpipe.store.forgotten import IDS, Forgotten
from fitpipe.store.kept import write_kept

_NO_CUSTOMERS = (
    "Nothing was erased: no stored row has a customer_id to find a customer by. Name its header in "
    'the orders source, as in columns = { customer_id = "Customer Email" }, then run and repeat '
    "this. Or give each of their orders with --order."
)


@dataclass(frozen=True)
class Erased:
    """What `forget` found. An id that it did not find is kept out from now on all the same."""

    orders: int
    not_found: list[str]


@storage_faults()
def forget(place: Settings | str, customers: Collection[str], orders: Collection[str]) -> Erased:
    """`place` is the settings, or the folder of a warehouse that was made without any."""
    settings = place if isinstance(place, Settings) else None
    asked = {
        column: pl.Series(column, [str(one).strip() for one in ids], pl.String)
        for column, ids in (("customer_id", customers), ("order_id", orders))
    }
    if not (customers or orders) or any("" in ids for ids in asked.values()):
        raise InputError("Give at least one --customer or --order, and no blank id.")
    warehouse = Warehouse(place)
    with opened(warehouse):
        catalog, forgotten = _published_rows(settings, warehouse), Forgotten.load(warehouse)
        if customers and catalog.pulls and not _has_customers(warehouse):
            raise InputError(_NO_CUSTOMERS)
        for column, ids in asked.items():
            forgotten.add(column, ids)
        found = stack(
            [pl.DataFrame(schema=dict.fromkeys(IDS, pl.String)), *_stored_ids(warehouse, asked)]
        )
        forgotten.add_orders_of_customers(found)
        rows = _rows_by_day(warehouse, catalog, forgotten)
        erasure.drop_runs(warehouse)
        under_way = erasure.Erasure(release=new_id(), asked_at=now(), rows=rows.rows())
        write_kept(warehouse.erasure, under_way.model_dump(mode="json"))
        forgotten.save(warehouse)
        erasure.finish(warehouse)
        release = warehouse.published()
    if release and settings and (target := settings.publish.postgres):
        from fitpipe.publish import postgres

        try:
            postgres.publish(release, target)
        except FitpipeError as error:
            raise FitpipeError(
                f"{error}\nThe rows are erased from the warehouse, but not yet from PostgreSQL. "
                "Run this command again."
            ) from None
    missing = (one for column, ids in asked.items() for one in ids if one not in found[column])
    return Erased(found["order_id"].drop_nulls().n_unique(), list(missing))


def _published_rows(settings: Settings | None, warehouse: Warehouse) -> Catalog:
    """The source rows behind the published tables, read again if the cache has lost them."""
    if not (release := warehouse.published()):
        return Catalog()
    request = Request.find(warehouse, release.run_id)
    if request and is_usable(warehouse, request.catalog):
        return request.catalog
    if settings is None:
        return Catalog()
    return ingest(settings, new_id(), release.as_of, (), is_trial=True).catalog


def _stored_rows(warehouse: Warehouse) -> Iterator[pl.DataFrame]:
    cached = (
        warehouse.cache / name for name in cache.stamps(warehouse) if name.startswith("rows/")
    )
    return map(read_frame, (*cached, *erasure.kept_rows(warehouse)))


def _has_customers(warehouse: Warehouse) -> bool:
    return any("customer_id" in rows for rows in _stored_rows(warehouse))


def _stored_ids(warehouse: Warehouse, asked: dict[str, pl.Series]) -> Iterator[pl.DataFrame]:
    """The ids on the rows that were asked for. Older pulls count too, since a shop may have taken
    the customer off its orders by now."""
    for rows in _stored_rows(warehouse):
        ids = rows.select(optional(rows, column, pl.String).cast(pl.String) for column in IDS)
        is_asked = (pl.col(column).is_in(given.implode()) for column, given in asked.items())
        yield ids.filter(pl.any_horizontal(is_asked))


def _rows_by_day(warehouse: Warehouse, catalog: Catalog, forgotten: Forgotten) -> pl.DataFrame:
    """How many rows each source is about to lose, by their own dates."""
    lost = [pl.DataFrame(schema=erasure.ERASED_ROWS)]
    for pull in catalog.pulls:
        for piece in pull.partitions:
            rows = read_frame(warehouse.rows / piece.file)
            day = optional(rows, DATED_BY.get(piece.group, "day"), pl.Date)
            days = rows.filter(forgotten.names(rows)).select(day=day)
            lost.append(days.with_columns(source=pl.lit(pull.source), erased=1))
    return stack(lost).group_by("source", "day").agg(pl.sum("erased"))
