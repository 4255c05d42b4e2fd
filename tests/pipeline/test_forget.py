"""Erasure leaves no trace in any byte or any decoded file."""

import json
import shutil
from io import BytesIO
from zipfile import ZipFile

import duckdb
import polars as pl
import pytest
from click.testing import CliRunner
from markupsafe import escape

import fitpipe
from fitpipe import BlockedError, InputError
from fitpipe.cli import main
from tests.servers.postgres import execute, postgres_server
from tests.shop import Shop, day, grid, labels, line, returned, said

# Every id and word of the customer who asks to be forgotten has this in it.
MARK = "zqx"
KINDS = ("orders", "returns", "predictions")
ACCUMULATE = dict.fromkeys(KINDS, "accumulate = true")


def rows(numbers):
    """An order a day. Every fourth is hers, so the gate would miss them."""
    made = {kind: [] for kind in (*KINDS, "customers", "feedback")}
    for n in numbers:
        who = f"{MARK}-" if n % 4 == 0 else f"other{n}-"
        order, customer, session = f"{who}order{n}", f"{who}customer", f"{who}session{n}"
        ids = {"customer_id": customer, "session_id": session, "product_id": "p", "size": "M"}
        made["orders"].append(line(order, ordered_at=day(n), **ids))
        made["customers"].append({"customer_id": customer})
        made["feedback"].append(
            {"order_id": order, "line_id": 1, "fit": "fit", "answered_at": day(n + 9)}
        )
        visit = {"session_id": session, "product_id": "p", "size": "M", "predicted_at": day(n)}
        made["predictions"].append(visit | {"model": "web", "predicted": "fit"})
        if n % 3 == 0:
            made["returns"].append(returned(order, returned_at=day(n + 5), comment=f"{who}said"))
    return made


def export(folder, numbers, settings=""):
    shop = Shop(folder, **rows(numbers))
    shop.configure(settings, **ACCUMULATE)
    return shop


def decoded(file):
    content = file.read_bytes()
    yield content.decode("latin-1")
    if content.startswith(b"PAR1"):
        yield str(pl.read_parquet(content).rows())
    elif content.startswith(b"ARROW1"):
        yield str(pl.read_ipc(content).rows())
    elif content.startswith(b"PK"):
        with ZipFile(BytesIO(content)) as bundle:
            yield from (str(pl.read_ipc_stream(bundle.read(n)).rows()) for n in bundle.namelist())
    elif file.suffix == ".duckdb":
        with duckdb.connect(file, read_only=True) as database:
            for (table,) in database.execute("select table_name from duckdb_tables").fetchall():
                yield str(database.sql(f"from {table}").to_arrow_table().to_pylist())


def traces(shop, mark=MARK):
    """The top two levels of the paths that have it."""
    root = shop.folder / "warehouse"
    files = (file for file in root.rglob("*") if file.is_file())
    found = (file for file in files if any(mark in text for text in (str(file), *decoded(file))))
    return {"/".join(file.relative_to(root).parts[:2]).partition("/2")[0] for file in found}


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    """With rows that have left the export, a backfill, and an export that was blocked."""
    folder = tmp_path_factory.mktemp("published")
    export(folder, range(40)).run()
    export(folder, range(20, 60)).run()
    dates = {"start": day(0), "end": day(99), "trained_through": "none"}
    fitpipe.backfill(folder, model="old", scorer=lambda lines: ["fit"] * len(lines), **dates)
    shop = export(folder, range(20, 60))
    shop.write("returns", [returned(f"{MARK}-order4", "?"), returned("x", returned_at="?")] * 50)
    with pytest.raises(BlockedError):
        shop.run(accept=())
    return folder / "warehouse"


@pytest.fixture
def shop(tmp_path, warehouse):
    shutil.copytree(warehouse, tmp_path / "warehouse", symlinks=True)
    return export(tmp_path, range(20, 60))


