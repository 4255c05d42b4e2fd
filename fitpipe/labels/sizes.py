"""Compare sizes, and refuse to where that would be a guess."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

import polars as pl

from fitpipe.core.settings.labels import Labels
from fitpipe.labels.size_gaps import Gap, gap_between, is_comparable
from fitpipe.labels.size_systems import clean, read_size

MOST_STEPS = 100


def size_key(sizes: pl.Series, settings: Labels) -> pl.Series:
    """Text that is equal for two spellings of one size, and has no other meaning."""
    return _once_each(_Ladders(settings).key, pl.String(), sizes)


def compare_sizes(first: pl.Series, second: pl.Series, settings: Labels) -> pl.Series:
    """-1 where the first size is smaller, 0 where they are one size, 1 where it is larger."""
    return _once_each(_Ladders(settings).compare, pl.Int8(), first, second)


def size_steps(first: pl.Series, second: pl.Series, settings: Labels) -> pl.Series:
    """How many sizes up the second is from the first: 2 from S to L, and -1 from 10 to 8."""
    return _once_each(_Ladders(settings).steps, pl.Int8(), first, second)


def sizes_far_apart(first: pl.Series, second: pl.Series, settings: Labels) -> pl.Series:
    """Whether no one person would try both sizes. Null where they do not compare."""
    return _once_each(_Ladders(settings).is_far, pl.Boolean(), first, second)


def _once_each(
    function: Callable[..., object], dtype: pl.DataType, *columns: pl.Series
) -> pl.Series:
    """The function's result for each row, computed once for each distinct row without a null."""
    if not all(column.count() for column in columns):
        return pl.Series(columns[0].name, dtype=dtype).clear(len(columns[0]))
    rows = pl.DataFrame({f"size_{n}": column for n, column in enumerate(columns)})
    distinct = rows.unique().drop_nulls()
    results = [function(*sizes) for sizes in distinct.cast(pl.String).rows()]
    known = distinct.with_columns(result=pl.Series(results, dtype=dtype))
    joined = rows.join(known, on=rows.columns, how="left", maintain_order="left")
    return joined["result"].alias(columns[0].name)


class _Ladders:
    """The shop's own ladders, which win over the built-in systems."""

    def __init__(self, settings: Labels) -> None:
        self.ranks = [
            {_key(size): rank for rank, rung in enumerate(ladder) for size in rung}
            for ladder in settings.ladders.values()
        ]
        self.first_spelling = {
            _key(size): _key(rung[0])
            for ladder in settings.ladders.values()
            for rung in ladder
            for size in rung[1:]
        }

    def key(self, size: str) -> str:
        key = _key(size)
        return self.first_spelling.get(key, key)

    def compare(self, first: str, second: str) -> int | None:
        if _key(first) == _key(second):
            return 0
        if rungs := self._rungs(first, second):
            return _sign(rungs)
        a, b = read_size(first), read_size(second)
        shared = a.keys() & b.keys()
        if not shared or not all(is_comparable(name, a[name], b[name]) for name in shared):
            return None
        return _sign(pair for name in shared for pair in zip(a[name], b[name], strict=True))

    def steps(self, first: str, second: str) -> int | None:
        sign = self.compare(first, second)
        if not sign:
            return sign
        # A change of cut alone, such as 38R to 38L, is one step.
        steps = math.floor(self._gap(first, second).steps + 0.5)
        return -sign * min(max(steps, 1), MOST_STEPS)

    def is_far(self, first: str, second: str) -> bool | None:
        sign = self.compare(first, second)
        return None if sign is None else sign != 0 and self._gap(first, second).is_far

    def _rungs(self, first: str, second: str) -> list[tuple[int, int]]:
        a, b = _key(first), _key(second)
        return [(rank[a], rank[b]) for rank in self.ranks if a in rank and b in rank]

    def _gap(self, first: str, second: str) -> Gap:
        """The narrowest gap on any ladder, or else in any system, that has both sizes."""
        if rungs := self._rungs(first, second):
            return min(Gap.of(abs(a - b)) for a, b in rungs)
        a, b = read_size(first), read_size(second)
        return min(gap_between(name, a[name], b[name]) for name in a.keys() & b.keys())


@lru_cache(maxsize=100_000)
def _key(text: str) -> str:
    places = sorted(read_size(text).items())
    named = (
        f"{system}={','.join(f'{measure:g}' for measure in place)}" for system, place in places
    )
    return ";".join(named) or clean(text).replace(" ", "")


def _sign(measures: Iterable[tuple[float, float]]) -> int | None:
    """The way in which all the measures that differ point."""
    signs = {1 if a > b else -1 for a, b in measures if a != b}
    return sum(signs) if len(signs) < 2 else None
