"""How figures and users' text are written for people."""

import json
import re
from collections.abc import Mapping
from typing import Any

from fitpipe.core.classes import ALL, CLASSES, UNKNOWN

Row = Mapping[str, Any]

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
MISSING = "n/a"
LONGEST_NAME = 100
_BANDS = {
    r"<([-\d.]+)": "under {}{unit}",
    r"([-\d.]+) to <([-\d.]+)": "{} to under {}{unit}",
    r"([-\d.]+)\+": "{}{unit} and over",
}
_UNITS = ("cm", "in", "kg", "lb", "lbs")
_VALUES = {"true": "yes", "false": "no", UNKNOWN: "not known"}
# An interval's end that is 0 or 1 in truth may be this far off in floating point.
_EXACT = 1e-12


def percent(share: float | None) -> str:
    """0.0% means none and 100.0% means all, so a share that would only round to them says so."""
    if share is None:
        return MISSING
    text = f"{share:z.1%}"
    if text == "100.0%" and share < 1 - _EXACT:
        return ">99.9%"
    return "<0.1%" if text == "0.0%" and share > _EXACT else text


def number(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else f"{value:z,.{digits}f}"


def count(lines: float) -> str:
    """Weighted counts need not be whole."""
    return f"{lines:,.0f}" if lines == round(lines) else f"{lines:,.2f}"


def counted(amount: float, noun: str) -> str:
    return f"{count(amount)} {noun}{'' if amount == 1 else 's'}"


def interval(row: Row, column: str) -> str:
    """The ends of a share's interval, from the columns beside it."""
    low, high = row[f"{column}_low"], row[f"{column}_high"]
    return "" if low is None else f"{percent(low)} to {percent(high)}"


def spoken(name: str, joiner: str = " ") -> str:
    """`too_small` as "too small". A user's own class keeps its spelling."""
    return name.replace("_", joiner) if name in CLASSES else name


def segment_values(row: Row) -> list[str]:
    """One for each of the dimension's columns."""
    return [str(row["segment"]), *([] if row["subsegment"] == ALL else [row["subsegment"]])]


def segment_name(row: Row) -> str:
    """As the tables have it: `height_cm = <160`."""
    return f"{row['dimension']} = {', '.join(segment_values(row))}"


def segment_title(row: Row) -> str:
    """As people say it: `height: under 160 cm`."""
    values = segment_values(row)
    columns = row["dimension"].split("+", len(values) - 1)
    return ", ".join(map(_in_words, columns, values))


def _in_words(column: str, value: str) -> str:
    name, _, unit = column.rpartition("_")
    for pattern, words in _BANDS.items():
        if band := re.fullmatch(pattern, value):
            column, unit = (name, f" {unit}") if name and unit in _UNITS else (column, "")
            value = words.format(*band.groups(), unit=unit)
            break
    return f"{column_title(column)}: {_VALUES.get(value, value)}"


def column_title(name: str) -> str:
    """A column, a pair of columns, a rule or a table, in words."""
    return "advice shown" if name == "shown" else name.replace("_", " ").replace("+", " and ")


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST_NAME else f"{text[:LONGEST_NAME]}…"


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)


def as_json(result: object) -> str:
    """Dates become ISO text."""
    return json.dumps(result, allow_nan=False, default=str)
