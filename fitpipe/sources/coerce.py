"""Give raw rows their types, and set aside those that cannot be used."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_, or_

import polars as pl

from fitpipe.core.errors import InputError
from fitpipe.core.frames import present
from fitpipe.core.inputs import COLUMNS, PROBABILITIES, RETURN_CLUES, Batch, Kind, Type, Unit
from fitpipe.core.settings import Settings, Source
from fitpipe.sources import values
from fitpipe.sources.columns import ROW_NEEDS
from fitpipe.sources.reading import CAUSE, ROW, UNIT
from fitpipe.sources.times import DATED, DateOrder, placed

# The rows that a fault applies to, and its cause.
Fault = tuple[pl.Series, pl.Expr]

_SUM_TOLERANCE = 0.02  # three shares rounded to two places can be 0.015 out
_MOST_DAYS = 3650
_SIZES = ("size", "exchange_size", "recommended_size")
_MONTH = (
    "(jan|feb|f[eé]v|m[aä]r|mrz|a[pvb]r|ma[yig]|ju[nli]|a[uo][gû]|ago|sep|o[ck]t|nov|d[eéi][cz])"
)
_SIZE_AS_DATE = (
    r"(?i)^(\d{4}-\d\d-\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}\b)"
    rf"|^\d\d?[-. ]+{_MONTH}\w?\.?(-\d+)?$|^{_MONTH}\w?[-. ]+\d\d?$"
)
_UNREADABLE = {
    Type.ID: "was rounded, as by a spreadsheet, and has lost digits",
    Type.FLAG: "is neither yes nor no",
    Type.DAYS: f"is not a whole number from 0 to {_MOST_DAYS}",
    Type.PROBABILITY: "is not a number from 0 to 1",
    Type.CLASS: "is not too_small, fit or too_large",
    **dict.fromkeys(DATED, "is not a date"),
}


class Coercion:
    """The typing of one source's rows."""

    def __init__(self, source: Source, units: Sequence[Unit], settings: Settings) -> None:
        self._source, self._units, self._settings = source, units, settings
        self._types = COLUMNS[source.kind]
        self._dates = DateOrder(source.date_order, self._date_order_error)

    def batch(self, raw: pl.DataFrame) -> Batch:
        source, types, shop = self._source, self._types, self._settings.timezone
        names = [name for name in raw.columns if name not in (UNIT, ROW, CAUSE)]
        if nested := [name for name in names if raw[name].dtype.is_nested()]:
            raise self._error(raw[UNIT][0], f"{nested[0]} holds lists. Give it plain values.")
        if CAUSE in raw:
            # The fields of a misshapen row may have shifted. A shifted id only matches nothing.
            others = [name for name in names if types.get(name) is not Type.ID]
            raw = raw.with_columns(pl.when(pl.col(CAUSE).is_null()).then(pl.col(others)))
        times = self._dates.parse(raw, [name for name in names if types.get(name) in DATED])
        typed = {n: times[n]["time"] if n in times else self._typed(raw, n) for n in names}
        is_return = source.kind == "returns"
        # A return needs its customer only for want of an order.
        strict = {n: column for n, column in typed.items() if not is_return or n != "customer_id"}
        faults = [*_unreadable(raw, strict, types), *_incomplete(source.kind, typed)]
        columns = {name: typed[name] for name in names if name not in times}
        for name, parsed in times.items():
            columns |= placed(name, types[name], parsed, raw[UNIT], source.timezone or shop, shop)
        if source.id_prefix and "order_id" in columns:
            columns["order_id"] = source.id_prefix + columns["order_id"]
        rows = pl.DataFrame({"unit": raw[UNIT], **columns})
        return _split(raw, rows, faults, present(rows, *RETURN_CLUES) if is_return else [])

    def _typed(self, raw: pl.DataFrame, name: str) -> pl.Series:
        column = raw[name]
        match self._types.get(name):
            case Type.ID:
                return values.identifier(column, shopify=self._source.shopify_ids)
            case Type.FLAG:
                return values.flag(column)
            case Type.CLASS:
                return values.fit_class(column)
            case Type.PROBABILITY:
                shares = values.number(column)
                return values.where(shares.is_between(0, 1), shares)
            case Type.DAYS:
                days = values.number(column)
                is_whole = days.is_between(0, _MOST_DAYS) & (days % 1 == 0)
                return values.where(is_whole, days).cast(pl.Int32)
            case None if name in self._settings.band_edges():
                return self._measure(column, raw[UNIT])
        if name in _SIZES:
            return self._size(column, raw)
        if name == "comment":
            return values.distinctly(column, lambda text: text)
        return values.category(
            column, values.whole if name.endswith("reason") else lambda text: text
        )

    def _size(self, column: pl.Series, raw: pl.DataFrame) -> pl.Series:
        sizes = values.size(column)
        is_date = values.distinctly(sizes, lambda size: size.str.contains(_SIZE_AS_DATE))
        if is_date.any():
            unit, row = raw.filter(is_date).select(UNIT, ROW).row(0)
            raise self._error(
                unit,
                f'row {row}: {column.name} is the date "{sizes.filter(is_date)[0]:.10}". A '
                "spreadsheet such as Excel turns a size like 8-10 into a date. Export the file "
                "again and use it unopened, or import that column as text.",
            )
        return sizes

    def _measure(self, column: pl.Series, unit: pl.Series) -> pl.Series:
        """A stray word is null. Three or more in a file, and fewer numbers, are a mistake."""
        # "170 cm" is a number in `height_cm`.
        numbers = values.number(column, unit=column.name.rpartition("_")[2])
        if numbers.null_count() == column.null_count():
            return numbers
        is_word = pl.col("is_word")
        cells = pl.DataFrame({"unit": unit, "is_word": numbers.is_null()})
        judged = cells.filter(values.is_given(column)).group_by("unit")
        wordy = judged.agg((is_word.mean() > 0.5) & (is_word.sum() >= 3)).filter(is_word)
        if wordy.height:
            raise self._error(
                min(wordy["unit"]),
                f"{column.name} is cut into bands, but most of its values are not numbers. "
                "Give plain numbers, without units, or list `segments` without it.",
            )
        return numbers

    def _date_order_error(self, unit: int, problem: str) -> InputError:
        return self._error(
            unit,
            f'{problem}. Set date_order = "dmy", "mdy" or "ymd" under '
            f"[sources.{self._source.kind}] in fitpipe.toml.",
        )

    def _error(self, unit: int, problem: str) -> InputError:
        return InputError(f"{self._units[unit].name}: {problem}")


