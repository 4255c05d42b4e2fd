"""Whole runs, beside the hand-written script."""

import shutil
import sys
from datetime import timedelta
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.shops import DATED_BY, LAST_DAY, parquet_shop, write_one_month
from benchmarks.timing import FITPIPE, WORK, no_warehouse, once, show, timed
from fitpipe.core.facts import PRODUCT_HISTORY

RUN = [FITPIPE, "run", "--as-of", LAST_DAY]
_EXECUTE = "import duckdb, sys; duckdb.connect().execute(open(sys.argv[1]).read())"
SCRIPT = [sys.executable, "-c", _EXECUTE, Path(__file__).with_name("script.sql")]


def require_agreement(folder):
    """The script's labels, and its cells by day and by brand, must be fitpipe's. The script has no
    `reorder` rule, so its cells may lack those few lines."""
    published = folder / "warehouse/parquet"
    labels, line = pl.scan_parquet(published / "fit_labels"), ["order_id", "line_id"]
    is_reorder = pl.col("rule") == "reorder"
    assert_frame_equal(
        labels.select(*line, label=pl.when(~is_reorder).then("label")).collect(),
        pl.read_parquet(folder / "script_labels.parquet", columns=[*line, "label"]),
        check_row_order=False,
        check_dtypes=False,
    )
    reorders = labels.select(is_reorder.sum()).collect().item()
    ours = pl.read_parquet(published / "confusion_cells").filter(pl.col("model") != PRODUCT_HISTORY)
    theirs = pl.read_parquet(folder / "script_cells.parquet")

    def same(ours, theirs, key):
        cell = ["model", "actual", "predicted", key]
        both = pl.concat(
            rows.select(pl.col(cell).cast(pl.String), pl.col("lines").cast(pl.Int64) * sign)
            for rows, sign in ((ours, 1), (theirs, -1))
        )
        more = both.group_by(cell).agg(pl.sum("lines"))
        assert more["lines"].min() >= 0
        assert more["lines"].sum() == reorders * ours["model"].n_unique()

    splits = pl.col("category", "brand", "body_type", "height_band")
    overall = theirs.filter(pl.all_horizontal(splits.is_null()))
    same(ours.filter(grain="day"), overall.rename({"order_date": "period_start"}), "period_start")
    brands = theirs.drop_nulls("brand").rename({"brand": "segment"})
    same(ours.filter(grain="all", dimension="brand"), brands, "segment")


def size_of(*folders):
    return sum(
        file.stat().st_size for each in folders for file in each.rglob("*") if file.is_file()
    )


def first_run(lines, repeats):
    folder = parquet_shop(lines)
    script = timed(SCRIPT, folder, repeats=repeats)
    first = timed(RUN, folder, no_warehouse(folder), repeats)
    require_agreement(folder)
    show(f"The script, {lines:,} lines", script)
    show(f"First run, {lines:,} lines", first, script, "the script")
    return script, first


def repeated_from_here(folder):
    """A function that puts the warehouse back as it is now."""
    warehouse, saved = folder / "warehouse", folder / "saved"
    shutil.rmtree(saved, ignore_errors=True)
    once(["cp", "-al", warehouse, saved], folder)

    def restore():
        shutil.rmtree(warehouse)
        once(["cp", "-al", saved, warehouse], folder)

    return restore


def next_day(folder, repeats):
    today = [folder / kind / "today.parquet" for kind in DATED_BY]
    no_warehouse(folder)()
    try:
        for file in today:
            file.rename(file.with_suffix(".waiting"))
        once([FITPIPE, "run", "--as-of", LAST_DAY - timedelta(1)], folder)
    finally:
        for file in today:
            file.with_suffix(".waiting").rename(file)
    return timed(RUN, folder, repeated_from_here(folder), repeats)


def backfill(folder, repeats):
    file = folder / "old.parquet"
    old = pl.scan_parquet(folder / "predictions").filter(model="v1")
    old.select("order_id", "line_id", "predicted").sink_parquet(file)
    options = f"--model old --from 2025-01-01 --to {LAST_DAY} --trained-through none".split()
    command = [FITPIPE, "backfill", *options, "--predictions", file]
    return timed(command, folder, repeated_from_here(folder), repeats)


def main(lines, repeats):
    for small in (lines // 100, lines // 20):
        first_run(small, repeats)
    script, first = first_run(lines, repeats)
    folder = parquet_shop(lines)
    ratio = size_of(folder / "warehouse/cache") / size_of(*(folder / kind for kind in DATED_BY))
    print(f"| The cache | | {ratio:.1f} times the size of the sources |")
    show("The next day's run", next_day(folder, repeats), script, "the script")
    require_agreement(folder)
    show("A rerun with nothing new", timed(RUN, folder, repeats=repeats), script, "the script")
    order = pl.read_parquet(folder / "orders/2026-03.parquet", n_rows=1)["order_id"].item()
    for command in (
        *("--help", "show", f"explain {order}", "compare v2 v1", "report", "experiments"),
        *("products", "products P00001", "show --from 2026-03-01 --to 2026-03-31"),
    ):
        show(f"`{command}`", timed([FITPIPE, *command.split()], folder, repeats=repeats))
    opening = [sys.executable, "-c", "import fitpipe; fitpipe.open().table('model_scorecard')"]
    show("`fitpipe.open`", timed(opening, folder, repeats=repeats))
    show("Backfill of one model", backfill(folder, repeats), first, "a first run")
    show("`demo`", timed([FITPIPE, "demo"], WORK, no_warehouse(WORK / "fitpipe-demo"), repeats))


def history(lines, repeats):
    """Five times the history, at the same lines a day."""
    daily = next_day(parquet_shop(lines), repeats)
    show("The next day's run, two years", daily)
    long = parquet_shop(lines * 5, 10)
    show("The next day's run, ten years", next_day(long, repeats), daily, "two years")
    no_warehouse(long)()
    shutil.rmtree(long / "saved")


def large_month(lines, repeats):
    """A worker holds a whole month, so its memory grows with the lines in one."""
    folder = WORK / f"{lines}-lines-in-a-month"
    if not (folder / "fitpipe.toml").exists():
        write_one_month(folder, lines)
    show(f"One month of {lines:,} lines", timed(RUN, folder, no_warehouse(folder), repeats))
    no_warehouse(folder)()
