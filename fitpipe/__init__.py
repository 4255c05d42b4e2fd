"""Judge apparel size and fit models against labels derived from returns."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitpipe.core.errors import BlockedError, FitpipeError, InputError, UnavailableError

if TYPE_CHECKING:
    from fitpipe.pipeline.api import backfill, forget, remove_backfill, run
    from fitpipe.pipeline.table import matrix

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
    if name not in __all__:
        raise AttributeError(f"module 'fitpipe' has no attribute {name!r}")
    return getattr(
        import_module(f"fitpipe.pipeline.{'table' if name == 'matrix' else 'api'}"), name
    )
