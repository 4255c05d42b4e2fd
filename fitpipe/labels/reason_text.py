"""Read a reason as text: its direction from the comments' grammar, and the rest from its topics."""

import re
from functools import cache

import polars as pl
from polars import col, lit

from fitpipe.core.classes import TOO_LARGE, TOO_SMALL
from fitpipe.core.settings.labels import Phrases
from fitpipe.labels.comments import named_areas, statements
from fitpipe.labels.spelling import lexicon, spaced
from fitpipe.labels.tags import tagged
from fitpipe.labels.words import LANGUAGES, data, phrases


def _about(*topics: str) -> pl.Expr:
    return col("topics").str.contains_any([f"<{topic}>" for topic in topics])


_SMALL, _LARGE = col("says_small"), col("says_large")
# The first that applies decides.
MEANINGS = (
    # The garment that came is not the one that was judged, whatever its size.
    ("faulty", _about("wrong") & _about("sent") & ~_about("ordered", "undelivered")),
    # "Delivery: too long" is not about the hem.
    ("faulty", _about("delivery") & col("says_length") & ~_about("size")),
    ("no_direction", _SMALL & _LARGE),
    ("too_small", _SMALL),
    ("too_large", _LARGE),
    ("undelivered", _about("undelivered") & ~_about("fault")),
    ("faulty", _about("fault")),
    ("faulty", _about("wrong", "different") & _about("sent") & ~_about("description")),
    ("no_direction", _about("size")),
    ("taste", _about("wrong") & _about("ordered", "description")),
    ("faulty", _about("wrong")),
    ("taste", _about("taste", "description", "different")),
    ("faulty", _about("delivery")),
    ("no_direction", col("named").is_not_null()),  # a body area
    ("no_reason", _about("nothing")),
)


def read_text(reasons: pl.Series, own: Phrases) -> pl.DataFrame:
    """reason, meaning, area: for each distinct reason, with null for what it does not say."""
    texts = reasons.to_frame("reason").with_columns(text=_as_words(col("reason")))
    # "Size up" needs its first word, and "Size small" is a complaint only without it.
    bare = texts.with_columns(col("text").str.replace_all(_headings(), ""))
    tags = tagged(pl.concat([texts, bare]).unique(), own)
    stated = (
        statements(tags)
        .group_by("reason")
        .agg(
            says_small=(col("direction") == TOO_SMALL).any(),
            says_large=(col("direction") == TOO_LARGE).any(),
            says_length=col("area").eq_missing("length").all(),
            area=_if_one(col("area")),
        )
    )
    named = tags.select("reason", named=named_areas(col("tags"))).explode("named").drop_nulls()
    topics = spaced(col("text")).str.replace_many(*_topics(), leftmost=True)
    return (
        texts.join(stated, on="reason", how="left")
        .join(named.group_by("reason").agg(_if_one(col("named"))), on="reason", how="left")
        .with_columns(topics=topics)
        .select(
            "reason",
            meaning=pl.coalesce(pl.when(applies).then(lit(name)) for name, applies in MEANINGS),
            area=pl.coalesce("area", "named"),
        )
    )


def _if_one(values: pl.Expr) -> pl.Expr:
    return pl.when(values.n_unique() == 1).then(values.first())


def _as_words(code: pl.Expr) -> pl.Expr:
    """A code such as `03-WaistTooTight` or `waisttootight` as words, without its number."""
    return (
        code.str.replace(r"^\W*\d+\s*[^\w\s]\s*", "")
        .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        .str.replace(r"^(?i)([a-z]*?)(too|zu)([a-zß]{3,})$", "$1 $2 $3")
        .str.replace_all("_", " ")
    )


@cache
def _headings() -> str:
    heading = "|".join(map(re.escape, phrases(data("reasons")["headings"]))).replace("\\ ", " ")
    return rf"(?i)^(?:(?:{heading})[ :/(|>-]+)+|[ (-]+(?:{heading})\)?$"


@cache
def _topics() -> tuple[list[str], list[str]]:
    lists = (pair for language in LANGUAGES for pair in data(language)["topics"].items())
    known = lexicon((f" <{topic}> ", phrases(words)) for topic, words in lists)
    return known["phrase"].to_list(), known["tag"].to_list()
