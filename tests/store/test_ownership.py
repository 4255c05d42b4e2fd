"""fitpipe removes or replaces only what it made."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner

from fitpipe import InputError
from fitpipe.cli import main
from tests.shop import assert_database_agrees, grid

GRID = [[0, 5, 0], [0, 15, 0], [0, 0, 0]]
THEIRS = (
    *("parquet/orders.parquet", "parquet/.env", "parquet/release.json", "parquet"),
    *("releases/v1/notes.txt", "releases/notes.txt", "cache/rows/mine.csv", "cache/pip/x"),
    *("cache/runs/2026/x", "kept/taxes.pdf", "blocked.json", "fitpipe.duckdb"),
)


def put(file, text="mine"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


@pytest.mark.parametrize("name", THEIRS)
def test_a_place_with_someone_elses_file_is_refused_before_anything_is_written(new_shop, name):
    file = put(new_shop.folder / "warehouse" / name, "{}")
    before = set(new_shop.folder.rglob("*"))
    with pytest.raises(InputError, match="not made by fitpipe"):
        new_shop.run()
    assert set(new_shop.folder.rglob("*")) == before
    assert file.read_text() == "{}"


def test_someone_elses_link_is_not_replaced(new_shop):
    (new_shop.folder / "warehouse").mkdir()
    (new_shop.folder / "warehouse/parquet").symlink_to("../orders")
    with pytest.raises(InputError, match="not made by fitpipe"):
        new_shop.run()


def test_a_file_put_among_the_published_tables_is_refused(shop):
    put(shop.folder / "warehouse/parquet/fit_labels/mine.parquet")
    with pytest.raises(InputError, match=r"mine\.parquet: not made by fitpipe"):
        shop.run()


def test_someone_elses_report_is_not_replaced(shop):
    file = put(shop.folder / "warehouse/report.html")
    result = CliRunner().invoke(main, ["report", "--config", str(shop.config)])
    assert (result.exit_code, file.read_text()) == (2, "mine")


def test_strays_are_passed_over_and_outlive_the_release_that_they_are_in(shop):
    warehouse = shop.folder / "warehouse"
    current = (warehouse / "parquet").resolve()
    for old in ("20200101T000000-00000000", "20200102T000000-00000000"):
        shutil.copytree(current, warehouse / "releases" / old)
        manifest = json.loads((current / "release.json").read_text())
        put(
            warehouse / f"releases/{old}/release.json",
            json.dumps(manifest | {"published_at": old[:4]}),
        )
    names = (
        *("cache/runs/.DS_Store", "cache/runs/notes.txt", "cache/rows/mine.csv", "releases/.keep"),
        *("kept/history/._x.json", "kept/history/empty.json", "kept/backfills/._x.json"),
        *("releases/20200101T000000-00000000/mine.csv", "notes.txt"),
    )
    strays = [put(warehouse / name, "") for name in names]
    put(current / ".DS_Store")
    assert grid(shop.run()) == GRID
    assert [file for file in strays if not file.exists()] == []
    assert not list(warehouse.glob("releases/20200101*/*/*.parquet"))


def test_a_copy_that_followed_the_link_works_after_one_run(new_shop, published_warehouse):
    warehouse = shutil.copytree(published_warehouse, new_shop.folder / "warehouse")
    shutil.rmtree(warehouse / "releases")
    result = new_shop.run()
    assert grid(result) == GRID
    assert (warehouse / "parquet").is_symlink()
    assert_database_agrees(result)


def test_publishing_needs_no_links_and_survives_a_kill_between_its_renames(shop, monkeypatch):
    def refuse(*_, **__):
        raise OSError(1314, "A required privilege is not held by the client")

    def die_at_parquet(path, target, rename=Path.replace):
        if Path(target).name == "parquet" and not Path(target).exists():
            raise KeyboardInterrupt
        return rename(path, target)

    parquet = shop.folder / "warehouse/parquet"
    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(os, "link", refuse)
    shop.run()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die_at_parquet)
        with pytest.raises(KeyboardInterrupt):
            shop.run()
    result = shop.run()
    assert json.loads((parquet / "release.json").read_text()) == result.release.manifest
    assert result.release.manifest["sequence"] == 3
    assert not parquet.is_symlink()
    assert list(parquet.glob("fit_labels/*.parquet"))
    assert_database_agrees(result)


def test_private_places_are_closed_but_to_a_group_that_writes_there(shop):
    cache, kept = (shop.folder / "warehouse" / name for name in ("cache", "kept"))
    assert not (cache.stat().st_mode | kept.stat().st_mode) & stat.S_IRWXO
    cache.chmod(0o755)
    kept.chmod(0o2775)
    shop.run()
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in (cache, kept)] == [0o700, 0o2770]
