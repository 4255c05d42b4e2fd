"""Keep the rows that have dropped out of a rolling export."""

from collections.abc import Iterator
from uuid import uuid4

import polars as pl

from fitpipe.core.errors import InputError
from fitpipe.core.frames import optional, present, stack
from fitpipe.core.inputs import Batch, Kind, Unit
from fitpipe.core.settings import Settings, Source
from fitpipe.ingest.catalog import DATED_BY
from fitpipe.sources import read_units
from fitpipe.store import Warehouse
from fitpipe.store.files import children, read_parquet, remove, write_parquet
from fitpipe.store.kept import read_kept, write_kept

# Sorts before any file, so that the export itself wins a tie.
DROPPED = Unit(" (accumulated)", "", 0)
MANIFEST = "rows.json"
# What stays the same when a row is exported again, besides its ids.
_LASTING = ("sku", "product_id", "size", "ordered_at", "reason", "model", "predicted_at")
# In a small shop, fewer days may be alike by chance.
_FEWEST_DAYS = 7


def accumulated(
    warehouse: Warehouse, settings: Settings, source: Source, units: list[Unit]
) -> Iterator[Batch]:
    """The batches of DROPPED and then of the units, having stored them all for next time."""
    folder = warehouse.accumulated / source.name
    batches = list(read_units(source, units, settings))
    rejected = stack(batch.rejected for batch in batches)
    origins = pl.Series("origin", [f"{unit.name} {unit.stamp}" for unit in units], pl.String)
    rows = stack(batch.rows for batch in batches)
    if "unit" in rows:
        rows = rows.with_columns(origins.gather(rows["unit"]), pl.col("unit") + 1)
    if manifest := read_kept(folder / MANIFEST):
        # A file that is still there has just been read again, perhaps under mended settings.
        earlier = read_parquet(folder / manifest["file"])
        earlier = earlier.filter(~pl.col("origin").is_in(origins.implode()))
        rows = stack([earlier.with_columns(unit=pl.lit(0, pl.UInt32)), rows])
        rows = rows.with_columns(_compared(rows, source.kind))
        _refuse_second_copy(rows, source)
        rows = rows.filter("stands").drop("is_in_both", "stands")
    if "unit" not in rows:
        return
    name = f"{uuid4().hex}.parquet"
    write_parquet(folder / name, rows.drop("unit"))
    write_kept(folder / MANIFEST, {"file": name})
    for file in children(folder):
        if file.name not in (name, MANIFEST):
            remove(file)
    shifted = rejected.with_columns(pl.col("unit") + 1) if "unit" in rejected else rejected
    yield Batch(rows.drop("origin"), shifted)


def _refuse_second_copy(rows: pl.DataFrame, source: Source) -> None:
    """Stored days that come again under other ids would count twice, and for good. Late rows also
    fall on stored days, but do not repeat a whole day's garments, reasons and times."""
    if (day := DATED_BY.get(source.kind, "")) not in rows:
        return
    exported, content = pl.col("unit") > 0, pl.struct(present(rows, day, *_LASTING)).hash()
    days = rows.filter(~pl.col("is_in_both")).drop_nulls(day).group_by(day)
    both = days.agg(
        rows=exported.sum(), new=content.filter(exported).sum(), old=content.filter(~exported).sum()
    ).filter(pl.col("rows") > 0, pl.col("old") > 0)
    repeated = both.filter(pl.col("new") == pl.col("old"))
    if repeated.height >= max(_FEWEST_DAYS, both.height / 2):
        raise InputError(
            f"Source {source.name}: the export repeats days that are accumulated already, but "
            f"under other ids, so {repeated['rows'].sum():,} rows would count twice. Nothing was "
            "stored. Mend the ids; or if they have changed for good, export only the later days."
        )


def _compared(rows: pl.DataFrame, kind: Kind) -> list[pl.Expr]:
    """`is_in_both`: a row's key is stored and exported. `stands`: an earlier row goes when the
    export has its key again, unless it is the newer version."""
    sku = pl.when(optional(rows, "line_id", pl.String).is_null()).then(
        optional(rows, "sku", pl.String)
    )
    line: list[pl.Expr | str] = [*present(rows, "order_id", "line_id"), sku]
    no_id = optional(rows, "return_id", pl.String).is_null()
    visit = ("model", "customer_id", "session_id", "product_id", "size", "body_area")
    keys: dict[Kind, list[pl.Expr | str]] = {
        "orders": [*line],
        "returns": [*line, *present(rows, "return_id"), pl.when(no_id).then("returned_on")],
        "predictions": [*line, *present(rows, *visit, "predicted_on", "predicted_at")],
        "products": [
            pl.coalesce(optional(rows, name, pl.String) for name in ("sku", "product_id"))
        ],
        "customers": ["customer_id"],
        "feedback": [*line, "answered_on"],
    }
    exported, version = pl.col("unit") > 0, optional(rows, "updated_at", pl.Datetime("us"))
    is_newer = version > version.filter(exported).max().over(keys[kind])
    is_in_both = (exported.any() & ~exported.all()).over(keys[kind])
    stands = exported | ~is_in_both | is_newer.fill_null(False)
    return [is_in_both.alias("is_in_both"), stands.alias("stands")]
