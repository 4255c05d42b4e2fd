"""A month's returns and feedback, each on its line."""

from dataclasses import dataclass

import polars as pl
from polars import col

from fitpipe.core.frames import optional, stack
from fitpipe.ingest.catalog import NO_MONTH
from fitpipe.matching.fingerprints import return_inputs
from fitpipe.matching.lines import Lines, join_lines, load_lines
from fitpipe.matching.memos import Memos
from fitpipe.matching.outcomes import (
    AFTER_AS_OF,
    IS_LATEST,
    IS_USED,
    UNMATCHED,
    USED,
    Columns,
    deduplicate,
    row_days,
)
from fitpipe.matching.scope import Scope
from fitpipe.matching.stray_returns import LONGEST_RETURN, strays_of

_OF_LINE = ("ordered_on", "channel")
# What tells apart the rows that are joined to no line.
_UNJOINED = [
    pl.when(col("line_key").is_null()).then(name) for name in ("order_id", "line_id", "sku")
]
_SAID = ("returned_on", "reason", "parent_reason", "comment", "exchange_size", "body_area")
_HAS_ID = col("return_id").is_not_null()
_IS_CANCELLED = col("cancelled").fill_null(False)
# A return is its id and its line. Without an id, all rows that say something else are returns.
_RETURN: Columns = (
    *("line_key", "return_id", "is_rejected", "is_guess"),
    *_UNJOINED,
    pl.when(col("order_id").is_null()).then("customer_id"),
    *(pl.when(~_HAS_ID).then(name) for name in _SAID),
)


@dataclass(frozen=True)
class Returns:
    """A month's returns, as the run sees them."""

    # A row for each return and line that came back, with the line's line_key, ordered_on and
    # channel. `of_order`: it names no line. `is_shared`: and its order has several garments.
    rows: pl.DataFrame
    # The line_key of each line that a rejected or unplaced return may belong to.
    doubtful: pl.Series
    row_days: pl.DataFrame


def load_returns(scope: Scope, month: int, lines: Lines | None = None) -> Returns:
    """The returns of these lines, or of the whole month. Several steps need a month's, so they are
    placed once."""
    if lines and lines.order_ids is not None:
        placed = _place(scope, month, lines)
    else:
        placed = Memos(scope).frame(
            lambda: _place(scope, month, lines or load_lines(scope, month, [])),
            *("returns", month, scope.visible("orders", month), return_inputs(scope, month)),
        )
    return Returns(
        placed.filter("counts"),
        placed.filter("is_doubtful")["line_key"].drop_nulls(),
        row_days(placed.filter("is_input"), "returned_on"),
    )


def _place(scope: Scope, month: int, lines: Lines) -> pl.DataFrame:
    """A row for each return and line that it may belong to."""
    pairs = join_lines(_read_returns(scope, month, lines), lines.every, *_OF_LINE)
    is_lost = col("line_key").is_null()
    pairs = deduplicate(
        scope,
        pairs.with_columns(USED, of_order=col("line_id").is_null() & col("sku").is_null()),
        _RETURN,
        # In one export, a return was cancelled if it has an id, and was made again if not.
        then_by=[_IS_CANCELLED == _HAS_ID],
        content=pl.when(~col("is_rejected")).then(pl.struct(*_SAID, _IS_CANCELLED)),
    )
    # With an id of its own and the SKU of several lines, it is of one of them.
    is_vague = col("line_id").is_not_null() & col("row").is_duplicated()
    pairs = pairs.with_columns(is_vague=is_vague, is_lost=is_lost & ~col("of_order"))
    pairs = stack([pairs.filter(~is_lost), _on_every_line(pairs.filter(is_lost), lines)])

    is_later = col("returned_on") > scope.as_of
    outcome = (
        pl.when(~IS_LATEST)
        .then("outcome")
        .when(is_later)
        .then(AFTER_AS_OF)
        .when(is_lost | col("is_lost"))
        .then(UNMATCHED)
        .when("is_visible")
        .then(USED)
        .otherwise(AFTER_AS_OF)
    )
    pairs = pairs.with_columns(outcome, is_input=~col("is_rejected") & ~col("is_guess"))
    is_certain = IS_USED & col("is_input") & ~col("is_vague")
    is_absurd = col("returned_on") - col("ordered_on") > LONGEST_RETURN
    is_seen = IS_LATEST & ~_IS_CANCELLED & (~is_later | is_absurd).fill_null(True)
    # A return of the whole order adds nothing to a line that came back with a return of its own.
    own = col("line_key").filter(is_certain, ~_IS_CANCELLED, ~col("of_order")).implode()
    return pairs.select(
        *("row", "source", "outcome", "is_input", "line_key", *_OF_LINE, *_SAID),
        *("cancelled", "of_order", "is_shared"),
        counts=is_certain & ~(col("of_order") & col("line_key").is_in(own)),
        is_doubtful=~is_certain & is_seen,
    )


def _read_returns(scope: Scope, month: int, lines: Lines) -> pl.DataFrame:
    """The month's own rows, with the strays that were placed in it and without those that left."""
    rows = scope.read("returns", month, order_ids=lines.order_ids)
    if (strays := strays_of(scope, month)).height:
        if month == NO_MONTH:
            rows = rows.filter(~pl.row_index().is_in(strays["stray_row"].implode()))
        else:
            strays = strays.join(lines.every, on="order_id", how="semi", maintain_order="left")
            rows = stack([rows, strays.drop("stray_row", "month")])
    flags = ("is_rejected", "is_guess")
    return rows.with_columns(optional(rows, name, pl.Boolean).fill_null(False) for name in flags)


def _on_every_line(returns: pl.DataFrame, lines: Lines) -> pl.DataFrame:
    """Each return that found no line, once for every line of its order."""
    of_line = ("line_key", "is_visible", *_OF_LINE)
    every = lines.every.filter(col("order_id").is_in(returns["order_id"].implode()))
    is_garment = col("cancelled").ne_missing(True) & col("gift_card").ne_missing(True)
    every = every.select("order_id", *of_line, is_shared=is_garment.sum().over("order_id") > 1)
    return returns.drop(of_line).join(every, on="order_id", how="left", maintain_order="left_right")


def load_feedback(scope: Scope, month: int, lines: Lines) -> tuple[pl.DataFrame, pl.DataFrame]:
    """line_key and surveyed, the latest answer that the run sees; and the rows' row_days."""
    pairs = join_lines(scope.read("feedback", month, order_ids=lines.order_ids), lines.every)
    is_later = col("answered_on") > scope.as_of
    outcome = (
        pl.when(is_later | ~col("is_visible"))
        .then(AFTER_AS_OF)
        .when("is_visible")
        .then(USED)
        .otherwise(UNMATCHED)
    )
    pairs = deduplicate(
        scope,
        pairs.with_columns(outcome),
        ["line_key", *_UNJOINED, is_later],
        latest_by=["updated_at", "answered_on"],
        content=col("fit"),
    )
    return pairs.filter(IS_USED).select("line_key", surveyed="fit"), row_days(pairs, "answered_on")
