"""Open a file, gzipped or not, as text in blocks of whole lines."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from fitpipe.sources.reading import Reading

BLOCK = 16_000_000
MAX_LINE_CHARACTERS = 16_000_000

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


@contextmanager
def opened(reading: Reading) -> Iterator[TextIO]:
    """The file's text, with every kind of line end as a line feed."""
    with reading.location.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        stream: Any = gzip.GzipFile(fileobj=file) if zipped else file
        try:
            encoding = reading.options.encoding or _encoding(stream.read(BLOCK))
            if not reading.options.encoding and not (encoding or "utf").lower().startswith("utf"):
                reading.code_page = encoding
            stream.seek(0)
            with _decoding(stream, encoding, reading) as text:
                yield text
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise reading.error("the gzip data is damaged or cut short. Export it again.") from None


def read_block(text: TextIO, reading: Reading, size: int | None = None) -> str:
    """About `size` characters, up to the end of a line."""
    block = text.read(size or BLOCK)
    rest = text.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise reading.error(
            f"a line is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
            "Check that this is the right file."
        )
    # Files joined end to end have a byte-order mark at each seam.
    return (block + rest).replace("\ufeff", "")


def _encoding(start: bytes) -> str | None:
    import chardet

    # Among all the world's encodings, a few accents in a table of ids are often taken for Thai.
    found = chardet.detect(start, max_bytes=BLOCK, include_encodings=_ENCODINGS)
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


@contextmanager
def _decoding(stream: Any, encoding: str | None, reading: Reading) -> Iterator[TextIO]:
    unreadable = reading.error(
        f"cannot be read as {encoding or 'text'}. Save it as CSV in UTF-8, or name its encoding: "
        f"{reading.options.remedy('encoding', 'cp1252')}."
    )
    try:
        text = io.TextIOWrapper(stream, encoding or "")
    except LookupError:
        raise unreadable from None
    try:
        yield text
    except UnicodeError:
        raise unreadable from None
