"""Run the queries under `sql/quality`, which turn the evidence into the rows that suites judge.

A check's query gives a `subject` and the columns that its expectation and message name. A column
that ends in `_low` is the mildest figure that the sample supports, so chance alone fails nothing.
"""

import re
from collections.abc import Collection, Iterable

import polars as pl

from fitpipe.core import parallel
from fitpipe.core.database import query, sql
from fitpipe.core.evidence import Evidence
from fitpipe.core.facts import Frames
from fitpipe.core.resources import bundled
from fitpipe.core.settings import Settings
from fitpipe.labels import RULES

# Bounds lie this many standard errors from what was observed.
Z = 2.5

_FEW_RETURNS = pl.Schema({"channel": pl.String, "first_day": pl.Date, "last_day": pl.Date})
_HOLDS = pl.Schema(
    {
        **_FEW_RETURNS,
        **dict.fromkeys(("rule", "category"), pl.String()),
        **dict.fromkeys(("lines", "returned", "expected"), pl.Int64()),
        "sources": pl.List(pl.String),
    }
)


def inputs(evidence: Evidence, settings: Settings) -> Frames:
    """All that a check's query may read: the evidence, and the queries in `sql/quality/shared`."""
    labels, previous = settings.labels, evidence.previous_row_days
    windows = (window.days for window in labels.windows)
    longest_window = max(labels.return_window_days, evidence.longest_line_window, *windows)
    run = pl.DataFrame({"as_of": evidence.as_of, "z": Z} | settings.quality.limits())
    horizons = list(evidence.horizons.items())
    rules = pl.DataFrame({"rule": rule.name, "is_closed": rule.is_closed} for rule in RULES)
    few_returns = [(each.channel, *each.dates) for each in labels.few_returns if not each.category]
    frames = evidence.tables | {
        "run": run.with_columns(return_days=pl.lit(longest_window + labels.grace_days, pl.Int32)),
        "horizons": pl.DataFrame(
            horizons, {"channel": pl.String, "horizon": pl.Date}, orient="row"
        ),
        "line_days": query("quality/shared/line_days", line_days=evidence.line_days, rules=rules),
        "row_days": evidence.row_days,
        "previous_row_days": evidence.row_days if previous is None else previous,
        "read_rows": evidence.read_rows,
        "unmatched_models": evidence.unmatched_models,
        "early_returns": evidence.early_returns,
        "lookup_days": evidence.lookup_days,
        "holds": pl.DataFrame([dict(hold) for hold in evidence.holds], _HOLDS),
        "few_returns": pl.DataFrame(few_returns, _FEW_RETURNS, orient="row"),
    }
    files = (bundled("sql") / "quality" / "shared").glob("*.sql")
    shared = [file.stem for file in files if file.stem not in frames]
    found = parallel.each(lambda name: _rows(f"shared/{name}", frames), shared)
    return frames | dict(zip(shared, found, strict=True))


def measure(queries: Iterable[str], frames: Frames) -> Frames:
    """Each query's rows, in a fixed order."""
    names = list(dict.fromkeys(queries))
    found = parallel.each(lambda name: _rows(name, frames).sort(pl.all()), names)
    return dict(zip(names, found, strict=True))


def rows_to_remember(evidence: Evidence, accepted: Collection[str]) -> pl.DataFrame:
    """The next run's `previous_row_days`. Vanished returns stay on record until their loss is
    accepted, so that many small losses add up."""
    rows, previous = evidence.row_days, evidence.previous_row_days
    if previous is None or "lost_history" in accepted:
        return rows
    months = _rows("shared/vanished_returns", {"row_days": rows, "previous_row_days": previous})
    vanished = months.filter(pl.col("vanished") > 0).select(
        "source", "day", kind=pl.lit("returns"), outcome=pl.lit("vanished"), rows="vanished"
    )
    return pl.concat([rows, vanished], how="diagonal_relaxed")


def _rows(name: str, frames: Frames) -> pl.DataFrame:
    named = set(re.findall(r"\w+", sql(f"quality/{name}"))) & set(frames)
    return query(f"quality/{name}", None, **{each: frames[each] for each in named})
