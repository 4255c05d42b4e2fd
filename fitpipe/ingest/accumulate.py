"""Keep the rows that have dropped out of a rolling export. They are stored when they are read, and
join the history when a run that read them has passed the gate."""

import logging
from collections.abc import Iterator
from datetime import date, timedelta

import polars as pl

from fitpipe.core.errors import InputError
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.frames import optional, present, stack
from fitpipe.core.inputs import Batch, Kind, Unit
from fitpipe.core.settings import Settings, Source
from fitpipe.ingest.catalog import DATED_BY, Catalog
from fitpipe.ingest.erased import read_unerased
from fitpipe.ingest.exports import Export
from fitpipe.ingest.partitions import latest_days, rejected_returns
from fitpipe.store import Warehouse
from fitpipe.store.accumulated import ASIDE, RETRY, WAITING, Accumulated, Merge

log = logging.getLogger(__name__)

# The unit of the stored rows. It sorts before any file, so that the export itself wins a tie.
STORED = " (accumulated)"
# What stays the same when a row is exported again, besides its ids.
_LASTING = ("sku", "product_id", "size", "ordered_at", "reason", "model", "predicted_at")
# In a small shop, fewer days may be alike by chance, or have no row at all.
_FEWEST_DAYS = 7
# An export that has only rolled on still has all but a few of the earlier one's rows for its days.
_STILL_EXPORTED = 0.98


def stored_unit(warehouse: Warehouse, source: Source) -> Unit:
    """Its stamp matches a cached pull only while that pull's rows are the stored history."""
    return Unit(STORED, Accumulated(warehouse, source.name).stamp(), 0)


def accumulated(
    warehouse: Warehouse, settings: Settings, source: Source, units: list[Unit]
) -> Iterator[Batch]:
    """The stored rows and then the export's. The first unit is `stored_unit`, and is stamped with
    what `admit` is to do."""
    stored, kind = Accumulated(warehouse, source.name), source.kind
    batches = list(read_unerased(warehouse, source, units[1:], settings))
    origins = pl.Series("origin", [f"{unit.name} {unit.stamp}" for unit in units[1:]], pl.String)
    read = [batch.rows for batch in batches]
    if kind == "returns":
        read += [rejected_returns(batch) for batch in batches if batch.rejected.height]
    export = stack([pl.DataFrame(schema={"unit": pl.UInt32}), *read])
    export = export.with_columns(origins.gather(export["unit"]), pl.col("unit") + 1)
    reading = (source, settings.timezone, settings.extra_columns())
    name = f"{fingerprint(reading, origins.to_list())}.parquet"

    history = _without(stored.history(), export)
    _refuse_second_copy(history, export, source)
    waiting = {n: _without(stored.export(n), export) for n in stored.names(WAITING) if n != name}
    taken = _rolled_off(history, waiting, export, kind)
    taken |= {n: _without(stored.export(n), export) for n in stored.names(RETRY) if n != name}
    merge = Merge(
        history=stored.file,
        exports=[*reversed(taken), name],
        passed_over=[n for n in waiting if n not in taken],
    )
    for earlier in taken:
        log.info("Also read, from a run that did not publish: %s", stored.find(earlier))
    units[0].stamp = merge.model_dump_json()
    if not warehouse.is_trial:
        stored.add_waiting(name, _oldest_first(export, units, kind).drop("unit"))

    rows = _merged([history, *reversed(taken.values()), export], kind)
    # The export's own rejected rows are handed on as such.
    rows = rows.filter(~_is_rejected(rows, kind) | pl.col("unit").is_null())
    rejected = stack(batch.rejected for batch in batches)
    shifted = rejected.with_columns(pl.col("unit") + 1) if "unit" in rejected else rejected
    yield Batch(rows.drop("origin").with_columns(pl.col("unit").fill_null(0)), shifted)


def _oldest_first(export: pl.DataFrame, units: list[Unit], kind: Kind) -> pl.DataFrame:
    """Once its files are gone, only a row's place says which of two versions is the newer."""
    latest = latest_days(export, kind)
    files = [Export.of(unit.name, latest.get(at)) for at, unit in enumerate(units)]
    rank = {file: at for at, file in enumerate(sorted(files))}
    return export.sort(
        pl.Series([rank[f] for f in files]).gather(export["unit"]), maintain_order=True
    )


