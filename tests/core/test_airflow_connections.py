import pytest

from fitpipe.core import secrets
from fitpipe.core.airflow_connections import uri_of
from fitpipe.core.errors import InputError

BLANK = dict.fromkeys(("login", "password", "host", "port", "schema")) | {"extra": {}}
ANN = {"login": "ann@shop", "password": "p/w"}
HOOKS = {"iam": True, "aws_conn_id": "aws", "cursor": "dictcursor", "sqlalchemy_query": {"a": 1}}
SNOWFLAKE = {"account": "acme-eu", "database": "SHOP", "warehouse": "W", "role": ""}
URIS = {
    "postgres://ann%40shop:p%2Fw@db:5433/shop?options=-c%20jit%3Doff&keepalives=1": ANN
    | {"host": "db", "port": 5433, "schema": "shop"}
    | {"extra": HOOKS | {"options": "-c jit=off", "keepalives": True, "sslkey": None}},
    "postgres://%2Frun%2Fpostgresql/": {"host": "/run/postgresql"},
    "duckdb:///%2Fsrv%2Fmy%20shop.db": {"host": "/srv/my shop.db"},
    "snowflake://ann%40shop:p%2Fw@acme-eu/SHOP/SALES?warehouse=W": ANN
    | {"schema": "SALES", "extra": SNOWFLAKE | {"insecure_mode": False}},
}


@pytest.mark.parametrize(("uri", "fields"), URIS.items())
def test_a_connection_becomes_the_drivers_uri(uri, fields):
    assert uri_of("db", BLANK | fields | {"conn_type": uri.partition(":")[0]}) == uri


def test_a_connection_of_no_type_is_refused():
    with pytest.raises(InputError, match="names no database"):
        uri_of("db", BLANK | {"conn_type": "generic"})


def test_a_variable_loses_the_hooks_extras_too(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", "postgres://db/shop?iam=true&sslmode=require&cursor=x")
    assert secrets.resolve(None, "db", "here") == "postgres://db/shop?sslmode=require"
