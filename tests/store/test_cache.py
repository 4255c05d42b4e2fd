"""A damaged cache is rebuilt, and a damaged kept file gets a clear error."""

import shutil
from datetime import date

import pytest

from fitpipe import InputError
from fitpipe.core.settings.load import load
from fitpipe.pipeline import steps
from fitpipe.pipeline.cleanup import clean_up
from fitpipe.pipeline.plan import make_plan
from fitpipe.pipeline.request import Request
from fitpipe.store import Warehouse
from tests.shop import assert_database_agrees, grid, returned


def cut(files):
    files = [file for file in files if file.is_file()]
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


@pytest.mark.parametrize(
    "patterns",
    [["parts/*.parquet"], ["parts/*.zip", "runs/*/*.json"], ["rows/*", "*.json"]],
    ids=["facts", "sums and plan", "rows, catalog and the list of files"],
)
def test_a_damaged_cache_is_rebuilt(shop, patterns):
    cache = shop.folder / "warehouse/cache"
    for pattern in patterns:
        cut(cache.glob(pattern))
    result = shop.run()
    assert grid(result) == [[0, 5, 0], [0, 15, 0], [0, 0, 0]]
    assert_database_agrees(result)


def test_a_damaged_kept_file_is_named_with_what_to_do(shop):
    kept = shop.folder / "warehouse/kept"
    shop.configure(returns="accumulate = true")
    shop.run()
    shop.write("returns", [returned("9")])
    for pattern in ("history/*.json", "accumulated/*/*.parquet", "accumulated/*/rows.json"):
        cut(kept.glob(pattern))
        with pytest.raises(InputError, match=rf"kept/{pattern[:7]}.*damaged.*backup"):
            shop.run()


def test_a_run_that_publishes_takes_no_part_from_one_that_is_still_planning(shop):
    settings = load(shop.config)
    warehouse = Warehouse(settings)
    planning = Request.load(warehouse, steps.pull(settings, date(2026, 1, 10)))
    memos = make_plan(warehouse, planning).memos
    clean_up(warehouse, {})
    assert all((warehouse.parts / name).exists() for name in memos)
    shutil.rmtree(warehouse.runs / planning.run_id)
    clean_up(warehouse, {})
    assert not all((warehouse.parts / name).exists() for name in memos)