def admit(warehouse: Warehouse, catalog: Catalog) -> None:
    """Add the exports of a run that has passed the gate to the history. It can be repeated."""
    for pull in catalog.pulls:
        if not (stamp := dict(pull.units).get(STORED)):
            continue
        stored, merge = Accumulated(warehouse, pull.source), Merge.model_validate_json(stamp)
        if not stored.find(merge.exports[-1]):
            continue
        exports = [stored.export(name) for name in merge.exports]
        earlier = [_without(rows, exports[-1]) for rows in (stored.history(), *exports[:-1])]
        rows = _merged([*earlier, exports[-1]], pull.kind)
        for name in merge.passed_over:
            _set_aside(stored, name, _without(stored.export(name), exports[-1]), rows, pull.kind)
        # If another run has added to the history meanwhile, the cache lacks those rows.
        stored.replace_history(rows, merge.model_copy(update={"history": stored.file}))


def _set_aside(
    stored: Accumulated, name: str, export: pl.DataFrame, history: pl.DataFrame, kind: Kind
) -> None:
    if not (lacking := (~_is_among(export, history, kind)).sum()):
        stored.discard(name)
        return
    stored.set_aside(name)
    log.warning(
        "%s rows that only a blocked or unfinished run read are not counted, and are kept in %s. "
        "If they belong to this shop, move that file to %s and run again.",
        f"{lacking:,}",
        stored.folder / ASIDE / name,
        stored.folder / RETRY,
    )


def _without(rows: pl.DataFrame, export: pl.DataFrame) -> pl.DataFrame:
    """A file that is still there has just been read again, perhaps under mended settings."""
    if rows.is_empty():
        return rows
    return rows.filter(~pl.col("origin").is_in(export["origin"].unique().implode()))


def _rolled_off(
    history: pl.DataFrame, waiting: dict[str, pl.DataFrame], export: pl.DataFrame, kind: Kind
) -> dict[str, pl.DataFrame]:
    """Newest first, the waiting exports that today's has only moved on from. One that was replaced
    for being wrong ends no sooner, lies far off, or disagrees about the days that others cover."""
    day, taken, later = DATED_BY.get(kind, ""), {}, export

    def days(rows: pl.DataFrame) -> list[date]:
        return rows[day].drop_nulls().unique().sort().to_list() if day in rows else []

    ends = {name: dates[-1] for name, rows in waiting.items() if (dates := days(rows))}
    for name in sorted(ends, key=ends.__getitem__, reverse=True):
        known = days(later)
        if not known or not known[0] - timedelta(_FEWEST_DAYS) <= ends[name] < known[-1]:
            continue
        # The later export may begin in the middle of a day.
        repeated = _share_among(waiting[name].filter(pl.col(day) > known[0]), later, kind)
        if repeated >= _STILL_EXPORTED and _share_among(waiting[name], history, kind) >= 1 / 2:
            taken[name], later = waiting[name], _merged([waiting[name], later], kind)
    return taken


def _share_among(rows: pl.DataFrame, others: pl.DataFrame, kind: Kind) -> float:
    """Of the rows on days that the others cover, the share that they have too."""
    if (day := DATED_BY[kind]) not in others:
        return 1
    compared = rows.join(_full_days(others, day), on=day, how="semi")
    shared = int(_is_among(compared, others, kind).sum())
    return shared / compared.height if compared.height else 1


def _full_days(rows: pl.DataFrame, day: str) -> pl.DataFrame:
    """The days that an export covers, as against those for which it has a few late rows."""
    count = pl.col("len").cast(pl.Float64)
    return (
        rows.group_by(day).len().filter(count >= count.pow(2).sum() / count.sum() / 2).drop("len")
    )