def _unreadable(
    raw: pl.DataFrame, typed: Mapping[str, pl.Series], types: Mapping[str, Type]
) -> list[Fault]:
    faults = [(raw[CAUSE].is_not_null(), pl.col(CAUSE))] if CAUSE in raw else []
    for name, column in typed.items():
        if types.get(name) in _UNREADABLE and column.null_count() > raw[name].null_count():
            is_unread = values.is_given(values.where(column.is_null(), raw[name]))
            hint = ", nor a known status" if name == "cancelled" else ""
            faults.append((is_unread, pl.lit(f"{name} {_UNREADABLE[types[name]]}{hint}")))
    return faults


def _incomplete(kind: Kind, typed: Mapping[str, pl.Series]) -> list[Fault]:
    faults = []
    for need in ROW_NEEDS[kind]:
        options = [option for option in need if set(option) <= set(typed)]
        if all(any(typed[name].has_nulls() for name in option) for option in options):
            gaps = (reduce(or_, (typed[name].is_null() for name in option)) for option in options)
            is_unmet = reduce(and_, gaps)
            wording = ", nor ".join(" + ".join(option) for option in options)
            faults.append((is_unmet, pl.lit(f"no {wording}")))
    if set(PROBABILITIES) <= set(typed):
        small, fit, large = (typed[name] for name in PROBABILITIES)
        is_off = (small + fit + large - 1).abs() > _SUM_TOLERANCE
        faults.append((is_off, pl.lit("the three probabilities do not add up to 1")))
    return faults


def _split(raw: pl.DataFrame, rows: pl.DataFrame, faults: list[Fault], clues: list[str]) -> Batch:
    """A row is rejected for the first of its faults."""
    causes = [pl.when(applies).then(cause) for applies, cause in faults if applies.any()]
    if not causes:
        schema = {"unit": pl.UInt32, "row": pl.Int64, "cause": pl.String}
        return Batch(rows, pl.DataFrame(schema=schema).hstack(rows.select(clues).clear()))
    judged = raw.select(unit=UNIT, row=pl.col(ROW).cast(pl.Int64), cause=pl.coalesce(causes))
    rejected = judged.with_columns(rows[name] for name in clues).drop_nulls("cause")
    return Batch(rows.filter(judged["cause"].is_null()), rejected)
