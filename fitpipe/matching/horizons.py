"""The date through which each channel's returns are complete, and the lines that are held."""

from datetime import date, timedelta

import polars as pl

from fitpipe.core.holds import Hold
from fitpipe.labels import longest_wait
from fitpipe.matching.completeness import judge
from fitpipe.matching.daily_counts import daily_counts
from fitpipe.matching.memos import Memos
from fitpipe.matching.scope import Horizons, Scope


def find_horizons(memos: Memos) -> tuple[Horizons, list[Hold]]:
    """A horizon is the channel's newest return, or the eve of a gap that is still open."""
    scope, counts = memos.scope, daily_counts(memos)
    channels, settings = scope.catalog.names("orders"), scope.method.labels
    newest = dict(counts.order_days.group_by("channel").agg(pl.max("newest_return")).iter_rows())
    newest = {channel: newest.get(channel) for channel in channels}
    horizons, holds = judge(counts.order_days, counts.return_days, newest, settings)
    if stated := settings.returns_complete_through:
        horizons = dict.fromkeys(channels, min(stated, scope.as_of))
    return horizons, holds


def month_completeness(scope: Scope, horizons: Horizons, month: int) -> object:
    """The horizons and holds as far as they matter to the month, for its fingerprint. A horizon
    does not matter once the month has closed, nor a hold's end that lies outside it."""
    catalog = scope.catalog
    orders, span = catalog.partitions("orders", month), catalog.span("orders", month)
    if span is None:
        return None
    own = max((s.longest_window for s in orders if s.longest_window is not None), default=None)
    wait = longest_wait(scope.method.labels, *span, own)
    last_start = max(s.last_start or span[1] for s in orders)
    closed = last_start + min(timedelta(wait), date.max - last_start)
    channels = catalog.names("orders", month)
    holds = [
        (hold.rule, hold.channel, hold.category, first, last)
        for hold in scope.holds
        if (first := max(hold.first_order, span[0])) <= (last := min(hold.last_order, span[1]))
        and hold.channel in (None, *channels)
    ]
    return {name: (day := horizons[name]) and min(day, closed) for name in channels}, holds
