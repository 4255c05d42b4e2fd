"""Accumulated rows join the history only by passing the gate, and none is lost."""

import shutil

import polars as pl
import pytest

from fitpipe import BlockedError
from tests.shop import Shop, day, labels, line, outcomes, returned, said

ORDERS = range(200)


def returns(numbers, shop=""):
    return [
        returned(f"{shop}{n}", ("small", "big")[bool(shop)], returned_at=day(n // 2 + 5))
        for n in numbers
    ]


def misfits(result):
    return result.table("fit_labels").filter(pl.col("label") != "fit").height


def write_shop(folder):
    made = Shop(
        folder,
        orders=[line(str(n), ordered_at=day(n // 2)) for n in ORDERS],
        returns=returns(range(0, 60, 2)),
        predictions=[said(str(n)) for n in ORDERS],
    )
    made.configure(returns="accumulate = true")
    return made


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    made = write_shop(tmp_path_factory.mktemp("published"))
    made.run()
    return made.folder / "warehouse"


@pytest.fixture
def shop(tmp_path, warehouse):
    shutil.copytree(warehouse, tmp_path / "warehouse", symlinks=True)
    return write_shop(tmp_path)


def blocked(shop, rows):
    shop.write("returns", rows)
    with pytest.raises(BlockedError):
        shop.run(accept=())


def test_restoring_the_file_is_the_whole_cure_and_the_other_rows_are_kept_aside(shop, caplog):
    stored = shop.folder / "warehouse/kept/accumulated/returns"
    blocked(shop, returns(range(56), shop="other-"))
    blocked(shop, returns(range(2, 62, 2)) + returns(range(30, 50), shop="other-"))
    shop.write("returns", returns(range(4, 64, 2)))
    result = shop.run()
    assert (misfits(result), result.table("input_rows").filter(source="returns")["rows"].sum()) == (
        32,
        32,
    )
    aside = max(stored.glob("aside/*"), key=lambda file: pl.read_parquet(file).height)
    assert "56 rows that only a blocked or unfinished run read are not counted" in caplog.text

    (stored / "retry").mkdir()
    aside.rename(stored / "retry" / aside.name)
    with pytest.raises(BlockedError):
        shop.run(accept=())
    assert shop.run().table("input_rows").filter(source="returns")["rows"].sum() == 88


def test_rows_that_rolled_off_while_the_gate_was_shut_count_when_it_opens(shop):
    shop.write("predictions", [])
    blocked(shop, returns(range(40, 100, 2)))
    blocked(shop, returns(range(80, 140, 2)))
    shop.write("predictions", [said(str(n)) for n in ORDERS])
    shop.write("returns", returns(range(120, 180, 2)))
    assert misfits(shop.run()) == 90
    stored = shop.folder / "warehouse/kept/accumulated/returns"
    assert [pl.read_parquet(file).height for file in stored.rglob("*.parquet")] == [90]


def test_the_cache_does_not_outlive_the_stored_rows(shop):
    shop.write("returns", returns(range(40, 80, 2)))
    assert misfits(shop.run()) == 40
    shutil.rmtree(shop.folder / "warehouse/kept/accumulated")
    assert misfits(shop.run()) == 20


def test_the_newer_file_still_wins_when_both_have_left_the_export(shop):
    rows = [
        returned("1", return_id="r", returned_at=day(20), cancelled=flag) for flag in ("no", "yes")
    ]
    files = [
        shop.write("returns", [row], name) for row, name in zip(rows, ("b_9", "b_10"), strict=True)
    ]
    assert misfits(shop.run()) == 30
    for file in files:
        file.unlink()
    assert misfits(shop.run()) == 30


def test_a_rejected_return_keeps_its_line_from_fit_after_it_rolls_off_until_it_is_mended(shop):
    unreadable = [returned(order, returned_at="soon") for order in ("1", "3", "4")]
    shop.write("returns", returns(range(20, 70, 2)) + unreadable)
    assert outcomes(shop.run(), "returns") == {"used": 35, "rejected": 3}
    withdrawn = returned("3", returned_at=day(9), cancelled="yes")
    shop.write("returns", [*returns(range(40, 80, 2)), withdrawn])
    result = shop.run(accept=["return_collapse"])
    assert [labels(result, "rule")[order] for order in "134"] == [
        "maybe_returned",
        "kept",
        "reason",
    ]
    assert outcomes(result, "returns") == {"used": 41}
