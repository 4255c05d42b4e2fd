"""One spelling for text and for the phrases that are looked for in it."""

from collections.abc import Iterable

import polars as pl
from polars import col

# Each word gets a space of its own on either side, so that whole words can be found as plain text.
GAP = "  "
_SPELLINGS = {
    "i'm": f"i{GAP}am",
    "i\u2019m": f"i{GAP}am",
    # Any punctuation ends a clause. The commonest is listed here, where it costs least.
    **dict.fromkeys((" - ", ". ", ", ", "! ", ".", "|"), f"{GAP}STOP{GAP}"),
    **{f" {word}{mark}": f"{GAP}{word}{GAP}" for word in "cdjlmn" for mark in "'\u2019"},
    **dict.fromkeys((" ", "\u00a0", "-", "_"), GAP),
    **dict.fromkeys("'\u2019\u2018\u00b4`", ""),
    **dict.fromkeys("&+", f"{GAP}and{GAP}"),
    "/": f"{GAP}or{GAP}",
    **{"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"},
}


def spaced(text: pl.Expr) -> pl.Expr:
    """Lower-case words, each between its own spaces, with STOP for each run of punctuation."""
    padded = pl.concat_str(pl.lit(" "), text.str.normalize("NFC").str.to_lowercase(), pl.lit(" "))
    words = padded.str.replace_many(list(_SPELLINGS), list(_SPELLINGS.values()), leftmost=True)
    clauses = words.str.replace_all(r"[^\p{L}\p{N} ]+ *", f"{GAP}STOP{GAP}")
    inner = clauses.str.replace_all("   +", GAP).str.strip_chars(" ")
    return pl.concat_str(pl.lit(" "), inner, pl.lit(" "))


def lexicon(lists: Iterable[tuple[str, Iterable[str]]]) -> pl.DataFrame:
    """phrase, tag: spaced, longest first, and with and without accents.

    Of two equal phrases the first wins. A phrase that ends in * matches any ending.
    """
    rows = [(phrase, tag) for tag, phrases in lists for phrase in phrases]
    phrase = col("phrase")
    whole = spaced(phrase.str.strip_chars(" .!?*"))
    written = pl.DataFrame(rows, ["phrase", "tag"], orient="row").with_columns(
        phrase=pl.when(phrase.str.ends_with("*")).then(whole.str.strip_chars_end()).otherwise(whole)
    )
    plain = written.with_columns(phrase.str.normalize("NFD").str.replace_all(r"\p{M}", ""))
    return (
        pl.concat([written, plain])
        .unique("phrase", keep="first", maintain_order=True)
        .sort(phrase.str.len_bytes(), descending=True, maintain_order=True)
    )
