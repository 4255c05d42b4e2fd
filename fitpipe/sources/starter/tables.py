"""Look into a file before any settings say what it is."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from fitpipe.core.frames import stack
from fitpipe.core.inputs import COLUMNS
from fitpipe.sources import formats, presets, values
from fitpipe.sources.reading import CAUSE, Choose, Options, Reading, key
from fitpipe.sources.starter.headers import is_header
from fitpipe.sources.units import reaching


@dataclass(frozen=True)
class Table:
    """A file, or one sheet of a workbook that has several."""

    folder: Path
    name: str
    sheet: str | None
    headers: tuple[str, ...]


def tables_in(folder: Path, name: str) -> list[Table]:
    with reaching(name):
        sheets = formats.sheets(_reading(folder, name, None, lambda _: {}))
        return [
            Table(folder, name, sheet, _headers(folder, name, sheet))
            for sheet in (sheets if len(sheets) > 1 else [None])
        ]


def first_rows(tables: Iterable[Table], headers: Collection[str], limit: int) -> pl.DataFrame:
    """The tables' first rows under these headers, as text. Lists and records are left out."""
    frames = [pl.DataFrame(schema=dict.fromkeys(headers, pl.String))]
    for frame in (frame for table in tables for frame in _frames(table, headers)):
        plain = values.plain(frame.head(limit).drop(pl.selectors.nested()))
        text = pl.DataFrame([values.as_string(c) for c in plain if c.name in headers])
        frames.append(text.select(values.clean(pl.all())))
        if (limit := limit - frame.height) <= 0:
            break
    return stack(frames)


@cache
def known_keys(folder: Path) -> frozenset[str]:
    """The keys of the input columns' names, and of the headers that presets need."""
    exports = (export for preset in presets.available(folder).values() for export in preset.export)
    own = (name for kind in COLUMNS.values() for name in kind)
    return frozenset(map(key, (*own, *(header for export in exports for header in export.needs))))


class _Unmapped(Reading):
    def likeness(self, cells: Sequence[str | None]) -> tuple[int, int]:
        filled = [cell for cell in cells if cell and cell.strip()]
        words = {cell for cell in filled if len(cell) < 200 and not any(map(str.isdigit, cell))}
        known = sum(key(cell) in self.wanted or is_header(cell) for cell in words)
        # One such word may be a title, or a value: "Returns", "Size".
        return (known, 2) if known > 1 else (0, len(filled))


class _HeadersSeen(Exception):
    pass


def _reading(folder: Path, name: str, sheet: str | None, choose: Choose) -> Reading:
    options = Options(sheet=sheet, section="its source", reported={"cp1252"})
    return _Unmapped(folder / name, name, options, known_keys(folder), choose)


def _headers(folder: Path, name: str, sheet: str | None) -> tuple[str, ...]:
    headers: list[str] = []

    def note_and_stop(found: Sequence[str]) -> dict[str, int]:
        headers.extend(found)
        raise _HeadersSeen

    with suppress(_HeadersSeen):
        next(formats.raw_frames(_reading(folder, name, sheet, note_and_stop)), None)
    return tuple(headers)


def _frames(table: Table, headers: Collection[str]) -> Iterator[pl.DataFrame]:
    def choose(found: Sequence[str]) -> dict[str, int]:
        return {header: found.index(header) for header in headers if header in found}

    with reaching(table.name):
        for frame in formats.raw_frames(_reading(table.folder, table.name, table.sheet, choose)):
            yield frame.filter(pl.col(CAUSE).is_null()) if CAUSE in frame else frame
