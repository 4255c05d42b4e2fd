"""Replace the known words of a text with tags for their roles.

"Waist is a bit tight" becomes `START AREA_WAIST IS DEGREE FEEL_TOO_SMALL STOP`. Other words
stay in lower case. One grammar then serves every language and a shop's own phrases.

A text is read in one language, with English beside it: "heel" is a part of the foot in English and
means "very" in Dutch.
"""

from functools import cache, lru_cache

import polars as pl
from polars import col

from fitpipe.core.settings.labels import Phrases
from fitpipe.labels.spelling import lexicon, spaced
from fitpipe.labels.words import LANGUAGES, roles

ENGLISH = LANGUAGES[0]


def tagged(texts: pl.DataFrame, own: Phrases) -> pl.DataFrame:
    """The rows, in any order, with a column `tags` made from their column `text`."""
    rows = texts.with_columns(tags=spaced(col("text")))
    rows = rows.join(_languages(rows["tags"]), on="tags", how="left")
    rows = rows.with_columns(col("language").fill_null(ENGLISH))
    parts = rows.partition_by("language", as_dict=True, include_key=False)
    marked = pl.concat_str(pl.lit(" START "), "tags", pl.lit(" STOP "))
    return pl.concat(
        part.with_columns(tags=marked.str.replace_many(*_lexicon(language, own), leftmost=True))
        for (language,), part in (parts or {(ENGLISH,): rows.drop("language")}).items()
    )


def _languages(texts: pl.Series) -> pl.DataFrame:
    """tags, language: the spaced texts that are not English.

    The language with most words in the text wins, if it has half as many as English. A word that
    English has too counts for English alone.
    """
    words = _vocabulary()
    is_english = col("language") == ENGLISH
    foreign = words.filter(~is_english)["word"].unique()
    return (
        texts.filter(texts.str.contains_any(foreign.to_list()))
        .unique()
        .to_frame("tags")
        .with_columns(word=col("tags").str.extract_all(" [^ ]+ "))
        .explode("word")
        .join(words, on="word")
        .group_by("tags", "language")
        .agg(votes=pl.len() * pl.when(is_english.first()).then(1).otherwise(2))
        .sort("votes", is_english, "language", descending=[True, False, False])
        .unique("tags", keep="first")
        .select("tags", col("language").cast(pl.String))
    )


@cache
def _vocabulary() -> pl.DataFrame:
    """word, language: each spaced word of each language's phrases."""
    texts = [" ".join(map(" ".join, roles(language).values())) for language in LANGUAGES]
    plain = col("text").str.normalize("NFD").str.replace_all(r"\p{M}", "")
    words = (
        pl.DataFrame({"text": texts, "language": pl.Series(LANGUAGES, dtype=pl.Enum(LANGUAGES))})
        .with_columns(text=spaced(col("text")))
        .select("language", word=(col("text") + plain).str.extract_all(" [^ ]+ "))
        .explode("word")
        .unique()
    )
    is_english = col("language") == ENGLISH
    return words.filter(is_english | ~is_english.any().over("word"))


@lru_cache(maxsize=32)
def _lexicon(language: str, own: Phrases) -> tuple[list[str], list[str]]:
    """Phrases and their tags. The shop's own win over the language's, and those over English."""
    lists = [
        ("says_too_small", own.too_small),
        ("says_too_large", own.too_large),
        ("not", own.negation),
        ("ignore", own.ignore),
        *(pair for name in dict.fromkeys((language, ENGLISH)) for pair in roles(name).items()),
    ]
    known = lexicon((f" {role.upper()} ", phrases) for role, phrases in lists)
    return known["phrase"].to_list(), known["tag"].to_list()
