"""What a return's reason means."""

from functools import cache, lru_cache

import polars as pl

from fitpipe.core.classes import FIT, RARE, SPELLINGS, TOO_LARGE, TOO_SMALL, fold
from fitpipe.core.settings.labels import Labels, Phrases, Reasons
from fitpipe.labels.reason_text import read_text
from fitpipe.labels.words import data, folded

MEANING = pl.Enum([*Reasons.model_fields, "unmapped"])


def reason_codes(settings: Labels) -> pl.DataFrame:
    """The codes in force: code, meaning and origin. The shop's own replace the built-in ones."""
    return _codes(settings.reasons).drop("key").cast({"meaning": pl.String})


def read_reasons(reasons: pl.Series, settings: Labels) -> pl.DataFrame:
    """One row per distinct reason: reason, meaning, the area it names if any, and is_listed.

    A reason that is not listed may be something that a customer typed. Do not publish it.
    """
    distinct = frozenset(reasons.unique().drop_nulls().cast(pl.String))
    return _read(distinct, settings.reasons, settings.phrases).cast({"reason": reasons.dtype})


@lru_cache(maxsize=8)  # most months have the same reasons
def _read(reasons: frozenset[str], own: Reasons, phrases: Phrases) -> pl.DataFrame:
    codes = _codes(own)
    key = fold(pl.col("reason"))
    listed = pl.coalesce(
        *(
            code.replace_strict(codes["key"], codes["meaning"], default=None)
            for code in (key, key.str.replace(_prefixes(), ""))
        ),
        pl.when(key == "").then(pl.lit("no_reason", MEANING)),
    )
    meaning = pl.coalesce("listed", pl.col("meaning").cast(MEANING), pl.lit("unmapped", MEANING))
    blames_fit = meaning.is_in(["too_small", "too_large", "no_direction"])
    return (
        read_text(pl.Series(sorted(reasons), dtype=pl.String), phrases)
        .with_columns(listed=listed)
        .select(
            "reason",
            meaning=meaning,
            area=pl.when(blames_fit).then("area"),
            is_listed=pl.col("listed").is_not_null(),
        )
    )


def shown_reasons(reasons: pl.Series, published: pl.Series, settings: Labels) -> dict[str, str]:
    """What to print in place of each reason that a customer may have typed."""
    read = read_reasons(reasons.cast(pl.String), settings)
    typed = read.filter(~pl.col("is_listed")).select("reason", "meaning").rows()
    return {
        reason: RARE if meaning == "unmapped" else f"(text read as {meaning})"
        for reason, meaning in typed
        if reason not in published
    }


@lru_cache(maxsize=8)
def _codes(own: Reasons) -> pl.DataFrame:
    # A return that says the garment fitted came back for something else. Bare "Fit" is a
    # complaint, and the data file, which comes first, says so.
    spellings = {
        "too_small": SPELLINGS[TOO_SMALL],
        "too_large": SPELLINGS[TOO_LARGE],
        "taste": SPELLINGS[FIT],
    }
    lists = [
        ("settings", own.model_dump()),
        ("built-in", data("reasons")["codes"]),
        ("built-in", spellings),
    ]
    rows = [
        (code, meaning, origin)
        for origin, meanings in lists
        for meaning, codes in meanings.items()
        for code in codes
    ]
    schema = pl.Schema({"code": pl.String(), "meaning": MEANING, "origin": pl.String()})
    listed = pl.DataFrame(rows, schema, orient="row").with_columns(key=fold(pl.col("code")))
    # Amazon's JEWELRY_TARNISHED is also AMZ-PG-WJ-TARNISHED.
    is_built_in = pl.col("origin") == "built-in"
    bare = pl.col("key").str.replace(_prefixes(), "")
    keyed = listed.with_columns(key=pl.when(is_built_in).then(bare).otherwise("key"))
    return keyed.unique("key", keep="first", maintain_order=True).sort("meaning", "key")


@cache
def _prefixes() -> str:
    longest_first = sorted(folded(data("reasons")["prefixes"]), key=len, reverse=True)
    return f"^(?:{'|'.join(longest_first)})+"
