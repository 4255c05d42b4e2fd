"""A month's returns and feedback, each on its line."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fitpipe.core.frames import optional, winners
from fitpipe.core.keys import Array, KeyIndex, key_of
from fitpipe.ingest.catalog import DATED_BY
from fitpipe.matching.accounts import account
from fitpipe.matching.lines import Lines, own_key
from fitpipe.matching.scope import (
    AFTER_AS_OF,
    DUPLICATE,
    UNMATCHED,
    USED,
    Scope,
    precedence,
)


@dataclass(frozen=True)
class Events:
    """The rows that count, with `line`: a position among the visible lines."""

    rows: pl.DataFrame
    account: pl.DataFrame


def outcomes_of(count: int, rows: Array, line: Array, lines: Lines) -> Array:
    """For each of `count` events, whether the pairs put it on a line that the run sees."""
    outcomes = np.full(count, UNMATCHED, np.uint8)
    if lines.every.height > lines.visible.height:
        outcomes[rows] = AFTER_AS_OF
        rows = rows[line < lines.visible.height]
    outcomes[rows] = USED
    return outcomes


def load_returns(scope: Scope, month: int, lines: Lines) -> Events:
    """A return's key is its id and line. Without an id, all rows that differ stand."""
    returns = scope.read("returns", month)
    if returns.is_empty():
        return no_events("returns")
    rows, line = lines.match(returns)
    line_key = own_key(returns).copy()
    (of_order,) = (line_key == 0).nonzero()
    line_key[rows] = own_key(lines.every).take(line)
    line_key[of_order] = returns["order_key"].to_numpy().take(of_order)
    order_rows, order_line = lines.match_orders(returns, of_order)
    content = pl.struct(pl.exclude("source", "rank", "line_key", "item_key", "updated_at")).hash()
    version_of = key_of(optional(returns, "return_id", pl.String)).fill_null(content)
    keys = returns.select(version_of).to_series().to_numpy() ^ line_key
    returns = returns.with_columns(of_order=own_key(returns) == 0)
    pairs = np.concatenate([rows, order_rows]), np.concatenate([line, order_line])
    events = _settle(scope, "returns", returns, keys, pairs, lines)
    # A return of the whole order adds nothing to a line that came back with a return of its own.
    stands = ~optional(returns, "cancelled", pl.Boolean).fill_null(False)
    own = pl.col("line").filter(stands & ~pl.col("of_order")).implode()
    repeats = pl.col("of_order") & pl.col("line").is_in(own)
    return Events(events.rows.filter(~repeats), events.account) if len(of_order) else events


def load_feedback(scope: Scope, month: int, lines: Lines) -> Events:
    """One answer for each line: the latest that the run sees."""
    feedback = scope.read("feedback", month)
    if feedback.is_empty():
        return no_events("feedback")
    is_visible = (feedback["answered_on"] <= scope.as_of).to_numpy()
    keys = own_key(feedback) + is_visible
    return _settle(scope, "feedback", feedback, keys, lines.match(feedback), lines, "answered_on")


def no_events(kind: str) -> Events:
    rows = pl.DataFrame(schema={"line": pl.UInt32, DATED_BY[kind]: pl.Date})
    return Events(rows, account(rows, kind, np.empty(0)))


def _settle(
    scope: Scope,
    kind: str,
    events: pl.DataFrame,
    keys: Array,
    pairs: tuple[Array, Array],
    lines: Lines,
    *then_by: str,
) -> Events:
    rows, line = pairs
    outcomes = outcomes_of(events.height, rows, line, lines)
    outcomes[(events[DATED_BY[kind]] > scope.as_of).to_numpy()] = AFTER_AS_OF
    *by_version, by_unit = precedence(events)
    outcomes[~winners(events, KeyIndex(keys).groups, *by_version, *then_by, by_unit)] = DUPLICATE
    counts = (outcomes.take(rows) == USED) & (line < lines.visible.height)
    placed = events[rows[counts]].with_columns(line=pl.Series(line[counts], dtype=pl.UInt32))
    return Events(placed, account(events, kind, outcomes))
