"""Say where Superset finds the views, without a password."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from fitpipe.core import secrets
from fitpipe.core.errors import InputError
from fitpipe.core.settings.publish import Postgres
from fitpipe.store import Warehouse

# Any other parameter of libpq's may be a secret, or name a file that only this host has.
_KEPT = {"host", "port", "dbname", "user", "sslmode", "target_session_attrs"}


class Connection(NamedTuple):
    """A SQLAlchemy URI, and the schema that has the views."""

    uri: str
    schema: str


def connection(warehouse: Warehouse, postgres: Postgres | None, given: str | None) -> Connection:
    """The given URI or file; or else PostgreSQL if runs publish there; or else the DuckDB file."""
    schema = postgres.schema_name if postgres else "fitpipe"
    if given and "://" in given:
        return _postgres(secrets.resolve(given, None, "--database"), schema, "--database")
    if given:
        return _duckdb(Path(given).expanduser())
    if postgres:
        where = "[publish.postgres]"
        return _postgres(secrets.resolve(postgres.uri, postgres.connection, where), schema, where)
    if not isinstance(warehouse.database, Path):
        raise InputError(
            f"{warehouse.database} is in a bucket, where Superset cannot open it. Add "
            "[publish.postgres] to the settings, or name a copy of the file with --database."
        )
    return _duckdb(warehouse.database)


def _duckdb(file: Path) -> Connection:
    if "?" in (path := file.absolute().as_posix()):
        raise InputError(f"{path}: Superset's URI cannot hold a ?. Name a link with --database.")
    return Connection(f"duckdb:///{path}?access_mode=read_only", "main")


def _postgres(uri: str, schema: str, where: str) -> Connection:
    form = r"postgres(?:ql)?(\+\w+)?://(?:([^:/@]*)[^/@]*@)?([^?]*)\??(.*)"
    if not (parts := re.fullmatch(form, uri, re.IGNORECASE | re.DOTALL)):
        raise InputError(f"{where}: give postgresql://user@host/name, or a DuckDB file's path.")
    driver, user, address, query = parts.groups("")
    kept = urlencode([(name, value) for name, value in parse_qsl(query) if name in _KEPT])
    start = f"postgresql{driver}://{user}{'@' * bool(user)}{address}"
    return Connection(f"{start}?{kept}" if kept else start, schema)
