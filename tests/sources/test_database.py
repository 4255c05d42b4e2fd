import sqlite3
from contextlib import closing, contextmanager
from datetime import date, datetime
from types import SimpleNamespace

import adbc_driver_duckdb
import duckdb
import polars as pl
import pytest
import sqlglot

from fitpipe.core.errors import InputError, UnavailableError
from fitpipe.core.settings import validate
from fitpipe.sources import database_reader, list_units, read_units
from tests.servers.postgres import execute, postgres_server

ORDERS = (
    "create table orders (order_id text, line_id integer, ordered_at timestamp, size text, "
    "email text, updated_at timestamp)",
    """insert into orders values
        ('007', 1, '2025-12-31 23:59:59', 'S', 'a@example.com', '2026-01-01 08:00:00'),
        ('008', 1, '2026-01-01 00:00:00', 'M', 'b@example.com', '2026-01-02 08:00:00'),
        ('009', 1, '2026-01-20 10:00:00', 'L', 'c@example.com', '2026-03-01 08:00:00'),
        ('010', 1, null, 'L', null, null)""",
)
MONTHS = ["orders (no month)", "orders 2025-12", "orders 2026-01"]
JANUARY = {"orders 2026-01"}
CHANGES = {
    "nothing": ("update orders set size = size", set()),
    "a column that is not used": ("update orders set email = null", set()),
    "a deleted row": ("delete from orders where order_id = '008'", JANUARY),
    "an update below the newest": (
        "update orders set updated_at = '2026-01-03 08:00:00' where order_id = '008'",
        JANUARY,
    ),
    "an update that forgets updated_at": (
        "update orders set size = 'XL' where order_id = '008'",
        JANUARY,
    ),
    "values swapped between rows": (
        "update orders set size = case size when 'M' then 'L' else 'M' end "
        "where order_id in ('008', '009')",
        JANUARY,
    ),
    "a row that moves month": (
        "update orders set ordered_at = '2026-01-05 09:00:00' where order_id = '007'",
        {"orders 2025-12", *JANUARY},
    ),
}


class Store:
    """A database, and the orders source that reads it."""

    def __init__(self, folder, uri):
        self.folder, self.uri = folder, uri

    def execute(self, *statements):
        kind, _, file = self.uri.partition(":///")
        if not file:
            execute(self.uri, *statements)
            return
        with closing({"sqlite": sqlite3, "duckdb": duckdb}[kind].connect(self.folder / file)) as db:
            for statement in statements:
                db.execute(statement)
            db.commit()

    def source(self, timezone="UTC", **given):
        orders = {"uri": self.uri, **({} if "query" in given else {"table": "orders"}), **given}
        sources = {"orders": orders, "returns": {"path": "r"}, "predictions": {"path": "p"}}
        settings = validate({"timezone": timezone, "sources": sources}, self.folder)
        return settings.sources.orders[0], settings

    def stamps(self, **given):
        return {unit.name: unit.stamp for unit in list_units(*self.source(**given))}

    def read(self, **given):
        source, settings = self.source(**given)
        batches = list(read_units(source, list_units(source, settings), settings))
        return pl.concat(b.rows for b in batches), pl.concat(b.rejected for b in batches)


@pytest.fixture(scope="module")
def server(missing):
    with postgres_server(missing) as running:
        yield running


@pytest.fixture(params=["sqlite", "duckdb", pytest.param("postgres", marks=pytest.mark.server)])
def store(request, tmp_path):
    if request.param == "postgres":
        return Store(tmp_path, request.getfixturevalue("server").new_database())
    return Store(tmp_path, f"{request.param}:///my shop?.db")


@pytest.fixture
def postgres(server, tmp_path):
    return Store(tmp_path, server.new_database())


def test_months_hold_every_row_once(store):
    store.execute(*ORDERS)
    rows, rejected = store.read()
    assert list(store.stamps()) == MONTHS
    assert rows.select("order_id", "line_id", "ordered_on").rows() == [
        ("007", "1", date(2025, 12, 31)),
        ("008", "1", date(2026, 1, 1)),
        ("009", "1", date(2026, 1, 20)),
    ]
    assert rejected["cause"].to_list() == ["no ordered_at"]


@pytest.mark.parametrize(("change", "restamped"), CHANGES.values(), ids=CHANGES)
def test_only_a_changed_month_has_a_new_stamp(store, change, restamped):
    store.execute(*ORDERS)
    before = store.stamps()
    store.execute(change)
    assert {name for name, _ in before.items() ^ store.stamps().items()} == restamped


def test_a_month_that_changed_before_its_fetch_gets_the_stamp_of_what_came(store):
    store.execute(*ORDERS)
    source, settings = store.source()
    units = list_units(source, settings)
    store.execute(CHANGES["an update that forgets updated_at"][0])
    list(read_units(source, units, settings))
    assert {unit.name: unit.stamp for unit in units} == store.stamps()


