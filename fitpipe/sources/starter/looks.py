"""What a column's values look like. Each measure is a share, of the cells that hold anything."""

from collections.abc import Callable

import polars as pl

from fitpipe.core.settings.labels import Labels
from fitpipe.labels.reasons import read_reasons
from fitpipe.labels.size_systems import read_size
from fitpipe.labels.words import DIRECTIONS
from fitpipe.sources import dates, garments, statuses, values

_TEXTS = 500  # enough to judge by, where each is read in Python
# What a column about returns says of a line that was kept. DuckDB reads this pattern too.
KEPT = r"(?i)^(0(\.0)?|false|n|no|nein|non|nee|n/?a|none|nat|-+|kept|(not?|non)[ _-]?return(ed)?)?$"


def dated(column: pl.Series) -> float:
    """Dates in any form, which many plain numbers are."""
    parsed = dates.parse(_given(column))
    times = (name for name in ("time", *dates.ORDERS) if name in parsed)
    return _mean(parsed.select(pl.coalesce(times).is_not_null()).to_series())


def written_dates(column: pl.Series) -> float:
    return 0 if numeric(column) > 0.5 else dated(column)


def numeric(column: pl.Series) -> float:
    return _mean(_given(column).str.contains(r"^[-+]?[\d.,]+$"))


def flags(column: pl.Series) -> float:
    return _mean(values.flag(_given(column)).is_not_null())


def identifiers(column: pl.Series) -> float:
    """Neither dates, amounts, email addresses nor prose."""
    is_other = _given(column).str.contains(r"@|^-?\d+[.,]([1-9]\d?|0[1-9])$|^.{80}")
    return 1 - max(_mean(is_other), written_dates(column))


def sizes(column: pl.Series) -> float:
    return _share(column, read_size)


def sizes_in_words(column: pl.Series) -> float:
    """Sizes that nothing else resembles: letters and ages, of which M and F are not a range."""
    if column.n_unique() < 3:
        return 0
    return _share(column, lambda text: read_size(text).keys() & {"letter", "age"})


def variants(column: pl.Series) -> float:
    return _share(column, garments.size_in) * (1 - numeric(column))


def names_with_sizes(column: pl.Series) -> float:
    return _share(column, lambda name: garments.split_name(name)[1])


def reasons(column: pl.Series) -> float:
    return _meaning(column, pl.col("meaning") != "unmapped")


def directions(column: pl.Series) -> float:
    return _meaning(column, pl.col("meaning").is_in(DIRECTIONS))


def fit_reasons(column: pl.Series) -> float:
    """Reasons, among which are both complaints about size and others."""
    meanings = set(read_reasons(_given(column).head(_TEXTS), Labels())["meaning"])
    of_size = meanings & {"too_small", "too_large", "no_direction"}
    is_mixed = of_size and meanings & {"taste", "faulty"}
    return reasons(column) if is_mixed and sizes(column) < 0.5 else 0


def returned(column: pl.Series) -> float:
    """The share of all rows in which a column about returns says that there was one."""
    return _mean(~column.fill_null("").str.contains(KEPT))


def order_statuses(column: pl.Series) -> float:
    """Statuses on every row, of which some end an order and some do not."""
    if column.null_count() > len(column) / 20 or is_prose(column) or flags(column):
        return 0
    read = statuses.flagged(column.to_frame("cancelled"), "orders", {})["cancelled"]
    return flags(read) if values.flag(read).drop_nulls().n_unique() == 2 else 0


def is_prose(column: pl.Series) -> bool:
    """Whether it has too many values to be a list to choose from."""
    return column.head(_TEXTS).n_unique() > 60


def is_counter(ids: pl.Series) -> bool:
    """Whether distinct ids merely number the rows."""
    numbers = ids.cast(pl.Int64, strict=False).drop_nulls().sort()
    return len(numbers) >= 10 and numbers[-1] - numbers[0] + 1 == len(ids)


def _meaning(column: pl.Series, test: pl.Expr) -> float:
    texts = _given(column).head(_TEXTS)
    return _mean(texts.is_in(read_reasons(texts, Labels()).filter(test)["reason"].implode()))


def _given(column: pl.Series) -> pl.Series:
    return column.filter(values.is_given(column))


def _share(column: pl.Series, test: Callable[[str], object]) -> float:
    counts = _given(column).head(_TEXTS).str.head(200).rename("text").value_counts().rows()
    return sum(n for text, n in counts if test(text)) / (sum(n for _, n in counts) or 1)


def _mean(tests: pl.Series) -> float:
    return int(tests.sum()) / (len(tests) or 1)
