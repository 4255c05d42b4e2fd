"""Results that several months or steps need, each worked out once for the same inputs."""

from collections.abc import Callable
from typing import TypeVar, cast

import polars as pl

from fitpipe.core.fingerprint import code_version, fingerprint
from fitpipe.matching.lookups import Lookup, load_lookups
from fitpipe.matching.scope import Scope
from fitpipe.store.files import read_rows, write_rows

Result = TypeVar("Result")


class Memos:
    """Those of one scope share what they hold."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    @property
    def files(self) -> set[str]:
        """The cache files that were read or written."""
        return self.scope.memo_files

    @property
    def lookups(self) -> list[Lookup]:
        return self.held("lookups", lambda: load_lookups(self.scope))

    def held(self, name: str, compute: Callable[[], Result]) -> Result:
        """The function's result, kept in memory only."""
        if name not in self.scope.memos:
            self.scope.memos[name] = compute()
        return cast("Result", self.scope.memos[name])

    def frame(self, compute: Callable[[], pl.DataFrame], *inputs: object) -> pl.DataFrame:
        """The function's result, from the cache if these inputs have been seen."""
        name = f"{fingerprint(self.scope.catalog.code, code_version('label'), inputs)}.parquet"
        self.scope.memo_files.add(name)
        if (file := self.scope.warehouse.parts / name).exists():
            return read_rows(file)
        write_rows(file, rows := compute())
        return rows
