"""What an analysis is given."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Literal, Protocol

import polars as pl

from fitpipe.core.settings import Method, Settings
from fitpipe.metrics.scored import Scored

Span = Literal["all", "recent"]
Frames = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Totals:
    """The stored sums of a whole run."""

    settings: Settings
    horizons: dict[str, date | None]
    # The `period_start` of each span. `recent` is missing until some day is mostly closed.
    starts: dict[Span, date]
    # segment_key, dimension, segment, subsegment, misfit_only.
    segments: pl.DataFrame
    # The named frame from each month's `count`, stacked but not yet added up.
    # None if no month gave it.
    sums: Callable[[str, Span], pl.DataFrame | None]
    # The three metric tables and both coverage tables, as they will be published.
    tables: Frames


class Analysis(Protocol):
    """A module that counts each month on its own, then derives tables from all the counts."""

    # Whether `count` is also run on the lines of the recent period.
    COUNTS_RECENT: bool

    def count(self, scored: Scored, settings: Method) -> Frames:
        """Integer sums that add up across months. Of the settings it may read only `costs`."""

    def derive(self, totals: Totals) -> Frames:
        """Published tables, by name. One that is left out is published empty."""
