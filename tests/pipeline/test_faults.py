"""Killed runs, full disks and runs that cross."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

from fitpipe import UnavailableError
from fitpipe.core.settings import load
from fitpipe.core.tables import tables
from fitpipe.pipeline import steps
from fitpipe.store import Warehouse
from tests.shop import ANY_CHECK, AS_OF, OF_RUNS, Shop, day, grid, line, returned, said

pytestmark = pytest.mark.server
FITPIPE = [sys.executable, "-m", "fitpipe"]


@pytest.fixture
def shop(tmp_path):
    """Published once, with new returns and predictions waiting."""
    ids = [str(n) for n in range(120)]
    orders = [line(n, ordered_at=day(int(n)), brand="ab"[int(n) % 2]) for n in ids]
    made = Shop(tmp_path, orders=orders, predictions=[said(n) for n in ids])
    made.configure(returns="accumulate = true")
    made.run("2026-12-30")
    made.write("returns", [returned(n, returned_at=day(int(n) + 5)) for n in ids[::3]])
    made.write("predictions", [said(n, "small") for n in ids[::2]], name="a (1)")
    return made


def contents(shop):
    """For the DuckDB file and for the Parquet: the run it says it holds, and its tables."""
    warehouse = shop.folder / "warehouse"
    with duckdb.connect(warehouse / "fitpipe.duckdb", read_only=True) as database:
        in_file = {
            name: pl.DataFrame(database.sql(f"from {name}").to_arrow_table()) for name in tables()
        }
    in_parquet = {name: pl.read_parquet(warehouse / "parquet" / name) for name in tables()}
    return [
        (
            found["runs"].filter("is_current")["as_of"].item(),
            {
                name: rows.sort(tables()[name].key).rows()
                for name, rows in found.items()
                if name not in OF_RUNS
            },
        )
        for found in (in_file, in_parquet)
    ]


def states(shop, tmp_path_factory):
    """The contents before and after the waiting run, and a function that undoes any run."""
    warehouse, saved = shop.folder / "warehouse", tmp_path_factory.mktemp("saved") / "warehouse"
    shutil.copytree(warehouse, saved, symlinks=True)

    def restore():
        for entry in warehouse.iterdir():
            shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        shutil.copytree(saved, warehouse, symlinks=True, dirs_exist_ok=True)

    old = contents(shop)[0]
    shop.run()
    new = contents(shop)[0]
    assert old[1] != new[1]
    restore()
    return old, new, restore


def test_a_run_killed_at_any_moment_leaves_whole_tables(shop, tmp_path_factory):
    old, new, restore = states(shop, tmp_path_factory)
    victim = [sys.executable, Path(__file__).with_name("victim.py"), shop.folder]
    changes = int(subprocess.check_output([*victim, "0"]))
    moments = np.linspace(1, changes, 24).astype(int)
    seen, killed = set(), 0
    for moment in sorted(set(moments)):
        restore()
        killed += (
            subprocess.run([*victim, str(moment)], capture_output=True).returncode
            == -signal.SIGKILL
        )
        for state in contents(shop):
            assert state in (old, new), moment
            seen.add(state[0])
        shop.run()
        assert contents(shop) == [new, new], moment
    assert killed >= 20
    assert seen == {old[0], new[0]}


def test_a_run_killed_between_its_two_renames_is_finished_by_the_next(shop, monkeypatch):
    def replace(path, target, rename=Path.replace):
        if path.name == "fitpipe.duckdb":
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        with pytest.raises(KeyboardInterrupt):
            shop.run()
    result = shop.run("2026-06-30")
    assert [as_of for as_of, _ in contents(shop)] == [AS_OF, AS_OF]
    assert result.table("runs")["outcome"].to_list() == ["published", "published", "history_only"]


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "warehouse"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("filling a disk needs the right to mount a small one")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_leaves_the_old_tables(small_disk, shop, tmp_path_factory):
    old, new, restore = states(shop, tmp_path_factory)
    ballast = small_disk / "ballast"
    for kilobytes in (0, 8, 20, 40, 80, 160, 250, 350, 450, 600, 1000, 2000):
        restore()
        with ballast.open("wb") as stream:
            os.posix_fallocate(
                stream.fileno(), 0, shutil.disk_usage(small_disk).free - kilobytes * 1024
            )
        with pytest.raises(UnavailableError, match="No space left"):
            shop.run()
        ballast.unlink()
        assert contents(shop) == [old, old], kilobytes
        shop.run()
        assert contents(shop) == [new, new]


def test_two_runs_and_a_backfill_beside_a_reader(shop):
    common = ["--config", shop.config, *(f"--accept={check}" for check in ANY_CHECK)]
    file = shop.write("files", [said(str(n), "large", model="old") for n in range(120)])
    backfill = "backfill --model old --from 2026-01-01 --to 2026-12-31 --trained-through none"
    backfill += " --predictions"
    commands = [
        ["run", "--as-of", "2026-12-31"],
        ["run", "--as-of", "2026-12-31"],
        [*backfill.split(), file],
    ]
    count = (
        "select (select count(*) from fit_labels where label = 'fit'), (select count(*) from runs)"
    )
    with duckdb.connect(shop.folder / "warehouse/fitpipe.duckdb", read_only=True) as reader:
        running = [subprocess.Popen([*FITPIPE, *command, *common]) for command in commands]
        assert [process.wait() for process in running] == [0, 0, 0]
        assert reader.sql(count).fetchall() == [(120, 1)]
    result = steps.Result(None, Warehouse(load(shop.config)).published())
    assert (result.release.as_of, result.table("runs").height) == (AS_OF, 4)
    assert grid(result) == [[20, 20, 0], [40, 40, 0], [0, 0, 0]]
    assert grid(result, "old") == [[0, 0, 40], [0, 0, 80], [0, 0, 0]]


def test_the_host_changes_nothing(shop):
    shop.write("orders", [line("midnight", ordered_at="2026-06-01T00:30+02:00")], name="b")
    shop.configure('timezone = "Europe/Berlin"')
    shop.run()
    here = contents(shop)
    shutil.rmtree(shop.folder / "warehouse")
    elsewhere = os.environ | {
        "TZ": "America/Los_Angeles",
        "POLARS_MAX_THREADS": "7",
        "PYTHONHASHSEED": "9",
    }
    accepted = (f"--accept={check}" for check in ANY_CHECK)
    subprocess.run(
        [*FITPIPE, "run", "--config", shop.config, f"--as-of={AS_OF}", *accepted],
        env=elsewhere,
        check=True,
    )
    assert contents(shop) == here
    assert (
        next(str(row[2]) for row in here[0][1]["fit_labels"] if row[0] == "midnight")
        == "2026-06-01"
    )
