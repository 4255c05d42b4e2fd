"""A run redoes only what changed, and still publishes what one run from nothing would."""

import random
import shutil
from datetime import timedelta
from importlib import import_module

import duckdb
import polars as pl
import pytest

import fitpipe
from fitpipe import BlockedError, InputError
from fitpipe.core.settings import load
from fitpipe.metrics.fact_tables import FactTables
from fitpipe.pipeline import cleanup
from fitpipe.pipeline.preview import preview
from tests.shop import (
    ANY_CHECK,
    Shop,
    assert_database_agrees,
    assert_same_tables,
    day,
    grid,
    labels,
    line,
    returned,
    said,
)


def quarter(folder, **options):
    orders = [
        line(f"m{month}", ordered_at=f"2026-0{month}-05", product_id=f"p{month}", brand="a")
        for month in (1, 3, 5, 9)
    ]
    return Shop(
        folder, orders=orders, predictions=[said(row["order_id"]) for row in orders], **options
    )


def cached(shop, what):
    return {file.name for file in (shop.folder / "warehouse/cache" / what).iterdir()}


def test_a_rerun_reads_nothing_and_redoes_nothing(tmp_path, monkeypatch):
    shop = quarter(tmp_path)
    first, parts = shop.run(), cached(shop, "parts")
    monkeypatch.setattr("fitpipe.sources.formats.raw_frames", None)
    second = shop.run()
    assert (first.record.restated, second.record.restated) == ("2026-01 to 2026-09: new", None)
    assert cached(shop, "parts") == parts
    assert_same_tables(first, second)
    assert_database_agrees(second)


def test_a_late_return_restates_its_order_month_alone(tmp_path, caplog):
    shop = quarter(tmp_path)
    shop.run()
    shop.write("returns", [returned("m3", returned_at="2026-11-01")], name="b")
    caplog.clear()
    with caplog.at_level("INFO", "fitpipe"):
        result = shop.run()
    assert result.record.restated == "2026-03: returns"
    assert [text for text in caplog.messages if text.startswith("Read ")] == [
        "Read returns: 1 rows"
    ]
    assert labels(result)["m3"] == "too_small"
    assert_database_agrees(result)
    assert shop.run().release.parts("confusion_cells") == result.release.parts("confusion_cells")


def test_the_database_is_replaced_whole_even_if_someone_wrote_to_it(tmp_path):
    shop = quarter(tmp_path)
    shop.run()
    with duckdb.connect(tmp_path / "warehouse/fitpipe.duckdb") as database:
        database.execute("update confusion_cells set lines = 99")
    assert_database_agrees(shop.run())


def test_a_fresh_export_under_a_new_name_restates_only_what_differs(tmp_path):
    shop = quarter(tmp_path)
    shop.run()
    old = tmp_path / "orders/a.csv"
    old.with_name("b.csv").write_text(old.read_text().replace("p5,a", "p5,b"))
    old.unlink()
    result = shop.run()
    assert result.record.restated == "2026-05: orders"
    may = result.table("segment_metrics").filter(model="m", grain="day", dimension="all")
    assert may.height == 4
    brands = result.table("segment_metrics").filter(model="m", grain="month", dimension="brand")
    assert brands["segment"].to_list() == ["a", "a", "b", "a"]


def test_a_changed_product_restates_the_months_that_sold_it(tmp_path):
    shop = quarter(tmp_path, products=[{"product_id": "p1", "category": "tee"}])
    shop.run()
    shop.write(
        "products", [{"product_id": name, "category": "tee"} for name in ("p1", "p3", "new")]
    )
    assert shop.run().record.restated == "2026-03: products or customers"


def test_a_window_closes_without_any_new_row(tmp_path):
    shop = quarter(tmp_path)
    assert labels(shop.run("2026-10-18"), "rule")["m9"] == "window_open"
    result = shop.run("2026-10-19")
    assert labels(result, "rule")["m9"] == "kept"
    assert "2026-09: horizon" in result.record.restated
    assert "2026-01" not in result.record.restated


