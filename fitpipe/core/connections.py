"""Connect to a database through ADBC, and report its failures without its password."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from urllib.parse import quote, unquote, urlencode

import pyarrow as pa
from adbc_driver_manager import Error, dbapi

from fitpipe.core.errors import InputError, UnavailableError
from fitpipe.core.secrets import scrub

# Without these, a host that has vanished holds a run up for hours.
_POSTGRES_DEFAULTS = {
    "connect_timeout": "20",
    "keepalives_idle": "60",
    "application_name": "fitpipe",
}

# SQLSTATE classes that a retry may get past: connections, deadlocks, resources, locks, shutdowns.
_PASSING_STATES = ("08", "25P03", "40", "53", "55", "57", "58", "XX")
_ENCODING_FAULTS = {
    "has no equivalent in encoding": "Use a database that was created with the encoding UTF8.",
    "invalid byte sequence": "A SQL_ASCII database does not know its own encoding. Mend the value, "
    "or read a copy of the database that was created with the right one.",
}
# For failures that come without a state.
_LASTING = re.compile(
    r"authentication failed|no password|pg_hba|does not exist|no such (table|column|function)"
    r"|syntax error|not a (valid DuckDB )?database|invalid (percent|URI|integer|input|UTF)|in URI"
    r"|(Catalog|Binder|Parser|Conversion) Error|Could not load|division by zero|read-only"
    r"|^(UNAUTHENTICATED|UNAUTHORIZED|NOT_IMPLEMENTED):|[Uu]nknown database|is empty|private key"
    r"|Incorrect username|[Ii]nvalid (option )?value|constructing client|Error 40[0134]"
)


def driver_of(uri: str, where: str) -> str:
    """The name of the URI's driver."""
    if not (scheme := re.match(r"([A-Za-z]\w*)(\+\w+)?://", uri)):
        raise InputError(
            f"{where}: uri does not start with a kind of database. Write "
            "postgresql://user@host/name, duckdb:///file.duckdb or sqlite:///file.db."
        )
    return "postgresql" if scheme[1].lower() == "postgres" else scheme[1].lower()


@contextmanager
def cursor_on(
    uri: str, where: str, folder: Path = Path(), options: dict[str, str] | None = None
) -> Iterator[dbapi.Cursor]:
    """A cursor on a connection of its own. Files open read-only, relative to the folder.

    On PostgreSQL it is in a transaction, which is rolled back unless it is committed.
    """
    try:
        connection = _connect(uri, where, folder, options or {})
        cursor = connection.cursor()
        try:
            yield cursor
        finally:
            for resource in (cursor, connection):
                with suppress(Error):
                    resource.close()
    except (Error, OSError, pa.ArrowException) as error:
        reported = _reported(error, scrubbed(str(error), uri, options or {}), where)
        try:
            raise reported from None
        finally:
            # `from None` only hides the driver's error, and some loggers look behind it.
            reported.__context__ = None


def _connect(uri: str, where: str, folder: Path, options: dict[str, str]) -> dbapi.Connection:
    driver, address = driver_of(uri, where), uri.partition("://")[2]
    package = f"adbc_driver_{driver}"
    if not find_spec(package):
        if driver == "postgresql":
            raise InputError(
                f"{where}: the PostgreSQL driver is absent. Install fitpipe[postgres]."
            )
        named = {"uri": uri} if address else {"driver": driver}
        return dbapi.connect(db_kwargs=options | named, autocommit=True)
    connect = import_module(f"{package}.dbapi").connect
    connection: dbapi.Connection
    if driver == "postgresql":
        defaults = {name: v for name, v in _POSTGRES_DEFAULTS.items() if f"{name}=" not in uri}
        # The driver takes all text for UTF-8. Of two values for one name, libpq keeps the last.
        added = _query(defaults | options | {"client_encoding": "UTF8"})
        joint = "&" if "?" in address.rpartition("@")[2] else "?"
        connection = connect(f"postgresql://{address}{joint}{added}")
    elif driver == "sqlite":
        file = _file(address, where, folder).as_uri()
        connection = connect(f"{file}?{_query(options | {'mode': 'ro'})}", autocommit=True)
    elif driver == "duckdb":
        fixed = {"access_mode": "read_only", "autoinstall_known_extensions": "false"}
        connection = dbapi.connect(
            import_module(package).driver_path(),
            entrypoint="duckdb_adbc_init",
            db_kwargs={**options, **fixed, "path": str(_file(address, where, folder))},
            autocommit=True,
        )
    elif "uri" in signature(connect).parameters:
        # Snowflake's package would take the scheme for the user's name.
        own = address if driver == "snowflake" else uri
        connection = connect(own if address else None, db_kwargs=options, autocommit=True)
    elif address:
        raise InputError(
            f'{where}: {package} takes no address. Write uri = "{driver}://", and give the rest '
            "as its options."
        )
    else:
        connection = connect(db_kwargs=options, autocommit=True)
    return connection


def _query(options: Mapping[str, str]) -> str:
    return urlencode(options, quote_via=quote)


def scrubbed(text: str, uri: str, options: Mapping[str, str]) -> str:
    """The text without the secrets in the URI or the options."""
    return scrub(scrub(text, uri), _query(options))


def _file(address: str, where: str, folder: Path) -> Path:
    file = (folder / Path(unquote(address.removeprefix("/"))).expanduser()).absolute()
    if not file.is_file():
        raise InputError(
            f"{where}: {file}: no such file. In uri, a relative path follows three slashes and an "
            "absolute one has a fourth."
        )
    return file


def _reported(error: Exception, text: str, where: str) -> InputError | UnavailableError:
    # Later lines quote the query, or the values of a row.
    said = text.strip().partition("\n")[0]
    said = re.sub(r"^[A-Z_]+: |\[(libpq|SQLite)\] |\s(?=\s)", "", said).rstrip(". ")
    state = getattr(error, "sqlstate", None)
    for fault, remedy in _ENCODING_FAULTS.items():
        if fault in said:
            return InputError(f"{where}: {said}. {remedy}")
    if not state.startswith(_PASSING_STATES) if state else _LASTING.search(str(error)):
        return InputError(f"{where}: {said}. Correct these settings, or the user's privileges.")
    return UnavailableError(f"{where}: {said}. Run again once the database is available.")
