import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from adbc_driver_postgresql import dbapi
from polars.testing import assert_frame_equal

import fitpipe
from fitpipe.core.errors import InputError, UnavailableError
from fitpipe.core.settings.publish import Postgres
from fitpipe.core.tables import Column, tables
from fitpipe.core.views import views
from fitpipe.demo import Shop, simulate
from fitpipe.publish import postgres
from fitpipe.store.files import write_json, write_parquet
from fitpipe.store.release import MANIFEST, Release
from tests.servers.postgres import execute, postgres_server
from tests.shop import assert_same_tables

pytestmark = pytest.mark.server

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
PUBLISHER = """
import sys
from pathlib import Path
from fitpipe.core.settings.publish import Postgres
from fitpipe.publish.postgres import Release, publish
print(flush=True)
publish(Release(Path(sys.argv[1])), Postgres(uri=sys.stdin.readline().strip()))
"""


@pytest.fixture(scope="module")
def server(missing):
    with postgres_server(missing) as running:
        yield running


@pytest.fixture
def uri(server):
    return server.new_database()


def lines(month, *orders, rule="kept"):
    day = date(2026, month, 1)
    return pl.DataFrame({"order_id": orders}).with_columns(
        pl.col("order_id").cast(pl.String), line_id=pl.lit("1"), order_date=day, rule=pl.lit(rule)
    )


@pytest.fixture
def release(tmp_path):
    """Makes release number `n` from frames of labels, a file for each."""

    def make(n, *months, **manifest):
        folder, run_id = tmp_path / f"{n} {manifest.get('run_id')}", manifest.get("run_id", f"r{n}")
        files = {
            "fit_labels": {f"{rows['order_date'][0]:%Y-%m}.parquet": rows for rows in months},
            "runs": {
                "runs.parquet": pl.DataFrame({"run_id": [f"r{k}" for k in range(n)] + [run_id]})
            },
            "unmapped_reasons": {"all.parquet": pl.DataFrame({"reason": ["it's\0"], "lines": [n]})},
        }
        for name, parts in files.items():
            blank = pl.DataFrame(schema=tables()[name].schema)
            for file, rows in parts.items():
                write_parquet(
                    folder / name / file, pl.concat([blank, rows], how="diagonal_relaxed")
                )
        given = {
            "run_id": run_id,
            "as_of": NOON.date(),
            "sequence": n,
            "published_at": NOON + timedelta(minutes=n),
            "parts": {
                name: {file: str(rows.hash_rows().sum()) for file, rows in parts.items()}
                for name, parts in files.items()
            },
        }
        write_json(folder / MANIFEST, given | manifest)
        return Release(folder)

    return make


def publish(release, uri, **target):
    postgres.publish(release, Postgres(uri=uri, **target))


def held(uri, column="rule"):
    return dict(execute(uri, f"select order_id, {column} from fitpipe.fit_labels"))


def run_of(uri):
    return execute(uri, "select run_id from fitpipe.fitpipe_release")[0][0]


@contextmanager
def reader(uri, *statements):
    """A transaction that stays open."""
    with dbapi.connect(uri) as connection, connection.cursor() as cursor:
        cursor.execute("set transaction isolation level repeatable read")
        for statement in statements:
            cursor.execute(statement)
        yield cursor


