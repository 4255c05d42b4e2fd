"""What `fitpipe explain` and `fitpipe rules --preview` find, for `report` to put into words."""

from dataclasses import dataclass
from datetime import date

import polars as pl


@dataclass(frozen=True)
class Explanation:
    """One order. Its `returns` and `predictions` join to its `lines` on `line_key`."""

    order_id: str
    as_of: date
    horizons: dict[str, date | None]
    lines: pl.DataFrame
    returns: pl.DataFrame
    predictions: pl.DataFrame
    # How many of the order's returns had each outcome, as input_rows names them.
    return_outcomes: dict[str, int]


@dataclass(frozen=True)
class Preview:
    """What edited settings would change, on the same rows."""

    as_of: date
    # rule, label, rule_after, label_after, lines
    changes: pl.DataFrame
    # model, class, support, recall, support_after, recall_after
    recalls: pl.DataFrame
