"""Partition columns, which a folder's name such as `cancelled=true/` holds in place of the file."""

from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

import polars as pl

from fitpipe.sources.reading import Reading, key

_NULL = "__HIVE_DEFAULT_PARTITION__"
_ANY = ":any"


def frames(
    read: Callable[[Reading], Iterator[pl.DataFrame]], reading: Reading
) -> Iterator[pl.DataFrame]:
    """The file's rows with the columns that its path names. A column in the file wins."""
    pairs = (folder.split("=", 1) for folder in reading.name.split("/")[:-1] if "=" in folder[1:])
    partition = {unquote(column): unquote(value) for column, value in pairs}
    choose_among = reading.choose
    constants: dict[str, pl.Expr] = {}

    def choose(headers: Sequence[str]) -> dict[str, int]:
        own = set(map(key, headers))
        added = [column for column in partition if key(column) not in own]
        chosen = choose_among([*headers, *added])
        for name, at in chosen.items():
            if at >= len(headers):
                value = partition[added[at - len(headers)]]
                constants[name] = pl.lit(None if value == _NULL else value, pl.String)
        # One column is read in any case, to count the rows.
        return {name: at for name, at in chosen.items() if at < len(headers)} or {_ANY: 0}

    reading.choose = choose if partition else choose_among
    for frame in read(reading):
        yield frame.with_columns(**constants).drop(_ANY, strict=False) if constants else frame
