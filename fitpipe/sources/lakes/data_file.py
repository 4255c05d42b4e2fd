"""One data file of a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fitpipe.core.inputs import Unit
from fitpipe.sources.reading import Choose, fetched

_NAME = re.compile(r"(.*) \[added (\d+)\] ")


@dataclass
class TableFile(Unit):
    """Its name sorts by when it was added, so a later row wins. Its stamp covers the table's
    columns and the rows deleted from it."""

    headers: Sequence[str]
    # Given some of the headers, those columns of the rows that are not deleted.
    read: Callable[[list[str]], Iterator[pl.DataFrame]]

    def frames(self, choose: Choose) -> Iterator[pl.DataFrame]:
        return fetched(lambda wanted: self.read(wanted(self.headers)), choose)


def file_name(table: str, added: str, path: str) -> str:
    """`added` is a number of fixed width that rises with each commit to the table."""
    return f"{table} [added {added}] {path}"


def commit_of(name: str) -> tuple[str, int] | None:
    """The table and the place among its commits, if this is the name of a table's file."""
    return (found[1], int(found[2])) if (found := _NAME.match(name)) else None


def no_rows(name: str, headers: Sequence[str]) -> TableFile:
    """What stands for an empty table."""
    return TableFile(name, "empty", 0, headers, lambda _: iter(()))
