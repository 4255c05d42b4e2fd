"""One data file of a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fitpipe.core.inputs import Unit
from fitpipe.sources.reading import Choose, fetched


@dataclass
class TableFile(Unit):
    """Its name sorts by when it was added, so a later row wins. Its stamp covers the table's
    columns and the rows deleted from it."""

    headers: Sequence[str]
    # Given some of the headers, those columns of the rows that are not deleted.
    read: Callable[[list[str]], Iterator[pl.DataFrame]]

    def frames(self, choose: Choose) -> Iterator[pl.DataFrame]:
        return fetched(lambda wanted: self.read(wanted(self.headers)), choose)


def no_rows(name: str, headers: Sequence[str]) -> TableFile:
    """What stands for an empty table."""
    return TableFile(name, "empty", 0, headers, lambda _: iter(()))
