"""Judge apparel size and fit models against labels derived from returns."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitpipe.core.errors import BlockedError, FitpipeError, InputError, UnavailableError

if TYPE_CHECKING:
    from fitpipe.pipeline.api import backfill, forget, remove_backfill, run
    from fitpipe.pipeline.reader import open as open
    from fitpipe.pipeline.table_matrix import matrix

# Without `open`, so that `from fitpipe import *` leaves the built-in one alone.
__all__ = [
    "BlockedError",
    "FitpipeError",
    "InputError",
    "UnavailableError",
    "backfill",
    "forget",
    "matrix",
    "remove_backfill",
    "run",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `fitpipe --help` does not wait for polars and DuckDB.
    if name == "report":
        return import_module("fitpipe.report")
    if name not in (*__all__, "open"):
        raise AttributeError(f"module 'fitpipe' has no attribute {name!r}")
    module = {"matrix": "table_matrix", "open": "reader"}.get(name, "api")
    return getattr(import_module(f"fitpipe.pipeline.{module}"), name)
