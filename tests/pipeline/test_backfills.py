import json
import shutil

import polars as pl
import pytest
from click.testing import CliRunner

import fitpipe
from fitpipe import BlockedError, FitpipeError, InputError
from fitpipe.cli import main
from fitpipe.core.settings import load
from fitpipe.pipeline import backfills, steps
from fitpipe.store import Warehouse
from tests.shop import ANY_CHECK, AS_OF, Shop, grid, line, returned, said

YEAR = {"start": "2026-01-01", "end": "2026-12-31", "trained_through": "none"}
calls = []
failing = set()
weights = {"answer": "small"}


def says_small(lines):
    if lines["order_id"][0] in failing:
        raise RuntimeError("out of memory")
    calls.append(lines)
    return [weights["answer"]] * len(lines)


def write_shop(folder):
    known = {"customer_id": "cust-secret", "product_id": "p", "size": "M", "brand": "a"}
    orders = [
        line(
            f"m{n}",
            ordered_at=f"2026-0{n}-05",
            delivered_at=f"2026-0{n}-08",
            cancelled="no",
            **known,
        )
        for n in (1, 2, 3)
    ]
    return Shop(
        folder,
        orders=orders,
        returns=[returned("m2")],
        predictions=[said(f"m{n}") for n in (1, 2, 3)],
    )


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    made = write_shop(tmp_path_factory.mktemp("published"))
    made.run("2026-11-30")
    return made.folder / "warehouse"


@pytest.fixture
def shop(tmp_path, warehouse):
    calls.clear()
    failing.clear()
    shutil.copytree(warehouse, tmp_path / "warehouse", symlinks=True)
    return write_shop(tmp_path)


def backfill(shop, **given):
    return fitpipe.backfill(shop.config, **({"model": "old", "accept": ANY_CHECK} | YEAR | given))


def test_a_scorer_sees_only_what_was_known_at_order_time(shop):
    result = backfill(shop, scorer=says_small, trained_through="2026-01-31")
    assert grid(result, "old") == [[1, 0, 0], [1, 0, 0], [0, 0, 0]]
    assert [lines["order_id"].item() for lines in calls] == ["m2", "m3"]
    assert set(calls[0].columns) == {
        "order_id",
        "line_id",
        "product_id",
        "size",
        "customer_id",
        "channel",
        "ordered_on",
        "ordered_at",
        "brand",
    }


def test_it_works_at_the_published_date_and_leaves_other_models_alone(shop):
    shop.write("returns", [returned("m1", "large")], name="b")
    result = backfill(shop, scorer=says_small)
    assert (str(result.release.as_of), grid(result)) == (
        "2026-11-30",
        [[0, 1, 0], [0, 2, 0], [0, 0, 0]],
    )
    assert grid(shop.run(), "old") == [[1, 0, 0], [1, 0, 0], [1, 0, 0]]


def test_a_file_keyed_by_customer_is_stored_by_line(shop):
    visit = {
        "customer_id": "cust-secret",
        "product_id": "p",
        "predicted_at": "2026-02-01",
        "recommended_size": "L",
    }
    result = backfill(shop, predictions=shop.write("files", [visit]))
    assert grid(result, "old") == [[1, 0, 0], [0, 0, 0], [0, 0, 0]]
    (stored,) = (shop.folder / "warehouse/kept/backfills").rglob("*.parquet")
    assert "cust-secret" not in pl.read_parquet(stored).write_csv()
    assert pl.read_parquet(stored)["order_id", "recommended_size"].rows() == [("m2", "L")]


def test_a_files_rows_for_later_orders_count_when_runs_reach_them(shop):
    def order(name, day):
        return line(name, ordered_at=day, customer_id=name, product_id="p", size="M")

    shop.write("orders", [order("known", "2026-12-02")], "b")
    shop.run("2026-11-30")
    names = ("m1", "known", "coming", "too late")
    file = shop.write("files", [said(name, "small") for name in names])
    backfill(shop, predictions=file, end="2026-12-20")
    # Replacing other dates leaves the rows that wait.
    assert grid(backfill(shop, predictions=file, end="2026-01-31"), "old")[1] == [1, 0, 0]
    visit = {"customer_id": "coming", "product_id": "p", "size": "M", "predicted": "large"}
    visits = shop.write("files", [visit | {"predicted_at": "2026-12-09T10:00Z"}], "b")
    known = visit | {"customer_id": "known", "predicted_at": "2026-12-01"}
    shop.write("files", [known], "c")
    backfill(shop, model="web", predictions=visits.with_name("[bc].csv"))
    shutil.rmtree(file.parent)

    shop.write("orders", [order("coming", "2026-12-10"), order("too late", "2026-12-21")], "c")
    shop.configure("labels.return_window_days = 1\nlabels.grace_days = 0")
    result = shop.run()
    assert (grid(result, "old")[1], grid(result, "web")[1]) == ([3, 0, 0], [0, 0, 2])


