"""The word lists that ship with fitpipe."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from fitpipe.core.classes import fold

FOLDER = Path(__file__).parent / "data"
LANGUAGES = ("english", "german", "french", "spanish", "italian", "dutch")
DIRECTIONS = ("too_small", "too_large")


@cache
def data(name: str) -> dict[str, Any]:
    """One of the data files."""
    return tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def phrases(written: Iterable[str]) -> list[str]:
    """The phrases of a list, with each choice in braces spelled out: "hip{,s}" is two."""
    spelled: list[str] = []
    for phrase in written:
        parts = (part.split(",") for part in re.split("[{}]", phrase))
        spelled += map("".join, product(*parts))
    return spelled


@cache
def roles(language: str) -> dict[str, list[str]]:
    """The phrases that play each role in the grammar."""
    lists = data(language)
    written = {
        **{f"area_{area}": words for area, words in lists["areas"].items()},
        **lists["roles"],
        **{f"{role}_{way}": words for way in DIRECTIONS for role, words in lists[way].items()},
    }
    return {role: phrases(words) for role, words in written.items()}


def folded(words: Iterable[str]) -> list[str]:
    """Each word without its case, spacing or punctuation."""
    return pl.select(fold(pl.lit(pl.Series(list(words), dtype=pl.String)))).to_series().to_list()