def test_without_updated_at_a_query_is_read_every_time_in_its_own_order(store):
    store.execute(*ORDERS)
    query = "select order_id, line_id, ordered_at from orders order by 1 desc -- 100% {sure}"
    assert store.stamps(query=query) != store.stamps(query=query)
    assert store.read(query=query)[0]["order_id"].to_list() == ["009", "008", "007"]


def test_names_stay_names(store):
    store.execute(
        'create table "My ""Lines""; x" '
        '("No. {1}" text, line_id text, "order" date, updated_at date)',
        """insert into "My ""Lines""; x" values ('1', '1', '2026-01-05', '2026-01-05')""",
    )
    columns = {"order_id": "No. {1}", "ordered_at": "order"}
    rows, _ = store.read(table='My "Lines"; x', columns=columns)
    assert rows["ordered_on"].to_list() == [date(2026, 1, 5)]


def test_a_table_without_a_date_is_stamped_whole(store):
    store.execute(*ORDERS, "alter table orders drop column ordered_at")
    given = {"values": {"ordered_at": "2026-01-01"}}
    assert store.stamps(**given) == store.stamps(**given)
    assert store.read(**given)[0].height == 4


def test_a_table_that_only_grows_can_use_its_date_as_updated_at(store):
    store.execute(*ORDERS, "alter table orders drop column updated_at")
    columns = {"updated_at": "ordered_at"}
    assert list(store.stamps(columns=columns)) == MONTHS
    assert store.read(columns=columns)[0].height == 3


def test_an_empty_table_has_no_rows(store):
    store.execute(ORDERS[0])
    source, settings = store.source()
    assert not list(read_units(source, list_units(source, settings), settings))


def test_rows_come_in_batches(store, monkeypatch):
    monkeypatch.setattr(database_reader, "BATCH_ROWS", 2)
    store.execute(*ORDERS)
    source, settings = store.source(query="select order_id, line_id, ordered_at from orders;")
    (unit,) = list_units(source, settings)
    frames = list(database_reader.raw_frames(source, unit, lambda _: ["order_id"], settings))
    assert pl.concat(frames).to_dict(as_series=False) == {"order_id": ["007", "008", "009", "010"]}


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"table": "ordres"}, "ordres"),
        ({"query": "select nothing_here from orders"}, "nothing_here"),
        ({"query": "select order_id, line_id from orders"}, "no column for ordered_at"),
        ({"query": "delete from orders returning *"}, "sources.orders"),
    ],
)
def test_a_wrong_table_or_query_is_bad_input_and_changes_nothing(store, given, said):
    store.execute(*ORDERS)
    with pytest.raises(InputError, match=said):
        store.stamps(**given)
    assert list(store.stamps()) == MONTHS


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_missing_or_foreign_file_is_bad_input(tmp_path, kind):
    store = Store(tmp_path, f"{kind}:///{tmp_path}/shop.db")
    with pytest.raises(InputError, match="no such file"):
        store.stamps()
    assert not list(tmp_path.iterdir())
    (tmp_path / "shop.db").write_text("order_id,line_id\n" * 2000)
    with pytest.raises(InputError, match="database"):
        store.stamps()


def test_sqlite_columns_may_hold_anything(tmp_path):
    store = Store(tmp_path, "sqlite:///shop.db")
    store.execute(
        "create table orders (order_id, line_id, ordered_at, size)",
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000) "
        "insert into orders select i, 1, '2026-01-05', null from n",
        "insert into orders values ('A-1', 2.0, '2026-01-06T10:00:00Z', 38), ('B', 1, 'soon', 'M')",
    )
    rows, rejected = store.read()
    assert rows.select("order_id", "line_id", "size").row(-1) == ("A-1", "2", "38")
    assert (rows.height, rejected.height) == (3001, 1)


def test_any_adbc_driver_works_through_its_manifest(tmp_path, monkeypatch):
    """DuckDB's driver, under a name that fitpipe does not know."""
    Store(tmp_path, "duckdb:///shop.db").execute(*ORDERS)
    (tmp_path / "file.toml").write_text(
        "manifest_version = 1\n[Driver]\nentrypoint = 'duckdb_adbc_init'\n"
        f"shared = '{adbc_driver_duckdb.driver_path()}'"
    )
    monkeypatch.setenv("ADBC_DRIVER_PATH", str(tmp_path))
    store = Store(tmp_path, (tmp_path / "shop.db").as_uri())
    source, settings = store.source()
    list(read_units(source, units := list_units(source, settings), settings))
    assert {unit.name: unit.stamp for unit in units} == store.stamps()
    assert list(store.stamps()) == MONTHS
    assert store.read()[0]["order_id"].to_list() == ["007", "008", "009"]


