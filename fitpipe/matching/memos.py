"""Small results that several months or steps need, each worked out once for the same inputs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import polars as pl

from fitpipe.core.fingerprint import code_version, fingerprint
from fitpipe.matching.lookups import Lookup, load_lookups
from fitpipe.matching.scope import Scope
from fitpipe.store.files import Location, read_json, read_parquet, write_json, write_parquet


class Memos:
    """They are stored in the cache, and those of one scope share what they have read."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    @property
    def files(self) -> set[str]:
        """The cache files that were read or written."""
        return {name for name in self.scope.memos if "." in name}

    @cached_property
    def lookups(self) -> list[Lookup]:
        found: list[Lookup] = self.held("lookups", lambda: load_lookups(self.scope))
        return found

    def held(self, name: str, compute: Callable[[], Any]) -> Any:
        """The function's result, kept in memory only."""
        if name not in self.scope.memos:
            self.scope.memos[name] = compute()
        return self.scope.memos[name]

    def get(self, compute: Callable[[], Any], *inputs: object) -> Any:
        """The function's result, as JSON gives it back."""
        return self._stored(compute, inputs, "json", read_json, write_json)

    def frame(self, compute: Callable[[], pl.DataFrame], *inputs: object) -> pl.DataFrame:
        found: pl.DataFrame = self._stored(compute, inputs, "parquet", read_parquet, write_parquet)
        return found

    def _stored(
        self,
        compute: Callable[[], Any],
        inputs: object,
        suffix: str,
        read: Callable[[Location], Any],
        write: Callable[[Location, Any], None],
    ) -> Any:
        name = f"{fingerprint(self.scope.catalog.code, code_version('label'), inputs)}.{suffix}"
        file = self.scope.warehouse.parts / name

        def load() -> Any:
            if not file.exists():
                write(file, compute())
            return read(file)

        return self.held(name, load)
