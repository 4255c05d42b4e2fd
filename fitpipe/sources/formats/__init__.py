"""Read a file of any format as raw frames: the chosen columns, and each row's number."""

import logging
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import polars as pl

from fitpipe.sources import lakes
from fitpipe.sources.formats import delimited, hive, json_records, parquet, workbook
from fitpipe.sources.reading import CAUSE, MAX_FIELD_BYTES, ROW, Reading

log = logging.getLogger(__name__)

# Columns that describe the garment. Any other may hold what a customer is called, or wrote.
_OF_THE_GARMENT = re.compile(
    r"(^|:)((line|merchant )?(item|product)?[ _-]?(sku|size|category|brand|variant)"
    r"|(line)?(item|product)[ _-](name|id))$",
    re.IGNORECASE,
)
_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), delimited.frames),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), json_records.frames),
    **dict.fromkeys((".parquet", ".pq"), parquet.frames),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), workbook.frames),
}


def is_data_file(name: str) -> bool:
    return _suffix(name) in _READERS


def is_parquet(name: str) -> bool:
    return _READERS.get(_suffix(name)) is parquet.frames


def raw_frames(reading: Reading) -> Iterator[pl.DataFrame]:
    """The file's rows. A name that shows no format is taken for delimited text."""
    reader = _READERS.get(_suffix(reading.name), delimited.frames)
    for frame in hive.frames(lakes.frames if lakes.is_table(reading.name) else reader, reading):
        if reading.code_page and reading.code_page not in reading.options.reported:
            _report_code_page(frame, reading, reading.code_page)
        if frame.estimated_size() > MAX_FIELD_BYTES or pl.Categorical in frame.dtypes:
            _refuse_long_fields(frame, reading)
        yield frame


def sheets(reading: Reading) -> list[str]:
    """The names of a workbook's sheets that hold anything. Other files have none."""
    is_workbook = _READERS.get(_suffix(reading.name)) is workbook.frames
    return workbook.sheets(reading) if is_workbook else []


def _report_code_page(frame: pl.DataFrame, reading: Reading, code_page: str) -> None:
    """Code pages cannot be told apart, but the file's owner can see at once if a word is wrong."""
    whole = frame.filter(pl.col(CAUSE).is_null()) if CAUSE in frame else frame
    texts = whole.select(pl.col(pl.String))
    words = {c.name: c.str.extract(r"(\S*[^\x00-\x7f]\S*)").drop_nulls() for c in texts}
    if not any(map(len, words.values())):
        return
    harmless = (
        found[0] for name, found in words.items() if len(found) and _OF_THE_GARMENT.search(name)
    )
    sample = next((f', in which it has the word "{word:.30}"' for word in harmless), "")
    reading.options.reported.add(code_page)
    log.warning(
        "%s is not Unicode, and was read as %s%s. If that is wrong, name its encoding, as in %s.",
        *(reading.name, code_page, sample, reading.options.remedy("encoding", "cp932")),
    )


def _refuse_long_fields(frame: pl.DataFrame, reading: Reading) -> None:
    for column in frame.select(pl.col(pl.String, pl.Categorical)):
        is_long = (
            column.str if column.dtype == pl.String else column.cat
        ).len_bytes() > MAX_FIELD_BYTES
        if is_long.any():
            raise reading.error(
                f"row {frame[ROW].filter(is_long)[0]}: a field is over the limit of "
                f"{MAX_FIELD_BYTES:,} bytes. Shorten it, or look for a quote that is never closed."
            )


def _suffix(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix
