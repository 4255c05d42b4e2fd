"""Order lines that get no label, because their returns may be missing."""

from collections.abc import Iterable
from datetime import date
from typing import Literal

import polars as pl
from pydantic import BaseModel


class Hold(BaseModel, frozen=True):
    """The lines of a channel, a category or both, between two order dates. None means any."""

    rule: Literal["feed_gap", "never_returned"]
    channel: str | None = None
    category: str | None = None
    first_order: date = date.min
    last_order: date = date.max
    # Why, for the gate's message: the sources that were short, and when. An open gap has no end.
    sources: tuple[str, ...] = ()
    first_day: date | None = None
    last_day: date | None = None
    lines: int = 0  # how many it holds, less those that an earlier gap of its feed does
    returned: int = 0
    expected: int = 0

    def covers(self, order_date: str) -> pl.Expr:
        """Whether a row is held. A month's orders may have no category column."""
        named = {"channel": self.channel, "category": self.category}
        return pl.all_horizontal(
            pl.col(order_date).is_between(self.first_order, self.last_order),
            *(
                pl.coalesce(pl.col(f"^{name}$"), pl.lit("")).cast(pl.String) == value
                for name, value in named.items()
                if value
            ),
        )


def is_held(holds: Iterable[Hold], rule: str, order_date: str) -> pl.Expr:
    """Whether any hold under this rule covers a row."""
    return pl.any_horizontal(False, *(h.covers(order_date) for h in holds if h.rule == rule))