def test_a_scorers_range_that_is_cut_short_says_so(shop, caplog):
    backfill(shop, scorer=says_small)
    assert "ends at the published as-of date, 2026-11-30, and not at 2026-12-31" in caplog.text


def test_it_never_publishes_settings_that_were_not_run_and_show_names_them(shop):
    shop.configure('labels.reasons.too_large = ["too small"]\ntimezone = "Asia/Tokyo"')
    shown = CliRunner().invoke(main, ["show", "--config", str(shop.config)])
    assert "differ from the published ones in: labels, timezone" in shown.output
    with pytest.raises(InputError, match="timezone: edited since the published run"):
        backfill(shop, scorer=says_small)
    shop.configure('labels.reasons.too_large = ["too small"]')
    assert grid(backfill(shop, scorer=says_small))[0] == [0, 1, 0]
    shutil.rmtree(shop.folder / "warehouse/cache")
    with pytest.raises(InputError, match="Run `fitpipe run` first"):
        backfill(shop, scorer=says_small)


def test_it_resumes_after_an_interruption(shop):
    failing.add("m3")
    with pytest.raises(FitpipeError, match="out of memory"):
        backfill(shop, scorer=says_small)
    assert grid(shop.run("2026-11-30"), "old") == []
    failing.clear()
    assert grid(backfill(shop, scorer=says_small), "old") == [[1, 0, 0], [2, 0, 0], [0, 0, 0]]
    # The second call for m1 checks that it is still the same model.
    assert [lines["order_id"].item() for lines in calls] == ["m1", "m2", "m1", "m3"]


def test_it_starts_afresh_if_the_scorers_weights_changed_meanwhile(shop, monkeypatch):
    failing.add("m3")
    with pytest.raises(FitpipeError, match=r"test_backfills\.py:\d+"):
        backfill(shop, scorer=says_small)
    failing.clear()
    monkeypatch.setitem(weights, "answer", "fit")
    assert grid(backfill(shop, scorer=says_small), "old") == [[0, 1, 0], [0, 2, 0], [0, 0, 0]]


@pytest.mark.parametrize("broken", [{"order_id": "#m"}, {"line_id": "01"}])
def test_a_file_whose_ids_mostly_do_not_join_is_not_stored(shop, broken):
    file = shop.write("files", [said("m1"), said("m2") | broken, said("m3") | broken])
    with pytest.raises(BlockedError, match="1 of 3 order lines, and 2 of its rows match no"):
        backfill(shop, predictions=file, accept=())
    assert not list((shop.folder / "warehouse/kept").glob("backfills/*.json"))
    assert grid(backfill(shop, predictions=file), "old")[1] == [0, 1, 0]


def test_a_files_rows_from_before_the_orders_are_expected(shop):
    earlier = [said(f"old{n}", predicted_at="2025-06-01") for n in range(9)]
    file = shop.write("files", [said("m1"), *earlier])
    assert grid(backfill(shop, predictions=file, accept=()), "old")[1] == [0, 1, 0]


def test_only_a_daily_run_raises_or_clears_the_blocked_notice(shop):
    notice = shop.folder / "warehouse/blocked.json"
    with pytest.raises(BlockedError, match=r"blocked_backfill\.json"):
        shop.run("2025-01-01", accept=())
    assert not notice.exists()
    shop.write("predictions", [])
    with pytest.raises(BlockedError):
        shop.run(accept=())
    backfill(shop, scorer=says_small)
    assert notice.exists()


def test_a_removal_that_was_interrupted_can_be_repeated(shop):
    backfill(shop, scorer=says_small)
    backfills.remove_model(load(shop.config), "old")
    assert grid(fitpipe.remove_backfill(shop.config, model="old"), "old") == []


