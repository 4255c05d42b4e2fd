"""Small facts about a month that planning needs, each worked out once for the same inputs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from fitpipe.core.fingerprint import code_version, fingerprint
from fitpipe.matching.lookups import Lookup, load_lookups
from fitpipe.matching.scope import Scope
from fitpipe.store.files import read_json, write_json


class Memos:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.files: set[str] = set()  # the cache files that it read or wrote

    @cached_property
    def lookups(self) -> list[Lookup]:
        return load_lookups(self.scope)

    def get(self, compute: Callable[[], Any], *inputs: object) -> Any:
        """The function's result, as JSON gives it back."""
        name = f"{fingerprint(self.scope.catalog.code, code_version('label'), *inputs)}.json"
        self.files.add(name)
        file = self.scope.warehouse.parts / name
        if (known := read_json(file)) is None:
            write_json(file, compute())
            known = read_json(file)
        return known