def _refuse_second_copy(history: pl.DataFrame, export: pl.DataFrame, source: Source) -> None:
    """Stored days that come again under other ids would count twice, and for good. Late rows also
    fall on stored days, but do not repeat a whole day's garments, reasons and times."""
    if (day := DATED_BY.get(source.kind, "")) not in history or day not in export:
        return
    new = export.filter(~_is_among(export, history, source.kind)).drop_nulls(day)
    old = history.join(new, on=day, how="semi")
    old = old.filter(~_is_among(old, export, source.kind))
    rows = stack([old.with_columns(is_new=False), new.with_columns(is_new=True)])
    alike = rows.group_by(present(rows, day, *_LASTING)).agg(
        new=pl.col("is_new").sum(), old=(~pl.col("is_new")).sum()
    )
    days = alike.group_by(day).agg(
        pl.sum("new", "old"), is_copy=(pl.col("new") == pl.col("old")).all()
    )
    both = days.filter(pl.col("new") > 0, pl.col("old") > 0)
    repeated = both.filter("is_copy")
    if repeated.height >= max(_FEWEST_DAYS, both.height / 2):
        raise InputError(
            f"Source {source.name}: the export repeats days that are accumulated already, but "
            f"under other ids, so {repeated['new'].sum():,} rows would count twice. Nothing was "
            "stored. Mend the ids; or if they have changed for good, export only the later days."
        )


def _merged(exports: list[pl.DataFrame], kind: Kind) -> pl.DataFrame:
    """An earlier row goes when a later export has its key again, unless it is the newer version."""
    rows, *later = exports
    for export in later:
        if rows.height and export.height:
            old, new = _keys(rows, export, kind)
            key = old.drop("version").columns
            again = new.group_by(key).agg(pl.max("version").alias("latest"), is_again=True)
            found = old.join(again, on=key, how="left", nulls_equal=True, maintain_order="left")
            is_newer = (found["version"] > found["latest"]).fill_null(False)
            rows = rows.filter(found["is_again"].is_null() | is_newer)
            rows = _without_mended(rows, export, kind)
        rows = stack([rows, export])
    return rows


def _is_rejected(rows: pl.DataFrame, kind: Kind) -> pl.Expr:
    is_marked = optional(rows, "is_rejected", pl.Boolean).is_not_null()
    return is_marked if kind == "returns" else pl.repeat(False, pl.len())


def _without_mended(rows: pl.DataFrame, export: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    """A rejected return has no whole key. It goes when a later export has its ids again."""
    if kind != "returns" or "is_rejected" not in rows:
        return rows
    both, names = stack([rows, export]), ("order_id", "line_id", "sku", "customer_id")
    ids = both.select(pl.struct(optional(both, name, pl.String) for name in names)).to_series()
    is_again = ids[: rows.height].is_in(ids[rows.height :].implode())
    return rows.filter(~(_is_rejected(rows, kind) & is_again))


def _is_among(rows: pl.DataFrame, others: pl.DataFrame, kind: Kind) -> pl.Series:
    """Whether each row has the key and the date of one of the others."""
    if rows.is_empty() or others.is_empty():
        return pl.repeat(False, rows.height, eager=True)
    own, theirs = (
        keys.drop("version") for keys in _keys(rows, others, kind, DATED_BY.get(kind, ""))
    )
    theirs = theirs.unique().with_columns(is_among=True)
    found = own.join(theirs, on=own.columns, how="left", nulls_equal=True, maintain_order="left")
    return found["is_among"].is_not_null()


def _keys(
    first: pl.DataFrame, second: pl.DataFrame, kind: Kind, *also: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """For each frame, the columns that identify a row, and its `version`."""
    rows = stack([first, second])

    def failing(missing: str, column: str) -> pl.Expr:
        is_missing = optional(rows, missing, pl.String).is_null()
        return pl.when(is_missing).then(optional(rows, column, pl.String)).alias(f"{column}_key")

    line: list[pl.Expr | str] = [*present(rows, "order_id", "line_id"), failing("line_id", "sku")]
    visit = ("model", "customer_id", "session_id", "product_id", "size", "body_area")
    keys: dict[Kind, list[pl.Expr | str]] = {
        "orders": [*line],
        "returns": [
            *line,
            *present(rows, "return_id"),
            failing("return_id", "returned_on"),
            failing("order_id", "customer_id"),
            *present(rows, "is_rejected"),
        ],
        "predictions": [*line, *present(rows, *visit, "predicted_on", "predicted_at")],
        "products": [
            pl.coalesce(optional(rows, name, pl.String) for name in ("sku", "product_id"))
        ],
        "customers": ["customer_id"],
        "feedback": [*line, "answered_on"],
    }
    both = rows.select(
        *keys[kind],
        *(pl.col(name).alias(f"{name}_too") for name in present(rows, *also)),
        version=optional(rows, "updated_at", pl.Datetime("us")),
    )
    return both[: first.height], both[first.height :]
