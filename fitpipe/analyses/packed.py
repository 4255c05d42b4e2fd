"""Count small integer codes by segment, and store the counts without their zeros.

A tally is a frame of key columns and two lists: the `slots` that occur, and their `counts`. It
never holds more entries than there were lines, however many segments there are.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from fitpipe.analyses.base import Frames
from fitpipe.core.keys import KeyIndex
from fitpipe.metrics.dimensions import Dimension
from fitpipe.stats.shares import Numbers
from fitpipe.stats.significance import Floats


def codes(values: pl.Series, null: int) -> Numbers:
    """Small integers as an array, with a code of its own for null."""
    return values.fill_null(null).to_numpy()


class Counter:
    """Counts lines by one grouping and a slot under `width`, for any number of slot columns."""

    def __init__(self, groups: Numbers, height: int, width: int) -> None:
        """Lines whose group is `height` are left out."""
        narrowest = np.min_scalar_type((height + 1) * width)
        self._starts = groups.astype(narrowest) * narrowest.type(width)
        self._height, self._width = height, width

    @classmethod
    def of(cls, dimension: Dimension, width: int) -> "Counter":
        height = dimension.segments.height
        return cls(codes(dimension.codes, height), height, width)

    def __call__(self, slots: Numbers, weights: Floats | None = None) -> Numbers:
        """The counts by group and slot."""
        size = self._height * self._width
        counts = np.bincount(self._starts + slots, weights, minlength=size)
        return counts[:size].reshape(self._height, self._width)

    def tally(self, keys: pl.DataFrame, slots: Numbers, **labels: str) -> pl.DataFrame:
        """The packed counts, without ever laying out a table much larger than the lines."""
        size = self._height * self._width
        if size <= slots.size:
            return pack(keys, self(slots), **labels)
        filled, counts = np.unique(self._starts + slots, return_counts=True)
        return _listed(keys, self._width, filled[filled < size], counts[filled < size], labels)


def pack(keys: pl.DataFrame, counts: Numbers, **labels: str) -> pl.DataFrame:
    """The tally of an array with a row for each key. `labels` are further, constant keys."""
    filled = np.flatnonzero(counts != 0)
    return _listed(keys, int(np.prod(counts.shape[1:])), filled, counts.take(filled), labels)


def _listed(
    keys: pl.DataFrame, width: int, filled: Numbers, counts: Numbers, labels: dict[str, str]
) -> pl.DataFrame:
    starts = np.arange(keys.height + 1) * width
    offsets = np.searchsorted(filled, starts)
    slots = filled - np.repeat(starts[:-1], np.diff(offsets))
    lists = [
        _cut("slots", slots.astype(np.uint16), offsets),
        _cut("counts", counts.astype(np.int32), offsets),
    ]
    constants = (pl.Series(n, [text]).new_from_index(0, keys.height) for n, text in labels.items())
    return keys.hstack([*constants, *lists])


def _cut(name: str, values: Numbers, offsets: Numbers) -> pl.Series:
    """Lists, straight from their buffers: `pa.array` would import pandas."""
    kind = pa.from_numpy_dtype(values.dtype)
    flat = pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])
    bounds = [None, pa.py_buffer(offsets.astype(np.int64))]
    return pl.Series(
        name, pa.Array.from_buffers(pa.large_list(kind), len(offsets) - 1, bounds, children=[flat])
    )


def stacked(parts: dict[str, list[pl.DataFrame]]) -> Frames:
    """Each name's tallies as one frame. A name without any is left out."""
    return {name: pl.concat(frames) for name, frames in parts.items() if frames}


def add_up(tally: pl.DataFrame, shape: Sequence[int], rows: Numbers | None = None) -> Floats:
    """The counts as one array. Without `rows` all of the tally's rows add up into `shape`. With
    it, `shape[0]` is the number of results, and `rows` says to which each tally row belongs."""
    slots, counts = (tally[name].explode(empty_as_null=False) for name in ("slots", "counts"))
    positions = slots.to_numpy().astype(np.intp)
    if rows is not None:
        starts = np.multiply(rows, np.prod(shape[1:]), dtype=np.intp)
        positions += np.repeat(starts, tally["slots"].list.len().to_numpy())
    sums = np.bincount(positions, counts.to_numpy(), minlength=int(np.prod(shape)))
    return sums.astype(np.float64, copy=False).reshape(shape)


def by_segment(tally: pl.DataFrame, segments: pl.DataFrame, shape: Sequence[int]) -> Floats:
    """The counts of each of `segments`."""
    rows = KeyIndex(segments["segment_key"].to_numpy()).find(tally["segment_key"].to_numpy())
    # Any other segment is found at -1, and so lands in a first row that is dropped.
    return add_up(tally, (1 + segments.height, *shape), rows + 1)[1:]


def grouped(tally: pl.DataFrame | None, *keys: str) -> dict[tuple[Any, ...], pl.DataFrame]:
    """A tally's rows for each value of the keys, in the keys' order."""
    if tally is None:
        return {}
    return dict(sorted(tally.partition_by(keys, as_dict=True).items()))


def each_dimension(segments: pl.DataFrame) -> Iterator[slice]:
    """The rows of each dimension, in segments that are sorted by dimension."""
    start = 0
    for length in segments["dimension"].rle().struct.field("len"):
        yield slice(start, start := start + length)
