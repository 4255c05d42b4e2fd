"""One data file of a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fitpipe.core.inputs import Unit
from fitpipe.sources.reading import ROW, Choose


@dataclass
class TableFile(Unit):
    """Its name sorts by when it was added, so a later row wins. Its stamp covers the table's
    columns and the rows deleted from it."""

    headers: Sequence[str]
    # Given some of the headers, those columns of the rows that are not deleted.
    read: Callable[[list[str]], Iterator[pl.DataFrame]]

    def frames(self, choose: Choose) -> Iterator[pl.DataFrame]:
        chosen = {name: self.headers[at] for name, at in choose(self.headers).items()}
        row = 2
        for frame in self.read(list(dict.fromkeys(chosen.values()))):
            named = pl.DataFrame([frame[header].alias(name) for name, header in chosen.items()])
            yield named.with_row_index(ROW, row)
            row += frame.height


def no_rows(name: str, headers: Sequence[str]) -> TableFile:
    """What stands for an empty table."""
    return TableFile(name, "empty", 0, headers, lambda _: iter(()))
