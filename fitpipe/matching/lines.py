"""A month's order lines, and how other rows find them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fitpipe.core.frames import optional, winners
from fitpipe.core.keys import ABSENT, Array, KeyIndex, key_of
from fitpipe.core.settings.labels import Labels
from fitpipe.ingest.partitions import line_keys
from fitpipe.labels import size_key
from fitpipe.matching.accounts import account
from fitpipe.matching.lookups import Lookup, describe
from fitpipe.matching.scope import AFTER_AS_OF, DUPLICATE, USED, Scope, precedence

_NO_ORDERS = pl.DataFrame(
    schema={
        "order_id": pl.String,
        "line_id": pl.String,
        "order_key": pl.UInt64,
        "ordered_on": pl.Date,
        "channel": pl.Categorical,
        "rank": pl.UInt32,
    }
)


@dataclass(frozen=True)
class Lines:
    """One row for each line. Those dated after the as-of date come last."""

    every: pl.DataFrame
    visible: pl.DataFrame
    index: KeyIndex
    account: pl.DataFrame
    consulted: pl.DataFrame  # the products and customers rows that describe them
    ambiguous: pl.DataFrame  # the account of the duplicates that are of another garment

    def match(self, events: pl.DataFrame) -> tuple[Array, Array]:
        """Pairs of an event's position and its line's: by line id, or by SKU where either side
        has no line id. An event that names a SKU belongs to every line of its order with it."""
        found = self.index.find(own_key(events))
        missed = np.flatnonzero(found == ABSENT)
        if not len(missed):
            return np.arange(len(found)), found
        (hit,) = (found != ABSENT).nonzero()
        pairs = [(hit, found.take(hit))]
        if "item_key" in events and "item_key" in self.every:
            by_sku = _pairs(events, missed, self.every, "item_key")
            lacks_id = by_sku.filter(~pl.col("has_id") | ~pl.col("has_id_right"))
            pairs.append((lacks_id["row"].to_numpy(), lacks_id["row_right"].to_numpy()))
        rows, lines = zip(*pairs, strict=True)
        return np.concatenate(rows), np.concatenate(lines)

    def match_orders(self, events: pl.DataFrame, rows: Array) -> tuple[Array, Array]:
        """Pairs of each of these events and every line of its order."""
        pairs = _pairs(events, rows, self.every, "order_key")
        return pairs["row"].to_numpy(), pairs["row_right"].to_numpy()


def own_key(rows: pl.DataFrame) -> Array:
    """The key of each row's line id, or of its SKU if it has none; 0 with neither."""
    keys = (optional(rows, name, pl.UInt64) for name in ("line_key", "item_key"))
    return rows.select(pl.coalesce(*keys, 0)).to_series().to_numpy()


def _pairs(events: pl.DataFrame, rows: Array, lines: pl.DataFrame, key: str) -> pl.DataFrame:
    def side(frame: pl.DataFrame) -> pl.DataFrame:
        has_id = optional(frame, "line_key", pl.UInt64).is_not_null()
        return frame.select(key, has_id=has_id).with_row_index("row")

    return side(events)[rows].join(side(lines), on=key, maintain_order="left_right")


def load_lines(scope: Scope, month: int, lookups: list[Lookup]) -> Lines:
    """The month's lines, each with `order` (numbering the orders) and `product_key`."""
    rows = scope.read("orders", month)
    rows = _NO_ORDERS if rows.is_empty() else rows
    rows = _share_line_ids(rows.with_columns(line_keys(rows)))
    index = KeyIndex(own_key(rows))
    stands = winners(rows, index.groups, *precedence(rows))
    is_visible = (rows["ordered_on"] <= scope.as_of).to_numpy()
    outcomes = np.where(stands, np.where(is_visible, USED, AFTER_AS_OF), DUPLICATE)
    every, ambiguous = rows, _ambiguous(rows, index.groups, stands, scope.method.labels)
    if (outcomes != USED).any():
        every = pl.concat(rows.filter(outcomes == kept) for kept in (USED, AFTER_AS_OF))
        index = KeyIndex(own_key(every))
    visible, consulted = describe(every.head(int((outcomes == USED).sum())), lookups)
    visible = visible.with_columns(
        order=KeyIndex(visible["order_key"].to_numpy()).numbered(),
        product_key=key_of(optional(visible, "product_id", pl.String)),
    )
    return Lines(every, visible, index, account(rows, "orders", outcomes), consulted, ambiguous)


def _ambiguous(rows: pl.DataFrame, groups: Array, stands: Array, labels: Labels) -> pl.DataFrame:
    """A row that lost to one with another SKU or size may be a line of its own. It passes for an
    edit of that line only with the same order date and channel, and another `updated_at`."""
    (lost,) = (~stands).nonzero()
    if not len(lost):
        return account(rows.clear(), "orders", lost)
    holder = np.empty(len(groups), np.int64)
    holder[groups[stands]] = np.flatnonzero(stands)
    old, new = rows[lost], rows[holder.take(groups.take(lost))]
    differs = pl.repeat(False, len(lost), eager=True)
    if "sku" in rows:
        differs |= old["sku"] != new["sku"]
    if "size" in rows:
        differs |= size_key(old["size"], labels) != size_key(new["size"], labels)
    if "updated_at" in rows:
        is_edit = old["updated_at"].ne_missing(new["updated_at"])
        is_edit &= (old["ordered_on"] == new["ordered_on"]) & (old["channel"] == new["channel"])
        differs &= ~is_edit
    return account(old.filter(differs), "orders", np.full(int(differs.sum()), DUPLICATE))


def _share_line_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """A row with no line id is a version of the line in its order that has its SKU."""
    if "line_key" not in rows or "item_key" not in rows or not rows["line_key"].has_nulls():
        return rows
    with_both = rows.drop_nulls(["line_key", "item_key"]).sort("line_id")
    ids = with_both.unique("item_key", keep="first").select("item_key", "line_key", "line_id")
    joined = rows.join(ids, on="item_key", how="left", maintain_order="left")
    return joined.with_columns(
        pl.coalesce(name, f"{name}_right") for name in ("line_key", "line_id")
    ).select(rows.columns)
