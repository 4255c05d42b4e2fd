"""Snowflake's and BigQuery's own drivers. They look for cloud metadata servers by themselves, so
they are loaded only in a network namespace that has loopback alone: this file runs itself there."""

import os
import shutil
import socket
import subprocess
import sys
import tomllib
from datetime import date, datetime

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from fitpipe.core.connections import cursor_on
from fitpipe.core.errors import InputError
from tests.docs.manual import block
from tests.servers.environments import kept_environment
from tests.servers.processes import PATIENCE_SECONDS, Programs, free_port, is_listening
from tests.sources.test_database import CHANGES, MONTHS, ORDERS, Store

pytestmark = pytest.mark.server

ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "sh"]
FAKESNOW = "FITPIPE_TEST_FAKESNOW"
is_isolated = FAKESNOW in os.environ and [name for _, name in socket.if_nameindex()] == ["lo"]

if not is_isolated:

    def test_the_drivers_without_a_network(missing):
        if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
            pytest.skip("this machine gives no network namespace")
        packages = ("adbc-driver-snowflake==1.11.0", "adbc-driver-bigquery==1.11.0")
        drivers = kept_environment(
            "drivers", "--no-deps", *packages, "importlib-resources", missing=missing
        )
        fakesnow = kept_environment(
            "fakesnow", "fakesnow[server]==0.12.1", "snowflake-connector-python<5", missing=missing
        )
        paths = [*map(str, drivers.glob("lib/*/site-packages")), *sys.path]
        env = {"PYTHONPATH": os.pathsep.join(paths), FAKESNOW: str(fakesnow / "bin/python")}
        env |= {"PATH": os.environ["PATH"], "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"}
        command = [*ISOLATED, sys.executable, "-m", "pytest", "-q", "--tb=short", __file__]
        assert subprocess.run(command, env=env, timeout=PATIENCE_SECONDS).returncode == 0

else:

    def documented(scheme):
        given = tomllib.loads(block("databases.md", "toml", f"{scheme}://"))
        return given["sources"]["orders"]["options"]

    @pytest.fixture(scope="module")
    def port(tmp_path_factory):
        port, folder = free_port(), tmp_path_factory.mktemp("fakesnow")
        serve = ["-m", "uvicorn", "fakesnow.server:app", "--host", "127.0.0.1", "--port", str(port)]
        with Programs(folder) as programs:
            programs.start("fakesnow", [os.environ[FAKESNOW], *serve], env={"HOME": str(folder)})
            programs.wait_until(lambda: is_listening(port), "fakesnow")
            yield port
            print(programs.log("fakesnow")[-3000:])

    def test_snowflake_by_uri_and_by_options(port, tmp_path, monkeypatch):
        uri = f"snowflake://ann:${{PASSWORD}}@127.0.0.1:{port}/shop/sales?account=a&protocol=http"
        monkeypatch.setenv("PASSWORD", "p@ss/word")

        def execute(*statements):
            with cursor_on(uri.replace("${PASSWORD}", "x"), "the test") as cursor:
                for statement in statements:
                    cursor.execute(statement)

        execute(*ORDERS)
        store = Store(tmp_path, uri)
        before = store.stamps(table="SHOP.SALES.ORDERS")
        assert list(before) == [name.replace("orders", "SHOP.SALES.ORDERS") for name in MONTHS]
        execute(CHANGES["an update that forgets updated_at"][0])
        changed = before.items() - store.stamps(table="SHOP.SALES.ORDERS").items()
        assert [name for name, _ in changed] == ["SHOP.SALES.ORDERS 2026-01"]

        address = {"host": "127.0.0.1", "port": port, "protocol": "http"}
        options = documented("snowflake")
        options["adbc"]["snowflake"]["sql"] |= {"db": "shop", "schema": "sales", "uri": address}
        key = rsa.generate_private_key(65537, 2048)
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        monkeypatch.setenv("SNOWFLAKE_KEY", pem.decode())
        rows, rejected = store.read(uri="snowflake://", options=options, table="ORDERS")
        assert rows.select("order_id", "line_id", "size", "ordered_on", "ordered_at").row(1) == (
            *("008", "1", "XL"),
            *(date(2026, 1, 1), datetime(2026, 1, 1)),
        )
        assert (rows.height, rejected.height) == (3, 1)
        with pytest.raises(InputError, match="ORDRES"):
            store.stamps(table="ORDRES")
        with pytest.raises(InputError, match="user is empty"):
            store.stamps(uri=uri.replace("ann", ""))

    def test_bigquery_takes_the_documented_options_up_to_its_key_file(tmp_path, monkeypatch):
        store = Store(tmp_path, "bigquery://")
        monkeypatch.setenv("BIGQUERY_KEY_FILE", str(tmp_path / "absent.json"))
        with pytest.raises(InputError, match="no such file"):
            store.stamps(options=documented("bigquery"))
        with pytest.raises(InputError, match="projekt"):
            store.stamps(options={"adbc.bigquery.sql.projekt": "shop"})
        with pytest.raises(InputError, match="takes no address"):
            store.stamps(uri="bigquery://shop")
