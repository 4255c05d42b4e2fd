"""Large simulated shops on disk, made once and a month at a time."""

from datetime import date, timedelta

import polars as pl

from benchmarks.timing import WORK
from fitpipe.demo import Shop, simulate

LAST_DAY = date(2026, 12, 31)
DATED_BY = {"orders": "ordered_at", "returns": "returned_at", "predictions": "predicted_at"}
CATALOGUE = {"categories": 30, "brands": 200, "products": 10_000, "shown": None}
SETTINGS = """\
segments = ["category", "brand", "body_type", "height_cm", ["category", "height_cm"]]
bands.height_cm = [156, 162, 168, 174, 180]
"""


def months(lines, years=2, **options):
    """Each month's name and rows, from one catalogue of 10,000 products."""
    starts = pl.date_range(
        date(LAST_DAY.year - years + 1, 1, 1), LAST_DAY + timedelta(1), "1mo", eager=True
    )
    each = lines // (len(starts) - 1)
    for number, first in enumerate(starts[:-1]):
        shop = Shop(
            lines=each,
            first_order=first,
            last_order=starts[number + 1] - timedelta(1),
            last_event=LAST_DAY,
            id_offset=number * each,
            **(CATALOGUE | options),
        )
        made = simulate(shop)
        yield (
            f"{first:%Y-%m}",
            {
                "orders": made.orders,
                "returns": made.returns.drop("comment"),
                "predictions": made.predictions,
            },
        )


def sources(pattern):
    return "".join(f'\n[sources.{kind}]\npath = "{kind}/{pattern}"\n' for kind in DATED_BY)


def parquet_shop(lines, years=2):
    """A file of each kind for each month, and one more for the last day's rows."""
    folder = WORK / f"{lines}-lines-{years}-years"
    if (folder / "fitpipe.toml").exists():
        return folder
    last_day = {kind: [] for kind in DATED_BY}
    for name, frames in months(lines, years):
        for kind, rows in frames.items():
            (folder / kind).mkdir(parents=True, exist_ok=True)
            is_last = pl.col(DATED_BY[kind]).dt.date() == LAST_DAY
            rows.filter(~is_last).write_parquet(folder / kind / f"{name}.parquet")
            last_day[kind].append(rows.filter(is_last))
    for kind, frames in last_day.items():
        pl.concat(frames).write_parquet(folder / kind / "today.parquet")
    (folder / "fitpipe.toml").write_text(SETTINGS + sources("*.parquet"))
    return folder


def write_one_month(folder, lines):
    """Lines that were all ordered in one month, whose windows have closed."""
    for offset in range(0, lines, 1_000_000):
        shop = Shop(
            lines=min(1_000_000, lines - offset),
            first_order=date(2026, 10, 1),
            last_order=date(2026, 10, 31),
            last_event=LAST_DAY,
            id_offset=offset,
            **CATALOGUE,
        )
        made = simulate(shop)
        for kind in DATED_BY:
            (folder / kind).mkdir(parents=True, exist_ok=True)
            rows = getattr(made, kind).drop("comment", strict=False)
            rows.write_parquet(folder / kind / f"{offset}.parquet")
    complete = f"labels.returns_complete_through = {LAST_DAY}\n"
    (folder / "fitpipe.toml").write_text(SETTINGS + complete + sources("*.parquet"))
