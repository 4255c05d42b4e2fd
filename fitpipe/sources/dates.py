"""Read the usual spellings of a date or a time."""

import re
from datetime import datetime

import polars as pl

from fitpipe.core.frames import encoded
from fitpipe.sources.values import as_string, clean, where

ORDERS = ("dmy", "mdy", "ymd")

_TIMESTAMP = pl.Datetime("us")
_EARLIEST, _LATEST = datetime(1971, 1, 1), datetime(2100, 1, 1)

_MONTHS = (
    "january januar janvier jan jän janv enero gennaio januari",
    "february februar février feb févr febrero febbraio februari",
    "march märz mars mar mär mrz marzo maart",
    "april avril apr avr abril aprile",
    "may mai mayo maggio mei",
    "june juni juin jun junio giugno",
    "july juli juillet jul juil julio luglio",
    "august août aug agosto augustus",
    "september septembre sep sept septiembre settembre",
    "october oktober octobre oct okt octubre ottobre",
    "november novembre nov noviembre",
    "december dezember décembre dec dez déc diciembre dicembre",
)
MONTH_OF = {name: n for n, names in enumerate(_MONTHS, start=1) for name in names.split()}
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "bst": 1, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_DAY = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son)[a-z]*[.,\s]+)?"
    r"(?<a>[0-9]{1,4}|[a-zäéû]{3,9})(?:st|nd|rd|th)?(?<gap>[-/.,\s]+)"
    r"(?<b>[0-9]{1,2}|[a-zäéû]{3,9})(?:st|nd|rd|th)?[-/.,\s]+(?<c>[0-9]{1,4})(?:t|,|,? at)?$"
)
_CLOCK = (
    r"^(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9]|60)(?:[.,](?<fraction>[0-9]{1,9}))?)?"
    r" ?(?:(?<half>[ap])\.?m\.?|uhr)? ?(?<zone>[a-z]{1,4})?"
    r" ?(?:(?<sign>[+-])(?<hours>[01]?[0-9]):?(?<minutes>[0-5][0-9])?)?$"
)
_COMPACT = r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z| UTC| ?[+-][\d:]+)?)?")


def parse(values: pl.Series, order: str | None = None) -> pl.DataFrame:
    """`time`, null if unreadable; `is_utc`, or else it is on a local clock; and `is_day`.

    Where a date such as 03/04/2026 needs an `order` and none is given, `time` is null too. Its
    readings are then in further columns named for `ORDERS`, beside `is_dotted`.
    """
    if isinstance(values.dtype, pl.Datetime | pl.Date):
        return _typed(values)
    strings = as_string(values)
    parsed = _typed(_iso(strings))
    if parsed["time"].null_count() == strings.null_count():
        return parsed
    is_left = parsed["time"].is_null()
    spelled = _spelled(where(is_left, strings), order)
    return spelled.with_columns(pl.when(is_left).then(c.name).otherwise(c) for c in parsed)


def _plausible(time: pl.Expr) -> pl.Expr:
    """Systems write 0001-01-01, 1970-01-01 or 9999-12-31 for a date that they do not have."""
    return pl.when(time.is_between(_EARLIEST, _LATEST)).then(time)


def _typed(values: pl.Series) -> pl.DataFrame:
    times = values.cast(_TIMESTAMP, strict=False)
    return times.to_frame("time").select(
        time=_plausible(pl.col("time")),
        is_utc=getattr(values.dtype, "time_zone", None) is not None,
        is_day=values.dtype == pl.Date,
    )


def _iso(strings: pl.Series) -> pl.Series:
    """The values in the ISO 8601 form of the first, which is nearly always all of them."""
    found = _ISO.fullmatch(str(strings.drop_nulls().first()))
    if not found:
        return pl.repeat(None, len(strings), dtype=_TIMESTAMP, eager=True)
    gap, seconds, fraction, zone = found.groups()
    if gap is None:
        return strings.str.to_date("%Y-%m-%d", strict=False)
    form = f"%Y-%m-%d{gap}%H:%M{':%S' if seconds else ''}{'%.f' if fraction else ''}"
    if zone not in (None, "Z", " UTC", "+00:00", "+00"):
        return strings.str.to_datetime(f"{form}%#z", time_unit="us", strict=False, cache=False)
    times = strings.str.to_datetime(form + (zone or ""), time_unit="us", strict=False, cache=False)
    return times.dt.replace_time_zone("UTC") if zone else times


