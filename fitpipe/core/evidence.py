"""What a run hands to the quality gate: counts over all rows, never a sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from fitpipe.core.holds import Hold


@dataclass(frozen=True)
class Evidence:
    """Text columns are String, days are Date, and counts are Int64."""

    as_of: date
    # Channel to horizon. None if the channel has no return at all.
    horizons: dict[str, date | None]
    # order_date, channel, rule, status, label (a class name or null), is_unexplained, lines,
    # returned_lines, late_lines (first returned after the window closed). Pending lines too.
    line_days: pl.DataFrame
    # source, kind, rows: what was read, rejected rows included. And ambiguous_rows: order rows
    # that were taken for duplicates of a line with another SKU or size.
    read_rows: pl.DataFrame
    # source, kind, day, outcome, rows, by_line. Counted apart from `read_rows`, so that the two
    # reconcile only if no row was lost or doubled. `day` is the row's own date, if it has one.
    # `outcome` is as in the input_rows table. `by_line` is false for predictions keyed by
    # customer or session, and for products and customers.
    row_days: pl.DataFrame
    # The same, from the last published run; None if there was none. That run's as-of date may be
    # later than this one's, in which case rows that it used are after_as_of here. Its outcome
    # `vanished` is for returns that some run before it saw and that it did not.
    previous_row_days: pl.DataFrame | None
    # model, rows: the line-keyed predictions that match no line.
    unmatched_models: pl.DataFrame
    # The most days that any order line gives in its own return_window_days, or 0.
    longest_line_window: int
    # The candidate tables, by name: the three metric tables, both coverage tables,
    # unmapped_reasons and rejected_rows. A metric table has only its `all` and `recent` rows,
    # unless a user's suite names it.
    tables: dict[str, pl.DataFrame]
    # source, order_date, returned_on, returned_lines: those dated before their orders.
    early_returns: pl.DataFrame
    # kind (products or customers), order_date, lines, unmatched_lines: those that found no row.
    lookup_days: pl.DataFrame
    holds: Sequence[Hold]
    # For a source whose rows fail to join: a few ids from each side, and the likely cause.
    describe_join: Callable[[str], str]
