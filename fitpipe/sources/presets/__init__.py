"""Platforms' exports as ordinary sources. Each preset is a TOML file here.

A preset has an `export` for each report that it knows: the headers that the report `needs`, those
it also `reads`, and a `query` from them to the input columns. The query sees a table `raw` of
text, with a `unit` and a `row` that it passes on. `reasons` translates codes into words.
"""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from pydantic import BaseModel

from fitpipe.core.database import connect, select
from fitpipe.core.inputs import Kind
from fitpipe.sources import values
from fitpipe.sources.reading import CAUSE, ROW, UNIT, key

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FOLDER = Path(__file__).parent


class OrderFields(BaseModel, frozen=True):
    """Says that an order's own fields are on its first row alone."""

    order: str
    line_headers: tuple[str, ...]  # how the other headers start


class Export(BaseModel, frozen=True, extra="forbid"):
    """One report of a platform."""

    kind: Kind
    title: str
    needs: tuple[str, ...]
    reads: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()  # headers that tell it from other files, if `needs` cannot
    order_fields: OrderFields | None = None
    query: str

    def lacks(self, headers: Sequence[str]) -> list[str]:
        found = set(map(key, headers))
        return [header for header in self.needs if key(header) not in found]

    def describes(self, headers: Sequence[str]) -> bool:
        """Whether a file of unknown origin is this report."""
        return not self.lacks(headers) and set(self.signs) <= set(headers)

    def wanted(self) -> dict[str, str]:
        """The headers to read, under names that no input column has."""
        return {f":{self.title}:{header}": header for header in (*self.needs, *self.reads)}

    def is_in(self, raw: pl.DataFrame) -> bool:
        return next(iter(self.wanted())) in raw

    def apply(self, raw: pl.DataFrame, headers: dict[str, str], kept: set[str]) -> pl.DataFrame:
        """The query's rows, beside the other columns of their raw rows. `kept` ones override it."""
        raw = self._filled_down(raw, self.wanted() | headers)
        made = _run(self.query, raw, self.wanted())
        others = raw.drop(*self.wanted(), *set(made.columns) - kept - {UNIT, ROW}, strict=False)
        made = made.drop(kept, strict=False)
        rows = made.join(others, on=[UNIT, ROW], how="left")
        if CAUSE in raw:
            broken = raw.select(UNIT, ROW, CAUSE).drop_nulls(CAUSE)
            rows = pl.concat([rows, broken.join(rows, on=[UNIT, ROW], how="anti")], how="diagonal")
        return rows.sort(UNIT, ROW, *made.drop(UNIT, ROW).columns)

    def _filled_down(self, raw: pl.DataFrame, headers: dict[str, str]) -> pl.DataFrame:
        if not (fields := self.order_fields):
            return raw
        of_line = tuple(map(key, fields.line_headers))
        order = next(name for name, header in headers.items() if header == fields.order)
        names = [n for n in raw.columns if n in headers and not key(headers[n]).startswith(of_line)]
        text = raw.with_columns(values.distinctly(raw[name], lambda text: text) for name in names)
        first = pl.col(names).drop_nulls().first().over(UNIT, order)
        return text.with_columns(pl.when(pl.col(order).is_not_null()).then(first))


class Preset(BaseModel, frozen=True, extra="forbid"):
    export: tuple[Export, ...] = ()
    reasons: dict[str, str] = {}

    def exports(self, kind: Kind) -> list[Export]:
        return [export for export in self.export if export.kind == kind]

    def translated(self, raw: pl.DataFrame) -> pl.DataFrame:
        if not self.reasons or "reason" not in raw:
            return raw
        words = values.distinctly(raw["reason"], lambda r: values.whole(r).replace(self.reasons))
        return raw.with_columns(words)


def names() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.toml"))


@cache
def preset(name: str | None) -> Preset:
    if name is None:
        return Preset()
    return Preset.model_validate(tomllib.loads((FOLDER / f"{name}.toml").read_text("utf-8")))


@cache
def _database() -> "DuckDBPyConnection":
    return connect()


def _run(query: str, raw: pl.DataFrame, wanted: dict[str, str]) -> pl.DataFrame:
    def text(name: str) -> pl.Expr:
        if name not in raw:
            return pl.lit(None, pl.String)
        column = raw[name]
        if column.dtype.is_nested():
            return pl.struct(v=name).struct.json_encode().str.json_path_match("$.v")
        return values.clean(pl.lit(values.as_string(column)))

    table = raw.select(unit=UNIT, row=ROW, **{header: text(n) for n, header in wanted.items()})
    with _database().cursor() as cursor:
        made = select(cursor, query, None, {"raw": table})
    return made.rename({"unit": UNIT, "row": ROW})
