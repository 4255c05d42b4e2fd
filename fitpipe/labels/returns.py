"""Read what each return says: its reason, its comment and where the garment failed."""

from dataclasses import dataclass
from functools import lru_cache

import polars as pl
from polars import col

from fitpipe.core.rows import complete
from fitpipe.core.settings.labels import Labels, Phrases, Reasons
from fitpipe.labels.comments import read_comments
from fitpipe.labels.reasons import read_reasons

_TEXT = ("reason", "parent_reason", "comment", "exchange_size", "body_area")


@dataclass(frozen=True)
class ParsedReturns:
    """The uncancelled returns, earliest first. The comments themselves go no further."""

    # line_key, returned_on, reason, meaning, area, exchange_size, body_area and is_unassigned
    returns: pl.DataFrame
    # line_key, returned_on, direction, area: one row per statement
    comments: pl.DataFrame


def parse_returns(returns: pl.DataFrame, settings: Labels) -> ParsedReturns:
    """`is_shared` marks a refund of a whole order of several garments. What it says may be of any
    one of them, so it is unassigned: it explains none, unless the parcel never arrived."""
    returns = (
        complete(returns, "returns", is_shared=pl.Boolean())
        .filter(col("cancelled").ne_missing(True))
        .select("line_key", "returned_on", "is_shared", col(_TEXT).cast(pl.String))
        .sort("returned_on", maintain_order=True)
    )
    given = pl.concat([returns["reason"], returns["parent_reason"].drop_nulls()])
    reasons = _meanings(frozenset(given.unique().drop_nulls()), settings.reasons, settings.phrases)
    mapped = reasons.filter(col("meaning") != "unmapped")["reason"].implode()
    # A platform's own heading stands in for a reason that the shop worded itself.
    by_parent = col("parent_reason").is_in(mapped) & col("reason").is_in(mapped).ne_missing(True)
    explains = pl.any_horizontal(
        col("meaning") != "no_reason", col("comment", "exchange_size").is_not_null()
    )
    is_unassigned = col("is_shared") & explains & col("meaning").ne_missing("undelivered")
    returns = (
        returns.with_columns(reason=pl.when(by_parent).then("parent_reason").otherwise("reason"))
        .join(reasons, on="reason", how="left", maintain_order="left")
        .with_columns(is_unassigned=is_unassigned.fill_null(False))
        .with_columns(pl.when(~col("is_unassigned")).then(col(*_TEXT, "meaning", "area")))
        .with_row_index("row")
    )
    statements = read_comments(returns["comment"], settings)
    comments = statements.join(returns.select("row", "line_key", "returned_on"), on="row")
    return ParsedReturns(returns.drop("comment"), comments.drop("row"))


@lru_cache(maxsize=8)
def _meanings(reasons: frozenset[str], own: Reasons, phrases: Phrases) -> pl.DataFrame:
    """Most shops' months all have the same few reasons."""
    read = read_reasons(
        pl.Series(list(reasons), dtype=pl.String), Labels(reasons=own, phrases=phrases)
    )
    return read.select("reason", "meaning", "area")