def _spelled(strings: pl.Series, order: str | None) -> pl.DataFrame:
    """Days and times of day are each few, so each distinct one is read once."""
    compact_time = rf"{_COMPACT}T?([0-9]{{2}})([0-9]{{2}})([0-9]{{2}})(Z?)$"
    text = strings.str.head(100).str.strip_chars().str.replace(compact_time, "$1-$2-$3 $4:$5:$6$7")
    # Positions are in bytes, and slices in characters, so they are counted from the end.
    clock_length = text.str.len_bytes() - text.str.find(r"[0-9]{1,2}:")
    cut = text.str.len_chars().cast(pl.Int64) - clock_length.fill_null(0)
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    counted = number.to_frame("n").select(_counted(pl.col("n"))).to_series()
    days, day_places = encoded(where(counted.is_null(), text.str.head(cut)))
    clocks, clock_places = encoded(text.str.slice(cut))
    parts = _days(days, order)[day_places].hstack(_clocks(clocks)[clock_places])
    is_count = counted.is_not_null()
    return parts.with_columns(pl.col("time", *ORDERS) + pl.col("clock")).select(
        *ORDERS,
        "is_dotted",
        time=pl.col("time").fill_null(counted),
        is_utc=pl.when(is_count).then(number > 1e8).otherwise("is_utc"),
        is_day=pl.when(is_count).then((number < 1e8) & (number % 1 == 0)).otherwise("is_day"),
    )


def _parts(text: pl.Series, pattern: str) -> pl.DataFrame:
    lowered = (
        clean(pl.col("text")).str.to_lowercase().str.replace(f"{_COMPACT}(?:\\.0)?$", "$1-$2-$3")
    )
    found = (
        text.to_frame("text")
        .select(lowered)
        .with_columns(found=pl.col("text").str.extract_groups(pattern))
    )
    return found.unnest("found")


def _days(text: pl.Series, order: str | None) -> pl.DataFrame:
    a, b, c, gap = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("gap")
    parts = _parts(text, _DAY).with_columns(dmy=_day(c, b, a), mdy=_day(c, a, b), ymd=_day(a, b, c))
    settled = (
        pl.when(a.str.contains("^[0-9]{4}$"))
        .then("ymd")
        .when(a.is_in(list(MONTH_OF)))
        .then("mdy")
        .when(b.is_in(list(MONTH_OF)))
        .then("ymd" if order == "ymd" else "dmy")
        .otherwise(order)
    )
    is_open = a.str.contains("^[0-9]{1,2}$") & ~b.is_in(list(MONTH_OF)) & pl.lit(order is None)
    return parts.select(
        time=settled,
        dmy=pl.when(is_open).then("dmy"),
        mdy=pl.when(is_open).then("mdy"),
        ymd=pl.when(is_open & (gap == "-")).then("ymd"),
        is_dotted=gap.str.starts_with("."),
    )


def _day(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    full_year = pl.when(year.str.len_bytes() == 2).then("20" + year).otherwise(year)
    numbered = month.replace({name: str(number) for name, number in MONTH_OF.items()})
    written = pl.concat_str(full_year, numbered, day, separator="-")
    return _plausible(written.str.to_date("%Y-%m-%d", strict=False).cast(_TIMESTAMP))


def _clocks(text: pl.Series) -> pl.DataFrame:
    """The time since midnight, less any offset. Null if it is no time of day."""

    def count(part: pl.Expr | str) -> pl.Expr:
        return (pl.col(part) if isinstance(part, str) else part).cast(pl.Int64).fill_null(0)

    hour, half, is_day = pl.col("hour").cast(pl.Int64), pl.col("half"), pl.col("text").is_null()
    hour = (
        pl.when(is_day)
        .then(0)
        .when(half.is_null() & (hour < 24))
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "p"))
    )
    zone = pl.col("zone").fill_null("z").replace_strict(_ZONES, default=None)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset = zone * 60 + sign * (count("hours") * 60 + count("minutes"))
    seconds = (hour * 60 + count("minute") - offset) * 60 + count("second")
    fraction = count(pl.col("fraction").str.pad_end(6, "0").str.head(6))
    return _parts(text, _CLOCK).select(
        clock=(seconds * 10**6 + fraction).cast(pl.Duration("us")),
        is_utc=pl.col("zone").is_not_null() | pl.col("sign").is_not_null(),
        is_day=is_day,
    )


def _counted(number: pl.Expr) -> pl.Expr:
    """A spreadsheet's count of days, or a Unix count of seconds, milliseconds or microseconds."""
    microseconds = (
        pl.when(number.is_between(32_874, 73_051))
        .then(((number - 25_569) * 86_400).round() * 1e6)
        .when(number.is_between(6e8, 4e9))
        .then(number * 1e6)
        .when(number.is_between(6e11, 4e12))
        .then(number * 1e3)
        .when(number.is_between(6e14, 4e15))
        .then(number)
    )
    return microseconds.round().cast(pl.Int64).cast(_TIMESTAMP)
