import pytest

from fitpipe.core import secrets
from fitpipe.core.errors import InputError
from fitpipe.core.settings import validate

LEAKS = {
    "after the user": ("postgresql://me:hunter2@db/x", 'bad "postgresql://me:hunter2@db/x"'),
    "as a parameter": ("postgresql://db/x?sslmode=require&password=hunter2", "bad hunter2"),
    "decoded": ("postgresql://me:hunter2%21@db/x", "bad hunter2!"),
    "misread as a host": ("postgresql://me:p@hunter2@db/x", 'no host "hunter2@db"'),
    "misread as a port": ("postgresql://me:hunter2/x@db/x", 'invalid port "hunter2"'),
    "a token": ("snowflake://db/x?token=hunter2", "hunter2 has expired"),
}


@pytest.mark.parametrize(("uri", "said"), LEAKS.values(), ids=LEAKS)
def test_a_password_is_scrubbed(uri, said):
    assert "hunter2" not in secrets.scrub(said, uri)


def test_a_variable_in_the_place_of_the_password_may_hold_anything(monkeypatch):
    monkeypatch.setenv("WORD", "p@ss/%")
    monkeypatch.setenv("WHOLE", "postgresql://me:x@db/shop")
    assert secrets.expand("postgresql://me:${WORD}@db", "") == "postgresql://me:p%40ss%2F%25@db"
    assert secrets.expand("${WHOLE}", "") == "postgresql://me:x@db/shop"


def test_an_unset_variable_is_named(monkeypatch):
    monkeypatch.delenv("BI_URI", raising=False)
    with pytest.raises(InputError, match=r"here: uri uses \$\{BI_URI\}"):
        secrets.expand("${BI_URI}", "here")


def test_a_connection_id_needs_someone_to_look_it_up(monkeypatch):
    monkeypatch.setattr(secrets, "_lookup", None)
    with pytest.raises(InputError, match="Airflow connection"):
        secrets.resolve(None, "bi", "here")
    secrets.use_connections(lambda name: f"postgresql://{name}")
    assert secrets.resolve(None, "bi", "here") == "postgresql://bi"


def test_settings_are_never_written_out_with_a_password(tmp_path):
    uri = "postgresql://me:hunter2@db/shop"
    sources = {kind: {"uri": uri, "table": kind} for kind in ("orders", "returns", "predictions")}
    settings = validate({"sources": sources, "publish": {"postgres": {"uri": uri}}}, tmp_path)
    assert "hunter2" not in f"{settings!r} {settings} {settings.model_dump_json()}"


AMBIGUOUS = {
    "an @ in the password": "me:p@hunter2@db/x",
    "an @ in the user": "me@corp:hunter2@db/x",
    "an @ and then a slash": "me:p@hunter2/y@db/x",
    "an @, a slash and a question mark": "me:p@hunter2/y?z@db/x",
    "a slash": "me:12/hunter2@db/x",
    "a parameter where there is no path": "db:5432?password=p@hunter2",
}
CLEAR = ("me:p%40s@db/x", "me:p?s=#@db/x", "db:5432/x?user=me@corp", "/a@b.db", "[::1]:5432/x")


@pytest.mark.parametrize("address", AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_a_password_that_would_be_taken_for_a_host_is_refused(address, monkeypatch):
    uri = f"postgresql://{address}"
    monkeypatch.setattr(secrets, "_lookup", None)
    monkeypatch.setenv("AIRFLOW_CONN_BI", uri)
    for given in ((uri, None), ("${AIRFLOW_CONN_BI}", None), (None, "bi")):
        with pytest.raises(InputError, match="%40") as refusal:
            secrets.resolve(*given, "here")
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("address", CLEAR)
def test_an_address_with_one_reading_is_left_as_it_is(address):
    assert secrets.resolve(f"any://{address}", None, "here") == f"any://{address}"
