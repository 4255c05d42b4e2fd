"""Read a status in words as the flags `cancelled` and `refunded`."""

import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import polars as pl

from fitpipe.core.inputs import Kind
from fitpipe.sources import values
from fitpipe.sources.reading import STATUS, key

KINDS: tuple[Kind, ...] = ("orders", "returns")
_MEANINGS = pl.Enum(["cancelled", "refunded", "ordinary"])


@cache
def _lists() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def find(kind: Kind, headers: Sequence[str]) -> dict[str, int]:
    """The position of each status column, under a name of its own."""

    def plain(header: str) -> str:
        return unicodedata.normalize("NFKD", key(header)).encode("ascii", "ignore").decode()

    known = _lists()["headers"]
    keys = set(map(plain, known["any"] + known[kind])) if kind in KINDS else set()
    found = (position for position, header in enumerate(headers) if plain(header) in keys)
    return {f"{STATUS}{number}": position for number, position in enumerate(found)}


def flagged(raw: pl.DataFrame, kind: Kind, own: Mapping[str, str]) -> pl.DataFrame:
    """The rows with their statuses in the flags. `own` translates a platform's codes into words."""
    if kind not in KINDS:
        return raw
    names = [n for n in raw.columns if n == "status" or n.startswith(STATUS)]
    said = [_meanings(raw[name], kind, own) for name in names if not raw[name].dtype.is_nested()]
    if "cancelled" in raw and (own or raw["cancelled"].dtype in (pl.String, pl.Categorical)):
        # It may be a status itself. A word that is neither status nor flag stays, to be rejected.
        said.append(_meanings(raw["cancelled"], kind, own))
        raw = _set(raw, "cancelled", said[-1].is_not_null(), to=False)
    for flag in ("cancelled", "refunded") if kind == "orders" else ("cancelled",):
        for meanings in said:
            raw = _set(raw, flag, meanings.eq_missing(flag), to=True)
    return raw


def _set(raw: pl.DataFrame, flag: str, rows: pl.Series, *, to: bool) -> pl.DataFrame:
    if not rows.any():
        return raw
    if flag not in raw:
        return raw.with_columns(rows.alias(flag))
    others = raw[flag] if raw[flag].dtype == pl.Boolean else values.as_string(raw[flag])
    return raw.with_columns(
        pl.when(rows).then(pl.lit(to).cast(others.dtype)).otherwise(others).alias(flag)
    )


def _meanings(column: pl.Series, kind: Kind, own: Mapping[str, str]) -> pl.Series:
    def meaning(text: pl.Expr) -> pl.Expr:
        spaced = values.whole(text).replace(own).str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        bare = spaced.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{M}", "")
        words = bare.str.replace_all(r"[^\p{L}\p{N}]+", " ").str.strip_chars()
        ended = _any_of("cancelled", "refused", "undelivered", "unpaid")
        turned = f"{_any_of('not')} {_any_of('cancelled', 'refused', 'refunded', 'undelivered')}"
        stated = words.str.replace_all(turned, "ok")
        is_cancelled = stated.str.contains(ended)
        if kind == "returns":
            rest = stated.str.replace_all(_any_of("of_a_request"), "").str.strip_chars()
            # Whoever cancels, the garment stays. A customer who refuses sends it back.
            is_cancelled = rest.str.contains(
                rf"^({_any_of('cancelled', 'withdrawn')}( +(customer|buyer|user))?"
                rf"|{_any_of('refused')})$"
            )
        return (
            pl.when(is_cancelled)
            .then(pl.lit("cancelled", _MEANINGS))
            .when(stated.str.contains(_any_of("refunded")))
            .then(pl.lit("refunded", _MEANINGS))
            .when(stated.str.contains(f"{_any_of('ordinary')}|{ended}"))
            .then(pl.lit("ordinary", _MEANINGS))
        )

    return values.distinctly(column, meaning)


def _any_of(*lists: str) -> str:
    return rf"\b(?:{'|'.join(word for name in lists for word in _lists()['words'][name])})\b"
