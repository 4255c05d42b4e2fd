"""Count what became of each input row."""

import numpy as np
import polars as pl

from fitpipe.core.frames import optional, present, stack, winners
from fitpipe.core.keys import Array, KeyIndex
from fitpipe.ingest.catalog import BROWSING, DATED_BY
from fitpipe.matching.scope import DUPLICATE, OUTCOMES, UNMATCHED, USED, Scope, precedence

SCHEMA = pl.Schema(
    {"source": pl.UInt16(), "day": pl.Date(), "outcome": pl.UInt8(), "rows": pl.Int64()}
)
_IDENTITY = {
    "customers": ("customer_id",),
    BROWSING: (
        *("model", "customer_id", "session_id", "product_id", "size", "body_area"),
        *("predicted_on", "predicted_at"),
    ),
}


def account(rows: pl.DataFrame, group: str, outcomes: Array) -> pl.DataFrame:
    """Rows by source, own date and outcome."""
    if rows.is_empty():
        return pl.DataFrame(schema=SCHEMA)
    days = rows.select(optional(rows, DATED_BY.get(group, "day"), pl.Date)).to_series()
    numbers = days.to_physical()
    # One slot before the first day holds the rows that have no date.
    before = int(numbers.min() or 0) - 1  # type: ignore[arg-type]
    offsets = (numbers - before).fill_null(0).to_numpy()
    shape = (int(rows["source"].to_numpy().max()) + 1, int(offsets.max()) + 1, len(OUTCOMES))
    counts = np.bincount(
        (rows["source"].to_numpy() * np.int32(shape[1]) + offsets) * shape[2] + outcomes
    )
    (slots,) = counts.nonzero()
    source, offset, outcome = np.unravel_index(slots, shape)
    day = pl.Series(offset + before).replace(before, None).cast(pl.Int32)
    return pl.DataFrame([source, day, outcome, counts[slots]], schema=SCHEMA, orient="col")


def with_source_names(scope: Scope, accounts: pl.DataFrame) -> pl.DataFrame:
    """Accounts fit to store: a source's position changes when another is added."""
    names = pl.Series("source", [name for name, _ in scope.catalog.sources], pl.String)
    return accounts.with_columns(names.gather(accounts["source"]))


def read_shared(scope: Scope, group: str, month: int) -> pl.DataFrame:
    """Products, customers or browsing predictions: rows that any month may use. `row_key` names
    each row's content, and `stands` is false where a later row has its key."""
    rows = scope.read(group, month)
    if rows.is_empty():
        return rows
    if group == "products":
        sku = optional(rows, "sku", pl.String)
        identity = rows.select(
            sku, pl.when(sku.is_null()).then(optional(rows, "product_id", pl.String))
        )
    else:
        identity = rows.select(present(rows, *_IDENTITY[group]))
    groups = KeyIndex(identity.hash_rows().to_numpy()).groups
    return rows.with_columns(
        row_key=rows.select(sorted(set(rows.columns) - {"rank", "source"})).hash_rows(),
        stands=winners(rows, groups, *precedence(rows)),
    )


def account_shared(scope: Scope, group: str, month: int, used: list[pl.DataFrame]) -> pl.DataFrame:
    """The account of shared rows, given the `row_key`s that the months used."""
    rows = read_shared(scope, group, month)
    keys = stack([pl.DataFrame(schema={"row_key": pl.UInt64}), *used])["row_key"]
    is_used = rows["row_key"].is_in(keys.implode()).to_numpy()
    outcomes = np.where(rows["stands"].to_numpy(), np.where(is_used, USED, UNMATCHED), DUPLICATE)
    return with_source_names(scope, account(rows, group, outcomes))
