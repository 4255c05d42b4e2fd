"""Where on the body a garment failed."""

from functools import cache

import polars as pl

from fitpipe.core.classes import fold
from fitpipe.labels.words import LANGUAGES, data, folded, phrases

SEVERAL = "several"


@cache
def area_words() -> dict[str, str]:
    """The area that each folded word names."""
    lists = (pair for language in LANGUAGES for pair in data(language)["areas"].items())
    areas = {word: area for area, words in lists for word in phrases(words)}
    return dict(zip(folded(areas), areas.values(), strict=True))


def area_name(word: pl.Expr) -> pl.Expr:
    """The usual name of an area (`Bust` is `chest`), or else the word in lower case."""
    text = word.cast(pl.String)
    cleaned = text.str.to_lowercase().str.replace_all(r"[\s_-]+", " ").str.strip_chars()
    known = fold(text).replace_strict(area_words(), default=None, return_dtype=pl.String)
    return known.fill_null(pl.when(cleaned != "").then(cleaned))


def area_meant(area: pl.Expr, is_about_length: pl.Expr) -> pl.Expr:
    """The area of a complaint. "Too long" and "legs too long" are both about length."""
    is_length = is_about_length & (area.is_null() | (area == "legs"))
    return pl.when(is_length).then(pl.lit("length")).otherwise(area)
