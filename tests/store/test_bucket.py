"""Sources and the warehouse on S3."""

import threading
import time

import duckdb
import polars as pl
import pytest
from upath import UPath

import fitpipe
from fitpipe import UnavailableError
from fitpipe.store import lock
from tests.servers.s3 import BUCKET, s3_server
from tests.shop import ANY_CHECK, AS_OF, Shop, assert_same_tables, day, grid, line, returned, said

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def bucket():
    with s3_server() as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield UPath(f"s3://{BUCKET}", use_listings_cache=False)


def test_a_bucket_gives_the_same_tables_as_a_folder(bucket, tmp_path):
    ids = [str(n) for n in range(70)]
    shop = Shop(
        tmp_path,
        orders=[line(n, ordered_at=day(int(n))) for n in ids],
        predictions=[said(n) for n in ids],
    )
    remote = tmp_path / "remote.toml"
    settings = shop.config.read_text().replace('path = "', f'path = "{bucket}in/')
    remote.write_text(f'warehouse = "{bucket}warehouse"\n{settings}')

    def run_remote():
        for file in tmp_path.glob("*/*.csv"):
            if not (copy := bucket / "in" / file.relative_to(tmp_path).as_posix()).exists():
                copy.write_bytes(file.read_bytes())
        return fitpipe.run(remote, as_of=AS_OF, accept=ANY_CHECK)

    run_remote()
    shop.write("returns", [returned("40")], name="b")
    result = run_remote()
    assert result.record.restated == "2026-02: returns"
    assert_same_tables(result, shop.run())
    (tmp_path / "copy.duckdb").write_bytes((bucket / "warehouse/fitpipe.duckdb").read_bytes())
    with duckdb.connect(tmp_path / "copy.duckdb") as database:
        assert database.sql("select run_id from runs where is_current").fetchall() == [
            (result.record.run_id,)
        ]
    opened = fitpipe.open(remote)
    assert opened.table("matrix_overall").equals(fitpipe.open(shop.config).table("matrix_overall"))
    assert opened.sql("select count(*) from fit_labels").item() == 70
    assert opened.explain("40").returns.height == 1
    dates = {"start": day(0), "end": day(9), "trained_through": "none"}
    result = fitpipe.backfill(
        remote, model="old", scorer=lambda lines: ["big"] * len(lines), accept=ANY_CHECK, **dates
    )
    assert grid(result, "old")[1] == [0, 0, 10]


def test_a_bucket_keeps_other_peoples_files_and_forgets_an_order(bucket, tmp_path):
    shop = Shop(tmp_path, orders=[line("a"), line("b")], returns=[returned("a")])
    shop.configure(f'warehouse = "{bucket}shared"', returns="accumulate = true")
    for name in ("lock/notes.txt", "releases/v1/notes.txt", "parquet/orders.parquet"):
        (file := bucket / "shared" / name).write_bytes(b"mine")
        with pytest.raises(fitpipe.InputError, match="not made by fitpipe"):
            shop.run()
        file.unlink()
    shop.run()
    fitpipe.forget(shop.config, orders="a")
    files = (bucket / "shared").glob("**/*.parquet")
    frames = (pl.read_parquet(file.read_bytes()) for file in files)
    assert {order for rows in frames if "order_id" in rows for order in rows["order_id"]} == {"b"}
    assert shop.run().record.order_lines == 1


def test_a_missing_bucket_is_a_clear_error(bucket, tmp_path):
    with pytest.raises((UnavailableError, fitpipe.InputError), match="bucket"):
        Shop(tmp_path, 'warehouse = "s3://no-such-bucket/w"', orders=[line("a")]).run()


def test_a_lease_has_one_holder_at_a_time(bucket):
    inside, most = [], []

    def work():
        for _ in range(3):
            with lock._Lease(bucket / "contested"):
                inside.append(1)
                time.sleep(0.05)
                most.append(len(inside))
                inside.pop()

    hosts = [threading.Thread(target=work) for _ in range(3)]
    for host in hosts:
        host.start()
    for host in hosts:
        host.join()
    assert most == [1] * 9


@pytest.mark.parametrize(
    ("status", "code"), [(409, "ConditionalRequestConflict"), (412, "PreconditionFailed")]
)
def test_a_lost_race_for_the_lease_waits(bucket, monkeypatch, status, code):
    from moto.s3.responses import S3Response

    refusals = [(status, {}, f"<Error><Code>{code}</Code><Message>Lost</Message></Error>")]
    put = S3Response.put_object
    monkeypatch.setattr(S3Response, "put_object", lambda s: refusals.pop() if refusals else put(s))
    with lock.lock(bucket / code):
        assert not refusals
        assert (bucket / code / "lock/000000000001").exists()


def test_a_dead_holder_loses_the_lease(bucket, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.5)
    (bucket / "abandoned/lock/000000000007").write_bytes(b"taken")
    with lock.lock(bucket / "abandoned"), lock.lock(bucket / "abandoned"):
        assert [lease.name for lease in (bucket / "abandoned/lock").iterdir()] == ["000000000008"]
