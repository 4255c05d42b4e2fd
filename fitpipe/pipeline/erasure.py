"""Take the forgotten ids out of everything in the warehouse. Each step can be repeated, and
`kept/erasure.json` stays until the last is done, so that the next command finishes the job."""

import re
from datetime import date, datetime

import polars as pl
from pydantic import BaseModel

from fitpipe.publish.releases import File, assemble, files_of, switch, write_tables
from fitpipe.store import Release, Warehouse, cache
from fitpipe.store.files import (
    Location,
    files_under,
    read_json,
    read_parquet,
    remove,
    write_json,
    write_parquet,
    writing,
)
from fitpipe.store.forgotten import IDS, Forgotten
from fitpipe.store.kept import read_kept
from fitpipe.store.ownership import HALF_WRITTEN, ID, is_report, own, remove_release
from fitpipe.store.release import ROW_DAYS

ERASED_ROWS = {"source": pl.String, "day": pl.Date, "erased": pl.Int64}


class Erasure(BaseModel):
    """An erasure under way. It holds no id."""

    release: str  # the name of the release that is to replace all others
    asked_at: datetime
    rows: list[tuple[str, date | None, int]]  # as ERASED_ROWS


def finish(warehouse: Warehouse) -> None:
    """Carry out the erasure that is under way, if any. The caller holds the warehouse's lock."""
    if not (erasure := read_kept(Erasure, warehouse.erasure)):
        return
    forgotten = Forgotten.load(warehouse)
    cache.drop(warehouse)
    remove(warehouse.verdicts)
    _erase_kept(warehouse, forgotten)
    if release := warehouse.published():
        if release.folder.name != erasure.release:
            release = _erased(warehouse, release, forgotten, erasure)
        switch(warehouse, release)
    for folder in own(warehouse.releases, ID):
        if folder.name != erasure.release:
            remove_release(folder)
    _erase_findings(warehouse, forgotten)
    drop_runs(warehouse)
    remove(warehouse.erasure)


def drop_runs(warehouse: Warehouse) -> None:
    """A run that pulled before the erasure must not publish after it."""
    for folder in own(warehouse.runs, ID):
        remove(folder)


def kept_rows(warehouse: Warehouse) -> list[Location]:
    """Every file of accumulated rows or backfilled predictions."""
    return [
        folder / name
        for folder in (warehouse.accumulated, warehouse.backfills)
        for name in files_under(folder)
        if re.fullmatch(r"[\w-]+/(\w+/(\.early-)?[\w-]+|[0-9a-f]{32})\.parquet", name)
    ]


def _erase_kept(warehouse: Warehouse, forgotten: Forgotten) -> None:
    for name in files_under(warehouse.kept):
        if re.fullmatch(f"(.*/)?{HALF_WRITTEN}", name):
            remove(warehouse.kept / name)
    for file in kept_rows(warehouse):
        rows = read_parquet(file)
        if (is_named := forgotten.names(rows)).any():
            write_parquet(file, rows.filter(~is_named))


def _erased(
    warehouse: Warehouse, release: Release, forgotten: Forgotten, erasure: Erasure
) -> Release:
    """A copy of the release without the forgotten rows. Its sums stay until the next run."""
    scratch, files = warehouse.runs / erasure.release, files_of(release)
    for table, parts in files.items():
        if not set(IDS) & set(release.scan(table).collect_schema()):
            continue
        for name, file in parts.items():
            rows = read_parquet(file.location)
            if (is_named := forgotten.names(rows)).any():
                write_parquet(scratch / table / name, rows.filter(~is_named))
                parts[name] = File(scratch / table / name, erasure.release)
    results = release.scan("quality_results").collect()
    messages = [_redacted(message, forgotten) for message in results["message"]]
    results = results.with_columns(message=pl.Series(messages, dtype=pl.String))
    files |= write_tables(scratch, {"quality_results": results})
    write_parquet(scratch / ROW_DAYS, _less(read_parquet(release.folder / ROW_DAYS), erasure))
    own_fields = {
        "sequence": release.manifest["sequence"] + 1,
        "published_at": erasure.asked_at.isoformat(),
    }
    remove(folder := warehouse.releases / erasure.release)
    return assemble(folder, files, scratch / ROW_DAYS, release.manifest | own_fields)


def _less(row_days: pl.DataFrame, erasure: Erasure) -> pl.DataFrame:
    """The gate compares the next run's rows with these, and must not miss the erased ones."""
    erased = pl.DataFrame(erasure.rows, schema=ERASED_ROWS, orient="row")
    both = row_days.join(erased, on=["source", "day"], how="left", nulls_equal=True)
    left = pl.col("rows") - pl.col("erased").fill_null(0)
    return both.with_columns(left).filter(pl.col("rows") > 0).drop("erased")


def _erase_findings(warehouse: Warehouse, forgotten: Forgotten) -> None:
    for file in (warehouse.blocked, warehouse.blocked_backfill):
        if rows := read_json(file):
            write_json(file, [r | {"message": _redacted(r["message"], forgotten)} for r in rows])
    if is_report(warehouse.report):
        page = _redacted(warehouse.report.read_bytes().decode(), forgotten, quote="&#3[49];")
        with writing(warehouse.report) as stream:
            stream.write(page.encode())


def _redacted(text: str, forgotten: Forgotten, quote: str = "[\"']") -> str:
    """A finding may quote a few order ids as examples."""
    pieces = pl.DataFrame({"order_id": re.split(f"({quote})", text)})
    if pieces.height == 1:
        return text
    return "".join(pieces["order_id"].set(forgotten.names(pieces), "(forgotten)"))
