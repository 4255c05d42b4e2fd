"""Read units of a source as batches of typed rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from fitpipe.core.frames import stack
from fitpipe.core.inputs import Batch, Unit
from fitpipe.core.settings import Settings, Source
from fitpipe.sources import formats, layouts
from fitpipe.sources.coerce import Coercion
from fitpipe.sources.lakes.data_file import TableFile
from fitpipe.sources.mapping import Mapping
from fitpipe.sources.reading import BATCH_ROWS, UNIT, Choose, Reading, fetched
from fitpipe.sources.units import reaching
from fitpipe.store.files import locate

_BATCH_BYTES = 2**25  # of values: a batch of text columns takes several times that in memory


def read_units(source: Source, units: Sequence[Unit], settings: Settings) -> Iterator[Batch]:
    """The rows of these units, in order."""
    mapping, coercion = Mapping(source, settings), Coercion(source, units, settings)
    frames = (
        (position, frame)
        for position, unit in enumerate(units)
        for frame in _raw_frames(source, unit, mapping, settings)
    )
    for raw in _stacked(frames):
        if (mapped := mapping.apply(raw)).height:
            yield coercion.batch(mapped)


def _raw_frames(
    source: Source, unit: Unit, mapping: Mapping, settings: Settings
) -> Iterator[pl.DataFrame]:
    choose = partial(mapping.choose, unit.name)
    if isinstance(unit, TableFile):
        frames = unit.frames(choose)
    elif source.path is None:
        frames = _database_frames(source, unit, choose, settings)
    else:
        location = locate(settings.folder, unit.name)
        frames = _file_frames(
            Reading(location, unit.name, mapping.options, mapping.keys, choose, mapping.few)
        )
        frames = frames if mapping.exports else layouts.whole_orders(frames, source.kind)
    # A preset relates a row to its order's other rows, wherever in the unit they are.
    return iter([stack(frames)]) if mapping.exports else frames


def _file_frames(reading: Reading) -> Iterator[pl.DataFrame]:
    with reaching(reading.name):
        yield from formats.raw_frames(reading)


def _database_frames(
    source: Source, unit: Unit, choose: Choose, settings: Settings
) -> Iterator[pl.DataFrame]:
    from fitpipe.sources import database_reader

    return fetched(
        lambda wanted: database_reader.raw_frames(source, unit, wanted, settings), choose
    )


def _stacked(frames: Iterable[tuple[int, pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Neighbouring frames of one shape as one frame, so that small files share the fixed costs."""
    held: list[tuple[int, pl.DataFrame]] = []
    rows = size = 0
    for position, frame in frames:
        if (
            held
            and frame.height
            and (rows + frame.height > BATCH_ROWS or frame.schema != held[0][1].schema)
        ):
            yield _stack(held)
            held, rows, size = [], 0, 0
        if frame.height:
            held.append((position, frame))
            rows, size = rows + frame.height, size + int(frame.estimated_size())
        if rows >= BATCH_ROWS or size > _BATCH_BYTES:
            yield _stack(held)
            held, rows, size = [], 0, 0
    if held:
        yield _stack(held)


def _stack(held: list[tuple[int, pl.DataFrame]]) -> pl.DataFrame:
    positions, frames = [position for position, _ in held], [frame for _, frame in held]
    if len(frames) == 1:
        return frames[0].with_columns(pl.lit(positions[0], pl.UInt32).alias(UNIT))
    units = np.repeat(np.array(positions, np.uint32), [frame.height for frame in frames])
    return pl.concat(frames, rechunk=len(frames) > 4).with_columns(pl.Series(UNIT, units))