def test_an_older_date_adds_to_the_history_and_replaces_nothing(tmp_path):
    shop = quarter(tmp_path)
    newer, older = shop.run(), shop.run("2026-04-30")
    assert older.record.outcome == "history_only"
    assert_same_tables(newer, older)
    history = older.table("metric_history").filter(model="m")
    assert [(str(as_of), lines) for as_of, lines in history["as_of", "lines"].rows()] == [
        ("2026-04-30", 2),
        ("2026-12-31", 4),
    ]
    assert older.table("runs")["is_current"].to_list() == [True, False]


def test_looking_back_does_not_rewrite_what_was_known_on_a_date(tmp_path):
    shop = quarter(tmp_path)
    known = shop.run("2026-11-30").table("metric_history").filter(model="m")
    shop.write("returns", [returned("m1")])
    shop.run()
    assert shop.run("2026-11-30").table("metric_history").filter(model="m").head(1).equals(known)


def test_a_date_in_the_future_is_refused(tmp_path):
    with pytest.raises(InputError, match="in the future"):
        quarter(tmp_path).run("2999-01-01")


def test_the_history_says_why_a_figure_moved(tmp_path):
    shop = quarter(tmp_path)
    shop.complete = False
    shop.configure()
    shop.write("returns", [returned("m9", returned_at="2026-11-01")])
    shop.run("2026-12-01")
    shop.run("2026-12-02")
    shop.write("returns", [returned("m1")], name="b")
    shop.run("2026-12-03")
    shop.configure("labels.grace_days = 3")
    shop.run("2026-12-04")
    shop.write("predictions", [said("m1", "small")], name="a (1)")
    shop.run("2026-12-05")
    shop.configure("labels.grace_days = 3\ncosts.too_small.fit = 9")
    history = shop.run("2026-12-06").table("metric_history").filter(model="m")
    assert history["moved_by"].to_list() == [None, "nothing", "data", "rules", "model", "scoring"]
    assert history["recall_too_small"].to_list() == [0, 0, 0, 0, 0.5, 0.5]


def test_the_cache_can_be_deleted_and_does_not_grow(tmp_path, monkeypatch):
    monkeypatch.setattr(cleanup, "RELEASES_OUTLIVE_BY", timedelta(-1))
    shop = quarter(tmp_path)
    sizes = []
    for reason in ("large", "small", "damaged", "small"):
        shop.write("returns", [returned("m3", reason)])
        shop.run()
        sizes.append([len(cached(shop, what)) for what in ("rows", "parts", "runs", "../releases")])
    # A first run also has the memos of the months that later ones need not open.
    assert sizes[0] >= sizes[1] == sizes[-1]
    shutil.rmtree(tmp_path / "warehouse/cache")
    assert shop.run().table("runs").height == 5


@pytest.mark.parametrize("share", [0, 0.5])
def test_cache_files_cut_short_by_a_power_cut_are_read_again(tmp_path, share):
    shop = quarter(tmp_path)
    shop.run()
    for file in (tmp_path / "warehouse/cache/rows").iterdir():
        file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    shop.write("returns", [returned("m3", "small")])
    assert shop.run().table("fit_labels").filter(order_id="m3")["label"].item() == "too_small"