def test_postgres_in_and_out_gives_the_same_tables_as_files(uri, tmp_path, monkeypatch):
    shop, as_of = simulate(Shop(lines=6000)), date(2026, 12, 31)
    shop = replace(shop, orders=shop.orders.with_columns(updated_at="ordered_at"))
    config = shop.write(tmp_path / "files")
    text = config.read_text()
    with dbapi.connect(uri, autocommit=True) as connection, connection.cursor() as cursor:
        for file in ("orders.csv", "returns.csv", "predictions.parquet", "feedback.csv"):
            kind = file.partition(".")[0]
            rows = getattr(shop, kind).with_columns(
                pl.selectors.by_dtype(pl.Categorical, pl.Enum).cast(pl.String)
            )
            cursor.adbc_ingest(kind, rows.to_arrow())
            text = text.replace(f'path = "{file}"', f'uri = "${{SHOP}}"\ntable = "public.{kind}"')
    monkeypatch.setenv("SHOP", uri)
    (tmp_path / "fitpipe.toml").write_text(text + '[publish.postgres]\nuri = "${SHOP}"')

    def assert_mirrored():
        result = fitpipe.run(tmp_path / "fitpipe.toml", as_of=as_of)
        assert_same_tables(result, fitpipe.run(config, as_of=as_of))
        with reader(uri) as cursor:
            for name, table in tables().items():
                mirrored = cursor.execute(f"select * from fitpipe.{name}").fetch_polars()
                expected = result.table(name).sort(table.key)
                assert_frame_equal(mirrored.sort(table.key), expected, check_exact=True)
        return result

    assert assert_mirrored().table("fit_labels").height == shop.orders.height
    gone = shop.orders["order_id"][0]
    execute(uri, f"delete from orders where order_id = '{gone}'")
    replace(shop, orders=shop.orders.remove(order_id=gone)).write(config.parent)
    result = assert_mirrored()
    assert "2026-01" in result.record.restated
    assert "2026-06" not in result.record.restated
    stored = (file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert not any(uri.partition("@")[0].encode() in content for content in stored)


def test_every_table_has_its_key_and_comments(uri, release):
    publish(release(1), uri, schema='BI "fit"')
    ((keys, columns, comments),) = execute(
        uri,
        "select count(distinct k.oid), count(*), count(col_description(c.oid, attnum)) "
        "from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 "
        "left join pg_constraint k on conrelid = c.oid and contype = 'p' "
        """where relkind = 'r' and relnamespace = '"BI ""fit\"""'::regnamespace""",
    )
    assert keys == len(tables()) + 1
    assert comments == columns


def test_only_rows_that_changed_are_written(uri, release):
    publish(release(1, lines(1, 1), lines(2, 2, 3, 4, 5), lines(3, 6)), uri)
    before = held(uri, "xmin::text")
    february = pl.concat([lines(2, 2, 7), lines(2, 3, rule="taste")])
    publish(release(2, lines(1, 1), february, lines(4, 4)), uri)
    assert held(uri) == {"1": "kept", "2": "kept", "3": "taste", "4": "kept", "7": "kept"}
    assert {order for order, _ in before.items() & held(uri, "xmin::text").items()} == {"1", "2"}


def test_files_whose_dates_overlap_keep_each_others_rows(uri, release):
    strays = pl.concat([lines(1, 1), lines(2, 2)])
    publish(release(1, strays, lines(2, 3)), uri)
    publish(release(2, strays, lines(2, 4)), uri)
    assert set(held(uri)) == {"1", "2", "4"}


@pytest.mark.parametrize("accident", ["truncate", "drop table"])
def test_a_table_that_was_emptied_or_dropped_comes_back(uri, release, accident):
    publish(release(1, lines(1, 1)), uri)
    execute(uri, f"{accident} fitpipe.fit_labels")
    publish(release(2, lines(1, 1)), uri)
    assert held(uri) == {"1": "kept"}


def test_an_older_release_never_replaces_a_newer(uri, release):
    publish(release(3, lines(1, 3)), uri)
    publish(release(2, lines(1, 2), published_at=NOON + timedelta(days=1)), uri)
    publish(release(9, lines(1, 9), run_id="elsewhere", as_of="2026-05-01"), uri)
    assert (run_of(uri), held(uri)) == ("r3", {"3": "kept"})
    publish(release(1, lines(1, 1), run_id="rebuilt", published_at=NOON + timedelta(days=1)), uri)
    assert (run_of(uri), held(uri)) == ("rebuilt", {"1": "kept"})


def test_a_users_table_of_the_same_name_is_left_alone(uri, release):
    execute(uri, "create table runs as select 'mine' as run_id")
    with pytest.raises(InputError, match=r"public\.runs exists"):
        publish(release(1), uri, schema="public")
    assert execute(uri, "select * from runs") == [("mine",)]


def test_a_user_who_owns_only_the_schema_can_publish(uri, release, server):
    execute(uri, f"create user loader password '{server.password}'")
    own = uri.replace("//fitpipe:", "//loader:")
    with pytest.raises(InputError, match="permission denied"):
        publish(release(1), own)
    execute(uri, "create schema fitpipe authorization loader")
    publish(release(1, lines(1, 1)), own)
    publish(release(2, lines(1, 2)), own)
    assert held(uri) == {"2": "kept"}


def test_an_open_reader_and_a_publish_do_not_meet(uri, release):
    publish(release(1, lines(1, 1)), uri)
    # The lock that a vacuum holds, and that a COMMENT would wait for.
    locks = (f"lock fitpipe.{name} in share update exclusive mode" for name in tables())
    with reader(uri, *locks) as cursor:
        cursor.execute("select 1").fetchall()
        publish(release(2, lines(1, 2)), uri)
        assert cursor.execute("select order_id from fitpipe.fit_labels").fetchall() == [("1",)]
    assert held(uri) == {"2": "kept"}


def test_views_and_grants_survive_a_new_column(uri, release, monkeypatch):
    publish(release(1, lines(1, 1)), uri)
    execute(
        uri,
        "create view mine as select * from fitpipe.fit_labels",
        "create role analyst",
        "grant select on fitpipe.fit_labels to analyst",
    )
    labels = tables()["fit_labels"]
    wider = replace(labels, columns=(Column("note", "text", "New."), *labels.columns))
    monkeypatch.setitem(tables(), "fit_labels", wider)
    later = release(2, lines(1, 1).with_columns(note=pl.lit("new")))

    monkeypatch.setattr(postgres, "PATIENCE_SECONDS", 0)
    with reader(uri, "lock mine in access share mode"):
        with pytest.raises(UnavailableError, match="open transaction"):
            publish(later, uri)
        assert run_of(uri) == "r1"
    publish(later, uri)
    assert held(uri, "note") == {"1": "new"}
    allowed = "has_table_privilege('analyst', 'fitpipe.fit_labels', 'select')"
    assert execute(uri, f"select order_id, {allowed} from mine") == [("1", True)]


def test_a_server_that_drops_or_is_down_gives_a_clean_retry(uri, release, server):
    publish(release(1, lines(1, 1)), uri)
    later = release(2, lines(1, 2))
    with ThreadPoolExecutor() as pool, reader(uri, "lock fitpipe.unmapped_reasons") as cursor:
        dropped = pool.submit(publish, later, uri)
        while not cursor.execute("select 1 from pg_locks where not granted").fetchall():
            assert not dropped.done()
        server.stop()
    try:
        with pytest.raises(UnavailableError, match="refused") as down:
            publish(later, uri)
    finally:
        server.start()
    for error in (dropped.exception(), down.value):
        assert isinstance(error, UnavailableError)
        assert server.password not in str(error)
        assert (error.__cause__, error.__context__) == (None, None)
    assert (run_of(uri), held(uri)) == ("r1", {"1": "kept"})
    publish(later, uri)
    assert (run_of(uri), held(uri)) == ("r2", {"2": "kept"})


def test_a_reader_sees_one_whole_run_through_twenty_publishes(uri, release):
    """Release n has 5,000 + n lines, all marked n, and n in two other tables."""

    def numbered(n):
        return release(n, lines(1, *range(5000), rule=str(n)), lines(2, *range(-n, 0), rule=str(n)))

    select = (
        "select (select max(sequence) from fitpipe.fitpipe_release), count(*) - 5000, "
        "min(rule::int), max(rule::int), (select sum(lines)::int from fitpipe.unmapped_reasons) "
        "from fitpipe.fit_labels"
    )
    writing = "select 1 from pg_locks where locktype = 'advisory' and granted"
    publish(numbered(1), uri)
    seen, is_over, chance, killed = [], threading.Event(), random.Random(0), 0

    def poll():
        with dbapi.connect(uri, autocommit=True) as connection, connection.cursor() as cursor:
            while not is_over.wait(0.005):
                seen.extend(cursor.execute(select).fetchall())

    def start(n):
        command = [sys.executable, "-c", PUBLISHER, str(numbered(n).folder)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    with ThreadPoolExecutor() as pool:
        polling = pool.submit(poll)
        try:
            for first in range(2, 22, 4):
                rivals = [start(n) for n in chance.sample(range(first, first + 4), 4)]
                for rival in rivals:
                    rival.stdout.readline()
                victim, *others = rivals
                print(uri, file=victim.stdin, flush=True)
                while victim.poll() is None and not execute(uri, writing):
                    pass
                for rival in others:
                    print(uri, file=rival.stdin, flush=True)
                time.sleep(chance.uniform(0, 0.1))
                victim.kill()
                for rival in rivals:
                    rival.communicate()
                assert [rival.returncode for rival in others] == [0, 0, 0]
                killed += victim.returncode < 0
            publish(numbered(22), uri)
        finally:
            is_over.set()
        polling.result()
    assert [row for row in seen if len(set(row)) > 1] == []
    assert seen == sorted(seen)
    assert len(set(seen)) > 5
    assert killed
    assert execute(uri, select) == [(22,) * 5]


def test_a_database_that_is_not_utf8_holds_the_same_text_or_nothing(server, release):
    uri = server.new_database("LATIN1")
    postgres.publish(release(1, lines(1, "größe")), Postgres(uri=uri))
    with pytest.raises(InputError, match="created with the encoding UTF8"):
        postgres.publish(release(2, lines(1, "大")), Postgres(uri=uri))
    held = "select order_id, length(order_id) from fitpipe.fit_labels"
    assert execute(f"{uri}?client_encoding=UTF8", held) == [("größe", 5)]


def test_a_view_that_an_earlier_version_made_takes_its_new_definition(uri, release):
    publish(release(1, lines(1, 1)), uri)
    older = ", ".join(f'"{name}"' for name in views()["model_scorecard"].schema.names()[:-1])
    execute(
        uri,
        f"create table stale as select {older} from fitpipe.model_scorecard",
        "drop view fitpipe.model_scorecard",
        "create view fitpipe.model_scorecard as select * from stale",
        "comment on view fitpipe.model_scorecard is 'One row per model.'",
        "create view mine as select * from fitpipe.model_scorecard",
    )
    publish(release(2, lines(1, 1)), uri)
    assert execute(uri, "select count(basis) from fitpipe.model_scorecard, mine") == [(0,)]
