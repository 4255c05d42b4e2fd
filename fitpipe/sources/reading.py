"""How one file is to be read, and how to tell its owner what went wrong."""

import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from fitpipe.core.errors import InputError
from fitpipe.store.files import Location

BATCH_ROWS = 500_000
MAX_FIELD_BYTES = 1_000_000
MAX_TITLE_ROWS = 50

# Columns that travel with raw rows, named so that no column of the user's can clash.
UNIT, ROW, CAUSE = ":unit", ":row", ":cause"
STATUS = ":status:"  # with a number, since a file may have several

# Given a file's headers, the position of each column to read, by the name it is to have.
Choose = Callable[[Sequence[str]], dict[str, int]]


@lru_cache(maxsize=4096)
def key(header: str) -> str:
    """A header without its case, spacing or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", header).casefold())) or header


@dataclass(frozen=True)
class Options:
    """The choices that a file cannot always make for itself."""

    encoding: str | None = None
    sheet: str | None = None
    section: str | None = None  # of fitpipe.toml, or None on the command line
    reported: set[str] = field(default_factory=set)  # code pages, so that many files warn once

    def remedy(self, setting: str, example: str) -> str:
        """How the user gives a choice."""
        if self.section is None:
            return f'--{setting} "{example}"'
        return f'{setting} = "{example}" under {self.section} in fitpipe.toml'


@dataclass
class Reading:
    """A file, and the columns wanted from it."""

    location: Location
    name: str
    options: Options
    wanted: frozenset[str]  # the keys of headers that tell the header row from a title
    choose: Choose
    few: Collection[str] = ()  # the columns that have few distinct values
    separator: str | None = None  # known once delimited text is being read
    code_page: str | None = None  # the one assumed, for text that is not Unicode

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.name}: {problem}")

    def likeness(self, cells: Sequence[str | None]) -> tuple[int, int]:
        """How much a row looks like the header: by its wanted names, or else by its width."""
        filled = [cell for cell in cells if cell and cell.strip()]
        known = len({key(cell) for cell in filled if len(cell) < 200} & self.wanted)
        return known, min(len(filled), 2) if known else len(filled)


def fetched(
    fetch: Callable[[Callable[[Sequence[str]], list[str]]], Iterator[pl.DataFrame]], choose: Choose
) -> Iterator[pl.DataFrame]:
    """A table's rows as raw frames. `fetch` asks which headers are wanted, and gives them."""
    chosen: dict[str, str] = {}

    def wanted(headers: Sequence[str]) -> list[str]:
        chosen.update({name: headers[position] for name, position in choose(headers).items()})
        return list(dict.fromkeys(chosen.values()))

    row = 2
    for frame in fetch(wanted):
        named = pl.DataFrame({name: frame[header] for name, header in chosen.items()})
        yield named.with_row_index(ROW, row)
        row += frame.height
