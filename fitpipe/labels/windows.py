"""Which lines the settings pick out, and when a line's return window closes."""

from contextlib import suppress
from datetime import date

import polars as pl

from fitpipe.core.rows import internal_name
from fitpipe.core.settings.labels import Labels, Match


def matches(lines: pl.DataFrame, match: Match) -> pl.Expr:
    """Whether a line meets every condition of a `skip` or `windows` entry."""
    tests = [
        _has_value(lines, internal_name(column), values) for column, values in match.values.items()
    ]
    ordered_on = pl.col("ordered_on")
    dated = ordered_on.is_between(match.first or date.min, match.last or date.max)
    return pl.all_horizontal(dated, *tests).fill_null(False)


def closing_day(lines: pl.DataFrame, settings: Labels) -> pl.Expr:
    """The last day on which a line's return is still expected."""
    days = pl.coalesce(
        "return_window_days",
        *(pl.when(matches(lines, window)).then(window.days) for window in settings.windows),
        settings.return_window_days,
    )
    starts = ("delivered_on", "shipped_on", "ordered_on")
    closes = pl.coalesce(starts).cast(pl.Int32) + days.cast(pl.Int32) + settings.grace_days
    return closes.cast(pl.Date)


def longest_wait(settings: Labels, first: date, last: date, own_days: int | None) -> int:
    """An upper bound on window plus grace, in days, for orders dated `first` to `last`."""
    days = [
        window.days
        for window in settings.windows
        if (window.first or date.min) <= last and first <= (window.last or date.max)
    ]
    return max(settings.return_window_days, own_days or 0, *days) + settings.grace_days


def _has_value(lines: pl.DataFrame, column: str, values: tuple[str, ...]) -> pl.Expr:
    if column not in lines:
        return pl.lit(False)
    if lines[column].dtype.is_numeric():
        numbers = []
        for value in values:
            with suppress(ValueError):
                numbers.append(float(value))
        return pl.col(column).cast(pl.Float64).is_in(numbers)
    present = lines[column].unique().drop_nulls()
    wanted = _plain(pl.lit(pl.Series(values, dtype=pl.String))).implode()
    accepted = present.to_frame("value").filter(
        _plain(pl.col("value").cast(pl.String)).is_in(wanted)
    )
    return pl.col(column).is_in(accepted["value"].implode())


def _plain(text: pl.Expr) -> pl.Expr:
    """Other punctuation stays, since size 8.5 is not 85."""
    lowered = text.str.normalize("NFKC").str.to_lowercase().str.replace_all("ß", "ss")
    return lowered.str.replace_all(r"[\s_-]+", "")
