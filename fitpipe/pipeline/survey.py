"""The few facts about all months that each month's work needs: the channels' horizons, the recent
period, and which products and customers a month uses. Each is remembered by month."""

from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import polars as pl

from fitpipe.core.fingerprint import fingerprint
from fitpipe.ingest.catalog import NO_MONTH
from fitpipe.labels import label_lines, longest_wait, rules_version
from fitpipe.matching.events import load_returns, no_events
from fitpipe.matching.lines import load_lines
from fitpipe.matching.lookups import KINDS, Lookup, load_lookups
from fitpipe.matching.scope import Scope
from fitpipe.matching.scoring import PENDING, Horizons
from fitpipe.metrics.periods import RECENT_DAYS
from fitpipe.store.files import read_json, write_json


class Survey:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._catalog = scope, scope.catalog
        self.notes: set[str] = set()  # the cache files that it read or wrote

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return load_lookups(self._scope)

    def _remembered(self, compute: Callable[[], Any], *inputs: object) -> Any:
        name = f"{fingerprint(self._catalog.code, *inputs)}.json"
        self.notes.add(name)
        file = self._scope.warehouse.parts / name
        if (known := read_json(file)) is None:
            write_json(file, compute())
            known = read_json(file)
        return known

    def visible(self, group: str, month: int) -> tuple[str, date | None]:
        """Names the rows, and how much of them the run sees."""
        span = self._catalog.span(group, month)
        return self._catalog.digest(group, month), span and min(span[1], self._scope.as_of)

    def consulted(self, month: int) -> str:
        """Names the products and customers rows that the month's lines use, and no others."""
        digests = [
            self._catalog.digest(kind, NO_MONTH) for kind in KINDS if self._catalog.months(kind)
        ]
        if not digests:
            return ""

        def compute() -> str:
            keys = load_lines(self._scope, month, self._lookups).consulted["row_key"]
            return fingerprint(int(keys.to_numpy().sum()))

        return str(self._remembered(compute, "consulted", self.visible("orders", month), digests))

    @cached_property
    def horizons(self) -> Horizons:
        """For each channel, the date of the newest visible return on its orders."""
        scope, channels = self._scope, self._catalog.names("orders")
        if stated := scope.method.labels.returns_complete_through:
            return dict.fromkeys(channels, min(stated, scope.as_of))
        found: Horizons = dict.fromkeys(channels)
        bounds = ((self.visible("returns", m)[1], m) for m in self._catalog.months("returns"))
        for bound, month in sorted(((day, m) for day, m in bounds if day), reverse=True):
            behind = (
                (found[name] or date.min) < bound for name in self._catalog.names("orders", month)
            )
            if any(behind) and self._has_visible_orders(month):
                for channel, day in self._newest_returns(month).items():
                    found[channel] = max(date.fromisoformat(day), found[channel] or date.min)
        return found

    def _has_visible_orders(self, month: int) -> bool:
        span = self._catalog.span("orders", month)
        return span is not None and span[0] <= self._scope.as_of

    def _newest_returns(self, month: int) -> dict[str, str]:
        def compute() -> dict[str, date]:
            lines = load_lines(self._scope, month, [])
            returns = load_returns(self._scope, month, lines).rows
            channels = lines.visible["channel"].gather(returns["line"])
            return dict(returns.group_by(channels).agg(pl.max("returned_on")).iter_rows())

        inputs = self.visible("orders", month), self.visible("returns", month)
        return dict(self._remembered(compute, "newest returns", inputs))

    def felt_horizons(self, month: int) -> Horizons:
        """The horizons as far as they matter to the month: not at all once it has closed."""
        orders, span = self._catalog.slices("orders", month), self._catalog.span("orders", month)
        if span is None:
            return {}
        own = max((s.longest_window for s in orders if s.longest_window is not None), default=None)
        wait = longest_wait(self._scope.method.labels, *span, own)
        last_start = max(s.last_start or span[1] for s in orders)
        closed = last_start + min(timedelta(wait), date.max - last_start)
        horizons = ((name, self.horizons[name]) for name in self._catalog.names("orders", month))
        return {name: day and min(day, closed) for name, day in horizons}

    def recent_start(self) -> date | None:
        """The first of the 28 days up to the newest day whose lines are mostly closed."""
        if (latest := max(filter(None, self.horizons.values()), default=None)) is None:
            return None
        lead: Counter[str] = Counter()
        spans = ((self._catalog.span("orders", m), m) for m in self._catalog.months("orders"))
        newest = None
        for span, month in sorted(((span[::-1], m) for span, m in spans if span), reverse=True):
            if newest and span[0] < newest:
                break
            if span[1] <= latest:
                lead.update(self._closed_lead(month))
                newest = max(
                    (date.fromisoformat(d) for d, n in lead.items() if n > 0), default=None
                )
        return newest and newest - timedelta(RECENT_DAYS - 1)

    def _closed_lead(self, month: int) -> dict[str, int]:
        """For each order day, its closed lines less its open ones."""
        labels = self._scope.method.labels

        def compute() -> dict[str, int]:
            lines = load_lines(self._scope, month, self._lookups).visible
            labelled = label_lines(lines, no_events("returns").rows, labels, self.horizons).lines
            horizon = pl.col("channel").replace_strict(self.horizons, return_dtype=pl.Date)
            is_closed = (pl.col("closes_on") <= horizon) & ~pl.col("rule").is_in(PENDING)
            days = labelled.hstack(lines.select("ordered_on", "channel")).group_by("ordered_on")
            leads = days.agg(2 * is_closed.sum().cast(pl.Int64) - pl.len())
            return {str(day): lead for day, lead in leads.iter_rows()}

        inputs = self.visible("orders", month), self.consulted(month), self.felt_horizons(month)
        return dict(self._remembered(compute, "closed", inputs, rules_version(labels)))