def test_a_rolling_export_blocks_until_it_accumulates(tmp_path):
    orders = [line(str(n), ordered_at=day(n // 2), brand="old") for n in range(400)]
    shop = Shop(tmp_path, orders=orders, predictions=[said(str(n)) for n in range(400)])
    shop.run()
    rolled = [row | {"brand": "new"} for row in orders[300:]]
    shop.write("orders", rolled)
    with pytest.raises(BlockedError, match="accumulate = true"):
        shop.run(accept=())
    shop.write("orders", orders)
    shop.configure(orders="accumulate = true")
    shop.run()
    shop.write("orders", rolled)
    shutil.rmtree(tmp_path / "warehouse/cache")
    brands = shop.run(accept=()).table("segment_metrics").filter(grain="all", dimension="brand")
    assert dict(brands["segment", "lines"].rows()) == {"new": 100, "old": 300}


def test_accumulating_forgets_rows_that_were_read_under_a_wrong_setting(tmp_path):
    shop = Shop(tmp_path, orders=[line("a")])
    shop.configure(orders='accumulate = true\nid_prefix = "oops-"')
    shop.run()
    shop.configure(orders="accumulate = true")
    assert labels(shop.run()) == {"a": "fit"}


def test_accumulated_days_under_other_ids_are_refused_and_not_kept(tmp_path):
    orders = [line(str(n), ordered_at=day(n)) for n in range(30)]
    shop = Shop(tmp_path, orders=orders[:20])
    shop.configure(orders="accumulate = true")
    shop.run()
    shop.write("orders", [row | {"order_id": f"#{row['order_id']}"} for row in orders[2:22]])
    with pytest.raises(InputError, match="18 rows would count twice"):
        shop.run()
    shop.write("orders", orders[5:])
    assert shop.run().record.order_lines == 30


def test_late_rows_and_a_new_model_on_accumulated_days_are_no_second_copy(tmp_path):
    ids = [str(n) for n in range(60)]
    returns = [returned(n, returned_at=day(70 + int(n) % 10)) for n in ids]
    shop = Shop(tmp_path, orders=[line(n, ordered_at=day(int(n))) for n in ids])
    shop.configure(returns="accumulate = true", predictions="accumulate = true")
    for model, export in (("v1", returns[:20]), ("v2", returns[20:30])):
        shop.write("returns", export)
        shop.write("predictions", [said(n, model=model, predicted_at=day(int(n))) for n in ids])
        result = shop.run()
    assert grid(result, "v1") == grid(result, "v2") == [[0, 30, 0], [0, 30, 0], [0, 0, 0]]


def test_a_preview_accumulates_nothing_and_keeps_no_run_from_accumulating(tmp_path):
    shop = Shop(tmp_path, orders=[line("a")])
    shop.configure(orders="accumulate = true")
    shop.run()
    for order in ("tried", "b"):
        shop.write("orders", [line(order)])
        preview(load(shop.config))
    shop.run()
    shop.write("orders", [line("c")])
    assert set(labels(shop.run())) == {"a", "b", "c"}


def test_accumulated_events_are_corrected_by_the_export_and_outlast_it(tmp_path):
    shop = Shop(
        tmp_path,
        orders=[line("a"), line("b")],
        returns=[returned("a"), returned("b")],
        predictions=[said("a"), said("b")],
    )
    shop.configure(returns="accumulate = true", predictions="accumulate = true")
    shop.run()
    shop.write("returns", [returned("b", "too large")])
    shop.write("predictions", [])
    result = shop.run()
    assert labels(result) == {"a": "too_small", "b": "too_large"}
    assert result.table("prediction_coverage")["counted_lines"].to_list() == [2]


class Chaos:
    """Delivers a shop's rows late, twice, out of order, corrected and withdrawn."""

    RULES = (
        "",
        "labels.grace_days = 40",
        'labels.reasons.too_large = ["odd"]',
        'labels.skip = [{brand = "b"}]',
        'labels.windows = [{channel = "uk", days = 5}]',
    )

    def __init__(self, shop, seed):
        self.shop, self.dice = shop, random.Random(seed)

    def row(self, kind):
        pick, order = self.dice.choice, self.dice.randrange(25)
        ordered = order * 4 + pick([0, 0, 0, 0, 35, -35])
        key = {
            "order_id": str(order),
            "line_id": pick("12"),
            "updated_at": pick([None, day(1), day(2)]),
        }
        answer, garment = (
            pick(["small", "fit", "large"]),
            {"product_id": f"p{order % 4}", "size": pick("SML")},
        )
        if kind == "orders":
            return (
                key
                | garment
                | {
                    "ordered_at": day(ordered),
                    "channel": pick(["de", "uk"]),
                    "brand": pick("ab"),
                    "customer_id": order % 3,
                    "sku": "-".join(garment.values()),
                }
            )
        if kind == "returns":
            reason = pick(["small", "large", "odd", "damaged", None])
            in_store = {"customer_id": order % 3, "sku": "-".join(garment.values())}
            return pick([key, key, key, in_store]) | {
                "returned_at": pick([day(ordered + days) for days in (3, 20, 70)] * 3 + ["?"]),
                "reason": reason,
                "return_id": pick([None, "r"]),
                "cancelled": pick([None, None, "yes"]),
            }
        if kind == "products":
            return {"product_id": garment["product_id"], "category": pick("xyz")}
        if kind == "feedback":
            return key | {"fit": answer, "answered_at": day(ordered + pick([5, 50]))}
        browsed = garment | {"customer_id": order % 3, "predicted_at": day(ordered - pick([0, 20]))}
        return pick([key, key, browsed]) | {"model": pick("mn"), "predicted": answer}

    def strike(self):
        dice, kind = (
            self.dice,
            self.dice.choice(["orders", "returns", "predictions", *self.shop.kinds]),
        )
        files = sorted((self.shop.folder / kind).iterdir())
        file, name = dice.choice(files), f"2027-01-0{dice.choice('123456')}"
        action = dice.choice(["deliver", "deliver", "repeat", "withdraw", "shuffle", "rules"])
        if action == "deliver":
            self.shop.write(kind, [self.row(kind) for _ in range(dice.randrange(1, 25))], name)
        elif action == "repeat":
            file.with_stem(name).write_bytes(file.read_bytes())
        elif action == "withdraw" and len(files) > 1:
            file.unlink()
        elif action == "rules":
            self.shop.configure(dice.choice(self.RULES))
        else:
            rows = pl.read_csv(file, infer_schema=False)
            rows.sample(
                max(1, rows.height - dice.randrange(3)), shuffle=True, seed=dice.randrange(99)
            ).write_csv(file)


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_runs_ends_as_one_run_from_nothing(tmp_path, monkeypatch, seed):
    # Small files reach their months by another way than large ones.
    monkeypatch.setattr(import_module("fitpipe.ingest.refresh"), "FEW_BYTES", seed * 400)
    chaos = Chaos(None, seed)
    kinds = ("orders", "returns", "predictions", "products", "feedback")
    shop = chaos.shop = Shop(
        tmp_path / "daily",
        complete=False,
        **{kind: [chaos.row(kind) for _ in range(25)] for kind in kinds},
    )
    for kind in kinds:
        (shop.folder / kind / "a.csv").rename(shop.folder / kind / "2027-01-01.csv")
    for as_of in map(day, (60, 100, 80, 101, 150, 150)):
        for _ in range(5):
            chaos.strike()
        result = shop.run(as_of)
    fresh = shutil.copytree(
        shop.folder, tmp_path / "fresh", ignore=shutil.ignore_patterns("warehouse")
    )
    assert result.table("confusion_cells")["lines"].sum() > 0
    assert_same_tables(result, fitpipe.run(fresh, as_of=as_of, accept=ANY_CHECK))
    assert_database_agrees(result)
    assert "reconciliation" not in (result.record.accepted_checks or "")


def test_a_new_model_relabels_nothing_and_recounts_no_other_model(tmp_path, monkeypatch):
    shop = quarter(tmp_path)
    shop.run()
    counted = []

    def count(self, *models, count=FactTables.count):
        counted.append(models)
        return count(self, *models)

    monkeypatch.setattr(FactTables, "count", count)
    monkeypatch.setattr("fitpipe.pipeline.labelling.label_month", None)
    rows = [said(f"m{month}", model=model) for month in (1, 3, 5, 9) for model in "mn"]
    shop.write("predictions", rows)
    assert grid(shop.run(), "n") == [[0, 0, 0], [0, 4, 0], [0, 0, 0]]
    assert ("n",) in counted
    assert all("n" in models for models in counted)
