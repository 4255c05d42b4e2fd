"""JSON Lines, or one JSON document that lists records. A nested field is named `outer.inner`."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

import polars as pl

from fitpipe.core.database import query
from fitpipe.core.errors import InputError
from fitpipe.sources.formats.text import opened, read_block
from fitpipe.sources.reading import CAUSE, MAX_FIELD_BYTES, ROW, Reading, key

MAX_DOCUMENT_CHARACTERS = 200_000_000


def frames(reading: Reading) -> Iterator[pl.DataFrame]:
    pointers: dict[str, str] = {}
    for lines in _lines(reading):
        pointers |= _pointers(lines)
        try:
            chosen = reading.choose(list(pointers))
        except InputError:
            # Where records are of several kinds, a field may first appear far down the file.
            for others in _lines(reading):
                pointers |= _pointers(others)
            chosen = reading.choose(list(pointers))
        yield _extracted(lines, list(pointers.values()), chosen)


def _pointers(lines: pl.DataFrame) -> dict[str, str]:
    (structure,) = query("sources/json_structure", lines=lines).row(0)
    return _fields(json.loads(structure or "{}"))


def _lines(reading: Reading) -> Iterator[pl.DataFrame]:
    row = 1
    with opened(reading) as text:
        for block in _blocks(text, reading):
            lines = pl.DataFrame({"line": block}, {"line": pl.String}).with_row_index("row", row)
            lines = lines.filter(pl.col("line").str.contains(r"\S"))
            row += len(block)
            if lines.height:
                yield lines


def _blocks(text: TextIO, reading: Reading) -> Iterator[list[str]]:
    """Each record as a line of its own."""
    first = text.readline(MAX_FIELD_BYTES).removeprefix("\ufeff")
    start = first
    while first and not first.strip():
        first = text.readline(MAX_FIELD_BYTES)
        start += first
    if not _is_record(first, reading):
        records = _records(start + text.read(MAX_DOCUMENT_CHARACTERS), reading)
        yield [json.dumps(record) for record in records]
        return
    while block := start + read_block(text, reading):
        yield block.removesuffix("\n").split("\n")
        start = ""


def _is_record(line: str, reading: Reading) -> bool:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and _wrapped(value, reading) is None


def _records(document: str, reading: Reading) -> list[Any]:
    if len(document) > MAX_DOCUMENT_CHARACTERS:
        raise reading.error(
            f"over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters for one JSON document. "
            "Split it, or save it as JSON Lines."
        )
    records, decoder = [], json.JSONDecoder()
    position = len(document) - len(document.lstrip())
    # Pages of an API are often saved one after another.
    while position < len(document):
        try:
            value, position = decoder.raw_decode(document, position)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise reading.error(f"line {line}: not valid JSON. Export it again.") from None
        listed = value if isinstance(value, list) else _wrapped(value, reading)
        records += [value] if listed is None else listed
        while document[position : position + 1].isspace():
            position += 1
    return records


def _wrapped(value: Any, reading: Reading) -> list[Any] | None:
    """The records of an envelope such as {"returns": [...], "next": null}."""
    if not isinstance(value, dict) or len({key(name) for name in value} & reading.wanted) > 1:
        return None
    lists = [item for item in value.values() if isinstance(item, list)]
    of_records = [items for items in lists if all(isinstance(item, dict) for item in items)]
    return max(of_records, key=len, default=None)


def _fields(structure: dict[str, Any], name: str = "", pointer: str = "") -> dict[str, str]:
    """The JSON pointer to each field, by its dotted name."""
    fields: dict[str, str] = {}
    for field, kind in structure.items():
        step = f"{pointer}/{field.replace('~', '~0').replace('/', '~1')}"
        if isinstance(kind, dict):
            fields |= _fields(kind, f"{name}{field}.", step)
        else:
            fields[name + field] = step
    return fields


def _extracted(lines: pl.DataFrame, pointers: list[str], chosen: dict[str, int]) -> pl.DataFrame:
    paths = [pointers[position] for position in chosen.values()]
    found = query("sources/json_fields", {"paths": paths}, lines=lines)
    fields = pl.col("fields")
    frame = found.select(
        pl.col("row").alias(ROW),
        *(fields.list.get(at).alias(name) for at, name in enumerate(chosen)),
        pl.when(fields.is_null()).then(pl.lit("not a JSON record")).alias(CAUSE),
    )
    return frame if frame[CAUSE].count() else frame.drop(CAUSE)
