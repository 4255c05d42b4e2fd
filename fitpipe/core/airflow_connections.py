"""Turn an Airflow connection into the URI that its database's driver takes."""

from typing import Any
from urllib.parse import quote, urlencode

from fitpipe.core.errors import InputError

# Extras that are meant for Airflow's hooks, its forms or psycopg. A driver would refuse them.
_FOR_HOOKS = (
    *("iam", "redshift", "redshift-serverless", "cluster-identifier", "workgroup-name"),
    *("aws_conn_id", "azure_conn_id", "cursor", "sqlalchemy_scheme", "sqlalchemy_query"),
    *("placeholder", "dialect", "autocommit", "prepare_threshold"),
)
# Snowflake would take any other for a session parameter.
_FOR_SNOWFLAKE = ("account", "warehouse", "role", "authenticator", "protocol")


def uri_of(name: str, connection: dict[str, Any] | None) -> str:
    """From the connection's fields, under Airflow's names."""
    if connection is None:
        raise InputError(
            f'Airflow has no connection "{name}". Add it, or correct the name in the settings.'
        )
    kind, extra = connection["conn_type"], connection["extra"]
    if kind in ("generic", None):
        # What Airflow makes of a type whose provider is not installed.
        raise InputError(
            f'Airflow\'s connection "{name}" has the type generic, which names no database. Add it '
            "again with --conn-uri postgres://..., or install the database's provider first."
        )
    login, password, host, port, path = (
        quote(str(connection[part] or ""), safe="")
        for part in ("login", "password", "host", "port", "schema")
    )
    if kind in ("sqlite", "duckdb"):
        return f"{kind}:///{host or path}"
    if kind == "snowflake":
        account = ".".join(filter(None, (extra.get("account"), extra.get("region"))))
        host = host if host and (port or not account) else account
        path = f"{quote(extra.get('database') or '', safe='')}/{path}".rstrip("/")
        extra = {key: extra.get(key) for key in _FOR_SNOWFLAKE if key != "account" or port}
    options = {
        key: int(value) if isinstance(value, bool) else value
        for key, value in extra.items()
        if key not in _FOR_HOOKS and isinstance(value, str | int | float) and value != ""
    }
    user = f"{login}{_led(':', password)}@" if login or password else ""
    query = urlencode(options, quote_via=quote)
    return f"{kind}://{user}{host}{_led(':', port)}/{path}{_led('?', query)}"


def without_hook_extras(uri: str) -> str:
    """For a connection that is given as a URI already."""
    address, _, query = uri.partition("?")
    kept = [option for option in query.split("&") if option.partition("=")[0] not in _FOR_HOOKS]
    return address + _led("?", "&".join(kept))


def _led(mark: str, text: str) -> str:
    return mark + text if text else ""
