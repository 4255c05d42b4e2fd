"""Read the arguments that the Python functions share."""

from datetime import date, datetime
from os import PathLike

from fitpipe.core.errors import InputError
from fitpipe.core.settings import Settings, load
from fitpipe.core.settings.load import DEFAULT_FILE
from fitpipe.store.warehouse import bare_warehouse

File = str | PathLike[str]


def settings_of(config: File | Settings | None) -> Settings:
    return config if isinstance(config, Settings) else load(config or DEFAULT_FILE)


def place_of(config: File | Settings | None) -> Settings | str:
    """The settings; or without any, the folder that a run on bare files writes."""
    return (not isinstance(config, Settings) and bare_warehouse(config)) or settings_of(config)


def as_day(name: str, given: date | str) -> date:
    try:
        return given.date() if isinstance(given, datetime) else date.fromisoformat(str(given))
    except ValueError:
        raise InputError(f'{name}: "{given}" is no date. Write it like 2026-03-31.') from None
