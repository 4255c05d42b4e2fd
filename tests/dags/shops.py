"""A small shop for the DAGs to run on, and a way to compare what they publish."""

from datetime import date, timedelta

from polars.testing import assert_frame_equal

import fitpipe
from fitpipe.core.settings import load
from fitpipe.core.tables import tables
from fitpipe.demo import FitModel, Shop, simulate
from fitpipe.store import Warehouse

# Its orders are recent, since a scheduled run is as of yesterday.
LAST_ORDER = date.today() - timedelta(3)
FIRST_ORDER = LAST_ORDER - timedelta(130)
SHOP = Shop(
    lines=3000,
    first_order=FIRST_ORDER,
    last_order=LAST_ORDER,
    surveyed=0,
    models=(FitModel("v1", skill=0.8),),
)
SCORER = """
def by_size(lines):
    return [{"S": "too_small", "XL": "too_large"}.get(size, "fit") for size in lines["size"]]
"""
BACKFILL = {
    "model": "v0",
    "from": str(FIRST_ORDER),
    "to": str(LAST_ORDER),
    "trained_through": "none",
    "scorer": "old_model:by_size",
}
# They say when and how each run went.
_ABOUT_RUNS = ("runs", "metric_history", "quality_results")


def write_shop(folder, settings=""):
    """Gives the path of its settings, which begin with `settings`."""
    config = simulate(SHOP).write(folder)
    config.write_text(f"{settings}\nproduct_history = false\n{config.read_text()}")
    (folder / "old_model.py").write_text(SCORER)
    return config


def break_returns(config):
    """Give the returns reasons that no list has, which blocks."""
    file, returns = config.with_name("returns.csv"), simulate(SHOP).returns
    returns.with_columns(reason="R-" + returns["reason"].hash().cast(str)).write_csv(file)


def relax_gate(config):
    config.write_text(f"{config.read_text()}\n[quality]\nmax_unmapped_share = 1\n")


def backfill_here(config, model="v0"):
    """What the backfill DAG does with BACKFILL, in this process."""
    given = {"trained_through": "none", "scorer": BACKFILL["scorer"]}
    return fitpipe.backfill(config, model=model, start=FIRST_ORDER, end=LAST_ORDER, **given)


def published(config):
    return Warehouse(load(config)).published()


def table(config, name):
    return published(config).scan(name).collect()


def models(config):
    return set(table(config, "confusion_cells")["model"])


def assert_same_tables(config, result):
    for name in tables().keys() - _ABOUT_RUNS:
        assert_frame_equal(table(config, name), result.table(name), check_row_order=False)
