"""The date through which each channel's returns are known."""

from datetime import date, timedelta

import polars as pl

from fitpipe.labels import longest_wait
from fitpipe.matching.events import load_returns
from fitpipe.matching.fingerprints import return_inputs
from fitpipe.matching.lines import load_lines
from fitpipe.matching.memos import Memos
from fitpipe.matching.scope import Horizons, Scope
from fitpipe.matching.stray_returns import placed_strays


def find_horizons(memos: Memos) -> Horizons:
    """For each channel, the date of the newest visible return on its orders."""
    scope, catalog = memos.scope, memos.scope.catalog
    channels = catalog.names("orders")
    if stated := scope.method.labels.returns_complete_through:
        return dict.fromkeys(channels, min(stated, scope.as_of))
    found: Horizons = dict.fromkeys(channels)
    months, has_strays = catalog.months("orders"), placed_strays(scope).height > 0
    bounds = ((scope.as_of if has_strays else scope.visible("returns", m)[1], m) for m in months)
    for bound, month in sorted(((day, m) for day, m in bounds if day), reverse=True):
        behind = ((found[name] or date.min) < bound for name in catalog.names("orders", month))
        span = catalog.span("orders", month)
        if any(behind) and span and span[0] <= scope.as_of:
            for channel, day in _newest_returns(memos, month).items():
                found[channel] = max(date.fromisoformat(day), found[channel] or date.min)
    return found


def _newest_returns(memos: Memos, month: int) -> dict[str, str]:
    scope = memos.scope

    def compute() -> dict[str, date]:
        lines = load_lines(scope, month, [])
        returns = load_returns(scope, month, lines).rows
        return dict(returns.group_by("channel").agg(pl.max("returned_on")).iter_rows())

    inputs = scope.visible("orders", month), return_inputs(scope, month)
    return dict(memos.get(compute, "newest returns", inputs))


def effective_horizons(scope: Scope, horizons: Horizons, month: int) -> Horizons:
    """The horizons as far as they matter to the month: not at all once it has closed."""
    catalog = scope.catalog
    orders, span = catalog.partitions("orders", month), catalog.span("orders", month)
    if span is None:
        return {}
    own = max((s.longest_window for s in orders if s.longest_window is not None), default=None)
    wait = longest_wait(scope.method.labels, *span, own)
    last_start = max(s.last_start or span[1] for s in orders)
    closed = last_start + min(timedelta(wait), date.max - last_start)
    days = ((name, horizons[name]) for name in catalog.names("orders", month))
    return {name: day and min(day, closed) for name, day in days}