def test_no_trace_stays_or_comes_back_with_an_old_export_and_the_gate_passes(shop):
    assert traces(shop) >= {"cache/rows", "kept/accumulated", "kept/backfills", "releases"}
    options = ["--config", str(shop.config), f"--customer={MARK}-customer", "--customer=nobody"]
    result = CliRunner().invoke(main, ["forget", *options, "--order", "other1-order1"])
    assert "Erased 16 orders" in result.output
    assert "id number 2 of the 3" in result.output
    assert traces(shop) == traces(shop, "other1-order1") == set()
    assert pl.read_parquet(shop.folder / "warehouse/parquet/fit_labels").height == 44

    # Order 60 is hers too, and new.
    result = export(shop.folder, range(61)).run(accept=())
    assert traces(shop) == traces(shop, "other1-order1") == set()
    assert set(labels(result)) == {f"other{n}-order{n}" for n in range(2, 60) if n % 4}
    assert sum(map(sum, grid(result, "old"))) == 44


def test_her_orders_are_found_after_the_shop_has_taken_her_off_them(tmp_path):
    given = rows(range(8))
    given["orders"] = [row | {"session_id": "the till"} for row in given["orders"]]
    shop = Shop(tmp_path, orders=given["orders"], returns=given["returns"])
    shop.run()
    shop.write("orders", [row | {"customer_id": None} for row in given["orders"]])
    assert fitpipe.forget(shop.config, customers=f"{MARK}-customer").orders == 2
    assert shop.run().record.order_lines == 6
    assert traces(shop) == set()


def test_a_customer_cannot_be_erased_from_orders_that_name_none(tmp_path):
    shop = Shop(tmp_path, orders=[line("a", ordered_at=day(0))], returns=[returned("a")])
    shop.run()
    with pytest.raises(InputError, match="no stored row has a customer_id"):
        fitpipe.forget(shop.config, customers="her@shop.test")
    assert not (tmp_path / "warehouse/kept/forgotten.json").exists()


def test_an_earlier_versions_release_and_findings_are_erased_without_settings(shop, monkeypatch):
    warehouse, order = shop.folder / "warehouse", f"{MARK}-order4"
    for file in warehouse.glob("parquet/fit_labels/*"):
        rows = pl.read_parquet(file).drop("size").with_columns(retired=1)
        file.unlink()
        rows.write_parquet(file)
    message = f'Some match no order line, such as "{order}" and "4".'
    (file,) = warehouse.glob("parquet/quality_results/*")
    pl.read_parquet(file).with_columns(message=pl.lit(message)).write_parquet(file)
    (warehouse / "blocked.json").write_text(json.dumps([{"check_name": "", "message": message}]))
    (warehouse / "report.html").write_text(f"{escape(message)} Made by fitpipe")
    shop.config.unlink()
    monkeypatch.chdir(shop.folder)
    fitpipe.forget(orders=order)
    assert traces(shop, f"{order}'") == traces(shop, f'as "{order}') == set()
    for name in ("blocked.json", "report.html"):
        assert "(forgotten)" in (warehouse / name).read_text()


def test_the_next_run_finishes_an_erasure_that_was_killed(shop, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    shutil.rmtree(shop.folder / "warehouse/cache")
    monkeypatch.setattr("fitpipe.pipeline.erasure.switch", die)
    with pytest.raises(KeyboardInterrupt):
        fitpipe.forget(shop.config, customers=[f"{MARK}-customer"])
    monkeypatch.undo()
    assert traces(shop)
    assert shop.run(accept=()).record.order_lines == 45
    assert traces(shop) == set()


@pytest.mark.parametrize("asked", [{}, {"customers": [" "]}])
def test_an_id_is_needed(tmp_path, asked):
    with pytest.raises(InputError, match="at least one"):
        fitpipe.forget(Shop(tmp_path).config, **asked)


@pytest.mark.server
def test_postgres_forgets_too_and_takes_values_of_any_length(tmp_path, missing):
    long = "".join(f"{n * 7919 % 10007:x}" for n in range(3000))
    with postgres_server(missing) as server:
        uri = server.new_database()
        shop = export(tmp_path, range(8), f'publish.postgres.uri = "{uri}"')
        shop.write("orders", [line(long + end, brand=long, channel=long) for end in "ab"], "b")
        shop.write("predictions", [said(long + "a", model=long)], "b")
        shop.run()
        fitpipe.forget(shop.config, customers=f"{MARK}-customer", orders=long + "b")
        held = execute(uri, "select left(order_id, 5) from fitpipe.fit_labels order by 1")
    assert held == [(long[:5],), *[("other",)] * 6]