@pytest.mark.parametrize("kind", ["snowflake", "bigquery", "databricks", "mysql"])
def test_a_warehouse_gets_sql_of_its_own_dialect(tmp_path, monkeypatch, kind):
    """sqlglot reads each statement as that warehouse would, and DuckDB runs what it understood."""

    @contextmanager
    def cursor_on(*_):
        def execute(sql):
            [translated] = sqlglot.transpile(sql, kind, "duckdb", error_level="IMMEDIATE")
            rows = shop.sql(translated).to_arrow_table()
            # As BigQuery's driver does.
            rows = rows.select([]) if kind == "bigquery" and not rows else rows
            cursor.fetch_arrow_table, cursor.fetch_record_batch = lambda: rows, rows.to_batches

        cursor = SimpleNamespace(execute=execute)
        yield cursor

    monkeypatch.setattr(database_reader, "cursor_on", cursor_on)
    store = Store(tmp_path, f"{kind}://")
    with duckdb.connect() as shop:
        shop.execute(";".join(ORDERS))
        assert list(store.stamps()) == MONTHS
        assert store.read()[0]["order_id"].to_list() == ["007", "008", "009"]
        shop.execute("alter table orders alter ordered_at type text")
        shop.execute(r"update orders set ordered_at = 'a''\b-cd-01' where order_id = '010'")
        rows, rejected = store.read(query="select * from orders")
    assert (rows.height, rejected.height) == (3, 1)


def test_options_reach_the_driver_with_secrets_from_the_environment(tmp_path, monkeypatch):
    store = Store(tmp_path, "duckdb:///shop.db")
    store.execute(*ORDERS)
    query = "select order_id, line_id, ordered_at, current_setting('threads') as size from orders"
    options = {"threads": "${THREADS}"}
    with pytest.raises(InputError, match=r"threads uses \$\{THREADS\}"):
        store.read(query=query, options=options)
    monkeypatch.setenv("THREADS", "3")
    assert set(store.read(query=query, options=options)[0]["size"]) == {"3"}
    source, _ = store.source(options={"adbc": {"token": "hunter2", "port": 1, "tls": False}})
    assert source.options == {"adbc.token": "hunter2", "adbc.port": "1", "adbc.tls": "false"}
    assert "hunter2" not in repr(source) + source.model_dump_json()


@pytest.mark.parametrize("uri", ["shop.db", "nosuchdb://me:hunter2@127.0.0.1/x"])
def test_an_unknown_kind_of_database_is_bad_input(tmp_path, uri):
    with pytest.raises(InputError, match=r"sources\.orders") as raised:
        Store(tmp_path, uri).stamps()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "store", ["duckdb", pytest.param("postgres", marks=pytest.mark.server)], indirect=True
)
def test_rich_types_become_plain_values(store):
    uuid = "4a505134-d182-4c88-9ed4-1dcf6bd9fb2a"
    store.execute(
        "create type sizes as enum ('S', 'M')",
        "create table orders (order_id uuid, line_id numeric(20), ordered_at timestamptz, "
        "size sizes, height_cm numeric(5, 1), delivered_at date, updated_at timestamptz, "
        "unused interval)",
        f"insert into orders values ('{uuid}', 12345678901234567890, '2026-06-01 00:30+02', 'M', "
        "170.5, 'infinity', '2026-06-01 00:30+02', '1 day')",
    )
    rows, _ = store.read(timezone="Europe/Berlin")
    assert rows.drop("unit", "updated_at").row(0, named=True) == {
        "order_id": uuid,
        "line_id": "12345678901234567890",
        "size": "M",
        "height_cm": 170.5,
        "ordered_on": date(2026, 6, 1),
        "ordered_at": datetime(2026, 5, 31, 22, 30),
        "delivered_on": None,
    }


@pytest.mark.server
def test_a_database_that_is_not_utf8_gives_the_same_text(server, tmp_path):
    store = Store(tmp_path, server.new_database("LATIN1"))
    store.execute(*ORDERS, r"update orders set size = U&'gro\00DF'")
    assert set(store.read(options={"client_encoding": "LATIN1"})[0]["size"]) == {"groß"}
    store = Store(tmp_path, server.new_database("SQL_ASCII"))
    store.execute(*ORDERS, r"update orders set size = E'gro\xDF'")
    with pytest.raises(InputError, match="SQL_ASCII"):
        store.read()


@pytest.mark.server
def test_a_query_cannot_write(postgres):
    postgres.execute(*ORDERS, "create sequence numbers")
    with pytest.raises(InputError, match="read-only"):
        postgres.read(
            query="select nextval('numbers') as order_id, line_id, ordered_at from orders"
        )


@pytest.mark.server
@pytest.mark.parametrize("wrong", ["hunter2", "hun%zzter2"])
def test_a_wrong_password_is_bad_input_and_is_not_repeated(postgres, server, wrong):
    with pytest.raises(InputError) as raised:
        postgres.stamps(uri=postgres.uri.replace(server.password, wrong))
    assert wrong not in str(raised.value)
    assert raised.value.__context__ is None


@pytest.mark.server
def test_a_connection_that_drops_among_the_rows_is_no_short_read(postgres):
    query = (
        "select n as order_id, 1 as line_id, date '2026-01-05' as ordered_at, "
        "case when n = 50000 then pg_terminate_backend(pg_backend_pid()) end as cancelled "
        "from generate_series(1, 100000) n"
    )
    with pytest.raises(UnavailableError, match="Run again"):
        postgres.read(query=query)
