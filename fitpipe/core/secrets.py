"""Find a database's URI at the moment of connecting, and keep its password out of messages."""

import os
import re
from collections.abc import Callable
from urllib.parse import quote, unquote

from fitpipe.core.airflow_connections import without_hook_extras
from fitpipe.core.errors import InputError

HIDDEN = "***"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# After the user's name and up to the last @, or the value of a parameter that sounds secret.
_PASSWORDS = (
    re.compile(r"(?s)://[^:/]*:(.+)@"),
    re.compile(r"(?i)(?:pass|pwd|token|secret|key|credential)[\w.]*=([^&;]+)"),
)

_lookup: Callable[[str], str] | None = None


def use_connections(lookup: Callable[[str], str] | None) -> None:
    """Have `connection = "id"` resolved by this function, which gives the id's URI."""
    global _lookup
    _lookup = lookup


def resolve(uri: str | None, connection: str | None, where: str) -> str:
    """The URI to connect to. `where` names the settings that gave it."""
    found = expand(uri or "", where) if connection is None else _look_up(connection, where)
    if _is_ambiguous(found):
        raise InputError(
            f"{where}: the URI has an @ that may be part of a password, and the driver would "
            "send the rest of it out as a host name. Within a name or password, write @ as %40 "
            "and / as %2F; or write user:${VARIABLE}@host, where the variable may hold anything."
        )
    return found


def _is_ambiguous(uri: str) -> bool:
    """An @ may end the credentials, once, or stand in the value of a parameter after the path."""
    authority, _, rest = uri.partition("://")[2].partition("/")
    path, _, query = rest.partition("?")
    credentials = authority.rpartition("@")[0]
    names = (parameter.partition("=")[0] for parameter in query.split("&"))
    # Without an authority it names a file or a socket.
    return bool(authority) and (
        any("@" in part for part in (credentials, path, *names))
        or bool(re.match(r"[^:]*(:\d+)?\?\w+=", credentials))
    )


def _look_up(connection: str, where: str) -> str:
    if _lookup:
        return _lookup(connection)
    variable = f"AIRFLOW_CONN_{connection.upper()}"
    if "://" not in (found := os.environ.get(variable, "")).partition("{")[0]:
        raise InputError(
            f'{where}: connection = "{connection}" names an Airflow connection, which only the '
            f"DAGs can look up. Outside Airflow, set {variable} to its URI."
        )
    return without_hook_extras(found)


def expand(uri: str, where: str, setting: str = "uri") -> str:
    """Fill in each ${VARIABLE}. One that stands for the password may hold any character."""

    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1])):
            raise InputError(f"{where}: {setting} uses {match[0]}. Set that environment variable.")
        is_password = uri[: match.start()].endswith(":") and uri[match.end() :].startswith("@")
        return quote(found, safe="") if is_password else found

    return _VARIABLE.sub(value, uri)


def scrub(text: str, uri: str) -> str:
    """The text without the URI's passwords, or the pieces into which a driver may misread them."""
    passwords = [found for pattern in _PASSWORDS for found in pattern.findall(uri)]
    wholes = {*passwords, *map(unquote, passwords)}
    pieces = {piece for whole in wholes for piece in re.split(r"[@/:?#&=,\s]", whole) if piece}
    for secret in sorted(wholes | pieces, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
    return text
