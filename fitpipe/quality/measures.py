"""Run the queries under `sql/quality`, which turn the evidence into the rows that suites judge.

A check's query gives a `subject` and the columns that its expectation and message name. A column
that ends in `_low` is the mildest figure that the sample supports, so chance alone fails nothing.
"""

import re
from collections.abc import Iterable

import polars as pl

from fitpipe.core.database import query, sql
from fitpipe.core.evidence import Evidence
from fitpipe.core.facts import Frames
from fitpipe.core.resources import bundled
from fitpipe.core.settings import Settings

# Bounds lie this many standard errors from what was observed.
Z = 2.5


def inputs(evidence: Evidence, settings: Settings) -> Frames:
    """All that a check's query may read: the evidence, and the queries in `sql/quality/shared`."""
    labels, previous = settings.labels, evidence.previous_row_days
    windows = (window.days for window in labels.windows)
    longest_window = max(labels.return_window_days, evidence.longest_line_window, *windows)
    run = pl.DataFrame({"as_of": evidence.as_of, "z": Z} | settings.quality.limits())
    horizons = list(evidence.horizons.items())
    frames = evidence.tables | {
        "run": run.with_columns(return_days=pl.lit(longest_window + labels.grace_days, pl.Int32)),
        "horizons": pl.DataFrame(
            horizons, {"channel": pl.String, "horizon": pl.Date}, orient="row"
        ),
        "line_days": query("quality/shared/line_days", line_days=evidence.line_days),
        "row_days": evidence.row_days,
        "previous_row_days": evidence.row_days if previous is None else previous,
        "read_rows": evidence.read_rows,
        "unmatched_models": evidence.unmatched_models,
    }
    shared = {file.stem for file in (bundled("sql") / "quality" / "shared").glob("*.sql")}
    return frames | {name: _rows(f"shared/{name}", frames) for name in shared - set(frames)}


def measure(queries: Iterable[str], frames: Frames) -> Frames:
    """Each query's rows, in a fixed order."""
    return {name: _rows(name, frames).sort(pl.all()) for name in dict.fromkeys(queries)}


def _rows(name: str, frames: Frames) -> pl.DataFrame:
    named = set(re.findall(r"\w+", sql(f"quality/{name}"))) & set(frames)
    return query(f"quality/{name}", None, **{each: frames[each] for each in named})
