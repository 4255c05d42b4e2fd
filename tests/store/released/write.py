"""How a folder beside this file is made: run it in an empty folder with a release of fitpipe
installed, and copy `warehouse/kept` here under that release's version. Never edit such a folder."""

from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import polars as pl

import fitpipe

SETTINGS = """labels.returns_complete_through = 2026-12-31
[sources.orders]
path = "orders.csv"
accumulate = true
[sources.returns]
path = "returns.csv"
accumulate = true
[sources.predictions]
path = "predictions.csv"
accumulate = true
"""
REASONS = {0: "too small", 1: "too large"}


def export(folder, numbers):
    """An order a day. Of every five, the first comes back too small and the second too large."""
    orders, returns, predictions = [], [], []
    for n in numbers:
        line, day = {"order_id": f"o{n}", "line_id": "1"}, date(2026, 1, 1) + timedelta(n)
        orders.append(line | {"ordered_at": day, "customer_id": f"c{n % 7}", "size": "M"})
        predictions.append(line | {"model": "live", "predicted": "fit"})
        if reason := REASONS.get(n % 5):
            back = {"returned_at": day + timedelta(6), "reason": reason, "comment": f"note {n}"}
            returns.append(line | back)
    for name, rows in (("orders", orders), ("returns", returns), ("predictions", predictions)):
        pl.DataFrame(rows).write_csv(folder / f"{name}.csv")
    (folder / "fitpipe.toml").write_text(SETTINGS)


def backfill(start, end, answer):
    dates = {"start": start, "end": end, "trained_through": "2025-12-31"}
    fitpipe.backfill(model="old model", scorer=lambda lines: [answer] * len(lines), **dates)


if __name__ == "__main__":
    export(Path(), range(60))
    fitpipe.run(as_of="2026-11-30")
    export(Path(), range(40, 100))
    fitpipe.run(as_of="2026-12-15")
    backfill("2026-01-01", "2026-02-19", "too_small")
    backfill("2026-01-31", "2026-02-19", "too_large")
    fitpipe.run(as_of="2026-10-31")
    with suppress(fitpipe.BlockedError):
        fitpipe.run(as_of="2025-06-30")
