"""Tell what a file is from its headers and its name."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from textwrap import shorten
from typing import Any, get_args

from fitpipe.core.errors import InputError
from fitpipe.core.inputs import COLUMNS, DESCRIBES_LINES, Kind
from fitpipe.core.settings.scoring import USUAL_SEGMENTS
from fitpipe.sources import columns, formats, presets
from fitpipe.sources.reading import Options, Reading, key
from fitpipe.sources.units import reaching

# A file can have the columns of several kinds. Without a hint, the most particular wins.
_MOST_PARTICULAR: tuple[Kind, ...] = ("predictions", "feedback", "returns", "orders")


@dataclass
class Found:
    """A source that a file, or several alike, would make."""

    kind: Kind
    path: str
    title: str
    sheet: str | None = None
    preset: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def settings(self) -> dict[str, str | dict[str, str]]:
        names = ("path", "sheet", "preset", "columns", "values")
        return {name: getattr(self, name) for name in names if getattr(self, name)}


def recognise(folder: Path, name: str) -> list[Found]:
    """A source for each thing that the file could be. A workbook's sheets count one by one."""
    found = []
    with reaching(name):
        sheets = formats.sheets(_reading(folder, name, None, []))
        for sheet in sheets if len(sheets) > 1 else [None]:
            headers = _headers(folder, name, sheet)
            found += _of_platform(folder, name, sheet, headers) or _plain(
                folder, name, sheet, headers
            )
    if not found:
        listed = shorten(columns.listing(headers, _keys(folder)), 150)
        raise InputError(f"{name}: not recognised. Found: {listed}.")
    return found


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "headers.toml").read_text("utf-8"))


@cache
def _keys(folder: Path) -> frozenset[str]:
    own = (name for kind in COLUMNS.values() for name in kind)
    others = (name for names in _words()["columns"].values() for name in names)
    exports = (export for preset in presets.available(folder).values() for export in preset.export)
    return frozenset(map(key, (*own, *others, *(h for export in exports for h in export.needs))))


def _reading(folder: Path, name: str, sheet: str | None, headers: list[str]) -> Reading:
    def note_and_stop(found: Sequence[str]) -> dict[str, int]:
        headers.extend(found)
        raise _HeadersSeen

    options = Options(sheet=sheet, section="its source")
    return Reading(folder / name, name, options, _keys(folder), note_and_stop)


class _HeadersSeen(Exception):
    pass


def _headers(folder: Path, name: str, sheet: str | None) -> list[str]:
    headers: list[str] = []
    with suppress(_HeadersSeen):
        next(formats.raw_frames(_reading(folder, name, sheet, headers)), None)
    return headers


def _of_platform(folder: Path, name: str, sheet: str | None, headers: list[str]) -> list[Found]:
    return [
        Found(kind, name, title, sheet, preset)
        for preset, kind, title in presets.recognise(folder, headers)
    ]


def _plain(folder: Path, name: str, sheet: str | None, headers: list[str]) -> list[Found]:
    hint = _hint(sheet or "", *reversed(Path(name).parts))
    guesses = {kind: _guess(kind, headers, kind == hint) for kind in get_args(Kind)}

    def lacking(kind: Kind) -> list[str]:
        return columns.lacking(kind, {*guesses[kind], "model"})

    describing: list[Kind] = ["products", "customers"]
    complete = [kind for kind in _MOST_PARTICULAR if not lacking(kind)]
    if "order_id" not in guesses["orders"]:
        complete += [k for k in describing if not lacking(k) and len(guesses[k]) > 1]
    # The name wins even where columns are missing, so that those are reported.
    is_hinted = hint in complete or (hint in _MOST_PARTICULAR and "order_id" in guesses[hint])
    kind = hint if is_hinted else next(iter(complete), None)
    if kind is None:
        return []
    guess = guesses[kind]
    found = Found(kind, name, kind, sheet)
    found.columns = {
        column: header for column, header in guess.items() if key(header) != key(column)
    }
    if kind == "predictions" and "model" not in guess:
        found.values["model"] = Path(name).name.partition(".")[0]
    if named := presets.named_in(folder, name, kind):
        found.preset, found.title = named
    if unused := [header for header in headers if header.strip() and header not in guess.values()]:
        found.notes.append(f"{name}: columns not mapped: {', '.join(unused)}.")
    return [found]


def _hint(*names: str) -> Kind | None:
    kinds: dict[Kind, list[str]] = _words()["kinds"]
    hits = (
        k for name in names for k, words in kinds.items() if any(w in name.lower() for w in words)
    )
    return next(hits, None)


def _guess(kind: Kind, headers: list[str], is_hinted: bool) -> dict[str, str]:
    """The header for each of the kind's columns."""
    words = _words()
    segments = (*USUAL_SEGMENTS, "variant") if kind in DESCRIBES_LINES else ()
    by_key = {key(header): header for header in reversed(headers)}
    guess = {}
    for column in (*COLUMNS[kind], *segments):
        names = [column, *words["columns"].get(column, ())]
        if column == "variant":
            names = [] if "size" in guess or kind == "customers" else names[1:]
        if is_hinted and column == words["dated_by"].get(kind):
            names += words["any_date"]["names"]
        if header := next((by_key[key(name)] for name in names if key(name) in by_key), None):
            guess[column] = header
    return guess
