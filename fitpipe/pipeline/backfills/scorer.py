"""Call a user's function on order lines, showing it only what was known at order time."""

import inspect
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from fitpipe.core.errors import FitpipeError, InputError
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.frames import present, stack
from fitpipe.core.inputs import COLUMNS
from fitpipe.core.rows import internal_name
from fitpipe.core.settings import ScoringSettings
from fitpipe.pipeline.file_answers import ANSWERS, DETAILS

Scorer = Callable[[pl.DataFrame], Any]

BATCH_LINES = 100_000
REMEDY = (
    "Return one row for each line, in order: a list of classes, or a frame with predicted, with "
    "p_too_small, p_fit and p_too_large, or with recommended_size."
)
_AT_ORDER_TIME = (
    *("order_id", "line_id", "sku", "product_id", "size", "customer_id", "session_id"),
    *("channel", "ordered_on", "ordered_at"),
)


def resolve(scorer: Scorer | str, folder: Path) -> Scorer:
    """The function itself. A module may lie beside the settings, or in the current folder."""
    if callable(scorer):
        return scorer
    module, _, name = scorer.partition(":")
    sys.path.extend({str(folder), str(Path.cwd())} - set(sys.path))
    try:
        found: Scorer = getattr(import_module(module), name)
    except Exception as error:
        raise InputError(
            f'Could not load the scorer "{scorer}": {error}\n'
            "Write it as module:function, with the module installed or beside fitpipe.toml."
        ) from error
    return found


def identity(scorer: Scorer) -> str:
    """Changes when the scorer's file does, so that a mended scorer starts afresh."""
    module = inspect.getmodule(scorer)
    file = Path(getattr(module, "__file__", None) or "")
    is_plain = inspect.isfunction(scorer) and file.is_file() and "<" not in scorer.__qualname__
    # Nothing that is stored says whether two closures or objects hold the same model.
    return (
        fingerprint(scorer.__qualname__, file.read_bytes().hex())
        if is_plain
        else f"{id(scorer)} {scorer!r}"
    )


def answers(
    scorer: Scorer, lines: pl.DataFrame, method: ScoringSettings, given: set[str]
) -> pl.DataFrame:
    """The scorer's answer for each line. `given` are the columns that the sources have."""
    described = sorted(method.segment_columns() - set(COLUMNS["orders"]))
    shown = (name for name in (*_AT_ORDER_TIME, *described) if name in given)
    known = lines.select(**{name: internal_name(name) for name in shown})
    known = known.cast({pl.Categorical: pl.String}).with_columns(
        pl.col(pl.Datetime).dt.replace_time_zone("UTC")
    )
    return stack(_call(scorer, batch) for batch in known.iter_slices(BATCH_LINES))


def _call(scorer: Scorer, batch: pl.DataFrame) -> pl.DataFrame:
    try:
        given = scorer(batch)
    except Exception as error:
        at = traceback.extract_tb(error.__traceback__)[:2][-1]
        raise FitpipeError(
            f"The scorer raised {error!r} at {at.filename}:{at.lineno}, given a polars frame of "
            f"the orders from {batch['ordered_on'].min()!s}.\n"
            "Mend that, and run the same backfill again to carry on."
        ) from error
    try:
        is_frame = hasattr(given, "columns") or isinstance(given, dict)
        frame = pl.DataFrame(given) if is_frame else pl.Series("predicted", given).to_frame()
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The scorer returned a {type(given).__name__}. {REMEDY}") from error
    if frame.height != batch.height or not present(frame, *ANSWERS):
        raise InputError(
            f"The scorer returned {frame.height:,} rows of {', '.join(frame.columns)} "
            f"for {batch.height:,} lines. {REMEDY}"
        )
    if any(frame[name].dtype.is_nested() for name in present(frame, *ANSWERS, *DETAILS)):
        raise InputError(f"The scorer returned several values in place of one answer. {REMEDY}")
    for column in present(batch, *present(frame, "order_id", "line_id", "sku")):
        if not frame[column].cast(pl.String).equals(batch[column]):
            raise InputError(f"The scorer returned the lines in another order. {REMEDY}")
    return frame.select(present(frame, *ANSWERS, *DETAILS))
