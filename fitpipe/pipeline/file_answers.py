"""Match the rows of a backfill's file to order lines: at once, or when their orders arrive."""

from datetime import date, timedelta

import polars as pl
from polars import col

from fitpipe.core.classes import class_name
from fitpipe.core.frames import optional, present, stack
from fitpipe.core.inputs import COLUMNS, PROBABILITIES
from fitpipe.core.settings import ScoringSettings, Settings, Source
from fitpipe.core.settings.scoring import Model
from fitpipe.core.settings.sources import BACKFILL_FILE
from fitpipe.ingest import refresh
from fitpipe.ingest.catalog import BROWSING, NO_MONTH, Catalog, month_name
from fitpipe.matching.lines import load_lines
from fitpipe.matching.lookups import load_lookups
from fitpipe.matching.predictions import choose
from fitpipe.matching.scope import Scope
from fitpipe.matching.session_predictions import LOOKBACK
from fitpipe.store import Warehouse
from fitpipe.store.backfills import Early, StoredBackfill
from fitpipe.store.files import read_parquet, remove, write_parquet

ANSWERS = ("predicted", *PROBABILITIES, "recommended_size")
DETAILS = ("version", "shown", "holdout", "body_area")
# How long after the end of its range a backfill still looks for orders.
ORDERS_MAY_TAKE = timedelta(days=30)


def line_ids(lines: pl.DataFrame) -> pl.DataFrame:
    line_id, sku = (optional(lines, name, pl.String) for name in ("line_id", "sku"))
    return lines.select("order_id", line_id, sku, order_date="ordered_on")


def by_line(chosen: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """The chosen predictions for these lines, as a backfill stores them."""
    # A recommended size is stored as it is, so that a changed size ladder restates it.
    predicted = class_name(pl.when(~col("is_advice")).then("predicted"))
    answers = chosen.with_columns(predicted).select("line_key", *ANSWERS, *DETAILS)
    ids = line_ids(lines).with_columns(lines["line_key"])
    return ids.join(answers, on="line_key", maintain_order="right").drop("line_key")


def with_only(
    warehouse: Warehouse, settings: Settings, catalog: Catalog, file: str | None, **values: str
) -> Catalog:
    """The catalog with the file's predictions, if any, in place of all others."""
    others = [name for name, kind in catalog.sources if kind != "predictions"]
    files = [file] if file else []
    sources = [
        Source(kind="predictions", name=BACKFILL_FILE, path=f, values={**values}) for f in files
    ]
    return refresh(warehouse, settings, sources, catalog, untouched=others)


def early_rows(scope: Scope, model: str, since: date, last: date) -> pl.DataFrame:
    """The model's rows that may be for orders from `since` on, in the columns of a source."""
    visits = scope.catalog.months_between(BROWSING, since - LOOKBACK, last)
    read = [("predictions", NO_MONTH), *((BROWSING, month) for month in visits)]
    rows = stack(scope.read(group, month, model) for group, month in read)
    rows = rows.filter((col("predicted_on") >= since - LOOKBACK).fill_null(True))
    moment = col("predicted_at").dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ")
    rows = rows.with_columns(
        class_name(col("predicted")),
        col("updated_at").dt.replace_time_zone("UTC"),
        predicted_at=pl.coalesce(moment, col("predicted_on").cast(pl.String)),
    )
    filled = (name for name in present(rows, *COLUMNS["predictions"]) if rows[name].count())
    return rows.select(filled).drop("model", strict=False)


def match_early_rows(
    warehouse: Warehouse,
    settings: Settings,
    catalog: Catalog,
    method: ScoringSettings,
    stored: StoredBackfill,
) -> bool:
    """Store the answers for the orders that have arrived. Gives whether any file changed."""
    folder, release, changed = stored.folder(warehouse), warehouse.published(), False
    models = {stored.model: Model(trained_through=stored.trained_through)}
    for number, early in enumerate(stored.early):
        if not (file := folder / early.file).exists():
            continue
        own = with_only(warehouse, settings, catalog, str(file), model=stored.model)
        scope = Scope(warehouse, own, method.model_copy(update={"models": models}), early.last)
        for month, rows in _arrived(scope, stored.model, early).items():
            target = folder / f"arrived-{number}-{month_name(month)}.parquet"
            if rows.height and not (target.exists() and read_parquet(target).equals(rows)):
                write_parquet(target, rows)
                changed = True
        if release and release.as_of - ORDERS_MAY_TAKE > early.last:
            remove(file)
    return changed


def _arrived(scope: Scope, model: str, early: Early) -> dict[int, pl.DataFrame]:
    found, lookups = {}, load_lookups(scope)
    for month in scope.catalog.months_between("orders", early.first, early.last):
        lines = load_lines(scope, month, lookups)
        wanted = lines.visible.filter(col("ordered_on") >= early.first)
        found[month] = by_line(choose(scope, month, lines, model).rows, wanted)
    return found
