"""Invented shops, ordinary or with a fault in their returns feed. Days are numbered from 0."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from polars import col

MONDAY = date(2023, 1, 2)


@dataclass(frozen=True)
class Shop:
    days: int
    # One row per line: line, day, category, and `back`, the day that it truly came back or null.
    lines: pl.DataFrame
    # The feed: line, back, source, is_broken (its id matches no order).
    returns: pl.DataFrame
    # The feed at the last published run, a week before.
    earlier_returns: pl.DataFrame | None = None


def usual(rng, daily, days=None, volume=1.0, rate=1.0, booked=None, launch=0):
    """Orders of one to four lines that tend to come back together, in one parcel.

    `volume` and `rate` scale each day's orders and their return rate. `booked` maps the day that
    a parcel arrives to the day that it is booked. Jeans are sold from `launch`.
    """
    days = days or history(rng)
    day = np.arange(days)
    weekly = rng.lognormal(0, 0.15, 7)[day % 7] * rng.lognormal(0, 0.1, days)
    growth = np.exp(rng.normal(0, 0.3) * (day / days - 0.5))
    order_day = np.repeat(day, rng.poisson(daily / 1.6 * weekly * growth * volume))
    sizes = rng.choice([1, 2, 3, 4], len(order_day), p=[0.6, 0.25, 0.1, 0.05])
    mean_delay = rng.uniform(6, 15)
    back = order_day + 2 + rng.gamma(3, mean_delay / 3, len(order_day)).astype(int)
    back = booked(back) if booked else back
    # The rate wanders by about 5% from week to week.
    chance = rng.uniform(0.15, 0.4) * rng.lognormal(0, 0.05, days // 7 + 1)[day // 7] * rate
    chance = chance[order_day] * rng.gamma(4, 1 / 4, len(order_day))
    order_day, back, chance = (np.repeat(each, sizes) for each in (order_day, back, chance))
    jeans = rng.uniform(0.08, 0.3)
    category = rng.choice(5, len(back), p=[jeans, *[(1 - jeans) / 4] * 4])
    category[(category == 0) & (order_day < launch)] = 1
    is_back = rng.random(len(back)) < chance * np.array([1.2, 1.3, 1, 0.8, 0.4])[category]
    names = pl.Series(["jeans", "dresses", "tops", "coats", "socks"])
    lines = pl.DataFrame({"day": order_day, "category": names.gather(category), "back": back})
    lines = lines.with_row_index("line").with_columns(
        back=pl.when(pl.Series(is_back) & (col("back") < days)).then("back")
    )
    returns = lines.drop_nulls().select("line", "back", source=pl.lit("returns"), is_broken=False)
    return Shop(days, lines, returns)


def history(rng):
    return int(rng.integers(270, 730))


def _between(rng, days, length):
    """A random stretch of this length, and whether each day is in it."""
    start = rng.integers(30, days - length)
    return start, (np.arange(days) >= start) & (np.arange(days) < start + length)


def _some(rng, shop, share):
    return pl.Series(rng.random(shop.returns.height) < share)


def seasonal(rng, daily):
    days = history(rng)
    phase = 2 * np.pi * (np.arange(days) / 365 + rng.random())
    rate = 1 + rng.uniform(0.05, 0.25) * np.sin(phase + rng.uniform(0, 6))
    return usual(rng, daily, days, np.exp(rng.uniform(0.5, 1.5) * np.sin(phase)), rate)


def closed_at_weekends(rng, daily):
    days = history(rng)
    volume = np.arange(days) % 7 < 5
    return usual(rng, daily, days, volume, booked=lambda d: np.where(d % 7 < 5, d, d - d % 7 + 7))


def _late(rng, start, length, clearing):
    """Parcels that arrive in a stretch are booked in the days after it."""

    def booked(day):
        is_late = (day >= start) & (day < start + length)
        return np.where(is_late, start + length + rng.integers(0, clearing, len(day)), day)

    return booked


def holiday(rng, daily):
    days, length = history(rng), rng.integers(4, 22)
    start, is_closed = _between(rng, days, length)
    return usual(rng, daily, days, ~is_closed, booked=_late(rng, start, length, 3))


def backlog(rng, daily):
    days, length = history(rng), rng.integers(7, 29)
    start, _ = _between(rng, days - 14, length)
    return usual(rng, daily, days, booked=_late(rng, start, length, rng.integers(3, 15)))


def sale(rng, daily):
    days = history(rng)
    _, is_on = _between(rng, days, rng.integers(4, 29))
    volume, rate = (np.where(is_on, rng.uniform(*span), 1) for span in ((2, 5), (0.6, 1.3)))
    return usual(rng, daily, days, volume, rate)


def return_fee(rng, daily):
    days = history(rng)
    is_charged = np.arange(days) >= rng.integers(60, days - 30)
    return usual(rng, daily, days, rate=np.where(is_charged, rng.uniform(0.7, 0.9), 1))


def slower_carrier(rng, daily):
    days = history(rng)
    start, slower = rng.integers(60, days - 60), rng.integers(2, 8)
    return usual(rng, daily, days, booked=lambda day: np.where(day >= start, day + slower, day))


def new_category(rng, daily):
    days = history(rng)
    return usual(rng, daily, days, launch=days - rng.integers(10, 200))


ORDINARY = {
    "Steady": usual,
    "Tiny": lambda rng, _: usual(rng, rng.uniform(0.5, 8)),
    "Seasonal": seasonal,
    "Closed at weekends": closed_at_weekends,
    "Closed for a holiday": holiday,
    "A sale": sale,
    "A backlog that clears": backlog,
    "A new return fee": return_fee,
    "A slower carrier": slower_carrier,
    "A new category": new_category,
}


def silent_source(rng, daily):
    shop, length = usual(rng, daily), rng.integers(60, 150)
    start = shop.days - length if rng.random() < 0.5 else _between(rng, shop.days, length)[0]
    is_second = _some(rng, shop, rng.uniform(0.2, 0.6))
    returns = shop.returns.with_columns(
        source=pl.when(is_second).then(pl.lit("stores")).otherwise("source")
    )
    is_silent = col("back").is_between(start, start + length)
    return replace(shop, returns=returns.remove(is_silent, source="stores"))


def missing_weeks(rng, daily, share=None, length=None):
    shop, length = usual(rng, daily), length or rng.integers(14, 43)
    start, _ = _between(rng, shop.days - 30, length)
    is_missing = _some(rng, shop, share or rng.uniform(0.4, 0.8))
    in_gap = col("back").is_between(start, start + length - 1)
    return replace(shop, returns=shop.returns.remove(in_gap, is_missing))


def broken_ids(rng, daily):
    shop = usual(rng, daily)
    is_recent = col("back") >= shop.days - rng.integers(28, 71)
    is_broken = is_recent & _some(rng, shop, rng.uniform(0.3, 0.7))
    return replace(shop, returns=shop.returns.with_columns(is_broken=is_broken))


def no_jeans(rng, daily):
    """For all time, or from a date."""
    shop = usual(rng, daily)
    start = 0 if rng.random() < 0.5 else rng.integers(60, shop.days - 90)
    jeans = shop.lines.filter(col("back") >= start, category="jeans")
    return replace(shop, returns=shop.returns.join(jeans, on="line", how="anti"))


def stall_and_stray(rng, daily):
    shop = usual(rng, daily)
    stray = shop.returns.sort("back").tail(1)
    before = shop.returns.filter(col("back") < shop.days - rng.integers(21, 61))
    return replace(shop, returns=pl.concat([before, stray]))


def cut_file(rng, daily):
    shop = usual(rng, daily)
    returns = shop.returns.filter(_some(rng, shop, rng.uniform(0.5, 0.95)))
    earlier = shop.returns.filter(col("back") < shop.days - 7)
    return replace(shop, returns=returns, earlier_returns=earlier)


FAULTS = {
    "One of two sources silent for 2 to 5 months": silent_source,
    "40% to 80% missing for 2 to 6 weeks": missing_weeks,
    "30% to 70% of ids broken in the last 4 to 10 weeks": broken_ids,
    "No returns for jeans, ever or since a date": no_jeans,
    "Stalled for 3 to 9 weeks, plus a stray": stall_and_stray,
    "An unsorted file cut to 50% to 95%": cut_file,
}
