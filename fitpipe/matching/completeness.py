"""Judge from daily counts how far each channel's returns are complete, and which lines must wait.

`order_days` has channel, category, order_date, lines and returned_lines, of the lines that could
come back. `return_days` has channel, source, order_date, returned_on and returned_lines, with each
of those lines under its first return.
"""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import polars as pl
from polars import col

from fitpipe.core.holds import Hold, is_held
from fitpipe.core.settings.labels import Labels
from fitpipe.matching.scope import Horizons
from fitpipe.matching.shortfalls import EVIDENCE, Array, Feed, Shortfall, oddest_stretch

# With fewer returns than this, seen or due, chance explains anything.
_ENOUGH_RETURNS = 30
_LONGEST_HISTORY = timedelta(days=20 * 365)


def judge(
    order_days: pl.DataFrame, return_days: pl.DataFrame, newest: Horizons, settings: Labels
) -> tuple[Horizons, list[Hold]]:
    """The horizons and the holds, given the date of each channel's newest return."""
    if (latest := max(filter(None, newest.values()), default=None)) is None:
        return newest, []
    # By then most of an order's returns have come, even on a slow channel.
    settled = latest - timedelta((settings.return_window_days + settings.grace_days) * 2 // 3)
    weeks = (
        order_days.filter(col("order_date") <= settled)
        .group_by("channel", "category", week=col("order_date").dt.truncate("1w"))
        .agg(pl.sum("lines", "returned_lines"))
    )
    holds = [*_never_returned(weeks, settings)]
    returnable = order_days.remove(is_held(holds, "never_returned", "order_date"))
    holds += _category_gaps(weeks.remove(is_held(holds, "never_returned", "week")), settings)
    horizons = dict(newest)
    for channel, end in newest.items():
        if end and not any(hold.channel == channel and not hold.category for hold in holds):
            orders, returns = (days.filter(channel=channel) for days in (returnable, return_days))
            for hold, complete_through in _feed_gaps(channel, orders, returns, end, settings):
                holds.append(hold)
                horizons[channel] = min(horizons[channel] or end, complete_through or end)
    return horizons, _counted(holds, order_days)


def _counted(holds: list[Hold], order_days: pl.DataFrame) -> list[Hold]:
    """The holds that cover any line. Where one feed's gaps overlap, a line counts for the first."""
    found: list[Hold] = []
    for hold in holds:
        if (days := order_days.filter(hold.covers("order_date")))["lines"].sum():
            alike = (h for h in found if (h.sources, h.category) == (hold.sources, hold.category))
            own = days.remove(is_held(alike, hold.rule, "order_date"))
            found.append(hold.model_copy(update={"lines": own["lines"].sum()}))
    return found


def _beside_others(weeks: pl.DataFrame, *group: str) -> pl.DataFrame:
    """Each group's weeks, with the returns expected at the rate of that week's other lines: for a
    category those of its channel, and for a channel those of the other channels."""
    peers = ["channel", "week"] if "category" in group else ["week"]
    counts = pl.sum("lines", "returned_lines")
    others = {name: col(name).sum().over(peers) - col(name) for name in ("lines", "returned_lines")}
    expected = (col("lines") * others["returned_lines"] / others["lines"]).fill_nan(None)
    return (
        weeks.group_by(list(dict.fromkeys([*peers, *group])))
        .agg(counts)
        .with_columns(expected=expected)
        .drop_nulls([*group, "expected"])
        .group_by(*group, "week")
        # Rounded, since floats that are added in another order differ in their last bits.
        .agg(counts, pl.sum("expected").round(3))
        .sort(*group, "week")
    )


def _never_returned(weeks: pl.DataFrame, settings: Labels) -> Iterator[Hold]:
    for group in (["channel"], ["category"], ["channel", "category"]):
        totals = _beside_others(weeks, *group).group_by(group, maintain_order=True)
        few = totals.agg(pl.sum("lines", "returned_lines", "expected")).filter(
            col("expected") >= _ENOUGH_RETURNS,
            col("returned_lines") <= pl.min_horizontal(0.05 * col("expected"), 0.01 * col("lines")),
        )
        for row in few.to_dicts():
            named = {column: row[column] for column in group}
            hold = Hold(
                rule="never_returned",
                returned=row["returned_lines"],
                expected=round(row["expected"]),
                **named,
            )
            weeks = weeks.remove(hold.covers("week"))
            if not any(entry.always_covers(**named) for entry in settings.few_returns):
                yield hold


def _category_gaps(weeks: pl.DataFrame, settings: Labels) -> Iterator[Hold]:
    """Order weeks in which a category that does come back has next to no returns."""
    beside = _beside_others(weeks, "category")
    large = beside.filter(col("returned_lines").sum().over("category") >= _ENOUGH_RETURNS / 2)
    for (category,), rows in large.group_by("category", maintain_order=True):
        for entry in (each for each in settings.few_returns if each.is_about(category=category)):
            rows = rows.remove(col("week").is_between(*entry.dates))
        starts, returned = rows["week"].to_list(), rows["returned_lines"].to_numpy().copy()
        expected = rows["expected"].to_numpy().copy()
        while returned.any():
            start, stop, level, evidence = oddest_stretch(returned, expected, only_low=True)
            seen, due = returned[start:stop].sum(), expected[start:stop].sum()
            if evidence < 1.5 * EVIDENCE or max(level, seen / due) > 0.3:
                break
            # Returns take weeks to come, so by order date a gap fades in and out.
            fade = timedelta(weeks=settings.return_window_days // 7)
            last = starts[stop - 1] + timedelta(6)
            is_over = last + fade < starts[-1]
            yield Hold(
                rule="feed_gap",
                category=category,
                first_order=starts[start] - fade,
                last_order=last + fade if is_over else date.max,
                first_day=starts[start],
                last_day=last if is_over else None,
                returned=seen,
                expected=round(due),
            )
            returned[start:stop] = expected[start:stop] = 0


def _feed_gaps(
    channel: str, orders: pl.DataFrame, returns: pl.DataFrame, end: date, settings: Labels
) -> Iterator[tuple[Hold, date | None]]:
    """Each source's gaps, and then those that only the sources' sum shows. With each, the date
    through which the channel is complete, if the gap is still open."""
    orders = orders.filter(col("order_date").is_between(end - _LONGEST_HISTORY, end))
    start: date = orders.select(pl.min("order_date")).item() or end
    returns = returns.filter(col("order_date").is_between(start, "returned_on"))
    if orders.is_empty() or returns["returned_lines"].sum() < _ENOUGH_RETURNS:
        return

    def numbered(days: pl.Series) -> Array:
        return (days - start).dt.total_days().to_numpy()

    lines = np.bincount(numbered(orders["order_date"]), orders["lines"], (end - start).days + 1)

    def fitted(rows: pl.DataFrame) -> Feed:
        ordered, returned = numbered(rows["order_date"]), numbered(rows["returned_on"])
        return Feed(lines, (ordered, returned, rows["returned_lines"].to_numpy()))

    def shortfalls(feed: Feed, sources: list[str]) -> list[Shortfall]:
        entries = [
            entry
            for entry in settings.few_returns
            if any(entry.is_about(channel=channel, source=source) for source in sources)
        ]
        if not all(entry.first or entry.last for entry in entries):
            return []
        days = ((day - start).days + after for e in entries for after, day in enumerate(e.dates))
        return list(feed.shortfalls([day for day in days if 0 < day < feed.days]))

    total, sources = fitted(returns), returns["source"].unique().sort().to_list()
    found: list[tuple[list[str], Shortfall]] = []
    for source in sources if len(sources) > 1 else []:
        if (rows := returns.filter(source=source))["returned_lines"].sum() >= _ENOUGH_RETURNS:
            gaps = shortfalls(fitted(rows), [source])
            found += [([source], gap) for gap in gaps if total.lacks(gap, gaps)]
    found += [
        (sources, gap)
        for gap in shortfalls(total, sources)
        if not any(
            own.first_order <= gap.first - 7 and gap.last <= own.last + 7 for _, own in found
        )
    ]
    for short, gap in found:
        is_over = gap.complete_through is None
        first_order, last_order = (start + timedelta(d) for d in (gap.first_order, gap.last_order))
        hold = Hold(
            rule="feed_gap",
            channel=channel,
            # Whole weeks, so that a day's new rows seldom move the ends and relabel old months.
            first_order=first_order - timedelta(first_order.weekday()),
            last_order=last_order + timedelta(6 - last_order.weekday()) if is_over else date.max,
            sources=tuple(short),
            first_day=start + timedelta(gap.first),
            last_day=start + timedelta(gap.last) if is_over else None,
            returned=gap.returned,
            expected=round(gap.expected),
        )
        yield hold, None if is_over else start + timedelta(gap.complete_through or 0)
