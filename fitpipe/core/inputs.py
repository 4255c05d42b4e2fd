"""The columns of each kind of source, and the form in which `sources` hands rows on."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

import polars as pl

Kind = Literal["orders", "returns", "predictions", "products", "customers", "feedback"]


class Type(Enum):
    """How a column is read, and what it becomes."""

    ID = auto()  # String, trimmed. Carries the source's `id_prefix` where it names an order.
    TEXT = auto()  # String, trimmed, NFC. Segment columns are read this way too.
    FLAG = auto()  # Boolean
    DAYS = auto()  # Int32
    PROBABILITY = auto()  # Float64 from 0 to 1
    CLASS = auto()  # UInt8, see `classes`
    DAY = auto()  # `x_at` becomes `x_on`, a Date in the shop's zone
    MOMENT = auto()  # `x_on`, and `x_at`: a zoneless Datetime("us") in UTC, null without a time
    VERSION = auto()  # a zoneless Datetime("us") in UTC; a bare date is its midnight


_LINE = {"order_id": Type.ID, "line_id": Type.ID, "sku": Type.ID}
_SHOPPER = {"customer_id": Type.ID, "session_id": Type.ID}
_GARMENT = {"product_id": Type.ID, "size": Type.TEXT}
PROBABILITIES = ("p_too_small", "p_fit", "p_too_large")

COLUMNS: dict[Kind, dict[str, Type]] = {
    "orders": {
        **_LINE,
        **_GARMENT,
        **_SHOPPER,
        "ordered_at": Type.MOMENT,
        "channel": Type.TEXT,
        "shipped": Type.FLAG,
        "shipped_at": Type.DAY,
        "delivered_at": Type.DAY,
        "return_window_days": Type.DAYS,
        "cancelled": Type.FLAG,
        "refunded": Type.FLAG,
        "final_sale": Type.FLAG,
        "replacement": Type.FLAG,
        "gift_card": Type.FLAG,
        "updated_at": Type.VERSION,
    },
    "returns": {
        **_LINE,
        "customer_id": Type.ID,
        "returned_at": Type.DAY,
        "reason": Type.TEXT,
        "parent_reason": Type.TEXT,
        "comment": Type.TEXT,
        "exchange_size": Type.TEXT,
        "body_area": Type.TEXT,
        "return_id": Type.ID,
        "cancelled": Type.FLAG,
        "updated_at": Type.VERSION,
    },
    "predictions": {
        **_LINE,
        **_GARMENT,
        **_SHOPPER,
        "model": Type.TEXT,
        "predicted_at": Type.MOMENT,
        "predicted": Type.CLASS,
        **dict.fromkeys(PROBABILITIES, Type.PROBABILITY),
        "recommended_size": Type.TEXT,
        "version": Type.TEXT,
        "shown": Type.FLAG,
        "holdout": Type.FLAG,
        "body_area": Type.TEXT,
        "updated_at": Type.VERSION,
    },
    "products": {**_GARMENT, "sku": Type.ID, "updated_at": Type.VERSION},
    "customers": {"customer_id": Type.ID, "updated_at": Type.VERSION},
    "feedback": {**_LINE, "fit": Type.CLASS, "answered_at": Type.DAY, "updated_at": Type.VERSION},
}

# What a rejected return still says about the line that came back.
RETURN_CLUES = (*_LINE, "customer_id", "returned_on", "cancelled")

# The kinds that may also carry segment columns, and those named in `labels.skip` and `windows`.
DESCRIBES_LINES: tuple[Kind, ...] = ("orders", "products", "customers")


@dataclass
class Unit:
    """The smallest piece of a source that is read again when it changes: a file, or a slice of
    a database table. Of two rows with one key, that in the newer unit wins."""

    name: str  # safe to publish: a path relative to the settings file, never a password
    stamp: str  # changes whenever the content does; reading a database brings it up to date
    size: int  # roughly, in bytes


@dataclass(frozen=True)
class Batch:
    """At most about a million rows, in the order of their units and of the rows in each.

    `rows` has `unit` (UInt32, a position in the list of units that was asked for) and those of
    the kind's columns that the source has, typed as `Type` says. Blank text is null.
    `rejected` has `unit`, `row` (as a spreadsheet would number it) and `cause`, which never
    quotes a comment or a customer id. For returns it also has those of `RETURN_CLUES` that `rows`
    has, null where they could not be read. They are for matching, and are never published.
    """

    rows: pl.DataFrame
    rejected: pl.DataFrame
