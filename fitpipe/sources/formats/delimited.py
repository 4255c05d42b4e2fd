"""CSV, TSV and their relatives."""

import csv
import re
from collections.abc import Iterator
from statistics import mode
from typing import TextIO

import polars as pl

from fitpipe.sources.formats import grid
from fitpipe.sources.formats.records import Layout, split
from fitpipe.sources.formats.text import BLOCK, opened, read_block
from fitpipe.sources.reading import CAUSE, MAX_FIELD_BYTES, MAX_TITLE_ROWS, ROW, Reading

_SEPARATORS = ",\t;|"
_HEAD = 2**16


def frames(reading: Reading) -> Iterator[pl.DataFrame]:
    # The limit on a field is checked for all formats alike, after reading.
    csv.field_size_limit(2**31 - 1)
    with opened(reading) as text:
        layout, row, start = _find_header(read_block(text, reading, _HEAD), reading)
        reading.separator = layout.separator
        block = start + read_block(text, reading)
        while block:
            block += _rest_of_record(block, text)
            frame, count = _regular(block, layout, row) or _irregular(block, layout, row)
            row += count
            following = read_block(text, reading)
            yield frame if following else _without_total(frame, block, layout)
            block = following


def _find_header(head: str, reading: Reading) -> tuple[Layout, int, str]:
    """The layout, the number of the first row below the header, and the text from there on."""
    declared = re.match(r'"?sep=([\t !#-~])"?[^\w\n]*\n', head, re.IGNORECASE)
    lines = head[declared.end() if declared else 0 :].split("\n", MAX_TITLE_ROWS + 1)
    if not head.strip():
        raise reading.error("the file is empty. Export it again; it needs at least a header row.")
    best, number, separator = (-1, 0), 0, ""
    for position, line in enumerate(lines[: MAX_TITLE_ROWS + 1]):
        for candidate in declared[1] if declared else _SEPARATORS:
            likeness = reading.likeness(split([line], candidate))
            if likeness > best:
                best, number, separator = likeness, position, candidate
        if best[0] >= min(3, len(reading.wanted) or 3):
            break
    # A header cell may hold a line break.
    reader = csv.reader(
        (f"{line}\n" for line in lines[number : MAX_TITLE_ROWS + 1]),
        delimiter=separator,
        skipinitialspace=True,
    )
    header = next(reader)
    layout = Layout(separator, header, reading.choose(header))
    return layout, number + 2, "\n".join(lines[number + reader.line_num :])


def _rest_of_record(block: str, text: TextIO) -> str:
    """The lines that close a quoted field which the block leaves open."""
    lines: list[str] = []
    is_open, size = '"' in block and block.count('"') % 2 == 1, 0
    while is_open and size <= MAX_FIELD_BYTES and (line := text.readline(BLOCK)):
        lines.append(line)
        is_open, size = line.count('"') % 2 == 0, size + len(line)
    return "".join(lines)


def _regular(block: str, layout: Layout, row: int) -> tuple[pl.DataFrame, int] | None:
    """The rows and row count of a block in which each line is one full record, or else None."""
    import pyarrow as pa
    import pyarrow.csv

    names = [str(position) for position in range(len(layout.header))]
    used = sorted({names[position] for position in layout.chosen.values()})
    has_quotes = '"' in block
    if has_quotes and f'{layout.separator} "' in block:
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=len(block) > 2**20),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=used,
                column_types=dict.fromkeys(used, pa.large_string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if has_quotes and len(table) != block.count("\n") + (not block.endswith("\n")):
        return None
    chosen = table.select([names[position] for position in layout.chosen.values()])
    frame = pl.DataFrame(chosen.rename_columns(list(layout.chosen))).with_row_index(ROW, row)
    return _without_filler(frame, block, layout), len(table)


def _without_filler(frame: pl.DataFrame, block: str, layout: Layout) -> pl.DataFrame:
    name = min(layout.chosen, key=lambda name: frame.get_column(name).null_count())
    column, title = frame[name], layout.header[layout.chosen[name]]
    if not (column.has_nulls() or title in block or str(column.min()) < "!"):
        return frame
    is_doubtful = ((column < "!") | (column == title)).fill_null(True)
    if not is_doubtful.any():
        return frame
    lines = block.split("\n")
    is_filler = [
        grid.is_filler(layout.cells(lines[line]), layout.header) for line in is_doubtful.arg_true()
    ]
    return frame.filter(~is_doubtful.scatter(is_doubtful.arg_true(), is_filler))


def _irregular(block: str, layout: Layout, row: int) -> tuple[pl.DataFrame, int]:
    """The same for a block with line breaks in fields, stray quotes, or short or long rows."""
    records, width, rows = list(layout.records(block)), len(layout.header), []
    # One row's spare field may be a separator inside a value. On most rows, it is only padding.
    usual = max(width, mode(map(len, records)))
    for number, cells in enumerate(records, start=row):
        if grid.is_filler(cells, layout.header):
            continue
        cause = None
        if len(cells) > usual or any(cell.strip() for cell in cells[width:]):
            cause = f"{len(cells)} fields, where the header has {width}"
        cells += [""] * (width - len(cells))
        rows.append((number, *(cells[at] or None for at in layout.chosen.values()), cause))
    schema = {ROW: pl.get_index_type(), **dict.fromkeys((*layout.chosen, CAUSE), pl.String)}
    frame = pl.DataFrame(rows, schema=schema, orient="row")
    return frame if frame[CAUSE].count() else frame.drop(CAUSE), len(records)


def _without_total(frame: pl.DataFrame, block: str, layout: Layout) -> pl.DataFrame:
    rows = map(layout.cells, reversed(block[-_HEAD:].split("\n")))
    last = next((cells for cells in rows if not grid.is_filler(cells, layout.header)), [])
    is_total = grid.is_total(last) and '"' not in "".join(last)
    return frame.head(-1) if is_total else frame
