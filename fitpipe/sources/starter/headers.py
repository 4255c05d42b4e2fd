"""What a header or a file's name says, by the words in `headers.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from fitpipe.core.inputs import Kind
from fitpipe.labels.words import phrases
from fitpipe.sources.reading import key

UNKNOWN = "?"
_LONGEST_HEADER = 80
_SHORTEST_PART = 2


def kind_named(*names: str) -> Kind | None:
    """The kind that the first telling name suggests."""
    kinds: dict[Kind, str] = _lists()["kinds"]
    texts = (unicodedata.normalize("NFC", name).lower() for name in names)
    return next((k for text in texts for k, word in kinds.items() if re.search(word, text)), None)


def candidates(column: str, headers: Iterable[str]) -> list[str]:
    """The headers that may hold an input column, likeliest first."""
    ranks = {header: _rank(column, header) for header in headers}
    known = {header: rank for header, rank in ranks.items() if rank is not None}
    return sorted(known, key=known.__getitem__)


def is_header(cell: str) -> bool:
    return any(_rank(column, cell) is not None for column in _lists()["columns"])


@lru_cache(maxsize=4096)
def concepts(header: str) -> frozenset[str]:
    """The concepts of a header's words, with `UNKNOWN` for any that is in no list."""
    if len(header) > _LONGEST_HEADER:
        return frozenset([UNKNOWN])
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", header).replace("#", " id ").casefold()
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    parts = (_parts(word) or (UNKNOWN,) for word in re.findall(r"[^\W_]+", plain))
    return frozenset(concept for part in parts for concept in part) - {"filler"}


def _rank(column: str, header: str) -> int | None:
    if key(header) in map(key, (column, *_lists()["names"].get(column, ()))):
        return -2 if key(header) == key(column) else -1
    return _patterns(column).get(concepts(header))


@cache
def _patterns(column: str) -> dict[frozenset[str], int]:
    ranked = list(enumerate(phrases(_lists()["columns"].get(column, ()))))
    return {frozenset(pattern.split()): rank for rank, pattern in reversed(ranked)}


@lru_cache(maxsize=4096)
def _parts(word: str) -> tuple[str, ...]:
    """The concepts of a word, or of the parts of a compound such as "auftragsnummer"."""
    known = _concept_of()
    if word in known:
        return (known[word],)
    for cut in range(len(word) - _SHORTEST_PART, _SHORTEST_PART, -1):
        first = known.get(word[:cut]) or known.get(word[:cut].removesuffix("s"))
        if first not in (None, "filler") and (rest := _parts(word[cut:])):
            return (str(first), *rest)
    return ()


@cache
def _concept_of() -> dict[str, str]:
    return {word: name for name, words in _lists()["words"].items() for word in words.split()}


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