def test_an_unusable_target_stops_a_backfill_before_it_is_stored(shop):
    shop.configure('publish.postgres.connection = "bi"')
    with pytest.raises(InputError, match="AIRFLOW_CONN_BI"):
        backfill(shop, scorer=says_small)
    assert not (shop.folder / "warehouse/kept/backfills").exists()


def test_it_replaces_its_own_dates_alone_and_can_be_removed(shop):
    backfill(shop, scorer=says_small)
    result = backfill(
        shop,
        scorer=lambda lines: lines.select(predicted=pl.repeat("large", pl.len())),
        start="2026-03-01",
    )
    assert grid(result, "old") == [[1, 0, 0], [1, 0, 1], [0, 0, 0]]
    with pytest.raises(InputError, match="as trained through none"):
        backfill(shop, scorer=says_small, start="2026-03-01", trained_through="2025-01-01")
    result = fitpipe.remove_backfill(shop.config, model="old")
    assert set(result.table("segment_metrics")["model"]) == {"m", "product_history"}
    assert not list((shop.folder / "warehouse/kept/backfills").iterdir())


def test_a_run_that_began_before_a_backfill_does_not_drop_it(shop):
    settings = load(shop.config)
    run_id = steps.pull(settings, AS_OF, ANY_CHECK)
    steps.plan(Warehouse(settings), run_id)
    backfill(shop, scorer=says_small)
    steps.label(Warehouse(settings), run_id)
    steps.count(Warehouse(settings), run_id)
    steps.build(settings, run_id)
    steps.check(settings, run_id)
    with pytest.raises(steps.OvertakenError):
        steps.publish(settings, run_id)
    result = steps.catch_up(settings, run_id)
    assert (result.release.as_of, grid(result, "old")[0]) == (AS_OF, [1, 0, 0])
    assert steps.publish(settings, run_id).release == result.release


def test_refusals_store_nothing(shop):
    refused = {
        "is a live model": {"model": "m", "scorer": says_small},
        "exactly one": {},
        "is after": {"scorer": says_small, "start": "2027-01-01"},
        "is no date": {"scorer": says_small, "trained_through": None},
        "No order is dated": {"scorer": says_small, "trained_through": "2026-06-30"},
        "Could not load": {"scorer": "no_such_module:score"},
        "returned 2 rows": {"scorer": lambda lines: ["fit", "fit"]},
        "several values": {"scorer": lambda lines: [[0.2, 0.5, 0.3]]},
        "'m1', 'predicted': 'perhaps'": {"scorer": lambda lines: ["perhaps"]},
        "no prediction for any": {"predictions": shop.write("files", [said("nobody")])},
        "row 3": {"predictions": shop.write("files", [said("m1"), said("m2", "?")], "b")},
    }
    for message, given in refused.items():
        with pytest.raises(InputError, match=message):
            backfill(shop, **given)
    assert not list((shop.folder / "warehouse/kept").glob("backfills/*.json"))


def test_the_command_finds_a_scorer_beside_the_settings(shop):
    (shop.folder / "last_year.py").write_text(
        "def score(lines):\n    return {'recommended_size': ['S'] * len(lines)}\n"
    )
    options = "--model v0 --from 2026-01-01 --to 2026-02-28 --trained-through none"
    options += " --scorer last_year:score"
    result = CliRunner().invoke(main, ["backfill", "--config", str(shop.config), *options.split()])
    assert result.exit_code == 0, result.output
    assert grid(shop.run(), "v0") == [[0, 0, 1], [0, 0, 1], [0, 0, 0]]


def test_what_is_kept_states_its_format_and_a_newer_one_is_refused(shop):
    shop.configure(orders="accumulate = true")
    shop.run()
    backfill(shop, scorer=says_small)
    documents = list((shop.folder / "warehouse/kept").rglob("*.json"))
    assert {file.relative_to(shop.folder).parts[2] for file in documents} == {
        "history",
        "backfills",
        "accumulated",
    }
    assert {json.loads(file.read_text())["format"] for file in documents} == {1}
    documents[0].write_text('{"format": 2}')
    (shop.folder / "orders/a.csv").touch()
    with pytest.raises(InputError, match="Upgrade fitpipe"):
        shop.run()
