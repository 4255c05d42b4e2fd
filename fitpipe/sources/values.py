"""Read ids, text, flags and numbers from a column of any type. What cannot be read is null."""

from collections.abc import Callable

import polars as pl

from fitpipe.core.classes import class_of, fold
from fitpipe.core.frames import encoded

Step = Callable[[pl.Expr], pl.Expr]

# What databases, spreadsheets and data frames write for a missing value.
_NULLS = ["", "NULL", "null", "\\N", "#N/A", "NaN", "nan", "<NA>"]
# These are blank too where a date, flag or number belongs. In text, NA may be North America.
_BLANK = (
    r"^(?:n/a|na|none|null|nat|[-\u2013\u2014]+)$"
    r"|^(?:0000-00-00|0001-01-01|1899-12-3|1900-01-0|1970-01-01|9999-12-31)"
)
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "x", "on", "ja", "j", "wahr"), True),
    **dict.fromkeys(("oui", "vrai", "si", "sí", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "off", "nein", "falsch"), False),
    **dict.fromkeys(("non", "faux", "falso", "nee", "onwaar"), False),
}
_UUID = r"^(.{8})(.{4})(.{4})(.{4})(.{12})$"
# ASCII ids without these need no cleaning.
_ODD_IN_IDS = "\0 \t\n\r.,+\"'"


def clean(text: pl.Expr) -> pl.Expr:
    """Trimmed and composed, and null where blank."""
    spaced = text.str.replace_all(r"[\x00\u200b\ufeff]", "").str.replace_all("[\u00a0\u202f]", " ")
    trimmed = spaced.str.strip_chars().str.normalize("NFC")
    return pl.when(~trimmed.is_in(_NULLS)).then(trimmed)


def whole(text: pl.Expr) -> pl.Expr:
    """`1001.0` as `1001`, and `="007"` or `'007`, which guard zeros in a spreadsheet, as `007`."""
    return text.str.replace(r"""^(\d+)[.,]00?$|^="(.+)"$|^'(\d+)$""", "${1}${2}${3}")


def where(condition: pl.Series, values: pl.Series) -> pl.Series:
    """The values, with null where the condition fails."""
    return values if condition.all() else pl.select(pl.when(condition).then(values)).to_series()


def plain(raw: pl.DataFrame) -> pl.DataFrame:
    """Bytes as text and durations as days, so that every column can be read as text."""
    unusual = (c for c in raw if c.dtype in (pl.Binary, pl.Duration) or c.dtype.is_extension())
    return raw.with_columns(mended) if (mended := list(map(_plain, unusual))) else raw


def _plain(values: pl.Series) -> pl.Series:
    if values.dtype.is_extension():
        values = values.ext.storage()
    if values.dtype == pl.Duration:
        return values.dt.total_seconds() / 86_400
    if values.dtype != pl.Binary:
        return values
    try:
        return values.cast(pl.String)
    except pl.exceptions.ComputeError:
        # Such bytes are nearly always a UUID.
        return values.bin.encode("hex").str.replace(_UUID, "$1-$2-$3-$4-$5")


def as_string(values: pl.Series) -> pl.Series:
    if values.dtype.is_float() or values.dtype.is_decimal():
        return values.cast(pl.String).str.replace(r"\.0+$", "")
    return values.cast(pl.String)


def distinctly(values: pl.Series, step: Step) -> pl.Series:
    """A step from the clean text, taken once for each distinct value."""
    distinct, places = encoded(values)
    cleaned = as_string(distinct).to_frame("value").select(clean(pl.col("value")))
    return cleaned.select(step(pl.col("value"))).to_series().gather(places).alias(values.name)


def is_given(values: pl.Series) -> pl.Series:
    """Whether each cell holds anything, readable or not."""
    given = distinctly(values, lambda text: ~text.str.to_lowercase().str.contains(_BLANK))
    return given.fill_null(False)


def category(values: pl.Series, step: Step = lambda text: text) -> pl.Series:
    """Text that has few distinct values."""
    return distinctly(values, lambda text: step(text).cast(pl.Categorical))


def size(values: pl.Series) -> pl.Series:
    return category(values, lambda size: whole(size).str.replace(r"^(\d+),5$", "${1}.5"))


def identifier(values: pl.Series, *, shopify: bool = False) -> pl.Series:
    """Null too where rounding has lost some of its digits."""
    if values.dtype.is_integer():
        return values.cast(pl.String)
    if values.dtype.is_float():
        largest_exact = 2**53 if values.dtype == pl.Float64 else 2**24
        values = where(values.abs() <= largest_exact, values)
    ids = as_string(values)
    # Ids are too many to look at one by one, and nearly always all plain.
    together: str = ids.str.join("").item()
    if not together.isascii() or any(character in together for character in _ODD_IN_IDS):
        ids = _mended(ids)
    if shopify and "gid://" in together:
        ids = ids.str.replace(r"^gid://shopify/\w+/", "")
    return where(~ids.is_in(_NULLS), ids)


def _mended(ids: pl.Series) -> pl.Series:
    is_odd = ids.str.contains(r"""[^ -~]|^[ '=]| $|[.,]00?$|[eE]\+""").fill_null(False)
    is_rounded = r"^\d([.,]\d+)?[eE]\+\d+$"
    mended = distinctly(
        ids.filter(is_odd), lambda text: pl.when(~text.str.contains(is_rounded)).then(whole(text))
    )
    return ids.clone().scatter(is_odd.arg_true(), mended)


def flag(values: pl.Series) -> pl.Series:
    """A date means yes, so that a column such as "Cancelled at" can be named for a flag."""

    def read(text: pl.Expr) -> pl.Expr:
        spelled = fold(whole(text)).replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
        is_date = text.str.contains(r"^\d{1,4}[-/.]\d\d?[-/.]\d") & ~text.str.contains(_BLANK)
        return spelled.fill_null(pl.when(is_date).then(True))

    return values if values.dtype == pl.Boolean else distinctly(values, read)


def spelled_alike(actual: pl.Series, predicted: pl.Series) -> pl.Series:
    """`predicted` in the words of `actual`, where one has True and False and the other 1 and 0."""
    words = [column.unique().drop_nulls().cast(pl.String) for column in (actual, predicted)]
    if not all(one.str.contains(r"^(?i:true|false|yes|no|1|0)$").all() for one in words):
        return predicted
    own = dict(zip(flag(words[0]), words[0], strict=True))
    if len(own) < len(words[0]):
        return predicted
    respelled = {w: own.get(truth, w) for w, truth in zip(words[1], flag(words[1]), strict=True)}
    return predicted.cast(pl.String).replace(respelled).cast(predicted.dtype)


def fit_class(values: pl.Series) -> pl.Series:
    return distinctly(values, class_of)


def number(values: pl.Series, unit: str = "") -> pl.Series:
    """A finite number below the thousands: a comma is its decimal mark, and 12% is 0.12."""

    def spelled(text: pl.Expr) -> pl.Expr:
        bare = (
            text.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(unit).str.strip_chars()
        )
        digits = bare.str.replace(r"\s*%$", "e-2").str.replace(",", ".", literal=True)
        return digits.cast(pl.Float64, strict=False)

    if values.dtype.is_numeric():
        numbers = values.cast(pl.Float64)
    else:
        strings = values.cast(pl.String)
        numbers = strings.cast(pl.Float64, strict=False)
        if numbers.null_count() > strings.null_count():
            numbers = numbers.fill_null(distinctly(where(numbers.is_null(), strings), spelled))
    return where(numbers.is_finite(), numbers)
